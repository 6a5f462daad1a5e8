"""What the model at one γ does: its scores, its mistakes with their evidence, its support."""

from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.classifier import class_scores, decide
from patchlens.core.progress import track
from patchlens.core.settings import Setting
from patchlens.core.study.sweep import Sweep
from patchlens.core.table import Table
from patchlens.viewer.figures.choices import PICTURE, row_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared import sweep as shared
from patchlens.viewer.figures.panel import Scale
from patchlens.viewer.figures.sheet import Gallery, Part, Row, Sheet
from patchlens.viewer.figures.views.discriminant import gamma_text
from patchlens.viewer.figures.views.pictures import (
    class_scale,
    evidence_panel,
    roles_of,
    row_panel,
    spoken,
)
from patchlens.viewer.figures.views.sweep import judged, score_chart


@dataclass(frozen=True)
class Choices(shared.AtGamma):
    picture: str = PICTURE.field("")
    most: int = Setting(
        "Most pictures", "How many mistakes, and support pictures, are shown at most.", int, 1, 500
    ).field(10)


def sheet(sweep: Sweep, choices: Choices) -> Sheet:
    gamma, label = shared.gamma_of(sweep, choices), shared.label_of(sweep, choices.label)
    sweep = sweep.holding([gamma])
    study, mistakes = sweep.study, sweep.mistake_rows(gamma).tolist()
    support = sweep.support_rows(gamma, label).tolist()
    row = row_named(study, choices.picture) if choices.picture else sweep.telling_row(gamma, label)
    evidence, verdict = judged(sweep, gamma, row)
    picture = replace(row_panel(study, row), values=None)
    large: list[Part] = [
        score_chart(sweep, gamma, label),
        picture,
        replace(evidence, title=f"{evidence.title} · {verdict}"),
    ]
    sections: list[Row | Gallery] = [Row(large)]
    if mistakes:
        sections.append(_mistakes(sweep, gamma, _some(mistakes, choices.most)))
    heading = f"Support pictures of {spoken(label)}: {_count(support, choices.most)}"
    sections.append(
        Gallery([(heading, [row_panel(study, each) for each in _some(support, choices.most)])])
    )
    shown = f"{_count(mistakes, choices.most)} among {len(study.split.test):,} held-out pictures"
    return Sheet(
        f"Mistakes at {gamma_text(gamma)}: {shown}",
        sections,
        shared.sweep_note(sweep, gamma),
        _table(sweep, gamma, label),
    )


def _some(rows: list[int], most: int) -> list[int]:
    """Evenly spaced, because rows come class by class."""
    count = min(most, len(rows))
    return [rows[place * len(rows) // count] for place in range(count)]


def _count(rows: list[int], most: int) -> str:
    return f"{len(rows):,}" + (f" ({most:,} shown)" if len(rows) > most else "")


def _mistakes(sweep: Sweep, gamma: float, rows: list[int]) -> Gallery:
    study, model, groups = sweep.study, sweep.models[gamma], []
    for row in track(rows, "Explaining mistakes"):
        picture = study.data.images[row]
        [given] = model.predict(picture[None]).tolist()
        evidence = replace(evidence_panel(model, picture, given), caption=f"gets {given}")
        groups.append(("", [row_panel(study, row, f"is {study.labels[row]}"), evidence]))
    scale = Scale("◀ against the class that it gets", "0", "for it ▶")
    if len(model.classes_) == 2:
        scale = class_scale(model, model.classes_[1])
    return Gallery(groups, scale, "Mistakes, each with its evidence")


def _table(sweep: Sweep, gamma: float, label: str) -> Table:
    study, step, classes = sweep.study, sweep.steps[gamma], sweep.models[gamma].classes_
    rows, scores = study.split.train, step.training_scores
    if step.measurement:
        rows = np.r_[rows, step.measurement.held_out.rows]
        scores = np.concatenate([scores, step.measurement.held_out.scores])
    columns = {
        "picture": study.data.names[rows],
        "class": study.labels[rows],
        "role": roles_of(study)[rows],
        "gets": classes[decide(scores)],
        "score": class_scores(scores)[:, classes.tolist().index(label)],
        "support": np.isin(rows, sweep.support_rows(gamma, label)),
    }
    return Table(
        tuple(columns), list(zip(*(each.tolist() for each in columns.values()), strict=True))
    )


KIND = Kind(
    "mistakes",
    "Scores and mistakes",
    "At one γ: the scores, the held-out mistakes with their evidence, and the support pictures.",
    Choices,
    shared.compute_at_gamma,
    sheet,
    computed_from=("gamma",),
    methods=("smooth",),
    has_conditions=True,
)
