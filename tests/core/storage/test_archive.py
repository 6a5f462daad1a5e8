"""Damaged, foreign, newer and oversized files, of both kinds."""

import io
import pickle
import shutil
from zipfile import ZIP_BZIP2

import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.core.storage import archive
from patchlens.core.storage.models import load_model, save_model
from patchlens.core.study.project_files import load_project
from tests.core.storage.editing import DOCUMENT, edit, members_of, write_members
from tests.core.storage.examples import SAMPLES

RELEASED = SAMPLES / "0.2.1"
READERS = {"svm.plm": load_model, "edited.plp": load_project}


@pytest.fixture(params=READERS)
def path(request, tmp_path):
    return shutil.copy(RELEASED / request.param, tmp_path / request.param)


def refusal(path):
    with pytest.raises(InputError) as caught:
        READERS[path.name](path)
    assert str(path) in str(caught.value)
    return str(caught.value)


def test_a_newer_file_asks_for_an_upgrade_whatever_it_holds(path):
    edit(edit(path, ["version"], 99), ["content"], "of another form")
    assert "Upgrade patchlens" in refusal(path)


@pytest.mark.parametrize("content", [b"", b"name,label\n", pickle.dumps({"coef": 1})])
def test_a_foreign_file_is_called_so(path, content):
    path.write_bytes(content)
    assert "is not a patchlens" in refusal(path)


def test_a_foreign_archive_is_called_so(path):
    assert "is not a patchlens" in refusal(write_members(path, {"images.npy": b""}))


def test_one_kind_is_not_taken_for_the_other():
    with pytest.raises(InputError, match="is a patchlens project, not a model"):
        load_model(RELEASED / "edited.plp")
    with pytest.raises(InputError, match="is a patchlens model, not a project"):
        load_project(RELEASED / "svm.plm")


def test_a_missing_file_and_a_folder_are_reported(path):
    path.unlink()
    assert "Cannot open" in refusal(path)
    path.mkdir()
    assert "Cannot open" in refusal(path)


@pytest.mark.parametrize("kept", [2, 100, -1])
def test_a_file_cut_short_is_damaged(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    assert "is damaged" in refusal(path)


def test_endless_nesting_is_damage(path):
    assert "is damaged" in refusal(write_members(path, {DOCUMENT: "[" * 100_000}))


def test_a_compression_without_a_bound_is_refused(path):
    assert "is damaged" in refusal(write_members(path, members_of(path), ZIP_BZIP2))


def test_arrays_are_never_unpickled_nor_taken_at_their_word(tmp_path):
    np.save(pickled := io.BytesIO(), np.array(["a", "b", "c"], object))
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(boastful := io.BytesIO(), header)
    for content in (pickled, boastful):
        members = members_of(RELEASED / "svm.plm") | {"arrays/1.npy": content.getvalue()}
        assert "not a plain array" in refusal(write_members(tmp_path / "svm.plm", members))


@pytest.mark.parametrize("limit", ["DOCUMENT_LIMIT", "ARRAYS_LIMIT"])
def test_a_limit_holds_from_both_sides_for_reading_and_writing(limit, tmp_path, monkeypatch):
    model, path = load_model(RELEASED / "svm.plm"), tmp_path / "svm.plm"
    save_model(model, path)
    sizes = {name: len(content) for name, content in members_of(path).items()}
    size = {"DOCUMENT_LIMIT": sizes.pop(DOCUMENT), "ARRAYS_LIMIT": sum(sizes.values())}[limit]
    monkeypatch.setattr(archive, limit, size)
    save_model(load_model(path), path)
    monkeypatch.setattr(archive, limit, size - 1)
    assert "over the limit" in refusal(path)
    with pytest.raises(InputError, match="over the limit"):
        save_model(model, path)
