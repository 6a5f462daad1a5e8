"""The kernel `xⱼᵀ F xₖ / scale` of a batch of problems: stored whole, or computed on demand."""

from dataclasses import dataclass
from functools import reduce
from math import ceil, prod

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, batches
from patchlens.core.progress import checkpoint
from patchlens.core.smoothing.penalty import Smoother, smoother

BAND = 128  # pictures: enough for BLAS to reach its speed
# The size of a temporary array. Freeing a much larger one stops every thread for a frame or more.
VALUES_AT_ONCE = 1 << 23
# A sparse product takes about twenty times as long per row as a dense one. With fewer than a
# thousand pictures, its loop over the problems takes longer than the dense product.
SPARSITY, SPARSE_FROM = 20, 1000
WORTH_KEEPING = 5e6  # multiplications in a block; a smaller block is quicker to compute again
COARSE_FRACTION = 0.4  # of the frequencies down and across: a sixth of the values


def flat(spectra: Floats) -> Floats:
    """(N, values) from (N, C, H, W)."""
    return spectra.reshape(len(spectra), prod(spectra.shape[1:]))


def constants(spectra: Floats) -> Floats:
    """(N, C): the constant components, in double precision.

    Smoothing never shrinks them, so at a large γ their rounding errors would dominate the kernel.
    """
    return spectra[:, :, 0, 0].astype(np.float64)


def combine(factors: Floats, spectra: Floats) -> Floats:
    """(K, C, H, W): sums of the N `spectra`, weighted by the rows of `factors` (K, N)."""
    rounded, pictures = factors.astype(spectra.dtype, copy=False), flat(spectra)
    parts = (rounded[:, rows] @ pictures[rows] for rows in _selected_rows(factors != 0, pictures))
    sums = reduce(np.add, parts).reshape(-1, *spectra.shape[1:])
    if spectra.dtype != np.float64:
        used = np.flatnonzero(factors.any(axis=0))
        sums[:, :, 0, 0] = factors[:, used] @ spectra[used, :, 0, 0].astype(np.float64)
    return sums


