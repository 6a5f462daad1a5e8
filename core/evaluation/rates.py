"""Counts such as false alarms and misses, each with its total and its interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from patchlens.core.arrays import Bools, Labels
from patchlens.core.base.folds import numbered
from patchlens.core.evaluation.intervals import Interval, error_interval, range_text


@dataclass(frozen=True)
class Rate:
    """So many of so many held-out pictures, with a 95% interval over whole groups.

    group_size : of the average picture's group. So many pictures are worth one independent one.
    """

    count: int
    total: int
    interval: Interval
    group_size: float = 1.0

    @classmethod
    def of(cls, is_counted: Bools, groups: Labels) -> Self | None:
        """None if there are no pictures."""
        if not (total := len(is_counted)):
            return None
        weights = np.full(total, 1 / total)
        interval = error_interval(is_counted.astype(float), weights, numbered(groups))
        return cls(int(is_counted.sum()), total, interval, group_size(groups))

    @property
    def share(self) -> float:
        return self.count / max(self.total, 1)

    def text(self, noun: str) -> str:
        """Such as "3 of 150 good pictures (2.0%; on new ones expect 0.4% to 5.7%)"."""
        pictures = f"{self.count:,} of {self.total:,} {noun}"
        return f"{pictures} ({self.share:.1%}; on new ones expect {range_text(self.interval)})"


def group_size(groups: Labels) -> float:
    sizes = np.bincount(numbered(groups))
    return float(sizes @ sizes / sizes.sum())
