"""Why the similarity gives one picture its class."""

from dataclasses import dataclass

import numpy as np

from patchlens.core.study.regions import Regions
from patchlens.viewer.figures.choices import PICTURE, place_of, row_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared.regions import PROTOTYPE, compute_regions, regions_note
from patchlens.viewer.figures.sheet import Row, Sheet
from patchlens.viewer.figures.views import regions as views
from patchlens.viewer.figures.views.pictures import evidence_panel
from patchlens.viewer.figures.views.shares import share_charts


@dataclass(frozen=True)
class Choices:
    picture: str = PICTURE.field("")
    prototype: int | None = PROTOTYPE.field(None)


def sheet(regions: Regions, choices: Choices) -> Sheet:
    model, study = regions.model, regions.study
    row = row_named(study, choices.picture) if choices.picture else regions.example_of(0)
    picture = study.data.images[row]
    label = model.explain(picture).label
    strongest = int(np.argmax([each.sum() for each in model.shares(picture, label)]))
    prototype = place_of(choices.prototype or strongest + 1, len(model.regions_), "prototype")
    panels = [
        evidence_panel(model, picture),
        views.compared_panel(regions, prototype, row),
        views.prototype_panel(model, prototype),
    ]
    return Sheet(
        f"Why picture {study.data.names[row]} gets {label}",
        [Row(panels), Row(share_charts(regions, row, prototype))],
        regions_note(regions),
    )


KIND = Kind(
    "explanation",
    "Why a picture got its class",
    "One picture's score, by prototype and by region.",
    Choices,
    compute_regions,
    sheet,
    methods=("similarity",),
)
