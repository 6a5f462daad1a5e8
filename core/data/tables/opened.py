"""A table that is itself the source: it holds pixels, or names pictures wherever they lie."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from patchlens.core.data.entries import Listing
from patchlens.core.data.folders.extras import without_masks
from patchlens.core.data.folders.listing import (
    SortedFiles,
    apply_patterns,
    list_pictures,
    sort_files,
)
from patchlens.core.data.folders.tree import (
    PAGE_OR_BOX,
    File,
    file_at,
    files_in_folder,
    in_natural_order,
    paths_of,
)
from patchlens.core.data.options import Reading
from patchlens.core.data.tables.finder import Finder
from patchlens.core.data.tables.lists import is_companion
from patchlens.core.data.tables.parsing import read_tables
from patchlens.core.data.tables.pixels import find_pixel_tables, list_pixel_tables
from patchlens.core.progress import track


def list_table(path: Path, reading: Reading, listing: Listing) -> None:
    folder, table = path.parent, file_at(path, path.name)

    @cache
    def below() -> list[File]:
        """The pictures in and below the table's folder. A large folder takes long to list."""
        scratch = Listing(listing.title)
        pictures = sort_files(files_in_folder(folder, scratch), Reading(), scratch).pictures
        return without_masks(pictures, scratch) if reading.extras == "auto" else pictures

    finder = cache(lambda: Finder((file.name for file in below()), {}))

    def is_picture(cell: str) -> bool:
        return bool(_file_named(cell, folder)) or finder().has("", cell)

    if tables := find_pixel_tables([table], is_picture, reading):
        list_pixel_tables(tables, reading, listing)
        return
    sheets = read_tables(table, lambda cell: bool(_file_named(cell, folder)), reading.encoding)
    cells = {cell for sheet in sheets for cell in sheet.files}
    files, aliases = {}, {}
    for cell in track(cells, "Listing files"):
        if found := _file_named(cell, folder):
            file, page = found
            files[file.name], aliases[cell] = file, file.name + page
    if not aliases or len(aliases) < len(cells):
        # The other cells may name pictures further down, or in another letter case.
        files |= {file.name: file for file in below()}
    beside = (file_at(each, each.name) for each in folder.glob("*.txt") if each != path)
    named = SortedFiles(in_natural_order(files.values()), [table, *filter(is_companion, beside)])
    listing.files += paths_of(named.pictures)
    apply_patterns(named, reading, listing)
    if reading.table == "auto":
        reading = replace(reading, table=table.name)
    list_pictures(named, reading, listing, aliases)


def _file_named(cell: str, folder: Path) -> tuple[File, str] | None:
    """The file at a cell's path from `folder`, and the page or box, such as #2, that follows it."""
    for written in (cell, PAGE_OR_BOX.sub("", cell)):
        location = name = os.path.join(folder, written.replace("\\", "/"))  # noqa: PTH118
        if os.path.isfile(location):  # noqa: PTH113 (pathlib raises for too long a name)
            with suppress(ValueError):  # on another drive
                name = os.path.relpath(location, folder)
            return file_at(location, name.replace(os.sep, "/")), cell.removeprefix(written)
    return None
