"""The panels and charts that show a trained similarity."""

from dataclasses import replace

import numpy as np

from patchlens.core.arrays import Bools, Floats
from patchlens.core.data.display import white_level
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.study.regions import FRESH_POOLS, PrototypeMatches, Regions, Stability
from patchlens.core.text import counted
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Series, padded, share_histogram
from patchlens.viewer.figures.panel import Outline, Panel, Scale, as_rgb
from patchlens.viewer.figures.views.pictures import (
    class_colours,
    natural_order,
    over_picture,
    picture_panel,
    rival_of,
    row_panel,
    side_of,
    spoken,
)

BINS = np.linspace(-1, 1, 41)
MATCH_LIMIT = 1.5  # the darkest shades would vanish on a dark picture
MOST_DOTS = 1500  # of each kind in the scatter
DIRECTION_KEY = "▲ its own class matches it more than the others do; ▼ less"


def prototype_name(model: TrainableSimilarity, prototype: int) -> str:
    codes = model.prototype_codes_
    number = int((codes[: prototype + 1] == codes[prototype]).sum())
    return f"{spoken(model.classes_[codes[prototype]])}, prototype {number}"


def by_class(model: TrainableSimilarity) -> tuple[list[int], dict[int, str]]:
    """The prototypes class by class, and each class's name by the place of its first among them."""
    prototypes: list[int] = []
    headings = {}
    for code in natural_order(model.classes_):
        if own := np.flatnonzero(model.prototype_codes_ == code).tolist():
            headings[len(prototypes)] = spoken(model.classes_[code])
            prototypes += own
    return prototypes, headings


def direction_caption(model: TrainableSimilarity, prototype: int) -> str:
    if model.directions_[prototype] > 0:
        return "▲ Its own class matches these regions more than the others do."
    return "▼ Its own class matches these regions less than the others do."


def prototype_panel(model: TrainableSimilarity, prototype: int, step: int | None = None) -> Panel:
    """A prototype with its numbered regions. At a `step`, the later ones are dashed."""
    picture, regions = model.prototypes_[prototype], model.regions_[prototype]
    works_by_more = model.directions_[prototype] > 0
    colour = colours.YELLOW if works_by_more else colours.AGAINST_ON_PICTURE
    outlines = tuple(
        Outline(
            *region,
            colour=colour,
            text=str(place + 1),
            fill=0.2 * (place == step),
            bold=place == step,
            dashed=step is not None and place > step,
        )
        for place, region in enumerate(map(_corners, regions))
    )
    return replace(
        picture_panel(picture, white_level(model.prototypes_), model.mask),
        caption=f"{'▲' if works_by_more else '▼'} {len(regions)}",
        title=f"{prototype_name(model, prototype)} · {counted(len(regions), 'region')}",
        outlines=outlines,
    )


def compared_panel(regions: Regions, prototype: int, row: int, step: int | None = None) -> Panel:
    """A picture with each of a prototype's regions coloured by its local match."""
    [matches] = regions.model.local_matches(regions.study.data.images[[row]], prototype)
    outlines = tuple(
        Outline(
            *_corners(region),
            colour=colours.shade(match, MATCH_LIMIT),
            text=f"{match:.2f}" if step in (place, None) else "",
            fill=0.45,
            bold=place == step,
        )
        for place, (region, match) in enumerate(
            zip(regions.model.regions_[prototype], matches.tolist(), strict=True)
        )
    )
    panel = row_panel(regions.study, row, f"S = {matches.mean():.2f}")
    return replace(
        panel,
        title=f"{panel.caption} · {panel.title}",
        outlines=outlines,
        scale=Scale(
            "−1 opposite",
            "local match",
            "alike +1",
            colours.shades(np.linspace(-1, 1, 255), MATCH_LIMIT),
        ),
    )


def ranked_panel(found: PrototypeMatches, step: int, row: int) -> Panel:
    """A training picture with one region, coloured by whether it is of the prototype's class."""
    regions = found.regions
    place = np.searchsorted(regions.study.split.train, row)
    region = _corners(regions.model.regions_[found.prototype][step])
    is_orange = found.is_own[place] == (
        side_of(regions.model, regions.label_of(found.prototype)) > 0
    )
    colour = colours.FOR_ON_PICTURE if is_orange else colours.AGAINST_ON_PICTURE
    panel = row_panel(regions.study, row, f"{found.matches[place, step]:.2f}")
    return replace(panel, outlines=(Outline(*region, colour=colour),))


