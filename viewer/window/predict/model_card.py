"""A model as its file describes it: what it is, and what it has learned."""

from collections.abc import Sequence

from PyQt6.QtWidgets import QWidget

from patchlens.core.classifier import Classifier
from patchlens.core.decisions.description import (
    facts,
    name_of,
    pictures_inside,
    settings_text,
)
from patchlens.core.decisions.model import Model
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery
from patchlens.viewer.window.widgets.controls import Chooser, Line, Text, card, row
from patchlens.viewer.window.widgets.picture_view import PictureView
from patchlens.viewer.window.widgets.strip import Strip

QWIDGETSIZE_MAX = (1 << 24) - 1


class ModelCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._galleries: Sequence[Gallery] = ()
        self._members: Sequence[Classifier] = ()
        self._panels: list[Panel] = []
        self.name, self.facts = Line(strong=True), Text(quiet=True)
        self.members = Chooser("The member to show, with its say in the decision.", self._show_part)
        self.members.setMaximumWidth(QWIDGETSIZE_MAX)
        self.members.setSizeAdjustPolicy(
            Chooser.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.settings = Text(quiet=True)  # of the member
        self.view = PictureView()
        self.strip = Strip("What the model has learned. Click one to enlarge it.", 44, wrap=True)
        self.contents = Text(quiet=True)
        words = self.name, self.facts, self.members, self.settings
        self.setLayout(row(card(*words, (self.view, 4), (self.strip, 3), self.contents)))
        self.strip.picked.connect(self._show_panel)

    def describe(self, model: Model) -> None:
        self.name.setText(name_of(model))
        self.facts.setText("\n".join(facts(model)))
        self.contents.setText(pictures_inside(model))

    def show_galleries(self, model: Model, galleries: Sequence[Gallery]) -> None:
        self._galleries, self._members = galleries, getattr(model.estimator, "members_", ())
        self.members.set_options([gallery.title for gallery in galleries])
        self._show_part()

    def _show_part(self) -> None:
        headings = {}
        self._panels, part = [], self.members.currentIndex()
        self.settings.setText(settings_text(self._members[part]) if self._members else "")
        self.settings.setVisible(bool(self._members))
        for heading, panels in self._galleries[part].groups:
            headings[len(self._panels)] = heading
            self._panels += panels
        shape = self._panels[0].pixels.shape[:2]
        self.strip.set_tiles(range(len(self._panels)), self._panels.__getitem__, shape, headings)
        self.strip.setVisible(len(self._panels) > 1)
        self._show_panel(0)

    def _show_panel(self, place: int) -> None:
        self.strip.set_current(place)
        self.view.set_panel(self._panels[place])
