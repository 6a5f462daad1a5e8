"""Where regions may lie and move, and what is read from them.

A region is (row, col, height, width) on the extractor's grid, which for pixels and edges is the
picture's own.
"""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from patchlens.core.arrays import (
    Bools,
    Floats,
    Ints,
    Shape,
    batches,
    evenly,
    gaussian,
    overlaps,
    unmasked,
)
from patchlens.core.base.batch import Batch
from patchlens.core.errors import InputError
from patchlens.core.features.extractor import Extractor
from patchlens.core.progress import track
from patchlens.core.similarity.correlation import MovingPatches, Patches, magnitudes, standardise
from patchlens.core.similarity.prototypes import whole_pictures

CENTRE_PICTURES = 300  # their thousands of cells give the mean closely enough
LEAST_CONTRAST = 0.2  # with the background, as a fraction of that of a picture's strongest square
PAPERS_SIZE, PAPERS_SIDE = 6, 32  # of a region, and of the pictures, in Paclík et al.


def usual_size(shape: Shape) -> int:
    """A region's side: the paper's, or the same fraction of a larger picture."""
    size = round(PAPERS_SIZE * max(1, sqrt(shape[0] * shape[1]) / PAPERS_SIDE))
    return max(2, min(size, min(shape) // 2))


@dataclass(frozen=True, eq=False)
class RegionGrid:
    """The places where pictures are compared.

    size : of a region, in pixels. On embeddings, a region is one cell.
    max_shift : how far a region may move down and across, in pixels; None for anywhere
    centre : (C,), the mean embedding, which is subtracted from each
    """

    extractor: Extractor
    picture_shape: Shape
    mask: Bools | None
    size: int
    max_shift: int | None = 0
    centre: Floats | None = None

    @property
    def shape(self) -> Shape:
        return self.extractor.grid(self.picture_shape)

    @property
    def is_the_papers(self) -> bool:
        """Whether regions are patches at fixed places."""
        return self.max_shift == 0 and not self.extractor.is_embedding

    @cached_property
    def admissible(self) -> Ints:
        """(regions, 4): every square that touches no masked cell, in row-major order."""
        shape, step = self.shape, self.extractor.region_step
        size = 1 if self.extractor.is_embedding else self.size
        if size > min(shape):
            raise InputError(
                f"The pictures ({shape[0]}×{shape[1]}) are smaller than a region ({size}×{size}). "
                "Lower region_size, or load them at a larger size."
            )
        mask = self.extractor.mask_on_grid(self.mask)
        blocked = np.zeros(shape, dtype=bool) if mask is None else np.asarray(mask)
        for axis in (0, 1):
            blocked = np.any(sliding_window_view(blocked, size, axis), axis=-1)
        corners = np.argwhere(~blocked[::step, ::step]) * step
        if not len(corners):
            raise InputError(
                f"The mask leaves no room for a region of {size}×{size}. "
                "Paint out less, or lower region_size."
            )
        return np.hstack([corners, np.full_like(corners, size)])

    def within_reach(self, regions: Ints) -> list[Ints] | None:
        """For each region, the rows of `admissible` that it may move to; None for all."""
        if self.max_shift is None or self.max_shift >= max(self.picture_shape):
            return None
        reach = self.max_shift * np.array(self.shape) // self.picture_shape
        corners = self.admissible[:, :2]
        return [np.flatnonzero((abs(corners - each[:2]) <= reach).all(axis=1)) for each in regions]

    def in_pixels(self, regions: Ints) -> Ints:
        """The same regions in the picture's pixels, each at least one pixel large."""
        zoom = np.divide(self.picture_shape, self.shape)
        starts = np.floor(regions[:, :2] * zoom).astype(regions.dtype)
        ends = np.floor((regions[:, :2] + regions[:, 2:]) * zoom + 1e-9).astype(regions.dtype)
        return np.hstack([starts, np.maximum(ends - starts, 1)])

    def planes(self, pictures: Batch) -> Floats:
        """(N, channels × rows × columns): the values that regions are made of."""
        maps, step = self.extractor.maps(pictures, self.mask), self.extractor.region_step
        if self.centre is not None:
            maps = maps - self.centre[:, None, None]
        if step > 1:
            down, across = (_blur(length, step) for length in self.shape)
            maps = (down @ maps).reshape(-1, maps.shape[3]) @ across.T
        return maps.reshape(len(pictures), -1)

    def whole(self, pictures: Batch) -> Floats:
        """(N, D): vectors whose products say how alike two whole pictures are."""
        if self.centre is None:
            return whole_pictures(pictures, self.mask)
        maps = self.extractor.maps(pictures, self.mask)
        return standardise(_seen_cells(maps, self.extractor, self.mask).mean(axis=2) - self.centre)

    def stands_out(self, picture: Floats, regions: Ints) -> Bools:
        """(regions,): whether each differs from the picture's background, its border's colour.

        A network describes even a black square, by what it sees elsewhere in the picture.
        """
        seen = unmasked(self.mask, self.picture_shape).astype(bool)
        values = picture.reshape(*self.picture_shape, -1)
        is_border = seen.copy()
        rows, cols = np.nonzero(seen)
        is_border[rows.min() + 1 : rows.max(), cols.min() + 1 : cols.max()] = False
        distances = np.linalg.norm(values - np.median(values[is_border], axis=0), axis=2)
        down, across = map(overlaps, self.picture_shape, self.shape)
        contrasts = (down.T @ np.where(seen, distances, 0) @ across)[regions[:, 0], regions[:, 1]]
        return contrasts >= LEAST_CONTRAST * contrasts.max()

    def index(self, regions: Ints) -> Ints:
        """(regions, D): the columns of `planes` that make up each of these regions, of one size."""
        step, depth = self.extractor.region_step, len(self.extractor.channels)
        height, width = (len(range(0, length, step)) for length in self.shape)
        side = len(range(0, regions[0, 2], step))
        columns = np.arange(depth * height * width).reshape(depth, height, width)
        corners = columns[0, regions[:, 0] // step, regions[:, 1] // step]
        return corners[:, None] + columns[:, :side, :side].ravel()


def mean_embedding(pictures: Batch, extractor: Extractor, mask: Bools | None) -> Floats:
    """(C,): the mean over all cells. Unless it is subtracted, any two cells correlate highly."""
    maps = extractor.maps(pictures[evenly(np.arange(len(pictures)), CENTRE_PICTURES)], mask)
    return _seen_cells(maps, extractor, mask).mean(axis=(0, 2))


def _seen_cells(maps: Floats, extractor: Extractor, mask: Bools | None) -> Floats:
    """(N, C, cells) from (N, C, h, w)."""
    masked = extractor.mask_on_grid(mask)
    return maps.reshape(*maps.shape[:2], -1) if masked is None else maps[..., ~masked]


class PatchReader:
    """Reads regions from pictures, and keeps only the values that they cover or may move to."""

    def __init__(self, regions: Ints, grid: RegionGrid) -> None:
        self._grid, self.moves = grid, grid.max_shift != 0
        index = grid.index(regions)
        windows = grid.index(grid.admissible) if self.moves else index
        self._reach = grid.within_reach(regions) if self.moves else None
        covered = np.zeros(max(index.max(), windows.max()) + 1, dtype=bool)
        covered[index] = covered[windows] = True
        self._covered, renumbered = np.flatnonzero(covered), np.cumsum(covered) - 1
        self._index, self._windows = renumbered[index], renumbered[windows]

    def read(self, pictures: Batch, rows: Ints | None = None) -> Patches:
        """The patches of `pictures`, or of these `rows` of them."""
        count, extractor = len(pictures if rows is None else rows), self._grid.extractor
        dtype = np.float32 if extractor.is_computed else pictures.pixels.dtype
        values = np.empty((len(self._covered), count), dtype)
        each = len(extractor.channels) * self._grid.shape[0] * self._grid.shape[1]
        for part in track(batches(count, 4 * each), "Reading regions"):
            planes = self._grid.planes(pictures[part if rows is None else rows[part]])
            np.divide(planes.T[self._covered], magnitudes(planes), out=values[:, part])
        if self.moves:
            return MovingPatches(values, self._index, self._windows, self._reach)
        return Patches(values, self._index)


def draw_pool(regions: Ints, count: int | None, rng: np.random.Generator) -> Ints:
    """`count` of `regions` at random, in their order; all of them if there are no more."""
    if count is None or count >= len(regions):
        return regions
    return regions[np.sort(rng.choice(len(regions), count, replace=False))]


def paint(regions: Ints, amounts: Floats, shape: Shape) -> Floats:
    """(H, W): at each pixel, the sum of the amounts of the regions that cover it."""
    canvas = np.zeros(shape)
    for (row, col, height, width), amount in zip(regions.tolist(), amounts, strict=True):
        canvas[row : row + height, col : col + width] += amount
    return canvas


def _blur(length: int, step: int) -> Floats:
    """(cells, length): Gaussian weights that subsample a line, to tolerate small shifts."""
    return np.asfortranarray(gaussian(length + 1, length, step / 2)[1::step])
