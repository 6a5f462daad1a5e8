"""Where one class's regions fall, in the model and in fresh pools."""

from dataclasses import dataclass, replace

from patchlens.core.results.regions import FRESH_POOLS, Regions, Stability, measure_stability
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Numbers
from patchlens.viewer.figures.choices import LABEL, class_named
from patchlens.viewer.figures.panel import Panel, Scale
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.pictures import map_panel
from patchlens.viewer.figures.topics.regions import regions_kind, regions_note


def stability_panels(stability: Stability) -> tuple[Panel, Panel]:
    """Where the class's regions fall in this model, and on average in fresh pools."""
    regions, label, own, fresh = stability
    top, pools = float(max(own.max(), fresh.max())), f"mean of {FRESH_POOLS} fresh pools"
    in_pools = _counts_panel(regions, label, fresh, top, pools)
    if regions.tries_every_place:
        caption = "any pool, as every position was tried"
        in_pools = replace(in_pools, caption=caption, title=f"{spoken(label)}: {caption}")
    return _counts_panel(regions, label, own, top), in_pools


def _counts_panel(
    regions: Regions, label: str, counts: Numbers, top: float, caption: str = "this model"
) -> Panel:
    """Over the class's mean training picture, or without data over that of all classes."""
    estimator, study = regions.estimator, regions.assessment.study
    mean = estimator.mean_picture_
    if study:
        rows = study.split.train
        mean = study.data.images[rows[study.data.labels[rows] == label]].mean(axis=0)
    ramp = colours.TINT_RAMP[len(colours.TINT_RAMP) // 2 :]
    return replace(
        map_panel(counts.astype(float), top, mean, estimator.mask),
        caption=caption,
        title=f"{spoken(label)}: {caption}",
        key=f"{label}: {caption}",
        scale=Scale("0", "regions on a pixel", f"{top:.3g}", ramp),
    )


@dataclass(frozen=True)
class Choices:
    label: str = LABEL.field("")


def sheet(regions: Regions, choices: Choices) -> Sheet:
    label = class_named(choices.label, regions.estimator.classes_.tolist())
    if regions.assessment.study is None:
        counts = regions.estimator.region_counts(label)
        panel = _counts_panel(regions, label, counts, float(counts.max()))
        note = f"Over all prototypes of the class. {regions_note(regions)}"
        return Sheet("Where the regions fall", {"model": panel}, note)
    in_model, fresh = stability_panels(measure_stability(regions, label))
    return Sheet(
        "Where the regions fall",
        {"model": in_model, "pools": fresh},
        "Over all prototypes of the class. A place that is tinted in both maps is stable; one that "
        f"is tinted only in the first owes that to its pool.\n{regions_note(regions)}",
    )


KIND = regions_kind(
    "stability",
    "Where regions fall",
    "Where one class's regions fall, in this model and in fresh pools.",
    Choices,
    sheet=sheet,
)
