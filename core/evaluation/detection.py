"""What an inspector asks of a model: its false alarms, its misses, and where it points."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from patchlens.core.evaluation.intervals import Interval
from patchlens.core.evaluation.measurement import Measurement
from patchlens.core.evaluation.promise import Promise
from patchlens.core.evaluation.rates import Rate


@dataclass(frozen=True)
class Detection:
    """The counts at one threshold. One that no held-out picture can give is None.

    good, defect : the two classes
    peaks : of the defects with a true mask, those whose peak lies on it
    promise : what the threshold was set by, if by any
    """

    good: str
    defect: str
    false_alarms: Rate | None
    misses: Rate | None
    auc: float | None = None
    auc_interval: Interval | None = None
    peaks: Rate | None = None
    promise: Promise | None = None

    @classmethod
    def of(
        cls, measurement: Measurement, threshold: float = 0.0, promise: Promise | None = None
    ) -> Self:
        """The defect is that of the promise, or else the second class."""
        held_out = measurement.held_out
        names = held_out.classes.astype(str).tolist()
        defect = names.index(promise.among(names).defect) if promise else 1
        return cls(
            names[1 - defect],
            names[defect],
            held_out.mistakes_in(1 - defect, threshold),
            held_out.mistakes_in(defect, threshold),
            measurement.auc,
            measurement.auc_interval,
            measurement.peaks,
            promise,
        )

    @property
    def _promised(self) -> Rate | None:
        """The count that the promise is about."""
        return self.misses if self.promise and self.promise.catch else self.false_alarms

    @property
    def pictures_needed(self) -> int | None:
        """How many held-out pictures the promise takes, if there are fewer than that."""
        if not (self.promise and (rate := self._promised)):
            return None
        needed = self.promise.pictures_needed(rate.group_size)
        return needed if needed > rate.total else None

    @property
    def summary(self) -> str:
        """In a few words."""
        rates = {"false alarms": self.false_alarms, "misses": self.misses}
        return ", ".join(f"{noun} {r.count:,} of {r.total:,}" for noun, r in rates.items() if r)

    def sentences(self) -> list[str]:
        return [self.counts_text, *self.remarks()]

    def remarks(self) -> list[str]:
        """All but the counts."""
        return [each for each in (self.promise_text, self._ranking_text, self._peaks_text) if each]

    @property
    def counts_text(self) -> str:
        alarms = "No good picture was held out, so nothing is known of false alarms."
        misses = "No defect was held out, so nothing is known of misses."
        if self.false_alarms:
            alarms = f"False alarms: {self.false_alarms.text(f'pictures of {self.good!r}')}."
        if self.misses:
            misses = f"Misses: {self.misses.text(f'pictures of {self.defect!r}')}."
        return f"{alarms} {misses}"

    @property
    def promise_text(self) -> str:
        if not (self.promise and (rate := self._promised)):
            return ""
        if (needed := self.pictures_needed) is None:
            return f"The threshold is set to {self.promise}, on average over new pictures."
        label = self.defect if self.promise.catch else self.good
        groups = f", from {self.promise.pictures_needed(1):,} groups" if rate.group_size > 1 else ""
        return (
            f"Too few pictures for the promise to {self.promise}: it takes {needed:,} held-out "
            f"pictures of {label!r}{groups}, and there are {rate.total:,}. "
            "The threshold is set so that none of these is wrong."
        )

    @property
    def _ranking_text(self) -> str:
        if self.auc is None or self.auc_interval is None:
            return ""
        low, high = self.auc_interval
        return f"AUROC: {self.auc:.3f} (likely {low:.3f} to {high:.3f})."

    @property
    def _peaks_text(self) -> str:
        if self.peaks is None:
            return ""
        return f"The peak lies on the defect in {self.peaks.text('marked pictures')}."

    def numbers(self) -> dict[str, Any]:
        """Plain values for JSON. A balanced error would claim something about misses."""
        rates = {"false_alarms": self.false_alarms, "misses": self.misses, "peaks": self.peaks}
        numbers = asdict(self) | {"pictures_needed": self.pictures_needed}
        numbers |= {name: asdict(r) | {"share": r.share} for name, r in rates.items() if r}
        if self.auc is None:
            numbers |= {"balanced_error": None, "interval": None}
        return numbers
