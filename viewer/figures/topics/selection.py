"""How one prototype's regions were selected: the criterion, and the matches at each step."""

from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.results.assessment import Example
from patchlens.core.results.regions import PrototypeMatches, Regions, match_prototype
from patchlens.core.settings import Setting
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.text import counted
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Series, percent_histogram
from patchlens.viewer.figures.choices import PICTURE, PROTOTYPE, index_of, row_named
from patchlens.viewer.figures.panel import Outline, Panel
from patchlens.viewer.figures.sheet import Gallery, Part, Sheet
from patchlens.viewer.figures.topics.classes import class_colours, rival_of, side_of, spoken
from patchlens.viewer.figures.topics.close_ups import close_up
from patchlens.viewer.figures.topics.pictures import row_panel
from patchlens.viewer.figures.topics.regions import (
    compared_panel,
    corners,
    direction_caption,
    prototype_in_detail,
    regions_kind,
    regions_note,
)

BINS = np.linspace(-1, 1, 41)
RANKED = 5  # pictures at each end of the region's ranking


def ranked_panel(found: PrototypeMatches, step: int, row: int) -> Panel:
    """A training picture with one region, coloured by whether it is of the prototype's class."""
    regions = found.regions
    index = np.searchsorted(found.rows, row)
    region = corners(found.region_in(row, step))
    is_orange = found.is_own[index] == (
        side_of(regions.estimator, regions.label_of(found.prototype)) > 0
    )
    colour = colours.FOR_ON_PICTURE if is_orange else colours.AGAINST_ON_PICTURE
    panel = row_panel(regions.study, row, f"{found.matches[index, step]:z.2f}".replace("-", "−"))
    outline = Outline(*region, colour=colour, dashed=not found.is_own[index])
    if regions.can_move:  # it lies elsewhere in each picture, where the eye would have to search
        return close_up(panel, outline._replace(bold=True))
    return replace(panel, outlines=(outline,))


def criterion_chart(
    estimator: TrainableSimilarity, prototype: int, step: int | None = None
) -> Chart:
    criteria = estimator.criteria_[prototype]
    steps = np.arange(1, len(criteria) + 1)
    ticks = tuple((each, str(each)) for each in steps[:: -(-len(steps) // 12)].tolist())
    return Chart(
        "Regions are added one by one",
        Axis("regions selected", (0.5, len(steps) + 0.5), ticks, counts=True),
        Axis("class separation (Fisher criterion)", (0, 1.1 * float(criteria.max()) or 1)),
        (Series("", steps, criteria, colours.GREEN, "dotted line", key="criterion"),),
        cursor=None if step is None else step + 1,
        note="Each added region is the one that helps most on the training pictures",
        key="Fisher's criterion",
    )


def distribution_chart(found: PrototypeMatches, step: int) -> Chart:
    """The similarities of the prototype's class and the others, over the regions up to `step`."""
    label, similarity = found.regions.label_of(found.prototype), found.running_means[:, step]
    rival = rival_of(found.regions.estimator, label)
    ours, theirs = class_colours(found.regions.estimator, label)
    own = percent_histogram(similarity[found.is_own], BINS)
    rest = percent_histogram(similarity[~found.is_own], BINS)
    return Chart(
        f"Similarity over {counted(step + 1, 'region')}",
        Axis("similarity to the prototype", (-1, 1)),
        Axis("pictures of the class (%)", (0, 10 * np.ceil(max(own.max(), rest.max()) / 9.5))),
        (
            Series(spoken(label), BINS, own, ours, "histogram", key=spoken(label)),
            Series(rival, BINS, rest, theirs, "histogram", key=rival),
        ),
        note=f"The less these overlap, the better ({counted(len(similarity), 'training picture')})",
        key=f"Similarity over {counted(step + 1, 'region')}",
    )


@dataclass(frozen=True)
class Choices:
    prototype: int | None = PROTOTYPE.field(None)
    region: int | None = Setting(
        "Region", "The step of the selection to show.", int, 1, words={"last": None}
    ).field(None)
    picture: str = PICTURE.field("")


def sheet(regions: Regions, choices: Choices) -> Sheet:
    estimator, study = regions.estimator, regions.assessment.study
    prototype = index_of(choices.prototype or 1, len(estimator.regions_), "prototype")
    count = len(estimator.regions_[prototype])
    step = index_of(choices.region or count, count, "region")
    example, note = regions.example_of(prototype), direction_caption(estimator, prototype)
    if study and choices.picture:
        example = Example.of(study, row_named(study, choices.picture))
    parts: dict[str, Part] = {
        "prototype": prototype_in_detail(regions, prototype, step),
        "picture": compared_panel(regions, prototype, example, step),
        "criterion": criterion_chart(estimator, prototype, step),
    }
    if study:
        found = match_prototype(regions, prototype)
        parts |= {"similarities": distribution_chart(found, step), "matches": _ranked(found, step)}
        note += " In the ranking, a dashed outline marks a picture of another class."
    title = f"Selection of regions, at region {step + 1} of {count}"
    return Sheet(
        title, parts, f"{note}\n{regions_note(regions)}", breaks=("criterion",) if study else ()
    )


def _ranked(found: PrototypeMatches, step: int) -> Gallery:
    def panel(row: int, key: str) -> Panel:
        plain = ranked_panel(found, step, row)
        outlines = tuple(each._replace(bold=True) for each in plain.outlines)
        match = found.matches[np.searchsorted(found.rows, row), step]
        return replace(plain, outlines=outlines, key=f"{key}: {match:z.2f}")

    ranking = found.ranking[step].tolist()
    best = [panel(row, f"Best matches of region {step + 1}") for row in ranking[:RANKED]]
    worst = [panel(row, "Worst matches") for row in ranking[::-1][:RANKED]]
    title = f"Training pictures by their correlation in region {step + 1}"
    return Gallery([("highest", best), ("lowest", worst)], title=title)


KIND = regions_kind(
    "prototype",
    "One prototype",
    "One prototype beside a picture, with the criterion and the similarities at one step.",
    Choices,
    sheet=sheet,
    of_data=("picture",),
)
