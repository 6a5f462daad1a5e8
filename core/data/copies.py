"""Find pictures that nearly repeat each other, without comparing all pairs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches, to_grey
from patchlens.core.pictures import as_pictures
from patchlens.core.progress import checkpoint, track

if TYPE_CHECKING:
    from patchlens.core.data.dataset import Dataset

NEAR_COPY = 0.97  # lower correlations chain distinct pictures
SAME_PICTURE = 0.998  # what survives being saved again as a JPEG
COMPARED_SIDE = 64
ALL_PAIRS_UP_TO = 1024
TREES = 8
LEAF_SIZE = 128
SKETCH_SIZE = 48


def near_copy_groups(images: Floats, threshold: float = NEAR_COPY) -> Ints:
    """(N,) For each picture, the first row that a chain of correlations over `threshold` reaches.

    A large set is compared only within the leaves of a few random trees, which seldom miss a pair.
    """
    first: Ints = np.arange(len(images))
    if len(images) < 2:
        return first
    vectors = _unit_vectors(images)
    for leaves in track(_neighbourhoods(vectors), "Finding near copies", TREES):
        pairs = []
        for rows in leaves:
            checkpoint()
            leaf, known = vectors[rows], first[rows]
            is_new_pair = (leaf @ leaf.T > threshold) & (known[:, None] < known)
            pairs.append(known[np.argwhere(is_new_pair)])
        first = _joined(first, np.concatenate(pairs))
    return first


def same_pictures(images: Floats) -> list[Ints]:
    """The rows of each picture that occurs more than once."""
    first = near_copy_groups(images, SAME_PICTURE)
    copies: dict[int, list[int]] = {}
    for row in np.flatnonzero(np.bincount(first)[first] > 1):
        copies.setdefault(first[row], []).append(int(row))
    return [np.array(rows) for rows in copies.values()]


def conflicting_copies(data: "Dataset", copies: list[Ints] | None = None) -> list[Ints]:
    """The labelled rows of each picture that occurs under different labels.

    copies : what `same_pictures` gives, if it is known already
    """
    copies = same_pictures(data.images) if copies is None else copies
    labelled = (rows[data.labels[rows] != ""] for rows in copies)
    return [rows for rows in labelled if len(set(data.labels[rows])) > 1]


def _unit_vectors(images: Floats) -> Floats:
    """(N, pixels) Rows whose dot products are correlations. Blank pictures match each other."""
    step = -(-max(images.shape[1:3]) // COMPARED_SIDE)
    thinned = images[:, ::step, ::step]
    vectors = np.empty((len(images), thinned.shape[1] * thinned.shape[2]), np.float32)
    for rows in batches(len(vectors), 8 * vectors.shape[1]):
        checkpoint()
        grey = to_grey(as_pictures(thinned[rows])).reshape(-1, vectors.shape[1]).astype(np.float64)
        # Scaled first, so that the squares of huge or tiny values neither overflow nor vanish.
        peak = abs(grey).max(axis=1, keepdims=True)
        grey /= np.where(peak > 0, peak, 1)
        centred = grey - grey.mean(axis=1, keepdims=True)
        centred[np.ptp(grey, axis=1) == 0] = 1
        vectors[rows] = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    return vectors


def _neighbourhoods(vectors: Floats) -> Iterator[list[Ints]]:
    """Several partitions of the rows into small sets of similar pictures."""
    everything = np.arange(len(vectors))
    if len(vectors) <= ALL_PAIRS_UP_TO:
        yield [everything]
        return
    rng = np.random.default_rng(0)
    sketch = vectors @ rng.standard_normal((vectors.shape[1], SKETCH_SIZE), dtype=np.float32)

    def leaves(rows: Ints) -> list[Ints]:
        if len(rows) <= LEAF_SIZE:
            return [rows]
        # The line between two pictures follows the data's spread, so a cut across it parts few.
        one, other = sketch[rows[rng.integers(len(rows), size=2)]]
        half = len(rows) // 2
        order = rows[np.argpartition(sketch[rows] @ (one - other), half)]
        return leaves(order[:half]) + leaves(order[half:])

    for _ in range(TREES):
        # Exact copies tie, and ties are cut by position: unshuffled, every tree would cut alike.
        yield leaves(rng.permutation(everything))


def _joined(first: Ints, pairs: Ints) -> Ints:
    """Merge the groups that `pairs` (P, 2) link, keeping the lowest row as each group's name."""
    while len(pairs):
        np.minimum.at(first, pairs.max(axis=1), pairs.min(axis=1))
        while (first[first] != first).any():
            first = first[first]
        pairs = first[pairs]
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    return first
