"""Give the listed pictures what the tables say about them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from patchlens.core.base.scheme import GROUP_SOURCES
from patchlens.core.data.dataset import MODEL_LABELLED, QUESTION
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.folders.own_files import is_result_table
from patchlens.core.data.folders.tree import File, paths_of, stem_of
from patchlens.core.data.options import Reading
from patchlens.core.data.tables.columns import Record, TableReader
from patchlens.core.data.tables.finder import Finder
from patchlens.core.data.tables.lists import tables_in
from patchlens.core.data.tables.parsing import CLEAR_FILE, SourceTable
from patchlens.core.data.tables.unlisted import report_unlisted
from patchlens.core.data.vocabulary import LABEL, best_named, rank
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.prepare.box import Box
from patchlens.core.progress import track
from patchlens.core.text import Routine, counted, some_of


def tables_to_read(
    files: Sequence[File], finder: Finder, reading: Reading, listing: Listing
) -> list[SourceTable]:
    """The tables among `files` that describe pictures, or the one that `reading` names."""
    wanted = reading.table
    if wanted == "none":
        return []
    tables, unrelated = [], []
    for file, found in tables_in(files, finder, reading, listing).items():
        if wanted == "auto":
            found = [table for table in found if not _matches_by_chance(table, finder)]
        if not found:
            unrelated.append(file.name)
        for table in found:
            if wanted == "auto" and _holds_results(table):
                listing.notes.append(
                    f"{table.name} holds results, so it is not used. "
                    f"Set table to {table.name} to take its labels."
                )
            elif wanted in ("auto", file.name, table.name):
                tables.append(table)
                listing.files += paths_of([file])
    if wanted != "auto" and not tables:
        if unrelated:
            raise InputError(f"No column of {wanted} names pictures. Add one, headed file.")
        raise InputError(f"{listing.title} has no table called {wanted}. Set table to auto.")
    if unrelated:
        listing.notes.append(f"Not used, as no column names pictures: {some_of(unrelated)}.")
    if any(map(_holds_results, tables)):  # they add to the labels that a person has given
        others = [file for file in files if file.name != wanted]
        tables += tables_to_read(others, finder, replace(reading, table="auto"), listing)
    return tables


def _holds_results(table: SourceTable) -> bool:
    return is_result_table(table.header) or "submission" in stem_of(table.name)


def _matches_by_chance(table: SourceTable, finder: Finder) -> bool:
    """A list of classes, by number or by name, fits a few pictures such as 1.png or cat.png."""
    is_headed = rank(table.header[table.file_column], CLEAR_FILE) is not None
    if is_headed or any("." in cell or "/" in cell for cell in table.files):
        return False
    found = sum(len(finder.find(cell, table.folder)) == 1 for cell in table.files)
    return 2 * found <= finder.count(table.folder) and not table.side


def apply_tables(
    listing: Listing,
    tables: Sequence[SourceTable],
    finder: Finder,
    reading: Reading,
    only_listed: bool,
) -> bool:
    """Give the entries the tables' labels, groups, split and boxes. True if there were labels.

    only_listed : the table is the source itself, and so chooses the pictures
    """
    is_labelled = any(entry.label for entry in listing.entries)
    readers = [
        TableReader(table, reading, _possible_labels(table, tables, is_labelled))
        for table in tables
    ]
    records = _read_records(readers, finder, reading, listing)
    if not records and reading.table != "auto":
        first = ": ".join(listing.skipped[-1]) if tables[0].rows and listing.skipped else "no rows"
        raise InputError(
            f"No row of {reading.table} matches a picture ({first}). Correct its paths."
        )

    if sources := set().union(*(reader.group_sources for reader in readers)):
        listing.group_sources = tuple(source for source in GROUP_SOURCES if source in sources)

    results = {table.name for table in tables if _holds_results(table)}
    for own in records.values() if results else ():
        if any(record.label and record.table not in results for record in own):
            own[:] = [record for record in own if record.table not in results]
    rows = {table.name: len(table.rows) for table in tables}
    for name, own in records.items() if tables[1:] else ():
        if own[1:] and len({record.table for record in own}) > 1:
            _check_tables_agree(name, own, rows)

    left_out = {entry.name for entry in listing.entries} - records.keys()
    if not only_listed:
        is_choosing = reading.labels_from != "none" and not results
        left_out = report_unlisted(listing, readers, finder, records) if is_choosing else set()
    listing.entries = [
        part
        for entry in track(listing.entries, "Reading the table")
        if entry.name not in left_out
        for part in _with_records(entry, records.get(entry.name, []), listing)
    ]
    uncropped = [entry.name for entry in listing.entries if entry.box is None]
    if 0 < len(uncropped) < len(listing.entries):
        listing.notes.append(f"Without a box, these are used whole: {some_of(uncropped)}.")
    return bool(records) and any(reader.label for reader in readers)


def _possible_labels(
    table: SourceTable, tables: Sequence[SourceTable], is_labelled: bool
) -> set[str]:
    """The columns that may hold the labels under an unusual name.

    is_labelled : whether the folders or file names give labels of their own
    """
    columns = set(table.header)
    if not table.has_header:
        return columns
    if is_labelled or any(best_named(other.header, LABEL) for other in tables):
        return set()
    # The labels are in a column that the training table has and the test table lacks.
    for test in (set(other.header) for other in tables if other.side == "test"):
        if any(test < set(other.header) for other in tables):
            columns -= test
    return columns


def _read_records(
    readers: list[TableReader], finder: Finder, reading: Reading, listing: Listing
) -> dict[str, list[Record]]:
    """Each picture's rows, by its name. `listing` is told how the columns were read."""
    entries = {entry.name: entry for entry in listing.entries}
    sides = _sides([reader.table for reader in readers], finder)
    records: dict[str, list[Record]] = defaultdict(list)
    alike = defaultdict(list)
    for reader in readers:
        if not reader.table.rows:
            listing.notes.append(f"{reader.table.name} has no rows.")
            continue
        alike[reader.describe(bool(sides.get(reader.table.name)))].append(reader.table.name)
        for name, record in reader.records(entries, finder, listing):
            if sides and not record.split:
                record = record._replace(split=sides[record.table])
            records[name].append(record)
        if reader.has_model_labels:
            listing.notes.append(
                f"The labels in {reader.table.name} are a model's, so no error is measured on "
                "them. If you have checked them, keep only the columns of names and labels."
            )
        is_open = reading.labels_from == "auto" == reading.label_column
        is_open &= not reader.has_model_labels
        for column, kinds in reader.other_label_columns().items() if is_open else ():
            listing.offer("label_column", column, f"classes from {column}: {some_of(kinds)}")
    if finder.caution:
        listing.notes.append(finder.caution)
    for description, names in alike.items():
        subject = f"Each of {some_of(names)}" if len(names) > 1 else names[0]
        listing.notes.append(Routine(f"{subject} {description}"))
    return records


