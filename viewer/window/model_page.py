"""A page that shows the current model, with its study if there is one."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PyQt6.QtGui import QShowEvent

from patchlens.core.base.classifier import Classifier
from patchlens.core.methods import METHODS
from patchlens.core.results.assessment import Assessment
from patchlens.viewer.figures.offer import Offer
from patchlens.viewer.window.current import PAGE_OF, State
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.pages import home_page
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import button


class ModelPage(Page):
    """A page fills in `show_model` instead of `inputs` and `start`."""

    method = ""  # the one that it shows and trains; with "", it shows any model

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.assessment: Assessment | None = None  # the one that `show_model` was last given
        self.train_button = button(
            "Train one", "Make it the current model.", partial(session.current.follow, self.method)
        )
        self.message_buttons.addWidget(self.train_button)
        self.train_button.hide()
        self._seen: tuple[Assessment | None, Assessment | None] = None, None  # current and pinned
        session.current.changed.connect(self._catch_up)

    def show_model(self, assessment: Assessment) -> None:
        """Draw it, on `lane` where that takes time, and call `reveal` when it is shown."""
        raise NotImplementedError

    def pinned_offers(self, choices: Mapping[str, Any]) -> list[Offer]:
        """The figure of both models side by side, while one is pinned."""
        pinned = self.session.current.pinned
        return [Offer("pinned", choices, (pinned, self.assessment))] if pinned else []

    def status_details(self) -> list[str]:
        return self.assessment.error_details if self.assessment else []

    def restart(self) -> None:
        self._seen = None, None
        if self.session.current.state is State.CANCELLED:
            self.session.current.follow(self.session.current.method)
        self._catch_up()

    def say(self, text: str, can_retry: bool = False) -> None:
        self.assessment = None
        self.train_button.hide()
        self.lane.stop()
        super().say(text, can_retry)

    def showEvent(self, event: QShowEvent | None) -> None:
        """To turn from one paper's page to the other's is to turn to that method."""
        current = self.session.current
        is_following = self.session.is_open and current.is_following
        if self.method and is_following and current.method in PAGE_OF:
            current.follow(self.method)
        self._catch_up(may_turn=False)
        self._on_session_selected()

    def _catch_up(self, may_turn: bool = True) -> None:
        """may_turn : to another page, if a new model cannot be shown here"""
        if not (self.isVisible() or self._seen[0]):
            return  # it has nothing to drop, and catches up when it is shown
        current = self.session.current
        assessment = None if current.state is State.FETCHING else current.assessment
        if assessment and self._seen == (assessment, current.pinned):
            return
        is_new = assessment is not self._seen[0]
        self._seen = (assessment, current.pinned) if self.isVisible() else (None, None)
        if assessment is None or not self.isVisible():
            self.say(current.problem or "Training…", current.state is State.CANCELLED)
        elif self._can_show(assessment):
            self.assessment = assessment
            self.show_model(assessment)
        elif may_turn and is_new:
            self._seen = None, None
            self.say("")
            self.session.page_wanted.emit(home_page(assessment))
        else:
            self._explain_absence(assessment)

    def _can_show(self, assessment: Assessment) -> bool:
        kind = METHODS[self.method].estimator if self.method else Classifier
        return any(isinstance(each, kind) for each, _ in assessment.members)

    def _explain_absence(self, assessment: Assessment) -> None:
        title = METHODS[self.method].title
        method = title[0].lower() + title[1:]
        self.say(
            f"This page shows a {method}, and the current model has none.\n"
            f"“{assessment.name}” is on the {home_page(assessment)} page."
        )
        self.train_button.setVisible(self.session.is_open)
