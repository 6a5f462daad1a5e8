"""The figure of the discriminant image at every γ, side by side or as an animation."""

from dataclasses import dataclass, replace

from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.results.sweep import Sweep, solve_sweep
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import LABEL
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Part, Sheet
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.smoothing import (
    CHANNEL,
    GAMMAS,
    error_chart,
    gammas_named,
    label_of,
    sweep_note,
    weights_panel,
)
from patchlens.viewer.figures.topics.weights import key_to, shared_scale


@dataclass(frozen=True)
class SweepChoices:
    label: str = LABEL.field("")
    gammas: str = GAMMAS.field("all")
    channel: int = CHANNEL.field(0)


def compute_sweep(study: Study, _: SweepChoices) -> Sweep:
    return solve_sweep(study)


def sweep_sheet(sweep: Sweep, choices: SweepChoices) -> Sheet:
    panels = list(_panels(sweep, choices).values())
    gallery = Gallery(
        [("", panels)], shared_scale(panels[0], is_one_class=True), "Discriminant images"
    )
    return _titled(sweep, choices, {"gammas": gallery, "errors": error_chart(sweep)}, panels[0])


def sweep_frames(sweep: Sweep, choices: SweepChoices) -> list[Sheet]:
    chart = error_chart(sweep)
    # A title that wraps in some frames and not in others would make the picture jump.
    return [
        _titled(
            sweep,
            choices,
            {"gammas": replace(panel, details=()), "errors": replace(chart, cursor=gamma)},
            panel,
        )
        for gamma, panel in _panels(sweep, choices).items()
    ]


def _panels(sweep: Sweep, choices: SweepChoices) -> dict[float, Panel]:
    gammas, label = gammas_named(choices.gammas), label_of(sweep, choices.label)
    if not gammas:
        raise InputError("A sweep needs values of γ. Give some, as in 0, 1, 100, or all.")
    sweep = sweep.holding(gammas)
    return {
        gamma: weights_panel(sweep, gamma, label, choices.channel)
        for gamma in track(gammas, "Gathering images")
    }


def _titled(sweep: Sweep, choices: SweepChoices, parts: dict[str, Part], panel: Panel) -> Sheet:
    return Sheet(
        f"Discriminant image of {spoken(label_of(sweep, choices.label))} along γ",
        parts,
        f"{key_to(panel)}\n{sweep_note(sweep)}",
    )


KIND = Kind(
    "sweep",
    "Sweep along γ",
    "The discriminant image at every γ: an animation as GIF, and otherwise side by side.",
    SweepChoices,
    compute_sweep,
    sweep_sheet,
    methods=("smooth",),
    has_conditions=True,
    remembered=("gammas",),
    frames=sweep_frames,
)
