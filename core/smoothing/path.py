"""One training set, prepared once and then solved and validated at any γ."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Bools, Floats, batches, blanked
from patchlens.core.base.batch import Images
from patchlens.core.base.calibration import Calibration
from patchlens.core.base.classifier import calibration_folds
from patchlens.core.base.scheme import Scheme
from patchlens.core.base.threads import one_blas_thread
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.data.groups.copies import near_copy_groups
from patchlens.core.errors import InputError
from patchlens.core.features.extractor import Extractor
from patchlens.core.progress import checkpoint, track
from patchlens.core.smoothing.continuation import PathSolver, Solution
from patchlens.core.smoothing.gammas import CANDIDATES, as_gammas, best_gamma
from patchlens.core.smoothing.penalty import to_planes
from patchlens.core.smoothing.solver.grams import Grams
from patchlens.core.smoothing.solver.kernels import combine, flat
from patchlens.core.smoothing.spectra import Spectra
from patchlens.core.smoothing.validation import Folds, Validation

if TYPE_CHECKING:
    from patchlens.core.smoothing.svm import SmoothSVM

# Solving all folds in one batch is quickest, but with more pictures it blocks for too long.
MANY_PICTURES = 2000

Scorer = Callable[[list[float]], Floats]


class NotConvergedWarning(UserWarning):
    """The solver stopped at its limit. The model works, but is not quite the optimum."""


class _Segment(NamedTuple):
    """A part of a path that is small enough to keep its discriminants in memory."""

    gammas: list[float]
    solutions: list[Solution]
    spectra: Floats  # (gammas, outputs, C, H, W): of `a = F Σ αⱼ xⱼ`


class _HeldOut:
    """The scores of the pictures that `folds` leaves out. Nothing is prepared until it is needed.

    parts : each prepares the scorer of one or more folds, in the order of the folds
    """

    def __init__(self, folds: Folds, parts: list[Callable[[], Scorer]]) -> None:
        self.folds = folds
        self._parts = [(cache(prepare), dict[float, Floats]()) for prepare in parts]

    def advance(self, gammas: list[float]) -> bool:
        """Score the first part that lacks any of `gammas`, and say whether further parts follow."""
        for number, (scorer, known) in enumerate(self._parts, 1):
            if missing := [gamma for gamma in gammas if gamma not in known]:
                known.update(zip(missing, scorer()(missing), strict=True))
                return number < len(self._parts)
        return False

    def scores(self, gammas: list[float]) -> Floats:
        """(gammas, pictures, ...), fold after fold."""
        parts = self._parts
        for _ in track(parts, "Leaving pictures out") if len(parts) > 1 else parts:
            self.advance(gammas)
        return np.array([np.concatenate([known[gamma] for _, known in parts]) for gamma in gammas])


class GammaPath:
    """Ask for any γ in any order, from one thread at a time.

    Only a few numbers per picture are kept for each γ. A model that was dropped to save memory
    comes back for the cost of one matrix product.
    """

    @one_blas_thread()
    def __init__(self, unfitted: "SmoothSVM", training: TrainingSet) -> None:
        """unfitted : has checked its settings against `training`, but has learned nothing"""
        self._unfitted, self._training = unfitted, training
        self._spectra = Spectra(
            training,
            unfitted.extractor,
            unfitted.mask,
            focus=unfitted.focus,
            jitter=unfitted.jitter,
            prefer_double=unfitted.C is not None,  # a large C magnifies rounding
        )
        self._grams = Grams(self._spectra, unfitted.connectivity)
        self._whole = self._solver(np.ones((1, len(self._spectra.codes)), bool))
        self._latest: _Segment | None = None  # models and scores are often asked for in turn

    @one_blas_thread()
    def solve(self, gammas: ArrayLike) -> list["SmoothSVM"]:
        """A fitted model for each γ."""
        return [
            self._model(gamma, solution, spectra)
            for segment in self._segments(as_gammas(gammas))
            for gamma, solution, spectra in zip(*segment, strict=True)
        ]

    @one_blas_thread()
    def weights(self, gamma: float, output: int) -> Floats:
        """(C, H, W): `coef_[output]` at one γ, without the cost of the other outputs."""
        gammas = as_gammas(gamma)
        solutions = _solved(self._whole, gammas, "Smoothing")
        segment = self._segment(gammas, solutions, slice(output, output + 1))
        return self._coef(segment.spectra[0])[0]

    @one_blas_thread()
    def scorer(self, images: Images) -> Callable[[ArrayLike], Floats]:
        """Prepares `images` once. The result takes γs, and stacks their `decision_function`s."""
        pictures = flat(self._spectra.of(self._unfitted.scaled(self._unfitted._checked(images))))

        @one_blas_thread()
        def scores(gammas: ArrayLike) -> Floats:
            parts = [np.empty((0, len(pictures), self._whole.outputs))]
            for _, solutions, spectra in self._segments(as_gammas(gammas)):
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
        scores = np.array([each.scores[:, :count] for each in solutions])
        scores = scores.reshape(len(solutions), self._whole.outputs, count)
        return _as_decisions(scores.mT.astype(np.float64))

    def fold_scorer(self, left_out: Bools) -> Callable[[ArrayLike], Floats]:
        """Like `scorer`, for training pictures while they are left out, fold after fold.

        left_out : (folds, N)
        """
        held_out = self._held_out(Folds(left_out, Scheme("folds")), in_short_turns=True)
        return one_blas_thread()(lambda gammas: held_out.scores(as_gammas(gammas)))

    @one_blas_thread()
    def advance_validation(self, gammas: ArrayLike) -> bool:
        """Do a part of the work of `validate`, and say whether more is left."""
        return self._leave_one_out.advance(as_gammas(gammas))

    def validate(self, gammas: ArrayLike) -> Validation:
        """Leave out each group in turn, or each picture where no groups were given."""
        return self._validate(self._leave_one_out, as_gammas(gammas))

    def check_not_swamped(self, model: "SmoothSVM") -> None:
        """Raise if one picture on another scale has set the default C of `model` for all."""
        if model.C is None:
            self._training.check_not_swamped(model.predict)

    def choose(self) -> float:
        """Choose γ by cross-validation within the training set."""
        pictures, groups = self._training.pictures.pixels, self._training.groups
        if groups is None:
            groups = near_copy_groups(blanked(pictures, self._unfitted.mask))
        folds = Folds.in_folds(self._training.labels, groups)
        validation = self._validate(self._held_out(folds), list(CANDIDATES))
        return best_gamma(validation, self._training.codes)

    @one_blas_thread()
    def calibration(self, gamma: float) -> Calibration | None:
        """The calibration of the scores at `gamma`, or None if no pictures can be left out."""
        codes, groups = self._training.codes, self._training.groups
        with suppress(InputError):  # a fold that cannot be fitted
            if splits := calibration_folds(self._training):
                found = self._validate(self._held_out(Folds.of(splits, len(codes))), [gamma])
                tested = found.tested
                tested_groups = None if groups is None else groups[tested]
                return Calibration.of(found.scores[0, tested], codes[tested], tested_groups)
        return None

    @cached_property
    def _leave_one_out(self) -> _HeldOut:
        make = Folds.in_folds if self._refits else Folds.leave_one_out
        folds = make(self._training.labels, self._training.groups)
        return self._held_out(folds, in_short_turns=True)

    @property
    def _refits(self) -> bool:
        """Whether each fold needs its own spectra: focus uses labels, and the others add copies."""
        return bool(self._unfitted.focus or self._unfitted.jitter or self._training.copies)

    def _held_out(self, folds: Folds, in_short_turns: bool = False) -> _HeldOut:
        """in_short_turns : with many pictures, solve one fold at a time"""
        masks, training = folds.left_out, self._training
        if self._refits:
            return _HeldOut(folds, [partial(_refit, self._unfitted, training, m) for m in masks])
        if in_short_turns and len(self._spectra.values) > MANY_PICTURES:
            return _HeldOut(folds, [partial(self._leave_out, mask[None]) for mask in masks])
        return _HeldOut(folds, [partial(self._leave_out, masks)] if len(masks) else [])

    def _leave_out(self, left_out: Bools) -> Scorer:
        solver = self._solver(~left_out)

        def scores(gammas: list[float]) -> Floats:
            solutions = _solved(solver, gammas, "Leaving pictures out")
            return _as_decisions(np.stack([each.held_out for each in solutions]))

        return scores

    def _solver(self, members: Bools) -> PathSolver:
        return PathSolver(self._spectra, self._grams, members, self._unfitted.C)

    @one_blas_thread()
    def _validate(self, held_out: _HeldOut, gammas: list[float]) -> Validation:
        codes, folds = self._training.codes, held_out.folds
        scores = _as_decisions(np.zeros((len(gammas), len(codes), self._whole.outputs)))
        if gammas and len(folds.left_out):
            scores[:, np.nonzero(folds.left_out)[1]] = held_out.scores(gammas)
        return folds.validation(self._training, gammas, scores)

    def _segments(self, gammas: list[float]) -> Iterator[_Segment]:
        solutions = _solved(self._whole, gammas, "Smoothing")
        for part in batches(len(gammas), self._whole.outputs * self._spectra.values[0].size):
            checkpoint()
            if self._latest is None or self._latest.gammas != gammas[part]:
                self._latest = self._segment(gammas[part], solutions[part], slice(None))
            yield self._latest

    def _segment(self, gammas: list[float], solutions: list[Solution], outputs: slice) -> _Segment:
        values = self._spectra.values
        alpha = np.concatenate([solution.alpha[outputs] for solution in solutions])
        spectra = combine(alpha, values).reshape(len(gammas), -1, *values.shape[1:])
        for gamma, sums in zip(gammas, spectra, strict=True):
            sums[:] = self._grams.smoother(gamma)(sums)
        return _Segment(gammas, solutions, spectra)

    def _coef(self, spectra: Floats) -> Floats:
        coef = to_planes(spectra).astype(np.result_type(spectra, self._spectra.mean), copy=False)
        if self._spectra.focus:
            coef = self._spectra.focus.back(coef)
        coef /= self._spectra.unit
        if (masked := self._unfitted.extractor.mask_on_grid(self._unfitted.mask)) is not None:
            # These weights only carry smoothness across the gap: their channels are always zero.
            coef[..., masked] = 0
        return coef

    def _model(self, gamma: float, solution: Solution, spectra: Floats) -> "SmoothSVM":
        model = copy(self._unfitted)
        model.gamma = model.gamma_ = gamma
        model.coef_, model.mean_ = self._coef(spectra), self._spectra.mean
        model.intercept_ = solution.offset - flat(model.coef_) @ model.mean_.ravel()
        model.support_ = tuple(np.unique(self._spectra.origins[own != 0]) for own in solution.alpha)
        model.converged_ = solution.converged
        if model.extractor.is_embedding:
            model.gaps_ = np.einsum("ochw,ochw->ohw", model.coef_, self._contrasts)
        return model

    @cached_property
    def _contrasts(self) -> Floats:
        return _class_contrasts(self._training, self._unfitted.extractor, self._unfitted.mask)


def _refit(unfitted: "SmoothSVM", training: TrainingSet, left_out: Bools) -> Scorer:
    return GammaPath(unfitted, training.subset(~left_out)).scorer(training.pictures[left_out])


def _solved(solver: PathSolver, gammas: list[float], stage: str) -> list[Solution]:
    solutions = solver.solve(gammas, stage)
    for gamma, solution in zip(gammas, solutions, strict=True):
        if not solution.converged:
            message = f"The solver did not converge at γ = {gamma:g}. Try a smaller C or γ."
            warnings.warn(message, NotConvergedWarning, stacklevel=2)
            break
    return solutions


def _as_decisions(scores: Floats) -> Floats:
    """Drop the last axis where there is one output, as `decision_function` does."""
    return scores[..., 0] if scores.shape[-1] == 1 else scores


def _class_contrasts(training: TrainingSet, extractor: Extractor, mask: Bools | None) -> Floats:
    """(outputs, C, h, w): each class's mean maps, less the mean of the other classes' means.

    A discriminant's product with its output's contrast is the gap between their mean scores.
    """
    count, shape = len(training.classes), (len(extractor.channels), *extractor.grid(training.shape))
    means = np.zeros((count, *shape), np.float32)
    for code in track(range(count), "Averaging the classes"):
        rows = np.flatnonzero(training.codes == code)
        for part in batches(len(rows), means[0].size):
            maps = extractor.maps(training.pictures[rows[part]], mask)
            means[code] += maps.sum(axis=0) / len(rows)
    contrasts = (count * means - means.sum(axis=0)) / (count - 1)
    return contrasts[1:] if count == 2 else contrasts
