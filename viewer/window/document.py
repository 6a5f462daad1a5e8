"""Opening sources and projects, saving, and never losing unsaved work."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QObject, QSettings, Qt, pyqtSignal
from PyQt6.QtWidgets import QMessageBox, QWidget

from patchlens.core.data.demos import FIRST_DEMO, PREFIX
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.settings import declared
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import PROJECT_SUFFIX, load_project, save_project
from patchlens.core.study.readiness import obstacle
from patchlens.core.study.study import Study, open_study
from patchlens.viewer.window.pages import import_pages
from patchlens.viewer.window.session import Notice, Session
from patchlens.viewer.window.widgets.file_dialogs import ask_where_to_save

MOST_RECENT = 10


class Document(QObject):
    saved = pyqtSignal()

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window)
        self._window, self._session = window, session
        self._lane = session.jobs.lane()
        self._lane.cancelled.connect(self.fall_back_to_demo)
        self.file: Path | None = None
        self._as_saved: Project | None = None

    @property
    def recent(self) -> list[str]:
        return QSettings().value("recent", [], list)

    @property
    def has_unsaved_work(self) -> bool:
        """Settings alone count as work only where there is a project file to keep them."""
        if not self._session.is_open or self._session.project == self._as_saved:
            return False
        return self.file is not None or self._session.project.has_handwork

    def open(self, source: str) -> None:
        """Open a demo, any source of pictures, or a project file."""
        source = source if source.startswith(PREFIX) else str(Path(source).absolute())
        if source.lower().endswith(PROJECT_SUFFIX):
            then = partial(self.open_project, file=Path(source))
            self._lane.replace("Opening", partial(load_project, source), then, self._on_refused)
        else:
            self.open_project(Project(source))

    def open_project(self, project: Project, file: Path | None = None) -> None:
        def work() -> tuple[Study, str]:
            import_pages()
            study = open_study(project)
            return study, obstacle(study)

        def refused(error: InputError) -> None:
            if isinstance(error, AmbiguousSourceError):
                self._ask_how_to_read(error, project, file)
            else:
                self._on_refused(error)

        self._lane.replace("Opening", work, lambda found: self._on_loaded(*found, file), refused)

    def save(self) -> bool:
        return self._save_to(self.file) if self.file else self.save_as()

    def save_as(self) -> bool:
        if not self._session.is_open:
            return False
        file = ask_where_to_save(
            self._window,
            "Save the project",
            self.file
            or Path(self._session.project.source.removeprefix(PREFIX)).with_suffix(PROJECT_SUFFIX),
            "patchlens project",
        )
        return file is not None and self._save_to(file)

    def may_be_left(self) -> bool:
        """Ask about unsaved work, if there is any."""
        if not self.has_unsaved_work:
            return True
        buttons = QMessageBox.StandardButton
        question = QMessageBox(
            QMessageBox.Icon.Question,
            "Unsaved work",
            f"Save your changes to {self._session.study.data.title} as a project?",
            buttons.Save | buttons.Discard | buttons.Cancel,
            self._window,
        )
        question.setTextFormat(Qt.TextFormat.PlainText)
        answer = question.exec()
        question.deleteLater()
        return answer == buttons.Discard or (answer == buttons.Save and self.save())

    def _save_to(self, file: Path) -> bool:
        project = self._session.project
        try:
            save_project(self._session.study.snapshot(project), file)
        except InputError as error:
            self._session.report(error)
            return False
        self.file, self._as_saved = file, project
        self._remember(str(file))
        self.saved.emit()
        return True

    def _on_loaded(self, study: Study, problem: str, file: Path | None) -> None:
        # A project, or a flat folder with no labels yet, is opened in order to work on it.
        is_raw = not len(study.data.classes) and "/" not in study.data.names[0]
        if problem and self._session.is_open and file is None and not is_raw:
            offer = "Open it anyway" if len(study.data.classes) else "Open it to label them"
            anyway = offer, partial(self._begin, study, problem, file)
            self._session.noticed.emit(Notice(f"{study.data.title}: {problem}", True, (anyway,)))
        else:
            self._begin(study, problem, file)

    def _begin(self, study: Study, problem: str, file: Path | None) -> None:
        if not self.may_be_left():
            return
        self.file, self._as_saved = file, study.project
        self._session.begin(study)
        self._remember(str(file or study.project.source))
        notes = [*study.changes]
        if problem:
            notes.append(problem)
            self._session.page_wanted.emit("Data")
        if skipped := study.data.skipped:
            name, reason = skipped[0]
            more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
            notes.append(f"Left out: {name} ({reason.rstrip('.')}){more}.")
        if notes:
            details = "See the Data page", partial(self._session.page_wanted.emit, "Data")
            self._session.noticed.emit(
                Notice(" ".join(notes), actions=() if problem else (details,))
            )

    def _ask_how_to_read(
        self, error: AmbiguousSourceError, project: Project, file: Path | None
    ) -> None:
        def answer(text: str) -> None:
            value = declared(project.reading)[error.option].parse(text)
            reading = replace(project.reading, **{error.option: value})
            self.open_project(replace(project, reading=reading), file)

        actions = tuple((meaning, partial(answer, text)) for text, meaning in error.choices.items())
        self.fall_back_to_demo(Notice(error.question, actions=actions))

    def _on_refused(self, error: InputError) -> None:
        self.fall_back_to_demo(Notice(str(error), is_error=True))

    def fall_back_to_demo(self, notice: Notice | None = None) -> None:
        """Say why a source was not opened, in a window that is never left empty."""

        def tell(demo: Study | None = None) -> None:
            if demo:
                self._begin(demo, "", None)
            if notice:
                self._session.noticed.emit(notice)

        if self._session.is_open:
            tell()
        else:
            self._lane.replace("Opening", partial(open_study, Project(FIRST_DEMO)), tell)

    def _remember(self, source: str) -> None:
        if not source.startswith(PREFIX):
            others = [each for each in self.recent if each != source]
            QSettings().setValue("recent", [source, *others][:MOST_RECENT])
