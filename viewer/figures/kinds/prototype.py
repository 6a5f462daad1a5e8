"""One prototype beside a picture, and how its regions were selected."""

from dataclasses import dataclass, replace

from patchlens.core.settings import Setting
from patchlens.core.study.regions import Regions, match_prototype
from patchlens.viewer.figures.choices import PICTURE, place_of, row_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared.regions import PROTOTYPE, compute_regions, regions_note
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Part, Row, Sheet
from patchlens.viewer.figures.views import regions as views
from patchlens.viewer.figures.views.pictures import rival_of, side_of, spoken

RANKED = 5  # pictures at each end of the region's ranking


@dataclass(frozen=True)
class Choices:
    prototype: int | None = PROTOTYPE.field(None)
    region: int | None = Setting(
        "Region", "The step of the selection to show.", int, 1, words={"last": None}
    ).field(None)
    picture: str = PICTURE.field("")


def sheet(regions: Regions, choices: Choices) -> Sheet:
    model, study = regions.model, regions.study
    prototype = place_of(choices.prototype or 1, len(model.regions_), "prototype")
    count = len(model.regions_[prototype])
    step = place_of(choices.region or count, count, "region")
    row = row_named(study, choices.picture) if choices.picture else regions.example_of(prototype)
    found, label = match_prototype(regions, prototype), regions.label_of(prototype)
    ranking = found.ranking[step].tolist()

    def ranked(row: int) -> Panel:
        panel = views.ranked_panel(found, step, row)
        return replace(panel, outlines=tuple(each._replace(bold=True) for each in panel.outlines))

    parts: list[Part] = [
        views.prototype_panel(model, prototype, step),
        views.compared_panel(regions, prototype, row, step),
        views.criterion_chart(model, prototype, step),
        views.distribution_chart(found, step),
    ]
    ends = [
        (f"Best matches of region {step + 1}", [*map(ranked, ranking[:RANKED])]),
        ("Worst matches", [*map(ranked, ranking[::-1][:RANKED])]),
    ]
    orange, blue = (spoken(label), rival_of(model, label))[:: side_of(model, label)]
    return Sheet(
        f"Selection, at region {step + 1} of {count}",
        [Row(parts), Gallery(ends)],
        f"{views.direction_caption(model, prototype)} The matches are training pictures, with an "
        f"orange region for {orange} and a blue one for {blue}.\n" + regions_note(regions),
    )


KIND = Kind(
    "prototype",
    "One prototype",
    "One prototype beside a picture, with the criterion and the similarities at one step.",
    Choices,
    compute_regions,
    sheet,
    methods=("similarity",),
)
