import json
from dataclasses import astuple

import cv2
import numpy as np
import pytest

from patchlens.core.data.loading import list_source, load_dataset
from patchlens.core.data.streaming import stream
from patchlens.core.errors import InputError
from tests.core.data.annotated import FORMATS, HEIGHT, SCENES, WIDTH, voc_text, write
from tests.core.data.files import as_bytes, column, pixels_of, put, zip_up

NAMES = [*(f"test/1.png#{n}" for n in "12"), *(f"train/1.png#{n}" for n in "123"), "train/2.png"]
OBJECTS = [(photo, *each) for photo, objects in SCENES.items() for each in objects]
CROPS = [pixels_of(p, (HEIGHT, WIDTH))[y : y + h, x : x + w] for p, _, x, y, w, h in OBJECTS]


def photo(folder, *names):
    return put(folder, *(names or ["1.png"]), shape=(HEIGHT, WIDTH))


def objects_in(source):
    return [(e.label, pytest.approx(astuple(e.box), abs=1e-3)) for e in list_source(source).entries]


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("form", FORMATS)
def test_each_object_is_a_picture_and_its_photo_is_its_group(tmp_path, form, is_zipped):
    FORMATS[form](folder := tmp_path / "set", SCENES)
    put(folder, "example.png")
    data = load_dataset(zip_up(folder, tmp_path / "set.zip") if is_zipped else folder)
    assert data.names.tolist() == NAMES
    assert data.labels.tolist() == [label for _, label, *_ in OBJECTS]
    assert data.split.tolist() == ["test"] * 2 + ["train"] * 4
    assert np.unique(data.groups, return_counts=True)[1].tolist() == [2, 3, 1]
    assert np.array_equal(as_bytes(data.images), CROPS)
    assert [each.name for each in data.skipped] == ["example.png"]


@pytest.mark.parametrize("form", FORMATS)
def test_prediction_reads_the_same_objects(tmp_path, form):
    FORMATS[form](tmp_path, SCENES)
    (batch,) = stream(tmp_path, (5, 4))
    assert list(batch.names) == NAMES
    assert np.array_equal(as_bytes(batch.images), CROPS)


@pytest.mark.parametrize("form", FORMATS)
def test_the_whole_photos_can_be_read_instead(tmp_path, form):
    FORMATS[form](tmp_path, SCENES)
    assert load_dataset(tmp_path, annotations="none").names.tolist() == list(SCENES)
    assert load_dataset(tmp_path, crop="none").labels.tolist() == ["", "", "no"]
    with pytest.raises(InputError, match=r"has no .* annotations"):
        load_dataset(tmp_path, annotations="coco" if form == "voc" else "voc")


@pytest.mark.parametrize("form", FORMATS)
def test_the_annotations_of_excluded_photos_go_quietly(tmp_path, form):
    FORMATS[form](tmp_path, SCENES)
    data = load_dataset(tmp_path, exclude="train/1.png")
    assert (data.names.tolist(), data.skipped) == ([*NAMES[:2], NAMES[-1]], ())


@pytest.mark.parametrize("form", FORMATS)
def test_the_annotation_of_a_missing_photo_marks_no_other(tmp_path, form):
    FORMATS[form](tmp_path, SCENES | {"test/2.png": [("cat", 0, 0, 4, 5)], "train/2.png": []})
    (tmp_path / "test/2.png").unlink()
    data = load_dataset(tmp_path)
    assert data.names.tolist() == NAMES[:-1]
    assert any("no such photo" in each.reason for each in data.skipped)


def test_an_annotation_file_can_be_the_source(tmp_path):
    FORMATS["coco"](tmp_path, SCENES)
    data = load_dataset(tmp_path / "annotations/instances_train2017.json")
    assert data.names.tolist() == NAMES[2:]
    write(tmp_path / "other.json", "{}")
    with pytest.raises(InputError, match=r"other\.json marks no objects"):
        load_dataset(tmp_path / "other.json")


def test_split_lists_count_and_a_table_that_repeats_every_box_does_not(tmp_path):
    for name in "abc":
        photo(tmp_path, f"VOC/JPEGImages/{name}.png")
        write(tmp_path / f"VOC/Annotations/{name}.xml", voc_text([("cat", 0, 0, 4, 5)]))
    for part, names in {"train": "a", "val": "b", "trainval": "a\nb", "test": "c"}.items():
        write(tmp_path / f"VOC/ImageSets/Main/{part}.txt", names)
    rows = "".join(f"{name}.png,cat,0,0,4,5\n" for name in "abc")
    write(tmp_path / "test.csv", "filename,kind,xmin,ymin,xmax,ymax\n" + rows)
    assert load_dataset(tmp_path).split.tolist() == ["train", "train", "test"]


