"""Sets of good and defective parts, and the truth about where the defects are."""

import pickle

import numpy as np
import pytest
from PIL import Image

from patchlens.core.data.loading import load_dataset
from patchlens.core.errors import AmbiguousSourceError, InputError
from tests.core.data.annotated import FORMATS, HEIGHT, WIDTH, write
from tests.core.data.files import column, put, zip_up

SHAPE = (HEIGHT, WIDTH)


def spot(x):
    mask = np.zeros(SHAPE, bool)
    mask[2:7, x : x + 4] = True
    return mask


def save_mask(path, mask, value=255):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask.astype(np.uint8) * value).save(path)


def save_product(folder, mask_name="{kind}/000_mask.png"):
    put(folder, "train/good/000.png", "train/good/001.png", "test/good/000.png", shape=SHAPE)
    for kind, x in ("cut", 1), ("hole", 9):
        put(folder, f"test/{kind}/000.png", shape=SHAPE)
        save_mask(folder / "ground_truth" / mask_name.format(kind=kind), spot(x))
    return folder


def is_offered(data):
    return ("labels_from", "defects") in [each[:2] for each in data.alternatives]


@pytest.mark.parametrize("mask", ["{kind}/000_mask.png", "{kind}/000.png", "{kind}/000/001.png"])
@pytest.mark.parametrize("is_zipped", [False, True])
def test_mvtec_keeps_its_split_and_its_masks(tmp_path, mask, is_zipped):
    folder = save_product(tmp_path / "bottle", mask)
    data = load_dataset(zip_up(folder, tmp_path / "set.zip") if is_zipped else folder)
    assert data.labels.tolist() == ["cut", "good", "hole", "good", "good"]
    assert data.split.tolist() == ["test"] * 3 + ["train"] * 2
    part = pickle.loads(pickle.dumps(data.subset([2, 1, 0]).relabelled(["a", "b", "c"])))
    assert np.array_equal(part.true_mask(0), spot(9))
    assert part.true_mask(1) is None
    assert np.array_equal(part.true_mask(2), spot(1))
    assert data.has_true_masks
    assert not data.subset([3, 4]).has_true_masks


def test_several_products_are_a_question(tmp_path):
    for product in "bottle", "cable":
        save_product(tmp_path / "mvtec" / product)
    with pytest.raises(AmbiguousSourceError, match="several products") as asked:
        load_dataset(tmp_path)
    for choice, product in zip(asked.value.choices, ["bottle", "cable"], strict=True):
        data = load_dataset(tmp_path, **{asked.value.option: choice})
        assert (len(data), data.names[0]) == (5, f"mvtec/{product}/test/cut/000.png")
        assert np.array_equal(data.true_mask(0), spot(1))


def test_a_test_folder_inside_the_training_folder(tmp_path):
    put(tmp_path, "train/good/1.png", "train/test/cut/1.png", "train/test/good/1.png")
    data = load_dataset(tmp_path)
    assert data.labels.tolist() == ["good", "cut", "good"]
    assert data.split.tolist() == ["train", "test", "test"]


@pytest.mark.parametrize(
    ("folder", "opened", "label"),
    [
        ("good", "", "good"),
        ("train/OK/images", "", "OK"),
        ("train/good", "train/good", "good"),
        ("monday", "", ""),
    ],
)
def test_a_lone_folder_of_good_parts_is_one_class(tmp_path, folder, opened, label):
    put(tmp_path, f"{folder}/1.png", f"{folder}/2.png")
    assert load_dataset(tmp_path / opened).labels.tolist() == [label] * 2
    assert load_dataset(tmp_path / opened, labels_from="folders").labels[0] == (label or folder)


@pytest.mark.parametrize("form", FORMATS)
def test_photos_with_an_empty_annotation_are_good(tmp_path, form):
    scenes = {"test/1.png": [], "train/1.png": [("cat", 9, 2, 4, 5)], "train/2.png": []}
    FORMATS[form](tmp_path, scenes)
    put(tmp_path, "later/7.png", shape=SHAPE)
    assert is_offered(load_dataset(tmp_path))
    data = load_dataset(tmp_path, labels_from="defects")
    assert data.labels.tolist() == ["", "good", "defective", "good"]
    assert (data.split.tolist()[1:], data.shape) == (["test", "train", "train"], SHAPE)
    assert np.array_equal(data.true_mask(2), spot(9))
    assert not data.true_mask(3).any()


def test_a_photo_whose_annotation_is_damaged_is_not_good(tmp_path):
    put(tmp_path, "1.png", "2.png", "3.png")
    write(tmp_path / "1.txt", "0 0.5 0.5 0.2 0.2")
    write(tmp_path / "2.txt", "0 10 10 4 4")
    data = load_dataset(tmp_path, labels_from="defects")
    assert column(data, "labels") == {"1.png": "defective", "2.png": "", "3.png": "good"}


@pytest.mark.parametrize("value", [1, 255])
def test_photos_with_an_empty_mask_are_good(tmp_path, value):
    for folder, mask in ("kos01", spot(3)), ("kos02", np.zeros(SHAPE)):
        put(tmp_path, f"{folder}/Part0.png", shape=SHAPE)
        save_mask(tmp_path / folder / "Part0_label.bmp", mask, value)
    assert is_offered(load_dataset(tmp_path))
    data = load_dataset(tmp_path, labels_from="defects")
    assert data.labels.tolist() == ["defective", "good"]
    assert np.array_equal(data.true_mask(0), spot(3))


def test_without_marks_no_photo_is_called_good(tmp_path):
    assert not is_offered(load_dataset(put(tmp_path, "a/1.png", "b/1.png")))
    with pytest.raises(InputError, match="no annotations or masks"):
        load_dataset(tmp_path, labels_from="defects")


def test_a_thin_mark_survives_shrinking_and_follows_the_box(tmp_path):
    write(put(tmp_path, "1.png", shape=(200, 200)) / "1.txt", "0 0.1 0.6 0.4 0.6 0.4 0.601")
    small = load_dataset(tmp_path, labels_from="defects").true_mask(0, (4, 4))
    assert np.argwhere(small).tolist() == [[2, 0], [2, 1]]
    write(tmp_path / "1.txt", "0 0.5 0.5 0.2 0.2")
    assert load_dataset(tmp_path).true_mask(0, (4, 4)).all()
