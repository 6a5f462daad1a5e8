"""Save a model, and decide on new pictures."""

from PyQt6.QtWidgets import QWidget

from patchlens.core.study.study import Study
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import row


class PredictPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.lay_out(row(None), QWidget())

    def start(self, study: Study) -> None:
        self.say("No model is open.")
