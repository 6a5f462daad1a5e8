"""A comparison of methods: its table and chart, and the notes that all evaluations share."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from patchlens.core.base.table import Table
from patchlens.core.decisions.model import ErrorEstimate
from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.evaluation.intervals import range_text
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.methods import METHODS
from patchlens.core.results.methods import (
    PAPER,
    PROBES,
    SETS,
    Evaluation,
    Methods,
    expanded,
    finished,
)
from patchlens.core.settings import TextSetting
from patchlens.core.smoothing.gammas import GAMMA
from patchlens.core.study.study import Study
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Series
from patchlens.viewer.figures.choices import items
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.topics.captions import source_caption

COLUMNS = {
    "Method": "A star marks settings that were made beforehand.",
    "Error": "Balanced error: the mean of the classes' error rates.",
    "Likely range": "Of the true error: a 95% interval. It is wide where groups are few.",
    "AUC": "The area under the ROC curve, averaged over the classes. Guessing gives 0.5.",
    "Against the lowest": "How far its error is above the lowest, on the same pictures.",
    "Training": "Processor time for one fit.",
    "Prediction": "Processor time for one picture.",
}
COMPARISON_HEADER = (
    *("method", "balanced_error", "low", "high", "auc"),
    *("train_seconds", "predict_seconds", "basis"),
)
METHOD_HELP = (
    f"Any of {', '.join(METHODS)}, or of the paper's {', '.join(PAPER)}; or the sets all, "
    "single (all but auto) and paper."
)
METHOD_LIST = TextSetting("Methods", f"With commas between them. {METHOD_HELP}")


def colour_of(name: str, methods: Methods) -> str:
    """A method keeps its colour from chart to chart, unless the two sets of names are mixed."""
    sets = (*SETS["all"], *PROBES), tuple(PAPER), tuple(methods.estimators)
    names = next(each for each in sets if methods.estimators.keys() <= set(each))
    return colours.SERIES[names.index(name) % len(colours.SERIES)]


def basis_note(evaluation: Evaluation[Any], opening: str = "") -> str:
    """What the figures rest on, and how the methods were set."""
    return " ".join(
        [f"{opening}{evaluation.result.caption.rstrip('.')}.", *evaluation.methods.notes]
    )


def error_of(measurement: Measurement) -> ErrorEstimate:
    """A method's error, which with folds is that of no single model."""
    return ErrorEstimate.of(measurement, is_own=measurement.scheme.kind != "folds")


def failure_notes(evaluation: Evaluation[Any]) -> list[str]:
    return [f"Not shown for {name}: {why}" for name, why in evaluation.result.failures.items()]


def error_axis(worst: float) -> Axis:
    top = min(100.0, 1.15 * worst or 1.0)
    return Axis("balanced error (%)", (-0.02 * top, top))


def method_table(evaluation: Evaluation[Comparison], waiting: str = "waiting") -> Table:
    """The texts of COLUMNS, a row for each method."""
    rows = []
    for name in evaluation.result.names:
        title, verdict = evaluation.methods.title(name), evaluation.result.verdict(name)
        if outcome := evaluation.result.outcomes.get(name):
            got = outcome.measurement
            area = "–" if got.auc is None else f"{got.auc:.3f}"
            times = map(_duration, (outcome.train_seconds, outcome.predict_seconds))
            error = f"{got.balanced_error:.1%}", range_text(got.interval)
            rows.append((title, *error, area, verdict, *times))
        else:
            reason = verdict if name in evaluation.result.failures else waiting
            rows.append((title, "", "", "", reason, "", ""))
    return Table(tuple(COLUMNS), rows)


def _duration(seconds: float) -> str:
    size, unit = next(
        (each for each in ((1, "s"), (1e-3, "ms")) if seconds >= each[0]), (1e-6, "µs")
    )
    return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"


@dataclass(frozen=True)
class ComparisonChoices:
    usual_methods: ClassVar[str] = "all"

    methods: str = METHOD_LIST.field("")
    gamma: float | Literal["auto"] = GAMMA.field("auto")

    @property
    def names(self) -> list[str]:
        """Of all methods to measure."""
        return expanded(items(self.methods) or [self.usual_methods])


def _compared(study: Study, choices: Any) -> Evaluation[Comparison]:
    return finished(Methods.of(study, choices.names, choices.gamma).compare())


comparison_kind = partial(
    Kind,
    compute=_compared,
    computed_from=("names", "gamma"),
    methods=tuple(METHODS),
    typed_only=("gamma",),
)


def sheet_note(evaluation: Evaluation[Any], basis: str = "") -> str:
    """The source, what the figures rest on, and what failed."""
    basis = basis or basis_note(evaluation, "Measured on ")
    return "\n".join(
        [f"{source_caption(evaluation.methods.study)} {basis}", *failure_notes(evaluation)]
    )


def comparison_sheet(evaluation: Evaluation[Comparison], _: ComparisonChoices) -> Sheet:
    result, methods, basis = evaluation.result, evaluation.methods, basis_note(evaluation)
    if not result.outcomes:
        raise InputError(f"No method could train. {next(iter(result.failures.values()))}")
    if methods.study.data.normal and not result.rocs(1):
        raise InputError(
            "A balanced error takes held-out pictures of good parts and of defects. "
            "`patchlens evaluate` counts what can be counted without them."
        )
    names, series, rows = [name for name in result.names if name in result.outcomes], [], []
    for index, name in enumerate(names):
        outcome = result.outcomes[name]
        got, y = outcome.measurement, np.array([-index])
        error, interval = 100 * np.array([got.balanced_error]), 100 * np.array(got.interval)
        series.append(Series("", interval, y.repeat(2), colours.BLUE, key=f"{name} interval"))
        series.append(Series("", error, y, colours.BLUE, "dots", key=name))
        times = outcome.train_seconds, outcome.predict_seconds
        rows.append((name, got.balanced_error, *got.interval, got.auc, *times, basis))
    ticks = tuple((-index, methods.title(name)) for index, name in enumerate(names))
    errors = error_axis(max(float(each.x.max()) for each in series))
    chart = Chart("", errors, Axis("", (0.4 - len(names), 0.6), ticks), tuple(series), key="errors")
    return Sheet(
        "Balanced error of each method, with its 95% interval",
        {"errors": chart},
        sheet_note(evaluation),
        Table(COMPARISON_HEADER, rows),
        method_table(evaluation),
    )


KIND = comparison_kind(
    "comparison",
    "Table of methods",
    "Each method's error on held-out pictures: as a chart, or as the Compare page's table.",
    ComparisonChoices,
    sheet=comparison_sheet,
    is_table=True,
)
