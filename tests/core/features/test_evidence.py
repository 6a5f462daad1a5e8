"""With the real weights, the evidence lies where the decision is made."""

import numpy as np
import pytest
from skimage import data

from patchlens.core import SmoothSVM, TrainableSimilarity
from tests.blanking import as_the_network_sees, blanking_costs


def inlaid(count, seed):
    """Gravel, with a piece of brick or of grass anywhere on it."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    gravel, pieces = data.gravel(), (data.brick(), data.grass())

    def cut(photo, side):
        row, col = rng.integers(0, len(photo) - side, 2)
        return photo[row : row + side, col : col + side]

    images = np.array([cut(gravel, 128) for _ in labels])
    for image, label in zip(images, labels, strict=True):
        cut(image, 56)[:] = cut(pieces[label], 56)
    return as_the_network_sees(images), labels


@pytest.mark.parametrize("method", [SmoothSVM, TrainableSimilarity])
def test_blanking_the_strongest_quarter_costs_more_than_a_random_one(real_network, method):
    model = method(features="dinov2").fit(*inlaid(12, 0), calibrate=False)
    images, labels = inlaid(6, 1)
    scores = [model.explain(each, 1).score for each in images]
    assert scores == pytest.approx(model.decision_function(images), rel=1e-3, abs=1e-3)
    strongest, moved, random = blanking_costs(model, images, labels)
    assert strongest > 1.5 * max(abs(moved), abs(random))
