"""The γ slider, with a box to type in and a button that plays the sweep."""

from bisect import bisect_left

from PyQt6.QtCore import QSignalBlocker, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QHideEvent
from PyQt6.QtWidgets import QLabel, QLineEdit, QSlider, QWidget

from patchlens.core.errors import InputError
from patchlens.core.smoothing.gammas import GAMMA, STOPS
from patchlens.viewer.window.widgets.controls import button, row

FRAME_MS = 70
SETTLE_MS = 250


class GammaControl(QWidget):
    moved = pyqtSignal(float)
    settled = pyqtSignal()  # the person has stopped moving it
    auto_typed = pyqtSignal()
    refused = pyqtSignal(InputError)

    def __init__(self) -> None:
        super().__init__()
        self.wanted = self._shown = 0.0
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, len(STOPS) - 1)
        self.slider.setPageStep(6)
        self.slider.setToolTip(GAMMA.help)
        self.slider.setAccessibleName(GAMMA.label)
        self.box = QLineEdit()
        self.box.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 8)
        self.box.setToolTip("Type any γ, or “auto” to choose it inside the training pictures.")
        self.play = button("Play", "Run through every γ.", self._on_play_clicked, toggles=True)
        ends = QLabel("γ   0"), QLabel(f"{STOPS[-1]:g}")
        self.setLayout(row(ends[0], (self.slider, 1), ends[1], self.box, self.play))
        self._frames, self._rest = QTimer(self), QTimer(self)
        self._frames.timeout.connect(self._on_frames_timeout)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self.settled)
        self.slider.valueChanged.connect(lambda stop: self.move_to(STOPS[stop]))
        self.box.editingFinished.connect(self._on_box_edited)
        self.setFocusProxy(self.slider)

    @property
    def is_moving(self) -> bool:
        return self._rest.isActive()

    def move_to(self, gamma: float) -> None:
        """As if the person had asked for this γ."""
        self.set_wanted(gamma)
        self._rest.start(SETTLE_MS)
        self.moved.emit(gamma)

    def set_wanted(self, gamma: float) -> None:
        self._rest.stop()
        self.wanted = gamma
        with QSignalBlocker(self.slider):
            self.slider.setValue(bisect_left(STOPS, gamma))

    def set_shown(self, gamma: float) -> None:
        """The box holds the γ of the picture, which may lag behind the slider."""
        self._shown = gamma
        if not self.box.isModified():
            self.box.setText(GAMMA.format(gamma))

    def stop(self) -> None:
        self.play.setChecked(False)
        self._frames.stop()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self.stop()

    def _on_box_edited(self) -> None:
        if not self.box.isModified():
            return
        text = self.box.text()
        self.box.setText(GAMMA.format(self._shown))
        try:
            gamma = GAMMA.parse(text)
        except InputError as error:
            self.refused.emit(error)
            return
        if gamma == "auto":
            self.auto_typed.emit()
        else:
            self.move_to(gamma)

    def _on_play_clicked(self) -> None:
        if self.play.isChecked():
            self.move_to(0.0)
            self._frames.start(FRAME_MS)
        else:
            self.stop()

    def _on_frames_timeout(self) -> None:
        if self.slider.value() == self.slider.maximum():
            self.stop()
        elif self._shown == self.wanted:
            self.slider.setValue(self.slider.value() + 1)
