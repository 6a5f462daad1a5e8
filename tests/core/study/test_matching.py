"""Edits follow their pictures through whatever happens to the source between two sessions."""

import shutil
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image

from patchlens.core.data.options import Reading
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.study.matching import replaced_pictures
from patchlens.core.study.project import Framing, Project
from patchlens.core.study.project_files import load_project, save_project
from patchlens.core.study.study import open_study, revise
from tests.photos import tag, write_photos

NAME = "a/1.png"
OBJECTS = {"p": (2, 2), "q": (6, 4), "r": (40, 30)}  # the first two overlap by 0.7


@pytest.fixture
def folder(tmp_path):
    write_photos(tmp_path / "set", has_blank=False)
    return tmp_path / "set"


@pytest.fixture
def reopened(tmp_path):
    """Save a study, change its source, and open it again."""

    def reopen(study, change=lambda: None):
        save_project(study.snapshot(study.project), tmp_path / "work.plp")
        change()
        return open_study(load_project(tmp_path / "work.plp"))

    return reopen


def edited(folder, name=NAME, **more):
    edits = {"labels": {name: "mine"}, "excluded": frozenset({name}), "groups": {name: "g"}}
    return open_study(Project(str(folder), prototypes=(name,), **edits, **more))


def holder(study):
    """The picture that has the edits, if one has."""
    (name,) = study.project.edited
    rows = np.flatnonzero(study.labels == "mine")
    return name if study.data.names[rows].tolist() == [name] else None


def swap(one, other):
    content = one.read_bytes()
    one.write_bytes(other.read_bytes())
    other.write_bytes(content)


def tag_and_move(file, to):
    tag(file)
    file.rename(to)


