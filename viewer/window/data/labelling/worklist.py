"""Pictures to work through. They keep their places while their labels change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QColor, QKeyEvent, QPainter, QPen
from PyQt6.QtWidgets import QPushButton, QWidget

from patchlens.core.arrays import Ints, Strings
from patchlens.core.data.dataset import MODEL_LABELLED, QUESTION, LabelOrigin
from patchlens.core.results.guidance import Guidance
from patchlens.core.study.edits import with_exclusion, with_label
from patchlens.core.study.labelling import label_of, with_accepted
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study
from patchlens.core.text import counted
from patchlens.viewer.figures.colours import GREY
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.data import MODEL_MARK
from patchlens.viewer.figures.topics.pictures import row_panel
from patchlens.viewer.window.data.grid import Grid
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Line, LongLine, button
from patchlens.viewer.window.widgets.display import Display
from patchlens.viewer.window.widgets.layouts import column, row
from patchlens.viewer.window.widgets.strip import Modifiers

Key = Qt.Key
ENTER, SHIFT_ENTER, SPACE, DELETE, F5 = "Enter", "Shift+Enter", "Space", "Delete", "F5"
KEY_NAMES: dict[int, str] = {
    Key.Key_Return: ENTER,
    Key.Key_Enter: ENTER,
    Key.Key_Space: SPACE,
    Key.Key_Delete: DELETE,
    Key.Key_F5: F5,
}


class WorkGrid(Grid):
    """Letters and digits name classes here, so every command has another kind of key."""

    commanded = pyqtSignal(str)  # such as ENTER
    written = pyqtSignal(str)  # a letter or a digit

    def __init__(self, side: int, letters: int, frame_of: Callable[[int], str]) -> None:
        """frame_of : the colour of the dashed frame around a row's tile, or "" for none"""
        tip = "The pictures. Drag, or hold Shift or Ctrl, to select several."
        super().__init__(tip, "", side, letters)
        self._frame_of = frame_of

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        name, text = KEY_NAMES.get(event.key()), event.text()
        if event.modifiers() & Modifiers.ControlModifier:
            super().keyPressEvent(event)
        elif name:
            has_shift = event.modifiers() & Modifiers.ShiftModifier
            self.commanded.emit(f"Shift+{name}" if has_shift else name)
        elif text and text.isprintable():
            self.written.emit(text)
        else:
            super().keyPressEvent(event)

    def _paint_tile(self, painter: QPainter, index: int, display: Display) -> None:
        super()._paint_tile(painter, index, display)
        if colour := self._frame_of(int(self.keys[index])):
            painter.setPen(QPen(QColor(colour), 1 if colour == GREY else 2, Qt.PenStyle.DashLine))
            painter.drawRect(self.rect_of(index).adjusted(2, 2, -3, -1))


