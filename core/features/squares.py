"""A vector for each square of a fine grid in the picture's own proportions, to find defects in."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from patchlens.core.arrays import Bools, Floats, Shape, area_means, blanked, resized, resized_mask
from patchlens.core.base.batch import Batch
from patchlens.core.features.extractor import Channel, Extractor, numbered_channels
from patchlens.core.features.network.encoder import Encoder, Encoding
from patchlens.core.features.network.extractor import Network
from patchlens.core.features.network.specification import PATCH, Specification
from patchlens.core.features.pixels import PIXELS
from patchlens.core.progress import checkpoint

SQUARES = 900  # in a picture
# With two scales the fine grid has this share of them, so that both take about as long as one.
FINE_SHARE = 0.7
COARSER = 1.6  # the side of a coarse square, in fine ones
SQUARE = 8  # pixels along the side of a square, without the network
FEWEST_PIXELS = 9  # of an original in each square: a finer grid would show nothing more


def squares_of(extractor: Extractor, scales: int) -> Extractor:
    """The fine form of an extractor. A custom backbone keeps its own grid."""
    count = SQUARES if scales == 1 else FINE_SHARE * SQUARES
    if isinstance(extractor, Network):
        return NetworkSquares(extractor.checkpoint, count=count, uses_last_block=scales > 1)
    return extractor if extractor.is_embedding else PlainSquares(extractor, count)


def coarser(fine: Extractor, shape: Shape) -> list[Extractor]:
    """The same features on a coarse grid. A custom backbone has none."""
    rows, columns = (max(round(side / COARSER), 1) for side in fine.grid(shape))
    if isinstance(fine, NetworkSquares):
        coarse = replace(fine.specified, grid=(rows, columns), depths=fine.specified.depths[:1])
        return [replace(fine, specification=coarse)]
    return [replace(fine, rows=rows, columns=columns)] if isinstance(fine, PlainSquares) else []


def as_read(extractor: Extractor, pictures: Batch, row: int) -> Floats:
    """A picture at the detail that the extractor reads it in."""
    if not (isinstance(extractor, NetworkSquares | PlainSquares) and extractor.reads_source):
        return pictures.pixels[row]
    side = PATCH if extractor.is_embedding else SQUARE
    rows, columns = extractor.grid(pictures.pixels.shape[1:3])
    return pictures.most_detailed(row, (side * rows, side * columns))


def fine_grid(pictures: Batch, squares: float) -> Shape:
    """The rows and columns of about so many squares, in the usual proportions of the originals."""
    height, width = _usual_size(pictures)
    rows = int(np.clip(round((squares * height / width) ** 0.5), 1, max(squares, 1)))
    return rows, max(round(squares / rows), 1)


@dataclass(frozen=True)
class NetworkSquares(Network):
    """Each patch's token, after three quarters of the network's blocks.

    That depth sees faint cracks, which the last block has learned to ignore. The last block sees
    a wrong shape, and is less disturbed by specks on the background.

    count : about so many squares, when the grid is learned
    uses_last_block : a square is the mean of its tokens at both depths, when those are learned
    """

    count: float = SQUARES
    uses_last_block: bool = False

    def __post_init__(self) -> None:
        """Any grid will do."""

    def grid(self, shape: Shape) -> Shape:
        return self.specified.grid

    def learn(self, pictures: Batch, mask: Bools | None) -> dict[str, Any]:
        grid, last = fine_grid(pictures, self.count), self.checkpoint.depth
        depths = (3 * last // 4, last) if self.uses_last_block else (3 * last // 4,)
        specification = Specification(self.checkpoint.identity, grid, depths)
        return Network.learn(replace(self, specification=specification), pictures, mask)

    def encoder(self, mask: Bools | None) -> Encoder:
        # The picture is blanked where it is masked, and the estimator leaves those squares out.
        return _SquareEncoder(self, np.zeros(self.specified.grid, bool))

    @property
    def _encoding_type(self) -> np.dtype[np.void]:
        return np.dtype([("cells", "<f2", (self.checkpoint.width, *self.specified.grid))])


class _SquareEncoder(Encoder):
    def __init__(self, network: NetworkSquares, masked: Bools) -> None:
        super().__init__(network.checkpoint, network.specified, masked)
        self._dtype = network._encoding_type

    def _summary(self, tokens: Floats) -> Encoding:
        encoding = np.zeros(1, self._dtype)[0]
        encoding["cells"] = tokens[:, 1:].mean(axis=0).T.reshape(self._dtype["cells"].shape)
        return encoding


@dataclass(frozen=True)
class PlainSquares(Extractor):
    """Pixels, colour or edges in a window twice as wide as each square.

    count : at most about so many squares
    rows, columns : of the grid, which are learned, as is the next
    reads_source : training pictures were read again, since their source had more detail
    """

    drawn_as = "contributions"
    is_computed = True

    plain: Extractor = PIXELS
    count: float = SQUARES
    rows: int = 1
    columns: int = 1
    reads_source: bool = False

    @property
    def title(self) -> str:  # type: ignore[override]
        return self.plain.title

    @property
    def uses_colour(self) -> bool:  # type: ignore[override]
        return self.plain.uses_colour

    @property
    def sees_brightness(self) -> bool:  # type: ignore[override]
        return self.plain.sees_brightness

    @property
    def channels(self) -> tuple[Channel, ...]:
        return numbered_channels(len(self.plain.channels) * (2 * self._steps) ** 2)

    def grid(self, shape: Shape) -> Shape:
        return self.rows, self.columns

    def learn(self, pictures: Batch, mask: Bools | None) -> dict[str, Any]:
        grid = fine_grid(pictures, min(self.count, prod(_usual_size(pictures)) / FEWEST_PIXELS))
        shape = SQUARE * grid[0], SQUARE * grid[1]
        return {
            "rows": grid[0],
            "columns": grid[1],
            "reads_source": pictures.has_more_detail(shape),
        }

    def extract(self, pictures: Batch, mask: Bools | None) -> Floats:
        if self.reads_source:
            pictures.require_detail()
        maps = np.empty((len(pictures), len(self.channels), self.rows, self.columns), np.float32)
        for row in range(len(pictures)):
            checkpoint()
            maps[row] = self._windows(pictures, row, mask)
        return maps

    @property
    def _steps(self) -> int:
        """Values along the side of a square. Edges are blurred already, so they need fewer."""
        return 4 // self.plain.region_step

    def _windows(self, pictures: Batch, row: int, mask: Bools | None) -> Floats:
        """(C, rows, columns)"""
        rows, columns, steps = self.rows, self.columns, self._steps
        shape = SQUARE * rows, SQUARE * columns
        stack = resized(blanked(as_read(self, pictures, row)[None], mask), shape)
        maps = self.plain.maps(stack, None if mask is None else resized_mask(mask, shape))[0]
        margin = (steps // 2,) * 2
        pooled = area_means(maps, (steps * rows, steps * columns))
        padded = np.pad(pooled, ((0, 0), margin, margin), mode="edge")
        windows = sliding_window_view(padded, (2 * steps, 2 * steps), (1, 2))[:, ::steps, ::steps]
        return windows.transpose(0, 3, 4, 1, 2).reshape(-1, rows, columns)


def _usual_size(pictures: Batch) -> tuple[float, float]:
    sizes = [pictures.original_size(row) for row in range(len(pictures))]
    height, width = np.median(sizes, axis=0).clip(1).tolist()
    return height, width
