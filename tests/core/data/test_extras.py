"""What is not an example: masks, figures, strays, and what the user's patterns rule out."""

import numpy as np
import pytest
from PIL import Image

from patchlens.core.data.folders.patterns import pattern_of
from patchlens.core.data.loading import load_dataset
from patchlens.core.data.preview import by_cause
from patchlens.core.errors import AmbiguousSourceError, InputError
from tests.core.data.files import put

SHAPE = (24, 24)


def named(pattern, count=3):
    return [pattern.format(label=label, n=n) for label in "ab" for n in range(count)]


def put_masks(folder, names):
    for number, name in enumerate(names):
        mask = np.zeros(SHAPE, np.uint8)
        mask[4:12, 5 : 5 + 3 * number] = 255
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask).save(folder / name, "PNG")


@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("{label}/{n}.jpg", "{label}/{n}.png"),
        ("{label}/{n}.tif", "{label}/{n}.bmp"),
        ("{label}/{label} ({n}).png", "{label}/{label} ({n})_mask_1.png"),
        ("{label}/{n}.jpg", "{label}/{n}-GT.png"),
        ("{label}/{n}.jpg", "{label}/{n}mask.png"),
        ("{label}/IMD{n}.bmp", "{label}/IMD{n}_lesion.bmp"),
        ("{label}/{n}-001.BMP", "{label}/{n}-001-d.bmp"),
        ("{label}/{n}.png", "{label}/{n}_cp_masks.png"),
        ("{label}/{n}cell.png", "{label}/{n}cellMask.png"),
        ("{label}/{n}.jpg", "{label}/{n}.jpg_mask.png"),
        ("{label}/image_{n}.png", "{label}/mask_{n}.png"),
        ("{label}/images/{n}.png", "{label}/masks/{n}.png"),
        ("{label}/{n}.png", "ground_truth/{label}/{n}_mask.png"),
        ("images/{label}_{n}.jpg", "SegmentationClass/{label}_{n}.png"),
    ],
)
def test_masks_are_left_out_and_counted(tmp_path, photo, mask):
    for name in named(photo):
        noise = np.random.default_rng(list(name.encode())).integers(0, 256, SHAPE, np.uint8)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise).save(tmp_path / name)
    put_masks(tmp_path, named(mask))
    data = load_dataset(tmp_path)
    assert (data.names.tolist(), "".join(data.labels)) == (named(photo), "aaabbb")
    assert [each.name for each in data.skipped] == named(mask)
    assert len(load_dataset(tmp_path, extras="keep", labels_from="none")) == 12


@pytest.mark.parametrize(
    "names",
    [
        [*named("{label}/{n}.jpg"), *named("{label}/{n}.png")],
        ["mask/1.png", "mask/2_mask.png", "no_mask/1.png", "plain/1.png", "plain/2.png"],
        [*named("{label}/{n}.png"), *(f"diagrams/{n}.png" for n in range(3))],
    ],
)
def test_photos_that_are_only_named_like_extras_stay(tmp_path, names):
    data = load_dataset(put(tmp_path, *names, shape=SHAPE))
    assert (len(data), data.skipped) == (len(names), ())
    assert "" not in data.labels


def test_drawings_in_a_class_called_label_are_no_masks(tmp_path):
    put_masks(tmp_path, [f"{label}/{n}.png" for label in ("bottle", "label") for n in range(3)])
    assert len(load_dataset(tmp_path)) == 6


@pytest.mark.parametrize(
    "extra", ["overview.png", "docs/flow.png", "img/flow.png", "doc/images/flow.png"]
)
@pytest.mark.parametrize(
    "layout", ["{label}/{n}.png", "set/{label}/{n}.png", "all/{label}_{n}.png"]
)
def test_a_figure_changes_no_label_and_brings_no_colour(tmp_path, layout, extra):
    put(put(tmp_path, *named(layout, 10)), extra, shape=(8, 6, 3))
    data = load_dataset(tmp_path)
    assert (data.images.shape, "".join(data.labels)) == ((20, 8, 6), "a" * 10 + "b" * 10)
    assert [each.name for each in data.skipped] == [extra]


def test_a_folder_of_any_name_beside_a_wrapper_is_no_class_but_a_rare_class_is(tmp_path):
    put(tmp_path, *named("set/{label}/{n}.png", 10), "paper/1.png")
    assert load_dataset(tmp_path).classes.tolist() == ["a", "b"]
    put(tmp_path, "set/rare/1.png")
    assert load_dataset(tmp_path).classes.tolist() == ["a", "b", "rare"]


