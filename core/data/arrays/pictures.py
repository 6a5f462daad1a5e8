"""Pictures that are already numbers in memory."""

from dataclasses import dataclass
from functools import partial
from typing import Any
from zlib import crc32

from numpy.typing import NDArray

from patchlens.core.arrays import Shape
from patchlens.core.data.arrays.axes import SAMPLE, Layout
from patchlens.core.data.entries import Picture
from patchlens.core.data.options import Reading
from patchlens.core.data.pictures.conversion import Converter, has_own_range
from patchlens.core.progress import track

Stack = NDArray[Any] | list[NDArray[Any]]  # (N, H, W) or (N, H, W, C); a list if sizes differ


@dataclass(slots=True, eq=False, repr=False)
class ArrayPicture(Picture):
    stack: Stack
    row: int
    converter: Converter

    @property
    def digest(self) -> int:
        return crc32(self.stack[self.row].tobytes())

    def shape(self) -> Shape:
        height, width = self.stack[self.row].shape[:2]
        return height, width

    def decoded(self, least: Shape | None) -> NDArray[Any]:
        return self.converter.convert(self.stack[self.row])


class ArraySet:
    """The stacks of one source, which share one value range."""

    def __init__(self, reading: Reading) -> None:
        self._unranged: list[NDArray[Any]] = []
        self._converter = Converter(reading, partial(_all_of, self._unranged))
        self._is_empty = True

    def add(self, stack: Stack, layout: Layout) -> list[ArrayPicture]:
        """The first stack's layout and kind of fourth channel count for all."""
        arrays = [each[None] for each in stack] if isinstance(stack, list) else [stack]
        if self._is_empty:
            self._converter.layout, self._is_empty = layout, False
            self._converter.settle_alpha(arrays[0][:SAMPLE])
        self._unranged += [array for array in arrays if not has_own_range(array.dtype)]
        rows = track(range(len(stack)), "Listing pictures")
        return [ArrayPicture(stack, row, self._converter) for row in rows]


def _all_of(arrays: list[NDArray[Any]], floats: bool) -> list[NDArray[Any]]:
    """A survey that can be pickled. Floats and integers share one range in an array file."""
    return arrays
