"""Decisions, or files that could not be read, as a table. Only the rows on screen are ever made."""

from typing import Any, NamedTuple

import numpy as np
from PyQt6.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QHeaderView, QTableView

from patchlens.core.arrays import Ints
from patchlens.core.results.predictions import Predictions
from patchlens.core.text import percent
from patchlens.viewer.figures.colours import AMBER
from patchlens.viewer.figures.topics.model import flag_of, shown_picture
from patchlens.viewer.window.widgets.controls import make_flat, plain_tooltip
from patchlens.viewer.window.widgets.display import Display

Role = Qt.ItemDataRole
SIDE = 44  # of a thumbnail
WIDEST_CLASS = 22  # digits
REJECTED = "(rejected)"
ROOT = QModelIndex()


class _Column(NamedTuple):
    heading: str
    tip: str
    digits: int = 0  # its width; with 0, it shares the room that is left


SKIPPED = _Column("File", "Its name in the source."), _Column("Reason", "Why it is left out.")
PROBABILITY = _Column(
    "Probability", "Of that class, calibrated on the pictures that measured the error.", 11
)
MARGIN = _Column("Margin", "Its score over the next class or the threshold. 0 is a tie.", 11)


def _decided(predictions: Predictions | None) -> tuple[_Column, ...]:
    labels = [
        REJECTED,
        *([] if predictions is None else map(str, predictions.model.estimator.classes_)),
    ]
    return (
        _Column("Picture", "Its name in the source."),
        _Column("Class", "The predicted class.", min(max(map(len, labels)) + 3, WIDEST_CLASS)),
        PROBABILITY if predictions is None or predictions.model.calibration else MARGIN,
        _Column("Remark", "Whether it resembles nothing in training.", 12),
    )


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self._view = parent
        self.predictions: Predictions | None = None
        self.indices: Ints | None = None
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

    def data(self, cell: QModelIndex, role: int = Role.DisplayRole) -> Any:
        row, column, predictions = cell.row(), cell.column(), self.predictions
        if predictions is None or not cell.isValid():
            return None
        if role in (Role.DisplayRole, Role.ToolTipRole):
            text = self._texts(predictions, row)[column]
            return text if role == Role.DisplayRole else plain_tooltip(text)
        if self.indices is None:
            return None
        if role == Role.DecorationRole and column == 0:
            return self._thumbnail(predictions, self.indices.item(row))
        if role == Role.BackgroundRole and predictions.unfamiliar[self.indices[row]]:
            return QColor("#38" + AMBER[1:])
        return None

    def _texts(self, predictions: Predictions, row: int) -> tuple[str, ...]:
        if self.indices is None:
            return predictions.skipped[row]
        each = predictions.decision(self.indices.item(row))
        is_rejected = each.is_rejected(predictions.model.rejection.reject, predictions.model.defect)
        label = REJECTED if is_rejected else str(each.label)
        how_sure = f"{each.margin:.2f}" if each.probability is None else percent(each.probability)
        return each.name, label, how_sure, flag_of(each)

    def _thumbnail(self, predictions: Predictions, index: int) -> QPixmap:
        ratio = self._view.devicePixelRatioF()
        panel = shown_picture(predictions.model.estimator, predictions.pictures[index])
        image = (
            Display.of(self._view)
            .working_copy(panel)
            .scaled(
                QSize(SIDE, SIDE) * ratio,
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
        )
        image.setDevicePixelRatio(ratio)
        return QPixmap.fromImage(image)


class DecisionTable(QTableView):
    picked = pyqtSignal(int)  # a picture's index; by a click or a key, never by `set_current`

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
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        make_flat(self)
        self._size_columns()
        self.pressed.connect(self._pick)

    def set_rows(self, predictions: Predictions | None, indices: Ints | None) -> None:
        """Show the decisions at `indices`, or with None the skipped files. The scroll stays."""
        rows, columns = self._rows, self._rows.columns
        rows.beginResetModel()
        rows.predictions, rows.indices = predictions, indices
        rows.count = (
            0 if predictions is None else len(predictions.skipped if indices is None else indices)
        )
        rows.columns = (
            SKIPPED if predictions is not None and indices is None else _decided(predictions)
        )
        rows.endResetModel()
        if rows.columns != columns:
            self._size_columns()

    def set_current(self, index: int | None, scrolls: bool = False) -> None:
        """Highlight the row of this decision, or none if the table has no such row."""
        indices = self._rows.indices
        found = [] if indices is None else np.flatnonzero(indices == index).tolist()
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
        if index.isValid() and self._rows.indices is not None:
            self.picked.emit(self._rows.indices.item(index.row()))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        if not self._rows.count and (viewport := self.viewport()):
            with QPainter(viewport) as painter:
                painter.setPen(self.palette().placeholderText().color())
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(viewport.rect().adjusted(24, 0, -24, 0), flags, self.empty)

    def _size_columns(self) -> None:
        modes, digit = QHeaderView.ResizeMode, self.fontMetrics().horizontalAdvance("0")
        for index, column in enumerate(self._rows.columns):
            mode = modes.Interactive if column.digits else modes.Stretch
            self._header.setSectionResizeMode(index, mode)
            if column.digits:
                self._header.resizeSection(index, column.digits * digit)
