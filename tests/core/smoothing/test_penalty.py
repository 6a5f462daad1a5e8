import numpy as np
import pytest
from scipy.fft import dctn

from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.penalty import smoother, to_planes, to_spectra
from tests.core.smoothing.oracle import dense_penalty

SHAPES = [(1, 1), (1, 7), (6, 1), (2, 2), (5, 8), (7, 3)]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_transform_is_scipys_dct(shape):
    planes = np.random.default_rng(0).random((3, 2, *shape))
    assert to_spectra(planes) == pytest.approx(dctn(planes, axes=(2, 3), norm="ortho"))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("gamma", [0.0, 0.3, 1000.0])
def test_smoothing_inverts_the_dense_penalty(shape, connectivity, gamma):
    planes = np.random.default_rng(0).normal(size=(3, 2, *shape))
    smoothed = to_planes(smoother(shape, connectivity, gamma)(to_spectra(planes)))
    restored = smoothed.reshape(6, -1) @ dense_penalty(shape, connectivity, gamma)
    assert restored == pytest.approx(planes.reshape(6, -1), abs=1e-9)


def test_the_stops_rise_from_zero_through_every_power_of_ten():
    assert len(STOPS) == 64
    assert {0, 0.01, 0.1, 1, 10, 100, 1000} <= set(STOPS)
    ratios = np.divide(STOPS[2:], STOPS[1:-1])
    assert np.all((ratios > 1.18) & (ratios < 1.23))
