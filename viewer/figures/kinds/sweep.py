"""The discriminant image along γ: an animation, or all its frames side by side."""

from dataclasses import dataclass, replace

from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.study.study import Study
from patchlens.core.study.sweep import Sweep, solve_sweep
from patchlens.viewer.figures.choices import LABEL
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared import sweep as shared
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Row, Sheet
from patchlens.viewer.figures.views.pictures import spoken
from patchlens.viewer.figures.views.sweep import error_chart


@dataclass(frozen=True)
class Choices:
    label: str = LABEL.field("")
    gammas: str = shared.GAMMAS.field("all")
    channel: int = shared.CHANNEL.field(0)


def compute(study: Study, _: Choices) -> Sweep:
    return solve_sweep(study)


def sheet(sweep: Sweep, choices: Choices) -> Sheet:
    panels = list(_panels(sweep, choices).values())
    gallery = Gallery([("", panels)], panels[0].scale)
    return _titled(sweep, choices, [gallery, Row([error_chart(sweep)])])


def frames(sweep: Sweep, choices: Choices) -> list[Sheet]:
    chart = error_chart(sweep)
    # A title that wraps in some frames and not in others would make the picture jump.
    rows = [
        Row([replace(panel, title=panel.caption), replace(chart, cursor=gamma)])
        for gamma, panel in _panels(sweep, choices).items()
    ]
    return [_titled(sweep, choices, [row]) for row in rows]


def _panels(sweep: Sweep, choices: Choices) -> dict[float, Panel]:
    gammas, label = shared.gammas_named(choices.gammas), shared.label_of(sweep, choices.label)
    if not gammas:
        raise InputError("A sweep needs values of γ. Give some, as in 0, 1, 100, or all.")
    sweep = sweep.holding(gammas)
    return {
        gamma: shared.weights_panel(sweep, gamma, label, choices.channel)
        for gamma in track(gammas, "Gathering images")
    }


def _titled(sweep: Sweep, choices: Choices, sections: list[Row | Gallery]) -> Sheet:
    return Sheet(
        f"Discriminant image of {spoken(shared.label_of(sweep, choices.label))} along γ",
        sections,
        f"{shared.SCALED_APART}\n{shared.sweep_note(sweep)}",
    )


KIND = Kind(
    "sweep",
    "Sweep along γ",
    "The discriminant image at every γ: an animation as GIF, and otherwise side by side.",
    Choices,
    compute,
    sheet,
    methods=("smooth",),
    has_conditions=True,
    frames=frames,
)
