"""Every prototype with its regions, by class: Figure 3 of Paclík et al."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from patchlens.core.data.files import natural_key
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.study.regions import Regions
from patchlens.core.table import Table
from patchlens.viewer.figures.choices import CLASSES, TextSetting, classes_named, numbers_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared.regions import compute_regions, regions_note
from patchlens.viewer.figures.sheet import Gallery, Sheet
from patchlens.viewer.figures.views.regions import DIRECTION_KEY, prototype_panel

HEADER = (
    *("class", "prototype", "picture", "direction", "region"),
    *("row", "column", "height", "width", "criterion"),
)


@dataclass(frozen=True)
class Choices:
    classes: str = CLASSES.field("")
    prototypes: str = TextSetting(
        "Prototypes", "Which of each class's prototypes to show, as in 1-3, 5; by default all."
    ).field("")


def sheet(regions: Regions, choices: Choices) -> Sheet:
    model, shown = regions.model, {}
    for label in classes_named(choices.classes, sorted(model.classes_.tolist(), key=natural_key)):
        own = np.flatnonzero(model.classes_[model.prototype_codes_] == label)
        if places := numbers_named(choices.prototypes, len(own)):
            shown[label] = own[places].tolist()
    if not shown:
        raise InputError("None of these classes has such a prototype. Choose lower numbers.")
    groups = [
        (label, [prototype_panel(model, each) for each in prototypes])
        for label, prototypes in track(shown.items(), "Gathering prototypes")
    ]
    rows = [row for own in shown.values() for each in own for row in _rows(regions, each)]
    return Sheet(
        "Prototypes and their regions",
        [Gallery(groups)],
        f"Under each prototype is its number of regions: {DIRECTION_KEY}.\n{regions_note(regions)}",
        Table(HEADER, rows),
    )


def _rows(regions: Regions, prototype: int) -> Iterator[tuple[Any, ...]]:
    model, name = regions.model, str(regions.study.data.names[regions.prototype_rows[prototype]])
    about = regions.label_of(prototype), prototype + 1, name, int(model.directions_[prototype])
    for step, region in enumerate(model.regions_[prototype].tolist()):
        yield *about, step + 1, *region, float(model.criteria_[prototype][step])


KIND = Kind(
    "regions",
    "All prototypes",
    "Every prototype with its regions, by class.",
    Choices,
    compute_regions,
    sheet,
    methods=("similarity",),
)
