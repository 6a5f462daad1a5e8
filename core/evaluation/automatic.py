"""Features, method and γ, chosen and combined by validation inside the training set."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Ints, Labels
from patchlens.core.classifier import Classifier, learned
from patchlens.core.data.copies import near_copy_groups
from patchlens.core.errors import InputError
from patchlens.core.evaluation.candidates import Candidate, Member, candidates
from patchlens.core.evaluation.splits import TooFewGroupsError, folds
from patchlens.core.evaluation.weighing import Judge, spread
from patchlens.core.progress import track
from patchlens.core.settings import SEED
from patchlens.core.similarity.prototypes import evenly
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.training_set import TrainingSet

FOLDS = 3
# Validation takes about this many pictures at most. The chosen models train on all.
VALIDATED_PICTURES = 1500
FEATURE_NAMES = {"pixels": "grey pixels", "color": "colour", "edges": "edges"}


class _Pick(NamedTuple):
    model: Member
    share: float
    spread: float = 1.0  # of its scores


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

    def _fit(self, training: TrainingSet) -> None:
        options = candidates(training, self.mask, self.random_state)
        picks, grounds = self._validated(options, training)
        if not picks:
            picks = [
                _Pick(each.at(int(np.argmin(each.gamma_costs))), each.blind_share)
                for each in options
            ]
            grounds = (
                "from what usually works, as the pictures are too few or too alike to validate"
            )
        picks = _trained([pick for pick in picks if pick.share], training)
        picks.sort(key=lambda pick: -pick.share)
        shares = np.array([pick.share for pick in picks])
        weights = shares / [pick.spread for pick in picks]
        self.members_ = tuple(pick.model for pick in picks)
        self.shares_, self.weights_ = shares / shares.sum(), weights / weights.sum()
        self.summary_ = (
            f"Chose {_described([pick.model for pick in picks], self.shares_)}, {grounds}."
        )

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
        models, costs, scores = [], [], []
        for option in track(options, "Trying settings"):
            # A model may not suit these pictures: they have no edges, say, or no room for a region.
            with suppress(InputError):
                parts = [
                    option.scores(pictures[split.train], codes[split.train], pictures[split.test])
                    for split in splits
                ]
                held_out = np.concatenate(parts, axis=1)
                best = judge.best(held_out, option.gamma_costs)
                if spread(held_out[best]) > 0:
                    models.append(option.at(best))
                    costs.append(option.cost)
                    scores.append(held_out[best])
        if not models:
            return [], ""
        spreads = [spread(each) for each in scores]
        levelled = np.array([each / size for each, size in zip(scores, spreads, strict=True)])
        picks = list(map(_Pick, models, judge.shares(levelled, costs), spreads))
        basis = splits[0].basis
        if training.groups is None:
            basis = basis.replace("whole groups", "blocks in row order, near copies kept together")
        return picks, f"from what usually works and {len(tested):,} pictures tested in {basis}"

    def _sample(self, training: TrainingSet) -> tuple[Floats, Ints, Labels]:
        """The pictures, codes and groups to validate on."""
        each = max(VALIDATED_PICTURES // len(training.classes), FOLDS)
        by_class = (np.flatnonzero(training.codes == code) for code in range(len(training.classes)))
        rows = np.sort(np.concatenate([evenly(own, each) for own in by_class]))
        pictures = training.pictures[rows]
        if self.mask is not None:
            pictures[:, np.asarray(self.mask)] = 0
        groups = near_copy_groups(pictures) if training.groups is None else training.groups[rows]
        return pictures, training.codes[rows], groups

    def _scores(self, pictures: Floats) -> Floats:
        return np.tensordot(self.weights_, [each._scores(pictures) for each in self.members_], 1)

    def _evidence(self, picture: Floats, output: int) -> tuple[Floats, float]:
        maps, bases = zip(*(each._evidence(picture, output) for each in self.members_), strict=True)
        return np.tensordot(self.weights_, maps, 1), float(self.weights_ @ bases)


def _trained(picks: list[_Pick], training: TrainingSet) -> list[_Pick]:
    """Those whose models can be trained. If none can, the last one's reason is raised."""
    trained = []
    for pick in track(picks, "Training the choice"):
        try:
            pick.model.fit(training.pictures, training.labels, training.groups)
            trained.append(pick)
        except InputError:
            if pick is picks[-1] and not trained:
                raise
    return trained


def _described(models: list[Member], shares: Floats) -> str:
    phrases = [
        f"an SVM on {FEATURE_NAMES[model.features]} at γ = {model.gamma_:g}"
        if isinstance(model, SmoothSVM)
        else f"a trainable similarity on {FEATURE_NAMES[model.features]}"
        for model in models
    ]
    if len(phrases) == 1:
        return phrases[0]
    *first, last = (
        f"{phrase} ({share:.0%})" for phrase, share in zip(phrases, shares, strict=True)
    )
    return f"{', '.join(first)} and {last}"
