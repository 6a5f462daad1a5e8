import tracemalloc

import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.core.progress import listening
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.svm import SmoothSVM
from tests.pictures import patterned


@pytest.mark.parametrize(("classes", "each"), [(2, 5), (2, 150), (4, 20)])
def test_any_order_of_requests_gives_the_cold_fits(classes, each):
    images, labels = patterned(classes, each, noise=0.8)
    path = SmoothSVM().gamma_path(images, labels)
    for gammas in ([10], [1000, 0, 10, 0], [0.37], STOPS[::9]):
        for gamma, model in zip(gammas, path.solve(gammas), strict=True):
            cold = SmoothSVM(**model.get_params()).fit(images, labels)
            assert model.gamma_ == cold.gamma_ == gamma
            expected = cold.decision_function(images)
            assert model.decision_function(images) == pytest.approx(expected, abs=1e-3)


def test_a_larger_gamma_gives_a_smoother_discriminant():
    models = SmoothSVM().path(*patterned(noise=0.3), [0, 0.1, 1, 10, 100])
    roughness = [np.diff(model.coef_).std() / model.coef_.std() for model in models]
    assert np.all(np.diff(roughness) < 0)


@pytest.mark.parametrize(("classes", "features"), [(2, "pixels"), (3, "edges")])
def test_the_shortcuts_agree_with_the_models(classes, features):
    images, labels = patterned(classes, 8, noise=0.3)
    svm = SmoothSVM(connectivity=8, features=features, mask=np.eye(16, 12, dtype=bool))
    path = svm.gamma_path(images[::2], labels[::2])
    models = path.solve([5, 0, 100])
    expected = np.array([model.decision_function(images) for model in models])
    assert path.scorer(images)([5, 0, 100]) == pytest.approx(expected, abs=1e-4)
    assert path.training_scores([5, 0, 100]) == pytest.approx(expected[:, ::2], abs=1e-4)
    assert path.weights(5, classes - 2) == pytest.approx(models[0].coef_[classes - 2], abs=1e-5)
    assert path.scorer(images[:0])([5]).shape[:2] == (1, 0)
    assert not hasattr(svm, "coef_")


@pytest.mark.parametrize("gammas", [[-1], [np.nan], [np.inf], ["auto"], [None]])
def test_bad_gammas_are_refused(gammas):
    with pytest.raises(InputError, match="gammas"):
        SmoothSVM().path(*patterned(), gammas)


def test_a_cancelled_path_can_go_on():
    images, labels = patterned(each=200, noise=0.8)
    path = SmoothSVM().gamma_path(images, labels)

    def cancel(progress):
        if progress and progress.done == 3:
            raise InterruptedError

    with listening(cancel), pytest.raises(InterruptedError):
        path.solve(STOPS[::8])
    expected = SmoothSVM(STOPS[24]).fit(images, labels).coef_
    assert path.solve(STOPS[::8])[3].coef_ == pytest.approx(expected, abs=1e-4)


def test_many_pictures_need_no_square_matrix():
    images, labels = patterned(each=5000, shape=(6, 6), noise=0.5)
    tracemalloc.start()
    models = SmoothSVM().path(images, labels, [1, 1.2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(model.converged_ for model in models)
    assert peak < 10 * images.size * 8
