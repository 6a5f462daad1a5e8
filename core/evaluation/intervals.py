"""95% intervals that resample whole groups, and stay wide where the evidence is thin.

Each resample gives every group a random weight (the Bayesian bootstrap). That alone collapses when
groups are few or none has a mistake, so one more group is imagined: the worst possible for the
upper end, the best possible for the lower. With groups of one picture this is Clopper and Pearson's
exact interval, and for a paired difference it is the sign test.
"""

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches

RESAMPLES = 2000
TAIL = 0.025

Interval = tuple[float, float]


def interval_of_mean(values: Floats, weights: Floats, groups: Ints, limits: Interval) -> Interval:
    """For `weights @ values`, where the weights sum to 1 and any value lies within `limits`."""
    mean = float(weights @ values)
    return interval_around(mean, weights * (values - mean), weights, groups, limits)


def interval_around(
    estimate: float, influence: Floats, weights: Floats, groups: Ints, limits: Interval
) -> Interval:
    """For an estimate that each picture moves by its `influence`.

    influence, weights, groups : (N,)
    limits : the estimate that the imagined group would give by itself, at its lowest and highest
    """
    share, pull = np.bincount(groups, weights), np.bincount(groups, influence)
    # Groups that are alike draw their summed weight at once, so large sets cost little.
    kinds, alike = np.unique((share + 1j * pull).round(12), return_counts=True)
    rng = np.random.default_rng(0)
    imagined = rng.standard_exponential(RESAMPLES) * (share @ share)
    sums, each = np.empty((RESAMPLES, 2)), np.stack([kinds.real, kinds.imag], axis=1)
    for part in batches(RESAMPLES, 4 * len(kinds)):
        sums[part] = rng.standard_gamma(alike, (len(sums[part]), len(kinds))) @ each
    low, high = (
        np.quantile((sums[:, 1] + imagined * (limit - estimate)) / (sums[:, 0] + imagined), tail)
        for limit, tail in zip(limits, (TAIL, 1 - TAIL), strict=True)
    )
    return estimate + min(float(low), 0.0), estimate + max(float(high), 0.0)
