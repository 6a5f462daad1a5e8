"""Linear probes: linear rules on a pretrained network's tokens, pooled over the picture."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches, gaussian, unmasked
from patchlens.core.base.augmenting import AugmentingClassifier
from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import learned
from patchlens.core.base.metrics import balanced_weights
from patchlens.core.base.rare_classes import offsets_of
from patchlens.core.base.symmetry import SYMMETRY
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.errors import InputError
from patchlens.core.features.network.encoder import CELLS, POOLED
from patchlens.core.features.network.extractor import Network
from patchlens.core.smoothing.svm import SmoothSVM

# Both are for features with a total variance of 1.
COST = 20.0  # libsvm's C = 10, whose penalty is half of SmoothSVM's
RIDGE = 0.05
# Weights on the cells: all alike, and a Gaussian in the middle with a deviation of one cell.
EVEN = np.ones((CELLS, CELLS), np.float32)
CENTRAL = gaussian(1, CELLS, 1.0).T @ gaussian(1, CELLS, 1.0)


@dataclass(eq=False)
class _Probe(AugmentingClassifier):
    """coef_, intercept_ : (outputs, D) and (outputs,), for pooled features less `mean_`, (D,)"""

    features: ClassVar[str] = "dinov2"

    symmetry: str = SYMMETRY.field("none")

    coef_: Floats = learned()
    intercept_: Floats = learned()
    mean_: Floats = learned()

    @abstractmethod
    def _parts(self, pictures: Batch) -> list[Floats]:
        """The pooled features in (N, ...) parts, each of which is scaled to the same variance."""

    @abstractmethod
    def _solve(self, values: Floats, codes: Ints) -> tuple[Floats, Floats]:
        """Weights and intercepts, for (N, D) centred values with a total variance of 1."""

    @abstractmethod
    def _located(self, picture: Batch, weights: Floats) -> Floats:
        """(H, W): the evidence that has a place. The rest of the score is spread evenly."""

    @property
    def _network(self) -> Network:
        assert isinstance(self.extractor, Network)
        return self.extractor

    def _encoded(self, pictures: Batch, part: str) -> Floats:
        return self._network.encoded(pictures, self.mask, part)

    def _cell_sums(self, pictures: Batch, weights: Floats) -> Floats:
        """(N, C): the cells' sum with these (CELLS, CELLS) weights."""
        parts = batches(len(pictures), len(self.extractor.channels) * CELLS**2)
        return np.vstack(
            [np.tensordot(self._encoded(pictures[r], "cells"), weights) for r in parts]
        )

    def _fit(self, training: TrainingSet) -> None:
        training = training.augmented()
        parts = self._parts(training.pictures)
        values = np.hstack(parts, dtype=np.float64)
        if not np.ptp(values, axis=0).any():
            raise InputError("With the mask, if any, all pictures look the same to the network.")
        variances = np.array([each.var(axis=0, dtype=np.float64).sum() or 1 for each in parts])
        sizes = np.repeat(np.sqrt(len(parts) * variances), [each.shape[1] for each in parts])
        self.mean_ = values.mean(axis=0)
        values -= self.mean_
        values /= sizes
        weights, self.intercept_ = self._solve(values, training.codes)
        self.coef_ = weights / sizes

    def _scores(self, pictures: Batch) -> Floats:
        return (np.hstack(self._parts(pictures)) - self.mean_) @ self.coef_.T + self.intercept_

    def _evidence(self, picture: Batch, output: int) -> tuple[Floats, float]:
        located, base = self._located(picture, self.coef_[output]), float(self.intercept_[output])
        rest = self._scores(picture)[0, output] - base - located.sum()
        is_seen = unmasked(self.mask, self.shape_)
        return located + rest * is_seen / is_seen.sum(), base

    def _of_cells(self, picture: Batch, weights: Floats) -> Floats:
        """(H, W): the evidence of (C, CELLS, CELLS) weights on the cells."""
        return self._drawn(
            picture, np.sum(weights * self._encoded(picture, "cells")[0], 0), weights
        )

    def _drawn(self, picture: Batch, by_cell: Floats, weights: Floats) -> Floats:
        evidence = self._network.to_pixels(by_cell, self.shape_, self.mask)
        return evidence + self._network.within_cells(weights, picture, self.mask)