def criterion_chart(model: TrainableSimilarity, prototype: int, step: int | None = None) -> Chart:
    criteria = model.criteria_[prototype]
    steps = np.arange(1, len(criteria) + 1)
    ticks = tuple((each, str(each)) for each in steps[:: -(-len(steps) // 12)].tolist())
    return Chart(
        "Fisher's criterion",
        Axis("regions selected", (0.5, len(steps) + 0.5), ticks),
        Axis("criterion", (0, 1.1 * float(criteria.max()) or 1)),
        (Series("", steps, criteria, colours.GREEN, "dotted line"),),
        cursor=None if step is None else step + 1,
        note=f"On {counted(len(model.training_.codes), 'training picture')}",
    )


def distribution_chart(found: PrototypeMatches, step: int) -> Chart:
    """The similarities of the prototype's class and the others, over the regions up to `step`."""
    label, similarity = found.regions.label_of(found.prototype), found.running_means[:, step]
    ours, theirs = class_colours(found.regions.model, label)
    own = share_histogram(similarity[found.is_own], BINS)
    rest = share_histogram(similarity[~found.is_own], BINS)
    return Chart(
        f"Similarity over {counted(step + 1, 'region')}",
        Axis("similarity to the prototype", (-1, 1)),
        Axis("% of class", (0, 10 * np.ceil(max(own.max(), rest.max()) / 9.5))),
        (
            Series(spoken(label), BINS, own, ours, "histogram"),
            Series(rival_of(found.regions.model, label), BINS, rest, theirs, "histogram"),
        ),
        note=f"On {counted(len(similarity), 'training picture')}",
    )


def space_chart(regions: Regions, label: str, ringed: int | None = None) -> Chart:
    """Pictures in the similarity space, with the boundary of `label`."""
    study, (x, y) = regions.study, regions.plane(label)
    rows = study.split.test if len(study.split.test) else study.split.train
    kind = "held-out picture" if len(study.split.test) else "training picture"
    rival, is_own = rival_of(regions.model, label), study.data.labels[rows] == label

    def dots(name: str, chosen: Bools, colour: str) -> Series:
        shown = rows[chosen][:: -(-int(chosen.sum()) // MOST_DOTS) or 1]
        return Series(name, x[shown], y[shown], colour, "dots", keys=shown)

    ours, theirs = class_colours(regions.model, label)
    others, own = dots(rival, ~is_own, theirs), dots(spoken(label), is_own, ours)
    ring = (
        ()
        if ringed is None
        else (Series("this picture", x[[ringed]], y[[ringed]], colours.GREEN, "rings"),)
    )
    seen = rows if ringed is None else np.r_[rows, ringed]
    across, up = padded(x[seen]), padded(y[seen])
    ends = np.array([min(across[0], up[0]), max(across[1], up[1])])
    has_two, shown = len(regions.model.classes_) == 2, len(own.x) + len(others.x)
    return Chart(
        "Similarity space",
        Axis(
            f"weighted similarity to {spoken(label)}" if has_two else f"score of {spoken(label)}",
            across,
        ),
        Axis(f"to {rival}" if has_two else "best other score", up),
        (others, own, Series("decision boundary", ends, ends, colours.GREY, "dashed"), *ring),
        note=(f"{shown:,} of " if shown < len(rows) else "") + counted(len(rows), kind),
    )


def stability_panels(stability: Stability) -> tuple[Panel, Panel]:
    """Where the class's regions fall in this model, and on average in fresh pools."""
    model = stability.regions.model
    training = model.training_
    mean = training.pictures[training.labels == stability.label].mean(axis=0)
    top = float(max(stability.in_model.max(), stability.in_fresh_pools.max()))
    ramp = colours.DIVERGING[len(colours.DIVERGING) // 2 :]

    def panel(counts: Floats, caption: str) -> Panel:
        return Panel(
            as_rgb(over_picture(colours.shades(counts, top), mean), model.mask),
            caption,
            f"{stability.label}: {caption}",
            counts,
            scale=Scale("0", "regions on a pixel", f"{top:.3g}", ramp),
        )

    return (
        panel(stability.in_model.astype(float), "this model"),
        panel(stability.in_fresh_pools, f"mean of {FRESH_POOLS} fresh pools"),
    )


def _corners(region: Floats) -> tuple[float, float, float, float]:
    row, col, height, width = region.tolist()
    return row, col, height, width
