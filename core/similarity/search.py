"""The search for the regions that best separate a prototype's class from all others."""

from collections.abc import Callable

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.progress import checkpoint
from patchlens.core.similarity.correlation import rounding

VARIANCE_FLOOR = 1e-9


def fisher_criterion(gap: Floats, variance: Floats, count: int | Ints) -> Floats:
    """Fisher's criterion of S_mean (Paclík et al., eq. 3), from the sum of `count` matches.

    gap : the sum's mean in the prototype's class, less its mean in the others
    variance : its variance in the class, plus its variance in the others
    """
    # Two copies of one picture have no variance at all, and must not score infinity.
    return gap**2 / np.maximum(variance, VARIANCE_FLOOR * count**2)


class Candidates:
    """One prototype's matches, arranged so that a search step is one matrix-vector product.

    matches : (regions, N), overwritten by their deviations from the mean of the class or the rest
    own : the pictures of the prototype's class, which are consecutive
    usable : (regions,), false where the prototype is flat
    """

    def __init__(self, matches: Floats, own: slice, usable: Bools) -> None:
        self.deviations, self.usable = matches, usable
        self.tolerance = rounding(matches)
        self.sides = np.ones(matches.shape[1], dtype=np.intp)
        self.sides[own] = 0
        self.means = np.zeros((len(matches), 2), matches.dtype)
        self.variances = np.zeros(len(matches))
        self.weights = np.empty(matches.shape[1], matches.dtype)
        for side, parts in enumerate(([own], [slice(own.start), slice(own.stop, None)])):
            blocks = [matches[:, part] for part in parts]
            count = sum(block.shape[1] for block in blocks)
            self.weights[self.sides == side] = weight = 1 / max(count - 1, 1)
            for block in blocks:
                self.means[:, side] += block @ np.ones(block.shape[1], block.dtype) / count
            for block in blocks:
                block -= self.means[:, [side]]
                self.variances += weight * np.vecdot(block, block)
        self.gaps = self.means[:, 0].astype(np.float64) - self.means[:, 1]

    def matches(self, regions: Ints) -> Floats:
        """(regions, N): the matches as they were given."""
        return self.deviations[regions] + self.means[regions].take(self.sides, axis=1)

    def alone(self) -> Floats:
        """(regions,): the criterion of each region by itself."""
        return fisher_criterion(self.gaps, self.variances, 1)

    def ranked(self, regions: Ints) -> Ints:
        """`regions`, the best by itself first."""
        return regions[np.argsort(-self.alone()[regions], kind="stable")]

    def growing(self, regions: Ints) -> Floats:
        """The criterion of the first of `regions`, of the first two, and so on."""
        sums = self.deviations[regions].astype(np.float64)
        for row in range(1, len(sums)):  # several times faster than cumsum down the rows
            sums[row] += sums[row - 1]
        counts = np.arange(1, len(regions) + 1)
        return fisher_criterion(self.gaps[regions].cumsum(), sums**2 @ self.weights, counts)

    def first_best(self, criteria: Floats) -> int:
        """The first of the criteria that equal the highest, to rounding."""
        return int((criteria >= criteria.max() * (1 - self.tolerance)).argmax())

    def climb(self, start: Ints, movable: Bools, sign: int) -> list[int]:
        """The regions that are added to `start` (sign 1) or taken from it (−1), in turn.

        Each is the one that most raises the criterion, by
        var(s ± m) = var(s) + var(m) ± 2 cov(s, m), and the climb ends when none raises it.
        """
        total = self.deviations[start].sum(axis=0, dtype=np.float64)
        gap, count = self.gaps[start].sum(), len(start)
        gaps, movable = sign * self.gaps, movable.copy()
        reached = self.growing(start)[-1] if count else -0.5
        moved: list[int] = []
        while count + sign > 0:
            checkpoint()
            weighted = total * self.weights
            variances = self.variances + total @ weighted
            if count:
                variances += self.deviations @ (2 * sign * weighted).astype(self.weights.dtype)
            count += sign
            criteria = np.where(movable, fisher_criterion(gap + gaps, variances, count), -1)
            if criteria.max() <= reached * (1 + self.tolerance):
                break
            best = self.first_best(criteria)
            moved.append(best)
            movable[best], reached = False, criteria[best]
            total += sign * self.deviations[best]
            gap += gaps[best]
        return moved


def forward(candidates: Candidates) -> Ints:
    """Start with no region, and add."""
    return np.array(candidates.climb(np.arange(0), candidates.usable, 1))


def backward(candidates: Candidates) -> Ints:
    """Start with every region, and take away."""
    start = np.flatnonzero(candidates.usable)
    return candidates.ranked(np.setdiff1d(start, candidates.climb(start, candidates.usable, -1)))


def individual(candidates: Candidates) -> Ints:
    """Rank the regions by themselves, and keep as many of the best as do best together."""
    ranked = candidates.ranked(np.flatnonzero(candidates.usable))
    return ranked[: candidates.first_best(candidates.growing(ranked)) + 1]


SEARCHES: dict[str, Callable[[Candidates], Ints]] = {
    "forward": forward,
    "individual": individual,
    "backward": backward,
}
