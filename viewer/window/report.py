"""Export report: the current model as one HTML page, written on a worker."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from patchlens.core.data.demos.sets import PREFIX
from patchlens.core.data.folders.tree import printable
from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.results.methods import Evaluation
from patchlens.viewer.window.session import Notice
from patchlens.viewer.window.widgets.file_dialogs import ask_where_to_save

if TYPE_CHECKING:
    from patchlens.viewer.window.main_window import MainWindow


class ReportExport:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._session = window, window.session
        self._lane = window.session.jobs.lane(saves=True)

    def ask(self) -> None:
        session, assessment = self._session, self._session.current.ready
        if assessment is None:
            reason = session.current.problem or "Try again once one is trained."
            session.report(InputError(f"No report was written, as no model was ready. {reason}"))
            return
        # A model from a file has nothing to do with the pictures that happen to be open.
        study, file = assessment.study and session.study, assessment.model.file
        if study and (solver := session.current.solver).sweep:  # the project lags behind the slider
            study = replace(
                study, project=study.project.with_settings("smooth", gamma=solver.gamma)
            )
        source = Path(study.project.source.removeprefix(PREFIX)) if study else file or Path()
        suggestion = source.parent / f"{source.stem or 'report'}.html"
        title, inputs = "Export a report, with some of the pictures", [file] if file else []
        evaluation = self._comparison() if study else None
        if not (path := ask_where_to_save(self._window, title, suggestion, "Web page", inputs)):
            return

        def work() -> Notice:
            from patchlens.viewer.figures.report.page import write_report
            from patchlens.viewer.figures.report.results import Results

            results = Results.of(assessment, study, evaluation)
            contents = write_report(results, path)
            return Notice(
                " ".join([f"Saved {printable(path.name)}.", contents, *results.omissions])
            )

        self._lane.replace("Writing the report", work, session.noticed.emit)

    def _comparison(self) -> Evaluation[Comparison] | None:
        """The Compare page's, unless the project has changed while that page was out of sight."""
        if page := self._window.pages.get("Compare"):
            for made in (offer.result for offer in page.offers() if offer.kind == "comparison"):
                if page.inputs(made.methods.study) == page.inputs(self._session.study):
                    return made
        return None
