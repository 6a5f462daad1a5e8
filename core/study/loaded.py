"""A project's pictures, read from their source and cut out of their photos."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Shape
from patchlens.core.data.aligning import align, aligner_among
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.decoding import decode
from patchlens.core.data.entries import Entry
from patchlens.core.data.loading import read_listing, usual_shape
from patchlens.core.data.originals import from_source
from patchlens.core.errors import InputError
from patchlens.core.prepare.alignment import Aligner, Match
from patchlens.core.prepare.box import Box
from patchlens.core.progress import track
from patchlens.core.study.photos import Photos
from patchlens.core.study.project import Framing, Project
from patchlens.core.text import some_of


@dataclass(frozen=True, eq=False)
class Loaded:
    data: Dataset
    photos: Photos
    aligner: Aligner | None = None
    matches: Mapping[str, Match] = field(default_factory=dict)  # by name, where it was searched
    boxes: Mapping[str, Box] = field(default_factory=dict)  # those that replace the source's own
    references: Mapping[str, Box] = field(default_factory=dict)  # the aligner's, by name
    source_notes: tuple[str, ...] = ()  # `data.notes` without those about the framing

    @cached_property
    def names(self) -> NDArray[np.object_]:
        """(N,) Python strings. All edits share them, because making and hashing them is slow."""
        return self.data.names.astype(object)

    @cached_property
    def digests(self) -> dict[str, int]:
        return dict(zip(self.names, self.data.digests.tolist(), strict=True))


def reads_alike(first: Project, second: Project) -> bool:
    """Whether two projects have the same pictures, pixel for pixel."""
    parts = "source", "reading", "framing"
    return all(getattr(first, part) == getattr(second, part) for part in parts)


def load(project: Project, before: tuple[Project, Loaded] | None = None) -> Loaded:
    """Read the pictures, reusing whatever is still valid in `before`."""
    if before and reads_alike(project, before[0]):
        return before[1]
    source, reading, framing = project.source, project.reading, project.framing
    old = before[1] if before and before[0].source == source else None
    photos = old.photos.read_as(reading) if old else Photos(source, reading)
    if framing == Framing():
        whole = read_listing(photos.listing, reading) if reading.shape else photos.uncropped
        return Loaded(whole, photos, source_notes=whole.notes)

    has_same_listing = old and old.photos is photos
    if before and has_same_listing and before[0].framing.references == framing.references:
        references, aligner, matches = before[1].references, before[1].aligner, before[1].matches
    else:
        references, aligner, matches = _search(photos, framing.references)
    boxes = dict.fromkeys(photos.entries, framing.crop) if framing.crop else {}
    boxes |= {name: match.box for name, match in matches.items()} | dict(framing.boxes)
    shape = reading.shape or usual_shape(_sizing(photos, references, framing))
    data = _recut(old, boxes, shape) if old and has_same_listing else None
    if data is None:
        data = read_listing(photos.listing, replace(reading, shape=shape), boxes, photos.uncropped)
    notes = data.notes
    if lost := [name for name in framing.references if name not in references]:
        note = f"These references cannot be read, and are not used: {some_of(lost)}."
        data = replace(data, notes=(*notes, note))
    return Loaded(data, photos, aligner, matches, boxes, references, notes)


def _search(
    photos: Photos, wanted: Mapping[str, Box]
) -> tuple[Mapping[str, Box], Aligner | None, Mapping[str, Match]]:
    """The references that can be read, their aligner, and its match in each photo."""
    references = [(name, box) for name, box in wanted.items() if _is_readable(photos, name)]
    if not references:
        return {}, None, {}
    entries = list(photos.entries.values())
    found = align(entries, references, photos.searches)
    matches = {entry.name: match for entry, match in found if isinstance(match, Match)}
    return dict(references), aligner_among(entries, references), matches


def _sizing(photos: Photos, references: Mapping[str, Box], framing: Framing) -> list[Entry]:
    """The entries that set the working size. Correcting a match or a crop must not change it."""
    entries, by_hand = list(photos.entries.values()), framing.boxes
    if references:
        return [_boxed(photos, name, box) for name, box in references.items()]
    if framing.crop:
        return [replace(entries[0], box=framing.crop)]
    return [
        replace(each, box=by_hand[each.name]) if each.name in by_hand else each for each in entries
    ]


def _is_readable(photos: Photos, name: str) -> bool:
    """A project must still open when the photo of a reference has gone or is damaged."""
    try:
        photos.shown(name)
    except InputError:
        return False
    return True


def _boxed(photos: Photos, name: str, box: Box | None) -> Entry:
    entry = photos.entry(name)
    return Entry(name, entry.picture, box=box or entry.box)


def _recut(old: Loaded, boxes: Mapping[str, Box], shape: Shape) -> Dataset | None:
    """`old` with only the changed boxes cut again, or None if all must be read again."""
    rows = {name: row for row, name in enumerate(old.names)}
    every = track(boxes.keys() | old.boxes.keys(), "Comparing boxes")
    changed = [name for name in every if boxes.get(name) != old.boxes.get(name)]
    if shape != old.data.shape or 2 * len(changed) > len(rows) or not rows.keys() >= set(changed):
        return None
    images = old.data.images.copy()
    for batch in decode([_boxed(old.photos, name, boxes.get(name)) for name in changed], shape):
        if batch.skipped or batch.images.ndim != images.ndim:
            return None
        images[[rows[entry.name] for entry in batch.entries]] = batch.images
    entries = [_boxed(old.photos, name, boxes.get(name)) for name in rows]
    return replace(old.data, batch=from_source(images, entries), notes=old.source_notes)
