"""A study's estimators become models: as they were inspected, or refitted on all pictures."""

from dataclasses import replace

import numpy as np

from patchlens.core.arrays import Ints, Shape
from patchlens.core.base.classifier import Classifier
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.data.options import Reading, pixel_options
from patchlens.core.data.originals import entries_of
from patchlens.core.decisions.framing import Framer
from patchlens.core.decisions.model import Model, TrainingRecord
from patchlens.core.decisions.novelty import MOST_HELD_OUT, NoveltyDetector
from patchlens.core.errors import InputError
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.evaluation.splits import model_split
from patchlens.core.study.study import ONLY_MODEL_LABELLED, Study
from patchlens.core.text import counted


def model_of(
    study: Study,
    estimator: Classifier,
    measurement: Measurement | None = None,
    rows: Ints | None = None,
) -> Model:
    """An estimator that was trained on `rows`, by default the split's training part, as a model."""
    study = study.for_estimator(estimator)
    rows = study.split.train if rows is None else rows
    framer = _framer(study)
    record = TrainingRecord(
        _training_text(study, rows),
        needs_boxes=not framer.frames and _is_mostly_boxed(study, rows),
    )
    title, rejection = study.data.title, study.project.rejection
    model = Model(estimator, framer, record, trained_on=title, rejection=rejection)
    return model.with_measurement(measurement, is_own=not study.split.folds)


def train_model(study: Study, like: Classifier | None = None) -> Model:
    """A model trained on all labelled pictures but the source's own test part, with its error.

    like : has the settings to use, in place of the project's method and threshold
    """
    study = study.for_estimator(like) if like else study.for_method(study.project.model.method)
    data, choice, rows = study.data, study.project.model, training_rows(study)
    if not len(data.classes):
        raise InputError(
            f"Training needs at least two classes, and no picture of {data.title} has a label. "
            "Use a folder per class or a table of labels, or label them on the Data page. "
            "If all are good parts, choose the method anomaly."
        )
    if not len(data.person_classes):
        raise InputError(ONLY_MODEL_LABELLED)
    estimator = like or study.build(choice.method)
    study = replace(study, split=model_split(data, study.project.seed))
    promise = study.checked(choice.promise) if choice.promise and not like else None
    arguments = data.part(rows)
    estimator = study.with_prototypes(estimator, rows).fit(*arguments, calibrate=False)
    model = model_of(study, estimator, study.measure(estimator), rows)
    if not model.finds_defects:  # which has described all that it learned from
        sample = estimator.describe(TrainingSet.of(*arguments), MOST_HELD_OUT)
        model = replace(model, novelty=NoveltyDetector.of(sample))
    if promise:
        return model.promising(promise)
    return model.at_threshold(like.threshold_ if like else choice.threshold)


def own_test_rows(study: Study) -> Ints:
    """The held-out rows if the source itself set them aside, and otherwise none."""
    test = study.split.test
    return test if study.split.scheme.kind == "own" else test[:0]


def training_rows(study: Study) -> Ints:
    """All labelled rows but the source's own test part, even if that leaks.

    Beside such a part, model-labelled rows stay out too: their labels may have come from its own.
    """
    own, data = study.whole_own_split, study.data
    if own:
        return own.train
    # A model of good parts measures its false alarms on the pictures that it trains on.
    labels = data.person_labels if data.normal else data.labels
    return np.flatnonzero(np.isin(labels, data.person_classes))


def _framer(study: Study) -> Framer:
    aligner = study.loaded.aligner
    options = vars(study.project.reading) | dict(study.loaded.data.batch.reading)
    reading = Reading(**pixel_options(options))
    crop = None if aligner else study.project.framing.crop
    return Framer(reading, aligner, crop, _photo_shape(study) if aligner or crop else None)


def _photo_shape(study: Study) -> Shape:
    return study.loaded.photos.entry(str(study.data.names[0])).picture.shape()


def _training_text(study: Study, rows: Ints) -> str:
    trained, own = len(rows), study.whole_own_split
    labelled = int((study.labels != "").sum())
    tested = len(np.setdiff1d(own.test, rows)) if own else 0
    pictures = counted(labelled, "labelled picture")
    if by_model := int(study.data.is_model_labelled[rows].sum()):
        pictures += f", of which {by_model:,} are model-labelled"
    if trained == labelled:
        return f"Trained on all {pictures}."
    rest = "held out or left out" if trained < len(training_rows(study)) else "left out"
    counts = {"the source's own test part": tested, rest: labelled - trained - tested}
    others = ", ".join(f"{what}: {count:,}" for what, count in counts.items() if count)
    return f"Trained on {trained:,} of {pictures} ({others})."


def _is_mostly_boxed(study: Study, rows: Ints) -> bool:
    entries = entries_of(study.loaded.data.batch[rows])
    return 2 * sum(each.box is not None for each in entries) > len(rows)
