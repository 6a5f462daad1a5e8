"""Several methods on the same splits: the one evaluation behind every table of errors."""

from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, islice
from typing import Any

import numpy as np

from patchlens.core.base.classifier import Classifier
from patchlens.core.base.folds import Split
from patchlens.core.base.metrics import Roc
from patchlens.core.base.scheme import Caveat, Scheme
from patchlens.core.base.table import Table
from patchlens.core.data.dataset import Dataset
from patchlens.core.errors import InputError
from patchlens.core.evaluation.costs import extraction_seconds
from patchlens.core.evaluation.inspection import inspected, with_peaks
from patchlens.core.evaluation.measurement import Difference, Measurement, difference, measure
from patchlens.core.evaluation.running import results_in_order
from patchlens.core.evaluation.splits import evaluation_splits, whole_own_split
from patchlens.core.evaluation.trials import (
    Failure,
    Samples,
    Trial,
    clone,
    mean_of,
    model_gamma_caveat,
    pooled,
    run_trial,
)
from patchlens.core.similarity.one_class.classifier import OneClassSimilarity


@dataclass(frozen=True, eq=False)
class MethodResult:
    """One method's errors and costs."""

    measurement: Measurement
    train_seconds: float  # processor time of one fit
    predict_seconds: float  # and for one picture, with its features
    operations: float | None  # for one picture, where the method counts them
    whole_split: Measurement | None = None  # on all of the user's own split, if that leaks

    def numbers(self) -> dict[str, Any]:
        costs = "train_seconds", "predict_seconds", "operations"
        whole = {"whole_split": self.whole_split and self.whole_split.numbers()}
        return self.measurement.numbers() | {name: getattr(self, name) for name in costs} | whole


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each of `names` is in `outcomes`, in `failures`, or still to come."""

    names: tuple[str, ...]
    tested: str  # how many pictures, in how many groups
    scheme: Scheme
    outcomes: Mapping[str, MethodResult] = field(default_factory=dict)
    failures: Mapping[str, str] = field(default_factory=dict)
    differences: Mapping[tuple[str, str], Difference] = field(default_factory=dict)  # both orders

    @property
    def optimistic(self) -> bool:
        return self.scheme.optimistic

    @property
    def caption(self) -> str:
        """What the figures rest on, with each method's own caveats."""
        methods: dict[Caveat, list[str]] = {}
        for name, outcome in self.outcomes.items():
            for caveat in outcome.measurement.scheme.caveats:
                if caveat not in self.scheme.caveats and caveat.kind != "whole_split":
                    methods.setdefault(caveat, []).append(name)
        parts = [f"{self.tested}: {self.scheme}"]
        for caveat, names in methods.items():
            is_all = len(names) == len(self.outcomes) > 1
            parts.append(f"{caveat.text()} ({'every method' if is_all else ', '.join(names)})")
        whole = [
            f"{name} {outcome.whole_split.balanced_error:.1%}"
            for name, outcome in self.outcomes.items()
            if outcome.whole_split
        ]
        if whole:
            parts.append(f"optimistic errors on all test pictures: {', '.join(whole)}")
        return "; ".join(parts)

    @property
    def waiting(self) -> list[str]:
        return [name for name in self.names if name not in {*self.outcomes, *self.failures}]

    @property
    def is_complete(self) -> bool:
        return not self.waiting

    @property
    def best(self) -> str | None:
        """The method with the lowest error so far, whether or not it is clearly lower."""
        done = [name for name in self.names if name in self.outcomes]
        return min(done, key=lambda n: self.outcomes[n].measurement.balanced_error, default=None)

    def verdict(self, name: str) -> str:
        """How a method stands against the best, or why it has no figures."""
        best = self.best
        if best is None or name not in self.outcomes:
            return f"failed: {self.failures[name]}" if name in self.failures else "waiting"
        if name != best:
            return self.differences[name, best].caption
        return "lowest error" if self.is_complete else "lowest so far"

    def rocs(self, code: int) -> dict[str, Roc]:
        """Each finished method's curve for one class. Empty if that class was not tested."""
        done = [name for name in self.names if name in self.outcomes]
        return {name: roc for name in done if (roc := self.outcomes[name].measurement.roc(code))}

    def differences_table(self) -> Table:
        rows = [
            (first, second, each.value, *each.interval, each.verdict)
            for (first, second), each in self.differences.items()
            if self.names.index(first) < self.names.index(second)
        ]
        return Table(("method", "against", "difference", "low", "high", "verdict"), rows)

    def numbers(self) -> dict[str, Any]:
        """Plain values for JSON."""
        return {
            "methods": {name: each.numbers() for name, each in self.outcomes.items()},
            "best": self.best,
            "failures": dict(self.failures),
            "differences": self.differences_table().records(),
            "caption": self.caption,
            "optimistic": self.optimistic,
        }


