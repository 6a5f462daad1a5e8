"""The selected regions, against the equations as plain loops."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate1d

from patchlens.core.features.registry import EXTRACTORS
from patchlens.core.similarity import training
from patchlens.core.similarity.classifier import TrainableSimilarity
from tests.core.similarity import plain_loops
from tests.pictures import patterned


def listed(found):
    return [np.asarray(each).tolist() for each in found]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("search", ["forward", "individual", "backward"])
@pytest.mark.parametrize(("classes", "each"), [(2, 15), (3, 8), (4, 2)])
def test_regions_equal_the_plain_loops(dtype, search, classes, each):
    images, labels = patterned(classes, each, noise=0.3)
    order = np.random.default_rng(0).permutation(len(labels))
    images, labels = images[order], labels[order]
    model = TrainableSimilarity(2, 4, 20, random_state=3, search=search)
    model.fit(images.astype(dtype), labels)
    plain = plain_loops.fit(images.astype(float), labels, 2, 4, 20, 3, getattr(plain_loops, search))
    assert model.prototype_indices_.tolist() == plain.prototypes
    assert listed(model.regions_) == listed(plain.regions)
    np.testing.assert_allclose(model.transform(images), plain.transform(images), atol=2e-6)


@given(st.integers(0, 1000), st.integers(2, 5), st.integers(5, 9), st.integers(1, 6))
def test_any_small_set_gives_the_regions_of_the_plain_loops(seed, size, width, first_class):
    images = np.random.default_rng(seed).random((first_class + 6, 5, width))
    labels = np.arange(len(images)) >= first_class
    model = TrainableSimilarity(1, size, None).fit(images, labels)
    assert listed(model.regions_) == listed(plain_loops.fit(images, labels, 1, size, None).regions)


def test_criteria_and_directions_are_those_of_the_regions():
    images, labels = np.random.default_rng(0).random((200, 10, 10)), np.arange(200) % 2
    model = TrainableSimilarity(6, 4).fit(images, labels)
    assert set(model.directions_) == {-1, 1}
    for place, row in enumerate(model.prototype_indices_):
        found, own = model.regions_[place], labels == labels[row]
        steps = [plain_loops.s_mean(images, images[row], found[: k + 1]) for k in range(len(found))]
        expected = [plain_loops.criterion(step, own) for step in steps]
        np.testing.assert_allclose(model.criteria_[place], expected)
        assert (np.diff(expected) > 0).all()
        assert model.directions_[place] == np.sign(steps[-1][own].mean() - steps[-1][~own].mean())


def test_local_matches_equal_opencv():
    images, labels = patterned()
    model = TrainableSimilarity(2).fit(images, labels)
    expected = [
        [
            cv2.matchTemplate(patch, template, cv2.TM_CCOEFF_NORMED)[0, 0]
            for patch in plain_loops.cut(images, region)
        ]
        for region in model.regions_[3]
        for template in [plain_loops.cut(model.prototypes_, region)[3]]
    ]
    np.testing.assert_allclose(model.local_matches(images, 3).T, expected, atol=1e-4)


def test_colour_is_one_correlation_over_three_channels():
    images, labels = np.random.default_rng(0).random((20, 8, 9, 3)), np.arange(20) % 2
    model = TrainableSimilarity(2, 3, None, "color").fit(images, labels)
    pool = plain_loops.draw_pool((8, 9), 3, None)
    rows = model.prototype_indices_
    expected = [plain_loops.select_regions(images, labels, row, pool) for row in rows]
    assert listed(model.regions_) == listed(expected)


def test_edges_are_blurred_and_read_at_every_second_pixel():
    images, labels = patterned(noise=0.3)
    model = TrainableSimilarity(2, features="edges").fit(images, labels)
    planes = EXTRACTORS["edges"].maps(images).astype(float)
    kernel = np.exp(-(((np.arange(8) - 3.5) / 1.0) ** 2) / 2)
    for axis in (2, 3):
        blurred, inside = (
            correlate1d(values, kernel, axis, mode="constant", origin=-1)
            for values in (planes, np.ones_like(planes))
        )
        planes = blurred / inside
    cells = np.moveaxis(planes[:, :, ::2, ::2], 1, 3)
    pool = plain_loops.draw_pool((8, 6), 3, None)
    for row, found in zip(model.prototype_indices_, model.regions_, strict=True):
        np.testing.assert_array_equal(
            found / 2, plain_loops.select_regions(cells, labels, row, pool)
        )


def test_a_tie_goes_to_the_first_region():
    images = np.tile(np.random.default_rng(0).random((12, 3, 3)), (1, 1, 4))
    model = TrainableSimilarity(3, 3, None).fit(images.astype(np.float32), np.arange(12) % 2)
    assert all(found[0, 1] < 3 for found in model.regions_)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_patch_that_is_flat_to_rounding_is_never_selected_and_matches_nothing(dtype):
    images, labels = patterned()
    images = images.astype(dtype)
    jitter = np.random.default_rng(0).integers(-1, 2, images.shape) * np.finfo(dtype).eps
    flat = (0.7 * (1 + jitter)).astype(dtype)
    images[:, :10] = flat[:, :10]
    model = TrainableSimilarity(search="backward").fit(images, labels)
    assert np.concatenate(model.regions_)[:, 0].min() > 4
    assert not model.transform(flat).any()


def test_one_grey_level_on_a_bright_patch_is_still_matched_exactly():
    images = (65_000 + np.random.default_rng(0).integers(0, 2, (20, 8, 8))).astype(np.uint16)
    model = TrainableSimilarity(1).fit(images, np.arange(20) % 2)
    expected = plain_loops.s_mean(
        images * 1.0, images[model.prototype_indices_[0]], model.regions_[0]
    )
    np.testing.assert_allclose(model.transform(images)[:, 0], expected, atol=1e-5)


def test_matching_few_prototypes_at_a_time_changes_nothing(monkeypatch):
    images, labels = patterned(3, noise=0.3)
    together = TrainableSimilarity(3).fit(images, labels)
    monkeypatch.setattr(training, "MATCH_VALUES", 50_000)
    assert listed(TrainableSimilarity(3).fit(images, labels).regions_) == listed(together.regions_)


def test_a_large_set_is_searched_on_a_sample_that_keeps_small_classes_whole():
    codes = np.repeat([1, 0, 2], [100, 6, 50])
    assert np.bincount(codes[training.search_rows(codes, np.arange(0), 40)]).tolist() == [6, 17, 17]
    assert 1 in training.search_rows(codes, np.array([1]), 40)
    assert len(training.search_rows(codes[67:107], np.arange(0), 40)) == 40
