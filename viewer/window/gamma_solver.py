"""The smoothed SVM at the project's γ, and in the background at every other.

The project owns γ. The slider edits the project, and the solver follows it.
"""

from dataclasses import replace
from functools import partial
from time import monotonic

from PyQt6.QtCore import QObject, pyqtSignal

from patchlens.core.errors import InputError
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.sweep import GammaStep, Sweep, Sweeper
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.project import Project
from patchlens.viewer.window.open_project import OpenProject

# After a move, background work waits for this many seconds: the slider's frames come first.
REST = 0.25


class GammaSolver(QObject):
    moved = pyqtSignal(Assessment)  # the model at another γ
    advanced = pyqtSignal()  # `sweep` or `gamma` has changed
    failed = pyqtSignal(InputError)

    def __init__(self, session: OpenProject) -> None:
        super().__init__(session)
        self.sweep: Sweep | None = None  # None unless its SVM is the current model
        self._session, self._lane = session, session.jobs.lane()
        self._sweeper: Sweeper | None = None
        self._shown: tuple[SmoothSVM, GammaStep] | None = None  # what `moved` sent last
        self._completes = self._is_awaited = False
        self._rests_until = 0.0
        self._lane.cancelled.connect(self._on_lane_cancelled)
        session.opened.connect(self.pause)
        session.edited.connect(self._on_project_edited)

    @property
    def gamma(self) -> float | None:
        """The project's, which may not be solved yet. None while "auto" is being decided."""
        if not self._session.is_open:
            return None
        if (gamma := gamma_of(self._session.project)) != "auto":
            return float(gamma)
        is_chosen = self.sweep and gamma_of(self.sweep.study.project) == "auto"
        return self.sweep.chosen_gamma if self.sweep and is_chosen else None

    def move_to(self, gamma: float | str) -> None:
        """Set the project's γ. With "auto", validation on the training pictures chooses it."""
        self._rests_until = monotonic() + REST
        if not self._is_awaited:
            self._lane.rest(REST)
        project = self._session.project.with_settings("smooth", gamma=gamma)
        self._session.edit("Change γ", project, control="gamma")

    def resume(self, sweeper: Sweeper) -> None:
        self._sweeper, self.sweep = sweeper, sweeper.sweep
        self._advance()

    def pause(self) -> None:
        self._lane.stop()
        self.sweep = self._sweeper = self._shown = None
        self._is_awaited = False

    def set_completing(self, completes: bool) -> None:
        """Whether to solve all stops, which only the Smoothing page needs."""
        self._completes = completes
        self._advance()

    def _advance(self) -> None:
        """Show the project's γ if it is solved, and start the most urgent job."""
        sweep, sweeper, gamma = self.sweep, self._sweeper, self.gamma
        if sweep is None or sweeper is None or gamma is None:
            return
        is_solved = gamma in sweep.estimators
        if is_solved and not (self._shown and self._shown[1] is sweep.steps[gamma]):
            self._shown = sweep.estimators[gamma], sweep.steps[gamma]
            self.moved.emit(sweep.assessment(gamma))
        self.advanced.emit()
        if self._is_awaited:
            return  # it may finish, or a fast drag would never see a frame
        self._is_awaited = not is_solved
        is_done = is_solved and sweep.steps[gamma].is_measured
        if not is_done or (self._completes and not sweep.is_complete):
            work = partial(sweeper.advance, [gamma])
            self._lane.replace("Solving along γ", work, self._on_advanced, self.failed.emit)
            self._lane.rest(self._rests_until - monotonic() if is_done else 0)

    def _on_project_edited(self) -> None:
        if self._shown and self._shown[0].gamma_ == self.gamma:
            self.advanced.emit()
        else:
            self._advance()

    def _on_advanced(self, sweep: Sweep) -> None:
        # The turn may have dropped the shown SVM to save memory.
        shown = {self._shown[0].gamma_: self._shown[0]} if self._shown else {}
        self.sweep = replace(sweep, estimators={**sweep.estimators, **shown})
        self._is_awaited = False
        self._advance()

    def _on_lane_cancelled(self) -> None:
        """What is solved stays. The rest follows when another γ is asked for."""
        self._is_awaited = False
        if self._shown is None:
            self.failed.emit(InputError("Cancelled."))
        elif (shown := self._shown[0].gamma_) != self.gamma:
            self.move_to(shown)


def gamma_of(project: Project) -> float | str:
    gamma = project.settings.get("smooth", {}).get("gamma")
    return SmoothSVM().gamma if gamma is None else gamma
