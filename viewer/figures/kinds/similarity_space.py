"""Pictures in the similarity space, with the decision boundary."""

from dataclasses import dataclass

from patchlens.core.study.regions import Regions
from patchlens.core.table import Table
from patchlens.viewer.figures.choices import LABEL, PICTURE, class_named, row_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared.regions import compute_regions, regions_note
from patchlens.viewer.figures.sheet import Row, Sheet
from patchlens.viewer.figures.views.pictures import roles_of
from patchlens.viewer.figures.views.regions import space_chart


@dataclass(frozen=True)
class Choices:
    label: str = LABEL.field("")
    picture: str = PICTURE.field("")


def sheet(regions: Regions, choices: Choices) -> Sheet:
    study = regions.study
    label = class_named(choices.label, regions.model.classes_.tolist())
    ringed = row_named(study, choices.picture) if choices.picture else None
    columns = study.data.names, study.labels, roles_of(study), *regions.plane(label)
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return Sheet(
        "",
        [Row([space_chart(regions, label, ringed)])],
        f"A picture below the boundary gets {label}."
        + (f" The ring marks {choices.picture}." if choices.picture else "")
        + f"\n{regions_note(regions)}",
        Table(("picture", "class", "role", "x", "y"), rows),
    )


KIND = Kind(
    "similarity-space",
    "Similarity space",
    "The held-out pictures in the similarity space, with the decision boundary.",
    Choices,
    compute_regions,
    sheet,
    methods=("similarity",),
)
