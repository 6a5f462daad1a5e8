"""Cut a box out of a picture and bring it to the working size."""

from functools import cached_property
from math import ceil, cos, floor, isfinite, radians, sin
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from patchlens.core.arrays import Floats, Shape
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.text import Reason

# Pillow widens this filter when it shrinks, so nothing aliases, and it never overshoots 0..1.
FILTER = Image.Resampling.BILINEAR
OVERSAMPLING = 3


def cut(original: Floats, box: Box | None, shape: Shape) -> Floats:
    """The part of `original`, (H, W) or (H, W, 3), inside `box`, as float32 of the given `shape`.

    None is the whole picture. Where the box leaves the picture, the border pixels continue.
    """
    return np.array(Cropper(np.asarray(original, np.float32)).cut(box, shape))


class Cropper:
    """Cuts any number of boxes out of one picture.

    picture : a Pillow image of mode L or RGB, or (H, W) or (H, W, 3) of uint8 or float32
    """

    def __init__(self, picture: Image.Image | NDArray[Any]) -> None:
        self._picture = picture

    def cut(self, box: Box | None, shape: Shape | None) -> NDArray[Any]:
        """As the function `cut`, but in the picture's type. Without `shape`, the whole picture."""
        picture = self._picture
        if isinstance(picture, Image.Image):
            return _cut_image(picture, box, shape) if shape else np.asarray(picture)
        if shape is None or (box is None and picture.shape[:2] == shape):
            return picture
        planes = [_cut_image(plane, box, shape) for plane in self._planes]
        return np.dstack(planes) if len(planes) > 1 else planes[0]

    @cached_property
    def _planes(self) -> list[Image.Image]:
        values = np.asarray(self._picture)
        if values.ndim == 2 or values.dtype == np.uint8:
            return [Image.fromarray(values)]
        # Pillow has no mode for colour in floating point.
        return [Image.fromarray(values[..., channel]) for channel in range(3)]


def _cut_image(image: Image.Image, box: Box | None, shape: Shape) -> NDArray[Any]:
    size = shape[1], shape[0]
    if box is None:
        return np.asarray(image if image.size == size else image.resize(size, FILTER))
    right, bottom = box.x + box.width, box.y + box.height
    is_inside = 0 <= box.x < right <= image.width and 0 <= box.y < bottom <= image.height
    if is_inside and not box.angle:
        return np.asarray(image.resize(size, FILTER, (box.x, box.y, right, bottom)))
    _check(box, image)
    return _turned(image, box, shape)


def _check(box: Box, image: Image.Image) -> None:
    if not all(map(isfinite, vars(box).values())) or min(box.width, box.height) <= 0:
        raise InputError("its box has no area; give it a width and a height")
    left, top, right, bottom = _bounds(box)
    size = f"its {image.width}×{image.height} pixels"
    if right <= 0 or bottom <= 0 or left >= image.width or top >= image.height:
        raise InputError(Reason.of("box outside", f"its box lies outside {size}"))
    if max(box.width, box.height) > 10 * max(image.size):
        raise InputError(Reason.of("box too large", f"its box is far larger than {size}"))


def _bounds(box: Box) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of the turned box."""
    along, across = abs(cos(radians(box.angle))), abs(sin(radians(box.angle)))
    half_width = (box.width * along + box.height * across) / 2
    half_height = (box.width * across + box.height * along) / 2
    x, y = box.x + box.width / 2, box.y + box.height / 2
    return x - half_width, y - half_height, x + half_width, y + half_height


def _turned(image: Image.Image, box: Box, shape: Shape) -> NDArray[Any]:
    """Sample the box on a fine grid, then shrink that: a turn alone would alias."""
    left, top, right, bottom = _bounds(box)
    left, top = max(floor(left) - 1, 0), max(floor(top) - 1, 0)
    right, bottom = min(ceil(right) + 1, image.width), min(ceil(bottom) + 1, image.height)
    step = max(1, int(min(box.height / shape[0], box.width / shape[1]) / OVERSAMPLING))
    window = np.asarray(image.crop((left, top, right, bottom)).reduce(step))

    down = _offsets(box.height, shape[0], step)[:, None]
    along = _offsets(box.width, shape[1], step)
    cosine, sine = cos(radians(box.angle)), sin(radians(box.angle))
    x = (box.x + box.width / 2 - left + along * cosine - down * sine) / step - 0.5
    y = (box.y + box.height / 2 - top + along * sine + down * cosine) / step - 0.5
    pixels = cut(_sampled(window, y, x), None, shape)
    return pixels.round().astype(np.uint8) if window.dtype == np.uint8 else pixels


def _offsets(length: float, pixels: int, step: int) -> Floats:
    """Where to sample along one side of the box, measured from its centre."""
    count = pixels * min(ceil(length / step / pixels), 2 * OVERSAMPLING)
    return ((np.arange(count) + 0.5) / count - 0.5) * length


def _sampled(picture: NDArray[Any], y: Floats, x: Floats) -> Floats:
    """Bilinear samples, at coordinates in which pixel centres are whole numbers."""
    height, width = picture.shape[:2]
    y, x = y.clip(0, height - 1), x.clip(0, width - 1)
    top, left = y.astype(int), x.astype(int)
    bottom, right = np.minimum(top + 1, height - 1), np.minimum(left + 1, width - 1)
    down, along = y - top, x - left
    if picture.ndim == 3:
        down, along = down[..., None], along[..., None]
    upper = picture[top, left] * (1 - along) + picture[top, right] * along
    lower = picture[bottom, left] * (1 - along) + picture[bottom, right] * along
    return upper * (1 - down) + lower * down
