"""How many of the model's labels are right, judged by a person's labels of a random sample."""

from dataclasses import dataclass
from math import ceil, floor
from typing import Self

import numpy as np

from patchlens.core.arrays import Ints
from patchlens.core.data.dataset import MODEL_LABELLED
from patchlens.core.evaluation.intervals import Interval, error_interval
from patchlens.core.study.study import Study
from patchlens.core.text import counted


@dataclass(frozen=True, eq=False)
class SpotCheck:
    """rows : the drawn pictures, less those that were excluded since
    waiting : those of them that no person has labelled yet
    right : how many got the same label from the person as from the model
    unchecked : how many pictures are still model-labelled
    """

    rows: Ints
    waiting: Ints
    right: int
    unchecked: int

    @classmethod
    def of(cls, study: Study) -> Self:
        drawn, data = study.project.spot_check, study.data
        row_of = {name: row for row, name in enumerate(study.loaded.names)} if drawn else {}
        names = [name for name in drawn if name in row_of and study.is_included(name)]
        rows = np.array([row_of[name] for name in names], int)
        agrees = study.labels[rows] == np.array([drawn[name] for name in names], str)
        is_waiting = data.origins[rows] == MODEL_LABELLED
        right, unchecked = agrees & ~is_waiting, data.is_model_labelled
        return cls(rows, rows[is_waiting], int(right.sum()), int(unchecked.sum()))

    @property
    def interval(self) -> Interval | None:
        """The 95% interval for the share that is right.

        None until all are answered, because the easy pictures may be answered first.
        """
        if len(self.waiting) or not len(self.rows):
            return None
        each = np.arange(len(self.rows))
        is_right = (each < self.right).astype(float)
        return error_interval(is_right, np.full(len(each), 1 / len(each)), each)

    def __str__(self) -> str:
        drawn, unchecked = len(self.rows), self.unchecked
        if len(self.waiting):
            return f"Spot check: {drawn - len(self.waiting):,} of {drawn:,} pictures are answered."
        if (interval := self.interval) is None:
            pictures = counted(unchecked, "picture")
            return f"Model-labelled, and not checked yet: {pictures}." if unchecked else ""
        found = f"Spot check: the model was right on {self.right:,} of {drawn:,} random pictures."
        if not unchecked:
            return found
        low, high = floor(unchecked * interval[0]), ceil(unchecked * interval[1])
        about = round(unchecked * self.right / drawn)
        share = "all or nearly all" if self.right == drawn else f"about {about:,}"
        return (
            f"{found} So {share} of its other {counted(unchecked, 'label')} are right "
            f"(95% interval: {low:,} to {high:,})."
        )
