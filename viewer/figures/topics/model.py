"""What a model of any method has learned, and its decision on one picture."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from patchlens.core.arrays import Floats, to_grey
from patchlens.core.baselines.crosscorr import CrossCorrelation
from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.classifier import Classifier, with_members
from patchlens.core.data.display import white_level
from patchlens.core.decisions.deciding import Decision
from patchlens.core.decisions.description import error_text, facts, method_behind, name_of
from patchlens.core.decisions.model import Model
from patchlens.core.decisions.novelty import DEFAULT_SHARE, SHARE
from patchlens.core.evaluation.automatic import AutoClassifier
from patchlens.core.progress import track
from patchlens.core.settings import declared
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.storage.models import load_model
from patchlens.core.study.deciding import Case, case_in_source, case_in_study, sample_of
from patchlens.core.study.models import train_model
from patchlens.core.study.project import Keeping
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import PICTURE, FileSetting, classes_named, row_named
from patchlens.viewer.figures.colours import shades
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Sheet
from patchlens.viewer.figures.topics.pictures import (
    WEIGHT_SCALE,
    class_name,
    class_scale,
    evidence_panel,
    picture_panel,
    spoken,
)
from patchlens.viewer.figures.topics.regions import DIRECTION_KEY, prototype_group, prototype_panel
from patchlens.viewer.figures.topics.weights import discriminant_panel, gamma_text


def model_galleries(model: Classifier) -> list[Gallery]:
    """What the model has learned: a gallery, or one for each member of an automatic model."""
    mean = to_grey(model.mean_picture_[None])[0]
    if not isinstance(model, AutoClassifier):
        return [_gallery(model, mean)]
    galleries = (_gallery(member, mean) for member in model.members_)
    return [
        replace(gallery, title=f"{share:.0%}: {gallery.title}")
        for gallery, share in zip(galleries, model.shares_, strict=True)
    ]


def _gallery(model: Classifier, mean: Floats) -> Gallery:
    title, classes = method_behind(model).title, classes_named("", model.classes_.tolist())
    if isinstance(model, TrainableSimilarity | SmoothSVM):
        title += f" on {model.extractor.title}"
    if isinstance(model, TrainableSimilarity):
        groups = [
            prototype_group(label, (prototype_panel(model, int(at)) for at in np.flatnonzero(own)))
            for label in track(classes, "Drawing the model")
            if (own := model.classes_[model.prototype_codes_] == label).any()
        ]
        return Gallery(groups, title=title)
    if isinstance(model, SmoothSVM | PCAFisher):
        shown = model.classes_[1:].tolist() if len(classes) == 2 else classes
        panels = [
            replace(_weights_panel(model, label, mean), key=f"Discriminant images: {label}")
            for label in track(shown, "Drawing the model")
        ]
        title += f", {gamma_text(model.gamma_)}" if isinstance(model, SmoothSVM) else ""
        return Gallery([("Discriminant images", panels)], WEIGHT_SCALE, title)
    if isinstance(model, CrossCorrelation):
        panels = [
            replace(
                shown_picture(model, picture),
                caption=str(number),
                title=f"Prototype {number}",
                key=f"Prototypes, matched whole: {number}",
            )
            for number, picture in enumerate(model.prototypes_, 1)
        ]
        return Gallery([("Prototypes, matched whole", panels)], title=title)
    plain = replace(
        shown_picture(model, mean),
        title="The mean training picture",
        key="It has no prototypes and no discriminant image",
    )
    return Gallery([("It has no prototypes and no discriminant image", [plain])], title=title)


def _weights_panel(model: SmoothSVM | PCAFisher, label: str, backdrop: Floats) -> Panel:
    if isinstance(model, SmoothSVM):
        panel = discriminant_panel(model, label, backdrop=backdrop)
        return replace(
            panel, caption=class_name(label), title=f"{class_name(label)} · {panel.title}"
        )
    output, sign = model.output_for(label)
    weights = sign * model.coef_[output]
    limit = float(abs(weights).max())
    name, scale = class_name(label), class_scale(model, label)
    title = f"{name} · weights to ±{limit:.2g}"
    return Panel(shades(weights, limit), name, title, weights, scale=scale, mask=model.mask)


def shown_picture(model: Classifier, picture: Floats) -> Panel:
    """A dim picture is brightened only if the training pictures were dim too."""
    usual = float(getattr(model, "mean_picture_", picture).max())
    return picture_panel(picture, white_level(np.array([usual, picture.max()])), model.mask)


def flag_of(decision: Decision) -> str:
    if decision.is_poor_match:
        return "poor match"
    return "unfamiliar" if decision.unfamiliar else ""


def case_panels(case: Case) -> tuple[Panel, Panel]:
    """The picture as the model saw it, and where it speaks for and against its class."""
    model = case.model.estimator
    picture = replace(
        shown_picture(model, case.picture), title="As the model saw it", key="As the model saw it"
    )
    return picture, evidence_panel(model, case.picture, case.decision.label)


def verdict(case: Case) -> str:
    decision = case.decision
    rival = "the threshold" if case.model.has_threshold else "the next class"
    text = f"Best class: {class_name(decision.label)}, at {decision.score:+.2f}, which is "
    text += f"{decision.margin:.2f} clear of {rival}."
    if decision.is_poor_match:
        return f"{text} Unfamiliar: the photo matched poorly, and may be cut wrongly."
    if decision.match:
        text += f" Found at x {decision.match.box.x:.0f}, y {decision.match.box.y:.0f}."
    if decision.unfamiliar:
        text += f" Unfamiliar: more novel than {100 * (1 - case.share):g}% of known pictures."
    return f"{text} {case.background}".strip()


@dataclass(frozen=True)
class ModelChoices:
    model: str = FileSetting(
        "Model", "A model file; by default the model that `train` would save."
    ).field("")
    threshold: float | None = replace(declared(Keeping)["threshold"], words={"own": None}).field(
        None
    )


def model_for(study: Study, choices: ModelChoices) -> Model:
    model = load_model(Path(choices.model)) if choices.model else train_model(study)
    return model if choices.threshold is None else model.at_threshold(choices.threshold)


def model_note(model: Model) -> str:
    return " ".join([*facts(model), error_text(model)]).strip()


def model_sheet(model: Model, choices: ModelChoices) -> Sheet:
    note = model_note(model)
    if any(hasattr(each, "regions_") for each in with_members(model.estimator)):
        note += f"\nUnder a prototype: its number of regions. {DIRECTION_KEY}."
    galleries = model_galleries(model.estimator)
    return Sheet(
        name_of(model), {f"member{at}": each for at, each in enumerate(galleries, 1)}, note
    )


@dataclass(frozen=True)
class DecisionChoices(ModelChoices):
    input: str = FileSetting(
        "New pictures", "The file or folder that holds the picture; by default the open source."
    ).field("")
    picture: str = PICTURE.field("")
    share: float = SHARE.field(DEFAULT_SHARE)


def compute_decision(study: Study, choices: DecisionChoices) -> Case:
    model = model_for(study, choices)
    if choices.input or model.file:
        source = choices.input or study.project.source
        return case_in_source(model, source, choices.picture, choices.share)
    row = row_named(study, choices.picture) if choices.picture else int(sample_of(study).rows[0])
    return case_in_study(model, study, row, choices.share)


def decision_sheet(case: Case, choices: DecisionChoices) -> Sheet:
    return Sheet(
        f"Why {case.decision.name} is classified as {spoken(case.decision.label)}",
        dict(zip(("picture", "evidence"), case_panels(case), strict=True)),
        f"{verdict(case)}\n{name_of(case.model)}. {model_note(case.model)}",
    )


MODEL_KIND = Kind(
    "model",
    "The model to keep",
    "A model's prototypes or discriminant images, also from a model file.",
    ModelChoices,
    model_for,
    model_sheet,
    computed_from=("model", "threshold"),
)


DECISION_KIND = Kind(
    "decision",
    "A decision and its evidence",
    "Where one picture, new or known, speaks for the class that a model gives it.",
    DecisionChoices,
    compute_decision,
    decision_sheet,
    computed_from=("model", "threshold", "input", "picture", "share"),
)
