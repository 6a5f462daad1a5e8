"""Where things lie on the paper. Lengths are in points, and y runs down."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from matplotlib.axes import Axes

if TYPE_CHECKING:
    from patchlens.viewer.figures.drawing.text import Style

MM = 72 / 25.4
INK, QUIET, FAINT = "#1A1A1A", "#4D4D4D", "#C8C8C8"
HAIRLINE, RULE = 0.3, 0.5
Align = Literal["left", "center", "right"]


class Label(NamedTuple):
    """One line of text, placed by its baseline."""

    text: str
    style: "Style"
    align: Align = "left"


class Area(NamedTuple):
    """The place of a matplotlib Axes, and what fills it. Its labels lie around that place."""

    width: float
    height: float
    draw: Callable[[Axes], None]


@dataclass(eq=False)
class Block:
    """A rectangle of paper. It grows downwards to hold the blocks that are put on it."""

    width: float
    height: float = 0.0
    contents: list[tuple[float, float, "Label | Area | Block"]] = field(default_factory=list)

    def put(self, content: "Label | Area | Block", x: float = 0.0, y: float = 0.0) -> None:
        self.contents.append((x, y, content))
        if not isinstance(content, Label):
            self.height = max(self.height, y + content.height)

    def append(self, content: "Area | Block", gap: float = 0.0, x: float = 0.0) -> None:
        """Put `content` under what is there. An empty block takes no room."""
        if content.height:
            self.put(content, x, self.height + (gap if self.height else 0))

    def marks(
        self, left: float = 0.0, top: float = 0.0
    ) -> Iterator[tuple[float, float, Label | Area]]:
        """Each with its place."""
        for x, y, content in self.contents:
            if isinstance(content, Block):
                yield from content.marks(left + x, top + y)
            else:
                yield left + x, top + y, content


def stacked(width: float, blocks: Iterable[Block], gap: float = 0.0) -> Block:
    stack = Block(width)
    for block in blocks:
        stack.append(block, gap)
    return stack


def flowed(width: float, blocks: Iterable[Block], across: float, down: float) -> Block:
    """Blocks side by side, on as many lines as they need."""
    flow, x, y = Block(width), 0.0, 0.0
    for block in blocks:
        if x and x + block.width > width + 1e-6:
            x, y = 0.0, flow.height + down
        flow.put(block, x, y)
        x += block.width + across
    return flow
