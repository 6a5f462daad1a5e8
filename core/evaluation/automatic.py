"""Features, method and γ, chosen and combined by validation inside the training set."""

from contextlib import suppress
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Ints, Labels, evenly
from patchlens.core.classifier import Classifier, learned
from patchlens.core.data.copies import near_copy_groups
from patchlens.core.errors import InputError
from patchlens.core.evaluation.candidates import Candidate, Member, candidates
from patchlens.core.evaluation.weighing import Judge, spread
from patchlens.core.folds import TooFewGroupsError, folds
from patchlens.core.pictures import with_provenance
from patchlens.core.progress import track
from patchlens.core.settings import SEED
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.training_set import TrainingSet

FOLDS = 3
# Validation takes about this many pictures at most. The chosen models train on all.
VALIDATED_PICTURES = 1500
VALIDATED_PIXELS = VALIDATED_PICTURES * 64 * 64
# Scores this small are rounding: the model has learned nothing.
SILENT = 1e-4


class _Trial(NamedTuple):
    model: Member
    cost: float
    scores: Floats  # of the held-out pictures


class _Pick(NamedTuple):
    model: Member
    weight: float
    share: float


@dataclass(eq=False)
class AutoClassifier(Classifier):
    """A weighted sum of up to three ordinary models, each of which can be shown by itself.

    members_ : the trained models, the most important first
    weights_ : the score is the sum of the members' scores times these
    shares_ : each member's say in the decision: its weight, allowing for the size of its scores
    summary_ : what was chosen, and on what grounds
    """

    random_state: int = SEED.field(0)

    members_: tuple[Classifier, ...] = learned()
    weights_: Floats = learned()
    shares_: Floats = learned()
    summary_: str = learned()

    @property
    def sees_brightness(self) -> bool:
        return any(each.sees_brightness for each in self.members_)

    def _fit(self, training: TrainingSet) -> None:
        options = candidates(training, self.mask, self.random_state)
        picks, grounds = self._validated(options, training)
        if not picks:
            picks = [_Pick(each.usual(), each.blind_share, each.blind_share) for each in options]
            grounds = ", as the pictures are too few or too alike to validate"
        picks = _trained([pick for pick in picks if pick.share], training)
        members, weights, shares = zip(*sorted(picks, key=lambda p: -p.share), strict=True)
        self.members_ = members
        self.weights_ = np.divide(weights, sum(weights))
        self.shares_ = np.divide(shares, sum(shares))
        choice = _described(members, self.shares_)
        self.summary_ = f"Chose {choice}, from what usually works{grounds}."

    def _validated(
        self, options: list[Candidate], training: TrainingSet
    ) -> tuple[list[_Pick], str]:
        """The mixture that held-out pictures speak for, or nothing, and a phrase on the grounds."""
        pictures, codes, groups = self._sample(training)
        try:
            splits = folds(training.classes[codes], groups, FOLDS, self.random_state)
        except TooFewGroupsError:
            return [], ""
        tested = np.concatenate([split.test for split in splits])
        judge = Judge.of(codes[tested], groups[tested])
        trials = []
        for option in track(options, "Trying settings"):
            # A model may not suit these pictures: they have no edges, say, or no room for a region.
            with suppress(InputError):
                parts = [
                    option.scores(pictures[split.train], codes[split.train], pictures[split.test])
                    for split in splits
                ]
                held_out = np.concatenate(parts, axis=1)
                best = judge.best(held_out, option.gamma_costs)
                if spread(held_out[best]) > SILENT:
                    trials.append(_Trial(option.at(best), option.cost, held_out[best]))
        if not trials:
            return [], ""
        basis = splits[0].basis
        if training.groups is None:
            basis = basis.replace("whole groups", "blocks in row order, near copies kept together")
        return _mixed(trials, judge), f" and {len(tested):,} pictures tested in {basis}"

    def _sample(self, training: TrainingSet) -> tuple[Floats, Ints, Labels]:
        """The pictures, codes and groups to validate on."""
        count = min(VALIDATED_PICTURES, VALIDATED_PIXELS // prod(training.shape))
        each = max(count // len(training.classes), FOLDS)
        by_class = (np.flatnonzero(training.codes == code) for code in range(len(training.classes)))
        rows = np.sort(np.concatenate([evenly(own, each) for own in by_class]))
        pictures = training.pictures[rows]
        if self.mask is not None:
            pictures[:, np.asarray(self.mask)] = 0
        groups = near_copy_groups(pictures) if training.groups is None else training.groups[rows]
        return with_provenance(pictures), training.codes[rows], groups

    def _scores(self, pictures: Floats) -> Floats:
        scores = [each._scores(pictures) for each in self.members_]
        return np.tensordot(self.weights_, scores, 1)

    def _evidence(self, picture: Floats, output: int) -> tuple[Floats, float]:
        maps, bases = zip(*(each._evidence(picture, output) for each in self.members_), strict=True)
        return np.tensordot(self.weights_, maps, 1), float(self.weights_ @ bases)


def _mixed(trials: list[_Trial], judge: Judge) -> list[_Pick]:
    svms = [trial for trial in trials if isinstance(trial.model, SmoothSVM)]
    if len(svms) == 2:
        for one, other in svms, svms[::-1]:
            if judge.outclasses(one.scores, other.scores):
                return [_Pick(one.model, 1, 1)]
    spreads = np.array([spread(trial.scores) for trial in trials])
    levelled = np.array([trial.scores / size for trial, size in zip(trials, spreads, strict=True)])
    shares = judge.mixture(levelled, [trial.cost for trial in trials])
    return list(map(_Pick, [trial.model for trial in trials], shares / spreads, shares))


def _trained(picks: list[_Pick], training: TrainingSet) -> list[_Pick]:
    """Those whose models can be trained. If none can, the last one's reason is raised."""
    trained = []
    for pick in track(picks, "Training the choice"):
        try:
            pick.model.fit_to(training)
            trained.append(pick)
        except InputError:
            if pick is picks[-1] and not trained:
                raise
    return trained


def _described(models: tuple[Member, ...], shares: Floats) -> str:
    phrases = [
        f"an SVM on {model.extractor.title} at γ = {model.gamma_:g}"
        if isinstance(model, SmoothSVM)
        else f"a trainable similarity on {model.extractor.title}"
        for model in models
    ]
    if len(phrases) == 1:
        return phrases[0]
    *first, last = (
        f"{phrase} ({share:.0%})" for phrase, share in zip(phrases, shares, strict=True)
    )
    return f"{', '.join(first)} and {last}"
