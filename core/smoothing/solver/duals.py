"""The dual problem (eq. 5): minimise `½ αᵀKα − gᵀα` with `Σα = 0` and `0 ≤ gⱼαⱼ ≤ boxⱼ`.

Here α carries the sign `g` of its class. The box is `C / 2`, times the scale that brings the
kernel's diagonal to about 1.
"""

from dataclasses import dataclass, replace
from math import sqrt
from typing import Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints

# The error that rounding may cause in a score.
SINGLE_TOLERANCE, DOUBLE_TOLERANCE = 1e-5, 1e-8
# The duality gap sums such errors. A problem is solved at a relative gap of GAP × the tolerance.
GAP = 10


def score_tolerance(count: int, double: bool) -> float:
    """In single precision it grows with the square root of `count`, between 200 and 5,000."""
    return (
        DOUBLE_TOLERANCE if double else SINGLE_TOLERANCE * sqrt(min(max(count, 200), 5000) / 5000)
    )


@dataclass
class Duals:
    """Each array has a row for each problem, and a column for each picture or just one."""

    problems: Ints  # the rows' indices in the whole batch
    signs: Floats  # g: ±1
    low: Floats  # the bounds of α: one is zero, and both for a picture that is left out
    high: Floats
    alpha: Floats
    fitted: Floats  # Kα
    offset: Floats  # b
    solved: Bools

    @classmethod
    def of(cls, signs: Floats, box: Floats) -> Self:
        """At α = 0."""
        count = len(signs)
        bounds = np.minimum(signs * box, 0), np.maximum(signs * box, 0)
        zeros = np.zeros(signs.shape), np.zeros(signs.shape), np.zeros((count, 1))
        return cls(np.arange(count), signs, *bounds, *zeros, np.zeros(count, bool))

    def __getitem__(self, rows: Bools) -> Self:
        return replace(self, **{name: values[rows] for name, values in vars(self).items()})

    def unsolved(self) -> Self:
        """A copy of the problems that are not yet solved."""
        return self[~self.solved]

    def store(self, *parts: Self) -> None:
        for part in parts:
            for name in ("alpha", "fitted", "offset", "solved"):
                getattr(self, name)[part.problems] = getattr(part, name)

    def largest_box(self) -> Floats:
        """(problems, 1)."""
        return (self.high - self.low).max(axis=1, keepdims=True)

    def clip(self, values: Floats) -> Floats:
        return np.minimum(np.maximum(values, self.low), self.high)

    def inside(self, values: Floats) -> Bools:
        return (self.low < values) & (values < self.high)

    def residual(self, tolerance: float = 0.0) -> Floats:
        """How far each score is from its margin. Its sign is the direction in which α must move.

        The target lies just past the margin. Otherwise rounding would cause slack, which a large C
        magnifies.
        """
        return self.signs * (1 + tolerance) - self.fitted - self.offset

    def state(self) -> Floats:
        """α as a fraction of its box, continued below 0 and above 1 by the distance to the margin.

        This changes smoothly with γ, so it predicts which pictures will reach the margin.
        """
        box = self.high - self.low
        return self.signs * (self.alpha / np.where(box > 0, box, 1) + self.residual() / 2)

    def alpha_at(self, state: Floats) -> Floats:
        """The α that the `state` of similar problems suggests."""
        return self.clip((self.high + self.low) * state)

    def sample(self, each: int) -> Bools:
        """Evenly spaced pictures, `each` from either side."""
        chosen = np.zeros(self.signs.shape, bool)
        for side in (self.low < 0, self.high > 0):
            rank = side.cumsum(axis=1)
            chosen |= side & (rank * each % rank[:, -1:] < each)
        return chosen

    def optimal(self, tolerance: float) -> Bools:
        """Where α is feasible, and the duality gap proves that the objective is nearly minimal."""
        excess = np.abs(self.alpha - self.clip(self.alpha)).sum(axis=1)
        feasible = excess + np.abs(self.alpha.sum(axis=1)) <= tolerance * np.vecdot(
            self.alpha, self.signs
        )
        if not feasible.any():
            return feasible
        residual = self.residual()
        slack = np.maximum(self.low * residual, self.high * residual).sum(axis=1)
        objective = np.vecdot(self.alpha, self.fitted) / 2 + slack
        return feasible & (slack - np.vecdot(self.alpha, residual) <= GAP * tolerance * objective)

    def centre_offsets(self, tolerance: float) -> None:
        """With no picture on the margin a range of offsets is optimal: take its middle."""
        room = 100 * tolerance * np.abs(self.alpha).max(axis=1, keepdims=True)
        wanted = self.signs - self.fitted
        least = np.where(self.alpha < self.high - room, wanted, -np.inf).max(axis=1)
        most = np.where(self.alpha > self.low + room, wanted, np.inf).min(axis=1)
        loose = (least + 100 * tolerance < most) & np.isfinite(most - least)
        self.offset[loose, 0] = (least[loose] + most[loose]) / 2
