import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from patchlens.core.base import metrics
from patchlens.core.base.metrics import decide


@st.composite
def scored(draw):
    """(classes, codes, scores), with uneven classes and many ties."""
    classes, rng = draw(st.integers(2, 5)), np.random.default_rng(draw(st.integers(0, 999)))
    codes = np.append(np.arange(classes), rng.integers(0, classes, draw(st.integers(0, 40))))
    scores = rng.integers(-3, 4, (len(codes), classes)) + np.eye(classes)[codes]
    return classes, codes, scores[:, 1] if classes == 2 else scores


@given(scored())
def test_error_and_confusion_equal_scikit_learns(case):
    classes, codes, scores = case
    decided = decide(scores)
    error = 1 - oracle.balanced_accuracy_score(codes, decided)
    assert metrics.balanced_error(codes, decided) == pytest.approx(error)
    assert metrics.balanced_weights(codes) @ (codes != decided) == pytest.approx(error)
    expected = oracle.confusion_matrix(codes, decided)
    assert np.array_equal(metrics.confusion(codes, decided, classes), expected)


@given(scored())
def test_roc_and_auc_equal_scikit_learns(case):
    classes, codes, scores = case
    areas = []
    for code in range(classes):
        sides, margin = codes == code, metrics.margin(scores, code)
        curve = metrics.roc(sides, margin)
        false_rate, true_rate, _ = oracle.roc_curve(sides, margin, drop_intermediate=False)
        assert np.allclose([curve.false_rate, curve.true_rate], [false_rate, true_rate])
        areas.append(oracle.roc_auc_score(sides, margin))
        assert curve.auc == pytest.approx(areas[-1])
    assert metrics.auc(codes, scores) == pytest.approx(np.mean(areas))


@given(scored())
def test_each_threshold_gives_its_point_of_the_curve(case):
    classes, codes, scores = case
    for code in range(classes):
        assert np.array_equal(metrics.decide_at(scores, code, 0), decide(scores))
        curve = metrics.roc(codes == code, metrics.margin(scores, code))
        for point, (threshold, false_rate, true_rate) in enumerate(curve.table().rows):
            named = metrics.decide_at(scores, code, threshold) == code
            assert named[codes != code].mean() == pytest.approx(false_rate)
            assert named[codes == code].mean() == pytest.approx(true_rate)
            assert curve.point_near(false_rate, true_rate) == point


def test_a_class_that_is_not_tested_does_not_count():
    assert metrics.balanced_error(np.array([0, 0, 2]), np.array([0, 1, 2])) == 0.25


def test_scores_that_are_all_equal_give_the_diagonal():
    curve = metrics.roc(np.array([True, False]), np.zeros(2))
    assert curve.auc == 0.5
    assert curve.thresholds[0] > 0 > curve.thresholds[1]
