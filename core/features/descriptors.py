"""Descriptors for novelty detection: a picture as one vector, from what its model can see.

On a network, that is the mean of the feature maps. Otherwise it is the edges of each direction in
each square of a coarse grid. Those have to cost less than reading the picture's file, so they are
a few matrix products on a small copy, with the pictures along the last axis.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import prod, sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Floats, Ints, Shape, batches, evenly, to_grey
from patchlens.core.base.batch import Batch
from patchlens.core.base.folds import numbered
from patchlens.core.base.pictures import as_pictures
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.features.network.specification import Specification
from patchlens.core.features.registry import Features, extractor_for
from patchlens.core.progress import checkpoint

# Saved models hold descriptors, so these are part of the file format.
SIDE = 24  # of the small copy, were it square
PIXELS_PER_CELL = 3
DIRECTIONS = 8
# Crops have their object in the middle, and at the border a background that differs anyway.
CENTRE_BIAS = 1.2
ROUNDING = 1e-6

_angles = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
# Applied to (dx, dy, length), this is positive for a gradient within 60° of each direction.
_TUNING = np.stack([np.cos(_angles), np.sin(_angles), np.full(DIRECTIONS, -0.5)], 1, dtype="f4")


@dataclass(frozen=True, eq=False)
class Describer:
    """features, extractor_fields : the model's own, if it sees through a network"""

    shape: Shape
    mask: Bools | None
    colour: bool  # whether each square's tint counts too
    features: Features | None = None
    extractor_fields: dict[str, Any | Specification] | None = None

    def describe(self, stack: Batch | NDArray[Any]) -> Floats:
        """(N, features) in float32, of length 1, or 0 for a blank picture."""
        if self.features is None:
            return unit_length(self._outlines(np.asarray(stack)))
        extractor = replace(extractor_for(self.features), **self.extractor_fields or {})
        depth, squares = len(extractor.channels), prod(extractor.grid(self.shape))
        means = np.empty((len(stack), depth), np.float32)
        for part in batches(len(stack), depth * squares):
            means[part] = extractor.maps(Batch.of(stack[part]), self.mask).mean(axis=(2, 3))
        return unit_length(means)

    def _outlines(self, stack: NDArray[Any]) -> Floats:
        (rows, cols), planes = self._cells, DIRECTIONS + (3 if self.colour else 0)
        descriptors = np.empty((len(stack), planes * rows * cols), np.float32)
        for part in batches(len(stack), max(16 * SIDE**2, self.shape[0] * self.shape[1])):
            checkpoint()
            descriptors[part] = self._batch(as_pictures(stack[part])).T
        return descriptors

    def _batch(self, pictures: Floats) -> Floats:
        """(features, N)"""
        cells = self._edges(self._shrunk(to_grey(pictures)))
        if self.colour:
            cells = np.concatenate([cells, self._tints(pictures)])
        down, along = (np.linspace(-1, 1, count, dtype=np.float32) ** 2 for count in self._cells)
        cells *= np.exp(-CENTRE_BIAS * np.add.outer(down, along))[..., None]
        return cells.reshape(-1, len(pictures))

    def _edges(self, small: Floats) -> Floats:
        """(DIRECTIONS, cells down, cells along, N) from (h, w, N)."""
        small -= np.minimum(small.min(axis=(0, 1)), 0)
        top = small.max(axis=(0, 1))
        # The square root evens out shadows and highlights.
        root = np.sqrt(small / np.where(top > 0, top, 1)).astype(np.float32, copy=False)
        gradient = np.zeros((3, *root.shape), np.float32)
        dx, dy, length = gradient
        np.subtract(root[:, 2:], root[:, :-2], out=dx[:, 1:-1])
        np.subtract(root[2:], root[:-2], out=dy[1:-1])
        if self.mask is not None:
            seen = self._coverage > 0.5
            dx[:, 1:-1] *= seen[:, 2:] & seen[:, :-2]
            dy[1:-1] *= seen[2:] & seen[:-2]
        np.sqrt(dx * dx + dy * dy, out=length)
        length += 2 * ROUNDING
        tuned = _TUNING @ gradient.reshape(3, -1)
        np.maximum(tuned, 0, out=tuned)
        cells = _resampled(tuned.reshape(DIRECTIONS, *root.shape), self._cells, 0.35)
        contrast = np.sqrt(_resampled((cells * cells).sum(axis=0), self._cells, 0.7))
        return np.sqrt(cells / (contrast + 0.3 * contrast.mean(axis=(0, 1)) + ROUNDING))

    def _tints(self, pictures: Floats) -> Floats:
        """(3, cells down, cells along, N): how far red, green and blue exceed their mean."""
        if pictures.ndim == 3:
            return np.zeros((3, *self._cells, len(pictures)), np.float32)
        planes = np.stack([self._shrunk(pictures[..., plane]) for plane in range(3)])
        cells = _resampled(planes, self._cells, 0.35)
        light = abs(cells).mean(axis=0)
        light += 0.3 * light.mean(axis=(0, 1))
        excess = (cells - cells.mean(axis=0)) / np.where(light > 0, light, 1)
        return np.maximum(excess - ROUNDING, 0).astype(np.float32)

    def _shrunk(self, planes: Floats) -> Floats:
        """(h, w, N) from (N, H, W). Only pixels outside the mask are averaged."""
        if self.mask is None:
            return self._averaged(planes)
        return self._averaged(np.where(self.mask, 0, planes)) / np.maximum(self._coverage, 0.5)

    def _averaged(self, planes: Floats) -> Floats:
        """(h, w, N) from (N, H, W). The second product changes the layout without a copy."""
        (height, width), (rows, cols) = self.shape, self._small
        low = _weights(height, rows, 0.4) @ np.ascontiguousarray(planes)
        return _weights(width, cols, 0.4) @ low.transpose(1, 2, 0)

    @cached_property
    def _coverage(self) -> Floats:
        """(h, w, 1): the fraction of each small pixel that lies outside the mask."""
        return self._averaged(np.logical_not(np.asarray(self.mask))[None].astype(np.float32))

    @cached_property
    def _small(self) -> Shape:
        height, width = self.shape
        zoom = min(1, SIDE / sqrt(height * width))
        return max(1, round(height * zoom)), max(1, round(width * zoom))

    @cached_property
    def _cells(self) -> Shape:
        height, width = self._small
        return -(-height // PIXELS_PER_CELL), -(-width // PIXELS_PER_CELL)


def unit_length(rows: Floats) -> Floats:
    """Rows of length 1. Those of length 0 stay as they are."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.where(lengths > 0, lengths, 1)[:, None]


def _resampled(values: Floats, shape: Shape, sigma: float) -> Floats:
    """(..., h, w, N) from (..., H, W, N), by Gaussian weights of `sigma` new pixels."""
    *planes, height, width, count = values.shape
    rows = _weights(height, shape[0], sigma) @ values.reshape(*planes, height, width * count)
    return _weights(width, shape[1], sigma) @ rows.reshape(*planes, shape[0], width, count)


@lru_cache(maxsize=32)
def _weights(old: int, new: int, sigma: float) -> Floats:
    offsets = (np.arange(old) + 0.5) * new / old - (np.arange(new)[:, None] + 0.5)
    # Cut off, because numbers near underflow slow a product down many times.
    weights = np.exp(-0.5 * (offsets / sigma) ** 2) * (abs(offsets) < 4 * sigma)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class DescriptorSample:
    """The descriptors of some training pictures: all that a novelty detector is made from.

    levels, least, step : (n, features) in 8 bits, the value of level 0, and that of one level
    codes, groups : (n,)
    shifted : where no picture can be held out, the descriptors of shifted copies
    """

    describer: Describer
    levels: NDArray[np.uint8]
    least: float
    step: float
    codes: Ints
    groups: Ints | None
    shifted: Floats | None

    @classmethod
    def of(cls, training: TrainingSet, describer: Describer, size: int) -> Self:
        """Of about `size` pictures."""
        rows, pictures = evenly_by_class(training.codes, size), training.pictures
        codes, parts = training.codes[rows], batches(len(rows), pictures.pixels[0].size)
        descriptors = np.concatenate([describer.describe(pictures[rows[part]]) for part in parts])
        least = min(float(descriptors.min()), 0)
        step = (float(descriptors.max()) - least) / 255 or 1.0
        groups = None if training.groups is None else numbered(training.groups[rows])
        levels = np.rint((descriptors - least) / step).astype(np.uint8)
        distinct = Counter(
            code for code, _ in set(zip(codes.tolist(), map(bytes, levels), strict=True))
        )
        can_hold_out = sum(count > 1 for count in distinct.values()) >= min(len(distinct), 2)
        shifted = (
            None if can_hold_out else describer.describe(_shifted(pictures[rows], describer.mask))
        )
        return cls(describer, levels, least, step, codes, groups, shifted)

    @property
    def descriptors(self) -> Floats:
        return unit_length(self.levels * np.float32(self.step) + np.float32(self.least))


def evenly_by_class(codes: Ints, count: int) -> Ints:
    """About `count` rows, ascending. Small classes keep all, and large ones share the rest."""
    sizes, chosen = np.bincount(codes), []
    for done, code in enumerate(np.argsort(sizes, kind="stable")):
        chosen.append(evenly(np.flatnonzero(codes == code), max(2, count // (len(sizes) - done))))
        count -= len(chosen[-1])
    return np.sort(np.concatenate(chosen))


def _shifted(batch: Batch, mask: Bools | None) -> Batch:
    """Each picture moved by a sixteenth in four directions, as a stand-in for others like it."""
    pictures = batch.pixels.copy()
    if mask is not None:
        pictures[:, mask] = pictures[:, ~mask].mean(axis=1, keepdims=True)
    moved = []
    for axis in (1, 2):
        indices = np.arange(size := pictures.shape[axis])
        step = -(-size // 16)
        moved += [pictures.take(indices + by, axis, mode="clip") for by in (-step, step)]
    return Batch(np.concatenate(moved), batch.value_range, has_full_detail=True)
