"""CSV tables in which a user's text stays text when a spreadsheet opens them."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from patchlens.core.storage.atomic import PathLike, atomic_write

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

# Text that already starts with quote marks gets one more, so that `unguarded` is exact. A plain
# number such as the label -1 is no formula, and stays as it is for the programs that read it.
_FORMULA = re.compile(r"'*(?![-+]\d+(\.\d+)?\Z)(\s*[-+=@]|[\t\r])", re.ASCII)


def guarded(text: str) -> str:
    """`text` with a leading quote mark if a spreadsheet would run it."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    """The text that `guarded` turned into `cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_table(
    stream: "SupportsWrite[str]", header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write the rows as they come, so that a long table needs no memory."""
    plain = csv.writer(stream, lineterminator="\n")
    # Before Python 3.13, csv leaves a carriage return bare unless it ends the lines.
    quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in chain([header], rows):
        cells = [guarded(cell) if isinstance(cell, str) else cell for cell in row]
        has_return = any(isinstance(cell, str) and "\r" in cell for cell in cells)
        (quoting if has_return else plain).writerow(cells)


def save_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """`write_table` to a UTF-8 file, atomically."""
    with atomic_write(path) as file:
        write_table(codecs.getwriter("utf-8")(file, "backslashreplace"), header, rows)
