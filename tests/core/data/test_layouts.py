import os
import struct
import zipfile
from zlib import crc32

import numpy as np
import pytest

from patchlens.core.data.folders.tree import File, in_natural_order
from patchlens.core.data.loading import load_dataset
from patchlens.core.errors import AmbiguousSourceError, InputError
from tests.core.data.files import as_bytes, column, pixels_of, put, zip_up

# Each line is a file without its suffix, its label and its split; "-" is none.
LAYOUTS = {
    "classes": "a/1 a -, a/deep/er/2 a -, 猫/1 猫 -",
    "wrappers": "set/v2/a/1 a -, set/v2/b/1 b -",
    "preview beside a wrapper": "preview - -, set/a/1 a -, set/b/1 b -",
    "split": "Train/a/1 a train, val/b/1 b train, test/a/1 a test",
    "split with wrappers": "seg_train/seg_train/a/1 a train, testing_set/images/b/1 b test",
    "split inside classes": "a/train/1 a train, a/test/1 a test, b/train/1 b train",
    "masks beside a split": "train/a/1 a train, test/b/1 b test, masks/b/1 - -",
    "extras beside train and val": "train/a/1 a train, val/b/1 b train, examples/1 - -",
    "extras beside train alone": "train/a/1 a train, train/b/1 b train, predict/1 - -",
    "masks beside the images": "images/a/1 a -, images/b/1 b -, masks/a/1 - -",
    "others beside a split": "data/train/a/1 a train, data/test/b/1 b test, new/1 - -",
    "augmented beside the images": "train/image/1 - train, train/aug/2 - train, test/1 - test",
    "augmented beside the images alone": "image/1 - -, aug/2 - -",
    "a class called aug": "aug/1 aug -, sep/1 sep -",
    "classes named like containers": "data/1 data -, images/1 images -",
    "sequences of a class called train": "car/x/1 car -, train/x/1 train -, train/y/1 train -",
    "the same numbers on both sides": "train/1 - train, train/2 - train, val/1 - train, "
    "val/2 - train",
    "numbered classes": "class_0_1 class_0 -, class_0_2 class_0 -, class_1_1 class_1 -, "
    "class_1_2 class_1 -",
    "classes named like clutter": "license/1 license -, readme/1 readme -",
    "a class called train": "car/1 car -, train/1 train -",
    "a wrapper called test": "test/a/1 a -, test/b/1 b -",
    "unlabelled folder": "a/1 a -, b/1 b -, unlabeled/1 - -",
    "case across the split": "train/cat/1 cat train, train/cat/2 cat train, test/Cat/1 cat test",
    "prefix": "N001 N -, N002 N -, P001 P -, P002 P -",
    "long prefix": "great_dane_1 great_dane -, great_dane_2 great_dane -, pug_1 pug -, pug_2 pug -",
    "numbered prefix": "s1_1 s1 -, s1_2 s1 -, s2_1 s2 -, s2_2 s2 -",
    "digit prefix": "0_1 0 -, 0_2 0 -, 7_1 7 -, 7_2 7 -",
    "word prefix": "cat_a cat -, cat_b cat -, dog (1) dog -, dog (2) dog -",
    "suffix": "1_cat cat -, 2_dog dog -, 3_cat cat -, 4_dog dog -",
    "prefix in training only": "train/cat.0 cat train, train/cat.1 cat train, "
    "train/dog.0 dog train, train/dog.1 dog train, test/1 - test",
    "a stray beside a folder of names": "all/a_1 a -, all/a_2 a -, all/b_1 b -, all/b_2 b -, z - -",
    "a stray among names": "a_1 a -, a_2 a -, b_1 b -, b_2 b -, b_3 b -, preview - -",
    "names in folders that are no classes": "IMAGES/a_1 a train, IMAGES/b_1 b train, "
    "IMAGES/b_2 b train, Test_Images/a_2 a test, How_it_works/flow - -",
    "cameras": "IMG_1 - -, IMG_2 - -, DSC_1 - -, DSC_2 - -",
    "dates": "20240101_1 - -, 20240101_2 - -, 20240102_1 - -, 20240102_2 - -",
    "checksums": "a1f3 - -, a77c - -, b20e - -, b9d1 - -, 04ac - -, 9e11 - -",
}


