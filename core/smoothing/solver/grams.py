"""The Gram matrix (the whole kernel) at every γ, for the cost of computing about ten.

`F` scales a frequency of roughness `r` by `1 / (1 + γr)`. Within a band of `r`, that is a short
Chebyshev series in `log r`, whatever γ is. The Gram matrix under each of its polynomials, a moment,
is multiplied out once, and the same series of those moments is then the kernel at any γ.
"""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from patchlens.core.arrays import Floats
from patchlens.core.progress import checkpoint
from patchlens.core.smoothing.penalty import Smoother, smoother
from patchlens.core.smoothing.solver.kernels import VALUES_AT_ONCE, constants, fill_gram
from patchlens.core.smoothing.spectra import Spectra

BAND = np.log(8)  # the width of a band in log r. Each term then divides the error by six.
SINGLE_TERMS, DOUBLE_TERMS = 8, 13  # for errors of a tenth of the solver's tolerance
# After requests for this many γ, a whole path is likely to follow. The automatic choice asks for 3.
PATH_FROM = 4
LEAST_WORK = 1e7  # multiplications in a kernel; a smaller one is quicker to compute directly


class Grams:
    """`xⱼᵀ F xₖ` among all of `spectra`, for the solvers of the whole set and of its folds."""

    def __init__(self, spectra: Spectra, connectivity: int) -> None:
        self._spectra, self._connectivity = spectra, connectivity
        self._asked: set[float] = set()
        self._moments: _Moments | None = None
        self._latest: tuple[list[float], Floats] | None = None

    @property
    def can_sum(self) -> bool:
        """Whether moments would take little memory beside the spectra, and save time."""
        count, values = len(self._spectra.values), self._spectra.values[0].size
        return count**2 * values > LEAST_WORK and 8 * count < values

    def expect(self, gammas: Sequence[float]) -> None:
        """Compute one Chebyshev term per requested γ, so that no single request takes long."""
        self._asked.update(gammas)
        if self.can_sum and len(self._asked) >= PATH_FROM:
            self._moments = self._moments or _Moments(self._spectra.values, self.smoother(0))
            self._moments.extend(len(gammas))

    def smoother(self, gamma: float) -> Smoother:
        return smoother(self._spectra.values.shape[2:], self._connectivity, gamma)

    def at(self, gammas: list[float]) -> Floats:
        """(gammas, N, N). Do not write to it."""
        if self._latest is None or self._latest[0] != gammas:
            self._latest = gammas, self._computed(gammas)
        return self._latest[1]

    def forget(self) -> None:
        """Drop what was computed, because the spectra have changed their precision."""
        self._moments = self._latest = None

    def _computed(self, gammas: list[float]) -> Floats:
        values = self._spectra.values
        if self._moments and self._moments.is_complete:
            grams = self._moments.summed(gammas)
            for gram, smooth in zip(grams, map(self.smoother, gammas), strict=True):
                if not smooth.is_diagonal:
                    gram += smooth.border_gram(values)
            return grams
        grams = np.empty((len(gammas), len(values), len(values)))
        for gram, gamma in zip(grams, gammas, strict=True):
            fill_gram(gram, values, self.smoother(gamma))
        return grams


class _Moments:
    """The moments of (N, C, H, W) `spectra`, for the diagonal part of `F`."""

    def __init__(self, spectra: Floats, smooth: Smoother) -> None:
        count, depth = spectra.shape[:2]
        self._planes, levels = spectra.reshape(count, depth, -1), constants(spectra)
        self._constant = levels.dot(levels.T)
        self._terms = DOUBLE_TERMS if spectra.dtype == np.float64 else SINGLE_TERMS
        logs = np.log(smooth.roughness.ravel()[1:])
        top = logs.max(initial=0)
        bands, self._places = np.divmod((top - logs) / BAND, 1)  # from the top of its band, 0..1
        self._bands = [np.flatnonzero(bands == band) for band in np.unique(bands)]
        nodes = chebpts1(self._terms)
        self._nodes = np.exp(top - BAND * (np.unique(bands)[:, None] + (nodes + 1) / 2))
        self._to_series = np.linalg.inv(chebvander(nodes, self._terms - 1))
        self._moments = np.zeros((self._terms, len(self._bands), count, count), spectra.dtype)
        self._done = 0

    @property
    def is_complete(self) -> bool:
        return self._done == self._terms

    def extend(self, terms: int) -> None:
        """Compute the moments of up to this many more terms."""
        first, stop = self._done, min(self._done + terms, self._terms)
        if first == stop:
            return
        count, depth, _ = self._planes.shape
        # BLAS halves the work on a matrix times its own transpose, which needs positive weights.
        roots = np.sqrt((1 + chebvander(2 * self._places - 1, self._terms - 1).T).clip(0))
        new, step = self._moments[first:stop], max(1, VALUES_AT_ONCE // (8 * count * depth))
        new[:] = 0  # a cancelled call has left part of its sums
        for band, columns in enumerate(self._bands):
            for some in np.split(columns, range(step, len(columns), step)):
                checkpoint()
                part = self._planes.take(some + 1, axis=2)
                for moment, root in zip(new[:, band], roots[first:stop, some], strict=True):
                    weighted = (part * root.astype(part.dtype)).reshape(count, -1)
                    moment += weighted @ weighted.T
        self._done = stop

    def summed(self, gammas: list[float]) -> Floats:
        """(gammas, N, N)."""
        series = self._to_series @ (1 / (1 + np.multiply.outer(gammas, self._nodes.T)))
        # The moments belong to the polynomials 1 + Tₖ, and the first of those is the constant 2.
        series[:, 0] = (series[:, 0] - series[:, 1:].sum(axis=1)) / 2
        return np.tensordot(series.astype(self._moments.dtype), self._moments) + self._constant
