"""A study's labels, groups, exclusions and boxes, as a table that opens as a source."""

import os
from collections.abc import Iterator
from dataclasses import astuple
from functools import cache
from pathlib import Path

from patchlens.core.data.dataset import ORIGIN_COLUMN
from patchlens.core.data.entries import Entry
from patchlens.core.data.folders.tree import PAGE_OR_BOX
from patchlens.core.data.originals import file_of
from patchlens.core.data.tables.columns import is_no_value
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.progress import track
from patchlens.core.storage.atomic import atomic_folder, atomic_write, check_writable, unused_path
from patchlens.core.storage.destination import check_destination, holds_other_content
from patchlens.core.storage.png_files import png_names, save_png
from patchlens.core.storage.tables import save_table
from patchlens.core.study.study import Study
from patchlens.core.study.table_update import BOX_COLUMNS, ExistingTable, ExportedPicture
from patchlens.core.text import counted

COLUMNS = ("file", "label", "group", "split", "exclude", *BOX_COLUMNS, "groups_from", ORIGIN_COLUMN)
TEXT_TABLES = (".csv", ".tsv", ".txt")


def suggested_table(study: Study) -> Path:
    """Beside the source and not in it, where it would change how the source is read."""
    source = Path(study.project.source.removeprefix("demo:")).absolute()
    return source.parent / f"{source.stem}-labels.csv"


def export_labels(study: Study, table: Path) -> str:
    """Write a new table, or update one that is there. Returns what the person should know."""
    source, table = Path(study.project.source).absolute(), table.absolute()
    entries = [study.loaded.photos.entry(name) for name in study.data.names.tolist()]
    check_writable(table)
    updates = holds_other_content(table)
    if not (updates and table.suffix.lower() in TEXT_TABLES):
        check_destination(table, [source], study.project.reading)
        if updates:
            raise InputError(f"{table} is not a CSV table, so it is kept. Export to another file.")

    copies = None
    if all(map(file_of, entries)):
        files = _paths(study, entries, table)
    else:
        copies = unused_path(table.with_name(f"{table.stem}-pictures"))
        # The folders are the source's classes, so that a later export finds each picture's row.
        files = [f"{copies.name}/{name}" for name in png_names(entries)]
    records, exported = list(_records(study, entries, files)), study.loaded.photos.exported
    place, reading = os.path.realpath(table), study.project.reading
    if updates:
        existing = ExistingTable(table, records, reading, exported.get(place, {}))
        own = _tables_of_source(study)
        said = [f"Updated {table.name} with your changes. Its other cells are kept."]
        said += existing.update(place in own, place in own and len(own) > 1)
        content = existing.content()
    else:
        said = [f"Saved {table.name} with {counted(len(entries), 'picture')}."]
        said.append("Open it to get them back.")
    if copies:
        _write_copies(entries, copies)
        said.append(f"A table can only name files, so they are copied to {copies.name}.")
    if updates:
        with atomic_write(table) as file:
            file.write(content)
        exported[place] = existing.written
    else:
        columns = COLUMNS if (study.data.origins != "").any() else COLUMNS[:-1]
        # The byte-order mark keeps this table from being read in the source's other encoding.
        header = columns if reading.encoding == "auto" else (f"\ufeff{columns[0]}", *columns[1:])
        save_table(table, header, ([each.cells[name] for name in columns] for each in records))
        exported[place] = {
            (each.name, column): (before, each.cells[column])
            for each in records
            for column, before in each.unedited.items()
        }

    if not updates and source.is_dir() and table.resolve().is_relative_to(source.resolve()):
        said.append("It lies inside the source, and so is read with it from now on.")
    if blank := sorted(filter(is_no_value, set(study.labels.tolist()) - {""})):
        said.append(f"In a table, {blank[0]!r} means no label: rename that class and export again.")
    return " ".join(said)


def _records(study: Study, entries: list[Entry], files: list[str]) -> Iterator[ExportedPicture]:
    """files : of the entries, and then of the pictures that the source itself excludes"""
    project, data = study.project, study.data
    blank = dict.fromkeys(COLUMNS, "")
    groups_from = " ".join(data.group_sources) or "none"
    for row, entry in enumerate(track(entries, "Exporting labels")):
        name, label, origin = entry.name, str(study.labels[row]), str(data.origins[row])
        reasons = {
            "yes": name in project.excluded,
            "poor match": study.is_poor_match(name),
            "its class": label in project.excluded_classes,
        }
        exclude = next((reason for reason, holds in reasons.items() if holds), "")
        box = study.loaded.boxes.get(name, entry.box)
        values = files[row], label, str(data.groups[row]), entry.split, exclude, *_sides(box)
        cells = dict(zip(COLUMNS, (*values, groups_from, origin), strict=True))
        unedited = {}
        if label != entry.label:
            unedited["label"] = entry.label
        if origin != entry.origin:
            unedited[ORIGIN_COLUMN] = entry.origin
        if name in project.groups:
            unedited["group"] = str(study.loaded.data.groups[row])
        if exclude:
            unedited["exclude"] = ""
        if box != entry.box:
            unedited |= zip(BOX_COLUMNS, _sides(entry.box), strict=True)
        yield ExportedPicture(name, cells, unedited, entry, box)
    for file in files[len(entries) :]:
        yield ExportedPicture(file, blank | {"file": file, "exclude": "yes"}, {})


def _sides(box: Box | None) -> list[str]:
    return [str(side) for side in astuple(box)] if box else [""] * len(BOX_COLUMNS)


def _tables_of_source(study: Study) -> set[str]:
    files = study.loaded.photos.listing.files
    return {os.path.realpath(file) for file in files if file.lower().endswith(TEXT_TABLES)}


def _paths(study: Study, entries: list[Entry], table: Path) -> list[str]:
    """From the table to each picture, and then to each that the source itself excludes."""
    source = Path(study.project.source).absolute()
    root = source if source.is_dir() else source.parent
    paths = [f"{file_of(entry)}{''.join(PAGE_OR_BOX.findall(entry.name))}" for entry in entries]
    # A photo is not excluded if only some of its objects are.
    present = {PAGE_OR_BOX.sub("", entry.name) for entry in entries if entry.box}
    excluded = dict.fromkeys(study.loaded.photos.listing.excluded)
    paths += [str(root / name) for name in excluded if name not in present]
    way_to = cache(lambda home: _way(table.parent, Path(home).absolute()))
    return [f"{way_to(home)}{base}" for home, base in map(os.path.split, paths)]


def _way(folder: Path, home: Path) -> str:
    """The relative path from `folder` to `home`, ending in "/" unless it is empty."""
    if home.is_relative_to(folder):
        way = home.relative_to(folder)
    else:
        try:
            way = Path(os.path.relpath(home.resolve(), folder.resolve()))  # `..` ignores links
        except ValueError:  # on another drive
            way = home
    return f"{way.as_posix()}/" if way.parts else ""


def _write_copies(entries: list[Entry], folder: Path) -> None:
    with atomic_folder(folder) as draft:
        named = zip(entries, png_names(entries), strict=True)
        for entry, name in track(named, "Writing pictures", len(entries)):
            save_png(entry.picture.read(None, None), draft / name)
