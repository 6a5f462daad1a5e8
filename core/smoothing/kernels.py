"""The kernel `xⱼᵀ F xₖ / spread` of a batch of problems: stored whole, or worked out on demand."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches
from patchlens.core.progress import checkpoint
from patchlens.core.smoothing.penalty import Smoother

CACHED_PICTURES = 4000


class Kernel(Protocol):
    """`problems` says which members of the batch the rows of the other argument belong to."""

    def times(self, problems: Ints, vectors: Floats) -> Floats:
        """(problems, N): each problem's kernel times its vector."""

    def block(self, problems: Ints, rows: Ints) -> Floats:
        """(problems, m, m): each problem's kernel among its own m pictures."""


def flat(spectra: Floats) -> Floats:
    """(N, values) from (N, C, H, W)."""
    return spectra.reshape(len(spectra), np.prod(spectra.shape[1:]))


def gram(spectra: Floats, smooth: Smoother) -> Floats:
    """(N, N) from (N, C, H, W). By symmetry, each band of rows stops at the diagonal."""
    products = np.empty((len(spectra), len(spectra)))
    for start in range(0, len(spectra), 128):
        checkpoint()
        band = slice(start, start + 128)
        part = flat(spectra[: band.stop]) @ flat(smooth(spectra[band])).T
        products[: band.stop, band], products[band, : band.stop] = part, part.T
    return products


@dataclass(frozen=True)
class StoredKernel:
    """For few pictures: a matrix for each γ, shared by `each` consecutive problems."""

    matrices: Floats  # (gammas, N, N)
    each: int

    def times(self, problems: Ints, vectors: Floats) -> Floats:
        count, size, _ = self.matrices.shape
        if count == 1:
            return vectors @ self.matrices[0]
        spread_out = np.zeros((count * self.each, size))
        spread_out[problems] = vectors
        return (spread_out.reshape(count, -1, size) @ self.matrices).reshape(-1, size)[problems]

    def block(self, problems: Ints, rows: Ints) -> Floats:
        size = self.matrices.shape[1]
        starts = ((problems // self.each)[:, None] * size + rows) * size
        return self.matrices.take(starts[:, :, None] + rows[:, None, :])


class LazyKernel:
    """For many pictures, at one γ: only the entries among pictures near the margin are kept."""

    def __init__(self, spectra: Floats, smooth: Smoother, spread: float) -> None:
        self._spectra, self._smooth, self._spread = spectra, smooth, spread
        self._cached: Ints = np.empty(0, np.intp)
        self._entries = np.empty((0, 0))
        self._place = np.empty(len(spectra), np.intp)

    def times(self, problems: Ints, vectors: Floats) -> Floats:
        weights = self._smooth(combine(vectors / self._spread, self._spectra))
        return (flat(self._spectra) @ flat(weights).T).T.astype(np.float64, order="C")

    def block(self, problems: Ints, rows: Ints) -> Floats:
        if len(new := np.setdiff1d(rows, self._cached)):
            if len(self._cached) + len(new) > CACHED_PICTURES:
                self._cached, self._entries, new = new[:0], np.empty((0, 0)), np.unique(rows)
            self._remember(new)
        places = self._place[rows]
        return self._entries[places[:, :, None], places[:, None, :]]

    def _remember(self, new: Ints) -> None:
        pictures = self._spectra[new]
        among = gram(pictures, self._smooth) / self._spread
        if len(self._cached):
            cross = flat(self._spectra[self._cached]) @ flat(self._smooth(pictures)).T
            cross = cross.astype(np.float64) / self._spread
            among = np.block([[self._entries, cross], [cross.T, among]])
        self._cached, self._entries = np.concatenate([self._cached, new]), among
        self._place[self._cached] = np.arange(len(self._cached))


def combine(factors: Floats, spectra: Floats) -> Floats:
    """(K, C, H, W): sums of the N `spectra`, weighted by the rows of `factors` (K, N)."""
    factors, pictures = factors.astype(spectra.dtype), flat(spectra)
    used = np.flatnonzero(factors.any(axis=0))
    if 3 * len(used) > len(pictures):
        sums = factors @ pictures
    else:
        sums = np.zeros((len(factors), pictures.shape[1]), spectra.dtype)
        for part in batches(len(used), 16 * pictures.shape[1]):
            sums += factors[:, used[part]] @ pictures[used[part]]
    return sums.reshape(-1, *spectra.shape[1:])
