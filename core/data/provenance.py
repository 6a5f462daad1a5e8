"""The way back from a loaded stack to the pictures in its source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import Floats, Ints, Shape
from patchlens.core.data.decoding import decode
from patchlens.core.data.entries import Entry
from patchlens.core.errors import InputError
from patchlens.core.pictures import Pictures, Provenance, ValueRange, checksums, provenance_of

BYTES = ValueRange(0, 255, is_of_type=True)


@dataclass(eq=False)
class SourceProvenance(Provenance):
    """entries : a row's picture and the box that was cut from it"""

    entries: Sequence[Entry] = ()

    def stored_shapes(self, rows: Ints) -> Floats:
        shapes = [
            (each.box.height, each.box.width) if each.box else each.picture.shape()
            for each in map(self.entries.__getitem__, rows.tolist())
        ]
        return np.array(shapes, float).reshape(-1, 2)

    def read(self, rows: Ints, shape: Shape) -> Floats:
        return self.reread([self.entries[row] for row in rows.tolist()], shape)

    def reread(self, entries: Sequence[Entry], shape: Shape) -> Floats:
        """Some of the entries, perhaps with other boxes, as a stack of their own."""
        stacks: list[Floats] = [np.empty((0, *shape), np.float32)]
        for batch in decode(entries, shape):
            for name, reason in batch.skipped:
                raise InputError(f"{name}: {reason}.")
            stacks.append(batch.images)
        images = concatenated(stacks)
        own = replace(self, checksums=checksums(images), feature_maps={}, entries=entries)
        return Pictures.of(images, own)


def from_source(images: Floats, entries: Sequence[Entry]) -> Floats:
    """Decoded pictures, which remember their entries."""
    return Pictures.of(images, SourceProvenance(checksums(images), BYTES, entries=entries))


def entries_of(images: Floats) -> list[Entry] | None:
    """The entry of each picture of a stack that was read from a source."""
    provenance = provenance_of(images)
    if not isinstance(images, Pictures) or not isinstance(provenance, SourceProvenance):
        return None
    return [provenance.entries[row] for row in images.rows.tolist()]


def concatenated(stacks: Iterable[Floats]) -> Floats:
    """One stack, in colour if any of them is."""
    every = [np.asarray(each) for each in stacks]
    if any(each.ndim == 4 for each in every):
        every = [each if each.ndim == 4 else each[..., None].repeat(3, axis=3) for each in every]
    return np.concatenate(every)
