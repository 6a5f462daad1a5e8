"""Where one class's regions fall, in the model and in fresh pools."""

from dataclasses import dataclass

from patchlens.core.study.regions import Regions, measure_stability
from patchlens.viewer.figures.choices import LABEL, class_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared.regions import compute_regions, regions_note
from patchlens.viewer.figures.sheet import Row, Sheet
from patchlens.viewer.figures.views.regions import stability_panels


@dataclass(frozen=True)
class Choices:
    label: str = LABEL.field("")


def sheet(regions: Regions, choices: Choices) -> Sheet:
    label = class_named(choices.label, regions.model.classes_.tolist())
    return Sheet(
        "Where the regions fall",
        [Row(stability_panels(measure_stability(regions, label)))],
        "Over all prototypes of the class. A place that is dark in both maps is stable; one that "
        f"is dark only in the first was a lucky draw.\n{regions_note(regions)}",
    )


KIND = Kind(
    "stability",
    "Where regions fall",
    "Where one class's regions fall, in this model and in fresh pools.",
    Choices,
    compute_regions,
    sheet,
    methods=("similarity",),
)
