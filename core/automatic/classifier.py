"""Features, method and γ, chosen and combined by validation inside the training set."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.automatic.candidates import (
    Candidate,
    plain_candidates,
    pretrained_candidates,
    shrunk,
)
from patchlens.core.automatic.validation import CandidateFolds
from patchlens.core.automatic.weighing import Posterior, score_scale
from patchlens.core.base.batch import Batch
from patchlens.core.base.calibration import Calibration
from patchlens.core.base.classifier import Classifier, learned
from patchlens.core.base.folds import TooFewGroupsError
from patchlens.core.base.metrics import balanced_error, decide
from patchlens.core.base.network_classifier import NetworkClassifier
from patchlens.core.base.symmetry import SYMMETRY
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.baselines.probe import PoolingProbe
from patchlens.core.errors import InputError
from patchlens.core.features.extractor import Extractor
from patchlens.core.features.pixels import PIXELS
from patchlens.core.progress import track
from patchlens.core.settings import SEED, YES_OR_NO, Setting, words
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.text import with_and

PRETRAINED = Setting(
    "Pretrained network",
    "Also try DINOv2's features, which suit cells, defects, textures and photos. Its weights are "
    "downloaded once.",
    words=YES_OR_NO,
)
AUTO_SYMMETRY = replace(SYMMETRY, words=words("auto", *SYMMETRY.words))
# Without the network, larger sets gain too little from copies for the time that trying them takes.
MOST_FOR_PLAIN_COPIES = 300
# Scores this small are rounding: the estimator has learned nothing.
SILENT = 1e-4
NEAR_CHANCE = 0.6  # of the error of guessing


class _Member(NamedTuple):
    """A candidate at its best γ, and its part in the mixture."""

    estimator: Classifier
    candidate: Candidate
    held_out: Floats
    weight: float = 1.0
    fraction: float = 1.0

    @classmethod
    def unvalidated(cls, candidate: Candidate) -> Self:
        estimator, fraction = candidate.at(candidate.default_option), candidate.default_fraction
        return cls(estimator, candidate, np.empty(0), fraction, fraction)


@dataclass(eq=False)
class AutoClassifier(NetworkClassifier):
    """A weighted sum of a few ordinary estimators, each of which can be shown by itself.

    members_ : the fitted estimators, the most important first. Large pictures, or very many, are
        shrunk for those that do not use the network.
    weights_ : the score is the sum of the members' scores times these
    shares_ : each member's contribution: its weight, allowing for the size of its scores
    summary_ : what was chosen, and on what grounds
    """

    random_state: int = SEED.field(0)
    pretrained: bool = PRETRAINED.field(False)
    symmetry: str = AUTO_SYMMETRY.field("auto")

    members_: tuple[Classifier, ...] = learned()
    weights_: Floats = learned()
    shares_: Floats = learned()
    summary_: str = learned()

    @property
    def sees_brightness(self) -> bool:
        return any(each.sees_brightness for each in self.members_)

    @property
    def shared_extractor(self) -> Extractor:
        return self._probe.extractor if self.pretrained else PIXELS

    @property
    def _probe(self) -> PoolingProbe:
        return PoolingProbe(mask=self.mask, merge_tokens=self.merge_tokens)

    def _fit(self, training: TrainingSet) -> None:
        families = [plain_candidates(training, self.mask, self.random_state, self.pretrained)]
        if self.pretrained:
            families.append(pretrained_candidates(training, self._probe, self.random_state))
        if self.symmetry != "auto":
            families = [[each.with_symmetry(self.symmetry) for each in own] for own in families]
        with suppress(TooFewGroupsError):
            validation = CandidateFolds.of(families[0][0], self.random_state)
            families[-1] = self._with_chosen_symmetry(families[-1], validation)
            if members := _validated([*chain(*families)], validation):
                self._fit_validated(members, validation)
                return
        self._fit_members([_Member.unvalidated(each) for each in chain(*families)])
        self.summary_ += ", as the pictures are too few or too alike to validate."

    def _with_chosen_symmetry(
        self, family: list[Candidate], validation: CandidateFolds
    ) -> list[Candidate]:
        """The family with the symmetry that is best for its first candidate."""
        judge, *others = family
        is_affordable = self.pretrained or len(judge.training.codes) <= MOST_FOR_PLAIN_COPIES
        if self.symmetry != "auto" or not is_affordable:
            return family
        with suppress(InputError):  # the judge does not suit these pictures
            judge = validation.with_best_symmetry(judge)
        return [judge, *(each.with_symmetry(judge.estimator.symmetry) for each in others)]

    def _fit_validated(self, members: list[_Member], validation: CandidateFolds) -> None:
        members, codes = self._fit_members(members), validation.posterior.codes
        held_out = np.tensordot(self.weights_, [each.held_out for each in members], 1)
        self.calibration_ = Calibration.of(held_out, codes, validation.groups)
        self.summary_ += f" and validation on {len(codes):,} pictures ({validation.scheme})."
        for symmetry in {each.candidate.estimator.symmetry for each in members} - {"none"}:
            copies = "mirrored" if symmetry == "mirror" else "mirrored and turned"
            self.summary_ += f" It also trained on {copies} copies."
        error, chance = balanced_error(codes, decide(held_out)), 1 - 1 / len(self.classes_)
        if error >= NEAR_CHANCE * chance:
            self.summary_ += f" It stays near chance: it errs on {error:.0%} of those, and guessing"
            self.summary_ += f" on {chance:.0%}."
            if not self.pretrained:
                self.summary_ += " Try the pretrained network: pretrained=True, or --pretrained."

    def _fit_members(self, members: list[_Member]) -> list[_Member]:
        """Keep those that can be fitted. If none can, the last one's reason is raised."""
        members, fitted = [each for each in members if each.fraction], []
        for member in track(members, "Training the choice"):
            try:
                member.estimator.fit_to(member.candidate.training)
                fitted.append(member)
            except InputError:
                if member is members[-1] and not fitted:
                    raise
        fitted.sort(key=lambda each: -each.fraction)
        self.members_, _, _, weights, fractions = zip(*fitted, strict=True)
        self.weights_ = np.divide(weights, sum(weights))
        self.shares_ = np.divide(fractions, sum(fractions))
        self.summary_ = f"Chose {_described(self.members_, self.shares_)}, from what usually works"
        return fitted

    def _scores(self, pictures: Batch) -> Floats:
        seen = {shape: shrunk(pictures, shape) for shape in {m.shape_ for m in self.members_}}
        scores = [each._scores(seen[each.shape_]) for each in self.members_]
        return np.tensordot(self.weights_, scores, 1)

    def _evidence(self, picture: Batch, output: int) -> tuple[Floats, float]:
        evidence, base = np.zeros(self.shape_), 0.0
        for weight, each in zip(self.weights_, self.members_, strict=True):
            own, constant = each._evidence(shrunk(picture, each.shape_), output)
            evidence += weight * PIXELS.to_pixels(own, self.shape_, self.mask)
            base += weight * constant
        return evidence, float(base)


