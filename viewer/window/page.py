"""What every page shares: it works only while it is seen, and says so when it has no result."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLayout,
    QLineEdit,
    QStackedWidget,
    QWidget,
)

from patchlens.core.errors import InputError
from patchlens.core.study.study import Study
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Text, button
from patchlens.viewer.window.widgets.layouts import card, column, row

if TYPE_CHECKING:  # it would import every kind of result before the first paint
    from patchlens.viewer.figures.offer import Offer


class Page(QWidget):
    """A page calls `lay_out` once, and fills in `inputs`, `start` and `show_selection`."""

    status_changed = pyqtSignal()
    main_control: QWidget  # gets the keyboard first; as a focus proxy, it would make Tab skip
    changes_pictures = False  # and so stays up, with its focus, while they are read again

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.lane = session.jobs.lane()
        self.lane.cancelled.connect(self._on_lane_cancelled)
        self._started: tuple[object, object] | None = None
        self.status = ""
        self.message = Text("Working…")
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.retry = button("Start again", "Run the work that was cancelled.", self.restart)
        self.message_buttons = row(self.retry)
        self.retry.hide()
        self._stack = QStackedWidget()
        self._stack.addWidget(card(None, self.message, row(None, self.message_buttons, None), None))
        session.changed.connect(self._catch_up)
        session.selected.connect(self._on_session_selected)

    def inputs(self, study: Study) -> object:
        """All that the page's result depends on. The page starts again when this differs."""
        return study

    def start(self, study: Study) -> None:
        """Ask `lane` for the result, with `failed=self.fail`; call `reveal` when it is shown."""
        raise NotImplementedError

    def forget(self) -> None:
        """Drop the result: it is no longer shown."""

    def show_selection(self) -> None:
        """Follow `session.selection`. Called only while the body is seen."""

    def offers(self) -> Sequence["Offer"]:
        """The figures that can be exported from here, the likeliest first."""
        return ()

    def show_part(self, key: str) -> None:
        """Bring one of the page's own tabs to the front."""

    def take_drop(self, paths: Sequence[Path]) -> bool:
        """Whether the page used files that were dropped on it. Otherwise the window opens them."""
        return False

    def lay_out(self, bar: QLayout, body: QWidget) -> None:
        """`bar` stays in reach while a message stands in for `body`."""
        self._stack.addWidget(body)
        self.setLayout(column(bar, (self._stack, 1)))

    @property
    def is_revealed(self) -> bool:
        return self._stack.currentIndex() == 1

    def set_status(self, text: str) -> None:
        """The page's line in the status bar: its main figure, and what that rests on."""
        self.status = text
        self.status_changed.emit()

    def status_details(self) -> list[str]:
        """Paragraphs on the status, which a click beside it shows."""
        return []

    def reveal(self) -> None:
        focus = QApplication.focusWidget()
        is_typing = isinstance(focus, QAbstractSpinBox | QComboBox | QLineEdit)
        takes_focus = not self.is_revealed and self.isVisible() and not is_typing
        self._stack.setCurrentIndex(1)
        if takes_focus:
            self.main_control.setFocus()
        self.show_selection()

    def say(self, text: str, can_retry: bool = False) -> None:
        self.forget()
        self.set_status("")
        self.message.setText(text)
        self.retry.setVisible(can_retry)
        self._stack.setCurrentIndex(0)

    def fail(self, error: InputError) -> None:
        self.say(str(error))

    def restart(self) -> None:
        self._started = None
        self._catch_up()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._catch_up()
        self._on_session_selected()

    def _catch_up(self) -> None:
        if not (self.isVisible() or self._started):
            return  # it has nothing to drop, and catches up when it is shown
        study = self.session.study
        wanted = study.loaded, self.inputs(study)
        if wanted == self._started:
            return
        self.lane.stop()
        # While a setting is being tried, the last result stays up, so the page does not blink.
        may_stay = self._started and (self.changes_pictures or self._started[0] is study.loaded)
        if not (may_stay and self.isVisible() and self.is_revealed):
            self.say("Working…")
        self._started = wanted if self.isVisible() else None
        if self.isVisible():
            self.start(study)

    def _on_session_selected(self) -> None:
        if self.isVisible() and self.is_revealed:
            self.show_selection()

    def _on_lane_cancelled(self) -> None:
        self.say("Cancelled.", can_retry=True)