CHANGES = {
    "metadata": (lambda root: tag(root / NAME), NAME),
    "renamed": (lambda root: (root / NAME).rename(root / "a/x.png"), "a/x.png"),
    "moved": (lambda root: (root / NAME).rename(root / "b/7.png"), "b/7.png"),
    "folder renamed": (lambda root: (root / "a").rename(root / "c"), "c/1.png"),
    "swapped": (lambda root: swap(root / NAME, root / "a/2.png"), "a/2.png"),
    "copied": (lambda root: shutil.copy(root / NAME, root / "a/00.png"), NAME),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("framing", ["none", "boxes", "references"])
def test_edits_follow_the_picture(folder, reopened, change, framing):
    act, name = CHANGES[change]
    boxes = {} if framing == "none" else {framing: {NAME: Box(10, 8, 40, 44)}}
    before = edited(folder, framing=Framing(**boxes))
    after = reopened(before, lambda: act(folder))
    assert holder(after) == name
    picture = before.data.images[before.row_of(NAME)]
    assert np.array_equal(after.data.images[after.row_of(name)], picture)


def test_a_picture_is_found_under_another_name_and_format(folder, reopened):
    def convert():
        Image.open(folder / NAME).save(folder / "b/other.tif")
        (folder / NAME).unlink()
        Image.new("RGB", (84, 72), "red").save(folder / "a/colour.png")

    assert holder(reopened(edited(folder), convert)) == "b/other.tif"


def test_a_jpeg_keeps_its_edits_through_a_comment_but_not_a_turn(folder, reopened):
    picture, exif = Image.open(folder / NAME), Image.Exif()
    picture.save(file := folder / "a/photo.jpg")
    study = reopened(edited(folder, "a/photo.jpg"), lambda: picture.save(file, comment="rated"))
    assert (holder(study), study.changes) == ("a/photo.jpg", ())
    exif[ExifTags.Base.Orientation] = 3
    assert holder(reopened(study, lambda: picture.save(file, exif=exif))) is None


@pytest.mark.parametrize("is_tagged", [False, True])
def test_accents_may_be_joined_or_apart(folder, reopened, is_tagged):
    joined, apart = (unicodedata.normalize(form, "a/größe é.png") for form in ("NFC", "NFD"))
    (folder / NAME).rename(folder / joined)

    def decompose():
        if is_tagged:
            tag(folder / joined)
        (folder / joined).rename(folder / apart)

    study = reopened(edited(folder, joined), decompose)
    assert (unicodedata.normalize("NFC", holder(study)), study.changes) == (joined, ())


def test_identical_files_keep_their_own_edits_when_all_move(folder, reopened):
    for copy in "a/0.png", "b/1.png":
        shutil.copy(folder / NAME, folder / copy)

    def move():
        (folder / "train").mkdir()
        for label in "ab":
            (folder / label).rename(folder / "train" / label)

    assert holder(reopened(edited(folder), move)) == f"train/{NAME}"


@pytest.mark.parametrize("stand_in", [False, True])
def test_edits_that_match_nothing_wait_in_the_file(folder, reopened, stand_in):
    original = (folder / NAME).read_bytes()

    def take_away():
        (folder / NAME).unlink()
        if stand_in:
            Image.new("L", (84, 72), 7).save(folder / NAME)

    study = reopened(edited(folder), take_away)
    assert holder(study) is None
    assert f"kept but not applied: '{NAME}'" in study.changes[-1]
    assert list(replaced_pictures(study.project, study.loaded).values()) == [NAME] * stand_in
    study = reopened(reopened(study), lambda: (folder / "b/back.png").write_bytes(original))
    assert holder(study) == "b/back.png"


def test_rows_of_an_array_may_be_reordered(tmp_path, reopened):
    images, file = np.random.default_rng(0).random((8, 9, 9)), tmp_path / "set.npz"
    np.savez(file, images=images, labels=list("abababab"))
    before = edited(file, "2")
    after = reopened(before, lambda: np.savez(file, images=images[::-1], labels=list("babababa")))
    assert holder(after) == "5"
    assert sorted(7 - after.split.test) == sorted(before.split.test)


def write_objects(folder, labels, nudge=0):
    rows = [
        f"{name},{label},{OBJECTS[label][0] + nudge},{OBJECTS[label][1]},30,30"
        for name in (NAME, "b/1.png")
        for label in labels
    ]
    (table := folder / "objects.csv").write_text("\n".join(["file,label,x,y,width,height", *rows]))
    return table


@pytest.mark.parametrize("is_tagged", [False, True])
@pytest.mark.parametrize(
    ("labels", "nudge", "number"),
    [("rqp", 0, "#3"), ("qpr", 1, "#2"), ("p", 0, ""), ("qr", 0, None), ("r", 0, None)],
)
def test_an_edit_stays_with_its_object(folder, reopened, labels, nudge, number, is_tagged):
    def change():
        write_objects(folder, labels, nudge)
        if is_tagged:
            tag(folder / NAME)

    study = reopened(edited(write_objects(folder, "pqr"), f"{NAME}#1"), change)
    for each in study, reopened(study):
        assert holder(each) == (None if number is None else NAME + number)
    assert not replaced_pictures(study.project, study.loaded)
    assert holder(reopened(each, lambda: write_objects(folder, "qrp"))) == f"{NAME}#3"


def test_rows_reordered_while_the_project_is_open_move_no_edit(folder, reopened):
    study = edited(write_objects(folder, "pqr"), f"{NAME}#1")
    write_objects(folder, "rqp")
    with pytest.raises(InputError, match="Save the project and open it again"):
        revise(study, replace(study.project, reading=Reading((9, 9))))
    assert holder(reopened(study)) == f"{NAME}#3"


def test_with_digests_alone_as_in_format_1_edits_follow_a_move_and_wait_after_a_change(folder):
    study = edited(folder)
    old = replace(study.snapshot(study.project), identities={})
    assert (open_study(old).project, open_study(old).changes) == (old, ())
    (folder / NAME).rename(folder / "a/x.png")
    assert holder(open_study(old)) == "a/x.png"
    tag_and_move(folder / "a/x.png", folder / NAME)
    study = open_study(old)
    assert holder(study) is None
    applied = study.project.renamed(replaced_pictures(study.project, study.loaded))
    assert holder(revise(study, applied)) == NAME


def test_without_digests_as_in_a_recipe_names_and_split_are_taken_as_they_are(folder):
    project = replace(edited(folder).project, held_out=frozenset({"a/0.png", "b/1.png"}))
    assert open_study(project).project == project
