"""Partitions of a set's rows. A partition is (N,): for each row, the first row of its group."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints

FEWEST_SHARED = 0.25  # of the objects in the smaller of two groups
LARGEST_WEAK_CHAIN = 30  # pictures: weak ties between look-alikes would chain without end
LARGEST_OF_CLASS = 0.6  # the fraction of a class that a chain may join
LARGEST_OF_SET = 1 / 3  # the same of all pictures, for a group that holds several classes


def first_rows(values: Iterable[object]) -> Ints:
    """For each value, the row where it first occurs. An empty string equals nothing."""
    seen: dict[object, int] = {}
    rows = [row if value == "" else seen.setdefault(value, row) for row, value in enumerate(values)]
    return np.array(rows, dtype=int)


def identical_pictures(images: Floats) -> Ints:
    return first_rows(hash(image.tobytes()) for image in images)


def connected(count: int, pairs: Ints) -> Ints:
    """(count,) For each row, the lowest row that a chain of `pairs` (P, 2) reaches."""
    first = np.arange(count)
    while len(pairs := pairs[pairs[:, 0] != pairs[:, 1]]):
        np.minimum.at(first, pairs.max(axis=1), pairs.min(axis=1))
        while (first[first] != first).any():
            first = first[first]
        pairs = first[pairs]
    return first


def largest_fraction(codes: Ints, groups: Ints) -> Floats:
    """(classes,) the fraction of each class that its largest group holds."""
    cells, counts = np.unique(codes * len(codes) + groups, return_counts=True)
    largest = np.zeros(codes.max() + 1)
    np.maximum.at(largest, cells // len(codes), counts)
    return largest / np.bincount(codes)


def joined(*partitions: Ints) -> Ints:
    """Rows are together wherever any of the partitions ties them."""
    count = len(partitions[0])
    rows = np.tile(np.arange(count), len(partitions))
    return connected(count, np.column_stack([rows, np.concatenate(partitions)]))


def joined_within_limits(partition: Ints, pairs: Ints, is_weak: Bools, codes: Ints) -> Ints:
    """Join the groups of `pairs` (P, 2) in order, but let no group fill a class of `codes` (N,).

    Photos with many boxes must share several objects, or a few false pairs would chain them all.
    """
    objects: defaultdict[int, set[int]] = defaultdict(set)
    for group, each in zip(partition.tolist(), connected(len(codes), pairs).tolist(), strict=True):
        objects[group].add(each)
    parent, limits = partition.tolist(), LARGEST_OF_CLASS * np.bincount(codes)
    members: defaultdict[int, Counter[int]] = defaultdict(Counter)  # of each group, by class
    for group, code in zip(parent, codes.tolist(), strict=True):
        members[group][code] += 1

    def root(row: int) -> int:
        while parent[row] != row:
            parent[row] = parent[parent[row]]
            row = parent[row]
        return row

    for rows, is_weak_tie in zip(pairs.tolist(), is_weak.tolist(), strict=True):
        low, high = sorted(map(root, rows))
        few, many = sorted((objects[partition[row]] for row in rows), key=len)
        if low == high or len(few & many) < FEWEST_SHARED * len(few):
            continue
        both = members[low] + members[high]
        fills_class = any(both[code] > limits[code] for code in codes[rows].tolist())
        fills_set = len(both) > 1 and both.total() > LARGEST_OF_SET * len(codes)
        if not (fills_class or fills_set or (is_weak_tie and both.total() > LARGEST_WEAK_CHAIN)):
            parent[high], members[low] = low, both
    return joined(np.array(parent))


def crossed(first: Ints, second: Ints) -> Ints:
    """The partition whose groups agree in both."""
    cells = first * len(first) + second
    _, rows, inverse = np.unique(cells, return_index=True, return_inverse=True)
    return rows[inverse]


def random_mates(partition: Ints) -> Ints:
    """(N,) for each row another of its group, at random, or itself if it is alone."""
    shuffled = np.random.default_rng(len(partition)).permutation(len(partition))
    order = shuffled[np.argsort(partition[shuffled], kind="stable")]
    starts = np.flatnonzero(np.diff(partition[order], prepend=-1))
    following = np.roll(order, -1)
    following[np.append(starts[1:], len(order)) - 1] = order[starts]
    return following[np.argsort(order)]
