"""What a model is, in sentences and as plain values. All of it comes from the model alone."""

from dataclasses import asdict
from typing import Any

import numpy as np

from patchlens.core.base.calibration import FEWEST_DEFECTS
from patchlens.core.base.classifier import Classifier, with_members
from patchlens.core.decisions import trust
from patchlens.core.decisions.model import Model, Rejection
from patchlens.core.features.network.extractor import Network
from patchlens.core.methods import METHODS, Method
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.core.text import counted, listed, with_and

UNMEASURED = "Its error was not measured, as too few pictures could be held out."
NO_PROBABILITIES = (
    f"It gives no probabilities: those take {FEWEST_DEFECTS} held-out pictures of each class."
)


def name_of(model: Model) -> str:
    title = method_behind(model.estimator).title
    if model.file:
        return f"{model.file.name} ({title})"
    return f"{title}, trained on {model.trained_on}" if model.trained_on else title


def facts(model: Model) -> list[str]:
    """Its settings, classes, training pictures, framing, mask and threshold, a sentence each."""
    estimator, (height, width) = model.estimator, model.estimator.shape_
    classes = estimator.classes_
    size = "" if model.finds_defects else f" at {height}×{width} pixels"  # it reads the originals
    sentences = [
        getattr(estimator, "summary_", "") or "; ".join(setting_phrases(estimator)) + ".",
        f"{len(classes)} classes ({listed(classes)}){size}.",
        model.record.pictures,
        colour_text(estimator),
        _good_parts_text(estimator),
        _framing_text(model),
    ]
    if estimator.mask is not None:
        sentences.append(f"It ignores {counted(int(np.sum(estimator.mask)), 'masked pixel')}.")
    if threshold := estimator.threshold_:
        sentences.append(f"It gives {classes.item(1)!r} where that scores above {threshold:g}.")
    if (rejection := model.rejection) != Rejection():
        action = "rejects" if rejection.reject else "flags"
        sentences.append(f"It {action} {100 * rejection.share:g}% of known pictures as unfamiliar.")
    return [each for each in sentences if each]


def colour_text(estimator: Classifier, subject: str = "The model") -> str:
    """A sentence if it was trained on colour pictures without using their colour, or else ""."""
    uses_colour = any(each.extractor.uses_colour for each in with_members(estimator))
    if uses_colour or estimator.mean_picture_.ndim == 2:
        return ""
    return f"{subject} ignores colour: it sees these pictures in grey."


def error_sentence(model: Model) -> str:
    """Its error and how far that can be trusted, or that there is none."""
    if (error := model.record.error) is None:
        return UNMEASURED
    text = trust.sentence(error)
    if detection := model.record.detection:
        text = f"{detection.counts_text} {trust.basis_sentence(error)}"
    if error.threshold != model.estimator.threshold_:
        text += f" That was at a threshold of {error.threshold:g}."
    return text


def error_details(model: Model) -> list[str]:
    """What `error_sentence` rests on, in short paragraphs."""
    if (error := model.record.error) is None:
        return []
    detection = model.record.detection
    return [*(detection.remarks() if detection else [trust.BALANCED]), *trust.details(error)]


def error_text(model: Model) -> str:
    """The sentence with the details in short."""
    if (error := model.record.error) is None:
        return UNMEASURED
    detection = model.record.detection
    remarks = detection.remarks() if detection else [trust.BALANCED_IN_SHORT]
    return " ".join([error_sentence(model), *remarks, trust.footnote(error)])


def calibration_text(model: Model) -> str:
    """How far its probabilities can be trusted."""
    if (found := model.calibration) is None:
        return NO_PROBABILITIES if model.finds_defects else ""
    return (
        f"Its probabilities are calibrated on {counted(found.pictures, 'picture')}, each scored by "
        f"a model trained without it. There they are off by {100 * found.error:.1f} percentage "
        "points on average (the expected calibration error)."
    )


