"""One method's decisions at a threshold: its point on the ROC curves, and its confusion matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.base.metrics import Roc
from patchlens.core.base.table import Table
from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.evaluation.measurement import Measurement, OperatingPoint
from patchlens.core.results.methods import Evaluation, expanded
from patchlens.core.settings import Setting, TextSetting
from patchlens.core.study.study import Study
from patchlens.viewer.figures.chart import Axis, Chart, Series
from patchlens.viewer.figures.choices import LABEL, class_named, items
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Matrix, Sheet
from patchlens.viewer.figures.topics.classes import class_name, natural_order
from patchlens.viewer.figures.topics.compare import (
    ComparisonChoices,
    colour_of,
    comparison_kind,
    sheet_note,
)
from patchlens.viewer.figures.topics.pictures import row_panel

CURVE_POINTS = 1000  # of a drawn ROC curve
RATE_TICKS = tuple((float(at), str(at)) for at in range(0, 101, 20))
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
    methods = evaluation.methods
    series: list[Series] = []
    for name, roc in curves.items():
        # Both ends of every step that crosses one of some evenly spaced points along the curve.
        ends = np.searchsorted(roc.false_rate + roc.true_rate, np.linspace(0, 2, CURVE_POINTS))
        kept = np.union1d(ends, (ends - 1).clip(0))
        rates = 100 * roc.false_rate[kept], 100 * roc.true_rate[kept]
        title, colour = methods.title(name), colour_of(name, methods)
        curve = Series(f"{title} ({roc.auc:.3f})", *rates, colour, key=f"{title} {roc.auc:.3f}")
        is_repeated = any(each.colour == colour for each in series)  # the colours have run out
        series.append(curve._replace(style="dashed") if is_repeated else curve)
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
    names = [*map(class_name, decisions.held_out.classes[order])]
    counts = decisions.confusion[order][:, order]
    return Matrix(
        f"Confusion matrix of {title}", names, counts, "true class", "predicted class", note
    )


def cell_caption(matrix: Matrix, row: int, col: int) -> str:
    count = f"{matrix.counts[row, col]:,} of {matrix.counts[row].sum():,} “{matrix.names[row]}”"
    return f"{count} right" if row == col else f"{count} taken for “{matrix.names[col]}”"


def decided_panel(study: Study, decisions: OperatingPoint, row: int) -> Panel:
    """A tested picture. Its role in the other pages' split has no meaning among folds."""
    cell = decisions.cell_of(row)
    assert cell is not None
    true, predicted = decisions.held_out.classes[list(cell)].tolist()
    verdict = true if true == predicted else f"{true}, taken for {predicted}"
    return replace(row_panel(study, row), title=verdict, details=(str(study.data.names[row]),))


@dataclass(frozen=True)
class AtThreshold(ComparisonChoices):
    """The choices of a figure that shows one method's decisions."""

    method: str = METHOD.field("")
    label: str = LABEL.field("")
    threshold: float = THRESHOLD.field(0.0)

    @property
    def names(self) -> list[str]:
        return expanded([*items(self.methods), *items(self.method)] or ["all"])


def _chosen(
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


def roc_sheet(evaluation: Evaluation[Comparison], choices: AtThreshold) -> Sheet:
    name, measurement, code = _chosen(evaluation, choices)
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
    return Sheet(chart.title, {"roc": marked}, sheet_note(evaluation), table)


def confusion_sheet(evaluation: Evaluation[Comparison], choices: AtThreshold) -> Sheet:
    name, measurement, code = _chosen(evaluation, choices)
    decisions = decisions_at(measurement, code, choices.threshold)
    label = str(measurement.held_out.classes[code])
    caption = decisions_caption(decisions, label, choices.threshold) + "."
    if not choices.method and len(evaluation.result.outcomes) > 1:
        caption += f" The lowest of {len(evaluation.result.outcomes)} methods, which flatters it."
    matrix = confusion_matrix(decisions, evaluation.methods.title(name), caption)
    parts = {"matrix": replace(matrix, title="")}
    return Sheet(matrix.title, parts, sheet_note(evaluation), decisions.confusion_table())


ROC_KIND = comparison_kind(
    "roc",
    "ROC curves",
    "Each method's ROC curve for one class, on held-out pictures.",
    AtThreshold,
    sheet=roc_sheet,
)
CONFUSION_KIND = comparison_kind(
    "confusion",
    "Confusion matrix",
    "How often one method predicts each class for the held-out pictures of each class.",
    AtThreshold,
    sheet=confusion_sheet,
    is_table=True,
)
