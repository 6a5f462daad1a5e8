"""Text measured and wrapped, so that no name is ever cut short."""

from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

from matplotlib.textpath import text_to_path

from patchlens.core.progress import checkpoint
from patchlens.viewer.figures.drawing.fonts import font_for, printable
from patchlens.viewer.figures.drawing.marks import INK, QUIET, Align, Block, Label

LEADING = 1.25  # of the font's size, from line to line
ASCENT = 0.95  # from the top of a line to its baseline
SPACE = 0.32
BEARINGS = 0.12  # matplotlib may measure the ink alone, without the room on either side
LONGEST_LINE = 1000  # letters; more fit on no sheet, and need no measuring


class Style(NamedTuple):
    size: float
    colour: str = INK
    bold: bool = False

    @property
    def line(self) -> float:
        return LEADING * self.size

    def width(self, text: str) -> float:
        words = printable(text).split(" ")
        ems = sum(_ems(word, self.bold) for word in words) + SPACE * (len(words) - 1)
        return self.size * ems

    def block(self, text: str, width: float, align: Align = "left") -> Block:
        """`text` on as many lines as it needs."""
        lines = self.wrapped(text, width)
        block = Block(width, len(lines) * self.line)
        x = {"left": 0, "center": width / 2, "right": width}[align]
        for place, line in enumerate(lines):
            block.put(Label(line, *self, align), x, place * self.line + ASCENT * self.size)
        return block

    def snug(self, text: str, most: float, align: Align = "left") -> Block:
        """The same, no wider than its longest line."""
        width = max(map(self.width, self.wrapped(text, most)), default=0)
        return self.block(text, width + 1e-6, align)

    def turned(self, text: str, length: float, align: Align = "center") -> Block:
        """Text that reads upwards, in a block of height `length`."""
        flat = self.block(text, length, align)
        block = Block(flat.height, length)
        for x, y, label in flat.marks():
            assert isinstance(label, Label)
            block.put(label._replace(turned=True), y, length - x)
        return block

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
    title: Style
    heading: Style
    plain: Style
    small: Style
    note: Style

    @classmethod
    def of(cls, size: float) -> "Styles":
        small = 0.875 * size
        title, heading = Style(1.125 * size, bold=True), Style(size, bold=True)
        return cls(title, heading, Style(size), Style(small), Style(small, QUIET))

    @property
    def em(self) -> float:
        return self.plain.size


@lru_cache(20_000)
def _ems(word: str, bold: bool) -> float:
    checkpoint()
    if not word:
        return 0.0
    font = font_for(word, 1, bold)
    return text_to_path.get_text_width_height_descent(word, font, ismath=False)[0] + BEARINGS
