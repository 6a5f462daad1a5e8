"""Tell apart pictures of one file name in different folders, by what a row says about folders."""

from collections.abc import Sequence
from functools import cache

from patchlens.core.data.folders.tree import split_name
from patchlens.core.data.tables.parsing import SourceTable
from patchlens.core.data.vocabulary import folded, part_in, words_in


def told_apart(
    found: list[list[str]],
    table: SourceTable,
    labels: Sequence[str | None],
    splits: Sequence[str | None],
) -> list[list[str]]:
    """Each row's pictures, in the folder of its label, of its split, or of the table's name."""
    if all(len(names) < 2 for names in found):
        return found
    found = [
        [name for name in names if folded(f"/{label}/") in folded(f"/{name}")] or names
        for names, label in zip(found, labels, strict=True)
    ]
    parts = [part_in(split or split_name(table.name)[1]) or table.side for split in splits]
    by_split = [
        [name for name in names if part_in(split_name(name)[0]) == part] if part else names
        for names, part in zip(found, parts, strict=True)
    ]
    found = _if_needed(by_split, found)
    title = _phrase(split_name(table.name)[1])

    @cache
    def mentions(folder: str) -> int:
        """How much of a path is in the table's name, as day 2 is in "labels of day 2.csv"."""
        return sum(_phrase(part) in title for part in folder.split("/"))

    most = max((mentions(split_name(name)[0]) for names in found for name in names), default=0)
    by_title = [[name for name in own if mentions(split_name(name)[0]) == most] for own in found]
    return _if_needed(by_title, found)


def _if_needed(narrowed: list[list[str]], found: list[list[str]]) -> list[list[str]]:
    """What one row needs holds for all, or the row of a lost picture would go to its namesake."""
    pairs = zip(narrowed, found, strict=True)
    return narrowed if any(0 < len(kept) < len(names) for kept, names in pairs) else found


def _phrase(name: str) -> str:
    return f" {' '.join(words_in(name))} "
