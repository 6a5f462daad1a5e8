"""Given labels that the other labels speak against."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from patchlens.core.arrays import Floats, Ints, Strings
from patchlens.core.base.metrics import own_margins, softmax
from patchlens.core.labelling.posterior import Posterior, class_balance

# Of the first fit, in which any label may be wrong, and of the second, which distrusts some.
FIRST_NOISE, SECOND_NOISE = 0.3, 0.15
SHARPNESS = 7  # turns scores into the logits of a class
# A label keeps half of its weight in the second fit if another class beats it by this much.
HALF_TRUSTED = 0.15


@dataclass(frozen=True, eq=False)
class Doubts:
    """scores : (N,) in 0..1, higher where a given label is more likely wrong, and 0 without one
    labels : (N,) the class that each labelled picture would get without its own label
    rows : those where that differs from the given label, the most doubtful first
    """

    scores: Floats
    labels: Strings
    rows: Ints

    @classmethod
    def of(cls, vectors: Floats, rows: Ints, classes: Strings, codes: Ints) -> Self:
        """From the labelled `rows` and their `codes`."""
        left_out = _left_out_scores(vectors[rows], codes)
        against = 1 - softmax(SHARPNESS * left_out)[np.arange(len(rows)), codes]
        # The only picture of a class has nothing else to be judged by.
        is_judged = np.bincount(codes)[codes] > 1
        best = np.where(is_judged, left_out.argmax(axis=1), codes)
        scores, labels = np.zeros(len(vectors)), np.zeros(len(vectors), classes.dtype)
        scores[rows], labels[rows] = against * is_judged, classes[best]
        doubtful = rows[best != codes]
        return cls(scores, labels, doubtful[np.argsort(-scores[doubtful], kind="stable")])


def _left_out_scores(vectors: Floats, codes: Ints) -> Floats:
    """(n, classes) from two fits, so that wrong labels do not vouch for each other."""
    each = np.arange(len(codes))
    # Full balance would give a small class's wrong labels, which are many, too much weight.
    weights = np.sqrt(class_balance(codes))
    first = Posterior(vectors, each, codes, weights / FIRST_NOISE).left_out_scores(each)
    trust = (1 + np.tanh(SHARPNESS * (own_margins(first, codes) + HALF_TRUSTED) / 2)) / 2
    return Posterior(vectors, each, codes, trust * weights / SECOND_NOISE).left_out_scores(each)
