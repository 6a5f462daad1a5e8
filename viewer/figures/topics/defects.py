"""Where parts differ from the good ones: one part in detail, and the most suspicious."""

import re
from dataclasses import dataclass

import numpy as np

from patchlens.core.base.table import Table
from patchlens.core.decisions.novelty import DEFAULT_SHARE
from patchlens.core.errors import InputError
from patchlens.core.methods import ANOMALY
from patchlens.core.progress import track
from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.results.deciding import case_in_source
from patchlens.core.results.parts import Part, Parts, Square
from patchlens.core.settings import Setting, TextSetting
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import INPUT, PICTURE, index_of, items, row_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.sheet import Gallery, Sheet
from patchlens.viewer.figures.sheet import Part as SheetPart
from patchlens.viewer.figures.topics.part_panels import (
    EXPLANATION,
    basis_sentence,
    outlines_key,
    part_panel,
    place_of,
    printed,
    prototype_gallery,
    tile_panel,
    verdict_sentence,
)
from patchlens.viewer.figures.topics.pictures import picture_name

HEADER = ("picture", "row", "column", "heat", "prototype", "match_row", "match_column")


@dataclass(frozen=True)
class Choices:
    picture: str = PICTURE.field("")
    input: str = INPUT.field("")
    place: str = TextSetting(
        "Place", "The row and column of the square to enlarge, as in 4,12; by default the worst."
    ).field("")
    suspicious: int = Setting(
        "Suspicious parts", "How many of the most suspicious parts to show.", int, 0, 60
    ).field(6)


def place_text(square: Square) -> str:
    """As the choice `place` has it, counted from 1."""
    return f"{square[0] + 1},{square[1] + 1}"


def compute_parts(study: Study, _: object) -> Parts:
    choice = study.project.model.for_method(ANOMALY)
    return Parts.of(Assessment.train(study, ANOMALY).tuned(choice))


def sheet(parts: Parts, choices: Choices) -> Sheet:
    parts = parts.measured()
    assessment, example = parts.assessment, _example(parts, choices)
    basis = f"{assessment.name}. {assessment.error_caption}"
    if example is None:
        gallery = prototype_gallery(parts.estimator)
        return Sheet("What parts are compared with", {"prototypes": gallery}, basis)
    part = parts.look_at(example)
    place = place_of(part, printed(part_panel(part)), _square(part, choices.place))
    panels = {"part": place.whole, "place": place.close_up, "match": place.match_close_up}
    shown: dict[str, SheetPart] = {name: each for name, each in panels.items() if each}
    rows = parts.ranked[: min(choices.suspicious, len(parts.scores))].tolist()
    others = [parts.look_at_row(row) for row in track(rows, "Comparing parts")]
    if others:
        tiles = [tile_panel(each) for each in others]
        shown["suspicious"] = Gallery(
            [("", tiles)], title="The most suspicious parts, with their held-out scores"
        )
    sentences = verdict_sentence(part), basis_sentence(part), place.sentence
    key = f"{EXPLANATION} {outlines_key([part, *others])}".strip()
    return Sheet(
        f"Where {picture_name(example.name)} differs from the good parts",
        shown,
        "\n".join([key, " ".join(sentences), basis]),
        _table(part),
    )


def _example(parts: Parts, choices: Choices) -> Example | None:
    """The chosen picture, or else the most suspicious. A model without data may have none."""
    study = parts.assessment.study
    if choices.input:
        case = case_in_source(parts.assessment.model, choices.input, choices.picture, DEFAULT_SHARE)
        return Example(case.batch, case.decision.name)
    if study:
        row = row_named(study, choices.picture) if choices.picture else int(parts.ranked[0])
        return Example.of(study, row)
    if choices.picture or choices.place:
        raise InputError("A model holds no parts to compare. Name some with --input.")
    return None


def _square(part: Part, text: str) -> Square:
    numbers = [each.strip() for each in items(text)]
    if not numbers:
        return part.peak
    if len(numbers) != 2 or not all(re.fullmatch("[1-9][0-9]{0,5}", each) for each in numbers):
        raise InputError(f"{text!r:.40} is no place. Give a square's row and column, as in 4,12.")
    rows, columns = part.comparison.heat.shape
    return index_of(int(numbers[0]), rows, "row"), index_of(int(numbers[1]), columns, "column")


def _table(part: Part) -> Table:
    """Each square that is not painted out, with its best match. All are counted from 1."""
    rows = []
    for row, col in np.ndindex(part.comparison.heat.shape):
        if match := part.best_match((row, col)):
            found = match.prototype + 1, match.square[0] + 1, match.square[1] + 1
            rows.append((part.example.name, row + 1, col + 1, match.heat, *found))
    return Table(HEADER, rows)


KIND = Kind(
    "defects",
    "Where parts differ from good ones",
    "A part with its hot spot and its best match among the good parts, and the most suspicious.",
    Choices,
    compute_parts,
    sheet,
    methods=(ANOMALY,),
    of_model=lambda assessment, _: Parts.of(assessment),
    of_data=("suspicious",),
)
