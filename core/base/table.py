"""Tables of results, in which a user's text stays text when a spreadsheet opens them."""

import re
from typing import Any, NamedTuple

# Text that already starts with quote marks gets one more, so that `unguarded` is exact. A plain
# number such as the label -1 is no formula, and stays as it is for the programs that read it.
_FORMULA = re.compile(r"'*(?![-+]\d+(\.\d+)?\Z)(\s*[-+=@]|[\t\r])", re.ASCII)


class Table(NamedTuple):
    """Plain numbers and text, with None for a gap: ready for CSV, and by `records` for JSON."""

    header: tuple[str, ...]
    rows: list[tuple[Any, ...]]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]


def guarded(text: str) -> str:
    """`text` with a leading quote mark if a spreadsheet would run it."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    """The text that `guarded` turned into `cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
