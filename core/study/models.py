"""A study's estimators become models: as they were inspected, or refitted on all pictures."""

from dataclasses import replace

import numpy as np

from patchlens.core.arrays import Ints, Shape
from patchlens.core.base.classifier import Classifier
from patchlens.core.base.folds import TooFewGroupsError
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.data.options import Reading, pixel_options
from patchlens.core.data.originals import entries_of
from patchlens.core.decisions.framing import Framer
from patchlens.core.decisions.model import ErrorEstimate, Model, TrainingRecord
from patchlens.core.decisions.novelty import MOST_HELD_OUT, NoveltyDetector
from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import compare
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.study.study import Study
from patchlens.core.text import counted

# Above this many pictures, one held-out third measures as closely as is useful, in a sixth of the
# time that five folds take.
CROSS_VALIDATED = 1500


def model_of(
    study: Study,
    estimator: Classifier,
    measurement: Measurement | None = None,
    rows: Ints | None = None,
    is_own: bool = True,
) -> Model:
    """An estimator that was trained on `rows`, by default the split's training part, as a model.

    is_own : `measurement` is of this estimator, and not only of its settings
    """
    rows = study.split.train if rows is None else rows
    framer = _framer(study)
    record = TrainingRecord(
        _training_text(study, rows),
        needs_boxes=not framer.frames and _is_mostly_boxed(study, rows),
        error=ErrorEstimate.of(measurement, is_own) if measurement else None,
    )
    return Model(estimator, framer, record, measurement=measurement, trained_on=study.data.title)


def train_model(study: Study, like: Classifier | None = None) -> Model:
    """A model trained on all labelled pictures but the source's own test part, with its error.

    like : has the settings to use, in place of the project's method and threshold
    """
    data, choice, rows = study.data, study.project.model, training_rows(study)
    if not len(data.classes):
        raise InputError(
            f"Training needs at least two classes, and no picture of {data.title} has a label. "
            "Use a folder per class or a table of labels, or label them on the Data page."
        )
    estimator = like or study.build(choice.method)
    unchosen = study.with_prototypes(estimator, rows[:0])
    arguments = data.part(rows)
    estimator = study.with_prototypes(estimator, rows).fit(*arguments, calibrate=False)
    is_own = bool(len(own_test_rows(study)))
    measurement = study.measure(estimator) if is_own else _measure_settings(study, unchosen)
    sample = estimator.describe(TrainingSet.of(*arguments), MOST_HELD_OUT)
    model = model_of(study, estimator, measurement, rows, is_own)
    model = replace(model, novelty=NoveltyDetector.of(sample))
    return model.at_threshold(like.threshold_ if like else choice.threshold)


def _measure_settings(study: Study, estimator: Classifier) -> Measurement | None:
    """The error of an unfitted estimator on held-out groups, or None if none can be spared."""
    data, train = study.data, study.split.train
    is_large = len(train) + len(study.split.test) > CROSS_VALIDATED and len(study.split.test)
    # Only a comparison also measures the whole of a split that was given up because it leaks.
    if is_large and not study.split.scheme.caveat("own_split_leaks"):
        return study.measure(estimator.fit(*data.part(train), calibrate=False))
    try:
        *_, comparison = compare(data, {"": estimator}, study.project.seed)
    except TooFewGroupsError:
        return None
    return next((each.measurement for each in comparison.outcomes.values()), None)


def own_test_rows(study: Study) -> Ints:
    """The held-out rows if the source itself set them aside, and otherwise none."""
    return study.split.test[: None if study.split.scheme.kind == "own" else 0]


def training_rows(study: Study) -> Ints:
    """All labelled rows but the source's own test part, even if that leaks."""
    own = study.whole_own_split
    return own.train if own else np.flatnonzero(study.data.labels != "")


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
    if trained == labelled:
        return f"Trained on all {pictures}."
    rest = "held out or left out" if trained < len(training_rows(study)) else "left out"
    counts = {"the source's own test part": tested, rest: labelled - trained - tested}
    others = ", ".join(f"{what}: {count:,}" for what, count in counts.items() if count)
    return f"Trained on {trained:,} of {pictures} ({others})."


def _is_mostly_boxed(study: Study, rows: Ints) -> bool:
    entries = entries_of(study.loaded.data.batch[rows])
    return 2 * sum(each.box is not None for each in entries) > len(rows)
