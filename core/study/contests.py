"""A lineup put to each of the three tests. The page, the figures and `evaluate` all start here."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from patchlens.core.evaluation.comparison import Comparison, compare
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.evaluation.gamma_study import GammaStudy, gamma_study
from patchlens.core.evaluation.learning_curves import LearningCurves, learning_curves
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.lineup import Lineup

Result = TypeVar("Result", Comparison, LearningCurves, GammaStudy)


@dataclass(frozen=True, eq=False)
class Contest(Generic[Result]):
    """A result so far, with the methods that it is of."""

    lineup: Lineup
    result: Result


def compared(
    lineup: Lineup, earlier: Contest[Comparison] | None = None
) -> Iterator[Contest[Comparison]]:
    """Those outcomes of `earlier` that still hold are not measured again."""
    known = {
        name: outcome
        for name, outcome in (earlier.result.outcomes.items() if earlier else ())
        if earlier and name in lineup.models and earlier.lineup.inputs(name) == lineup.inputs(name)
    }
    study = lineup.study
    return _each(lineup, compare(study.data, lineup.models, study.project.seed, known=known))


def grown(
    lineup: Lineup, sizes: Sequence[int] | None, repeats: int
) -> Iterator[Contest[LearningCurves]]:
    data, seed = lineup.study.data, lineup.study.project.seed
    return _each(lineup, learning_curves(data, lineup.models, sizes, repeats, seed))


def drawn(lineup: Lineup, conditions: Conditions, **options: Any) -> Iterator[Contest[GammaStudy]]:
    """The γ study of the lineup's only method. `options` are those of `gamma_study`."""
    [svm], study = lineup.models.values(), lineup.study
    assert isinstance(svm, SmoothSVM)
    seed = study.project.seed
    return _each(lineup, gamma_study(study.data, svm, conditions, seed=seed, **options))


def finished(contests: Iterator[Contest[Result]]) -> Contest[Result]:
    return deque(contests, maxlen=1)[0]


def _each(lineup: Lineup, results: Generator[Result, None, None]) -> Iterator[Contest[Result]]:
    with closing(results):
        for result in results:
            yield Contest(lineup, result)
