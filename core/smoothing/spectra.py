"""Pictures as the solver sees them: channels, centred, scaled and transformed once."""

import numpy as np

from patchlens.core.arrays import Bools, Floats, as_pictures, batches
from patchlens.core.errors import InputError
from patchlens.core.prepare.features import channels, describe_channels
from patchlens.core.progress import track
from patchlens.core.smoothing.kernels import flat
from patchlens.core.smoothing.penalty import to_spectra

EXTREME = 1e140


class Spectra:
    """The DCT of each training picture's channels, less their mean and in units of `unit`.

    values : (N, C, H, W)
    mean : (C, H, W), the mean of the channels
    """

    def __init__(self, pictures: Floats, features: str, mask: Bools | None, dtype: type) -> None:
        self._features, self._mask, self._dtype = features, mask, dtype
        self.values = self._channels(pictures)
        peak = max(float(self.values.max()), -float(self.values.min()))
        if peak and not 1 / EXTREME < peak < EXTREME:
            raise InputError(f"The pictures' values reach {peak:.3g}. Scale them to about 0..1.")
        self.unit = peak or 1.0
        # Measuring from one of the pictures first makes what never varies exactly zero.
        first = self.values[0].copy()
        self.values -= first
        drift = self.values.mean(axis=0)
        self.mean = first + drift
        self._transform(self.values, drift)
        if not self.values[0].any() and not self.values.any():
            raise InputError(
                f"With features={features!r} and the mask, if any, all pictures look the same. "
                "Choose other features or paint out less."
            )

    def of(self, pictures: Floats) -> Floats:
        """(M, C, H, W): other pictures, treated alike."""
        return self._transform(self._channels(pictures), self.mean)

    def variances(self, members: Bools) -> Floats:
        """(sets, H·W): each frequency's variance, over all channels, in each of (sets, N)."""
        count, depth, height, width = self.values.shape
        shares = (members / members.sum(axis=1, keepdims=True)).astype(self.values.dtype)
        planes = self.values.reshape(count, depth, height * width)
        means = (shares @ flat(self.values)).reshape(len(shares), depth, -1)
        squares = shares @ np.einsum("ncp,ncp->np", planes, planes)
        return np.maximum(squares - (means**2).sum(axis=1), 0).astype(np.float64)

    def _channels(self, pictures: Floats) -> Floats:
        shape = (len(pictures), len(describe_channels(self._features)), *pictures.shape[1:3])
        planes: Floats = np.empty(shape, self._dtype)
        for rows in track(_batches(planes), "Preparing pictures"):
            planes[rows] = channels(as_pictures(pictures[rows]), self._features, self._mask)
        return planes

    def _transform(self, planes: Floats, centre: Floats) -> Floats:
        for rows in track(_batches(planes), "Preparing pictures"):
            planes[rows] = to_spectra((planes[rows] - centre) / self.unit)
        return planes


def _batches(planes: Floats) -> list[slice]:
    return list(batches(len(planes), 4 * int(np.prod(planes.shape[1:]))))
