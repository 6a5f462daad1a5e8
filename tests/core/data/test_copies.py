import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from patchlens.core.data.dataset import Dataset
from patchlens.core.data.groups.copies import near_copy_groups
from patchlens.core.data.groups.partitions import connected
from patchlens.core.data.summary import conflicting_copies
from tests.core.data.group_layouts import COPIES, grey, texture


def originals(count):
    rng = np.random.default_rng(0)
    return np.array([np.array(grey(texture(rng))) for _ in range(count)])


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1))
def test_chains_are_scipys_connected_components(pairs):
    pairs = np.array(pairs)
    _, groups = connected_components(coo_array((np.ones(len(pairs)), pairs.T), shape=(20, 20)))
    assert np.array_equal(connected(20, pairs), np.unique(groups, return_index=True)[1][groups])


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_copies_are_found_in_every_orientation_and_on_any_scale(scale):
    images = originals(30) / 255
    turned = [np.rot90(each, turns) for each in (images[0], images[0].T) for turns in range(4)]
    found = near_copy_groups(np.concatenate([images, 0.1 + 0.6 * np.array(turned)]) * scale)
    assert found.tolist() == [*range(30), *[0] * 8]


def test_a_large_set_misses_few_copies_and_joins_nothing_else():
    rng = np.random.default_rng(1)
    looks = [grey(texture(rng)) for _ in range(600)]
    images = np.array([np.array(change(look)) for look in looks for change in COPIES.values()])
    found, truth = near_copy_groups(images), np.arange(3000) // 5 * 5
    assert np.array_equal(truth[found], truth)
    assert (found == truth).mean() > 0.98


@pytest.mark.parametrize("noise", [0, 1])
def test_a_picture_repeated_hundreds_of_times_is_one_group(noise):
    images = originals(4).repeat(450, axis=0)
    images = images + np.random.default_rng(0).normal(0, noise, images.shape)
    assert np.array_equal(near_copy_groups(images), np.arange(1800) // 450 * 450)


def test_blank_pictures_are_copies_of_each_other_only():
    images = np.concatenate([np.full((50, 6, 6), 0.3), np.eye(6)[None]])
    assert near_copy_groups(images).tolist() == [0] * 50 + [50]


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (70, 3), (5, 5, 3)])
@pytest.mark.parametrize("count", [2, 3, 40])
def test_any_shape_of_picture_can_be_searched(shape, count):
    images = np.random.default_rng(0).random((count, *shape))
    images[-1] = images[0]
    assert near_copy_groups(images)[-1] == 0


def test_a_mirrored_copy_is_not_the_same_picture():
    images = originals(12)
    images[3], images[5] = images[0] * 0.9, images[1, :, ::-1]
    assert [
        rows.tolist() for rows in conflicting_copies(Dataset.of(images, np.arange(12) // 2))
    ] == [[0, 3]]
