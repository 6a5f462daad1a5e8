"""What decides the tokens that the network gives for a picture."""

from dataclasses import dataclass
from typing import Literal

from patchlens.core.errors import InputError

Precision = Literal["int8", "float32"]

PATCH = 14  # pixels along the side of a patch
GRID = 16  # patches along the side of a classifier's picture; at 8 the errors on photos double
MERGED = 136  # of its 256 patches
MOST_PATCHES = 4096  # the work of attention grows with their square


@dataclass(frozen=True)
class Specification:
    """A model stores it, and the cache is keyed by it.

    weights : the `identity` of a checkpoint
    grid : the rows and columns of patches that a picture is stretched to
    depths : the tokens are taken after each of these numbers of blocks, in ascending order
    precision : of the blocks' products with their weights
    merged : so many patches share another's token in the last five twelfths of the blocks
    """

    weights: str
    grid: tuple[int, int]
    depths: tuple[int, ...]
    precision: Precision = "int8"
    merged: int = 0

    def __post_init__(self) -> None:
        rows, columns = self.grid
        if min(rows, columns) < 1 or rows * columns > MOST_PATCHES:
            raise InputError(f"The network takes 1 to {MOST_PATCHES} patches, not {self.grid}.")
        if not self.depths or self.depths[0] < 1 or self.depths != tuple(sorted(set(self.depths))):
            raise InputError(f"The depths must be positive and ascending, not {self.depths}.")
        if not 0 <= self.merged < rows * columns:
            raise InputError(f"{self.merged} of {rows * columns} patches cannot be merged.")

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width in pixels at which the network sees a picture."""
        return PATCH * self.grid[0], PATCH * self.grid[1]
