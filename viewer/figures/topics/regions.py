"""Prototypes with their regions: Figure 3 of Paclík et al."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from patchlens.core.arrays import LUMA, Floats, Ints, white_level
from patchlens.core.base.table import Table
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.results.regions import Regions
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.text import counted
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.choices import (
    CLASSES,
    PICKED,
    PROTOTYPES,
    classes_named,
    numbers_named,
)
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.panel import Outline, Panel, Scale, as_rgb
from patchlens.viewer.figures.sheet import Gallery, Sheet
from patchlens.viewer.figures.topics.captions import (
    error_caption,
    model_note,
    settings_caption,
    training_caption,
)
from patchlens.viewer.figures.topics.classes import natural_order, spoken
from patchlens.viewer.figures.topics.pictures import example_panel, original_of, picture_panel

MATCH_LIMIT = 1.3  # the darkest shades would vanish on a dark picture
HEADER = (
    *("class", "prototype", "picture", "direction", "region"),
    *("row", "column", "height", "width", "criterion"),
)


def prototype_name(estimator: TrainableSimilarity, prototype: int) -> str:
    codes = estimator.prototype_codes_
    number = int((codes[: prototype + 1] == codes[prototype]).sum())
    return f"{spoken(estimator.classes_[codes[prototype]])}, prototype {number}"


def by_class(estimator: TrainableSimilarity) -> tuple[list[int], dict[int, str]]:
    """The prototypes class by class, and each class's name by the index of its first among them."""
    prototypes: list[int] = []
    headings = {}
    for code in natural_order(estimator.classes_):
        if own := np.flatnonzero(estimator.prototype_codes_ == code).tolist():
            headings[len(prototypes)] = spoken(estimator.classes_[code])
            prototypes += own
    return prototypes, headings


def direction_caption(estimator: TrainableSimilarity, prototype: int) -> str:
    if estimator.directions_[prototype] > 0:
        return "Its own class matches these regions more than the others do."
    return "Inverse: its own class matches these regions less than the others do."


def region_colour(estimator: TrainableSimilarity, prototype: int) -> str:
    return colours.YELLOW if estimator.directions_[prototype] > 0 else colours.AGAINST_ON_PICTURE


def prototype_panel(
    estimator: TrainableSimilarity, prototype: int, step: int | None = None
) -> Panel:
    """A prototype with its numbered regions. At a `step`, the later ones are dashed."""
    picture, regions = estimator.prototypes_[prototype], estimator.regions_[prototype]
    count = counted(len(regions), "region")
    colour = region_colour(estimator, prototype)
    outlines = tuple(
        Outline(
            *region,
            colour=colour,
            text=str(index + 1),
            bold=index == step,
            dashed=step is not None and index > step,
        )
        for index, region in enumerate(map(corners, regions))
    )
    return replace(
        picture_panel(picture, white_level(estimator.prototypes_), estimator.mask),
        caption=count if estimator.directions_[prototype] > 0 else f"{len(regions)} inverse",
        title=prototype_name(estimator, prototype),
        details=(count,),
        outlines=outlines,
        key=prototype_name(estimator, prototype),
    )


def prototype_in_detail(regions: Regions, prototype: int, step: int | None = None) -> Panel:
    """The same, with the way to its original, which a model alone does not know."""
    picture = regions.picture_of(prototype)
    return replace(
        prototype_panel(regions.estimator, prototype, step), original=original_of(picture)
    )


def prototype_group(label: str, panels: Iterable[Panel]) -> tuple[str, list[Panel]]:
    """Some of one class's prototypes under its name, for a gallery."""

    def key(panel: Panel) -> str:
        """As released, since programs read the exported numbers by it."""
        direction = "▲" if panel.outlines[0].colour == colours.YELLOW else "▼"
        return f"{label}: {direction} {len(panel.outlines)}"

    return spoken(label), [replace(each, key=key(each)) for each in panels]


def regions_key(estimators: Iterable[TrainableSimilarity]) -> str:
    """What a caption says of the outlines on prototypes."""
    key = "Outlined are the regions in which each prototype is compared with a picture."
    if any((each.directions_ < 0).any() for each in estimators):
        key += " Inverse regions, in blue, match their own class less than they match the others."
    return key


