import numpy as np
import pytest

from patchlens.core import AutoClassifier, SmoothSVM, TrainableSimilarity
from patchlens.core.base.metrics import class_scores
from patchlens.core.base.rare_classes import HALF_MARGIN_PICTURES, rarity_offsets
from patchlens.core.methods import METHODS
from tests.pictures import patterned


def test_the_boundary_divides_the_gap_by_the_reach_of_each_class():
    # They keep 3/4 and 1/4 of their margins.
    codes = np.repeat([0, 1], [3 * HALF_MARGIN_PICTURES, HALF_MARGIN_PICTURES // 3])
    scores = np.where(codes, 4.0, -4.0)[:, None]
    assert rarity_offsets(codes, lambda: scores) == pytest.approx([2])
    assert rarity_offsets(1 - codes, lambda: -scores) == pytest.approx([-2])


def test_classes_of_like_size_are_left_alone():
    assert rarity_offsets(np.repeat([0, 1, 2], [2, 5, 3]), pytest.fail).tolist() == [0, 0, 0]


@pytest.mark.parametrize("method", [AutoClassifier, SmoothSVM, TrainableSimilarity])
@pytest.mark.parametrize("counts", [(1, 100), (100, 2), (60, 2, 60)])
def test_new_pictures_of_a_rare_class_are_recognised(method, counts):
    images, labels = patterned(len(counts), 140, noise=0.25)
    places = np.arange(len(labels)) % 140
    train, test = places < np.repeat(counts, 140), places >= 100
    model = method().fit(images[train], labels[train])
    is_right = (model.predict(images[test]) == labels[test]).reshape(len(counts), -1)
    assert is_right.mean(axis=1).min() > 0.6
    scores = class_scores(model.decision_function(images[:1]))
    assert model.explain(images[0]).score == pytest.approx(scores.max(), abs=1e-3)


def test_one_rare_class_among_many_does_not_take_the_others_pictures():
    images, labels = patterned(20, 14, noise=0.35)
    places = np.arange(len(labels)) % 14
    train, test = places < np.repeat([1] + [4] * 19, 14), places >= 4
    decided = SmoothSVM().fit(images[train], labels[train]).predict(images[test])
    assert np.mean(decided == labels[0]) < 3 / 20


@pytest.mark.parametrize("name", ["crosscorr", "pca", "adaboost", "maxpool", "pooling"])
def test_the_baselines_name_a_rare_class_too(name, monkeypatch):
    def recall():
        model = METHODS[name].build().fit(images[:104], labels[:104])
        score = abs(model.decision_function(images[:1])[0])
        assert model.explain(images[0]).score == pytest.approx(score, abs=1e-3)
        return model.score(images[104:], labels[104:])

    images, labels = patterned(2, 100, noise=0.8)
    allowed_for = recall()
    monkeypatch.setattr("patchlens.core.base.rare_classes.IMBALANCE", 1000)
    assert allowed_for > recall() + 0.1


def test_an_svms_left_out_scores_are_those_of_a_refit_with_its_own_allowance():
    images, labels = (each[:15] for each in patterned(2, 12, noise=0.4))
    found = SmoothSVM().leave_one_out(images, labels, [1.0]).scores[0]
    for row in 0, 14:
        refit = SmoothSVM().fit(np.delete(images, row, axis=0), np.delete(labels, row))
        assert found[row] == pytest.approx(refit.decision_function(images[[row]])[0], abs=1e-3)
