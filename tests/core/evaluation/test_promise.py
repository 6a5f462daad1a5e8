import numpy as np
import pytest
from scipy.stats import binomtest, norm

from patchlens.core import Promise
from patchlens.core.base.calibration import Calibration
from patchlens.core.evaluation.measurement import HeldOut


def held_out(rng, each, size=1):
    """Good parts score about 0 and cracks about 2. The pictures of a group score alike."""
    codes = np.repeat([0, 1], each * size)
    scores = rng.normal(size=2 * each).repeat(size) + 2 * codes
    rows = np.arange(len(codes))
    return HeldOut(np.array(["good", "crack"]), rows, codes, scores, rows // size)


@pytest.mark.parametrize(("each", "size"), [(19, 1), (50, 1), (200, 1), (25, 8)])
def test_a_promise_is_kept_on_average_and_without_much_to_spare(each, size):
    rng = np.random.default_rng(0)
    sets = [held_out(rng, each, size) for _ in range(400)]
    false_alarms = norm.sf([Promise(false_alarms=0.05).threshold(one) for one in sets])
    misses = norm.cdf([Promise(catch=0.95).threshold(one) for one in sets], 2)
    assert 0.015 < false_alarms.mean() <= 0.053
    assert 0.015 < misses.mean() <= 0.053


def test_the_defect_may_be_the_first_class():
    found = held_out(np.random.default_rng(1), 99)
    turned = HeldOut(found.classes[::-1], found.rows, 1 - found.codes, -found.scores, found.groups)
    for promise in Promise(false_alarms=0.1), Promise(catch=0.8):
        assert promise.threshold(turned) == -promise.threshold(found)


def test_counts_have_clopper_and_pearsons_interval():
    found = held_out(np.random.default_rng(2), 99)
    rate = found.mistakes_in(0, Promise(false_alarms=0.1).threshold(found))
    assert (rate.count, rate.total) == (7, 99)
    assert rate.interval == pytest.approx(tuple(binomtest(7, 99).proportion_ci()), abs=0.01)


def test_the_probability_of_a_defect_is_even_between_the_classes_wherever_zero_lies():
    found = held_out(np.random.default_rng(3), 2000)
    # The heat is log-normal, so a few defects score far above the rest.
    calibration = Calibration.of_defects(np.expm1(found.scores + 1), found.codes)
    scores = np.array([0.0, 1, 2])
    expected = norm.pdf(scores, 2) / (norm.pdf(scores, 2) + norm.pdf(scores))
    probabilities = calibration.probabilities(np.expm1(scores + 1))
    assert probabilities[:, 1] == pytest.approx(expected, abs=0.03)
    assert Calibration.of_defects(found.scores[:2004], found.codes[:2004]) is None
