"""The estimators that the automatic choice considers, and the prior of each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, Shape, resized, resized_mask
from patchlens.core.base.augmenting import AugmentingClassifier
from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import Classifier
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.baselines.probe import PoolingProbe
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.path import GammaPath
from patchlens.core.smoothing.svm import SmoothSVM

GAMMAS = (0.3, 3.0, 30.0)
# Edges are pooled over a few pixels, so more than about this many a side add time and no accuracy.
USEFUL_SIDE = 64
# Beside the network, a large set is shrunk to this many pixels in all, whose edges take a gigabyte,
# but no picture to fewer than the second number, whose edges are as large as the network's maps.
MOST_PIXELS, PIXELS_LIKE_NETWORK = 20_000_000, 2048
# Shifted copies move by this fraction of the side. Larger sets gain too little for what they cost.
JITTER_FRACTION = 1 / 22
JITTERED_PICTURES = 160
JITTERED_PIXELS = 400_000
# With fewer pictures, a fold leaves the similarity no variance within a class to scale scores by.
SIMILARITY_PER_CLASS = 4


@dataclass(frozen=True, eq=False)
class Candidate:
    """An unfitted estimator with the pictures that it is to see. Costs are negative log priors.

    default_fraction : its part in the mixture where nothing can be validated
    gamma_costs : of each of GAMMAS, for an SVM
    symmetry_cost : of training on copies, where this candidate decides that
    """

    estimator: AugmentingClassifier
    training: TrainingSet
    cost: float
    default_fraction: float
    gamma_costs: tuple[float, ...] = (0.0,)
    symmetry_cost: float = 0.0

    @property
    def default_option(self) -> int:
        return int(np.argmin(self.gamma_costs))

    def at(self, option: int) -> Classifier:
        """A fresh estimator for one row of `scores`."""
        if isinstance(self.estimator, SmoothSVM):
            return replace(self.estimator, gamma=GAMMAS[option])
        return replace(self.estimator)

    def with_symmetry(self, symmetry: str) -> Self:
        """The copies are made here, from the whole set, so that all folds share them."""
        estimator = replace(self.estimator).set_params(symmetry=symmetry)
        if symmetry == "all" and isinstance(estimator, SmoothSVM):
            estimator.jitter = 0  # both together would make forty of each picture
        training = self.training.with_copies(symmetry, estimator.mask)
        return replace(self, estimator=estimator, training=training)

    def prepared(self, rows: Ints) -> TrainingSet:
        """These training rows and their copies, with their feature maps."""
        return replace(self.estimator)._begin(self.training.subset(rows))

    def scorer(self, training: TrainingSet) -> Callable[[Batch], Floats]:
        """Fit to `training`. The result gives (options, N, ...): pictures' scores at each γ."""
        if isinstance(self.estimator, SmoothSVM):
            # Jitter seldom changes which estimator is best, and would take most of the time.
            unfitted = replace(self.estimator, jitter=0)
            path = GammaPath(unfitted, unfitted._begin(training))
            return lambda unseen: path.scorer(unseen)(GAMMAS)
        fitted = self.at(0).fit_to(training)
        return lambda unseen: fitted.decision_function(unseen)[None]


def plain_candidates(
    training: TrainingSet, mask: Bools | None, seed: int, beside_network: bool
) -> list[Candidate]:
    """An SVM on edges, which usually wins, an SVM on pixels, and the similarity on edges."""
    training, mask = _reduced(training, mask, beside_network)
    # The network's features would only be copied from fold to fold.
    training = replace(training, pictures=training.pictures.with_pixels(training.pictures.pixels))
    count, pixels = len(training.codes), prod(training.shape)
    is_small = count <= JITTERED_PICTURES and count * pixels <= JITTERED_PIXELS
    jitter = round(JITTER_FRACTION * pixels**0.5) if is_small else 0
    # With more classes, the places that separate them are estimated better, and get more weight.
    focus = 1.0 if len(training.classes) == 2 else 1.5
    tones, tone_fraction = (
        ("color", 0.25) if training.pictures.pixels.ndim == 4 else ("pixels", 0.05)
    )
    region_size = int(np.clip(min(training.shape) // 2, 2, 6))
    edge_svm = SmoothSVM(features="edges", focus=focus, jitter=jitter, mask=mask)
    tone_svm = SmoothSVM(features=tones, focus=focus, mask=mask)
    similarity = TrainableSimilarity(
        region_size=region_size, features="edges", random_state=seed, mask=mask
    )
    found = [
        Candidate(edge_svm, training, 0, 1 - tone_fraction, (0, 0.75, 2), symmetry_cost=6),
        Candidate(tone_svm, training, 6, tone_fraction, gamma_costs=(0.4, 0, 0.4)),
    ]
    if _suits_similarity(training):
        found.append(Candidate(similarity, training, 6, 0))
    return found


def pretrained_candidates(training: TrainingSet, probe: PoolingProbe, seed: int) -> list[Candidate]:
    """The pooling probe, an SVM for which position matters, and the similarity.

    They win more often than the SVM on edges, so their costs are below its 0.
    """
    # Missing weights must end the fit here: later, a failure only rules out one candidate.
    training = replace(training, pictures=probe.prepared(training.pictures))
    shared = {"features": "dinov2", "mask": probe.mask, "merge_tokens": probe.merge_tokens}
    svm = SmoothSVM().set_params(**shared)
    similarity = TrainableSimilarity(random_state=seed).set_params(**shared)
    return [
        Candidate(probe, training, -4, 2, symmetry_cost=-0.5),
        Candidate(svm, training, -3, 2, gamma_costs=(0, 0.75, 2)),
        *([Candidate(similarity, training, -4, 0)] if _suits_similarity(training) else []),
    ]


def _suits_similarity(training: TrainingSet) -> bool:
    return len(training.codes) >= SIMILARITY_PER_CLASS * len(training.classes)


def shrunk(pictures: Batch, shape: Shape) -> Batch:
    """The pictures at `shape`, each pixel the mean of its area. At their own, they are returned."""
    if pictures.shape[1:3] == shape:
        return pictures
    return pictures.with_pixels(np.ascontiguousarray(resized(pictures.pixels, shape)))


def _reduced(
    training: TrainingSet, mask: Bools | None, beside_network: bool
) -> tuple[TrainingSet, Bools | None]:
    """Large pictures shrunk, and masked wherever a masked pixel falls."""
    side = prod(training.shape) ** 0.5
    factor = side // USEFUL_SIDE
    if beside_network:
        factor = max(
            factor, side / max(MOST_PIXELS / len(training.codes), PIXELS_LIKE_NETWORK) ** 0.5
        )
    if factor <= 1:
        return training, mask
    shape = max(int(training.shape[0] // factor), 1), max(int(training.shape[1] // factor), 1)
    small_mask = None if mask is None else resized_mask(mask, shape)
    if small_mask is not None and small_mask.all():
        return training, mask
    pictures = shrunk(training.pictures, shape)
    return replace(training, pictures=pictures), small_mask
