"""All the training that a report needs, done before any of it is drawn."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Self, TypeVar

from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.methods import Evaluation
from patchlens.core.results.regions import Regions
from patchlens.core.results.sweep import LANDMARKS, Sweep, Sweeper, solve_sweep
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.study import Study

T = TypeVar("T")
# With more of either, each γ takes seconds, and only the landmarks are solved.
MANY_CLASSES = 50
MANY_VALUES = 50_000_000  # training pictures × features × classes


@dataclass(frozen=True, eq=False)
class Results:
    """What a report shows.

    assessment : the model that it is about
    regions : the model's own similarity, or else one that was trained beside it
    sweep : the project's SVM along γ
    omissions : why a method could not be trained beside the model, a sentence each
    """

    assessment: Assessment
    regions: Regions | None = None
    sweep: Sweep | None = None
    evaluation: Evaluation[Comparison] | None = None
    omissions: tuple[str, ...] = ()

    @property
    def is_swept(self) -> bool:
        """Whether the model is the SVM at which the sweep starts."""
        if self.sweep is None or self.assessment.origin:
            return False
        own, swept = self.assessment.model.estimator, self.sweep.estimators[self.sweep.chosen_gamma]
        return (
            isinstance(own, SmoothSVM)
            and (own.gamma_, own.features) == (swept.gamma_, swept.features)
            and not own.threshold_
        )

    @classmethod
    def train(cls, study: Study, method: str, has_slider: bool = True) -> Self:
        """About a method trained on the study's training part, at the project's threshold."""
        sweep = None
        if method == "smooth":  # only a sweep trains under the project's conditions
            sweep = _sweep(study) if has_slider else _one_stop(study)
        model = sweep.assessment(sweep.chosen_gamma) if sweep else Assessment.train(study, method)
        tuned = model.tuned(study.project.model.for_method(method))
        return cls.of(tuned, study, sweep=sweep, has_slider=has_slider)

    @classmethod
    def of(
        cls,
        assessment: Assessment,
        study: Study | None = None,
        evaluation: Evaluation[Comparison] | None = None,
        sweep: Sweep | None = None,
        has_slider: bool = True,
    ) -> Self:
        """About a trained model. Of the papers' two methods, `study` trains what it lacks."""
        assessment, regions, omissions = assessment.measured(), None, []
        if assessment.model.finds_defects:  # the papers' methods would answer another question
            return cls(assessment, evaluation=evaluation)

        def attempt(title: str, train: Callable[[], T]) -> T | None:
            try:
                return train()
            except InputError as error:
                omissions.append(f"{title} is not shown. {error}")
                return None

        with suppress(InputError):
            regions = Regions.of(assessment)
        if study:
            regions = regions or attempt(
                "The trainable similarity",
                lambda: Regions.of(Assessment.train(study, "similarity")),
            )
        if study and has_slider:
            sweep = sweep or attempt("The smoothed SVM", lambda: _sweep(study))
        return cls(assessment, regions, sweep if has_slider else None, evaluation, tuple(omissions))


def _one_stop(study: Study) -> Sweep:
    sweeper = Sweeper(study)
    return sweeper.measured([sweeper.sweep.chosen_gamma])


def _sweep(study: Study) -> Sweep:
    """Over every so many of the window's stops, since the page holds images for each."""
    classes, marks = len(study.data.classes), map(STOPS.index, LANDMARKS)
    extractor = study.build("smooth").extractor
    features = len(extractor.channels) * prod(extractor.grid(study.data.shape))
    is_large = classes > MANY_CLASSES or len(study.split.train) * features * classes > MANY_VALUES
    step = len(STOPS) if is_large else 2 if classes == 2 else 4
    between = (STOPS[low + step : high - 1 : step] for low, high in pairwise(marks))
    return solve_sweep(study, stops=set(LANDMARKS).union(*between))
