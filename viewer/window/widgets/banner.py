"""A message above the pages, which blocks nothing."""

from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QPushButton, QWidget

from patchlens.viewer.figures.colours import BLUE, ORANGE
from patchlens.viewer.window.open_project import Notice
from patchlens.viewer.window.widgets.controls import Text, button, plain_menu_text
from patchlens.viewer.window.widgets.layouts import row


class Banner(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.notice = Notice("")
        self.text = Text()
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.buttons: list[QPushButton] = []
        self._actions = row()
        dismiss = button("Dismiss", "Close this message.", self.hide)
        self.setLayout(row((self.text, 1), self._actions, dismiss, margin=8))
        self.hide()

    def show_notice(self, notice: Notice) -> None:
        self.notice = notice
        self.text.setText(notice.text)
        for old in self.buttons:
            old.hide()
            old.deleteLater()
        self.buttons = [
            button(plain_menu_text(text), "", partial(self._on_button_clicked, index))
            for index, (text, _) in enumerate(notice.actions)
        ]
        for new in self.buttons:
            self._actions.addWidget(new)
        self.show()
        self.update()

    def hide_if_passing(self) -> None:
        """Called after an edit, which makes most messages out of date."""
        self.setVisible(self.isVisible() and self.notice.stays)

    def _on_button_clicked(self, index: int) -> None:
        self.setVisible(self.notice.stays)
        self.notice.actions[index][1]()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        colour = QColor(ORANGE if self.notice.is_error else BLUE)
        with QPainter(self) as painter:
            painter.fillRect(0, 0, 3, self.height(), colour)
            colour.setAlphaF(0.16)
            painter.fillRect(self.rect(), colour)
