"""The kernel `xⱼᵀ F xₖ / spread` of a batch of problems: stored whole, or worked out on demand."""

from dataclasses import dataclass
from functools import reduce
from math import ceil, prod

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, batches
from patchlens.core.progress import checkpoint
from patchlens.core.smoothing.penalty import Smoother, smoother

CACHED_PICTURES = 4000
# Cached entries serve several steps, so they may be this many times those that one step needs.
SHARING = 5
BAND = 128
VALUES_AT_ONCE = 1 << 23
REMEMBERED_SUMS = 5  # larger batches shrink from step to step, and are seldom seen again
COARSE_SHARE = 0.4


def flat(spectra: Floats) -> Floats:
    """(N, values) from (N, C, H, W)."""
    return spectra.reshape(len(spectra), prod(spectra.shape[1:]))


def constants(spectra: Floats) -> Floats:
    """(N, C): the constant components, in double precision.

    Smoothing never shrinks them, so at a large γ their rounding errors would drown the rest.
    """
    return spectra[:, :, 0, 0].astype(np.float64)


def fill_gram(entries: Floats, spectra: Floats, smooth: Smoother, known: int = 0) -> None:
    """Fill in (N, N), past its `known` first pictures. By symmetry, bands stop at the diagonal."""
    levels = constants(spectra)
    if smooth.is_diagonal and not known and spectra.size <= VALUES_AT_ONCE:
        # BLAS halves the work on a matrix times its own transpose.
        whitened = spectra * np.sqrt(smooth.gains, dtype=spectra.dtype)
        whitened[:, :, 0, 0] = 0
        # With one channel, `dot` is several times quicker than `@`.
        np.add(flat(whitened) @ flat(whitened).T, levels.dot(levels.T), out=entries)
        return
    # Large pictures go a few channels at a time: freeing a huge array would stop every thread.
    depth = max(1, VALUES_AT_ONCE // (BAND * smooth.gains.size))
    for start in range(known, len(spectra), BAND):
        band = slice(start, start + BAND)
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

    def __init__(self, sums: "Sums", smooth: Smoother, spread: float) -> None:
        self.sums, self._smooth, self._spread = sums, smooth, float(spread)
        self.spectra = spectra = sums.spectra
        self._cached = np.empty_like(spectra[:CACHED_PICTURES], order="C")
        self._entries = np.empty((0, 0))
        self._place = np.full(len(spectra), -1)  # of each picture in the cache

    def over(self, spectra: Floats) -> "LazyKernel":
        """The same kernel among other pictures."""
        return LazyKernel(Sums(spectra), self._smooth, self._spread)

    def coarse(self, problems: int, rows: Ints | slice) -> "Kernel":
        """Much the same kernel among these pictures, from the lowest sixth of the frequencies."""
        height, width = (ceil(COARSE_SHARE * length) for length in self.spectra.shape[2:])
        roots = np.sqrt(self._smooth.gains[:height, :width], dtype=self.spectra.dtype)
        whitened = self.spectra[rows, :, :height, :width] * roots
        plain = smoother((height, width), 4, 0)
        if len(whitened) > 2 * BAND:
            return LazyKernel(Sums(whitened), plain, self._spread)
        matrices = np.empty((1, len(whitened), len(whitened)))
        fill_gram(matrices[0], whitened, plain)
        return StoredKernel(matrices / self._spread, problems)

    def gains(self) -> Floats:
        """(values,): about what `smooth` multiplies each value by."""
        return np.tile(self._smooth.gains.ravel() / self._spread, self.spectra.shape[1])

    def smooth(self, spectra: Floats) -> Floats:
        """`F x / spread` for each of (K, C, H, W) or (K, values), as (K, values)."""
        smoothed = self._smooth(spectra.reshape(-1, *self.spectra.shape[1:]))
        smoothed /= self._spread
        return flat(smoothed)

    def times(self, problems: Ints, vectors: Floats, wanted: Bools | None = None) -> Floats:
        products = np.zeros(vectors.shape)
        if wanted is not None:
            sources, targets = (np.flatnonzero(each.any(axis=0)) for each in (vectors, wanted))
            if self._holds(sources):
                # The pictures that are wanted are about to be needed in a block anyway.
                self.expect(wanted, CACHED_PICTURES // 2)
            if self._holds(sources) and self._holds(targets):
                among = vectors[:, sources] @ self._entries[self._place[sources]]
                products[:, targets] = among[:, self._place[targets]] / self._spread
                return products
        pictures, weights = flat(self.spectra), self.smooth(self.sums(vectors))
        for rows in _few(wanted, pictures):
            # `@` would keep the GIL throughout, since its result is small.
            products[:, rows] = pictures[rows].dot(weights.T).T
        return products

    def expect(self, free: Bools, largest: int) -> None:
        """Cache the entries among the `free` pictures, (problems, N), if the problems share enough.

        Problems with more than `largest`, or more than a picture has values, will ask for no block.
        """
        sizes = free.sum(axis=1)
        blocked = sizes <= min(largest, self.spectra[0].size)
        [rows] = free[blocked].any(axis=0).nonzero()
        if len(rows) > len(self._cached) or len(rows) ** 2 > SHARING * (sizes[blocked] ** 2).sum():
            return
        new = rows[self._place[rows] < 0]
        if len(self._entries) + len(new) > len(self._cached):
            self._entries, self._place[:], new = np.empty((0, 0)), -1, rows
        if len(new):
            old, count = len(self._entries), len(self._entries) + len(new)
            self.spectra.take(new, axis=0, out=self._cached[old:count], mode="clip")
            entries = np.empty((count, count))
            entries[:old, :old] = self._entries
            fill_gram(entries, self._cached[:count], self._smooth, old)
            self._entries, self._place[new] = entries, np.arange(old, count)

    def block(self, problems: Ints, rows: Ints) -> Floats:
        if self._holds(rows):
            return _blocks(self._entries[None], 0 * problems, self._place[rows]) / self._spread
        blocks = np.empty((*rows.shape, rows.shape[1]))
        for block, own in zip(blocks, rows, strict=True):
            fill_gram(block, self.spectra[own], self._smooth)
        return blocks / self._spread

    def _holds(self, rows: Ints) -> bool:
        return bool((self._place[rows] >= 0).all())


Kernel = StoredKernel | LazyKernel


def combine(factors: Floats, spectra: Floats) -> Floats:
    """(K, C, H, W): sums of the N `spectra`, weighted by the rows of `factors` (K, N)."""
    rounded, pictures = factors.astype(spectra.dtype), flat(spectra)
    parts = (rounded[:, rows] @ pictures[rows] for rows in _few(factors != 0, pictures))
    sums = reduce(np.add, parts).reshape(-1, *spectra.shape[1:])
    if spectra.dtype != np.float64:
        sums[:, :, 0, 0] = factors @ constants(spectra)
    return sums


class Sums:
    """`combine`, from the latest result where it can: most α stay at their bounds for long."""

    def __init__(self, spectra: Floats) -> None:
        self.spectra = spectra
        self._latest: dict[int, tuple[Floats, Floats]] = {}  # by the number of sums

    def __call__(self, factors: Floats) -> Floats:
        before, sums = self._latest.get(len(factors), (0 * factors, None))
        change, count = factors - before, np.count_nonzero(factors)
        if sums is not None and 2 * np.count_nonzero(change) < count:
            sums = sums + combine(change, self.spectra)
        else:
            sums = combine(factors, self.spectra)
        if len(factors) <= REMEMBERED_SUMS and 2 * count >= np.count_nonzero(before):
            self._latest[len(factors)] = factors.copy(), sums
        return sums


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
