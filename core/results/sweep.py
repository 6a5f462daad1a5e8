"""A smoothed SVM at every γ of the slider: what the Smoothing page and its figures show."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil

import numpy as np

from patchlens.core.arrays import Floats, Ints, to_grey
from patchlens.core.base.scheme import Scheme
from patchlens.core.decisions.model import Model
from patchlens.core.evaluation.conditions import degrade, draw_rows
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.evaluation.splits import hold_out
from patchlens.core.progress import track
from patchlens.core.results.assessment import Assessment
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.smoothing.validation import Folds
from patchlens.core.study.models import model_of
from patchlens.core.study.study import Study

LANDMARKS = (0.0, 0.1, 1.0, 10.0, 100.0, 1000.0)
KEPT_BYTES = 500_000_000  # of discriminants; beyond this, the oldest are dropped
TURN_VALUES = 30_000_000  # pictures × pixels × outputs × γ in one turn: about a tenth of a second


@dataclass(frozen=True, eq=False)
class GammaStep:
    """How the model at one γ does."""

    gamma: float
    training_scores: Floats  # as from `decision_function`, for `split.train`
    measurement: Measurement | None = None
    is_measured: bool = False  # the model is shown first


@dataclass(frozen=True, eq=False)
class Sweep:
    """What is solved so far.

    study : under its project's conditions, so with fewer, noisier or shifted pictures
    model : at `chosen_gamma`; the others differ from it in their estimator and error alone
    chosen_gamma : the project's γ; for "auto", the one chosen inside the training part
    left_out_errors : by γ, on training pictures that were left out as `left_out_scheme` says
    """

    study: Study
    model: Model
    mean_picture: Floats  # (H, W)
    chosen_gamma: float
    steps: Mapping[float, GammaStep] = field(default_factory=dict)
    estimators: Mapping[float, SmoothSVM] = field(default_factory=dict)
    left_out_errors: Mapping[float, float] = field(default_factory=dict)
    left_out_scheme: Scheme = field(default_factory=lambda: Scheme("none"))
    is_complete: bool = False

    @property
    def landmarks(self) -> list[float]:
        """The values of LANDMARKS that are solved."""
        return [gamma for gamma in LANDMARKS if gamma in self.estimators]

    def assessment(self, gamma: float) -> Assessment:
        step, model = self.steps[gamma], replace(self.model, estimator=self.estimators[gamma])
        model = model.with_measurement(step.measurement, is_own=not self.study.split.folds)
        return Assessment(model, self.study, is_measured=step.is_measured)

    def holding(self, gammas: Sequence[float]) -> "Sweep":
        """This sweep with a model at each of `gammas`. Those that it lacks are solved now."""
        missing = [gamma for gamma in gammas if gamma not in self.estimators]
        if not missing:
            return self
        svm, data, rows = self.study.build("smooth"), self.study.data, self.study.split.train
        assert isinstance(svm, SmoothSVM)
        solved = svm.path(data.batch[rows], data.labels[rows], missing, data.groups[rows])
        return replace(self, estimators={**self.estimators, **{m.gamma_: m for m in solved}})

    @cached_property
    def score_reach(self) -> int:
        """A whole number that most scores stay within, the same at every γ."""
        scores = self.steps[self.chosen_gamma].training_scores
        return int(max(2, np.ceil(1.1 * np.quantile(np.abs(scores), 0.95))))

    def mistake_rows(self, gamma: float) -> Ints:
        measurement = self.steps[gamma].measurement
        return measurement.mistakes if measurement else np.zeros(0, int)

    def telling_row(self, gamma: float, label: str) -> int:
        """The picture to show while none is selected: a mistake, or else a support picture."""
        rows = self.mistake_rows(gamma), self.support_rows(gamma, label), self.study.split.train
        return int(np.concatenate(rows)[0])

    def support_rows(self, gamma: float, label: str) -> Ints:
        model = self.estimators[gamma]
        return self.study.split.train[model.support_[model.output_for(label)[0]]]


class Sweeper:
    """Solves a sweep in short turns, from coarse to fine. Use it from one thread at a time."""

    def __init__(self, study: Study, stops: Collection[float] = STOPS) -> None:
        """stops : the slider's stops to solve, which must include LANDMARKS"""
        study = under_conditions(study)
        svm, data = study.build("smooth"), study.data
        train = study.split.train
        assert isinstance(svm, SmoothSVM)
        pictures = data.batch[train]
        self._path = svm.gamma_path(pictures, data.labels[train], data.groups[train])
        gamma = self._path.choose() if svm.gamma == "auto" else float(svm.gamma)
        self._is_automatic = svm.gamma == "auto"
        model = model_of(study, self._path.solve([gamma])[0])
        self.sweep = Sweep(study, model, to_grey(pictures.pixels.mean(axis=0)[None])[0], gamma)
        self._solve([gamma])
        self._path.check_not_swamped(self.sweep.estimators[gamma])
        work = len(train) * self.sweep.estimators[gamma].coef_.size
        size = int(np.clip(TURN_VALUES // work, 1, 16))
        order = [gamma for gamma in _coarse_to_fine() if gamma in stops]
        turns = [order[start : start + size] for start in range(0, len(order), size)]
        # If validation would use folds too, it would only repeat the split's cross-validation.
        left_out = Folds.leave_one_out(data.labels[train], data.groups[train]).scheme
        takes_folds = svm.focus or svm.jitter or left_out.kind != "leave-one-out"
        works: list[Callable[[Sequence[float], Sequence[float]], None]] = [self._measure]
        if not (study.split.folds and takes_folds):
            works.append(self._validate)
        # The landmarks' errors come early, so that the curve has its shape at once.
        early = ceil(len(LANDMARKS) / size)
        self._turns = [
            (work, turn)
            for part in (turns[:early], turns[early:])
            for work in works
            for turn in part
        ]

    def advance(self, wanted: Sequence[float] = ()) -> Sweep:
        """Solve the `wanted` γ, or else measure them, or else take the next turn of the sweep."""
        if missing := [gamma for gamma in wanted if gamma not in self.sweep.estimators]:
            self._solve(missing, keep=wanted)
        elif not all(self.sweep.steps[gamma].is_measured for gamma in wanted):
            self._measure(wanted, keep=wanted)
        elif self._turns:
            work, gammas = self._turns[0]
            if work == self._validate and self._path.advance_validation(gammas):
                return self.sweep
            work(gammas, wanted)
            del self._turns[0]
            self.sweep = replace(self.sweep, is_complete=not self._turns)
        return self.sweep

    def measured(self, gammas: Sequence[float]) -> Sweep:
        """The sweep, once it holds a model and an error at each of `gammas`."""
        self._measure(gammas, keep=gammas)
        return self.sweep

    def _solve(self, gammas: Sequence[float], keep: Sequence[float] = ()) -> None:
        sweep, path = self.sweep, self._path
        steps, estimators = dict(sweep.steps), dict(sweep.estimators)
        for model, scores in zip(path.solve(gammas), path.training_scores(gammas), strict=True):
            steps.setdefault(model.gamma_, GammaStep(model.gamma_, scores))
            estimators[model.gamma_] = model
        needed = {*LANDMARKS, *keep, *gammas, sweep.chosen_gamma}
        spare = [each for each in estimators if each not in needed]
        while spare and len(estimators) * estimators[gammas[0]].coef_.nbytes > KEPT_BYTES:
            del estimators[spare.pop(0)]
        self.sweep = replace(sweep, steps=steps, estimators=estimators)

    def _measure(self, gammas: Sequence[float], keep: Sequence[float]) -> None:
        self._solve(gammas, keep)
        sweep, steps = self.sweep, dict(self.sweep.steps)
        for gamma, scores in zip(gammas, self._score(gammas), strict=True):
            if steps[gamma].is_measured:
                continue
            svm = sweep.estimators[gamma]
            if self._is_automatic and gamma == sweep.chosen_gamma and sweep.study.split.folds:
                # This γ was chosen on all pictures, so each fold must choose its own.
                found = sweep.study.measure(copy(svm).set_params(gamma="auto"))
            else:
                found = sweep.study.measure(svm, scores)
            steps[gamma] = replace(steps[gamma], measurement=found, is_measured=True)
        self.sweep = replace(sweep, steps=steps)

    @cached_property
    def _score(self) -> Callable[[Sequence[float]], Floats]:
        """Gives the held-out scores of `split.tested` at each γ."""
        data, split = self.sweep.study.data, self.sweep.study.split
        if not split.folds:
            return self._path.scorer(data.batch[split.test])
        left_out = np.array([~np.isin(split.train, fold.train) for fold in split.folds])
        is_tested = np.array([np.isin(split.train, fold.test) for fold in split.folds])
        places = np.flatnonzero(is_tested[left_out])[np.argsort(np.nonzero(is_tested)[1])]
        score = self._path.fold_scorer(left_out)
        return lambda gammas: score(gammas)[:, places]

    def _validate(self, gammas: Sequence[float], keep: Sequence[float]) -> None:
        found = self._path.validate(gammas)
        errors = dict(zip(gammas, found.errors.tolist(), strict=True)) if found.tested.any() else {}
        errors = {**self.sweep.left_out_errors, **errors}
        self.sweep = replace(self.sweep, left_out_errors=errors, left_out_scheme=found.scheme)


def solve_sweep(study: Study, stops: Collection[float] = STOPS) -> Sweep:
    """A complete sweep over `stops`."""
    sweeper = Sweeper(study, stops)
    for _ in track(iter(lambda: sweeper.sweep.is_complete, True), "Solving along γ"):
        sweeper.advance()
    return sweeper.measured([sweeper.sweep.chosen_gamma])


def _coarse_to_fine() -> list[float]:
    # The more often a stop's index can be halved, the coarser the grid that it lies on.
    indices = sorted(range(1, len(STOPS)), key=lambda index: -(index & -index))
    return [*LANDMARKS, *(STOPS[index] for index in indices if STOPS[index] not in LANDMARKS)]


def under_conditions(study: Study) -> Study:
    """The study with the fewer, noisier or shifted pictures of its project's experiment."""
    data, split, conditions = study.data, study.split, study.project.conditions
    images = degrade(data.images, conditions, study.project.seed, data.white)
    if split.folds and conditions.per_class:  # the few that are drawn leave enough to test on
        split = hold_out(data, study.project.seed, is_spread=True)
    train = draw_rows(data.labels, split.train, conditions)
    split = replace(split, train=train, scheme=split.scheme.with_caveats(*conditions.caveats))
    return replace(study, data=data.with_images(images), split=split)
