"""A Matrix drawn with Qt. It always fits, and a click or the arrow keys pick a cell."""

from math import ceil

import numpy as np
from PyQt6.QtCore import QEvent, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import (
    QColor,
    QFont,
    QFontInfo,
    QFontMetrics,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPen,
)
from PyQt6.QtWidgets import QToolTip, QWidget

from patchlens.viewer.figures import colours
from patchlens.viewer.figures.sheet import Matrix
from patchlens.viewer.figures.topics.operating_point import cell_caption
from patchlens.viewer.window.widgets.controls import plain_tooltip, small
from patchlens.viewer.window.widgets.painting import to_image
from patchlens.viewer.window.widgets.picture_view import ARROWS

Cell = tuple[int, int]
CENTRE, GAP = Qt.AlignmentFlag.AlignCenter, 4
LARGEST_CELL, SMALLEST_TEXT = 130, 8  # screen pixels
FEW = 6  # among more classes, zeros would hide the few mistakes


class MatrixView(QWidget):
    picked = pyqtSignal(int, int)  # row and column, by the person

    def __init__(self) -> None:
        super().__init__()
        self.matrix: Matrix | None = None
        self.cell: Cell | None = None
        self._grid, self._side, self._room = QRectF(), 1.0, 0.0
        self._names_font = self.font()
        self.setAccessibleName("The confusion matrix. Pick a cell to see its pictures.")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(180, 180)

    def set_matrix(self, matrix: Matrix | None, cell: Cell | None) -> None:
        self.matrix, self.cell = matrix, cell
        self._lay_out()
        self.update()

    def cell_rect(self, row: int, col: int) -> QRectF:
        corner = self._grid.topLeft() + QPointF(col, row) * self._side
        return QRectF(corner.x(), corner.y(), self._side, self._side)

    def resizeEvent(self, event: object) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        """Names stand left of their rows, and under their columns: turned, if they must be."""
        if self.matrix is None:
            return
        count, line = len(self.matrix.names), self.fontMetrics().height()
        shorter = min(self.width(), self.height())
        self._names_font = self._font_for(0.8 * shorter / count)
        metrics = QFontMetrics(self._names_font)
        longest = max(map(metrics.horizontalAdvance, self.matrix.names)) + 1
        self._room = min(longest, shorter / (4 if count <= 2 * FEW else 7))
        left = line + self._room + GAP
        for below in 2 * line + GAP, left:
            whole = min(self.width() - left - 2, self.height() - below - 2)
            self._side = min(whole / count, LARGEST_CELL)
            if self._room <= self._side - GAP:
                break
        whole = count * self._side
        x, y = (self.width() - whole + left) / 2, (self.height() - whole - below) / 2
        self._grid = QRectF(round(x), round(y), whole, whole)

    def _font_for(self, height: float) -> QFont:
        font = small(self.font())
        if height < QFontMetrics(font).height():
            font.setPixelSize(max(SMALLEST_TEXT, min(QFontInfo(font).pixelSize(), int(height))))
        return font

    def paintEvent(self, event: object) -> None:
        if self.matrix is None:
            return
        with QPainter(self) as painter:
            self._paint_cells(painter, self.matrix)
            self._paint_names(painter, self.matrix)
            painter.setPen(self.palette().mid().color())
            painter.drawRect(self._grid)
            if self.hasFocus():
                painter.setPen(QPen(self.palette().highlight().color(), 2))
                painter.drawRect(self._grid)
            if self.cell:
                painter.setPen(QPen(QColor(colours.ORANGE), 2))
                painter.drawRect(self.cell_rect(*self.cell))

    def _paint_cells(self, painter: QPainter, matrix: Matrix) -> None:
        counts, shades = matrix.counts, matrix.shades
        painter.drawImage(self._grid, to_image(shades))
        if self._side < SMALLEST_TEXT:
            return
        font = self.font() if len(counts) <= FEW else self._font_for(self._side)
        painter.setFont(font)
        fits = painter.fontMetrics().horizontalAdvance
        for row, col in np.argwhere((counts > 0) | (len(counts) <= FEW)).tolist():
            if fits(text := str(counts[row, col])) <= self._side:
                painter.setPen(QColor("white" if shades[row, col, 1] < 150 else "black"))
                painter.drawText(self.cell_rect(row, col).adjusted(-2, -2, 2, 2), CENTRE, text)

    def _paint_names(self, painter: QPainter, matrix: Matrix) -> None:
        grid, side, line = self._grid, self._side, self.fontMetrics().height()
        is_flat = self._room <= side - GAP
        painter.setFont(self._names_font)
        painter.setPen(self.palette().text().color())
        for index in range(0, len(matrix.names), ceil(SMALLEST_TEXT / side)):
            middle, name = (index + 0.5) * side, matrix.names[index]
            _write(painter, name, grid.topLeft() + QPointF(-GAP, middle), self._room, ends=True)
            foot = grid.bottomLeft() + QPointF(middle, GAP)
            if is_flat:
                _write(painter, name, foot + QPointF(0, line / 2), side - GAP)
            else:
                _write(painter, name, foot, self._room, ends=True, turned=True)
        painter.setFont(small(self.font()))
        painter.setPen(self.palette().placeholderText().color())
        beyond, centre = GAP + self._room + line / 2, grid.center()
        below = grid.bottom() + (GAP + 1.5 * line if is_flat else beyond)
        beside = QPointF(grid.left() - beyond, centre.y())
        _write(painter, matrix.row_label, beside, grid.width(), turned=True)
        _write(painter, matrix.column_label, QPointF(centre.x(), below), grid.width())

    def _cell_at(self, point: QPointF) -> Cell | None:
        if self.matrix is None:
            return None
        cell = (point - self._grid.topLeft()) / self._side
        inside = all(0 <= each < len(self.matrix.names) for each in (cell.x(), cell.y()))
        return (int(cell.y()), int(cell.x())) if inside else None

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and (cell := self._cell_at(event.position())):
            self.picked.emit(*cell)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        move = ARROWS.get(event.key()) if event else None
        if self.matrix is None or move is None:
            super().keyPressEvent(event)
            return
        cell = np.add(self.cell, move) if self.cell else np.zeros(2, int)
        self.picked.emit(*cell.clip(0, len(self.matrix.names) - 1).tolist())

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent) and self.matrix:
            cell = self._cell_at(QPointF(event.pos()))
            text = cell_caption(self.matrix, *cell) if cell else self.accessibleName()
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
            return True
        return super().event(event)


def _write(
    painter: QPainter, text: str, at: QPointF, room: float, ends: bool = False, turned: bool = False
) -> None:
    """A line that is shortened to `room`, and is centred on `at` or `ends` there."""
    metrics = painter.fontMetrics()
    short = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(room))
    width = metrics.horizontalAdvance(short)
    painter.save()
    painter.translate(at)
    painter.rotate(-90 if turned else 0)
    painter.drawText(QPointF(-width if ends else -width / 2, metrics.capHeight() / 2), short)
    painter.restore()
