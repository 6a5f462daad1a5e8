"""Which pictures to ask about next."""

import numpy as np

from patchlens.core.arrays import Floats, Ints
from patchlens.core.base.metrics import lead
from patchlens.core.labelling.posterior import NOISE, Posterior

# Questions come from a shortlist, so that choosing them takes no longer in a large set.
SHORTLIST = 900
# A picture's doubt falls by a factor of e for each such lead of its best class over the next.
DOUBT_SCALE = 0.2
# One question in so many goes to the least known picture, to find classes that have no name yet.
EXPLORING = 6
LEADING_AXES = 64  # are enough to shortlist the least known pictures


def choose_questions(
    posterior: Posterior, eligible: Ints, count: int, rng: np.random.Generator
) -> Ints:
    """Up to `count` of the `eligible` rows, the most useful first.

    Each is the picture whose label would most reduce the variance of the doubtful pictures'
    scores, given the questions before it (V-optimal design). That does not depend on the answers.
    With no labels all pictures are doubtful, so the first questions are typical and varied.
    """
    doubt = np.exp(-lead(posterior.scores[eligible]) / DOUBT_SCALE)
    listed = _shortlist(doubt, _rough_variances(posterior, eligible), max(SHORTLIST, count), rng)
    rows, doubt = eligible[listed], doubt[listed].astype(np.float32)
    covariance = posterior.between(rows)
    chosen: list[int] = []
    for number in range(len(posterior.rows), len(posterior.rows) + min(count, len(rows))):
        variances = covariance.diagonal() + np.float32(NOISE)
        if number % EXPLORING == EXPLORING - 1:
            gains = variances.copy()
        else:
            gains = covariance**2 @ doubt / variances
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        doubt[best] = 0
        covariance -= np.outer(covariance[best], covariance[best] / variances[best])
    return rows[chosen]


def _rough_variances(posterior: Posterior, rows: Ints) -> Floats:
    """(rows,): the variance of each one's scores, which is high far from all labelled pictures."""
    vectors = posterior.vectors[rows, :LEADING_AXES]
    covariance = posterior.covariance[:LEADING_AXES, :LEADING_AXES].astype(np.float32)
    return np.vecdot(np.dot(vectors, covariance), vectors)


def _shortlist(doubt: Floats, variance: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Indices: the most doubtful, the least known and random ones, a third each."""
    orders = [
        np.argsort(-doubt + 1e-9 * rng.random(len(doubt))),
        np.argsort(-variance),
        rng.permutation(len(doubt)),
    ]
    in_turn = np.stack(orders, axis=1)[:size].ravel()
    _, firsts = np.unique(in_turn, return_index=True)
    return in_turn[np.sort(firsts)[:size]]
