"""The parts of a report that stand still: the data, the model, its mistakes and the comparison."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from patchlens.core.arrays import evenly
from patchlens.core.data.summary import ClassSummary
from patchlens.core.decisions import description
from patchlens.core.evaluation.comparison import Comparison
from patchlens.core.progress import track
from patchlens.core.results.assessment import Assessment, Example, Member, estimator_name
from patchlens.core.results.methods import Evaluation
from patchlens.core.results.overview import has_whole_photos, overview_of
from patchlens.core.study.study import Study
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Chart
from patchlens.viewer.figures.choices import classes_named
from patchlens.viewer.figures.panel import Scale
from patchlens.viewer.figures.report.images import (
    LARGE,
    MEDIUM,
    Images,
    Tile,
    bar_of,
    drawing_of,
    part_figure,
)
from patchlens.viewer.figures.report.results import Results
from patchlens.viewer.figures.topics.captions import settings_caption
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.compare import (
    ComparisonChoices,
    basis_note,
    comparison_sheet,
    failure_notes,
    method_table,
)
from patchlens.viewer.figures.topics.data import facts, mean_panel, skipped_lines
from patchlens.viewer.figures.topics.model import model_galleries
from patchlens.viewer.figures.topics.operating_point import confusion_matrix
from patchlens.viewer.figures.topics.pictures import evidence_panel, picture_name, row_panel
from patchlens.viewer.figures.topics.weights import key_to

Section = dict[str, Any]  # the variables of its template
Matches = dict[str, list[tuple[Tile, str]]]  # under each heading, pictures with their classes

MOST_CLASSES, EXAMPLES = 12, 4  # in the table of classes
MOST_LINES = 6  # under one heading of the data's facts
MOST_TILES = 24  # of a model's gallery
MOST_MISTAKES, MOST_UNFOLDED = 60, 16
MOST_CONFUSED = 20  # classes; a larger matrix cannot be read on a phone
WHOLE_PHOTOS = "The pictures are whole photos, neither cropped nor aligned."
TUNING = (
    "Some settings or edits were chosen by a person. If that was done by looking at the held-out "
    "pictures, the error is optimistic."
)


def selection_note(shown: int, count: int, things: str, rule: str) -> str:
    """The sentence that states a selection, or "" if everything is shown."""
    return f"{shown:,} of the {count:,} {things} are shown: {rule}." if shown < count else ""


def trained_beside(other: Assessment) -> str:
    """Introduces a model that is not the one that the report is about."""
    return f"This section shows another model, trained for it: {other.name}. {other.error_caption}"


def hardest_classes(assessment: Assessment, most: int) -> tuple[list[Any], str]:
    """At most so many of a model's classes in their usual order, and how they were picked."""
    classes = assessment.model.estimator.classes_.tolist()
    ordered = classes_named("", classes)
    if (measurement := assessment.measurement) is None:
        return ordered[:most], "the first by name"
    sizes = measurement.confusion.sum(axis=1)
    errors = (sizes - measurement.confusion.diagonal()) / sizes.clip(1)
    worst = {classes[code] for code in np.argsort(-errors, kind="stable")[:most]}
    return [each for each in ordered if each in worst], "those with the highest held-out error"


def data_section(study: Study, assessment: Assessment, images: Images) -> Section:
    overview = overview_of(study)
    assert overview.summary
    labels, rule = hardest_classes(assessment, MOST_CLASSES)
    train = study.split.train
    columns = {"Training": overview.trained, "Held out": overview.held_out}
    if study.split.folds:  # each picture trains some models and tests another
        columns = {"Pictures": overview.trained}

    def class_row(summary: ClassSummary) -> dict[str, Any]:
        examples = evenly(train[study.data.labels[train] == summary.name], EXAMPLES).tolist()
        return {
            "name": summary.name,
            "counts": [*(counts[summary.name] for counts in columns.values()), summary.groups],
            "mean": images.tile(replace(mean_panel(overview, summary), is_picture=False)),
            "examples": [images.tile(row_panel(study, row), row=row) for row in examples],
        }

    rows = [class_row(each) for each in overview.summary.classes if each.name in labels]
    said = facts(overview) | {
        "Skipped": skipped_lines(study.data.skipped),
        "Framing": [WHOLE_PHOTOS] if has_whole_photos(study) else [],
        "Classes left out": [", ".join(sorted(study.project.excluded_classes))],
    }
    return {
        "columns": [*columns, "Groups"],
        "classes": rows,
        "selection": selection_note(len(rows), len(overview.summary.classes), "classes", rule),
        "facts": {heading: _first_lines(lines) for heading, lines in said.items() if any(lines)},
    }


def _first_lines(lines: Sequence[str]) -> list[str]:
    more = len(lines) - MOST_LINES
    return [*lines[:MOST_LINES], f"And {more:,} more."] if more > 1 else list(lines)