def pictures_inside(model: Model | Classifier) -> str:
    """The pictures that a model's file contains and the weights that it lacks, said on saving."""
    model = Model.of(model)
    members = with_members(model.estimator)
    prototypes = {each.tobytes() for one in members for each in getattr(one, "prototypes_", ())}
    parts = [f"{counted(len(prototypes), 'prototype picture')} from training"] if prototypes else []
    if isinstance(estimator := model.estimator, OneClassSimilarity):
        height, width = estimator.prototypes_.shape[1:3]
        parts[0] += f" (good parts at {height}×{width} pixels, with their features)"
        parts.append("statistics of the features of all that it learned from")
    if aligner := model.framer.aligner:
        photos = counted(len(aligner.references), "reference photo")
        parts.append(f"the marked part of {photos} with its surroundings")
    described = counted(len(model.detector.known.exemplars), "training picture")
    parts += ["the mean picture", f"coarse descriptors of {described}"]
    return f"The model file contains {with_and(parts)}.{_weights_text(model)}"


def _weights_text(model: Model) -> str:
    for extractor in (each.extractor for each in with_members(model.estimator)):
        if isinstance(extractor, Network):
            return (
                f" It needs the weights of {extractor.checkpoint}, which are not in the file: "
                "another machine must download them once."
            )
    return ""


def description_lines(model: Model) -> list[str]:
    """All of the above but its name."""
    lines = *facts(model), error_text(model), calibration_text(model), pictures_inside(model)
    return [line for line in lines if line]


def description(model: Model) -> str:
    return "\n".join(description_lines(model))


def numbers(model: Model) -> dict[str, Any]:
    """Plain values for JSON. Those of the error are None where it was not measured."""
    estimator, error, method = model.estimator, model.record.error, method_behind(model.estimator)
    figures = "balanced_error", "interval", "pictures", "groups"
    return {
        "method": method.name,
        "settings": {name: getattr(estimator, name) for name in method.settings},
        "classes": [str(each) for each in estimator.classes_.tolist()],
        "height": estimator.shape_[0],
        "width": estimator.shape_[1],
        "threshold": estimator.threshold_,
        **asdict(model.rejection),
        **{name: getattr(error, name, None) for name in figures},
        **(detection.numbers() if (detection := model.record.detection) else {}),
        "basis": str(error.scheme) if error else UNMEASURED,
        "optimistic": error and error.scheme.optimistic,
        "measured_on_this_model": error and error.is_own,
        "calibration": model.calibration and asdict(model.calibration),
        "notes": [*facts(model), pictures_inside(model)],
    }


def method_behind(model: Classifier) -> Method:
    """Of the methods that share an estimator, the one whose preset says most about `model`."""
    fitting = [
        method
        for method in METHODS.values()
        if method.estimator is type(model)
        and all(getattr(model, name) == value for name, value in method.preset.items())
    ]
    return max(fitting, key=lambda method: len(method.preset))


def setting_phrases(model: Classifier) -> list[str]:
    """Its settings, with the γ that it used in place of "auto"."""
    values = model.get_params() | {"gamma": getattr(model, "gamma_", None)}
    settings = dict(method_behind(model).settings)
    if model.extractor.is_embedding:
        settings.pop("region_size", None)  # a network's regions are its own squares
    if not model.shared_extractor.is_embedding:
        settings.pop("merge_tokens", None)
    parts = []
    if chosen := getattr(model, "prototypes", None):
        del settings["n_prototypes"], settings["prototype_choice"]
        parts.append(f"{counted(len(chosen), 'prototype')} chosen by hand")
    parts += [f"{each.label}: {each.format(values[name])}" for name, each in settings.items()]
    return parts


def _good_parts_text(estimator: Classifier) -> str:
    if not isinstance(estimator, OneClassSimilarity):
        return ""
    good, defective = estimator.counts_
    return (
        f"The good class is {estimator.classes_.item(0)!r}. It learned from "
        f"{counted(good, 'good picture')} and {counted(defective, 'defective one')}."
    )


def _framing_text(model: Model) -> str:
    if aligner := model.framer.aligner:
        references = counted(len(aligner.references), "reference")
        return f"It finds its box in each photo from {references}."
    if box := model.framer.crop:
        return f"It crops each photo to {box.width:g}×{box.height:g} at x {box.x:g}, y {box.y:g}."
    if model.record.needs_boxes:
        return "Its pictures were cut out by boxes, so new ones need boxes in a table, or cropping."
    return ""
