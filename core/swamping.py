"""A linear rule on raw values can be swamped by one picture on another scale than the rest."""

from collections.abc import Callable

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.errors import InputError
from patchlens.core.metrics import decide
from patchlens.core.training_set import TrainingSet

SUSPECT = 20  # times the usual picture's largest value
LEAST_RECALL = 0.5


def refuse_if_swamped(training: TrainingSet, scores: Callable[[], Floats]) -> None:
    """Raise if such a picture is there, and a class then fails on its own training pictures.

    scores : gives the model's `decision_function` of them. It is called only in the first case.
    """
    # The middle line is enough to tell a picture's scale, and costs next to nothing.
    lines = training.pictures[:, training.shape[0] // 2]
    sizes = np.abs(lines).reshape(len(lines), -1).max(axis=1)
    usual = np.sort(sizes)[len(sizes) // 2]
    if not usual or sizes.max() / SUSPECT < usual:
        return
    codes = training.codes
    if (np.bincount(codes, decide(scores()) == codes) / np.bincount(codes)).min() < LEAST_RECALL:
        raise InputError(
            f"Training picture {sizes.argmax()} has values far above the usual ones, and swamps "
            "them. Bring all pictures to one scale, or leave it out."
        )
