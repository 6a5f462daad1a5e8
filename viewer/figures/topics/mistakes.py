"""What the SVM at one γ does: its scores, its mistakes with their evidence, its support."""

from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import Ints, evenly
from patchlens.core.base.metrics import class_scores, decide
from patchlens.core.base.table import Table
from patchlens.core.progress import track
from patchlens.core.results.assessment import Example
from patchlens.core.results.sweep import Sweep
from patchlens.core.settings import Setting
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Series, percent_histogram
from patchlens.viewer.figures.choices import PICTURE, row_named
from patchlens.viewer.figures.colours import TINT_RAMP
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.panel import Scale
from patchlens.viewer.figures.sheet import Gallery, Part, Sheet
from patchlens.viewer.figures.topics.classes import class_name, class_scale, rival_of, spoken
from patchlens.viewer.figures.topics.pictures import evidence_panel, role_of, row_panel
from patchlens.viewer.figures.topics.smoothing import (
    AtGamma,
    compute_at_gamma,
    gamma_of,
    label_of,
    sweep_note,
)
from patchlens.viewer.figures.topics.weights import gamma_text

SCORE_BINS = np.linspace(-1.02, 1.02, 52)


def score_chart(sweep: Sweep, gamma: float, label: str) -> Chart:
    """The scores of `label` and of the others: held out above the line, in training below."""
    step, estimator, study = sweep.steps[gamma], sweep.estimators[gamma], sweep.study
    code = estimator.classes_.tolist().index(label)
    trained: Ints = np.searchsorted(estimator.classes_, study.data.labels[study.split.train])
    parts = [(step.training_scores, trained, -1)]
    if step.measurement:
        parts.append((step.measurement.held_out.scores, step.measurement.held_out.codes, 1))
    series, reach = [], sweep.score_reach
    bins = reach * SCORE_BINS
    for scores, codes, side in parts:
        own = class_scores(scores)[:, code]
        kinds = (
            (spoken(label), codes == code, colours.FOR),
            (rival_of(estimator, label), codes != code, colours.AGAINST),
        )
        for name, chosen, colour in kinds:
            percents = percent_histogram(own[chosen], bins)
            heights = side * percents / (percents.max() or 1)
            name = name if side < 0 else ""
            series.append(Series(name, bins, heights, colour, "histogram", key=name))
    inner = (-1, 0, 1) if reach <= 8 else (0,)
    ticks = (
        (-reach, f"≤−{reach}"),
        *((at, f"{at}".replace("-", "−")) for at in inner),
        (reach, f"≥{reach}"),
    )
    return Chart(
        f"Scores at {gamma_text(gamma)}",
        Axis("decision score (margins at ±1)", (-1.04 * reach, 1.04 * reach), ticks),
        Axis("", (-1.1, 1.1), ((-0.5, "training"), (0.5, "held out"))),
        tuple(series),
        marks=(-1, 0, 1),
        note="Below the line, each picture is scored by the model that was trained on it, and "
        "above by one trained without it. Each histogram is scaled to its peak",
        key=f"Scores at {gamma_text(gamma)}",
    )


def _predicted(sweep: Sweep, gamma: float, row: int) -> str:
    """The class that a picture gets, by a model that did not train on it where there is one."""
    verdict = sweep.assessment(gamma).judge(Example.of(sweep.study, row))
    return str((verdict.held_out or verdict).predicted)


def _verdict(example: Example, predicted: str) -> str:
    start, label = f"The picture {example.name} is", example.label
    if label in ("", predicted):
        return f"{start} {'rightly ' if label else ''}classified as {spoken(predicted)}."
    return f"{start} {spoken(label)}, but is taken for {spoken(predicted)}."


@dataclass(frozen=True)
class Choices(AtGamma):
    picture: str = PICTURE.field("")
    most: int = Setting(
        "Most pictures", "How many mistakes, and support vectors, are shown at most.", int, 1, 500
    ).field(10)


