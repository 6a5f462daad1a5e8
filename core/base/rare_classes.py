"""Move the decision boundary away from a class with far fewer pictures than another.

Equal class weights are not enough. A model overfits the few pictures of a rare class, so new ones
score much lower, and a boundary halfway between the training scores misclassifies them.
"""

from collections.abc import Callable

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.base.classifier import Classifier
from patchlens.core.base.training_set import TrainingSet

IMBALANCE = 3  # times the pictures of the smallest class
# With this many training pictures, a class's new pictures get about half of their margin.
HALF_MARGIN_PICTURES = 12


def is_imbalanced(counts: Ints) -> Bools:
    """(...,) from each class's number of pictures, (..., classes)."""
    return counts.max(axis=-1) >= IMBALANCE * counts.min(axis=-1)


def rarity_offsets(codes: Ints, training_scores: Callable[[], Floats]) -> Floats:
    """(..., outputs): what to add to the scores of a model that weighs all classes equally.

    training_scores : gives (..., N, outputs). It is called only where the classes are imbalanced.
    """
    counts = np.bincount(codes)
    if not is_imbalanced(counts):
        return np.zeros(1 if len(counts) == 2 else len(counts))
    scores = training_scores()
    if len(counts) == 2:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
    by_class = [scores[..., codes == code, :].mean(axis=-2) for code in range(len(counts))]
    means = np.stack(by_class, axis=-2)
    margins = means.diagonal(axis1=-2, axis2=-1)[..., None] - means  # of each class over each other
    kept = counts / (counts + HALF_MARGIN_PICTURES)  # the fraction of its margin that each keeps
    # Between two classes, the boundary divides the gap in the ratio of these fractions. A class is
    # set against all the others, so with more classes each has less effect on the rest.
    moves = (margins + margins.mT) * (kept - kept[:, None]) / (2 * kept.sum())
    offsets = moves.mean(axis=-1)
    return np.diff(offsets) if len(counts) == 2 else offsets


def offsets_of(model: Classifier, training: TrainingSet) -> Floats:
    """`rarity_offsets` for a model that has just been fitted without them."""
    pictures, codes = training.pictures, training.codes
    return rarity_offsets(codes, lambda: model.decision_function(pictures).reshape(len(codes), -1))
