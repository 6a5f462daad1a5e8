"""The grouped folds that all candidates are tested on, and the choice of a symmetry by them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import prod
from typing import Self

import numpy as np

from patchlens.core.arrays import Floats, Ints, Labels, blanked, evenly
from patchlens.core.automatic.candidates import Candidate
from patchlens.core.automatic.weighing import Posterior
from patchlens.core.base.folds import Split, folds
from patchlens.core.base.metrics import balanced_weights, soft_errors
from patchlens.core.base.scheme import Scheme
from patchlens.core.base.symmetry import Copies, turned_views
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.data.groups.copies import near_copy_groups

FOLDS = 3
# Validation takes about this many pictures at most. The chosen estimators train on all.
VALIDATED_PICTURES = 1500
VALIDATED_PIXELS = VALIDATED_PICTURES * 64 * 64
# Pictures have an up if turning this many of them raises their soft error by more than this.
TURNED_PICTURES, TURNING_LOSS = 100, 0.15


@dataclass(frozen=True, eq=False)
class CandidateFolds:
    rows: Ints  # of the training set; the splits index these
    splits: list[Split]
    scheme: Scheme
    posterior: Posterior
    groups: Labels  # of the tested pictures
    _scores: dict[Candidate, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, candidate: Candidate, seed: int) -> Self:
        """For the pictures of this candidate, which should be the smallest that any sees."""
        training, mask = candidate.training, candidate.estimator.mask
        count = min(VALIDATED_PICTURES, VALIDATED_PIXELS // prod(training.shape))
        each = max(count // len(training.classes), FOLDS)
        by_class = (np.flatnonzero(training.codes == code) for code in range(len(training.classes)))
        rows = np.sort(np.concatenate([evenly(own, each) for own in by_class]))
        if training.groups is None:
            groups = near_copy_groups(blanked(training.pictures.pixels[rows], mask))
        else:
            groups = training.groups[rows]
        splits = folds(training.labels[rows], groups, FOLDS, seed)
        # With very many classes, even a few pictures of each are too many to test in every fold.
        splits = splits[: max(1, FOLDS * count // len(rows))]
        tested = np.concatenate([split.test for split in splits])
        scheme = replace(splits[0].scheme, folds=len(splits))
        if training.groups is None:
            scheme = replace(scheme, group_sources=("copies",))
        posterior = Posterior.of(training.codes[rows[tested]], groups[tested])
        return cls(rows, splits, scheme, posterior, groups[tested])

    def scores(self, candidate: Candidate) -> Floats:
        """(options, tested, ...): the scores of each split's test part in turn, at each γ."""
        if candidate not in self._scores:
            parts = [
                candidate.scorer(known)(unseen.pictures)
                for known, unseen in self._parts(candidate.prepared(self.rows))
            ]
            self._scores[candidate] = np.concatenate(parts, axis=1)
        return self._scores[candidate]

    def with_best_symmetry(self, judge: Candidate) -> Candidate:
        """`judge`, or its form that trains on copies if that does better.

        Only one symmetry is tried, so that no passes are spent on copies that cannot help.
        """
        symmetric = judge.with_symmetry("mirror" if self._has_an_up(judge) else "all")
        both = np.array([self.scores(each)[judge.default_option] for each in (judge, symmetric)])
        return symmetric if self.posterior.best(both, (0, judge.symmetry_cost)) else judge

    def _has_an_up(self, judge: Candidate) -> bool:
        """Whether held-out pictures are much harder to decide once they are turned."""
        training, mask = judge.prepared(self.rows), judge.estimator.mask
        views, upright, scores, codes = turned_views(training.shape), [], [], []
        turned = Copies.of(training.pictures, training.codes, views, mask, TURNED_PICTURES)
        for known, unseen in self._parts(replace(training, copies=turned)):
            scorer = judge.scorer(known)
            upright.append(scorer(unseen.pictures))
            if unseen.copies and len(unseen.copies.origins):
                scores.append(scorer(unseen.copies.pictures)[judge.default_option])
                codes.append(unseen.codes[unseen.copies.origins])
        self._scores[judge] = np.concatenate(upright, axis=1)  # saves fitting it again
        if not scores:
            return True
        usual = _soft_error(self.scores(judge)[judge.default_option], self.posterior.codes)
        return _soft_error(np.concatenate(scores), np.concatenate(codes)) > usual + TURNING_LOSS

    def _parts(self, training: TrainingSet) -> Iterator[tuple[TrainingSet, TrainingSet]]:
        return ((training.subset(each.train), training.subset(each.test)) for each in self.splits)


def _soft_error(scores: Floats, codes: Ints) -> float:
    return float(soft_errors(scores, codes) @ balanced_weights(codes))
