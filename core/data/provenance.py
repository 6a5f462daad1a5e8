"""The way back from a loaded stack to the pictures in its source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from patchlens.core.arrays import Floats, Ints, Shape
from patchlens.core.base.pictures import Pictures, Provenance, ValueRange, checksums, provenance_of
from patchlens.core.data.decoding import decode
from patchlens.core.data.entries import Entry, Picture
from patchlens.core.errors import InputError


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
        # In the source's order, the boxes of a photo and the pages of a stack follow each other.
        order = sorted(
            range(len(entries)), key=lambda row: self._order.get(entries[row].picture, 0)
        )
        stacks: list[Floats] = [np.empty((0, *shape), np.float32)]
        for batch in decode([entries[row] for row in order], shape):
            for name, reason in batch.skipped:
                raise InputError(f"{name}: {reason}.")
            stacks.append(batch.images)
        images = _joined(stacks)[np.argsort(order).astype(int)]
        own = replace(self, checksums=checksums(images), feature_maps={}, entries=entries)
        return Pictures.of(images, own)

    @cached_property
    def _order(self) -> dict[Picture, int]:
        return {entry.picture: row for row, entry in enumerate(self.entries)}


def from_source(images: Floats, entries: Sequence[Entry], is_final: bool = False) -> Floats:
    """Decoded pictures, which remember their entries and how they were read.

    is_final : they were read by a model's options, so no estimator is to rescale them
    """
    if not entries:
        return images
    converter = entries[0].picture.converter
    value_range = converter.value_range()
    value_range = value_range._replace(is_of_type=True) if value_range and is_final else value_range
    options = converter.resolved()
    return Pictures.of(
        images, SourceProvenance(checksums(images), value_range, options, entries=entries)
    )


def entries_of(images: Floats) -> list[Entry] | None:
    """The entry of each picture of a stack that was read from a source."""
    provenance = provenance_of(images)
    if not isinstance(images, Pictures) or not isinstance(provenance, SourceProvenance):
        return None
    return [provenance.entries[row] for row in images.rows.tolist()]


def concatenated(stacks: Iterable[Floats]) -> Floats:
    """One stack, in colour if any of them is. It has a provenance if all have one, on one scale."""
    every = list(stacks)
    images, filled = _joined(every), [each for each in every if len(each)]
    sources = [provenance_of(each) for each in filled]
    first = sources[0] if sources else None
    if not isinstance(first, SourceProvenance) or not all(
        isinstance(each, SourceProvenance) and _is_alike(each.value_range, first.value_range)
        for each in sources
    ):
        return images
    entries = [entry for each in filled for entry in entries_of(each) or ()]
    own = replace(first, checksums=checksums(images), feature_maps={}, entries=entries)
    return Pictures.of(images, own)


def _is_alike(one: ValueRange | None, other: ValueRange | None) -> bool:
    return one == other or bool(one and other and one.is_of_type and other.is_of_type)


def _joined(stacks: list[Floats]) -> Floats:
    every = [np.asarray(each) for each in stacks]
    if any(each.ndim == 4 for each in every):
        every = [each if each.ndim == 4 else each[..., None].repeat(3, axis=3) for each in every]
    return np.concatenate(every)
