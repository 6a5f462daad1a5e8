"""Choices that several kinds of figure share, and what they mean in a study."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from patchlens.core.data.folders.tree import natural_key
from patchlens.core.errors import InputError
from patchlens.core.settings import Setting, TextSetting
from patchlens.core.study.study import Study
from patchlens.core.text import listed


class FileSetting(TextSetting):
    """The path of a file that the figure reads. A recipe keeps it relative to the figure."""


LABEL = TextSetting("Class", "The class to show.")
CLASSES = TextSetting("Classes", "The classes to show, with commas between them; by default all.")
ROWS = TextSetting(
    "Rows", "The classes that get a row of small images, with commas between them, or all."
)
PROTOTYPE = Setting(
    "Prototype",
    "Which prototype to show, counted through all the classes in turn.",
    int,
    1,
    words={"auto": None},
)
PROTOTYPES = TextSetting(
    "Prototypes", "Which of each class's prototypes to show, as in 1-3, 5; by default all that fit."
)
PICKED = TextSetting(
    "Single prototypes", "Only these, counted through all the classes as in the CSV: 2,5,11-14."
)
INPUT = FileSetting(
    "New pictures", "The file or folder that holds the picture; by default the open source."
)
PICTURE = TextSetting("Picture", "The picture to show, by its name in the source.")


def items(text: str) -> list[str]:
    """The parts of a list typed with commas. A part that holds a comma stands in quotes."""
    try:
        return [part for line in csv.reader([text], skipinitialspace=True) for part in line if part]
    except csv.Error as error:
        raise InputError(f"{text!r:.60} is not a list. Put commas between its parts.") from error


def pairs(text: str, names: Sequence[str], noun: str) -> dict[str, str]:
    """What a list such as "a=one, b=two" gives to each of `names`. A name may itself hold a "="."""
    found = {}
    for part in items(text):
        name = max((each for each in names if part.startswith(f"{each}=")), key=len, default=None)
        if name is None:
            raise InputError(
                f"{part!r:.80} does not start with a {noun} and =. "
                f"Choose from {listed(np.array(names))}."
            )
        found[name] = part[len(name) + 1 :]
    return found


def list_text(parts: Iterable[str]) -> str:
    """The text that `items` takes apart."""
    return ",".join(
        '"' + part.replace('"', '""') + '"' if re.search(r'^ |[,"\r\n]', part) else part
        for part in parts
    )


def class_named(label: str, classes: Sequence[Any]) -> Any:
    """The class of this name. For "" it is the first, or of two the one with positive scores."""
    if label == "":
        return classes[1] if len(classes) == 2 else classes[0]
    names = list(map(str, classes))  # a model that was trained in Python may have numbers
    if str(label) not in names:
        raise InputError(f"There is no class {label!r:.80}. Choose from {listed(np.array(names))}.")
    return classes[names.index(str(label))]


def classes_named(text: str, classes: Sequence[Any]) -> list[Any]:
    """The classes that a CLASSES choice lists; for "", all, in the order of every page."""
    names = [text] if text in classes else items(text)
    named = [class_named(name, classes) for name in dict.fromkeys(names)]
    return named or sorted(classes, key=lambda each: natural_key(str(each)))


def row_named(study: Study, name: str) -> int:
    row = study.row_of(name)
    if row is None:
        example = str(study.data.names[0])
        raise InputError(f"There is no picture {name!r:.200}. Give its name as in {example!r}.")
    return row


def numbers_named(text: str, count: int) -> list[int]:
    """The indices, from 0 to below `count`, that a list such as "1-3, 5" names; for "", all."""
    indices: set[int] = set()
    for part in items(text):
        found = re.fullmatch(r"(\d{1,9})\s*(?:[-–]\s*(\d{1,9}))?", part.strip())
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise InputError(f"{part!r:.40} is no number or range. Write them as in 1-3, 5.")
        indices.update(range(int(found[1]) - 1, min(count, int(found[2] or found[1]))))
    return sorted(indices) if items(text) else list(range(count))


def index_of(number: int, count: int, noun: str) -> int:
    """The index of something that people count from 1."""
    if number > count:
        raise InputError(f"There is no {noun} {number:,}. Choose from 1 to {count:,}.")
    return number - 1