def lines_of(layout):
    lines = (line.rsplit(" ", 2) for line in LAYOUTS[layout].split(", "))
    return {f"{name}.png": (label.strip("-"), side.strip("-")) for name, label, side in lines}


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_labels_and_split(tmp_path, layout, is_zipped):
    expected = lines_of(layout)
    folder = put(tmp_path / "source", *expected)
    data = load_dataset(zip_up(folder, tmp_path / "source.zip") if is_zipped else folder)
    assert dict(zip(data.names, zip(data.labels, data.split, strict=True), strict=True)) == expected
    assert np.array_equal(as_bytes(data.images), [pixels_of(name) for name in data.names])
    assert data.skipped == ()


def test_any_number_of_files_is_sorted():
    names = [f"{number}.png" for number in range(25_000)]
    assert [file.name for file in in_natural_order(File(n, n) for n in names[::-1])] == names


def test_rows_are_in_natural_order(tmp_path):
    names = ["a/2.png", "a/10.png", "a b/1.png", "B/1.png", "s9/1.png", "s10/1.png"]
    assert load_dataset(put(tmp_path, *names)).names.tolist() == names


def test_two_readings_of_the_names_are_a_question(tmp_path):
    put(
        tmp_path, *(f"{a}_{b}_{n}.png" for a in ("cat", "dog") for b in ("in", "out") for n in "12")
    )
    with pytest.raises(AmbiguousSourceError) as asked:
        load_dataset(tmp_path)
    counts = {
        choice: len(load_dataset(tmp_path, **{asked.value.option: choice}).classes)
        for choice in asked.value.choices
    }
    assert counts == {"names": 4, "first-word": 2}


def groups_in(folder, names, **options):
    data = load_dataset(put(folder, *names), **options)
    return data.groups_from, len(set(data.groups))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("{label}/run{track}/{frame}.png", ("sub-folders", 4)),
        ("{label}/0000{track}_0000{frame}.png", ("file names", 4)),
        ("{label}/images/clip{track}_frame{frame}.png", ("file names", 4)),
        ("{label}/images/run{track}/{frame}.png", ("sub-folders", 4)),
        ("{label}/clip{track}_{frame}_crop.png", ("file names", 4)),
        ("{label}_{track}_{frame}.png", ("file names", 4)),
        ("{label}/{label}_{track}{frame}.png", ("near copies", 12)),
        ("{label}/IMG_{track}{frame}.png", ("near copies", 12)),
    ],
)
def test_groups_are_distinct_where_numbering_restarts(tmp_path, pattern, expected):
    names = [pattern.format(label=a, track=t, frame=f) for a in "ab" for t in "12" for f in "123"]
    assert groups_in(tmp_path, names) == expected


def test_a_guess_with_a_single_group_in_a_class_is_dropped_until_asked_for(tmp_path):
    names = [f"{track}_{frame}.png" for track in ("a/1", "a/2", "b/1") for frame in "12"]
    assert groups_in(tmp_path, names) == ("near copies", 6)
    assert any("groups_from" in note for note in load_dataset(tmp_path).grouping.notes)
    assert groups_in(tmp_path, names, groups_from="names") == ("file names", 3)
    with pytest.raises(InputError, match="no groups in a table"):
        load_dataset(tmp_path, groups_from="table")


@pytest.mark.parametrize("is_zipped", [False, True])
def test_clutter_is_silent_and_damage_is_reported(tmp_path, is_zipped):
    folder = put(tmp_path / "set", "a/1.png", "b/1.png", "b/no suffix", ".git/1.png")
    put(folder, "__MACOSX/a/1.png", "a/._1.png", "a/Thumbs.db")
    (folder / "README").write_text("hello")
    (folder / "a/empty.jpg").touch()
    (folder / "a/phone.heic").write_bytes(b"data")
    (folder / "b/cut.png").write_bytes((folder / "b/1.png").read_bytes()[:60])
    data = load_dataset(zip_up(folder, tmp_path / "set.zip") if is_zipped else folder)
    assert column(data, "labels") == {"a/1.png": "a", "b/1.png": "b", "b/no suffix": "b"}
    assert {each.name for each in data.skipped} == {"a/empty.jpg", "a/phone.heic", "b/cut.png"}


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_links_are_followed_and_loops_end(tmp_path):
    put(tmp_path, "set/b/1.png", "elsewhere/1.png")
    folder = tmp_path / "set"
    for link, target in ("c", "../elsewhere"), ("a", "b"), ("b/up", "../.."), ("b/me", "me"):
        (folder / link).symlink_to(target)
    data = load_dataset(folder)
    assert data.names.tolist() == ["b/1.png", "c/1.png"]
    assert {each.name for each in data.skipped} == {"a/", "b/up/", "b/me"}


