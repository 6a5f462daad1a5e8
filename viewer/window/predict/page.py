"""Save or open a model, and decide on new pictures."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from patchlens.core.data.demos import PREFIX
from patchlens.core.data.files import printable
from patchlens.core.data.reading import Reading
from patchlens.core.decisions.deciding import decide_sources, source_of
from patchlens.core.decisions.description import (
    error_text,
    name_of,
    pictures_inside,
)
from patchlens.core.decisions.model import Model
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.settings import declared
from patchlens.core.storage.models import MODEL_SUFFIX, load_model, save_model
from patchlens.core.study.deciding import decide_rows, sample_of
from patchlens.core.study.models import train_model
from patchlens.core.study.project import Keeping
from patchlens.core.study.project_files import PROJECT_SUFFIX
from patchlens.core.study.study import Study
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.sheet import Gallery
from patchlens.viewer.figures.topics.model import model_galleries
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.predict.bar import PredictBar
from patchlens.viewer.window.predict.decisions import Decisions
from patchlens.viewer.window.predict.model_card import ModelCard
from patchlens.viewer.window.session import Notice, Session
from patchlens.viewer.window.widgets.controls import row, split
from patchlens.viewer.window.widgets.file_dialogs import ask_where_to_save


class _Drawn(NamedTuple):
    model: Model
    galleries: list[Gallery]


def _drawn(make: Callable[[], Model]) -> _Drawn:
    model = make()
    return _Drawn(model, model_galleries(model.estimator))


class PredictPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.model: Model | None = None  # the model that is shown, and that decides
        self._opened: _Drawn | None = None  # stands in for the study's own model
        self._sources: Sequence[Path] = ()
        self._options: dict[str, Any] = {}  # how the person has said to read them
        self._opening, self._saving = session.jobs.lane(), session.jobs.lane(saves=True)
        self.bar, self.card, self.decisions = PredictBar(self.save), ModelCard(), Decisions(session)
        cards = (self.card, 6), (self.decisions.listing, 10), (self.decisions.explanation, 5)
        self.lay_out(row(self.bar), split("predict/columns", *cards))
        self.bar.method_chosen.connect(self._on_method_chosen)
        self.bar.model_chosen.connect(self._open)
        self.bar.pictures_chosen.connect(self._decide_on)
        self.bar.form.changed.connect(lambda _, threshold: self._on_threshold_typed(threshold))
        self.bar.form.refused.connect(session.report)
        self.decisions.failed.connect(self._on_decisions_failed)
        session.opened.connect(self._on_session_opened)
        session.changed.connect(self._follow)
        self.main_control = self.decisions.table

    def inputs(self, study: Study) -> object:
        if self._opened:
            return self._opened.galleries
        project = study.project
        return project.keeping.method, study.inputs(project.keeping.method), project.prototypes

    def start(self, study: Study) -> None:
        self.say("Training the model…")
        if self._opened:
            self._show(self._opened)
        else:
            work = partial(_drawn, partial(train_model, study))
            self.lane.replace("Training the model", work, self._show, self.fail)

    def forget(self) -> None:
        self.model = None
        self.decisions.clear()
        self._follow()

    def show_selection(self) -> None:
        self.decisions.show_selection()

    def offers(self) -> list[Offer]:
        model, case = self.model, self.decisions.case
        if model is None:
            return []
        choices: dict[str, Any] = {"model": str(model.file or "")}
        if model.file and model.has_threshold:
            choices["threshold"] = model.estimator.threshold_
        offer = Offer("model", choices, model)
        # A recipe could not repeat an answer on how to read the pictures.
        if case is None or case.model is not model or self._options:
            return [offer]
        source, name = source_of(case.decision.name, self._sources)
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
            self._open(models[0])
        elif self.model is None and self.lane.progress is None:
            self.session.noticed.emit(Notice("These pictures wait for a model. Train or open one."))
        return True

    def save(self) -> None:
        model = self.model
        if model is None:
            return
        source = Path(self.session.project.source.removeprefix(PREFIX))
        suggestion = (model.file or source.parent / (source.name or "model")).with_suffix(
            MODEL_SUFFIX
        )
        title = "Save the model, with its prototype pictures"
        if path := ask_where_to_save(self, title, suggestion, "patchlens model", self._sources):
            notice = Notice(f"Saved {printable(path.name)}. {pictures_inside(model)}")
            work = partial(save_model, model, path)
            self._saving.replace("Saving", work, lambda _: self.session.noticed.emit(notice))

    def _open(self, file: Path) -> None:
        work = partial(_drawn, partial(load_model, file.absolute()))
        self._opening.replace("Opening the model", work, self._on_opened)

    def _on_opened(self, opened: _Drawn) -> None:
        self._opened = opened
        self.restart()
        title = self.session.study.data.title
        text = f"{name_of(opened.model)} is shown on this page. The other pages still show {title}."
        self.session.noticed.emit(Notice(text))

    def _show(self, drawn: _Drawn) -> None:
        self.model = drawn.model
        self.card.show_galleries(drawn.model, drawn.galleries)
        self._follow()
        self._decide()
        self.reveal()

    def _follow(self) -> None:
        """Bring the controls, and the threshold of the shown model, up to date."""
        keeping = self.session.study.project.keeping
        opened = self._opened.model if self._opened else None
        self.bar.show_choice(keeping.method, opened)
        if self.model:
            self.model = opened or self.model.at_threshold(keeping.threshold)
            self.card.describe(self.model)
            self.decisions.judge_by(self.model)
            self.set_status(error_text(self.model))
        self.bar.show_model(self.model)

    def _decide_on(self, sources: Sequence[Path], **options: Any) -> None:
        self._sources, self._options = sources, options
        self._decide()

    def _decide(self) -> None:
        model, sources = self.model, self._sources
        self.decisions.sources = sources
        if model and sources:
            more = f" and {len(sources) - 1:,} more" if sources[1:] else ""
            batches = partial(decide_sources, model, sources, **self._options)
            self.decisions.run(model, f"Decisions on {printable(sources[0].name)}{more}", batches)
        elif model and not model.file:
            rows, title = sample_of(study := self.session.study)
            self.decisions.run(model, title, partial(decide_rows, model, study, rows), rows, study)
        else:
            self.decisions.clear()

    def _on_decisions_failed(self, error: InputError) -> None:
        sources, options = self._sources, self._options
        if sources:
            self._decide_on(())
        else:
            self.decisions.clear()
        if not isinstance(error, AmbiguousSourceError):
            self.session.report(error)
            return
        parse = declared(Reading)[error.option].parse
        actions = tuple(
            (meaning, partial(self._decide_on, sources, **options | {error.option: parse(text)}))
            for text, meaning in error.choices.items()
        )
        self.session.noticed.emit(Notice(error.question, actions=actions))

    def _on_method_chosen(self, method: str) -> None:
        project, was_opened = self.session.project, self._opened is not None
        self._opening.stop()
        self._opened = None
        if method != project.keeping.method:
            self.session.edit("Change the method", replace(project, keeping=Keeping(method)))
        if was_opened:
            self.restart()

    def _on_threshold_typed(self, threshold: float) -> None:
        if self._opened:
            self._opened = self._opened._replace(model=self._opened.model.at_threshold(threshold))
            self._follow()
        else:
            project = self.session.project
            keeping = replace(project.keeping, threshold=threshold)
            self.session.edit("Change the threshold", replace(project, keeping=keeping), True)

    def _on_session_opened(self) -> None:
        self._opened, self._sources, self._options = None, (), {}
