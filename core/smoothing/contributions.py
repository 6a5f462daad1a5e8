"""What each cell adds to a linear score, for features whose channels mean nothing to the eye."""

import numpy as np

from patchlens.core.arrays import Bools, Floats, batches
from patchlens.core.features.extractor import Extractor
from patchlens.core.progress import track
from patchlens.core.training_set import TrainingSet


def class_contrasts(training: TrainingSet, extractor: Extractor, mask: Bools | None) -> Floats:
    """(outputs, C, h, w): each class's mean maps, less the mean of the other classes' means.

    A discriminant's product with its output's contrast is the gap between their mean scores.
    """
    count, shape = len(training.classes), (len(extractor.channels), *extractor.grid(training.shape))
    means = np.zeros((count, *shape), np.float32)
    for code in track(range(count), "Averaging the classes"):
        rows = np.flatnonzero(training.codes == code)
        for part in batches(len(rows), means[0].size):
            maps = extractor.maps(training.pictures[rows[part]], mask)
            means[code] += maps.sum(axis=0) / len(rows)
    contrasts = (count * means - means.sum(axis=0)) / (count - 1)
    return contrasts[1:] if count == 2 else contrasts
