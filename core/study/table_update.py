"""Write a person's edits into a table that is already there, and change no other cell."""

import csv
import io
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from patchlens.core.base.table import guarded
from patchlens.core.data import vocabulary
from patchlens.core.data.dataset import ORIGIN_COLUMN
from patchlens.core.data.entries import Entry, refusing
from patchlens.core.data.folders.tree import PAGE_OR_BOX, file_at
from patchlens.core.data.options import Reading
from patchlens.core.data.tables.columns import TableReader, is_set
from patchlens.core.data.tables.finder import Finder
from patchlens.core.data.tables.parsing import SEPARATORS, Row, read_tables, read_text, tidy
from patchlens.core.data.tables.text_files import csv_rows
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box, overlap
from patchlens.core.progress import track
from patchlens.core.study.matching import SAME_OBJECT
from patchlens.core.study.photos import WrittenCells

BOX_COLUMNS = ("x", "y", "width", "height", "angle")
ELSEWHERE = "Export to another file."


class ExportedPicture(NamedTuple):
    """One picture as it is exported."""

    name: str
    cells: dict[str, str]  # by the columns of a new table
    unedited: Mapping[str, str]  # the source's own value, for each column that a person has edited
    entry: Entry | None = None  # as the source gave it; None if the source itself excludes it
    box: Box | None = None


