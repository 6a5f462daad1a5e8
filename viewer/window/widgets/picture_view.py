"""One large picture, with its title, overlays and colour bar."""

from dataclasses import replace

from PyQt6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QMouseEvent, QPainter, QPaintEvent, QStatusTipEvent
from PyQt6.QtWidgets import QApplication, QSizePolicy, QWidget

from patchlens.viewer.figures.panel import Outline, Panel, Scale
from patchlens.viewer.window.widgets.controls import plain_tooltip, small
from patchlens.viewer.window.widgets.painting import fitted, paint_panel, to_image

MARGIN, BAR_HEIGHT, WIDEST_BAR = 3, 7, 420
NARROW = 260  # below this width, text is smaller


class PictureView(QWidget):
    """Its signals give places as (row, col) in the picture's pixels, with fractions."""

    pressed = pyqtSignal(float, float)  # inside the picture
    dragged = pyqtSignal(float, float)  # anywhere, after a press inside
    released = pyqtSignal()

    def __init__(self, empty: str = "") -> None:
        super().__init__()
        self.panel: Panel | None = None
        self._empty = empty
        self._dragging = False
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
        self.panel, self._empty = panel, empty
        self.setAccessibleName(panel.title if panel else self._empty)
        self.update()

    def set_marker(self, marker: Outline | None) -> None:
        """An outline that belongs to a tool, and stays when the panel changes."""
        self._marker = marker
        self.update()

    def point_of(self, row: float, col: float) -> QPointF:
        """Where a place in the picture lies in the widget."""
        assert self.panel is not None
        place = self._place(self.panel)
        return place.topLeft() + QPointF(col, row) * place.width() / self.panel.pixels.shape[1]

    def _place(self, panel: Panel) -> QRectF:
        line = self.fontMetrics().height()
        # The room for a colour bar is always kept, so that views side by side are the same size.
        top, bottom = line + MARGIN, 3 * MARGIN + BAR_HEIGHT + line
        return fitted(panel, QRectF(self.rect()).adjusted(MARGIN, top, -MARGIN, -bottom))

    def _under(self, event: QMouseEvent | None) -> tuple[float, float, bool]:
        """The row and column under the pointer, and whether they are inside the picture."""
        if event is None or self.panel is None:
            return 0, 0, False
        place = self._place(self.panel)
        height, width = self.panel.pixels.shape[:2]
        point = (event.position() - place.topLeft()) * width / place.width()
        return point.y(), point.x(), 0 <= point.y() < height and 0 <= point.x() < width

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            if self.panel is None:
                painter.setPen(self.palette().placeholderText().color())
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(12, 0, -12, 0), flags, self._empty)
                return
            place = self._place(self.panel)
            outlines = (*self.panel.outlines, *filter(None, [self._marker]))
            paint_panel(painter, replace(self.panel, outlines=outlines), place)
            painter.setPen(
                self.palette().highlight().color()
                if self.hasFocus()
                else self.palette().mid().color()
            )
            painter.drawRect(place.adjusted(-1, -1, 0, 0))
            painter.setPen(self.palette().text().color())
            if self.width() < NARROW:
                painter.setFont(small(self.font()))
            line = self.fontMetrics().height()
            title = QRectF(0, place.top() - line - MARGIN, self.width(), line)
            self._write(painter, title, self.panel.title, Qt.AlignmentFlag.AlignHCenter)
            if self.panel.scale:
                self._paint_scale(painter, self.panel.scale, place.bottom() + 2 * MARGIN)

    def _paint_scale(self, painter: QPainter, scale: Scale, top: float) -> None:
        width = min(self.width() - 2 * MARGIN, WIDEST_BAR)
        bar = QRectF((self.width() - width) / 2, top, width, BAR_HEIGHT)
        painter.drawImage(bar, to_image(scale.ramp[None]))
        words = QRectF(bar.left(), bar.bottom() + 1, width, self.fontMetrics().height())
        taken = (width + self.fontMetrics().horizontalAdvance(scale.middle)) / 2 + MARGIN
        self._write(painter, words.adjusted(0, 0, -taken, 0), scale.low, Qt.AlignmentFlag.AlignLeft)
        self._write(painter, words, scale.middle, Qt.AlignmentFlag.AlignHCenter)
        self._write(
            painter, words.adjusted(taken, 0, 0, 0), scale.high, Qt.AlignmentFlag.AlignRight
        )

    def _write(self, painter: QPainter, room: QRectF, text: str, side: Qt.AlignmentFlag) -> None:
        short = painter.fontMetrics().elidedText(
            text, Qt.TextElideMode.ElideRight, int(room.width())
        )
        # In some fonts an underscore hangs below the line.
        painter.drawText(room, side | Qt.TextFlag.TextDontClip, short)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        row, col, inside = self._under(event)
        if inside and event and event.button() == Qt.MouseButton.LeftButton:
            self._dragging = True
            self.pressed.emit(row, col)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        row, col, inside = self._under(event)
        if self._dragging and self.panel:
            self.dragged.emit(row, col)
        self.setToolTip(plain_tooltip(self.panel.title) if self.panel and not inside else "")
        self._read_out(self._describe(int(row), int(col)) if inside else "")

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if self._dragging:
            self._dragging = False
            self.released.emit()

    def leaveEvent(self, event: QEvent | None) -> None:
        self._read_out("")

    def _describe(self, row: int, col: int) -> str:
        assert self.panel is not None
        place = f"row {row}, column {col}"
        values = self.panel.values
        return place if values is None else f"{place}: {values[row, col]:.4g}"

    def _read_out(self, text: str) -> None:
        QApplication.sendEvent(self, QStatusTipEvent(text))
