"""Model files (.plm): all that prediction and the viewer need, and no more of the training set."""

from dataclasses import dataclass

import numpy as np

from patchlens.core.classifier import Classifier, with_members
from patchlens.core.decisions.novelty import NoveltyDetector, detector_of
from patchlens.core.decisions.origin import Origin, origin_of
from patchlens.core.errors import InputError
from patchlens.core.prepare.alignment import Aligner
from patchlens.core.prepare.box import Box
from patchlens.core.storage.archive import Arrays, Format, reading_archive, write_archive
from patchlens.core.storage.atomic import PathLike
from patchlens.core.storage.codec import Json, MismatchError, from_json, to_json
from patchlens.core.storage.estimators import Shelf
from patchlens.core.text import counted

MODEL = Format("model", 2)
MODEL_SUFFIX = ".plm"


@dataclass(frozen=True, eq=False)
class _Content:
    estimator: Classifier
    detector: NoveltyDetector
    aligner: Aligner | None
    crop: Box | None
    origin: Origin = Origin()  # noqa: RUF009 (it is frozen)


def save_model(estimator: Classifier, path: PathLike) -> None:
    """Save a trained estimator of any method, with its `aligner_` or `crop_` if it was given one.

    The file holds some training pictures: `pictures_inside` says which.
    """
    if not isinstance(estimator, Classifier):
        raise InputError("Give save_model a trained patchlens estimator, and then the path.")
    content = _Content(
        estimator,
        detector=detector_of(estimator),
        aligner=getattr(estimator, "aligner_", None),
        crop=getattr(estimator, "crop_", None),
        origin=origin_of(estimator),
    )
    arrays = Arrays()
    try:
        data = to_json(content, Shelf(arrays).put)
        _model(data, Arrays(dict(arrays.members)))  # never write what could not be opened
    except MismatchError as error:
        raise InputError(
            f"Cannot save {path}: {error}. Train one of patchlens's own methods, with text or "
            "numbers as labels."
        ) from error
    write_archive(path, MODEL, data, arrays)


def load_model(path: PathLike) -> Classifier:
    """The estimator that was saved, with the same scores. It has no `training_`."""
    with reading_archive(path, MODEL) as (data, arrays):
        return _model(_upgraded(data, arrays), arrays)


def pictures_inside(estimator: Classifier) -> str:
    """One sentence on the pictures that a model's file contains, to show where it is saved."""
    members = list(with_members(estimator))
    prototypes = {each.tobytes() for one in members for each in getattr(one, "prototypes_", ())}
    parts = [f"{counted(len(prototypes), 'prototype picture')} from training"] if prototypes else []
    if aligner := getattr(estimator, "aligner_", None):
        photos = counted(len(aligner.references), "reference photo")
        parts.append(f"the marked part of {photos} with its surroundings")
    outlines = len(detector_of(estimator).known.exemplars)
    parts += ["the mean picture", f"coarse outlines of {counted(outlines, 'training picture')}"]
    return f"The model file contains {', '.join(parts[:-1])} and {parts[-1]}."


def _model(data: Json, arrays: Arrays) -> Classifier:
    content: _Content = from_json(_Content, data, Shelf(arrays).get, "model")
    model = content.estimator
    for each in with_members(model):
        vars(each).update(detector_=content.detector)
        vars(each).update(aligner_=content.aligner, crop_=content.crop, origin_=content.origin)
    try:
        with np.errstate(all="ignore"):
            _try_out(model)
    except (ArithmeticError, LookupError, MemoryError, TypeError, ValueError) as error:
        raise MismatchError("its parts do not fit together") from error
    return model


def _try_out(model: Classifier) -> None:
    """Annotations say nothing of shapes. A run checks those of any method, known or yet to come."""
    picture, classes = model.mean_picture_, model.classes_
    if classes.ndim != 1 or not 2 <= len(set(classes.tolist())) == len(classes):
        raise ValueError("the classes are not distinct")
    if any(len(each.classes_) != len(classes) for each in with_members(model)):
        raise ValueError("the members have other classes")
    pictures = np.stack([picture, picture])  # a single one would broadcast against any shape
    results = (
        model.decision_function(pictures),
        model.explain(picture, classes.tolist()[-1]).evidence,
        detector_of(model).scores(pictures),
    )
    if not all(np.isfinite(each).all() for each in results):
        raise ValueError("a score is not a number")


def _upgraded(data: Json, arrays: Arrays) -> Json:
    """The content of a file of format 1 as that of today's."""
    match data:
        case {"mean_picture": {"array": str(mean)}, "detector": dict(detector)}:
            del data["mean_picture"]
            detector["describer"] = detector.pop("outliner", None)
            detector["known"] = detector.pop("gallery", None)
            _share_mean(data.get("estimator"), arrays.members.pop(mean, b""), arrays)
    return data


def _share_mean(estimator: Json, mean: bytes, arrays: Arrays) -> None:
    match estimator:
        case {"learned": dict(learned)}:
            name = f"means/{len(arrays.members)}.npy"
            learned["mean_picture_"], arrays.members[name] = {"array": name}, mean
            members = learned.get("members_")
            for member in members[:3] if isinstance(members, list) else ():
                _share_mean(member, mean, arrays)
