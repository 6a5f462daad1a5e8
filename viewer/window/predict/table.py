"""Decisions, or files that could not be read, as a table. Only the rows on screen are ever made."""

from typing import Any, NamedTuple

import numpy as np
from PyQt6.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QFrame, QHeaderView, QScrollBar, QTableView

from patchlens.core.arrays import Ints
from patchlens.core.study.ledger import Ledger
from patchlens.viewer.figures.colours import AMBER
from patchlens.viewer.figures.topics.model import flag_of, shown_picture
from patchlens.viewer.window.theme import SCROLL_STYLE
from patchlens.viewer.window.widgets.controls import plain_tooltip
from patchlens.viewer.window.widgets.painting import to_image

Role = Qt.ItemDataRole
SIDE = 32  # of a thumbnail
WIDEST_CLASS = 22  # digits
REJECTED = "(rejected)"
ROOT = QModelIndex()


class _Column(NamedTuple):
    heading: str
    tip: str
    digits: int = 0  # its width; with 0, it shares the room that is left


SKIPPED = _Column("File", "Its name in the source."), _Column("Reason", "Why it is left out.")


def _decided(ledger: Ledger | None) -> tuple[_Column, ...]:
    labels = [REJECTED, *([] if ledger is None else map(str, ledger.model.estimator.classes_))]
    return (
        _Column("Picture", "Its name in the source."),
        _Column("Class", "The best class.", min(max(map(len, labels)) + 3, WIDEST_CLASS)),
        _Column("Score", "The score of that class.", 8),
        _Column("Lead", "How far it is clear of the next class or the threshold. 0 is a tie.", 7),
        _Column("Flag", "Whether it resembles nothing in training.", 12),
    )


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self._view = parent
        self.ledger: Ledger | None = None
        self.places: Ints | None = None
        self.rejects = False
        self.count = 0
        self.columns = _decided(None)

    def rowCount(self, parent: QModelIndex = ROOT) -> int:
        return 0 if parent.isValid() else self.count

    def columnCount(self, parent: QModelIndex = ROOT) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return None
        column = self.columns[section]
        if role == Role.ToolTipRole:
            return column.tip
        return column.heading if role == Role.DisplayRole else None

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        row, column, ledger = index.row(), index.column(), self.ledger
        if ledger is None or not index.isValid():
            return None
        if role in (Role.DisplayRole, Role.ToolTipRole):
            text = self._texts(ledger, row)[column]
            return text if role == Role.DisplayRole else plain_tooltip(text)
        if self.places is None:
            return None
        if role == Role.DecorationRole and column == 0:
            return self._thumbnail(ledger, self.places.item(row))
        if role == Role.BackgroundRole and ledger.unfamiliar[self.places[row]]:
            return QColor("#38" + AMBER[1:])
        return None

    def _texts(self, ledger: Ledger, row: int) -> tuple[str, ...]:
        if self.places is None:
            return ledger.skipped[row]
        each = ledger.decision(self.places.item(row))
        label = REJECTED if self.rejects and each.unfamiliar else str(each.label)
        return each.name, label, f"{each.score:+.2f}", f"{each.margin:.2f}", flag_of(each)

    def _thumbnail(self, ledger: Ledger, place: int) -> QPixmap:
        ratio = self._view.devicePixelRatioF()
        image = to_image(
            shown_picture(ledger.model.estimator, ledger.pictures[place]).pixels
        ).scaled(
            QSize(SIDE, SIDE) * ratio,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        image.setDevicePixelRatio(ratio)
        return QPixmap.fromImage(image)


class DecisionTable(QTableView):
    picked = pyqtSignal(int)  # a place in the ledger; by a click or a key, never by `set_current`

    def __init__(self) -> None:
        super().__init__()
        self.empty = ""
        self._rows, self._is_set_by_page = _Rows(self), False
        self._header = QHeaderView(Qt.Orientation.Horizontal, self)
        self._header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.setHorizontalHeader(self._header)
        self.setModel(self._rows)
        if (numbers := self.verticalHeader()) is not None:
            numbers.setDefaultSectionSize(SIDE + 4)
            numbers.hide()
        self.setAccessibleName("Decisions, the least sure first")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        for bar in self.findChildren(QScrollBar):
            bar.setStyleSheet(SCROLL_STYLE)
        self._size_columns()
        self.pressed.connect(self._pick)

    def set_rows(self, ledger: Ledger | None, places: Ints | None, rejects: bool = False) -> None:
        """Show the decisions at `places`, or with None the skipped files. The scroll stays."""
        rows, columns = self._rows, self._rows.columns
        rows.beginResetModel()
        rows.ledger, rows.places, rows.rejects = ledger, places, rejects
        rows.count = 0 if ledger is None else len(ledger.skipped if places is None else places)
        rows.columns = SKIPPED if ledger is not None and places is None else _decided(ledger)
        rows.endResetModel()
        if rows.columns != columns:
            self._size_columns()

    def set_current(self, place: int | None, scrolls: bool = False) -> None:
        """Highlight the row of this decision, or none if the table has no such row."""
        places = self._rows.places
        found = [] if places is None else np.flatnonzero(places == place).tolist()
        self._is_set_by_page = True
        self.setAutoScroll(scrolls)
        self.setCurrentIndex(self._rows.index(found[0], 0) if found else ROOT)
        self.setAutoScroll(True)
        self._is_set_by_page = False

    def currentChanged(self, current: QModelIndex, previous: QModelIndex) -> None:
        super().currentChanged(current, previous)
        if not self._is_set_by_page:
            self._pick(current)

    def _pick(self, index: QModelIndex) -> None:
        if index.isValid() and self._rows.places is not None:
            self.picked.emit(self._rows.places.item(index.row()))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        if not self._rows.count and (viewport := self.viewport()):
            with QPainter(viewport) as painter:
                painter.setPen(self.palette().placeholderText().color())
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(viewport.rect().adjusted(24, 0, -24, 0), flags, self.empty)

    def _size_columns(self) -> None:
        modes, digit = QHeaderView.ResizeMode, self.fontMetrics().horizontalAdvance("0")
        for place, column in enumerate(self._rows.columns):
            mode = modes.Interactive if column.digits else modes.Stretch
            self._header.setSectionResizeMode(place, mode)
            if column.digits:
                self._header.resizeSection(place, column.digits * digit)
