"""Thumbnails in a row, or wrapped into lines.

Qt's list view visits every item to lay it out. Here positions are arithmetic, and only the tiles on
screen are ever made, so 100,000 cost no more than ten.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from math import prod

import numpy as np
from PyQt6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPixmap, QWheelEvent
from PyQt6.QtWidgets import QAbstractScrollArea, QApplication, QScrollBar, QToolTip, QWidget

from patchlens.core.arrays import Ints, Shape
from patchlens.core.text import shared_start
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.window.theme import SCROLL_STYLE, SCROLL_WIDTH
from patchlens.viewer.window.widgets.controls import plain_tooltip, small
from patchlens.viewer.window.widgets.display import Display, Look
from patchlens.viewer.window.widgets.painting import fitted, paint_panel, write_line

PADDING, HEADING_ROOM, KEPT_TILES = 4, 8, 600
PIXELS_A_PAINT = 1 << 17  # made into thumbnails in one paint event (8 ms); the rest in the next
MOST_GROWTH = 1.3  # of a thumbnail, to fill its line
LONG_NAME = 10  # letters
USUAL_HEIGHT = 760  # of the window
Key = Qt.Key
Align = Qt.AlignmentFlag
Modifiers = Qt.KeyboardModifier
UNDER = Align.AlignHCenter | Align.AlignBottom


class Strip(QAbstractScrollArea):
    """The tile at an `index` shows `panel_of(keys[index])`. A key is often a picture's row."""

    picked = pyqtSignal(int)  # a key: by the person, never by `set_current`
    opened = pyqtSignal(int)  # by a double click or Enter

    def __init__(
        self, tip: str, side: int = 52, wrap: bool = False, empty: str = "", letters: int = 9
    ) -> None:
        """side : the height of a thumbnail at the normal size. Wrapped ones grow to fill a line.
        letters : a tile is wide enough for a caption of this length
        """
        super().__init__()
        self.keys: Ints = np.zeros(0, int)
        self.headings: Mapping[int, str] = {}
        self.panel_of: Callable[[int], Panel]
        self.caption_of: Callable[[int], str] | None = None  # overrules the panels' captions
        self._source: Callable[[int], Panel] | None = None
        self._index = -1
        self._side, self._wraps, self.empty, self.letters = side, wrap, empty, letters
        self.lines = 1  # of a caption
        self._omitted = ""  # the start that all class names share, which captions leave out
        self._shape, self._look = QSize(side, side), Look()
        self._thumbnails: dict[int, tuple[object, QPixmap]] = {}  # by key, with what they show
        self._pixels_left = 0  # of PIXELS_A_PAINT, in this paint event
        self.canvas, self.bar = QWidget(), QScrollBar()
        self.setViewport(self.canvas)
        self.setFrameShape(self.Shape.NoFrame)
        self.setFont(small(self.font()))
        self.setAccessibleName(tip)
        self.setToolTip(tip)
        self.bar.setStyleSheet(SCROLL_STYLE)
        if wrap:
            self.setVerticalScrollBar(self.bar)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        else:
            self.setHorizontalScrollBar(self.bar)
        self._lay_out()

    @property
    def current(self) -> int | None:
        return int(self.keys[self._index]) if self._index >= 0 else None

    def set_tiles(
        self,
        keys: Sequence[int] | Ints,
        panel_of: Callable[[int], Panel],
        shape: Shape,
        headings: Mapping[int, str] | None = None,
    ) -> None:
        """panel_of : thumbnails are cached until another function is given
        headings : by the index of the first tile under each. The first index must be 0
        """
        current = self.current
        self.keys, self.headings = np.asarray(keys, int), headings or {}
        if panel_of is not self._source:
            self._source, self.panel_of = panel_of, lru_cache(KEPT_TILES)(panel_of)
            self._thumbnails.clear()
        self._shape = QSize(shape[1], shape[0])
        self._index = self.index_of(current)
        self._lay_out()

    def set_classes(self, names: Sequence[str]) -> None:
        """Long class names lose their shared start in captions, so that what differs has room."""
        is_long = max(map(len, names), default=0) > LONG_NAME
        self._omitted = shared_start(names) if is_long else ""

    def caption_at(self, index: int) -> str:
        key = int(self.keys[index])
        caption = self.caption_of(key) if self.caption_of else self.panel_of(key).caption
        return caption.replace(self._omitted, "")

    def set_current(self, key: int | None, scrolls: bool = True) -> None:
        """Highlight the tile with this key, or none if there is no such tile."""
        if key != self.current:
            before = self.bar.value()
            self._select(self.index_of(key), Modifiers.NoModifier)
            self.bar.setValue(self.bar.value() if scrolls else before)

    def index_of(self, key: int | None) -> int:
        return -1 if key is None else int(next(iter(np.flatnonzero(self.keys == key)), -1))

    def go_to(self, index: int, held: Modifiers = Modifiers.NoModifier) -> None:
        """As if the person had picked the tile at this index, or the nearest to it."""
        if len(self.keys):
            self._select(min(max(index, 0), len(self.keys) - 1), held)
            self.picked.emit(self.current)

    def step(self, tiles: int) -> None:
        self.go_to(self._index + tiles)

    def rect_of(self, index: int) -> QRect:
        section = bisect_right(self._starts, index) - 1
        line, col = divmod(index - self._starts[section], self._columns)
        corner = QPoint(col * self._tile.width(), self._tops[section] + line * self._tile.height())
        return QRect(corner - self._scrolled, self._tile)

    def scroll_to(self, index: int) -> None:
        tile, room = self.rect_of(index), self.canvas.size()
        if self._wraps:
            start, end = tile.top() - self._heading, tile.bottom() + 1 - room.height()
        else:
            start, end = tile.left(), tile.right() + 1 - room.width()
        self.bar.setValue(self.bar.value() + min(start, max(0, end)))

    @property
    def _scrolled(self) -> QPoint:
        return QPoint(0, self.bar.value()) if self._wraps else QPoint(self.bar.value(), 0)

    def _scaled_side(self) -> int:
        """Thumbnails grow with the window, as the large pictures do."""
        window = self.window()
        growth = min(max((window.height() if window else 0) / USUAL_HEIGHT, 1), 1.5)
        return round(self._side * growth * self._look.thumbnails / 100)

    def _lay_out(self) -> None:
        room, count = self.canvas.size(), len(self.keys)
        self._line, side = self.fontMetrics().height(), self._scaled_side()
        self._laid_out_for = side
        picture = self._shape.scaled(2 * side, side, Qt.AspectRatioMode.KeepAspectRatio)
        narrowest = self.letters * self.fontMetrics().averageCharWidth()
        width, height = max(picture.width(), narrowest) + 2 * PADDING, side
        self._columns = max(1, room.width() // width if self._wraps else count)
        if self._wraps:
            width = max(1, room.width() // self._columns)
            growth = min((width - 2 * PADDING) / max(1, picture.width()), MOST_GROWTH)
            height = max(1, int(picture.height() * growth))
        height += 2 * PADDING + self.lines * self._line
        self._tile = QSize(width, height)
        if not self._wraps and self.maximumHeight() != height + SCROLL_WIDTH:
            self.setFixedHeight(height + SCROLL_WIDTH)
            # Inside a resize, Qt leaves the canvas at its old height.
            QApplication.postEvent(self, QEvent(QEvent.Type.LayoutRequest))
        self._heading = self._line + HEADING_ROOM if self.headings else 0
        self._starts = sorted({0, *self.headings})
        sizes = (end - start for start, end in pairwise([*self._starts, count]))
        heights = (-(-size // self._columns) * height + self._heading for size in sizes)
        *self._tops, end = accumulate(heights, initial=self._heading)
        seen = room.height() if self._wraps else room.width()
        self.bar.setRange(0, max(0, (end - self._heading if self._wraps else count * width) - seen))
        self.bar.setPageStep(seen)
        self.bar.setSingleStep(height // 2)
        self.canvas.update()

    def _index_near(self, point: QPoint) -> int:
        """The tile at `point`, or else the last one before it."""
        point += self._scrolled
        section = max(0, bisect_right(self._tops, point.y()) - 1)
        line = max(0, point.y() - self._tops[section]) // self._tile.height() if self._wraps else 0
        col = min(max(point.x() // self._tile.width(), 0), self._columns - 1)
        end = [*self._starts, len(self.keys)][section + 1]
        return min(self._starts[section] + line * self._columns + col, end - 1)

    def _index_at(self, point: QPoint) -> int | None:
        index = self._index_near(QPoint(point))
        return index if index >= 0 and self.rect_of(index).contains(point) else None

    def _select(self, index: int, held: Modifiers) -> None:
        self._index = index
        if index >= 0:
            self.scroll_to(index)
        self.canvas.update()

    def _is_selected(self, index: int) -> bool:
        return index == self._index

    def _index_after(self, key: int) -> int | None:
        """Where a key leads, or None if it is not for moving."""
        here = max(self._index, 0)
        tile, page = self.rect_of(here), max(self.canvas.height(), self._tile.height())
        indices: dict[int, int] = {Key.Key_Left: here - 1, Key.Key_Right: self._index + 1}
        indices |= {Key.Key_Home: 0, Key.Key_End: len(self.keys)}
        line = tile.height() // 2 + self._heading + 1
        rises = {
            Key.Key_Up: line,
            Key.Key_Down: -line - 1,
            Key.Key_PageUp: page,
            Key.Key_PageDown: -page,
        }
        for each, rise in rises.items():
            indices[each] = self._index_near(tile.center() - QPoint(0, rise))
        return indices.get(key)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        if (index := self._index_after(event.key())) is not None:
            self.go_to(index, event.modifiers())
        elif event.key() in (Key.Key_Return, Key.Key_Enter, Key.Key_Space) and len(self.keys):
            self.go_to(self._index)
            self.opened.emit(self.current)
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and (index := self._index_at(event.pos())) is not None:
            self.go_to(index, event.modifiers())

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        self.mousePressEvent(event)
        if event and (index := self._index_at(event.pos())) is not None:
            self.opened.emit(int(self.keys[index]))

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        QApplication.sendEvent(self.bar, event)  # so that a plain wheel moves a row too

    def viewportEvent(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent) and (index := self._index_at(event.pos())) is not None:
            title = self.panel_of(int(self.keys[index])).description
            QToolTip.showText(event.globalPos(), plain_tooltip(title), self)
            return True
        return super().viewportEvent(event)

    def resizeEvent(self, event: QEvent | None) -> None:
        self._lay_out()
        if self._wraps and self._index >= 0:
            self.scroll_to(self._index)

    def changeEvent(self, event: QEvent | None) -> None:
        super().changeEvent(event)
        if event and event.type() == QEvent.Type.FontChange and self.isVisible():
            self._lay_out()

    def showEvent(self, event: QEvent | None) -> None:
        self._lay_out()

    def paintEvent(self, event: QEvent | None) -> None:
        display = Display.of(self)
        self._look = display.look
        if self._scaled_side() != self._laid_out_for:
            self._lay_out()
        with QPainter(self.canvas) as painter:
            if not len(self.keys):
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(self.canvas.rect(), Align.AlignCenter, self.empty)
                return
            self._pixels_left, seen = PIXELS_A_PAINT, self._indices_seen()
            if len(self._thumbnails) > KEPT_TILES + len(seen):
                kept = {*self.keys[seen].tolist()} & self._thumbnails.keys()
                self._thumbnails = {key: self._thumbnails[key] for key in kept}
            for index in seen:
                self._paint_tile(painter, index, display)
            if self._pixels_left <= 0:
                self.canvas.update()
            font = painter.font()
            font.setBold(True)
            painter.setFont(font)
            painter.setPen(self.palette().text().color())
            for index, text in self.headings.items():
                top = self.rect_of(index).top() - self._heading
                room = QRect(PADDING, top, self.canvas.width() - PADDING, self._heading - 1)
                write_line(painter, QRectF(room), text, Align.AlignLeft | Align.AlignBottom)

    def _indices_seen(self) -> range:
        view = self.canvas.rect()
        return range(self._index_near(view.topLeft()), self._index_near(view.bottomRight()) + 1)

    def _paint_tile(self, painter: QPainter, index: int, display: Display) -> None:
        tile, palette, is_selected = self.rect_of(index), self.palette(), self._is_selected(index)
        if (thumbnail := self._thumbnail(int(self.keys[index]), display)) is None:
            return
        if is_selected:
            painter.fillRect(tile, palette.highlight())
        if index == max(self._index, 0) and self.hasFocus():
            painter.setPen(palette.text().color())
            painter.drawRect(tile.adjusted(0, 0, -1, -1))
        painter.drawPixmap(tile.topLeft(), thumbnail)
        painter.setPen((palette.highlightedText() if is_selected else palette.text()).color())
        for count, line in enumerate(self.caption_at(index).split("\n", self.lines - 1), 1):
            room = tile.adjusted(2, 0, -2, -1 - (self.lines - count) * self._line)
            write_line(painter, QRectF(room), line, UNDER)

    def _thumbnail(self, key: int, display: Display) -> QPixmap | None:
        """The panel, centred on a transparent pixmap. Outlines may reach into the padding."""
        shown, pixmap = self._thumbnails.get(key, (None, None))
        if self._pixels_left <= 0:
            return pixmap
        size, density = self._tile - QSize(0, self.lines * self._line), self.devicePixelRatioF()
        panel, room = self.panel_of(key), QRectF(0, 0, size.width(), size.height())
        rect = fitted(panel, room.adjusted(PADDING, PADDING, -PADDING, -PADDING))
        original = display.original(panel, max(rect.width(), rect.height()) * density)
        if shown != (wanted := (size, density, self._look, original is None)):
            layers = len(panel.strokes) + (1 if panel.overlay is None else 2)
            self._pixels_left -= layers * max(prod(panel.pixels.shape[:2]), 64 * 64)
            pixmap = QPixmap(size * density)
            pixmap.setDevicePixelRatio(density)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setFont(self.font())
                picture = original or display.working_copy(panel)
                paint_panel(painter, panel, rect, picture, self._look.opacity / 100)
            self._thumbnails[key] = wanted, pixmap
        return pixmap
