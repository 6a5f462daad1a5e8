"""Gram matrices, the whole kernels, along γ, of which only a few are multiplied out.

`F` scales each eigenvector of `B` by `1 / (1 + γr)`. These curves in `r` are so alike that about
twenty of them add up to any other, and the same sum of their kernels is then the other's kernel.
"""

from collections.abc import Sequence

import numpy as np

from patchlens.core.arrays import Floats, Shape
from patchlens.core.smoothing.duals import SINGLE_TOLERANCE
from patchlens.core.smoothing.kernels import fill_gram
from patchlens.core.smoothing.penalty import roughness_range, smoother

# Sixteen evenly spaced γ come close to every stop, and at most a dozen more close the gaps.
FIRST_KEPT, MOST_KEPT = 16, 28
LEAST_WORK = 1e8  # multiplications in a kernel, about a millisecond: what finding a sum costs
ROUNDING = float(np.finfo(np.float32).eps)


def _summable(spectra: Floats) -> bool:
    """Sums have single precision. They must save time, and take little memory beside `spectra`."""
    count, values = len(spectra), spectra[0].size
    return spectra.dtype == np.float32 and count**2 * values > LEAST_WORK and 8 * count < values


class Grams:
    """Each call gives the same `spectra`, (N, C, H, W), though perhaps in another precision."""

    def __init__(self, connectivity: int) -> None:
        self._connectivity = connectivity
        self._gammas: list[float] = []
        self._kept: Floats = np.empty(0)

    def expect(self, spectra: Floats, gammas: Sequence[float]) -> None:
        """Start with evenly spaced ones of many sorted `gammas`: close ones span little."""
        if _summable(spectra) and len(gammas) > MOST_KEPT:
            for index in np.linspace(0, len(gammas) - 1, FIRST_KEPT).round().astype(int):
                self.at(spectra, gammas[index])

    def at(self, spectra: Floats, gamma: float) -> Floats:
        """(N, N): `xⱼᵀ F xₖ`."""
        count, shape, known = len(spectra), spectra.shape[2:], len(self._gammas)
        if _summable(spectra) and known and (factors := self._factors(shape, gamma)) is not None:
            return np.tensordot(factors, self._kept[:known], 1)
        gram = np.empty((count, count))
        fill_gram(gram, spectra, smoother(shape, self._connectivity, gamma))
        if _summable(spectra) and known < MOST_KEPT:
            if not known:
                self._kept = np.empty((MOST_KEPT, count, count))
            self._kept[known] = gram
            self._gammas.append(gamma)
        return gram

    def _factors(self, shape: Shape, gamma: float) -> Floats | None:
        """The factors of the kept kernels, if their sum is right for every `r`."""
        roughness = roughness_range(shape)[:, None]
        curves = (1 + gamma * roughness) / (1 + roughness * self._gammas)
        factors: Floats = np.linalg.lstsq(curves, np.ones(len(curves)))[0]
        errors = np.abs(curves @ factors - 1) + ROUNDING * curves @ np.abs(factors)
        return factors if errors.max() < SINGLE_TOLERANCE else None
