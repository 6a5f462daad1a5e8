"""The options that decide how a source is read."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from patchlens.core.arrays import Shape
from patchlens.core.data import limits
from patchlens.core.errors import InputError
from patchlens.core.settings import Setting, check_settings, words


class NameSetting(Setting):
    """One of `words`, or free text that names something in the source."""

    def accepts(self, value: Any) -> bool:
        return isinstance(value, str) and bool(value)

    def describe(self) -> str:
        return " or ".join([*self.words, "a name"])

    def parse(self, text: str) -> str:
        return text.strip() or "auto"

    def format(self, value: Any) -> str:
        return str(value)


@dataclass(frozen=True)
class Reading:
    """shape : the working size as (height, width), or None for the pictures' usual size"""

    shape: Shape | None = None
    labels_from: str = Setting(
        "Labels from",
        "What names a picture's class: a table, its folder, the innermost folder, the text before "
        "the first number in its name, the first word of its name, or the text after the number.",
        words=words(
            "auto", "table", "folders", "subfolders", "names", "first-word", "last-words", "none"
        ),
    ).field("auto")
    groups_from: str = Setting(
        "Groups from",
        "What tells which pictures belong together and must stay on one side of a split: a table, "
        "sub-folders, names such as TRACK_FRAME, near copies, or nothing.",
        words=words("auto", "table", "folders", "names", "copies", "none"),
    ).field("auto")
    crop: str = Setting(
        "Crop",
        "Whether the boxes or landmarks in a table crop the pictures.",
        words=words("auto", "none"),
    ).field("auto")
    table: str = NameSetting(
        "Table", "The table to read, where a source holds several.", words=words("auto", "none")
    ).field("auto")
    label_column: str = NameSetting(
        "Label column", "The column or array that holds the labels.", words=words("auto")
    ).field("auto")
    picture_array: str = NameSetting(
        "Picture array", "The array that holds the pictures, in an array file.", words=words("auto")
    ).field("auto")
    stored_height: int | str = Setting(
        "Stored height",
        "The pictures' height, in an array file that holds a picture to a row.",
        int,
        1,
        words=words("auto"),
    ).field("auto")
    pixel_order: str = Setting(
        "Pixel order",
        "How an array file stores a picture. Change it if the pictures lie on their side.",
        words=words("auto", "rows", "columns"),
    ).field("auto")

    def __post_init__(self) -> None:
        check_settings(self)
        if self.shape is not None:
            object.__setattr__(self, "shape", _checked_shape(self.shape))


def _checked_shape(shape: Any) -> Shape:
    sides = list(shape) if hasattr(shape, "__iter__") else []
    if len(sides) != 2 or not all(
        isinstance(side, Integral) and 1 <= int(side) <= limits.WORKING_SIDE for side in sides
    ):
        raise InputError(
            "The working size (shape) must be a height and a width from 1 to the limit of "
            f"{limits.WORKING_SIDE}, not {shape!r}."
        )
    return int(sides[0]), int(sides[1])
