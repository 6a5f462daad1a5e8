"""The region search for many prototypes, in bounded memory."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, evenly
from patchlens.core.base.metrics import balanced_weights
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.similarity.correlation import Patches
from patchlens.core.similarity.regions import PatchReader, RegionGrid
from patchlens.core.similarity.search import SEARCHES, Candidates

# The criterion needs two means and two variances, which more pictures than this hardly change.
SEARCH_PICTURES = 10_000
# A region that moves, or a cell of embeddings, costs tens of times as much to match.
COSTLY_SEARCH_PICTURES = 1500
# Searching every prototype on every picture takes time with the square of the classes. So with more
# classes than the first number, a few at a time are compared with a sample of the others' pictures.
MANY_CLASSES, CLASSES_AT_ONCE, RIVALS = 200, 20, 400
# As many prototypes are matched in one pass over the patches as fit in this many values.
MATCH_VALUES = 1 << 25
# The search would add a network's background squares, which only lower the variance. So a square
# must separate the classes' mean matches by this fraction of what the prototype's best one does.
LEAST_GAP = 0.75


def search_rows(codes: Ints, prototypes: Ints, most: int) -> Ints:
    """The training rows that regions are searched on, class after class.

    These are all rows, unless there are too many: then the largest classes are sampled.
    """
    counts = np.bincount(codes)
    # If the classes from the i-th smallest on were cut to one size, it would be sizes[i].
    ordered = np.sort(counts)
    sizes = (most - ordered.cumsum() + ordered) // np.arange(len(counts), 0, -1)
    limit = max(sizes.max(), 2)
    sample = [evenly(np.flatnonzero(codes == code), limit) for code in range(len(counts))]
    rows = np.union1d(np.concatenate(sample), prototypes)
    return rows[np.argsort(codes[rows], kind="stable")]


class Selection(NamedTuple):
    """What the search found for one prototype."""

    regions: Ints  # (regions, 4)
    criteria: Floats  # after each region
    direction: int  # 1 if the prototype's own class matches more than the others, else −1
    mean_matches: Floats  # of each region, with the classes weighted equally
    similarities: Floats | None  # S_mean of each of `PooledPictures.rows`, if all were searched on


class PooledPictures:
    """The training pictures, read in the regions of one pool.

    including : training rows that must be read even if the pictures are sampled
    rows : the training rows that were read
    eligible : those that can be prototypes, because they are not flat in every region
    """

    def __init__(
        self, training: TrainingSet, pool: Ints, grid: RegionGrid, including: Ints
    ) -> None:
        self._grid, self._pixels = grid, training.pictures.pixels
        most = SEARCH_PICTURES if grid.is_the_papers else COSTLY_SEARCH_PICTURES
        self.rows = rows = search_rows(training.codes, including, most)
        self._pool, self._codes = pool, training.codes[rows]
        self._columns = np.zeros_like(training.codes)
        self._columns[rows] = np.arange(len(rows))
        reader = PatchReader(pool, grid)
        self._patches = reader.read(training.pictures, rows)
        self.eligible = rows[self._patches.have_contrast()]

    def select(self, prototypes: Ints, search: str) -> Iterator[Selection]:
        """The regions of each of these training rows in turn, which are sorted by class."""
        columns, codes = self._columns[prototypes], self._codes
        if codes[-1] < MANY_CLASSES:
            yield from self._select(self._patches, codes, columns, prototypes, search)
            return
        blocks, rivals = codes // CLASSES_AT_ONCE, evenly(np.arange(len(codes)), RIVALS)
        for block in np.unique(blocks[columns]):
            some = np.union1d(np.flatnonzero(blocks == block), rivals)
            patches = replace(self._patches, values=self._patches.values.take(some, axis=1))
            is_in_block = blocks[columns] == block
            own = np.searchsorted(some, columns[is_in_block])
            for found in self._select(patches, codes[some], own, prototypes[is_in_block], search):
                yield found._replace(similarities=None)

    def _select(
        self, patches: Patches, codes: Ints, prototypes: Ints, rows: Ints, search: str
    ) -> Iterator[Selection]:
        """prototypes, rows : the same pictures, as columns of `patches` and as training rows"""
        weights = balanced_weights(codes)
        regions = len(patches.index)
        at_once = max(1, MATCH_VALUES // (regions * len(codes)))
        shape = min(at_once, len(prototypes)), regions, len(codes)
        matches = np.empty(shape, patches.values.dtype)
        for start in range(0, len(prototypes), at_once):
            group = prototypes[start : start + at_once]
            usable = patches.correlate_own(group, out=matches[: len(group)])
            for index, code in enumerate(codes[group]):
                own = slice(*np.searchsorted(codes, [code, code + 1]))
                if not self._grid.is_the_papers:
                    _leave_out(matches[index], own, group[index])
                candidates = Candidates(matches[index], own, usable[index])
                self._narrow(candidates, self._pixels[rows[start + index]])
                yield self._selection(candidates, SEARCHES[search](candidates), weights)

    def _narrow(self, candidates: Candidates, prototype: Floats) -> None:
        """Prefer regions that can be interpreted: on the thing, and matched better by its class."""

        def prefer(is_wished: Bools) -> None:
            if (candidates.usable & is_wished).any():
                candidates.usable = candidates.usable & is_wished

        if not self._grid.is_the_papers:
            prefer(candidates.gaps > 0)
        if self._grid.extractor.is_embedding:
            prefer(self._grid.stands_out(prototype, self._pool))
            prefer(candidates.gaps >= LEAST_GAP * candidates.gaps[candidates.usable].max())

    def _selection(self, candidates: Candidates, chosen: Ints, weights: Floats) -> Selection:
        matches = candidates.matches(chosen)
        return Selection(
            self._pool[chosen],
            candidates.growing(chosen),
            1 if candidates.gaps[chosen].sum() >= 0 else -1,
            matches @ weights,
            matches.mean(axis=0),
        )


def _leave_out(matches: Floats, own: slice, prototype: int) -> None:
    """Replace a prototype's perfect matches with itself by the mean of the rest of its class.

    The other matches can have very little variance, and this one would then dominate the criterion.
    """
    if others := own.stop - own.start - 1:
        matches[:, prototype] = (matches[:, own].sum(axis=1) - matches[:, prototype]) / others
