"""A batch of SVMs in the dual: minimise `½ αᵀKα − gᵀα` with `Σα = 0` and `0 ≤ gⱼαⱼ ≤ boxⱼ`.

The kernel is scaled so that a picture's square is about 1.
"""

from dataclasses import dataclass, replace
from math import sqrt
from typing import Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints

# The duality gap that counts as solved, as a multiple of the rounding noise.
GAP = 10
# The error in a score that rounding may cause, and that a first rough solve allows itself.
SINGLE_NOISE, DOUBLE_NOISE, ROUGH_NOISE = 1e-5, 1e-8, 1e-2
FIRST_GUESSES = 16


def rounding_noise(count: int, exact: bool) -> float:
    """In single precision, it grows with the number of pictures that are added up."""
    return DOUBLE_NOISE if exact else SINGLE_NOISE * sqrt(min(max(count / 5000, 0.04), 1))


@dataclass
class Duals:
    """Each array has a row for each problem, and a column for each picture or just one."""

    problems: Ints  # the rows' places in the whole batch
    signs: Floats  # g: ±1
    low: Floats  # the bounds of α: one is zero, and both for a picture that is left out
    high: Floats
    alpha: Floats
    fitted: Floats  # Kα
    offset: Floats  # b
    solved: Bools

    @classmethod
    def of(cls, signs: Floats, box: Floats) -> Self:
        count = len(signs)
        bounds = np.minimum(signs * box, 0), np.maximum(signs * box, 0)
        zeros = np.zeros(signs.shape), np.zeros(signs.shape), np.zeros((count, 1))
        return cls(np.arange(count), signs, *bounds, *zeros, np.zeros(count, bool))

    def __getitem__(self, rows: Bools) -> Self:
        return replace(self, **{name: values[rows] for name, values in vars(self).items()})

    def store(self, part: Self) -> None:
        for name in ("alpha", "fitted", "offset", "solved"):
            getattr(self, name)[part.problems] = getattr(part, name)

    def clip(self, values: Floats) -> Floats:
        return np.minimum(np.maximum(values, self.low), self.high)

    def inside(self, values: Floats) -> Bools:
        return (self.low < values) & (values < self.high)

    def residual(self, noise: float = 0.0) -> Floats:
        """How far each score is from its margin. Its sign is the way that α wants to move.

        Aiming `noise` past the margin keeps rounding from costing slack, which a large C magnifies.
        """
        return self.signs * (1 + noise) - self.fitted - self.offset

    def state(self) -> Floats:
        """α as a share of its box, continued below 0 and above 1 by the distance from the margin.

        Along γ this changes evenly, so it foretells which pictures will reach the margin.
        """
        box = self.high - self.low
        return self.signs * (self.alpha / np.where(box > 0, box, 1) + self.residual() / 2)

    def alpha_at(self, state: Floats) -> Floats:
        """The α that the `state` of similar problems suggests."""
        return self.clip((self.high + self.low) * state)

    def sample(self, each: int = FIRST_GUESSES) -> Bools:
        """Evenly spaced pictures from both sides. A cold start takes these to be on the margin."""
        chosen = np.zeros(self.signs.shape, bool)
        for side in (self.low < 0, self.high > 0):
            rank = side.cumsum(axis=1)
            chosen |= side & (rank * each % rank[:, -1:] < each)
        return chosen

    def optimal(self, noise: float) -> Bools:
        """Where α is feasible, and the duality gap proves the objective all but minimal."""
        excess = np.abs(self.alpha - self.clip(self.alpha)).sum(axis=1)
        feasible = excess + np.abs(self.alpha.sum(axis=1)) <= noise * np.vecdot(
            self.alpha, self.signs
        )
        if not feasible.any():
            return feasible
        residual = self.residual()
        slack = np.maximum(self.low * residual, self.high * residual).sum(axis=1)
        objective = np.vecdot(self.alpha, self.fitted) / 2 + slack
        return feasible & (slack - np.vecdot(self.alpha, residual) <= GAP * noise * objective)

    def centre_offsets(self, noise: float) -> None:
        """With no picture on the margin a range of offsets is optimal: take its middle."""
        room = 100 * noise * np.abs(self.alpha).max(axis=1, keepdims=True)
        wanted = self.signs - self.fitted
        least = np.where(self.alpha < self.high - room, wanted, -np.inf).max(axis=1)
        most = np.where(self.alpha > self.low + room, wanted, np.inf).min(axis=1)
        loose = (least + 100 * noise < most) & np.isfinite(most - least)
        self.offset[loose, 0] = (least[loose] + most[loose]) / 2
