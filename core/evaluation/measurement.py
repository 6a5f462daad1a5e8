"""What one method's held-out scores show, and whether two methods differ."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from patchlens.core.arrays import Floats, Ints, Labels
from patchlens.core.base import metrics
from patchlens.core.base.folds import numbered
from patchlens.core.base.metrics import decide
from patchlens.core.base.scheme import Caveat, Scheme
from patchlens.core.base.table import Table
from patchlens.core.errors import InputError
from patchlens.core.evaluation.intervals import (
    Interval,
    auc_interval,
    difference_interval,
    error_interval,
    range_text,
)
from patchlens.core.evaluation.rates import Rate
from patchlens.core.text import counted


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Scores of pictures that the model did not train on."""

    classes: Labels
    rows: Ints  # (N,): where the pictures are in the Dataset
    codes: Ints  # (N,): true classes
    scores: Floats  # as from `decision_function`, with the decision at 0
    groups: Ints  # (N,), numbered from 0

    @property
    def caption(self) -> str:
        text = f"{counted(len(self.codes), 'held-out picture')} in "
        text += counted(int(self.groups.max()) + 1, "group")
        tested = len(np.unique(self.codes))
        if tested < len(self.classes):
            text += f" ({tested} of {len(self.classes)} classes)"
        return text

    def mistakes_in(self, code: int, threshold: float = 0.0) -> Rate | None:
        """How many pictures of a class are decided wrongly; None if none was held out."""
        is_own = self.codes == code
        return Rate.of(decide(self.scores[is_own], threshold) != code, self.groups[is_own])


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """The predicted class of each held-out picture, at one threshold."""

    held_out: HeldOut
    decided: Ints  # (N,)

    @cached_property
    def confusion(self) -> Ints:
        """A row per true class, a column per decision."""
        return metrics.confusion(self.held_out.codes, self.decided, len(self.held_out.classes))

    @cached_property
    def balanced_error(self) -> float:
        return metrics.balanced_error(self.held_out.codes, self.decided)

    @property
    def mistakes(self) -> Ints:
        """Rows of the Dataset."""
        return self.held_out.rows[self.held_out.codes != self.decided]

    def rows_in(self, true: int, decided: int) -> Ints:
        """The rows of the Dataset behind one cell of `confusion`."""
        return self.held_out.rows[(self.held_out.codes == true) & (self.decided == decided)]

    def cell_of(self, row: int) -> tuple[int, int] | None:
        """The cell of `confusion` that holds a row of the Dataset, if that row was tested."""
        found = np.flatnonzero(self.held_out.rows == row)
        if not len(found):
            return None
        return int(self.held_out.codes[found[0]]), int(self.decided[found[0]])

    def rates(self, code: int) -> tuple[float, float]:
        """The false and true positive rates of a class that has an ROC."""
        predicted, sizes = self.confusion[:, code], self.confusion.sum(axis=1)
        false_rate = (predicted.sum() - predicted[code]) / (sizes.sum() - sizes[code])
        return float(false_rate), float(predicted[code] / sizes[code])

    def confusion_table(self) -> Table:
        names = self.held_out.classes.tolist()
        rows = [(name, *row) for name, row in zip(names, self.confusion.tolist(), strict=True)]
        return Table(("true class", *names), rows)

    @property
    def caption(self) -> str:
        return f"{self.balanced_error:.1%} on {self.held_out.caption}; {Caveat('threshold').text()}"


