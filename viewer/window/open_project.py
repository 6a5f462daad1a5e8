"""The open project: its edits, which can be undone, and the study that follows them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

from PyQt6.QtCore import QObject, pyqtSignal

from patchlens.core.errors import InputError
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study, revise
from patchlens.viewer.window.jobs import Jobs

DEPTH = 200  # edits that can be undone
Action = tuple[str, Callable[[], object]]  # a button's text, and what it does


class Edit(NamedTuple):
    text: str
    result: Project
    control: object = None  # what made it, such as a slider


@dataclass(frozen=True)
class History:
    """Being frozen itself, it is rolled back by assignment."""

    done: tuple[Edit, ...]  # the first one is the opening
    undone: tuple[Edit, ...] = ()

    @property
    def project(self) -> Project:
        return self.done[-1].result

    def after(self, edit: Edit) -> Self:
        """Consecutive edits by one control are undone together."""
        repeats = edit.control is not None and edit.control == self.done[-1].control
        kept = self.done[:-1] if repeats else self.done[-DEPTH:]
        return replace(self, done=(*kept, edit), undone=())

    @property
    def undo_text(self) -> str:
        return self.done[-1].text if len(self.done) > 1 else ""

    @property
    def redo_text(self) -> str:
        return self.undone[-1].text if self.undone else ""

    def undo(self) -> Self:
        return replace(self, done=self.done[:-1], undone=(*self.undone, self.done[-1]))

    def redo(self) -> Self:
        return replace(self, done=(*self.done, self.undone[-1]), undone=self.undone[:-1])


class Notice(NamedTuple):
    """A message for the banner, with a button for each action."""

    text: str
    is_error: bool = False
    actions: tuple[Action, ...] = ()
    stays: bool = False  # after an edit, or after one of its actions is taken


class OpenProject(QObject):
    """`study` and `project` are there once `is_open`. A model file can be shown without them."""

    opened = pyqtSignal()  # another source; `changed` follows
    changed = pyqtSignal()  # `study` now matches `project`
    edited = pyqtSignal()  # `project` has changed
    noticed = pyqtSignal(Notice)

    study: Study
    history: History

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.jobs.failed.connect(self.report)
        self._lane = self.jobs.lane()
        self._lane.cancelled.connect(self._roll_back)

    @property
    def is_open(self) -> bool:
        return hasattr(self, "study")

    @property
    def project(self) -> Project:
        """The newest one asked for. Base every edit on it."""
        return self.history.project

    def begin(self, study: Study) -> None:
        self._lane.stop()
        self.study = study
        self.history = self._settled = History((Edit("Open", study.project),))
        self.opened.emit()
        self.edited.emit()
        self.changed.emit()

    def edit(self, text: str, project: Project, control: object = None) -> None:
        """Make `project` the current one, as a step that can be undone.

        control : what made the edit; consecutive edits by one control are undone together
        """
        if project != self.project:
            self._go_to(self.history.after(Edit(text, project, control)))

    def change(self, text: str, control: object = None, **fields: Any) -> None:
        """An edit of these fields of the project."""
        self.edit(text, replace(self.project, **fields), control)

    def set_features(self, features: str, methods: Iterable[str]) -> None:
        project = self.project
        for method in methods:
            project = project.with_settings(method, features=features)
        self.edit("Change features", project)

    def undo(self) -> None:
        if self.is_open and self.history.undo_text:
            self._go_to(self.history.undo())

    def redo(self) -> None:
        if self.is_open and self.history.redo_text:
            self._go_to(self.history.redo())

    def tell(self, text: str, *actions: Action, is_error: bool = False) -> None:
        self.noticed.emit(Notice(text, is_error, actions))

    def report(self, error: InputError) -> None:
        self.tell(str(error), is_error=True)

    def _go_to(self, history: History) -> None:
        self.history = history
        self.edited.emit()
        work = partial(revise, self.study, self.project)
        self._lane.replace("Applying the change", work, self._on_revised, self._on_refused)

    def _on_revised(self, study: Study) -> None:
        self.study, self._settled = study, self.history
        self.changed.emit()

    def _on_refused(self, error: InputError) -> None:
        self._roll_back()
        self.report(error)

    def _roll_back(self) -> None:
        self.history = self._settled
        self.edited.emit()
        self.changed.emit()
