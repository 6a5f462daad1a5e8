"""A model as its file describes it: what it is, and what it has learned."""

from PyQt6.QtWidgets import QWidget

from patchlens.core.decisions.description import calibration_text, facts, pictures_inside
from patchlens.core.results.assessment import Assessment
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.model import model_galleries
from patchlens.viewer.window.widgets.controls import Text
from patchlens.viewer.window.widgets.layouts import column
from patchlens.viewer.window.widgets.strip import Strip

Description = tuple[str, list[Panel], dict[int, str]]  # its facts, and tiles under their headings


def describe(assessment: Assessment) -> Description:
    """Slow enough for a worker."""
    model, headings = assessment.model, {}
    panels: list[Panel] = []
    galleries = model_galleries(model.estimator)
    for gallery in galleries:
        for heading, group in gallery.groups:
            names = filter(None, [gallery.title, heading]) if galleries[1:] else [heading]
            headings[len(panels)] = ": ".join(names)
            panels += group
    lines = *facts(model), calibration_text(model), pictures_inside(model)
    return "\n".join(filter(None, lines)), panels, headings


class ModelCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.facts = Text(quiet=True)
        self.strip = Strip("What the model has learned.", 96, wrap=True)
        self.setLayout(column(self.facts, (self.strip, 1)))

    def show_description(self, description: Description) -> None:
        text, panels, headings = description
        self.facts.setText(text)
        shape = panels[0].pixels.shape[:2]
        self.strip.set_tiles(range(len(panels)), panels.__getitem__, shape, headings)
