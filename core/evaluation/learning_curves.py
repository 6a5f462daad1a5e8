"""AUC and cost against the number of training groups (Paclík et al., Figure 2 and Table 1)."""

from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import astuple, dataclass, fields
from functools import partial
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Ints
from patchlens.core.base import metrics
from patchlens.core.base.classifier import Classifier
from patchlens.core.base.folds import Split, TooFewGroupsError, numbered
from patchlens.core.base.metrics import decide
from patchlens.core.base.table import Table
from patchlens.core.data.dataset import Dataset
from patchlens.core.errors import InputError
from patchlens.core.evaluation.running import results_in_order
from patchlens.core.evaluation.splits import hold_out
from patchlens.core.evaluation.trials import (
    REPEATS,
    Failure,
    Samples,
    clone,
    mean_of,
    run_trial,
)
from patchlens.core.settings import SEED
from patchlens.core.text import counted

POINTS = 6
FEWEST_PER_CLASS = 2


@dataclass(frozen=True)
class Point:
    """One method at one training size. The figures are means over the repeats that trained."""

    groups: float
    pictures: float
    repeats: int
    auc: float
    auc_sd: float | None  # over repeats; it leaves out the sampling error of the test set
    balanced_error: float
    operations: float | None  # per picture
    regions: float | None  # per prototype
    fewest_regions: int | None
    most_regions: int | None
    stumps: float | None  # the size of a boosted ensemble


@dataclass(frozen=True, eq=False)
class LearningCurves:
    curves: Mapping[str, tuple[Point, ...]]  # by method, from small to large
    failures: Mapping[str, str]  # by method: how many fits failed, and the first reason
    caption: str
    optimistic: bool
    is_complete: bool

    def table(self) -> Table:
        rows = [(name, *astuple(point)) for name, curve in self.curves.items() for point in curve]
        return Table(("method", *(each.name for each in fields(Point))), rows)


class _Fit(NamedTuple):
    groups: int
    pictures: int
    auc: float
    balanced_error: float
    operations: int | None
    regions: tuple[int, ...]
    stumps: int | None


def learning_curves(
    data: Dataset,
    methods: Mapping[str, Classifier],
    pictures: Sequence[int] | None = None,
    repeats: int = 20,
    seed: int = 0,
    executor: Executor | None = None,
) -> Generator[LearningCurves, None, None]:
    """Train on more and more groups, test on one fixed part, and yield the curves as they grow.

    pictures : about how many to train on at each point, as whole groups; by default six sizes up
        to the whole training part
    """
    REPEATS.check("repeats", repeats)
    split = hold_out(data, seed)
    if len(np.unique(data.labels[split.test])) < 2:
        raise TooFewGroupsError(f"Learning curves need two classes to test on. {split.basis}")
    samples = Samples.of(data, split).prepared(methods.values())
    sizes = group_counts(samples, split, pictures)
    plan = [(repeat, size) for repeat in range(repeats) for size in sizes]
    tasks = [partial(_fit_all, methods, samples, split, seed, *step) for step in plan]
    fits: dict[str, dict[int, list[_Fit]]] = {name: {} for name in methods}
    points: dict[str, dict[int, Point]] = {name: {} for name in methods}
    failed: dict[str, list[str]] = {}
    tested = f"tested on {samples.describe(split.test, 'held-out picture')}: {split.basis}"
    with closing(results_in_order(tasks, "Learning curves", executor)) as results:
        for done, ((_, size), trained) in enumerate(zip(plan, results, strict=True), start=1):
            for name, fit in trained.items():
                if isinstance(fit, Failure):
                    failed.setdefault(name, []).append(fit.reason)
                else:
                    fits[name].setdefault(size, []).append(fit)
                    points[name][size] = _point(fits[name][size])
            whole = done // len(sizes)
            so_far = f"{whole} of {repeats} repeats"
            caption = so_far if whole < repeats else counted(repeats, "repeat")
            yield LearningCurves(
                {name: tuple(own[at] for at in sorted(own)) for name, own in points.items()},
                {
                    name: f"{len(why)} of {done} fits failed: {why[0]}"
                    for name, why in failed.items()
                },
                f"{caption}, {tested}",
                split.optimistic,
                done == len(plan),
            )