FILES = ["a/1.jpg", "a/2.png", "a/old/3.jpg", "b [x], y/1.JPG", "b [x], y/old.png", "old/4.png"]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"include": "*.jpg"}, [0, 2, 3]),
        ({"include": "**/1.*; 2.png"}, [0, 1, 3]),
        ({"exclude": "old/*"}, [0, 1, 3, 4]),
        ({"exclude": "old"}, [0, 1, 3, 4]),
        ({"exclude": ".\\old\\"}, [0, 1, 2, 3, 4]),
        ({"exclude": pattern_of("b [x], y")}, [0, 1, 2, 5]),
        ({"include": ["a/*", "old"], "exclude": ["*.png"]}, [0, 2]),
    ],
)
@pytest.mark.parametrize("opened", ["", "labels.csv"])
def test_patterns_choose_the_pictures(tmp_path, options, kept, opened):
    rows = "".join(f'"{name}",{name[0]}\n' for name in FILES)
    (put(tmp_path, *FILES) / "labels.csv").write_text("file,label\n" + rows)
    data = load_dataset(tmp_path / opened, **options)
    assert (data.names.tolist(), data.skipped) == ([FILES[row] for row in kept], ())


def test_patterns_that_leave_nothing_are_an_error(tmp_path):
    with pytest.raises(InputError, match="include"):
        load_dataset(put(tmp_path, *FILES), include="*.gif")


def test_many_skips_of_one_cause_are_one_line(tmp_path):
    files = named("{label}{n}.png", 9)
    put(tmp_path, *files, shape=SHAPE)
    rows = [f"{name},{name[0]},0,0,20,20" for name in files[:4] + files[9:13]]
    rows += [f"{name},a,wide{name},0,20,20" for name in files[4:9]]
    rows += [f"{name},b,99,0,20,20" for name in files[13:]]
    rows += [f"gone {word}.png,a,0,0,20,20" for word in "abcdef"]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label,x,y,width,height", *rows]))
    lines = by_cause(load_dataset(tmp_path).skipped)
    assert sorted(each.name for each in lines) == [
        "5 such as a4.png",
        "5 such as b4.png",
        "6 such as gone a.png",
    ]


def test_a_second_photo_under_a_longer_name_is_no_mask(tmp_path):
    put(tmp_path, *named("{label}/{n}.png"), *named("{label}/{n}_back.png"), shape=SHAPE)
    assert len(load_dataset(tmp_path)) == 12


@pytest.mark.parametrize(
    ("layout", "others", "code"),
    [
        ("datasets/part/{label}/{n}.png", "notebook tests/data", ""),
        ("data/{label}/{n}.png", "results notebooks src/app/static", ""),
        ("{label}/{n}.png", "tests", "train.py"),
        ("{label}/{n}.png", "notebook", "notebook/plots.ipynb"),
        ("parts/{label}/{n}.png", "notebook tests/data", ""),
        ("src/parts/{label}/{n}.png", "docs tests", ""),
    ],
)
def test_a_repository_s_own_folders_are_no_classes(tmp_path, layout, others, code):
    figures = [f"{folder}/{n}.png" for folder in others.split() for n in range(6)]
    (put(tmp_path, *named(layout, 4), *figures) / (code or "README.md")).write_text("text")
    data = load_dataset(tmp_path)
    assert ("".join(data.labels), len(data.skipped)) == ("aaaabbbb", len(figures))


def test_a_class_may_be_called_notebook(tmp_path):
    put(tmp_path, *(f"{label}/{n}.png" for label in ("notebook", "pen") for n in range(3)))
    (tmp_path / "train.py").write_text("")
    assert load_dataset(tmp_path).classes.tolist() == ["notebook", "pen"]


@pytest.mark.parametrize("sets", [("datasets/x", "datasets/y"), ("data", "datasets")])
def test_several_sets_in_a_repository_are_a_question(tmp_path, sets):
    put(tmp_path, *(f"{each}/{name}" for each in sets for name in named("{label}/{n}.png")))
    with pytest.raises(AmbiguousSourceError) as asked:
        load_dataset(tmp_path)
    for choice in asked.value.choices:
        assert "".join(load_dataset(tmp_path, include=choice).labels) == "aaabbb"
