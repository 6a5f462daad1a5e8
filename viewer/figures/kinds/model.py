"""What a kept model has learned: its prototypes or discriminant images, member by member."""

from patchlens.core.classifier import with_members
from patchlens.core.study.keeping import Kept
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared.model import ModelChoices, kept_for, model_note
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.views.model import model_galleries
from patchlens.viewer.figures.views.regions import DIRECTION_KEY


def sheet(kept: Kept, choices: ModelChoices) -> Sheet:
    note = model_note(kept)
    if any(hasattr(each, "regions_") for each in with_members(kept.model)):
        note += f"\nUnder a prototype: its number of regions. {DIRECTION_KEY}."
    return Sheet(kept.name, model_galleries(kept.model), note)


KIND = Kind(
    "model",
    "The model to keep",
    "A model's prototypes or discriminant images, also from a model file.",
    ModelChoices,
    kept_for,
    sheet,
    computed_from=("model", "threshold"),
)
