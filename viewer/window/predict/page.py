"""The current model's decisions on new pictures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QFileDialog, QLabel

from patchlens.core.data.folders.tree import printable
from patchlens.core.data.options import Reading
from patchlens.core.decisions.deciding import decide_sources, source_of
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.deciding import decide_rows, sample_of
from patchlens.core.settings import declared
from patchlens.core.storage.models import MODEL_SUFFIX
from patchlens.core.study.project_files import PROJECT_SUFFIX
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.window.model_page import ModelPage
from patchlens.viewer.window.predict.decision_list import DecisionList
from patchlens.viewer.window.predict.decision_view import DecisionView
from patchlens.viewer.window.predict.model_card import ModelCard, describe
from patchlens.viewer.window.predict.threshold import ThresholdControl
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import button
from patchlens.viewer.window.widgets.layouts import Panes, Tabs, card, column, row, split

TABS = {
    "Decision": "The chosen picture, its probabilities and its evidence.",
    "Model": "What the model is, and what its file would contain.",
}


class PredictPage(ModelPage):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._options: dict[str, Any] = {}  # how the person has said to read them
        self._decided_by: Assessment | None = None  # at its own threshold
        self.files_button = button("Pictures…", "Choose files to classify.", self._ask_for_files)
        self.folder_button = button("Folder…", "Choose a folder to classify.", self._ask_for_folder)
        self.threshold = ThresholdControl(session)
        self.decisions = DecisionList(session)
        self.view = DecisionView(session)
        self.card = ModelCard()
        self.tabs = Tabs(TABS)
        bar = row(self.files_button, self.folder_button, QLabel("or drop new pictures here"), None)
        right = card(row(self.tabs, None), (Panes(self.tabs, self.view, self.card), 1))
        sides = split("predict/sides", (card(self.decisions), 1), (right, 1))
        self.lay_out(column(bar, self.threshold), sides)
        self.decisions.failed.connect(self._on_decisions_failed)
        self.decisions.shown.connect(lambda case: self.view.show_case(self.assessment, case))
        session.opened.connect(self._on_session_opened)
        self.main_control = self.decisions.table

    def show_model(self, assessment: Assessment) -> None:
        work = partial(describe, assessment)
        self.lane.replace("Describing the model", work, self.card.show_description, self.fail)
        model = assessment.model
        self.threshold.show_model(assessment)
        self.decisions.show_rejection(model.rejection)
        self.set_status(assessment.error_caption)
        before, self._decided_by = self._decided_by, self.session.current.untuned
        if before is self._decided_by:
            self.decisions.judge_by(model)
        else:
            self._decide()
        self.reveal()

    def forget(self) -> None:
        self._decided_by = None
        self.threshold.hide()
        self.decisions.clear()

    def show_selection(self) -> None:
        self.decisions.show_selection()

    def offers(self) -> list[Offer]:
        if self.assessment is None or self.assessment.provisional:
            return []
        model, case = self.assessment.model, self.view.case
        choices: dict[str, Any] = {"model": str(model.file or "")}
        if model.file and model.has_threshold:
            choices["threshold"] = model.estimator.threshold_
        offer = Offer("model", choices, model)
        # A recipe could not repeat an answer on how to read the pictures.
        if case is None or case.model is not model or self._options:
            return [offer]
        source, name = source_of(case.decision.name, self.session.new_sources)
        case = replace(case, decision=case.decision._replace(name=name))
        choices = choices | {"input": source, "picture": name, "share": case.share}
        return [Offer("decision", choices, case), offer]

    def take_drop(self, paths: Sequence[Path]) -> bool:
        if any(path.suffix.lower() == PROJECT_SUFFIX for path in paths):
            return False
        models = [path for path in paths if path.suffix.lower() == MODEL_SUFFIX]
        if len(models) > 1:
            self.session.report(InputError("Drop one model at a time."))
            return True
        if pictures := [path for path in paths if path not in models]:
            self._decide_on(pictures)
        if models:
            self.session.current.open(models[0])
        elif self.assessment is None and not self.session.current.is_busy:
            self.session.tell("These pictures wait for a model. Train or open one.")
        return True

    def _decide_on(self, sources: Sequence[Path], **options: Any) -> None:
        self.session.new_sources, self._options = sources, options
        self._decide()

    def _decide(self) -> None:
        if self.assessment is None:
            return
        model = self.assessment.model
        study = self.assessment.study
        sources = self.session.new_sources
        if sources:
            more = f" and {len(sources) - 1:,} more" if sources[1:] else ""
            batches = partial(decide_sources, model, sources, **self._options)
            title = f"Decisions on {printable(sources[0].name)}{more}"
            self.decisions.run(model, title, batches, sources=sources)
        elif study:
            rows, title = sample_of(study)
            self.decisions.run(model, title, partial(decide_rows, model, study, rows), study, rows)
        else:
            self.decisions.clear()

    def _on_decisions_failed(self, error: InputError) -> None:
        sources, options = self.session.new_sources, self._options
        if sources:
            self._decide_on(())
        else:
            self.decisions.clear()
        if not isinstance(error, AmbiguousSourceError):
            self.session.report(error)
            return
        parse = declared(Reading)[error.option].parse
        actions = (
            (meaning, partial(self._decide_on, sources, **options | {error.option: parse(text)}))
            for text, meaning in error.choices.items()
        )
        self.session.tell(error.question, *actions)

    def _ask_for_files(self) -> None:
        if names := QFileDialog.getOpenFileNames(self, "Choose pictures to classify")[0]:
            self._decide_on(list(map(Path, names)))

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Choose a folder to classify"):
            self._decide_on([Path(name)])

    def _on_session_opened(self) -> None:
        self.session.new_sources, self._options = (), {}