@dataclass(eq=False)
class LinearProbe(_Probe):
    """The usual probe: an SVM on the class token beside the mean patch token, each of unit length.

    The class token has no position, so its part of the evidence is spread evenly.
    """

    def _parts(self, pictures: Batch) -> list[Floats]:
        sums = self._cell_sums(pictures, EVEN)
        means = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return [np.hstack([self._encoded(pictures, "class_token"), means])]

    def _solve(self, values: Floats, codes: Ints) -> tuple[Floats, Floats]:
        # With no smoothing, any vector can be treated as a picture of one row.
        svm = SmoothSVM(gamma=0, C=COST).fit_to(TrainingSet.of(values[:, None], codes))
        return svm.coef_[:, 0, 0], svm.intercept_

    def _located(self, picture: Batch, weights: Floats) -> Floats:
        _, of_mean = np.split(weights / np.linalg.norm(self._cell_sums(picture, EVEN)), 2)
        return self._of_cells(picture, np.multiply.outer(of_mean, EVEN))


@dataclass(eq=False)
class MaxPoolProbe(_Probe):
    """Ridge regression on each channel's maximum and minimum over the cells, at three depths.

    A small defect is lost in a mean, but not in a maximum. Each value is one cell's, and that cell
    gets its evidence.
    """

    def _fit(self, training: TrainingSet) -> None:
        super()._fit(training)
        self.intercept_ += offsets_of(self, training)

    def _parts(self, pictures: Batch) -> list[Floats]:
        return [self._encoded(pictures, "extremes")]

    def _solve(self, values: Floats, codes: Ints) -> tuple[Floats, Floats]:
        classes, weights = np.arange(codes.max() + 1), balanced_weights(codes)
        targets = np.where(
            codes[:, None] == (classes[1:] if len(classes) == 2 else classes), 1.0, -1.0
        )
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

    def _located(self, picture: Batch, weights: Floats) -> Floats:
        extremes = self._encoded(picture, "extremes")[0]
        cells = self._encoded(picture, "extreme_cells")[0].astype(int)
        by_cell = np.bincount(cells, weights * (extremes - self.mean_[: len(cells)]), CELLS**2)
        # The first half are maxima and the second minima, of the same depths and channels.
        on_cells = weights[:, None] * np.eye(CELLS**2)[cells]
        on_cells = on_cells.reshape(2, -1, len(self.extractor.channels), CELLS, CELLS).sum(axis=0)
        return self._drawn(picture, by_cell.astype(float).reshape(CELLS, CELLS), on_cells)


@dataclass(eq=False)
class PoolingProbe(MaxPoolProbe):
    """Ridge regression on four summaries of the tokens, which count equally.

    The extremes find a small thing anywhere, and each channel's standard deviation describes
    texture. The mean of the middle describes what a crop is centred on, and the class token the
    whole picture.
    """

    def _parts(self, pictures: Batch) -> list[Floats]:
        return [
            self._encoded(pictures, "extremes"),
            self._encoded(pictures, "deviations"),
            self._cell_sums(pictures, CENTRAL),
            self._encoded(pictures, "class_token"),
        ]

    def _located(self, picture: Batch, weights: Floats) -> Floats:
        ends = np.cumsum([part.shape[1] for part in self._parts(picture)])
        of_extremes, of_deviations, of_middle, _ = np.split(weights, ends[:-1])
        middle = self._of_cells(picture, np.multiply.outer(of_middle, CENTRAL))
        # As for the other parts, a picture like the training mean has no evidence.
        usual = of_middle @ self.mean_[ends[1] : ends[2]] * CENTRAL
        middle -= self._network.to_pixels(usual, self.shape_, self.mask)
        spread = self._of_deviations(picture, of_deviations)
        return super()._located(picture, of_extremes) + spread + middle

    def _of_deviations(self, picture: Batch, weights: Floats) -> Floats:
        """(H, W): a standard deviation is the mean of its squares, each divided by it."""
        is_seen = self._encoded(picture, "cells")[0].any(axis=0)
        is_seen = is_seen.repeat(POOLED, axis=0).repeat(POOLED, axis=1)
        tokens = self._network.token_maps(picture, self.mask)[..., is_seen].reshape(
            len(weights), -1
        )
        squares = (tokens - tokens.mean(axis=1, keepdims=True)) ** 2
        deviations = np.sqrt(squares.mean(axis=1) + np.finfo(np.float32).tiny)
        by_token = np.zeros(is_seen.shape)
        by_token[is_seen] = weights / deviations @ squares / is_seen.sum()
        return self._network.to_pixels(by_token, self.shape_, self.mask)