def _validated(candidates: list[Candidate], validation: CandidateFolds) -> list[_Member]:
    """Those that learn something, weighted as the held-out pictures say."""
    members = []
    for candidate in track(candidates, "Trying settings"):
        # One may not suit these pictures: they have no edges, say, or no room for a region.
        with suppress(InputError):
            scores = validation.scores(candidate)
            best = validation.posterior.best(scores, candidate.gamma_costs)
            if score_scale(scores[best]) > SILENT:
                members.append(_Member(candidate.at(best), candidate, scores[best]))
    return _weighted(members, validation.posterior) if members else []


def _weighted(members: list[_Member], posterior: Posterior) -> list[_Member]:
    svms = [each for each in members if isinstance(each.estimator, SmoothSVM)]
    for one in svms if len(svms) > 1 else []:
        others = (other for other in svms if other is not one)
        if all(posterior.dominates(one.held_out, other.held_out) for other in others):
            return [one]
    scales = np.array([score_scale(each.held_out) for each in members])
    levelled = np.array([each.held_out / size for each, size in zip(members, scales, strict=True)])
    fractions = posterior.mixture(levelled, [each.candidate.cost for each in members])
    return [
        each._replace(weight=fraction / size, fraction=fraction)
        for each, fraction, size in zip(members, fractions, scales, strict=True)
    ]


def _described(estimators: tuple[Classifier, ...], fractions: Floats) -> str:
    if len(estimators) == 1:
        return _phrase(estimators[0])
    parts = zip(estimators, fractions, strict=True)
    return with_and(
        [f"{_phrase(each)} with {fraction:.0%} of the vote" for each, fraction in parts]
    )


def _phrase(estimator: Classifier) -> str:
    features = estimator.extractor.title
    if isinstance(estimator, SmoothSVM):
        return f"an SVM on {features} at γ = {estimator.gamma_:g}"
    kind = "pooling probe" if isinstance(estimator, PoolingProbe) else "trainable similarity"
    return f"a {kind} on {features}"
