"""What every method shares: scikit-learn's conventions, checks, batches and explanations."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patchlens.core.arrays import Bools, Floats, Ints, Labels, Shape, batches
from patchlens.core.base.batch import Batch, Images, one_picture, unscaled
from patchlens.core.base.calibration import Calibration
from patchlens.core.base.folds import Split, TooFewGroupsError, folds
from patchlens.core.base.metrics import decide
from patchlens.core.base.training_set import TrainingSet, checked_mask, labels_for
from patchlens.core.base.value_scale import ValueScale
from patchlens.core.errors import InputError
from patchlens.core.features.descriptors import Describer, DescriptorSample
from patchlens.core.features.extractor import Extractor
from patchlens.core.features.network.specification import Specification
from patchlens.core.features.registry import extractor_for
from patchlens.core.progress import track
from patchlens.core.settings import check_settings

# Scoring a picture takes about this many values for each of its pixels, on edge channels.
WORKING_VALUES = 8

# An estimator keeps the descriptors of this many pictures, about 130 KB, so that it can be saved
# with a novelty detector once its training set has gone.
DESCRIBED = 256
CALIBRATION_FOLDS = 3
CALIBRATED = 300  # held-out pictures, which are enough to estimate one slope
UNCALIBRATED = (
    "This model has no probabilities, as no pictures were held out to calibrate them on. "
    "Train it again, with two or more groups of pictures in each class. In Python, use fit: "
    "path, gamma_path and calibrate=False leave the calibration out."
)


def calibration_folds(training: TrainingSet) -> list[Split]:
    """The first folds that hold out enough pictures to calibrate on; none if groups are too few."""
    try:
        splits = folds(training.codes, training.groups, CALIBRATION_FOLDS)
    except TooFewGroupsError:
        return []
    held_out = np.cumsum([len(split.test) for split in splits])
    return splits[: held_out.searchsorted(CALIBRATED) + 1]


def learned(default: Any = MISSING) -> Any:
    """The field of something that `fit` learns and that a model file keeps.

    default : for files from before the field was added
    """
    return field(default=default, init=False, repr=False)


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why a picture scores as it does for one class: `evidence.sum() + base` is the score."""

    label: Any
    evidence: Floats  # (H, W); positive speaks for `label`
    base: float  # the part that does not depend on the picture

    @property
    def score(self) -> float:
        return float(self.evidence.sum(dtype=np.float64)) + self.base


