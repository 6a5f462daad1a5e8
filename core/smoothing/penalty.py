"""The smoothness penalty `I + γB`, inverted in the basis of the two-dimensional DCT.

`B` is twice the Laplacian of the pixel grid. With `L` the Laplacian of a line of pixels, `E` the
indicator of its two ends and `w` the weight of a diagonal neighbour,

    B / 2 = (1 + 2w) (L⊗I + I⊗L) − w L⊗L − w (L⊗E + E⊗L).

The DCT makes all of it diagonal but the last term, which lives on the border and has low rank.
"""

from functools import lru_cache
from itertools import product

import numpy as np

from patchlens.core.arrays import Floats, Shape, batches, dct_matrix

DIAGONAL_WEIGHT = {4: 0.0, 8: 0.5**0.5}


@lru_cache(maxsize=16)
def _roughness(length: int) -> Floats:
    """The eigenvalues of the Laplacian of a line of pixels."""
    return 2 - 2 * np.cos(np.pi * np.arange(length) / length)


def to_spectra(planes: Floats, out: Floats | None = None) -> Floats:
    """The DCT of (..., H, W). `out` may be `planes`."""
    return _transform(planes, False, out)


def to_planes(spectra: Floats) -> Floats:
    """The inverse of `to_spectra`."""
    return _transform(spectra, True, None)


def _transform(planes: Floats, inverse: bool, out: Floats | None) -> Floats:
    height, width = planes.shape[-2:]
    lines = planes.reshape(-1, width) @ _factor(width, not inverse, planes.dtype)
    return np.matmul(_factor(height, inverse, planes.dtype), lines.reshape(planes.shape), out=out)


@lru_cache(maxsize=32)
def _factor(length: int, transposed: bool, dtype: np.dtype[np.floating]) -> Floats:
    return (dct_matrix(length).T if transposed else dct_matrix(length)).astype(dtype, order="C")


@lru_cache(maxsize=16)
def _ends(length: int) -> Floats:
    """(2, frequencies): the DCT of the sum of a line's two ends, and of their difference, / √2."""
    end, is_even = np.sqrt(2) * dct_matrix(length)[:, 0], np.arange(length) % 2 == 0
    return np.where([is_even, ~is_even], end, 0)


class Smoother:
    """`F = (I + γB)⁻¹`, for spectra.

    roughness : (H, W), what `B` multiplies each frequency by, leaving aside the border
    gains : (H, W), the fraction of each frequency that is kept, likewise
    """

    def __init__(self, shape: Shape, connectivity: int, gamma: float) -> None:
        weight = DIAGONAL_WEIGHT[connectivity]
        down, across = _roughness(shape[0])[:, None], _roughness(shape[1])
        self.roughness = 2 * ((1 + 2 * weight) * (down + across) - weight * down * across)
        self.gains = 1 / (1 + gamma * self.roughness)
        self.is_diagonal = weight == 0 or gamma == 0
        # The grid's two mirror symmetries keep even and odd frequencies apart, down and across.
        quarters = () if self.is_diagonal else product((0, 1), repeat=2)
        self._couplings = {
            (row, column): self._coupling(row, column, 2 * weight * gamma)
            for row, column in quarters
        }

    def _coupling(self, row: int, column: int, strength: float) -> Floats:
        """The small inverse in Woodbury's identity, for every other frequency from this one."""
        height, width = self.gains.shape
        gains = self.gains[row::2, column::2]
        top, left = _ends(height)[row, row::2], _ends(width)[column, column::2]
        cross = gains * np.outer(top, left)
        seen = np.block([[np.diag(gains @ left**2), cross], [cross.T, np.diag(top**2 @ gains)]])
        stiffness = strength * np.append(_roughness(height)[row::2], _roughness(width)[column::2])
        return np.linalg.inv(np.eye(len(seen)) - stiffness[:, None] * seen) * stiffness

    def __call__(self, spectra: Floats) -> Floats:
        """`F` times each of (..., H, W), in the precision given."""
        gains = self.gains.astype(spectra.dtype, copy=False)
        smoothed = spectra * gains
        if self._couplings:
            correction = self._border(smoothed.reshape(-1, *gains.shape))
            correction *= gains
            smoothed += correction.reshape(spectra.shape)
        return smoothed

    def border_gram(self, spectra: Floats) -> Floats:
        """(N, N): what the border adds to `xⱼᵀ F xₖ` among the (N, C, H, W) `spectra`."""
        gains, count = self.gains.astype(spectra.dtype), len(spectra)
        parts = [self._read(spectra[rows] * gains) for rows in batches(count, 4 * spectra[0].size)]
        gram = np.zeros((count, count))
        for coupling, *pieces in zip(self._couplings.values(), *parts, strict=True):
            border = np.concatenate(pieces)
            pull = border.reshape(-1, len(coupling)) @ coupling
            gram += pull.reshape(count, -1) @ border.reshape(count, -1).T
        return gram

    def _read(self, planes: Floats) -> list[Floats]:
        """The border of (..., H, W), for each of the couplings: its sides, then its ends."""
        top, left = (_ends(length).astype(planes.dtype) for length in self.gains.shape)
        sides, ends = planes @ left.T, top @ planes
        return [
            np.concatenate([sides[..., row::2, column], ends[..., row, column::2]], axis=-1)
            for row, column in self._couplings
        ]

    def _border(self, planes: Floats) -> Floats:
        """(K, H, W): read the border, couple it, and spread it back, as a product of rank 4."""
        count, height, width = planes.shape
        down = np.zeros((count, height, 4), planes.dtype)
        across = np.zeros((count, 4, width), planes.dtype)
        down[..., 2:], across[:, :2] = _ends(height).T, _ends(width)
        for (row, column), border in zip(self._couplings, self._read(planes), strict=True):
            sides, ends = down[:, row::2, column], across[:, 2 + row, column::2]
            pull = border @ self._couplings[row, column]
            sides[:], ends[:] = pull[:, : sides.shape[1]], pull[:, sides.shape[1] :]
        return down @ across


# Room for the slider's stops with both stencils, since studies walk the same path many times.
smoother = lru_cache(maxsize=128)(Smoother)
