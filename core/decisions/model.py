"""The model: everything between a file and a decision, as one value that needs no data set."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patchlens.core.arrays import Floats, Labels
from patchlens.core.base.batch import Batch, one_picture
from patchlens.core.base.calibration import Calibration
from patchlens.core.base.classifier import UNCALIBRATED, Classifier, Explanation
from patchlens.core.base.scheme import Caveat, Scheme
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.options import Reading, pixel_options
from patchlens.core.decisions.framing import Framer, Inputs
from patchlens.core.decisions.novelty import DEFAULT_SHARE, SHARE, NoveltyDetector
from patchlens.core.errors import InputError
from patchlens.core.evaluation.detection import Detection
from patchlens.core.evaluation.intervals import Interval
from patchlens.core.evaluation.measurement import HeldOut, Measurement, measure
from patchlens.core.evaluation.promise import Promise
from patchlens.core.settings import YES_OR_NO, Setting
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity


@dataclass(frozen=True)
class Rejection:
    """Which pictures are flagged as unfamiliar, and whether those then get no class."""

    share: float = SHARE.field(DEFAULT_SHARE)
    reject: bool = Setting(
        "Reject them", "Leave the label of an unfamiliar picture empty.", words=YES_OR_NO
    ).field(False)


@dataclass(frozen=True)
class ErrorEstimate:
    """A balanced error on held-out groups, with its 95% interval and what it rests on.

    is_own : of this very model. Otherwise it is of its settings, trained without those groups.
    threshold : the one that was measured
    """

    balanced_error: float
    interval: Interval
    pictures: int
    groups: int
    scheme: Scheme
    is_own: bool
    threshold: float = 0.0

    @classmethod
    def of(cls, measurement: Measurement, is_own: bool, threshold: float = 0.0) -> Self:
        """measurement : at a threshold of 0"""
        found, held_out = measurement, measurement.held_out
        if threshold:
            # These two speak of the errors at a threshold of 0.
            scheme = found.scheme.without("chance", "whole_split").with_caveats(Caveat("threshold"))
            scores = held_out.scores - threshold
            found = measure(held_out.classes, held_out.codes, scores, held_out.groups, scheme)
        figures = found.balanced_error, found.interval, found.pictures, found.groups
        return cls(*figures, found.scheme, is_own, threshold)


@dataclass(frozen=True)
class TrainingRecord:
    """What a model was trained and measured on. It holds no name and no path.

    pictures : a sentence on the training pictures
    needs_boxes : they were cut out by boxes that the model cannot find by itself
    detection : for a model that finds defects, or whose threshold was set by a promise
    """

    pictures: str = ""
    needs_boxes: bool = False
    error: ErrorEstimate | None = None
    detection: Detection | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """An estimator, with how its pictures are read and framed, and what is known of its error.

    It decides on arrays, on a `Dataset`, on Pillow's images and on the paths of sources alike. The
    estimator's own attributes, such as `classes_` and `coef_`, can be read from it too.

    novelty : by default, made from the estimator's descriptors once it is needed
    measurement : the held-out scores behind the record's error; a file does not keep them
    file, trained_on : where it came from, to name it by; a file keeps neither
    """

    estimator: Classifier
    framer: Framer
    record: TrainingRecord = TrainingRecord()
    novelty: NoveltyDetector | None = field(default=None, repr=False)
    measurement: Measurement | None = field(default=None, repr=False)
    file: Path | None = None
    trained_on: str = ""
    rejection: Rejection = Rejection()

    @classmethod
    def of(cls, model: "Model | Classifier") -> "Model":
        """A model as it is, or a trained estimator with no crop, alignment or measured error."""
        if isinstance(model, Model):
            return model
        if not isinstance(model, Classifier):
            raise InputError(f"Give a trained patchlens estimator, not a {type(model).__name__}.")
        model.check_trained()
        reading = Reading(**pixel_options(getattr(model, "reading_", {})))
        return cls(model, Framer(reading))

    if not TYPE_CHECKING:  # so that mypy still notices a misspelt attribute

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or name == "estimator":
                raise AttributeError(name)
            return getattr(self.estimator, name)

    @cached_property
    def detector(self) -> NoveltyDetector:
        return self.novelty or NoveltyDetector.of(self.estimator.descriptors_)

    @cached_property
    def calibration(self) -> Calibration | None:
        """From the held-out pictures that it was measured on, or else the estimator's own."""
        if self.measurement is None:
            return self.estimator.calibration()
        held_out = self.measurement.held_out
        fitted = Calibration.of_defects if self.finds_defects else Calibration.of
        return fitted(held_out.scores, held_out.codes, held_out.groups)

    @property
    def members(self) -> tuple["Model", ...]:
        """Each member of an automatic model, as a model whose own error is not known."""
        record = replace(self.record, error=None, detection=None)
        return tuple(
            replace(self, estimator=each, record=record, measurement=None)
            for each in getattr(self.estimator, "members_", ())
        )

    @property
    def has_threshold(self) -> bool:
        return len(self.estimator.classes_) == 2

    @property
    def finds_defects(self) -> bool:
        """Whether it has learned from good parts, and says where a new one differs."""
        return isinstance(self.estimator, OneClassSimilarity)

    @property
    def promise(self) -> Promise | None:
        return self.record.detection.promise if self.record.detection else None

    @property
    def defect(self) -> str | None:
        """The class that is the defect, if the method or a promise says so."""
        if self.finds_defects:
            return str(self.estimator.classes_[1])
        return self.promise.defect if self.promise else None

    def promising(self, promise: Promise, pooled: HeldOut | None = None) -> Self:
        """The same model, at the threshold that keeps a promise on its held-out pictures.

        pooled : for the model of one fold, the scores of all folds, which then set the threshold
        """
        promise = promise.among(self.estimator.classes_.tolist(), is_second=self.finds_defects)
        if self.measurement is None:
            raise InputError(
                f"To {promise} takes held-out scores, and this model has none. Train it again, "
                "with several groups of pictures."
            )
        threshold = promise.threshold(pooled or self.measurement.held_out)
        model = self.at_threshold(threshold)
        if pooled:  # its own few pictures have not been promised anything
            return model
        detection = Detection.of(self.measurement, threshold, promise)
        return replace(model, record=replace(model.record, detection=detection))

    def at_threshold(self, threshold: float) -> Self:
        """The same model with another threshold, if it has two classes."""
        if not self.has_threshold or threshold == self.estimator.threshold_:
            return self
        estimator = self.estimator.with_learned(threshold_=float(threshold))
        model = replace(self, estimator=estimator, novelty=self.detector)
        if self.measurement and self.record.error:
            return model.with_measurement(self.measurement, self.record.error.is_own)
        # A file has no scores to count again. Its error says which threshold was measured.
        detection = None
        if self.record.detection and self.finds_defects:
            detection = replace(self.record.detection, promise=None)
        return replace(model, record=replace(model.record, detection=detection))

    def with_measurement(self, measurement: Measurement | None, is_own: bool) -> Self:
        """measurement : at a threshold of 0"""
        threshold = self.estimator.threshold_
        error = ErrorEstimate.of(measurement, is_own, threshold) if measurement else None
        detection = None
        if measurement and self.finds_defects:
            detection = Detection.of(measurement, threshold)
        record = replace(self.record, error=error, detection=detection)
        return replace(self, record=record, measurement=measurement)

    def pictures(self, images: Inputs) -> Batch | NDArray[Any]:
        """The pictures as the estimator is to see them: read, framed and at its working size."""
        return self.framer.pictures(images, self.estimator)

    def decision_function(self, images: Inputs) -> Floats:
        return self.estimator.decision_function(self.pictures(images))

    def predict(self, images: Inputs) -> Labels:
        return self.estimator.predict(self.pictures(images))

    def predict_proba(self, images: Inputs) -> Floats:
        """(N, classes): calibrated on held-out groups, with all classes equally likely."""
        if self.calibration is None:
            raise InputError(UNCALIBRATED)
        return self.calibration.probabilities(self.decision_function(images))

    def score(self, images: Inputs, labels: ArrayLike | None = None) -> float:
        """The fraction classified correctly, leaving out a Dataset's model-labelled pictures."""
        return self.estimator.accuracy(self.predict(images), images, labels)

    def explain(self, image: Any, label: Any = None) -> Explanation:
        """Where one picture, once framed, speaks for and against `label`."""
        is_picture = isinstance(image, np.ndarray | Batch | Dataset)
        pictures = self.pictures(one_picture(image) if is_picture else [image])
        return self.estimator.explain(pictures[0], label)


def detector_of(model: Model | Classifier) -> NoveltyDetector:
    """The novelty detector of a model or of a trained estimator."""
    return Model.of(model).detector