def test_a_faulty_object_or_file_costs_only_itself(tmp_path):
    photo(tmp_path, "1.png", "2.png")
    objects = [("a", 0, 0, 0, 5), ("b", 1, 1, 4, 5), ("b", 1, 1, 4, 5), ("c", 99, 1, 4, 5)]
    write(tmp_path / "1.xml", voc_text(objects))
    write(tmp_path / "2.xml", voc_text(objects)[:-20])
    data = load_dataset(tmp_path)
    assert column(data, "labels") == {"1.png#2": "b"}
    assert {name for name, _ in data.skipped} == {"1.png#1", "1.png#3", "1.png#4", "2.png"}
    assert "2.xml cannot be read" in dict(data.skipped)["2.png"]


def test_a_damaged_file_of_all_photos_is_an_error(tmp_path):
    FORMATS["coco"](tmp_path, SCENES)
    path = tmp_path / "annotations/instances_test2017.json"
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"instances_test2017\.json cannot be read as COCO"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(("size", "factor"), [((40, 80), 0.5), ((0, 0), 1), ((40, 20), 1)])
def test_boxes_follow_a_photo_that_was_resized(tmp_path, size, factor):
    write(photo(tmp_path) / "1.xml", voc_text([("a", 2, 4, 8, 10)], size=size))
    assert objects_in(tmp_path) == [("a", (*np.multiply((2, 4, 8, 10), factor), 0))]


def test_another_picture_of_the_same_stem_does_not_get_the_boxes(tmp_path):
    write(photo(tmp_path) / "1.xml", voc_text([("a", 2, 4, 8, 10)], "1.jpg", size=(90, 90)))
    with pytest.raises(InputError, match="other proportions"):
        load_dataset(tmp_path)


def test_a_few_annotations_do_not_replace_a_folder_per_class(tmp_path):
    photo(tmp_path, *(f"{label}/{n}.png" for label in "ab" for n in range(3)))
    write(tmp_path / "a/1.xml", voc_text([("eye", 2, 4, 8, 10)]))
    data = load_dataset(tmp_path)
    assert "".join(data.labels) == "aaabbb"
    assert [each[:2] for each in data.alternatives] == [("annotations", "voc")]
    assert load_dataset(tmp_path, annotations="voc").labels.tolist() == ["eye"]


def test_a_few_annotations_do_not_replace_the_classes_in_the_names(tmp_path):
    photo(tmp_path, *(f"images/{label}_{n}.png" for label in "ab" for n in range(3)))
    write(tmp_path / "annotations/a_1.xml", voc_text([("head", 2, 4, 8, 10)]))
    assert "".join(load_dataset(tmp_path).labels) == "aaabbb"


def test_objects_can_take_their_labels_from_the_folders(tmp_path):
    FORMATS["voc"](tmp_path, {f"{who}/1.png": [("face", 1, 1, 4, 5)] for who in ("ann", "bo")})
    assert ("labels_from", "folders") in [each[:2] for each in load_dataset(tmp_path).alternatives]
    data = load_dataset(tmp_path, labels_from="folders")
    assert (data.labels.tolist(), data.shape) == (["ann", "bo"], (5, 4))


@pytest.mark.parametrize("start", range(4))
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("angle", [0, 30, -40])
def test_four_corners_give_a_turned_box(tmp_path, angle, order, start):
    corners = np.roll(cv2.boxPoints(((20, 10), (12, 6), angle))[::order], start, axis=0)
    numbers = (corners / (WIDTH, HEIGHT)).ravel()
    write(photo(tmp_path) / "1.txt", "0 " + " ".join(map(str, numbers)))
    assert objects_in(tmp_path) == [("0", (14, 7, 12, 6, angle))]


@pytest.mark.parametrize(
    ("line", "names", "text"),
    [
        ("1 0.25 0.5 0.3 0.5", "classes.txt", "a\r\nb c\r\n"),
        ("1.0 .25 .5 3e-1 .5 0.93", "cfg/obj.names", "\ufeffa\nb c"),
        ("1 0.1 0.25 0.4 0.3 0.2 0.75", "set.yml", "names:\n  0: a\n  1: b c"),
        ("1 0.1 0.25 0.4 0.3 0.3 0.4 0.2 0.75", "data.yaml", "names:\n- a\n- b c"),
        ("1 0.25 0.5 0.3 0.5 0.9 0.9 2", "data.yaml", "kpt_shape: [1, 3]\nnames: [a, b c]"),
    ],
)
def test_the_forms_of_a_yolo_line_and_of_its_class_names(tmp_path, line, names, text):
    write(photo(tmp_path, "images/1.png") / "labels/1.txt", line)
    write(tmp_path / names, text)
    assert objects_in(tmp_path) == [("b c", (4, 5, 12, 10, 0))]