def test_an_archive_cannot_name_places_outside_itself(tmp_path):
    content = (put(tmp_path, "1.png") / "1.png").read_bytes()
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name in ("../a/1.png", "/b/1.png", "c\\1.png"):
            archive.writestr(name, content)
    assert load_dataset(tmp_path / "set.zip").names.tolist() == ["a/1.png", "b/1.png", "c/1.png"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "holds no pictures"),
        ("missing", "no file or folder"),
        ("a.png", "no picture format"),
        ("a.zip", "cannot be read"),
        ("a.npz", "cannot be read"),
        ("a.pkl", "never loaded"),
        ("a.csv", "No column"),
    ],
)
def test_a_source_without_pictures_names_the_cause(tmp_path, name, cause):
    if "." in name:
        (tmp_path / name).write_text("some text")
    with pytest.raises(InputError, match=cause):
        load_dataset(tmp_path / name)


def test_pictures_of_an_odd_suffix_are_found_among_many_side_files(tmp_path):
    names = [f"{number}.{suffix}" for number in range(15) for suffix in ("happy", "png")]
    for number in range(15):
        (tmp_path / f"{number}.eye").write_text("1 2 3 4")
        (tmp_path / f"0{number}1.happy").write_text("no picture")
    assert load_dataset(put(tmp_path, *names)).names.tolist() == names


@pytest.mark.parametrize("has_field", [True, False])
def test_an_archive_with_names_in_a_local_encoding(tmp_path, has_field):
    content = (put(tmp_path, "1.png") / "1.png").read_bytes()
    path, stored = tmp_path / "set.zip", "猫/1.png".encode("cp932")
    with zipfile.ZipFile(path, "w") as archive:
        member, field = zipfile.ZipInfo("XX/1.png"), "猫/1.png".encode()
        if has_field:
            member.extra = struct.pack("<HHBI", 0x7075, 5 + len(field), 1, crc32(stored)) + field
        archive.writestr(member, content)
        archive.writestr("dog/1.png", content)
    path.write_bytes(path.read_bytes().replace(b"XX/1.png", stored))
    data = load_dataset(path, encoding="auto" if has_field else "cp932")
    assert data.classes.tolist() == ["dog", "猫"]


def offers(data):
    return [(each.option, each.value) for each in data.alternatives]


@pytest.mark.parametrize(
    "name", ["{n}", "{label}_{n}", "IMG_{n}", "{label}{track}_{n}", "{track}/{n}"]
)
def test_a_plain_folder_per_class_has_one_reading(tmp_path, name):
    pattern = "{label}/" + name + ".png"
    names = [pattern.format(label=a, track=t, n=t + n) for a in "ab" for t in "12" for n in "123"]
    assert offers(load_dataset(put(tmp_path, *names))) == []


def test_names_that_cut_across_the_folders_are_offered(tmp_path):
    put(tmp_path, *(f"{day}/{a}_{n}.png" for day in ("mon", "tue") for a in "ab" for n in "12"))
    data = load_dataset(tmp_path)
    assert (data.classes.tolist(), offers(data)) == (["mon", "tue"], [("labels_from", "names")])
    assert load_dataset(tmp_path, labels_from="names").classes.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("top", "is_class"), [("fold_", False), ("Patient ", False), ("88", True), ("person", True)]
)
def test_classes_inside_numbered_folders_are_read_or_offered(tmp_path, top, is_class):
    tops, inner = [f"{top}{n}" for n in range(3)], ["ill", "well"]
    data = load_dataset(put(tmp_path, *(f"{a}/{b}/1.png" for a in tops for b in inner)))
    assert data.classes.tolist() == (tops if is_class else inner)
    assert [each.value for each in data.alternatives] == ["subfolders" if is_class else "folders"]
    assert len(set(load_dataset(tmp_path, labels_from="subfolders").groups)) == 3


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        ("no yes more/no more/yes", "no yes"),
        ("raw/no raw/yes Augmented/no Augmented/yes", "no yes"),
        ("cat/front cat/side dog/front dog/side", "cat dog"),
        ("cat dog wild/cat wild/fox", "cat dog wild"),
    ],
)
def test_a_folder_that_repeats_the_classes_is_no_class(tmp_path, folders, classes):
    put(tmp_path, *(f"{folder}/{n}.png" for folder in folders.split() for n in range(2)))
    assert load_dataset(tmp_path).classes.tolist() == classes.split()
