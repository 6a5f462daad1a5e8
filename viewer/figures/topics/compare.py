"""A comparison of methods: its table, ROC curves and confusion matrices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.evaluation.measurement import Measurement, OperatingPoint
from patchlens.core.methods import METHODS
from patchlens.core.metrics import Roc
from patchlens.core.settings import Setting
from patchlens.core.smoothing.gammas import GAMMA
from patchlens.core.study.methods import PAPER, SETS, Evaluation, Methods, expanded, finished
from patchlens.core.study.study import Study
from patchlens.core.table import Table
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Series
from patchlens.viewer.figures.choices import LABEL, TextSetting, class_named, items
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Matrix, Sheet
from patchlens.viewer.figures.topics.pictures import class_name, natural_order, row_panel

COLUMNS = {
    "Method": "A star marks settings that were made beforehand.",
    "Error": "Balanced error: the mean of the classes' error rates, with its 95% interval.",
    "AUC": "The area under the ROC curve, averaged over the classes. Guessing gives 0.5.",
    "Against the lowest": "The paired difference in error, with its 95% interval.",
    "Training": "Processor time for one fit.",
    "Prediction": "Processor time for one picture.",
}
COMPARISON_HEADER = (
    *("method", "balanced_error", "low", "high", "auc"),
    *("train_seconds", "predict_seconds", "basis"),
)
PLACES = 1000  # along a drawn ROC curve
RATE_TICKS = tuple((float(at), str(at)) for at in range(0, 101, 20))
METHOD_HELP = (
    f"Any of {', '.join(METHODS)}, or of the paper's {', '.join(PAPER)}; or the sets all, "
    "single (all but auto) and paper."
)
METHOD_LIST = TextSetting("Methods", f"With commas between them. {METHOD_HELP}")
METHOD = TextSetting(
    "Method", "The method whose decisions are shown; by default that with the lowest error."
)
THRESHOLD = Setting(
    "Threshold",
    "The margin over the next class at which the class is predicted. The model's own is 0.",
    float,
    low=-1e12,
    high=1e12,
)


def colour_of(name: str, methods: Methods) -> str:
    """A method keeps its colour from chart to chart, unless the two sets of names are mixed."""
    sets = SETS["all"], tuple(PAPER), tuple(methods.estimators)
    names = next(each for each in sets if methods.estimators.keys() <= set(each))
    return colours.SERIES[names.index(name) % len(colours.SERIES)]


def basis_note(evaluation: Evaluation[Any], opening: str = "") -> str:
    """What the figures rest on, and how the methods were set."""
    return " ".join(
        [f"{opening}{evaluation.result.caption.rstrip('.')}.", *evaluation.methods.notes]
    )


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
            rows.append((title, got.error_text, area, verdict, *times))
        else:
            reason = verdict if name in evaluation.result.failures else waiting
            rows.append((title, "", "", reason, "", ""))
    return Table(tuple(COLUMNS), rows)


def _duration(seconds: float) -> str:
    size, unit = next(
        (each for each in ((1, "s"), (1e-3, "ms")) if seconds >= each[0]), (1e-6, "µs")
    )
    return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"


def decisions_at(measurement: Measurement, code: int, threshold: float) -> OperatingPoint:
    """At 0 they are the model's own, whose error has an interval."""
    return measurement.at_threshold(code, threshold) if threshold else measurement


def decisions_caption(decisions: OperatingPoint, label: str, threshold: float) -> str:
    moved = (
        f"With the threshold of “{class_name(label)}” at {threshold:.3g}: "
        if threshold
        else "Error "
    )
    return moved + decisions.caption


def roc_chart(evaluation: Evaluation[Comparison], curves: Mapping[str, Roc], label: str) -> Chart:
    """curves : by method, each of `label` against the rest"""
    methods, series = evaluation.methods, []
    for name, roc in curves.items():
        # Both ends of every step that crosses one of some evenly spaced places along the curve.
        ends = np.searchsorted(roc.false_rate + roc.true_rate, np.linspace(0, 2, PLACES))
        kept = np.union1d(ends, (ends - 1).clip(0))
        rates = 100 * roc.false_rate[kept], 100 * roc.true_rate[kept]
        title, colour = methods.title(name), colour_of(name, methods)
        series.append(
            Series(f"{title} ({roc.auc:.3f})", *rates, colour, key=f"{title} {roc.auc:.3f}")
        )
    return Chart(
        f"ROC curves (and AUC) of “{class_name(label)}” against the rest",
        Axis("false positive rate (%)", (-2, 102), RATE_TICKS),
        Axis("true positive rate (%)", (-2, 102), RATE_TICKS),
        tuple(series),
        note="" if curves else f"No curves: the test needs pictures of “{label}” and of others.",
        has_free_corner=True,
    )


def with_threshold(chart: Chart, rates: tuple[float, float], colour: str) -> Chart:
    """An ROC chart with a ring at these false and true rates."""
    x, y = 100 * np.array(rates)[:, None]
    return replace(
        chart,
        series=(*chart.series, Series("operating point", x, y, colour, "rings", key="threshold")),
    )


def confusion_matrix(decisions: OperatingPoint, title: str, note: str = "") -> Matrix:
    order = natural_order(decisions.held_out.classes)
    names, counts = (
        [*map(class_name, decisions.held_out.classes[order])],
        decisions.confusion[order][:, order],
    )
    return Matrix(
        f"Confusion matrix of {title}", names, counts, "true class", "predicted class", note
    )


