"""Several methods on the same splits: the one evaluation behind every table of errors."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from patchlens.core.classifier import Classifier
from patchlens.core.data.dataset import Dataset
from patchlens.core.evaluation.measurement import Difference, Measurement, difference, measure
from patchlens.core.evaluation.running import results_in_order
from patchlens.core.evaluation.splits import evaluation_splits
from patchlens.core.evaluation.trials import Failure, Material, Trial, attempt, mean_of
from patchlens.core.folds import Split
from patchlens.core.metrics import Roc
from patchlens.core.table import Table


@dataclass(frozen=True, eq=False)
class Outcome:
    measurement: Measurement
    train_seconds: float  # processor time of one fit
    predict_seconds: float  # and for one picture
    operations: float | None  # for one picture, where the method counts them

    def numbers(self) -> dict[str, Any]:
        costs = "train_seconds", "predict_seconds", "operations"
        return self.measurement.numbers() | {name: getattr(self, name) for name in costs}


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each of `names` is in `outcomes`, in `failures`, or still to come."""

    names: tuple[str, ...]
    caption: str
    optimistic: bool
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    failures: Mapping[str, str] = field(default_factory=dict)
    differences: Mapping[tuple[str, str], Difference] = field(default_factory=dict)  # both orders

    @property
    def waiting(self) -> list[str]:
        return [name for name in self.names if name not in {*self.outcomes, *self.failures}]

    @property
    def is_complete(self) -> bool:
        return not self.waiting

    @property
    def best(self) -> str | None:
        """The method with the lowest error so far, whether or not its lead is clear."""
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
        """Each finished method's curve for one class. None, if that class was not tested."""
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
    known: Mapping[str, Outcome] | None = None,
) -> Generator[Comparison, None, None]:
    """Yield a comparison of what is `known`, and a fuller one as each other method is done.

    methods : estimators whose settings are used; they themselves are left as they are
    known : outcomes of some of these methods, from the same data and seed
    """
    splits = evaluation_splits(data, seed)
    material = Material.of(data, splits[0])
    tested = material.describe(np.concatenate([each.test for each in splits]), "held-out picture")
    result = Comparison(tuple(methods), f"{tested}: {splits[0].basis}", splits[0].optimistic)
    for name, outcome in (known or {}).items():
        result = _extended(result, name, outcome)
    yield result
    waiting = result.waiting
    tasks = [
        partial(attempt, methods[name], material, split.train, split.test)
        for name in waiting
        for split in splits
    ]
    with closing(results_in_order(tasks, "Comparing methods", executor)) as trials:
        for name in waiting:
            result = _extended(result, name, _pooled(material, splits, islice(trials, len(splits))))
            yield result


def _pooled(
    material: Material, splits: Sequence[Split], attempts: Iterator[Trial | Failure]
) -> Outcome | Failure:
    """One fold's failure is the method's: the other folds alone would be an easier test."""
    ended = list(attempts)
    trials = [each for each in ended if isinstance(each, Trial)]
    if len(trials) < len(ended):
        return next(each for each in ended if isinstance(each, Failure))
    rows = np.concatenate([split.test for split in splits])
    scores = np.concatenate([trial.scores for trial in trials])[np.argsort(rows)]
    rows.sort()
    codes, groups = material.codes[rows], material.groups[rows]
    return Outcome(
        measure(material.classes, codes, scores, groups, splits[0].basis, rows),
        sum(trial.train_seconds for trial in trials) / len(trials),
        sum(trial.predict_seconds for trial in trials) / len(rows),
        mean_of(trial.operations for trial in trials),
    )


def _extended(result: Comparison, name: str, outcome: Outcome | Failure) -> Comparison:
    if isinstance(outcome, Failure):
        return replace(result, failures={**result.failures, name: outcome.reason})
    differences = dict(result.differences)
    for other, earlier in result.outcomes.items():
        differences[other, name] = difference(earlier.measurement, outcome.measurement)
        differences[name, other] = -differences[other, name]
    return replace(result, outcomes={**result.outcomes, name: outcome}, differences=differences)
