"""What a set holds, for `patchlens info` and the Data page."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Ints, Shape, batches
from patchlens.core.data.dataset import Dataset, Skipped
from patchlens.core.progress import track


class ClassSummary(NamedTuple):
    name: str
    pictures: int
    groups: int
    train: int  # pictures in the user's own split
    test: int
    mean: Floats  # (H, W) or (H, W, 3)


@dataclass(frozen=True, eq=False)
class Summary:
    title: str
    pictures: int
    shape: Shape
    has_colour: bool
    classes: tuple[ClassSummary, ...]
    unlabelled: int
    groups: int
    groups_from: str
    train: int  # pictures in the user's own split; both are 0 without one
    test: int
    conflicts: tuple[Ints, ...]  # the rows of each picture that occurs under different labels
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]


def summarise(data: Dataset) -> Summary:
    conflicts = tuple(conflicting_copies(data))
    groups = data.groups
    names = track(data.classes.tolist(), "Averaging classes")
    return Summary(
        title=data.title,
        pictures=len(data),
        shape=data.shape,
        has_colour=data.images.ndim == 4,
        classes=tuple(_class_summary(data, name) for name in names),
        unlabelled=int((data.labels == "").sum()),
        groups=len(set(groups.tolist())),
        groups_from=data.groups_from,
        train=int((data.split == "train").sum()),
        test=int((data.split == "test").sum()),
        conflicts=conflicts,
        skipped=data.skipped,
        notes=(*data.notes, *data.grouping.notes),
    )


def conflicting_copies(data: Dataset) -> list[Ints]:
    """The labelled rows of each picture that occurs under different labels."""
    same_as, copies = data.grouping.same_as, defaultdict(list)
    for row in np.flatnonzero((np.bincount(same_as)[same_as] > 1) & (data.labels != "")):
        copies[same_as[row]].append(row)
    return [np.array(rows) for rows in copies.values() if len(set(data.labels[rows])) > 1]


def _class_summary(data: Dataset, name: str) -> ClassSummary:
    rows = np.flatnonzero(data.labels == name)
    total = np.zeros(data.images.shape[1:])
    for part in batches(len(rows), total.size):
        total += data.images[rows[part]].sum(axis=0)
    return ClassSummary(
        name,
        pictures=len(rows),
        groups=len(set(data.groups[rows].tolist())),
        train=int((data.split[rows] == "train").sum()),
        test=int((data.split[rows] == "test").sum()),
        mean=(total / len(rows)).astype(np.float32),
    )
