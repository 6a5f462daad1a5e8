"""What results share to report themselves: tables of numbers, and phrases for captions."""

from typing import Any, NamedTuple

from patchlens.core.arrays import Labels

MOST_NAMES = 3


class Table(NamedTuple):
    """Plain numbers and text, with None for a gap: ready for CSV, and by `records` for JSON."""

    header: tuple[str, ...]
    rows: list[tuple[Any, ...]]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Labels) -> str:
    """A few class names in quotes, and how many more there are."""
    shown = ", ".join(repr(name) for name in names[:MOST_NAMES].tolist())
    return shown + (f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else "")
