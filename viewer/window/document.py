"""The open project's file: saving it, and never losing unsaved work."""

from pathlib import Path
from typing import NamedTuple

from PyQt6.QtCore import QObject, QSettings, pyqtSignal
from PyQt6.QtWidgets import QWidget

from patchlens.core.data.demos.sets import PREFIX
from patchlens.core.errors import InputError
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import (
    PROJECT_SUFFIX,
    ChangedOnDiskError,
    file_checksum,
    save_project,
)
from patchlens.core.study.study import Study
from patchlens.viewer.window.recovery import Autosave, RecoveryFile, Work
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.file_dialogs import Answer, ask, ask_for_file_name

MOST_RECENT = 10


class Origin(NamedTuple):
    """Where a project that is being opened comes from."""

    file: Path | None = None
    checksum: str | None = None  # of `file`, when the project was read from it
    is_unsaved: bool = False  # relinked or restored, and so unlike its file
    recovery: RecoveryFile | None = None


class Document(QObject):
    saved = pyqtSignal()

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window)
        self._window, self._session = window, session
        self.file: Path | None = None
        self._checksum: str | None = None
        self._as_saved: Project | None = None
        self._autosave = Autosave(session)
        self._autosave.cancelled.connect(self._update_recovery_file)
        session.edited.connect(self._update_recovery_file)

    @property
    def recent(self) -> list[str]:
        return QSettings().value("recent", [], list)

    @property
    def has_unsaved_work(self) -> bool:
        """Settings alone count as work only where there is a project file to keep them."""
        if not self._session.is_open or self._session.project == self._as_saved:
            return False
        return self.file is not None or self._session.project.has_handwork

    def begin(self, study: Study, origin: Origin) -> None:
        """Make `study` the open one. Ask `may_be_left` first."""
        self.file, self._checksum = origin.file, origin.checksum
        self._as_saved = None if origin.is_unsaved else study.project
        if origin.recovery:
            self._autosave.adopt(origin.recovery)
        self._session.begin(study)
        self._remember(str(origin.file or study.project.source))

    def save(self) -> bool:
        return self._save_to(self.file) if self.file else self.save_as()

    def save_as(self) -> bool:
        if not self._session.is_open:
            return False
        source = Path(self._session.project.source.removeprefix(PREFIX))
        return self._ask_and_save(self.file or source.with_suffix(PROJECT_SUFFIX))

    def _ask_and_save(self, suggestion: Path) -> bool:
        file = ask_for_file_name(self._window, "Save the project", suggestion, "patchlens project")
        return file is not None and self._save_to(file)

    def may_be_left(self) -> bool:
        """Ask about unsaved work, if there is any. Once it is discarded, no copy is kept."""
        if not self.has_unsaved_work:
            return True
        answer = ask(
            self._window,
            "Unsaved work",
            f"Save your changes to {self._session.study.data.title} as a project?",
            dict.fromkeys((Answer.Save, Answer.Discard, Answer.Cancel), ""),
        )
        if answer == Answer.Discard:
            self._autosave.clear()
            return True
        return answer == Answer.Save and self.save()

    def _save_to(self, file: Path, overwrites: bool = False) -> bool:
        project = self._session.project
        is_own = self.file is not None and file.resolve() == self.file.resolve()
        opened_as = self._checksum if is_own and not overwrites else None
        try:
            save_project(
                self._session.study.snapshot(self._session.current.recorded_in(project)),
                file,
                opened_as,
            )
        except ChangedOnDiskError:
            return self._ask_before_overwriting(file)
        except InputError as error:
            self._session.report(error)
            return False
        self.file, self._checksum, self._as_saved = file, file_checksum(file), project
        self._autosave.clear()
        self._remember(str(file))
        self.saved.emit()
        return True

    def _ask_before_overwriting(self, file: Path) -> bool:
        answer = ask(
            self._window,
            "Changed on disk",
            f"{file.name} has changed on disk since you opened it, perhaps in another window. "
            "If you overwrite it, those changes are lost.",
            {Answer.Save: "Save a copy…", Answer.Discard: "Overwrite", Answer.Cancel: ""},
        )
        if answer == Answer.Discard:
            return self._save_to(file, overwrites=True)
        return answer == Answer.Save and self._ask_and_save(file.with_stem(f"{file.stem}-copy"))

    def _update_recovery_file(self) -> None:
        if self.has_unsaved_work:
            file = str(self.file) if self.file else None
            self._autosave.keep(Work(self._session.project, file, self._checksum))
        else:
            self._autosave.clear()

    def _remember(self, source: str) -> None:
        if not source.startswith(PREFIX):
            others = [each for each in self.recent if each != source]
            QSettings().setValue("recent", [source, *others][:MOST_RECENT])
