"""A photo with a box that is drawn, moved, resized and turned by mouse or keyboard."""

from cmath import phase, rect
from collections.abc import Callable
from functools import partial
from math import degrees, radians

from PyQt6.QtCore import QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent

from patchlens.core.arrays import Shape
from patchlens.core.prepare.box import Box, rounded
from patchlens.viewer.figures.colours import HALO, YELLOW
from patchlens.viewer.figures.panel import Outline, Panel
from patchlens.viewer.window.widgets.picture_view import PictureView

HANDLE, REACH = 4, 9  # screen pixels: half a handle's side, and how near a press must be
SMALLEST = 2  # pixels of the photo
KEY_STEPS = 400  # presses of an arrow to cross the photo
KEY_ZOOM = 1.02
CORNERS = (-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)
TOP = -1j
Key = Qt.Key
ARROWS: dict[int, complex] = {Key.Key_Left: -1, Key.Key_Right: 1, Key.Key_Up: -1j, Key.Key_Down: 1j}
ZOOMS: dict[int, float] = {
    Key.Key_Plus: KEY_ZOOM,
    Key.Key_Equal: KEY_ZOOM,
    Key.Key_Minus: 1 / KEY_ZOOM,
}
TURNS: dict[int, float] = {Key.Key_L: -1, Key.Key_R: 1}


class BoxView(PictureView):
    """Points and sizes are complex numbers, x + iy, in the pixels of the original."""

    edited = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.box: Box | None = None
        self.aspect: float | None = None  # height over width, kept unless Shift is held
        self._original = 1 + 1j
        self._drag: Callable[[complex], Box] | None = None
        self._start, self._is_free = QPointF(), False

    def show_photo(self, panel: Panel, shape: Shape) -> None:
        """shape : of the original"""
        self._original = complex(shape[1], shape[0])
        self.set_panel(panel)

    def set_box(self, box: Box | None) -> None:
        self.box, self._drag = box, None
        self._mark()

    def screen_point(self, point: complex) -> QPointF:
        return self.point_of(point.imag * self._shrink.imag, point.real * self._shrink.real)

    @property
    def _shrink(self) -> complex:
        height, width = self.panel.pixels.shape[:2] if self.panel else (1, 1)
        return complex(width / self._original.real, height / self._original.imag)

    def _point(self, event: QMouseEvent) -> complex:
        row, col, _ = self._under(event)
        return complex(col / self._shrink.real, row / self._shrink.imag)

    def _describe(self, row: int, col: int) -> str:
        return f"x {col / self._shrink.real:.0f}, y {row / self._shrink.imag:.0f}"

    def _mark(self) -> None:
        box, across, down = self.box, self._shrink.real, self._shrink.imag
        sides = box and (box.y * down, box.x * across, box.height * down, box.width * across)
        self.set_marker(Outline(*sides, YELLOW, angle=box.angle) if box and sides else None)

    def _change(self, box: Box) -> None:
        """The centre stays on the photo, so that there is always something to cut."""
        centre = _spot(box, 0)
        self.box = rounded(_box(self._inside(centre), complex(box.width, box.height), box.angle))
        self._mark()
        self.edited.emit()

    def _inside(self, point: complex) -> complex:
        far = self._original
        return complex(min(max(point.real, 0), far.real), min(max(point.imag, 0), far.imag))

    def _spanning(self, fixed: complex, angle: float, point: complex) -> Box:
        """The box with opposite corners at `fixed` and `point`."""
        heading = rect(1, radians(angle))
        span = (self._inside(point) - fixed) / heading
        width, height = abs(span.real), abs(span.imag)
        if self.aspect and not self._is_free:
            width = (width + height) / (1 + self.aspect)
            height = width * self.aspect
        span = complex(width if span.real > 0 else -width, height if span.imag > 0 else -height)
        return _box(fixed + span / 2 * heading, complex(width, height), angle)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if not (event and self.panel and event.button() == Qt.MouseButton.LeftButton):
            return
        start, self._start = self._point(event), event.position()
        box = None if event.modifiers() & Qt.KeyboardModifier.ControlModifier else self.box
        self._drag = partial(self._spanning, self._inside(start), 0.0)
        if box is None:
            return
        centre, size = _spot(box, 0), complex(box.width, box.height)
        offset = (start - centre) / rect(1, radians(box.angle))
        handle = min((*CORNERS, TOP), key=lambda each: abs(_spot(box, each) - start))
        is_on_handle = (
            self.screen_point(_spot(box, handle)) - self._start
        ).manhattanLength() <= REACH
        if is_on_handle and handle == TOP:
            self._drag = lambda to: _box(centre, size, degrees(phase((to - centre) / TOP)))
        elif is_on_handle:
            self._drag = partial(self._spanning, _spot(box, -handle), box.angle)
        elif abs(offset.real) < box.width / 2 and abs(offset.imag) < box.height / 2:
            self._drag = lambda to: _box(centre + to - start, size, box.angle)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        super().mouseMoveEvent(event)
        if not (event and self._drag and self.panel):
            return
        # A click with an unsteady hand must not replace the box by a speck.
        if self._start.isNull() or (event.position() - self._start).manhattanLength() > HANDLE:
            self._start = QPointF()
            self._is_free = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._change(self._drag(self._point(event)))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        self._drag = None

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        key, far = event.key(), self._original
        if self.panel is None or key not in ARROWS.keys() | ZOOMS.keys() | TURNS.keys():
            event.ignore()
        elif self.box is None:
            side = min(far.real, far.imag / (self.aspect or 1)) / 2
            self._change(_box(far / 2, complex(side, side * (self.aspect or 1)), 0))
        else:
            box, held = self.box, event.modifiers()
            step = ARROWS.get(key, 0) * max(1, round(max(far.real, far.imag) / KEY_STEPS))
            step *= 10 if held & Qt.KeyboardModifier.ControlModifier else 1
            shift, growth = (0, step) if held & Qt.KeyboardModifier.ShiftModifier else (step, 0)
            size = complex(box.width, box.height) * ZOOMS.get(key, 1) + growth
            if abs(size) < max(2 * abs(far), abs(complex(box.width, box.height))):
                self._change(_box(_spot(box, 0) + shift, size, box.angle + TURNS.get(key, 0)))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        if self.panel is None or self.box is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(HALO))
            painter.setBrush(QColor(YELLOW))
            half = QPointF(HANDLE, HANDLE)
            for corner in CORNERS:
                point = self.screen_point(_spot(self.box, corner))
                painter.drawRect(QRectF(point - half, point + half))
            painter.drawEllipse(self.screen_point(_spot(self.box, TOP)), HANDLE + 1, HANDLE + 1)


def _spot(box: Box, anchor: complex) -> complex:
    """A point of the box, where 0 is its centre and 1 + 1j its bottom right corner."""
    offset = complex(anchor.real * box.width, anchor.imag * box.height) / 2
    centre = complex(box.x + box.width / 2, box.y + box.height / 2)
    return centre + offset * rect(1, radians(box.angle))


def _box(centre: complex, size: complex, angle: float) -> Box:
    width, height = max(size.real, SMALLEST), max(size.imag, SMALLEST)
    return Box(centre.real - width / 2, centre.imag - height / 2, width, height, angle)
