"""Finds the installed fonts for a typeface, and for the letters that it lacks.

matplotlib falls back only to the families that it is given. Without this search, a class name in
Japanese or Thai would be drawn as boxes, although the system has a font for it.
"""

import re
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from patchlens.core.errors import InputError
from patchlens.viewer.figures.layout import TYPEFACES

MAIN = "DejaVu Sans"  # comes with matplotlib, so figures are the same on every machine
# This comes with matplotlib too, and draws a box for any letter. Naming it prevents a warning.
LAST_RESORT = "Last Resort High-Efficiency"
# Control characters, and what XML and PDF cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def family_of(typeface: str) -> str:
    """The first of the typeface's fonts that is installed."""
    families, installed = TYPEFACES[typeface], font_manager.get_font_names()
    for family in families:
        if family in installed:
            return family
    raise InputError(f"{' or '.join(families)} is not installed. Choose another typeface.")


def font_for(text: str, size: float, bold: bool, family: str) -> font_manager.FontProperties:
    found = {_family_with(letter) for letter in text.replace("\n", "")}
    others = sorted(found - {MAIN}, key=lambda family: (family == LAST_RESORT, family))
    # Few fonts of other scripts have a bold face.
    weight = "bold" if bold and not others else "normal"
    families = list(dict.fromkeys([family, MAIN, *others, "sans-serif"]))
    return font_manager.FontProperties(family=families, weight=weight, size=size)


def missing_letters(text: str) -> set[str]:
    """The letters that no installed font can draw."""
    return {each for each in text if each.isprintable() and _family_with(each) == LAST_RESORT}


@cache
def _family_with(letter: str) -> str:
    if ord(letter) in _letters_in(font_manager.findfont(MAIN)):
        return MAIN
    for path in _installed():
        if ord(letter) in _letters_in(path):
            # matplotlib's own list of fonts is made once, and misses those installed since.
            font_manager.fontManager.addfont(path)
            return FT2Font(path).family_name
    return LAST_RESORT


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
