"""Write CSV tables to streams and files."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from patchlens.core.base.table import guarded
from patchlens.core.storage.atomic import PathLike, atomic_write

if TYPE_CHECKING:
    from _typeshed import SupportsWrite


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
