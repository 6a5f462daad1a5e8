"""A picture with its overlays, described once for the window and for exported figures.

Coordinates are in pixels of the picture, in which pixel `i` spans `[i, i + 1]`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats
from patchlens.viewer.figures.colours import DIVERGING, Bytes

COLOUR_BLACK = 24  # taking a higher level as black would change a stain's or a sign's hue
PAINT_COLOURS = np.array([[150, 132, 160, 255], [182, 164, 192, 255]], np.uint8)
DARKEST_MEAN = 0.35  # of white, in a stretched picture


class Outline(NamedTuple):
    row: float
    col: float
    height: float
    width: float
    colour: str
    text: str = ""  # drawn inside its top left corner, where there is room
    bold: bool = False
    dashed: bool = False
    angle: float = 0.0  # degrees about its centre, clockwise


class Strokes(NamedTuple):
    ends: Floats  # (strokes, 4): x and y of one end, then of the other
    colour: str
    width: float


class Contour(Strokes):
    """Strokes that join into a border. On the screen they keep their width at any zoom."""


class Scale(NamedTuple):
    """A colour bar of the quantity that `middle` names.

    With a `limit` it runs from −limit to +limit, and `low` and `high` say what its ends speak for.
    Without one, they are the numbers at its ends.
    """

    low: str
    middle: str
    high: str
    ramp: Bytes = DIVERGING  # (shades, 3), or RGBA for the bar of an overlay
    limit: float | None = None
    is_of_brightness: bool = False  # its ends say what a darker and a brighter pixel speak for

    @property
    def ends(self) -> tuple[str, str]:
        """For a bar that is drawn without numbers."""
        return (self.low, self.high) if self.limit is None else (f"◀ {self.low}", f"{self.high} ▶")

    @property
    def numbers(self) -> tuple[str, str, str]:
        """At its left end, in its middle and at its right end."""
        if self.limit is None:
            return self.low, "", self.high
        limit = np.format_float_positional(self.limit, 2, fractional=False, trim="-")
        return f"−{limit}", "0", f"+{limit}"


@dataclass(frozen=True, eq=False)
class Panel:
    """`pixels` set the coordinates. The overlay, the mask and the original are stretched over them.

    is_picture : the pixels are a plain picture, whose contrast a viewer may stretch
    mask : painted-out pixels, which a viewer chequers
    original : slowly reads it in finer detail, up to a given side; equal for the same picture
    channels : the names of images that stand side by side in the pixels, from the left
    key : names its exported numbers. Programs read it, so it never follows the title
    """

    pixels: Bytes  # (H, W, 3)
    caption: str = ""  # short enough to stand under a thumbnail
    title: str = ""  # above a large view, and a thumbnail's tooltip
    values: Floats | None = None  # (H, W): the numbers behind the pixels
    outlines: tuple[Outline, ...] = ()
    strokes: tuple[Strokes, ...] = ()
    scale: Scale | None = None
    is_picture: bool = False
    overlay: Bytes | None = None  # (h, w, 4), RGBA
    mask: Bools | None = None
    original: Callable[[int], Floats] | None = None
    channels: tuple[str, ...] = ()
    key: str = ""
    details: tuple[str, ...] = ()  # follow the title, and a figure sets them smaller

    @property
    def description(self) -> str:
        return " · ".join([self.title, *self.details])


def stretched(pixels: Bytes) -> Bytes:
    """A picture with its levels spread from black to white, the extreme 0.5% at each end aside."""
    counts = np.bincount(pixels.ravel(), minlength=256)
    low, high = np.searchsorted(counts.cumsum(), [0.005 * pixels.size, 0.995 * pixels.size])
    if pixels.ndim == 3 and (pixels[::4, ::4, 0] != pixels[::4, ::4, 2]).any():
        low = min(low, COLOUR_BLACK)
    if high == low:
        return pixels
    levels = np.interp(np.arange(256), (low, high), (0, 1))
    # A patch of bright sky must not keep the sign before it black.
    mean = np.clip(levels @ counts / pixels.size, 0.05, DARKEST_MEAN)
    levels **= np.log(DARKEST_MEAN) / np.log(mean)
    return (255 * levels).round().astype(np.uint8).take(pixels)


def as_rgb(picture: Bytes) -> Bytes:
    """A grey or colour picture as `Panel.pixels`."""
    return picture if picture.ndim == 3 else picture[..., None].repeat(3, axis=2)


def chequer(mask: Bools) -> Bytes:
    """(H, W, 4), RGBA: it covers the painted-out pixels, and is clear elsewhere."""
    return PAINT_COLOURS[np.indices(mask.shape).sum(axis=0) % 2] * mask[..., None]
