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
        named = _one_each(labels, len(pictures), "labels")
        if named.dtype.kind == "f" and np.isnan(named).any():
            raise InputError("A label is NaN. Label that picture or leave it out.")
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
        if all(np.array_equal(picture, pictures[0]) for picture in pictures):
            raise InputError("All pictures are identical, so nothing tells the classes apart.")
        grouped = None if groups is None else _one_each(groups, len(pictures), "groups")
        return cls(pictures, classes, codes, grouped)

    @property
    def shape(self) -> Shape:
        return self.pictures.shape[1], self.pictures.shape[2]

    @property
    def labels(self) -> Labels:
        return self.classes[self.codes]


def _one_each(values: ArrayLike, count: int, what: str) -> Labels:
    array = np.asarray(values)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(f"Give one of the {what} for each of {count} pictures, not {array.shape}.")
    return array.ravel()
