"""One large picture, with its title, overlays and colour bar. The wheel zooms and a drag pans."""

from typing import NamedTuple

from PyQt6.QtCore import QEvent, QPointF, QRectF, QSize, QSizeF, Qt, pyqtSignal
from PyQt6.QtGui import (
    QColor,
    QFontMetrics,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QStatusTipEvent,
    QWheelEvent,
)
from PyQt6.QtWidgets import QApplication, QBoxLayout, QSizePolicy, QWidget

from patchlens.viewer.figures.colours import NEUTRAL
from patchlens.viewer.figures.panel import Outline, Panel, Scale
from patchlens.viewer.window.widgets import layouts
from patchlens.viewer.window.widgets.controls import plain_tooltip, small
from patchlens.viewer.window.widgets.display import Display
from patchlens.viewer.window.widgets.painting import (
    fitted,
    paint_outline,
    paint_panel,
    to_image,
    write_line,
    write_lines,
)

MARGIN, BAR_HEIGHT, WIDEST_BAR = 3, 6, 420
STRIP = 3  # width over height, above which pictures are larger one above the other
NARROW = 260  # below this width, text is smaller
ZOOM_STEP, LARGEST_ZOOM = 1.25, 32
Key = Qt.Key
Align = Qt.AlignmentFlag
ZOOM_KEYS: dict[int, float] = {
    Key.Key_Plus: ZOOM_STEP,
    Key.Key_Equal: ZOOM_STEP,
    Key.Key_Minus: 1 / ZOOM_STEP,
    Key.Key_0: 1 / LARGEST_ZOOM,
}
ARROWS: dict[int, tuple[int, int]] = {  # rows and columns
    Key.Key_Up: (-1, 0),
    Key.Key_Down: (1, 0),
    Key.Key_Left: (0, -1),
    Key.Key_Right: (0, 1),
}


class Zoom(NamedTuple):
    factor: float = 1.0
    left: float = 0.0  # of the part that is seen, as fractions of the picture
    top: float = 0.0


