"""Weights on the cells of the feature maps, by how well each tells the classes apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches, gaussian
from patchlens.core.features.extractor import Extractor
from patchlens.core.progress import checkpoint

SIGMA = 2.0  # cells over which variances are pooled, as one cell's are too noisy
# The prior assumption is that a picture's mirror image is probably of the same class.
ANTISYMMETRIC_PRIOR = 0.5


@dataclass(frozen=True, eq=False)
class FocusMap:
    """A linear map of channels, so weights learned on its output can be mapped back exactly."""

    extractor: Extractor
    gains: Floats  # (H, W), at most 1
    antisymmetric: float  # the gain of the part that changes sign in a mirror, at most 1

    @classmethod
    def of(cls, centred: Floats, codes: Ints, extractor: Extractor, power: float) -> Self:
        """Variances are scaled by Fisher's ratio to this `power`. centred : (N, C, H, W)"""
        own = (np.arange(codes.max() + 1)[:, None] == codes).astype(centred.dtype)
        sums = (own / np.sqrt(own.sum(axis=1, keepdims=True))) @ centred.reshape(len(codes), -1)
        cells, halves = _energies(centred, extractor)
        between, between_halves = _energies(sums.reshape(-1, *centred.shape[1:]), extractor)
        ratios = _fisher(between, cells, floor=0.02)
        even, odd = _fisher(between_halves, halves, floor=0)
        gains = (ratios / ratios.max()) ** (power / 2)
        antisymmetric = float(min(ANTISYMMETRIC_PRIOR * odd / even, 1) ** (power / 2))
        return cls(extractor, gains.astype(centred.dtype), antisymmetric)

    def __call__(self, planes: Floats) -> Floats:
        """(..., C, H, W) as the solver is to see them."""
        return self._symmetrised(planes) * self.gains

    def back(self, weights: Floats) -> Floats:
        """Weights for the original channels that give the same scores as `weights` do after it."""
        return self._symmetrised(weights * self.gains)

    def _symmetrised(self, planes: Floats) -> Floats:
        mirrored = (1 - self.antisymmetric) / 2
        return (1 - mirrored) * planes + mirrored * self.extractor.mirrored(planes)


def _energies(planes: Floats, extractor: Extractor) -> tuple[Floats, Floats]:
    """Sums of squares: (H, W) around each cell, and (2,) of the symmetric part and the rest."""
    height, width = planes.shape[2:]
    cells, shared = np.zeros((height, width)), 0.0
    for rows in batches(len(planes), 4 * planes[0].size):
        checkpoint()
        cells += np.einsum("nchw,nchw->hw", planes[rows], planes[rows])
        shared += float(np.vdot(planes[rows], extractor.mirrored(planes[rows])))
    around = gaussian(height, height, SIGMA) @ cells @ gaussian(width, width, SIGMA).T
    return around, cells.sum() + np.array([shared, -shared])


def _fisher(between: Floats, total: Floats, floor: float) -> Floats:
    """Between-class over within-class variance. What never varies scores low, and never zero."""
    between, within = between / total.mean(), np.maximum(total - between, 0) / total.mean()
    return (between + 1e-6) / (within + floor * within.mean() + 1e-3)
