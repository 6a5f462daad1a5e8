import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from patchlens.core import load_dataset
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.storage.archive import Format, write_archive
from patchlens.core.study.project import Framing, Project
from patchlens.core.study.project_files import (
    load_project,
    project_from_json,
    project_to_json,
    save_project,
)
from patchlens.core.study.study import open_study
from tests.core.storage.examples import full_project
from tests.pictures import patterned, write_folder


def test_a_project_comes_back(tmp_path):
    project = replace(full_project(tmp_path), labels={"\udcff\n.png": '"\\'})
    save_project(project, tmp_path / "work.plp")
    assert load_project(tmp_path / "work.plp") == project


@pytest.mark.parametrize("place", ["work.plp", "pictures/work.plp", "other/work.plp"])
def test_it_moves_with_its_pictures(place, tmp_path, monkeypatch):
    for name in ("pictures", "other"):
        (tmp_path / "old" / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "old")
    save_project(Project("pictures"), place)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old").rename("new")
    assert load_project(Path("new", place)).source == str(tmp_path / "new" / "pictures")


def test_a_recipe_holds_no_absolute_path(tmp_path):
    project, figure = full_project(tmp_path), tmp_path / "figures" / "roc.svg"
    data = json.loads(json.dumps(project_to_json(project, figure)))
    assert data["source"] == "../pictures"
    assert project_from_json(data, figure) == project


def test_across_drives_only_the_project_file_keeps_the_whole_path(tmp_path, monkeypatch):
    def on_windows(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    project = full_project(tmp_path / "far")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", on_windows)
        recipe = project_to_json(project, tmp_path / "roc.svg")
        save_project(project, tmp_path / "work.plp")
    assert recipe["source"] == "pictures"
    assert load_project(tmp_path / "work.plp") == project


@pytest.mark.skipif(os.name != "posix", reason="needs links, and colons in names")
def test_links_and_odd_names_lead_to_the_same_folder(tmp_path):
    (tmp_path / "deep" / "down").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "deep" / "down")
    for source, place in [("pictures", "link/work.plp"), ("link", "w.plp"), ("demo:x", "w.plp")]:
        save_project(Project(str(tmp_path / source)), tmp_path / place)
        assert load_project(tmp_path / place).source == str(tmp_path / source)


def test_a_demo_is_no_path(tmp_path):
    save_project(Project("demo:faces"), tmp_path / "work.plp")
    assert load_project(tmp_path / "work.plp").source == "demo:faces"


@pytest.mark.parametrize(
    "change",
    [
        {"seed": -1},
        {"mask": ("##", "#")},
        {"framing": Framing(Box(0, 0, 0, 5))},
        {"framing": Framing(Box(float("nan"), 0, 5, 5))},
        {"settings": {"magic": {}}},
        {"settings": {"smooth": {"gamma": -1}}},
        {"settings": {"smooth": {"mask": 1}}},
    ],
)
def test_nonsense_is_neither_written_nor_read(change, tmp_path):
    project, path = Project("demo:faces", **change), tmp_path / "work.plp"
    with pytest.raises(InputError, match="Cannot save"):
        save_project(project, path)
    with pytest.raises(InputError):
        project_from_json(project_to_json(project, path), path)
    assert not path.exists()


def test_a_project_of_the_first_format_keeps_its_classes(tmp_path):
    for fold in (1, 2):
        write_folder(
            tmp_path / f"set/fold_{fold}", patterned(seed=fold)[0], ["cat"] * 12 + ["dog"] * 12
        )
    content = {"source": "set", "reading": {}, "keeping": {"method": "pca"}}
    write_archive(tmp_path / "old.plp", Format("project", 1), content)
    assert load_dataset(tmp_path / "set").classes.tolist() == ["cat", "dog"]
    assert open_study(load_project(tmp_path / "old.plp")).data.classes.tolist() == [
        "fold_1",
        "fold_2",
    ]
    assert load_project(tmp_path / "old.plp").model.method == "pca"


EARLIER_ANOMALY = {"scales": 1, "synthetic_defects": False, "robust": False}


@pytest.mark.parametrize(
    ("method", "settings", "added"),
    [
        ("smooth", {"features": "dinov2"}, {"merge_tokens": False}),
        ("auto", {"pretrained": True}, {"merge_tokens": False}),
        ("pooling", {}, {"merge_tokens": False}),
        ("smooth", {"features": "edges"}, {}),
        ("anomaly", {"features": "dinov2"}, EARLIER_ANOMALY),
    ],
)
def test_a_project_of_format_3_keeps_the_methods_of_its_release(tmp_path, method, settings, added):
    stored = {method: settings} if settings else {}
    content = {"source": "demo:faces", "model": {"method": method}, "settings": stored}
    write_archive(tmp_path / "old.plp", Format("project", 3), content)
    assert load_project(tmp_path / "old.plp").settings == {method: settings | added}
