"""A picture's samples as its file stores them, before they are scaled to pixels."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

# The TIFF and EXIF orientations that swap height and width, and those that then mirror the picture.
SIDEWAYS, TOP_TO_BOTTOM, LEFT_TO_RIGHT = (5, 6, 7, 8), (3, 4, 7, 8), (2, 3, 6, 7)


class StoredPicture(NamedTuple):
    """A picture as it is stored, but upright.

    values : (H, W) or (H, W, C), masked where the file declares that there is no data
    alpha : (H, W) in 0..1
    """

    values: NDArray[Any]
    alpha: NDArray[Any] | None = None
    is_rgb: bool = False  # the first three channels are red, green and blue
    bits: int = 16  # how many bits of a uint16 sample the file declares to be in use
    is_inverted: bool = False  # the low end of the range is white


def upright(values: NDArray[Any], orientation: Any) -> NDArray[Any]:
    """(H, W, ...) values turned as a TIFF or EXIF orientation says."""
    values = values.swapaxes(0, 1) if orientation in SIDEWAYS else values
    values = values[::-1] if orientation in TOP_TO_BOTTOM else values
    return values[:, ::-1] if orientation in LEFT_TO_RIGHT else values
