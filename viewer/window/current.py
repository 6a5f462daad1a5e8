"""The one model that the header names, the pages show, Predict uses and Save writes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PyQt6.QtCore import QObject, pyqtSignal

from patchlens.core.decisions.model import Rejection
from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions
from patchlens.core.evaluation.promise import Promise
from patchlens.core.methods import ANOMALY
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.provisional import provisional_models
from patchlens.core.results.sweep import Sweeper
from patchlens.core.study.project import ModelChoice, Project
from patchlens.core.study.study import Study
from patchlens.viewer.window.gamma_solver import GammaSolver, gamma_of
from patchlens.viewer.window.open_project import OpenProject

PAGE_OF = {"similarity": "Regions", "smooth": "Smoothing"}  # the methods that a page trains


class State(Enum):
    """In the first four, the model follows the project."""

    TRAINING = auto()  # `assessment` is a provisional model, or still the one before
    TRAINED = auto()
    FAILED = auto()  # `problem` says why
    CANCELLED = auto()
    FETCHING = auto()  # a model that will be held
    HELD = auto()


class _Trained(NamedTuple):
    inputs: object
    result: Assessment | Sweeper


class CurrentModel(QObject):
    """Either `method`, trained again as the project changes, or a model that is held as it is.

    A held model comes from a file, a fold, a member or a refit. One that has a study gives way to
    its method as soon as an edit concerns it.
    """

    changed = pyqtSignal()

    def __init__(self, session: OpenProject) -> None:
        super().__init__(session)
        self.method, self.state = "similarity", State.FAILED
        self.assessment: Assessment | None = None
        self.pinned: Assessment | None = None
        self._before_fetching = self.state
        self.problem = ""  # why there is no model
        self.solver = GammaSolver(session)
        self._session, self._lane = session, session.jobs.lane()
        self._pinning = session.jobs.lane()
        self._trained: dict[str, _Trained] = {}  # the latest of each method
        self._asked: object = None  # the method and inputs that `assessment` is, or will be, of
        self.untuned: Assessment | None = None  # `assessment` before its threshold and rejection
        self._lane.cancelled.connect(self._on_lane_cancelled)
        self.solver.moved.connect(self._show)
        self.solver.failed.connect(self._on_failed)
        session.opened.connect(self._on_session_opened)
        session.changed.connect(self._follow_project)

    @property
    def is_busy(self) -> bool:
        return self.state in (State.TRAINING, State.FETCHING)

    @property
    def is_following(self) -> bool:
        """Whether the model is `method`, trained from the project."""
        return self.state not in (State.FETCHING, State.HELD)

    @property
    def ready(self) -> Assessment | None:
        """The model, unless it is being replaced."""
        return None if self.is_busy else self.assessment

    @property
    def provisional(self) -> Assessment | None:
        """The model that pages show meanwhile. It is never `ready`, so nothing saves it."""
        return self.assessment if self.assessment and self.assessment.provisional else None

    def follow(self, method: str) -> None:
        """Make a method current, trained with the project's settings."""
        if not self.is_following or method != self.method or self.assessment is None:
            self.method, self.assessment, self.untuned = method, None, None
            self._train()

    def hold(self, title: str, make: Callable[[], Assessment]) -> None:
        """Make a model current as it is, once a worker has made it. Until then, none is ready."""
        if self.state is not State.FETCHING:
            self._before_fetching = self.state
        self.solver.pause()
        self._lane.replace(title, make, self._on_made, self._on_not_made)
        self._enter(State.FETCHING)

    def open(self, file: Path) -> None:
        self.hold("Opening the model", partial(Assessment.load, file.absolute()))

    def known(self, method: str) -> Assessment | None:
        """The method's model, if it has been trained on the project as it is now."""
        inputs, result = self._trained.get(method, (None, None))
        is_fresh = inputs == _inputs(self._session.study, method)
        return result if is_fresh and isinstance(result, Assessment) else None

    def remember(self, method: str, study: Study, result: Assessment | Sweeper) -> None:
        self._trained[method] = _Trained(_inputs(study, method), result)

    def toggle_pin(self) -> None:
        self._pinning.stop()
        self._pin(None if self.pinned or self.provisional else self.assessment)
        if self.pinned and not self.pinned.is_measured:
            self._pinning.replace("Measuring the error", self.pinned.measured, self._pin)

    def _pin(self, assessment: Assessment | None) -> None:
        self.pinned = assessment
        self.changed.emit()

    def set_threshold(self, threshold: float, method: str = "") -> None:
        """The project owns the threshold, unless the model is from a file.

        method : whose scores the threshold is on; it becomes the current one
        """
        if self.assessment and self.assessment.study is None and not method:
            self.assessment = self.assessment.at_threshold(threshold)
            self.changed.emit()
            return
        choice = ModelChoice(method or self.method, threshold)
        self._session.change("Change the threshold", control="threshold", model=choice)
        if method and (method != self.method or not self.is_following):
            self.follow(method)

    def set_promise(self, promise: Promise) -> None:
        """From now on the threshold follows from the model's held-out scores."""
        choice = ModelChoice(self.method, promise=promise)
        self._session.change("Change the threshold", control="promise", model=choice)

    def set_rejection(self, rejection: Rejection) -> None:
        """As with the threshold, the project owns it unless the model is from a file."""
        if self.assessment and self.assessment.study is None:
            self.assessment = self.assessment.with_rejection(rejection)
            self.changed.emit()
        else:
            self._session.change("Change what is flagged", control="rejection", rejection=rejection)

    def recorded_in(self, project: Project) -> Project:
        """`project` naming the current method, so that `patchlens train` trains that one."""
        is_foreign = self.assessment is not None and self.assessment.study is None
        if is_foreign:
            return project
        project = project.with_settings(self.method)  # tells a chosen "auto" from the default
        choice = project.model.for_method(self.method)
        if self.assessment and not self.assessment.model.has_threshold:
            choice = replace(choice, promise=None)  # it was made for two classes
        return replace(project, model=choice)

    def _enter(self, state: State, problem: str = "") -> None:
        self.state, self.problem = state, problem
        self.changed.emit()

    def _follow_project(self) -> None:
        shown = self.assessment
        if shown and shown.study is None:
            return  # a model from a file has nothing to do with the project
        if self._asked != (self.method, _inputs(self._session.study, self.method)):
            self._train()
        elif shown and not self.is_busy and (tuned := self._tuned(shown)) is not shown:
            self.assessment = tuned
            self.changed.emit()

    def _tuned(self, assessment: Assessment) -> Assessment:
        """At the project's threshold and rejection, unless it is from a file."""
        if assessment.study is None:
            return assessment
        project = self._session.project
        tuned = assessment.tuned(project.model.for_method(self.method))
        return tuned.with_rejection(project.rejection)

    def _train(self) -> None:
        study = self._session.study
        self._asked = self.method, (wanted := _inputs(study, self.method))
        self._lane.stop()
        self.solver.pause()
        shown = self.assessment.study if self.assessment else None
        if shown and shown.loaded is not study.loaded:  # its rows are other pictures
            self.assessment = self.untuned = None
        inputs, result = self._trained.get(self.method, (None, None))
        if result is None or inputs != wanted:
            result, work = None, partial(_train, study, self.method)
            self._lane.stream("Training", work, partial(self._on_trained, study), self._on_failed)
        self._enter(State.TRAINING)
        if result:
            self._on_trained(study, result)

    def _on_trained(self, study: Study, result: Assessment | Sweeper) -> None:
        if isinstance(result, Assessment) and result.provisional:
            self._show(result, State.TRAINING)
            return
        if isinstance(result, Sweeper) or result.is_measured:
            self.remember(self.method, study, result)
        if isinstance(result, Sweeper):
            self.solver.resume(result)
        else:
            self._show(result)

    def _show(self, untuned: Assessment, state: State = State.TRAINED) -> None:
        self.untuned, self.assessment = untuned, self._tuned(untuned)
        self._enter(state)

    def _on_made(self, assessment: Assessment) -> None:
        if assessment.study:
            self.method = assessment.method
            self._asked = self.method, _inputs(self._session.study, self.method)
        self._show(assessment, State.HELD)

    def _on_not_made(self, error: InputError) -> None:
        self._session.report(error)
        self._return_to_earlier()

    def _return_to_earlier(self) -> None:
        if self._before_fetching is State.HELD or not self._session.is_open:
            self._enter(self._before_fetching)
        else:
            self._train()

    def _on_failed(self, error: InputError, state: State = State.FAILED) -> None:
        self.solver.pause()
        self.assessment = self.untuned = None
        self._enter(state, str(error))

    def _on_lane_cancelled(self) -> None:
        if self.state is State.FETCHING:
            self._return_to_earlier()
        elif self.state is State.TRAINING:  # a model that was only being measured stays
            self._on_failed(InputError("Cancelled."), State.CANCELLED)

    def _on_session_opened(self) -> None:
        """A project that names no method starts with the papers', which appear at once."""
        if (project := self._session.project).names_method:
            self.method = project.model.method
        elif self._session.study.has_good_parts_only:
            self.method = ANOMALY
        elif self.method not in PAGE_OF:
            self.method = "similarity"
        self._trained.clear()
        self._pinning.stop()
        self.assessment = self.untuned = self.pinned = self._asked = None
        self.state = State.TRAINING


def _inputs(study: Study, method: str) -> object:
    """All that a method's model depends on. The slider moves γ without training again."""
    project = study.project
    is_automatic = gamma_of(project) == "auto"
    own = {"similarity": project.prototypes, "smooth": (project.conditions, is_automatic)}
    return study.inputs(method, ignoring="gamma"), own.get(method)


def _train(study: Study, method: str) -> Iterator[Assessment | Sweeper]:
    """The model comes at once, and again when its error is known."""
    # An experiment changes the pictures, and so their features.
    if method != "smooth" or study.project.conditions == Conditions():
        yield from provisional_models(study, method)
    if method == "smooth":
        yield Sweeper(study)
    else:
        yield (first := Assessment.unmeasured(study, method))
        yield first.measured()
