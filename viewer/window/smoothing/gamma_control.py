"""The γ slider, with a box to type in, a button that plays the sweep, and small multiples."""

from bisect import bisect_left
from collections.abc import Mapping
from functools import partial
from typing import Any

from PyQt6.QtCore import QSignalBlocker, Qt, QTimer
from PyQt6.QtGui import QHideEvent, QShowEvent
from PyQt6.QtWidgets import QLabel, QLineEdit, QSlider, QWidget

from patchlens.core.errors import InputError
from patchlens.core.results.sweep import LANDMARKS, Sweep
from patchlens.core.smoothing.gammas import GAMMA, STOPS
from patchlens.core.study.study import Study
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.smoothing import sweep_panel
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.smoothing.frame import Frame
from patchlens.viewer.window.widgets.controls import button
from patchlens.viewer.window.widgets.layouts import column, row
from patchlens.viewer.window.widgets.strip import Strip

FRAME_MS = 70


class GammaControl(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._solver = session.current.solver
        self._lane = session.jobs.lane()
        self._shown = 0.0  # the γ of the frame that the page has drawn
        self._view: tuple[Any, int | None] | None = None  # the class and channel of the multiples
        self._study: Study | None = None
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, len(STOPS) - 1)
        self.slider.setPageStep(6)
        self.slider.setToolTip(GAMMA.help)
        self.slider.setAccessibleName(GAMMA.label)
        self.box = QLineEdit()
        self.box.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 8)
        self.box.setToolTip("Type any γ, or “auto” to choose it inside the training pictures.")
        self.play = button("Play", "Run through every γ.", self._on_play_clicked, toggles=True)
        self.multiples = Strip("The discriminant along γ. Click one to go there.", side=64)
        ends = QLabel("γ   0"), QLabel(f"{STOPS[-1]:g}")
        controls = row(ends[0], (self.slider, 1), ends[1], self.box, self.play)
        self.setLayout(column(controls, self.multiples, spacing=2))
        self._frames = QTimer(self)
        self._frames.timeout.connect(self._on_frames_timeout)
        self.slider.valueChanged.connect(lambda stop: self._solver.move_to(STOPS[stop]))
        self.multiples.picked.connect(lambda index: self._solver.move_to(LANDMARKS[index]))
        self.box.editingFinished.connect(self._on_box_edited)
        self._solver.advanced.connect(self._on_solver_advanced)
        session.jobs.cancelled.connect(self.stop)
        session.opened.connect(self.stop)
        self.setFocusProxy(self.slider)

    def show_frame(self, frame: Frame, channel: int | None) -> None:
        """The box holds the γ of the picture, which may lag behind the slider."""
        gamma = self._shown = frame.svm.gamma_
        self._study, self._view = frame.assessment.study, (frame.label, channel)
        if not self.box.isModified():
            self.box.setText(GAMMA.format(gamma))
        self._on_solver_advanced()
        self._mark_multiple()

    def forget(self) -> None:
        self._lane.stop()
        self._study = self._view = None

    def stop(self) -> None:
        self.play.setChecked(False)
        self._frames.stop()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._solver.set_completing(True)

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._solver.set_completing(False)
        self.stop()

    def _on_solver_advanced(self) -> None:
        if (gamma := self._solver.gamma) is not None:
            with QSignalBlocker(self.slider):
                self.slider.setValue(bisect_left(STOPS, gamma))
        sweep, view = self._solver.sweep, self._view
        # Until the page has drawn a new sweep, its class and channel may be those of the old one.
        if not (sweep and view and sweep.study is self._study):
            return
        if self._lane.is_new(sweep.study, sweep.landmarks, view):
            self._lane.replace("Drawing", partial(_multiples, sweep, *view), self._show_multiples)

    def _show_multiples(self, panels: Mapping[int, Panel]) -> None:
        shape = next((panel.pixels.shape[:2] for panel in panels.values()), (1, 1))
        self.multiples.set_tiles(list(panels), panels.__getitem__, shape)
        self._mark_multiple()

    def _mark_multiple(self) -> None:
        self.multiples.set_current(
            LANDMARKS.index(self._shown) if self._shown in LANDMARKS else None
        )

    def _on_box_edited(self) -> None:
        if not self.box.isModified():
            return
        text = self.box.text()
        self.box.setText(GAMMA.format(self._shown))
        try:
            self._solver.move_to(GAMMA.parse(text))
        except InputError as error:
            self._session.report(error)

    def _on_play_clicked(self) -> None:
        if self.play.isChecked():
            self._solver.move_to(0.0)
            self._frames.start(FRAME_MS)
        else:
            self.stop()

    def _on_frames_timeout(self) -> None:
        if self.slider.value() == self.slider.maximum():
            self.stop()
        elif self._shown == self._solver.gamma:
            self.slider.setValue(self.slider.value() + 1)


def _multiples(sweep: Sweep, label: Any, channel: int | None) -> dict[int, Panel]:
    return {
        LANDMARKS.index(each): sweep_panel(sweep, each, label, channel) for each in sweep.landmarks
    }
