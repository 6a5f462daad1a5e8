"""Find the picture that a table's cell names: by its path, or by an end that only it has."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from patchlens.core.data.folders.tree import PAGE_OR_BOX, PICTURE_SUFFIXES, split_name
from patchlens.core.data.vocabulary import folded, part_in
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
            if match.names and (not match.root or roots.isdisjoint(_folders_above(match.root)))
        }
        # Where different paths fit one picture, it goes to the path that fits best, if one does.
        claims: dict[str, dict[str, tuple[int, bool]]] = defaultdict(dict)
        for cell, (names, root) in matches.items():
            path = _written(cell)
            has_same_suffix = folded(names[0]).endswith(split_name(path)[2])
            claims[names[0]][path] = path.count("/") - root.count("/"), has_same_suffix
        found = {}
        for cell, (names, _) in matches.items():
            fits = claims[names[0]]
            own = fits[_written(cell)]
            if len(names) > 1 or sum(fit >= own for fit in fits.values()) == 1:
                found[cell] = names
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
            folder = folder.rpartition("/")[0]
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
        for root in _folders_above(path):
            ends = (form.removeprefix(root) for form in forms)
            for end in filter(self._by_ending.__contains__, ends):
                names = self._by_ending.get(f"/{scope}{end}", [])
                # Another computer may have kept the pictures in a folder of another name.
                if not root or (not names and ABSOLUTE.match(path) and self._is_gone(root)):
                    names = self._by_ending[end]
                    names = [name for name in names if folded(name).startswith(scope)]
                if root and (part := part_in(folder)):  # test/1.png is never train/1.png
                    names = [name for name in names if part_in(split_name(name)[0]) in ("", part)]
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
        homes = {name.rpartition("/")[0] for name in self._names}
        return {above.rstrip("/") for home in homes for above in _folders_above(f"{home}/.")}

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


def _normal(cell: str) -> str:
    return posixpath.normpath(cell.replace("\\", "/"))


def _folders_above(path: str) -> list[str]:
    """a/b/c gives "", a/ and a/b/. An absolute path is not below ""."""
    folders = [path[: slash.end()] for slash in re.finditer("/(?=.)", path)]
    return folders if ABSOLUTE.match(path) and not path.startswith("..") else ["", *folders]


def _written(cell: str) -> str:
    return _normal(folded(PAGE_OR_BOX.sub("", cell)))


def _start_of_name(path: str) -> str:
    """What all the ways of writing a picture's path have in common."""
    return folded(path).rpartition("/")[2].partition(".")[0].lstrip("0")
