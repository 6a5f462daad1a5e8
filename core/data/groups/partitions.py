"""Partitions of a set's rows. A partition is (N,): for each row, the first row of its group."""

from collections.abc import Iterable

import numpy as np

from patchlens.core.arrays import Floats, Ints


def first_rows(values: Iterable[object]) -> Ints:
    """For each value, the row where it first occurs. An empty string equals nothing."""
    seen: dict[object, int] = {}
    rows = [row if value == "" else seen.setdefault(value, row) for row, value in enumerate(values)]
    return np.array(rows, dtype=int)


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


def joined_closest_first(partition: Ints, pairs: Ints, closeness: Floats, limits: Floats) -> Ints:
    """Join the groups of `pairs` (P, 2), unless that outgrows the `limits` (N,) of both rows."""
    pairs = pairs[np.argsort(-closeness, kind="stable")]
    pairs = pairs[partition[pairs[:, 0]] != partition[pairs[:, 1]]]
    parent, size = partition.tolist(), np.bincount(partition).tolist()

    def root(row: int) -> int:
        while parent[row] != row:
            parent[row] = parent[parent[row]]
            row = parent[row]
        return row

    for (first, second), limit in zip(pairs.tolist(), limits[pairs].max(axis=1), strict=True):
        low, high = sorted((root(first), root(second)))
        if low != high and size[low] + size[high] <= limit:
            parent[high] = low
            size[low] += size[high]
    return joined(np.array(parent))


def crossed(first: Ints, second: Ints) -> Ints:
    """The partition whose groups agree in both."""
    _, rows, inverse = np.unique(
        first * len(first) + second, return_index=True, return_inverse=True
    )
    return rows[inverse]


def random_mates(partition: Ints) -> Ints:
    """(N,) for each row another of its group, at random, or itself if it is alone."""
    shuffled = np.random.default_rng(len(partition)).permutation(len(partition))
    order = shuffled[np.argsort(partition[shuffled], kind="stable")]
    starts = np.flatnonzero(np.diff(partition[order], prepend=-1))
    following = np.roll(order, -1)
    following[np.append(starts[1:], len(order)) - 1] = order[starts]
    return following[np.argsort(order)]
