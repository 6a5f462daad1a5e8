"""Fisher's linear discriminant, with every class equally likely."""

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches
from patchlens.core.base.metrics import balanced_weights
from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint

# Similarities are correlations, so these have a fixed meaning.
SMALLEST_GAP = 1e-6
SMALLEST_VARIANCE = 1e-6
# Shrinkage strength, in pseudo-samples, times the root of the number of prototypes. Estimating it
# from the data gives too little: the regions were fitted to the same pictures, and each prototype
# is among them and matches itself perfectly.
SHRINKAGE_SAMPLES = 8


def class_means(values: Floats, codes: Ints) -> Floats:
    """(classes, D) from values (N, D)."""
    classes = range(codes.max() + 1)
    return np.array([values[codes == code].mean(axis=0, dtype=np.float64) for code in classes])


def linear_rule(means: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """Weights (outputs, D) and intercepts (outputs,) that predict the nearest class mean.

    directions : (classes, D), each mean less the mean of means, times the inverse covariance
    """
    intercepts = -np.vecdot(directions, means + means.mean(axis=0)) / 2
    if len(means) == 2:
        return np.diff(directions, axis=0), np.diff(intercepts)
    return directions, intercepts


def fit_discriminant(similarities: Floats, codes: Ints) -> tuple[Floats, Floats]:
    """Weights (outputs, prototypes) and intercepts (outputs,) in the similarity space.

    similarities : (N, prototypes) of the training pictures
    """
    means = class_means(similarities, codes)
    if np.ptp(means, axis=0).max() < SMALLEST_GAP:
        raise InputError(
            "All classes match the prototypes equally well, so nothing tells them apart. Check the "
            "labels. Correlation is blind to brightness and contrast: try another method for those."
        )
    covariance = _shrunk_covariance(similarities, codes, means)
    return linear_rule(means, np.linalg.solve(covariance, (means - means.mean(axis=0)).T).T)


def _shrunk_covariance(values: Floats, codes: Ints, means: Floats) -> Floats:
    """The mean of the class covariances, shrunk towards the identity if the pictures are few."""
    size, weights = values.shape[1], balanced_weights(codes)
    covariance = np.zeros((size, size))
    for rows in batches(len(values), min(size, 1000)):  # large parts, as adding each one is costly
        checkpoint()
        deviations = (values[rows] - means[codes[rows]]) * np.sqrt(weights[rows, None])
        covariance += deviations.T @ deviations
    degrees_of_freedom = max(1 / (weights @ weights) - len(means), 0)
    fraction = 1 / (1 + degrees_of_freedom / (SHRINKAGE_SAMPLES * np.sqrt(size)))
    diagonal = fraction * np.trace(covariance) / size + SMALLEST_VARIANCE
    return (1 - fraction) * covariance + diagonal * np.eye(size)
