"""The progress of the running work in the status bar, with a button to cancel it."""

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QProgressBar, QWidget

from patchlens.viewer.window.jobs import Jobs
from patchlens.viewer.window.widgets.controls import Line, button
from patchlens.viewer.window.widgets.layouts import row

REFRESH_MS = 120  # also how long work may take before it is mentioned


class Activity(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.stage = Line(quiet=True)
        self.stage.setAlignment(Qt.AlignmentFlag.AlignRight)
        self._bar = QProgressBar()
        self._bar.setTextVisible(False)
        self._bar.setFixedSize(90, 8)
        self.cancel = button("Cancel", "Stop the running work (Esc).", jobs.cancel)
        self.setLayout(row(self.stage, self._bar, self.cancel))
        self.setFixedSize(350, self.cancel.sizeHint().height())
        self.hide()
        self._timer = QTimer(self)
        self._timer.setInterval(REFRESH_MS)
        self._timer.timeout.connect(self._refresh)
        jobs.busy_changed.connect(self._on_jobs_busy_changed)

    def _on_jobs_busy_changed(self) -> None:
        if self._jobs.progress is None:  # so short jobs, such as the slider's, never show it
            self._timer.stop()
            self.hide()
        elif not self._timer.isActive():
            self._timer.start()

    def _refresh(self) -> None:
        if progress := self._jobs.progress:
            self.stage.setText(progress.stage + _time_left(progress.seconds_left))
            self._bar.setMaximum(progress.total)
            self._bar.setValue(progress.done)
        self.setVisible(progress is not None)


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f", {seconds:.0f} s left" if seconds < 90 else f", {seconds / 60:.0f} min left"
