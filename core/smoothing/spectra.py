"""Pictures as the solver sees them: feature maps, centred, scaled and transformed once."""

from collections.abc import Iterator
from math import prod

import numpy as np

from patchlens.core.arrays import Bools, Floats, batches
from patchlens.core.base.batch import Batch
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.errors import InputError
from patchlens.core.features.extractor import Extractor
from patchlens.core.progress import track
from patchlens.core.smoothing.focus import FocusMap
from patchlens.core.smoothing.penalty import to_spectra
from patchlens.core.smoothing.solver.kernels import flat

EXTREME = 1e140  # the square of anything larger, times a large C, overflows
JITTER_MOVES = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))
# With fewer values in all, single precision saves less than a millisecond.
FEW_VALUES = 20_000
# With more, double precision would take over a gigabyte.
MANY_VALUES = 1 << 27


class Spectra:
    """The DCT of each training picture's feature maps, minus their mean and in units of `unit`.

    values : (N, C, H, W), followed by any mirrored or turned copies, and then any shifted ones
    origins, codes : the training row and the class of each of `values`
    originals : N
    mean : (C, H, W), the mean of the maps
    focus : what was applied before the DCT, if anything
    """

    def __init__(
        self,
        training: TrainingSet,
        extractor: Extractor,
        mask: Bools | None,
        *,
        focus: float,
        jitter: int,
        prefer_double: bool,
    ) -> None:
        self._extractor, self._mask = extractor, mask
        augmented = training.augmented()
        pictures, codes = augmented.pictures, augmented.codes
        self._shape = (len(extractor.channels), *extractor.grid(pictures.pixels.shape[1:3]))
        self._dtype = self._precision(pictures, prefer_double)
        # Subtracting one of the pictures first makes values that never vary exactly zero.
        self.values, first, self.unit = self._maps(pictures)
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
        self.focus = FocusMap.of(self.values, codes, extractor, focus) if focus else None
        if jitter:
            mean: Floats = (self.mean / self.unit).astype(self._dtype)
            self.values += mean
            self.values = with_shifted_copies(self.values, jitter, extractor.mask_on_grid(mask))
            self.values -= mean
        self.originals = len(training.codes)
        self.origins = np.resize(training.origins, len(self.values))
        self.codes = training.codes[self.origins]
        self._transform(self.values)

    def of(self, pictures: Batch) -> Floats:
        """(M, C, H, W): the spectra of other pictures, prepared in the same way."""
        planes, *_ = self._maps(pictures, self.mean)
        planes /= self.unit
        return self._transform(planes)

    def variances(self, members: Bools) -> Floats:
        """(sets, H·W): each frequency's variance, over all channels, in each of (sets, N)."""
        count, depth, height, width = self.values.shape
        weights = (members / members.sum(axis=1, keepdims=True)).astype(self.values.dtype)
        planes = self.values.reshape(count, depth, height * width)
        means = (weights @ flat(self.values)).reshape(len(weights), *planes.shape[1:])
        squares = sum(
            weights[:, rows] @ np.einsum("ncp,ncp->np", planes[rows], planes[rows])
            for rows in batches(count, height * width)
        )
        return np.maximum(squares - (means**2).sum(axis=1), 0).astype(np.float64)

    def _precision(self, pictures: Batch, prefer_double: bool) -> type:
        """Single precision, which halves time and memory, if the maps have no more digits."""
        count, values = len(pictures), prod(self._shape)
        # On pixels it helps only with a few large pictures, where products take most of the time.
        is_faster = count * values > FEW_VALUES and 4 * count < values
        has_single_pixels = pictures.pixels.dtype == np.float32
        is_single = self._extractor.is_computed or (has_single_pixels and is_faster)
        is_double = prefer_double and count * values <= MANY_VALUES
        return np.float32 if is_single and not is_double else np.float64

    def _maps(self, pictures: Batch, origin: Floats | None = None) -> tuple[Floats, Floats, float]:
        """The maps minus `origin`, that origin (by default the first map), and their peak."""
        planes: Floats = np.empty((len(pictures), *self._shape), self._dtype)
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


def with_shifted_copies(planes: Floats, distance: int, mask: Bools | None) -> Floats:
    """(5 N, C, H, W): the N maps, then all of them again for each move by `distance` cells.

    The border is repeated, and nothing moves into or out of the mask.
    """
    count, depth, height, width = planes.shape
    cells = np.arange(height * width).reshape(height, width)
    copies = np.empty((len(JITTER_MOVES), count, depth, height, width), planes.dtype)
    for copy, (down, across) in zip(copies, JITTER_MOVES, strict=True):
        rows = np.clip(np.arange(height) + down * distance, 0, height - 1)
        sources = cells[rows][:, np.clip(np.arange(width) + across * distance, 0, width - 1)]
        if mask is not None:
            sources = np.where(mask | np.take(mask, sources), cells, sources)
        planes.reshape(count, depth, -1).take(sources, axis=2, out=copy, mode="clip")
    return copies.reshape(-1, depth, height, width)


def _batches(planes: Floats, finer: int) -> Iterator[slice]:
    """Slices so small that their temporary arrays stay in the processor's cache."""
    return track(batches(len(planes), finer * prod(planes.shape[1:])), "Preparing pictures")
