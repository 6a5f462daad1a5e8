"""The figure of the discriminant image at one γ: the smoothing paper's Figures 2 and 4."""

from dataclasses import dataclass, replace

from patchlens.core.base.classifier import Classifier
from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.results.assessment import Assessment
from patchlens.core.results.patches import SquarePatches, strongest_square
from patchlens.core.results.sweep import LANDMARKS, Sweep
from patchlens.core.settings import Setting
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import ROWS, class_named, classes_named, index_of
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Part, Sheet
from patchlens.viewer.figures.topics.captions import model_note
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.smoothing import (
    CHANNEL,
    GAMMAS,
    AtGamma,
    compute_at_gamma,
    error_chart,
    gamma_of,
    gammas_named,
    sweep_note,
    weights_panel,
)
from patchlens.viewer.figures.topics.squares import (
    TYPICAL_KEY,
    patch_gallery,
    square_outline,
    typical_gallery,
)
from patchlens.viewer.figures.topics.weights import key_to, linear_panel, shared_scale

SQUARE = Setting(
    "Square",
    "On a network's features, the square whose training patches are shown, counted row by row.",
    int,
    1,
    words={"strongest": None},
)


@dataclass(frozen=True)
class DiscriminantChoices(AtGamma):
    gammas: str = GAMMAS.field(", ".join(f"{gamma:g}" for gamma in LANDMARKS))
    classes: str = ROWS.field("")
    channel: int = CHANNEL.field(0)
    cell: int | None = SQUARE.field(None)


def discriminant_sheet(result: Sweep | Assessment, choices: DiscriminantChoices) -> Sheet:
    return (
        _along_gamma(result, choices) if isinstance(result, Sweep) else _as_it_is(result, choices)
    )


def _chosen_classes(estimator: Classifier, choices: DiscriminantChoices) -> tuple[str, list[str]]:
    """The class of the large image, and those of the small ones."""
    classes = estimator.classes_.tolist()
    wants_all = choices.classes == "all" and "all" not in classes
    labels = classes_named("" if wants_all else choices.classes, classes)
    label = class_named(choices.label or (labels[0] if choices.classes else ""), classes)
    return label, labels if choices.classes else [label]


def _as_it_is(assessment: Assessment, choices: DiscriminantChoices) -> Sheet:
    """Of a model that has one γ, and cannot be solved at another."""
    linear = [each for each, _ in assessment.members if isinstance(each, SmoothSVM | PCAFisher)]
    if not linear:
        raise InputError(f"{assessment.name} has no discriminant image. Draw the figure model.")
    estimator, channel = linear[0], None
    if choices.channel and isinstance(estimator, SmoothSVM):
        channel = index_of(choices.channel, len(estimator.extractor.channels), "channel")
    label, labels = _chosen_classes(estimator, choices)
    large = linear_panel(estimator, label, channel)
    parts: dict[str, Part] = {"weights": large}
    if assessment.study and isinstance(estimator, SmoothSVM):
        parts = _on_network(assessment.study, estimator, label, choices, large)
    if labels != [label]:
        panels = [linear_panel(estimator, each, channel) for each in track(labels, "Drawing")]
        parts["classes"] = Gallery([("", panels)], shared_scale(large), "By class")
    note = f"{_key(parts, large)} {assessment.name}. {model_note(assessment.model)}"
    return Sheet(f"Discriminant image of {spoken(label)}", parts, note)


def _along_gamma(sweep: Sweep, choices: DiscriminantChoices) -> Sheet:
    gamma, gammas = gamma_of(sweep, choices), gammas_named(choices.gammas)
    sweep = sweep.holding([gamma, *gammas])
    label, labels = _chosen_classes(sweep.estimators[gamma], choices)
    large = weights_panel(sweep, gamma, label, choices.channel)
    errors = error_chart(sweep, gamma)
    parts = _on_network(sweep.study, sweep.estimators[gamma], label, choices, large, errors=errors)

    def small(label: str, gamma: float) -> Panel:
        panel = weights_panel(sweep, gamma, label, choices.channel)
        return replace(panel, key=f"{label}: {panel.key}")

    if gammas:
        is_alone = labels == [label]
        groups = [
            ("" if is_alone else spoken(each), [small(each, at) for at in gammas])
            for each in track(labels, "Gathering images")
        ]
        parts["gammas"] = Gallery(groups, shared_scale(large, is_alone), "Weights along γ")
        if "typical" in parts:  # the large image has the same bar, and the page is full
            parts["gammas"] = Gallery(groups, title="The gap by square, along γ")
    return Sheet(
        f"Discriminant image of {spoken(label)}",
        parts,
        f"{_key(parts, large)}\n{sweep_note(sweep, gamma)}",
    )


def _on_network(
    study: Study,
    svm: SmoothSVM,
    label: str,
    choices: DiscriminantChoices,
    large: Panel,
    **beside: Part,
) -> dict[str, Part]:
    """The large image and what stands beside it. On a network's features, typical pictures come
    before them, and after them the patches of the square that is outlined.
    """
    if svm.extractor.drawn_as != "contributions" or choices.channel:
        return {"weights": large, **beside}
    square, gaps = strongest_square(svm, label), svm.gaps(label)
    if choices.cell:
        square = divmod(index_of(choices.cell, gaps.size, "square"), gaps.shape[1])
    return {
        "typical": typical_gallery(study, svm, label),
        "weights": replace(large, outlines=(square_outline(svm, square),)),
        **beside,
        "patches": patch_gallery(SquarePatches.of(study, svm, square), svm, label),
    }


def _key(parts: dict[str, Part], large: Panel) -> str:
    return f"{TYPICAL_KEY} {key_to(large)}" if "typical" in parts else key_to(large)


KIND = Kind[Sweep | Assessment, DiscriminantChoices](
    "discriminant",
    "Discriminant image",
    "The discriminant image at one γ, the error against γ, and small images along γ.",
    DiscriminantChoices,
    compute_at_gamma,
    discriminant_sheet,
    computed_from=("gamma",),
    methods=("smooth",),
    has_conditions=True,
    remembered=("gammas",),
    of_model=lambda assessment, _: assessment,
    of_data=("gamma", "gammas", "cell"),
)
