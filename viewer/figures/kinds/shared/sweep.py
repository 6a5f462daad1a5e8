"""What the figures of a smoothed SVM share."""

from dataclasses import dataclass, replace
from typing import Literal

from patchlens.core.errors import InputError
from patchlens.core.prepare.features import describe_channels
from patchlens.core.settings import Setting
from patchlens.core.smoothing.gammas import GAMMA, STOPS
from patchlens.core.study.study import Study
from patchlens.core.study.sweep import Sweep, solve_sweep
from patchlens.core.text import counted
from patchlens.viewer.figures.choices import LABEL, TextSetting, class_named, items, place_of
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.views.discriminant import gamma_text
from patchlens.viewer.figures.views.pictures import error_caption, settings_caption
from patchlens.viewer.figures.views.sweep import sweep_panel

CHANNEL = Setting("Channel", "Which channel of the features to show; 0 shows them all.", int)
GAMMAS = TextSetting(
    "Values of γ", "With commas between them, or all for every stop of the slider."
)
SCALED_APART = "Each image is scaled to its own largest weight."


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
    return class_named(label, sweep.models[sweep.chosen_gamma].classes_.tolist())


def gammas_named(text: str) -> list[float]:
    if text.strip() == "all":
        return list(STOPS)
    gammas = list(dict.fromkeys(GAMMA.parse(part[:40]) for part in items(text)))
    if "auto" in gammas or len(gammas) > len(STOPS):
        raise InputError(f"The values of γ must be at most {len(STOPS)} numbers, as in 0, 1, 100.")
    return gammas


def weights_panel(sweep: Sweep, gamma: float, label: str, channel: int) -> Panel:
    """The discriminant image, whose values are the weights of every channel that it shows."""
    model = sweep.models[gamma]
    if channel:
        count = len(describe_channels(model.features))
        return sweep_panel(sweep, gamma, label, place_of(channel, count, "channel"))
    output, sign = model.output_for(label)
    weights = sign * model.coef_[output]
    return replace(
        sweep_panel(sweep, gamma, label), values=weights if len(weights) > 1 else weights[0]
    )


def sweep_note(sweep: Sweep, gamma: float | None = None) -> str:
    """What was trained on, and for a `gamma` how well its model does."""
    study, model = sweep.study, sweep.models[sweep.chosen_gamma]
    settings = settings_caption(model, ("features", "connectivity"), never="gamma")
    pictures = counted(len(study.split.train), "picture")
    trained = f"{study.caption}. Trained on {pictures} ({settings})."
    if gamma is None:
        return f"{trained} Split: {study.split.basis.rstrip('.')}."
    outcome = error_caption(study, sweep.steps[gamma].measurement)
    return f"{trained} At {gamma_text(gamma)}: {outcome[:1].lower()}{outcome[1:]}"
