"""A model with, where there is one, the study that it was trained and tested on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from patchlens.core.arrays import Floats, Shape
from patchlens.core.automatic.candidates import shrunk
from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import Classifier
from patchlens.core.base.metrics import class_scores, decide
from patchlens.core.data.dataset import MODEL_LABELLED
from patchlens.core.decisions import trust
from patchlens.core.decisions.description import error_details, error_sentence, method_behind
from patchlens.core.decisions.model import Model, Rejection
from patchlens.core.errors import InputError
from patchlens.core.evaluation.measurement import HeldOut, Measurement
from patchlens.core.evaluation.promise import Promise
from patchlens.core.evaluation.trials import Samples
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.storage.models import load_model
from patchlens.core.study.models import model_of, own_test_rows, train_model, training_rows
from patchlens.core.study.project import ModelChoice
from patchlens.core.study.study import Study


class Example(NamedTuple):
    """One picture at a model's working size."""

    batch: Batch  # of one row
    name: str
    label: Any = ""  # its true class, if that is known
    row: int | None = None  # in the study, if it is from there

    @classmethod
    def of(cls, study: Study, row: int) -> "Example":
        data = study.data
        label = "" if data.origins[row] == MODEL_LABELLED else str(study.labels[row])
        return cls(data.batch[row], str(data.names[row]), label, row)

    @property
    def picture(self) -> Floats:
        return self.batch.pixels[0]


@dataclass(frozen=True, eq=False)
class Verdict:
    """A model's decision on an example.

    rival : the true class if the decision is wrong, and otherwise the runner-up
    margin : the score of `predicted` less that of `rival`
    probability, probabilities : of `predicted` and of each class, if the model is calibrated
    held_out : for a training picture, the verdict of the fold's model that did not train on it
    """

    example: Example
    predicted: Any
    rival: Any
    margin: float
    probability: float | None = None
    probabilities: Floats | None = None
    held_out: "Verdict | None" = None

    @property
    def is_wrong(self) -> bool:
        return self.example.label not in ("", self.predicted)

    @property
    def is_mistake(self) -> bool:
        """Whether it counts towards the error, or would."""
        return (self.held_out or self).is_wrong


class Member(NamedTuple):
    estimator: Classifier
    weight: float  # its share of the vote, from 0 to 1


