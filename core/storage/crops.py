"""A source's photos, cropped into a folder that opens as a source itself."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from itertools import count
from math import inf
from pathlib import Path
from typing import NamedTuple

from patchlens.core.data.aligning import align
from patchlens.core.data.dataset import ORIGIN_COLUMN, Skipped
from patchlens.core.data.entries import Entry, Listing, refusing
from patchlens.core.data.folders.tree import PICTURE_SUFFIXES, file_at, split_name
from patchlens.core.data.loading import list_source, read_listing, usual_shape
from patchlens.core.data.options import Reading
from patchlens.core.data.originals import file_of
from patchlens.core.data.sources import no_pictures
from patchlens.core.data.tables.finder import Finder
from patchlens.core.data.tables.parsing import read_tables
from patchlens.core.errors import InputError
from patchlens.core.prepare.alignment import Match
from patchlens.core.prepare.box import Box, rounded
from patchlens.core.progress import track
from patchlens.core.storage.atomic import DRAFT_PREFIX, atomic_files, finish_moving
from patchlens.core.storage.png_files import png_names, save_png
from patchlens.core.storage.tables import save_table

TABLE = "boxes.csv"
BOX_COLUMNS = tuple(f"source_{side}" for side in ("x", "y", "width", "height", "angle"))
COLUMNS = ("file", "label", "group", "split", "source", *BOX_COLUMNS, "score", "poor", "exclude")
ELSEWHERE = "Choose a new or empty folder that lies apart from the originals."


class Crop(NamedTuple):
    file: str  # within the folder that is written
    entry: Entry  # with the box that was cut
    match: Match | None

    @property
    def is_poor(self) -> bool:
        return self.match is not None and self.match.poor


class Aligned(NamedTuple):
    crops: list[Crop]  # the poor matches come first, starting with the worst
    skipped: list[Skipped]
    backup: str  # the name under which an earlier, edited table is kept, or ""


def write_crops(
    source: str,
    folder: Path,
    reading: Reading,
    references: Sequence[tuple[str, Box]] = (),
    crop: Box | None = None,
) -> Aligned:
    """Cut out what `references` mark, or else `crop`, or else the boxes of the source's table.

    An earlier result in `folder` is replaced only once the new one is complete.

    references : (a picture's path or its name in the source, box)
    """
    listing = list_source(source, reading)
    marked = [(reference_entry(text, listing), box) for text, box in references]
    outside = [entry for entry, _ in marked if entry not in listing.entries]
    earlier = _earlier_crops(folder, source, listing.entries + outside)
    if not (marked or crop or any(entry.box for entry in listing.entries)):
        raise InputError(
            f"Nothing says where to cut {listing.title}. Give --reference and --box, a --box "
            "alone, or a table with boxes or landmarks."
        )
    found = align(listing.entries + outside, [(e.name, box) for e, box in marked]) if marked else ()
    outcomes = {entry.name: outcome for entry, outcome in found}
    groups_from = _settle_groups(listing, reading)

    crops = list(_crops(listing, outcomes, crop))
    sized = [replace(entry, box=box) for entry, box in marked] or [each.entry for each in crops]
    shape = reading.shape or usual_shape(sized)
    crops.sort(key=lambda each: each.match.score if each.match and each.is_poor else inf)
    written = []
    with atomic_files(folder, earlier) as draft:
        backup = _back_up_edited_table(folder, earlier, draft)
        for each in track(crops, "Writing crops"):
            try:
                pixels = each.entry.picture.read(each.entry.box, shape)
            except InputError as error:
                listing.skip(each.entry.name, str(error))
            else:
                save_png(pixels, draft / each.file)
                written.append(each)
        if not written:
            raise no_pictures(listing)
        header = [*COLUMNS, "groups_from"]
        if any(each.entry.origin for each in written):
            header.append(ORIGIN_COLUMN)
        rows = ((*_row(each), groups_from, each.entry.origin)[: len(header)] for each in written)
        save_table(draft / TABLE, header, rows)
        # The table gets the time of the first crop, so a later time shows that it was edited.
        first = (draft / written[0].file).stat()
        os.utime(draft / TABLE, ns=(first.st_atime_ns, first.st_mtime_ns))
    return Aligned(written, listing.skipped, backup)


def _back_up_edited_table(folder: Path, earlier: Sequence[str], draft: Path) -> str:
    """Copy the earlier table into `draft` if a person has edited it. Returns the copy's name."""
    times = {name: (folder / name).stat().st_mtime_ns for name in earlier}
    if times.pop(TABLE, 0) <= max(times.values(), default=0):
        return ""
    names = (f"{TABLE}.{number}.bak" for number in count(1))
    backup = next(name for name in names if not (folder / name).exists())
    shutil.copyfile(folder / TABLE, draft / backup)
    return backup


def reference_entry(text: str, listing: Listing) -> Entry:
    """The picture that a path, or a name within the source, means. It may lie outside."""
    path = os.path.realpath(text)
    if os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a name that is too long)
        for entry in listing.entries:
            if (file := file_of(entry)) and os.path.samefile(file, path):  # noqa: PTH121
                return entry
        # An absolute path cannot clash with a name within the source.
        return replace(list_source(text).entries[0], name=path, label="")
    entries = {entry.name: entry for entry in listing.entries}
    names = Finder(entries, {}).find(text, "")
    if len(names) > 1:
        raise InputError(f"The reference {text} could mean {names[0]} or {names[1]}. Say which.")
    if not names:
        raise InputError(f"The reference {text} is no file, nor a picture in {listing.title}.")
    return entries[names[0]]


