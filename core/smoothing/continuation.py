"""Solve the same SVMs along γ, each time with a warm start from the γ already solved."""

from bisect import bisect_left
from collections.abc import Sequence
from math import ceil, log
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.base.rare_classes import is_imbalanced, rarity_offsets
from patchlens.core.progress import track
from patchlens.core.smoothing.costs import Costs, total_variances
from patchlens.core.smoothing.solver import active_set
from patchlens.core.smoothing.solver.grams import Grams
from patchlens.core.smoothing.solver.kernels import Kernel, LazyKernel, StoredKernel
from patchlens.core.smoothing.spectra import Spectra

# Tiny problems are solved for several γ at once, as many as keep their kernels in the cache.
BATCH_ENTRIES = 1 << 18
LARGEST_STORED = 2000  # pictures, whose kernel takes 32 MB
SOLVER_ARRAYS = 10  # each (problems, N). A larger kernel is stored if it is no larger than these.
USUAL_SUPPORT = 100  # pictures that enter one SVM's free set while it is solved
# On large maps, a lazy kernel costs as much as computing this many rows of the stored kernel.
# The number is lower in double precision, where the stored kernel needs more moments.
WIDE_SUPPORT = {"float32": 450, "float64": 200}
# Multiplications that take as long as the overhead of a lazy kernel's steps, about 0.3 ms.
LAZY_OVERHEAD = 1e7


class Solution(NamedTuple):
    """At one γ. A picture's score is `Σⱼ alphaⱼ xⱼᵀ F x + offset`, for spectra."""

    alpha: Floats  # (outputs, N), of the first set
    offset: Floats  # (outputs,), of the first set
    scores: Floats  # (outputs, N), of the first set
    held_out: Floats  # (pictures, outputs): scores of the pictures left out of each set, in order
    converged: bool
    state: Floats  # (sets × outputs, N): see `Duals.state`


class PathSolver:
    """One SVM for each output and each set of training pictures.

    members : (sets, N), the pictures that each set trains on, some of every class
    """

    def __init__(self, spectra: Spectra, grams: Grams, members: Bools, C: float | None) -> None:
        self._spectra, self._grams = spectra, grams
        self._costs = Costs(spectra.codes, members, C, spectra.unit)
        self.outputs, self._signs = self._costs.outputs, self._costs.signs
        self._shape = (len(members), self.outputs, members.shape[1])
        self._left_out = np.nonzero(~members)
        self._originals = members[:, : spectra.originals]
        counts = self._originals.astype(int) @ self._costs.classes[:, : spectra.originals].T
        # With a given C the result is exactly the paper's SVM, with no offset for rare classes.
        self._imbalanced = np.flatnonzero(is_imbalanced(counts)) if C is None else ()
        self._variances = spectra.variances(members)
        self._solved: dict[float, Solution] = {}

    def solve(self, gammas: Sequence[float], stage: str) -> list[Solution]:
        """A solution for each γ. Progress is reported as `stage`."""
        missing = sorted(set(gammas) - self._solved.keys())
        problems, count = self._signs.shape
        stored = self._worth_storing()
        if stored:
            self._grams.expect(missing)
        at_once = max(1, BATCH_ENTRIES // (problems * count**2)) if stored else 1
        rounds = ceil(len(missing) / at_once)
        # Interleaved rounds give each γ a close neighbour in the round before.
        for turn in track(range(rounds), stage):
            self._solve_together(missing[turn::rounds], stored)
        return [self._solved[gamma] for gamma in gammas]

    def _worth_storing(self) -> bool:
        """Whether the whole kernel costs less than the parts that a lazy one would compute."""
        problems, count = self._signs.shape
        values = self._spectra.values
        usual = WIDE_SUPPORT[values.dtype.name] if self._grams.can_sum else USUAL_SUPPORT
        extra_work = (count - usual * problems) * values.size
        fits = count <= max(LARGEST_STORED, SOLVER_ARRAYS * problems)
        return fits and extra_work <= LAZY_OVERHEAD

    def _solve_together(self, gammas: list[float], stored: bool) -> None:
        values = self._spectra.values
        smoothers = [self._grams.smoother(gamma) for gamma in gammas]
        variances = total_variances(self._variances, smoothers)
        scales = variances.max(axis=1)
        kernel: Kernel
        if stored:
            kernel = StoredKernel(self._grams.at(gammas), scales, len(self._signs))
        else:
            kernel = LazyKernel(values, smoothers[0], scales[0])
        signs = np.concatenate([self._signs] * len(gammas))
        start = np.concatenate([self._guess(gamma) for gamma in gammas]) if self._solved else None
        double = values.dtype == np.float64
        duals = active_set.solve(kernel, signs, self._costs.boxes(variances), start, double)
        if not double and not duals.solved.all():
            self._spectra.values = values.astype(np.float64)
            self._grams.forget()
            self._solve_together(gammas, stored)
            return

        shape = (len(gammas), *self._shape)
        alpha, offset = duals.alpha.reshape(shape), duals.offset.reshape(shape[:-1])
        scores, states = (duals.fitted + duals.offset).reshape(shape), duals.state().reshape(shape)
        for each in self._imbalanced:
            moves = self._rarity_offsets(scores[:, each], np.flatnonzero(self._originals[each]))
            offset[:, each] += moves
            scores[:, each] += moves[..., None]
        converged = duals.solved.reshape(len(gammas), -1)
        sets, rows = self._left_out
        for index, gamma in enumerate(gammas):
            self._solved[gamma] = Solution(
                alpha[index, 0] / scales[index],
                offset[index, 0],
                scores[index, 0].astype(np.float32),
                scores[index][sets, :, rows],
                bool(converged[index].all()),
                states[index].reshape(self._signs.shape).astype(np.float32),
            )

    def _rarity_offsets(self, scores: Floats, rows: Ints) -> Floats:
        """(gammas, outputs), from the (gammas, outputs, N) scores of a set trained on `rows`."""
        return rarity_offsets(self._spectra.codes[rows], lambda: scores[..., rows].mT)

    def _guess(self, gamma: float) -> Floats:
        """The state at `gamma`, extrapolated from the two nearest γ that are solved."""
        known = sorted(self._solved)
        index = bisect_left(known, gamma)
        around = known[max(index - 2, 0) : index + 2]
        near, *others = sorted(around, key=lambda other: abs(_position(other) - _position(gamma)))
        state = self._solved[near].state
        if others and (span := _position(others[0]) - _position(near)):
            reach = (_position(gamma) - _position(near)) / span
            if reach > -1.5:  # any farther, the nearest state is the better guess
                other = self._solved[others[0]].state
                guess = state + reach * (other - state)
                # α swings widely while its picture stays close to the margin.
                was_free = np.minimum(np.abs(state - 0.5), np.abs(other - 0.5)) < 0.5
                return np.where(was_free, guess.clip(0, 1), guess)
        return state


def _position(gamma: float) -> float:
    """γ on a scale along which the solution changes evenly. Under 0.05, it hardly changes."""
    return log(gamma + 0.05)
