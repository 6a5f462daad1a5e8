"""The table of methods."""

from collections.abc import Sequence

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtGui import QKeyEvent, QKeySequence, QResizeEvent
from PyQt6.QtWidgets import QFrame, QHeaderView, QTableWidget, QTableWidgetItem

from patchlens.viewer.figures.topics.compare import COLUMNS
from patchlens.viewer.window.widgets.controls import plain_tooltip

VERDICT = 4  # the column that takes the spare room
LEFT, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
SIDES = [LEFT, RIGHT, RIGHT, Qt.AlignmentFlag.AlignHCenter, LEFT, RIGHT, RIGHT]


class MethodTable(QTableWidget):
    """As high as its rows. The current row is the method that the rest of the page shows."""

    copied = pyqtSignal()

    def __init__(self) -> None:
        super().__init__(0, len(COLUMNS))
        self.setAccessibleName("The methods. Choose one to see its decisions; Ctrl+C copies all.")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setAutoScroll(False)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._across = QHeaderView(Qt.Orientation.Horizontal)
        self._across.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self._across.setStyleSheet(
            "QHeaderView::section { border: none; padding: 2px 3px; background: palette(base);"
            "color: palette(placeholder-text); }"
        )
        self.setHorizontalHeader(self._across)
        self._row_height = self.fontMetrics().height() + 5
        down = self.verticalHeader()
        assert down is not None
        down.hide()
        down.setMinimumSectionSize(self._row_height)
        down.setDefaultSectionSize(self._row_height)
        for index, (title, tip) in enumerate(COLUMNS.items()):
            self.setHorizontalHeaderItem(index, _item(title, tip, SIDES[index]))

    def set_rows(self, rows: Sequence[Sequence[str]], current: int) -> None:
        with QSignalBlocker(self):
            self.setRowCount(len(rows))
            for index, cells in enumerate(rows):
                for col, text in enumerate(cells):
                    self.setItem(index, col, _item(text, text, SIDES[col]))
            self.setCurrentCell(current, 0)
        self.setFixedHeight(self._across.sizeHint().height() + len(rows) * self._row_height)
        self._fit_columns()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.matches(QKeySequence.StandardKey.Copy):
            self.copied.emit()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        widths = [
            max(self.sizeHintForColumn(col), self._across.sectionSizeHint(col)) + 12
            for col in range(len(COLUMNS))
        ]
        widths[VERDICT] += self.width() - sum(widths)
        for col, width in enumerate(widths):
            self.setColumnWidth(col, width)


def _item(text: str, tip: str, side: Qt.AlignmentFlag) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setToolTip(plain_tooltip(tip))
    item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
    return item
