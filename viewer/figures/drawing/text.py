"""Type and ink. Text is measured and wrapped, so that no name is ever cut short."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.textpath import text_to_path

from patchlens.core.arrays import LUMA
from patchlens.core.progress import checkpoint
from patchlens.viewer.figures.colours import Bytes, rgb
from patchlens.viewer.figures.drawing.fonts import MAIN, family_of, font_for, printable
from patchlens.viewer.figures.drawing.marks import INK, QUIET, Align, Block, Label
from patchlens.viewer.figures.layout import Layout

LEADING = 1.25  # of the font's size, from line to line
ASCENT = 0.95  # from the top of a line to its baseline
SPACE = 0.32
BEARINGS = 0.12  # matplotlib may measure the ink alone, without the room on either side
LONGEST_LINE = 1000  # letters; more fit on no sheet, and need no measuring


class Style(NamedTuple):
    size: float
    colour: str = INK
    bold: bool = False
    family: str = MAIN

    @property
    def line(self) -> float:
        return LEADING * self.size

    def width(self, text: str) -> float:
        words = printable(text).split(" ")
        ems = sum(_ems(word, self.bold, self.family) for word in words) + SPACE * (len(words) - 1)
        return self.size * ems

    def block(self, text: str, width: float, align: Align = "left") -> Block:
        """`text` on as many lines as it needs."""
        lines = self.wrapped(text, width)
        block = Block(width, len(lines) * self.line)
        x = {"left": 0, "center": width / 2, "right": width}[align]
        for index, line in enumerate(lines):
            block.put(Label(line, self, align), x, index * self.line + ASCENT * self.size)
        return block

    def widest(self, lines: Sequence[str]) -> float:
        return max(map(self.width, lines), default=0)

    def keywords(self, *texts: str) -> dict[str, Any]:
        """For a matplotlib Text that shows any of `texts` as it was typed."""
        font = font_for("".join(texts), self.size, self.bold, self.family)
        return {"fontproperties": font, "color": self.colour, "parse_math": False}

    def wrapped(self, text: str, width: float) -> list[str]:
        lines: list[str] = []
        for word in printable(text).split(" ") if text else ():
            if lines and self.width(f"{lines[-1]} {word}") <= width:
                lines[-1] += f" {word}"
                continue
            while len(word) > 1 and self.width(word[:LONGEST_LINE]) > width:
                cut = self._cut(word[:LONGEST_LINE], width)
                lines.append(word[:cut])
                word = word[cut:]
            lines.append(word)
        return lines

    def _cut(self, word: str, width: float) -> int:
        """Where a word that is too long is broken: after a slash or the like, if one is near."""
        fits = bisect_right(range(1, len(word)), width, key=lambda end: self.width(word[:end]))
        joint = max(word.rfind(mark, 0, fits) for mark in "/_-.") + 1
        return max(1, joint if joint > fits / 2 else fits)


class Styles(NamedTuple):
    """A layout's type and ink."""

    layout: Layout
    title: Style
    plain: Style
    small: Style
    note: Style

    @classmethod
    def of(cls, layout: Layout) -> "Styles":
        plain = Style(layout.font_size, family=family_of(layout.typeface))
        small = plain._replace(size=0.875 * plain.size)
        return cls(layout, plain._replace(bold=True), plain, small, small._replace(colour=QUIET))

    @property
    def em(self) -> float:
        return self.plain.size

    def toned(self, colours: Bytes) -> Bytes:
        """(..., 3) colours as they are printed."""
        if self.layout.ink == "colour":
            return colours
        return (colours @ LUMA).round().astype(np.uint8)[..., None].repeat(3, axis=-1)

    def ink(self, colour: str, darker: bool = False) -> str:
        """darker : in grey, for a thin line on white paper"""
        strength = 0.6 if darker and self.layout.ink == "grey" else 1
        return "#" + (strength * self.toned(rgb(colour))).astype(np.uint8).tobytes().hex()


@lru_cache(20_000)
def _ems(word: str, bold: bool, family: str) -> float:
    checkpoint()
    if not word:
        return 0.0
    font = font_for(word, 1, bold, family)
    return text_to_path.get_text_width_height_descent(word, font, ismath=False)[0] + BEARINGS
