"""Opening a source or a project: its review, its relinking, and work that a crash left."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QObject
from PyQt6.QtWidgets import QFileDialog, QWidget

from patchlens.core.data.dataset import USED_MASK
from patchlens.core.data.demos.sets import FIRST_DEMO, PREFIX
from patchlens.core.data.options import Reading
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.evaluation.inspection import usual_good_class
from patchlens.core.methods import ANOMALY
from patchlens.core.study.matching import replaced_pictures
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import PROJECT_SUFFIX, file_checksum, load_project
from patchlens.core.study.study import Study, open_study
from patchlens.viewer.window.advice import with_remembered_network
from patchlens.viewer.window.document import Document, Origin
from patchlens.viewer.window.open_project import Action, Notice
from patchlens.viewer.window.pages import import_pages
from patchlens.viewer.window.recovery import RecoveryFile, left_by_crashes
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.file_dialogs import Answer, ask

NEW = Origin()


class Opener(QObject):
    """What has been read replaces the open project once `document` lets go of that."""

    def __init__(self, window: QWidget, session: Session, document: Document) -> None:
        super().__init__(window)
        self._window, self._session, self._document = window, session, document
        self._lane = session.jobs.lane()
        self._lane.cancelled.connect(self.fall_back_to_demo)

    def open(self, source: str) -> None:
        """Open a demo, any source of pictures, or a project file."""
        source = source if source.startswith(PREFIX) else str(Path(source).absolute())

        def read() -> tuple[Project, Origin]:
            origin = Origin(Path(source), file_checksum(source))
            return load_project(source), origin

        if source.lower().endswith(PROJECT_SUFFIX):
            self._lane.replace(
                "Opening", read, lambda found: self.open_project(*found), self._on_refused
            )
        else:
            self.open_project(Project(source))

    def open_project(
        self, project: Project, origin: Origin = NEW, is_reviewed: bool = False
    ) -> None:
        if origin == NEW:
            project = with_remembered_network(project)

        def work() -> tuple[Study, str]:
            import_pages()
            study = open_study(project)
            return study, study.obstacle()

        def refused(error: InputError) -> None:
            if isinstance(error, AmbiguousSourceError):
                self._review(project, origin, error)
            elif origin == NEW:
                self._on_refused(error)
            else:
                self._offer_to_relink(error, project, origin)

        def loaded(found: tuple[Study, str]) -> None:
            is_chosen = (
                is_reviewed or origin != NEW or project.reading != Reading(project.reading.shape)
            )
            if found[0].data.alternatives and not is_chosen:
                self._review(project, origin, found)
            else:
                self._on_loaded(*found, origin)

        self._lane.replace("Opening", work, loaded, refused)

    def fall_back_to_demo(self, notice: Notice | None = None) -> None:
        """Say why a source was not opened, in a window that is never left empty."""

        def tell(demo: Study | None = None) -> None:
            if demo:
                self._begin(demo, "", NEW)
            if notice:
                self._session.noticed.emit(notice)

        if self._session.is_open or self._session.current.assessment:
            tell()
        else:
            self._lane.replace("Opening", partial(open_study, Project(FIRST_DEMO)), tell)

    def offer_recovery(self) -> None:
        """Ask about work that a crash left unsaved. What is not chosen waits for the next start."""
        left = left_by_crashes()
        restored = next(filter(self._ask_to_restore, left), None)
        for each in left:
            if each is not restored:
                each.unlock()  # now, and not when it is collected, so the next window can offer it

    def _ask_to_restore(self, recovery: RecoveryFile) -> bool:
        try:
            work = recovery.read()
        except InputError:
            return False  # it may be a later release's, so it stays
        when = datetime.fromtimestamp(recovery.path.stat().st_mtime)
        answer = ask(
            self._window,
            "Unsaved work",
            f"patchlens ended before your changes to {work.file or work.project.source} were "
            f"saved. The last was made on {when:%Y-%m-%d at %H:%M}. Restore them?",
            {Answer.Yes: "Restore", Answer.Discard: "Discard", Answer.Cancel: "Later"},
        )
        if answer == Answer.Yes:
            file = Path(work.file) if work.file else None
            self.open_project(work.project, Origin(file, work.checksum, True, recovery))
        elif answer == Answer.Discard:
            recovery.delete()
        return answer == Answer.Yes

    def _offer_to_relink(self, error: InputError, project: Project, origin: Origin) -> None:
        gone = f"The project's pictures are no longer at {project.source}."
        actions = tuple(
            (text, partial(self._locate, project, origin, is_folder))
            for text, is_folder in (("Locate the folder…", True), ("Locate the file…", False))
        )
        self.fall_back_to_demo(Notice(str(error) if project.has_source else gone, True, actions))

    def _locate(self, project: Project, origin: Origin, is_folder: bool) -> None:
        title = f"Where is {Path(project.source).name} now?"
        start = str(origin.file.parent) if origin.file else ""
        if is_folder:
            source = QFileDialog.getExistingDirectory(self._window, title, start)
        else:
            source = QFileDialog.getOpenFileName(self._window, title, start)[0]
        if source:
            self.open_project(replace(project, source=source), origin._replace(is_unsaved=True))

    def _review(
        self, project: Project, origin: Origin, found: tuple[Study, str] | AmbiguousSourceError
    ) -> None:
        """Show how the source is read before anything is trained on it."""
        from patchlens.viewer.window.data.review import Review

        def go_on(reading: Reading) -> None:
            if isinstance(found, tuple) and reading == project.reading:
                self._on_loaded(*found, origin)
            else:
                self.open_project(replace(project, reading=reading), origin, is_reviewed=True)

        question = None if isinstance(found, tuple) else found
        review = Review(self._window, self._session.jobs, project.source, project.reading, question)
        review.chosen.connect(go_on)
        review.rejected.connect(self.fall_back_to_demo)
        review.open()

    def _on_refused(self, error: InputError) -> None:
        self.fall_back_to_demo(Notice(str(error), is_error=True))

    def _on_loaded(self, study: Study, problem: str, origin: Origin) -> None:
        # A project, or a flat folder with no labels yet, is opened in order to work on it.
        is_raw = not len(study.data.classes) and "/" not in study.data.names[0]
        if problem and self._session.is_open and origin == NEW and not is_raw:
            offer = "Open it anyway" if len(study.data.classes) else "Open it to label them"
            anyway = offer, partial(self._begin, study, problem, origin)
            self._session.tell(f"{study.data.title}: {problem}", anyway, is_error=True)
        else:
            self._begin(study, problem, origin)

    def _report_on_opening(self, study: Study, problem: str) -> None:
        notes = [*study.changes]
        if problem and len(study.data.classes):  # without labels, the page itself asks for some
            notes.append(problem)
        if problem:
            self._session.page_wanted.emit("Data")
        if skipped := [each for each in study.data.skipped if each.reason != USED_MASK]:
            name, reason = skipped[0]
            more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
            notes.append(f"Left out: {name} ({reason.rstrip('.')}){more}.")
        details = "See the Data page", partial(self._session.page_wanted.emit, "Data")
        actions: list[Action] = [details] if notes and not problem else []
        if replaced := replaced_pictures(study.project, study.loaded):
            text = "Apply the edits to the changed pictures"
            actions.append((text, partial(self._apply_edits, text, replaced)))
        if good := self._good_class_to_offer(study):
            notes.append(f"A model can also learn from “{good}” alone, to show where parts differ.")
            actions.insert(0, ("Find defects", self._session.find_defects))
        if notes:
            self._session.tell(" ".join(notes), *actions)

    def _good_class_to_offer(self, study: Study) -> str:
        """A class that is named as good, while the method is one that nobody has chosen."""
        if study.project.names_method or self._session.current.method == ANOMALY:
            return ""
        return usual_good_class(study.data) if len(study.data.classes) > 1 else ""

    def _apply_edits(self, text: str, names: dict[str, str]) -> None:
        self._session.edit(text, self._session.project.renamed(names))

    def _begin(self, study: Study, problem: str, origin: Origin) -> None:
        if self._document.may_be_left():
            self._document.begin(study, origin)
            self._report_on_opening(study, problem)
