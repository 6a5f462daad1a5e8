"""The classes that take part, with their counts and mean pictures."""

from dataclasses import replace

from patchlens.core.errors import InputError
from patchlens.core.study.overview import Overview, overview_of
from patchlens.core.table import Table
from patchlens.viewer.figures.kind import Kind, NoChoices
from patchlens.viewer.figures.sheet import Gallery, Row, Sheet
from patchlens.viewer.figures.views.data import facts, mean_panel

MOST_LARGE = 6


def sheet(overview: Overview, choices: NoChoices) -> Sheet:
    assert overview.summary is not None
    study, said = overview.study, facts(overview, 0)
    classes = [each for each in overview.summary.classes if each.name in study.data.classes]
    if not classes:
        raise InputError(f"No class of {study.data.title} takes part. Label some pictures first.")
    panels = [
        replace(mean_panel(overview, each), caption=f"{each.name} ({each.pictures:,})")
        for each in classes
    ]
    rows = [
        (name, pictures, groups, overview.trained[name], overview.held_out[name])
        for name, pictures, groups, *_ in classes
    ]
    return Sheet(
        "The classes and their mean pictures",
        [Row(panels) if len(panels) <= MOST_LARGE else Gallery([("", panels)])],
        f"{study.caption}. {said['Groups'][0]} {said['Split'][0]}",
        Table(("class", "pictures", "groups", "in training", "held out"), rows),
    )


KIND = Kind(
    "classes",
    "Classes",
    "Each class's mean picture, with its number of pictures.",
    NoChoices,
    lambda study, _: overview_of(study),
    sheet,
)
