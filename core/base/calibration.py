"""Scores become probabilities by temperature scaling, fitted on held-out pictures."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from patchlens.core.arrays import Floats, Ints, Labels
from patchlens.core.base.folds import numbered
from patchlens.core.base.metrics import balanced_weights, softmax

BINS = 10  # of equal weight, for the calibration error
NEWTON_STEPS = 50
FEWEST_DEFECTS = 5  # held out; fewer say too little of how defects score
CENTRE_STEPS = 12
LOWEST_HEAT = 0.05  # a copy of a prototype has none, and so no logarithm
LOWEST_CEILING = 0.6  # above a guess between two classes


@dataclass(frozen=True)
class Calibration:
    """Probabilities are the softmax of the scores times `slope`, with all classes equally likely.

    A few held-out pictures are enough to estimate one slope, and it never changes a decision.

    error : the expected calibration error on those pictures: how far the probability of the
        predicted class lies, on average, from how often it is right
    ceiling : the highest probability. A few held-out pictures cannot vouch for certainty, however
        far a new picture's score lies beyond theirs.
    centre : the score at which two classes are equally likely
    of_log_heat : whether log(1 + score) takes the place of the score
    """

    slope: float
    error: float
    pictures: int
    ceiling: float = 1.0
    centre: float = 0.0
    of_log_heat: bool = False

    @classmethod
    def of(cls, scores: Floats, codes: Ints, groups: Labels | None = None) -> Self:
        """From the `decision_function` of held-out pictures, their true classes and groups."""
        logits, weights = _logits(scores), balanced_weights(codes)
        count = 1 / float(weights @ weights)  # effective: a small class counts for more
        # Platt's targets: n pictures that are all right prove no more than (n + 1) / (n + 2).
        smoothing = 1 / (count + 2)
        own = np.arange(logits.shape[1]) == codes[:, None]
        targets = np.where(own, 1 - smoothing, smoothing / (logits.shape[1] - 1))
        slope = _best_slope(logits, np.vecdot(targets, logits), weights)
        # The least error that these pictures can show: Agresti and Coull's estimate if all are
        # right, and Laplace's for their groups, whose pictures are right or wrong together.
        least_error = max(2 / (count + 4), 1 / (_group_count(codes, groups, weights) + 2))
        found = cls(slope, 0, len(codes), max(1 - least_error, LOWEST_CEILING))
        return replace(found, error=calibration_error(found.probabilities(scores), codes))

    @classmethod
    def of_defects(cls, scores: Floats, codes: Ints, groups: Labels | None = None) -> Self | None:
        """For a score whose zero was set by good parts alone; None with too few of either class.

        A gross defect has a hundred times the heat of a faint one, so the slope is fitted on the
        logarithm. Bisection finds the centre at which the mean probability of a defect is a half.
        """
        if np.bincount(codes, minlength=2).min() < FEWEST_DEFECTS:
            return None
        scores = _log_heat(scores)
        low, high = sorted(float(scores[codes == code].mean()) for code in (0, 1))
        for _ in range(CENTRE_STEPS):
            centre = (low + high) / 2
            found = replace(cls.of(scores - centre, codes, groups), centre=centre)
            is_too_low = balanced_weights(codes) @ found.probabilities(scores)[:, 1] > 0.5
            low, high = (centre, high) if is_too_low else (low, centre)
        return replace(found, of_log_heat=True)

    def probabilities(self, scores: Floats) -> Floats:
        """(N, classes) from the result of `decision_function`."""
        scores = _log_heat(scores) if self.of_log_heat else scores
        shares = softmax(self.slope * _logits(scores - self.centre))
        top, guess = shares.max(axis=1, keepdims=True), 1 / shares.shape[1]
        # The highest probabilities are compressed below the ceiling, which keeps their order.
        knee = max(2 * self.ceiling - 1, guess)
        lowered = np.interp(top, (knee, 1), (knee, self.ceiling))
        kept = np.divide(lowered - guess, top - guess, out=np.ones_like(lowered), where=top > knee)
        return kept * shares + (1 - kept) * guess


def _log_heat(scores: Floats) -> Floats:
    return np.log(np.maximum(1 + scores, LOWEST_HEAT))


def _group_count(codes: Ints, groups: Labels | None, weights: Floats) -> float:
    """The effective number of groups. One that spans several classes counts in each."""
    if groups is not None:
        cells = numbered(numbered(groups) * (codes.max() + 1) + codes)
        weights = np.bincount(cells, weights).astype(float)
    return float(1 / (weights @ weights))


def calibration_error(probabilities: Floats, codes: Ints) -> float:
    """The expected calibration error of the most probable class, with classes weighted equally."""
    confidence, weights = probabilities.max(axis=1), balanced_weights(codes)
    hits = np.where(probabilities.argmax(axis=1) == codes, 1, 0)
    gaps = weights * (hits - confidence)
    order = np.argsort(confidence, kind="stable")
    # Few pictures get fewer bins, or sampling noise would look like miscalibration.
    bins = int(np.clip(len(codes) // 20, 1, BINS))
    before = weights[order].cumsum() - weights[order] / 2
    return float(np.abs(np.bincount((before * bins).astype(int), gaps[order])).sum())


def _best_slope(logits: Floats, wanted: Floats, weights: Floats) -> float:
    """Minimise the cross-entropy, which is convex in the slope, by Newton steps within a bracket.

    wanted : (N,), each picture's mean logit under its targets
    """
    slope, low, high = 0.0, 0.0, np.inf
    for _ in range(NEWTON_STEPS):
        probabilities = softmax(slope * logits)
        mean = np.vecdot(probabilities, logits)
        gradient = weights @ (mean - wanted)
        curvature = weights @ np.vecdot(probabilities, (logits - mean[:, None]) ** 2)
        if curvature <= 0 or (slope == 0 and gradient >= 0):  # no better than guessing
            break
        low, high = (slope, high) if gradient < 0 else (low, slope)
        step = slope - gradient / curvature
        slope, before = float(step if low <= step <= high else (low + high) / 2), slope
        if abs(slope - before) <= 1e-6 * slope:
            break
    # Above zero, so that the most probable class is always the predicted one.
    return max(slope, 1e-6 / (float(logits.std()) or 1))


def _logits(scores: Floats) -> Floats:
    return np.stack([-scores / 2, scores / 2], axis=1) if scores.ndim == 1 else scores
