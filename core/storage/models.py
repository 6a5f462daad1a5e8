"""Model files (.plm): all that prediction and the viewer need, and no more of the training set."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import Classifier, with_members
from patchlens.core.decisions.description import pictures_inside
from patchlens.core.decisions.framing import Framer
from patchlens.core.decisions.model import Model, Rejection, TrainingRecord
from patchlens.core.decisions.novelty import NoveltyDetector
from patchlens.core.errors import InputError
from patchlens.core.features.network.extractor import dry_run
from patchlens.core.storage.archive import (
    Arrays,
    Format,
    check_replaceable,
    reading_archive,
    write_archive,
)
from patchlens.core.storage.atomic import PathLike
from patchlens.core.storage.codec import Json, MismatchError, from_json, to_json
from patchlens.core.storage.estimators import EstimatorCodec
from patchlens.core.storage.upgrades import upgrade
from patchlens.core.storage.upgrades.models import STEPS

__all__ = ["MODEL", "MODEL_SUFFIX", "is_model_file", "load_model", "pictures_inside", "save_model"]

MODEL_SUFFIX = ".plm"
MODEL = Format("model", len(STEPS) + 1, MODEL_SUFFIX)


@dataclass(frozen=True, eq=False)
class _Content:
    estimator: Classifier
    framer: Framer
    detector: NoveltyDetector
    record: TrainingRecord
    rejection: Rejection = field(default_factory=Rejection)


def is_model_file(path: str) -> bool:
    return path.lower().endswith(MODEL_SUFFIX)


def save_model(estimator: Model | Classifier, path: PathLike) -> None:
    """Save a model, or a trained estimator of any method. It replaces no file but a model.

    The file holds some training pictures: `pictures_inside` says which.
    """
    if not isinstance(estimator, Model | Classifier):
        raise InputError("Give save_model a trained patchlens estimator, and then the path.")
    model = Model.of(estimator)
    arrays: Arrays = {}
    calibrated = model.estimator.with_learned(calibration_=model.calibration)
    content = _Content(calibrated, model.framer, model.detector, model.record, model.rejection)
    try:
        data = to_json(content, EstimatorCodec(arrays).put)
        _model(data, dict(arrays), path)  # never write what could not be opened
    except MismatchError as error:
        raise InputError(
            f"Cannot save {path}: {error}. Train one of patchlens's own methods, with text or "
            "numbers as labels."
        ) from error
    check_replaceable(path, MODEL)
    write_archive(path, MODEL, data, arrays)


def load_model(path: PathLike) -> Model:
    """The model that was saved, with the same scores."""
    with reading_archive(path, MODEL) as (data, version, arrays):
        upgrade(data, version, STEPS, arrays)
        return _model(data, arrays, path)


def _model(data: Json, arrays: Arrays, path: PathLike) -> Model:
    content: _Content = from_json(_Content, data, EstimatorCodec(arrays).get, "model")
    try:
        with np.errstate(all="ignore"), dry_run():
            _try_out(content.estimator, content.detector)
    except (ArithmeticError, LookupError, MemoryError, TypeError, ValueError) as error:
        raise MismatchError("its parts do not fit together") from error
    parts = content.estimator, content.framer, content.record, content.detector
    return Model(*parts, file=Path(path).absolute(), rejection=content.rejection)


def _try_out(model: Classifier, detector: NoveltyDetector) -> None:
    """Run the model once. That checks its arrays' shapes, which the annotations do not state."""
    picture, classes = model.mean_picture_, model.classes_
    if classes.ndim != 1 or not 2 <= len(set(classes.tolist())) == len(classes):
        raise ValueError("the classes are not distinct")
    if any(len(each.classes_) != len(classes) for each in with_members(model)):
        raise ValueError("the members have other classes")
    # A single picture would broadcast against any shape.
    pictures = replace(Batch.of(np.stack([picture, picture])), has_full_detail=True)
    results = (
        model.decision_function(pictures),
        model.explain(pictures[0], classes.tolist()[-1]).evidence,
        detector.scores(pictures),
    )
    if not all(np.isfinite(each).all() for each in results):
        raise ValueError("a score is not a number")
