"""One model's decisions on one set of pictures, with the unfamiliar and the unreadable ones."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QSignalBlocker, pyqtSignal
from PyQt6.QtWidgets import QCheckBox, QLabel, QWidget

from patchlens.core.arrays import Ints
from patchlens.core.decisions.deciding import DecisionBatch
from patchlens.core.decisions.model import Model, Rejection
from patchlens.core.decisions.novelty import SHARE
from patchlens.core.errors import InputError
from patchlens.core.results.deciding import Case
from patchlens.core.results.predictions import Predictions, collect_predictions
from patchlens.core.study.study import Study
from patchlens.core.text import counted
from patchlens.viewer.window.predict.table import DecisionTable
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.theme import CHECK_BOX_STYLE
from patchlens.viewer.window.widgets.controls import (
    Line,
    Remark,
    button,
    percent_box,
    plain_tooltip,
)
from patchlens.viewer.window.widgets.file_dialogs import ask_where_to_save
from patchlens.viewer.window.widgets.layouts import Tabs, column, row

ALL, UNREADABLE = 0, 2  # indices in TABS
TABS = {
    "All": "Every decision, the least sure first.",
    "Unfamiliar": "The pictures that resemble nothing in training.",
    "Unreadable": "The files that were left out, and why.",
}
INVITATION = "Drop pictures or a folder here to classify them."


class DecisionList(QWidget):
    shown = pyqtSignal(object)  # the Case of the current row, or None
    failed = pyqtSignal(InputError)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._lane = session.jobs.lane()
        self._writing = session.jobs.lane(saves=True)
        self.predictions: Predictions | None = None
        self._sources: Sequence[Path] = ()
        self._model: Model | None = None
        self._title, self._is_running = "", False
        self._study: Study | None = None
        self._rows: Ints | None = None  # of the study, by index, if the pictures are its own
        self._chosen: int | None = None  # an index; until the person picks one, the first is shown
        self._asked: object = None  # what `shown` was last sent for
        self.heading, self.cautions = Line(strong=True), Remark()
        self.tabs, self.table = Tabs(TABS), DecisionTable()
        self.share = percent_box(SHARE.label, 0, 100)
        self.reject = QCheckBox("Reject them")
        self.reject.setStyleSheet(CHECK_BOX_STYLE)
        self.reject.setToolTip(
            "Give an unfamiliar picture no class, here and once the model is saved."
        )
        self.export_button = button("Export table…", "Save every decision as CSV.", self.export)
        flagging = row(QLabel("Mark"), self.share, QLabel("of known pictures as unfamiliar"))
        body = column(
            self.heading,
            row(self.tabs, None, self.export_button),
            self.cautions,
            (self.table, 1),
            row(flagging, self.reject, None, spacing=16),
        )
        self.setLayout(body)
        self.share.valueChanged.connect(self._on_rejection_edited)
        self.reject.clicked.connect(self._on_rejection_edited)
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self.table.picked.connect(self._on_table_picked)
        self._lane.cancelled.connect(self._on_lane_cancelled)

    def clear(self) -> None:
        self._lane.stop()
        self.predictions = self._model = self._study = self._rows = self._chosen = None
        self._title, self._is_running = "", False
        self.tabs.setCurrentIndex(ALL)
        self._draw()

    def run(
        self,
        model: Model,
        title: str,
        batches: Callable[[], Iterable[DecisionBatch]],
        study: Study | None = None,
        rows: Ints | None = None,
        sources: Sequence[Path] = (),
    ) -> None:
        """Fill in with `batches()`. They are of the study's `rows`, or else of `sources`."""
        self.clear()
        self._model, self._title, self._rows, self._is_running = model, title, rows, True
        self._study, self._sources = study, sources
        self._draw()
        self._lane.stream(
            "Deciding", lambda: collect_predictions(model, batches()), self._show, self.failed.emit
        )

    def judge_by(self, model: Model) -> None:
        """The same model, with another threshold or rejection."""
        if self._model:
            self._model = model
            self._show(self.predictions)

    def show_rejection(self, rejection: Rejection) -> None:
        with QSignalBlocker(self.share):
            self.share.setValue(100 * rejection.share)
        self.reject.setChecked(rejection.reject)

    def show_selection(self) -> None:
        study = self._study
        if study and self._rows is not None:
            found = np.flatnonzero(self._rows == self._session.selection_in(study))
            if len(found) and found[0] != self._chosen:
                self._chosen = int(found[0])
                self._draw(scrolls=True)

    def export(self) -> None:
        predictions = self.predictions
        file = self._model.file if self._model else None
        inputs = [*self._sources, file] if file else self._sources
        suggestion = Path("decisions.csv")
        path = ask_where_to_save(
            self, self._session, "Export the table", suggestion, "Table", inputs
        )
        if path and predictions:
            text = f"Saved {counted(len(predictions), 'decision')} to {path.name}"
            text += "." if predictions.is_complete else ": only those before the stop."
            work = partial(predictions.save, path)
            self._writing.replace("Saving", work, lambda _: self._session.tell(text))

    def _show(self, predictions: Predictions | None) -> None:
        if predictions is not None and self._model:
            self.predictions = predictions.judged(self._model)
            basis = predictions.model.detector.basis
            self.share.setToolTip(plain_tooltip(f"{SHARE.help} It is measured in {basis}."))
            self._is_running &= not predictions.is_complete
            self._draw()

    def _draw(self, scrolls: bool = False) -> None:
        predictions, tab = self.predictions, self.tabs.currentIndex()
        order = np.empty(0, int) if predictions is None else predictions.least_sure_first
        flagged = order if predictions is None else order[predictions.unfamiliar[order]]
        counts = len(order), len(flagged), 0 if predictions is None else len(predictions.skipped)
        for index, (name, count) in enumerate(zip(TABS, counts, strict=True)):
            self.tabs.set_text(index, f"{name} ({count:,})")
        is_stopped = (
            self._model and not self._is_running and not (predictions and predictions.is_complete)
        )
        self.heading.setText(
            ("Stopped early: " if is_stopped else "") + (self._title or "Decisions")
        )
        self.cautions.setText("" if predictions is None else " ".join(predictions.cautions))
        is_final = not (self._is_running or self._session.current.provisional)
        self.export_button.setEnabled(bool(predictions) and is_final)
        self.table.empty = "Reading…" if self._is_running else "None" if predictions else INVITATION
        indices = order if tab == ALL else flagged
        self.table.set_rows(predictions, None if tab == UNREADABLE else indices)
        shown = self._chosen
        if shown is None or shown >= len(order):
            shown = indices.item(0) if len(indices) else None
        self.table.set_current(shown, scrolls)
        self._explain(shown)

    def _case_at(self, index: int | None) -> Case | None:
        predictions = self.predictions
        if predictions is None or index is None:
            return None
        row = None if self._rows is None else self._rows.item(index)
        decision, picture = predictions.decision(index), predictions.pictures[index]
        model = predictions.model
        return Case(model, decision, picture, model.rejection.share, self._study, row)

    def _explain(self, index: int | None) -> None:
        predictions = self.predictions
        asked = None if predictions is None else (predictions.model, index)
        if asked != self._asked:
            self._asked = asked
            self.shown.emit(self._case_at(index))

    def _on_rejection_edited(self) -> None:
        share = round(self.share.value() / 100, 3)
        self._session.current.set_rejection(Rejection(share, self.reject.isChecked()))

    def _on_tab_changed(self) -> None:
        self._draw()
        self.table.scrollToTop()

    def _on_table_picked(self, index: int) -> None:
        self._chosen = index
        self._explain(index)
        if case := self._case_at(index):
            self._session.select_example(case.example)

    def _on_lane_cancelled(self) -> None:
        self._is_running = False
        self._draw()
