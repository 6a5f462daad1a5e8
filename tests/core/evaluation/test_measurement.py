import json

import numpy as np
import pytest
from scipy import stats

from patchlens.core.base.scheme import Caveat, Scheme
from patchlens.core.decisions.model import ErrorEstimate
from patchlens.core.errors import InputError
from patchlens.core.evaluation.measurement import difference, measure

SCHEME = Scheme("own")
CLASSES = np.array(["cat", "dog"])


def with_mistakes(wrong, groups=None):
    """The measurement of two alternating classes, mistaken where `wrong` is true."""
    codes = np.arange(len(wrong)) % 2
    return measure(CLASSES, codes, np.where(codes != wrong, 1.0, -1.0), groups, SCHEME)


@pytest.mark.parametrize(("mistakes", "count"), [(0, 10), (0, 200), (3, 40), (50, 100), (20, 20)])
def test_with_single_pictures_the_interval_is_clopper_and_pearsons(mistakes, count):
    exact = stats.binomtest(mistakes, count).proportion_ci()
    interval = with_mistakes(np.arange(count) < mistakes).interval
    assert interval == pytest.approx(tuple(exact), abs=0.06 * (exact.high - exact.low))


def test_copies_within_a_group_add_no_certainty():
    wrong = np.arange(12) < 2
    copied = with_mistakes(np.tile(wrong, 50), np.tile(np.arange(12), 50))
    assert copied.interval == pytest.approx(with_mistakes(wrong).interval)
    assert (copied.pictures, copied.groups) == (600, 12)


def test_no_mistakes_in_few_groups_prove_little():
    result = with_mistakes(np.zeros(180, bool), np.arange(180) // 30)
    assert result.interval == pytest.approx((0, 1 - 0.025 ** (1 / 6)), abs=0.03)
    assert result.auc == 1
    assert result.auc_interval[0] < 0.6
    assert result.caption.startswith("0.0% (likely 0% to 4")
    assert result.caption.endswith("on 180 held-out pictures in 6 groups")


def test_a_rare_class_sets_the_width():
    codes = (np.arange(1003) < 3).astype(int)
    assert measure(CLASSES, codes, codes - 0.5, None, SCHEME).interval[1] > 0.2


@pytest.mark.parametrize("count", [4, 12, 60])
def test_intervals_cover_the_truth_when_whole_groups_are_hard_or_easy(count):
    rng = np.random.default_rng(count)
    groups = np.repeat(np.arange(count), rng.integers(3, 20, count))
    codes, covered = groups % 2, []
    true_error, true_auc = stats.norm.cdf(-1), stats.norm.cdf(np.sqrt(2))
    for _ in range(60):
        noise = 0.8 * rng.normal(size=count)[groups] + 0.6 * rng.normal(size=len(groups))
        got = measure(CLASSES, codes, 2 * codes - 1 + noise, groups, SCHEME)
        ends = np.transpose([got.interval, got.auc_interval])
        covered.append((ends[0] <= [true_error, true_auc]) & (ends[1] >= [true_error, true_auc]))
    assert np.mean(covered, axis=0).min() >= 0.93


def test_the_auc_interval_is_as_wide_as_the_auc_varies():
    rng = np.random.default_rng(0)
    codes = np.arange(600) % 3
    draws = np.eye(3)[codes] + rng.normal(size=(40, 600, 3))
    results = [measure(np.array(list("abc")), codes, each, None, SCHEME) for each in draws]
    expected = 2 * 1.96 * np.std([each.auc for each in results])
    assert np.ptp(results[0].auc_interval) == pytest.approx(expected, rel=0.3)


@pytest.mark.parametrize("size", [1, 20])
@pytest.mark.parametrize(
    ("wins", "verdict"), [(0, "no clear difference"), (4, "no clear difference"), (7, "better")]
)
def test_a_difference_is_clear_when_the_sign_test_over_groups_says_so(size, wins, verdict):
    groups = np.arange(10 * size) // size
    better = with_mistakes(np.zeros(len(groups), bool), groups)
    worse = with_mistakes((groups < wins) & (np.arange(len(groups)) % size < 4), groups)
    found = difference(better, worse)
    assert found.verdict == verdict
    assert found.value == pytest.approx(-worse.balanced_error)
    assert found.interval[0] < found.interval[1]
    assert (-found).interval == pytest.approx(difference(worse, better).interval)


@pytest.mark.parametrize("count", [3, 8, 40])
def test_equally_good_methods_seldom_differ(count):
    rng = np.random.default_rng(count)
    groups = np.repeat(np.arange(count), rng.integers(2, 30, count))

    def method():
        return with_mistakes(rng.random(len(groups)) < rng.beta(0.5, 2, count)[groups], groups)

    assert sum(difference(method(), method()).is_clear for _ in range(60)) <= 4


def test_cells_and_thresholds_lead_back_to_rows_of_the_dataset():
    codes, scores = np.array([0, 0, 1, 1]), np.array([-2.0, 1.0, -0.5, 3.0])
    result = measure(CLASSES, codes, scores, None, SCHEME, rows=np.array([10, 20, 30, 40]))
    assert result.rows_in(0, 1).tolist() == [20]
    assert result.mistakes.tolist() == [20, 30]
    moved = result.at_threshold(1, -1.0)
    assert moved.confusion_table().rows == [("cat", 1, 1), ("dog", 0, 2)]
    assert moved.rows_in(1, 1).tolist() == [30, 40]
    assert moved.balanced_error == 0.25
    assert "optimistic" in moved.caption


def test_one_tested_class_has_an_error_but_no_auc():
    result = measure(CLASSES, np.array([1, 1]), np.array([1.0, -1.0]), None, SCHEME)
    assert result.roc(0) is result.roc(1) is None
    assert "1 of 2 classes" in result.caption
    numbers = json.loads(json.dumps(result.numbers(), allow_nan=False))
    assert (numbers["balanced_error"], numbers["auc"]) == (0.5, None)


@pytest.mark.parametrize("scores", [[], [np.nan, 1.0]])
def test_nothing_to_measure_is_an_error(scores):
    with pytest.raises(InputError):
        measure(CLASSES, np.arange(len(scores)), np.array(scores), None, SCHEME)


def test_another_threshold_drops_the_remarks_on_the_errors_at_zero():
    codes = np.repeat([0, 1], 50)
    scheme = Scheme("own", caveats=(Caveat("whole_split", 120, value=0.5),))
    found = measure(np.array(["a", "b"]), codes, 1.0 + codes, None, scheme)
    assert "guessing" in found.basis

    moved = ErrorEstimate.of(found, is_own=True, threshold=1.5)
    assert moved.balanced_error == 0
    assert [caveat.kind for caveat in moved.scheme.caveats] == ["threshold"]
    assert "guessing" in str(ErrorEstimate.of(found, is_own=True, threshold=9).scheme)
