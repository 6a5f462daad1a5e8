"""The way back from a batch to the pictures in its source."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from pathlib import Path
from time import time

import numpy as np
from PIL import Image

from patchlens.core.arrays import Bools, Floats, Shape
from patchlens.core.base.batch import Batch, Original
from patchlens.core.base.pictures import ValueRange
from patchlens.core.data.decoding import decode
from patchlens.core.data.entries import Entry
from patchlens.core.data.folders.tree import natural_key
from patchlens.core.data.pictures.files import FilePicture
from patchlens.core.errors import InputError
from patchlens.core.prepare.crop import cut

CLOCK_TICK = 0.02  # seconds by which a file's time may lag behind the clock


@dataclass(eq=False)
class SourceOriginal(Original):
    """checksum : of what was stored when it was loaded"""

    entry: Entry
    checksum: int
    _verified_at: float = field(default_factory=time)

    @cached_property
    def size(self) -> tuple[float, float]:
        self.check()
        box = self.entry.box
        return (box.height, box.width) if box else self.entry.picture.shape()

    def read(self, shape: Shape) -> Floats:
        picture: Floats = reread([self], shape)[0]
        return picture

    def check(self) -> None:
        """A file is read again only if it was touched. Reading compares the checksum."""
        if (path := file_of(self.entry)) is None:
            return
        with suppress(OSError):
            status = Path(path).stat()
            if max(status.st_mtime, status.st_ctime) < self._verified_at - CLOCK_TICK:
                return
        now = time()
        self.read((1, 1))
        self._verified_at = now

    @property
    def has_true_mask(self) -> bool:
        return self.entry.truth is not None

    def true_mask(self, shape: Shape | None) -> Bools | None:
        if self.entry.truth is None:
            return None
        self.check()
        mask = self.entry.truth.mask(self.entry.picture.shape())
        if shape is None:
            return mask
        values = mask.astype(np.float32)
        if box := self.entry.box:
            values = cut(values, box, (ceil(box.height), ceil(box.width))).round()
        # Any marked pixel marks the pixel that it shrinks into, so that thin cracks survive.
        return np.asarray(Image.fromarray(values).resize(shape[::-1], Image.Resampling.BOX)) > 0


def from_source(images: Floats, entries: Sequence[Entry], is_final: bool = False) -> Batch:
    """Decoded pictures, with their entries and how they were read.

    is_final : they were read by a model's options, so no estimator is to rescale them
    """
    if not entries:
        return Batch(images)
    converter = entries[0].picture.converter
    value_range = converter.value_range()
    value_range = value_range._replace(is_of_type=True) if value_range and is_final else value_range
    originals = np.array([SourceOriginal(entry, entry.picture.digest) for entry in entries])
    # Pixels that were written to would no longer be copies of their originals.
    images.flags.writeable = False
    return Batch(images, value_range, originals, converter.resolved())


def reread(originals: Sequence[SourceOriginal], shape: Shape) -> Floats:
    """These pictures from their source again, at `shape`."""
    advice = "Load the source again."
    stacks: list[Floats] = [np.empty((0, *shape), np.float32)]
    # In this order, the boxes of a photo and the pages of a stack share their file's decoding.
    order = np.argsort([natural_key(each.entry.name) for each in originals])
    for decoded in decode([originals[row].entry for row in order], shape):
        for name, reason in decoded.skipped:
            raise InputError(f"{name} has changed or gone since it was loaded: {reason}. {advice}")
        stacks.append(decoded.images)
    for each in originals:
        if each.entry.picture.digest != each.checksum:
            raise InputError(f"{each.entry.name} has changed since it was loaded. {advice}")
    return _joined(stacks)[np.argsort(order)]


def recut(batch: Batch, entries: Sequence[Entry], shape: Shape) -> Batch:
    """The pictures of a batch from a source, at `shape` and with the boxes of `entries`."""
    assert batch.originals is not None
    pairs = zip(batch.originals, entries, strict=True)
    originals = [SourceOriginal(entry, each.checksum) for each, entry in pairs]
    return Batch(reread(originals, shape), batch.value_range, np.array(originals), batch.reading)


def entries_of(batch: Batch) -> list[Entry]:
    """The entry of each picture, or none if the batch was not read from a source."""
    return [] if batch.originals is None else [each.entry for each in batch.originals]


def file_of(entry: Entry) -> str | None:
    """The path of the picture file that an entry comes from, if it is not in an array or a zip."""
    picture = entry.picture
    location = picture.file.location if isinstance(picture, FilePicture) else None
    return location if isinstance(location, str) else None


def concatenated(batches: Iterable[Batch]) -> Batch:
    """One batch of pictures from sources, in colour if any of them is."""
    every = list(batches)
    pixels, filled = _joined([each.pixels for each in every]), [each for each in every if len(each)]
    if not filled:
        return Batch(pixels)
    first = filled[0]
    is_alike = all(_is_alike(each.value_range, first.value_range) for each in filled)
    originals = np.concatenate([np.asarray(each.originals) for each in filled])
    value_range = first.value_range if is_alike else None
    return replace(first, pixels=pixels, value_range=value_range, originals=originals)


def _is_alike(one: ValueRange | None, other: ValueRange | None) -> bool:
    return one == other or bool(one and other and one.is_of_type and other.is_of_type)


def _joined(stacks: list[Floats]) -> Floats:
    if any(each.ndim == 4 for each in stacks):
        stacks = [each if each.ndim == 4 else each[..., None].repeat(3, axis=3) for each in stacks]
    return np.concatenate(stacks)
