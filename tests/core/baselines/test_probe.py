import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from patchlens.core.base.batch import Batch
from patchlens.core.baselines.probe import LinearProbe, MaxPoolProbe, PoolingProbe
from patchlens.core.features.registry import network
from tests.pictures import patterned


def standardised(features):
    return (features - features.mean(axis=0)) / np.sqrt(features.var(axis=0).sum())


def test_the_probe_is_libsvm_on_the_class_token_and_the_mean_token():
    images, labels = patterned(2, 15, noise=0.3)
    means = normalize(network().maps(images).mean(axis=(2, 3)))
    x = standardised(np.hstack([network().encoded(Batch.of(images), None, "class_token"), means]))
    expected = SVC(C=10, kernel="linear", tol=1e-6).fit(x, labels).decision_function(x)
    scores = LinearProbe().fit(images, labels).decision_function(images)
    np.testing.assert_allclose(scores, expected, atol=0.02)


@pytest.mark.parametrize("each", [10, 160])  # fewer and more pictures than features
def test_the_max_pooling_probe_is_balanced_ridge_regression_on_the_extremes(each):
    images, labels = (part[each // 2 :] for part in patterned(3, each, noise=0.3))
    extremes, cells = network().encoded(Batch.of(images), None, "extremes"), network().maps(images)
    np.testing.assert_array_equal(extremes[:, 128:192], cells.max(axis=(2, 3)))
    np.testing.assert_array_equal(extremes[:, -64:], cells.min(axis=(2, 3)))
    x, y = standardised(extremes.astype(float)), 2 * (labels[:, None] == np.unique(labels)) - 1
    expected = Ridge(0.05).fit(x, y, compute_sample_weight("balanced", labels)).predict(x)
    scores = MaxPoolProbe().fit(images, labels).decision_function(images)
    np.testing.assert_allclose(scores, expected, atol=1e-6)


def test_the_pooling_probe_is_ridge_regression_on_four_parts_of_equal_variance():
    images, labels = patterned(3, 6, noise=0.3)
    batch = Batch.of(images)
    tokens = np.array([network().token_maps(batch[row], None) for row in range(len(batch))])
    line = np.exp(-((np.arange(16) // 2 - 3.5) ** 2) / 2)
    parts = (
        network().encoded(batch, None, "extremes"),
        tokens.std(axis=(3, 4)).reshape(len(batch), -1),
        tokens[:, -1] @ line @ line,
        network().encoded(batch, None, "class_token"),
    )
    x = np.hstack([standardised(each.astype(float)) for each in parts]) / 2
    expected = Ridge(0.05).fit(x, 2 * (labels[:, None] == np.unique(labels)) - 1).predict(x)
    scores = PoolingProbe().fit(images, labels).decision_function(images)
    np.testing.assert_allclose(scores, expected, atol=0.01)


def test_the_max_pooling_probe_finds_a_spot_wherever_it_is():
    rng = np.random.default_rng(0)
    images, spots = rng.normal(0.3, 0.02, (60, 32, 32)), rng.integers(0, 8, (30, 2)) * 4
    for image, (row, column) in zip(images[1::2], spots, strict=True):
        image[row : row + 4, column : column + 4] = 0.9
    labels = np.arange(60) % 2
    model = MaxPoolProbe().fit(images[:20], labels[:20])
    assert model.score(images[20:], labels[20:]) == 1
    for image, spot in zip(images[21::2], spots[10:], strict=True):
        peak = np.divmod(model.explain(image).evidence.argmax(), 32)
        assert tuple(np.array(peak) // 4 * 4) == tuple(spot)
