"""Discrete AdaBoost on stumps, and the search for the best feature, threshold and polarity."""

from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, batches
from patchlens.core.base.metrics import balanced_weights
from patchlens.core.progress import checkpoint, track
from patchlens.core.similarity.correlation import CACHED_VALUES

# The weights sum to 1. Errors closer than this are equal, and the first stump wins.
SMALLEST_ERROR = 1e-10
# More than the rounding of the float32 sums that the bounds are made of.
BOUND_MARGIN = 1e-4
# With more pictures, the exact search takes over five seconds for 500 rounds of each class.
MOST_SEARCHED = 10_000
# A sample of this size knows an edge to about 0.02, so its first dozen features hold a good one.
# Twice the sample gave no lower test error.
SAMPLE, SHORTLIST = 2000, 12
QUANTILES = 32  # the thresholds that are tried on the sample


class Stump(NamedTuple):
    """Adds `vote` to the score where the feature exceeds the threshold, and takes it elsewhere."""

    feature: int
    threshold: float
    vote: float


class StumpSearch:
    """Finds the best stump for any weights, with the values (features, N) sorted only once.

    With weights signed by class, a stump's error follows from the running sum of the weights
    below its threshold. Running sums are slow, so sums over blocks of sorted pictures first bound
    what each feature can reach, and only the few that could win are summed in full.
    """

    def __init__(self, values: Floats) -> None:
        self.values = values
        features, count = values.shape
        block = max(1, round(count**0.5 / 2))
        blocks = -(-count // block)
        # Blocks are filled up with a picture of no weight, which comes after the last.
        order = np.full((features, blocks * block), count)
        self._can_cut = np.zeros(order.shape, dtype=bool)
        for part in track(batches(features, 4 * count), "Sorting features"):
            order[part, :count] = values[part].argsort(axis=1)
            ordered = np.sort(values[part], axis=1)
            self._can_cut[part, : count - 1] = ordered[:, 1:] > ordered[:, :-1]
        self._order = order.reshape(features, blocks, block)
        self._can_cut_after_block = self._can_cut[:, block - 1 :: block].astype(np.float32)

    def best(self, signed: Floats) -> tuple[int, float, float]:
        """The best stump's feature, threshold and edge.

        The edge is 1 − 2 × error, and negative if the positive class lies below the threshold.
        """
        padded = np.append(signed, 0)
        contenders = self._contenders(padded.astype(np.float32))
        feature, cut, edge = 0, 0, 0.0
        for part in batches(len(contenders), 8 * len(padded)):
            features = contenders[part]
            sums = padded.take(self._order[features].reshape(len(features), -1)).cumsum(axis=1)
            edges = (signed.sum() - 2 * sums) * self._can_cut[features]
            sizes = np.abs(edges)
            if (largest := sizes.max()) > abs(edge) + SMALLEST_ERROR:
                first = int((sizes >= largest - SMALLEST_ERROR).argmax())
                index, cut = divmod(first, sizes.shape[1])
                feature, edge = int(features[index]), edges[index, cut]
        below, above = self.values[feature, self._order[feature].ravel()[cut : cut + 2]]
        middle = below / 2 + above / 2
        return feature, middle if middle < above else below, edge

    def _contenders(self, signed: Floats) -> Ints:
        """The features whose upper bound on the edge reaches the best edge found so far."""
        features, blocks, block = self._order.shape
        sums, masses = np.empty((2, features, blocks), np.float32)
        ones = np.ones(block, np.float32)
        step = max(1, CACHED_VALUES // (blocks * block))
        for start in range(0, features, step):
            part = slice(start, start + step)
            weights = signed.take(self._order[part], mode="wrap").reshape(-1, block)
            np.matmul(weights, ones, out=sums[part].ravel())
            np.matmul(np.abs(weights, out=weights), ones, out=masses[part].ravel())
        edges = sums @ (1 - 2 * np.tri(blocks, dtype=np.float32).T)
        reached = (np.abs(edges) * self._can_cut_after_block).max()
        # In a block, the edge differs from the mean of its two ends by at most the block's mass.
        bounds = (np.abs(edges + sums) + masses).max(axis=1)
        return np.flatnonzero(bounds >= reached - BOUND_MARGIN)


class SampledStumpSearch(StumpSearch):
    """For many pictures: a fresh sample, drawn by weight, shortlists the features.

    The threshold and the edge are still those of all pictures.
    """

    def __init__(self, values: Floats, rng: np.random.Generator) -> None:
        super().__init__(values)
        self._rng, count = rng, values.shape[1]
        self._quantiles = np.empty(values.shape[::-1], np.uint8)  # (N, features)
        for feature, order in enumerate(self._order):
            order = order.ravel()[:count]
            # Equal values share a quantile, since no threshold can separate them.
            starts = np.append(
                0, np.where(self._can_cut[feature, : count - 1], np.arange(1, count), 0)
            )
            self._quantiles[order, feature] = np.maximum.accumulate(starts) * QUANTILES // count

    def _contenders(self, signed: Floats) -> Ints:
        ends = np.abs(signed).cumsum(dtype=np.float64)
        strata = (np.arange(SAMPLE) + self._rng.random(SAMPLE)) / SAMPLE
        sample = ends.searchsorted(ends[-1] * strata)
        features = len(self.values)
        offsets = QUANTILES * np.arange(features)
        positive, negative = (
            np.bincount((self._quantiles[rows] + offsets).ravel(), minlength=features * QUANTILES)
            for rows in (sample[signed[sample] > 0], sample[signed[sample] < 0])
        )
        below = (positive - negative).reshape(features, -1).cumsum(axis=1)
        edges = np.abs(below[:, -1:] - 2 * below).max(axis=1)
        return np.sort(edges.argsort()[-SHORTLIST:])


def stump_search(values: Floats, rng: np.random.Generator) -> StumpSearch:
    """The search that suits (features, N) `values`."""
    is_many = values.shape[1] > MOST_SEARCHED
    return SampledStumpSearch(values, rng) if is_many else StumpSearch(values)


def boost(search: StumpSearch, is_positive: Bools, rounds: int) -> list[Stump]:
    """Add stumps until every picture is classified correctly, or for at most `rounds`."""
    signs = np.where(is_positive, 1.0, -1.0)
    weights = balanced_weights(is_positive.astype(np.intp))
    margins = np.zeros(len(signs))
    stumps: list[Stump] = []
    while len(stumps) < rounds and margins.min() <= 0:
        checkpoint()
        feature, threshold, edge = search.best(signs * weights)
        if abs(edge) <= SMALLEST_ERROR:
            break
        vote = np.arctanh(np.clip(edge, SMALLEST_ERROR - 1, 1 - SMALLEST_ERROR))
        stumps.append(Stump(feature, threshold, vote))
        gains = signs * np.where(search.values[feature] > threshold, vote, -vote)
        margins += gains
        weights *= np.exp(-gains)
        weights /= weights.sum()
    return stumps
