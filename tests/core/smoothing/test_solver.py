"""Every route through the solver reaches the optimum that libsvm finds on the dense kernel."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchlens.core.features.registry import EXTRACTORS
from patchlens.core.smoothing import alone, duals, grams, kernels, lagrangian, newton, solver, sweep
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.path import NotConvergedWarning
from patchlens.core.smoothing.penalty import smoother, to_spectra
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
    models = [SmoothSVM(gamma, C, connectivity).fit(images, labels) for gamma in gammas]
    for model in models + SmoothSVM(1, C, connectivity).path(images, labels, gammas):
        assert_optimal(model, images, labels)


@pytest.mark.parametrize("features", ["pixels", "color", "edges"])
def test_each_class_is_set_against_the_rest_on_any_channels(features):
    images, labels = patterned(3, 5, (8, 6), noise=0.3)
    colour = np.stack([images, images**2, images[:, ::-1]], axis=-1)
    assert_optimal(SmoothSVM(2, 5.0, 8, features).fit(colour, labels), colour, labels)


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
    model = SmoothSVM(30, features=features).fit(images, labels)
    assert_optimal(model, images, labels, 20 / variance * np.array(weights), within=3e-4)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_large_pictures_are_multiplied_a_few_channels_at_a_time(monkeypatch, connectivity):
    monkeypatch.setattr(kernels, "BAND", 4)
    monkeypatch.setattr(kernels, "VALUES_AT_ONCE", 2 * 4 * 30)
    planes, gram = np.random.default_rng(0).random((10, 5, 6, 5)), np.empty((10, 10))
    kernels.fill_gram(gram, to_spectra(planes), smoother((6, 5), connectivity, 3.0))
    lines, inverse = (
        planes.reshape(10, 5, 30),
        np.linalg.inv(dense_penalty((6, 5), connectivity, 3)),
    )
    np.testing.assert_allclose(gram, np.einsum("jcp,pq,kcq->jk", lines, inverse, lines))


LAZY = (sweep, "LARGEST_STORED", 0)
ROUTES = {
    "stored kernel": [],
    "lazy kernel and Woodbury": [LAZY, (newton, "BATCH_ENTRIES", 0)],
    "full cache": [LAZY, (kernels, "CACHED_PICTURES", 20)],
    "conjugate gradients": [
        LAZY,
        (newton, "BATCH_ENTRIES", 0),
        (newton, "LARGEST_FACTORED", 10),
        (newton, "STRONG_FREQUENCIES", 8),
    ],
    "near the margin": [LAZY, (solver, "MANY", 0)],
    "low frequencies first": [LAZY, (solver, "MANY_VALUES", 4)],
    "a sample first": [LAZY, (solver, "MANY_VALUES", 10), (solver, "SAMPLED", 20)],
    "blocks that are not shared": [LAZY, (kernels, "SHARING", 0)],
    "Lagrangian": [(solver, "WARM_STEPS", 0), (solver, "COLD_STEPS", 0), (alone, "STEPS", 0)],
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("connectivity", [4, 8])
def test_the_routes_for_large_sets_reach_the_optimum(monkeypatch, route, connectivity):
    for change in ROUTES[route]:
        monkeypatch.setattr(*change)
    if route != "Lagrangian":
        monkeypatch.setattr(lagrangian, "STEPS", 0)
    images, labels = overlapping(300, (6, 5))
    for model in SmoothSVM(C=2.0, connectivity=connectivity).path(images, labels, STOPS[16:22]):
        assert_optimal(model, images, labels)


@pytest.mark.parametrize("rare", [2, 150])
def test_pictures_that_a_sample_rules_out_still_count(monkeypatch, rare):
    for change in ROUTES["a sample first"]:
        monkeypatch.setattr(*change)
    solved, roughly = [], solver._roughly
    monkeypatch.setattr(solver, "_roughly", lambda *x: solved.append(x[-1]) or roughly(*x))
    images, labels = (each[: 150 + rare] for each in patterned(2, 150, (6, 5), noise=0.25))
    monkeypatch.setattr(solver, "SAMPLED", 15)
    [model] = SmoothSVM(C=50.0).path(images, labels, 1)
    assert len(solved[-1]) < len(images)
    assert_optimal(model, images, labels)


@pytest.mark.parametrize("many", [0, 1000])
def test_many_classes_reach_the_optimum_without_a_stored_kernel(monkeypatch, many):
    monkeypatch.setattr(*LAZY)
    monkeypatch.setattr(solver, "MANY", many)
    monkeypatch.setattr(lagrangian, "STEPS", 0)
    images, labels = patterned(12, 15, (6, 5), noise=0.3)
    assert_optimal(SmoothSVM(C=2.0).path(images, labels, STOPS[20:23])[-1], images, labels)


@pytest.mark.parametrize("stored", [0, 2000])
@pytest.mark.parametrize("gamma", [0, 1000])
def test_single_precision_bears_a_brightness_that_varies_widely(monkeypatch, stored, gamma):
    monkeypatch.setattr(sweep, "LARGEST_STORED", stored)
    images, labels = patterned(each=20, shape=(50, 44), noise=0.8)
    images += np.random.default_rng(0).random((40, 1, 1), np.float32)
    path = SmoothSVM().gamma_path(images, labels)
    [single], double = path.solve(gamma), SmoothSVM(gamma).fit(images.astype(float), labels)
    assert path._spectra.values.dtype == np.float32
    expected = double.decision_function(images)
    assert single.decision_function(images) == pytest.approx(expected, abs=3e-5)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_kernels_that_are_summed_from_others_equal_the_dense_ones(monkeypatch, connectivity):
    monkeypatch.setattr(grams, "LEAST_WORK", 0)
    planes = np.random.default_rng(0).standard_normal((6, 2, 12, 9), np.float32)
    spectra, rows = to_spectra(planes), planes.reshape(6, 2, -1).astype(float)
    summed = grams.Grams(connectivity)
    summed.expect(spectra, STOPS)
    for gamma in STOPS:
        smoothed = rows @ np.linalg.inv(dense_penalty((12, 9), connectivity, gamma))
        dense = np.tensordot(rows, smoothed, axes=([1, 2], [1, 2]))
        assert summed.at(spectra, gamma) == pytest.approx(dense, abs=1e-5 * dense.max())
    assert 0 < len(summed._gammas) < grams.MOST_KEPT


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
    assert_optimal(SmoothSVM(gamma, C).fit(images, labels), images, labels)


def test_a_huge_cost_leaves_no_slack_from_rounding():
    images, labels = overlapping(12, (6, 6))
    scores = SmoothSVM(1, 1e10).fit(images, labels).decision_function(images)
    assert 1 <= np.where(labels, scores, -scores).min() < 1 + 1e-6


def test_a_solver_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(alone, "STEPS", 0)
    monkeypatch.setattr(solver, "COLD_STEPS", 1)
    monkeypatch.setattr(lagrangian, "STEPS", 2)
    images, labels = overlapping(80, (4, 4))
    with pytest.warns(NotConvergedWarning, match="γ = 3"):
        model = SmoothSVM(3).fit(images, labels)
    assert not model.converged_
    assert model.score(images, labels) > 0.6


def test_single_precision_gives_way_to_double_where_it_cannot_converge(monkeypatch):
    images, labels = patterned(noise=0.6)
    monkeypatch.setattr(sweep, "LARGEST_STORED", 0)
    single = SmoothSVM(features="edges").fit(images, labels)
    monkeypatch.setattr(duals, "SINGLE_NOISE", 1e-12)
    double = SmoothSVM(features="edges").fit(images, labels)
    assert double.converged_
    assert (single.coef_.dtype, double.coef_.dtype) == (np.float32, np.float64)
    assert double.coef_ == pytest.approx(single.coef_, abs=1e-4)
