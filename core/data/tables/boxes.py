"""Crop boxes from a table's columns: corners, a position and a size, or two landmarks."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import atan2, cos, degrees, hypot, sin
from typing import NamedTuple

from patchlens.core.arrays import Shape
from patchlens.core.data.tables.parsing import NUMBER, SourceTable, as_number
from patchlens.core.data.vocabulary import folded, plain
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.text import Reason

PREFIX = re.compile(r"^(roi|b?box|boundingbox|bb|crop|rect)(?=.)")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
LANDMARK_SPAN = 0.45  # the landmarks' distance, as a fraction of the box's width
EYE_LEVEL = 0.38  # from the top, as a fraction of the box's height

CORNERS = ["x1 y1 x2 y2", "x0 y0 x1 y1", "xmin ymin xmax ymax", "minx miny maxx maxy"]
CORNERS += ["left top right bottom", "left upper right lower"]
ORIGINS = ["x y", "left top", "xmin ymin", "x0 y0", "x1 y1", "col row"]
CENTRES = ["cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre"]
CENTRES += ["centrex centrey"]
SIZES = ["width height", "w h"]
EYES = ["lefteye righteye", "lefteyecenter righteyecenter", "eyeleft eyeright", "leye reye"]
EYES += ["eye1 eye2", "le re", "l r"]
POINTS = [f"{word}{n} {word}{n + 1}" for word in ("landmark", "point", "lm", "p") for n in (0, 1)]
POINTS += ["left right", "a b"]


class BoxColumns(NamedTuple):
    """The columns that give a box, and how. The angle's column is the fifth, if there is one."""

    names: list[str]
    positions: list[int]
    form: str  # "eyes", "landmarks", "corners", "origin" or "centre"
    is_fraction: bool  # of the picture's width and height
    has_decimal_comma: bool

    def box(self, cells: Sequence[str], size: Callable[[], Shape], aspect: float) -> Box | None:
        """One row's box, or None where it is blank.

        size : gives the picture's height and width
        aspect : height over width, for a box around landmarks
        """
        texts = [cells[position] for position in self.positions]
        if not any(texts[:4]):
            return None
        a, b, c, d = map(self._number, self.names[:4], texts)
        height, width = size() if self.is_fraction else (1, 1)
        box = _box(self.form, (a * width, b * height, c * width, d * height), aspect)
        if min(box.width, box.height) <= 0:
            raise InputError("its box has no area")
        return replace(box, angle=self._number(self.names[4], texts[4])) if any(texts[4:]) else box

    def _number(self, name: str, text: str) -> float:
        if text.isdecimal() and len(text) < 12:
            return float(text)
        text = folded(text).replace("−", "-")
        if THOUSANDS.fullmatch(text) and not self.has_decimal_comma:
            reason = f"{name} is {text}, which has two meanings; write it without a comma"
            raise InputError(Reason.of("ambiguous number", reason))
        if not NUMBER.fullmatch(text):
            raise InputError(Reason.of("no number", f"{name} is {text!r}, which is not a number"))
        return as_number(text)


def box_columns(table: SourceTable) -> BoxColumns | None:
    # Beside bbox_width, a bare width is the picture's.
    by_length = sorted(table.header, key=lambda name: len(plain(name)))
    found = {PREFIX.sub("", plain(name)): name for name in by_length}
    for wanted, form in _schemes():
        if found.keys() >= set(wanted):
            names = [found[word] for word in wanted]
            cells = [cell for name in names for cell in table.column(name) if cell]
            if not cells:
                continue
            is_fraction = all(abs(as_number(cell)) < 1.5 for cell in cells)
            has_comma = any("," in cell and not THOUSANDS.fullmatch(cell) for cell in cells)
            if "angle" in found and form not in ("eyes", "landmarks"):
                names.append(found["angle"])
            positions = [table.header.index(name) for name in names]
            return BoxColumns(names, positions, form, is_fraction, has_comma)
    return None


def _schemes() -> Iterator[tuple[list[str], str]]:
    """Landmarks come first: they align better than a box that stands beside them."""
    for pairs, form in ((EYES, "eyes"), (POINTS, "landmarks")):
        for pair, order in product(pairs, ("{point}{axis}", "{axis}{point}")):
            yield [order.format(point=p, axis=axis) for p in pair.split() for axis in "xy"], form
    for names in CORNERS:
        yield names.split(), "corners"
    for positions, form in ((ORIGINS, "origin"), (CENTRES, "centre")):
        for position, size in product(positions, SIZES):
            yield f"{position} {size}".split(), form


def _box(form: str, numbers: tuple[float, float, float, float], aspect: float) -> Box:
    if form in ("origin", "centre"):
        x, y, width, height = numbers
        if form == "centre":
            x, y = x - width / 2, y - height / 2
        return Box(x, y, width, height)
    x1, y1, x2, y2 = numbers
    if form == "corners":
        return Box(min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1))
    if form == "landmarks":
        return _from_landmarks(x1, y1, x2, y2, aspect)
    # "Left" is the viewer's in some sets and the person's in others. Either way, faces are upright.
    left, right = sorted([(x1, y1), (x2, y2)])
    return _from_landmarks(*left, *right, aspect, EYE_LEVEL)


def _from_landmarks(
    x1: float, y1: float, x2: float, y2: float, aspect: float, level: float = 0.5
) -> Box:
    """The box in which the first point lies left of the second, both `level` of the way down."""
    width = hypot(x2 - x1, y2 - y1) / LANDMARK_SPAN
    height, turn = width * aspect, atan2(y2 - y1, x2 - x1)
    drop = (0.5 - level) * height
    # A landmark names a pixel, whose centre is half a pixel further.
    x, y = (x1 + x2 + 1) / 2 - drop * sin(turn), (y1 + y2 + 1) / 2 + drop * cos(turn)
    return Box(x - width / 2, y - height / 2, width, height, degrees(turn))
