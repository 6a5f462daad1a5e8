"""Pictures and labels that are fit to train on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Floats, Ints, Labels, Shape, as_pictures
from patchlens.core.errors import InputError


@dataclass(frozen=True, eq=False)
class TrainingSet:
    pictures: Floats  # (N, H, W) or (N, H, W, 3)
    classes: Labels  # sorted
    codes: Ints  # (N,): each picture's place in `classes`
    groups: Labels | None

    @classmethod
    def of(cls, images: ArrayLike, labels: ArrayLike, groups: ArrayLike | None = None) -> Self:
        pictures = as_pictures(images)
        named = one_each(labels, len(pictures), "labels")
        try:
            classes, codes = np.unique(named, return_inverse=True)
        except TypeError as error:
            raise InputError(
                "The labels mix types. Give all as text, or all as numbers."
            ) from error
        if "" in classes.tolist():
            raise InputError("Some pictures have no label. Label them or leave them out.")
        if len(classes) < 2:
            found = f"only {classes.tolist()[0]!r}" if len(classes) else "no pictures"
            raise InputError(f"Training needs at least two classes, and found {found}.")
        _check_classes_differ(pictures, codes)
        if pictures.flags.writeable or not pictures.flags.owndata:
            # A model reads its pictures again after `fit`. Its members share the one copy.
            pictures = pictures.copy()
            pictures.flags.writeable = False
        grouped = None if groups is None else one_each(groups, len(pictures), "groups")
        return cls(pictures, classes, codes, grouped)

    @property
    def shape(self) -> Shape:
        return self.pictures.shape[1], self.pictures.shape[2]

    @property
    def labels(self) -> Labels:
        return self.classes[self.codes]


def one_each(values: ArrayLike, count: int, what: str) -> Labels:
    """(count,) A value for each picture."""
    array = np.array(values)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(f"Give one of the {what} for each of {count} pictures, not {array.shape}.")
    # In a list of texts, numpy would turn NaN into the text "nan".
    given = array if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    if (given != given).any() or (given.dtype == object and None in given):
        raise InputError(f"One of the {what} is NaN or None. Fill it in, or leave its picture out.")
    return array.ravel()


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
