"""Find copies and look-alikes among a set's pictures, without comparing all pairs."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.data.groups.likeness import Likeness
from patchlens.core.data.groups.partitions import connected, first_rows, largest_fraction
from patchlens.core.progress import checkpoint, track

LOOK_ALIKE_Z = 4  # unrelated pictures of a class seldom reach it
NEAR_COPY = 0.9  # correlation of detail; frames of a still scene reach it
# With more pictures than this, only those that share a leaf of a random tree are compared.
ALL_PAIRS_UP_TO = 1500
TREES = 6
LEAF_SIZE = 256
SKETCH_SIZE = 48  # random projections, along which the trees are cut
NEIGHBOURS = 3
FEWEST_ALIKE = 8  # pictures of a class; fewer may well be one picture and its copies


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each picture with its closest others: enough pairs to chain all that belong together.

    rows : (P, 2)
    detail, grey, z_score : (P,) as `Likeness` measures them
    identical : (P,) equal in every pixel
    upright : (P,) neither mirrored nor turned
    """

    rows: Ints
    detail: Floats
    grey: Floats
    z_score: Floats
    identical: Bools
    upright: Bools

    @classmethod
    def among(cls, images: Floats, likeness: Likeness) -> Self:
        first = identical_pictures(images)
        repeats = np.flatnonzero(first != np.arange(len(first)))
        distinct = np.flatnonzero(first == np.arange(len(first)))
        floors = likeness.correlation_at(LOOK_ALIKE_Z), np.full(len(first), NEAR_COPY)
        vectors = likeness.detail.reshape(len(first), -1)
        close = _search(vectors, distinct, NEIGHBOURS, floors)
        turned = _search(likeness.signature, distinct, 1, floors[1:])
        rows = np.concatenate([np.column_stack([first[repeats], repeats]), close, turned])
        upright = np.arange(len(rows)) < len(rows) - len(turned)
        measures = likeness.compare(rows[upright], any_way=False), likeness.compare(turned)
        detail, grey = np.hstack(measures)
        identical = np.arange(len(rows)) < len(repeats)
        return cls(rows, detail, grey, likeness.z_scores(rows, detail), identical, upright)

    def take(self, kept: Bools) -> Self:
        return type(self)(*(getattr(self, each.name)[kept] for each in fields(self)))

    @property
    def same(self) -> Bools:
        """What survives being saved again as a JPEG."""
        return self.identical | (self.upright & (self.grey > 0.998) & (self.detail > NEAR_COPY))

    @property
    def sure_copies(self) -> Bools:
        """Close enough to overrule groups that are known."""
        stands_out = (self.z_score > 15) & (self.detail > NEAR_COPY)
        return self.identical | stands_out | ((self.detail > 0.99) & (self.grey > 0.995))

    @property
    def look_alikes(self) -> Bools:
        return self.identical | (self.z_score > LOOK_ALIKE_Z)

    def copies(self, likeness: Likeness) -> Bools:
        """Pairs that agree in detail far more than their class does, or in nearly everything."""
        stands_out = self.identical | ((self.z_score > 8) & (self.detail > 0.8))
        near = (self.detail > 0.98) | ((self.detail > NEAR_COPY) & (self.grey > 0.993))
        chains, codes = connected(len(likeness), self.rows[near]), likeness.codes
        # A chain that is nearly its whole class is that class's look, as with parts under a fixed
        # camera, unless it drifts from picture to picture as a video does.
        sizes = np.bincount(codes)
        for code in np.flatnonzero(
            (sizes >= FEWEST_ALIKE) & (largest_fraction(codes, chains) > 0.75)
        ):
            rows = np.flatnonzero(codes == code)
            if not _drifts(likeness, rows):
                near &= ~np.isin(self.rows, rows).any(axis=1)
        return stands_out | near


def near_copy_groups(images: Floats) -> Ints:
    """(N,) For each picture, the first row that a chain of copies reaches."""
    if len(images) < 2:
        return np.arange(len(images))
    likeness = Likeness.of(images)
    pairs = Pairs.among(images, likeness)
    return connected(len(images), pairs.rows[pairs.copies(likeness)])


def identical_pictures(images: Floats) -> Ints:
    """(N,) For each picture, the first row with the very same pixels."""
    return first_rows(hash(image.tobytes()) for image in np.asarray(images))


def _drifts(likeness: Likeness, rows: Ints) -> bool:
    """Whether each of `rows` is mostly closer to the next than to one that is far along."""
    following, far = (np.column_stack([rows, np.roll(rows, -by)]) for by in (1, len(rows) // 2))
    return bool(np.mean(likeness.distance(following) < likeness.distance(far)) > 0.75)


def _search(vectors: Floats, among: Ints, count: int, floors: tuple[Floats, ...]) -> Ints:
    """(P, 2) each row with its `count` nearest, and with the first that is above each floor.

    The nearest alone would leave a large group in clumps; its first member joins them.
    """
    found = [np.empty((0, 2), int)]
    for leaves in track(_neighbourhoods(vectors, among), "Finding near copies", TREES):
        for rows in leaves:
            checkpoint()
            leaf, each = vectors.take(rows, axis=0), np.arange(len(rows))
            products = leaf @ leaf.T
            products[each, each] = -1
            # What is below this is no copy, and stands out from nothing.
            kept = products.max(axis=1) > np.minimum(floors[0][rows], 0.7)
            own, products = rows[kept], products if kept.all() else products[kept]
            partners = [(products > floor[own, None]).argmax(axis=1) for floor in floors]
            for _ in range(count):
                partners.append(products.argmax(axis=1))
                products[each[: len(own)], partners[-1]] = -1
            found += [np.column_stack([own, rows[other]]) for other in partners]
    low, high = np.sort(np.concatenate(found), axis=1).T
    # `np.unique` hashes, which takes ten times as long.
    numbers = np.sort((low * len(vectors) + high)[low < high])
    return np.column_stack(np.divmod(numbers[np.diff(numbers, prepend=-1) > 0], len(vectors)))


def _neighbourhoods(vectors: Floats, among: Ints) -> Iterator[list[Ints]]:
    """Several partitions of the rows into small sets of similar pictures (random trees)."""
    if len(among) <= ALL_PAIRS_UP_TO:
        yield [among]
        return
    rng = np.random.default_rng(0)

    def leaves(rows: Ints, sketch: Floats) -> list[Ints]:
        """sketch : (rows, SKETCH_SIZE)"""
        if len(rows) <= LEAF_SIZE:
            return [np.sort(rows)]
        # The line between two pictures follows the data's spread, so a cut across it parts few.
        one, other = sketch[rng.integers(len(rows), size=2)]
        half = len(rows) // 2
        sides = np.split(np.argpartition(sketch @ (one - other), half), [half])
        return [leaf for side in sides for leaf in leaves(rows[side], sketch.take(side, axis=0))]

    for _ in range(TREES):
        sketch = vectors @ rng.standard_normal((vectors.shape[1], SKETCH_SIZE), dtype=np.float32)
        rows = rng.permutation(among)
        yield leaves(rows, sketch.take(rows, axis=0))