def model_section(results: Results, images: Images) -> Section:
    assessment = results.assessment
    model, study, members = assessment.model, assessment.study, assessment.members
    caveats = [
        f"The solver did not converge for the {estimator_name(each)}."
        for each, _ in members
        if not getattr(each, "converged_", True)
    ]
    untuned = ["random_state", "normal"]  # the good class only says what the task is
    if model.finds_defects and model.estimator.get_params()["features"] == "edges":
        untuned.append("features")  # the default of demos, and of machines without the network
    has_own_settings = bool(settings_caption(model.estimator, (), untuned))
    if model.record.error and (has_own_settings or (study and study.project.has_handwork)):
        caveats.append(TUNING)
    # What has a section of its own needs no gallery.
    learned = [
        _learned(each, images)
        for each in members
        if not results.is_swept
        and not (results.regions and each.estimator is results.regions.estimator)
    ]
    _, *facts_but_settings = description.facts(model)
    return {
        "facts": facts_but_settings,
        "details": [*assessment.error_details, description.calibration_text(model)],
        "caveats": [*caveats, *results.omissions],
        "learned": learned,
    }


def _learned(member: Member, images: Images) -> dict[str, Any]:
    """A gallery of what a model, or one of its members, has learned."""
    [gallery] = model_galleries(member.estimator)
    panels = [
        replace(panel, caption=" · ".join(filter(None, [heading, panel.caption])))
        for heading, own in gallery.groups
        for panel in own
    ]
    shown = [panels[index] for index in evenly(np.arange(len(panels)), MOST_TILES)]
    if hasattr(member.estimator, "prototypes_"):
        images.prototypes |= {each.pixels.tobytes() for each in shown}
    side = LARGE if len(shown) <= 4 else MEDIUM
    whose = "the model" if member.weight == 1 else f"a member with {member.weight:.0%} of the vote"
    key = key_to(shown[0]) if gallery.scale else ""
    return {
        "caption": f"What {whose} learned: {gallery.title}. {key}",
        "tiles": [images.tile(replace(each, original=None), side) for each in shown],
        "bar": gallery.scale and bar_of(gallery.scale),
        "selection": selection_note(len(shown), len(panels), "images", "evenly spaced by class"),
    }


def mistakes_section(assessment: Assessment, images: Images) -> Section | None:
    measurement = assessment.measurement
    if measurement is None or assessment.model.finds_defects:
        return None
    total, confusion = len(measurement.mistakes), None
    if total and len(measurement.confusion) <= MOST_CONFUSED:
        matrix = confusion_matrix(measurement, assessment.name)
        width = max(70, 9 * len(matrix.names))
        confusion = drawing_of(part_figure(matrix, width), matrix.title)
    kept = mistakes_of(assessment, MOST_MISTAKES, LARGE, images)
    unfolded = evenly(np.arange(len(kept)), MOST_UNFOLDED)
    return {
        "total": total,
        "shown": [kept[index] for index in unfolded],
        "folded": [each for index, each in enumerate(kept) if index not in unfolded],
        "selection": selection_note(len(kept), total, "mistakes", "evenly spaced in the test"),
        "bar": bar_of(evidence_scale(assessment)) if kept else None,
        "confusion": confusion,
    }


class Mistake(NamedTuple):
    label: str
    predicted: str
    name: str
    picture: Tile
    evidence: Tile


def mistakes_of(assessment: Assessment, most: int, side: int, images: Images) -> list[Mistake]:
    """Evenly spaced ones, each with the evidence for its predicted class over its true one."""
    study, measurement, mistakes = assessment.study, assessment.measurement, []
    if study is None or measurement is None:
        return []
    for row in track(evenly(measurement.mistakes, most).tolist(), "Explaining mistakes"):
        example, cell = Example.of(study, row), measurement.cell_of(row)
        assert cell
        label, predicted = measurement.held_out.classes[list(cell)].tolist()
        evidence = evidence_panel(assessment.model.estimator, example.batch, predicted, label)
        picture = row_panel(study, row)
        evidence = replace(evidence, original=picture.original)  # so that its file is read once
        tiles = (images.tile(each, side, row) for each in (picture, evidence))
        mistakes.append(
            Mistake(spoken(label), spoken(predicted), picture_name(example.name), *tiles)
        )
    return mistakes


def evidence_scale(assessment: Assessment) -> Scale:
    """Of two classes, each has its colour in every picture."""
    classes = assessment.model.estimator.classes_.tolist()
    low, high = map(spoken, classes) if len(classes) == 2 else ("true class", "predicted class")
    return Scale(low, "relative evidence", high, colours.TINT_RAMP, 1)


def comparison_section(evaluation: Evaluation[Comparison] | None) -> Section | None:
    if evaluation is None or not evaluation.result.outcomes:
        return None
    sheet = comparison_sheet(evaluation, ComparisonChoices())
    [chart] = sheet.parts.values()
    assert isinstance(chart, Chart)
    return {
        "table": method_table(evaluation, "not measured"),
        "chart": drawing_of(part_figure(chart), sheet.title),
        "notes": [basis_note(evaluation, "Measured on "), *failure_notes(evaluation)],
    }