def sheet(sweep: Sweep, choices: Choices) -> Sheet:
    gamma, label = gamma_of(sweep, choices), label_of(sweep, choices.label)
    sweep = sweep.holding([gamma])
    study, mistakes = sweep.study, sweep.mistake_rows(gamma)
    support = sweep.support_rows(gamma, label)
    row = row_named(study, choices.picture) if choices.picture else sweep.telling_row(gamma, label)
    example, predicted = Example.of(study, row), _predicted(sweep, gamma, row)
    evidence = evidence_panel(sweep.estimators[gamma], example.batch, predicted)
    score = f"{evidence.caption} for {spoken(predicted)}"
    parts: dict[str, Part] = {
        "scores": score_chart(sweep, gamma, label),
        "picture": replace(row_panel(study, row), values=None, details=(role_of(study, row),)),
        "evidence": replace(evidence, title="Evidence", details=(score,)),
    }
    if len(mistakes):
        parts["mistakes"] = _mistakes(sweep, gamma, choices.most)
    count = _count(support, choices.most)
    vectors = [
        replace(
            row_panel(study, each),
            key=f"Support pictures of {spoken(label)}: {count}: {study.labels[each]}",
        )
        for each in evenly(support, choices.most).tolist()
    ]
    parts["support"] = Gallery(
        [("", vectors)], title=f"Support vectors of {spoken(label)}: {count}"
    )
    shown = f"{len(mistakes):,} among {len(study.split.tested):,} held-out pictures"
    return Sheet(
        f"Mistakes at {gamma_text(gamma)}: {shown}",
        parts,
        f"{_verdict(example, predicted)}\n{sweep_note(sweep, gamma)}",
        _table(sweep, gamma, label),
    )


def _count(rows: Ints, most: int) -> str:
    return f"{len(rows):,}" + (f" ({most:,} shown)" if len(rows) > most else "")


def _mistakes(sweep: Sweep, gamma: float, most: int) -> Gallery:
    study, estimator, groups = sweep.study, sweep.estimators[gamma], []
    rows = sweep.mistake_rows(gamma)
    for row in track(evenly(rows, most).tolist(), "Explaining mistakes"):
        picture = study.data.batch[row]
        predicted = _predicted(sweep, gamma, row)
        true = row_panel(study, row)
        evidence = replace(
            evidence_panel(estimator, picture, predicted), caption=f"→ {class_name(predicted)}"
        )
        keys = f"is {study.labels[row]}", f"gets {predicted}"
        groups.append(("", [replace(true, key=keys[0]), replace(evidence, key=keys[1])]))
    scale = Scale("against", "", "for the predicted class", limit=1)
    if len(estimator.classes_) == 2:
        scale = class_scale(estimator, estimator.classes_[1])
    whose = "the evidence of the model that trained on all" if study.split.folds else "its evidence"
    scale = scale._replace(middle="relative evidence", ramp=TINT_RAMP)
    title = f"Mistakes: {_count(rows, most)}"
    return Gallery(groups, scale, title, (f"true class → predicted class, with {whose}",))


def _table(sweep: Sweep, gamma: float, label: str) -> Table:
    study, step, classes = sweep.study, sweep.steps[gamma], sweep.estimators[gamma].classes_
    rows, scores = study.split.train, step.training_scores
    if step.measurement:
        rows = np.r_[rows, step.measurement.held_out.rows]
        scores = np.concatenate([scores, step.measurement.held_out.scores])
    columns = {
        "picture": study.data.names[rows],
        "class": study.labels[rows],
        "role": np.where(np.arange(len(rows)) < len(study.split.train), "in training", "held out"),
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
    "At one γ: the scores, the held-out mistakes with their evidence, and the support vectors.",
    Choices,
    compute_at_gamma,
    sheet,
    computed_from=("gamma",),
    methods=("smooth",),
    has_conditions=True,
    remembered=("most",),
)