@dataclass(frozen=True, eq=False)
class Measurement(OperatingPoint):
    """The model's own decisions, with 95% intervals."""

    interval: Interval
    auc: float | None  # None when only one class was tested
    auc_interval: Interval | None
    pictures: int
    groups: int
    scheme: Scheme  # the split's, with the caveats of this result
    peaks: Rate | None = None  # the defects with a true mask whose peak lies on it

    @property
    def basis(self) -> str:
        return str(self.scheme)

    def with_caveats(self, *caveats: Caveat | None) -> Self:
        return replace(self, scheme=self.scheme.with_caveats(*caveats))

    @property
    def caption(self) -> str:
        return f"{self.error_text} on {self.held_out.caption}"

    @property
    def error_text(self) -> str:
        return f"{self.balanced_error:.1%} (likely {range_text(self.interval)})"

    def roc(self, code: int) -> metrics.Roc | None:
        """One class against the rest, or None if either was not tested."""
        is_target = self.held_out.codes == code
        if is_target.all() or not is_target.any():
            return None
        return metrics.roc(is_target, metrics.margin(self.held_out.scores, code))

    def at_threshold(self, code: int, threshold: float) -> OperatingPoint:
        """The decisions at one of the thresholds of `roc(code)`. The model's own is 0."""
        decided = metrics.decide_at(self.held_out.scores, code, threshold)
        return OperatingPoint(self.held_out, decided)

    def numbers(self) -> dict[str, Any]:
        """Plain values for JSON."""
        names = "balanced_error", "interval", "auc", "auc_interval", "pictures", "groups", "basis"
        return {name: getattr(self, name) for name in names} | {
            "classes": self.held_out.classes.tolist(),
            "confusion": self.confusion.tolist(),
            "caveats": [asdict(caveat) for caveat in self.scheme.caveats],
        }


@dataclass(frozen=True)
class Difference:
    """The first method's balanced error less the second's, on the same pictures."""

    value: float
    interval: Interval

    def __neg__(self) -> "Difference":
        return Difference(-self.value, (-self.interval[1], -self.interval[0]))

    @property
    def is_clear(self) -> bool:
        return self.interval[0] > 0 or self.interval[1] < 0

    @property
    def verdict(self) -> str:
        if not self.is_clear:
            return "no clear difference"
        return "worse" if self.value > 0 else "better"

    @property
    def caption(self) -> str:
        if not self.is_clear:
            return self.verdict
        low, high = sorted(abs(100 * each) for each in self.interval)
        size = f"{abs(100 * self.value):.1f} points (likely {low:.1f} to {high:.1f})"
        return f"{self.verdict} by {size}"


def measure(
    classes: Labels,
    codes: Ints,
    scores: Floats,
    groups: Labels | None,
    scheme: Scheme,
    rows: Ints | None = None,
) -> Measurement:
    """Measure held-out `scores`. `rows` says where the pictures are in their Dataset."""
    if not len(codes):
        raise InputError(f"There are no held-out pictures to measure on. {scheme}")
    if not np.isfinite(scores).all():
        raise InputError("The method gave scores that are not numbers. Try another method.")
    each = np.arange(len(codes))
    units = each if groups is None else numbered(groups)
    held_out = HeldOut(np.asarray(classes), each if rows is None else rows, codes, scores, units)
    decided, weights = decide(scores), metrics.balanced_weights(codes)
    area = area_interval = None
    if len(np.unique(codes)) > 1:
        area, influence = metrics.auc_with_influence(codes, scores)
        area_interval = auc_interval(area, influence, weights, units)
    interval = error_interval((decided != codes).astype(float), weights, units)
    # The best guess always predicts one of the tested classes.
    chance = 1 - 1 / (len(classes) if area is None else len(np.unique(codes)))
    is_one_sided = area is None and len(classes) == 2  # guessing says nothing of false alarms
    if interval[1] >= chance and not is_one_sided:
        scheme = scheme.with_caveats(Caveat("chance", value=chance))
    return Measurement(
        held_out,
        decided,
        interval=interval,
        auc=area,
        auc_interval=area_interval,
        pictures=len(codes),
        groups=int(units.max()) + 1,
        scheme=scheme,
    )


def difference(first: Measurement, second: Measurement) -> Difference:
    """The paired difference of two measurements of the same pictures."""
    codes, groups = first.held_out.codes, first.held_out.groups
    extra = (first.decided != codes).astype(float) - (second.decided != codes)
    interval = difference_interval(extra, metrics.balanced_weights(codes), groups)
    return Difference(first.balanced_error - second.balanced_error, interval)
