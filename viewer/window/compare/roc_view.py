"""Every method's ROC for one class, and the chosen method's threshold."""

from dataclasses import replace
from functools import partial

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtWidgets import QLabel, QSlider, QWidget

from patchlens.core.base.metrics import Roc
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.evaluation.measurement import OperatingPoint
from patchlens.core.results.methods import Evaluation
from patchlens.viewer.figures.chart import Chart
from patchlens.viewer.figures.choices import class_named
from patchlens.viewer.figures.topics.compare import colour_of
from patchlens.viewer.figures.topics.operating_point import roc_chart, with_threshold
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.chart_view import ChartView
from patchlens.viewer.window.widgets.controls import Chooser, button
from patchlens.viewer.window.widgets.layouts import column, row

READING = (
    "A lower threshold finds more of the class (up), with more false alarms (right). "
    "Nearer the top left is better."
)
TIP = "Drag along the curve, or use the slider and the arrow keys, to move the threshold."


class RocView(QWidget):
    moved = pyqtSignal(float)  # the person has asked for this threshold
    changed = pyqtSignal()  # the class, the threshold or the curves: `mark` must follow

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.threshold = 0.0  # for the chosen class against the others
        self._evaluation: Evaluation[Comparison] | None = None
        self._curves: dict[str, Roc] = {}
        self._chart: Chart | None = None
        self._roc: Roc | None = None  # of the marked method
        self._lane = session.jobs.lane()
        self.chart_view = ChartView(TIP)
        self.classes = Chooser("The class that is set against the others.", self._on_class_chosen)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setToolTip(TIP)
        self.slider.setAccessibleName("Threshold")
        self.reset = button("Reset", "Go back to a threshold of 0.", partial(self._go, 0))
        self._heading = QLabel("Threshold")
        controls = row(self.classes, self._heading, (self.slider, 1), self.reset)
        self.setLayout(column((self.chart_view, 1), controls, spacing=0))
        self.chart_view.pointed.connect(self._on_chart_pointed)
        self.slider.valueChanged.connect(self._go_to_point)
        # The curves of results that have arrived are kept, as those results are.
        self._lane.cancelled.connect(self._request)

    @property
    def code(self) -> int:
        return self.classes.currentIndex()

    @property
    def label(self) -> str:
        return self.classes.chosen

    def set_evaluation(self, evaluation: Evaluation[Comparison] | None) -> None:
        before, self._evaluation = self._evaluation, evaluation
        outcomes = evaluation.result.outcomes if evaluation else {}
        if not (before and all(outcomes.get(n) is o for n, o in before.result.outcomes.items())):
            self.threshold = 0.0
            self._clear()
        if outcomes:
            names = next(iter(outcomes.values())).measurement.held_out.classes.tolist()
            if names != self.classes.options:
                self.classes.set_options(names)
                self.classes.choose(class_named("", names))
                # Only a model of two classes has a threshold.
                self._heading.setText("Threshold" if len(names) == 2 else "Threshold (not saved)")
            self._request()

    def mark(self, name: str, decisions: OperatingPoint | None) -> None:
        """Put the ring and the slider where these decisions of this method lie."""
        roc = self._roc = self._curves.get(name)
        self.slider.setEnabled(roc is not None)
        if not (roc and decisions and self._chart and self._evaluation):
            self.chart_view.set_chart(self._chart)
            return
        rates, colour = decisions.rates(self.code), colour_of(name, self._evaluation.methods)
        self.chart_view.set_chart(with_threshold(self._chart, rates, colour))
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(len(roc.thresholds) - 1)
            self.slider.setPageStep(max(1, len(roc.thresholds) // 20))
            self.slider.setValue(roc.point_near(*rates))

    def _clear(self) -> None:
        self._lane.stop()
        self._curves, self._chart, self._roc = {}, None, None

    def _request(self) -> None:
        """Sorting every method's scores takes too long for the window's thread."""
        if evaluation := self._evaluation:
            work = partial(evaluation.result.rocs, self.code)
            self._lane.replace(
                "Drawing ROC curves", work, partial(self._on_curves_found, evaluation)
            )

    def _on_curves_found(self, evaluation: Evaluation[Comparison], curves: dict[str, Roc]) -> None:
        self._curves = curves
        chart = roc_chart(evaluation, curves, self.label)
        self._chart = replace(chart, note=chart.note or READING)
        self.changed.emit()

    def _on_class_chosen(self) -> None:
        self._clear()
        self._request()
        self.threshold = 0.0
        self.changed.emit()

    def _on_chart_pointed(self, x: float, y: float) -> None:
        if self._roc:
            self.slider.setFocus()
            self._go_to_point(self._roc.point_near(x / 100, y / 100))

    def _go_to_point(self, point: int) -> None:
        if self._roc:
            self._go(self._roc.thresholds[point])

    def _go(self, threshold: float) -> None:
        self.threshold = float(threshold)
        self.moved.emit(self.threshold)
        self.changed.emit()
