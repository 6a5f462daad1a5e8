"""A study's labels, groups, exclusions and boxes, as a table that opens as a source."""

import os
from collections.abc import Iterator
from dataclasses import astuple
from functools import cache
from itertools import chain, count
from pathlib import Path

from patchlens.core.data.entries import Entry
from patchlens.core.data.table_facts import NO_VALUE
from patchlens.core.progress import track
from patchlens.core.storage.png_files import file_of, png_names, save_png
from patchlens.core.storage.tables import save_table
from patchlens.core.study.study import Study
from patchlens.core.text import counted

COLUMNS = ("file", "label", "group", "split", "exclude", "x", "y", "width", "height", "angle")
NO_BOX = ("",) * 5


def suggested_table(study: Study) -> Path:
    """Beside the source and not in it, where it would change how the source is read."""
    source = Path(study.project.source.removeprefix("demo:")).absolute()
    return source.parent / f"{source.stem}-labels.csv"


def export_labels(study: Study, table: Path) -> str:
    """Write the table, and say in a few sentences what was written."""
    source, table = Path(study.project.source).absolute(), table.absolute()
    entries = [study.loaded.photos.entry(name) for name in study.data.names.tolist()]
    said = f"Saved {table.name} with {counted(len(entries), 'picture')}. Open it to get them back."
    way_to = cache(lambda home: _way(table.parent, Path(home).absolute()))

    def cell(path: str) -> str:
        home, base = os.path.split(path)
        return f"{way_to(home)}{base}"

    left_out = []
    if all(map(file_of, entries)):
        files = [cell(f"{file_of(entry)}{_number(entry)}") for entry in entries]
        # What the source's own table excludes must stay out if this one takes its place.
        root = source if source.is_dir() else source.parent
        names = [name for name, reason in study.data.skipped if reason.endswith(": excluded")]
        left_out = [(cell(str(root / name)), "", "", "", "yes", *NO_BOX) for name in names]
    else:
        files = _write_originals(study, entries, table)
        said += f" A table can only name files, so they are copied to {files[0].split('/')[0]}."
    save_table(table, COLUMNS, chain(_rows(study, entries, files), left_out))

    if source.is_dir() and table.resolve().is_relative_to(source.resolve()):
        said += " It lies inside the source, and so is read with it from now on."
    if blank := sorted(
        each for each in set(study.labels.tolist()) - {""} if each.casefold() in NO_VALUE
    ):
        said += f" In a table, {blank[0]!r} means no label: rename that class and export again."
    return said


def _rows(study: Study, entries: list[Entry], files: list[str]) -> Iterator[tuple[object, ...]]:
    project, groups = study.project, study.data.groups
    for row, entry in enumerate(track(entries, "Exporting labels")):
        name, label = entry.name, str(study.labels[row])
        reasons = {
            "yes": name in project.excluded,
            "poor match": study.is_doubtful(name),
            "its class": label in project.excluded_classes,
        }
        exclude = next((reason for reason, holds in reasons.items() if holds), "")
        box = study.loaded.boxes.get(name, entry.box)
        known = label, str(groups[row]), entry.split
        yield files[row], *known, exclude, *(astuple(box) if box else NO_BOX)


def _number(entry: Entry) -> str:
    """What follows the file's name in that of a page, or of one of several boxes."""
    return "".join(entry.name.rpartition(".")[2].partition("#")[1:]) if "." in entry.name else ""


def _way(folder: Path, home: Path) -> str:
    """From `folder` to `home`, ready for a file's name to follow."""
    if home.is_relative_to(folder):
        way = home.relative_to(folder)
    else:
        try:
            way = Path(os.path.relpath(home.resolve(), folder.resolve()))  # `..` ignores links
        except ValueError:  # on another drive
            way = home
    return f"{way.as_posix()}/" if way.parts else ""


def _write_originals(study: Study, entries: list[Entry], table: Path) -> list[str]:
    names = (f"{table.stem}-pictures{f'-{number}' * (number > 1)}" for number in count(1))
    folder = next(name for name in names if not os.path.lexists(table.parent / name))
    labelled = [
        Entry(e.name, e.picture, label)
        for e, label in zip(entries, study.labels.tolist(), strict=True)
    ]
    files = [f"{folder}/{name}" for name in png_names(labelled)]
    for entry, file in track(zip(entries, files, strict=True), "Writing pictures", len(files)):
        save_png(entry.picture.read(None, None), table.parent / file)
    return files
