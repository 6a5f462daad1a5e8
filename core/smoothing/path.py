"""One training set, prepared once and then solved and validated at any γ."""

import warnings
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Floats, batches
from patchlens.core.progress import checkpoint, track
from patchlens.core.smoothing.gammas import as_gammas
from patchlens.core.smoothing.kernels import combine, flat
from patchlens.core.smoothing.penalty import to_planes
from patchlens.core.smoothing.spectra import Spectra
from patchlens.core.smoothing.sweep import Solution, Sweep
from patchlens.core.smoothing.threads import one_blas_thread
from patchlens.core.smoothing.validation import CANDIDATES, Plan, Validation, best_gamma

if TYPE_CHECKING:
    from patchlens.core.smoothing.svm import SmoothSVM

# From γs to the scores of the pictures that a plan leaves out, turn after turn.
HeldOut = Callable[[list[float]], Floats]


class NotConvergedWarning(UserWarning):
    """The solver stopped at its limit. The model works, but is not quite the optimum."""


class GammaPath:
    """Ask for any γ in any order, from one thread at a time.

    Only a few numbers per picture are kept for each γ. A model that was dropped to save memory
    comes back for the cost of one matrix product.
    """

    @one_blas_thread()
    def __init__(self, blank: "SmoothSVM") -> None:
        """blank : has checked its settings and holds the training set, but has learned nothing"""
        self._blank, self._training = blank, blank.training_
        # Edge channels are single precision anyway, and the default C does not magnify rounding.
        dtype = np.float32 if blank.features == "edges" and blank.C is None else np.float64
        self._spectra = Spectra(blank, dtype)
        self._whole = self._sweep(None)

    @one_blas_thread()
    def solve(self, gammas: ArrayLike) -> list["SmoothSVM"]:
        """A fitted model for each γ."""
        return [self._model(*step) for step in self._steps(as_gammas(gammas))]

    @one_blas_thread()
    def weights(self, gamma: float, output: int) -> Floats:
        """(C, H, W): `coef_[output]` at one γ, without the cost of the other outputs."""
        [(_, _, spectra)] = self._steps(as_gammas(gamma), slice(output, output + 1))
        return self._coef(spectra)[0]

    @one_blas_thread()
    def scorer(self, images: ArrayLike) -> Callable[[ArrayLike], Floats]:
        """Prepares `images` once. The result takes γs, and stacks their `decision_function`s."""
        pictures = flat(self._spectra.of(self._blank._checked(images)))

        @one_blas_thread()
        def scores(gammas: ArrayLike) -> Floats:
            values = as_gammas(gammas)
            result = np.empty((len(values), len(pictures), self._whole.outputs))
            for place, (_, solution, spectra) in enumerate(self._steps(values)):
                result[place] = pictures @ flat(spectra).T + solution.offset
            return _as_decisions(result)

        return scores

    def validate(self, gammas: ArrayLike) -> Validation:
        """Leave out each group in turn, or each picture where no groups were given."""
        return self._validate(*self._leave_one_out, as_gammas(gammas))

    def choose(self) -> float:
        """The γ that validation inside the training set speaks for."""
        from patchlens.core.data.copies import near_copy_groups

        training = self._training
        groups = near_copy_groups(training.pictures) if training.groups is None else training.groups
        plan = Plan.in_folds(training.codes, groups)
        return best_gamma(
            self._validate(plan, self._held_out(plan), list(CANDIDATES)), training.codes
        )

    @cached_property
    def _leave_one_out(self) -> tuple[Plan, HeldOut]:
        planner = Plan.in_folds if self._refits else Plan.leave_one_out
        plan = planner(self._training.codes, self._training.groups)
        return plan, self._held_out(plan)

    @property
    def _refits(self) -> bool:
        """Whether the spectra know pictures that are left out, by their labels or their copies."""
        return bool(self._blank.focus or self._blank.jitter)

    def _held_out(self, plan: Plan) -> HeldOut:
        pictures, codes = self._training.pictures, self._training.codes
        if self._refits:
            scorers = [
                self._blank.gamma_path(pictures[~out], codes[~out]).scorer(pictures[out])
                for out in track(plan.left_out, "Preparing folds")
            ]
            return lambda gammas: np.concatenate([each(gammas) for each in scorers], axis=1)
        sweep = self._sweep(plan)

        def scores(gammas: list[float]) -> Floats:
            solutions = _solved(sweep, gammas, "Leaving pictures out")
            return _as_decisions(np.stack([each.held_out for each in solutions]))

        return scores

    def _sweep(self, plan: Plan | None) -> Sweep:
        codes = self._spectra.codes
        members = np.ones((1, len(codes)), bool) if plan is None else ~plan.left_out
        return Sweep(self._spectra, codes, members, self._blank.C, self._blank.connectivity)

    @one_blas_thread()
    def _validate(self, plan: Plan, held_out: HeldOut, gammas: list[float]) -> Validation:
        codes = self._training.codes
        scores = _as_decisions(np.zeros((len(gammas), len(codes), self._whole.outputs)))
        if gammas and len(rows := np.nonzero(plan.left_out)[1]):
            scores[:, rows] = held_out(gammas)
        return plan.outcome(codes, gammas, scores)

    def _steps(
        self, gammas: list[float], outputs: slice = slice(None)
    ) -> Iterator[tuple[float, Solution, Floats]]:
        """Each γ, its solution, and the spectra of its discriminant `a = F Σ αⱼ xⱼ`."""
        solutions, values = _solved(self._whole, gammas, "Smoothing"), self._spectra.values
        for part in batches(len(gammas), self._whole.outputs * values[0].size):
            checkpoint()
            alpha = np.concatenate([solution.alpha[outputs] for solution in solutions[part]])
            sums = combine(alpha, values).reshape(len(gammas[part]), -1, *values.shape[1:])
            for gamma, solution, each in zip(gammas[part], solutions[part], sums, strict=True):
                yield gamma, solution, self._whole.smoother(gamma)(each)

    def _coef(self, spectra: Floats) -> Floats:
        coef = to_planes(spectra)
        if self._spectra.focus:
            coef = self._spectra.focus.back(coef)
        coef /= self._spectra.unit
        if self._blank.mask is not None:
            # These weights only carry smoothness across the gap: their channels are always zero.
            coef[..., self._blank.mask] = 0
        return coef

    def _model(self, gamma: float, solution: Solution, spectra: Floats) -> "SmoothSVM":
        model = copy(self._blank)
        model.gamma = model.gamma_ = gamma
        model.coef_, model.mean_ = self._coef(spectra), self._spectra.mean
        model.intercept_ = solution.offset - flat(model.coef_) @ model.mean_.ravel()
        alpha = solution.alpha.reshape(self._whole.outputs, -1, len(self._training.codes))
        model.support_ = tuple(used.nonzero()[0] for used in alpha.any(axis=1))
        model.converged_ = solution.converged
        return model


def _solved(sweep: Sweep, gammas: list[float], stage: str) -> list[Solution]:
    solutions = sweep.solve(gammas, stage)
    if short := [
        gamma for gamma, each in zip(gammas, solutions, strict=True) if not each.converged
    ]:
        message = f"The solver did not converge at γ = {short[0]:g}. Try a smaller C."
        warnings.warn(message, NotConvergedWarning, stacklevel=2)
    return solutions


def _as_decisions(scores: Floats) -> Floats:
    """Drop the last axis where there is one output, as `decision_function` does."""
    return scores[..., 0] if scores.shape[-1] == 1 else scores