def fill_gram(entries: Floats, spectra: Floats, smooth: Smoother, known: int = 0) -> None:
    """Write `xⱼᵀ F xₖ` into the (N, N) `entries`. The first `known` pictures are already done."""
    levels = constants(spectra)
    if smooth.is_diagonal and spectra.size <= VALUES_AT_ONCE and 2 * known < len(spectra):
        # BLAS halves the work on a matrix times its own transpose.
        whitened = spectra * np.sqrt(smooth.gains, dtype=spectra.dtype)
        whitened[:, :, 0, 0] = 0
        # With one channel, `dot` is several times quicker than `@`.
        np.add(flat(whitened) @ flat(whitened).T, levels.dot(levels.T), out=entries)
        return
    depth = max(1, VALUES_AT_ONCE // (BAND * smooth.gains.size))
    for start in range(known, len(spectra), BAND):
        band = slice(start, start + BAND)  # by symmetry, it stops at the diagonal
        part = levels[: band.stop] @ levels[band].T
        for first in range(0, spectra.shape[1], depth):
            checkpoint()
            some = spectra[:, first : first + depth]
            smoothed = smooth(some[band])
            smoothed[:, :, 0, 0] = 0
            part += flat(some[: band.stop]) @ flat(smoothed).T
        entries[: band.stop, band], entries[band, : band.stop] = part, part.T


@dataclass(frozen=True)
class StoredKernel:
    """For few pictures or many classes: a matrix for each γ, shared by `each` problems."""

    matrices: Floats  # (gammas, N, N)
    scales: Floats  # (gammas,)
    each: int

    def times(self, problems: Ints, vectors: Floats, wanted: Bools | None = None) -> Floats:
        """(problems, N): the kernel of each of these problems times its own vector.

        Only the `wanted` entries are sure to be computed.
        """
        count, size, _ = self.matrices.shape
        vectors = vectors / self.scales[problems // self.each, None]
        if count == 1:
            return _times_symmetric(vectors, self.matrices[0])
        padded = np.zeros((count * self.each, size))
        padded[problems] = vectors
        return (padded.reshape(count, -1, size) @ self.matrices).reshape(-1, size)[problems]

    def block(self, problems: Ints, rows: Ints) -> Floats:
        """(problems, m, m): the kernel of each of these problems among its own m pictures."""
        size, own = self.matrices.shape[1], (problems // self.each)[:, None]
        blocks = self.matrices.take(((own * size + rows) * size)[:, :, None] + rows[:, None, :])
        blocks /= self.scales[own, None]
        return blocks


class LazyKernel:
    """For many pictures, at one γ. Products go through the discriminant `F Σ αⱼ xⱼ`.

    `times` and `block` are those of `StoredKernel`.
    """

    def __init__(self, spectra: Floats, smooth: Smoother, scale: float) -> None:
        self.spectra, self._smooth, self._scale = spectra, smooth, float(scale)
        self._latest: dict[int, tuple[Ints, Floats]] = {}  # by problem: rows, and their kernel

    def smooth(self, spectra: Floats) -> Floats:
        """`F x / scale` for each of (K, C, H, W) or (K, values), as (K, values)."""
        smoothed = self._smooth(spectra.reshape(-1, *self.spectra.shape[1:]))
        smoothed /= self._scale
        return flat(smoothed)

    def times(self, problems: Ints, vectors: Floats, wanted: Bools | None = None) -> Floats:
        pictures, weights = flat(self.spectra), self.smooth(combine(vectors, self.spectra))
        products = np.zeros(vectors.shape)
        for rows in _selected_rows(wanted, pictures):
            # `@` would keep the GIL throughout, since its result is small.
            products[:, rows] = pictures[rows].dot(weights.T).T
        return products

    def block(self, problems: Ints, rows: Ints) -> Floats:
        blocks = np.empty((*rows.shape, rows.shape[1]))
        for block, problem, own in zip(blocks, problems.tolist(), rows, strict=True):
            if len(own) ** 2 * self.spectra[0].size < WORTH_KEEPING:
                fill_gram(block, self.spectra[own], self._smooth)
            else:
                self._update(block, problem, own)
        blocks /= self._scale
        return blocks

    def _update(self, block: Floats, problem: int, rows: Ints) -> None:
        """Most free pictures were free in the step before, and keep their entries."""
        before, entries = self._latest.get(problem, (rows[:0], block[:0, :0]))
        places = np.full(len(self.spectra), -1)
        places[before] = np.arange(len(before))
        is_new = places[rows] < 0
        order, kept = is_new.argsort(kind="stable"), places[rows[~is_new]]
        gram = np.empty(block.shape)
        gram[: len(kept), : len(kept)] = entries.take(kept, axis=0).take(kept, axis=1)
        fill_gram(gram, self.spectra[rows[order]], self._smooth, len(kept))
        self._latest[problem], back = (rows[order], gram), order.argsort()
        block[:] = gram.take(back, axis=0).take(back, axis=1)

    def coarse(self) -> "LazyKernel":
        """An approximation of the kernel that uses only the lowest frequencies."""
        height, width = (ceil(COARSE_FRACTION * length) for length in self.spectra.shape[2:])
        roots = np.sqrt(self._smooth.gains[:height, :width], dtype=self.spectra.dtype)
        whitened = self.spectra[:, :, :height, :width] * roots
        return LazyKernel(whitened, smoother((height, width), 4, 0), self._scale)


Kernel = StoredKernel | LazyKernel


def _times_symmetric(vectors: Floats, matrix: Floats) -> Floats:
    is_sparse = len(matrix) > SPARSE_FROM and SPARSITY * np.count_nonzero(vectors) < vectors.size
    return _sparse_product(vectors, matrix) if is_sparse else vectors @ matrix


def _sparse_product(vectors: Floats, matrix: Floats) -> Floats:
    """With many classes, each SVM has few support vectors."""
    products = np.empty(vectors.shape)
    for vector, product in zip(vectors, products, strict=True):
        checkpoint()
        [rows] = vector.nonzero()
        product[:] = vector[rows] @ matrix[rows]
    return products


def _selected_rows(wanted: Bools | None, pictures: Floats) -> list[slice | Ints]:
    """The indices that any row of `wanted` selects, in batches.

    If that is over a quarter of the pictures, it is quicker to use all of them.
    """
    if wanted is None or 4 * len(rows := np.flatnonzero(wanted.any(axis=0))) > len(pictures):
        return [slice(None)]
    # One vector goes fastest through parts that stay in the cache, and many through larger ones.
    width = max(16 * pictures.shape[1] // len(wanted), 1)
    return [rows[part] for part in batches(max(len(rows), 1), width)]
