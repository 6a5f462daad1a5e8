"""Pictures of one size, with what is known about each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any, Final, Literal, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Bools, Floats, Ints, Shape, Strings, batches, white_level
from patchlens.core.base.batch import Batch, Images
from patchlens.core.base.scheme import GroupSource, are_groups_known, sources_text
from patchlens.core.base.training_set import is_missing
from patchlens.core.data.groups.clues import Clue, Clues
from patchlens.core.data.groups.ties import Grouping, find_groups
from patchlens.core.data.options import Alternative
from patchlens.core.errors import InputError
from patchlens.core.text import Routine

# Where a label comes from, unless a person gave it unprompted: a suggestion that was accepted, or
# a person's answer about a picture that was chosen for being hard.
LabelOrigin = Literal["", "model-labelled", "question"]
MODEL_LABELLED: Final = "model-labelled"
QUESTION: Final = "question"
ORIGIN_COLUMN = "label_origin"  # in tables
BY_HAND = "pictures that were grouped by hand"
USED_MASK = "a mask, which is used only to check where defects are found"  # so no cause for alarm


class Skipped(NamedTuple):
    """Something that was left out, and why."""

    name: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What a source becomes. Rows are in natural file order.

    batch : the pixels, with their scale and the way to their originals
    labels : (N,) "" where a picture has none
    names : (N,) paths relative to the source, with "/"
    split : (N,) "train", "test" or "": the user's own split
    digests : (N,) a checksum of each original, whatever the working size and box
    origins : (N,) each label's `LabelOrigin`
    clues : what the source says about groups
    notes : how the source was read, a sentence each
    alternatives : the other ways in which it can be read
    good_and_defect : its two classes, if it is `inspected`. No picture need have the second.
    """

    batch: Batch
    labels: Strings
    names: Strings
    split: Strings
    digests: Ints
    origins: Strings
    clues: Clues = field(default_factory=Clues)
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    title: str = "pictures"
    alternatives: tuple[Alternative, ...] = ()
    good_and_defect: tuple[str, ...] = ()
    # A derived set asks the whole for its groups, so that they are searched for only once.
    _grouped_as: "tuple[Dataset, Ints | slice] | Grouping | None" = field(
        default=None, kw_only=True
    )

    @classmethod
    def of(
        cls,
        images: Images,
        labels: ArrayLike,
        groups: ArrayLike | None = None,
        split: ArrayLike | None = None,
        names: ArrayLike | None = None,
    ) -> "Dataset":
        """A set made of arrays that are already in memory."""
        batch = Batch.of(images)
        pictures = batch.pixels.astype(np.float32, copy=False)
        count = len(pictures)
        given = [] if groups is None else [_column(groups, count, "groups").tolist()]
        return cls(
            replace(batch, pixels=pictures),
            _column(labels, count, "labels"),
            _column(np.arange(count) if names is None else names, count, "names"),
            _column([""] * count if split is None else split, count, "split"),
            np.array([crc32(picture.tobytes()) for picture in pictures], np.uint32),
            np.full(count, ""),
            Clues(tuple(Clue(("given",), "stated", values) for values in given)),
        )

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"<Dataset {self.title!r}: {self.images.shape}, {len(self.classes)} classes>"

    @property
    def images(self) -> Floats:
        """(N, H, W) or (N, H, W, 3), float32 in 0..1: the pixels alone, without their originals."""
        return self.batch.pixels

    @property
    def shape(self) -> Shape:
        return self.images.shape[1], self.images.shape[2]

    @cached_property
    def grouping(self) -> Grouping:
        if self._grouped_as is None:
            return find_groups(self.images, self.names, self.labels, self.split, self.clues)
        if isinstance(self._grouped_as, Grouping):
            return self._grouped_as
        whole, rows = self._grouped_as
        return whole.grouping.take(rows)

    @property
    def groups(self) -> Strings:
        """(N,) Pictures of one group never stand on both sides of a split."""
        return self.grouping.groups

    @property
    def group_sources(self) -> tuple[GroupSource, ...]:
        return self.grouping.sources

    @property
    def groups_from(self) -> str:
        return sources_text(self.group_sources)

    @property
    def has_known_groups(self) -> bool:
        return are_groups_known(self.group_sources)

    @property
    def normal(self) -> str:
        """The good class of an inspected set, and otherwise ""."""
        return self.good_and_defect[0] if self.good_and_defect else ""

    @cached_property
    def classes(self) -> Strings:
        if self.good_and_defect:
            return np.array(self.good_and_defect)
        return np.array(sorted(set(self.labels.tolist()) - {""}), dtype=str)

    @cached_property
    def is_model_labelled(self) -> Bools:
        """(N,) Such a label may train a model, but no error is ever measured against it."""
        return (self.origins == MODEL_LABELLED) & (self.labels != "")

    @cached_property
    def person_labels(self) -> Strings:
        """(N,) `labels`, with "" where they are model-labelled."""
        return np.where(self.is_model_labelled, "", self.labels)

    @cached_property
    def person_classes(self) -> Strings:
        return np.array(sorted(set(self.person_labels.tolist()) - {""}), dtype=str)

    @cached_property
    def white(self) -> float:
        """The value to show as white."""
        return white_level(self.images)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that a result can depend on: pixels, labels, split and given groups."""
        digest = sha256(repr(self.images.shape).encode())
        for rows in batches(len(self), self.shape[0] * self.shape[1]):
            digest.update(np.ascontiguousarray(self.images[rows], dtype="<f4").data)
        for column in (self.labels, self.split, self.grouping.given):
            digest.update(ascii(None if column is None else column.tolist()).encode())
        if (self.origins != "").any():
            digest.update(ascii(self.origins.tolist()).encode())
        return digest.hexdigest()

    @property
    def has_true_masks(self) -> bool:
        """Whether the source says for any picture where something is marked."""
        originals = self.batch.originals
        return originals is not None and any(each.has_true_mask for each in originals)

    def true_mask(self, row: int, shape: Shape | None = None) -> Bools | None:
        """True where a mask or an annotation marks the picture, or None if there is neither.

        shape : cut and stretch it as the picture is, to this height and width. Without it, the
            mask is that of the whole upright photo.
        """
        originals = self.batch.originals
        mask: Bools | None = None if originals is None else originals[row].true_mask(shape)
        return mask

    def subset(self, rows: ArrayLike | slice) -> "Dataset":
        """The pictures that `rows` picks: positions, a mask or a slice."""
        index: Any = rows if isinstance(rows, slice) or np.size(rows) else slice(0)
        picked = np.arange(len(self))[index]
        columns = "batch", "labels", "names", "split", "digests", "origins"
        return self._derived({name: getattr(self, name)[picked] for name in columns}, picked)

    def part(self, rows: Ints) -> tuple[Batch, Strings, Strings]:
        """The pictures, labels and groups of these rows: the arguments of `fit`."""
        return self.batch[rows], self.labels[rows], self.groups[rows]

    @property
    def cautions(self) -> list[str]:
        """The notes that may mean that a result is wrong."""
        return [
            each for each in (*self.notes, *self.grouping.notes) if not isinstance(each, Routine)
        ]

    def relabelled(self, labels: ArrayLike, origins: ArrayLike | None = None) -> "Dataset":
        """Without `origins`, each picture keeps its own."""
        changes = {"labels": _column(labels, len(self), "labels")}
        if origins is not None:
            changes["origins"] = _column(origins, len(self), "origins")
        return self._derived(changes, slice(None))

    def regrouped(self, by_hand: Strings) -> "Dataset":
        """With groups set by hand: (N,) a name overrules what was found, and "" leaves it."""
        is_set, found = by_hand != "", self.grouping
        if not is_set.any():
            return self
        # A few groups set by hand do not make the others known.
        is_known = self.has_known_groups or is_set.mean() > 0.5
        sources = () if is_set.all() else found.sources
        sources = (*sources, "edits" if is_known else "few_edits")
        groups = np.where(is_set, by_hand, found.groups)
        meanings = (BY_HAND,) if is_set.all() else (*found.meanings, BY_HAND)
        edited = replace(found, groups=groups, given=groups, sources=sources, meanings=meanings)
        return replace(self, _grouped_as=edited)

    def grouped_like(self, other: "Dataset") -> "Dataset":
        """With the groups that its pictures have in `other`, if they are all there."""
        row_of = {name: row for row, name in enumerate(other.names.tolist())}
        rows = np.array([row_of.get(name, -1) for name in self.names.tolist()])
        return self if (rows < 0).any() else replace(self, _grouped_as=(other, rows))

    def with_images(self, images: Floats) -> "Dataset":
        """The same rows, groups included, with other pixels, which have no originals."""
        if len(images) != len(self):
            raise InputError(f"There are {len(images)} pictures for {len(self)} rows.")
        if images is self.images:
            return self
        return self._derived({"batch": self.batch.with_pixels(images)}, slice(None))

    def _derived(self, changes: Mapping[str, Any], rows: Ints | slice) -> "Dataset":
        return replace(self, **changes, _grouped_as=(self, rows))


def _column(values: ArrayLike, count: int, what: str) -> Strings:
    column = np.asarray(values, dtype=str)
    if column.shape != (count,):
        raise InputError(f"Give {what} for each of the {count} pictures, not {column.shape}.")
    return np.where(is_missing(values), "", column)
