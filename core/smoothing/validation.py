"""Which pictures are left out in turn, and how they then score."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Labels
from patchlens.core.base.folds import (
    Split,
    TooFewGroupsError,
    folds,
    gamma_caveat,
    units_to_leave_out,
)
from patchlens.core.base.metrics import balanced_error, decide
from patchlens.core.base.scheme import Caveat, Scheme
from patchlens.core.base.training_set import TrainingSet

FOLDS = 5
MOST_LEFT_OUT = 100  # groups in turn; with more, five folds give nearly the same error
# Each group is left out in turn only if the groups times the pictures are at most this many.
MOST_TRAINED = 30_000


@dataclass(frozen=True, eq=False)
class Validation:
    """How pictures score when they are left out of training, at each γ."""

    gammas: Floats
    errors: Floats  # balanced; that of guessing if nothing could be left out
    scores: Floats  # (gammas, N) with two classes, otherwise (gammas, N, classes)
    scheme: Scheme
    tested: Bools  # (N,): false, with scores of 0, for pictures that are never left out

    @property
    def description(self) -> str:
        return str(self.scheme)

    @property
    def optimistic(self) -> bool:
        return self.scheme.optimistic


@dataclass(frozen=True, eq=False)
class Folds:
    """The pictures that are left out in turn."""

    left_out: Bools  # (folds, N); a picture is left out once at most
    scheme: Scheme

    @classmethod
    def leave_one_out(cls, labels: Labels, groups: Labels | None) -> Self:
        """Each group in turn, or grouped folds where that would take too long."""
        classes, codes = np.unique(labels, return_inverse=True)
        units, caveat = units_to_leave_out(classes, codes, groups)
        can_leave_out = np.bincount(codes)[codes] > 1
        turns = np.unique(units[can_leave_out])
        too_many = len(turns) > MOST_LEFT_OUT or len(turns) * len(codes) > MOST_TRAINED
        if too_many and len(turns) > FOLDS:
            return cls.in_folds(labels, groups)
        if len(np.unique(codes[can_leave_out])) < 2:
            return cls._nothing(labels)
        are_single = len(turns) == can_leave_out.sum()
        scheme = Scheme("leave-one-out", () if are_single else ("given",), len(turns))
        scheme = scheme.with_caveats(caveat)
        if not can_leave_out.all():
            scheme = scheme.with_caveats(Caveat("only_picture"))
        return cls((units == turns[:, None]) & can_leave_out, scheme)

    @classmethod
    def in_folds(cls, labels: Labels, groups: Labels | None) -> Self:
        try:
            return cls.of(folds(labels, groups, FOLDS), len(labels))
        except TooFewGroupsError:
            return cls._nothing(labels)

    @classmethod
    def of(cls, splits: list[Split], count: int) -> Self:
        left_out = np.array([np.isin(np.arange(count), split.test) for split in splits])
        return cls(left_out, splits[0].scheme)

    @classmethod
    def _nothing(cls, labels: Labels) -> Self:
        reason = Caveat.about("few_pictures", np.unique(labels))
        return cls(np.zeros((0, len(labels)), bool), Scheme("none", caveats=(reason,)))

    def validation(self, training: TrainingSet, gammas: list[float], scores: Floats) -> Validation:
        """The errors, from the `scores` that each picture got when it was left out."""
        tested, codes, scheme = self.left_out.sum(axis=0) > 0, training.codes, self.scheme
        errors = np.full(len(gammas), 1 - 1 / len(training.classes))
        if tested.any():
            errors[:] = [balanced_error(codes[tested], decide(each[tested])) for each in scores]
            if training.groups is not None:
                scheme = scheme.with_caveats(gamma_caveat(codes, training.groups))
        return Validation(np.array(gammas), errors, scores, scheme, tested)
