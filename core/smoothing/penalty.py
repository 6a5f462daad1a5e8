"""The smoothness penalty `I + γB`, inverted in the basis of the two-dimensional DCT.

`B` is twice the Laplacian of the pixel grid. With `L` the Laplacian of a line of pixels, `E` the
indicator of its two ends and `w` the weight of a diagonal neighbour,

    B / 2 = (1 + 2w) (L⊗I + I⊗L) − w L⊗L − w (L⊗E + E⊗L).

The DCT makes all of it diagonal but the last term, which lives on the border and has low rank.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Shape

DIAGONAL_WEIGHT = {4: 0.0, 8: 0.5**0.5}


@lru_cache(maxsize=16)
def _cosines(length: int) -> Floats:
    """The orthonormal DCT-II as a matrix: (frequencies, pixels)."""
    steps = np.arange(length)
    basis = np.sqrt(2 / length) * np.cos(np.pi * np.outer(steps, steps + 0.5) / length)
    basis[0] /= np.sqrt(2)
    return basis


@lru_cache(maxsize=16)
def _roughness(length: int) -> Floats:
    """The eigenvalues of the Laplacian of a line of pixels."""
    return 2 - 2 * np.cos(np.pi * np.arange(length) / length)


def to_spectra(planes: Floats) -> Floats:
    """The DCT of (..., H, W)."""
    return _transform(planes, _cosines(planes.shape[-2]), _cosines(planes.shape[-1]))


def to_planes(spectra: Floats) -> Floats:
    """The inverse of `to_spectra`."""
    return _transform(spectra, _cosines(spectra.shape[-2]).T, _cosines(spectra.shape[-1]).T)


def _transform(planes: Floats, down: Floats, across: Floats) -> Floats:
    lines = planes.reshape(-1, len(across)) @ across.T.astype(planes.dtype, order="C")
    return down.astype(planes.dtype, order="C") @ lines.reshape(planes.shape)


class _Border(NamedTuple):
    """Woodbury's correction for one quarter of the frequencies: even or odd, down and across.

    The grid's two mirror symmetries keep the quarters apart.
    """

    quarter: tuple[slice, slice]
    top: Floats  # (h,): each frequency's value on the border
    left: Floats  # (w,)
    coupling: Floats  # (h + w, h + w)


class Smoother:
    """`F = (I + γB)⁻¹`, for spectra.

    gains : (H, W), the share of each frequency that is kept, leaving aside the border
    """

    def __init__(self, shape: Shape, connectivity: int, gamma: float) -> None:
        weight = DIAGONAL_WEIGHT[connectivity]
        down, across = _roughness(shape[0])[:, None], _roughness(shape[1])
        roughness = 2 * ((1 + 2 * weight) * (down + across) - weight * down * across)
        self.gains = 1 / (1 + gamma * roughness)
        halves = (slice(0, None, 2), slice(1, None, 2)) if weight and gamma else ()
        self._borders = [
            self._border(rows, columns, 2 * weight * gamma) for rows in halves for columns in halves
        ]

    def _border(self, rows: slice, columns: slice, strength: float) -> _Border:
        height, width = self.gains.shape
        gains = self.gains[rows, columns]
        top = np.sqrt(2) * _cosines(height)[rows, 0]
        left = np.sqrt(2) * _cosines(width)[columns, 0]
        cross = gains * np.outer(top, left)
        seen = np.block([[np.diag(gains @ left**2), cross], [cross.T, np.diag(top**2 @ gains)]])
        stiffness = strength * np.r_[_roughness(height)[rows], _roughness(width)[columns]]
        coupling = np.linalg.inv(np.eye(len(seen)) - stiffness[:, None] * seen) * stiffness
        return _Border((rows, columns), top, left, coupling)

    def __call__(self, spectra: Floats) -> Floats:
        """`F` times each of (..., H, W), in the precision given."""
        smoothed = spectra * self.gains.astype(spectra.dtype, copy=False)
        for (rows, columns), top, left, coupling in self._borders:
            quarter = smoothed[..., rows, columns]
            pull = np.concatenate([quarter @ left, top @ quarter], axis=-1) @ coupling
            down, across = pull[..., : len(top), None], pull[..., None, len(top) :]
            quarter += self.gains[rows, columns] * (down * left + top[:, None] * across)
        return smoothed


# Room for the slider's stops with both stencils, since studies walk the same path many times.
smoother = lru_cache(maxsize=128)(Smoother)
