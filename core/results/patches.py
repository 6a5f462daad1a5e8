"""The training patches at one cell of an SVM's grid, by what they add to a class's score."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches, evenly
from patchlens.core.progress import track
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.study import Study

# More pictures show no better extremes, and would have to be read again at each click.
MOST_PICTURES = 1500

Cell = tuple[int, int]  # row and column on the extractor's grid


class Ranking(NamedTuple):
    """Rows of a study with their contributions, the strongest first."""

    rows: Ints
    contributions: Floats


@dataclass(frozen=True, eq=False)
class CellPatches:
    """They are read once, and then ranked for any γ and class.

    rows : of the study
    features : (rows, C), less their mean in training
    """

    study: Study
    cell: Cell
    rows: Ints
    features: Floats

    @classmethod
    def of(cls, study: Study, svm: SmoothSVM, cell: Cell) -> Self:
        rows = evenly(study.split.train, MOST_PICTURES)
        features = [
            svm.extractor.maps(study.data.batch[rows[part]], svm.mask)[..., *cell]
            - svm.mean_[:, *cell]
            for part in track(list(batches(len(rows), svm.mean_.size)), "Reading patches")
        ]
        return cls(study, cell, rows, np.concatenate(features))

    def ranked(self, svm: SmoothSVM, label: Any, most: int) -> tuple[Ranking, Ranking]:
        """Up to `most` that speak for `label`, and as many that speak against it."""
        output, sign = svm.output_for(label)
        contributions = sign * self.features @ svm.coef_[output][:, *self.cell]

        def side(strengths: Floats) -> Ranking:
            order = np.argsort(-strengths, kind="stable")[:most]
            order = order[strengths[order] > 0]
            return Ranking(self.rows[order], contributions[order])

        return side(contributions), side(-contributions)


def strongest_cell(svm: SmoothSVM, label: Any) -> Cell:
    """The one that adds most to the gap between `label` and the other classes."""
    gaps = svm.gaps(label)
    return divmod(int(gaps.argmax()), gaps.shape[1])
