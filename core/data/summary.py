"""What a set holds, for `patchlens info` and the Data page."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.folders.tree import natural_key
from patchlens.core.progress import track


class ClassSummary(NamedTuple):
    name: str
    pictures: int
    groups: int
    mean: Floats  # (H, W) or (H, W, 3)


class Summary(NamedTuple):
    pictures: int
    groups: int
    classes: tuple[ClassSummary, ...]  # in the natural order of their names
    conflicts: tuple[Ints, ...]  # the rows of each picture that occurs under different labels


def summarise(data: Dataset) -> Summary:
    conflicts = tuple(conflicting_copies(data))
    present = set(data.labels.tolist()) - {""}  # an inspected set may have no defect
    names = track(sorted(present, key=natural_key), "Averaging classes")
    classes = tuple(_class_summary(data, name) for name in names)
    return Summary(len(data), len(set(data.groups.tolist())), classes, conflicts)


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
    groups = len(set(data.groups[rows].tolist()))
    return ClassSummary(name, len(rows), groups, (total / len(rows)).astype(np.float32))