def _earlier_crops(folder: Path, source: str, originals: Sequence[Entry]) -> list[str]:
    """The files of an earlier run in `folder`. A folder with other pictures is refused."""
    real, root = (Path(os.path.realpath(os.path.expanduser(p))) for p in (folder, source))  # noqa: PTH111
    homes = {os.path.dirname(file) for entry in originals if (file := file_of(entry))}  # noqa: PTH120
    places = [root, *(Path(os.path.realpath(home)) for home in homes)]
    if real.is_relative_to(root) or any(place.is_relative_to(real) for place in places):
        raise InputError(f"The crops would lie among the originals in {folder}. {ELSEWHERE}")
    with refusing(str(folder), ELSEWHERE):
        if folder.is_file():
            raise InputError(f"{folder} is a file. {ELSEWHERE}")
        finish_moving(folder)
        ours = _listed_in(folder / TABLE)
        found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    found = {name: path for name, path in found.items() if not name.startswith(DRAFT_PREFIX)}
    for name, path in found.items():
        # On a memory stick or a share, macOS puts a ._x.png beside each x.png.
        is_picture = split_name(name)[2].lower() in PICTURE_SUFFIXES and path.name[:2] != "._"
        if path.is_symlink() or (is_picture and name not in ours):
            raise InputError(f"{folder} already holds {name}. {ELSEWHERE}")
    return [name for name in found if name == TABLE or (name in ours and "/" in name)]


def _listed_in(table: Path) -> set[str]:
    """The crops that an earlier table lists, however a spreadsheet has saved it since."""
    if not table.exists():
        return set()
    for found in read_tables(file_at(table, TABLE), lambda cell: cell.endswith(".png")):
        if {"file", "source", *BOX_COLUMNS} <= set(found.header):
            return set(found.column("file"))
    raise InputError(f"{table} is there, and is no table of earlier crops. {ELSEWHERE}")


def _settle_groups(listing: Listing, reading: Reading) -> str:
    """Give each entry the group of its whole photo. Returns the groups' `groups_from`."""
    data = read_listing(listing, replace(reading, shape=None))
    groups = dict(zip(data.names.tolist(), data.groups.tolist(), strict=True))
    for entry in listing.entries:
        entry.group = groups.get(entry.name, "")
    return " ".join(data.group_sources) or "none"


def _crops(listing: Listing, outcomes: dict[str, Match | str], crop: Box | None) -> Iterator[Crop]:
    for entry, file in zip(listing.entries, png_names(listing.entries), strict=True):
        outcome = outcomes.get(entry.name)
        if isinstance(outcome, str):
            listing.skip(entry.name, outcome)
        elif box := outcome.box if outcome else crop or entry.box:
            yield Crop(file, replace(entry, box=box), outcome)
        else:
            listing.skip(entry.name, "has no box or landmarks in the table")


def _row(crop: Crop) -> tuple[object, ...]:
    entry, poor = crop.entry, "yes" if crop.is_poor else "no"
    assert entry.box is not None
    score = round(float(crop.match.score), 3) if crop.match else ""
    known = entry.label, entry.group, entry.split, entry.name
    return crop.file, *known, *astuple(rounded(entry.box)), score, poor, poor
