"""What may say which pictures belong together: a source's clues, and the parts of names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from posixpath import basename
from typing import Literal, NamedTuple, Self

import numpy as np

from patchlens.core.base.scheme import GROUP_SOURCES, GroupSource

ROBOFLOW = re.compile(r"(.+?)(?:_[a-zA-Z]{3,4})?\.rf\.[0-9a-zA-Z]{6,}\.")  # name_jpg.rf.HASH.jpg
SUFFIX = re.compile(r"\.[^.]*$")
LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
WORD, NUMBER = re.compile(r"[^\W_]+"), re.compile(r"\d+")
# Any one word or number, and the usual runs of words.
NUMBER_SLICES = [*((index, index + 1) for index in range(10)), (-1, None), (-2, -1)]
WORD_SLICES = [*NUMBER_SLICES, (0, 2), (0, -1), (1, None), (0, None)]
BREAK = 8  # a gap of this many usual steps between frame numbers starts another recording
FOLDER_SLICES = [(-1, None), (-2, -1)]
GIVEN, COPIES = "pictures that the source marks as related", "copies of one picture"
SHARED = {"folders": "pictures in one sub-folder", "names": "pictures with related names"}


class Clue(NamedTuple):
    """What a source says or suggests about groups: a value for each picture, or "".

    role : how far it is trusted. "stated" and "subject" give whole groups. A "photo" stays
        together, but may be part of a larger group. A "guess" is used unless the pictures refute
        it, and a "column" of other identifiers only if they confirm it.
    """

    sources: tuple[GroupSource, ...]
    role: Literal["stated", "subject", "photo", "guess", "column"]
    values: Sequence[str]
    meaning: str = GIVEN  # what one of its groups is
    title: str = ""  # what a note calls it
    may_be_condition: bool = False  # a "session" may be a camera setting that all objects share


@dataclass(frozen=True)
class Clues:
    """All of a source's clues, the most trusted first.

    search : what else may tie pictures. With "all", that includes any part of their names.
    names : the pictures that the clues' values belong to
    """

    found: tuple[Clue, ...] = ()
    search: Literal["all", "copies", "nothing"] = "all"
    names: Sequence[str] = ()

    @property
    def sources(self) -> tuple[GroupSource, ...]:
        """What is likely to tie pictures, as far as can be told without reading them."""
        named = {source for clue in self.found if clue.role != "column" for source in clue.sources}
        if self.search != "nothing":
            named.add("copies")
        return tuple(source for source in GROUP_SOURCES if source in named)

    def of_names(self, names: Sequence[str]) -> Self:
        """The clues of the pictures that could be read."""
        if not self.found or names == self.names:
            return self
        row_of = {name: row for row, name in enumerate(self.names)}
        rows = [row_of[name] for name in names]
        found = (clue._replace(values=[clue.values[row] for row in rows]) for clue in self.found)
        return replace(self, found=tuple(found), names=names)


def original_of(name: str) -> str:
    """The stem of the photo that Roboflow made this picture from, or ""."""
    found = ".rf." in name and ROBOFLOW.match(basename(name))
    return found[1] if found else ""


def name_parts(names: Sequence[str]) -> Iterator[tuple[GroupSource, list[str], list[str]]]:
    """Each part that some names share and others do not: its values, and the names without it."""
    stems = [original_of(name) or SUFFIX.sub("", basename(name)) for name in names]
    tokens: list[tuple[GroupSource, list[list[str]], Sequence[tuple[int, int | None]]]] = [
        ("folders", [name.split("/")[:-1] for name in names], FOLDER_SLICES),
        ("names", [*map(WORD.findall, stems)], WORD_SLICES),
        ("names", [*map(NUMBER.findall, stems)], NUMBER_SLICES),
    ]
    seen = set()
    for source, lists, slices in tokens:
        lengths = set(map(len, lists))
        # In names of few words, many slices are the same.
        distinct = {tuple(range(n)[slice(*ends)] for n in lengths): ends for ends in slices}
        for start, stop in distinct.values():
            values = ["_".join(each[start:stop]) for each in lists]
            if 1 < len(set(values)) < len(values) and (key := hash(tuple(values))) not in seen:
                seen.add(key)
                rest = [
                    name.replace(value, "", 1) for name, value in zip(names, values, strict=True)
                ]
                yield source, values, rest
    if runs := _runs(stems):
        yield "names", runs, [LAST_NUMBER.sub("", name) for name in names]


def _runs(stems: list[str]) -> list[str]:
    """The run that each stem's last number belongs to. Empty, unless long gaps divide them."""
    numbers = [float((NUMBER.findall(stem) or ["0"])[-1][-15:]) for stem in stems]
    distinct, inverse = np.unique(numbers, return_inverse=True)
    steps = np.diff(distinct)
    if not len(steps) or not (is_break := steps > BREAK * np.median(steps)).any():
        return []
    return [*map(str, np.cumsum([0, *is_break])[inverse])]
