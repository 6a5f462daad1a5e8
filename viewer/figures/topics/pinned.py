"""A pinned model beside the current one: before and after a mask, a feature or a γ."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from patchlens.core.decisions.description import error_text
from patchlens.core.errors import InputError
from patchlens.core.methods import CLASSIFIERS
from patchlens.core.results.assessment import Assessment, Example
from patchlens.core.settings import words
from patchlens.core.study.study import Study
from patchlens.viewer.figures.choices import LABEL, PICTURE, FileSetting, class_named, row_named
from patchlens.viewer.figures.editing import panels_in
from patchlens.viewer.figures.kind import Kind
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery, Part, Sheet
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.model import TRAINED, model_galleries
from patchlens.viewer.figures.topics.pictures import evidence_panel, example_panel

Pair = tuple[Assessment, Assessment]  # the pinned model, and the current one
ROLES = "pinned", "current"


@dataclass(frozen=True)
class Choices:
    pinned: str = FileSetting("Pinned model", "The model file to show beside this one.").field("")
    method: str = replace(TRAINED, words={"own": "", **words(*CLASSIFIERS)}).field("")
    label: str = LABEL.field("")
    picture: str = PICTURE.field("")


def compute(study: Study, choices: Choices) -> Pair:
    pinned = _load_pinned(choices)
    return pinned, Assessment.train(study, choices.method or study.project.model.method)


def _load_pinned(choices: Choices) -> Assessment:
    if not choices.pinned:
        raise InputError("Name the model file to show beside this one, with --pinned.")
    return Assessment.load(Path(choices.pinned))


def sheet(pair: Pair, choices: Choices) -> Sheet:
    pair = pair[0].measured(), pair[1].measured()
    before, after = (each.model.estimator.classes_.tolist() for each in pair)
    if not (shared := [label for label in after if label in before]):
        raise InputError("The two models have no class in common, so they cannot be compared.")
    label, study = class_named(choices.label, shared), pair[1].study
    parts: dict[str, Part] = {}
    for role, each in zip(ROLES, pair, strict=True):
        galleries = model_galleries(each.model.estimator, label)
        for number, gallery in enumerate(galleries, 1):
            member = f"member {gallery.title}, " if len(galleries) > 1 else ""
            details = (f"{each.name}, {member}{each.error_text}",)
            name = f"{role}{number if len(galleries) > 1 else ''}"
            parts[name] = _part(replace(gallery, title=role.capitalize(), details=details), name)
    if study and (example := _example(study, label, choices.picture)):
        judges = [at for at, each in enumerate(pair) if each.can_judge(example)]
        parts["picture"] = replace(example_panel(pair[1], example), key="picture")
        for at in judges:
            parts[f"{ROLES[at]}-evidence"] = _evidence(pair[at], ROLES[at], example, label)
    notes = (
        f"{role.capitalize()}: {error_text(e.model)}" for role, e in zip(ROLES, pair, strict=True)
    )
    return Sheet(f"Two models of {spoken(label)}", parts, " ".join(notes), breaks=("picture",))


def _part(gallery: Gallery, name: str) -> Panel | Gallery:
    """A single image is drawn large, so that the two stand side by side."""
    groups = [
        (heading, [replace(panel, key=f"{name}: {panel.key}") for panel in panels])
        for heading, panels in gallery.groups
    ]
    panels = panels_in(gallery := replace(gallery, groups=groups))
    return (
        replace(panels[0], title=gallery.title, details=gallery.details)
        if len(panels) == 1
        else gallery
    )


def _example(study: Study, label: Any, name: str) -> Example | None:
    """The named picture, or else the class's first held-out one."""
    if name:
        return Example.of(study, row_named(study, name))
    rows = study.split.tested
    rows = rows[study.data.labels[rows] == label]
    return Example.of(study, int(rows[0])) if len(rows) else None


def _evidence(assessment: Assessment, role: str, example: Example, label: Any) -> Panel:
    panel = evidence_panel(assessment.model.estimator, example.batch, label)
    predicted = spoken(assessment.judge(example).predicted)
    details = (f"evidence {panel.caption}, predicts {predicted}",)
    return replace(panel, title=role.capitalize(), details=details, key=f"{role}: evidence")


KIND = Kind(
    "pinned",
    "Beside the pinned model",
    "What two models have learned of one class, and their evidence on one picture.",
    Choices,
    compute,
    sheet,
    computed_from=("pinned", "method"),
    methods=tuple(CLASSIFIERS),
    of_model=lambda assessment, choices: (_load_pinned(choices), assessment),
    of_data=("method",),
)
