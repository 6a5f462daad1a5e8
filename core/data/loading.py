"""A source becomes a Dataset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from random import Random
from typing import Any

import numpy as np

from patchlens.core.arrays import Floats, Shape
from patchlens.core.data import limits
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.decoding import decode
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.options import Reading
from patchlens.core.data.originals import from_source
from patchlens.core.data.sources import Source, list_source, no_pictures
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.progress import checkpoint

__all__ = ["list_source", "load_dataset", "read_listing", "usual_shape"]

LONGER_SIDE = 64
FIRST_LOOK = 12  # pictures; if these have one size, no more headers are read


def load_dataset(
    source: Source,
    shape: Shape | None = None,
    *,
    boxes: Mapping[str, Box] | None = None,
    **options: Any,
) -> Dataset:
    """Read a folder, zip archive, table, array file, picture or demo ("demo:faces").

    shape : the working size (height, width). None keeps the pictures' usual size, shrunk to at most
        64 pixels on the longer side.
    boxes : where to crop the originals, by name. These win over a table's boxes.
    options : the other fields of `Reading`
    """
    known = [each.name for each in fields(Reading)]
    if unknown := options.keys() - known:
        raise InputError(f"{min(unknown)} is not a reading option. Choose from {', '.join(known)}.")
    reading = Reading(shape, **options)
    listing = list_source(source, reading)
    uncropped = read_listing(listing, replace(reading, shape=None)) if boxes else None
    return read_listing(listing, reading, boxes, uncropped)


def read_listing(
    listing: Listing,
    reading: Reading,
    boxes: Mapping[str, Box] | None = None,
    uncropped: Dataset | None = None,
) -> Dataset:
    """Decode the pictures of a listing that was made with `reading`. It is left unchanged.

    uncropped : the same pictures without `boxes`, whose groups the crops keep
    """
    boxes = boxes or {}
    boxed = [
        replace(entry, box=boxes[entry.name]) if entry.name in boxes else entry
        for entry in listing.entries
    ]
    listing = replace(listing, entries=boxed, skipped=[*listing.skipped])
    entries, images = _read_all(listing, reading.shape or usual_shape(boxed))
    names = [entry.name for entry in entries]
    data = Dataset(
        from_source(images, entries),
        labels=np.array([entry.label for entry in entries]),
        names=np.array(names),
        split=np.array([entry.split for entry in entries]),
        digests=np.array([entry.picture.digest for entry in entries], np.uint32),
        origins=np.array([entry.origin for entry in entries]),
        clues=listing.clues.of_names(names),
        skipped=tuple(listing.skipped),
        notes=(*listing.notes, *entries[0].picture.converter.notes),
        title=listing.title,
        alternatives=tuple(listing.alternatives),
    )
    return data.grouped_like(uncropped) if uncropped else data


def usual_shape(entries: Sequence[Entry]) -> Shape:
    """The size of most pictures or boxes, or else their median size, within `LONGER_SIDE`."""
    # Reading a header costs half as much as reading a small picture, so a sample has to do.
    enough = min(max(len(entries) // 8, 60), 500)
    shapes: Counter[tuple[float, float]] = Counter()
    if all(entry.is_annotated for entry in entries):  # whose order must not matter
        entries = sorted(
            entries, key=lambda entry: (box.height, box.width) if (box := entry.box) else ()
        )
    for entry in Random(0).sample(entries, min(len(entries), 10 * enough)):
        checkpoint()
        with suppress(InputError):
            shape = (entry.box.height, entry.box.width) if entry.box else entry.picture.shape()
            shapes[shape] += 1
        if shapes.total() == (FIRST_LOOK if len(shapes) == 1 else enough):
            break
    sound = [shape for shape in shapes.elements() if all(0 < side < np.inf for side in shape)]
    if not sound:
        return LONGER_SIDE, LONGER_SIDE
    # A size that most pictures share is also the median.
    height, width = np.sort(sound, axis=0)[len(sound) // 2].tolist()
    scale = min(1, LONGER_SIDE / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def _read_all(listing: Listing, shape: Shape) -> tuple[list[Entry], Floats]:
    kept: list[Entry] = []
    images = _room_for(listing, shape)
    for batch in decode(listing.entries, shape):
        start = len(kept)
        if batch.images.ndim > images.ndim:
            grey, images = images, _room_for(listing, (*shape, 3))
            images[:start] = grey[:start, ..., None]
            del grey
        is_grey_among_colour = batch.images.ndim < images.ndim
        kept += batch.entries
        images[start : len(kept)] = (
            batch.images[..., None] if is_grey_among_colour else batch.images
        )
        listing.skipped += batch.skipped
    if not kept:
        raise no_pictures(listing)
    return kept, images[: len(kept)]


def _room_for(listing: Listing, shape: tuple[int, ...]) -> Floats:
    count = len(listing.entries)
    what = f"The {count:,} pictures of {listing.title} at {shape[0]}×{shape[1]}"
    advice = "Choose a smaller working size."
    limits.check_bytes(4 * count * int(np.prod(shape)), limits.MEMORY_BYTES, what, advice)
    try:
        return np.empty((count, *shape), np.float32)
    except MemoryError as error:
        raise InputError(f"{what} do not fit in this computer's memory. {advice}") from error
