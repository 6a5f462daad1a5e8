"""One method, trained on one part of a split and scored on the other."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from time import thread_time
from typing import Any, Self, TypeVar

import numpy as np

from patchlens.core.arrays import Floats, Ints, Labels
from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import Classifier, with_members
from patchlens.core.base.folds import Split, gamma_caveat, numbered
from patchlens.core.base.scheme import Caveat
from patchlens.core.data.dataset import Dataset
from patchlens.core.errors import InputError
from patchlens.core.features.extractor import Extractor
from patchlens.core.progress import checkpoint
from patchlens.core.settings import Setting, check_settings
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity
from patchlens.core.text import counted

C = TypeVar("C", bound=Classifier)

REPEATS = Setting("Repeats", "How many random training sets to average over.", int, 1, 10_000)


@dataclass(frozen=True, eq=False)
class Samples:
    """The pictures, classes and groups of a Dataset, row for row: all that a worker needs."""

    pictures: Batch
    classes: Labels
    codes: Ints  # indices into `classes`; meaningless in unlabelled rows, which no split holds
    groups: Ints

    @classmethod
    def of(cls, data: Dataset, split: Split) -> Self:
        """Its classes are those that `split` trains on, or the good one and the defect."""
        classes = data.classes if data.normal else np.unique(data.labels[split.train])
        return cls(data.batch, classes, codes_of(data.labels, classes), numbered(data.groups))

    def prepared(self, methods: Iterable[Classifier]) -> Self:
        """With the feature maps of these methods, so that no fold or worker makes them again."""
        pictures, needs_originals = self.pictures, False
        for method in methods:
            # A method that cannot make its maps reports that in its own trial.
            with suppress(Exception):
                check_settings(method)
                needs_originals |= method.shared_extractor.is_embedding
                needs_originals |= isinstance(method, OneClassSimilarity)
                pictures = method.prepared(pictures)
            checkpoint()  # a listener that has cancelled raises again here
        if not needs_originals:  # which would only be copied to each worker
            pictures = replace(pictures, originals=None)
        return replace(self, pictures=pictures)

    def part(self, rows: Ints) -> tuple[Batch, Labels, Ints]:
        """The arguments of `fit`."""
        return self.pictures[rows], self.classes[self.codes[rows]], self.groups[rows]

    def describe(self, rows: Ints, noun: str) -> str:
        groups = len(np.unique(self.groups[rows]))
        return f"{counted(len(rows), noun)} in {counted(groups, 'group')}"


@dataclass(frozen=True, eq=False)
class Trial:
    scores: Floats  # of the test part, with the decision at 0
    train_seconds: float  # processor time, so that other workers do not count
    predict_seconds: float
    operations: int | None  # per picture, where the method counts them
    regions: tuple[int, ...]  # per prototype, where the method has them
    stumps: int | None  # where the method is boosted
    untimed: Extractor | None  # whose features the model used, and found made already
    peaks: Floats | None = None  # (N, 2): y and x as fractions, where the method finds defects


@dataclass(frozen=True)
class Failure:
    reason: str

    @classmethod
    def of(cls, error: Exception) -> Self:
        return cls(str(error) if isinstance(error, InputError) else repr(error))


def codes_of(labels: Labels, classes: Labels) -> Ints:
    """Each label's index in `classes`, which need not be sorted."""
    order = np.argsort(classes)
    return order.take(np.searchsorted(classes, labels, sorter=order), mode="clip")


def scores_and_peaks(model: Classifier, pictures: Batch) -> tuple[Floats, Floats | None]:
    """`decision_function`, and the peaks as in `Trial`."""
    if not isinstance(model, OneClassSimilarity):
        return model.decision_function(pictures), None
    found = model.comparisons(pictures)
    return np.array([each.score for each in found]), np.array([each.peak((1, 1)) for each in found])


def pooled(trials: Sequence[Trial], splits: Sequence[Split]) -> tuple[Floats, Floats | None]:
    """The scores and the peaks of all test parts, in the order of the rows."""
    order = np.argsort(np.concatenate([split.test for split in splits]))
    peaks = [trial.peaks for trial in trials if trial.peaks is not None]
    scores = np.concatenate([trial.scores for trial in trials])[order]
    return scores, np.concatenate(peaks)[order] if peaks else None


def mean_of(counts: Iterable[int | None]) -> float | None:
    """The mean of a count that only some methods have."""
    known = [count for count in counts if count is not None]
    return float(np.mean(known)) if known else None


def model_gamma_caveat(method: Classifier, labels: Labels, groups: Labels) -> Caveat | None:
    """A caveat if `method` chooses its own γ, and these training groups are too few for that."""
    return gamma_caveat(labels, groups) if method.get_params().get("gamma") == "auto" else None


def clone(method: C, **changes: Any) -> C:
    """A fresh estimator with the same settings, but for `changes`."""
    return type(method)(**method.get_params() | changes)


def run_trial(method: Classifier, samples: Samples, train: Ints, test: Ints) -> Trial | Failure:
    """Train a copy of `method`, which sees nothing of `test` until it is done."""
    model, training, pictures = clone(method), samples.part(train), samples.pictures[test]
    try:
        start = thread_time()
        model.fit_to(model.training_set(*training))
        trained = thread_time()
        scores, peaks = scores_and_peaks(model, pictures)
        done = thread_time()
    except Exception as error:  # whatever stops one method must not stop the others
        return Failure.of(error)
    if not np.isfinite(scores).all():
        return Failure("It gave scores that are not numbers.")
    scores = scores - model.threshold_
    if scores.ndim == 1 and model.classes_[0] != samples.classes[0]:  # the good class comes first
        scores = -scores
    operations = int(model.operations()) if hasattr(model, "operations") else None
    regions = tuple(len(each) for each in getattr(model, "regions_", ()))
    stumps = len(model.votes_) if hasattr(model, "votes_") else None
    shared = type(model.shared_extractor)
    used = (each.extractor for each in with_members(model) if type(each.extractor) is shared)
    untimed = next((each for each in used if each.is_embedding or pictures.features), None)
    seconds = trained - start, done - trained
    return Trial(scores, *seconds, operations, regions, stumps, untimed, peaks)
