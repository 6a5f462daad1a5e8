"""Small controls. They show a user's text as typed, never as markup."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

from PyQt6.QtCore import QSize, Qt, pyqtSignal
from PyQt6.QtGui import QAction, QFont, QFontMetrics, QKeySequence, QPainter, QPaintEvent, QPalette
from PyQt6.QtWidgets import (
    QAbstractScrollArea,
    QButtonGroup,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QLabel,
    QMenu,
    QPushButton,
    QScrollBar,
    QSizePolicy,
    QWidget,
)

from patchlens.viewer.window.theme import BUTTON_STYLE, SCROLL_STYLE
from patchlens.viewer.window.widgets.layouts import column, row


def plain_tooltip(text: str) -> str:
    """Escaped, because Qt reads a tooltip as HTML."""
    return text and f"<span style='white-space:pre-wrap'>{escape(text)}</span>"


def plain_menu_text(text: str) -> str:
    """Escaped, because in menus, buttons and tabs `&` marks a shortcut."""
    return text.replace("&", "&&")


def small(font: QFont) -> QFont:
    smaller = QFont(font)
    smaller.setPointSizeF(font.pointSizeF() * 0.88)
    return smaller


class Text(QLabel):
    """Plain text that wraps. It is `quiet` for notes and `strong` for headings."""

    def __init__(self, text: str = "", quiet: bool = False, strong: bool = False) -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        font = small(self.font()) if quiet else self.font()
        font.setBold(strong)
        self.setFont(font)
        if quiet:
            self.setForegroundRole(QPalette.ColorRole.PlaceholderText)


class Remark(Text):
    """It takes no room while it has nothing to say."""

    def setText(self, text: str | None) -> None:
        super().setText(text)
        self.setVisible(bool(text))


class Line(Text):
    """One line that is shortened to fit, so that new text never moves its neighbours."""

    def __init__(
        self, text: str = "", quiet: bool = False, strong: bool = False, keeps_end: bool = False
    ) -> None:
        """keeps_end : shorten it in the middle, as suits a path"""
        super().__init__(text, quiet, strong)
        self._elision = Qt.TextElideMode.ElideMiddle if keeps_end else Qt.TextElideMode.ElideRight
        self.setWordWrap(False)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(40, self.fontMetrics().height() + 2)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def setText(self, text: str | None) -> None:
        super().setText(text)
        self.setToolTip(plain_tooltip(text or ""))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        text = self.fontMetrics().elidedText(self.text(), self._elision, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment() | Qt.AlignmentFlag.AlignVCenter, text)


class LongLine(Line):
    """Long text wraps onto two smaller lines before it is cut, as its end may be a caveat."""

    def sizeHint(self) -> QSize:
        return QSize(40, 2 * QFontMetrics(small(self.font())).height())

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self.fontMetrics().horizontalAdvance(self.text()) <= self.width():
            super().paintEvent(event)
            return
        with QPainter(self) as painter:
            painter.setFont(small(self.font()))
            room = 2 * self.width() - 20 * painter.fontMetrics().averageCharWidth()
            text = painter.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room)
            flags = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect(), flags, text)


def button(text: str, tip: str, act: Callable[[], object], toggles: bool = False) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setCheckable(toggles)
    made.setAutoDefault(False)
    made.setStyleSheet(BUTTON_STYLE)
    made.clicked.connect(lambda: act())
    return made


def add_action(
    menu: QMenu, text: str, act: Callable[[], object], keys: QKeySequence.StandardKey | str = ""
) -> QAction:
    action = QAction(text, menu)
    action.triggered.connect(lambda: act())
    if isinstance(keys, str):
        action.setShortcut(keys)
    else:
        action.setShortcuts(keys)
    menu.addAction(action)
    return action


class Choice(QWidget):
    """A few buttons side by side, of which one is down."""

    chosen = pyqtSignal(str)  # by the person, never by `set_value`

    def __init__(self, options: Mapping[str, tuple[str, str]]) -> None:
        """options : each value's text and tooltip"""
        super().__init__()
        self.buttons: dict[str, QPushButton] = {}
        group = QButtonGroup(self)
        for value, (text, tip) in options.items():
            self.buttons[value] = button(text, tip, self._on_button_clicked, toggles=True)
            group.addButton(self.buttons[value])
        self.setLayout(row(*self.buttons.values(), spacing=2))

    def value(self) -> str:
        return next(value for value, each in self.buttons.items() if each.isChecked())

    def set_value(self, value: str) -> None:
        self.buttons[value].setChecked(True)

    def _on_button_clicked(self) -> None:
        self.chosen.emit(self.value())


def percent_box(name: str, low: float, high: float) -> QDoubleSpinBox:
    box = QDoubleSpinBox()
    box.setRange(low, high)
    box.setDecimals(1)
    box.setSuffix("%")
    box.setKeyboardTracking(False)
    box.setAccessibleName(name)
    return box


def make_flat(view: QAbstractScrollArea) -> None:
    """Take its frame away and make its scroll bars thin, as suits a card."""
    view.setFrameShape(QFrame.Shape.NoFrame)
    for bar in view.findChildren(QScrollBar):
        bar.setStyleSheet(SCROLL_STYLE)


def drop_down(tip: str) -> QComboBox:
    """A list that its longest entry does not widen."""
    box = QComboBox()
    box.setToolTip(tip)
    box.setAccessibleName(tip)
    keep_narrow(box)
    return box


def keep_narrow(box: QComboBox) -> None:
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)


class Chooser(QComboBox):
    """A drop-down list that shows itself only when there is something to choose."""

    def __init__(self, tip: str, act: Callable[[], object]) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaximumWidth(220)
        self.options: list[Any] = []
        self.activated.connect(lambda: act())

    @property
    def chosen(self) -> Any:
        return self.options[self.currentIndex()] if self.options else None

    def choose(self, option: Any) -> None:
        """Nothing changes unless it is one of the options."""
        if option in self.options:
            self.setCurrentIndex(self.options.index(option))

    def set_options(self, options: Sequence[Any], text_of: Callable[[Any], str] = str) -> None:
        """The chosen one stays chosen, if it is still there."""
        if options == self.options:
            return
        chosen, self.options = self.chosen, list(options)
        self.clear()
        self.addItems(map(text_of, options))
        self.choose(chosen)
        self.setVisible(len(options) > 1)


class PopUp(QFrame):
    """A click elsewhere, or Esc, closes it."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setFrameShape(QFrame.Shape.StyledPanel)

    def open_above(self, widget: QWidget) -> None:
        self.adjustSize()
        self.move(widget.mapToGlobal(widget.rect().topRight()) - self.rect().bottomRight())
        self.show()


class Note(PopUp):
    def __init__(self, paragraphs: Sequence[str], parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text = Text("\n\n".join(paragraphs))
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setLayout(column(self.text, margin=14))
        width = 84 * self.fontMetrics().averageCharWidth()
        self.setFixedSize(width, self.heightForWidth(width))
