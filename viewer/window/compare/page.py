"""Every method on the same splits, with the chosen one's ROC and confusion."""

from collections.abc import Iterator
from functools import partial

from PyQt6.QtCore import QMimeData
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QApplication

from patchlens.core.decisions import trust
from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.features.registry import network
from patchlens.core.methods import ANOMALY
from patchlens.core.results.methods import PROBES, SETS, Evaluation, Methods
from patchlens.core.study.study import Study
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.tables import as_html, as_tabs
from patchlens.viewer.figures.topics.compare import error_of, method_table
from patchlens.viewer.figures.topics.operating_point import decisions_at, decisions_caption
from patchlens.viewer.window.compare.confusion import Confusion
from patchlens.viewer.window.compare.experiment import EXPERIMENTS, ExperimentView
from patchlens.viewer.window.compare.method_table import MethodTable
from patchlens.viewer.window.compare.roc_view import RocView
from patchlens.viewer.window.current import PAGE_OF
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Text, button
from patchlens.viewer.window.widgets.layouts import Panes, Tabs, card, column, holding, row, split

PAGE_FOR = PAGE_OF | {"svm": "Smoothing", "auto": "Smoothing"}  # others turn to their own
EXPLANATION = "Every method is tested on the same pictures, and never on one that it trained on."
ROC_TIP = "Each method's true positive rate for one class, against its false positive rate."


class ComparePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.evaluation: Evaluation[Comparison] | None = None
        self.method = "similarity"
        self._earlier: Evaluation[Comparison] | None = None  # outlives `forget`, to be reused
        self.table, self.basis = MethodTable(), Text(quiet=True)
        self.resume = button("Continue", "Measure the methods that are missing.", self._measure)
        self.probes = button(
            "Network probes",
            "Also compare three linear probes on the pretrained network.",
            self._measure,
            toggles=True,
        )
        self.use = button(
            "Use this method", "Make the chosen method the current model.", self._use_method
        )
        self.roc, self.confusion = RocView(session), Confusion(session)
        self.experiments = {
            title: ExperimentView(session, each) for title, each in EXPERIMENTS.items()
        }
        self.tabs = Tabs({"ROC": ROC_TIP} | {t: each.invitation for t, each in EXPERIMENTS.items()})
        charts = Panes(self.tabs, self.roc, *self.experiments.values())
        above = card(self.table, row((self.basis, 1), self.resume, self.probes, self.use))
        left = holding(column(above, (card(row(self.tabs, None), (charts, 1)), 1)))
        self.lay_out(row(), split("compare/columns", (left, 13), (card(self.confusion), 7)))
        self.table.currentCellChanged.connect(self._on_table_moved)
        self.confusion.pictures.picked.connect(self._on_picture_picked)
        self.confusion.explanation_wanted.connect(self._explain)
        self.table.copied.connect(self._copy_table)
        self.roc.changed.connect(self._show_decisions)
        self.roc.moved.connect(self._on_roc_moved)
        session.edited.connect(self._on_session_edited)
        session.opened.connect(self._on_session_opened)
        session.current.changed.connect(self._on_current_changed)
        self.main_control = self.table

    @property
    def _finds_defects(self) -> bool:
        """That method is measured by itself, as it has classes and a split of its own."""
        return self.session.current.method == ANOMALY

    def inputs(self, study: Study) -> object:
        if self._finds_defects:
            return study.inputs(ANOMALY)
        methods = Methods.of(study)
        return [methods.inputs(name) for name in methods.estimators], methods.notes

    def start(self, study: Study) -> None:
        for experiment in self.experiments.values():
            experiment.clear()
        for index in range(1, self.tabs.count()):
            self.tabs.show_tab(index, not self._finds_defects)
        self.probes.setVisible(not self._finds_defects)
        self._measure()

    def forget(self) -> None:
        self.evaluation = None
        self.roc.set_evaluation(None)
        self.confusion.clear()
        for experiment in self.experiments.values():
            experiment.clear()

    def show_selection(self) -> None:
        self.confusion.show_selection()

    def offers(self) -> list[Offer]:
        """The one whose tab is in front comes first."""
        if self.evaluation is None:
            return []
        offers = [each.offer() for each in self.experiments.values()]
        front = [offers.pop(self.tabs.currentIndex() - 1)] if self.tabs.currentIndex() else []
        result = self.evaluation.result
        if self.method in result.outcomes:
            choices = {
                "methods": ",".join(n for n in result.names if n not in result.waiting),
                "method": self.method,
                "label": self.roc.label,
                "threshold": self.roc.threshold,
            }
            kinds = "roc", "confusion", "comparison"
            front += [Offer(kind, choices, self.evaluation) for kind in kinds]
        return front + offers

    def status_details(self) -> list[str]:
        outcome = self.evaluation.result.outcomes.get(self.method) if self.evaluation else None
        return [trust.BALANCED, *trust.details(error_of(outcome.measurement))] if outcome else []

    def _measure(self) -> None:
        self.resume.hide()
        study = self.session.study
        work = partial(Methods.of(study).compare, self._earlier)
        if self.probes.isChecked():
            work = partial(_compare_with_probes, study, self._earlier)
        if self._finds_defects:
            work = partial(_measure_detection, study)
        self.lane.stream("Comparing methods", work, self._on_compared, self._on_failed)

    def _on_failed(self, error: InputError) -> None:
        """Without the network's weights, the other methods' figures stay."""
        if self.probes.isChecked():
            self.probes.setChecked(False)
            self._measure()
        else:
            self.fail(error)

    def _on_compared(self, evaluation: Evaluation[Comparison]) -> None:
        self.evaluation = self._earlier = evaluation
        if self.method not in (names := evaluation.result.names):
            self.method = names[0]
        self._show_table(evaluation)
        self.basis.setText(" ".join([EXPLANATION, *evaluation.methods.notes]))
        self.roc.set_evaluation(evaluation)
        self._show_decisions()
        if not self.is_revealed:
            self.reveal()

    def _on_picture_picked(self, row: int) -> None:
        """The other pages' own model may have trained on this picture, and would get it right."""
        if self.evaluation and self._is_current(self.evaluation):
            self.session.select(row)
            held_out = self.evaluation.result.outcomes[self.method].measurement.held_out
            work = partial(self.evaluation.methods.model_testing, self.method, row, held_out)
            self.session.current.hold("Training the fold's model", work)

    def _is_current(self, evaluation: Evaluation[Comparison]) -> bool:
        study = evaluation.methods.study
        return (study.whole or study).data is self.session.study.data

    def _on_current_changed(self) -> None:
        if self.session.is_open and self.isVisible():
            self._catch_up()

    @property
    def _sign(self) -> int:
        """A model's threshold is for its second class, and the ring's for the chosen one."""
        return 1 if self.roc.code else -1

    def _on_roc_moved(self, threshold: float) -> None:
        if self.roc.classes.count() == 2:
            self.session.current.set_threshold(self._sign * threshold + 0.0, self.method)

    def _on_session_edited(self) -> None:
        if self.isVisible():
            self._show_decisions()

    def showEvent(self, event: QShowEvent | None) -> None:
        """The page opens on the current model's method, so that the ring is at its threshold."""
        if self.session.current.method in (*SETS["all"], *PROBES, ANOMALY):
            self.method = self.session.current.method
        if self.method in PROBES and not self.probes.isChecked():
            self.probes.click()
        super().showEvent(event)
        if self.evaluation and self.method in self.evaluation.result.names:
            self.table.selectRow(self.evaluation.result.names.index(self.method))
            self._show_decisions()

    def _explain(self) -> None:
        strip = self.confusion.pictures
        if self.evaluation and len(strip.keys):
            strip.go_to(max(0, strip.index_of(strip.current)))
            self.session.page_wanted.emit(PAGE_FOR.get(self.method, "Predict"))

    def _use_method(self) -> None:
        self.session.current.follow(self.method)

    def _copy_table(self) -> None:
        if self.evaluation and (clipboard := QApplication.clipboard()):
            table, data = method_table(self.evaluation), QMimeData()
            data.setText(as_tabs(table))
            data.setHtml(as_html(table))
            clipboard.setMimeData(data)

    def _on_session_opened(self) -> None:
        self._earlier = None
        self.probes.setChecked(False)

    def _on_lane_cancelled(self) -> None:
        """What has arrived stays, unless it is of settings that have changed since."""
        shown = self.evaluation
        if (
            not shown
            or self._finds_defects
            or self.inputs(shown.methods.study) != self.inputs(self.session.study)
        ):
            super()._on_lane_cancelled()
        elif shown.result.waiting:
            self._show_table(shown, "cancelled")
            self.resume.show()
            self._show_decisions()

    def _show_table(self, evaluation: Evaluation[Comparison], waiting: str = "waiting") -> None:
        rows = method_table(evaluation, waiting).rows
        self.table.set_rows(rows, evaluation.result.names.index(self.method))

    def _on_table_moved(self, index: int, _: int, before: int) -> None:
        if self.evaluation and index != before:
            self.method, self.roc.threshold = self.evaluation.result.names[index], 0.0
            self._show_decisions()

    def _show_decisions(self) -> None:
        if self.evaluation is None:
            return
        (methods, result), name = (self.evaluation.methods, self.evaluation.result), self.method
        title, roc = methods.title(name), self.roc
        if name not in result.outcomes:
            roc.mark(name, None)
            self.confusion.clear(f"{title}: {result.failures.get(name, 'not measured yet.')}")
            self.set_status("")
            return
        measurement = result.outcomes[name].measurement
        if roc.classes.count() == 2:
            saved = self.session.project.model.for_method(name).threshold_for(measurement.held_out)
            roc.threshold = self._sign * saved + 0.0
        decisions = decisions_at(measurement, roc.code, roc.threshold)
        caption = decisions_caption(decisions, roc.label, roc.threshold)
        roc.mark(name, decisions)
        self.confusion.show_decisions(methods.study, decisions, title, caption)
        self.set_status(f"{title}: {trust.sentence(error_of(measurement))}")


def _compare_with_probes(
    study: Study, earlier: Evaluation[Comparison] | None
) -> Iterator[Evaluation[Comparison]]:
    network().checkpoint.require()  # so that the window asks for missing weights
    return Methods.of(study, ["all", *PROBES]).compare(earlier)


def _measure_detection(study: Study) -> Iterator[Evaluation[Comparison]]:
    methods = Methods.of(study, [ANOMALY])
    data, split = methods.study.data, methods.study.split
    if len(set(data.labels[split.tested].tolist())) < 2:
        raise InputError(
            "This page weighs misses against false alarms, which takes held-out pictures of good "
            "parts and of defects. The Predict page counts what can be counted without them."
        )
    return methods.compare()
