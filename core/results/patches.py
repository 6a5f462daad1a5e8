"""What shows an SVM on a network's grid: typical pictures, and the patches at one square."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches, evenly
from patchlens.core.progress import track
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.study import Study

# More pictures show no better extremes, and would have to be read again at each click.
MOST_PICTURES = 1500
TYPICAL, TYPICAL_AMONG = 4, 200  # pictures of one class

Square = tuple[int, int]  # row and column on the extractor's grid


class Ranking(NamedTuple):
    """Rows of a study with their contributions, the strongest first."""

    rows: Ints
    contributions: Floats


@dataclass(frozen=True, eq=False)
class SquarePatches:
    """They are read once, and then ranked for any γ and class.

    rows : of the study
    features : (rows, C), less their mean in training
    """

    study: Study
    square: Square
    rows: Ints
    features: Floats

    @classmethod
    def of(cls, study: Study, svm: SmoothSVM, square: Square) -> Self:
        rows = evenly(study.split.train, MOST_PICTURES)
        features = [
            svm.extractor.maps(study.data.batch[rows[part]], svm.mask)[..., *square]
            - svm.mean_[:, *square]
            for part in track(list(batches(len(rows), svm.mean_.size)), "Reading patches")
        ]
        return cls(study, square, rows, np.concatenate(features))

    def ranked(self, svm: SmoothSVM, label: Any, most: int) -> tuple[Ranking, Ranking]:
        """Up to `most` that speak for `label`, and as many that speak against it."""
        output, sign = svm.output_for(label)
        contributions = sign * self.features @ svm.coef_[output][:, *self.square]

        def side(strengths: Floats) -> Ranking:
            order = np.argsort(-strengths, kind="stable")[:most]
            order = order[strengths[order] > 0]
            return Ranking(self.rows[order], contributions[order])

        return side(contributions), side(-contributions)


def typical_rows(study: Study, svm: SmoothSVM, label: Any) -> list[int]:
    """The class's training pictures that lie nearest to its mean features, the same at every γ.

    Each group gives one before any gives a second, since its pictures may be near-copies.
    """
    data, train = study.data, study.split.train
    rows = evenly(train[data.labels[train] == label], TYPICAL_AMONG)
    features = svm.extractor.maps(data.batch[rows], svm.mask).mean(axis=(2, 3))
    rows = rows[np.linalg.norm(features - features.mean(axis=0), axis=1).argsort(kind="stable")]
    _, firsts = np.unique(data.groups[rows], return_index=True)
    return np.append(rows[np.sort(firsts)], np.delete(rows, firsts))[:TYPICAL].tolist()


def strongest_square(svm: SmoothSVM, label: Any) -> Square:
    """The one that adds most to the gap between `label` and the other classes."""
    gaps = svm.gaps(label)
    return divmod(int(gaps.argmax()), gaps.shape[1])
