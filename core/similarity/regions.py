"""Where regions may lie, and what is read from them. A region is (row, col, height, width)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from patchlens.core.arrays import Bools, Floats, Ints, Shape, batches, gaussian
from patchlens.core.errors import InputError
from patchlens.core.features.extractor import Extractor
from patchlens.core.progress import track
from patchlens.core.similarity.correlation import Patches, magnitudes


def admissible_regions(shape: Shape, size: int, step: int, mask: Bools | None) -> Ints:
    """(regions, 4): every square on the grid that touches no masked pixel, in row-major order."""
    if size > min(shape):
        raise InputError(
            f"The pictures ({shape[0]}×{shape[1]}) are smaller than a region ({size}×{size}). "
            "Lower region_size, or load them at a larger size."
        )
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


class PatchReader:
    """Reads regions of one size from pictures, and keeps only the pixels that they cover."""

    def __init__(
        self, regions: Ints, shape: Shape, extractor: Extractor, mask: Bools | None
    ) -> None:
        self._extractor, self._mask = extractor, mask
        step, depth = extractor.region_step, len(extractor.channels)
        self._blurs = [_blur(length, step) for length in shape] if step > 1 else None
        self._values_each = depth * shape[0] * shape[1]
        height, width = (len(range(0, length, step)) for length in shape)
        side = len(range(0, regions[0, 2], step))
        places = np.arange(depth * height * width).reshape(depth, height, width)
        corners = places[0, regions[:, 0] // step, regions[:, 1] // step]
        index = corners[:, None] + places[:, :side, :side].ravel()
        covered = np.zeros(places.size, dtype=bool)
        covered[index] = True
        self._covered = np.flatnonzero(covered)
        self._index = (np.cumsum(covered) - 1)[index]

    def read(self, pictures: Floats, rows: Ints | None = None) -> Patches:
        """The patches of `pictures`, or of these `rows` of them."""
        count = len(pictures if rows is None else rows)
        dtype = pictures.dtype if self._blurs is None else np.float32
        values = np.empty((len(self._covered), count), dtype)
        for part in track(list(batches(count, 4 * self._values_each)), "Reading regions"):
            planes = self._planes(pictures[part if rows is None else rows[part]])
            np.divide(planes.T[self._covered], magnitudes(planes), out=values[:, part])
        return Patches(values, self._index)

    def _planes(self, pictures: Floats) -> Floats:
        """(N, channels × rows × columns of the grid)."""
        planes = self._extractor.maps(pictures, self._mask)
        if self._blurs:
            down, across = self._blurs
            planes = (down @ planes).reshape(-1, planes.shape[3]) @ across.T
        return planes.reshape(len(pictures), -1)


def _blur(length: int, step: int) -> Floats:
    """(cells, length): Gaussian weights that thin a line, so that an edge may move a little."""
    return np.asfortranarray(gaussian(length + 1, length, step / 2)[1::step])