@dataclass(eq=False)
class Classifier(ABC):
    """A method is a dataclass of settings with `_fit`, `_scores` and `_evidence`.

    What it learns goes into attributes that end in `_`. A model has one output with two classes,
    positive for `classes_[1]`, and otherwise one output per class. A model file keeps the settings
    and the fields declared as `learned()`, so scores and explanations may rest on nothing else.
    It keeps no training set.

    mask : (H, W), true where pixels are painted out and must have no effect on any score
    """

    mask: Bools | None = field(default=None, kw_only=True, repr=False)
    classes_: Labels = learned()
    shape_: Shape = learned()
    threshold_: float = learned()
    mean_picture_: Floats = learned()  # of the training pictures, and zero where masked
    scale_: ValueScale | None = learned(None)
    calibration_: Calibration | None = learned(None)
    extractor_fields_: dict[str, Any | Specification] | None = learned(None)

    @property
    def extractor(self) -> Extractor:
        """What the method sees: its `features`, if it has that setting, as training left them."""
        extractor = extractor_for(getattr(self, "features", "pixels"))
        return replace(extractor, **self.extractor_fields_) if self.extractor_fields_ else extractor

    @property
    def sees_brightness(self) -> bool:
        """Whether scaling a picture's values changes its scores."""
        return self.extractor.sees_brightness

    @abstractmethod
    def _fit(self, training: TrainingSet) -> None: ...

    @abstractmethod
    def _scores(self, pictures: Batch) -> Floats:
        """(N, outputs), for one batch."""

    @abstractmethod
    def _evidence(self, picture: Batch, output: int) -> tuple[Floats, float]:
        """One output's score for a batch of one, split into an (H, W) map and a constant."""

    def fit(
        self,
        images: Images,
        labels: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        calibrate: bool = True,
    ) -> Self:
        """Train on an array, which is exactly its pixels, or on a Dataset or its batch.

        calibrate : prepare `predict_proba`, which takes a few more fits with groups left out
        """
        training = self.training_set(images, labels, groups)
        self.fit_to(training, calibrate=calibrate)
        self._keep_descriptors(training)
        return self

    def training_set(
        self, images: Images, labels: ArrayLike | None, groups: ArrayLike | None
    ) -> TrainingSet:
        """The arguments of `fit`, checked, as `fit_to` takes them."""
        return TrainingSet.of(images, labels, groups)

    def _fit_and_calibrate(self, training: TrainingSet) -> None:
        """A method whose folds can share work with the whole fit does both in its own way."""
        self._fit(training)
        # `_fit` may have calibrated on held-out scores of its own.
        self.calibration_ = self.calibration_ or self._cross_calibrated(training)

    def _cross_calibrated(self, training: TrainingSet) -> Calibration | None:
        """From fits without each of the `calibration_folds` in turn."""
        scores, tested = [], []
        for split in track(calibration_folds(training), "Calibrating"):
            with suppress(InputError):  # a fold that cannot be fitted
                fitted = self._for_fold(split.train).fit_to(training.subset(split.train))
                scores.append(fitted.decision_function(training.pictures[split.test]))
                tested.append(split.test)
        if not scores:
            return None
        held_out = training.subset(np.concatenate(tested))
        return Calibration.of(np.concatenate(scores), held_out.codes, held_out.groups)

    def _for_fold(self, rows: Ints) -> Self:
        """An unfitted estimator like this one, for these of its training rows."""
        return replace(self)

    def fit_to(self, training: TrainingSet, *, calibrate: bool = False) -> Self:
        """`fit` for a fold or a member, which will not be saved by itself."""
        try:
            training = self._begin(training)
            (self._fit_and_calibrate if calibrate else self._fit)(training)
        except BaseException:
            self._forget()  # a partly trained model must not look trained
            raise
        return self

    def _begin(self, training: TrainingSet) -> TrainingSet:
        """Check the settings, forget any earlier fit, and add the feature maps to `training`."""
        check_settings(self)
        self.mask = checked_mask(self.mask, training.shape)
        self._forget()
        self.classes_ = training.classes
        self.shape_ = training.shape
        self.threshold_ = 0.0
        self.scale_ = ValueScale.of(training.pictures, self.mask)
        pixels = training.pictures.pixels
        mean = pixels.mean(axis=0, dtype=np.float64).astype(pixels.dtype)
        if self.mask is not None:
            mean[self.mask] = 0
        self.mean_picture_ = mean
        self.extractor_fields_ = self.extractor.learn(training.pictures, self.mask)
        if self._reads_features_once:
            return training
        return replace(training, pictures=self.extractor.prepared(training.pictures, self.mask))

    @property
    def _reads_features_once(self) -> bool:
        """If so, a training set that carried them would only double the memory."""
        return False

    @property
    def shared_extractor(self) -> Extractor:
        """The one whose feature maps are worth making once for all folds."""
        return self.extractor

    def prepared(self, pictures: Batch) -> Batch:
        """The pictures with the feature maps that a fit on any of their rows will ask for."""
        extractor = self.shared_extractor
        extractor = replace(extractor, **extractor.learn(pictures, self.mask))
        return extractor.prepared(pictures, self.mask)

    def _keep_descriptors(self, training: TrainingSet) -> None:
        """Keep what a model file needs beyond the estimator: these, and how files were read."""
        self.reading_: dict[str, Any] = dict(training.pictures.reading)
        self.descriptors_: DescriptorSample = self.describe(training, DESCRIBED)
        for each in with_members(self):
            each.descriptors_, each.reading_ = self.descriptors_, self.reading_

    def describe(self, training: TrainingSet, size: int) -> DescriptorSample:
        """The descriptors of about `size` training pictures, of what this estimator can see."""
        colour = any(each.extractor.uses_colour for each in with_members(self))
        describer = Describer(training.shape, self.mask, colour)
        for each in with_members(self):
            if each.extractor.is_embedding:
                features, learned = getattr(each, "features", None), each.extractor_fields_
                describer = replace(describer, features=features, extractor_fields=learned)
        return DescriptorSample.of(training, describer, size)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def decision_function(self, images: Images) -> Floats:
        """(N,) with two classes, positive for `classes_[1]`; otherwise (N, classes)."""
        stack = self._checked(images)
        two_classes = len(self.classes_) == 2
        scores = np.empty((len(stack), 1 if two_classes else len(self.classes_)))
        parts = batches(len(stack), self.shape_[0] * self.shape_[1] * WORKING_VALUES)
        for each in with_members(self):
            if len(parts) > 1 and each.extractor.is_embedding:
                each.extractor.fill_cache(self.scaled(stack), self.mask)
        for rows in track(parts, "Scoring pictures"):
            scores[rows] = self._scores(self.scaled(stack[rows]))
        return scores[:, 0] if two_classes else scores

    def predict(self, images: Images) -> Labels:
        codes = decide(self.decision_function(images), self.threshold_)
        return self.classes_[codes]

    def predict_proba(self, images: Images) -> Floats:
        """(N, classes): calibrated on held-out groups, with all classes equally likely."""
        scores = self.decision_function(images)
        if (calibration := self.calibration()) is None:
            raise InputError(UNCALIBRATED)
        return calibration.probabilities(scores)

    def calibration(self) -> Calibration | None:
        """What turns scores into probabilities, with its error on the held-out pictures."""
        return self.calibration_

    def score(self, images: Images, labels: ArrayLike | None = None) -> float:
        """The fraction classified correctly, leaving out a Dataset's model-labelled pictures."""
        return self.accuracy(self.predict(images), images, labels)

    def accuracy(self, decided: Labels, images: Any, labels: ArrayLike | None) -> float:
        """`score`, given the predictions for `images`."""
        if not len(decided):
            raise InputError("There are no pictures to score. Give at least one.")
        is_right = decided == self._true_classes(labels_for(images, labels, len(decided)))
        if labels is None and hasattr(images, "is_model_labelled"):
            is_right = is_right[~images.is_model_labelled]
        if not len(is_right):
            raise InputError("All these pictures are model-labelled. Score on a person's labels.")
        return float(is_right.mean())

    def _true_classes(self, labels: Labels) -> Labels:
        """What `predict` should give for pictures with these labels."""
        own, given = self.classes_.item(0), labels.item(0)
        if isinstance(own, str) != isinstance(given, str):
            raise InputError(
                f"The model's classes are such as {own!r}, so none equals a label such as "
                f"{given!r}. Give both as text, or both as numbers."
            )
        return labels

    def explain(self, image: Images, label: Any = None) -> Explanation:
        """Where one picture speaks for and against `label`, by default the class that it gets."""
        stack = self._checked(one_picture(image))
        label = self.predict(stack)[0] if label is None else label
        output, sign = self.output_for(label)
        evidence, base = self._evidence(self.scaled(stack), output)
        return Explanation(label, sign * evidence, sign * base)

    def output_for(self, label: Any) -> tuple[int, int]:
        """The output that scores `label`, and the sign that makes it speak for that class."""
        classes = self.classes_.tolist()
        if label not in classes:
            raise InputError(f"{label!r} is not one of the model's classes.")
        code = classes.index(label)
        if len(classes) > 2:
            return code, 1
        return 0, (1 if code == 1 else -1)

    def scaled(self, stack: Batch | NDArray[Any]) -> Batch:
        """Pictures on the scale of those in training."""
        if self.scale_ is None:
            return Batch.of(stack)
        return self.scale_.applied(stack, self.mask, is_strict=self.sees_brightness)

    def with_learned(self, **changes: Any) -> Self:
        """A copy in which these learned attributes differ."""
        other = object.__new__(type(self))
        vars(other).update(vars(self) | changes)
        return other

    def check_trained(self) -> None:
        if not hasattr(self, "classes_"):
            raise InputError(f"This {type(self).__name__} is not trained yet. Call fit first.")

    def _checked(self, images: Images) -> Batch | NDArray[Any]:
        self.check_trained()
        stack = unscaled(images)
        if stack.shape[1:3] != self.shape_:
            raise InputError(
                f"The model was trained on pictures of shape {self.shape_}, not "
                f"{stack.shape[1:3]}. Load them with shape={self.shape_}."
            )
        return stack

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.init}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        if unknown := sorted(params.keys() - known.keys()):
            raise InputError(f"There is no setting {unknown[0]!r}. Choose from {', '.join(known)}.")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(two_d_array=False, three_d_array=True),
        )


def learned_names(model: Classifier) -> list[str]:
    return [each.name for each in fields(model) if not each.init]


def with_members(model: Classifier) -> Iterator[Classifier]:
    """A trained model, then every estimator that it holds."""
    yield model
    for value in (getattr(model, name, None) for name in learned_names(model)):
        for each in value if isinstance(value, tuple | list) else [value]:
            if isinstance(each, Classifier):
                yield from with_members(each)
