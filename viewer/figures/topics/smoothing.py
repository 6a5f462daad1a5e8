"""The discriminant image and its error along γ: the smoothing paper's Figures 2 and 4."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.classifier import Classifier
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.settings import Setting
from patchlens.core.smoothing.gammas import GAMMA, STOPS
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.assessment import Assessment
from patchlens.core.study.cells import CellPatches, strongest_cell
from patchlens.core.study.study import Study
from patchlens.core.study.sweep import LANDMARKS, Sweep, solve_sweep
from patchlens.core.text import counted
from patchlens.viewer.figures import colours
from patchlens.viewer.figures.chart import Axis, Chart, Series
from patchlens.viewer.figures.choices import (
    LABEL,
    ROWS,
    TextSetting,
    class_named,
    classes_named,
    index_of,
    items,
)
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Part, Sheet
from patchlens.viewer.figures.topics.cells import GAP_KEY, GAP_SCALE, cell_outline, patch_gallery
from patchlens.viewer.figures.topics.pictures import (
    class_name,
    error_caption,
    model_note,
    settings_caption,
    spoken,
)
from patchlens.viewer.figures.topics.weights import (
    discriminant_panel,
    gamma_text,
    linear_panel,
    shared_scale,
)

CHANNEL = Setting("Channel", "Which channel of the features to show; 0 shows them all.", int)
CELL = Setting(
    "Cell",
    "On a network's features, the cell whose training patches are shown, counted row by row.",
    int,
    1,
    words={"strongest": None},
)
PATCHES = 8  # for a class, and as many against it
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
        tested = next(iter(measured.values())).held_out.caption
        reach = f"lie between {low.min():.0f} and {high.max():.0f}%"
        notes.append(f"{tested}, whose 95% intervals {'are shaded' if is_drawn else reach}")
    if sweep.left_out_errors:
        gammas, errors = np.array(sorted(sweep.left_out_errors.items())).T
        name = key = "leave-one-out"
        if sweep.left_out_scheme.kind != "leave-one-out":
            name, key = "cross-validation", "folds of the training part"
        series.append(Series(name, gammas, 100 * errors, colours.PINK, "dashed", key=key))
    training = counted(len(sweep.study.split.train), "training picture")
    notes.append(", ".join(filter(None, [training, str(sweep.left_out_scheme)])))
    return Chart(
        "Error against γ",
        GAMMA_AXIS,
        Axis("balanced error (%)", (-0.02 * top, top)),
        tuple(series),
        cursor=gamma,
        note="; ".join(notes),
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
    model = sweep.estimators[gamma]
    if channel:
        count = len(model.extractor.channels)
        return sweep_panel(sweep, gamma, label, index_of(channel, count, "channel"))
    if model.extractor.drawn_as == "contributions":
        return replace(sweep_panel(sweep, gamma, label), values=model.gaps(label))
    output, sign = model.output_for(label)
    weights = sign * model.coef_[output]
    return replace(
        sweep_panel(sweep, gamma, label), values=weights if len(weights) > 1 else weights[0]
    )


def sweep_note(sweep: Sweep, gamma: float | None = None) -> str:
    """What was trained on, and for a `gamma` how well its model does."""
    study, model = sweep.study, sweep.estimators[sweep.chosen_gamma]
    settings = settings_caption(model, ("features", "connectivity"), never="gamma")
    pictures = counted(len(study.split.train), "picture")
    trained = f"{study.caption}. Trained on {pictures} ({settings})."
    if gamma is None:
        return f"{trained} Split: {study.split.basis.rstrip('.')}."
    outcome = error_caption(study, sweep.steps[gamma].measurement)
    return f"{trained} At {gamma_text(gamma)}: {outcome[:1].lower()}{outcome[1:]}"


@dataclass(frozen=True)
class DiscriminantChoices(AtGamma):
    gammas: str = GAMMAS.field(", ".join(f"{gamma:g}" for gamma in LANDMARKS))
    classes: str = ROWS.field("")
    channel: int = CHANNEL.field(0)
    cell: int | None = CELL.field(None)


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
        parts |= _patches(assessment.study, estimator, label, choices, large)
    if labels != [label]:
        panels = [linear_panel(estimator, each, channel) for each in track(labels, "Drawing")]
        parts["classes"] = Gallery([("", panels)], shared_scale(large), "By class")
    note = f"{key_to(large)} {assessment.name}. {model_note(assessment.model)}"
    return Sheet(f"Discriminant image of {spoken(label)}", parts, note)


def _along_gamma(sweep: Sweep, choices: DiscriminantChoices) -> Sheet:
    gamma, gammas = gamma_of(sweep, choices), gammas_named(choices.gammas)
    sweep = sweep.holding([gamma, *gammas])
    label, labels = _chosen_classes(sweep.estimators[gamma], choices)
    large = weights_panel(sweep, gamma, label, choices.channel)
    parts: dict[str, Part] = {"weights": large, "errors": error_chart(sweep, gamma)}
    parts |= _patches(sweep.study, sweep.estimators[gamma], label, choices, large)

    def small(label: str, gamma: float) -> Panel:
        panel = weights_panel(sweep, gamma, label, choices.channel)
        return replace(panel, key=f"{label}: {panel.key}")

    if gammas:
        is_alone = labels == [label]
        groups = [
            ("" if is_alone else class_name(each), [small(each, at) for at in gammas])
            for each in track(labels, "Gathering images")
        ]
        parts["gammas"] = Gallery(
            groups, None if is_alone else shared_scale(large), "Discriminant images along γ"
        )
    return Sheet(
        f"Discriminant image of {spoken(label)}",
        parts,
        f"{key_to(large)}\n{sweep_note(sweep, gamma)}",
    )


def _patches(
    study: Study, svm: SmoothSVM, label: str, choices: DiscriminantChoices, large: Panel
) -> dict[str, Part]:
    """On a network's features, the large image with one cell outlined, and that cell's patches."""
    if svm.extractor.drawn_as != "contributions" or choices.channel:
        return {}
    cell, gaps = strongest_cell(svm, label), svm.gaps(label)
    if choices.cell:
        cell = divmod(index_of(choices.cell, gaps.size, "cell"), gaps.shape[1])
    return {
        "weights": replace(large, outlines=(cell_outline(svm, cell),)),
        "patches": patch_gallery(CellPatches.of(study, svm, cell), svm, label, PATCHES),
    }


def key_to(panel: Panel) -> str:
    if panel.scale is GAP_SCALE:
        return f"{GAP_KEY} Each image is scaled to its own largest cell."
    channels = f" Its channels, from the left: {', '.join(panel.channels)}." * bool(panel.channels)
    return f"Each image is scaled to its own largest weight.{channels}"


@dataclass(frozen=True)
class SweepChoices:
    label: str = LABEL.field("")
    gammas: str = GAMMAS.field("all")
    channel: int = CHANNEL.field(0)


def compute_sweep(study: Study, _: SweepChoices) -> Sweep:
    return solve_sweep(study)


def sweep_sheet(sweep: Sweep, choices: SweepChoices) -> Sheet:
    panels = list(_panels(sweep, choices).values())
    gallery = Gallery([("", panels)], panels[0].scale, "Discriminant images")
    return _titled(sweep, choices, {"gammas": gallery, "errors": error_chart(sweep)}, panels[0])


def sweep_frames(sweep: Sweep, choices: SweepChoices) -> list[Sheet]:
    chart = error_chart(sweep)
    # A title that wraps in some frames and not in others would make the picture jump.
    return [
        _titled(
            sweep,
            choices,
            {"gammas": replace(panel, title=panel.caption), "errors": replace(chart, cursor=gamma)},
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


DISCRIMINANT_KIND = Kind[Sweep | Assessment, DiscriminantChoices](
    "discriminant",
    "Discriminant image",
    "The discriminant image at one γ, the error against γ, and small images along γ.",
    DiscriminantChoices,
    compute_at_gamma,
    discriminant_sheet,
    computed_from=("gamma",),
    methods=("smooth",),
    has_conditions=True,
    remembered=("gammas", "classes"),
    of_model=lambda assessment, _: assessment,
    of_data=("gamma", "gammas", "cell"),
)


SWEEP_KIND = Kind(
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
