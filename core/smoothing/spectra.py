"""Pictures as the solver sees them: channels, centred, scaled and transformed once."""

from collections.abc import Iterator
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from patchlens.core.arrays import Bools, Floats, batches
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.smoothing.focus import Focus
from patchlens.core.smoothing.jitter import with_copies
from patchlens.core.smoothing.kernels import flat
from patchlens.core.smoothing.penalty import to_spectra
from patchlens.core.training_set import TrainingSet

if TYPE_CHECKING:
    from patchlens.core.smoothing.svm import SmoothSVM

EXTREME = 1e140
FEW_VALUES = 20_000


class Spectra:
    """The DCT of each training picture's channels, less their mean and in units of `unit`.

    values : (N, C, H, W), followed by shifted copies of all N if there is jitter
    codes : the class of each of `values`
    originals : N
    mean : (C, H, W), the mean of the channels
    """

    def __init__(self, blank: "SmoothSVM", training: TrainingSet) -> None:
        extractor = blank.extractor
        self._extractor, self._mask, self._dtype = extractor, blank.mask, precision(blank, training)
        # Measuring from one of the pictures first makes what never varies exactly zero.
        self.values, first, self.unit = self._channels(training.pictures)
        if not self.unit:
            raise InputError(
                f"With {extractor.title} and the mask, if any, all pictures look the same. "
                "Choose other features or paint out less."
            )
        if not 1 / EXTREME < self.unit < EXTREME:
            raise InputError(f"The pictures differ by {self.unit:.3g}. Scale them to about 0..1.")
        count = len(self.values)
        drift = (np.full(count, 1 / count, self._dtype) @ flat(self.values)).reshape(first.shape)
        for rows in _batches(self.values, 8):
            self.values[rows] -= drift
            self.values[rows] /= self.unit
        self.mean = first + drift.astype(self._dtype if extractor.is_computed else float)
        self.focus = None
        if blank.focus:
            self.focus = Focus.of(self.values, training.codes, extractor, blank.focus)
        if blank.jitter:
            mean: Floats = (self.mean / self.unit).astype(self._dtype)
            self.values = with_copies(
                self.values + mean, blank.jitter, extractor.mask_on_grid(blank.mask)
            )
            self.values -= mean
        self.originals = len(training.codes)
        self.codes = np.resize(training.codes, len(self.values))
        self._transform(self.values)

    def of(self, pictures: Floats) -> Floats:
        """(M, C, H, W): other pictures, treated alike."""
        planes, *_ = self._channels(pictures, self.mean)
        planes /= self.unit
        return self._transform(planes)

    def variances(self, members: Bools) -> Floats:
        """(sets, H·W): each frequency's variance, over all channels, in each of (sets, N)."""
        count, depth, height, width = self.values.shape
        shares = (members / members.sum(axis=1, keepdims=True)).astype(self.values.dtype)
        planes = self.values.reshape(count, depth, height * width)
        means = (shares @ flat(self.values)).reshape(len(shares), *planes.shape[1:])
        squares = sum(
            shares[:, rows] @ np.einsum("ncp,ncp->np", planes[rows], planes[rows])
            for rows in batches(count, height * width)
        )
        return np.maximum(squares - (means**2).sum(axis=1), 0).astype(np.float64)

    def _channels(
        self, pictures: Floats, origin: Floats | None = None
    ) -> tuple[Floats, Floats, float]:
        """The channels less `origin`, that origin (by default the first's), and their peak."""
        shape = (
            len(pictures),
            len(self._extractor.channels),
            *self._extractor.grid(pictures.shape[1:3]),
        )
        planes: Floats = np.empty(shape, self._dtype)
        peak = 0.0
        for rows in _batches(planes, 4):
            part = self._extractor.maps(pictures[rows], self._mask)
            origin = part[0].astype(self._dtype) if origin is None else origin
            with np.errstate(over="ignore"):
                part = np.subtract(part, origin, out=planes[rows])
            peak = max(peak, float(part.max()), -float(part.min()))
        assert origin is not None
        return planes, origin, peak

    def _transform(self, planes: Floats) -> Floats:
        for rows in _batches(planes, 8):
            part = planes[rows]
            to_spectra(self.focus(part) if self.focus else part, out=part)
        return planes


def is_wide(pictures: Floats) -> bool:
    """Whether a picture has many more values than there are pictures."""
    return bool(4 * len(pictures) < pictures[0].size)


def precision(blank: "SmoothSVM", training: TrainingSet) -> type:
    """Single where the channels have no more, unless a given C may magnify its rounding.

    On pixels it pays only for a few large pictures, where the DCT takes longer than the solver.
    """
    pictures = training.pictures
    pays = pictures.size > FEW_VALUES and is_wide(pictures)
    is_single = blank.extractor.is_computed or (pictures.dtype == np.float32 and pays)
    return np.float32 if is_single and blank.C is None else np.float64


def _batches(planes: Floats, finer: int) -> Iterator[slice]:
    """Slices so small that their temporary arrays stay in the processor's cache."""
    return track(list(batches(len(planes), finer * prod(planes.shape[1:]))), "Preparing pictures")
