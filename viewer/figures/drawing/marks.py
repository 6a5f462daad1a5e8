"""What is put on paper, and blocks that hold it. Lengths are in points, and y runs down."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.viewer.figures.colours import Bytes

MM = 72 / 25.4
OVERHANG = 36  # how far ink may reach past its block
INK, QUIET, FAINT = "#1A1A1A", "#555555", "#C8C8C8"
Align = Literal["left", "center", "right"]


class Label(NamedTuple):
    """One line of text, placed by its baseline. A `turned` one reads upwards."""

    text: str
    size: float
    colour: str = INK
    bold: bool = False
    align: Align = "left"
    turned: bool = False


class Shape(NamedTuple):
    """A line or an area. A row of NaN in `points` lifts the pen."""

    points: Floats  # (points, 2)
    line: str = ""
    width: float = 0.5
    fill: str = ""
    opacity: float = 1.0  # of the fill, or of the line where there is no fill
    dashed: bool = False
    closed: bool = False
    on_dots: bool = False  # in a bitmap its corners move to whole dots, as a picture's pixels do
    within: tuple[float, float] | None = None  # the width and height that it is cut to


class Dots(NamedTuple):
    points: Floats  # (points, 2)
    colour: str
    size: float
    marker: str = "o"
    hollow: bool = False


class Pixels(NamedTuple):
    rgb: Bytes  # (H, W, 3)
    width: float
    height: float


Mark = Label | Shape | Dots | Pixels


@dataclass(eq=False)
class Block:
    """A rectangle of paper. It grows downwards to hold the blocks that are put on it."""

    width: float
    height: float = 0.0
    contents: list[tuple[float, float, "Mark | Block"]] = field(default_factory=list)

    def put(self, content: "Mark | Block", x: float = 0.0, y: float = 0.0) -> None:
        self.contents.append((x, y, content))
        if isinstance(content, Block):
            self.height = max(self.height, y + content.height)

    def append(self, block: "Block", gap: float = 0.0, x: float = 0.0) -> None:
        """Put `block` under what is there. An empty one takes no room."""
        if block.height:
            self.put(block, x, self.height + (gap if self.height else 0))

    def marks(
        self, left: float = 0.0, top: float = 0.0, near: tuple[float, float] = (-inf, inf)
    ) -> Iterator[tuple[float, float, Mark]]:
        """Each with its place. Blocks far from the heights between `near` are passed over."""
        if top > near[1] + OVERHANG or top + self.height < near[0] - OVERHANG:
            return
        for x, y, content in self.contents:
            if isinstance(content, Block):
                yield from content.marks(left + x, top + y, near)
            else:
                yield left + x, top + y, content


class Piece(NamedTuple):
    """A large part. In a row, the bodies start level under heads of any height."""

    head: Block
    body: Block


def stacked(width: float, blocks: Iterable[Block], gap: float = 0.0) -> Block:
    stack = Block(width)
    for block in blocks:
        stack.append(block, gap)
    return stack


def centred(block: Block, used: float) -> Block:
    """A block of which only the width `used` is filled, with that in its middle."""
    return Block(block.width, block.height, [(max(0, block.width - used) / 2, 0, block)])


def flowed(width: float, blocks: Iterable[Block], across: float, down: float) -> Block:
    """Blocks side by side, on as many lines as they need."""
    flow, x, y = Block(width), 0.0, 0.0
    for block in blocks:
        if x and x + block.width > width + 1e-6:
            x, y = 0.0, flow.height + down
        flow.put(block, x, y)
        x += block.width + across
    return flow


def corners(x: float, y: float, width: float, height: float) -> Floats:
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])


def apart(lines: Sequence[Sequence[tuple[float, float]]] | Floats) -> Floats:
    """Lines of equally many points, as the points of one Shape."""
    if not len(lines):
        return np.empty((0, 2))
    return np.concatenate([lines, np.full((len(lines), 1, 2), np.nan)], axis=1).reshape(-1, 2)
