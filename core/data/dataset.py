"""Pictures of one size, with what is known about each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Floats, Ints, Shape, Strings, batches
from patchlens.core.data.copies import near_copy_groups
from patchlens.core.data.display import white_level
from patchlens.core.data.reading import Alternative
from patchlens.core.errors import InputError
from patchlens.core.pictures import as_pictures
from patchlens.core.scheme import GROUP_SOURCES, GroupSource

NEAR_COPIES = "near copies"
SINGLE_PICTURES = "single pictures"


class Skipped(NamedTuple):
    """Something that was left out, and why."""

    name: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What a source becomes. Rows are in natural file order.

    images : (N, H, W) or (N, H, W, 3), float32 in 0..1
    labels : (N,) "" where a picture has none
    names : (N,) paths relative to the source, with "/"
    split : (N,) "train", "test" or "": the user's own split
    digests : (N,) a checksum of each original, whatever the working size and box
    known_groups : (N,) or None when the source says nothing about groups
    notes : how the source was read, a sentence each
    alternatives : the other ways in which it can be read
    """

    images: Floats
    labels: Strings
    names: Strings
    split: Strings
    digests: Ints
    known_groups: Strings | None = None
    groups_from: str = NEAR_COPIES
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    title: str = "pictures"
    alternatives: tuple[Alternative, ...] = ()
    # A derived set asks the whole for its near copies, so that they are searched for only once.
    _taken_from: "tuple[Dataset, Ints | slice] | None" = field(default=None, kw_only=True)

    @classmethod
    def of(
        cls,
        images: ArrayLike,
        labels: ArrayLike,
        groups: ArrayLike | None = None,
        split: ArrayLike | None = None,
        names: ArrayLike | None = None,
    ) -> "Dataset":
        """A set made of arrays that are already in memory."""
        pictures = as_pictures(images).astype(np.float32, copy=False)
        count = len(pictures)
        return cls(
            pictures,
            _column(labels, count, "labels"),
            _column(np.arange(count) if names is None else names, count, "names"),
            _column([""] * count if split is None else split, count, "split"),
            np.array([crc32(picture.tobytes()) for picture in pictures], np.uint32),
            None if groups is None else _column(groups, count, "groups"),
            NEAR_COPIES if groups is None else "the given groups",
        )

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"<Dataset {self.title!r}: {self.images.shape}, {len(self.classes)} classes>"

    @property
    def shape(self) -> Shape:
        return self.images.shape[1], self.images.shape[2]

    @property
    def has_known_groups(self) -> bool:
        return self.known_groups is not None

    @cached_property
    def groups(self) -> Strings:
        """(N,) Pictures of one group never stand on both sides of a split."""
        if self.known_groups is not None:
            return self.known_groups
        if self._taken_from:
            whole, rows = self._taken_from
            return whole.groups[rows]
        return self.names[near_copy_groups(self.images)]

    @property
    def group_sources(self) -> tuple[GroupSource, ...]:
        return tuple(source for source, text in GROUP_SOURCES.items() if text == self.groups_from)

    @cached_property
    def copy_of(self) -> Ints:
        """(N,) a number that the copies of one picture share."""
        return np.array([hash(image.tobytes()) for image in self.images])

    @cached_property
    def classes(self) -> Strings:
        return np.array(sorted(set(self.labels.tolist()) - {""}), dtype=str)

    @cached_property
    def white(self) -> float:
        """The value to show as white."""
        return white_level(self.images)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that a result can depend on: pixels, labels, split and known groups."""
        digest = sha256(repr(self.images.shape).encode())
        for rows in batches(len(self), self.shape[0] * self.shape[1]):
            digest.update(np.ascontiguousarray(self.images[rows], dtype="<f4").data)
        for column in (self.labels, self.split, self.known_groups):
            digest.update(ascii(None if column is None else column.tolist()).encode())
        return digest.hexdigest()

    def subset(self, rows: ArrayLike | slice) -> "Dataset":
        """The pictures that `rows` picks: positions, a mask or a slice."""
        index: Any = rows if isinstance(rows, slice) or np.size(rows) else slice(0)
        picked = np.arange(len(self))[index]
        columns = ("images", "labels", "names", "split", "digests", "known_groups")
        present = {name: getattr(self, name) for name in columns}
        changes = {name: column[picked] for name, column in present.items() if column is not None}
        return self._derived(changes, picked)

    def relabelled(self, labels: ArrayLike) -> "Dataset":
        return self._derived({"labels": _column(labels, len(self), "labels")}, slice(None))

    def regrouped(self, by_hand: Strings) -> "Dataset":
        """With groups set by hand: (N,) a name overrules what was found, and "" leaves it."""
        groups = np.where(by_hand == "", self.groups, by_hand)
        return replace(self, known_groups=groups) if (by_hand != "").any() else self

    def with_images(self, images: Floats) -> "Dataset":
        """The same rows, groups included, with other pixels."""
        if len(images) != len(self):
            raise InputError(f"There are {len(images)} pictures for {len(self)} rows.")
        return self._derived({"images": images}, slice(None))

    def _derived(self, changes: Mapping[str, Any], rows: Ints | slice) -> "Dataset":
        return replace(self, **changes, _taken_from=None if self.has_known_groups else (self, rows))


def _column(values: ArrayLike, count: int, what: str) -> Strings:
    column = np.asarray(values, dtype=str)
    if column.shape != (count,):
        raise InputError(f"Give {what} for each of the {count} pictures, not {column.shape}.")
    return column
