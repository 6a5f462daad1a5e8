"""Linear probes: linear rules on a pretrained network's tokens, pooled over the picture."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches
from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import Classifier, learned
from patchlens.core.base.metrics import balanced_weights
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.errors import InputError
from patchlens.core.features.network.encoder import CELLS
from patchlens.core.features.network.extractor import Network
from patchlens.core.smoothing.svm import SmoothSVM

# Both are for features with a total variance of 1.
COST = 20.0  # libsvm's C = 10, whose penalty is half of SmoothSVM's
RIDGE = 0.05


@dataclass(eq=False)
class _Probe(Classifier):
    """coef_, intercept_ : (outputs, D) and (outputs,), for pooled features less `mean_`, (D,)"""

    features: ClassVar[str] = "dinov2"

    coef_: Floats = learned()
    intercept_: Floats = learned()
    mean_: Floats = learned()

    @abstractmethod
    def _pooled(self, pictures: Batch) -> Floats:
        """(N, D)"""

    @abstractmethod
    def _solve(self, values: Floats, codes: Ints) -> tuple[Floats, Floats]:
        """Weights and intercepts, for (N, D) centred values with a total variance of 1."""

    @abstractmethod
    def _by_cell(self, picture: Batch, weights: Floats) -> Floats:
        """(CELLS, CELLS), summing to the product of `weights` and the centred pooled features."""

    def _encoded(self, pictures: Batch, part: str) -> Floats:
        network = self.extractor
        assert isinstance(network, Network)
        return network.encoded(pictures, self.mask, part)

    def _fit(self, training: TrainingSet) -> None:
        values = self._pooled(training.pictures).astype(np.float64)
        self.mean_ = values.mean(axis=0)
        if not np.ptp(values, axis=0).any():
            raise InputError("With the mask, if any, all pictures look the same to the network.")
        size = np.sqrt(values.var(axis=0).sum())
        weights, self.intercept_ = self._solve((values - self.mean_) / size, training.codes)
        self.coef_ = weights / size

    def _scores(self, pictures: Batch) -> Floats:
        return (self._pooled(pictures) - self.mean_) @ self.coef_.T + self.intercept_

    def _evidence(self, picture: Batch, output: int) -> tuple[Floats, float]:
        cells = self._by_cell(picture, self.coef_[output])
        evidence = self.extractor.to_pixels(cells, self.shape_, self.mask)
        return evidence, float(self.intercept_[output])


@dataclass(eq=False)
class LinearProbe(_Probe):
    """The usual probe: an SVM on the class token beside the mean patch token, each of unit length.

    The class token lies nowhere, so its part of the evidence is spread evenly.
    """

    def _pooled(self, pictures: Batch) -> Floats:
        parts = batches(len(pictures), len(self.extractor.channels) * CELLS**2)
        sums = np.concatenate([self._encoded(pictures[r], "cells").sum(axis=(2, 3)) for r in parts])
        means = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return np.hstack([self._encoded(pictures, "class_token"), means])

    def _solve(self, values: Floats, codes: Ints) -> tuple[Floats, Floats]:
        # With no smoothing, any vector may pass for a picture of one row.
        svm = SmoothSVM(gamma=0, C=COST).fit_to(TrainingSet.of(values[:, None], codes))
        return svm.coef_[:, 0, 0], svm.intercept_

    def _by_cell(self, picture: Batch, weights: Floats) -> Floats:
        cells = self._encoded(picture, "cells")[0]
        each = np.tensordot(weights[-len(cells) :], cells, 1) / np.linalg.norm(cells.sum((1, 2)))
        rest = weights @ (self._pooled(picture)[0] - self.mean_) - each.sum()
        seen = cells.any(axis=0)
        return each + rest * seen / seen.sum()


@dataclass(eq=False)
class MaxPoolProbe(_Probe):
    """Ridge regression on each channel's maximum and minimum over the cells, at three depths.

    A small defect is lost in a mean, but not in a maximum. Each value is one cell's, and that cell
    gets its evidence.
    """

    def _pooled(self, pictures: Batch) -> Floats:
        return self._encoded(pictures, "extremes")

    def _solve(self, values: Floats, codes: Ints) -> tuple[Floats, Floats]:
        classes, weights = np.arange(codes.max() + 1), balanced_weights(codes)
        targets = 2.0 * (codes[:, None] == (classes[1:] if len(classes) == 2 else classes)) - 1
        centre, level = weights @ values, weights @ targets
        roots = np.sqrt(len(codes) * weights)[:, None]
        x, y = roots * (values - centre), roots * (targets - level)
        # The primal and the dual give the same weights, so the smaller system will do.
        ridge = RIDGE * np.eye(min(x.shape))
        if len(x) < x.shape[1]:
            coef = x.T @ np.linalg.solve(x @ x.T + ridge, y)
        else:
            coef = np.linalg.solve(x.T @ x + ridge, x.T @ y)
        return coef.T, level - centre @ coef

    def _by_cell(self, picture: Batch, weights: Floats) -> Floats:
        contributions = weights * (self._pooled(picture)[0] - self.mean_)
        cells = self._encoded(picture, "extreme_cells")[0].astype(int)
        return np.bincount(cells, contributions, CELLS**2).astype(float).reshape(CELLS, CELLS)
