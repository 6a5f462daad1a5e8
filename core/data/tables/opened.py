"""A table that is itself the source: it holds pixels, or names pictures wherever they lie."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from patchlens.core.data.entries import Listing
from patchlens.core.data.folders.layout import CONTAINERS
from patchlens.core.data.folders.listing import (
    SortedFiles,
    apply_patterns,
    finish,
    label,
    sort_files,
)
from patchlens.core.data.folders.masks import find_masks
from patchlens.core.data.folders.tree import (
    PAGE_OR_BOX,
    File,
    file_at,
    files_in_folder,
    in_natural_order,
    paths_of,
)
from patchlens.core.data.options import Reading
from patchlens.core.data.pictures.files import add_files
from patchlens.core.data.tables.finder import Finder
from patchlens.core.data.tables.lists import is_companion
from patchlens.core.data.tables.parsing import read_tables
from patchlens.core.data.tables.pixels import find_pixel_tables, list_pixel_tables
from patchlens.core.data.vocabulary import plain
from patchlens.core.errors import InputError
from patchlens.core.progress import track

Named = dict[str, tuple[File, str] | None]  # for each cell, what `_file_named` gives


def list_table(path: Path, reading: Reading, listing: Listing) -> None:
    folder, table = path.parent, file_at(path, path.name)

    @cache
    def below() -> list[File]:
        """The pictures in and below the table's folder. A large folder takes long to list."""
        scratch = Listing(listing.title)
        pictures = sort_files(files_in_folder(folder, scratch), Reading(), scratch).pictures
        masks = find_masks(pictures) if reading.extras == "auto" else {}
        return [file for file in pictures if file.name not in masks]

    finder = cache(lambda: Finder((file.name for file in below()), {}))

    def is_picture(cell: str) -> bool:
        return bool(_file_named(cell, folder, folder)) or finder().has("", cell)

    if tables := find_pixel_tables([table], is_picture, reading):
        list_pixel_tables(tables, reading, listing)
        return
    named = _files_named(path, folder, reading)
    if not any(named.values()) and not below():
        named = _files_beside(path, reading, listing)
    files = {found[0].name: found[0] for found in named.values() if found}
    if not files or not all(named.values()):
        # The other cells may name pictures further down, or in another letter case.
        files |= {file.name: file for file in below()}
    lists = (file_at(each, each.name) for each in folder.glob("*.txt") if each != path)
    found = SortedFiles(in_natural_order(files.values()), [table, *filter(is_companion, lists)])
    listing.files += paths_of(found.pictures)
    apply_patterns(found, reading, listing)
    if reading.table == "auto":
        reading = replace(reading, table=table.name)
    if reading.labels_from == "defects":
        raise InputError(f"{listing.title} is a table, and marks no defects. Open its folder.")
    add_files(found.pictures, reading, listing)
    aliases = {cell: each[0].name + each[1] for cell, each in named.items() if each}
    finder_of_rows = Finder((entry.name for entry in listing.entries), aliases, found.left_out)
    label(found.tables, finder_of_rows, reading, listing, only_listed=True)
    finish(listing, reading)


def _files_named(path: Path, start: Path, reading: Reading) -> Named:
    """What the table's cells name, as paths from the folder `start`."""
    find = partial(_file_named, start=start, folder=path.parent)
    sheets = read_tables(file_at(path, path.name), lambda cell: bool(find(cell)), reading.encoding)
    cells = {cell for sheet in sheets for cell in sheet.files}
    return {cell: find(cell) for cell in track(cells, "Listing files")}


def _files_beside(path: Path, reading: Reading, listing: Listing) -> Named:
    """For a table in a folder of its own, whose paths start one folder up, or in ../images."""
    above = path.parent.parent
    starts = [above, *(each for each in above.glob("*/") if plain(each.name) in CONTAINERS)]
    found = {start: _files_named(path, start, reading) for start in starts}
    starts = [start for start in starts if any(found[start].values())]
    if len(starts) != 1:
        return {}
    where = ".." if starts[0] == above else f"../{starts[0].name}"
    listing.notes.append(f"The paths in {listing.title} were followed from the folder {where}.")
    return found[starts[0]]


def _file_named(cell: str, start: Path, folder: Path) -> tuple[File, str] | None:
    """The file at a cell's path from `start`, and the page or box, such as #2, that follows it.

    folder : the table's, from which the file is named
    """
    for written in (cell, PAGE_OR_BOX.sub("", cell)):
        location = name = os.path.join(start, written.replace("\\", "/"))  # noqa: PTH118
        if os.path.isfile(location):  # noqa: PTH113 (pathlib raises for too long a name)
            with suppress(ValueError):  # on another drive
                name = os.path.relpath(location, folder)
            return file_at(location, name.replace(os.sep, "/")), cell.removeprefix(written)
    return None
