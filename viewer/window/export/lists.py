"""The export dialog's lists: one whose rows are ticked by a click, and one whose rows are typed."""

from collections.abc import Collection, Mapping, Sequence

from PyQt6.QtCore import QSignalBlocker, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QIcon, QImage, QKeyEvent, QPixmap
from PyQt6.QtWidgets import (
    QHeaderView,
    QListWidget,
    QListWidgetItem,
    QTableWidget,
    QTableWidgetItem,
)

from patchlens.viewer.window.widgets.controls import plain_tooltip

KEY = Qt.ItemDataRole.UserRole
MOST_ROWS = 6  # in sight at once
ICON_SIDE = 44


class Checklist(QListWidget):
    """A click anywhere on a row, or Space, ticks it or not. One row always stays ticked."""

    changed = pyqtSignal(list)  # the keys that are ticked

    def __init__(self, tip: str, has_icons: bool = False) -> None:
        super().__init__()
        self.takes_one = False  # a click moves the only tick
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setUniformItemSizes(True)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if has_icons:
            self.setIconSize(QSize(ICON_SIDE, ICON_SIDE))
            self.setFlow(QListWidget.Flow.LeftToRight)
            self.setWrapping(True)
            self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self._texts: Mapping[str, str] = {}
        self.itemClicked.connect(self._on_item_clicked)

    def set_rows(
        self, texts: Mapping[str, str], ticked: Collection[str], icons: Sequence[QImage] = ()
    ) -> None:
        """texts : by key. Beside an icon they are only the tooltip"""
        if texts != self._texts:
            self._texts = texts
            self.clear()
            for index, (key, text) in enumerate(texts.items()):
                item = QListWidgetItem("" if icons else text, self)
                item.setFlags(Qt.ItemFlag.ItemIsEnabled)
                item.setData(KEY, key)
                item.setData(Qt.ItemDataRole.AccessibleTextRole, text)
                item.setToolTip(plain_tooltip(text))
                if icons:
                    item.setIcon(QIcon(QPixmap.fromImage(icons[index])))
        for item in self._items():
            is_ticked = item.data(KEY) in ticked
            item.setCheckState(Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked)
        rows = min(MOST_ROWS, (len(texts) + 3) // 4 if icons else len(texts))
        self.setFixedHeight(rows * self.sizeHintForRow(0) + 2 * self.frameWidth() + 4)

    def tick_first(self, count: int | None) -> None:
        """count : or None for all"""
        self.changed.emit(list(self._texts)[:count])

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() == Qt.Key.Key_Space and (item := self.currentItem()):
            self._on_item_clicked(item)
        else:
            super().keyPressEvent(event)

    def _items(self) -> list[QListWidgetItem]:
        return [item for row in range(self.count()) if (item := self.item(row))]

    def _on_item_clicked(self, clicked: QListWidgetItem) -> None:
        def is_ticked(item: QListWidgetItem) -> bool:
            was_ticked = item.checkState() == Qt.CheckState.Checked and not self.takes_one
            return was_ticked != (item is clicked)

        if ticked := [item.data(KEY) for item in self._items() if is_ticked(item)]:
            self.changed.emit(ticked)


class TextTable(QTableWidget):
    """Named rows of cells to type in. An empty cell leaves things as they are."""

    changed = pyqtSignal(str, int, str)  # the row's key, the column, and the text

    def __init__(self, tip: str, columns: Sequence[str]) -> None:
        super().__init__(0, len(columns))
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setHorizontalHeaderLabels(columns)
        self.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
        self.setTabKeyNavigation(False)
        across, down = self.horizontalHeader(), self.verticalHeader()
        assert across is not None
        assert down is not None
        across.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        across.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        down.setMaximumWidth(self.fontMetrics().horizontalAdvance("0") * 16)
        self._head, self._line = across.sizeHint().height(), down.defaultSectionSize()
        self._rows: Mapping[str, Sequence[str | None]] = {}
        self.itemChanged.connect(self._on_item_changed)

    def set_rows(self, rows: Mapping[str, Sequence[str | None]], names: Sequence[str]) -> None:
        """rows : each one's texts by its key, with None for a cell that does not apply"""
        if rows == self._rows:
            return
        self._rows = rows
        with QSignalBlocker(self):
            self.setRowCount(len(rows))
            self.setVerticalHeaderLabels(names)
            for row, texts in enumerate(rows.values()):
                for col, text in enumerate(texts):
                    item = self.item(row, col)
                    if item is None:
                        self.setItem(row, col, item := QTableWidgetItem())
                    item.setText("–" if text is None else text)
                    typed = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsEditable
                    item.setFlags(Qt.ItemFlag.NoItemFlags if text is None else typed)
        self.setFixedHeight(self._head + min(MOST_ROWS, len(rows)) * self._line + 4)

    def _on_item_changed(self, item: QTableWidgetItem) -> None:
        self.changed.emit(list(self._rows)[item.row()], item.column(), item.text().strip())
