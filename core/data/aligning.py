"""Align every photo of a source with references that are among them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from patchlens.core.data.entries import Entry
from patchlens.core.errors import InputError
from patchlens.core.prepare.align_edges import Pyramid
from patchlens.core.prepare.alignment import Aligner, Match, Reference, best_match
from patchlens.core.prepare.box import Box
from patchlens.core.progress import track

Searches = dict[tuple[str, Box], dict[str, Match]]  # by reference, then by the photo's name


def aligner_among(entries: Sequence[Entry], references: Iterable[tuple[str, Box]]) -> Aligner:
    """An aligner whose references are (name, box) pairs among `entries`."""
    by_name = {entry.name: entry for entry in entries}
    made = []
    for name, box in references:
        if name not in by_name:
            raise InputError(f"The reference {name} is not among the pictures. Choose another.")
        try:
            made.append(Reference.of(by_name[name].original(), box))
        except InputError as error:
            raise InputError(f"{name} cannot be a reference: {error}") from error
    return Aligner(tuple(made))


def align(
    entries: Sequence[Entry],
    references: Sequence[tuple[str, Box]],
    searches: Searches | None = None,
) -> Iterator[tuple[Entry, Match | str]]:
    """Each entry with its match, or with the reason why it could not be read.

    references : (name of an entry, box). Bad ones are refused at the call, before any search.
    searches : earlier searches in these photos. They are not repeated, and new ones are added.
    """
    aligner = aligner_among(entries, references)
    drawn = {name: Match(box, 1.0, False, index) for index, (name, box) in enumerate(references)}
    label_of = {entry.name: entry.label for entry in entries}
    known = {} if searches is None else searches

    def outcome(entry: Entry) -> Match | str:
        if entry.name in drawn:
            return drawn[entry.name]
        photo = cache(lambda: Pyramid.of(entry.original()))

        def match(index: int) -> Match:
            found = known.setdefault(references[index], {})
            if entry.name not in found:
                found[entry.name] = aligner.match(photo(), index)
            return replace(found[entry.name], reference=index)

        own = [index for index, (name, _) in enumerate(references) if label_of[name] == entry.label]
        try:
            return best_match(match, len(references), own if entry.label else ())
        except InputError as error:
            return str(error)

    return ((entry, outcome(entry)) for entry in track(entries, "Aligning"))
