"""Pictures that are already numbers in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from patchlens.core.arrays import Shape
from patchlens.core.data.levels import Levels
from patchlens.core.pictures import as_pictures
from patchlens.core.prepare.box import Box
from patchlens.core.prepare.crop import cut, cut_image


@dataclass(slots=True, eq=False, repr=False)
class ArrayPicture:
    stack: NDArray[Any] | Sequence[NDArray[Any]]
    row: int
    levels: Levels

    @property
    def digest(self) -> int:
        return crc32(self.stack[self.row].tobytes())

    def shape(self) -> Shape:
        height, width = self.stack[self.row].shape[:2]
        return height, width

    def read(self, box: Box | None, shape: Shape | None) -> NDArray[Any]:
        values = self.stack[self.row]
        if values.dtype != np.uint8 or self.levels != (0, 255):
            values = self.levels.apply(values)
        if values.shape[2:] == (4,):  # on white, as transparent files are
            colour, alpha = np.split(
                as_pictures(values.transpose(2, 0, 1)).transpose(1, 2, 0), [3], 2
            )
            values = colour * alpha + (1 - alpha)
        if shape is None or (box is None and values.shape[:2] == shape):
            return values
        if values.dtype == np.uint8:
            return cut_image(Image.fromarray(values), box, shape)
        return cut(values, box, shape)
