"""The same training problems along γ, each solve starting from its solved neighbours."""

from bisect import bisect_left
from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.progress import track
from patchlens.core.rare_classes import is_lopsided, rarity_offsets
from patchlens.core.smoothing import solver
from patchlens.core.smoothing.costs import Costs, spreads_of
from patchlens.core.smoothing.grams import Grams
from patchlens.core.smoothing.kernels import Kernel, LazyKernel, StoredKernel, Sums
from patchlens.core.smoothing.penalty import Smoother, smoother
from patchlens.core.smoothing.spectra import Spectra

BATCH_ENTRIES = 1 << 16
LARGEST_STORED = 2000


class Solution(NamedTuple):
    """At one γ. A picture's score is `Σⱼ alphaⱼ xⱼᵀ F x + offset`, for spectra."""

    alpha: Floats  # (outputs, N), of the first set
    offset: Floats  # (outputs,), of the first set
    scores: Floats  # (outputs, N), of the first set
    held_out: Floats  # (pictures, outputs): scores of those that are no members, set after set
    converged: bool
    state: Floats  # (sets × outputs, N): see `Duals.state`


class Sweep:
    """One SVM for each output and each set of training pictures.

    members : (sets, N), the pictures that each set trains on, some of every class
    """

    def __init__(
        self, spectra: Spectra, members: Bools, C: float | None, connectivity: int
    ) -> None:
        self._spectra, self._connectivity = spectra, connectivity
        self._costs = Costs(spectra.codes, members, C, spectra.unit)
        self.outputs, self._signs = self._costs.outputs, self._costs.signs
        self._shape = (len(members), self.outputs, members.shape[1])
        self._left_out = np.nonzero(~members)
        self._originals = members[:, : spectra.originals]
        counts = self._originals.astype(int) @ self._costs.classes[:, : spectra.originals].T
        # A given C asks for the paper's rule, exactly.
        self._lopsided = np.flatnonzero(is_lopsided(counts)) if C is None else ()
        self._variances = spectra.variances(members)
        self._grams, self._sums = Grams(connectivity), Sums(spectra.values)
        self._solved: dict[float, Solution] = {}

    def smoother(self, gamma: float) -> Smoother:
        return smoother(self._spectra.values.shape[2:], self._connectivity, gamma)

    def solve(self, gammas: Sequence[float], stage: str) -> list[Solution]:
        missing = sorted(set(gammas) - self._solved.keys())
        problems, count = self._signs.shape
        stored = self._worth_storing(cold=len(missing) == 1 and not self._solved)
        if stored:
            self._grams.expect(self._spectra.values, missing)
        at_once = max(1, BATCH_ENTRIES // (problems * count**2)) if stored else 1
        rounds = -(-len(missing) // at_once)
        # Interleaved rounds give each γ a close neighbour in the round before.
        for turn in track(range(rounds), stage):
            self._solve_together(missing[turn::rounds], stored)
        return [self._solved[gamma] for gamma in gammas]

    def _worth_storing(self, cold: bool) -> bool:
        """Whether the whole kernel costs less than a lazy one's passes over the pictures."""
        problems, count = self._signs.shape
        # About how many pictures a lazy kernel would come to hold anyway.
        touched = problems * 40 + (100 if cold else 0)
        extra_bytes = (count - touched) * self._spectra.values.nbytes
        return count <= LARGEST_STORED and extra_bytes <= 8e7

    def _solve_together(self, gammas: list[float], stored: bool) -> None:
        values = self._spectra.values
        smoothers = [self.smoother(gamma) for gamma in gammas]
        spreads = spreads_of(self._variances, smoothers)
        scales = spreads.max(axis=1)
        kernel: Kernel
        if stored:
            matrices = np.array([self._grams.at(values, gamma) for gamma in gammas])
            matrices /= scales[:, None, None]
            kernel = StoredKernel(matrices, len(self._signs))
        else:
            # In single precision, rounding errors would pile up along γ.
            if values.dtype != np.float64 or self._sums.spectra is not values:
                self._sums = Sums(values)
            kernel = LazyKernel(self._sums, smoothers[0], scales[0])
        signs = np.concatenate([self._signs] * len(gammas))
        start = np.concatenate([self._guess(gamma) for gamma in gammas]) if self._solved else None
        exact = values.dtype == np.float64
        duals = solver.solve(kernel, signs, self._costs.boxes(spreads), start, exact)
        if not exact and not duals.solved.all():
            self._spectra.values = values.astype(np.float64)
            self._solve_together(gammas, stored)
            return

        shape = (len(gammas), *self._shape)
        alpha, offset = duals.alpha.reshape(shape), duals.offset.reshape(shape[:-1])
        scores, states = (duals.fitted + duals.offset).reshape(shape), duals.state().reshape(shape)
        for each in self._lopsided:
            moves = self._rarity_offsets(scores[:, each], np.flatnonzero(self._originals[each]))
            offset[:, each] += moves
            scores[:, each] += moves[..., None]
        converged = duals.solved.reshape(len(gammas), -1)
        sets, rows = self._left_out
        for place, gamma in enumerate(gammas):
            self._solved[gamma] = Solution(
                alpha[place, 0] / scales[place],
                offset[place, 0],
                scores[place, 0].astype(np.float32),
                scores[place][sets, :, rows],
                bool(converged[place].all()),
                states[place].reshape(self._signs.shape).astype(np.float32),
            )

    def _rarity_offsets(self, scores: Floats, rows: Ints) -> Floats:
        """(gammas, outputs), from the (gammas, outputs, N) scores of a set trained on `rows`."""
        return rarity_offsets(self._spectra.codes[rows], lambda: scores[..., rows].mT)

    def _guess(self, gamma: float) -> Floats:
        """The state at `gamma`, on the line through the two nearest that are solved."""
        known = sorted(self._solved)
        place = bisect_left(known, gamma)
        around = known[max(place - 2, 0) : place + 2]
        near, *others = sorted(around, key=lambda other: abs(_position(other) - _position(gamma)))
        state = self._solved[near].state
        if others and (span := _position(others[0]) - _position(near)):
            reach = (_position(gamma) - _position(near)) / span
            if reach > -1.5:
                other = self._solved[others[0]].state
                guess = state + reach * (other - state)
                # α swings widely while its picture stays close to the margin.
                was_free = np.minimum(np.abs(state - 0.5), np.abs(other - 0.5)) < 0.5
                return np.where(was_free, guess.clip(0, 1), guess)
        return state


def _position(gamma: float) -> float:
    """Where γ lies on a scale along which the solution changes evenly."""
    return log(gamma + 0.05)
