"""The error beside a model is the one that an evaluation gives."""

from dataclasses import replace

import numpy as np
import pytest

from patchlens.core import SmoothSVM
from patchlens.core.evaluation import splits
from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.results.methods import Methods, finished
from patchlens.core.results.sweep import Sweeper
from patchlens.core.study.edits import with_seed
from patchlens.core.study.models import train_model
from patchlens.core.study.project import ModelChoice, Project
from patchlens.core.study.study import open_study, revise
from tests.pictures import patterned


def study_of(tmp_path, classes=2, **fields):
    """The last third of each class is much noisier than the rest, and pairs are groups."""
    images, labels = patterned(classes, 24, noise=0.5)
    rows = np.arange(len(labels))
    noise = np.random.default_rng(0).random(images.shape)
    images = np.where((rows % 24 >= 16)[:, None, None], noise * images.max(), images)
    np.savez(tmp_path / "set.npz", images=images, labels=labels, groups=rows // 2)
    return open_study(Project(str(tmp_path / "set.npz"), **fields))


def evaluated(study, method, gamma=1.0):
    return (
        finished(Methods.of(study, [method], gamma).compare()).result.outcomes[method].measurement
    )


@pytest.mark.parametrize(("method", "seed"), [("similarity", 0), ("pca", 3)])
def test_every_label_trains_and_the_error_is_the_evaluations(tmp_path, method, seed):
    study = study_of(tmp_path, seed=seed, model=ModelChoice(method))
    first, expected = Assessment.unmeasured(study, method), evaluated(study, method)
    assert (first.held_out, len(study.split.train)) == (None, 48)
    for model in first.measured().model, train_model(study):
        assert model.measurement.held_out.scores == pytest.approx(expected.held_out.scores)
        assert model.record.error.interval == expected.interval
        assert model.record.pictures == "Trained on all 48 labelled pictures."


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {"gamma": 0.0}),
        (3, {"gamma": 30.0}),
        (2, {"gamma": "auto"}),
        (2, {"gamma": 1, "jitter": 1}),
    ],
)
def test_the_sliders_error_is_the_evaluations(tmp_path, classes, settings):
    study = study_of(tmp_path, classes, settings={"smooth": settings})
    sweeper = Sweeper(study)
    gamma = sweeper.sweep.chosen_gamma
    found = sweeper.measured([gamma]).assessment(gamma).held_out
    expected = evaluated(study, "smooth", settings["gamma"]).held_out
    assert found.scores == pytest.approx(expected.scores, abs=0.02)


def test_a_mistake_is_judged_by_the_fold_that_held_it_out(tmp_path):
    assessment = Assessment.train(study := study_of(tmp_path), "smooth")
    row = int(assessment.measurement.mistakes[0])
    [fold] = [each for each in study.split.folds if row in each.test]
    unseen = SmoothSVM().fit(*study.data.part(fold.train)).predict(study.data.batch[row])
    verdict = assessment.judge(Example.of(study, row))
    assert verdict.is_mistake
    assert verdict.held_out.predicted == unseen[0] != study.labels[row]


def test_a_large_set_is_measured_on_a_third_from_all_along_its_order(tmp_path, monkeypatch):
    monkeypatch.setattr(splits, "MANY_PICTURES", 10)
    monkeypatch.setattr(splits, "MANY_GROUPS", 10)
    study = study_of(tmp_path)
    [third] = study.split.folds
    assert len(study.split.train) == 48
    assert set((third.test % 24 // 8).tolist()) == {0, 1, 2}
    assert not set(study.data.groups[third.train]) & set(study.data.groups[third.test])
    found = Sweeper(study).measured([1.0]).assessment(1.0).held_out
    assert found.scores == pytest.approx(
        Assessment.train(study, "smooth").held_out.scores, abs=0.02
    )


def test_a_stored_third_stays_until_a_new_split_is_asked_for(tmp_path):
    study = study_of(tmp_path, spares_third=True)
    assert (study.split.test % 24 >= 16).all()
    saved = study.snapshot(study.project)
    assert len(saved.held_out) == 16
    renewed = revise(replace(study, project=saved), with_seed(saved, 1))
    assert (len(renewed.split.train), len(renewed.split.tested)) == (48, 48)
    assert not renewed.snapshot(renewed.project).held_out
