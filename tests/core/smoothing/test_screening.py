"""A fit that transforms only the pictures near the margin has the optimum of all of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.fft import dctn
from scipy.ndimage import gaussian_filter

from patchlens.core.smoothing import screening
from patchlens.core.smoothing.penalty import low_spectra
from patchlens.core.smoothing.svm import SmoothSVM
from tests.core.smoothing.oracle import dense_penalty
from tests.core.smoothing.test_solver import assert_optimal

SHAPE = (20, 18)


def blurred(count=80, gap=1.2, every=2, seed=0, colour=False):
    """Like photos, these vary mostly at low frequencies. One in `every` is of the second class."""
    rng, size = np.random.default_rng(seed), (count + 1, *SHAPE, 3 if colour else 1)
    waves = gaussian_filter(rng.normal(size=size), (0, 3, 3, 0))
    labels = np.arange(count) % every == 0
    fine = 0.01 * rng.normal(size=size)[1:]
    images = 0.5 + waves[1:] + gap * labels[:, None, None, None] * waves[0] + fine
    return images.squeeze().astype(np.float32), labels


@pytest.fixture(autouse=True)
def held(monkeypatch):
    """How many pictures each round transformed."""
    counts, transform = [], screening.to_spectra
    monkeypatch.setattr(screening, "FEW_VALUES", 0)
    monkeypatch.setattr(screening, "to_spectra", lambda x: counts.append(len(x)) or transform(x))
    return counts


def screened(blank, images, labels):
    blank = blank.gamma_path(images, labels)._blank
    rule = screening.solve_screened(blank, blank.gamma)
    if rule:
        blank._learn(rule)
    return blank if rule else None


def default_cost(images, gamma):
    lines = images.reshape(len(images), -1).astype(float)
    lines -= lines.mean(axis=0)
    lines -= lines.mean(axis=1, keepdims=True)
    return 20 * len(lines) / np.sum(lines @ np.linalg.inv(dense_penalty(SHAPE, 4, gamma)) * lines)


def test_low_spectra_are_a_corner_of_the_dct():
    planes = np.random.default_rng(0).random((3, 2, 9, 7))
    expected = dctn(planes, axes=(2, 3), norm="ortho")[..., :3, :2]
    assert low_spectra(planes, (3, 2)) == pytest.approx(expected)


@pytest.mark.parametrize("gamma", [0, 1, 100])
def test_classes_that_lie_apart_are_solved_on_under_half_of_their_pictures(held, gamma):
    images, labels = blurred(gap=2)
    model = screened(SmoothSVM(gamma), images, labels)
    assert max(held) < len(images) / 2
    assert_optimal(model, images, labels, [default_cost(images, gamma)])


def test_pictures_that_the_rough_solve_overlooks_join_in(monkeypatch, held):
    monkeypatch.setattr(screening, "SPARE", 1)
    images, labels = blurred(gap=1.5)
    model = screened(SmoothSVM(0, C=100.0), images, labels)
    assert held[0] < held[-1] < len(images)
    assert_optimal(model, images, labels, within=1e-6)


def test_a_picture_at_its_box_brings_in_the_exact_default_cost(held):
    images, labels = blurred(gap=2)
    images[1] = images[0]  # with the other label
    model = screened(SmoothSVM(0), images, labels)
    assert held[-1] == len(images)
    assert_optimal(model, images, labels, [default_cost(images, 0)])


def test_overlapping_classes_are_left_to_the_general_solver(held):
    images, labels = blurred(gap=0.1)
    assert_optimal(SmoothSVM(1, C=1.0).fit(images, labels), images, labels)
    assert not held


def test_any_setting_gives_the_model_of_the_path(held):
    taken = []

    @settings(max_examples=120, deadline=None, derandomize=True)
    @given(
        seed=st.integers(0, 1000),
        count=st.integers(2, 85),
        gap=st.sampled_from([1, 2, 5]),
        every=st.sampled_from([2, 3, 9]),
        gamma=st.sampled_from([0, 0.3, 30, 1e6]),
        C=st.sampled_from([None, None, 1e-3, 1.0, 1e3]),
        connectivity=st.sampled_from([4, 8]),
        colour=st.booleans(),
        masked=st.booleans(),
        level=st.sampled_from([0, 0, 2, 1e4]),
    )
    def check(seed, count, gap, every, gamma, C, connectivity, colour, masked, level):
        images, labels = blurred(count, gap, every, seed, colour)
        images += level
        mask = np.random.default_rng(seed).random(SHAPE) < 0.1 if masked else None
        blank = SmoothSVM(gamma, C, connectivity, "color" if colour else "pixels", mask=mask)
        model, [expected] = screened(blank, images, labels), blank.path(images, labels, gamma)
        taken.append(model is not None and held[-1] < count)
        if model:
            assert abs(model.coef_ - expected.coef_).max() < 3e-3 * abs(model.coef_).max() + 1e-6
            scores = expected.decision_function(images)
            assert model.decision_function(images) == pytest.approx(scores, abs=2e-3)
            assert mask is None or not model.coef_[..., mask].any()

    check()
    assert sum(taken) > 15
