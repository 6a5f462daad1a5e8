"""Thumbnails in a row, or wrapped into a grid. Only those on screen are ever made."""

from collections.abc import Callable, Sequence
from typing import Any

from PyQt6.QtCore import QItemSelectionModel, QModelIndex, QRectF, QSize, Qt, pyqtSignal
from PyQt6.QtGui import (
    QHelpEvent,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QStandardItem,
    QStandardItemModel,
)
from PyQt6.QtWidgets import (
    QFrame,
    QListView,
    QScrollBar,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
)

from patchlens.core.arrays import Shape
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.window.theme import SCROLL_STYLE, SCROLL_WIDTH
from patchlens.viewer.window.widgets.controls import plain_tooltip, small
from patchlens.viewer.window.widgets.painting import fitted, paint_panel

PADDING = 3


class Strip(QListView):
    """Each tile has a whole number as its key, such as a picture's row. Text makes a heading."""

    picked = pyqtSignal(int)  # by a click or a key, never by `set_current`

    def __init__(
        self, tip: str, side: int = 52, wrap: bool = False, empty: str = "", letters: int = 9
    ) -> None:
        """side : the height of a thumbnail
        letters : of a caption, which a tile is at least wide enough for
        """
        super().__init__()
        self.tiles: Sequence[int | str] = ()
        self.panel_of: Callable[[int], Panel]
        self.empty = empty
        self._side, self._picture = side, QSize(side, side)
        self._model = QStandardItemModel(0, 1, self)
        self.setModel(self._model)
        self.setItemDelegate(_TileDelegate(self))
        self.setAccessibleName(tip)
        self.setToolTip(tip)
        self.setFont(small(self.font()))
        self._narrowest = letters * self.fontMetrics().averageCharWidth()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(wrap)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setBatchSize(2000)
        for bar in self.findChildren(QScrollBar):
            bar.setStyleSheet(SCROLL_STYLE)
        if wrap:
            self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        else:
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setFixedHeight(self.tile_size().height() + SCROLL_WIDTH)
        self.pressed.connect(self._pick)

    def set_tiles(
        self, tiles: Sequence[int | str], panel_of: Callable[[int], Panel], shape: Shape
    ) -> None:
        """Show `panel_of(key)` for each key. With the same tiles, the scroll and selection stay."""
        self.panel_of = panel_of
        picture = QSize(shape[1], shape[0]).scaled(
            2 * self._side, self._side, Qt.AspectRatioMode.KeepAspectRatio
        )
        if tiles != self.tiles or picture != self._picture:
            self.tiles, self._picture = tiles, picture
            self._rebuild()
        self._repaint()

    def _rebuild(self) -> None:
        # Headings differ in size from tiles, which only a short list can afford.
        has_headings = bool(self.tiles) and isinstance(self.tiles[0], str)
        is_long = len(self.tiles) > self.batchSize()
        self.setUniformItemSizes(not has_headings)
        self.setLayoutMode(self.LayoutMode.Batched if is_long else self.LayoutMode.SinglePass)
        self._model.setRowCount(0)
        self._model.setRowCount(len(self.tiles))
        for place, tile in enumerate(self.tiles if has_headings else ()):
            if isinstance(tile, str):
                heading = QStandardItem(tile)
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
                self._model.setItem(place, heading)

    def set_current(self, key: int | None) -> None:
        """Highlight the tile with this key, or none if the strip has no such tile."""
        index = QModelIndex() if key not in self.tiles else self.index_of(key)
        if (selection := self.selectionModel()) and index not in selection.selectedIndexes()[:1]:
            selection.setCurrentIndex(index, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def index_of(self, key: int | None) -> QModelIndex:
        return self._model.index(self.tiles.index(key), 0)

    def selected_keys(self) -> list[int]:
        selection = self.selectionModel()
        spans = selection.selection() if selection else ()
        places = {place for span in spans for place in range(span.top(), span.bottom() + 1)}  # type: ignore[union-attr]
        return [tile for place in sorted(places) if isinstance(tile := self.tiles[place], int)]

    def tile_size(self) -> QSize:
        width = max(self._picture.width(), self._narrowest) + 2 * PADDING
        height = self._picture.height() if self.isWrapping() else self._side
        return QSize(width, height + 2 * PADDING + self.fontMetrics().height())

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        before = self.currentIndex()
        super().keyPressEvent(event)
        opens = event and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)
        if opens or self.currentIndex() != before:
            self._pick(self.currentIndex())

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._repaint()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        if not self.tiles and (viewport := self.viewport()):
            with QPainter(viewport) as painter:
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(viewport.rect(), Qt.AlignmentFlag.AlignCenter, self.empty)

    def _pick(self, index: QModelIndex) -> None:
        if index.isValid() and isinstance(key := self.tiles[index.row()], int):
            self.picked.emit(key)

    def _repaint(self) -> None:
        if viewport := self.viewport():
            viewport.update()


class _TileDelegate(QStyledItemDelegate):
    def __init__(self, strip: Strip) -> None:
        super().__init__(strip)
        self._strip = strip

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        viewport = self._strip.viewport()
        if viewport and isinstance(self._strip.tiles[index.row()], str):
            return QSize(viewport.width() - 2, option.fontMetrics.height() + 10)
        return self._strip.tile_size()

    def paint(
        self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex
    ) -> None:
        assert painter is not None
        tile = self._strip.tiles[index.row()]
        room = QRectF(option.rect).adjusted(PADDING, PADDING, -PADDING, -1)
        painter.save()
        painter.setPen(self._strip.palette().text().color())
        if isinstance(tile, str):
            font = painter.font()
            font.setBold(True)
            painter.setFont(font)
            text, side = tile, Qt.AlignmentFlag.AlignLeft
        else:
            if option.state & QStyle.StateFlag.State_Selected:
                painter.fillRect(option.rect, option.palette.highlight())
                painter.setPen(option.palette.highlightedText().color())
            if option.state & QStyle.StateFlag.State_HasFocus:
                painter.drawRect(option.rect.adjusted(0, 0, -1, -1))
            panel = self._strip.panel_of(tile)
            picture = room.adjusted(0, 0, 0, -option.fontMetrics.height() - PADDING + 1)
            paint_panel(painter, panel, fitted(panel, picture))
            text, side = panel.caption, Qt.AlignmentFlag.AlignHCenter
        room.adjust(-2, 0, 2, 0)
        short = painter.fontMetrics().elidedText(
            text, Qt.TextElideMode.ElideMiddle, int(room.width())
        )
        painter.drawText(room, side | Qt.AlignmentFlag.AlignBottom, short)
        painter.restore()

    def helpEvent(
        self, event: QHelpEvent | None, view: Any, option: QStyleOptionViewItem, index: QModelIndex
    ) -> bool:
        if event is None or not index.isValid():
            return False
        tile = self._strip.tiles[index.row()]
        text = tile if isinstance(tile, str) else self._strip.panel_of(tile).title
        QToolTip.showText(event.globalPos(), plain_tooltip(text), view)
        return True
