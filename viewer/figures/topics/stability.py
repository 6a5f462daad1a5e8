"""Where one class's regions fall, in the model and in fresh pools."""

from dataclasses import dataclass, replace

from patchlens.core.arrays import Floats
from patchlens.core.study.regions import (
    FRESH_POOLS,
    Regions,
    Stability,
    measure_stability,
)
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.choices import LABEL, class_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.panel import Panel, Scale
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.topics.pictures import class_name, map_panel
from patchlens.viewer.figures.topics.regions import compute_regions, regions_note


def stability_panels(stability: Stability) -> tuple[Panel, Panel]:
    """Where the class's regions fall in this model, and on average in fresh pools."""
    model = stability.regions.estimator
    data, rows = stability.regions.study.data, stability.regions.study.split.train
    mean = data.images[rows[data.labels[rows] == stability.label]].mean(axis=0)
    top = float(max(stability.in_model.max(), stability.in_fresh_pools.max()))
    ramp = colours.DIVERGING[len(colours.DIVERGING) // 2 :]

    def panel(counts: Floats, caption: str, key: str) -> Panel:
        return replace(
            map_panel(counts, top, mean, model.mask),
            caption=caption,
            title=f"{class_name(stability.label)}: {caption}",
            key=f"{stability.label}: {key}",
            scale=Scale("0", "regions covering a pixel", f"{top:.3g}", ramp),
        )

    return (
        panel(stability.in_model.astype(float), "this model", "this model"),
        panel(
            stability.in_fresh_pools,
            f"mean of {FRESH_POOLS} resampled pools",
            f"mean of {FRESH_POOLS} fresh pools",
        ),
    )


@dataclass(frozen=True)
class Choices:
    label: str = LABEL.field("")


def sheet(regions: Regions, choices: Choices) -> Sheet:
    label = class_named(choices.label, regions.estimator.classes_.tolist())
    in_model, resampled = stability_panels(measure_stability(regions, label))
    return Sheet(
        "Where the regions fall",
        {"model": in_model, "resampled": resampled},
        "Over all prototypes of the class. A place that is bright in both maps is stable; one that "
        f"is bright only in the first owes that to its pool.\n{regions_note(regions)}",
    )


KIND = Kind(
    "stability",
    "Where regions fall",
    "Where one class's regions fall, in this model and in fresh pools.",
    Choices,
    compute_regions,
    sheet,
    methods=("similarity",),
)
