"""The areas that annotations mark. They are turned into pixels only on demand."""

from base64 import b64decode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from math import atan2, cos, degrees, dist, pi, radians, sin
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from patchlens.core.arrays import Bools, Shape
from patchlens.core.data import limits
from patchlens.core.prepare.box import Box

Point = tuple[float, float]
SKEW = 0.1  # how far, as a fraction of its diagonal, a turned box may be from a rectangle
ELLIPSE_CORNERS = 64
FARTHEST = 1e7  # pixels


@dataclass(frozen=True)
class Outline:
    """A polygon, or an upright rectangle if there are only two points."""

    points: tuple[Point, ...]

    def draw(self, canvas: Image.Image, scale_x: float, scale_y: float) -> None:
        points = [(x * scale_x, y * scale_y) for x, y in self.points]
        if len(points) == 2:
            left, top, right, bottom = map(round, bounds(points))
            canvas.paste(255, (left, top, max(right, left + 1), max(bottom, top + 1)))
        else:
            # The pixels on the outline count, because a crack may be a single pixel wide.
            ImageDraw.Draw(canvas).polygon([*points, points[0]], fill=255, outline=255)


@dataclass(frozen=True)
class RunLengths:
    """A mask as the lengths of its runs, which are unmarked and marked in turn."""

    runs: tuple[int, ...]
    shape: Shape
    is_by_column: bool
    corner: tuple[int, int] = (0, 0)  # left and top

    @property
    def points(self) -> tuple[Point, ...]:
        """Two opposite corners of the box around the marked pixels."""
        rows, columns = (np.flatnonzero(self._pixels().any(axis=axis)) for axis in (1, 0))
        left, top = self.corner
        if not rows.size:
            return ()
        return (left + columns[0], top + rows[0]), (left + columns[-1] + 1, top + rows[-1] + 1)

    def draw(self, canvas: Image.Image, scale_x: float, scale_y: float) -> None:
        _paste(Image.fromarray(self._pixels()), self.corner, canvas, scale_x, scale_y)

    def _pixels(self) -> Bools:
        limits.check_picture(*self.shape)
        if sum(self.runs) != self.shape[0] * self.shape[1]:
            raise ValueError("the runs of a mask do not add up to its size")
        is_marked = np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs)
        return is_marked.reshape(self.shape, order="F" if self.is_by_column else "C")


@dataclass(frozen=True)
class EmbeddedMask:
    """A mask as a PNG file in base 64. points : two opposite corners of its box"""

    text: str
    points: tuple[Point, ...]

    def draw(self, canvas: Image.Image, scale_x: float, scale_y: float) -> None:
        pixels = np.asarray(Image.open(BytesIO(b64decode(self.text)), formats=["PNG"]))
        _paste(Image.fromarray(pixels > 0), self.points[0], canvas, scale_x, scale_y)


Region = Outline | RunLengths | EmbeddedMask


def _paste(
    mask: Image.Image, corner: Point, canvas: Image.Image, scale_x: float, scale_y: float
) -> None:
    size = max(1, round(mask.width * scale_x)), max(1, round(mask.height * scale_y))
    canvas.paste(255, (round(corner[0] * scale_x), round(corner[1] * scale_y)), mask.resize(size))


def outline(points: Iterable[Sequence[Any]], angle: Any = 0) -> Outline:
    """From numbers or their text. angle : degrees clockwise about the centre"""
    corners = [(float(x), float(y)) for x, y in points]
    if not corners or not all(abs(x) < FARTHEST and abs(y) < FARTHEST for x, y in corners):
        raise ValueError("an outline has no points, or points that no photo has")
    if not (turn := radians(float(angle or 0) % 360)):
        return Outline(tuple(corners))
    left, top, right, bottom = bounds(corners)
    if len(corners) == 2:
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    centre = complex(left + right, top + bottom) / 2
    turned = (centre + (complex(x, y) - centre) * complex(cos(turn), sin(turn)) for x, y in corners)
    return Outline(tuple((point.real, point.imag) for point in turned))


def ellipse(x: float, y: float, radius_x: float, radius_y: float, angle: Any = 0) -> Outline:
    steps = (2 * pi * step / ELLIPSE_CORNERS for step in range(ELLIPSE_CORNERS))
    return outline([(x + radius_x * cos(at), y + radius_y * sin(at)) for at in steps], angle)


def line(points: Sequence[Sequence[Any]]) -> Outline:
    """A line or a point, as a polygon that goes there and back."""
    return outline([*points, points[-1], *reversed(points)])


def pairs(numbers: Sequence[Any]) -> list[tuple[Any, Any]]:
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def bounds(points: Sequence[Point]) -> tuple[float, float, float, float]:
    """Left, top, right and bottom."""
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def box_around(points: Sequence[Point]) -> Box:
    """The turned box that four corners make, or else the upright box around the points."""
    distinct = list(dict.fromkeys(points))
    if len(distinct) == 4 and (turned := _turned_box(*distinct)):
        return turned
    left, top, right, bottom = bounds(points)
    return Box(left, top, right - left, bottom - top)


def _turned_box(a: Point, b: Point, c: Point, d: Point) -> Box | None:
    """The rectangle with these corners, turned by at most 45°, or None if they make none."""
    diagonal = dist(a, c)
    off_centre = dist((a[0] + c[0], a[1] + c[1]), (b[0] + d[0], b[1] + d[1]))
    if max(off_centre, abs(diagonal - dist(b, d))) > SKEW * diagonal:
        return None
    width, height = (dist(a, b) + dist(d, c)) / 2, (dist(b, c) + dist(a, d)) / 2
    # Rounding keeps a box at exactly 45° from tipping either way by chance.
    angle = round(degrees(atan2(b[1] - a[1] + c[1] - d[1], b[0] - a[0] + c[0] - d[0])), 9)
    if (quarters := round(angle / 90)) % 2:
        width, height = height, width
    x, y = (sum(values) / 4 for values in zip(a, b, c, d, strict=True))
    return Box(x - width / 2, y - height / 2, width, height, angle - 90 * quarters)
