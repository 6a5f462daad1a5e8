"""Tables that hold the pictures themselves: a column for each pixel, or all pixels in one cell."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from math import isclose, isqrt
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats
from patchlens.core.data import limits, vocabulary
from patchlens.core.data.arrays.axes import as_upright_stack
from patchlens.core.data.arrays.pictures import ArraySet
from patchlens.core.data.entries import Entry, Listing, refusing
from patchlens.core.data.folders.labels import merge_spellings
from patchlens.core.data.folders.tree import File, natural_key, paths_of, split_name, stem_of
from patchlens.core.data.groups.source import assign_groups
from patchlens.core.data.options import Reading
from patchlens.core.data.tables.finder import Finder
from patchlens.core.data.tables.merging import apply_tables
from patchlens.core.data.tables.parsing import (
    NUMBER,
    OTHER_NAMES,
    ROWS_TO_INSPECT,
    SEPARATORS,
    IsPicture,
    Row,
    SourceTable,
    as_number,
    default_heading,
    padded,
    tidy,
)
from patchlens.core.data.tables.text_files import (
    ADVICE,
    DecodedText,
    csv_rows,
    decoded,
    note_encoding,
)
from patchlens.core.data.vocabulary import part_mentioned, rank, split_of
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.progress import track
from patchlens.core.text import Routine, counted

HEAD_BYTES = 1 << 22  # enough for a header and a row of 256×256 in colour
FEWEST_PIXELS = 16
FIGURES_BESIDE_PIXELS = 10  # more picture files than this are a set of their own
BETWEEN_PIXELS = str.maketrans("[](),;", "      ")


class PixelTable(NamedTuple):
    """How a file is laid out, as its first rows show."""

    file: File
    head: DecodedText
    separator: str
    first: int  # the index of the first row of pixels
    header: list[str]  # "column 2" and so on, where it has no name for a column
    pixels: list[int]  # the columns that hold them
    length: int  # values to a picture

    @property
    def part(self) -> str:
        return part_mentioned(stem_of(self.file.name))


def find_pixel_tables(
    files: Sequence[File], is_picture: IsPicture, reading: Reading
) -> list[PixelTable]:
    """Those of `files` that hold pixels, and name no picture file."""
    found = {}
    for file in files:
        if reading.table in ("auto", file.name) and file.suffix in ("csv", "tsv", "txt"):
            # What is wrong with a file is said when it is read as a table of labels.
            with suppress(Exception):
                if table := _inspected(file, is_picture, reading):
                    found[file.name.rpartition("/")[2], file.size()] = table  # Kaggle's come twice
    return list(found.values())


def list_pixel_tables(tables: Sequence[PixelTable], reading: Reading, listing: Listing) -> None:
    """List one table, or several that are the parts of a split."""
    parts = {table.part for table in tables} - {""}
    if tables[1:] and (len(parts) < len(tables) or len({each.length for each in tables}) > 1):
        choices = {each.file.name: f"{counted(each.length, 'value')} a picture" for each in tables}
        raise AmbiguousSourceError(
            f"{listing.title} has several tables of pixels.", "table", choices
        )
    values: list[NDArray[np.float32]] = []
    names, sides, others = [], [], []
    for table in tables:
        listing.files += paths_of([table.file])
        note_encoding(table.head, table.file, listing)
        with refusing(f"The table {table.file.name}", ADVICE):
            others.append(_read(table, f"{table.part}/" if tables[1:] else "", values, listing))
        names += others[-1].files
        sides += [split_of(table.part) if tables[1:] else ""] * len(others[-1].rows)
    if not values:
        return
    stack, layout = as_upright_stack(_stacked(values), len(values), False, reading, listing.title)
    rows = zip(names, ArraySet(reading).add(stack, layout), sides, strict=True)
    listing.entries = [Entry(name, picture, split=side) for name, picture, side in rows]
    listing.notes.append(Routine(f"Each row holds a picture of {stack.shape[1]}×{stack.shape[2]}."))
    uncropped = replace(reading, crop="none")
    has_labels = apply_tables(listing, others, Finder(names, {}), uncropped, only_listed=True)
    if not has_labels and reading.label_column != "auto" and reading.labels_from != "none":
        raise InputError(f"{listing.title} has no column {reading.label_column} (label_column).")
    merge_spellings(listing)
    assign_groups(listing, reading.groups_from)


def _inspected(file: File, is_picture: IsPicture, reading: Reading) -> PixelTable | None:
    with file.open() as stream:
        content = stream.read(HEAD_BYTES)
    if len(content) == HEAD_BYTES:  # whole lines, so that no character is cut in two
        content = content[: content.rindex(b"\n") // 2 * 2]
    head = decoded(content, file, reading.encoding)
    # `read_tables` chooses the separator that gives the most file names, and these rows have none.
    for separator in (*SEPARATORS, " "):
        rows = []
        with suppress(csv.Error):
            lines = csv_rows(io.StringIO(head.text, newline=""), separator)
            rows = [[tidy(cell) for cell in row] for row in islice(lines, ROWS_TO_INSPECT)]
        if layout := _in_columns(rows, reading) or _in_one_cell(rows):
            first, given, pixels, length = layout
            named = enumerate(given or [""] * len(rows[first]), 1)
            header = [name or default_heading(number) for number, name in named]
            table = PixelTable(file, head, separator, first, header, pixels, length)
            return None if _names_photos(table, rows[first:], is_picture) else table
    return None


def _names_photos(table: PixelTable, rows: list[list[str]], is_picture: IsPicture) -> bool:
    """Whether a column identifies picture files, so that the numbers are measurements of them."""
    for column in set(range(len(table.header))).difference(table.pixels):
        cells = [row[column] for row in rows if len(row) > column and row[column]]
        are_paths = any(split_name(cell)[2].isalpha() for cell in cells)
        if are_paths and any(map(is_picture, cells)):
            return True
        are_ids = len(set(cells)) == len(cells) and rank(table.header[column], OTHER_NAMES) is None
        if are_ids and sum(map(is_picture, cells)) > min(len(cells) / 2, FIGURES_BESIDE_PIXELS):
            return True
    return False


Found = tuple[int, list[str], list[int], int]  # first row, header, pixels' columns, their count


def _in_columns(rows: list[list[str]], reading: Reading) -> Found | None:
    wide = [index for index, row in enumerate(rows) if sum(map(bool, row)) >= FEWEST_PIXELS]
    if not wide:
        return None
    top = rows[wide[0]]
    numeric = [column for column, cell in enumerate(top) if NUMBER.fullmatch(cell)]
    numbers = [as_number(top[column]) for column in numeric]
    # pandas numbers the columns that have no name.
    if 2 * len(numeric) > len(top) and set(np.diff(numbers[1:])) != {1}:
        pixels = _without_label(numeric, rows[wide[0] :], reading)
        return wide[0], [], pixels, len(pixels)
    forms = [re.sub(r"\d+", "0", name.lower()) for name in top]  # pixel0, 0x0, r0 and so on
    counts = Counter(form for form in forms if "0" in form)
    pixels = [column for column, form in enumerate(forms) if counts[form] >= FEWEST_PIXELS]
    if len({forms[column] for column in pixels}) == 1:  # some tools sort pixel10 before pixel2
        pixels.sort(key=lambda column: natural_key(top[column]))
    # R calls them V1, V2 and so on, the label's too.
    is_unnamed = len(pixels) == sum(map(bool, top)) and {forms[at] for at in pixels} == {"v0"}
    if len(numeric) == len(top) or is_unnamed:
        pixels = _without_label(pixels, rows[wide[0] + 1 :], reading)
        top = [""] * len(top)
    return (wide[0] + 1, top, pixels, len(pixels)) if pixels and wide[1:] else None


def _without_label(columns: list[int], rows: list[list[str]], reading: Reading) -> list[int]:
    """If unnamed columns are one too many for a picture, the first or the last is the label."""
    count, height = len(columns), reading.stored_height
    if isinstance(height, int):
        is_whole = count % height == 0
    else:
        is_whole = any(planes * isqrt(count // planes) ** 2 == count for planes in (1, 3))
    if is_whole:
        return columns
    full = [row for row in rows if len(row) > columns[-1]]

    def misfit(end: int, neighbour: int) -> float:
        """How badly the column at one end fits as the pixel beside the next one."""
        pairs = ((row[columns[end]], row[columns[neighbour]]) for row in full)
        return sum(abs(as_number(first) - as_number(second)) for first, second in pairs)

    named = {default_heading(columns[0] + 1): False, default_heading(columns[-1] + 1): True}
    is_last = named.get(reading.label_column, misfit(-1, -2) > misfit(0, 1))
    return columns[:-1] if is_last else columns[1:]


def _in_one_cell(rows: list[list[str]]) -> Found | None:
    for first, row in enumerate(rows):
        for column, cell in enumerate(row):
            words = cell.translate(BETWEEN_PIXELS).split()
            if len(words) >= FEWEST_PIXELS and all(map(NUMBER.fullmatch, words)):
                above = next((each for each in rows[:first][::-1] if any(each)), [])
                if row[1:] and (len(above) == len(row) or " " in cell):
                    return first, above if len(above) == len(row) else [], [column], len(words)
    return None


def _read(
    table: PixelTable, prefix: str, values: list[NDArray[np.float32]], listing: Listing
) -> SourceTable:
    """Add its pictures to `values`, and give its other columns as a table of labels for them."""
    name, pixels, skipped = table.file.name, itemgetter(*table.pixels), set(table.pixels)
    advice = "Save a part of it, or save it with numpy.savez."
    limits.check_bytes(table.file.size(), limits.PIXEL_TABLE_BYTES, f"The table {name}", advice)
    others = [
        column
        for column, title in enumerate(table.header)
        if column not in skipped and rank(title, vocabulary.FILE) is None
    ]
    rows: list[Row] = []
    last, total = max(table.pixels), np.zeros(table.length)
    for index, (number, cells) in enumerate(_lines(table)):
        limits.check_count(len(values) + len(listing.skipped) + 1, name)
        if any(cells[len(table.header) :]) or len(cells) <= last:
            listing.skip(f"row {number} of {name}", "has more or fewer cells than the first")
        elif (picture := _picture(pixels(cells), table)) is None:
            listing.skip(f"row {number} of {name}", f"its pixels are not {table.length:,} numbers")
        elif _is_summary(picture, total, len(rows)):
            listing.skip(f"row {number} of {name}", "is the total of the rows above")
        else:
            values.append(picture)
            total += np.where(np.isfinite(picture), picture, 0)
            cells = padded(cells, len(table.header))
            rows.append(Row(number, [f"{prefix}{index}", *(tidy(cells[at]) for at in others)]))
    header = [default_heading(0), *(table.header[column] for column in others)]
    return SourceTable(name, header, 0, rows, table.separator, table.head.is_guess)


def _is_summary(row: NDArray[np.float32], total: Floats, count: int) -> bool:
    """Whether a row is the sum of the `count` rows above, whatever it is called."""
    # Comparing the sums first is ten times as fast, and settles nearly every row.
    is_close = count > 2 and isclose(row.sum(dtype=float), total.sum(), rel_tol=1e-4)
    return bool(is_close and total.any() and np.allclose(row, total, rtol=1e-4))


def _lines(table: PixelTable) -> Iterator[tuple[int, list[str]]]:
    """The rows of pixels with their numbers, from a file that may be too large to hold as text."""
    encoding = "utf-8-sig" if table.head.encoding in ("ascii", "utf_8") else table.head.encoding
    with io.TextIOWrapper(table.file.open(), encoding, newline="") as text:
        rows = islice(enumerate(csv_rows(text, table.separator), 1), table.first, None)
        for number, cells in track(rows, "Reading the table"):
            if any(map(str.strip, cells)) and cells != table.header:
                yield number, cells


def _picture(cells: str | Sequence[str], table: PixelTable) -> NDArray[np.float32] | None:
    if isinstance(cells, str):
        cells = cells.translate(BETWEEN_PIXELS).split()
    elif table.separator != ",":
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        with np.errstate(over="ignore"):
            return np.array(cells, np.float32) if len(cells) == table.length else None
    except ValueError:
        return None


def _stacked(values: list[NDArray[np.float32]]) -> NDArray[Any]:
    """(N, values) in 8 bits, where that holds them."""
    stack = np.stack(values)
    is_bytes = stack.min() >= 0 and 1 < stack.max() <= 255 and (stack == stack.round()).all()
    return stack.astype(np.uint8) if is_bytes else stack
