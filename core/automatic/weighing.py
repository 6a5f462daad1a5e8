"""Weighs the candidates by their priors and by their scores on held-out pictures.

Each option has a cost, its negative log prior, and validation gives it a log likelihood that
grows with the number of independent pictures. With few pictures the prior decides, and with many
the validation does.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Floats, Ints, Labels
from patchlens.core.base.metrics import balanced_weights, own_margins, soft_errors

LIKELIHOOD_PER_PICTURE = 3.0
# Added to each error rate: when nearly all pictures are right, wider margins are weak evidence.
ERROR_FLOOR = 0.02
STEPS = 8  # mixtures are tried in eighths
SMALLEST_FRACTION = 0.07  # a smaller member would take time and hardly change a decision


@dataclass(frozen=True, eq=False)
class Posterior:
    """Weighs options by their scores for the same held-out pictures, shaped (options, N, ...)."""

    codes: Ints  # (N,)
    independent: float  # the effective sample size

    @classmethod
    def of(cls, codes: Ints, groups: Labels) -> Self:
        pictures = 1 / (balanced_weights(codes) ** 2).sum()
        # Pictures in a group are correlated, so take the geometric mean of pictures and groups.
        return cls(codes, np.sqrt(pictures * min(len(np.unique(groups)), pictures)))

    def best(self, scores: Floats, costs: ArrayLike) -> int:
        return int(np.argmax(self._log_likelihood(scores) - np.asarray(costs)))

    def mixture(self, scores: Floats, costs: ArrayLike) -> Floats:
        """(options,), summing to 1: the posterior mean of all mixtures, without very small parts.

        The scores must have one `score_scale`. A mixture costs the mean of its parts' costs.
        """
        parts = list(combinations_with_replacement(range(len(scores)), STEPS))
        mixtures = np.eye(len(scores))[parts].mean(axis=1)
        logs = self._log_likelihood(np.tensordot(each, scores, 1) for each in mixtures)
        logs -= mixtures @ np.asarray(costs)
        fractions = np.average(mixtures, axis=0, weights=np.exp(logs - logs.max()))
        fractions[fractions < SMALLEST_FRACTION] = 0
        return fractions / fractions.sum()

    def dominates(self, one: Floats, other: Floats) -> bool:
        """Whether one SVM's worst likely margin is far above another's mean margin.

        This needs few pictures. Four right answers may be luck, but four full margins are not.
        """
        # Scores on the margin are +1 and −1, so a full margin is 2.
        ours, theirs = (own_margins(scores, self.codes) / 2 for scores in (one, other))
        return bool(ours.mean() - 3 * ours.std() > max(0.5, 2 * theirs.mean()))

    def _log_likelihood(self, scores: Iterable[Floats]) -> Floats:
        errors = np.array([soft_errors(each, self.codes) for each in scores])
        # The square root of an error rate is about equally uncertain at every small rate.
        roots = np.sqrt(errors @ balanced_weights(self.codes) + ERROR_FLOOR)
        return -LIKELIHOOD_PER_PICTURE * self.independent * roots


def score_scale(scores: Floats) -> float:
    """The usual size of the differences between the classes' scores, from `decision_function`."""
    return float(np.sqrt(np.mean(scores**2 if scores.ndim == 1 else scores.var(axis=1))))
