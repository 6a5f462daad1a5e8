"""95% intervals that resample whole groups, and stay wide where the evidence is thin.

Each resample gives every group a random weight (the Bayesian bootstrap). That alone collapses when
groups are few or none has a mistake, so one pseudo-group is added: a bad one for the upper end, a
good one for the lower. With groups of one picture this gives Clopper and Pearson's exact interval
for an error rate, and the sign test for a paired difference.
"""

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches
from patchlens.core.progress import checkpoint

RESAMPLES = 2000
TAIL = 0.025

Interval = tuple[float, float]


def error_interval(wrong: Floats, weights: Floats, groups: Ints) -> Interval:
    """For `weights @ wrong`. The pseudo-group is all right, or all wrong."""
    error = float(weights @ wrong)
    return _within_unit(_resampled(error, weights * (wrong - error), weights, groups, (0, 1)))


def auc_interval(auc: float, influence: Floats, weights: Floats, groups: Ints) -> Interval:
    """A picture counts in its own class's pairs and in the others', so the limits are doubled."""
    return _within_unit(_resampled(auc, influence, weights, groups, (-auc, 2 - auc)))


def difference_interval(extra: Floats, weights: Floats, groups: Ints) -> Interval:
    """For `weights @ extra`, where `extra` is one method's mistakes less another's.

    The pseudo-group is as one-sided as the most one-sided real one, in either direction, and by
    at least one picture. If it were wholly one-sided, ten large groups that all favour one method
    would still show no difference.
    """
    mean, group_weight = float(weights @ extra), np.bincount(groups, weights)
    if mean < 0:  # mirrored, so that a close verdict cannot depend on which method came first
        low, high = difference_interval(-extra, weights, groups)
        return -high, -low
    most = max(np.abs(np.bincount(groups, weights * extra)).max(), weights @ weights)
    bound = min(float(most / (group_weight @ group_weight)), 1.0)
    return _resampled(mean, weights * (extra - mean), weights, groups, (-bound, bound))


def range_text(interval: Interval) -> str:
    """Such as "0.4% to 51%"."""
    return " to ".join(f"{end:.1%}" if 0.0005 <= end < 0.0995 else f"{end:.0%}" for end in interval)


def _within_unit(interval: Interval) -> Interval:
    return max(interval[0], 0.0), min(interval[1], 1.0)


def _resampled(
    estimate: float, influence: Floats, weights: Floats, groups: Ints, limits: Interval
) -> Interval:
    """For an estimate that each picture moves by its `influence`.

    influence, weights, groups : (N,); the weights sum to 1
    limits : the estimate that the pseudo-group would give by itself, at its lowest and highest
    """
    group_weight, group_influence = np.bincount(groups, weights), np.bincount(groups, influence)
    # Groups with equal weight and influence share one random draw, so large sets cost little.
    kinds, alike = np.unique((group_weight + 1j * group_influence).round(12), return_counts=True)
    rng = np.random.default_rng(0)
    pseudo_weight = rng.standard_exponential(RESAMPLES) * (group_weight @ group_weight)
    sums, each = np.empty((RESAMPLES, 2)), np.stack([kinds.real, kinds.imag], axis=1)
    for part in batches(RESAMPLES, 4 * len(kinds)):
        checkpoint()
        sums[part] = rng.standard_gamma(alike, (len(sums[part]), len(kinds))) @ each
    low, high = (
        np.quantile(
            (sums[:, 1] + pseudo_weight * (limit - estimate)) / (sums[:, 0] + pseudo_weight), tail
        )
        for limit, tail in zip(limits, (TAIL, 1 - TAIL), strict=True)
    )
    return estimate + min(float(low), 0.0), estimate + max(float(high), 0.0)
