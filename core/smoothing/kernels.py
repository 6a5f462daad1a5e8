"""The kernel `xⱼᵀ F xₖ / spread` of a batch of problems: stored whole, or worked out on demand."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from math import prod

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, batches
from patchlens.core.progress import checkpoint
from patchlens.core.smoothing.penalty import Smoother

CACHED_PICTURES = 4000
BAND = 128


def flat(spectra: Floats) -> Floats:
    """(N, values) from (N, C, H, W)."""
    return spectra.reshape(len(spectra), prod(spectra.shape[1:]))


def fill_gram(
    entries: Floats, spectra: Floats, smooth: Callable[[Floats], Floats], known: int = 0
) -> None:
    """Fill in (N, N), past its `known` first pictures. By symmetry, bands stop at the diagonal."""
    for start in range(known, len(spectra), BAND):
        checkpoint()
        band = slice(start, start + BAND)
        part = flat(spectra[: band.stop]) @ flat(smooth(spectra[band])).T
        entries[: band.stop, band], entries[band, : band.stop] = part, part.T


@dataclass(frozen=True)
class StoredKernel:
    """For few pictures: a matrix for each γ, shared by `each` consecutive problems."""

    matrices: Floats  # (gammas, N, N)
    each: int

    def times(self, problems: Ints, vectors: Floats, wanted: Bools | None = None) -> Floats:
        """(problems, N): the kernel of each of these problems times its own vector.

        Only the `wanted` entries are sure to be worked out.
        """
        count, size, _ = self.matrices.shape
        if count == 1:
            return vectors @ self.matrices[0]
        spread_out = np.zeros((count * self.each, size))
        spread_out[problems] = vectors
        return (spread_out.reshape(count, -1, size) @ self.matrices).reshape(-1, size)[problems]

    def block(self, problems: Ints, rows: Ints) -> Floats:
        """(problems, m, m): the kernel of each of these problems among its own m pictures."""
        return _blocks(self.matrices, problems // self.each, rows)


class LazyKernel:
    """For many pictures, at one γ: only the entries among pictures near the margin are kept."""

    def __init__(self, spectra: Floats, smooth: Smoother, spread: float) -> None:
        self.spectra, self._smooth, self._spread = spectra, smooth, float(spread)
        self._forget()

    def over(self, spectra: Floats) -> "LazyKernel":
        """The same kernel among other pictures."""
        return LazyKernel(spectra, self._smooth, self._spread)

    def gains(self) -> Floats:
        """(values,): about what `smooth` multiplies each value by."""
        return np.tile(self._smooth.gains.ravel() / self._spread, self.spectra.shape[1])

    def smooth(self, spectra: Floats) -> Floats:
        """`F x / spread` for each of (K, C, H, W) or (K, values), as (K, values)."""
        smoothed = self._smooth(spectra.reshape(-1, *self.spectra.shape[1:]))
        smoothed /= self._spread
        return flat(smoothed)

    def times(self, problems: Ints, vectors: Floats, wanted: Bools | None = None) -> Floats:
        pictures, weights = flat(self.spectra), self.smooth(combine(vectors, self.spectra))
        products = np.zeros(vectors.shape)
        for rows in _few(wanted, pictures):
            products[:, rows] = (pictures[rows] @ weights.T).T
        return products

    def block(self, problems: Ints, rows: Ints) -> Floats:
        new = np.zeros(len(self.spectra), bool)
        new[rows] = self._place[rows] < 0
        if len(self._cached) + new.sum() > CACHED_PICTURES:
            self._forget()
            new[rows] = True
        if new.any():
            self._remember(new.nonzero()[0])
        return _blocks(self._entries[None], 0 * problems, self._place[rows])

    def _forget(self) -> None:
        self._cached: Ints = np.empty(0, np.intp)
        self._entries = np.empty((0, 0))
        self._place = np.full(len(self.spectra), -1)

    def _remember(self, new: Ints) -> None:
        old, cached = len(self._cached), np.concatenate([self._cached, new])
        entries = np.empty((len(cached), len(cached)))
        entries[:old, :old] = self._entries
        fill_gram(entries, self.spectra[cached], self.smooth, old)
        self._cached, self._entries = cached, entries
        self._place[new] = np.arange(old, len(cached))


Kernel = StoredKernel | LazyKernel


def combine(factors: Floats, spectra: Floats) -> Floats:
    """(K, C, H, W): sums of the N `spectra`, weighted by the rows of `factors` (K, N)."""
    factors, pictures = factors.astype(spectra.dtype), flat(spectra)
    sums = (factors[:, rows] @ pictures[rows] for rows in _few(factors != 0, pictures))
    return reduce(np.add, sums).reshape(-1, *spectra.shape[1:])


def _few(wanted: Bools | None, pictures: Floats) -> list[slice | Ints]:
    """The pictures that any row of `wanted` names, in small parts. Or all, if that is quicker."""
    if wanted is None or 4 * len(rows := np.flatnonzero(wanted.any(axis=0))) > len(pictures):
        return [slice(None)]
    # One vector goes fastest through parts that stay in the cache, and many through larger ones.
    width = max(16 * pictures.shape[1] // len(wanted), 1)
    return [rows[part] for part in batches(max(len(rows), 1), width)]


def _blocks(matrices: Floats, which: Ints, rows: Ints) -> Floats:
    size = matrices.shape[1]
    return matrices.take(((which[:, None] * size + rows) * size)[:, :, None] + rows[:, None, :])
