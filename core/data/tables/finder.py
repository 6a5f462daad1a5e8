"""Find the picture that a table's cell names: by its path, or by an end that only it has."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from patchlens.core.data.folders.pairing import paired_by_name
from patchlens.core.data.folders.tree import (
    PAGE_OR_BOX,
    PICTURE_SUFFIXES,
    folder_of,
    folders_above,
    split_name,
    stem_of,
)
from patchlens.core.data.tables.parsing import SourceTable
from patchlens.core.data.vocabulary import folded, part_in, words_in
from patchlens.core.progress import checkpoint, track

ABSOLUTE = re.compile(r"/|~/|[a-z]:/|file:/|\.\./", re.IGNORECASE)  # or above the table's folder


class Match(NamedTuple):
    names: list[str]
    root: str = ""  # the start of the cell's path that the pictures' paths do not have


class Finder:
    def __init__(
        self, names: Iterable[str], aliases: Mapping[str, str], left_out: Sequence[str] = ()
    ) -> None:
        """
        names : the pictures' paths
        aliases : cells that are already known to mean one of them
        left_out : pictures that are there, but are not to be read
        """
        self.left_out, self._aliases = set(left_out), aliases
        self._names = self.left_out.union(names)
        self.caution = ""  # set by `find_all` if it found pictures by their file names alone

    def find(self, cell: str, folder: str) -> list[str]:
        """The pictures that `cell` may mean, in a table that lies in `folder`."""
        return self._match(cell, folder).names

    def find_all(self, cells: Sequence[str], folder: str) -> list[list[str]]:
        """As `find`, for a whole column. The other rows show where a cell's own picture is lost."""
        paths = [f"{folder}/{cell}" if folder else cell for cell in cells]
        if self._names.issuperset(paths):
            return [[path] for path in paths]
        matches = {cell: self._match(cell, folder) for cell in track(cells, "Reading the table")}
        roots = {root for names, root in matches.values() if names}
        # If /data/day1/a.png is day1/a.png here, then /data/day2/b.png is not b.png.
        matches = {
            cell: match
            for cell, match in matches.items()
            if match.names and (not match.root or roots.isdisjoint(_roots(match.root)))
        }
        # Where different paths fit one picture, it goes to the path that fits best, if one does.
        claims: dict[str, dict[str, tuple[int, bool]]] = defaultdict(dict)
        for cell, (names, root) in matches.items():
            path = _written(cell)
            has_same_suffix = folded(names[0]).endswith(split_name(path)[2])
            claims[names[0]][path] = path.count("/") - root.count("/"), has_same_suffix
        found = {}
        for cell, (names, root) in matches.items():
            fits = claims[names[0]]
            shared_folders, _ = own = fits[_written(cell)]
            if len(names) > 1 or sum(fit >= own for fit in fits.values()) == 1:
                found[cell] = names
                if root and not shared_folders and folder_of(names[0]) != folder:
                    self.caution = paired_by_name(f"the table's {cell}", folder_of(names[0]))
        return [found.get(cell, []) for cell in cells]

    def has(self, folder: str, cell: str) -> bool:
        return bool(self.find(cell, folder))

    def count(self, folder: str) -> int:
        """How many pictures a table in `folder` describes."""
        scope = self.scope(folder)
        return sum(name.startswith(scope) for name in self._names - self.left_out)

    def scope(self, folder: str) -> str:
        """What a table describes: the nearest folder around it with pictures, ending in "/"."""
        while folder and folder not in self._folders:
            folder = folder_of(folder)
        return f"{folder}/" if folder else ""

    def _match(self, cell: str, folder: str) -> Match:
        if (name := f"{folder}/{cell}" if folder else cell) in self._names:
            return Match([name])
        path = self._aliases.get(cell) or _normal(cell)
        if (name := posixpath.normpath(posixpath.join(folder, path))) in self._names:
            return Match([name])
        if "/" in path and path in self._names:
            return Match([path])
        # Most cells that name no picture, such as a header's, are told without building the index.
        if cell and _start_of_name(path) in self._starts:
            match = self._search(folded(path), folded(self.scope(folder)))
            if match.names:
                return match
        if PAGE_OR_BOX.search(cell):  # one of several boxes in a photo
            return self._match(PAGE_OR_BOX.sub("", cell), folder)
        return Match([])

    def _search(self, path: str, scope: str) -> Match:
        """The pictures in `scope` that share the longest end with `path`."""
        folder, stem, suffix = split_name(path)
        forms = [path]
        if suffix in PICTURE_SUFFIXES:  # it may have been converted since the table was made
            forms.append(path.removesuffix(f".{suffix}"))
        if forms[-1].isdigit():
            forms.append(stem.lstrip("0") or "0")
        for root in _roots(path):
            ends = (form.removeprefix(root) for form in forms)
            for end in filter(self._by_ending.__contains__, ends):
                names = self._by_ending.get(f"/{scope}{end}", [])
                # Another computer may have kept the pictures in a folder of another name.
                if not root or (not names and ABSOLUTE.match(path) and self._is_gone(root)):
                    names = self._by_ending[end]
                    names = [name for name in names if folded(name).startswith(scope)]
                if root and (part := part_in(folder)):  # test/1.png is never train/1.png
                    names = [name for name in names if part_in(folder_of(name)) in ("", part)]
                if names:
                    return Match(sorted(set(names) - self.left_out or names), root)
        return Match([])

    def _is_gone(self, root: str) -> bool:
        return root.rstrip("/").rpartition("/")[2] not in self._folder_names

    @cached_property
    def _starts(self) -> set[str]:
        return {_start_of_name(name) for name in self._names}

    @cached_property
    def _folders(self) -> set[str]:
        homes = set(map(folder_of, self._names))
        return homes.union(*map(folders_above, homes))

    @cached_property
    def _folder_names(self) -> set[str]:
        return {folded(folder).rpartition("/")[2] for folder in self._folders} - {""}

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        """Every end of every path, with and without the suffix. A whole path also starts with /."""
        index = defaultdict(list)
        for name in self._names:
            checkpoint()
            path = "/" + folded(name)
            folder, stem, suffix = split_name(path)
            page = suffix.partition("#")[2]
            forms = {path, path.removesuffix(f"#{page}"), f"{folder}/{stem}"}
            if stem.isdigit():  # spreadsheets drop leading zeros
                forms.add(f"{folder}/{stem.lstrip('0') or 0}")
            for ending in forms:
                while ending:
                    index[ending].append(name)
                    ending = ending.partition("/")[2]
        return index