def cell_caption(matrix: Matrix, row: int, col: int) -> str:
    share = f"{matrix.counts[row, col]:,} of {matrix.counts[row].sum():,} “{matrix.names[row]}”"
    return f"{share} right" if row == col else f"{share} taken for “{matrix.names[col]}”"


def decided_panel(study: Study, decisions: OperatingPoint, row: int) -> Panel:
    """A tested picture. Its role in the other pages' split has no meaning among folds."""
    cell = decisions.cell_of(row)
    assert cell is not None
    true, given = decisions.held_out.classes[list(cell)].tolist()
    verdict = true if true == given else f"{true}, taken for {given}"
    return replace(row_panel(study, row), title=f"{verdict} · {study.data.names[row]}")


@dataclass(frozen=True)
class ComparisonChoices:
    methods: str = METHOD_LIST.field("")
    gamma: float | Literal["auto"] = GAMMA.field("auto")

    @property
    def names(self) -> list[str]:
        """Of all methods to measure."""
        return expanded(items(self.methods) or ["all"])


@dataclass(frozen=True)
class AtThreshold(ComparisonChoices):
    """The choices of a figure that shows one method's decisions."""

    method: str = METHOD.field("")
    label: str = LABEL.field("")
    threshold: float = THRESHOLD.field(0.0)

    @property
    def names(self) -> list[str]:
        return expanded([*items(self.methods), *items(self.method)] or ["all"])


def compute_comparison(study: Study, choices: ComparisonChoices) -> Evaluation[Comparison]:
    return finished(Methods.of(study, choices.names, choices.gamma).compare())


def chosen(
    evaluation: Evaluation[Comparison], choices: AtThreshold
) -> tuple[str, Measurement, int]:
    """The method, its measurement, and the index of the class among the classes."""
    result = evaluation.result
    name = choices.method or result.best or result.names[0]
    if name in result.failures:
        raise InputError(f"{name} failed: {result.failures[name]}")
    if name not in result.outcomes:
        raise InputError(f"Name one method, not {name!r:.60}. Several go into the list of methods.")
    measurement = result.outcomes[name].measurement
    classes = measurement.held_out.classes.tolist()
    return name, measurement, classes.index(class_named(choices.label, classes))


def sheet_note(evaluation: Evaluation[Any], basis: str) -> str:
    """The source, what the figures rest on, and what failed."""
    return "\n".join([f"{evaluation.methods.study.caption}. {basis}", *failure_notes(evaluation)])


def comparison_sheet(evaluation: Evaluation[Comparison], _: ComparisonChoices) -> Sheet:
    result, methods, basis = evaluation.result, evaluation.methods, basis_note(evaluation)
    if not result.outcomes:
        raise InputError(f"No method could train. {next(iter(result.failures.values()))}")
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
        sheet_note(evaluation, f"Measured on {basis}"),
        Table(COMPARISON_HEADER, rows),
        method_table(evaluation),
    )


def roc_sheet(evaluation: Evaluation[Comparison], choices: AtThreshold) -> Sheet:
    name, measurement, code = chosen(evaluation, choices)
    label, curves = str(measurement.held_out.classes[code]), evaluation.result.rocs(code)
    chart = roc_chart(evaluation, curves, label)
    if not curves:
        raise InputError(f"{chart.note} Choose another class.")
    decisions = decisions_at(measurement, code, choices.threshold)
    caption = decisions_caption(decisions, label, choices.threshold)
    marked = replace(
        with_threshold(chart, decisions.rates(code), colour_of(name, evaluation.methods)),
        title="",
        note=f"The ring is on {evaluation.methods.title(name)}. {caption}.",
    )
    rows = [(method, label, *row) for method, roc in curves.items() for row in roc.table().rows]
    table = Table(("method", "class", *curves[name].table().header), rows)
    note = sheet_note(evaluation, basis_note(evaluation, "Measured on "))
    return Sheet(chart.title, {"roc": marked}, note, table)


def confusion_sheet(evaluation: Evaluation[Comparison], choices: AtThreshold) -> Sheet:
    name, measurement, code = chosen(evaluation, choices)
    decisions = decisions_at(measurement, code, choices.threshold)
    label = str(measurement.held_out.classes[code])
    caption = decisions_caption(decisions, label, choices.threshold) + "."
    if not choices.method and len(evaluation.result.outcomes) > 1:
        caption += f" The lowest of {len(evaluation.result.outcomes)} methods, which flatters it."
    matrix = confusion_matrix(decisions, evaluation.methods.title(name), caption)
    note = sheet_note(evaluation, basis_note(evaluation, "Measured on "))
    return Sheet(
        matrix.title, {"matrix": replace(matrix, title="")}, note, decisions.confusion_table()
    )


COMPARISON_KIND = Kind(
    "comparison",
    "Table of methods",
    "Each method's error on held-out pictures: as a chart, or as the Compare page's table.",
    ComparisonChoices,
    compute_comparison,
    comparison_sheet,
    computed_from=("names", "gamma"),
    methods=tuple(METHODS),
    typed_only=("gamma",),
    is_table=True,
)


ROC_KIND = Kind(
    "roc",
    "ROC curves",
    "Each method's ROC curve for one class, on held-out pictures.",
    AtThreshold,
    compute_comparison,
    roc_sheet,
    computed_from=("names", "gamma"),
    methods=tuple(METHODS),
    typed_only=("gamma",),
)


CONFUSION_KIND = Kind(
    "confusion",
    "Confusion matrix",
    "How often one method predicts each class for the held-out pictures of each class.",
    AtThreshold,
    compute_comparison,
    confusion_sheet,
    is_table=True,
    computed_from=("names", "gamma"),
    methods=tuple(METHODS),
    typed_only=("gamma",),
)