def group_counts(samples: Samples, split: Split, pictures: Sequence[int] | None) -> list[int]:
    """How many groups to train on at each point, ascending."""
    codes, groups = samples.codes[split.train], numbered(samples.groups[split.train])
    total = int(groups.max()) + 1
    if pictures is None:
        sizes = np.geomspace(FEWEST_PER_CLASS * len(samples.classes), len(codes), POINTS)
    elif len(pictures) and min(pictures) >= 1:
        sizes = np.array(pictures, dtype=float)
    else:
        raise InputError("pictures must be one or more training sizes, each from 1 up.")
    fewest = _group_order(codes, groups, np.random.default_rng(0))[1]
    counts = np.clip(np.rint(sizes * total / len(codes)), fewest, total)
    return np.unique(counts).astype(int).tolist()


def rows_of_random_groups(
    samples: Samples, split: Split, seed: int, repeat: int, size: int
) -> Ints:
    """`size` random groups, or as many as it takes to have every class.

    Within a repeat, each training set holds the smaller ones.
    """
    codes, groups = samples.codes[split.train], numbered(samples.groups[split.train])
    order, fewest = _group_order(codes, groups, np.random.default_rng([seed, repeat]))
    return split.train[np.isin(groups, order[: max(size, fewest)])]


def _group_order(codes: Ints, groups: Ints, rng: np.random.Generator) -> tuple[Ints, int]:
    """The groups shuffled so that classes grow in step, and how many it takes to have them all."""
    turn = np.ones(groups.max() + 1)
    members = [np.unique(groups[codes == code]) for code in np.unique(codes)]
    tiebreak = rng.permutation(len(turn))
    for own in members:
        queue = own[np.argsort(tiebreak[own])]
        turn[queue] = np.minimum(turn[queue], np.arange(len(queue)) / len(queue))
    return np.lexsort((tiebreak, turn)), int((turn == 0).sum())


def _fit_all(
    methods: Mapping[str, Classifier],
    samples: Samples,
    split: Split,
    seed: int,
    repeat: int,
    size: int,
) -> dict[str, _Fit | Failure]:
    train = rows_of_random_groups(samples, split, seed, repeat, size)
    groups, codes = len(np.unique(samples.groups[train])), samples.codes[split.test]
    fits: dict[str, _Fit | Failure] = {}
    for name, method in methods.items():
        trial = run_trial(_reseeded(method, repeat), samples, train, split.test)
        if isinstance(trial, Failure):
            fits[name] = trial
            continue
        auc = metrics.auc(codes, trial.scores)
        error = metrics.balanced_error(codes, decide(trial.scores))
        counts = trial.operations, trial.regions, trial.stumps
        fits[name] = _Fit(groups, len(train), auc, error, *counts)
    return fits


def _reseeded(method: Classifier, repeat: int) -> Classifier:
    """Each repeat draws its own regions and features, so no curve depends on a single pool."""
    own = method.get_params().get("random_state")
    if not isinstance(own, int):
        return method
    return clone(method, random_state=(own + repeat) % (int(SEED.high) + 1))


def _point(fits: Sequence[_Fit]) -> Point:
    aucs = [fit.auc for fit in fits]
    regions = [count for fit in fits for count in fit.regions]
    return Point(
        groups=float(np.mean([fit.groups for fit in fits])),
        pictures=float(np.mean([fit.pictures for fit in fits])),
        repeats=len(fits),
        auc=float(np.mean(aucs)),
        auc_sd=float(np.std(aucs, ddof=1)) if len(fits) > 1 else None,
        balanced_error=float(np.mean([fit.balanced_error for fit in fits])),
        operations=mean_of(fit.operations for fit in fits),
        regions=mean_of(regions),
        fewest_regions=min(regions, default=None),
        most_regions=max(regions, default=None),
        stumps=mean_of(fit.stumps for fit in fits),
    )
