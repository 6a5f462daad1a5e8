"""Every route through the solver reaches the optimum that libsvm finds on the dense kernel."""

from concurrent.futures import CancelledError
from types import SimpleNamespace
from unittest.mock import Mock, patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from patchlens.core.features.registry import EXTRACTORS
from patchlens.core.progress import listening
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.path import NotConvergedWarning
from patchlens.core.smoothing.penalty import smoother, to_spectra
from patchlens.core.smoothing.solver import active_set as solver
from patchlens.core.smoothing.solver import grams, kernels, newton
from patchlens.core.smoothing.svm import SmoothSVM
from tests.core.smoothing.oracle import dense_penalty, objective, optimum
from tests.pictures import patterned


def overlapping(count, shape, seed=0):
    """Two classes that no plane separates once there are many pictures."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3 == 0
    return rng.random((count, *shape)) + 0.1 * labels[:, None, None] * rng.normal(
        size=shape
    ), labels


def assert_optimal(model, images, labels, costs=None, within=1e-4):
    planes = EXTRACTORS[model.features].maps(images, model.mask).astype(float)
    planes = planes.reshape(*planes.shape[:2], -1)
    penalty = dense_penalty(model.shape_, model.connectivity, model.gamma_)
    assert model.converged_
    for output, label in enumerate(model.classes_[-len(model.coef_) :]):
        signs = np.where(labels == label, 1.0, -1.0)
        problem = planes, signs, penalty, model.C if costs is None else costs[output]
        weights = model.coef_[output].reshape(planes.shape[1:]).astype(float)
        upper, lower = optimum(*problem)
        ours = objective(weights, model.intercept_[output], *problem)
        assert lower * (1 - within) <= ours <= upper * (1 + within)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("shape", [(1, 9), (7, 1), (5, 8)])
@pytest.mark.parametrize("C", [1e-4, 1.0, 1e3])
def test_cold_fits_and_the_path_reach_the_optimum(connectivity, shape, C):
    images, labels = overlapping(40, shape)
    gammas = [0, 0.1, 10, 1000]
    models = [
        SmoothSVM(gamma, C, connectivity).fit(images, labels, calibrate=False) for gamma in gammas
    ]
    for model in models + SmoothSVM(1, C, connectivity).path(images, labels, gammas):
        assert_optimal(model, images, labels)


@pytest.mark.parametrize("features", ["pixels", "color", "edges"])
def test_each_class_is_set_against_the_rest_on_any_channels(features):
    images, labels = patterned(3, 5, (8, 6), noise=0.3)
    colour = np.stack([images, images**2, images[:, ::-1]], axis=-1)
    assert_optimal(
        SmoothSVM(2, 5.0, 8, features).fit(colour, labels, calibrate=False), colour, labels
    )


@pytest.mark.parametrize("features", ["pixels", "edges"])
def test_the_default_cost_follows_the_whitened_variance_and_weighs_classes_alike(features):
    images, labels = patterned(3, 12, (16, 17), noise=0.6)
    images, labels = images[7:], labels[7:]
    planes = EXTRACTORS[features].maps(images).reshape(len(images), -1, 16 * 17).astype(float)
    planes = planes - planes.mean(axis=0)
    planes -= planes.mean(axis=2, keepdims=True)
    variance = np.sum(planes @ np.linalg.inv(dense_penalty((16, 17), 4, 30)) * planes) / len(labels)
    sizes = np.repeat([5, 12, 12], [5, 12, 12])
    weights = [29 / sizes / np.where(labels == label, 2, 4) for label in np.unique(labels)]
    model = SmoothSVM(30, features=features).fit(images, labels, calibrate=False)
    assert_optimal(model, images, labels, 20 / variance * np.array(weights), within=3e-4)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_the_kernel_of_many_large_maps_equals_the_dense_one(connectivity):
    planes, gram = np.random.default_rng(0).random((130, 1100, 8, 8)), np.empty((130, 130))
    kernels.fill_gram(gram, to_spectra(planes), smoother((8, 8), connectivity, 3.0))
    smoothed = planes.reshape(-1, 64) @ np.linalg.inv(dense_penalty((8, 8), connectivity, 3))
    np.testing.assert_allclose(gram, smoothed.reshape(130, -1) @ planes.reshape(130, -1).T)


def watching(owner, name):
    """Counts the calls of a function, which runs as ever."""
    return patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


# By name: the function that shows that it ran, and the pictures that call for it.
ROUTES = {
    "stored kernel": (kernels.StoredKernel, "times", 100, (6, 5), "pixels"),
    "systems solved together": (newton, "_solve_many", 40, (6, 5), "pixels"),
    "lazy kernel": (kernels.LazyKernel, "times", 500, (10, 10), "pixels"),
    "coarse start": (kernels.LazyKernel, "coarse", 300, (14, 13), "edges"),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("connectivity", [4, 8])
def test_each_route_runs_and_reaches_the_optimum_unaided(route, connectivity):
    owner, name, count, shape, features = ROUTES[route]
    images, labels = overlapping(count, shape)
    svm = SmoothSVM(C=1.0, connectivity=connectivity, features=features)
    with watching(owner, name) as calls, watching(solver, "descend") as fallback:
        models = svm.path(images, labels, STOPS[16:20])
    assert calls.called
    assert not fallback.called
    for model in models:
        assert_optimal(model, images, labels)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_a_step_with_more_free_pictures_than_values_solves_the_dense_system(connectivity):
    rng, count = np.random.default_rng(0), 600
    planes, right = rng.random((count, 1, 6, 5)), rng.normal(size=(1, count))
    kernel = kernels.LazyKernel(to_spectra(planes), smoother((6, 5), connectivity, 3.0), 2.0)
    free, total, ridge = np.ones((1, count), bool), np.array([[0.7]]), np.array([[0.01]])
    with watching(newton, "_solve_in_feature_space") as woodbury:
        [step], [[shift]] = newton.newton_step(kernel, np.arange(1), free, right, total, ridge)
    assert woodbury.called
    rows = planes.reshape(count, -1)
    dense = rows @ np.linalg.inv(dense_penalty((6, 5), connectivity, 3)) @ rows.T / 2
    assert dense @ step + 0.01 * step + shift == pytest.approx(right[0], abs=1e-6)
    assert step.sum() == pytest.approx(0.7)


def test_a_sum_over_few_support_pictures_reads_no_others():
    spectra, factors = np.random.default_rng(0).random((40, 2, 3, 3)), np.zeros((2, 40))
    factors[0, 3], factors[1, [5, 30]] = 2, -1
    expected = np.tensordot(factors, spectra, 1)
    spectra[10] = np.nan
    assert kernels.combine(factors, spectra) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_problems_on_which_the_active_set_cycles_are_solved_by_the_lagrangian():
    with watching(solver, "descend") as fallback:
        for seed in range(4):
            images, labels = overlapping(600, (2, 3), seed)
            model = SmoothSVM(1, 1000.0).fit(images, labels, calibrate=False)
            if fallback.called:
                break
    assert fallback.called
    assert_optimal(model, images, labels)


def test_warm_starts_hold_where_few_pictures_are_free_and_many_at_their_box():
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    waves = gaussian_filter(rng.normal(size=(301, 16, 16)), (0, 3, 3))
    images = waves[1:] + labels[:, None, None] * waves[0] + rng.random((300, 1, 1))
    with watching(solver, "newton_step") as steps:
        models = SmoothSVM(C=1.0).path(images, labels, STOPS[32:])
    assert steps.call_count < 15 * len(models)  # a start that cycles takes over 30
    assert_optimal(models[-1], images, labels)


def test_hundreds_of_classes_share_a_stored_kernel_through_sparse_products():
    images, labels = patterned(260, 4, (8, 8), noise=0.1)
    with watching(kernels, "_sparse_product") as sparse:
        model = SmoothSVM(C=2.0).fit(images, labels, calibrate=False)
    assert sparse.called
    scores = model.decision_function(images)
    for output in (0, 130, 259):
        is_own = labels == model.classes_[output]
        alone = SmoothSVM(C=2.0).fit(images, is_own, calibrate=False)
        assert_optimal(alone, images, is_own)
        assert scores[:, output] == pytest.approx(alone.decision_function(images), abs=1e-4)


def test_several_gammas_of_a_tiny_set_are_solved_at_once():
    images, labels = overlapping(20, (6, 5))
    with watching(solver, "solve") as solves:
        models = SmoothSVM(C=1.0).path(images, labels, STOPS)
    assert solves.call_count < len(STOPS) / 8
    for model in models[::9]:
        assert_optimal(model, images, labels)


def test_many_classes_reach_the_optimum_without_a_stored_kernel():
    images, labels = patterned(12, 170, (6, 5), noise=0.3)
    with watching(kernels.StoredKernel, "times") as stored:
        model = SmoothSVM(C=2.0).path(images, labels, STOPS[20:23])[-1]
    assert not stored.called
    assert_optimal(model, images, labels)


@pytest.mark.parametrize("each", [20, 150])
@pytest.mark.parametrize("gamma", [0, 1000])
def test_single_precision_bears_a_brightness_that_varies_widely(each, gamma):
    images, labels = patterned(each=each, shape=(50, 44), noise=0.8)
    images += np.random.default_rng(0).random((2 * each, 1, 1), np.float32)
    with watching(solver, "solve") as solves:
        single, double = (
            SmoothSVM(gamma).fit(x, labels, calibrate=False) for x in (images, images.astype(float))
        )
    assert [call.args[-1] for call in solves.call_args_list] == [False, True]
    expected = double.decision_function(images)
    assert single.decision_function(images) == pytest.approx(expected, abs=5e-5)


def grams_of(planes, connectivity):
    return grams.Grams(SimpleNamespace(values=to_spectra(planes)), connectivity)


def assert_dense(found, planes, connectivity, gammas, within):
    """Relative to the pictures without their constant components, which would hide any error."""
    rows = planes[:6].reshape(6, planes.shape[1], -1).astype(float)
    constant = np.tensordot(*[rows.sum(axis=2)] * 2, axes=(1, 1)) / rows.shape[2]
    for gamma, gram in zip(gammas, found, strict=True):
        smoothed = rows @ np.linalg.inv(dense_penalty(planes.shape[2:], connectivity, gamma))
        dense = np.tensordot(rows, smoothed, axes=([1, 2], [1, 2]))
        rounding = 10 * np.finfo(planes.dtype).eps * constant.max()
        assert gram[:6, :6] == pytest.approx(
            dense, abs=within * (dense - constant).max() + rounding
        )


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("shape", [(12, 9), (1, 108), (54, 2)])
@pytest.mark.parametrize(("dtype", "within"), [(np.float32, 2e-6), (np.float64, 1e-9)])
def test_the_kernels_of_a_path_are_sums_that_equal_the_dense_ones(
    connectivity, shape, dtype, within
):
    planes = np.random.default_rng(0).standard_normal((60, 40, *shape), dtype)
    summed = grams_of(planes, connectivity)
    with watching(grams, "fill_gram") as multiplied:
        summed.expect(STOPS)
        found = summed.at(list(STOPS))
    assert not multiplied.called
    assert_dense(found, planes, connectivity, STOPS, within)


def test_moments_grow_a_term_at_a_time_and_survive_a_cancel():
    planes = np.random.default_rng(0).standard_normal((60, 40, 12, 9))
    summed, found, gammas = grams_of(planes, 4), [], STOPS[::3]
    with watching(grams, "fill_gram") as multiplied:
        for gamma in gammas:
            if gamma == gammas[5]:
                with (
                    listening(Mock(side_effect=[None, CancelledError])),
                    pytest.raises(CancelledError),
                ):
                    summed.expect([gamma])
            summed.expect([gamma])
            found.extend(summed.at([gamma]))
    assert multiplied.call_count == grams.PATH_FROM + grams.DOUBLE_TERMS - 2
    assert_dense(found, planes, 4, gammas, 1e-9)


def test_maps_of_one_cell_have_nothing_to_smooth():
    planes = np.random.default_rng(0).standard_normal((60, 4000, 1, 1))
    summed = grams_of(planes, 4)
    summed.expect(STOPS)
    assert summed.at([3.0])[0] == pytest.approx(planes[..., 0, 0] @ planes[..., 0, 0].T)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_a_lazy_kernel_keeps_the_right_entries_as_the_free_pictures_change(
    connectivity, monkeypatch
):
    monkeypatch.setattr(kernels, "WORTH_KEEPING", 1000)
    rng = np.random.default_rng(0)
    planes = rng.random((40, 1, 6, 5))
    kernel = kernels.LazyKernel(to_spectra(planes), smoother((6, 5), connectivity, 3.0), 2.0)
    rows = planes.reshape(40, -1)
    dense = rows @ np.linalg.inv(dense_penalty((6, 5), connectivity, 3)) @ rows.T / 2
    for size in 5, 30, 100, 100, 3:
        free = rng.integers(40, size=(2, size))
        expected = dense[free[:, :, None], free[:, None]]
        assert kernel.block(np.arange(2), free) == pytest.approx(expected)


# libsvm gives up on a few of these, which only loosens its two bounds.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    count=st.integers(2, 60),
    shape=st.tuples(st.integers(1, 4), st.integers(1, 4)),
    gamma=st.sampled_from([0, 1, 1000]),
    C=st.sampled_from([1e-6, 1e-2, 1.0, 30.0]),
)
def test_coarse_pictures_with_copies_and_ties_reach_the_optimum(seed, count, shape, gamma, C):
    images, labels = overlapping(count, shape, seed)
    images = images.round()
    images[0] = 2
    assert_optimal(SmoothSVM(gamma, C).fit(images, labels, calibrate=False), images, labels)


def test_a_huge_cost_leaves_no_slack_from_rounding():
    images, labels = overlapping(12, (6, 6))
    scores = SmoothSVM(1, 1e10).fit(images, labels, calibrate=False).decision_function(images)
    assert 1 <= np.where(labels, scores, -scores).min() < 1 + 1e-6


def test_a_solver_that_runs_out_of_steps_says_so():
    images, labels = overlapping(80, (4, 4))
    with pytest.warns(NotConvergedWarning, match="γ = 3"):
        model = SmoothSVM(3, C=1e12).fit(1000 * images, labels, calibrate=False)
    assert not model.converged_
    assert np.isfinite(model.coef_).all()


def test_single_precision_gives_way_to_double_where_it_cannot_converge():
    images, labels = overlapping(600, (2, 2))
    with watching(solver, "solve") as solves:
        model = SmoothSVM(1, features="edges").fit(images, labels, calibrate=False)
    assert [call.args[-1] for call in solves.call_args_list] == [False, True]
    assert model.converged_
