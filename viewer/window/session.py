"""What all pages share: the open project, the current model and the selection."""

from collections.abc import Sequence
from pathlib import Path

from PyQt6.QtCore import QObject, pyqtSignal

from patchlens.core.methods import ANOMALY
from patchlens.core.results.assessment import Assessment, Example, Verdict
from patchlens.core.study.study import Study
from patchlens.viewer.window.advice import Advice
from patchlens.viewer.window.current import CurrentModel
from patchlens.viewer.window.open_project import OpenProject


class Session(OpenProject):
    selected = pyqtSignal()
    page_wanted = pyqtSignal(str)  # by its key in `PAGES`
    reasons_wanted = pyqtSignal(Verdict)  # on the selected picture, from the page in front

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.selection: int | None = None  # a row of `study.data`
        self.new_picture: Example | None = None  # selected instead, from outside the study
        self.new_sources: Sequence[Path] = ()  # of the Predict page, which no save may replace
        self.current = CurrentModel(self)  # connected first, so that pages find it up to date
        self.advice = Advice(self, self.current)

    def begin(self, study: Study) -> None:
        self.selection = self.new_picture = None
        super().begin(study)

    def select(self, row: int | None, new_picture: Example | None = None) -> None:
        self.selection, self.new_picture = row, new_picture
        self.selected.emit()

    def selection_in(self, study: Study) -> int | None:
        """The selected row, unless `study` is an older one whose rows are other pictures."""
        return self.selection if study.loaded is self.study.loaded else None

    def select_in(self, study: Study, row: int) -> None:
        """Select a row of `study`, unless that is an older one whose rows are other pictures."""
        if study.loaded is self.study.loaded:
            self.select(row)

    def select_example(self, example: Example) -> None:
        if example.row is None:
            self.select(None, example)
        else:
            self.select(self.study.row_of(example.name))

    def example_for(self, assessment: Assessment) -> Example | None:
        """The selected picture, if this model can take it."""
        if self.new_picture and assessment.can_judge(self.new_picture):
            return self.new_picture
        study = assessment.study
        row = self.selection_in(study) if study else None
        return Example.of(study, row) if study and row is not None else None

    def find_defects(self) -> None:
        self.current.follow(ANOMALY)
        self.page_wanted.emit("Regions")

    def _on_revised(self, study: Study) -> None:
        if self.selection is not None and study.loaded is not self.study.loaded:
            self.selection = study.row_of(str(self.study.data.names[self.selection]))
        super()._on_revised(study)
