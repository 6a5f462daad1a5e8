"""Pictures as the solver sees them: channels, centred, scaled and transformed once."""

from collections.abc import Iterator
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from patchlens.core.arrays import Bools, Floats, as_pictures, batches
from patchlens.core.errors import InputError
from patchlens.core.prepare.features import channels, describe_channels
from patchlens.core.progress import track
from patchlens.core.smoothing.focus import Focus
from patchlens.core.smoothing.jitter import with_copies
from patchlens.core.smoothing.kernels import flat
from patchlens.core.smoothing.penalty import to_spectra

if TYPE_CHECKING:
    from patchlens.core.smoothing.svm import SmoothSVM

EXTREME = 1e140


class Spectra:
    """The DCT of each training picture's channels, less their mean and in units of `unit`.

    values : (N, C, H, W), followed by shifted copies of all N if there is jitter
    codes : the class of each of `values`
    mean : (C, H, W), the mean of the channels
    """

    def __init__(self, blank: "SmoothSVM", dtype: type) -> None:
        training, features = blank.training_, blank.features
        self._features, self._mask, self._dtype = features, blank.mask, dtype
        self.values = self._channels(training.pictures)
        # Measuring from one of the pictures first makes what never varies exactly zero.
        first = self.values[0].copy()
        self.values -= first
        self.unit = max(float(self.values.max()), -float(self.values.min()))
        if not self.unit:
            raise InputError(
                f"With features={features!r} and the mask, if any, all pictures look the same. "
                "Choose other features or paint out less."
            )
        if not 1 / EXTREME < self.unit < EXTREME:
            raise InputError(f"The pictures differ by {self.unit:.3g}. Scale them to about 0..1.")
        drift = self.values.mean(axis=0)
        self.mean = first + drift
        self.values -= drift
        self.focus = None
        if blank.focus:
            self.focus = Focus.of(self.values, training.codes, features, blank.focus)
        if blank.jitter:
            self.values = with_copies(self.values + self.mean, blank.jitter, blank.mask)
            self.values -= self.mean
        self.codes = np.resize(training.codes, len(self.values))
        self._transform(self.values)

    def of(self, pictures: Floats) -> Floats:
        """(M, C, H, W): other pictures, treated alike."""
        planes = self._channels(pictures)
        planes -= self.mean
        return self._transform(planes)

    def variances(self, members: Bools) -> Floats:
        """(sets, H·W): each frequency's variance, over all channels, in each of (sets, N)."""
        count, depth, height, width = self.values.shape
        shares = (members / members.sum(axis=1, keepdims=True)).astype(self.values.dtype)
        planes = self.values.reshape(count, depth, height * width)
        means = (shares @ flat(self.values)).reshape(len(shares), *planes.shape[1:])
        squares = shares @ np.einsum("ncp,ncp->np", planes, planes)
        return np.maximum(squares - (means**2).sum(axis=1), 0).astype(np.float64)

    def _channels(self, pictures: Floats) -> Floats:
        shape = (len(pictures), len(describe_channels(self._features)), *pictures.shape[1:3])
        planes: Floats = np.empty(shape, self._dtype)
        for rows in _batches(planes, 4):
            planes[rows] = channels(as_pictures(pictures[rows]), self._features, self._mask)
        return planes

    def _transform(self, planes: Floats) -> Floats:
        for rows in _batches(planes, 32):
            part = planes[rows] / self.unit
            planes[rows] = to_spectra(self.focus(part) if self.focus else part)
        return planes


def _batches(planes: Floats, finer: int) -> Iterator[slice]:
    """Slices so small that their temporary arrays stay in the processor's cache."""
    return track(list(batches(len(planes), finer * prod(planes.shape[1:]))), "Preparing pictures")