def test_yolo_objects_of_an_unnamed_class_are_reported(tmp_path):
    write(photo(tmp_path) / "1.txt", "0 0.5 0.5 0.2 0.2\n3 0.5 0.5 0.4 0.4\n0 10 10 4 4")
    write(tmp_path / "classes.txt", "a")
    data = load_dataset(tmp_path)
    assert column(data, "labels") == {"1.png#1": "a"}
    assert [name for name, _ in data.skipped] == ["1.png#2", "1.png#3"]


def test_other_side_files_are_no_annotations(tmp_path):
    photo(tmp_path, "a/1.png", "b/1.png")
    for name, text in {"a/1.txt": "1 20 30 40 50", "b/1.json": "[1]", "b/1.xml": "<a/>"}.items():
        write(tmp_path / name, text)
    data = load_dataset(tmp_path)
    assert ("".join(data.labels), data.skipped, data.alternatives) == ("ab", (), ())


def test_the_shapes_of_labelme(tmp_path):
    shapes = [
        {"label": "a", "shape_type": "circle", "points": [[10, 10], [13, 14]]},
        {"label": "b", "group_id": 1, "points": [[0, 0], [2, 0], [1, 3]]},
        {"label": "c", "shape_type": "point", "points": [[1, 1]]},
        {"label": "b", "group_id": 1, "points": [[8, 1], [9, 0], [9, 2]]},
    ]
    write(photo(tmp_path) / "1.json", json.dumps({"shapes": shapes}))
    assert objects_in(tmp_path) == [("a", (5, 5, 10, 10, 0)), ("b", (0, 0, 9, 3, 0))]
    write(tmp_path / "1.json", json.dumps({"shapes": [], "flags": {"a": False, "b": True}}))
    data = load_dataset(tmp_path)
    assert (data.labels.tolist(), data.shape) == (["b"], (HEIGHT, WIDTH))


def test_coco_outlines_and_crowds(tmp_path):
    marks = [{"segmentation": [[1, 2, 9, 3, 5, 8]]}, {"bbox": [0, 0, 9, 9], "iscrowd": 1}]
    annotations = [{"image_id": "x", "category_id": 4, **mark} for mark in marks]
    data = {"images": [{"id": "x", "file_name": "C:\\old\\1.jpg"}], "annotations": annotations}
    write(photo(tmp_path) / "all.json", json.dumps(data))
    assert objects_in(tmp_path) == [("4", (1, 2, 8, 6, 0))]


@pytest.mark.parametrize("encoding", ["GB2312", "Shift_JIS"])
def test_voc_is_read_in_the_encoding_that_it_declares(tmp_path, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + voc_text([("犬", 1, 2, 4, 5)])
    photo(tmp_path, "1.png")
    (tmp_path / "1.xml").write_bytes(text.encode(encoding))
    assert load_dataset(tmp_path).labels.tolist() == ["犬"]


@pytest.mark.parametrize("name", ["a_keypoints", "z_keypoints"])
def test_of_two_coco_files_the_fuller_one_is_read(tmp_path, name):
    photo(tmp_path, "1.png")
    objects = [{"image_id": 1, "category_id": n, "bbox": [9 * n, 2, 4, 5]} for n in range(3)]
    for stem, listed in ("instances", objects), (name, objects[:1]):
        content = {"images": [{"id": 1, "file_name": "1.png"}], "annotations": listed}
        write(tmp_path / f"{stem}.json", json.dumps(content))
    assert len(load_dataset(tmp_path)) == 3


def test_the_order_of_the_objects_does_not_change_the_working_size(tmp_path):
    photo(tmp_path, "1.png")
    rng, shapes = np.random.default_rng(0), set()
    boxes = rng.uniform(2, 17, (200, 2)).tolist()
    for _ in range(5):
        rng.shuffle(boxes)
        write(tmp_path / "1.xml", voc_text([("cat", 1, 1, *size) for size in boxes]))
        shapes.add(load_dataset(tmp_path).shape)
    assert len(shapes) == 1
