"""What shows a comparison: its table, ROC curves and confusion."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.evaluation.measurement import Decisions, Measurement
from patchlens.core.metrics import Roc
from patchlens.core.study.contests import Contest
from patchlens.core.study.lineup import PAPER, SETS, Lineup
from patchlens.core.study.study import Study
from patchlens.core.table import Table
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Series
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Matrix
from patchlens.viewer.figures.views.pictures import natural_order, row_panel

COLUMNS = {
    "Method": "A star marks settings that were made beforehand.",
    "Error": "Balanced error: the mean of the classes' error rates, with its 95% interval.",
    "AUC": "The area under the ROC curve, averaged over the classes. Guessing gives 0.5.",
    "Against the lowest": "The paired difference in error, with its 95% interval.",
    "Training": "Processor time for one fit.",
    "Prediction": "Processor time for one picture.",
}
PLACES = 1000  # along a drawn ROC curve
RATE_TICKS = tuple((float(at), str(at)) for at in range(0, 101, 20))


def colour_of(name: str, lineup: Lineup) -> str:
    """A method keeps its colour from chart to chart, unless the two sets of names are mixed."""
    sets = SETS["all"], tuple(PAPER), tuple(lineup.models)
    names = next(each for each in sets if lineup.models.keys() <= set(each))
    return colours.SERIES[names.index(name) % len(colours.SERIES)]


def basis_note(contest: Contest[Any], lead: str = "") -> str:
    """What the figures rest on, and how the methods were set."""
    return " ".join([f"{lead}{contest.result.caption.rstrip('.')}.", *contest.lineup.notes])


def failure_notes(contest: Contest[Any]) -> list[str]:
    return [f"Not shown for {name}: {why}" for name, why in contest.result.failures.items()]


def method_table(contest: Contest[Comparison], waiting: str = "waiting") -> Table:
    """The texts of COLUMNS, a row for each method."""
    rows = []
    for name in contest.result.names:
        title, verdict = contest.lineup.title(name), contest.result.verdict(name)
        if outcome := contest.result.outcomes.get(name):
            got = outcome.measurement
            area = "–" if got.auc is None else f"{got.auc:.3f}"
            times = map(_duration, (outcome.train_seconds, outcome.predict_seconds))
            rows.append((title, got.error_text, area, verdict, *times))
        else:
            reason = verdict if name in contest.result.failures else waiting
            rows.append((title, "", "", reason, "", ""))
    return Table(tuple(COLUMNS), rows)


def _duration(seconds: float) -> str:
    size, unit = next(
        (each for each in ((1, "s"), (1e-3, "ms")) if seconds >= each[0]), (1e-6, "µs")
    )
    return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"


def decisions_at(measurement: Measurement, code: int, threshold: float) -> Decisions:
    """At 0 they are the model's own, whose error has an interval."""
    return measurement.at_threshold(code, threshold) if threshold else measurement


def decisions_caption(decisions: Decisions, label: str, threshold: float) -> str:
    moved = f"With the threshold of “{label}” at {threshold:.3g}: " if threshold else "Error "
    return moved + decisions.caption


def roc_chart(contest: Contest[Comparison], curves: Mapping[str, Roc], label: str) -> Chart:
    """curves : by method, each of `label` against the rest"""
    lineup, series = contest.lineup, []
    for name, roc in curves.items():
        # Both ends of every step that crosses one of some evenly spaced places along the curve.
        ends = np.searchsorted(roc.false_rate + roc.true_rate, np.linspace(0, 2, PLACES))
        kept = np.union1d(ends, (ends - 1).clip(0))
        rates = 100 * roc.false_rate[kept], 100 * roc.true_rate[kept]
        series.append(
            Series(f"{lineup.title(name)} {roc.auc:.3f}", *rates, colour_of(name, lineup))
        )
    return Chart(
        f"ROC and AUC of “{label}” against the rest",
        Axis("others taken for it, %", (-2, 102), RATE_TICKS),
        Axis("found, %", (-2, 102), RATE_TICKS),
        tuple(series),
        note="" if curves else f"No curves: the test needs pictures of “{label}” and of others.",
    )


def with_threshold(chart: Chart, rates: tuple[float, float], colour: str) -> Chart:
    """An ROC chart with a ring at these false and true rates."""
    x, y = 100 * np.array(rates)[:, None]
    return replace(chart, series=(*chart.series, Series("threshold", x, y, colour, "rings")))


def confusion_matrix(decisions: Decisions, title: str, note: str = "") -> Matrix:
    order = natural_order(decisions.held_out.classes)
    names, counts = decisions.held_out.classes[order].tolist(), decisions.confusion[order][:, order]
    return Matrix(f"Confusion of {title}", names, counts, "true class", "given", note)


def cell_caption(matrix: Matrix, row: int, col: int) -> str:
    share = f"{matrix.counts[row, col]:,} of {matrix.counts[row].sum():,} “{matrix.names[row]}”"
    return f"{share} right" if row == col else f"{share} taken for “{matrix.names[col]}”"


def decided_panel(study: Study, decisions: Decisions, row: int) -> Panel:
    """A tested picture. Its role in the other pages' split has no meaning among folds."""
    cell = decisions.cell_of(row)
    assert cell is not None
    true, given = decisions.held_out.classes[list(cell)].tolist()
    verdict = true if true == given else f"{true}, taken for {given}"
    return replace(row_panel(study, row), title=f"{verdict} · {study.data.names[row]}")
