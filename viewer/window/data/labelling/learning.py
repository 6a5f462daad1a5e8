"""The learner for the open pictures, made on a worker when it is first needed."""

from collections.abc import Iterator
from functools import partial

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QWidget

from patchlens.core.errors import InputError
from patchlens.core.labelling.learner import ActiveLearner
from patchlens.core.results.guidance import best_features, learner_for
from patchlens.core.study.study import Study
from patchlens.viewer.window.jobs import Jobs
from patchlens.viewer.window.widgets.controls import Text, button
from patchlens.viewer.window.widgets.layouts import column

MANY = 100  # pictures; the network takes too long for more, so edges and colour serve until then
COMPARED_BY = {"dinov2": "the pretrained network", "edges": "edges and colour"}


class Learning(QWidget):
    """It shows what pictures are compared by, and offers the network if that is missing."""

    ready = pyqtSignal()
    failed = pyqtSignal(InputError)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.learner: ActiveLearner | None = None
        self._asked: object = None
        self._lane = jobs.lane()
        self.note = Text(quiet=True)
        self.download = button(
            "Get the network…", "It usually needs far fewer labels.", jobs.weights_missing.emit
        )
        self.download.hide()
        self.setLayout(column(self.note, self.download))
        self._lane.cancelled.connect(self._on_lane_cancelled)

    def follow(self, study: Study) -> None:
        """Make `learner` for these pictures, unless it is theirs or is being made."""
        if (wanted := (study.loaded, study.project.mask)) != self._asked:
            self.forget()
            self._asked = wanted
            work = partial(_learners, study)
            self._lane.stream("Describing pictures", work, self._on_made, self._on_failed)

    def forget(self) -> None:
        self._lane.stop()
        self.learner = self._asked = None
        self.note.clear()
        self.download.hide()

    def _on_made(self, made: tuple[ActiveLearner, str]) -> None:
        self.learner, best = made
        features = COMPARED_BY[str(self.learner.features)]
        self.note.setText(f"Suggestions come from {features}, not from the model in the header.")
        self.download.setVisible(best == "edges")
        self.ready.emit()

    def _on_failed(self, error: InputError) -> None:
        if self.learner is None:
            self.forget()
        self.failed.emit(error)

    def _on_lane_cancelled(self) -> None:
        if self.learner is None:
            self._on_failed(InputError("Cancelled. Press F5 to start again."))


def _learners(study: Study) -> Iterator[tuple[ActiveLearner, str]]:
    """Each with the best features that this machine has."""
    best = best_features()
    if best != "edges" and len(study.data) > MANY:
        yield learner_for(study, "edges"), best
    yield learner_for(study, best), best
