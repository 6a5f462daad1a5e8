"""What is open, shared by all pages: the project, its study, the model and the selection."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PyQt6.QtCore import QObject, pyqtSignal

from patchlens.core.errors import InputError
from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study, revise
from patchlens.viewer.window.advice import Advice
from patchlens.viewer.window.current import CurrentModel
from patchlens.viewer.window.history import Edit, History
from patchlens.viewer.window.jobs import Jobs


class Notice(NamedTuple):
    """A message for the banner, with a button for each action."""

    text: str
    is_error: bool = False
    actions: tuple[tuple[str, Callable[[], object]], ...] = ()
    stays: bool = False  # after an edit, or after one of its actions is taken


class Session(QObject):
    """`study` and `project` are there once `is_open`. A model file can be shown without them."""

    opened = pyqtSignal()  # another source; `changed` follows
    changed = pyqtSignal()  # `study` now matches `project`
    edited = pyqtSignal()  # `project` has changed
    selected = pyqtSignal()
    noticed = pyqtSignal(Notice)
    page_wanted = pyqtSignal(str)  # by its title

    study: Study
    history: History

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.jobs.failed.connect(self.report)
        self.selection: int | None = None  # a row of `study.data`
        self.new_picture: Example | None = None  # selected instead, from outside the study
        self.new_sources: Sequence[Path] = ()  # of the Predict page, which no save may replace
        self._lane = self.jobs.lane()
        self._lane.cancelled.connect(self._roll_back)
        self.current = CurrentModel(self)  # connected first, so that pages find it up to date
        self.advice = Advice(self)

    @property
    def is_open(self) -> bool:
        return hasattr(self, "study")

    @property
    def project(self) -> Project:
        """The newest one asked for. Base every edit on it."""
        return self.history.project

    def begin(self, study: Study) -> None:
        self._lane.stop()
        self.study, self.selection, self.new_picture = study, None, None
        self.history = self._settled = History((Edit("Open", study.project),))
        self.opened.emit()
        self.edited.emit()
        self.changed.emit()

    def edit(self, text: str, project: Project, merges: bool = False) -> None:
        """Make `project` the current one, as a step that can be undone."""
        if project != self.project:
            self._go_to(self.history.after(Edit(text, project), merges))

    def undo(self) -> None:
        if self.is_open and self.history.undo_text:
            self._go_to(self.history.undo())

    def redo(self) -> None:
        if self.is_open and self.history.redo_text:
            self._go_to(self.history.redo())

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

    def report(self, error: InputError) -> None:
        self.noticed.emit(Notice(str(error), is_error=True))

    def _go_to(self, history: History) -> None:
        self.history = history
        self.edited.emit()
        work = partial(revise, self.study, self.project)
        self._lane.replace("Applying the change", work, self._on_revised, self._on_refused)

    def _on_revised(self, study: Study) -> None:
        before, self.study, self._settled = self.study, study, self.history
        if self.selection is not None and study.loaded is not before.loaded:
            self.selection = study.row_of(str(before.data.names[self.selection]))
        self.changed.emit()

    def _on_refused(self, error: InputError) -> None:
        self._roll_back()
        self.report(error)

    def _roll_back(self) -> None:
        self.history = self._settled
        self.edited.emit()
        self.changed.emit()
