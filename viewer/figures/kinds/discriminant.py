"""The discriminant image, its error and its course along γ: the smoothing paper's Figures 2, 4."""

from dataclasses import dataclass

from patchlens.core.progress import track
from patchlens.core.study.sweep import LANDMARKS, Sweep
from patchlens.viewer.figures.choices import TextSetting, classes_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.kinds.shared import sweep as shared
from patchlens.viewer.figures.panel import Scale
from patchlens.viewer.figures.sheet import Gallery, Row, Sheet
from patchlens.viewer.figures.views.pictures import spoken
from patchlens.viewer.figures.views.sweep import error_chart


@dataclass(frozen=True)
class Choices(shared.AtGamma):
    gammas: str = shared.GAMMAS.field(", ".join(f"{gamma:g}" for gamma in LANDMARKS))
    classes: str = TextSetting(
        "Rows", "The classes that get a row of small images, with commas between them, or all."
    ).field("")
    channel: int = shared.CHANNEL.field(0)


def sheet(sweep: Sweep, choices: Choices) -> Sheet:
    gamma, gammas = shared.gamma_of(sweep, choices), shared.gammas_named(choices.gammas)
    sweep = sweep.holding([gamma, *gammas])
    classes = sweep.models[gamma].classes_.tolist()
    wants_all = choices.classes == "all" and "all" not in classes
    labels = classes_named("" if wants_all else choices.classes, classes)
    label = shared.label_of(sweep, choices.label or (labels[0] if choices.classes else ""))
    labels = labels if choices.classes else [label]
    large = shared.weights_panel(sweep, gamma, label, choices.channel)
    sections: list[Row | Gallery] = [Row([large, error_chart(sweep, gamma)])]
    if gammas:
        groups = [
            (each, [shared.weights_panel(sweep, at, each, choices.channel) for at in gammas])
            for each in track(labels, "Gathering images")
        ]
        scale = Scale("◀ against the class", "0", "for it ▶")
        sections.append(Gallery(groups, None if labels == [label] else scale))
    return Sheet(
        f"Discriminant image of {spoken(label)}",
        sections,
        f"{shared.SCALED_APART}\n{shared.sweep_note(sweep, gamma)}",
    )


KIND = Kind(
    "discriminant",
    "Discriminant image",
    "The discriminant image at one γ, the error against γ, and small images along γ.",
    Choices,
    shared.compute_at_gamma,
    sheet,
    computed_from=("gamma",),
    methods=("smooth",),
    has_conditions=True,
)