class ExistingTable:
    """A CSV table of pictures, with its titles, separator and encoding.

    written : what earlier exports of this session changed in it. `update` adds to a copy.
    """

    def __init__(
        self,
        path: Path,
        records: Sequence[ExportedPicture],
        reading: Reading,
        written: WrittenCells,
    ) -> None:
        self._path, self._records, self._reading = path, records, reading
        self.written = dict(written)
        self._photos = [PAGE_OR_BOX.sub("", record.cells["file"]) for record in records]
        self._finder, file = Finder(self._photos, {}), file_at(path, path.name)
        tables = read_tables(file, lambda cell: self._finder.has("", cell), reading.encoding)
        if not tables or tables[0].separator not in list(SEPARATORS):
            raise InputError(f"{path} is no CSV table of pictures, and is kept. {ELSEWHERE}")
        self._table = table = tables[0]
        with refusing(path.name, ELSEWHERE):
            text, self._encoding, _ = read_text(file, reading.encoding)
            read = list(_lines(text, table.separator))
        self._lines = [cells for cells, _ in read]
        self._as_read = {tuple(cells): line for cells, line in read}
        self._line_end = "\r\n" if "\r" in text else "\n"
        self._reader = TableReader(table, replace(reading, labels_from="auto", crop="auto"), ())
        self._rows = self._rows_of_records()

    def update(self, is_read_with_source: bool, is_one_of_several: bool) -> list[str]:
        """Write the edits. Returns a sentence for each way in which the table still differs."""
        header, (columns, remarks) = self._table.header, self._columns()
        added = {kind for kind, column in columns.items() if column >= len(header)}
        width = len(header) + len(added)
        # A table that describes the whole set gains the pictures that are new to it.
        is_whole = is_read_with_source or "groups_from" in header
        omitted = differing = 0
        for record, rows in zip(track(self._records, "Updating"), self._rows, strict=True):
            for line in (self._lines[row.number - 1] for row in rows):
                for kind, column in columns.items():
                    cell = tidy(line[column]) if column < len(line) else ""
                    if (new := self._new_cell(record, kind, cell, kind in added)) != cell:
                        line += [""] * (width - len(line))
                        line[column] = guarded(new)
                    elif kind == "label" and record.entry and not is_read_with_source:
                        differing += cell != record.cells[kind]
            was_deleted = is_read_with_source and (record.entry is None or record.entry.has_row)
            if not rows and is_one_of_several:  # its row may be in another table
                omitted += bool(record.unedited)
            elif not rows and (record.unedited or (is_whole and not was_deleted)):
                cells = {at: self._new_cell(record, kind, "", True) for kind, at in columns.items()}
                self._lines.append([guarded(cells.get(column, "")) for column in range(width)])
        if added:
            self._add_headings([kind for kind in columns if kind in added])
        if omitted:
            remarks.append(f"Edited pictures without a row in it are left out: {omitted:,}.")
        if differing:
            remarks.append(f"It keeps labels of its own that differ from these: {differing:,}.")
        return remarks

    def content(self) -> bytes:
        """In the table's own encoding. A row that has not changed keeps its quotes and spaces."""
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self._table.separator, lineterminator=self._line_end)
        for cells in self._lines:
            if line := self._as_read.get(tuple(cells)):
                text.write(line if line.endswith(("\r", "\n")) else line + self._line_end)
            else:
                writer.writerow(cells)
        try:
            return text.getvalue().encode(self._encoding)
        except UnicodeError as error:
            raise InputError(
                f"{self._path.name} was read as {self._encoding}, which cannot hold the new text. "
                f"Set encoding to the table's own, or save the table as UTF-8. {ELSEWHERE}"
            ) from error

    def _new_cell(self, record: ExportedPicture, kind: str, cell: str, is_new: bool) -> str:
        """What a cell should hold: the person's edit, or else what it holds now."""
        value, key = record.cells[kind], (record.name, kind)
        if kind == "file":
            # Only its label may have told which 1.png the row means.
            needs_path = "label" in record.unedited and len(self._finder.find(cell, "")) > 1
            return value if is_new or needs_path or self._is_earlier_copy(cell) else cell
        if kind not in record.unedited:
            before, after = self.written.pop(key, (cell, cell))
            if is_new:
                return value
            return before if cell == after else cell  # an exported edit that was undone since
        before, after = self.written.get(key, (record.unedited[kind] if is_new else cell, ""))
        was_changed_since = key in self.written and after == value and cell not in (before, after)
        if not is_new and (was_changed_since or (kind == "exclude" and is_set(cell))):
            return cell
        self.written[key] = before, value
        return value

    def _is_earlier_copy(self, cell: str) -> bool:
        """Whether an earlier export wrote this file, for a picture that is no file of its own."""
        return cell.startswith(f"{self._path.stem}-pictures")

    def _rows_of_records(self) -> list[list[Row]]:
        """Each record's rows. Among the objects of one photo, its box tells which they are."""
        by_photo, folder = defaultdict(list), self._path.parent
        for row, found in zip(self._table.rows, self._reader.pictures(self._finder), strict=True):
            cell = row.cells[self._table.file_column]
            if self._is_earlier_copy(cell):
                found = self._finder.find(cell.partition("/")[2], "")
            with suppress(OSError, ValueError):  # a path that leads to another file means none
                named = os.stat(folder / PAGE_OR_BOX.sub("", cell).replace("\\", "/"))  # noqa: PTH116
                found = [each for each in found if os.path.samestat(named, (folder / each).stat())]
            if len(found) == 1:
                by_photo[found[0]].append(row)
        objects = Counter(self._photos)
        return [
            by_photo[photo]
            if objects[photo] == len(by_photo[photo]) == 1
            else self._rows_of_object(record, by_photo[photo])
            for record, photo in zip(self._records, self._photos, strict=True)
        ]

    def _rows_of_object(self, record: ExportedPicture, rows: list[Row]) -> list[Row]:
        entry, columns, file_column = record.entry, self._reader.boxes, self._table.file_column
        number = PAGE_OR_BOX.findall(record.cells["file"])
        numbered = [row for row in rows if PAGE_OR_BOX.findall(row.cells[file_column]) == number]
        if entry is None:
            return numbered or rows
        if not (entry.box and columns):
            return numbered
        height, width = self._reading.shape or (1, 1)
        overlaps = [0.0] * len(rows)
        for index, row in enumerate(rows):
            with suppress(InputError):
                box = columns.box(row.cells, entry.picture.shape, height / width)
                overlaps[index] = max(overlap(box, entry.box), overlap(box, record.box))
        best = max([SAME_OBJECT, *overlaps])
        by_box = [row for row, each in zip(rows, overlaps, strict=True) if each == best]
        return by_box or (numbered if number else [])

    def _columns(self) -> tuple[dict[str, int], list[str]]:
        """Where each kind of cell goes. A column is added only if an edit needs it."""
        reader, names = self._reader, self._table.header
        found = {name: name for name in ("group", "groups_from", ORIGIN_COLUMN)} | {
            "file": names[self._table.file_column],
            "label": reader.label or vocabulary.best_named(names, vocabulary.LABEL),
            "split": reader.split or "split",
            "exclude": vocabulary.best_named(names, vocabulary.EXCLUDE),
        }
        found["label"] = found["label"] or self._column_of_source_labels()
        columns = {kind: names.index(name) for kind, name in found.items() if name in names}
        edited = {kind for record in self._records for kind in record.unedited}
        if "group" in edited and "group" not in columns:
            edited.add("groups_from")
        if any(record.cells[ORIGIN_COLUMN] for record in self._records):
            edited.add(ORIGIN_COLUMN)
        remarks, own = [], reader.boxes.names if reader.boxes else []
        if own in ([*BOX_COLUMNS], [*BOX_COLUMNS[:4]]) or not (own or {*names} & {*BOX_COLUMNS}):
            columns |= {name: names.index(name) for name in BOX_COLUMNS if name in names}
        elif "x" in edited:
            edited -= {*BOX_COLUMNS}
            remarks.append("Its own boxes are unchanged: export to a new file for yours.")
        added = [kind for kind in self._records[0].cells if kind in edited - columns.keys()]
        return columns | {kind: column for column, kind in enumerate(added, len(names))}, remarks

    def _column_of_source_labels(self) -> str | None:
        """The column of an unusual name that the labels were read from, if there is one."""
        pairs = [
            (record.entry.label, row)
            for record, rows in zip(self._records, self._rows, strict=True)
            for row in rows
            if record.entry and record.entry.label
        ]
        for column, name in enumerate(self._table.header):
            agreeing = sum(label == row.cells[column] for label, row in pairs)
            if column != self._table.file_column and 2 * agreeing > len(pairs):
                return name
        return None

    def _add_headings(self, added: list[str]) -> None:
        """Name the new columns. A table without a header gains one."""
        table = self._table
        for row in table.rows:
            line = self._lines[row.number - 1]
            line += [""] * (len(table.header) + len(added) - len(line))
        start = table.rows[0].number - 1 if table.rows else len(self._lines)
        for line in reversed(self._lines[:start]):
            if named := [cell for cell in map(tidy, line) if cell and cell in table.header]:
                shift = table.header.index(named[0]) - [*map(tidy, line)].index(named[0])
                line[:0] = [""] * shift  # R gives its column of row names no heading
                line += [""] * (len(table.header) - len(line)) + added
                return
        names = {table.header[table.file_column]: "file"}
        if self._reading.label_column == "auto":
            names[self._column_of_source_labels() or ""] = "label"
        self._lines.insert(start, [names.get(name, name) for name in table.header] + added)


def _lines(text: str, separator: str) -> Iterator[tuple[list[str], str]]:
    """Each row's cells, and its text as it is written."""
    stream, start = io.StringIO(text, newline=""), 0
    for cells in csv_rows(stream, separator):
        yield cells, text[start : stream.tell()]
        start = stream.tell()
