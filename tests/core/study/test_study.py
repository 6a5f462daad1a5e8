from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from patchlens.core.results.assessment import Assessment
from patchlens.core.results.regions import Regions
from patchlens.core.study.project import Project
from patchlens.core.study.study import open_study, revise
from tests.pictures import patterned, write_folder


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path, *patterned(3, 12, noise=0.6))


def label_of(study, name):
    return study.data.labels[study.row_of(name)]


def regions_of(study):
    return Regions.of(Assessment.train(study, "similarity"))


def test_edits_follow_names_when_files_come_go_and_change(folder):
    edits = {"class 00/3.png": "class 01", "class 00/4.png": "class 02"}
    project = Project(str(folder), labels=edits, excluded=frozenset({"class 01/15.png"}))
    saved = open_study(project).snapshot(project)
    (folder / "class 00/0.png").unlink()
    Image.new("L", (12, 16), 9).save(folder / "class 00/4.png")
    Image.new("L", (12, 16), 99).save(folder / "class 00/1b.png")
    study = open_study(saved)
    assert label_of(study, "class 00/3.png") == "class 01"
    assert label_of(study, "class 00/4.png") == "class 00"
    assert label_of(study, "class 01/15.png") == ""
    for sentence, name in zip(study.changes, ("1b.png", "0.png", "4.png"), strict=True):
        assert f"class 00/{name}" in sentence


def test_a_saved_split_holds_when_pictures_are_added(folder):
    study = open_study(Project(str(folder)))
    saved = study.snapshot(study.project)
    for number, image in enumerate(patterned(1, 9, noise=0.6, seed=5)[0]):
        Image.fromarray((255 * image).astype(np.uint8)).save(
            folder / f"class 00/{100 + number}.png"
        )
    later = open_study(saved)
    assert (
        later.data.names[later.split.test].tolist() == study.data.names[study.split.test].tolist()
    )


def test_excluded_pictures_and_classes_are_on_neither_side(folder):
    out = {"excluded": frozenset({"class 00/1.png"}), "excluded_classes": frozenset({"class 02"})}
    study = open_study(Project(str(folder), **out))
    used = np.r_[study.split.train, study.split.test]
    assert sorted(used) == [0, *range(2, 24)]
    assert study.train("smooth").classes_.tolist() == ["class 00", "class 01"]


def test_a_setting_restarts_only_its_own_method(folder):
    study = open_study(Project(str(folder)))
    later = revise(study, study.project.with_settings("smooth", C=3.0))
    assert later.inputs("similarity") == study.inputs("similarity")
    assert later.inputs("smooth") != study.inputs("smooth")


def test_a_held_out_picture_is_never_a_prototype(folder):
    study = open_study(Project(str(folder), spares_third=True))
    rows = [*study.split.train[::5], study.split.test[0]]
    chosen = replace(study.project, prototypes=tuple(study.data.names[rows].tolist()))
    assert regions_of(revise(study, chosen)).prototype_rows.tolist() == rows[:-1]


@pytest.mark.parametrize("left_out", [frozenset(), frozenset({"class 01"})])
def test_the_boundary_in_the_plane_is_the_classifiers(folder, left_out):
    regions = regions_of(open_study(Project(str(folder), excluded_classes=left_out)))
    decided = regions.estimator.predict(regions.study.data.images)
    for label in regions.estimator.classes_:
        in_favour, against = regions.plane(label)
        np.testing.assert_array_equal(in_favour > against, decided == label)
