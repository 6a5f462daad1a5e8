"""The models that the automatic choice considers, and what speaks for each before validation."""

from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.training_set import TrainingSet

Member = SmoothSVM | TrainableSimilarity

GAMMAS = (0.3, 3.0, 30.0)
# Shifted copies move by this share of the side. Larger sets gain too little for what they cost.
JITTER_SHARE = 1 / 22
JITTERED_PICTURES = 160
JITTERED_PIXELS = 400_000
# With fewer pictures, a fold leaves the similarity no spread within a class to scale its scores by.
SIMILARITY_PER_CLASS = 4


@dataclass(frozen=True, eq=False)
class Candidate:
    """An untrained model. Costs are negative log priors.

    blind_share : its weight where nothing can be validated
    gamma_costs : of each of GAMMAS, for an SVM
    """

    model: Member
    cost: float
    blind_share: float
    gamma_costs: tuple[float, ...] = (0.0,)

    def at(self, option: int) -> Member:
        """A fresh model for one row of `scores`."""
        if isinstance(self.model, SmoothSVM):
            return replace(self.model, gamma=GAMMAS[option])
        return replace(self.model)

    def usual(self) -> Member:
        return self.at(int(np.argmin(self.gamma_costs)))

    def scores(self, pictures: Floats, codes: Ints, unseen: Floats) -> Floats:
        """(options, M, ...): train on `pictures`, and score `unseen` ones at each γ."""
        if isinstance(self.model, SmoothSVM):
            # Jitter seldom changes which model is best, and would take most of the time.
            path = replace(self.model, jitter=0).gamma_path(pictures, codes)
            return path.scorer(unseen)(GAMMAS)
        return self.usual().fit(pictures, codes).decision_function(unseen)[None]


def candidates(training: TrainingSet, mask: Bools | None, seed: int) -> list[Candidate]:
    """Edges, which usually win; tones, for brightness, colour or noise; and a non-linear model."""
    count, pixels = len(training.codes), training.shape[0] * training.shape[1]
    is_small = count <= JITTERED_PICTURES and count * pixels <= JITTERED_PIXELS
    jitter = round(JITTER_SHARE * pixels**0.5) if is_small else 0
    # Where the classes differ is better known when there are more of them.
    focus = 1.0 if len(training.classes) == 2 else 1.5
    tones, tone_share = ("color", 0.25) if training.pictures.ndim == 4 else ("pixels", 0.05)
    region_size = int(np.clip(min(training.shape) // 2, 2, 6))
    edge_svm = SmoothSVM(features="edges", focus=focus, jitter=jitter, mask=mask)
    tone_svm = SmoothSVM(features=tones, focus=focus, mask=mask)
    similarity = TrainableSimilarity(
        region_size=region_size, features="edges", random_state=seed, mask=mask
    )
    found = [
        Candidate(edge_svm, cost=0, blind_share=1 - tone_share, gamma_costs=(0, 0.75, 2)),
        Candidate(tone_svm, cost=6, blind_share=tone_share, gamma_costs=(0.4, 0, 0.4)),
    ]
    if count >= SIMILARITY_PER_CLASS * len(training.classes):
        found.append(Candidate(similarity, cost=6, blind_share=0))
    return found