def compared_panel(
    regions: Regions, prototype: int, picture: Example | int, step: int | None = None
) -> Panel:
    """A picture, or a study's row, with a prototype's regions coloured by their correlations."""
    example = picture if isinstance(picture, Example) else Example.of(regions.study, picture)
    seen = regions.as_seen(example.batch)
    [matches] = regions.estimator.local_matches(seen, prototype)
    matched = regions.estimator.matched_regions(seen, prototype)

    def text(index: int, match: float) -> str:
        """A region that moves needs its number, to be found again in the prototype."""
        parts = [str(index + 1)] if regions.can_move else []
        if step in (index, None):
            parts.append(f"{match:.2f}".replace("-", "−"))
        return ": ".join(parts)

    outlines = tuple(
        Outline(
            *corners(region),
            colour=colours.shade(match, MATCH_LIMIT),
            text=text(index, match),
            bold=index == step,
        )
        for index, (region, match) in enumerate(zip(matched, matches.tolist(), strict=True))
    )
    panel = at_estimator_size(example_panel(regions.assessment, example), regions, example)
    panel = replace(panel, caption=f"Similarity {matches.mean():.2f}")
    panel = replace(
        panel,
        title=panel.caption,
        details=(panel.title, *panel.details),
        key=f"S = {matches.mean():.2f}",
        outlines=outlines,
        scale=Scale(
            "−1",
            "correlation",
            "+1",
            colours.shades(np.linspace(-1, 1, 255), MATCH_LIMIT),
        ),
    )
    if step is None or not regions.can_move:
        return panel
    found = regions.estimator.match_maps(seen, prototype)[step]
    best = outlines[step]._replace(colour=region_colour(regions.estimator, prototype))
    return replace(under_matches(panel, example, found, step), outlines=(best,))


def under_matches(panel: Panel, example: Example, matches: Floats, step: int) -> Panel:
    """An example's panel, turned grey and tinted by how well each place matches one region."""
    return replace(
        panel,
        pixels=as_rgb((panel.pixels @ LUMA).round().astype(np.uint8)),
        original=original_of(example.batch, is_grey=True),
        values=matches,
        overlay=colours.tint(matches, 1),
        scale=Scale("−1", f"match with region {step + 1}", "+1", colours.TINT_RAMP),
    )


def at_estimator_size(panel: Panel, regions: Regions, example: Example) -> Panel:
    """An example's panel on the grid of the regions, which for a member may be smaller."""
    if panel.pixels.shape[:2] == regions.estimator.shape_:
        return panel
    seen = regions.as_seen(example.batch)
    smaller = picture_panel(seen, white_level(seen.pixels), regions.estimator.mask)
    return replace(smaller, title=panel.title, original=panel.original)


def corners(region: Ints) -> tuple[float, float, float, float]:
    row, col, height, width = region.tolist()
    return row, col, height, width


# A kind of figure of the similarity that a study trains, or that a model holds.
regions_kind = partial(
    Kind,
    compute=lambda study, _: Regions.of(Assessment.train(study, "similarity")),
    of_model=lambda assessment, _: Regions.of(assessment),
    methods=("similarity",),
)


def regions_note(regions: Regions) -> str:
    assessment = regions.assessment.measured()
    estimator, study = regions.estimator, assessment.study
    if study is None or assessment.origin or estimator is not assessment.model.estimator:
        return f"{assessment.name}. {model_note(assessment.model)}"
    is_network, sized = estimator.extractor.is_embedding, ["region_size"]
    settings = settings_caption(
        replace(estimator, region_size=estimator.grid.size),
        always=["features"] if is_network else ["features", *sized],
        never=sized,
    )
    return f"{training_caption(study, estimator, settings)} {error_caption(assessment)}"


@dataclass(frozen=True)
class Choices:
    classes: str = CLASSES.field("")
    prototypes: str = PROTOTYPES.field("")
    picked: str = PICKED.field("")


def sheet(regions: Regions, choices: Choices) -> Sheet:
    estimator, shown = regions.estimator, {}
    picked = set(numbers_named(choices.picked, len(estimator.regions_)))
    for label in classes_named(choices.classes, estimator.classes_.tolist()):
        own = np.flatnonzero(estimator.classes_[estimator.prototype_codes_] == label)
        own = own[numbers_named(choices.prototypes, len(own))]
        if kept := [each for each in own.tolist() if each in picked]:
            shown[label] = kept
    if not shown:
        raise InputError("None of these classes has such a prototype. Choose lower numbers.")
    groups = [
        prototype_group(label, (prototype_in_detail(regions, each) for each in prototypes))
        for label, prototypes in track(shown.items(), "Gathering prototypes")
    ]
    rows = [row for own in shown.values() for each in own for row in _rows(regions, each)]
    return Sheet(
        "Prototypes and their regions",
        {"prototypes": Gallery(groups, can_shorten=not (choices.prototypes or choices.picked))},
        f"{regions_key([estimator])}\n{regions_note(regions)}",
        Table(HEADER, rows),
    )


def _rows(regions: Regions, prototype: int) -> Iterator[tuple[Any, ...]]:
    estimator, study = regions.estimator, regions.assessment.study
    name = str(study.data.names[regions.prototype_rows[prototype]]) if study else ""
    about = regions.label_of(prototype), prototype + 1, name, int(estimator.directions_[prototype])
    for step, region in enumerate(estimator.regions_[prototype].tolist()):
        yield *about, step + 1, *region, float(estimator.criteria_[prototype][step])


KIND = regions_kind(
    "regions",
    "All prototypes",
    "Every prototype with its regions, by class.",
    Choices,
    sheet=sheet,
    remembered=("classes", "picked"),
)
