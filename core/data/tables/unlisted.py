"""Decide what becomes of the pictures that have no row in the tables."""

from collections import defaultdict
from collections.abc import Mapping

from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.tables.columns import Record, TableReader
from patchlens.core.data.tables.finder import Finder
from patchlens.core.text import some_of


def report_unlisted(
    listing: Listing,
    readers: list[TableReader],
    finder: Finder,
    records: Mapping[str, list[Record]],
) -> set[str]:
    """Report the pictures without a row, and return those to leave out.

    They are left out where the table gives labels, groups or boxes, which they would lack.
    """
    scopes = defaultdict(list)
    for reader in readers:
        scopes[finder.scope(reader.table.folder)].append(reader)
    classes = {entry.label for entry in listing.entries} - {""}
    left_out: set[str] = set()
    for scope, inside in scopes.items():
        entries = [entry for entry in listing.entries if entry.name.startswith(scope)]
        listed = [entry for entry in entries if entry.name in records]
        is_needed = any(reader.groups or reader.boxes for reader in inside) or not all(
            _only_corrects(record, entry, classes)
            for entry in listed
            for record in records[entry.name]
        )
        sides = {entry.split for entry in listed}  # train.csv says nothing about test/
        tables, kept = some_of([reader.table.name for reader in inside]), []
        for entry in entries:
            if entry.name in records or entry.name in left_out:
                continue
            if is_needed and entry.split in sides:
                left_out.add(entry.name)
                if entry.label and len(classes) > 1:
                    listing.offer("table", "none", "all pictures, by their folders or names")
                listing.skip(entry.name, f"has no row in {tables}; add one, or set table to none")
            else:
                kept.append(entry.name)
        if kept:
            listing.notes.append(f"Kept, though without a row in {tables}: {some_of(kept)}.")
    return left_out | _drop_other_classes(listing, tuple(scopes), records)


def _drop_other_classes(
    listing: Listing, covered: tuple[str, ...], records: Mapping[str, list[Record]]
) -> set[str]:
    """If the tables have other classes than the folders or names, remove the labels of those.

    Returns the pictures that lose their label and lie outside the `covered` folders.
    """
    labelled = {name for name, own in records.items() if any(each.label for each in own)}
    given = {record.label for own in records.values() for record in own if record.label}
    listed = [entry for entry in listing.entries if entry.name in labelled]
    is_correction = given <= {entry.label for entry in listing.entries}
    if is_correction or 2 * sum(entry.label in given for entry in listed) > len(listed):
        return set()
    sides, outside = {entry.split for entry in listed}, set()
    for entry in listing.entries:
        if entry.name not in labelled and entry.label and entry.label not in given:
            entry.label = ""
            is_covered = entry.name in records or entry.name.startswith(covered)
            if entry.split in sides and not is_covered:
                outside.add(entry.name)
                listing.skip(entry.name, "lies outside the folders that the tables describe")
    return outside


def _only_corrects(record: Record, entry: Entry, classes: set[str]) -> bool:
    """Whether a row at most excludes its picture, or moves it to another folder's class."""
    is_moved = record.label != entry.label and record.label in classes
    return not record.label or bool(record.problem) or is_moved
