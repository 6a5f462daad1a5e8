"""The model to keep: trained from a study, for the window and `train` alike, or read from file."""

from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from patchlens.core.arrays import Floats, Ints
from patchlens.core.classifier import Classifier
from patchlens.core.data.reading import Reading
from patchlens.core.decisions.origin import Origin, origin_of, pixel_options
from patchlens.core.errors import InputError
from patchlens.core.methods import METHODS, Method
from patchlens.core.storage.models import load_model, pictures_inside
from patchlens.core.study.study import Study
from patchlens.core.text import counted, listed


@dataclass(frozen=True, eq=False)
class Kept:
    """A model with all that `save_model` stores. It comes either from `study` or from `file`.

    contents : a sentence on the pictures in its file
    test_scores : on the source's own test part, if the study has one
    """

    model: Classifier
    contents: str
    study: Study | None = None
    file: Path | None = None
    test_scores: Floats | None = None

    @property
    def name(self) -> str:
        title = method_behind(self.model).title
        if self.study:
            return f"{title}, trained on {self.study.data.title}"
        return f"{self.file.name} ({title})" if self.file else title

    @property
    def has_threshold(self) -> bool:
        return len(self.model.classes_) == 2

    def at_threshold(self, threshold: float) -> Self:
        """The same model with another threshold, if it has two classes."""
        if not self.has_threshold or threshold == self.model.threshold_:
            return self
        model = copy(self.model)
        model.threshold_ = float(threshold)
        return replace(self, model=model)

    def facts(self) -> list[str]:
        """What the model is, a sentence each. All but its error come from the model alone."""
        model, (height, width) = self.model, self.model.shape_
        classes = model.classes_
        sentences = [
            getattr(model, "summary_", "") or settings_text(model),
            f"{len(classes)} classes ({listed(classes)}) at {height}×{width} pixels.",
            origin_of(model).pictures,
            _framing_text(model),
        ]
        if model.mask is not None:
            sentences.append(f"It ignores {counted(int(np.sum(model.mask)), 'masked pixel')}.")
        if model.threshold_:
            second = classes.item(1)
            sentences.append(f"It gives {second!r} where that scores above {model.threshold_:g}.")
        return [each for each in sentences if each]

    def error_text(self) -> str:
        """This very model's error, or "" where no pictures are left to measure it on."""
        if self.study is None or self.test_scores is None:
            return ""
        found = self.study.measure(self.model, self.test_scores - self.model.threshold_)
        assert found
        text = f"This model's balanced error is {found.caption}: {found.basis}"
        if self.model.threshold_:
            text += "; optimistic, if the threshold was chosen by looking at them"
        return text + "."


def keep_model(study: Study) -> Kept:
    """The project's method, trained on all labelled pictures but the source's own test part."""
    project, rows, tested = study.project, training_rows(study), own_test_rows(study)
    if not len(study.data.classes):
        raise InputError(
            f"Training needs at least two classes, and no picture of {study.data.title} has a "
            "label. Use a folder per class or a table of labels, or label them on the Data page."
        )
    model = study.train(project.keeping.method, rows)
    aligner, crop = study.loaded.aligner, project.framing.crop
    origin = Origin(
        _training_text(len(rows), len(tested), int((study.labels != "").sum())),
        Reading(**pixel_options(project.reading)),
        needs_boxes=not (aligner or crop) and _is_mostly_boxed(study, rows),
    )
    vars(model).update(aligner_=aligner, crop_=None if aligner else crop, origin_=origin)
    scores = model.decision_function(study.data.images[tested]) if len(tested) else None
    kept = Kept(model, pictures_inside(model), study, test_scores=scores)
    return kept.at_threshold(project.keeping.threshold)


def open_model(file: Path) -> Kept:
    model = load_model(file)
    return Kept(model, pictures_inside(model), file=file)


def own_test_rows(study: Study) -> Ints:
    """The held-out rows if the source itself set them aside, and otherwise none."""
    split, is_test = study.split, study.data.split == "test"
    is_own = is_test[split.test].all() and not is_test[split.train].any()
    return split.test if is_own else split.test[:0]


def training_rows(study: Study) -> Ints:
    has_own = len(own_test_rows(study))
    return study.split.train if has_own else np.flatnonzero(study.data.labels != "")


def method_behind(model: Classifier) -> Method:
    """Of the methods that share an estimator, the one whose preset says most about `model`."""
    fitting = [
        method
        for method in METHODS.values()
        if method.estimator is type(model)
        and all(getattr(model, name) == value for name, value in method.preset.items())
    ]
    return max(fitting, key=lambda method: len(method.preset))


def settings_text(model: Classifier) -> str:
    """Its settings, with the γ that it used in place of "auto"."""
    values = model.get_params() | {"gamma": getattr(model, "gamma_", None)}
    settings = dict(method_behind(model).settings)
    parts = []
    if chosen := getattr(model, "prototypes", None):
        del settings["n_prototypes"], settings["prototype_choice"]
        parts.append(f"{counted(len(chosen), 'prototype')} chosen by hand")
    parts += [f"{each.label}: {each.format(values[name])}" for name, each in settings.items()]
    return "; ".join(parts) + "."


def _training_text(trained: int, tested: int, labelled: int) -> str:
    pictures = counted(labelled, "labelled picture")
    if trained == labelled:
        return f"Trained on all {pictures}."
    counts = {"the source's own test part": tested, "left out": labelled - trained - tested}
    rest = ", ".join(f"{what}: {count:,}" for what, count in counts.items() if count)
    return f"Trained on {trained:,} of {pictures} ({rest})."


def _framing_text(model: Classifier) -> str:
    if aligner := getattr(model, "aligner_", None):
        return (
            f"It finds its box in each photo from {counted(len(aligner.references), 'reference')}."
        )
    if box := getattr(model, "crop_", None):
        return f"It crops each photo to {box.width:g}×{box.height:g} at x {box.x:g}, y {box.y:g}."
    if origin_of(model).needs_boxes:
        return "Its pictures were cut out by boxes, so new ones need boxes in a table, or cropping."
    return ""


def _is_mostly_boxed(study: Study, rows: Ints) -> bool:
    entries = study.loaded.photos.entries
    boxed = {name for name, entry in entries.items() if entry.box} | study.loaded.boxes.keys()
    return 2 * sum(name in boxed for name in study.data.names[rows].tolist()) > len(rows)
