"""The panels and charts that show a smoothed SVM along γ."""

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.classifier import class_scores
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.study.sweep import Sweep
from patchlens.core.text import counted
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Numbers, Series, share_histogram
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.views.discriminant import discriminant_panel, gamma_text
from patchlens.viewer.figures.views.pictures import evidence_panel, rival_of, spoken

SCORE_BINS = np.linspace(-1.02, 1.02, 52)
ZERO_PLACE = -2.7  # where γ = 0 stands on the scale of powers of ten


def _gamma_place(gammas: Numbers) -> Floats:
    lowest = STOPS[1]
    linear = np.interp(gammas, [0, lowest], [ZERO_PLACE, np.log10(lowest)])
    return np.where(gammas < lowest, linear, np.log10(np.maximum(gammas, lowest)))


GAMMA_AXIS = Axis(
    "smoothing γ",
    (0, STOPS[-1]),
    tuple((gamma, f"{gamma:g}") for gamma in (0, 0.01, 0.1, 1, 10, 100, 1000)),
    _gamma_place,
)


def nearest_stop(place: float) -> int:
    """Which of the slider's stops lies nearest to a place on GAMMA_AXIS."""
    return int(np.abs(_gamma_place(np.array(STOPS)) - place).argmin())


def sweep_panel(sweep: Sweep, gamma: float, label: str, channel: int | None = None) -> Panel:
    return discriminant_panel(sweep.models[gamma], label, channel, sweep.mean_picture)


def error_chart(sweep: Sweep, gamma: float | None = None) -> Chart:
    """Held-out and leave-one-out error against γ."""
    measured = {
        at: step.measurement for at, step in sorted(sweep.steps.items()) if step.measurement
    }
    errors = 100 * np.array([each.balanced_error for each in measured.values()])
    worst = max([0, *errors, *(100 * each for each in sweep.left_out_errors.values())])
    top = min(100, 5 * np.ceil(0.1 + worst * 1.5 / 5))
    series, notes = [], []
    if measured:
        low, high = 100 * np.array([each.interval for each in measured.values()]).T
        # With few groups the interval would flood the chart, so the legend gives its reach.
        band = (low, high) if high.max() < 2 * top else None
        top = max(top, 5 * np.ceil(high.max() / 5)) if band else top
        extent = "with 95% interval" if band else f"95% interval up to {high.max():.0f}%"
        gammas = np.array([*measured])
        series.append(Series(f"held out, {extent}", gammas, errors, colours.GREEN, band=band))
        notes.append(next(iter(measured.values())).held_out.caption)
    if sweep.left_out_errors:
        gammas, errors = np.array(sorted(sweep.left_out_errors.items())).T
        name = (
            "leave-one-out" if "in turn" in sweep.left_out_basis else "folds of the training part"
        )
        series.append(Series(name, gammas, 100 * errors, colours.PINK, "dashed"))
    training = counted(len(sweep.study.split.train), "training picture")
    notes.append(", ".join(filter(None, [training, sweep.left_out_basis])))
    return Chart(
        "Error against γ",
        GAMMA_AXIS,
        Axis("balanced error, %", (-0.02 * top, top)),
        tuple(series),
        cursor=gamma,
        note="; ".join(notes),
    )


def score_chart(sweep: Sweep, gamma: float, label: str) -> Chart:
    """The scores of `label` and of the others: held out above the line, in training below."""
    step, model, study = sweep.steps[gamma], sweep.models[gamma], sweep.study
    code = model.classes_.tolist().index(label)
    parts = [(step.training_scores, model.training_.codes, -1)]
    if step.measurement:
        parts.append((step.measurement.held_out.scores, step.measurement.held_out.codes, 1))
    series, reach = [], sweep.score_reach
    bins = reach * SCORE_BINS
    for scores, codes, side in parts:
        own = class_scores(scores)[:, code]
        kinds = (
            (spoken(label), codes == code, colours.FOR),
            (rival_of(model, label), codes != code, colours.AGAINST),
        )
        for name, chosen, colour in kinds:
            shares = share_histogram(own[chosen], bins)
            heights = side * shares / (shares.max() or 1)
            series.append(Series(name if side < 0 else "", bins, heights, colour, "histogram"))
    inner = (-1, 0, 1) if reach <= 8 else (0,)
    ticks = (
        (-reach, f"≤−{reach}"),
        *((at, f"{at}".replace("-", "−")) for at in inner),
        (reach, f"≥{reach}"),
    )
    return Chart(
        f"Scores at {gamma_text(gamma)}",
        Axis("score, with the margins at ±1", (-1.04 * reach, 1.04 * reach), ticks),
        Axis("", (-1.1, 1.1), ((-0.5, "training"), (0.5, "held out"))),
        tuple(series),
        marks=(-1, 0, 1),
        note=f"{len(study.split.test):,} held out, {len(study.split.train):,} in training; "
        "each scaled to its peak",
    )


def judged(sweep: Sweep, gamma: float, row: int) -> tuple[Panel, str]:
    """One picture's evidence at γ, and a sentence on whether the class that it gets is right."""
    model, picture = sweep.models[gamma], sweep.study.data.images[row]
    [given] = model.predict(picture[None]).tolist()
    return evidence_panel(model, picture, given), _verdict(str(sweep.study.labels[row]), given)


def _verdict(label: str, given: str) -> str:
    if not label:
        return f"It gets {spoken(given)}."
    if given == label:
        return f"Right: it is {spoken(label)}."
    return f"Wrong: {spoken(label)} is taken for {spoken(given)}."