@dataclass(frozen=True, eq=False)
class Assessment:
    """What pages and figures take. Without a study, they show what the model alone can tell.

    study : its split is the one that the model was trained and tested on
    origin : such as "Fold 2 of 5", where the model is not simply the study's own
    is_measured : false until `measured` has found the error, which takes longer than training
    promise, refusal : what the threshold is to be set by, and why it could not be
    pooled : for the model of a fold, the scores of all folds
    provisional : for a model that only stands in for the final one, what it was trained on
    """

    model: Model
    study: Study | None = None
    origin: str = ""
    is_measured: bool = True
    promise: Promise | None = None
    refusal: str = ""
    pooled: HeldOut | None = None
    provisional: str = ""

    @classmethod
    def of(cls, study: Study, estimator: Classifier, origin: str = "") -> Self:
        """Test an estimator that was trained on the study's training part."""
        study = study.for_estimator(estimator)
        return cls(model_of(study, estimator, study.measure(estimator)), study, origin)

    @classmethod
    def train(cls, study: Study, method: str) -> Self:
        return cls.of(study, study.train(method))

    @classmethod
    def unmeasured(cls, study: Study, method: str) -> Self:
        """A trained model to show at once."""
        study = study.for_method(method)
        return cls(model_of(study, study.train(method)), study, is_measured=False)

    def measured(self) -> Self:
        """The same model with its error."""
        if self.is_measured or self.study is None:
            return self
        found, is_own = self.study.measure(self.model.estimator), not self.study.split.folds
        done = replace(self, model=self.model.with_measurement(found, is_own), is_measured=True)
        return done._promising(self.promise) if self.promise else done

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls(load_model(file), origin=file.name)

    def of_member(self, index: int) -> Self:
        """One member of an automatic model, as a model of its own."""
        origin = f"{self.origin}, member {index + 1}" if self.origin else f"Member {index + 1}"
        if self.study is None:
            return replace(self, model=self.model.members[index], origin=origin)
        member = self.members[index].estimator
        return self.of(at_shape(self.study, member.shape_), member, origin)

    def of_fold(self, row: int) -> Self:
        """The model that tested this picture in the cross-validation, trained again."""
        assert self.study is not None
        study, folds = self.study, self.study.split.folds
        number, fold = next(each for each in enumerate(folds, 1) if row in each[1].test)
        training = Samples.of(study.data, study.split).part(fold.train)
        trained = study.with_prototypes(self.model.estimator, fold.train).fit(*training)
        tested = self.of(replace(study, split=fold), trained, f"Fold {number} of {len(folds)}")
        return replace(tested, pooled=self.held_out)

    def refitted(self, study: Study) -> Self:
        """The same settings, trained on every labelled picture but the source's own test part."""
        study = study.for_estimator(self.model.estimator)
        model = train_model(study, like=self.model.estimator)
        return type(self)(model, as_refitted(study), "Refitted")

    def at_threshold(self, threshold: float) -> Self:
        model = self.model.at_threshold(threshold)
        return self if model is self.model else replace(self, model=model)

    def tuned(self, choice: ModelChoice) -> Self:
        """At the threshold or with the promise that a person has chosen."""
        if choice.promise and self.model.has_threshold:
            return self if choice.promise == self.promise else self._promising(choice.promise)
        if self.promise:
            return self._by_hand().at_threshold(choice.threshold)
        return self.at_threshold(choice.threshold)

    def _promising(self, promise: Promise) -> Self:
        try:
            model = self.model.promising(promise, self.pooled)
        except InputError as error:
            return replace(self._by_hand().at_threshold(0), promise=promise, refusal=str(error))
        return replace(self, model=model, promise=promise, refusal="")

    def _by_hand(self) -> Self:
        is_own = bool(self.model.record.error and self.model.record.error.is_own)
        model = self.model.with_measurement(self.model.measurement, is_own)
        return replace(self, model=model, promise=None, refusal="")

    def with_rejection(self, rejection: Rejection) -> Self:
        if rejection == self.model.rejection:
            return self
        return replace(
            self, model=replace(self.model, rejection=rejection, novelty=self.model.detector)
        )

    @property
    def held_out(self) -> HeldOut | None:
        """The scores behind the error and the probabilities, before any threshold is applied."""
        return self.model.measurement.held_out if self.model.measurement else None

    @cached_property
    def measurement(self) -> Measurement | None:
        """At the model's threshold, on the study's held-out pictures."""
        found, estimator = self.model.measurement, self.model.estimator
        if not (found and self.study and len(self.study.split.tested)):
            return None
        if estimator.threshold_:
            return self.study.measure(estimator, found.held_out.scores - estimator.threshold_)
        return found

    @property
    def members(self) -> list[Member]:
        """Those of an automatic model, the most important first. Any other is its only member."""
        estimator = self.model.estimator
        estimators = getattr(estimator, "members_", [estimator])
        return list(map(Member, estimators, getattr(estimator, "shares_", [1.0])))

    @property
    def method(self) -> str:
        return method_behind(self.model.estimator).name

    @property
    def name(self) -> str:
        estimator = self.model.estimator
        name = estimator_name(estimator) + ("" if estimator.mask is None else ", masked")
        name += f", threshold {estimator.threshold_:.4g}" if estimator.threshold_ else ""
        return f"{self.origin}: {name}" if self.origin else name

    @property
    def error_text(self) -> str:
        """In a few words. `error_caption` has the rest."""
        if self.provisional:
            return self.provisional
        if (error := self.model.record.error) is None:
            return "not tested" if self.is_measured else "error not measured yet"
        if detection := self.model.record.detection:
            return detection.summary + (", optimistic" if error.scheme.optimistic else "")
        return trust.in_brief(error)

    @property
    def error_caption(self) -> str:
        """The error and how far it can be trusted, or why there is none."""
        if self.provisional:
            return (
                f"This model is provisional, {self.provisional}. The final one follows, with its "
                "error, and can then be saved."
            )
        if self.study and self.study.split.scheme.kind == "none":
            return str(self.study.split.scheme)
        return error_sentence(self.model) if self.is_measured else "Its error is not measured yet."

    @property
    def error_details(self) -> list[str]:
        return error_details(self.model)

    def can_judge(self, example: Example) -> bool:
        return example.picture.shape[:2] == self.model.estimator.shape_

    def judge(self, example: Example) -> Verdict:
        scores, held_out = self.model.estimator.decision_function(example.batch), self.held_out
        if not (
            held_out and self.study and self.study.split.folds and example.row in held_out.rows
        ):
            return self._verdict(example, scores, example.label)
        tested = self._verdict(
            example, held_out.scores[held_out.rows == example.row], example.label
        )
        # The evidence then sets the two classes of a held-out mistake against each other.
        verdict = self._verdict(example, scores, example.label, tested.predicted)
        return replace(verdict, held_out=tested)

    def _verdict(self, example: Example, scores: Floats, *rivals: Any) -> Verdict:
        """rivals : the first of these that is not predicted is the rival, or else the runner-up"""
        estimator, calibration = self.model.estimator, self.model.calibration
        classes = estimator.classes_
        [code], [each] = decide(scores, estimator.threshold_), class_scores(scores)
        others = [index for index in np.argsort(-each, kind="stable") if index != code]
        rival = next((at for label in rivals for at in others if classes[at] == label), others[0])
        margin = (
            abs(scores[0] - estimator.threshold_) if scores.ndim == 1 else each[code] - each[rival]
        )
        verdict = Verdict(example, classes.item(code), classes.item(rival), float(margin))
        if calibration is None:
            return verdict
        [probabilities] = calibration.probabilities(scores)
        return replace(verdict, probability=float(probabilities[code]), probabilities=probabilities)


def at_shape(study: Study, shape: Shape) -> Study:
    """The study as a member sees it, for which an automatic model shrinks large pictures."""
    if shape == study.data.shape:
        return study
    return replace(study, data=study.data.with_images(shrunk(study.data.batch, shape).pixels))


def as_refitted(study: Study) -> Study:
    """The study with the split that `train_model` uses."""
    split = replace(study.split, train=training_rows(study), test=own_test_rows(study), folds=())
    return replace(study, split=split)


def estimator_name(estimator: Classifier) -> str:
    """Such as "SVM on edges, γ = 1"."""
    if isinstance(estimator, SmoothSVM):
        return f"SVM on {estimator.extractor.title}, γ = {estimator.gamma_:g}"
    if isinstance(estimator, TrainableSimilarity):
        return f"Similarity on {estimator.extractor.title}"
    if isinstance(estimator, OneClassSimilarity):
        return f"Anomaly detection on {estimator.extractor.title}"
    return method_behind(estimator).title
