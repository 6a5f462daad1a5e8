"""The prototypes of a report, with every step of their selection laid out beforehand."""

from dataclasses import replace
from itertools import accumulate, groupby
from typing import NamedTuple

from patchlens.core.arrays import Floats, evenly
from patchlens.core.progress import track
from patchlens.core.results.assessment import Assessment, estimator_name
from patchlens.core.results.regions import Regions, match_prototype
from patchlens.viewer.figures.drawing.outlines import border, number_places
from patchlens.viewer.figures.drawing.rendering import styled
from patchlens.viewer.figures.drawing.text import Style
from patchlens.viewer.figures.report.images import (
    LARGE,
    Drawing,
    Images,
    Tile,
    drawing_of,
    part_figure,
)
from patchlens.viewer.figures.report.sections import hardest_classes, selection_note, trained_beside
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.regions import direction_caption, prototype_in_detail
from patchlens.viewer.figures.topics.selection import criterion_chart, ranked_panel

MOST_CLASSES, MOST_PROTOTYPES = 12, 24
MOST_REGIONS = 200  # of all prototypes together, each with its matches
MOST_RANKED = 800  # training pictures; each prototype reads them anew
MATCHES = 4  # at each end of a region's ranking
NUMBER_SIZE = 1 / 27  # of a prototype's longer side


class MatchTile(NamedTuple):
    tile: Tile
    label: str


class Step(NamedTuple):
    """One region, with Fisher's criterion once it is added. Only a study has matches."""

    criterion: float
    best: list[MatchTile]
    worst: list[MatchTile]


class Prototype(NamedTuple):
    """border : an SVG path around all its regions

    numbers : by each region's index, the box of its number: left, top, right and bottom
    """

    tile: Tile
    border: str
    numbers: dict[int, Floats]
    number_size: float
    direction: str
    steps: list[Step]
    chart: Drawing | None = None  # of the criterion, in place of matches


class PrototypesSection(NamedTuple):
    """model : whose they are, and its error, unless that is the model of the report

    classes : each one's name, with the indices of its own among `prototypes`
    first : the index of the one that is open at the start
    """

    model: str
    prototypes: list[Prototype]
    classes: list[tuple[str, list[int]]]
    first: int
    selection: str


def prototypes_section(regions: Regions, subject: Assessment, images: Images) -> PrototypesSection:
    """subject : the model of the report"""
    estimator = regions.estimator
    labels, which = hardest_classes(regions.assessment, MOST_CLASSES)
    shown = _strongest(regions, labels)
    by_label = groupby(range(len(shown)), lambda index: regions.label_of(shown[index]))
    classes = [(spoken(label), list(indices)) for label, indices in by_label]
    rule = "those with the highest criterion in each class"
    if len(labels) < len(estimator.classes_):
        rule += f", for {len(classes)} of the {len(estimator.classes_):,} classes ({which})"
    note = selection_note(len(shown), len(estimator.regions_), "prototypes", rule)
    study, most_steps = regions.assessment.study, MOST_REGIONS
    if study and len(study.split.train) > MOST_RANKED:
        note += f" Matches are sought among {MOST_RANKED} evenly spaced training pictures."
    if study and sum(len(estimator.regions_[each]) for each in shown) > most_steps:
        most_steps //= len(shown)
        note += f" Matches are given for the first {most_steps} regions of each."
    model = ""
    if regions.assessment is not subject:
        model = trained_beside(regions.assessment)
    elif estimator is not subject.model.estimator:
        model = f"These are the prototypes of one of its members: {estimator_name(estimator)}."
    return PrototypesSection(
        model,
        [
            _prototype(regions, each, most_steps, images)
            for each in track(shown, "Matching prototypes")
        ],
        classes,
        max(range(len(shown)), key=lambda index: estimator.criteria_[shown[index]][-1]),
        note,
    )


def _strongest(regions: Regions, labels: list[object]) -> list[int]:
    """The best prototype of each class, then the second best and so on, sorted by class."""
    criteria = regions.estimator.criteria_
    best_first = sorted(range(len(criteria)), key=lambda each: -criteria[each][-1])
    own = [[each for each in best_first if regions.label_of(each) == label] for label in labels]
    ranked = sorted(
        (rank, index, each) for index, some in enumerate(own) for rank, each in enumerate(some)
    )[:MOST_PROTOTYPES]
    totals = accumulate(len(criteria[each]) for *_, each in ranked)
    count = max(sum(map(bool, own)), sum(total <= MOST_REGIONS for total in totals))
    return [each for _, each in sorted(entry[1:] for entry in ranked[:count])]


def _prototype(regions: Regions, prototype: int, most_steps: int, images: Images) -> Prototype:
    estimator, study = regions.estimator, regions.assessment.study
    panel, criteria = prototype_in_detail(regions, prototype), estimator.criteria_[prototype]
    steps = [Step(each, [], []) for each in criteria.tolist()]
    direction = direction_caption(estimator, prototype)
    path = "".join("M{:g} {:g}L{:g} {:g}".format(*each.ravel()) for each in border(panel.outlines))
    size = NUMBER_SIZE * max(panel.pixels.shape[:2])
    with styled():
        marks = path, number_places(panel, Style(size, bold=True)), size
    if study is None:
        images.prototypes.add(panel.pixels.tobytes())
        chart = criterion_chart(estimator, prototype)
        drawing = drawing_of(part_figure(chart), chart.title)
        return Prototype(images.tile(panel, LARGE), *marks, direction, steps, drawing)
    among = evenly(study.split.train, MOST_RANKED)
    found = match_prototype(regions, prototype, among, MATCHES)

    def match(step: int, row: int) -> MatchTile:
        ranked = ranked_panel(found, step, row)
        ranked = replace(ranked, caption=ranked.caption.replace("-", "−"))
        return MatchTile(images.tile(ranked, row=row), spoken(study.labels[row]))

    count = min(MATCHES, found.ranking.shape[1] // 2)
    for index, step in enumerate(steps[:most_steps]):
        step.best.extend(match(index, row) for row in found.ranking[index, :count].tolist())
        step.worst.extend(match(index, row) for row in found.ranking[index, ::-1][:count].tolist())
    tile = images.tile(panel, LARGE, regions.prototype_rows[prototype])
    return Prototype(tile, *marks, direction, steps)
