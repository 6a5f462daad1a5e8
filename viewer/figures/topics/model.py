"""What a model of any method has learned, and its decision on one picture."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from patchlens.core.arrays import white_level
from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import Classifier, with_members
from patchlens.core.baselines.crosscorr import CrossCorrelation
from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.decisions.deciding import Decision
from patchlens.core.decisions.description import colour_text, name_of
from patchlens.core.decisions.model import Model
from patchlens.core.decisions.novelty import DEFAULT_SHARE, SHARE
from patchlens.core.errors import InputError
from patchlens.core.methods import METHODS
from patchlens.core.progress import track
from patchlens.core.results.assessment import Assessment, as_refitted, estimator_name
from patchlens.core.results.deciding import Case, case_in_source, case_in_study, sample_of
from patchlens.core.settings import Setting, declared, words
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.storage.models import load_model
from patchlens.core.study.models import train_model
from patchlens.core.study.project import ModelChoice
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import INPUT, PICTURE, FileSetting, classes_named, row_named
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Sheet
from patchlens.viewer.figures.topics.captions import model_note, signed
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.part_panels import prototype_gallery
from patchlens.viewer.figures.topics.pictures import evidence_panel, grey_mean, picture_panel
from patchlens.viewer.figures.topics.regions import prototype_group, prototype_panel, regions_key
from patchlens.viewer.figures.topics.weights import linear_panel, shared_scale

POOR_MATCH = "Unfamiliar: the photo matched poorly, and may be cut wrongly."
TRAINED = Setting(
    "Method", "The method to train; by default the project's.", words={"own": "", **words(*METHODS)}
)


def model_galleries(estimator: Classifier, label: Any = None) -> list[Gallery]:
    """What the model has learned: a gallery, or one for each member of an automatic model.

    label : the only class to show
    """
    if not isinstance(estimator, AutoClassifier):
        return [_gallery(estimator, label)]
    galleries = (_gallery(member, label) for member in estimator.members_)
    return [
        replace(gallery, title=f"{gallery.title} ({weight:.0%} of the vote)")
        for gallery, weight in zip(galleries, estimator.shares_, strict=True)
    ]


def _gallery(estimator: Classifier, only: Any) -> Gallery:
    title, every = estimator_name(estimator), classes_named("", estimator.classes_.tolist())
    classes = every if only is None else [only]
    if isinstance(estimator, TrainableSimilarity):
        groups = [
            prototype_group(
                label, (prototype_panel(estimator, int(at)) for at in np.flatnonzero(own))
            )
            for label in track(classes, "Drawing the model")
            if (own := estimator.classes_[estimator.prototype_codes_] == label).any()
        ]
        return Gallery(groups, title=title, can_shorten=True)
    if isinstance(estimator, OneClassSimilarity):
        return prototype_gallery(estimator)
    if isinstance(estimator, SmoothSVM | PCAFisher):
        shown = estimator.classes_[1:].tolist() if len(classes) == 2 else classes
        panels = [linear_panel(estimator, label) for label in track(shown, "Drawing the model")]
        return Gallery([("", panels)], shared_scale(panels[0]), title)
    if isinstance(estimator, CrossCorrelation):
        panels = [
            replace(
                shown_picture(estimator, Batch(picture[None])),
                caption=str(number),
                title=f"Prototype {number}",
                key=f"Prototypes, matched whole: {number}",
            )
            for number, picture in enumerate(estimator.prototypes_, 1)
        ]
        return Gallery([("Prototypes, matched whole", panels)], title=title, can_shorten=True)
    plain = replace(
        shown_picture(estimator, Batch(grey_mean(estimator)[None])),
        title="The mean training picture",
        key="It has no prototypes and no discriminant image",
    )
    return Gallery([("It has no prototypes and no discriminant image", [plain])], title=title)


def shown_picture(estimator: Classifier, picture: Batch) -> Panel:
    """A dim picture is brightened only if the training pictures were dim too."""
    usual = float(getattr(estimator, "mean_picture_", picture.pixels).max())
    return picture_panel(
        picture, white_level(np.array([usual, picture.pixels.max()])), estimator.mask
    )


def flag_of(decision: Decision) -> str:
    if decision.is_poor_match:
        return "poor match"
    return "unfamiliar" if decision.unfamiliar else ""


def case_panels(case: Case) -> tuple[Panel, Panel]:
    """The picture as the model saw it, and where it speaks for and against its class."""
    estimator = case.model.estimator
    picture = replace(
        shown_picture(estimator, case.batch),
        title="As the model framed it" if colour_text(estimator) else "As the model saw it",
        key="As the model saw it",
    )
    return picture, evidence_panel(estimator, case.batch, case.decision.label)


def _decision_text(case: Case) -> str:
    decision = case.decision
    rival = "the threshold" if case.model.has_threshold else "the next class"
    text = (
        f"Its score is {signed(decision.score)}, which is {decision.margin:.2f} clear of {rival}."
    )
    if decision.is_poor_match:
        return f"{text} {POOR_MATCH}"
    if decision.match:
        text += f" Found at x {decision.match.box.x:.0f}, y {decision.match.box.y:.0f}."
    if decision.unfamiliar:
        text += f" Unfamiliar: more novel than {100 * (1 - case.share):g}% of known pictures."
    return f"{text} {case.background}".strip()


@dataclass(frozen=True)
class ModelChoices:
    method: str = TRAINED.field("")
    model: str = FileSetting(
        "Model", "A model file; by default the model that `train` would save."
    ).field("")
    threshold: float | None = replace(
        declared(ModelChoice)["threshold"], words={"own": None}
    ).field(None)


def model_for(study: Study, choices: ModelChoices) -> Model:
    if choices.model and choices.method:
        raise InputError("Give either a model file or a method to train, not both.")
    if choices.method not in ("", study.project.model.method):
        # The project's threshold is on the scale of its own method, so it goes too.
        study = replace(study, project=replace(study.project, model=ModelChoice(choices.method)))
    model = load_model(Path(choices.model)) if choices.model else train_model(study)
    return at_chosen_threshold(Assessment(model), choices)


def at_chosen_threshold(assessment: Assessment, choices: ModelChoices) -> Model:
    model = assessment.model
    return model if choices.threshold is None else model.at_threshold(choices.threshold)


def model_sheet(model: Model, choices: ModelChoices) -> Sheet:
    note = model_note(model)
    members = with_members(model.estimator)
    if similarities := [each for each in members if isinstance(each, TrainableSimilarity)]:
        note += f"\n{regions_key(similarities)}"
    galleries = model_galleries(model.estimator)
    return Sheet(
        name_of(model), {f"member{at}": each for at, each in enumerate(galleries, 1)}, note
    )


@dataclass(frozen=True)
class DecisionChoices(ModelChoices):
    input: str = INPUT.field("")
    picture: str = PICTURE.field("")
    share: float = SHARE.field(DEFAULT_SHARE)


def compute_decision(study: Study, choices: DecisionChoices) -> Case:
    return decision_of(Assessment(model_for(study, choices), as_refitted(study)), choices)


def decision_of(assessment: Assessment, choices: DecisionChoices) -> Case:
    model, study = at_chosen_threshold(assessment, choices), assessment.study
    if study is None and not choices.input:
        raise InputError("A model holds no pictures to decide on. Name some with --input.")
    if study is None or choices.input or model.file:
        source = choices.input or (study.project.source if study else "")
        return case_in_source(model, source, choices.picture, choices.share)
    row = row_named(study, choices.picture) if choices.picture else int(sample_of(study).rows[0])
    return case_in_study(model, study, row, choices.share)


def decision_sheet(case: Case, choices: DecisionChoices) -> Sheet:
    picture, evidence = case_panels(case)
    picture = replace(picture, is_picture=False, original=None)  # as its title says
    return Sheet(
        f"Why picture {case.decision.name} is classified as {spoken(case.decision.label)}",
        {"picture": picture, "evidence": evidence},
        f"{_decision_text(case)}\n{name_of(case.model)}. {model_note(case.model)}",
    )


MODEL_KIND = Kind(
    "model",
    "What the model learned",
    "A model's prototypes or discriminant images, also from a model file.",
    ModelChoices,
    model_for,
    model_sheet,
    computed_from=("method", "model", "threshold"),
    methods=tuple(METHODS),
    of_model=at_chosen_threshold,
    of_data=("method", "model"),
)


DECISION_KIND = Kind(
    "decision",
    "A decision and its evidence",
    "Where one picture, new or known, speaks for the class that a model gives it.",
    DecisionChoices,
    compute_decision,
    decision_sheet,
    computed_from=tuple(declared(DecisionChoices)),
    methods=tuple(METHODS),
    of_model=decision_of,
    of_data=("method", "model"),
)
