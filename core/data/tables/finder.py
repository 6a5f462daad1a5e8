"""Find the picture that a table's cell names, however the path is written."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from patchlens.core.data.folders.tree import PAGE_OR_BOX, PICTURE_SUFFIXES, split_name
from patchlens.core.data.vocabulary import folded
from patchlens.core.progress import checkpoint


class Finder:
    def __init__(
        self, names: Iterable[str], aliases: Mapping[str, str], left_out: Sequence[str] = ()
    ) -> None:
        """
        names : the pictures' paths
        aliases : cells that are already known to mean one of them
        left_out : pictures that are there, but are not to be read
        """
        self._names, self._aliases = set(names), aliases
        self._left_out = Finder(left_out, aliases) if left_out else None

    def is_left_out(self, cell: str, folder: str) -> bool:
        return bool(self._left_out and self._left_out.find(cell, folder))

    def find(self, cell: str, folder: str) -> list[str]:
        """The pictures that `cell` may mean, in a table that lies in `folder`."""
        if not cell:
            return []
        if (name := f"{folder}/{cell}" if folder else cell) in self._names:
            return [name]
        path = self._aliases.get(cell) or posixpath.normpath(cell.replace("\\", "/"))
        for name in (posixpath.normpath(f"{folder}/{path}") if folder else path, path):
            if name in self._names:
                return [name]
        # Most cells that name no picture, such as a header's, are told without building the index.
        is_possible = _start_of_name(path) in self._starts
        found = self._search(folded(path), folded(self.scope(folder))) if is_possible else []
        if not found and PAGE_OR_BOX.search(cell):  # one of several boxes in a photo
            return self.find(PAGE_OR_BOX.sub("", cell), folder)
        return found

    def has(self, folder: str, cell: str) -> bool:
        return bool(self.find(cell, folder)) or self.is_left_out(cell, folder)

    def count(self, folder: str) -> int:
        """How many pictures a table in `folder` speaks of."""
        scope = self.scope(folder)
        return sum(name.startswith(scope) for name in self._names)

    def scope(self, folder: str) -> str:
        """What a table speaks of: the nearest folder around it with pictures, ending in "/"."""
        while folder and folder not in self._folders:
            folder = folder.rpartition("/")[0]
        return f"{folder}/" if folder else ""

    def _search(self, path: str, scope: str) -> list[str]:
        """Pictures whose path ends as `path` does, or else whose whole path is the end of it."""
        found = [name for name in self._by_ending.get(path, ()) if folded(name).startswith(scope)]
        rest = path
        while not found and (rest := rest.partition("/")[2]):
            found = self._by_ending.get(f"/{scope}{rest}", [])
        _, _, suffix = split_name(path)
        if not found and suffix in PICTURE_SUFFIXES:  # converted since the table was made
            return self._search(path.removesuffix(f".{suffix}"), scope)
        if not found and path.startswith("0") and path.isdigit() and path != "0":
            return self._search(path.lstrip("0") or "0", scope)
        return sorted(found)

    @cached_property
    def _starts(self) -> set[str]:
        return {_start_of_name(name) for name in self._names}

    @cached_property
    def _folders(self) -> set[str]:
        folders = {name.rpartition("/")[0] for name in self._names}
        for folder in list(folders):
            while folder := folder.rpartition("/")[0]:
                folders.add(folder)
        return folders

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


def _start_of_name(path: str) -> str:
    """What all the ways of writing a picture's path have in common."""
    return folded(path).rpartition("/")[2].partition(".")[0].lstrip("0")
