"""A study's labels, groups, exclusions and boxes, as a table that opens as a source."""

import os
from collections.abc import Iterator
from dataclasses import astuple, replace
from functools import cache
from itertools import count
from pathlib import Path

from patchlens.core.data.entries import Entry
from patchlens.core.data.loading import list_source
from patchlens.core.data.table_facts import NO_VALUE
from patchlens.core.evaluation.report import counted
from patchlens.core.prepare.align_files import file_of, png_names, save_png
from patchlens.core.progress import track
from patchlens.core.storage.tables import save_table
from patchlens.core.study.study import Study

COLUMNS = ("file", "label", "group", "split", "exclude", "x", "y", "width", "height", "angle")


def suggested_table(study: Study) -> Path:
    """Beside the source and not in it, where it would change how the source is read."""
    source = Path(study.project.source.removeprefix("demo:")).absolute()
    return source.parent / f"{source.stem}-labels.csv"


def export_labels(study: Study, table: Path) -> str:
    """Write the table, and say in a few sentences what was written."""
    # Listed anew, so that a large set's entries are not kept.
    listing = list_source(study.project.source, study.project.reading)
    row_of = {name: row for row, name in enumerate(study.data.names.tolist())}
    labels, groups = study.labels.tolist(), study.data.groups.tolist()
    entries = [
        replace(entry, label=labels[row], group=groups[row])
        for entry in track(listing.entries, "Exporting labels")
        if (row := row_of.get(entry.name)) is not None
    ]
    said = f"Saved {table.name} with {counted(len(entries), 'picture')}. Open it to get them back."
    if all(map(file_of, entries)):
        files = list(_paths_from(table.parent, entries))
    else:
        files = _write_originals(entries, table)
        said += f" A table can only name files, so they are copied to {files[0].split('/')[0]}."
    rows = (_row(study, *pair) for pair in zip(files, entries, strict=True))
    save_table(table, COLUMNS, rows)

    if table.resolve().is_relative_to(Path(study.project.source).resolve()):
        said += " It lies inside the source, and so is read with it from now on."
    if blank := sorted(label for label in set(labels) if label and label.casefold() in NO_VALUE):
        said += f" In a table, {blank[0]!r} means no label: rename that class and export again."
    return said


def _row(study: Study, file: str, entry: Entry) -> tuple[object, ...]:
    project, name = study.project, entry.name
    reasons = {
        "yes": name in project.excluded,
        "poor match": study.is_doubtful(name),
        "its class": entry.label in project.excluded_classes,
    }
    exclude = next((reason for reason, holds in reasons.items() if holds), "")
    box = study.loaded.boxes.get(name, entry.box)
    return (
        file,
        entry.label,
        entry.group,
        entry.split,
        exclude,
        *(astuple(box) if box else [""] * 5),
    )


def _paths_from(folder: Path, entries: list[Entry]) -> Iterator[str]:
    @cache
    def way_to(home: str) -> Path:
        if Path(home).absolute().is_relative_to(folder.absolute()):
            return Path(home).absolute().relative_to(folder.absolute())
        try:
            # `..` climbs the real folders, whatever links led here.
            return Path(os.path.relpath(os.path.realpath(home), os.path.realpath(folder)))
        except ValueError:  # on another drive
            return Path(home).absolute()

    for entry in track(entries, "Exporting labels"):
        home, base = os.path.split(file_of(entry) or "")
        _, mark, number = entry.name.rpartition(".")[2].partition(
            "#"
        )  # a page, or one of its boxes
        yield (way_to(home) / base).as_posix() + mark + number


def _write_originals(entries: list[Entry], table: Path) -> list[str]:
    names = (f"{table.stem}-pictures{f'-{number}' * (number > 1)}" for number in count(1))
    folder = next(name for name in names if not os.path.lexists(table.parent / name))
    files = [f"{folder}/{name}" for name in png_names(entries)]
    for entry, file in track(zip(entries, files, strict=True), "Writing pictures", len(files)):
        save_png(entry.picture.read(None, None), table.parent / file)
    return files
