"""Why the similarity gives one picture its class: the contributions to its score."""

from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.base.batch import Batch
from patchlens.core.results.regions import Regions
from patchlens.viewer.figures.chart import Axis, Chart, Series, padded
from patchlens.viewer.figures.choices import PICTURE, PROTOTYPE, index_of, row_named
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.topics.captions import signed
from patchlens.viewer.figures.topics.classes import class_colours, class_name, spoken
from patchlens.viewer.figures.topics.pictures import evidence_panel
from patchlens.viewer.figures.topics.regions import (
    by_class,
    compared_panel,
    prototype_in_detail,
    prototype_name,
    regions_kind,
    regions_note,
)
from patchlens.viewer.figures.topics.selection import criterion_chart

MOST_BARS = 50  # more would be too thin to see


def _by_prototype(regions: Regions, picture: Batch, totals: Floats, prototype: int) -> Chart:
    """totals : each prototype's contribution to the score of the predicted class"""
    estimator, codes = regions.estimator, regions.estimator.prototype_codes_
    explanation = estimator.explain(picture)
    label = str(explanation.label)
    # Of many prototypes, the open one and those with most to say.
    weight = np.where(np.arange(len(totals)) == prototype, np.inf, np.abs(totals))
    order = np.array(by_class(estimator)[0])
    shown = order[np.isin(order, np.argsort(-weight, kind="stable")[:MOST_BARS])]
    starts = np.flatnonzero(np.diff(codes[shown], prepend=-1))
    middles = (starts + np.r_[starts[1:], len(shown)] - 1) / 2
    named = zip(middles.tolist(), map(str, estimator.classes_[codes[shown][starts]]), strict=True)
    ticks = tuple((at, class_name(each)) for at, each in named if len(starts) <= 4 or each == label)
    which = "prototypes" if len(shown) == len(codes) else f"the {len(shown)} strongest prototypes"
    note = (
        f"The prototypes add {signed(totals.sum())} to a constant of {signed(explanation.base)}, "
        f"for a score of {signed(explanation.score)}"
    )
    if len(estimator.classes_) > 2:
        runner_up = np.sort(estimator.decision_function(picture)[0])[-2]
        note += f"; the next class has {signed(runner_up)}"
    return Chart(
        f"Score of {spoken(label)}, by prototype",
        Axis(f"{which}, by class", (-1, len(shown)), ticks),
        Axis("contribution to score", padded(np.r_[totals, 0])),
        _bars(totals[shown], 0, class_colours(estimator, label)),
        marks=tuple((starts[1:] - 0.5).tolist()) if len(starts) <= 12 else (),
        cursor=shown.tolist().index(prototype),
        note=note,
        key=f"Why it gets {spoken(label)}",
    )


def _by_region(regions: Regions, label: str, contributions: Floats, prototype: int) -> Chart:
    name = prototype_name(regions.estimator, prototype)
    return Chart(
        name,
        replace(criterion_chart(regions.estimator, prototype).x, label="region"),
        Axis("contribution to score", padded(np.r_[contributions, 0])),
        _bars(contributions, 1, class_colours(regions.estimator, label)),
        note=f"This prototype's regions add {signed(contributions.sum())}",
        key=name,
    )


def _bars(heights: Floats, first: int, shades: tuple[str, ...]) -> tuple[Series, ...]:
    """A bar for each, from x = `first`."""
    sides = zip(("for", "against"), (heights >= 0, heights < 0), shades, strict=True)
    return tuple(
        Series(name, np.flatnonzero(side) + first, heights[side], colour, "bars", key=name)
        for name, side, colour in sides
    )


@dataclass(frozen=True)
class Choices:
    picture: str = PICTURE.field("")
    prototype: int | None = PROTOTYPE.field(None)


def sheet(regions: Regions, choices: Choices) -> Sheet:
    estimator, study = regions.estimator, regions.study
    row = row_named(study, choices.picture) if choices.picture else regions.typical_row(0)
    picture = study.data.batch[row]
    label = estimator.explain(picture).label
    contributions = estimator.shares(picture, label)
    totals = np.array([each.sum() for each in contributions])
    prototype = index_of(choices.prototype or int(totals.argmax()) + 1, len(totals), "prototype")
    return Sheet(
        f"Why picture {study.data.names[row]} is classified as {spoken(label)}",
        {
            "evidence": evidence_panel(estimator, picture),
            "picture": compared_panel(regions, prototype, row),
            "prototype": prototype_in_detail(regions, prototype),
            "by-prototype": _by_prototype(regions, picture, totals, prototype),
            "by-region": _by_region(regions, label, contributions[prototype], prototype),
        },
        regions_note(regions),
        breaks=("by-prototype",),
    )


KIND = regions_kind(
    "explanation",
    "Why a picture got its class",
    "One picture's score, by prototype and by region.",
    Choices,
    sheet=sheet,
)