class PictureView(QWidget):
    """Its signals give points as (row, col) in the picture's pixels, with fractions."""

    pressed = pyqtSignal(float, float)  # inside the picture
    dragged = pyqtSignal(float, float)  # anywhere, after a press inside
    released = pyqtSignal()
    clicked = pyqtSignal(float, float)  # pressed and released, but not while drawing or panning
    hovered = pyqtSignal(float, float)
    shown = pyqtSignal(float)  # a new picture's width over its height

    def __init__(self) -> None:
        super().__init__()
        self.panel: Panel | None = None
        self.zoom = Zoom()
        self.is_drawn_on = False  # while true, the left button paints and does not pan
        self._linked = [self]
        self._empty = ""
        self._words_width = 0  # of the words under the colour bar, on one line
        self._pointer: QPointF | None = None  # while it is over the widget
        self._is_pressed = self._has_panned = False
        self._grip: QPointF | None = None  # the pointer's last position during a drag that pans
        self._marker: Outline | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(90, 110)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(200, 200)

    def set_panel(self, panel: Panel | None, empty: str = "") -> None:
        """empty : what to say when there is no panel"""
        if panel and panel is self.panel:
            return
        if panel is None or (self.panel and panel.pixels.shape != self.panel.pixels.shape):
            self.zoom = Zoom()
        self.panel, self._empty = panel, empty
        self.setAccessibleName(panel.description if panel else self._empty)
        before, self._words_width = self._words_width, 0
        if panel and panel.scale:
            low, middle, high = map(
                QFontMetrics(small(self.font())).horizontalAdvance, _words(panel.scale)
            )
            self._words_width = 2 * max(low, high) + middle + 6 * MARGIN
        for view in self._linked if self._words_width != before else [self]:
            view.update()
        if panel:
            self.shown.emit(panel.pixels.shape[1] / panel.pixels.shape[0])
        self._read_out()

    def set_marker(self, marker: Outline | None) -> None:
        """An outline that belongs to a tool, and stays when the panel changes."""
        self._marker = marker
        self.update()

    def zoom_with(self, *others: "PictureView") -> None:
        """From now on, all these views show the same part of their pictures."""
        self._linked += others
        for other in others:
            other._linked = self._linked

    def point_of(self, row: float, col: float) -> QPointF:
        """Where a point of the picture lies in the widget."""
        assert self.panel is not None
        rect = self._zoomed(self.panel)
        return rect.topLeft() + QPointF(col, row) * rect.width() / self.panel.pixels.shape[1]

    def _frame(self, panel: Panel) -> QRectF:
        """The rectangle of the widget that shows the picture."""
        line = self.fontMetrics().height()
        # The room for a colour bar is always kept, so that views side by side are the same size.
        lines = 2 if any(each._words_width > each.width() for each in self._linked) else 1
        top, bottom = line + MARGIN, 3 * MARGIN + BAR_HEIGHT + lines * line
        return fitted(panel, QRectF(self.rect()).adjusted(MARGIN, top, -MARGIN, -bottom))

    def _zoomed(self, panel: Panel) -> QRectF:
        """Where the whole picture lies, of which the frame shows a part."""
        frame, (factor, left, top) = self._frame(panel), self.zoom
        size = frame.size() * factor
        return QRectF(frame.topLeft() - QPointF(left * size.width(), top * size.height()), size)

    def _change_zoom(self, by: float, about: QPointF, shift: QPointF | None = None) -> None:
        """Magnify about a point of the widget, and then move the picture by `shift`."""
        assert self.panel is not None
        frame, rect = self._frame(self.panel), self._zoomed(self.panel)
        factor = min(max(self.zoom.factor * by, 1), LARGEST_ZOOM)
        corner = about + (rect.topLeft() - about) * factor / self.zoom.factor
        hidden = (frame.topLeft() - corner - (shift or QPointF())) / factor
        left, top = (
            min(max(each, 0), 1 - 1 / factor)
            for each in (hidden.x() / frame.width(), hidden.y() / frame.height())
        )
        for view in self._linked:
            view.zoom = Zoom(factor, left, top)
            view.update()
            view._read_out()

    def _under(self, event: QMouseEvent | None) -> tuple[float, float, bool]:
        return self._at(event.position()) if event else (0, 0, False)

    def _at(self, position: QPointF) -> tuple[float, float, bool]:
        """The row and column at a point of the widget, and whether they are inside the picture."""
        if self.panel is None:
            return 0, 0, False
        rect, (height, width) = self._zoomed(self.panel), self.panel.pixels.shape[:2]
        point = (position - rect.topLeft()) * width / rect.width()
        is_seen = self._frame(self.panel).contains(position)
        return point.y(), point.x(), is_seen and point.y() < height and point.x() < width

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            if self.panel is None:
                painter.setPen(self.palette().placeholderText().color())
                flags = Align.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(12, 0, -12, 0), flags, self._empty)
                return
            frame, palette = self._frame(self.panel), self.palette()
            painter.setPen((palette.highlight() if self.hasFocus() else palette.mid()).color())
            painter.drawRect(frame.adjusted(-1, -1, 0, 0))
            self._paint_picture(painter, self.panel, frame)
            painter.setPen(palette.text().color())
            if self.width() < NARROW:
                painter.setFont(small(self.font()))
            line, factor = self.fontMetrics().height(), self.zoom.factor
            title = self.panel.description + (f" · ×{factor:.2g}" if factor > 1 else "")
            room = QRectF(0, frame.top() - line - MARGIN, self.width(), line)
            write_line(painter, room, title, Align.AlignHCenter)
            self._paint_channel_names(painter, self.panel, frame)
            if self.panel.scale:
                self._paint_scale(painter, self.panel.scale, frame)

    def _paint_picture(self, painter: QPainter, panel: Panel, frame: QRectF) -> None:
        display, rect = Display.of(self), self._zoomed(panel)
        side = max(rect.width(), rect.height()) * self.devicePixelRatioF()
        picture = display.original(panel, side) or display.working_copy(panel)
        painter.save()
        painter.setClipRect(frame, Qt.ClipOperation(self.zoom.factor > 1))
        paint_panel(painter, panel, rect, picture, display.look.opacity / 100)
        if self._marker:
            painter.translate(rect.topLeft())
            paint_outline(painter, self._marker, rect.width() / panel.pixels.shape[1])
        painter.restore()

    def _paint_channel_names(self, painter: QPainter, panel: Panel, frame: QRectF) -> None:
        """In the top left corner of each of the images that stand side by side."""
        for index, name in enumerate(panel.channels if self.zoom.factor == 1 else ()):
            corner = frame.topLeft() + QPointF(index * frame.width() / len(panel.channels), 0)
            metrics = painter.fontMetrics()
            tag = QRectF(corner, QSizeF(metrics.horizontalAdvance(name) + 8, metrics.height()))
            painter.fillRect(tag, self.palette().base())
            painter.drawText(tag, Align.AlignCenter, name)

    def _paint_scale(self, painter: QPainter, scale: Scale, frame: QRectF) -> None:
        painter.setFont(small(self.font()))
        painter.setPen(self.palette().placeholderText().color())
        width = min(self.width() - 2 * MARGIN, max(frame.width(), NARROW), WIDEST_BAR)
        bar = QRectF((self.width() - width) / 2, frame.bottom() + 2 * MARGIN, width, BAR_HEIGHT)
        painter.fillRect(bar, QColor(NEUTRAL))
        if scale.ramp.shape[1] == 4:  # an overlay's bar fades with it
            painter.setOpacity(Display.of(self).look.opacity / 100)
        painter.drawImage(bar, to_image(scale.ramp[None]))
        painter.setOpacity(1)
        low, middle, high = _words(scale)
        # Long words may reach beyond the bar, and wrap if the view is too narrow for them.
        width = min(max(width, self._words_width), self.width())
        words = QRectF((self.width() - width) / 2, bar.bottom() + 1, width, self.height())
        taken = (width + painter.fontMetrics().horizontalAdvance(middle)) / 2 + MARGIN
        write_line(painter, words, middle, Align.AlignHCenter)
        write_lines(painter, words.adjusted(0, 0, -taken, 0), low, Align.AlignLeft)
        write_lines(painter, words.adjusted(taken, 0, 0, 0), high, Align.AlignRight)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        row, col, inside = self._under(event)
        if not (inside and event):
            return
        self._is_pressed, self._has_panned = event.button() == Qt.MouseButton.LeftButton, False
        if self.zoom.factor > 1 and not (self._is_pressed and self.is_drawn_on):
            self._grip = event.position()
        if self._is_pressed:
            self.pressed.emit(row, col)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        row, col, inside = self._under(event)
        if event and self.panel and self._grip is not None:
            shift = event.position() - self._grip
            if self._has_panned or shift.manhattanLength() > MARGIN:
                self._grip, self._has_panned = event.position(), True
                self._change_zoom(1, self._grip, shift)
        elif self._is_pressed and self.panel:
            self.dragged.emit(row, col)
        if inside:
            self.hovered.emit(row, col)
        self.setToolTip(plain_tooltip(self.panel.description) if self.panel and not inside else "")
        self._pointer = event.position() if event else None
        self._read_out()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        was_pressed, self._is_pressed, self._grip = self._is_pressed, False, None
        row, col, inside = self._under(event)
        if was_pressed:
            self.released.emit()
            if inside and not (self._has_panned or self.is_drawn_on):
                self.clicked.emit(row, col)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event and self.panel:
            self._change_zoom(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        key, is_shifted = event.key(), event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if self.panel and key in ZOOM_KEYS:
            self._change_zoom(ZOOM_KEYS[key], self._frame(self.panel).center())
        elif self.panel and key in ARROWS and is_shifted:
            down, across = ARROWS[key]
            self._change_zoom(1, QPointF(), QPointF(across, down) * -self.width() / 8)
        else:
            event.ignore()

    def leaveEvent(self, event: QEvent | None) -> None:
        self._pointer = None
        QApplication.sendEvent(self, QStatusTipEvent(""))

    def _describe(self, row: int, col: int) -> str:
        assert self.panel is not None
        where, values = f"row {row}, column {col}", self.panel.values
        return where if values is None else f"{where}: {values[row, col]:.4g}"

    def _read_out(self) -> None:
        """Tell the status bar what lies under the pointer, if that is over this view."""
        if self._pointer is not None:
            row, col, inside = self._at(self._pointer)
            text = self._describe(int(row), int(col)) if inside else ""
            QApplication.sendEvent(self, QStatusTipEvent(text))


def side_by_side(*views: PictureView) -> QBoxLayout:
    """A row, which becomes a column for pictures that are long strips."""
    box, ways = layouts.row(*views), QBoxLayout.Direction
    for view in views:
        view.shown.connect(
            lambda ratio: box.setDirection(ways.TopToBottom if ratio > STRIP else ways.LeftToRight)
        )
    return box


def _words(scale: Scale) -> tuple[str, str, str]:
    """At the left end of its bar, in the middle and at the right end."""
    return scale.ends[0], scale.middle if scale.limit is None else "0", scale.ends[1]
