"""Fonts for whatever script a name is written in."""

import re
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

MAIN = "DejaVu Sans"  # comes with matplotlib, so figures are the same on every machine
# Also matplotlib's. It draws a box for any letter, and warns of that unless it was asked for.
LAST_RESORT = "Last Resort High-Efficiency"
# Control characters, and what XML and PDF cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def font_for(text: str, size: float, bold: bool) -> font_manager.FontProperties:
    found = {_family_with(letter) for letter in text.replace("\n", "")}
    others = sorted(found - {MAIN, ""}) + [LAST_RESORT] * ("" in found)
    # Few fonts of other scripts have a bold face.
    weight = "bold" if bold and not others else "normal"
    families = [MAIN, *others, "sans-serif"]
    return font_manager.FontProperties(family=families, weight=weight, size=size)


def missing_letters(text: str) -> set[str]:
    """Those that no installed font can draw."""
    return {letter for letter in text if letter.isprintable() and not _family_with(letter)}


@cache
def _family_with(letter: str) -> str:
    if ord(letter) in _letters_in(font_manager.findfont(MAIN)):
        return MAIN
    for path in _installed():
        if ord(letter) in _letters_in(path):
            # matplotlib's own list of fonts is made once, and misses those installed since.
            font_manager.fontManager.addfont(path)
            return FT2Font(path).family_name
    return ""


@cache
def _installed() -> list[str]:
    """Plain sans-serif TrueType first: it suits the main font, and PDF embeds it best."""

    def rank(path: str) -> tuple[bool, bool, bool, str]:
        name = path.lower()
        styled = any(word in name for word in ("bold", "italic", "oblique", "mono"))
        return styled, not name.endswith(".ttf"), "sans" not in name, name

    return sorted(font_manager.findSystemFonts(), key=rank)


@cache
def _letters_in(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):
        font = FT2Font(path)
        if font.scalable and "lastresort" not in font.family_name.lower().replace(" ", ""):
            return frozenset(font.get_charmap())
    return frozenset()
