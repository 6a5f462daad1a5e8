import json
import random

import pytest

from patchlens.core.data.loading import list_source, load_dataset
from patchlens.core.data.tables.finder import Finder
from patchlens.core.errors import InputError
from tests.core.data.files import put


def read(folder, pictures, files, opened=""):
    """Each picture's label and side, with `files` written beside the pictures."""
    put(folder, *pictures)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    entries = list_source(folder / opened).entries
    return {entry.name: f"{entry.label} {entry.split}".strip() for entry in entries}


@pytest.mark.parametrize(
    "root", ["/home/ann/photos/", "D:\\My photos\\", "\\\\nas\\share\\", "../in/"]
)
@pytest.mark.parametrize("opened", ["", "a.csv"])
def test_another_computer_kept_the_pictures_in_a_folder_of_another_name(tmp_path, root, opened):
    text = f"path,label\n{root}1.png,a\n{root}x/2.png,b\n"
    found = read(tmp_path, ["images/1.png", "images/x/2.png"], {"a.csv": text}, opened)
    assert found == {"images/1.png": "a", "images/x/2.png": "b"}


@pytest.mark.parametrize(("folder", "is_doubtful"), [("monday", False), ("friday", True)])
def test_a_folder_that_only_file_names_connect_is_a_caution(tmp_path, folder, is_doubtful):
    read(tmp_path, [f"{folder}/1.png"], {"a.csv": "path,label\n/set/monday/1.png,a"})
    assert any(folder in each for each in load_dataset(tmp_path).cautions) == is_doubtful


@pytest.mark.parametrize("start", ["images/", ""])
@pytest.mark.parametrize("header", ["file,label\n", ""])
def test_a_table_in_a_folder_of_its_own_finds_the_pictures_beside_it(tmp_path, start, header):
    table = {"labels/a.csv": f"{header}{start}1.png,a\n{start}2.png,b\n{start}3.png,b\n"}
    pictures = ["images/1.png", "images/2.png", "other/3.png"]
    found = read(tmp_path, pictures, table, "labels/a.csv")
    assert found == {"../images/1.png": "a", "../images/2.png": "b"}


def test_a_table_does_not_choose_between_two_folders_beside_it(tmp_path):
    table = {"labels/a.csv": "file,label\n1.png,a"}
    with pytest.raises(InputError, match=r"No row of a\.csv matches"):
        read(tmp_path, ["images/1.png", "img/1.png"], table, "labels/a.csv")


@pytest.mark.parametrize(
    ("pictures", "cells"),
    [
        ("day1/1.png day2/7.png", "day1/1.png day1/7.png"),
        ("day1/1.png day2/7.png", "/set/day1/1.png /set/day1/7.png"),
        ("day1/1.png day2/7.png", "C:\\set\\day1\\1.png C:\\set\\lost\\7.png"),
        ("day1/1.png 7.png", "day1/1.png day1/7.png"),
        ("train/1.png train/7.png", "/set/train/1.png /other/test/7.png"),
        ("1.png", "1.png 1.jpg"),
        ("1.png 7.png", "cats/1.png cats/7.png dogs/7.png"),
    ],
)
def test_the_row_of_a_lost_picture_lands_on_no_other(pictures, cells):
    first, *others = Finder(pictures.split(), {}).find_all(cells.split(), "")
    assert first == pictures.split()[:1]
    assert not any(others)


@pytest.mark.parametrize("seed", range(20))
def test_each_row_finds_its_own_picture_or_none(seed):
    rng = random.Random(seed)
    every = [f"{home}{n}.png" for home in ("", "a/", "b/", "a/c/", "b/c/") for n in range(4)]
    present, listed = rng.sample(every, 12), rng.sample(every, 14)
    root = rng.choice(["/home/x/", "C:/set/", "data/"])
    found = Finder(present, {}).find_all([root + name for name in listed], "")
    for name, names in zip(listed, found, strict=True):
        if name in present:
            assert names == [name]
        elif len(names) == 1:  # a name that only one picture has, and which has no row of its own
            assert names[0].endswith(f"/{name}")
            assert names[0] not in listed


