import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from patchlens.core.features.registry import EXTRACTORS, FEATURES

KINDS = list(FEATURES.words)


def noise(*shape):
    return np.random.default_rng(0).uniform(size=shape)


def average_near(values, row, col, sigma):
    down, across = np.arange(values.shape[0]) - row, np.arange(values.shape[1]) - col
    weights = np.outer(
        *(np.exp(-(d**2) / (2 * sigma**2)) * (abs(d) < 4 * sigma) for d in (down, across))
    )
    return (weights * values).sum() / weights.sum()


def plain_edges(picture):
    """The manual's recipe, point by point and with an arctangent."""
    level = np.sqrt(picture / (2 * picture.mean()) + 0.02)
    dx = (level[:-1, 1:] + level[1:, 1:] - level[:-1, :-1] - level[1:, :-1]) / 2**0.5
    dy = (level[1:, :-1] + level[1:, 1:] - level[:-1, :-1] - level[:-1, 1:]) / 2**0.5
    energy = dx**2 + dy**2
    nearby = np.reshape([average_near(energy, *at, 2.5) for at in np.ndindex(dx.shape)], dx.shape)
    reach, planes = np.cos(np.radians(28)), []
    for channel in EXTRACTORS["edges"].channels:
        tuning = np.maximum(np.cos(np.arctan2(dy, dx) - channel.angle) - reach, 0) / (1 - reach)
        votes = tuning * np.sqrt(energy / (nearby + 0.015))
        pooled = [average_near(votes, r - 0.5, c - 0.5, 1.1) for r, c in np.ndindex(picture.shape)]
        planes.append(np.sqrt(pooled) - np.sqrt(pooled).mean() / 2)
    return np.reshape(planes, (-1, *picture.shape))


def test_edges_follow_the_recipe():
    picture = noise(9, 13)
    np.testing.assert_allclose(
        EXTRACTORS["edges"].maps(picture[None])[0], plain_edges(picture), atol=1e-4
    )


@pytest.mark.parametrize("place", range(12))
def test_a_ramp_lights_the_channel_of_its_direction(place):
    angle = EXTRACTORS["edges"].channels[place].angle
    y, x = np.mgrid[:12, :12]
    ramp = 20 + x * np.cos(angle) + y * np.sin(angle)
    strengths = EXTRACTORS["edges"].maps(ramp[None])[0].mean(axis=(1, 2))
    assert np.flatnonzero(strengths).tolist() == [place]


def test_channels_are_named_by_the_clock():
    names = [channel.name for channel in EXTRACTORS["edges"].channels]
    assert (names[0], names[3], names[9]) == tuple(
        f"lighter towards {hour} o'clock" for hour in (3, 6, 12)
    )


def test_pixels_and_colour_are_the_picture():
    colour = noise(2, 4, 5, 3)
    grey = EXTRACTORS["pixels"].maps(colour)
    assert grey.dtype == np.float64
    np.testing.assert_allclose(grey[:, 0], colour @ [0.299, 0.587, 0.114])
    np.testing.assert_array_equal(EXTRACTORS["color"].maps(colour)[:, 2], colour[..., 2])
    np.testing.assert_array_equal(EXTRACTORS["color"].maps(grey[:, 0]), grey.repeat(3, axis=1))


@pytest.mark.parametrize("features", KINDS)
def test_masked_pixels_are_zero_and_change_nothing(features):
    pictures, mask = noise(3, 10, 8, 3), noise(10, 8) < 0.2
    planes = EXTRACTORS[features].maps(pictures, mask)
    assert planes.any()
    assert not planes[..., EXTRACTORS[features].mask_on_grid(mask)].any()
    pictures[:, mask] = -1e30
    np.testing.assert_array_equal(EXTRACTORS[features].maps(pictures, mask), planes)


@pytest.mark.parametrize("level", [0, 0.3, -2, 1e300])
def test_a_constant_picture_has_no_edges_even_at_the_border_of_a_mask(level):
    mask = np.zeros((10, 8), bool)
    mask[3:6, 2:5] = True
    assert not EXTRACTORS["edges"].maps(np.full((1, 10, 8), float(level)), mask).any()


@pytest.mark.parametrize("scale", [np.float32(1e-35), np.float32(3e38), 1e-300, 255, 1e308])
def test_edges_ignore_the_scale_of_values(scale):
    pictures = noise(2, 8, 8).astype(np.result_type(scale, 1.0))
    expected = EXTRACTORS["edges"].maps(pictures)
    np.testing.assert_allclose(EXTRACTORS["edges"].maps(pictures * scale), expected, atol=1e-3)


@pytest.mark.parametrize(("shape", "place"), [((1, 8), 0), ((8, 1), 3)])
def test_a_single_row_or_column_has_edges(shape, place):
    step = np.repeat([0.2, 0.8], 4).reshape(1, *shape)
    assert EXTRACTORS["edges"].maps(step)[0].max(axis=(1, 2)).argmax() == place


def test_a_picture_does_not_depend_on_its_batch():
    pictures = noise(60, 32, 32)
    alone = EXTRACTORS["edges"].maps(pictures[-1:])
    np.testing.assert_allclose(EXTRACTORS["edges"].maps(pictures)[-1:], alone, atol=1e-4)


@pytest.mark.parametrize("features", [name for name in KINDS if not EXTRACTORS[name].is_embedding])
def test_mirrored_channels_are_those_of_the_mirrored_picture(features):
    pictures = noise(2, 7, 10, 3)
    expected = EXTRACTORS[features].maps(pictures[:, :, ::-1])
    np.testing.assert_allclose(
        EXTRACTORS[features].mirrored(EXTRACTORS[features].maps(pictures)), expected, atol=1e-4
    )


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.sampled_from([np.float32, np.float64]).flatmap(
        lambda dtype: arrays(
            dtype,
            array_shapes(min_dims=3, max_dims=3, max_side=5),
            elements={"allow_nan": False, "allow_infinity": False},
        )
    ),
    st.sampled_from(KINDS),
)
def test_any_finite_pictures_give_finite_channels(pictures, features):
    planes = EXTRACTORS[features].maps(pictures)
    grid = EXTRACTORS[features].grid(pictures.shape[1:])
    assert planes.shape == (len(pictures), len(EXTRACTORS[features].channels), *grid)
    assert np.isfinite(planes).all()


def test_one_picture_gets_its_own_edges_after_it_or_its_mask_has_changed():
    pictures, mask = noise(2, 9, 8), np.zeros((9, 8), bool)
    for _ in range(3):
        for masked in None, mask:
            expected = EXTRACTORS["edges"].maps(pictures, masked)[:1]
            assert EXTRACTORS["edges"].maps(pictures[:1], masked) == pytest.approx(
                expected, abs=1e-5
            )
        mask[mask.sum() // 8] = True
        assert EXTRACTORS["edges"].maps(pictures[:1], mask)[..., mask].max() == 0
        pictures[0] = pictures[0, ::-1] ** 2