def compare(
    data: Dataset,
    methods: Mapping[str, Classifier],
    seed: int = 0,
    executor: Executor | None = None,
    known: Mapping[str, MethodResult] | None = None,
) -> Generator[Comparison, None, None]:
    """Yield a comparison of what is `known`, and a fuller one as each other method is done.

    methods : estimators whose settings are used; they themselves are left as they are
    known : outcomes of some of these methods, from the same data and seed
    """
    data, methods = _for_inspection(data, methods)
    splits = evaluation_splits(data, seed)
    samples = Samples.of(data, splits[0])
    tested = samples.describe(np.concatenate([each.test for each in splits]), "held-out picture")
    result = Comparison(tuple(methods), tested, splits[0].scheme)
    for name, outcome in (known or {}).items():
        result = _extended(result, name, outcome)
    yield result
    runs = [(samples, split) for split in splits]
    if (whole := whole_own_split(data)) and whole.optimistic:
        runs.append((Samples.of(data, whole), whole))
    # Methods on a network take a turn of their own, so that the others do not wait for its maps.
    for _, turn in groupby(result.waiting, lambda name: _has_network(methods[name])):
        names = list(turn)
        pictures = samples.prepared(methods[name] for name in names).pictures
        tasks = [
            partial(
                run_trial, methods[name], replace(own, pictures=pictures), split.train, split.test
            )
            for name in names
            for own, split in runs
        ]
        with closing(results_in_order(tasks, "Comparing methods", executor)) as trials:
            for name in names:
                outcome_of = partial(_outcome, methods[name], data)
                found = outcome_of(samples, splits, list(islice(trials, len(splits))))
                for own, split in runs[len(splits) :]:
                    found = _beside(found, outcome_of(own, [split], [next(trials)]))
                result = _extended(result, name, found)
                yield result


def _for_inspection(
    data: Dataset, methods: Mapping[str, Classifier]
) -> tuple[Dataset, Mapping[str, Classifier]]:
    """Beside a method that learns from good parts, all methods tell good from defective."""
    finders = {name: each for name, each in methods.items() if isinstance(each, OneClassSimilarity)}
    if not finders:
        return data, methods
    normals = {str(each.normal) for each in finders.values() if each.normal is not None}
    if len(normals) > 1:
        raise InputError("Methods that are compared must have the same good class.")
    data = inspected(data, *normals)
    return data, {**methods, **{n: clone(each, normal=data.normal) for n, each in finders.items()}}


def _has_network(method: Classifier) -> bool:
    with suppress(KeyError):  # unknown features, which the method's trial reports
        return method.shared_extractor.is_embedding
    return False


def _outcome(
    method: Classifier,
    data: Dataset,
    samples: Samples,
    splits: Sequence[Split],
    results: list[Trial | Failure],
) -> MethodResult | Failure:
    """A method fails if any fold does, since the other folds alone would be an easier test."""
    trials = [each for each in results if isinstance(each, Trial)]
    if len(trials) < len(results):
        return next(each for each in results if isinstance(each, Failure))
    rows = np.sort(np.concatenate([split.test for split in splits]))
    scores, peaks = pooled(trials, splits)
    train = splits[0].train
    caveat = model_gamma_caveat(method, samples.codes[train], samples.groups[train])
    scheme = splits[0].scheme.with_caveats(caveat)
    untimed = [trial.untimed for trial in trials if trial.untimed]
    extraction = extraction_seconds(untimed[0], samples.pictures, method.mask) if untimed else 0
    found = measure(
        samples.classes, samples.codes[rows], scores, samples.groups[rows], scheme, rows
    )
    return MethodResult(
        with_peaks(found, data, peaks),
        sum(trial.train_seconds for trial in trials) / len(trials),
        sum(trial.predict_seconds for trial in trials) / len(rows)
        + extraction * len(untimed) / len(trials),
        mean_of(trial.operations for trial in trials),
    )


def _beside(
    outcome: MethodResult | Failure, whole: MethodResult | Failure
) -> MethodResult | Failure:
    """`outcome` with the same method's figure on the user's whole split."""
    if isinstance(outcome, Failure) or isinstance(whole, Failure):
        return outcome
    measurement = outcome.measurement.with_caveats(
        Caveat("whole_split", whole.measurement.pictures, value=whole.measurement.balanced_error)
    )
    return replace(outcome, measurement=measurement, whole_split=whole.measurement)


def _extended(result: Comparison, name: str, outcome: MethodResult | Failure) -> Comparison:
    if isinstance(outcome, Failure):
        return replace(result, failures={**result.failures, name: outcome.reason})
    differences = dict(result.differences)
    for other, earlier in result.outcomes.items():
        differences[other, name] = difference(earlier.measurement, outcome.measurement)
        differences[name, other] = -differences[other, name]
    return replace(result, outcomes={**result.outcomes, name: outcome}, differences=differences)
