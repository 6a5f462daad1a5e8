"""Arrays of pictures: their check, and the scale that their number type gives them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patchlens.core.arrays import Floats
from patchlens.core.errors import InputError

# Pillow's modes whose pixel values are no grey levels or colours.
INDIRECT_MODES = {"P", "PA", "LA", "RGBA", "CMYK", "YCbCr", "HSV", "LAB"}


class ValueRange(NamedTuple):
    """The stored values that become 0 and 1.

    is_of_type : the number type sets them, as uint8 does. Otherwise the values themselves did.
    """

    black: float
    white: float
    is_of_type: bool = False

    def apply(self, stored: NDArray[Any]) -> Floats:
        return ((stored - np.float64(self.black)) / (self.white - self.black)).astype(np.float32)


def range_of_type(dtype: np.dtype[Any]) -> ValueRange | None:
    """uint8 and uint16 say by themselves what black and white are."""
    is_ranged = dtype.kind == "u" and dtype.itemsize <= 2
    return ValueRange(0, np.iinfo(dtype).max, is_of_type=True) if is_ranged else None


def as_stack(images: ArrayLike) -> NDArray[Any]:
    """`images` as numbers of shape (N, H, W) or (N, H, W, 3), without a copy."""
    expected = "Give pictures of one size, as numbers of shape (N, H, W) or (N, H, W, 3)."
    if is_pillow(images):
        images = _as_colours([images])
    elif isinstance(images, list | tuple):
        images = _as_colours(images)
    try:
        stack = np.asarray(images)
    except ValueError as error:
        raise InputError(f"The pictures differ in size. {expected}") from error
    if stack.ndim == 4 and stack.shape[3] == 1:
        stack = stack[..., 0]
    is_stack = stack.ndim == 3 or (stack.ndim == 4 and stack.shape[3] == 3)
    if not is_stack or stack.dtype.kind not in "buif" or 0 in stack.shape[1:]:
        raise InputError(f"The pictures are {stack.dtype} of shape {stack.shape}. {expected}")
    return stack


def stack_of_one(image: ArrayLike) -> NDArray[Any]:
    """(1, H, W) or (1, H, W, 3)."""
    return as_stack(image[None] if isinstance(image, np.ndarray) else _as_colours([image]))


def is_pillow(image: object) -> bool:
    return hasattr(image, "getexif")


def _as_colours(images: Any) -> Any:
    """A list in which Pillow's images are upright, and hold colours and not palette indices."""
    if any(map(is_pillow, images)):
        from PIL.ImageOps import exif_transpose

        images = [exif_transpose(each) if is_pillow(each) else each for each in images]
    if not any(getattr(each, "mode", "") in INDIRECT_MODES for each in images):
        return images
    if any(getattr(each, "has_transparency_data", True) for each in images):
        raise InputError(
            "These Pillow images have transparency, or lie among arrays. Convert them to mode L or "
            "RGB, or read their files with load_dataset."
        )
    return [each.convert("RGB") for each in images]


def as_pictures(images: ArrayLike) -> Floats:
    """Finite floating-point pictures: uint8 and uint16 scaled to 0..1, other types as given."""
    stack = as_stack(images)
    if value_range := range_of_type(stack.dtype):
        return np.divide(stack, value_range.white, dtype=np.float32)
    pictures = stack if stack.dtype in (np.float32, np.float64) else stack.astype(np.float64)
    if pictures.size and not np.isfinite([pictures.min(), pictures.max()]).all():
        raise InputError("A picture holds NaN or infinity. Repair it or leave it out.")
    return pictures