def told_apart(
    found: list[list[str]],
    table: SourceTable,
    labels: Sequence[str | None],
    splits: Sequence[str | None],
) -> list[list[str]]:
    """Each row's pictures, in the folder of its label, of its split, or of the table's name."""
    if all(len(names) < 2 for names in found):
        return found
    found = [
        [name for name in names if folded(f"/{label}/") in folded(f"/{name}")] or names
        for names, label in zip(found, labels, strict=True)
    ]
    parts = [part_in(split or stem_of(table.name)) or table.side for split in splits]
    by_split = [
        [name for name in names if part_in(folder_of(name)) == part] if part else names
        for names, part in zip(found, parts, strict=True)
    ]
    found = _if_needed(by_split, found)
    title = _phrase(stem_of(table.name))

    @cache
    def mentions(folder: str) -> int:
        """How much of a path is in the table's name, as day 2 is in "labels of day 2.csv"."""
        return sum(_phrase(part) in title for part in folder.split("/"))

    most = max((mentions(folder_of(name)) for names in found for name in names), default=0)
    by_title = [[name for name in own if mentions(folder_of(name)) == most] for own in found]
    return _if_needed(by_title, found)


def _if_needed(narrowed: list[list[str]], found: list[list[str]]) -> list[list[str]]:
    """What one row needs holds for all, or the row of a lost picture would go to its namesake."""
    pairs = zip(narrowed, found, strict=True)
    return narrowed if any(0 < len(kept) < len(names) for kept, names in pairs) else found


def _phrase(name: str) -> str:
    return f" {' '.join(words_in(name))} "


def _normal(cell: str) -> str:
    return posixpath.normpath(cell.replace("\\", "/"))


def _roots(path: str) -> list[str]:
    """a/b/c gives "", a/ and a/b/. An absolute path is not below ""."""
    folders = [path[: slash.end()] for slash in re.finditer("/(?=.)", path)]
    return folders if ABSOLUTE.match(path) and not path.startswith("..") else ["", *folders]


def _written(cell: str) -> str:
    return _normal(folded(PAGE_OR_BOX.sub("", cell)))


def _start_of_name(path: str) -> str:
    """What all the ways of writing a picture's path have in common."""
    return folded(path).rpartition("/")[2].partition(".")[0].lstrip("0")
