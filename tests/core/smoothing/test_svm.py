import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

from patchlens.core.errors import InputError
from patchlens.core.smoothing.svm import SmoothSVM
from tests.pictures import patterned

FEATURES = ["pixels", "color", "edges"]


def test_the_decision_is_weights_times_pixels_plus_the_intercept():
    images, labels = patterned()
    model = SmoothSVM().fit(images, labels)
    assert model.coef_.shape == (1, 1, 16, 12)
    plain = (model.coef_[0] * images).sum(axis=(1, 2)) + model.intercept_
    assert model.decision_function(images) == pytest.approx(plain)
    assert np.array_equal(plain > 0, labels == model.classes_[1])


@pytest.mark.parametrize("features", FEATURES)
def test_two_pictures_of_each_class_are_enough(features):
    images, labels = patterned(6, 6, noise=0.03)
    train = np.arange(36) % 6 < 2
    model = SmoothSVM(features=features).fit(images[train], labels[train])
    assert model.score(images[~train], labels[~train]) == 1


def test_the_support_pictures_alone_give_the_same_model():
    images, labels = patterned(each=40, shape=(4, 4), noise=0.3)
    model = SmoothSVM(C=5.0).fit(images, labels)
    [rows] = model.support_
    assert np.array_equal(
        rows, np.flatnonzero(np.repeat([-1, 1], 40) * model.decision_function(images) < 1 + 1e-6)
    )
    assert len(rows) < 60
    again = SmoothSVM(C=5.0).fit(images[rows], labels[rows])
    assert again.coef_ == pytest.approx(model.coef_, abs=1e-4)


@pytest.mark.parametrize("features", FEATURES)
def test_an_explanation_sums_to_the_score(features):
    images, labels = patterned(3, 5)
    model = SmoothSVM(features=features).fit(images, labels)
    explained = [model.explain(images[0], label).score for label in model.classes_]
    assert explained == pytest.approx(model.decision_function(images[:1])[0], abs=1e-4)


def test_the_mean_picture_has_no_evidence():
    images, labels = patterned()
    evidence = SmoothSVM().fit(images, labels).explain(images.mean(axis=0)).evidence
    assert evidence == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("features", FEATURES)
def test_masked_pixels_have_no_weight_and_no_effect(features):
    images, labels = patterned(noise=0.3)
    mask = np.zeros((16, 12), bool)
    mask[3:9, :5] = True
    marked = np.where(mask, 50 * (labels == labels[0])[:, None, None], images).astype(np.float32)
    clean, misled = (
        SmoothSVM("auto", features=features, mask=mask).fit(each, labels)
        for each in (images, marked)
    )
    assert not misled.coef_[..., mask].any()
    assert misled.operations() == 2 * misled.coef_.shape[1] * (16 * 12 - 30)
    assert np.array_equal(clean.decision_function(images), misled.decision_function(marked))


@pytest.mark.parametrize("scale", [1e-100, 255, 1e100])
def test_the_default_is_free_of_scale_and_offset(scale):
    images, labels = patterned(noise=0.4)
    moved = (images.astype(float) + 1000) * scale
    expected = SmoothSVM().fit(images, labels).decision_function(images)
    assert SmoothSVM().fit(moved, labels).decision_function(moved) == pytest.approx(expected)


def test_flat_pictures_are_told_apart_by_their_brightness():
    images, labels = np.linspace(0, 1, 8)[:, None, None] * np.ones((5, 4)), np.arange(8) > 3
    for model in SmoothSVM().path(images, labels, [0, 1000]):
        assert model.score(images, labels) == 1


def test_a_rare_class_is_still_found():
    images, labels = patterned(each=400, shape=(4, 4), noise=0.15)
    model = SmoothSVM().fit(images[396:], labels[396:])
    assert model.score(images[:396], labels[:396]) > 0.5


def test_copies_with_opposite_labels_are_left_undecided():
    images, _ = patterned(each=2)
    # A mark under the mask gets them past the check for classes of the very same pictures.
    copies, mask = np.tile(images, (2, 1, 1)), np.eye(16, 12, dtype=bool)
    copies[4:, mask] = 2
    model = SmoothSVM(mask=mask).fit(copies, np.repeat(["a", "b"], 4))
    assert model.converged_
    assert model.decision_function(images) == pytest.approx(0, abs=1e-6)


def test_pictures_that_differ_only_under_the_mask_are_refused():
    images, mask = np.full((6, 3, 3), 0.1), np.eye(3, dtype=bool)
    images[:3, 0, 0] = 1
    with pytest.raises(InputError, match="look the same"):
        SmoothSVM(mask=mask).fit(images, [0, 0, 0, 1, 1, 1])


def test_values_that_would_overflow_are_refused():
    images, labels = patterned()
    with pytest.raises(InputError, match="Scale them"):
        SmoothSVM().fit(images.astype(float) * 1e200, labels)


@pytest.mark.parametrize(
    ("name", "value"), [("gamma", -1), ("gamma", np.nan), ("C", 0), ("connectivity", 6)]
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=name):
        SmoothSVM(**{name: value}).fit(*patterned())


def test_scikit_learns_tools_accept_it():
    images, labels = patterned(3, 9)
    assert clone(SmoothSVM(3, 2.0, 8)).get_params() == SmoothSVM(3, 2.0, 8).get_params()
    assert cross_val_score(SmoothSVM("auto"), images, labels, cv=3).min() == 1
    search = GridSearchCV(SmoothSVM(), {"gamma": [0, 10], "connectivity": [4, 8]}, cv=3)
    assert search.fit(images, labels).score(images, labels) == 1
