"""The discriminant image under the γ slider, with all that it causes."""

from dataclasses import replace
from functools import partial

from PyQt6.QtGui import QShowEvent

from patchlens.core.data.files import natural_key
from patchlens.core.study.study import Study
from patchlens.core.study.sweep import LANDMARKS, Sweep, Sweeper
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.pictures import error_caption
from patchlens.viewer.figures.topics.smoothing import sweep_panel
from patchlens.viewer.window.jobs import right_of_way
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.smoothing.conditions_form import ConditionsForm
from patchlens.viewer.window.smoothing.gamma_control import GammaControl
from patchlens.viewer.window.smoothing.outcome import Outcome
from patchlens.viewer.window.widgets.controls import (
    Chooser,
    button,
    card,
    row,
    split,
)
from patchlens.viewer.window.widgets.method_bar import MethodBar
from patchlens.viewer.window.widgets.picture_view import PictureView
from patchlens.viewer.window.widgets.strip import Strip


class SmoothingPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.sweep: Sweep | None = None
        self.gamma = 0.0  # of the picture; `control.wanted` may be ahead of it
        self._sweeper: Sweeper | None = None
        self._pinned: float | None = None
        self._is_solving = False
        self.conditions = ConditionsForm(session)
        self.bar = MethodBar(session, "smooth", own="gamma")
        self.experiment = self.bar.add_fold(
            "Experiment",
            "Try fewer pictures, noise and misalignment on this page.",
            self.conditions,
        )
        self.classes = Chooser("The class that is set against the others.", self._redraw)
        self.channels = Chooser("Show all channels together, or one alone.", self._redraw)
        self.pin = button(
            "Pin", "Keep this γ beside the slider's.", self._on_pin_clicked, toggles=True
        )
        self.pinned_view, self.discriminant = PictureView(), PictureView()
        self.control = GammaControl()
        self.multiples = Strip("The discriminant along γ. Click one to go there.", side=64)
        self.outcome = Outcome(session)
        self.pinned_view.hide()
        left = card(
            row(self.classes, self.channels, None, self.pin),
            (row(self.pinned_view, self.discriminant), 1),
            self.control,
            self.multiples,
        )
        self.lay_out(row(self.bar), split("smoothing/columns", (left, 2), (self.outcome, 3)))
        self.bar.brush.attach(
            self.discriminant, self.outcome.picture_view, self.outcome.evidence_view
        )
        self.control.moved.connect(self._on_control_moved)
        self.control.settled.connect(self._on_control_settled)
        self.control.auto_typed.connect(self._on_control_auto_typed)
        self.control.refused.connect(session.report)
        self.multiples.picked.connect(lambda place: self.control.move_to(LANDMARKS[place]))
        self.outcome.stop_picked.connect(self.control.slider.setValue)
        session.opened.connect(self._on_session_opened)
        session.changed.connect(self._on_session_changed)
        self.main_control = self.control

    @property
    def label(self) -> str:
        return self.classes.currentText()

    def inputs(self, study: Study) -> object:
        return study.inputs("smooth", ignoring="gamma"), study.project.conditions

    def start(self, study: Study) -> None:
        self._sweeper = None
        self.lane.replace("Training the SVM", partial(Sweeper, study), self._on_prepared, self.fail)

    def forget(self) -> None:
        self.sweep = self._sweeper = None

    def show_selection(self) -> None:
        if self.sweep:
            self.outcome.show_step(self.sweep, self.gamma, self.label)

    def offers(self) -> list[Offer]:
        if self.sweep is None or self.outcome.row is None:
            return []
        choices = {
            "label": self.label,
            "gamma": self.gamma,
            "channel": self.channels.currentIndex(),
            "picture": str(self.sweep.study.data.names[self.outcome.row]),
        }
        result = self.sweep if self.sweep.is_complete else None
        return [Offer(kind, choices, result) for kind in ("discriminant", "mistakes", "sweep")]

    def showEvent(self, event: QShowEvent | None) -> None:
        super().showEvent(event)
        if not self._is_solving:
            self._advance()

    def _on_lane_cancelled(self) -> None:
        """What is solved stays. The rest follows when an unsolved γ is asked for."""
        self._is_solving = False
        if self._sweeper is None:
            super()._on_lane_cancelled()
        else:
            self.control.stop()
            self.control.move_to(self.gamma)

    def _on_prepared(self, sweeper: Sweeper) -> None:
        self._sweeper, sweep = sweeper, sweeper.sweep
        model = sweep.estimators[sweep.chosen_gamma]
        classes = model.classes_.tolist()
        self.classes.set_options(
            classes[1:] if len(classes) == 2 else sorted(classes, key=natural_key)
        )
        names = [channel.name for channel in model.extractor.channels]
        self.channels.set_options(["all channels", *names] if len(names) > 1 else names)
        self.gamma = sweep.chosen_gamma
        if sweep.study.settings("smooth")["gamma"] == "auto" or self.sweep is None:
            self.control.set_wanted(self.gamma)
        self.sweep, self._is_solving = sweep, True
        self._draw_companions()
        self._draw_discriminant()
        self._on_session_changed()
        self.reveal()
        self._advance()

    def _advance(self) -> None:
        """One turn at a time, so that the newest wish is always the next to be solved."""
        if self._sweeper is None or self.sweep is None:
            return
        wanted = [
            self.control.wanted,
            self.gamma,
            *([] if self._pinned is None else [self._pinned]),
        ]
        self._is_solving = not (
            self.sweep.is_complete and all(g in self.sweep.estimators for g in wanted)
        )
        self._is_solving &= self.isVisible()  # the page in front needs the processor more
        if self._is_solving:
            work = partial(self._sweeper.advance, wanted)
            self.lane.replace("Solving along γ", work, self._on_advanced, self.fail)

    def _on_advanced(self, sweep: Sweep) -> None:
        before = self.sweep
        assert before is not None
        # During the turn, the slider may have moved to a model that the turn dropped for memory.
        if self.gamma not in sweep.estimators:
            sweep = replace(
                sweep, estimators={**sweep.estimators, self.gamma: before.estimators[self.gamma]}
            )
        self.sweep = sweep
        if sweep.landmarks != before.landmarks or self._pinned not in (None, *before.estimators):
            self._draw_companions()
        self._show(self.control.wanted if self.control.wanted in sweep.estimators else self.gamma)
        self._advance()

    def _on_control_moved(self, gamma: float) -> None:
        if self.sweep and gamma in self.sweep.estimators:
            self._show(gamma)
        elif not self._is_solving:
            self._advance()

    def _show(self, gamma: float) -> None:
        assert self.sweep is not None
        if gamma == self.gamma:
            self.outcome.show_curves(self.sweep, gamma)
        else:
            self.gamma = gamma
            with right_of_way():
                self._draw_discriminant()
                self.show_selection()

    def _redraw(self) -> None:
        self._draw_companions()
        self._draw_discriminant()
        self.show_selection()

    def _draw_discriminant(self) -> None:
        assert self.sweep is not None
        sweep, gamma = self.sweep, self.gamma
        self.control.set_shown(gamma)
        self.discriminant.set_panel(self._panel(gamma))
        self.multiples.set_current(LANDMARKS.index(gamma) if gamma in LANDMARKS else None)
        self.set_status(error_caption(sweep.study, sweep.steps[gamma].measurement))
        self.outcome.show_curves(sweep, gamma)

    def _draw_companions(self) -> None:
        assert self.sweep is not None
        panels = {LANDMARKS.index(gamma): self._panel(gamma) for gamma in self.sweep.landmarks}
        shapes = (panel.pixels.shape[:2] for panel in panels.values())
        shape = next(shapes, self.sweep.study.data.shape)
        self.multiples.set_tiles(list(panels), panels.__getitem__, shape)
        self.pinned_view.setVisible(self._pinned is not None)
        if self._pinned is not None:
            is_solved = self._pinned in self.sweep.estimators
            self.pinned_view.set_panel(self._panel(self._pinned) if is_solved else None, "Solving…")

    def _panel(self, gamma: float) -> Panel:
        assert self.sweep is not None
        channel = self.channels.currentIndex()
        return sweep_panel(self.sweep, gamma, self.label, channel - 1 if channel > 0 else None)

    def _on_pin_clicked(self) -> None:
        self._pinned = self.gamma if self.pin.isChecked() else None
        self._draw_companions()

    def _on_control_settled(self) -> None:
        project = self.session.project.with_settings("smooth", gamma=self.control.wanted)
        self.session.edit("Change γ", project, merges=True)

    def _on_control_auto_typed(self) -> None:
        if self._sweeper:
            self._is_solving = True
            self.lane.replace("Choosing γ", self._sweeper.choose, self._on_chosen, self.fail)

    def _on_chosen(self, gamma: float) -> None:
        self.control.move_to(gamma)
        self._advance()

    def _on_session_opened(self) -> None:
        self._pinned = None
        self.pin.setChecked(False)
        self.control.stop()
        self.control.set_wanted(0.0)

    def _on_session_changed(self) -> None:
        """Follow a γ that came from elsewhere, such as an undo."""
        gamma = self.session.study.settings("smooth")["gamma"]
        if gamma != "auto" and not self.control.is_moving:
            self.control.set_wanted(gamma)
            self._on_control_moved(gamma)
