"""One method's confusion matrix, and the pictures behind a cell."""

from functools import partial

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QWidget

from patchlens.core.evaluation.measurement import OperatingPoint
from patchlens.core.study.study import Study
from patchlens.viewer.figures.topics.classes import natural_order
from patchlens.viewer.figures.topics.operating_point import (
    cell_caption,
    confusion_matrix,
    decided_panel,
)
from patchlens.viewer.window.compare.matrix_view import Cell, MatrixView
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Line, Text, button, plain_tooltip
from patchlens.viewer.window.widgets.layouts import column, row
from patchlens.viewer.window.widgets.strip import Strip


class Confusion(QWidget):
    explanation_wanted = pyqtSignal()  # of the current one of `pictures`

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: tuple[Study, OperatingPoint, str] | None = None
        self.cell: Cell | None = None  # with none, the strip holds all mistakes
        self._title, self.caption = Line(strong=True), Text(quiet=True)
        # Two lines at all times, so that the matrix stands still while a threshold is dragged.
        self.caption.setFixedHeight(2 * self.caption.fontMetrics().lineSpacing())
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.matrix_view, self.pictures_title = MatrixView(), Line(strong=True)
        self.pictures = Strip(
            "Click a picture to make the model that tested it current.", empty="None", letters=11
        )
        self.mistakes = button(
            "All mistakes", "Show every picture that gets a wrong class.", partial(self.open, None)
        )
        self.why = button(
            "Show why",
            "Open the picture with the model that tested it.",
            self.explanation_wanted.emit,
        )
        heading = row((self.pictures_title, 1), self.mistakes, self.why)
        parts = self._title, self.caption, (self.matrix_view, 1), heading, self.pictures
        self.setLayout(column(*parts, spacing=2))
        self.matrix_view.picked.connect(lambda *cell: self.open(cell))
        self.pictures.opened.connect(self.explanation_wanted)

    def show_decisions(
        self, study: Study, decisions: OperatingPoint, title: str, caption: str
    ) -> None:
        same = self._shown and self._shown[0].data is study.data
        self._shown = study, decisions, title
        self.caption.setText(caption)
        self.caption.setToolTip(plain_tooltip(caption))
        self.open(self.cell if same else None)

    def clear(self, caption: str = "") -> None:
        self._shown = None
        self.caption.setText(caption)
        for line in self._title, self.pictures_title:
            line.setText("")
        self.matrix_view.set_matrix(None, None)
        self.pictures.hide()
        self.mistakes.hide()
        self.why.hide()

    def open(self, cell: Cell | None) -> None:
        if self._shown is None:
            return
        (study, decisions, title), self.cell = self._shown, cell
        matrix = confusion_matrix(decisions, title)
        self._title.setText(matrix.title)
        self.matrix_view.set_matrix(matrix, cell)
        order = natural_order(decisions.held_out.classes)
        rows = decisions.rows_in(order[cell[0]], order[cell[1]]) if cell else decisions.mistakes
        every = f"Mistakes: {len(rows):,} of {len(decisions.decided):,}"
        self.pictures_title.setText(cell_caption(matrix, *cell) if cell else every)
        panel_of = partial(decided_panel, study, decisions)
        self.pictures.set_classes(study.data.classes.tolist())
        self.pictures.set_tiles(rows.tolist(), panel_of, study.data.shape)
        self.pictures.set_current(self._session.selection_in(study))
        self.pictures.show()
        self.mistakes.show()
        self.why.show()
        self.why.setEnabled(len(rows) > 0)

    def show_selection(self) -> None:
        """Open the cell of a picture that was selected on another page."""
        if self._shown is None:
            return
        study, decisions, _ = self._shown
        selected = self._session.selection_in(study)
        if selected is None or selected in self.pictures.keys:
            self.pictures.set_current(selected)
        else:
            codes = decisions.cell_of(selected)
            index = natural_order(decisions.held_out.classes).index
            self.open((index(codes[0]), index(codes[1])) if codes else self.cell)
