"""Pictures, labels and groups, checked for training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Bools, Floats, Ints, Labels, Shape
from patchlens.core.base.batch import Batch, Images
from patchlens.core.base.symmetry import MOST_COPIES, Copies, views_for
from patchlens.core.errors import InputError

# A picture whose values are this many times the usual ones may dominate a linear rule. That is
# reported if a class's recall on its own training pictures is below this fraction.
SWAMPING_RATIO, LEAST_RECALL = 20, 0.5


@dataclass(frozen=True, eq=False)
class TrainingSet:
    pictures: Batch
    classes: Labels  # sorted
    codes: Ints  # (N,): each picture's index in `classes`
    groups: Labels | None
    copies: Copies | None = None  # mirrored or turned; no other field counts them

    @classmethod
    def of(
        cls, images: Images, labels: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """A Dataset brings the labels and groups that are not given."""
        pictures = Batch.of(images)
        named = labels_for(images, labels, len(pictures))
        try:
            classes, codes = np.unique(named, return_inverse=True)
        except TypeError as error:
            raise InputError(
                "The labels mix types. Give all as text, or all as numbers."
            ) from error
        if len(classes) < 2:
            found = f"only {classes.tolist()[0]!r}" if len(classes) else "no labelled pictures"
            raise InputError(f"Training needs at least two classes, and found {found}.")
        _check_classes_differ(pictures.pixels, codes)
        return cls(pictures, classes, codes, groups_for(images, groups, len(pictures)))

    @property
    def shape(self) -> Shape:
        return self.pictures.shape[1], self.pictures.shape[2]

    @property
    def labels(self) -> Labels:
        return self.classes[self.codes]

    def subset(self, rows: Ints | Bools) -> Self:
        """These rows, among which every class must occur, with their copies and no others."""
        groups = None if self.groups is None else self.groups[rows]
        copies = self.copies and self.copies.subset(np.arange(len(self.codes))[rows])
        return replace(
            self, pictures=self.pictures[rows], codes=self.codes[rows], groups=groups, copies=copies
        )

    def with_copies(self, symmetry: str, mask: Bools | None) -> Self:
        """With the copies that a value of SYMMETRY asks for, in place of any that it has."""
        if not (views := views_for(symmetry, self.shape)):
            return replace(self, copies=None)
        return replace(self, copies=Copies.of(self.pictures, self.codes, views, mask, MOST_COPIES))

    @property
    def origins(self) -> Ints:
        """For each row of `augmented`, the row that it is or was copied from."""
        rows = np.arange(len(self.codes))
        return np.append(rows, self.copies.origins) if self.copies else rows

    def augmented(self) -> Self:
        """The pictures followed by their copies, as rows of one set. It must not be split."""
        if self.copies is None:
            return self
        pictures, codes = self.pictures.followed_by(self.copies.pictures), self.codes[self.origins]
        return replace(self, pictures=pictures, codes=codes, groups=None, copies=None)

    def copy(self) -> Self:
        """With pixels of its own, which the caller cannot write to later."""
        pixels = self.pictures.pixels.copy()
        return replace(self, pictures=replace(self.pictures, pixels=pixels))

    def check_not_swamped(self, predict: Callable[[Batch], Labels]) -> None:
        """Raise if one picture on another scale than the rest has spoilt a linear rule.

        predict : the fitted rule's. It is called only if there is such a picture.
        """
        # The middle line is enough to tell a picture's scale, and costs next to nothing.
        lines = self.pictures.pixels[:, self.shape[0] // 2]
        sizes = np.abs(lines).reshape(len(lines), -1).max(axis=1)
        usual = np.sort(sizes)[len(sizes) // 2]
        if not usual or sizes.max() / SWAMPING_RATIO < usual:
            return
        is_right = predict(self.pictures) == self.labels
        if (np.bincount(self.codes, is_right) / np.bincount(self.codes)).min() < LEAST_RECALL:
            raise InputError(
                f"Training picture {sizes.argmax()} has values far above the usual ones, and "
                "swamps them. Bring all pictures to one scale, or leave it out."
            )


def labels_for(images: Any, labels: ArrayLike | None, count: int) -> Labels:
    """(count,) The given labels, or else those of `images` if that is a Dataset."""
    labels = getattr(images, "labels", None) if labels is None else labels
    if labels is None:
        raise InputError("Give a label for each picture, or a Dataset, which has its own.")
    named = one_each(labels, count, "labels")
    if "" in named.tolist():
        raise InputError("Some pictures have no label. Label them or leave them out.")
    return named


def groups_for(images: Any, groups: ArrayLike | None, count: int) -> Labels | None:
    """(count,) The given groups, or else those of `images` if that is a Dataset."""
    groups = getattr(images, "groups", None) if groups is None else groups
    return None if groups is None else one_each(groups, count, "groups")


def checked_mask(mask: ArrayLike | None, shape: Shape) -> Bools | None:
    """A copy, which the caller cannot write to later."""
    if mask is None:
        return None
    mask = np.array(mask)
    if mask.shape != shape or mask.dtype != bool:
        raise InputError(f"mask must be a boolean array of shape {shape}.")
    if mask.all():
        raise InputError("The mask covers the whole picture. Leave some of it unpainted.")
    return mask


def one_each(values: ArrayLike, count: int, what: str) -> Labels:
    """(count,) A value for each picture."""
    array = np.array(values)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(f"Give one of the {what} for each of {count} pictures, not {array.shape}.")
    if is_missing(values).any():
        raise InputError(f"One of the {what} is NaN or None. Fill it in, or leave its picture out.")
    return array.ravel()


def is_missing(values: ArrayLike) -> Bools:
    """Where a value is None, NaN or pandas's NA."""
    # In a list of texts, numpy would turn NaN into the text "nan".
    given = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    if given.dtype != object:
        return given != given
    # NA is neither equal nor unequal to itself, and has no truth value.
    found = [each is None or str(each == each) != "True" for each in given.flat]
    return np.array(found, bool).reshape(given.shape)


def _check_classes_differ(pictures: Floats, codes: Ints) -> None:
    # One line of pixels nearly always shows that the first picture is in no other class.
    lines = pictures[:, pictures.shape[1] // 2].reshape(len(pictures), -1)
    if not (lines[codes != codes[0]] == lines[0]).all(axis=1).any():
        return
    held: list[set[int]] = [set() for _ in range(codes.max() + 1)]
    for picture, code in zip(pictures, codes, strict=True):
        held[code].add(hash(picture.tobytes()))
    if all(each == held[0] for each in held):
        if len(held[0]) == 1:
            raise InputError("All pictures are identical, so nothing tells the classes apart.")
        raise InputError(
            "Every class holds the same pictures, so nothing tells them apart. Check the labels."
        )
