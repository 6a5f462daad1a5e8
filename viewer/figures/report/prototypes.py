"""The prototypes of a report, with every step of their selection laid out beforehand."""

from itertools import accumulate, groupby
from typing import Any

from patchlens.core.arrays import Ints, evenly
from patchlens.core.progress import track
from patchlens.core.results.assessment import Assessment, estimator_name
from patchlens.core.results.regions import Regions, match_prototype
from patchlens.viewer.figures.drawing.outlines import border, number_places
from patchlens.viewer.figures.drawing.rendering import styled
from patchlens.viewer.figures.drawing.text import Style
from patchlens.viewer.figures.report.images import LARGE, Images, Tile, drawing_of, part_figure
from patchlens.viewer.figures.report.sections import (
    Matches,
    Section,
    hardest_classes,
    selection_note,
    trained_beside,
)
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.regions import direction_caption, prototype_in_detail
from patchlens.viewer.figures.topics.selection import criterion_chart, ranked_panel

MOST_CLASSES, MOST_PROTOTYPES = 12, 24
MOST_REGIONS = 200  # of all prototypes together, each with its matches
MOST_RANKED = 800  # training pictures; each prototype reads them anew
MATCHES = 4  # at each end of a region's ranking
NUMBER_SIZE = 1 / 27  # of a prototype's longer side


def prototypes_section(regions: Regions, subject: Assessment, images: Images) -> Section:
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
    steps = track(shown, "Matching prototypes")
    return {
        "other_model": model,
        "prototypes": [_prototype(regions, each, most_steps, images) for each in steps],
        "classes": classes,
        "first": max(range(len(shown)), key=lambda index: estimator.criteria_[shown[index]][-1]),
        "selection": note,
    }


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


def _prototype(regions: Regions, prototype: int, most_steps: int, images: Images) -> dict[str, Any]:
    """With a study its regions have matches. Without one, it has a chart of the criterion."""
    estimator, panel = regions.estimator, prototype_in_detail(regions, prototype)
    size = NUMBER_SIZE * max(panel.pixels.shape[:2])
    with styled():
        numbers = number_places(panel, Style(size, bold=True))
    row, matches, chart = None, [], None
    if regions.assessment.study:
        row = regions.prototype_rows[prototype]
        matches = _matches(regions, prototype, most_steps, images)
    else:
        images.prototypes.add(panel.pixels.tobytes())
        criteria = criterion_chart(estimator, prototype)
        chart = drawing_of(part_figure(criteria), criteria.title)
    return {
        "tile": images.tile(panel, LARGE, row),
        "path": "".join(
            "M{:g} {:g}L{:g} {:g}".format(*at.ravel()) for at in border(panel.outlines)
        ),
        "numbers": numbers,
        "number_size": size,
        "direction": direction_caption(estimator, prototype),
        "criteria": estimator.criteria_[prototype].tolist(),
        "matches": matches,
        "chart": chart,
    }


def _matches(regions: Regions, prototype: int, most_steps: int, images: Images) -> list[Matches]:
    """For each of the first regions, the training pictures that match it best and worst."""
    study = regions.study
    found = match_prototype(regions, prototype, evenly(study.split.train, MOST_RANKED), MATCHES)
    count = min(MATCHES, found.ranking.shape[1] // 2)

    def first_of(rows: Ints, step: int) -> list[tuple[Tile, str]]:
        return [
            (images.tile(ranked_panel(found, step, row), row=row), spoken(study.labels[row]))
            for row in rows[:count].tolist()
        ]

    return [
        {"Best matches": first_of(rows, step), "Worst matches": first_of(rows[::-1], step)}
        for step, rows in enumerate(found.ranking[:most_steps])
    ]
