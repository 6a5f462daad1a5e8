"""Every method on the same splits, with the chosen one's ROC and confusion."""

from functools import partial

from PyQt6.QtWidgets import QStackedWidget

from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.study.contests import Contest, compared
from patchlens.core.study.lineup import Lineup
from patchlens.core.study.study import Study
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.topics import compare as views
from patchlens.viewer.figures.topics.pictures import error_caption
from patchlens.viewer.window.compare.confusion import Confusion
from patchlens.viewer.window.compare.experiment import PLANS, Experiment
from patchlens.viewer.window.compare.method_table import MethodTable
from patchlens.viewer.window.compare.roc_view import RocView
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import (
    Text,
    button,
    card,
    column,
    holding,
    row,
    split,
    tab_bar,
)

ROC_TIP = "How many of a class each method finds, against how many others it takes for it."


class ComparePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.contest: Contest[Comparison] | None = None
        self.method = "similarity"
        self._earlier: Contest[Comparison] | None = None  # outlives `forget`, to be reused
        self.table, self.basis = MethodTable(), Text(quiet=True)
        self.resume = button("Continue", "Measure the methods that are missing.", self._measure)
        self.roc, self.confusion = RocView(session), Confusion(session)
        self.experiments = {title: Experiment(session, plan) for title, plan in PLANS.items()}
        self.tabs = tab_bar({"ROC": ROC_TIP} | {t: plan.invitation for t, plan in PLANS.items()})
        charts = QStackedWidget()
        for each in self.roc, *self.experiments.values():
            charts.addWidget(each)
        above = card(self.table, row((self.basis, 1), self.resume))
        left = holding(column(above, (card(row(self.tabs, None), (charts, 1)), 1)))
        self.lay_out(row(), split("compare/columns", (left, 13), (card(self.confusion), 7)))
        self.tabs.currentChanged.connect(charts.setCurrentIndex)
        self.table.currentCellChanged.connect(self._on_table_moved)
        self.roc.changed.connect(self._show_decisions)
        session.opened.connect(self._on_session_opened)
        self.main_control = self.table

    def inputs(self, study: Study) -> object:
        lineup = Lineup.of(study)
        return [lineup.inputs(name) for name in lineup.models], lineup.notes

    def start(self, study: Study) -> None:
        for experiment in self.experiments.values():
            experiment.clear()
        self._measure()

    def forget(self) -> None:
        self.contest = None
        self.roc.set_contest(None)
        self.confusion.clear()
        for experiment in self.experiments.values():
            experiment.clear()

    def show_selection(self) -> None:
        self.confusion.show_selection()

    def offers(self) -> list[Offer]:
        """The one whose tab is in front comes first."""
        if self.contest is None:
            return []
        offers = [each.offer() for each in self.experiments.values()]
        front = [offers.pop(self.tabs.currentIndex() - 1)] if self.tabs.currentIndex() else []
        result = self.contest.result
        if self.method in result.outcomes:
            choices = {
                "methods": ",".join(n for n in result.names if n not in result.waiting),
                "method": self.method,
                "label": self.roc.classes.currentText(),
                "threshold": self.roc.threshold,
            }
            front += [Offer(kind, choices, self.contest) for kind in ("roc", "confusion")]
        return front + offers

    def _measure(self) -> None:
        self.resume.hide()
        work = partial(compared, Lineup.of(self.session.study), self._earlier)
        self.lane.stream("Comparing methods", work, self._on_compared, self.fail)

    def _on_compared(self, contest: Contest[Comparison]) -> None:
        self.contest = self._earlier = contest
        self._show_table(contest)
        self.basis.setText(views.basis_note(contest, "Measured on "))
        self.roc.set_contest(contest)
        self._show_decisions()
        if not self.is_revealed:
            self.reveal()

    def _on_session_opened(self) -> None:
        self._earlier = None

    def _on_lane_cancelled(self) -> None:
        """What has arrived stays, unless it is of settings that have changed since."""
        if not self.contest or self.inputs(self.contest.lineup.study) != self.inputs(
            self.session.study
        ):
            super()._on_lane_cancelled()
        elif self.contest.result.waiting:
            self._show_table(self.contest, "cancelled")
            self.resume.show()
            self._show_decisions()

    def _show_table(self, contest: Contest[Comparison], waiting: str = "waiting") -> None:
        rows = views.method_table(contest, waiting).rows
        self.table.set_rows(rows, contest.result.names.index(self.method))

    def _on_table_moved(self, place: int, _: int, before: int) -> None:
        if self.contest and place != before:
            self.method, self.roc.threshold = self.contest.result.names[place], 0.0
            self._show_decisions()

    def _show_decisions(self) -> None:
        if self.contest is None:
            return
        (lineup, result), name = (self.contest.lineup, self.contest.result), self.method
        title, roc = lineup.title(name), self.roc
        if name not in result.outcomes:
            roc.mark(name, None)
            self.confusion.clear(f"{title}: {result.failures.get(name, 'not measured yet.')}")
            self.set_status("")
            return
        measurement = result.outcomes[name].measurement
        decisions = views.decisions_at(measurement, roc.code, roc.threshold)
        caption = views.decisions_caption(decisions, roc.classes.currentText(), roc.threshold)
        roc.mark(name, decisions)
        self.confusion.show_decisions(lineup.study, decisions, title, caption)
        self.set_status(f"{title}: {error_caption(lineup.study, measurement)}")
