"""The smoothed SVM at the γ that a person asks for, and in the background at every other."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from patchlens.core.errors import InputError
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.sweep import Sweep, Sweeper

if TYPE_CHECKING:
    from patchlens.viewer.window.session import Session

SETTLE_MS = 250  # a γ that has stood for this long becomes the project's


class GammaSolver(QObject):
    moved = pyqtSignal(Assessment)  # to `gamma`
    advanced = pyqtSignal()  # `sweep` or `wanted` has changed
    failed = pyqtSignal(InputError)

    def __init__(self, session: "Session") -> None:
        super().__init__(session)
        self.sweep: Sweep | None = None  # None unless its SVM is the current model
        self.gamma = self.wanted = 0.0  # `wanted` is ahead while it is being solved
        self._session, self._lane = session, session.jobs.lane()
        self._sweeper: Sweeper | None = None
        self._completes = self._is_solving = False
        self._rest = QTimer(self)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self.settle)
        self._lane.cancelled.connect(self._on_lane_cancelled)
        session.opened.connect(self._rest.stop)
        session.changed.connect(self._on_session_changed)

    def resume(self, sweeper: Sweeper) -> None:
        self._sweeper, self.sweep = sweeper, sweeper.sweep
        if not self._rest.isActive():
            self.wanted = self._project_gamma(sweeper.sweep.chosen_gamma)
        self._show(self.wanted if self.wanted in self.sweep.estimators else self.sweep.chosen_gamma)
        self._advance()

    def pause(self) -> None:
        self._lane.stop()
        self.sweep = self._sweeper = None
        self._is_solving = False

    def set_completing(self, completes: bool) -> None:
        """Whether to solve all stops, which only the Smoothing page needs."""
        self._completes = completes
        self._advance()

    def move_to(self, gamma: float) -> None:
        """Because the person asked."""
        self._rest.start(SETTLE_MS)
        # While the slider moves, its frames need the processor more than the other stops do.
        self._lane.rest(SETTLE_MS / 1000 if self.sweep and gamma in self.sweep.estimators else 0)
        self._go_to(gamma)

    def choose(self) -> None:
        """Move to the γ that validation inside the training part speaks for."""
        if self._sweeper:
            self._is_solving = True
            self._lane.replace(
                "Choosing γ", self._sweeper.choose, self._on_chosen, self.failed.emit
            )

    def settle(self) -> None:
        self._rest.stop()
        project = self._session.project.with_settings("smooth", gamma=self.wanted)
        self._session.edit("Change γ", project, merges=True)
        self._advance()

    def _project_gamma(self, automatic: float) -> float:
        gamma = self._session.project.settings.get("smooth", {}).get("gamma")
        gamma = self._session.study.settings("smooth")["gamma"] if gamma is None else gamma
        return automatic if gamma == "auto" else float(gamma)

    def _go_to(self, gamma: float) -> None:
        self.wanted = gamma
        if self.sweep and gamma != self.gamma and gamma in self.sweep.estimators:
            self._show(gamma)
        else:
            self.advanced.emit()
        self._advance()

    def _show(self, gamma: float) -> None:
        assert self.sweep is not None
        self.gamma = gamma
        self.moved.emit(self.sweep.assessment(gamma))
        self.advanced.emit()

    def _advance(self) -> None:
        """One turn at a time, so that the newest wish is always the next to be solved."""
        if self._is_solving or self._sweeper is None or self.sweep is None:
            return
        is_unfinished = self._completes and not (self.sweep.is_complete or self._rest.isActive())
        self._is_solving = is_unfinished or self.wanted not in self.sweep.estimators
        if self._is_solving:
            work = partial(self._sweeper.advance, [self.wanted, self.gamma])
            self._lane.replace("Solving along γ", work, self._on_advanced, self.failed.emit)

    def _on_advanced(self, sweep: Sweep) -> None:
        assert self.sweep is not None
        # During the turn, the slider may have moved to an SVM that the turn dropped for memory.
        shown = {self.gamma: self.sweep.estimators[self.gamma]}
        self.sweep = replace(sweep, estimators={**sweep.estimators, **shown})
        self._is_solving = False
        self._go_to(self.wanted)

    def _on_chosen(self, gamma: float) -> None:
        self._is_solving = False
        self.move_to(gamma)

    def _on_lane_cancelled(self) -> None:
        """What is solved stays. The rest follows when another γ is asked for."""
        self._is_solving = False
        if self.wanted != self.gamma:
            self.wanted = self.gamma
            self._rest.start(SETTLE_MS)
        self.advanced.emit()

    def _on_session_changed(self) -> None:
        """Follow a γ that came from elsewhere, such as an undo."""
        if self.sweep and not self._rest.isActive():
            gamma = self._project_gamma(self.sweep.chosen_gamma)
            if gamma != self.wanted:
                self._go_to(gamma)
