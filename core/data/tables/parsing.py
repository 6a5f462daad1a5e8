"""Read a table as people save it: any separator, with titles, blank rows and stray spaces."""

import csv
import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import compress, count, islice
from typing import Any, NamedTuple

from patchlens.core.base.table import unguarded
from patchlens.core.data import limits, vocabulary
from patchlens.core.data.entries import Listing, refusing
from patchlens.core.data.folders.tree import PICTURE_SUFFIXES, File, folder_of, split_name, stem_of
from patchlens.core.data.tables import text_files
from patchlens.core.data.tables.text_files import DecodedText, csv_rows, decoded, read_bytes
from patchlens.core.data.vocabulary import rank, split_of
from patchlens.core.errors import InputError
from patchlens.core.progress import track

SEPARATORS = ",;\t|"
ROWS_TO_INSPECT = 40
LINES_TO_INSPECT = 1000  # many may be blank
WIDEST = 1000
OTHER_NAMES = vocabulary.LABEL + vocabulary.GROUP + vocabulary.PERSON + vocabulary.SPLIT
CLEAR_FILE = [name for name in vocabulary.FILE if name not in ("name", "id")]
INVISIBLE = "\u200b\ufeff\x1a"
NUMBER = re.compile(r"[-+]?(\d{1,12}([.,]\d*)?|[.,]\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
LIST = "list"  # in place of a separator: lines of a path and a label
AFTER_PATH = re.compile(rf"(?i)(.+?\.(?:{'|'.join(PICTURE_SUFFIXES)}))\s+(.*)")
END = "end-of-table"  # a last row, which an unclosed quote swallows

UNNAMED = "column "  # starts the heading that is given to a column without one

IsPicture = Callable[[str], bool]


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: list[str]


class SourceTable(NamedTuple):
    name: str  # the file's, and in a workbook of several sheets ":" and the sheet's
    header: list[str]  # "column 2" and so on, where the table has no name for a column
    file_column: int
    rows: list[Row]  # at least as wide as the header
    separator: str = ""  # only a text file has one
    is_encoding_guessed: bool = False

    def column(self, name: str) -> list[str]:
        position = self.header.index(name)
        return [row.cells[position] for row in self.rows]

    @property
    def files(self) -> list[str]:
        return self.column(self.header[self.file_column])

    @property
    def has_header(self) -> bool:
        return not all(name.startswith(UNNAMED) for name in self.header)

    @property
    def folder(self) -> str:
        return folder_of(self.name)

    @property
    def side(self) -> str:
        """The side of the split that the sheet or the file is named after, or ""."""
        file, _, sheet = self.name.partition(":")
        return split_of(sheet) or split_of(stem_of(file))


def default_heading(position: int) -> str:
    """For a column that has none, counted from 1."""
    return f"{UNNAMED}{position}"


def read_tables(
    file: File, is_picture: IsPicture, encoding: str = "auto", listing: Listing | None = None
) -> list[SourceTable]:
    """The table in `file`, or one for each sheet, as far as it has a column of pictures.

    is_picture : whether a cell names a picture that is there
    listing : is told which encoding was chosen
    """
    with refusing(f"The table {file.name}", "Save it again as CSV or xlsx, or set table to none."):
        if file.suffix in ("xlsx", "xlsm"):
            sheets = (_table(*sheet, is_picture) for sheet in _sheets(read_bytes(file), file))
            return [table for table in sheets if table]
        text = read_text(file, encoding)
        if file.suffix == "jsonl":
            rows, separator = list(_rows(_json_lines(text.text, file), file, first=0)), ""
        else:
            rows, separator = _delimited(text.text, file, is_picture)
    if not (table := _table(file.name, rows, is_picture)):
        return []
    if listing:
        text_files.note_encoding(text, file, listing)
    return [table._replace(separator=separator, is_encoding_guessed=text.is_guess)]


def read_text(file: File, encoding: str) -> DecodedText:
    return decoded(read_bytes(file), file, encoding)


def _sheets(content: bytes, file: File) -> Iterator[tuple[str, list[Row]]]:
    """Each sheet's name and rows. The value of a merged cell is in every row that it covers."""
    from openpyxl import load_workbook

    # A small file can unpack to more than the memory holds.
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    text_files.check_size(sum(member.file_size for member in members), file)
    sheets = load_workbook(io.BytesIO(content), data_only=True, keep_links=False).worksheets
    for sheet in sheets:
        filled: dict[int, dict[int, str]] = defaultdict(dict)  # by row, then by column
        # `sheet.values` would create every blank cell up to the last formatted one.
        for (row, column), cell in sheet._cells.items():
            if cell.value is not None and column <= WIDEST:
                filled[row][column] = _typed(cell.value)
        for merged in sheet.merged_cells.ranges:
            for row in range(merged.min_row + 1, merged.max_row + 1):
                if row in filled:
                    filled[row][merged.min_col] = _typed(merged.start_cell.value)
        columns = range(1, max(map(max, filled.values()), default=0) + 1)
        numbers = range(1, max(filled, default=0) + 1)
        lines = ([filled[row].get(column, "") for column in columns] for row in numbers)
        yield f"{file.name}:{sheet.title}" if sheets[1:] else file.name, list(_rows(lines, file))


def _json_lines(text: str, file: File) -> Iterator[list[str]]:
    """A header of all the keys, and the values of each line. A list or an object is no value."""
    records: list[dict[str, Any]] = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        with refusing(f"Line {number} of {file.name}", "Each line must be one JSON object."):
            records.append({**json.loads(line.strip() or "{}")})
    keys = list(dict.fromkeys(key for record in records for key in record))
    yield keys
    for record in records:
        values = map(record.get, keys)
        yield ["" if isinstance(value, list | dict) else _typed(value) for value in values]


def _typed(value: Any) -> str:
    """A spreadsheet's value as it was typed."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)


def _delimited(content: str, file: File, is_picture: IsPicture) -> tuple[list[Row], str]:
    """The rows, and the separator that gives the most pictures and usual headings.

    csv.Sniffer is misled by title lines and decimal commas.
    """
    text = f"{content}\n{END}"

    def parsed(separator: str, most_lines: int | None = None) -> Iterator[Row]:
        lines = islice(io.StringIO(text, newline=""), most_lines)
        return _rows(_list_rows(lines) if separator == LIST else csv_rows(lines, separator), file)

    def score(separator: str) -> int:
        with suppress(csv.Error):
            start = list(islice(parsed(separator, LINES_TO_INSPECT), ROWS_TO_INSPECT))
            pictures = sum(any(map(is_picture, row.cells)) for row in start)
            return pictures + max(map(_usual_names, start), default=0)
        return 0

    candidates = [separator for separator in SEPARATORS if separator in text] or [","]
    if " " in text:
        candidates += [LIST, " "]
    separator = max(candidates, key=score) if candidates[1:] else candidates[0]
    *rows, last = parsed(separator)
    if last.cells != [END]:
        raise InputError(f"In {file.name}, row {last.number} opens a quote that is never closed.")
    return rows, separator


def _list_rows(lines: Iterable[str]) -> list[list[str]]:
    """Lines of a path, which may contain spaces, and more columns or a label of several words."""
    rows = []
    for line in map(str.strip, lines):
        found = AFTER_PATH.fullmatch(line)
        rows.append([found[1], *found[2].split()] if found else line.rsplit(maxsplit=1))
    labelled = [row for row in rows if row[1:] and split_name(row[0])[2]]
    if len({len(row) for row in labelled}) < 2 or all(NUMBER.fullmatch(row[1]) for row in labelled):
        return rows
    return [[row[0], " ".join(row[1:])] if row[1:] else row for row in rows]


def _rows(lines: Iterable[list[str]], file: File, first: int = 1) -> Iterator[Row]:
    for number, line in enumerate(track(lines, "Reading the table"), first):
        limits.check_count(number // 2, file.name)  # every other row may be blank
        cells = [tidy(cell) for cell in line[:WIDEST]]
        if any(cells):
            yield Row(number, cells)


def tidy(cell: str) -> str:
    return unguarded(cell.strip().strip(INVISIBLE))


def as_number(cell: str) -> float:
    """It may have a decimal comma. Any other text is 0."""
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else 0


def padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _usual_names(row: Row) -> int:
    return sum(rank(cell, vocabulary.FILE + OTHER_NAMES) is not None for cell in row.cells[:30])


def _table(name: str, rows: list[Row], is_picture: IsPicture) -> SourceTable | None:
    top = _header_position(rows[:ROWS_TO_INSPECT], is_picture)
    given = [] if top is None else rows[top].cells
    if top is None:
        widest = max((sum(map(bool, row.cells)) for row in rows), default=0)
        # Without a header, a title is known by having fewer cells than the rows below it.
        while rows and sum(map(bool, rows[0].cells)) < widest:
            if any(map(is_picture, rows[0].cells)):
                break
            rows = rows[1:]
    else:
        rows = [row for row in rows[top + 1 :] if row.cells != given]  # pasted tables repeat it
        if rows and all(len(row.cells) == len(given) + 1 and row.cells[-1] for row in rows):
            given = _aligned(given, rows[0], is_picture)
    width = len(given) or max((len(row.cells) for row in rows), default=0)
    header: list[str] = []
    for position, cell in enumerate(padded(given, width), 1):
        heading = cell or default_heading(position)
        header.append(f"{cell} ({position})" if cell in header else heading)
    rows = [Row(number, padded(cells, width)) for number, cells in rows]
    file_column = _file_column(header, rows, is_picture)
    return None if file_column is None else SourceTable(name, header, file_column, rows)


def _aligned(header: list[str], row: Row, is_picture: IsPicture) -> list[str]:
    """A header that is one name short. R leaves out the first, that of its row names."""
    pairs = zip(header, row.cells[1:], strict=True)
    is_shifted = any(rank(name, vocabulary.FILE) is not None and is_picture(c) for name, c in pairs)
    return ["", *header] if is_shifted else header


def _header_position(start: list[Row], is_picture: IsPicture) -> int | None:
    """The row with the most usual headings above the pictures, or else a full row above them."""
    every_hit = (
        (position, column)
        for position, row in enumerate(start)
        if (column := next(compress(count(), map(is_picture, row.cells)), None)) is not None
    )
    # A title may hold a number that happens to be a picture's name, so one hit decides nothing.
    hits = list(islice(every_hit, 2))
    has_picture = {position for position, _ in hits}
    end = hits[1][0] if len(hits) > 1 else len(start)
    named = {
        position: usual
        for position, row in enumerate(start[:end])
        if position not in has_picture
        and not any(split_name(cell)[2].isalpha() and " " not in cell for cell in row.cells[:1])
        and (usual := _usual_names(row))
    }
    if named:
        return max(reversed(named), key=named.__getitem__)
    if not hits or not hits[0][0]:
        return None
    position, column = hits[0]
    above, first = start[position - 1].cells, start[position].cells
    is_full = sum(map(bool, above)) >= max(2, sum(map(bool, first)) - 1) and column < len(above)
    # A row whose picture is missing is no header.
    is_data = is_full and (split_name(above[column])[2] or above[column].isdigit())
    return position - 1 if is_full and not is_data else None


def _file_column(header: list[str], rows: list[Row], is_picture: IsPicture) -> int | None:
    """The column that names the most pictures. Its heading decides between equal ones."""
    sample = rows[:: max(1, len(rows) // ROWS_TO_INSPECT)]
    clear = [column for column, name in enumerate(header) if rank(name, CLEAR_FILE) is not None]
    if len(clear) == 1 and any(is_picture(row.cells[clear[0]]) for row in sample):
        return clear[0]
    merits = {}
    for column, name in enumerate(header):
        index = rank(name, vocabulary.FILE)
        is_clear = column in clear
        found = sum(map(is_picture, {row.cells[column] for row in sample}))
        # Row numbers match pictures called 1.png and so on, by chance.
        is_text = any(not row.cells[column].isdigit() for row in sample)
        # With one picture each, a patient's id often is the picture's name.
        is_own_id = is_text and rank(name, vocabulary.GROUP) is not None
        is_free = rank(name, OTHER_NAMES) is None
        if is_clear or (2 * found >= len(sample) > 0 and (is_free or is_own_id)):
            merits[column] = (found > 0, is_clear, is_free, is_text, found, -(index or 0))
    return max(merits, key=merits.__getitem__, default=None)
