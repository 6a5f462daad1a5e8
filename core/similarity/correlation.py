"""The correlation coefficient (Paclík et al., eq. 1), of whole pictures and of patches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, batches
from patchlens.core.progress import checkpoint

# Patches are worked on in parts of this many values, which stay in the processor's cache.
CACHED_VALUES = 1 << 17


def rounding(values: Floats) -> float:
    """The relative difference below which two such numbers count as equal."""
    return max(4 * float(np.finfo(values.dtype).eps), 1e-11)


def magnitudes(rows: Floats) -> Floats:
    """(N,): the power of two that brings each row's largest value to between 1 and 2.

    Dividing by it is exact and changes no correlation. Squares then neither overflow nor vanish,
    and one threshold tells what is flat.
    """
    _, exponents = np.frexp(np.maximum(rows.max(axis=1), -rows.min(axis=1)))
    return np.ldexp(np.ones(len(rows), rows.dtype), exponents - 1)


def inverse_norms(squares: Floats, size: int) -> Floats:
    """One over the root of each sum of `size` squared deviations, and 0 where they are rounding."""
    flat = size * rounding(squares) ** 2
    return np.where(squares > flat, 1 / np.sqrt(np.maximum(squares, flat)), 0)


def standardise(values: Floats) -> Floats:
    """In place, give the last axis mean 0 and norm 1, so that products are correlations."""
    size = values.shape[-1]
    values -= values[..., :1].copy()
    values -= (values @ np.ones(size, values.dtype))[..., None] / size
    values *= inverse_norms(np.vecdot(values, values), size)[..., None]
    return values


@dataclass(frozen=True, eq=False)
class Patches:
    """The same regions of many pictures, with each pixel stored once.

    values : (pixels and channels, N), divided by the pictures' `magnitudes`
    index : (regions, D), the rows of `values` that make up each region
    """

    values: Floats
    index: Ints

    def correlate(self, templates: Floats) -> Floats:
        """(K, regions, N): each picture's match with standardised templates (regions, K, D)."""
        templates = templates.astype(self.values.dtype, copy=False)
        out = np.empty((templates.shape[1], len(self.index), self.values.shape[1]), templates.dtype)
        for regions, patches, scales in self._parts():
            _match(templates[regions], patches, scales, out[:, regions])
        return out

    def correlate_own(self, pictures: Ints, out: Floats) -> Bools:
        """`correlate` with the patches of K of the pictures, into `out`.

        Returns (K, regions): whether each of those patches has any contrast.
        """
        has_contrast = np.empty(out.shape[:2], bool)
        for regions, patches, scales in self._parts():
            has_contrast[:, regions] = scales[:, pictures].T > 0
            if 2 * len(pictures) > patches.shape[2]:
                # BLAS halves the work on a matrix times its own transpose.
                unit = _centred(patches, scales)
                out[:, regions] = (unit.mT @ unit)[:, pictures].swapaxes(0, 1)
            else:
                templates = _centred(patches.take(pictures, axis=2), scales[:, pictures])
                _match(templates.mT, patches, scales, out[:, regions])
        return has_contrast

    def have_contrast(self) -> Bools:
        """(N,): whether any region of a picture is not flat."""
        # The first region decides nearly all pictures, so the others are tried only on the rest.
        found = next(Patches(self.values, self.index[:1])._parts())[2][0] > 0
        left = np.flatnonzero(~found)
        if len(left):
            for _, _, scales in Patches(self.values.take(left, axis=1), self.index)._parts():
                found[left] |= scales.any(axis=0)
        return found

    def _parts(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """A few regions at a time: patches (regions, D, N) and their inverse norms (regions, N)."""
        size = self.index.shape[1]
        ones = np.ones(size, self.values.dtype)
        step = max(1, CACHED_VALUES // (size * self.values.shape[1]))
        for start in range(0, len(self.index), step):
            checkpoint()
            regions = slice(start, start + step)
            patches = self.values.take(self.index[regions], axis=0)
            # Subtracting a patch's first pixel avoids cancellation in the sums of faint patches.
            patches -= patches[:, :1].copy()
            squares = np.einsum("rdn,rdn->rn", patches, patches) - (ones @ patches) ** 2 / size
            yield regions, patches, inverse_norms(squares, size)


def _centred(patches: Floats, scales: Floats) -> Floats:
    """Standardise (regions, D, N) in place, given their inverse norms (regions, N)."""
    patches -= patches.mean(axis=1, keepdims=True)
    patches *= scales[:, None]
    return patches


def _match(templates: Floats, patches: Floats, scales: Floats, out: Floats) -> None:
    """A template sums to zero, so the patch's own mean drops out of the product."""
    products = np.matmul(templates, patches, out=out.transpose(1, 0, 2))
    products *= scales[:, None]


@dataclass(frozen=True, eq=False)
class MovingPatches(Patches):
    """Patches whose match is the best among the windows that their region may move to.

    windows : (windows, D), the rows of `values` that make up each
    reach : for each region, the windows that it may move to; None where it may move to any
    """

    windows: Ints
    reach: list[Ints] | None

    def correlate(self, templates: Floats) -> Floats:
        templates = templates.astype(self.values.dtype, copy=False)
        regions, each, size = templates.shape
        count = self.values.shape[1]
        out = np.empty((each, regions, count), self.values.dtype)
        step = max(1, 8 * CACHED_VALUES // self.windows.size)
        for start in range(0, count, step):
            pictures = slice(start, start + step)
            windows = self._standardised(pictures)
            if self.reach is None:
                best = _best_matches(windows, templates.reshape(-1, size))
                out[..., pictures] = best.reshape(-1, regions, each).T
            for region, near in enumerate(self.reach or ()):
                out[:, region, pictures] = _best_matches(windows[near], templates[region]).T
        return out

    def correlate_own(self, pictures: Ints, out: Floats) -> Bools:
        has_contrast = np.empty(out.shape[:2], bool)
        for part in batches(len(pictures), self.index.size // 4):
            patches = self.values[:, pictures[part]][self.index]
            templates = standardise(patches.transpose(0, 2, 1).copy())
            out[part], has_contrast[part] = self.correlate(templates), templates.any(axis=2).T
        return has_contrast

    def window_matches(self, templates: Floats, regions: Ints) -> Floats:
        """(T, windows) in the first picture, for (T, D) of these `regions`; −inf out of reach."""
        matches = templates @ self._standardised(slice(1))[:, 0].T
        if self.reach is None:
            return matches
        reached = np.full_like(matches, -np.inf)
        for index, region in enumerate(regions):
            reached[index, self.reach[region]] = matches[index, self.reach[region]]
        return reached

    def _standardised(self, pictures: slice) -> Floats:
        """(windows, n, D)"""
        values = np.ascontiguousarray(self.values[:, pictures].T)
        return standardise(np.ascontiguousarray(values.take(self.windows, axis=1).swapaxes(0, 1)))


def _best_matches(windows: Floats, templates: Floats) -> Floats:
    """(n, T): each picture's highest correlation, from windows (W, n, D) and templates (T, D)."""
    positions, count, size = windows.shape
    best = np.empty((count, len(templates)), windows.dtype)
    step = max(64, 4 * CACHED_VALUES // (positions * count))
    for start in range(0, len(templates), step):
        checkpoint()
        products = windows.reshape(-1, size) @ templates[start : start + step].T
        products.reshape(positions, count, -1).max(axis=0, out=best[:, start : start + step])
    return best
