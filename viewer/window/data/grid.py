"""Thumbnails of which any number can be selected."""

from collections.abc import Callable, Mapping

import numpy as np
from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QKeyEvent, QKeySequence, QMouseEvent

from patchlens.core.arrays import Ints, Shape
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.window.widgets.strip import Modifiers, Strip

SHIFT, CONTROL = Modifiers.ShiftModifier, Modifiers.ControlModifier


class Grid(Strip):
    selection_changed = pyqtSignal()
    typed = pyqtSignal(int)  # a key that the grid has no use for

    def __init__(self, tip: str, empty: str, side: int = 64, letters: int = 10) -> None:
        super().__init__(tip, side, wrap=True, empty=empty, letters=letters)
        self._chosen = np.zeros(0, bool)  # by index
        self._anchor = -1

    @property
    def selected(self) -> Ints:
        return self.keys[self._chosen]

    def set_rows(
        self,
        rows: Ints,
        panel_of: Callable[[int], Panel],
        shape: Shape,
        headings: Mapping[int, str] | None = None,
    ) -> None:
        """Pictures that remain stay selected. If none does, the one that moves up takes over."""
        before, selected = self.keys, self.selected
        self.set_tiles(rows, panel_of, shape, headings)
        if not np.array_equal(rows, before):
            gap = int(self._chosen.argmax()) if len(selected) else -1
            self._chosen, self._anchor = np.isin(rows, selected, kind="table"), self._index
            if gap >= 0 and not self._chosen.any():
                self.go_to(gap)
        self.selection_changed.emit()

    def clear(self) -> None:
        self.keys, self._chosen = self.keys[:0], self._chosen[:0]
        self._index = self._anchor = -1
        self._lay_out()

    def _is_selected(self, index: int) -> bool:
        return bool(self._chosen[index])

    def _select(self, index: int, held: Modifiers) -> None:
        """Shift selects a range, and Ctrl keeps what is selected."""
        super()._select(index, held)
        if not held & CONTROL:
            self._chosen[:] = False
        if not held & SHIFT or self._anchor < 0:
            self._anchor = index
        if index >= 0 and (held & SHIFT or not held & CONTROL):
            self._chosen[min(index, self._anchor) : max(index, self._anchor) + 1] = True
        self.selection_changed.emit()

    def _toggle(self, index: int) -> None:
        self._chosen[index] ^= True
        self.go_to(index, CONTROL)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if not event or event.modifiers() != CONTROL:
            super().mousePressEvent(event)
        elif (index := self._index_at(event.pos())) is not None:
            self._toggle(index)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        is_dragged = event and event.buttons() & Qt.MouseButton.LeftButton
        if event and is_dragged and (index := self._index_near(event.pos())) != self._index:
            self.go_to(index, event.modifiers() | SHIFT)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        if self._index_after(event.key()) is not None:
            super().keyPressEvent(event)
        elif event.key() == Qt.Key.Key_Space and len(self.keys):
            self._toggle(max(self._index, 0))
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self._chosen[:] = True
            self.canvas.update()
            self.selection_changed.emit()
        elif not event.modifiers() & (CONTROL | Modifiers.AltModifier):
            self.typed.emit(event.key())