class Worklist(QWidget):
    """A kind of list fills in `prepare`, `update_from`, `open_caption` and `sentence`.

    Captions are read from the newest project, so that each answer shows at once.
    """

    restarted = pyqtSignal()  # the person wants a new list
    answer_origin: LabelOrigin | None = QUESTION  # of a label given here; see `with_label`

    def __init__(self, session: Session, side: int, letters: int = 13) -> None:
        """side, letters : the size of a tile, as `Strip` takes it"""
        super().__init__()
        self.session, self.study = session, session.study
        self.guidance: Guidance | None = None
        self._panel_of = partial(_plain_panel, self.study)
        self._acted_on: list[int] = []  # the first row of each edit, to return to after an undo
        self.buttons: dict[str, QPushButton] = {}  # by their keys
        self.title, self.hint = Line(strong=True), LongLine()
        self.grid = WorkGrid(side, letters, self.frame_of)
        self.grid.caption_of = self.caption_of
        self._commands = row(None)
        self.setLayout(column(self.title, self.hint, (self.grid, 1), self._commands, spacing=4))
        self.add_command(DELETE, "Exclude", "Leave them out. No file is changed.", self._exclude)
        self.grid.commanded.connect(self._on_grid_commanded)
        session.edited.connect(self._on_session_edited)

    def prepare(self, guidance: Guidance) -> object:
        """Compute, on a worker, all that `update_from` will read of `guidance`."""
        raise NotImplementedError

    def update_from(self, guidance: Guidance) -> None:
        """Fill an empty list, or bring a filled one up to date."""
        raise NotImplementedError

    def open_caption(self, row: int) -> str:
        """Of a picture that is not done yet."""
        return "?"

    def sentence(self, row: int) -> str:
        """Under the large picture, if that is not done yet."""
        return "Which class is this?"

    def frame_of(self, row: int) -> str:
        return ""

    def is_done(self, row: int) -> bool:
        return bool(self.label_of(row)[0]) or self.is_among(row, self.session.project.excluded)

    def label_of(self, row: int) -> tuple[str, str]:
        """A picture's label and its origin."""
        return label_of(self.session.project, self.study.loaded, row)

    def is_among(self, row: int, names: frozenset[str]) -> bool:
        return self.study.loaded.names[row] in names

    def caption_of(self, row: int) -> str:
        if not self.is_done(row):
            return self.open_caption(row)
        if self.is_among(row, self.session.project.excluded):
            return "excluded"
        label, origin = self.label_of(row)
        if origin == MODEL_LABELLED:
            return MODEL_MARK + label
        return f"✓ {label}" if label else "skipped"

    def add_command(self, key: str, text: str, tip: str, act: Callable[[], object]) -> None:
        made = self.buttons[key] = button(f"{text} ({key})", tip, act)
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._commands.insertWidget(0, made)

    def show_study(self, study: Study) -> None:
        if (study.loaded, study.project.mask) != (self.study.loaded, self.study.project.mask):
            self._panel_of = partial(_plain_panel, study)
            self.say("Working…")
        self.study = study

    def show_guidance(self, guidance: Guidance) -> None:
        self.guidance = guidance
        self.update_from(guidance)
        self.grid.canvas.update()

    def say(self, title: str, hint: str = "") -> None:
        """Empty the list, and give the reason."""
        self.guidance = None
        self._acted_on.clear()
        self.grid.clear()
        self.set_rows([])
        self.set_texts(title, hint)

    def set_texts(self, title: str, hint: str) -> None:
        self.title.setText(title)
        self.hint.setText(hint)

    def set_rows(
        self, rows: Sequence[int] | Ints, headings: Mapping[int, str] | None = None
    ) -> None:
        self.grid.set_rows(np.array(rows, int), self._panel_of, self.study.data.shape, headings)
        if self.grid.current is None:
            self.grid.go_to(self._next_open(0) or 0)
        for key, each in self.buttons.items():
            each.setEnabled(bool(len(rows)) or key == F5)

    def answer(self, label: str) -> None:
        """Give the selected pictures a person's label."""
        rows = self.grid.selected
        self.edit("Label", rows, self.answered(rows, label))

    def answered(self, rows: Ints, label: str) -> Project:
        return with_label(self.session.project, self.study.loaded, rows, label, self.answer_origin)

    def accept(self, rows: Ints, labels: Strings) -> None:
        """labels : (N,) the model's. Pictures that are done already keep their own."""
        rows = rows[[not self.is_done(row) for row in rows.tolist()]]
        project = with_accepted(self.session.project, self.study.loaded, rows, labels[rows])
        self.edit("Accept the suggestions for", rows, project)

    def edit(self, verb: str, rows: Ints, project: Project) -> None:
        """Make an edit of these rows, and go on to the next picture that is not done."""
        if len(rows):
            self.session.edit(f"{verb} {counted(len(rows), 'picture')}", project)
            self._acted_on.append(int(rows[0]))
        if len(selected := self.grid.selected):
            index = self._next_open(self.grid.index_of(int(selected[-1])) + 1)
            if index is None:
                self.on_finished()
            else:
                self.grid.go_to(index)

    def on_finished(self) -> None:
        """Every picture of the list is done."""

    def return_to(self, row: int) -> None:
        if (index := self.grid.index_of(row)) >= 0:
            self.grid.go_to(index)

    def _next_open(self, start: int) -> int | None:
        """The index of the first picture from `start` on, or else before it, that is not done."""
        keys = self.grid.keys
        indices = np.roll(np.arange(len(keys)), -start).tolist()
        return next((index for index in indices if not self.is_done(keys[index])), None)

    def _exclude(self) -> None:
        rows = self.grid.selected
        names = self.study.loaded.names[rows]
        self.edit("Exclude", rows, with_exclusion(self.session.project, names, True))

    def _on_grid_commanded(self, key: str) -> None:
        if key in self.buttons:
            self.buttons[key].click()

    def _on_session_edited(self) -> None:
        if self._acted_on and not self.is_done(self._acted_on[-1]) and self.isVisible():
            self.return_to(self._acted_on.pop())
        self.grid.canvas.update()


def _plain_panel(study: Study, row: int) -> Panel:
    """With nothing that follows the labels, so that no thumbnail is ever drawn again."""
    return replace(row_panel(study, row, ""), title=str(study.data.names[row]), details=())
