"""Model-labelled pictures stay known as such, and no error is measured against them."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from patchlens.core import InputError, TrainableSimilarity, load_dataset
from patchlens.core.evaluation.splits import evaluation_splits, hold_out
from patchlens.core.prepare.box import Box
from patchlens.core.results.assessment import Example
from patchlens.core.results.guidance import Guidance, learner_for
from patchlens.core.results.spot_check import SpotCheck
from patchlens.core.storage.crops import write_crops
from patchlens.core.study.class_folders import copy_into_classes
from patchlens.core.study.edits import with_class_renamed, with_exclusion, with_label
from patchlens.core.study.label_table import export_labels
from patchlens.core.study.labelling import with_accepted, with_kept, with_skipped, with_spot_check
from patchlens.core.study.models import train_model
from patchlens.core.study.project import ModelChoice, Project
from patchlens.core.study.project_files import load_project, save_project
from patchlens.core.study.study import open_study, revise
from tests.photos import contents
from tests.pictures import patterned, write_folder

IMAGES, TRUTH = patterned(2, 30)
BY_PERSON = np.arange(0, 60, 3)
BY_MODEL = np.setdiff1d(np.arange(60), BY_PERSON)
WRONG = TRUTH[::-1]


def labelled(study, rows, labels, origin=None):
    project = study.project
    for row in rows:
        project = with_label(project, study.loaded, np.array([row]), str(labels[row]), origin)
    return revise(study, project)


@pytest.fixture
def study(tmp_path):
    """A person has labelled a third, and has accepted a wrong suggestion for all the others."""
    study = open_study(Project(str(write_folder(tmp_path / "cells", IMAGES, [""] * 60))))
    study = labelled(study, BY_PERSON, TRUTH)
    return revise(study, with_accepted(study.project, study.loaded, BY_MODEL, WRONG[BY_MODEL]))


def test_no_error_or_suggestion_rests_on_the_models_labels(study):
    for split in study.split, hold_out(study.data), *evaluation_splits(study.data):
        assert {*split.train, *split.tested} <= {*BY_PERSON}
        assert "left out: 40 model-labelled pictures" in split.basis
    estimator = study.train("similarity")
    assert study.measure(estimator).balanced_error == 0
    assert estimator.score(study.data) == 1
    with pytest.raises(InputError, match="model-labelled"):
        estimator.score(study.data.subset(BY_MODEL))
    assert Example.of(study, 1).label == ""
    guidance = Guidance(study, learner_for(study, "edges"))
    assert guidance.suggestions.labels.tolist() == TRUTH.tolist()
    assert not len(guidance.doubtful)


def test_a_final_model_trains_on_them_and_says_so(study):
    model = train_model(revise(study, replace(study.project, model=ModelChoice("similarity"))))
    assert isinstance(model.estimator, TrainableSimilarity)
    assert "all 60 labelled pictures, of which 40 are model-labelled" in str(model.record)
    assert model.record.error.pictures == 20


def test_with_only_the_models_labels_nothing_is_trained(study):
    study = labelled(study, BY_PERSON, [""] * 60)
    assert "model-labelled" in study.obstacle()
    with pytest.raises(InputError, match="model-labelled"):
        train_model(study)


def test_hard_questions_are_no_fair_test_until_a_person_has_labelled_everything(study):
    assert "fair" not in study.split.basis
    study = labelled(study, BY_MODEL[:5], TRUTH)
    assert "no fair test, as it rests on 5 questions" in study.split.basis
    study = labelled(study, BY_MODEL, TRUTH)
    assert "fair" not in study.split.basis
    excluded = with_exclusion(study.project, study.loaded.names[:2], True)
    assert "fair" not in revise(study, excluded).split.basis


@pytest.mark.parametrize("earlier", ["", "file,label\ncells/0.png,\ncells/1.png,\n"])
def test_a_table_keeps_the_marks_until_a_person_gives_the_label(study, tmp_path, earlier):
    table = tmp_path / "labels.csv"
    table.write_text(earlier)
    export_labels(study, table)
    again = open_study(Project(str(table)))
    assert np.flatnonzero(again.data.is_model_labelled).tolist() == BY_MODEL.tolist()
    assert again.labels.tolist() == study.labels.tolist()
    assert {*again.split.tested} <= {*BY_PERSON}
    export_labels(labelled(again, [1], WRONG, ""), table)
    assert np.flatnonzero(load_dataset(table).is_model_labelled).tolist() == BY_MODEL[1:].tolist()
    write_crops(str(table), tmp_path / "crops", again.project.reading, crop=Box(1, 1, 9, 9))
    assert load_dataset(tmp_path / "crops").is_model_labelled.sum() == 39


def test_the_record_follows_pictures_that_are_renamed(study, tmp_path):
    project = with_skipped(with_kept(study.project, ["0.png"]), ["1.png"])
    project = with_spot_check(project, study)
    save_project(study.snapshot(project), tmp_path / "cells.plp")
    for file in (tmp_path / "cells").iterdir():
        file.rename(file.with_name(f"new {file.name}"))
    again = open_study(load_project(tmp_path / "cells.plp"))
    assert np.flatnonzero(again.data.is_model_labelled).tolist() == BY_MODEL.tolist()
    assert (again.project.kept, again.project.skipped) == ({"new 0.png"}, {"new 1.png"})
    assert {*again.project.spot_check} == {f"new {name}" for name in project.spot_check}


def test_a_spot_check_with_mistakes_does_not_claim_that_all_are_right():
    check = SpotCheck(np.arange(20), np.arange(0), right=16, unchecked=2)
    assert "So about 2 of its other 2 labels" in str(check)


@pytest.mark.parametrize("right", [0, 13, 20])
def test_a_spot_check_has_clopper_and_pearsons_interval(study, right):
    study = revise(study, with_spot_check(study.project, study))
    rows = SpotCheck.of(study).rows
    assert len({*rows} & {*BY_MODEL}) == 20
    study = labelled(study, rows[:right], WRONG, "")
    study = labelled(study, rows[right:], TRUTH, "")
    study = revise(study, with_class_renamed(study.project, "class 00", "cat", ["class 01"]))
    check = SpotCheck.of(study)
    assert (check.right, check.unchecked) == (right, 20)
    assert check.interval == pytest.approx(tuple(binomtest(right, 20).proportion_ci()), abs=0.02)
    assert ("all or nearly all" if right == 20 else f"about {right} of") in str(check)
    # Labels that are accepted later had no chance of being drawn.
    later = with_accepted(study.project, study.loaded, BY_PERSON[:1], WRONG[:1])
    assert SpotCheck.of(revise(study, later)).interval is None


def test_copies_are_exact_and_replace_nothing(study, tmp_path):
    study = labelled(study, [0], ["../up"])
    study = revise(study, with_exclusion(study.project, ["3.png"], True))
    originals = contents(tmp_path / "cells")
    assert "excluded or have no label: 1." in copy_into_classes(study, tmp_path)
    folder = tmp_path / "cells-classes"
    first = contents(folder)
    assert (folder / "class 01/1.png").read_bytes() == (tmp_path / "cells/1.png").read_bytes()
    again = load_dataset(folder)
    assert (len(again), len(again.classes), again.is_model_labelled.sum()) == (59, 3, 40)
    assert "cells-classes-2" in copy_into_classes(study, tmp_path)
    with pytest.raises(InputError, match="among the originals"):
        copy_into_classes(study, tmp_path / "cells/sorted")
    assert (contents(folder), contents(tmp_path / "cells")) == (first, originals)


def test_rows_of_an_array_are_copied_as_pictures(tmp_path):
    np.savez(tmp_path / "set.npz", images=(IMAGES * 255).astype(np.uint8), labels=TRUTH)
    study = open_study(Project(str(tmp_path / "set.npz")))
    copy_into_classes(study, tmp_path / "out")
    again = load_dataset(tmp_path / "out")
    assert again.labels.tolist() == TRUTH.tolist()
    np.testing.assert_array_equal(again.images, study.data.images)


KILLED_COPY = """
import os, signal, sys
from pathlib import Path
from patchlens.core.study import class_folders, project, study
class_folders.save_table = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
class_folders.copy_into_classes(study.open_study(project.Project(sys.argv[1])), Path(sys.argv[2]))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_copy_leaves_the_folder_empty(tmp_path):
    source, out = write_folder(tmp_path / "cells", IMAGES, TRUTH), tmp_path / "out"
    out.mkdir()
    killed = subprocess.run([sys.executable, "-c", KILLED_COPY, source, out], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert not list(out.iterdir())
    copy_into_classes(open_study(Project(str(source))), out)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["cells", "out"]


@pytest.mark.parametrize(
    ("classes", "named"),
    [
        (("cat", "dog"), ""),
        (("cat", "unlabelled"), "'unlabelled'"),
        (("a/b", "dog"), "'a/b'"),
        (("train", "test"), "'test', 'train'"),
    ],
)
def test_classes_that_folders_cannot_give_back_are_named(classes, named, tmp_path):
    study = open_study(Project(str(write_folder(tmp_path / "cells", IMAGES[::10], [""] * 6))))
    said = copy_into_classes(labelled(study, range(6), classes * 3), tmp_path / "out")
    assert said.partition("another name or none: ")[2].partition(". Export")[0] == named
