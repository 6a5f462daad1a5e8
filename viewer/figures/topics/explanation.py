"""Why the similarity gives one picture its class: the contributions to its score."""

from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import Floats, Ints
from patchlens.core.results.regions import Regions
from patchlens.viewer.figures.chart import Axis, Chart, Series, padded
from patchlens.viewer.figures.choices import PICTURE, PROTOTYPE, index_of, row_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.topics.classes import class_colours, class_name, spoken
from patchlens.viewer.figures.topics.pictures import evidence_panel
from patchlens.viewer.figures.topics.regions import (
    by_class,
    compared_panel,
    compute_regions,
    prototype_in_detail,
    prototype_name,
    regions_note,
    regions_of,
)
from patchlens.viewer.figures.topics.selection import criterion_chart

MOST_BARS = 50  # more would be too thin to click


def contribution_charts(regions: Regions, row: int, prototype: int) -> tuple[Chart, Chart]:
    """Why a picture got its class: by prototype, and by region of one prototype."""
    estimator, picture = regions.estimator, regions.study.data.batch[row]
    explanation = estimator.explain(picture)
    label = str(explanation.label)
    contributions = estimator.shares(picture, label)
    totals, codes = np.array([each.sum() for each in contributions]), estimator.prototype_codes_
    # Of many prototypes, the open one and those with most to say.
    weight = np.where(np.arange(len(totals)) == prototype, np.inf, np.abs(totals))
    order = np.array(by_class(estimator)[0])
    shown = order[np.isin(order, np.argsort(-weight, kind="stable")[:MOST_BARS])]
    starts = np.flatnonzero(np.diff(codes[shown], prepend=-1))
    middles = (starts + np.r_[starts[1:], len(shown)] - 1) / 2
    named = zip(middles.tolist(), map(str, estimator.classes_[codes[shown][starts]]), strict=True)
    ticks = tuple((at, class_name(each)) for at, each in named if len(starts) <= 4 or each == label)
    which = "prototypes" if len(shown) == len(codes) else f"the {len(shown)} strongest prototypes"
    note = f"Sum {totals.sum():+.2f}, intercept {explanation.base:+.2f}: {explanation.score:+.2f}"
    if len(estimator.classes_) > 2:
        note += f"; next class {np.sort(estimator.decision_function(picture)[0])[-2]:+.2f}"
    by_prototype = Chart(
        f"Score of {spoken(label)}, by prototype",
        Axis(f"{which}, by class", (-1, len(shown)), ticks),
        Axis("contribution to score", padded(np.r_[totals, 0])),
        _bars(totals, shown, 0, class_colours(estimator, label)),
        marks=tuple((starts[1:] - 0.5).tolist()) if len(starts) <= 12 else (),
        cursor=shown.tolist().index(prototype),
        note=note.replace("-", "−"),
        key=f"Why it gets {spoken(label)}",
    )
    own = contributions[prototype]
    by_region = Chart(
        prototype_name(estimator, prototype),
        replace(criterion_chart(estimator, prototype).x, label="region"),
        Axis("contribution to score", padded(np.r_[own, 0])),
        _bars(own, np.arange(len(own)), 1, class_colours(estimator, label)),
        note=f"Sum {own.sum():+.2f}".replace("-", "−"),
        key=prototype_name(estimator, prototype),
    )
    return by_prototype, by_region


def _bars(
    contributions: Floats, keys: Ints, first: int, shades: tuple[str, ...]
) -> tuple[Series, ...]:
    """A bar for each of `contributions[keys]`, from x = `first`."""
    heights = contributions[keys]
    sides = zip(("for", "against"), (heights >= 0, heights < 0), shades, strict=True)
    return tuple(
        Series(
            name,
            np.flatnonzero(side) + first,
            heights[side],
            colour,
            "bars",
            keys=keys[side],
            key=name,
        )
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
    strongest = int(np.argmax([each.sum() for each in estimator.shares(picture, label)]))
    prototype = index_of(choices.prototype or strongest + 1, len(estimator.regions_), "prototype")
    by_prototype, by_region = contribution_charts(regions, row, prototype)
    return Sheet(
        f"Why picture {study.data.names[row]} is classified as {spoken(label)}",
        {
            "evidence": evidence_panel(estimator, picture),
            "picture": compared_panel(regions, prototype, row),
            "prototype": prototype_in_detail(regions, prototype),
            "by-prototype": by_prototype,
            "by-region": by_region,
        },
        regions_note(regions),
        breaks=("by-prototype",),
    )


KIND = Kind(
    "explanation",
    "Why a picture got its class",
    "One picture's score, by prototype and by region.",
    Choices,
    compute_regions,
    sheet,
    methods=("similarity",),
    of_model=regions_of,
)
