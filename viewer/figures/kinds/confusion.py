"""Which classes one method takes for which."""

from dataclasses import replace

from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.methods import METHODS
from patchlens.core.study.contests import Contest
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared import compare as shared
from patchlens.viewer.figures.sheet import Row, Sheet
from patchlens.viewer.figures.views import compare as views


def sheet(contest: Contest[Comparison], choices: shared.AtThreshold) -> Sheet:
    name, measurement, code = shared.chosen(contest, choices)
    decisions = views.decisions_at(measurement, code, choices.threshold)
    label = str(measurement.held_out.classes[code])
    caption = views.decisions_caption(decisions, label, choices.threshold) + "."
    if not choices.method and len(contest.result.outcomes) > 1:
        caption += f" The lowest of {len(contest.result.outcomes)} methods, which flatters it."
    matrix = views.confusion_matrix(decisions, contest.lineup.title(name), caption)
    rows = [Row([replace(matrix, title="")])]
    note = shared.sheet_note(contest, views.basis_note(contest, "Measured on "))
    return Sheet(matrix.title, rows, note, decisions.confusion_table())


KIND = Kind(
    "confusion",
    "Confusion matrix",
    "How often one method gives each class to the held-out pictures of each class.",
    shared.AtThreshold,
    shared.compute_comparison,
    sheet,
    computed_from=("names", "gamma"),
    methods=tuple(METHODS),
    typed_only=("gamma",),
)
