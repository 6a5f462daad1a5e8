"""What the similarity and its baselines all promise."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from patchlens.core.base.metrics import class_scores
from patchlens.core.baselines.adaboost import HaarAdaBoost
from patchlens.core.baselines.crosscorr import CrossCorrelation
from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.errors import InputError
from patchlens.core.similarity.classifier import TrainableSimilarity
from tests.pictures import patterned

METHODS = {
    "similarity": TrainableSimilarity(3),
    "colour": TrainableSimilarity(3, features="color", prototype_choice="k-medoids"),
    "edges": TrainableSimilarity(3, features="edges"),
    "crosscorr": CrossCorrelation(3),
    "pca": PCAFisher(),
    "adaboost": HaarAdaBoost(),
}


@pytest.fixture(params=METHODS)
def model(request):
    return clone(METHODS[request.param])


@pytest.mark.parametrize("classes", [2, 4])
def test_it_learns_under_cross_validation(model, classes):
    assert cross_val_score(model, *patterned(classes, 24), cv=3).mean() > 0.85


@pytest.mark.parametrize("classes", [2, 3])
def test_evidence_sums_to_the_score(model, classes):
    images, labels = patterned(classes, noise=0.3)
    scores = class_scores(model.fit(images, labels).decision_function(images))[5]
    explanations = [model.explain(images[5], label) for label in model.classes_]
    np.testing.assert_allclose([each.score for each in explanations], scores, rtol=1e-4, atol=1e-4)
    assert explanations[0].evidence.sum() > 0


def test_masked_pixels_change_nothing(model):
    images, labels = patterned(3, noise=0.3)
    mask = np.zeros((16, 12), dtype=bool)
    mask[3:7, 2:6] = True
    marked = np.where(mask, np.random.default_rng(1).uniform(0, 99, images.shape), images)
    marked = marked.astype(np.float32)
    model.set_params(mask=mask)
    expected = model.fit(images, labels).decision_function(images)
    np.testing.assert_array_equal(model.decision_function(marked), expected)
    np.testing.assert_array_equal(model.fit(marked, labels).decision_function(images), expected)
    assert not model.explain(marked[0]).evidence[mask].any()


@pytest.mark.parametrize("scale", [np.float32(1e-35), np.float32(1e37), *np.array([1e-200, 1e200])])
def test_huge_and_tiny_values(model, scale):
    images, labels = patterned()
    assert model.fit(images * scale, labels).score(images * scale, labels) == 1


@pytest.mark.parametrize("few", [1, 3])
def test_a_rare_class_is_found(model, few):
    images, labels = patterned(2, 300, noise=0.03)
    model.fit(images[: 300 + few], labels[: 300 + few])
    assert model.score(images[400:], labels[400:]) > 0.5
    assert model.score(images[:300], labels[:300]) > 0.95


def test_copies_with_opposite_labels_are_refused(model):
    images, _ = patterned()
    with pytest.raises(InputError, match="Check the labels"):
        model.fit(np.concatenate([images, images]), np.repeat([0, 1], len(images)))


def test_classes_without_any_spread(model):
    images, labels = patterned(3, 2, noise=0)
    if isinstance(model, PCAFisher):
        with pytest.raises(InputError, match="differ within a class"):
            model.fit(images, labels)
    else:
        assert model.fit(images, labels).score(images, labels) == 1


def test_blank_pictures_and_no_pictures_can_be_scored(model):
    images, labels = patterned()
    model.fit(images, labels)
    assert np.isfinite(model.decision_function(np.zeros_like(images))).all()
    assert model.predict(images[:0]).shape == (0,)
