"""Write labels into a table that is already there, and leave the rest of it as it is."""

import codecs
import csv
import io
import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from patchlens.core.base.table import guarded
from patchlens.core.data import vocabulary
from patchlens.core.data.entries import Entry, refusing
from patchlens.core.data.folders.tree import PAGE_OR_BOX, file_at
from patchlens.core.data.options import Reading
from patchlens.core.data.tables.columns import TableReader, is_set
from patchlens.core.data.tables.finder import Finder
from patchlens.core.data.tables.parsing import Row, read_tables, tidy
from patchlens.core.data.tables.text_files import csv_rows, decoded
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.prepare.box import Box, overlap
from patchlens.core.progress import track
from patchlens.core.study.matching import SAME_OBJECT

BOX_COLUMNS = ("x", "y", "width", "height", "angle")


class ExportedPicture(NamedTuple):
    """One picture as it is exported."""

    cells: dict[str, str]  # by the columns of a new table
    entry: Entry | None = None  # as the source gave it; None if the source itself excludes it
    box: Box | None = None
    edited: frozenset[str] = frozenset()  # the columns that a person has set


class ExistingTable:
    """A CSV table of pictures, with its titles, separator and encoding.

    files : each picture's path from the table's folder
    """

    def __init__(self, path: Path, files: Sequence[str], reading: Reading) -> None:
        self._path, self._reading, file = path, reading, file_at(path, path.name)
        self._photos = {PAGE_OR_BOX.sub("", each) for each in files}
        self._finder = Finder(self._photos, {})
        tables = read_tables(file, lambda cell: bool(self._find(cell)), reading.encoding)
        if not tables:
            raise InputError(f"{path} is no table of pictures. Export to another file.")
        self._table = table = tables[0]
        with refusing(path.name, "Export to another file."):
            self._content = path.read_bytes()
            text, self._encoding, _ = decoded(self._content, file, reading.encoding)
            self._separator = table.separator
            self._lines = list(csv_rows(io.StringIO(text, newline=""), self._separator))
        self._line_end = "\r\n" if "\r" in text else "\n"
        options = replace(reading, labels_from="auto", crop="auto")
        try:
            self._reader = TableReader(table, options, is_labelled=False)
        except AmbiguousSourceError:
            self._reader = TableReader(table, replace(options, labels_from="none"), False)

    def update(self, records: Sequence[ExportedPicture], adds_rows: bool) -> list[str]:
        """Take in the records. Returns a sentence for each thing that the table cannot hold."""
        header = self._header_line()
        rows, (columns, remarks) = self._rows_of(records), self._columns(records, header)
        width = len(header)
        omitted = sum(bool(each.edited) and not rows[n] for n, each in enumerate(records))
        for row in self._table.rows:
            line = self._lines[row.number - 1]
            line += [""] * (width - len(line))
        for number, record in enumerate(track(records, "Updating the table")):
            for row in rows[number]:
                line = self._lines[row.number - 1]
                for name, column in columns.items():
                    if self._takes(record, name, tidy(line[column]), header):
                        line[column] = guarded(record.cells[name])
            if adds_rows and not rows[number]:
                cells = {column: guarded(record.cells[name]) for name, column in columns.items()}
                self._lines.append([cells.get(column, "") for column in range(width)])
        if not adds_rows and omitted:
            remarks.append(f"Edited pictures without a row in it are left out: {omitted:,}.")
        return remarks

    def content(self) -> bytes:
        """In the table's own encoding, or in UTF-8 if that cannot hold the new text."""
        separator = "," if self._separator == " " else self._separator  # blanks need one
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator=self._line_end).writerows(self._lines)
        has_mark = self._content.startswith(codecs.BOM_UTF8)
        try:
            return text.getvalue().encode("utf-8-sig" if has_mark else self._encoding)
        except UnicodeError as error:
            if self._reading.encoding != "auto":
                raise InputError(
                    f"{self._path.name} is in {self._encoding}, which cannot hold all of the "
                    "labels. Export to another file."
                ) from error
            return text.getvalue().encode("utf-8-sig", "backslashreplace")

    def _find(self, cell: str) -> list[str]:
        """The photos that a cell may mean. A path that leads to another file means none."""
        path = posixpath.normpath(PAGE_OR_BOX.sub("", cell).replace("\\", "/"))
        if path in self._photos:
            return [path]
        found, folder = self._finder.find(cell, ""), self._path.parent
        if not found and path.startswith(f"{self._path.stem}-pictures"):  # an earlier export's copy
            return self._finder.find(path.partition("/")[2], "")
        with suppress(OSError, ValueError):
            named = os.stat(folder / path)  # noqa: PTH116
            return [each for each in found if os.path.samestat(named, (folder / each).stat())]
        return found

    def _header_line(self) -> list[str]:
        """The header among the lines, as wide as the rows. One is added if there is none."""
        table = self._table
        start = table.rows[0].number - 1 if table.rows else len(self._lines)
        for line in reversed(self._lines[:start]):
            if named := [cell for cell in map(tidy, line) if cell and cell in table.header]:
                shift = table.header.index(named[0]) - [*map(tidy, line)].index(named[0])
                line[:0] = [""] * shift  # R gives its column of row names no heading
                line += [""] * (len(table.header) - len(line))
                return line
        names = {table.header[table.file_column]: "file"}
        if self._reading.label_column == "auto":
            names[self._reader.label or ""] = "label"
        header = [names.get(name, name) for name in table.header]
        self._lines.insert(start, header)
        self._table = table._replace(rows=[Row(number + 1, cells) for number, cells in table.rows])
        return header

    def _rows_of(self, records: Sequence[ExportedPicture]) -> list[list[Row]]:
        """Each record's rows. Among the objects of one photo, its box tells which they are."""
        by_photo = defaultdict(list)
        for row, cell in zip(self._table.rows, self._table.files, strict=True):
            if len(found := self._find(cell)) == 1:
                by_photo[found[0]].append(row)
        photos = [PAGE_OR_BOX.sub("", record.cells["file"]) for record in records]
        objects = Counter(photos)
        return [
            by_photo[photo]
            if objects[photo] == len(by_photo[photo]) == 1
            else self._own(record, by_photo[photo])
            for record, photo in zip(records, photos, strict=True)
        ]

    def _own(self, record: ExportedPicture, rows: list[Row]) -> list[Row]:
        file, entry, columns = record.cells["file"], record.entry, self._reader.boxes
        numbers = PAGE_OR_BOX.findall(file)
        numbered = [
            row
            for row in rows
            if PAGE_OR_BOX.findall(row.cells[self._table.file_column]) == numbers
        ]
        if not (entry and entry.box and columns):
            return numbered or rows * (entry is None)
        height, width = self._reading.shape or (1, 1)
        likeness = [0.0] * len(rows)
        for index, row in enumerate(rows):
            with suppress(InputError):
                box = columns.box(row.cells, entry.picture.shape, height / width)
                likeness[index] = max(overlap(box, entry.box), overlap(box, record.box))
        best = max([SAME_OBJECT, *likeness])
        by_box = [row for row, each in zip(rows, likeness, strict=True) if each == best]
        return by_box or numbered * bool(numbers)

    def _columns(
        self, records: Sequence[ExportedPicture], header: list[str]
    ) -> tuple[Mapping[str, int], list[str]]:
        """Where each kind of cell goes. A column is added only if it has something to say."""
        reader, names = self._reader, self._table.header
        found = {name: name for name in ("group", "groups_from")} | {
            "file": names[self._table.file_column],
            "label": reader.label or vocabulary.best_named(names, vocabulary.LABEL),
            "split": reader.split or "split",
            "exclude": vocabulary.best_named(names, vocabulary.EXCLUDE),
        }
        columns = {kind: names.index(name) for kind, name in found.items() if name in names}
        edited = set().union(*(record.edited for record in records))
        wanted = ["label", *["exclude"] * any(record.cells["exclude"] for record in records)]
        if "group" in edited and "group" not in columns:
            wanted += ["group", "groups_from"]
        remarks, own = [], reader.boxes.names if reader.boxes else []
        if own in ([*BOX_COLUMNS], [*BOX_COLUMNS[:4]]) or not (own or {*names} & {*BOX_COLUMNS}):
            columns |= {name: names.index(name) for name in BOX_COLUMNS if name in names}
            wanted += BOX_COLUMNS * ("x" in edited)
        elif "x" in edited:
            remarks.append("Its own boxes are unchanged: export to a new file for yours.")
        for kind in wanted:
            if kind not in columns:
                columns[kind] = len(header)
                header.append(kind)
        return columns, remarks

    def _takes(self, record: ExportedPicture, kind: str, cell: str, header: list[str]) -> bool:
        """Whether a cell is overwritten. What a person did not edit keeps its own spelling."""
        if record.entry is None or kind == "file":
            return kind == "file" and cell.startswith(f"{self._path.stem}-pictures")
        if kind == "exclude":
            return bool(record.cells[kind]) != is_set(cell)
        if kind in record.edited:
            return True
        if kind in ("group", "groups_from", *BOX_COLUMNS):  # as an earlier export left them
            return "groups_from" in header
        return kind == "label" and bool(record.cells[kind])
