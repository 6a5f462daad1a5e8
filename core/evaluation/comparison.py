"""Several methods on the same splits: the one evaluation behind every table of errors."""

from collections.abc import Iterator, Mapping, Sequence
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
from patchlens.core.evaluation.report import Table
from patchlens.core.evaluation.running import results_in_order
from patchlens.core.evaluation.splits import Split, evaluation_splits
from patchlens.core.evaluation.trials import Failure, Material, Trial, attempt


@dataclass(frozen=True, eq=False)
class Outcome:
    measurement: Measurement
    train_seconds: float  # processor time of one fit
    predict_seconds: float  # and for one picture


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
    def is_complete(self) -> bool:
        return len(self.outcomes) + len(self.failures) == len(self.names)

    @property
    def best(self) -> str | None:
        """The method with the lowest error so far, whether or not its lead is clear."""
        errors = {name: each.measurement.balanced_error for name, each in self.outcomes.items()}
        return min(errors, key=errors.__getitem__, default=None)

    def verdict(self, name: str) -> str:
        """How a method stands against the best, or why it has no figures."""
        best = self.best
        if best is None or name not in self.outcomes:
            return f"failed: {self.failures[name]}" if name in self.failures else "waiting"
        return "lowest error" if name == best else self.differences[name, best].caption

    def table(self) -> Table:
        figures = "balanced_error", "error_low", "error_high", "auc", "auc_low", "auc_high"
        figures_too = "pictures", "groups", "train_seconds", "predict_seconds"
        header = ("method", *figures, *figures_too, "against_best")
        rows = []
        for name in self.names:
            cells: tuple[Any, ...] = (None,) * (len(header) - 2)
            if outcome := self.outcomes.get(name):
                got = outcome.measurement
                cells = (
                    *(got.balanced_error, *got.interval),
                    *(got.auc, *(got.auc_interval or (None, None))),
                    *(got.pictures, got.groups, outcome.train_seconds, outcome.predict_seconds),
                )
            rows.append((name, *cells, self.verdict(name)))
        return Table(header, rows)

    def differences_table(self) -> Table:
        rows = [
            (first, second, each.value, *each.interval, each.verdict)
            for (first, second), each in self.differences.items()
            if self.names.index(first) < self.names.index(second)
        ]
        return Table(("method", "against", "difference", "low", "high", "verdict"), rows)

    def numbers(self) -> dict[str, Any]:
        """Plain values for JSON."""
        methods = {
            name: each.measurement.numbers()
            | {"train_seconds": each.train_seconds, "predict_seconds": each.predict_seconds}
            for name, each in self.outcomes.items()
        }
        return {
            "methods": methods,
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
) -> Iterator[Comparison]:
    """Yield an empty comparison, and a fuller one as each method is done.

    methods : estimators whose settings are used; they themselves are left as they are
    """
    splits = evaluation_splits(data, seed)
    material = Material.of(data, splits[0])
    tested = material.describe(np.concatenate([each.test for each in splits]), "held-out picture")
    result = Comparison(tuple(methods), f"{tested}: {splits[0].basis}", splits[0].optimistic)
    yield result
    tasks = [
        partial(attempt, method, material, split.train, split.test)
        for method in methods.values()
        for split in splits
    ]
    with closing(results_in_order(tasks, "Comparing methods", executor)) as trials:
        for name in methods:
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
    )


def _extended(result: Comparison, name: str, outcome: Outcome | Failure) -> Comparison:
    if isinstance(outcome, Failure):
        return replace(result, failures={**result.failures, name: outcome.reason})
    differences = dict(result.differences)
    for other, earlier in result.outcomes.items():
        differences[other, name] = difference(earlier.measurement, outcome.measurement)
        differences[name, other] = -differences[other, name]
    return replace(result, outcomes={**result.outcomes, name: outcome}, differences=differences)
