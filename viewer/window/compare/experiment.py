"""A long experiment that starts on request, and whose charts grow as it goes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Any

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QWidget

from patchlens.core.errors import InputError
from patchlens.core.evaluation.trials import REPEATS
from patchlens.core.results.methods import Evaluation
from patchlens.core.settings import Setting, declared
from patchlens.core.study.study import Study
from patchlens.viewer.figures.chart import Chart
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.topics import gamma_error, learning_curves
from patchlens.viewer.figures.topics.compare import basis_note, failure_notes
from patchlens.viewer.figures.topics.gamma_error import gamma_basis, gamma_charts
from patchlens.viewer.figures.topics.learning_curves import learning_charts
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.chart_view import ChartView
from patchlens.viewer.window.widgets.controls import Text, button
from patchlens.viewer.window.widgets.layouts import column, row
from patchlens.viewer.window.widgets.settings_form import SettingsForm

REDRAW_MS = 200


@dataclass(frozen=True, eq=False)
class Experiment:
    """controls : those of the kind's choices that the page offers"""

    kind: Kind[Any, Any]
    stream: Callable[[Study, Any], Iterator[Evaluation[Any]]]
    charts: Callable[[Evaluation[Any]], list[Chart]]
    basis: Callable[[Evaluation[Any]], str]
    controls: Mapping[str, Setting]
    invitation: str


_METHOD_SETS = {"all but automatic": "single", "all": "all", "the paper's six": "paper"}
_DRAWS = declared(gamma_error.Choices)
EXPERIMENTS = {
    "Learning curves": Experiment(
        learning_curves.KIND,
        learning_curves.stream,
        learning_charts,
        basis_note,
        {"methods": Setting("Methods", "Which to train.", words=_METHOD_SETS), "repeats": REPEATS},
        "Train on more and more pictures, to see whether more would help.",
    ),
    "Error against γ": Experiment(
        gamma_error.KIND,
        gamma_error.stream,
        gamma_charts,
        gamma_basis,
        {name: _DRAWS[name] for name in ("draws", "per_class", "noise", "shift")},
        "Train on many small random sets, to see whether smoothing helps.",
    ),
}


class ExperimentView(QWidget):
    def __init__(self, session: Session, experiment: Experiment) -> None:
        super().__init__()
        self._session, self._experiment, self._lane = session, experiment, session.jobs.lane()
        self.choices = experiment.kind.choices()
        self.evaluation: Evaluation[Any] | None = None
        self.form = SettingsForm(experiment.controls)
        self.form.set_values(vars(self.choices))
        self.start = button("Start", experiment.invitation, self._on_start_clicked)
        self.message, self.note = Text(), Text(quiet=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.chart_views: list[ChartView] = []
        self._charts = row(spacing=12)
        self._charts.addWidget(self.message)
        self.setLayout(column(row(self.form, None, self.start), (self._charts, 1), self.note))
        # Small sets give results faster than charts can be drawn.
        self._redraw = QTimer(self)
        self._redraw.setSingleShot(True)
        self._redraw.timeout.connect(self._draw)
        self.form.changed.connect(self._on_form_changed)
        self.form.refused.connect(session.report)
        self._lane.cancelled.connect(self._draw)
        self.clear()

    def offer(self) -> Offer:
        result = self.evaluation if self.evaluation and self.evaluation.result.is_complete else None
        return Offer(self._experiment.kind.name, vars(self.choices), result)

    def clear(self) -> None:
        self._lane.stop()
        self.evaluation = None
        self._draw()

    def _on_form_changed(self, name: str, value: Any) -> None:
        self.choices = replace(self.choices, **{name: value})
        self.clear()

    def _on_start_clicked(self) -> None:
        self.start.setFocus()  # so that a box hands over what is typed in it
        self.clear()
        self.message.setText("Working…")
        work = partial(self._experiment.stream, self._session.study, self.choices)
        self._lane.stream(self._experiment.kind.title, work, self._on_result, self._on_failed)

    def _on_result(self, evaluation: Evaluation[Any]) -> None:
        self.evaluation = evaluation
        if evaluation.result.is_complete:
            self._draw()
        elif not self._redraw.isActive():
            self._redraw.start(REDRAW_MS)

    def _on_failed(self, error: InputError) -> None:
        self.clear()
        self.message.setText(str(error))

    def _draw(self) -> None:
        self._redraw.stop()
        evaluation, experiment = self.evaluation, self._experiment
        charts = experiment.charts(evaluation) if evaluation else []
        note = (
            " ".join([*failure_notes(evaluation), experiment.basis(evaluation)])
            if evaluation
            else ""
        )
        while len(self.chart_views) < len(charts):
            self.chart_views.append(ChartView(experiment.kind.help))
            self._charts.addWidget(self.chart_views[-1], 1)
        for view, chart in zip_longest(self.chart_views, charts):
            view.set_chart(chart)
            view.setVisible(chart is not None)
        self.message.setText(note or experiment.invitation)
        self.message.setVisible(not charts)
        self.note.setText(note if charts else "")
