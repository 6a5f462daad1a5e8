"""A short preview of how a source is read, for which only a few pictures are decoded."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from patchlens.core.arrays import Floats
from patchlens.core.base.scheme import sources_text
from patchlens.core.data.dataset import Skipped
from patchlens.core.data.decoding import decode
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.folders.tree import natural_key
from patchlens.core.data.groups.partitions import first_rows
from patchlens.core.data.loading import usual_shape
from patchlens.core.data.options import Reading
from patchlens.core.data.sources import Source, list_source
from patchlens.core.text import cause_of

EXAMPLES, MOST_CLASSES = 6, 60
LISTED_SINGLY = 3


class ClassPreview(NamedTuple):
    name: str  # "" for the pictures without a label
    pictures: int
    examples: list[Floats]  # each (H, W) or (H, W, 3); none beyond the first MOST_CLASSES classes


@dataclass(frozen=True, eq=False)
class Preview:
    reading: Reading
    classes: list[ClassPreview]
    groups: int  # 0 where they are known only once the pictures are decoded
    groups_from: str
    split: Counter[str]  # labelled pictures, by side of the source's own split
    listing: Listing


def preview_of(source: Source, reading: Reading) -> Preview:
    listing = list_source(source, reading)
    entries = listing.entries
    shape = usual_shape(entries)
    by_label: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_label[entry.label].append(entry)
    classes = []
    for index, label in enumerate(sorted(by_label, key=lambda name: (not name, natural_key(name)))):
        own = by_label[label]
        shown = Random(0).sample(own, min(len(own), EXAMPLES)) if index < MOST_CLASSES else []
        examples = [image for batch in decode(shown, shape) for image in batch.images]
        classes.append(ClassPreview(label, len(own), examples))
    trusted = [clue.values for clue in listing.clues.found if clue.role != "guess"]
    return Preview(
        reading,
        classes,
        len(set(first_rows(trusted[0]).tolist())) if len(trusted) == 1 else 0,
        sources_text(listing.clues.sources),
        Counter(entry.split for entry in entries if entry.label),
        listing,
    )


def by_cause(skipped: Iterable[Skipped]) -> list[Skipped]:
    """The skipped pictures, with one line for many that have the same cause."""
    causes = defaultdict(list)
    for each in skipped:
        causes[cause_of(each.reason)].append(each)
    lines = []
    for alike in causes.values():
        if len(alike) <= LISTED_SINGLY:
            lines += alike
        else:
            lines.append(Skipped(f"{len(alike):,} such as {alike[0].name}", alike[0].reason))
    return lines
