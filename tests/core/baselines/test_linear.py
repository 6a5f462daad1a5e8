"""Cross-correlation and PCA, against OpenCV and scikit-learn."""

import cv2
import numpy as np
import pytest

from patchlens.core.baselines.crosscorr import CrossCorrelation
from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.similarity.classifier import TrainableSimilarity
from tests.core.baselines import peers
from tests.core.similarity import plain_loops
from tests.pictures import patterned


def test_cross_correlation_is_linear_in_opencvs_correlations():
    images, labels = patterned(3, noise=0.3)
    model = CrossCorrelation(4).fit(images, labels)
    rows = plain_loops.choose_prototypes(images.astype(float), labels, 4)
    assert model.prototype_indices_.tolist() == rows
    space = [
        [cv2.matchTemplate(image, images[row], cv2.TM_CCOEFF_NORMED)[0, 0] for row in rows]
        for image in images
    ]
    expected = space @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(model.decision_function(images), expected, atol=1e-3)


def test_cross_correlation_is_the_similarity_with_one_region_over_everything():
    images, labels = patterned(3, shape=(8, 8), noise=0.3)
    whole, local = CrossCorrelation(4), TrainableSimilarity(4, region_size=8)
    scores = [model.fit(images, labels).decision_function(images) for model in (whole, local)]
    np.testing.assert_allclose(*scores, atol=1e-3)
    assert whole.operations() == local.operations()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("each", [10, 150])
def test_pca_equals_scikit_learns(classes, each):
    images, labels = patterned(classes, each, noise=0.3)
    pixels = images.reshape(len(images), -1).astype(float)
    model, oracle = PCAFisher().fit(images, labels), peers.pca_fisher(pixels, labels)
    assert model.n_components_ == oracle[0].n_components_
    scores, expected = model.decision_function(images), oracle.decision_function(pixels)
    if classes > 2:
        scores, expected = np.diff(scores), np.diff(expected)
    np.testing.assert_allclose(scores, expected, rtol=1e-3, atol=1e-3)
    assert model.operations() == 2 * 16 * 12 * len(model.coef_)
