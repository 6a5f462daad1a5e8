"""One training set, prepared once and then solved and validated at any γ."""

import warnings
from collections.abc import Callable, Iterator
from copy import copy
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Bools, Floats, batches
from patchlens.core.data.copies import near_copy_groups
from patchlens.core.progress import checkpoint, track
from patchlens.core.smoothing.gammas import as_gammas
from patchlens.core.smoothing.kernels import combine, flat
from patchlens.core.smoothing.penalty import to_planes
from patchlens.core.smoothing.rule import Rule
from patchlens.core.smoothing.spectra import Spectra
from patchlens.core.smoothing.sweep import Solution, Sweep
from patchlens.core.smoothing.validation import CANDIDATES, Plan, Validation, best_gamma
from patchlens.core.threads import one_blas_thread
from patchlens.core.training_set import TrainingSet

if TYPE_CHECKING:
    from patchlens.core.smoothing.svm import SmoothSVM

MANY_PICTURES = 2000

Scorer = Callable[[list[float]], Floats]


class NotConvergedWarning(UserWarning):
    """The solver stopped at its limit. The model works, but is not quite the optimum."""


class _Stretch(NamedTuple):
    """Some γ of a path, few enough to hold their discriminants at once."""

    gammas: list[float]
    solutions: list[Solution]
    spectra: Floats  # (gammas, outputs, C, H, W): of `a = F Σ αⱼ xⱼ`


class _HeldOut:
    """The scores of pictures that are left out, by γ. Nothing is prepared until it is needed."""

    def __init__(self, prepare: Callable[[], Scorer]) -> None:
        self._scorer = cache(prepare)
        self.scores: dict[float, Floats] = {}

    def add(self, gammas: list[float]) -> bool:
        """Whether any of `gammas` was missing."""
        if missing := [gamma for gamma in gammas if gamma not in self.scores]:
            self.scores.update(zip(missing, self._scorer()(missing), strict=True))
        return bool(missing)