def test_a_lost_training_picture_does_not_label_its_namesake_among_the_test_pictures(tmp_path):
    pictures = ["train/1.png", "train/3.png", "test/1.png", "test/2.png"]
    found = read(tmp_path, pictures, {"train.txt": "1.png a\n2.png b\n3.png b\n"})
    assert list(found.values()) == ["test", "test", "a train", "b train"]


@pytest.mark.parametrize(
    ("numbers", "names"),
    [
        ("01", {"label_list.txt": "cat\nsea lion\n"}),
        ("12", {"classes.txt": "cat\r\nsea lion"}),
        ("37", {"labels.txt": "3 cat\n5 dog\n7 sea lion\n"}),
        (["cat", "sea lion"], {}),
    ],
)
def test_lists_with_spaces_and_a_list_of_names(tmp_path, numbers, names):
    pictures = ["my set/a 1 b.png", "my set/1.png", "my set/c, d.png"]
    lists = {
        "train_list.txt": f"{pictures[0]} {numbers[0]}\n{pictures[1]} {numbers[1]}\n",
        "test_list.txt": f"{pictures[2]} {numbers[0]}\n",
    }
    expected = dict(zip(pictures, ["cat train", "sea lion train", "cat test"], strict=True))
    assert read(tmp_path, pictures, lists | names) == expected
    assert list_source(tmp_path / "train_list.txt").entries[0].label == "sea lion"


def test_columns_after_a_path_stay_apart(tmp_path):
    lists = {"labels.csv": "a b.png  1.0   mono\nc.png  0.0   mono\nd.png  0.0   mono\n"}
    assert [*read(tmp_path, ["a b.png", "c.png", "d.png"], lists).values()] == ["1", "0", "0"]


def test_numbers_stay_where_the_names_could_count_from_0_or_1(tmp_path):
    lists = {"train.txt": "a.png 1\nb.png 2\n", "classes.txt": "x\ny\nz\n"}
    assert read(tmp_path, ["a.png", "b.png"], lists) == {"a.png": "1", "b.png": "2"}


def test_the_numbered_lists_of_cub_give_labels_and_the_split(tmp_path):
    pictures = ["images/001.Auk/2.png", "images/001.Auk/1.png", "images/002.Sea gull/3.png"]
    lists = {
        "images.txt": "1 001.Auk/2.png\n2 001.Auk/1.png\n3 002.Sea gull/3.png\n",
        "image_class_labels.txt": "1 1\n2 1\n3 2\n",
        "classes.txt": "1 001.Auk\n2 002.Sea gull\n",
        "train_test_split.txt": "3 1\n2 1\n1 0\n",
        "attributes/image_attribute_labels.txt": "1 1 0\n2 1 1\n3 1 0\n",
    }
    said = ["001.Auk test", "001.Auk train", "002.Sea gull train"]
    expected = dict(zip(pictures, said, strict=True))
    assert read(tmp_path, pictures, lists) == expected
    assert read(tmp_path, [], {}, "images.txt") == expected


def test_a_metadata_file_for_each_side(tmp_path):
    rows = [{"file_name": "1.png", "text": "a, b", "label": 0}, {"label": 1, "file_name": "2.png"}]
    files = {
        "train/metadata.jsonl": "\n".join(map(json.dumps, rows)) + "\n\n",
        "log.jsonl": "[1, 2]",
        "test/metadata.jsonl": json.dumps({"file_name": "1.png", "objects": {"bbox": []}}),
    }
    found = read(tmp_path, ["train/1.png", "train/2.png", "test/1.png"], files)
    assert found == {"train/1.png": "0 train", "train/2.png": "1 train", "test/1.png": "test"}


@pytest.mark.parametrize("heading", ["species", "has_spots"])
@pytest.mark.parametrize("others", ["site", "site,light"])
def test_a_test_table_without_labels_gives_unlabelled_pictures(tmp_path, heading, others):
    def row(number):
        return f"{number}" + f",{number % 2}" * len(others.split(","))

    files = {
        "train.csv": f"id,{others},{heading}\n{row(1)},a\n{row(2)},a\n{row(3)},b\n",
        "test.csv": f"id,{others}\n{row(4)}\n{row(5)}\n{row(6)}\n",
    }
    found = read(tmp_path, [f"images/{number}.png" for number in range(1, 7)], files)
    assert list(found.values()) == ["a train", "a train", "b train", "test", "test", "test"]
