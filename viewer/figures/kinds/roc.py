"""The methods' ROC curves for one class, with one method's threshold."""

from dataclasses import replace

from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.methods import METHODS
from patchlens.core.study.contests import Contest
from patchlens.core.table import Table
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared import compare as shared
from patchlens.viewer.figures.sheet import Row, Sheet
from patchlens.viewer.figures.views import compare as views


def sheet(contest: Contest[Comparison], choices: shared.AtThreshold) -> Sheet:
    name, measurement, code = shared.chosen(contest, choices)
    label, curves = str(measurement.held_out.classes[code]), contest.result.rocs(code)
    chart = views.roc_chart(contest, curves, label)
    if not curves:
        raise InputError(f"{chart.note} Choose another class.")
    decisions = views.decisions_at(measurement, code, choices.threshold)
    caption = views.decisions_caption(decisions, label, choices.threshold)
    marked = replace(
        views.with_threshold(chart, decisions.rates(code), views.colour_of(name, contest.lineup)),
        title="",
        note=f"The ring is on {contest.lineup.title(name)}. {caption}.",
    )
    rows = [(method, label, *row) for method, roc in curves.items() for row in roc.table().rows]
    table = Table(("method", "class", *curves[name].table().header), rows)
    note = shared.sheet_note(contest, views.basis_note(contest, "Measured on "))
    return Sheet(chart.title, [Row([marked])], note, table)


KIND = Kind(
    "roc",
    "ROC curves",
    "Each method's ROC curve for one class, on held-out pictures.",
    shared.AtThreshold,
    shared.compute_comparison,
    sheet,
    computed_from=("names", "gamma"),
    methods=tuple(METHODS),
    typed_only=("gamma",),
)
