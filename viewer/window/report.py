"""Export report: the current model as one HTML page, written on a worker."""

from collections.abc import Mapping
from pathlib import Path

from PyQt6.QtWidgets import QWidget

from patchlens.core.data.demos.sets import PREFIX
from patchlens.core.data.folders.tree import printable
from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.results.methods import Evaluation
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.file_dialogs import ask_where_to_save


class ReportExport:
    def __init__(self, window: QWidget, session: Session, pages: Mapping[str, Page]) -> None:
        self._window, self._session, self._pages = window, session, pages
        self._lane = session.jobs.lane(saves=True)

    def ask(self) -> None:
        session, assessment = self._session, self._session.current.ready
        if assessment is None:
            reason = session.current.problem or "Try again once one is trained."
            session.report(InputError(f"No report was written, as no model was ready. {reason}"))
            return
        # A model from a file has nothing to do with the pictures that happen to be open.
        study, file = assessment.study and session.study, assessment.model.file
        source = Path(study.project.source.removeprefix(PREFIX)) if study else file or Path()
        suggestion = source.parent / f"{source.stem or 'report'}.html"
        title, inputs = "Export a report, with some of the pictures", [file] if file else []
        evaluation = self._comparison() if study else None
        path = ask_where_to_save(self._window, session, title, suggestion, "Web page", inputs)
        if path is None:
            return

        def work() -> str:
            from patchlens.viewer.figures.report.page import write_report
            from patchlens.viewer.figures.report.results import Results

            results = Results.of(assessment, study, evaluation)
            contents = write_report(results, path)
            return " ".join([f"Saved {printable(path.name)}.", contents, *results.omissions])

        self._lane.replace("Writing the report", work, session.tell)

    def _comparison(self) -> Evaluation[Comparison] | None:
        """The Compare page's, unless the project has changed while that page was out of sight."""
        if page := self._pages.get("Compare"):
            for made in (offer.result for offer in page.offers() if offer.kind == "comparison"):
                if page.inputs(made.methods.study) == page.inputs(self._session.study):
                    return made
        return None
