"""How parts are arranged: in rows, columns, cards, splitters and tabs."""

from collections.abc import Callable, Mapping

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QPainter, QPaintEvent, QPalette
from PyQt6.QtWidgets import QBoxLayout, QLayout, QSplitter, QStackedWidget, QTabBar, QWidget

from patchlens.viewer.window.theme import TAB_STYLE

Part = QWidget | QLayout | None  # None takes up the spare room
SPACING = 6


def row(*parts: Part | tuple[Part, int], spacing: int = SPACING, margin: int = 0) -> QBoxLayout:
    """Parts side by side. A pair gives a part its stretch factor."""
    return _box(QBoxLayout.Direction.LeftToRight, parts, spacing, margin)


def column(*parts: Part | tuple[Part, int], spacing: int = SPACING, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, spacing, margin)


def _box(
    direction: QBoxLayout.Direction,
    parts: tuple[Part | tuple[Part, int], ...],
    spacing: int,
    margin: int,
) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setSpacing(spacing)
    box.setContentsMargins(margin, margin, margin, margin)
    for entry in parts:
        part, stretch = entry if isinstance(entry, tuple) else (entry, 0)
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QLayout):
            box.addLayout(part, stretch)
        else:
            box.addWidget(part, stretch)
    return box


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


class _Sheet(QWidget):
    """Paints its own background: with autoFillBackground, Qt paints its children twice."""

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())


def card(*parts: Part | tuple[Part, int]) -> QWidget:
    """A column of parts on a sheet of its own."""
    sheet = _Sheet()
    sheet.setLayout(column(*parts, margin=8))
    sheet.setBackgroundRole(QPalette.ColorRole.Base)
    return sheet


def split(name: str, *parts: tuple[QWidget, int], vertical: bool = False) -> QSplitter:
    """Parts with their stretch factors. The divider's position is saved under `name`."""
    splitter = QSplitter(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
    splitter.setObjectName(name)
    splitter.setChildrenCollapsible(False)
    splitter.setHandleWidth(SPACING)
    for part, _ in parts:
        splitter.addWidget(part)
    splitter.setSizes([1000 * stretch for _, stretch in parts])
    return splitter


class Tabs(QTabBar):
    def __init__(self, tips: Mapping[str, str]) -> None:
        """A tab for each title, with its tooltip."""
        super().__init__()
        self.setStyleSheet(TAB_STYLE)
        self.setDrawBase(False)
        self.setExpanding(False)
        self.setUsesScrollButtons(False)
        for title, tip in tips.items():
            self.setTabToolTip(self.addTab(title), tip)

    def set_text(self, index: int, text: str) -> None:
        if text != self.tabText(index):  # Qt would lay out and paint all tabs again
            self.setTabText(index, text)

    def show_tab(self, index: int, is_shown: bool) -> None:
        """A tab that does not apply is hidden, and the first tab takes its place in front."""
        if is_shown == self.isTabVisible(index):
            return
        if self.currentIndex() == index:
            self.setCurrentIndex(0)
        self.setTabVisible(index, is_shown)
        self.setTabText(index, self.tabText(index))  # or Qt leaves a gap where the tab was


class Panes(QStackedWidget):
    """One for each tab. One given as a function is made when first needed, for a quick start."""

    def __init__(self, tabs: Tabs, *panes: QWidget | Callable[[], QWidget]) -> None:
        super().__init__()
        self._panes = panes
        for pane in panes:
            if isinstance(pane, QWidget):  # these come first
                self.addWidget(pane)
        tabs.currentChanged.connect(self._turn_to)

    def _turn_to(self, index: int) -> None:
        for make in self._panes[self.count() : index + 1]:
            assert callable(make)
            self.addWidget(make())
        self.setCurrentIndex(index)
