"""Ridge regression from vectors to classes, read as a Gaussian process."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from patchlens.core.arrays import Floats, Ints
from patchlens.core.base.metrics import balanced_weights

# The variance of a label's noise, for vectors with a total variance of 1.
NOISE = 0.1


@dataclass(frozen=True, eq=False)
class Posterior:
    """What the labels so far say of each class's weights.

    vectors : (N, D) of all pictures, in float32
    rows, codes : (n,) the labelled pictures and their classes
    precisions : (n,) one over each label's noise
    """

    vectors: Floats
    rows: Ints
    codes: Ints
    precisions: Floats

    @cached_property
    def covariance(self) -> Floats:
        """(D, D) of each class's weights."""
        scaled = self.vectors[self.rows] * np.sqrt(self.precisions, dtype=np.float32)[:, None]
        return np.linalg.inv(np.eye(scaled.shape[1]) + np.dot(scaled.T, scaled))

    @cached_property
    def scores(self) -> Floats:
        """(N, classes): about 1 for a picture's class and 0 for the others, less their mean."""
        weighted = (self.precisions[:, None] * self._targets).astype(np.float32)
        weights = np.dot(self.covariance, np.dot(self.vectors[self.rows].T, weighted))
        return np.dot(self.vectors, weights.astype(np.float32)).astype(np.float64)

    def left_out_scores(self, which: Ints) -> Floats:
        """(which, classes): the scores of `rows[which]`, each without its own label."""
        rows = self.rows[which]
        variances = np.vecdot(np.dot(self.vectors[rows], self.covariance), self.vectors[rows])
        leverage = (self.precisions[which] * variances)[:, None]
        return (self.scores[rows] - leverage * self._targets[which]) / (1 - leverage)

    def between(self, rows: Ints) -> Floats:
        """(rows, rows): the covariance of these pictures' scores."""
        vectors = self.vectors[rows]
        return np.dot(np.dot(vectors, self.covariance.astype(np.float32)), vectors.T)

    @property
    def _targets(self) -> Floats:
        count = self.codes.max(initial=0) + 1
        return (self.codes[:, None] == np.arange(count)) - 1 / count


def class_balance(codes: Ints) -> Floats:
    """(n,): weights with a mean of 1 that give every class the same total."""
    return len(codes) * balanced_weights(codes)
