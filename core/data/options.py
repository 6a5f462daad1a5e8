"""The options that decide how a source is read."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from numbers import Integral
from typing import Any, NamedTuple

from patchlens.core.arrays import Shape
from patchlens.core.data import limits
from patchlens.core.data.folders.patterns import PatternSetting
from patchlens.core.errors import InputError
from patchlens.core.settings import Setting, check_settings, declared, words

# The options that change pixels, which a model keeps. The others apply to one source only.
PIXEL_OPTIONS = (
    "crop",
    "annotations",
    "value_range",
    "channels",
    "picture_axis",
    "channel_axis",
    "stored_height",
    "stored_width",
    "pixel_order",
)

# Values of `value_range` for an estimator that was fitted on bare arrays. With the first, no
# picture is scaled. With the second, only uint8 and uint16 pictures are.
UNSCALED, SCALED_BY_TYPE = "unscaled", "by-type"


@dataclass(frozen=True)
class NameSetting(Setting):
    """One of `words`, or free text.

    form : describes that text, in help texts and errors
    is_valid : checks that text. It may raise an error in place of returning false.
    """

    form: str = "a name"
    is_valid: Callable[[str], object] = bool

    def accepts(self, value: Any) -> bool:
        try:
            return isinstance(value, str) and bool(value in self.words or self.is_valid(value))
        except (LookupError, ValueError):
            return False

    def describe(self) -> str:
        return " or ".join([*self.words, self.form])

    def parse(self, text: str) -> str:
        self.check(self.label, value := text.strip() or "auto")
        return value

    def format(self, value: Any) -> str:
        return str(value)


def parse_ranges(text: str) -> list[tuple[float, float]]:
    """From LOW,HIGH, or from LOW,HIGH;LOW,HIGH for integers and then for floats."""
    pairs = (map(float, part.split(",")) for part in text.split(";", 1))
    ranges = [(low, high) for low, high in pairs]
    if not all(-inf < low < high < inf for low, high in ranges):
        raise ValueError(f"{text} is not a range")
    return ranges


@dataclass(frozen=True)
class Reading:
    """shape : the working size as (height, width), or None for the pictures' usual size"""

    shape: Shape | None = None
    labels_from: str = Setting(
        "Labels from",
        "What names a picture's class: a table, its folder, the innermost folder, the text before "
        "the first number in its name, the first word of its name, or the text after the number. "
        "With defects, whole photos are good if their annotation or mask is empty.",
        words=words(
            "auto",
            "table",
            "folders",
            "subfolders",
            "names",
            "first-word",
            "last-words",
            "defects",
            "none",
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
        "Whether the boxes or landmarks in a table or in annotations crop the pictures.",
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
        "The pictures' height, in an array file that holds one picture in each row.",
        int,
        1,
        words=words("auto"),
    ).field("auto")
    pixel_order: str = Setting(
        "Pixel order",
        "How an array file stores a picture. Change it if the pictures lie on their side.",
        words=words("auto", "rows", "columns"),
    ).field("auto")
    stored_width: int | str = Setting(
        "Stored width",
        "The pictures' width in an array file. With the height, it tells the array's axes apart.",
        int,
        1,
        words=words("auto"),
    ).field("auto")
    picture_axis: str = Setting(
        "Picture axis",
        "The axis of an array that counts the pictures, or none if an array is one picture.",
        words=words("auto", "first", "last", "none"),
    ).field("auto")
    channel_axis: str = Setting(
        "Channel axis",
        "Whether an array stores a picture's channels first (plane after plane) or last.",
        words=words("auto", "first", "last"),
    ).field("auto")
    channels: str = NameSetting(
        "Channels",
        "The channels to use, counted from 1: one as grey, or up to three as red, green and blue. "
        "mean averages all of them, rgba takes a fourth as opacity, and separate takes each page "
        "of a TIFF as a picture.",
        words=words("auto", "mean", "rgba", "separate"),
        form="up to three numbers, as in 4,2,1",
        is_valid=re.compile(r"[1-9]\d{0,4}(, ?[1-9]\d{0,4}){0,2}").fullmatch,
    ).field("auto")
    value_range: str = NameSetting(
        "Value range",
        "The stored values that become black and white, in pictures of more than 8 bits.",
        words=words("auto", "8-bit", "16-bit", "per-picture"),
        form="LOW,HIGH",
        is_valid=lambda text: text in (UNSCALED, SCALED_BY_TYPE) or parse_ranges(text),
    ).field("auto")
    annotations: str = Setting(
        "Annotations",
        "The format of the files that mark objects in the photos. Each object becomes a picture.",
        words=words("auto", "voc", "coco", "cvat", "yolo", "labelme", "none"),
    ).field("auto")
    drawn_on: str = Setting(
        "Drawn on",
        "Whether annotations were drawn on the upright photo, or on its pixels as they are stored, "
        "before its EXIF tag turns them.",
        words=words("auto", "upright", "stored"),
    ).field("auto")
    extras: str = Setting(
        "Extras",
        "Masks beside their photos and small folders of figures are left out, unless this is keep.",
        words=words("auto", "keep"),
    ).field("auto")
    include: tuple[str, ...] = PatternSetting(
        "Include", "Read only the pictures whose path fits one of these patterns."
    ).field(())
    exclude: tuple[str, ...] = PatternSetting(
        "Exclude", "Skip the files and folders whose path fits one of these patterns."
    ).field(())
    encoding: str = NameSetting(
        "Encoding",
        "The encoding of tables, and of the names in a zip.",
        words=words("auto"),
        form="an encoding such as cp932 or gbk",
        is_valid="a".encode,
    ).field("auto")

    def __post_init__(self) -> None:
        for name in ("include", "exclude"):
            if isinstance(patterns := getattr(self, name), str):
                patterns = declared(self)[name].parse(patterns)
            if isinstance(patterns, tuple | list | None):
                object.__setattr__(self, name, tuple(patterns or ()))
        check_settings(self)
        if self.shape is not None:
            object.__setattr__(self, "shape", _checked_shape(self.shape))


def pixel_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `options` that change pixels, which a model keeps."""
    kept = {name: options[name] for name in PIXEL_OPTIONS if name in options}
    return kept | {"crop": "none"} if options.get("labels_from") == "defects" else kept


class Alternative(NamedTuple):
    """Another way to read a source: a reading option, its value as typed, and what it gives."""

    option: str
    value: str
    meaning: str

    def __str__(self) -> str:
        return f"--{self.option.replace('_', '-')} {shlex.quote(self.value)}: {self.meaning}"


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
