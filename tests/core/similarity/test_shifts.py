"""Regions that move, against OpenCV's template matching and plain loops."""

import cv2
import numpy as np
import pytest

from patchlens.core import TrainableSimilarity, load_model, save_model
from tests.pictures import patterned, scattered


def patches(pictures):
    """A backbone: each cell's channels are its 4×4 pixels."""
    count, height, width = pictures.shape
    cells = pictures.reshape(count, height // 4, 4, width // 4, 4)
    return cells.transpose(0, 2, 4, 1, 3).reshape(count, 16, height // 4, width // 4)


@pytest.mark.parametrize("max_shift", [0, 1, 3, None])
def test_a_match_is_the_best_within_reach_and_lies_where_it_is_said_to(max_shift):
    images, labels, _ = scattered(20, 0)
    model = TrainableSimilarity(2, pool_size=40, max_shift=max_shift).fit(images, labels)
    new, reach = scattered(3, 1)[0], 99 if max_shift is None else max_shift
    for index, (prototype, regions) in enumerate(
        zip(model.prototypes_, model.regions_, strict=True)
    ):
        for image, matches in zip(new, model.local_matches(new, index), strict=True):
            landed = model.matched_regions(image, index)
            for (row, col, _, _), match, place in zip(regions, matches, landed, strict=True):
                template = prototype[row : row + 6, col : col + 6]
                every = cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED)
                near = every[max(row - reach, 0) :, max(col - reach, 0) :]
                near = near[: min(row, reach) + reach + 1, : min(col, reach) + reach + 1]
                assert [match, every[place[0], place[1]]] == pytest.approx(
                    [near.max()] * 2, abs=1e-3
                )
                assert abs(place[:2] - [row, col]).max() <= reach


@pytest.mark.parametrize("features", ["pixels", "color", "edges"])
def test_free_regions_find_a_mark_anywhere_and_fixed_ones_do_not(features):
    (images, labels, _), (new, truth, corners) = scattered(40, 0), scattered(60, 1)
    free = TrainableSimilarity(3, features=features, max_shift=None).fit(images, labels)
    fixed = TrainableSimilarity(3, features=features).fit(images, labels)
    assert free.score(new, truth) >= 0.95 > fixed.score(new, truth) + 0.1
    assert (free.directions_ == 1).all()
    why = free.explain(new[0], truth[0])
    assert abs(why.score) == pytest.approx(abs(free.decision_function(new[:1])[0]), abs=1e-4)
    peak = np.unravel_index(why.evidence.argmax(), why.evidence.shape)
    assert abs(np.subtract(peak, corners[0] + 3)).max() <= 5


def test_on_embeddings_a_cell_matches_its_most_alike_cell_anywhere():
    images, labels = patterned(each=8)
    model = TrainableSimilarity(2, features=patches).fit(images, labels)
    cells = patches(images).reshape(len(images), 16, -1)
    cells = cells - cells.mean(axis=(0, 2), keepdims=True)
    prototype = cells[model.prototype_indices_[1]]
    chosen = [row // 4 * 3 + col // 4 for row, col, _, _ in model.regions_[1]]
    expected = [
        [max(np.corrcoef(prototype[:, cell], other)[0, 1] for other in each.T) for cell in chosen]
        for each in cells
    ]
    assert model.local_matches(images, 1) == pytest.approx(np.array(expected), abs=1e-4)
    assert (np.concatenate(model.regions_)[:, 2:] == 4).all()


@pytest.mark.parametrize("features", ["pixels", "edges", patches])
@pytest.mark.parametrize("max_shift", [4, None])
def test_no_region_moves_into_the_mask(features, max_shift):
    images, labels, _ = scattered(16, 0)
    mask = np.zeros((20, 24), bool)
    mask[:6, :9] = True
    model = TrainableSimilarity(2, features=features, max_shift=max_shift, mask=mask)
    scores = model.fit(images, labels).decision_function(images)
    assert model.decision_function(np.where(mask, 1, images)) == pytest.approx(scores, abs=1e-5)
    why = model.explain(images[0], 1)
    assert why.score == pytest.approx(scores[0], rel=1e-4, abs=1e-4)
    assert not why.evidence[mask].any()


def test_a_saved_model_moves_its_regions_alike(tmp_path):
    images, labels, _ = scattered(16, 0)
    save_model(model := TrainableSimilarity(2, max_shift=2).fit(images, labels), tmp_path / "m.plm")
    assert np.array_equal(load_model(tmp_path / "m.plm").transform(images), model.transform(images))


def test_a_match_map_has_each_windows_correlation_at_its_middle():
    images, labels, _ = scattered(20, 0)
    model = TrainableSimilarity(1, pool_size=40, max_shift=None).fit(images, labels)
    for (row, col, _, _), found in zip(
        model.regions_[0], model.match_maps(images[5], 0), strict=True
    ):
        template = model.prototypes_[0][row : row + 6, col : col + 6]
        every = cv2.matchTemplate(images[5], template, cv2.TM_CCOEFF_NORMED)
        assert found[3:-2, 3:-2] == pytest.approx(every, abs=1e-3)


def test_on_the_network_a_squares_match_is_the_mean_of_its_tokens_parts():
    images, labels = patterned(2, 6, shape=(32, 32))
    model = TrainableSimilarity(1, features="dinov2").fit(images, labels, calibrate=False)
    squares = model.extractor.maps(images[:1])[0].reshape(-1, 64).T - model.centre_
    found = model.match_maps(images[0], 1)[0]
    expected = np.corrcoef(model.templates_[1][0], squares)[0, 1:].reshape(8, 8)
    assert found.reshape(8, 4, 8, 4).mean(axis=(1, 3)) == pytest.approx(expected, abs=1e-4)
    assert found[0, 0] == found[1, 1] != found[2, 2]


@pytest.mark.parametrize("background", [0.0, 1.0])
def test_on_the_network_no_region_lies_on_plain_background(background):
    things, labels = patterned(2, 10, shape=(12, 12), noise=0.4)
    images = np.pad(things, ((0, 0), (4, 16), (16, 4)), constant_values=background)
    model = TrainableSimilarity(features="dinov2").fit(images, labels, calibrate=False)
    rows, cols, *_ = np.concatenate(model.regions_).T
    assert set(rows) <= {4, 8, 12}
    assert set(cols) <= {16, 20, 24}


def test_on_the_network_each_region_separates_the_classes_by_itself():
    images, labels = patterned(2, 12, shape=(32, 32), noise=0.9)
    model = TrainableSimilarity(features="dinov2").fit(images, labels, calibrate=False)
    assert max(map(len, model.regions_)) > 1
    for prototype, row in enumerate(model.prototype_indices_):
        matches = np.delete(model.local_matches(images, prototype), row, axis=0)
        is_own = np.delete(labels == labels[row], row)
        gaps = matches[is_own].mean(axis=0) - matches[~is_own].mean(axis=0)
        assert gaps.min() >= 0.749 * gaps.max() > 0
