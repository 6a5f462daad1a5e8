"""The region search for many prototypes, in bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, evenly
from patchlens.core.features.extractor import Extractor
from patchlens.core.similarity.discriminant import class_weights
from patchlens.core.similarity.regions import PatchReader
from patchlens.core.similarity.search import SEARCHES, Candidates
from patchlens.core.training_set import TrainingSet

# The criterion needs two means and two variances, which more pictures than this hardly change.
SEARCH_PICTURES = 10_000
# As many prototypes are matched in one pass over the patches as fit in this many values.
MATCH_VALUES = 1 << 25


def search_rows(codes: Ints, prototypes: Ints) -> Ints:
    """The training rows that regions are searched on, class after class.

    These are all rows, unless there are too many: then the largest classes are sampled.
    """
    counts = np.bincount(codes)
    # If the classes from the i-th smallest on were cut to one size, it would be shares[i].
    ordered = np.sort(counts)
    shares = (SEARCH_PICTURES - ordered.cumsum() + ordered) // np.arange(len(counts), 0, -1)
    limit = max(shares.max(), 2)
    sample = [evenly(np.flatnonzero(codes == code), limit) for code in range(len(counts))]
    rows = np.union1d(np.concatenate(sample), prototypes)
    return rows[np.argsort(codes[rows], kind="stable")]


class Selection(NamedTuple):
    """What the search found for one prototype."""

    regions: Ints  # (regions, 4)
    criteria: Floats  # after each region
    direction: int  # 1 if the prototype's own class matches more than the others, else −1
    mean_matches: Floats  # of each region, with the classes weighted equally
    similarities: Floats  # S_mean of each picture that was searched on


class PooledPictures:
    """The training pictures, read in the regions of one pool.

    including : training rows that must be read even if the pictures are sampled
    rows : the training rows that were read
    eligible : those that can be prototypes, because they are not flat in every region
    """

    def __init__(
        self,
        training: TrainingSet,
        pool: Ints,
        extractor: Extractor,
        mask: Bools | None,
        including: Ints,
    ) -> None:
        self.rows = rows = search_rows(training.codes, including)
        self._pool, self._codes = pool, training.codes[rows]
        self._weights = class_weights(self._codes)
        self._places = np.zeros_like(training.codes)
        self._places[rows] = np.arange(len(rows))
        reader = PatchReader(pool, training.shape, extractor, mask)
        self._patches = reader.read(training.pictures, rows)
        self.eligible = rows[self._patches.have_contrast()]

    def select(self, prototypes: Ints, search: str) -> Iterator[Selection]:
        """The regions of each of these training rows in turn."""
        patches, codes = self._patches, self._codes
        regions, size = patches.index.shape
        at_once = max(1, MATCH_VALUES // (regions * max(len(codes), 8 * size)))
        shape = min(at_once, len(prototypes)), regions, len(codes)
        space = np.empty(shape, patches.values.dtype)
        for start in range(0, len(prototypes), at_once):
            group = self._places[prototypes[start : start + at_once]]
            templates = patches.templates(group)
            matches = patches.correlate(templates, out=space[: len(group)])
            for place, code in enumerate(codes[group]):
                own = slice(*np.searchsorted(codes, [code, code + 1]))
                usable = np.count_nonzero(templates[:, place], axis=1) > 0
                candidates = Candidates(matches[place], own, usable)
                yield self._selection(candidates, SEARCHES[search](candidates))

    def _selection(self, candidates: Candidates, chosen: Ints) -> Selection:
        matches = candidates.matches(chosen)
        return Selection(
            self._pool[chosen],
            candidates.growing(chosen),
            1 if candidates.gaps[chosen].sum() >= 0 else -1,
            matches @ self._weights,
            matches.mean(axis=0),
        )
