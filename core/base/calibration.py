"""Scores become probabilities by temperature scaling, fitted on held-out pictures."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from patchlens.core.arrays import Floats, Ints
from patchlens.core.base.metrics import balanced_weights

BINS = 10  # of equal weight, for the calibration error
NEWTON_STEPS = 50


@dataclass(frozen=True)
class Calibration:
    """Probabilities are the softmax of the scores times `slope`, with all classes equally likely.

    One number is all that a few held-out pictures can settle, and it never changes a decision.

    error : the expected calibration error on those pictures: how far the probability of the
        predicted class lies, on average, from how often it is right
    """

    slope: float
    error: float
    pictures: int

    @classmethod
    def of(cls, scores: Floats, codes: Ints) -> Self:
        """From the `decision_function` of held-out pictures, and their true classes."""
        logits, weights = _logits(scores), balanced_weights(codes)
        # Platt's targets: n pictures that are all right prove no more than (n + 1) / (n + 2).
        smoothing = 1 / (1 / (weights @ weights) + 2)
        own = np.arange(logits.shape[1]) == codes[:, None]
        targets = np.where(own, 1 - smoothing, smoothing / (logits.shape[1] - 1))
        slope = _best_slope(logits, np.vecdot(targets, logits), weights)
        return cls(slope, calibration_error(_softmax(slope * logits), codes), len(codes))

    def probabilities(self, scores: Floats) -> Floats:
        """(N, classes) from the result of `decision_function`."""
        return _softmax(self.slope * _logits(scores))


def calibration_error(probabilities: Floats, codes: Ints) -> float:
    """The expected calibration error of the most probable class, with classes weighted equally."""
    confidence, weights = probabilities.max(axis=1), balanced_weights(codes)
    gaps = weights * ((probabilities.argmax(axis=1) == codes) - confidence)
    order = np.argsort(confidence, kind="stable")
    # Fewer bins for few pictures, whose chance would otherwise pass for miscalibration.
    bins = int(np.clip(len(codes) // 20, 1, BINS))
    before = weights[order].cumsum() - weights[order] / 2
    return float(np.abs(np.bincount((before * bins).astype(int), gaps[order])).sum())


def _best_slope(logits: Floats, wanted: Floats, weights: Floats) -> float:
    """Minimise the cross-entropy, which is convex in the slope, by Newton steps within a bracket.

    wanted : (N,), each picture's mean logit under its targets
    """
    slope, low, high = 0.0, 0.0, np.inf
    for _ in range(NEWTON_STEPS):
        probabilities = _softmax(slope * logits)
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


def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
