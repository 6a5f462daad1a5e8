import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from patchlens.core.data.dataset import Dataset
from patchlens.core.data.groups.copies import near_copy_groups
from patchlens.core.data.groups.partitions import connected, joined_within_limits
from patchlens.core.data.loading import load_dataset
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
    looks = [grey(texture(rng)) for _ in range(200)]
    images = np.array([np.array(change(look)) for look in looks for change in COPIES.values()])
    found, truth = near_copy_groups(images), np.arange(1000) // 5 * 5
    assert np.array_equal(truth[found], truth)
    assert (found == truth).mean() > 0.98


@pytest.mark.parametrize("noise", [0, 1])
def test_a_picture_repeated_hundreds_of_times_is_one_group(noise):
    images = originals(4).repeat(200, axis=0)
    images = images + np.random.default_rng(0).normal(0, noise, images.shape)
    assert np.array_equal(near_copy_groups(images), np.arange(800) // 200 * 200)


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


def scene(rng, shape=(72, 72)):
    return texture(rng, 4, shape) + 0.4 * texture(rng, 1.5, shape)


def assert_groups_are(data, truth):
    assert (
        len(set(zip(truth, data.groups, strict=True))) == len(set(truth)) == len(set(data.groups))
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("degrees", "zoom", "shift"), [(180, 0, 0), (0, 0.15, 0), (20, 0.1, 5)])
def test_copies_in_a_rare_class_alone_are_tied(seed, degrees, zoom, shift):
    rng, images = np.random.default_rng(seed), []
    truth = np.r_[np.arange(60), 60 + rng.permutation(20) // 5]
    photos = [grey(scene(rng)) for _ in range(64)]
    for number in truth:
        x, y, half = *(36 + rng.uniform(-shift, shift, 2)), 24 * (1 + rng.uniform(-zoom, zoom))
        turned = photos[number].rotate(rng.uniform(-degrees, degrees), Image.Resampling.BILINEAR)
        box = x - half, y - half, x + half, y + half
        images.append(np.array(turned.resize((48, 48), box=box)))
    data = Dataset.of(images, truth >= 60)
    assert_groups_are(data, truth)


def test_overexposed_and_turned_copies_are_tied():
    rng = np.random.default_rng(0)
    photos = [grey(scene(rng, (48, 48)) + 2.3) for _ in range(30)]
    copies = [ImageEnhance.Brightness(each).enhance(1.3).rotate(90) for each in photos]
    truth = np.arange(60) % 30
    assert_groups_are(Dataset.of([*map(np.array, photos + copies)], truth % 2), truth)


def test_boxes_from_the_frames_of_one_video_are_one_group(tmp_path):
    rng, boxes = np.random.default_rng(0), []
    videos, stills = rng.permutation(24) // 4, [scene(rng, (60, 120)) for _ in range(6)]
    for frame, video in enumerate(videos.tolist()):
        grey(stills[video] + 0.1 * texture(rng, 1, (60, 120))).save(tmp_path / f"{frame}.png")
        for thing in range(2):
            box = np.array([10 + 60 * thing, 10, 40, 40]) + rng.integers(-2, 3, 4)
            boxes.append({"image_id": frame, "category_id": thing, "bbox": box.tolist()})
    frames = [{"id": n, "file_name": f"{n}.png", "width": 120, "height": 60} for n in range(24)]
    classes = [{"id": 0, "name": "a"}, {"id": 1, "name": "b"}]
    coco = {"images": frames, "annotations": boxes, "categories": classes}
    (tmp_path / "objects.json").write_text(json.dumps(coco))
    data = load_dataset(tmp_path)
    assert_groups_are(data, videos.repeat(2))
    assert data.grouping.meanings == ("boxes from one photo", "pictures of one object")


def test_long_videos_are_one_group_each():
    rng = np.random.default_rng(0)
    stills, videos = [scene(rng, (48, 48)) for _ in range(6)], rng.permutation(240) // 40
    images = [stills[video] + 0.1 * texture(rng, 1, (48, 48)) for video in videos]
    assert_groups_are(Dataset.of([np.array(grey(each)) for each in images], videos % 2), videos)


def test_independent_drawings_seldom_share_a_group():
    rng, images = np.random.default_rng(0), []
    for corners in [3, 4] * 75:
        angles = 2 * np.pi * np.arange(corners) / corners
        points = 24 + 17 * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, 2, (corners, 2))
        picture = Image.new("L", (192, 192), 255)
        ImageDraw.Draw(picture).polygon((4 * points).ravel().tolist(), outline=0, width=8)
        images.append(np.array(picture.reduce(4)))
    assert len(set(Dataset.of(images, [3, 4] * 75).groups)) >= 140


@pytest.mark.parametrize(
    ("classes", "is_weak", "largest"), [(1, False, 180), (1, True, 30), (10, False, 100)]
)
def test_a_chain_of_ties_stops_growing(classes, is_weak, largest):
    rows = np.arange(300)
    chain = np.column_stack([rows[:-1], rows[1:]])
    groups = joined_within_limits(rows, chain, np.full(299, is_weak), rows % classes)
    assert np.bincount(groups).max() == largest


@pytest.mark.parametrize(("shared", "groups"), [(1, 10), (4, 9)])
def test_photos_with_many_boxes_must_share_several_objects(shared, groups):
    rows = np.arange(120)
    pairs = np.column_stack([rows[:shared], 12 + rows[:shared]])
    found = joined_within_limits(rows // 12 * 12, pairs, np.zeros(shared, bool), rows % 3)
    assert len(set(found)) == groups
