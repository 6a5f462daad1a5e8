"""Ridge regression from vectors to classes, read as a Gaussian process."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from patchlens.core.arrays import Floats, Ints
from patchlens.core.base.metrics import balanced_weights

# The variance of a label's noise, for vectors with a total variance of 1.
NOISE = 0.1


@dataclass(frozen=True, eq=False)
class Posterior:
    """What the labels so far say of the weights. All classes count equally, whatever their size.

    vectors : (N, D) of all pictures
    rows, codes : (n,) the labelled pictures and their classes
    covariance : (D, D) of each class's weights
    """

    vectors: Floats
    rows: Ints
    codes: Ints
    covariance: Floats

    @classmethod
    def of(cls, vectors: Floats, rows: Ints, codes: Ints) -> Self:
        scaled = vectors[rows] * np.sqrt(_precisions(codes))[:, None]
        count, size = scaled.shape
        if count < size:  # Woodbury's identity makes the first answers several times quicker.
            inner = np.linalg.inv(np.eye(count) + np.dot(scaled, scaled.T))
            covariance = np.eye(size) - np.dot(scaled.T, np.dot(inner, scaled))
        else:
            covariance = np.linalg.inv(np.eye(size) + np.dot(scaled.T, scaled))
        return cls(vectors, rows, codes, covariance)

    @cached_property
    def scores(self) -> Floats:
        """(N, classes): about 1 for a picture's class and 0 for the others, less their mean."""
        weighted = _precisions(self.codes)[:, None] * self._targets
        weights = self.covariance @ np.dot(self.vectors[self.rows].T, weighted)
        return np.dot(self.vectors, weights.astype(np.float32)).astype(np.float64)

    @cached_property
    def left_out_scores(self) -> Floats:
        """(n, classes): each labelled picture's scores if its own label had not been given."""
        known = self.vectors[self.rows]
        variances = np.vecdot(np.dot(known, self.covariance), known)
        leverage = (_precisions(self.codes) * variances)[:, None]
        return (self.scores[self.rows] - leverage * self._targets) / (1 - leverage)

    def between(self, rows: Ints) -> Floats:
        """(rows, rows): the covariance of these pictures' scores."""
        vectors = self.vectors[rows]
        return np.dot(np.dot(vectors, self.covariance.astype(np.float32)), vectors.T)

    @property
    def _targets(self) -> Floats:
        count = self.codes.max(initial=0) + 1
        return np.eye(count)[self.codes] - 1 / count


def _precisions(codes: Ints) -> Floats:
    """(n,): one over each label's noise, which is lower in a small class."""
    return len(codes) * balanced_weights(codes) / NOISE
