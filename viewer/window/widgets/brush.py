"""Painting out pixels on any large view, with the mouse or with the keys."""

from dataclasses import replace
from functools import partial

import numpy as np
from PyQt6.QtCore import QEvent, QObject, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QSpinBox, QWidget

from patchlens.core.arrays import Bools
from patchlens.core.prepare.mask import mask_from_rows, mask_to_rows, stroked
from patchlens.viewer.figures.colours import PINK
from patchlens.viewer.figures.panel import Outline, as_rgb
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import button, row
from patchlens.viewer.window.widgets.picture_view import PictureView

MOVES = {
    Qt.Key.Key_Up.value: (-1, 0),
    Qt.Key.Key_Down.value: (1, 0),
    Qt.Key.Key_Left.value: (0, -1),
    Qt.Key.Key_Right.value: (0, 1),
}


class Brush(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._views: list[PictureView] = []
        self._wet: Bools | None = None  # the mask with the stroke that is under way
        self._place = (0.5, 0.5)
        self.toggle = button(
            "Paint out",
            "Drag over a large picture to hide those pixels from both methods. "
            "By keyboard, move with the arrows and paint with Space.",
            self._on_toggle_clicked,
            toggles=True,
        )
        self.width_box = QSpinBox()
        self.width_box.setRange(1, 64)
        self.width_box.setValue(5)
        self.width_box.setSuffix(" px")
        self.width_box.setToolTip("The width of the brush.")
        self.clear = button("Clear paint", "Let the methods see every pixel again.", self._clear)
        self.setLayout(row(self.toggle, self.width_box, self.clear))
        session.edited.connect(self._refresh)
        self._refresh()

    @property
    def is_active(self) -> bool:
        return self.toggle.isChecked()

    def attach(self, *views: PictureView) -> None:
        for view in views:
            self._views.append(view)
            view.installEventFilter(self)
            view.pressed.connect(partial(self._on_view_pressed, view))
            view.dragged.connect(partial(self._on_view_dragged, view))
            view.released.connect(self._on_view_released)

    def eventFilter(self, view: QObject | None, event: QEvent | None) -> bool:
        is_key = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if not (is_key and isinstance(view, PictureView) and self._can_paint(view)):
            return False
        assert isinstance(event, QKeyEvent)
        if event.key() == Qt.Key.Key_Space:
            self._on_view_pressed(view, *self._place)
            self._on_view_released()
        elif event.key() in MOVES:
            last = np.subtract(self._session.study.data.shape, 0.5)
            self._place = tuple(np.add(self._place, MOVES[event.key()]).clip(0.5, last).tolist())
            width = self.width_box.value()
            top, left = (each - width / 2 for each in self._place)
            view.set_marker(Outline(top, left, width, width, PINK, bold=True))
        else:
            return False
        return True

    def _can_paint(self, view: PictureView) -> bool:
        shape = self._session.study.data.shape
        return self.is_active and view.panel is not None and view.panel.pixels.shape[:2] == shape

    def _on_view_pressed(self, view: PictureView, row: float, col: float) -> None:
        if self._can_paint(view):
            shape = self._session.study.data.shape
            mask = mask_from_rows(self._session.project.mask, shape)
            self._wet, self._place = np.zeros(shape, bool) if mask is None else mask, (row, col)
            self._on_view_dragged(view, row, col)

    def _on_view_dragged(self, view: PictureView, row: float, col: float) -> None:
        if self._wet is not None and view.panel and view.panel.pixels.shape[:2] == self._wet.shape:
            self._wet = stroked(self._wet, self._place, (row, col), self.width_box.value())
            self._place = row, col
            view.set_panel(replace(view.panel, pixels=as_rgb(view.panel.pixels, self._wet)))

    def _on_view_released(self) -> None:
        if self._wet is not None:
            rows, self._wet = mask_to_rows(self._wet), None
            self._session.edit("Paint", replace(self._session.project, mask=rows))

    def _clear(self) -> None:
        self._session.edit("Clear paint", replace(self._session.project, mask=()))

    def _on_toggle_clicked(self) -> None:
        for view in self._views:
            view.set_marker(None)
            view.setCursor(
                Qt.CursorShape.CrossCursor if self.is_active else Qt.CursorShape.ArrowCursor
            )
        self._refresh()

    def _refresh(self) -> None:
        self.width_box.setVisible(self.is_active)
        self.clear.setVisible(bool(self._session.project.mask))
