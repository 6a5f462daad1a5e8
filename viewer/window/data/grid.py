"""Thumbnails of which any number can be selected.

Qt's list view visits every item to lay out and to select, and forgets its place when they change.
Here all of that is arithmetic, and only the tiles on screen are ever touched.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PyQt6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt, pyqtSignal
from PyQt6.QtGui import (
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PyQt6.QtWidgets import QAbstractScrollArea, QFrame, QScrollBar, QToolTip, QWidget

from patchlens.core.arrays import Ints, Shape
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.window.theme import SCROLL_STYLE
from patchlens.viewer.window.widgets.controls import plain_tooltip, small
from patchlens.viewer.window.widgets.painting import fitted, paint_panel

SIDE, PADDING, KEPT_TILES = 64, 4, 600
Key, Modifier = Qt.Key, Qt.KeyboardModifier


class Grid(QAbstractScrollArea):
    """A tile stands at a `place` in the grid, and shows the picture `rows[place]`."""

    picked = pyqtSignal(int)  # a row: by the person, never by `set_current`
    selection_changed = pyqtSignal()
    typed = pyqtSignal(int)  # a key that the grid has no use for

    def __init__(self, tip: str, empty: str) -> None:
        super().__init__()
        self.rows: Ints = np.zeros(0, int)
        self.panel_of: Callable[[int], Panel]
        self._is_selected = np.zeros(0, bool)  # by place
        self._place = self._anchor = -1
        self._empty, self._picture = empty, QSize(SIDE, SIDE)
        self.canvas, self.bar = QWidget(), QScrollBar()
        self.setViewport(self.canvas)
        self.setVerticalScrollBar(self.bar)
        self.bar.setStyleSheet(SCROLL_STYLE)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFont(small(self.font()))
        self.setAccessibleName(tip)
        self.setToolTip(tip)

    @property
    def current(self) -> int | None:
        return int(self.rows[self._place]) if self._place >= 0 else None

    @property
    def selected(self) -> Ints:
        return self.rows[self._is_selected]

    def set_rows(self, rows: Ints, panel_of: Callable[[int], Panel], shape: Shape) -> None:
        """Pictures that remain stay selected. If none does, the one that moves up takes over."""
        self.panel_of = lru_cache(KEPT_TILES)(panel_of)
        self._picture = QSize(shape[1], shape[0]).scaled(
            2 * SIDE, SIDE, Qt.AspectRatioMode.KeepAspectRatio
        )
        if not np.array_equal(rows, self.rows):
            current, selected = self.current, self.selected
            gap = min(int(self._is_selected.argmax()), len(rows) - 1) if len(selected) else -1
            self.rows, self._is_selected = rows, np.isin(rows, selected, kind="table")
            self._place = self._anchor = self.place_of(current)
            if gap >= 0 and not self._is_selected.any():
                self.go_to(gap)
        self._fit()
        self.selection_changed.emit()

    def clear(self) -> None:
        self.rows, self._is_selected = self.rows[:0], self._is_selected[:0]
        self._place = self._anchor = -1
        self._fit()

    def set_current(self, row: int | None) -> None:
        """Select this picture alone, unless it is the current one already."""
        if row != self.current:
            self._select(self.place_of(row), Modifier.NoModifier)

    def place_of(self, row: int | None) -> int:
        return -1 if row is None else int(next(iter(np.flatnonzero(self.rows == row)), -1))

    def step(self, tiles: int) -> None:
        self.go_to(self._place + tiles)

    def go_to(self, place: int, held: Qt.KeyboardModifier = Modifier.NoModifier) -> None:
        if len(self.rows):
            self._select(min(max(place, 0), len(self.rows) - 1), held)
            self.picked.emit(self.current)

    def rect_of(self, place: int) -> QRect:
        line, col = divmod(place, self._columns)
        tile = self._tile
        return QRect(QPoint(col * tile.width(), line * tile.height() - self.bar.value()), tile)

    @property
    def _columns(self) -> int:
        return max(1, self.canvas.width() // (max(self._picture.width(), SIDE) + 2 * PADDING))

    @property
    def _tile(self) -> QSize:
        height = self._picture.height() + 2 * PADDING + self.fontMetrics().height()
        return QSize(max(1, self.canvas.width() // self._columns), height)

    def _place_at(self, point: QPoint) -> int:
        col = min(max(point.x() // self._tile.width(), 0), self._columns - 1)
        return (point.y() + self.bar.value()) // self._tile.height() * self._columns + col

    def _fit(self) -> None:
        lines, height = -(-len(self.rows) // self._columns), self._tile.height()
        self.bar.setRange(0, max(0, lines * height - self.canvas.height()))
        self.bar.setPageStep(self.canvas.height())
        self.bar.setSingleStep(height // 2)
        self.canvas.update()

    def _select(self, place: int, held: Qt.KeyboardModifier) -> None:
        """Shift selects a range, and Ctrl keeps what is selected."""
        self._place = place
        if not held & Modifier.ControlModifier:
            self._is_selected[:] = False
        if not held & Modifier.ShiftModifier or self._anchor < 0:
            self._anchor = place
        if place >= 0:
            if held & Modifier.ShiftModifier or not held & Modifier.ControlModifier:
                self._is_selected[min(place, self._anchor) : max(place, self._anchor) + 1] = True
            self._fit()
            tile = self.rect_of(place)
            beyond = min(tile.top(), max(0, tile.bottom() + 1 - self.canvas.height()))
            self.bar.setValue(self.bar.value() + beyond)
        self.canvas.update()
        self.selection_changed.emit()

    def _toggle(self, place: int) -> None:
        self._is_selected[place] ^= True
        self.go_to(place, Modifier.ControlModifier)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and 0 <= (place := self._place_at(event.pos())) < len(self.rows):
            if event.modifiers() == Modifier.ControlModifier:
                self._toggle(place)
            else:
                self.go_to(place, event.modifiers())

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        is_dragged = event and event.buttons() & Qt.MouseButton.LeftButton
        if event and is_dragged and (place := self._place_at(event.pos())) != self._place:
            self.go_to(place, event.modifiers() | Modifier.ShiftModifier)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        line, count = self._columns, len(self.rows)
        page = line * max(1, self.canvas.height() // self._tile.height())
        steps: dict[int, int] = {Key.Key_Right: 1, Key.Key_Down: line, Key.Key_PageDown: page}
        steps |= {Key.Key_Left: -1, Key.Key_Up: -line, Key.Key_PageUp: -page}
        if event.key() in (Key.Key_Home, Key.Key_End):
            self.go_to(count if event.key() == Key.Key_End else 0, event.modifiers())
        elif event.key() in steps:
            self.go_to(
                self._place + steps[event.key()] if self._place >= 0 else 0, event.modifiers()
            )
        elif event.key() == Key.Key_Space and count:
            self._toggle(max(self._place, 0))
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self._is_selected[:] = True
            self.canvas.update()
            self.selection_changed.emit()
        elif not event.modifiers() & (Modifier.ControlModifier | Modifier.AltModifier):
            self.typed.emit(event.key())

    def viewportEvent(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent) and (place := self._place_at(event.pos())) < len(
            self.rows
        ):
            title = self.panel_of(int(self.rows[place])).title
            QToolTip.showText(event.globalPos(), plain_tooltip(title), self)
            return True
        return super().viewportEvent(event)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self.canvas) as painter:
            if not len(self.rows):
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(self.canvas.rect(), Qt.AlignmentFlag.AlignCenter, self._empty)
            first, last = map(self._place_at, (QPoint(0, 0), self.canvas.rect().bottomRight()))
            for place in range(first, min(last + 1, len(self.rows))):
                self._paint_tile(painter, place)

    def _paint_tile(self, painter: QPainter, place: int) -> None:
        tile, palette, metrics = self.rect_of(place), self.palette(), self.fontMetrics()
        panel, is_selected = self.panel_of(int(self.rows[place])), self._is_selected[place]
        if is_selected:
            painter.fillRect(tile.adjusted(1, 1, -1, -1), palette.highlight())
        if place == self._place and self.hasFocus():
            painter.setPen(palette.text().color())
            painter.drawRect(tile.adjusted(0, 0, -1, -1))
        room = QRectF(tile).adjusted(PADDING, PADDING, -PADDING, -PADDING - metrics.height())
        paint_panel(painter, panel, fitted(panel, room))
        painter.setPen((palette.highlightedText() if is_selected else palette.text()).color())
        text = metrics.elidedText(panel.caption, Qt.TextElideMode.ElideMiddle, tile.width() - 6)
        side = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
        painter.drawText(tile.adjusted(0, 0, 0, -2), side, text)
