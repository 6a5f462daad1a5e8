"""A picture with its overlays, described once for the window and for exported figures.

Places are in pixels of the picture, in which pixel `i` spans `[i, i + 1]`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats
from patchlens.viewer.figures.colours import DIVERGING, Bytes


class Outline(NamedTuple):
    row: float
    col: float
    height: float
    width: float
    colour: str
    text: str = ""  # drawn inside its top left corner, where there is room
    fill: float = 0.0  # opacity of the inside
    bold: bool = False
    dashed: bool = False
    angle: float = 0.0  # degrees about its centre, clockwise


class Strokes(NamedTuple):
    ends: Floats  # (strokes, 4): x and y of one end, then of the other
    colour: str
    width: float


class Scale(NamedTuple):
    """A colour bar, with what its ends and its middle mean."""

    low: str
    middle: str
    high: str
    ramp: Bytes = DIVERGING


@dataclass(frozen=True, eq=False)
class Panel:
    pixels: Bytes  # (H, W, 3)
    caption: str = ""  # short enough to stand under a thumbnail
    title: str = ""  # the full description: above a large view, and a thumbnail's tooltip
    values: Floats | None = None  # (H, W): the numbers behind the pixels
    outlines: tuple[Outline, ...] = ()
    strokes: tuple[Strokes, ...] = ()
    scale: Scale | None = None


def as_rgb(picture: Bytes, mask: Bools | None = None) -> Bytes:
    """A grey or colour picture as `Panel.pixels`, with painted-out pixels chequered."""
    pixels = picture if picture.ndim == 3 else picture[..., None].repeat(3, axis=2)
    if mask is None:
        return pixels
    odd = np.indices(mask.shape).sum(axis=0) % 2
    chequer = np.array([[150, 132, 160], [182, 164, 192]], np.uint8)[odd]
    return np.where(mask[..., None], chequer, pixels)
