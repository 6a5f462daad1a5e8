"""Painting out pixels on any large view, with the mouse or with the keys."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PyQt6.QtCore import QEvent, QObject, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QSpinBox, QWidget

from patchlens.core.arrays import Bools
from patchlens.core.prepare.mask import mask_from_rows, mask_to_rows, stroked
from patchlens.viewer.figures.colours import PINK
from patchlens.viewer.figures.panel import Outline
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Choice, button
from patchlens.viewer.window.widgets.layouts import holding, row
from patchlens.viewer.window.widgets.picture_view import ARROWS, PictureView

TOOLS = {
    "brush": ("Brush", "Hide pixels from every method."),
    "eraser": ("Eraser", "Take paint away again."),
}
SIZE_KEYS: dict[int, int] = {Qt.Key.Key_BracketLeft: -1, Qt.Key.Key_BracketRight: 1}


class Brush(QWidget):
    """Its tools open to the left of its button, so that the button stays under the pointer."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._views: list[PictureView] = []
        self._stretched: list[PictureView] = []
        self._painted: Bools | None = None  # the mask with the stroke that is under way
        self._point = (0.5, 0.5)  # in working pixels
        self.toggle = button(
            "Paint out",
            "Drag over a large picture to hide those pixels from every method. "
            "By keyboard, move with the arrows and paint with Space.",
            self._on_toggle_clicked,
            toggles=True,
        )
        self.tool = Choice(TOOLS)
        self.tool.set_value("brush")
        self.width_box = QSpinBox()
        self.width_box.setRange(1, 64)
        self.width_box.setValue(5)
        self.width_box.setPrefix("Size ")
        self.width_box.setToolTip("The width of brush and eraser, in working pixels ([ and ]).")
        unpaint = partial(session.change, "Clear paint", mask=())
        self.clear = button("Clear paint", "Let the methods see every pixel again.", unpaint)
        self._tools = holding(row(self.clear, self.tool, self.width_box, spacing=12))
        self._tools.hide()
        self.setLayout(row(self._tools, self.toggle, spacing=12))
        session.edited.connect(self._on_session_edited)

    def attach(self, *views: PictureView, is_stretched: bool = False) -> None:
        """is_stretched : they show whole pictures, at another size than the working one"""
        if is_stretched:
            self._stretched += views
        for view in views:
            self._views.append(view)
            view.installEventFilter(self)
            view.pressed.connect(partial(self._at_working_size, self._on_view_pressed, view))
            view.dragged.connect(partial(self._at_working_size, self._on_view_dragged, view))
            view.hovered.connect(partial(self._at_working_size, self._show_tip, view))
            view.released.connect(self._on_view_released)

    def put_away(self) -> None:
        self.toggle.setChecked(False)
        self._on_toggle_clicked()

    def eventFilter(self, view: QObject | None, event: QEvent | None) -> bool:
        if not (event and isinstance(view, PictureView) and self._can_paint(view)):
            return False
        if event.type() == QEvent.Type.Leave:
            view.set_marker(None)
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress):
            return False
        if event.key() == Qt.Key.Key_Space:
            self._on_view_pressed(view, *self._point)
            self._on_view_released()
        elif event.key() in SIZE_KEYS:
            self.width_box.stepBy(SIZE_KEYS[event.key()])
        elif event.key() in ARROWS and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            last = np.subtract(self._session.study.data.shape, 0.5)
            self._point = tuple(np.add(self._point, ARROWS[event.key()]).clip(0.5, last).tolist())
        else:
            return False
        self._show_tip(view, *self._point)
        return True

    def _can_paint(self, view: PictureView) -> bool:
        if not (view.panel and view.is_drawn_on):
            return False
        return view in self._stretched or self._pixel_size(view) == (1, 1)

    def _pixel_size(self, view: PictureView) -> tuple[float, float]:
        """The height and width of a working pixel, in the pixels of the view's panel."""
        assert view.panel is not None
        height, width = np.divide(view.panel.pixels.shape[:2], self._session.study.data.shape)
        return float(height), float(width)

    def _at_working_size(
        self,
        act: Callable[[PictureView, float, float], None],
        view: PictureView,
        y: float,
        x: float,
    ) -> None:
        if self._can_paint(view):
            height, width = self._pixel_size(view)
            act(view, y / height, x / width)

    def _show_tip(self, view: PictureView, row: float, col: float) -> None:
        self._point, side = (row, col), self.width_box.value()
        top, left = np.floor(np.subtract(self._point, (side - 1) / 2)).tolist()
        down, across = self._pixel_size(view)
        tip = Outline(top * down, left * across, side * down, side * across, PINK, bold=True)
        view.set_marker(tip)

    def _on_view_pressed(self, view: PictureView, row: float, col: float) -> None:
        shape = self._session.study.data.shape
        mask = mask_from_rows(self._session.project.mask, shape)
        self._painted, self._point = np.zeros(shape, bool) if mask is None else mask, (row, col)
        self._on_view_dragged(view, row, col)

    def _on_view_dragged(self, view: PictureView, row: float, col: float) -> None:
        if self._painted is not None and view.panel:
            stroke = self._point, (row, col), self.width_box.value()
            if self.tool.value() == "eraser":
                self._painted = ~stroked(~self._painted, *stroke)
            else:
                self._painted = stroked(self._painted, *stroke)
            self._point = row, col
            view.set_panel(replace(view.panel, mask=self._painted))

    def _on_view_released(self) -> None:
        if self._painted is not None:
            rows, self._painted = mask_to_rows(self._painted), None
            text = "Erase" if self.tool.value() == "eraser" else "Paint"
            self._session.change(text, mask=rows)

    def _on_toggle_clicked(self) -> None:
        is_active, shapes = self.toggle.isChecked(), Qt.CursorShape
        for view in self._views:
            view.is_drawn_on = is_active
            view.set_marker(None)
            view.setCursor(shapes.CrossCursor if is_active else shapes.ArrowCursor)
        self._tools.setVisible(is_active)
        if is_active:
            self._on_session_edited()

    def _on_session_edited(self) -> None:
        self.clear.setEnabled(bool(self._session.project.mask))
