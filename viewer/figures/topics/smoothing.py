"""A sweep along γ as panels, charts and notes, and the choices that its figures share."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from patchlens.core.decisions import trust
from patchlens.core.decisions.model import ErrorEstimate
from patchlens.core.errors import InputError
from patchlens.core.results.sweep import Sweep, solve_sweep
from patchlens.core.settings import Setting, TextSetting
from patchlens.core.smoothing.gammas import GAMMA, STOPS
from patchlens.core.study.study import Study
from patchlens.core.text import counted
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Series
from patchlens.viewer.figures.choices import LABEL, class_named, index_of, items
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.topics.captions import (
    error_caption,
    settings_caption,
    training_caption,
)
from patchlens.viewer.figures.topics.weights import discriminant_panel, gamma_text

CHANNEL = Setting("Channel", "Which channel of the features to show; 0 shows them all.", int)
GAMMAS = TextSetting(
    "Values of γ", "With commas between them, or all for every stop of the slider."
)


GAMMA_AXIS = Axis(
    "smoothing penalty γ",
    (0, STOPS[-1]),
    tuple((gamma, f"{gamma:g}") for gamma in (0, 0.01, 0.1, 1, 10, 100, 1000)),
    "symlog",
)


def nearest_stop(place: float) -> int:
    """Which of the slider's stops lies nearest to a place on GAMMA_AXIS."""
    return int(np.abs(GAMMA_AXIS.place(np.array(STOPS)) - place).argmin())


def sweep_panel(sweep: Sweep, gamma: float, label: str, channel: int | None = None) -> Panel:
    return discriminant_panel(sweep.estimators[gamma], label, channel, sweep.mean_picture)


def error_chart(sweep: Sweep, gamma: float | None = None) -> Chart:
    """Held-out and leave-one-out error against γ."""
    measured = {
        at: step.measurement for at, step in sorted(sweep.steps.items()) if step.measurement
    }
    errors = 100 * np.array([each.balanced_error for each in measured.values()])
    worst = max([0, *errors, *(100 * each for each in sweep.left_out_errors.values())])
    top, series, notes = min(100, 5 * np.ceil(0.1 + worst * 1.15 / 5)), [], []
    if measured:
        low, high = 100 * np.array([each.interval for each in measured.values()]).T
        # With few groups the interval would flood the chart, so then the note gives its reach.
        is_drawn = high.max() <= 1.6 * top and np.median(high - low) <= 0.85 * top
        held_out = Series("held out", np.array([*measured]), errors, colours.GREEN)
        held_out = held_out._replace(key=_held_out_key(high.max(), worst), interval=(low, high))
        if is_drawn:
            held_out, top = held_out._replace(band=(low, high)), max(top, high.max())
        series.append(held_out)
        is_own = not sweep.study.split.folds
        tested = trust.tested(ErrorEstimate.of(measured[min(measured)], is_own))
        reach = f"lie between {low.min():.0f} and {high.max():.0f}%"
        intervals = "are shaded" if is_drawn else reach
        notes.append(f"The solid line is from {tested}; its 95% intervals {intervals}.")
    if sweep.left_out_errors:
        gammas, errors = np.array(sorted(sweep.left_out_errors.items())).T
        name = key = "leave-one-out"
        if sweep.left_out_scheme.kind != "leave-one-out":
            name, key = "cross-validation", "folds of the training part"
        series.append(Series(name, gammas, 100 * errors, colours.PINK, "dashed", key=key))
        training = counted(len(sweep.study.split.train), "training picture")
        notes.append(f"The dashed line is from the {training}, {sweep.left_out_scheme}.")
    return Chart(
        "Error against γ",
        GAMMA_AXIS,
        Axis("balanced error (%)", (-0.02 * top, top)),
        tuple(series),
        cursor=gamma,
        note=" ".join(notes),
        key="Error against γ",
    )


def _held_out_key(highest: float, worst: float) -> str:
    """As release 0.1.1 named the curve, by how far its intervals reach above the worst error."""
    is_narrow = highest < 2 * min(100, 5 * np.ceil(0.1 + worst * 1.5 / 5))
    extent = "with 95% interval" if is_narrow else f"95% interval up to {highest:.0f}%"
    return f"held out, {extent}"


@dataclass(frozen=True)
class AtGamma:
    """The choices of a figure that shows one class at one γ."""

    label: str = LABEL.field("")
    gamma: float | Literal["auto"] = GAMMA.field(1.0)


def compute_at_gamma(study: Study, choices: AtGamma) -> Sweep:
    project = study.project.with_settings("smooth", gamma=choices.gamma)
    return solve_sweep(replace(study, project=project))


def gamma_of(sweep: Sweep, choices: AtGamma) -> float:
    return sweep.chosen_gamma if choices.gamma == "auto" else float(choices.gamma)


def label_of(sweep: Sweep, label: str) -> str:
    return class_named(label, sweep.estimators[sweep.chosen_gamma].classes_.tolist())


def gammas_named(text: str) -> list[float]:
    if text.strip() == "all":
        return list(STOPS)
    gammas = list(dict.fromkeys(GAMMA.parse(part[:40]) for part in items(text)))
    if "auto" in gammas or len(gammas) > len(STOPS):
        raise InputError(f"The values of γ must be at most {len(STOPS)} numbers, as in 0, 1, 100.")
    return gammas


def weights_panel(sweep: Sweep, gamma: float, label: str, channel: int) -> Panel:
    """The discriminant image, whose values are its gaps, or the weights of each channel shown."""
    estimator = sweep.estimators[gamma]
    if channel:
        count = len(estimator.extractor.channels)
        return sweep_panel(sweep, gamma, label, index_of(channel, count, "channel"))
    if estimator.extractor.drawn_as == "contributions":
        return replace(sweep_panel(sweep, gamma, label), values=estimator.gaps(label))
    output, sign = estimator.output_for(label)
    weights = sign * estimator.coef_[output]
    return replace(
        sweep_panel(sweep, gamma, label), values=weights if len(weights) > 1 else weights[0]
    )


def sweep_note(sweep: Sweep, gamma: float | None = None) -> str:
    """What was trained on, and for a `gamma` how well its model does."""
    study, estimator = sweep.study, sweep.estimators[sweep.chosen_gamma]
    settings = settings_caption(estimator, ("features", "connectivity"), never=["gamma"])
    trained = training_caption(study, estimator, settings)
    if gamma is None:
        return f"{trained} Split: {study.split.basis.rstrip('.')}."
    outcome = error_caption(sweep.assessment(gamma))
    return f"{trained} At {gamma_text(gamma)}, {outcome[:1].lower()}{outcome[1:]}"
