"""Pictures in the similarity space, with the decision boundary."""

from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import Bools
from patchlens.core.base.table import Table
from patchlens.core.results.regions import Regions
from patchlens.core.text import counted
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Series, padded
from patchlens.viewer.figures.choices import LABEL, PICTURE, class_named, row_named
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.topics.classes import class_colours, rival_of, spoken
from patchlens.viewer.figures.topics.pictures import roles_of
from patchlens.viewer.figures.topics.regions import regions_kind, regions_note

MOST_DOTS = 1500  # of each kind in the scatter


def space_chart(regions: Regions, label: str, ringed: int | None = None) -> Chart:
    """Pictures in the similarity space, with the boundary of `label`."""
    study, (x, y) = regions.study, regions.plane(label)
    rows = study.split.test if len(study.split.test) else study.split.train
    kind = "held-out picture" if len(study.split.test) else "training picture"
    rival, is_own = rival_of(regions.estimator, label), study.data.labels[rows] == label

    def dots(name: str, chosen: Bools, colour: str) -> Series:
        shown = rows[chosen][:: -(-int(chosen.sum()) // MOST_DOTS) or 1]
        return Series(name, x[shown], y[shown], colour, "dots", keys=shown, key=name)

    ours, theirs = class_colours(regions.estimator, label)
    others, own = dots(rival, ~is_own, theirs), dots(spoken(label), is_own, ours)
    ring = []
    if ringed is not None:
        name = "this picture"
        ring.append(Series(name, x[[ringed]], y[[ringed]], colours.GREEN, "rings", key=name))
    seen = rows if ringed is None else np.r_[rows, ringed]
    across, up = padded(x[seen]), padded(y[seen])
    ends = np.array([min(across[0], up[0]), max(across[1], up[1])])
    has_two, shown = len(regions.estimator.classes_) == 2, len(own.x) + len(others.x)
    dotted = (f"{shown:,} of " if shown < len(rows) else "") + counted(len(rows), kind)
    boundary = Series(
        "decision boundary", ends, ends, colours.GREY, "dashed", key="decision boundary"
    )
    return Chart(
        "Similarity space",
        Axis(
            f"weighted similarity to {spoken(label)}" if has_two else f"score of {spoken(label)}",
            across,
        ),
        Axis(f"weighted similarity to {rival}" if has_two else "highest other score", up),
        (others, own, boundary, *ring),
        note=f"The dots are {dotted}. The side of the line on which one lies gives its class",
        key="Similarity space",
    )


@dataclass(frozen=True)
class Choices:
    label: str = LABEL.field("")
    picture: str = PICTURE.field("")


def sheet(regions: Regions, choices: Choices) -> Sheet:
    study = regions.study
    label = class_named(choices.label, regions.estimator.classes_.tolist())
    ringed = row_named(study, choices.picture) if choices.picture else None
    columns = study.data.names, study.labels, roles_of(study), *regions.plane(label)
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return Sheet(
        "Pictures in the similarity space",
        {"space": replace(space_chart(regions, label, ringed), title="")},
        f"A picture below the boundary is classified as {spoken(label)}."
        + (f" The ring marks {choices.picture}." if choices.picture else "")
        + f"\n{regions_note(regions)}",
        Table(("picture", "class", "role", "x", "y"), rows),
    )


KIND = regions_kind(
    "similarity-space",
    "Similarity space",
    "The held-out pictures in the similarity space, with the decision boundary.",
    Choices,
    sheet=sheet,
)
