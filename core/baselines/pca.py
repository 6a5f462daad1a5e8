"""PCA/FLD of Paclík et al.: Fisher's discriminant in the main directions of the classes."""

from dataclasses import dataclass

import numpy as np

from patchlens.core.arrays import Floats, batches
from patchlens.core.base.batch import Batch
from patchlens.core.base.classifier import Classifier, learned
from patchlens.core.base.metrics import balanced_weights
from patchlens.core.base.rare_classes import offsets_of
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.errors import InputError
from patchlens.core.features.pixels import PIXELS
from patchlens.core.progress import checkpoint, track
from patchlens.core.settings import Setting
from patchlens.core.similarity.correlation import magnitudes, rounding
from patchlens.core.similarity.discriminant import class_means, linear_rule

VARIANCE = Setting(
    "Variance kept", "The fraction of the variance within classes that PCA keeps.", float, 0.01, 1
)


@dataclass(eq=False)
class PCAFisher(Classifier):
    """Supervised PCA of grey pixels, on the mean of the class covariances, then the discriminant.

    n_components_ : how many directions were kept
    coef_, intercept_ : (outputs, H, W) and (outputs,), both steps as one linear rule
    mean_ : (H, W), the mean of the class means
    """

    variance: float = VARIANCE.field(0.99)

    n_components_: int = learned()
    coef_: Floats = learned()
    intercept_: Floats = learned()
    mean_: Floats = learned()

    def operations(self) -> int:
        """Additions and multiplications for one picture."""
        masked = 0 if self.mask is None else int(np.sum(self.mask))
        return 2 * len(self.coef_) * (self.mean_.size - masked)

    def _fit(self, training: TrainingSet) -> None:
        pixels, codes = self._pixels(training.pictures), training.codes
        scale = float(magnitudes(pixels.reshape(1, -1))[0])
        deviations = pixels / scale
        means = class_means(deviations, codes)
        roots = np.sqrt(balanced_weights(codes))[:, None].astype(pixels.dtype)
        for rows in batches(*pixels.shape):
            deviations[rows] -= means[codes[rows]].astype(pixels.dtype)
            deviations[rows] *= roots[rows]
        centre = means.mean(axis=0)
        directions, self.n_components_ = _divide_by_covariance(
            deviations, means - centre, self.variance
        )
        if np.ptp(means, axis=0).max() <= rounding(pixels) or not directions.any():
            raise InputError(
                "The classes have the same mean picture in all that PCA keeps, so nothing tells "
                "them apart. Check the labels, or try another method."
            )
        weights, self.intercept_ = linear_rule(means, directions)
        if self.mask is not None:
            weights[:, np.ravel(self.mask)] = 0
        self.coef_ = weights.reshape(-1, *training.shape) / scale
        self.mean_ = centre.reshape(training.shape) * scale
        self.intercept_ += offsets_of(self, training)
        training.check_not_swamped(self.predict)

    def _pixels(self, pictures: Batch) -> Floats:
        return PIXELS.maps(pictures, self.mask).reshape(len(pictures), -1)

    def _scores(self, pictures: Batch) -> Floats:
        return self._pixels(pictures) @ self.coef_.reshape(len(self.coef_), -1).T + self.intercept_

    def _evidence(self, picture: Batch, output: int) -> tuple[Floats, float]:
        weights, pixels = self.coef_[output], self._pixels(picture).reshape(self.shape_)
        base = (weights * self.mean_).sum() + self.intercept_[output]
        return weights * (pixels - self.mean_), float(base)


def _divide_by_covariance(
    deviations: Floats, vectors: Floats, fraction: float
) -> tuple[Floats, int]:
    """`vectors` (K, D) times the inverse covariance in its main directions, and their number.

    deviations : (N, D), weighted so that their product with themselves is the covariance
    """
    # Both products have the same eigenvalues, so the smaller one will do.
    is_wide = len(deviations) < deviations.shape[1]
    tall = deviations.T if is_wide else deviations
    product = np.zeros((tall.shape[1],) * 2)
    for rows in track(batches(len(tall), min(tall.shape[1], 512)), "Finding components"):
        product += tall[rows].T @ tall[rows]
    checkpoint()
    variances, axes = np.linalg.eigh(product)
    variances, axes = variances[::-1], axes[:, ::-1]
    if variances[0] <= deviations.shape[1] * rounding(deviations) ** 2:
        raise InputError(
            "PCA needs pictures that differ within a class. Add some, or try another method."
        )
    variances = variances[variances > variances[0] * rounding(deviations)]
    totals = variances.cumsum()
    count = int(np.searchsorted(totals, fraction * totals[-1])) + 1
    variances, axes = variances[:count], np.ascontiguousarray(axes[:, :count])
    if not is_wide:
        return (vectors @ axes / variances) @ axes.T, count
    dtype = deviations.dtype
    loads = (vectors.astype(dtype) @ tall @ axes / variances**2) @ axes.T
    return (loads.astype(dtype) @ deviations).astype(np.float64), count
