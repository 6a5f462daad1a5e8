"""Pictures that are already numbers in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from zlib import crc32

from numpy.typing import NDArray

from patchlens.core.arrays import Shape
from patchlens.core.data.arrays.axes import SAMPLE
from patchlens.core.data.entries import Picture
from patchlens.core.data.options import Reading
from patchlens.core.data.pictures.conversion import Converter, has_own_range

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


def converter_for(stacks: Sequence[Stack], reading: Reading) -> Converter:
    """One converter for all stacks of a source, so that they share one value range."""
    arrays: list[NDArray[Any]] = []
    for stack in stacks:
        arrays += [each[None] for each in stack] if isinstance(stack, list) else [stack]
    unranged = [array for array in arrays if not has_own_range(array.dtype)]
    converter = Converter(reading, partial(_all_of, unranged))
    converter.settle_alpha(arrays[0][:SAMPLE])
    return converter


def _all_of(arrays: list[NDArray[Any]], floats: bool) -> list[NDArray[Any]]:
    """A survey that can be pickled. Floats and integers share one range in an array file."""
    return arrays
