"""One model's decisions on one set of pictures, and the explanation of the chosen one."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QCheckBox, QDoubleSpinBox, QLabel

from patchlens.core.arrays import Ints
from patchlens.core.decisions.deciding import DecisionBatch
from patchlens.core.decisions.model import Model
from patchlens.core.decisions.novelty import DEFAULT_SHARE, SHARE
from patchlens.core.errors import InputError
from patchlens.core.study.deciding import Case
from patchlens.core.study.ledger import Ledger, ledgers
from patchlens.core.study.study import Study
from patchlens.core.text import counted
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.model import case_panels, verdict
from patchlens.viewer.window.predict.table import DecisionTable
from patchlens.viewer.window.session import Notice, Session
from patchlens.viewer.window.widgets.controls import (
    Line,
    Text,
    button,
    card,
    plain_tooltip,
    row,
    tab_bar,
)
from patchlens.viewer.window.widgets.file_dialogs import ask_where_to_save
from patchlens.viewer.window.widgets.picture_view import PictureView

ALL, UNREADABLE = 0, 2  # places in TABS
TABS = {
    "All": "Every decision, the least sure first.",
    "Unfamiliar": "The pictures that resemble nothing in training.",
    "Unreadable": "The files that were left out, and why.",
}
INVITATION = "Drop pictures or a folder here to decide on them."


class Decisions(QObject):
    """It fills two cards, `listing` and `explanation`, which the page lays out."""

    failed = pyqtSignal(InputError)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._lane, self._explaining = session.jobs.lane(), session.jobs.lane()
        self._writing = session.jobs.lane(saves=True)
        self.sources: Sequence[Path] = ()  # of the pictures, unless they are the study's
        self.ledger: Ledger | None = None
        self.case: Case | None = None
        self._model: Model | None = None
        self._title, self._is_running = "", False
        self._study: Study | None = None
        self._rows: Ints | None = None  # of the study, by place, if the pictures are its own
        self._chosen: int | None = None  # a place; until the person picks one, the first is shown
        self._asked: object = None  # what the explanation was last asked for
        self.heading, self.cautions = Line(strong=True), Text()
        self.tabs, self.table = tab_bar(TABS), DecisionTable()
        self.share = QDoubleSpinBox()
        self.share.setRange(0, 100)
        self.share.setDecimals(1)
        self.share.setSuffix("%")
        self.share.setValue(100 * DEFAULT_SHARE)
        self.share.setKeyboardTracking(False)
        self.share.setAccessibleName(SHARE.label)
        self.reject = QCheckBox("Reject them")
        self.reject.setToolTip("Give an unfamiliar picture no class, here and in the table's file.")
        self.export_button = button("Export table…", "Save every decision as CSV.", self.export)
        flagging = row(QLabel("Flag"), self.share, QLabel("of known pictures as unfamiliar"))
        self.listing = card(
            self.heading,
            row(self.tabs, None, self.export_button),
            self.cautions,
            (self.table, 1),
            row(flagging, self.reject, None, spacing=16),
        )
        self.name, self.verdict = Line(strong=True), Text(quiet=True)
        self.picture_view, self.evidence_view = PictureView(), PictureView()
        views = (self.picture_view, 1), (self.evidence_view, 1)
        self.explanation = card(self.name, *views, self.verdict)
        self.share.valueChanged.connect(lambda: self._show(self.ledger))
        self.reject.toggled.connect(self._draw)
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self.table.picked.connect(self._on_table_picked)
        self._lane.cancelled.connect(self._on_lane_cancelled)
        self._explaining.cancelled.connect(self._forget_case)

    def clear(self) -> None:
        self._lane.stop()
        self.ledger = self._model = self._rows = self._chosen = None
        self._title, self._is_running = "", False
        self.tabs.setCurrentIndex(ALL)
        self._draw()

    def run(
        self,
        model: Model,
        title: str,
        batches: Callable[[], Iterable[DecisionBatch]],
        rows: Ints | None = None,
        study: Study | None = None,
    ) -> None:
        """Fill in with `batches()`. `rows` are those of the model's study, if they are its own."""
        self.clear()
        self._model, self._title, self._rows, self._is_running = model, title, rows, True
        self._study = study
        basis = model.detector.basis
        self.share.setToolTip(plain_tooltip(f"{SHARE.help} It is measured in {basis}."))
        self._draw()
        self._lane.stream(
            "Deciding", lambda: ledgers(model, batches()), self._show, self.failed.emit
        )

    def judge_by(self, model: Model) -> None:
        """The same model, with another threshold."""
        if self._model:
            self._model = model
            self._show(self.ledger)

    def show_selection(self) -> None:
        study = self._study
        if study and self._rows is not None:
            found = np.flatnonzero(self._rows == self._session.selection_in(study))
            if len(found) and found[0] != self._chosen:
                self._chosen = int(found[0])
                self._draw(scrolls=True)

    def export(self) -> None:
        ledger = self.ledger
        file = self._model.file if self._model else None
        inputs = [*self.sources, file] if file else self.sources
        suggestion = Path("decisions.csv")
        path = ask_where_to_save(self.listing, "Export the table", suggestion, "Table", inputs)
        if path and ledger:
            text = f"Saved {counted(len(ledger), 'decision')} to {path.name}"
            notice = Notice(text + ("." if ledger.is_complete else ": only those before the stop."))
            work = partial(ledger.save, path, self.reject.isChecked())
            self._writing.replace("Saving", work, lambda _: self._session.noticed.emit(notice))

    def _show(self, ledger: Ledger | None) -> None:
        if ledger is not None and self._model:
            self.ledger = ledger.judged(self._model, round(self.share.value() / 100, 3))
            self._is_running &= not ledger.is_complete
            self._draw()

    def _draw(self, *_: object, scrolls: bool = False) -> None:
        ledger, tab = self.ledger, self.tabs.currentIndex()
        order = np.empty(0, int) if ledger is None else ledger.least_sure_first
        flagged = order if ledger is None else order[ledger.unfamiliar[order]]
        counts = len(order), len(flagged), 0 if ledger is None else len(ledger.skipped)
        for place, (name, count) in enumerate(zip(TABS, counts, strict=True)):
            self.tabs.setTabText(place, f"{name} {count:,}")
        is_stopped = self._model and not self._is_running and not (ledger and ledger.is_complete)
        self.heading.setText(
            ("Stopped early: " if is_stopped else "") + (self._title or "Decisions")
        )
        self.cautions.setText("" if ledger is None else " ".join(ledger.cautions))
        self.cautions.setVisible(bool(self.cautions.text()))
        self.export_button.setEnabled(bool(ledger) and not self._is_running)
        self.table.empty = "Reading…" if self._is_running else "None" if ledger else INVITATION
        places = order if tab == ALL else flagged
        self.table.set_rows(ledger, None if tab == UNREADABLE else places, self.reject.isChecked())
        shown = self._chosen
        if shown is None or shown >= len(order):
            shown = places.item(0) if len(places) else None
        self.table.set_current(shown, scrolls)
        self._explain(shown)

    def _explain(self, place: int | None) -> None:
        ledger, model = self.ledger, self._model
        if ledger is None or model is None or place is None:
            self._explaining.stop()
            self._forget_case()
            return
        study_row = None if self._rows is None else self._rows.item(place)
        case = Case(
            model,
            ledger.decision(place),
            ledger.pictures[place],
            ledger.share,
            self._study,
            study_row,
        )
        if (asked := (model, place, ledger.share)) != self._asked:
            self._asked = asked
            self._explaining.replace(
                "Explaining",
                lambda: (case_panels(case), verdict(case)),
                lambda found: self._on_explained(case, *found),
            )

    def _on_explained(self, case: Case, panels: tuple[Panel, Panel], text: str) -> None:
        self.case = case
        self.name.setText(case.decision.name)
        self.verdict.setText(text)
        self.picture_view.set_panel(panels[0])
        self.evidence_view.set_panel(panels[1])

    def _forget_case(self) -> None:
        self.case = self._asked = None
        self.name.setText("")
        self.verdict.setText("")
        self.picture_view.set_panel(None, "Click a decision to see its picture and its evidence.")
        self.evidence_view.set_panel(None)

    def _on_tab_changed(self) -> None:
        self._draw()
        self.table.scrollToTop()

    def _on_table_picked(self, place: int) -> None:
        self._chosen = place
        self._explain(place)
        if self._rows is not None and (study := self._study):
            self._session.select(
                self._session.study.row_of(str(study.data.names[self._rows[place]]))
            )

    def _on_lane_cancelled(self) -> None:
        self._is_running = False
        self._draw()