class GammaPath:
    """Ask for any γ in any order, from one thread at a time.

    Only a few numbers per picture are kept for each γ. A model that was dropped to save memory
    comes back for the cost of one matrix product.
    """

    @one_blas_thread()
    def __init__(self, blank: "SmoothSVM", training: TrainingSet) -> None:
        """blank : has checked its settings against `training`, but has learned nothing"""
        self._blank, self._training = blank, training
        self._spectra = Spectra(blank, training)
        self._whole = self._sweep(np.ones((1, len(self._spectra.codes)), bool))
        self._latest: _Stretch | None = None  # models and scores are often asked for in turn

    @one_blas_thread()
    def solve(self, gammas: ArrayLike) -> list["SmoothSVM"]:
        """A fitted model for each γ."""
        return [self._model(rule) for rule in self.rules(gammas)]

    @one_blas_thread()
    def rules(self, gammas: ArrayLike) -> list[Rule]:
        """What each of those models is made from."""
        mean = self._spectra.mean
        return [
            Rule(gamma, self._coef(spectra), mean, each.offset, each.alpha, each.converged)
            for stretch in self._stretches(as_gammas(gammas))
            for gamma, each, spectra in zip(*stretch, strict=True)
        ]

    @one_blas_thread()
    def weights(self, gamma: float, output: int) -> Floats:
        """(C, H, W): `coef_[output]` at one γ, without the cost of the other outputs."""
        gammas = as_gammas(gamma)
        solutions = _solved(self._whole, gammas, "Smoothing")
        stretch = self._stretch(gammas, solutions, slice(output, output + 1))
        return self._coef(stretch.spectra[0])[0]

    @one_blas_thread()
    def scorer(self, images: ArrayLike) -> Callable[[ArrayLike], Floats]:
        """Prepares `images` once. The result takes γs, and stacks their `decision_function`s."""
        pictures = flat(self._spectra.of(self._blank.scaled(self._blank._checked(images))))

        @one_blas_thread()
        def scores(gammas: ArrayLike) -> Floats:
            parts = [np.empty((0, len(pictures), self._whole.outputs))]
            for _, solutions, spectra in self._stretches(as_gammas(gammas)):
                products = spectra.reshape(-1, pictures.shape[1]).dot(pictures.T)
                offsets = np.array([solution.offset for solution in solutions])
                parts.append(products.reshape(*offsets.shape, len(pictures)).mT + offsets[:, None])
            return _as_decisions(np.concatenate(parts))

        return scores

    @one_blas_thread()
    def training_scores(self, gammas: ArrayLike) -> Floats:
        """What a `scorer` of the training pictures would give. The solver has them already."""
        solutions = _solved(self._whole, as_gammas(gammas), "Smoothing")
        count = self._spectra.originals
        scores = np.reshape(
            [each.scores[:, :count] for each in solutions], (len(solutions), -1, count)
        )
        return _as_decisions(scores.mT.astype(np.float64))

    @one_blas_thread()
    def advance_validation(self, gammas: ArrayLike) -> bool:
        """Do a part of the work of `validate`, and say whether more is left."""
        values, parts = as_gammas(gammas), self._leave_one_out[1]
        return any(part.add(values) and part is not parts[-1] for part in parts)

    def validate(self, gammas: ArrayLike) -> Validation:
        """Leave out each group in turn, or each picture where no groups were given."""
        return self._validate(*self._leave_one_out, as_gammas(gammas))

    def check_not_swamped(self, model: "SmoothSVM") -> None:
        """Raise if one picture on another scale has spoilt a model of this path."""
        model.check_not_swamped(self._training)

    def choose(self) -> float:
        """The γ that validation inside the training set speaks for."""
        pictures, groups, mask = self._training.pictures, self._training.groups, self._blank.mask
        if groups is None:
            groups = near_copy_groups(pictures if mask is None else pictures[:, None, ~mask])
        plan = Plan.in_folds(self._training.labels, groups)
        validation = self._validate(plan, self._held_out(plan, apart=False), list(CANDIDATES))
        return best_gamma(validation, self._training.codes)

    @cached_property
    def _leave_one_out(self) -> tuple[Plan, list[_HeldOut]]:
        planner = Plan.in_folds if self._refits else Plan.leave_one_out
        plan = planner(self._training.labels, self._training.groups)
        # One batch of all folds is quickest, but on a large set it runs too long without a pause.
        return plan, self._held_out(plan, apart=len(self._spectra.values) > MANY_PICTURES)

    @property
    def _refits(self) -> bool:
        """Whether the spectra know pictures that are left out, by their labels or their copies."""
        return bool(self._blank.focus or self._blank.jitter)

    def _held_out(self, plan: Plan, apart: bool) -> list[_HeldOut]:
        """Parts that cover the pictures that `plan` leaves out, turn after turn."""
        if self._refits:
            return [
                _HeldOut(partial(_refit, self._blank, self._training, out)) for out in plan.left_out
            ]
        if apart:
            return [_HeldOut(partial(self._leave_out, out[None])) for out in plan.left_out]
        return [_HeldOut(partial(self._leave_out, plan.left_out))] if len(plan.left_out) else []

    def _leave_out(self, left_out: Bools) -> Scorer:
        sweep = self._sweep(~left_out)

        def scores(gammas: list[float]) -> Floats:
            solutions = _solved(sweep, gammas, "Leaving pictures out")
            return _as_decisions(np.stack([each.held_out for each in solutions]))

        return scores

    def _sweep(self, members: Bools) -> Sweep:
        return Sweep(self._spectra, members, self._blank.C, self._blank.connectivity)

    @one_blas_thread()
    def _validate(self, plan: Plan, parts: list[_HeldOut], gammas: list[float]) -> Validation:
        codes = self._training.codes
        scores = _as_decisions(np.zeros((len(gammas), len(codes), self._whole.outputs)))
        for part in track(parts, "Leaving pictures out") if len(parts) > 1 else parts:
            part.add(gammas)
        rows = np.nonzero(plan.left_out)[1]
        for gamma, each in zip(gammas, scores, strict=True) if parts else ():
            each[rows] = np.concatenate([part.scores[gamma] for part in parts])
        return plan.outcome(codes, gammas, scores)

    def _stretches(self, gammas: list[float]) -> Iterator[_Stretch]:
        solutions = _solved(self._whole, gammas, "Smoothing")
        for part in batches(len(gammas), self._whole.outputs * self._spectra.values[0].size):
            checkpoint()
            if self._latest is None or self._latest.gammas != gammas[part]:
                self._latest = self._stretch(gammas[part], solutions[part], slice(None))
            yield self._latest

    def _stretch(self, gammas: list[float], solutions: list[Solution], outputs: slice) -> _Stretch:
        values = self._spectra.values
        alpha = np.concatenate([solution.alpha[outputs] for solution in solutions])
        spectra = combine(alpha, values).reshape(len(gammas), -1, *values.shape[1:])
        for gamma, sums in zip(gammas, spectra, strict=True):
            sums[:] = self._whole.smoother(gamma)(sums)
        return _Stretch(gammas, solutions, spectra)

    def _coef(self, spectra: Floats) -> Floats:
        coef = to_planes(spectra).astype(np.result_type(spectra, self._spectra.mean), copy=False)
        if self._spectra.focus:
            coef = self._spectra.focus.back(coef)
        coef /= self._spectra.unit
        if (masked := self._blank.extractor.mask_on_grid(self._blank.mask)) is not None:
            # These weights only carry smoothness across the gap: their channels are always zero.
            coef[..., masked] = 0
        return coef

    def _model(self, rule: Rule) -> "SmoothSVM":
        model = copy(self._blank)
        model.gamma = rule.gamma
        model._learn(rule, len(self._training.codes))
        return model


def _refit(blank: "SmoothSVM", training: TrainingSet, left_out: Bools) -> Scorer:
    return GammaPath(blank, training.subset(~left_out)).scorer(training.pictures[left_out])


def _solved(sweep: Sweep, gammas: list[float], stage: str) -> list[Solution]:
    solutions = sweep.solve(gammas, stage)
    for gamma, solution in zip(gammas, solutions, strict=True):
        if not solution.converged:
            message = f"The solver did not converge at γ = {gamma:g}. Try a smaller C or γ."
            warnings.warn(message, NotConvergedWarning, stacklevel=2)
            break
    return solutions


def _as_decisions(scores: Floats) -> Floats:
    """Drop the last axis where there is one output, as `decision_function` does."""
    return scores[..., 0] if scores.shape[-1] == 1 else scores