def _sides(tables: Sequence[SourceTable], finder: Finder) -> dict[str, str]:
    """Each table's side of the split by its name, or nothing unless both sides have a table."""
    sides = {table.name: table.side for table in tables}
    if set(sides.values()) >= {"train", "test"}:
        named = {}
        for table in (table for table in tables if table.side):
            matches = (finder.find(cell, table.folder) for cell in set(table.files))
            named[table.name] = {found[0] for found in matches if len(found) == 1}
        # A test.csv that lists all the training pictures too is not the test set.
        for name, own in named.items():
            others = (named[other] for other in named if sides[other] not in ("", sides[name]))
            if (opposite := set().union(*others)) and opposite < own:
                sides[name] = ""
    return sides if set(sides.values()) >= {"train", "test"} else {}


def _with_records(entry: Entry, records: list[Record], listing: Listing) -> Iterator[Entry]:
    """The entry with what its rows say: once, once for each of several boxes, or not at all."""
    if len(records) < 2 and not any(record.problem for record in records):
        yield _with_record(entry, records[0]) if records else entry
        return
    # A faulty row of a table of boxes costs only its own box.
    with_boxes, sound = {record.table for record in records if record.box}, []
    for record in records:
        if record.problem and record.table in with_boxes:
            listing.skip(entry.name, record.problem)
        else:
            sound.append(record)
    boxes: list[Box | None] = [*dict.fromkeys(each.box for each in records if each.box)] or [None]
    for number, box in enumerate(boxes, 1):
        part = entry if len(boxes) == 1 else replace(entry, name=f"{entry.name}#{number}")
        try:
            merged = _merged([record for record in sound if record.box in (box, None)])
        except InputError as error:
            listing.skip(part.name, str(error))
        else:
            yield _with_record(part, merged._replace(box=box))


def _with_record(entry: Entry, record: Record) -> Entry:
    if record.label is not None:
        entry.label = record.label
    entry.ids, entry.split, entry.box = record.ids, record.split or entry.split, record.box
    entry.other_ids, entry.origin, entry.has_row = record.other_ids, record.origin, True
    return entry


def _merged(records: list[Record]) -> Record:
    """One row for several. Tables may differ in their columns, as of patients and of sessions."""

    def agreed(what: str, cells: list[str | None]) -> str | None:
        """A blank cell counts only if no other row fills it."""
        filled = list(dict.fromkeys(filter(None, cells)))
        if len(filled) > 1:
            table = records[0].table
            raise InputError(f"its rows in {table} differ in their {what}: {some_of(filled)}")
        return filled[0] if filled else "" if "" in cells else None

    if problems := [record.problem for record in records if record.problem]:
        raise InputError(problems[0])
    label = agreed("label", [record.label for record in records])
    split = agreed("split", [record.split for record in records])
    ids = dict(pair for record in records for pair in record.ids)
    for column in ids:
        agreed("group", [dict(record.ids).get(column) for record in records])
    others = tuple(pair for record in records for pair in record.other_ids)
    origins = {record.origin for record in records}
    origin = next((each for each in (MODEL_LABELLED, QUESTION) if each in origins), "")
    return Record("", label, tuple(ids.items()), others, split, origin)


def _check_tables_agree(name: str, records: list[Record], rows: Mapping[str, int]) -> None:
    for what in ("label", "box"):
        said: dict[str, list[Any]] = defaultdict(list)
        for record in records:
            if value := getattr(record, what):
                said[record.table].append(value)
        if len({frozenset(values) for values in said.values()}) > 1:
            choices = {
                table: f"{counted(rows[table], 'row')}; its {what} is {said[table][0]}"
                for table in sorted(said, key=lambda table: -rows[table])
            }
            raise AmbiguousSourceError(f"The tables disagree about {name}.", "table", choices)
