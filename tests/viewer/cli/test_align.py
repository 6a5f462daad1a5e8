import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from patchlens.core.data.loading import load_dataset
from patchlens.core.prepare.box import Box
from patchlens.viewer.cli.main import main
from tests.photos import BLANK, contents, write_photos
from tests.scenes import miss

SIDES = ("x", "y", "width", "height", "angle")
CROP = "--box", "4,6,20,10"


@pytest.fixture
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_photos(tmp_path / "photos")


def marking(reference, box):
    return "--reference", reference, "--box", f"{box.x},{box.y},{box.width},{box.height}"


def rows_of(tmp_path):
    return list(csv.DictReader((tmp_path / "out/boxes.csv").read_text("utf-8").splitlines()))


def test_references_are_found_and_poor_matches_are_never_used_silently(tmp_path, truth, capsys):
    before = contents(tmp_path / "photos")
    references = *marking("photos/a/0.png", truth["a/0.png"]), *marking("b/0.png", truth["b/0.png"])
    assert (
        main(["align", "photos", *references, "--height", "18", "--width", "15", "-o", "out"]) == 0
    )
    poor, *good = rows_of(tmp_path)
    assert (poor["source"], poor["poor"]) == (BLANK, "yes")
    assert f"Poor match: {BLANK}" in capsys.readouterr().err
    for row in good:
        box = Box(*(float(row[f"source_{side}"]) for side in SIDES))
        assert miss(box, truth[row["source"]]) < 0.02
    data = load_dataset("out")
    assert (data.names.tolist(), data.shape) == (list(truth), (18, 15))
    assert [name for name, _ in data.skipped] == [BLANK]
    assert contents(tmp_path / "photos") == before


def test_the_files_that_macos_adds_do_not_stop_the_next_run(tmp_path, truth):
    assert main(["align", "photos", *CROP, "-o", "out"]) == 0
    (tmp_path / "out/a/._0.png").write_bytes(b"\0\5\x16\7")
    assert main(["align", "photos", *CROP, "-o", "out"]) == 0


def test_a_reference_may_lie_outside_the_folder(tmp_path, truth):
    shutil.move("photos/a/0.png", "model.png")
    assert main(["align", "photos", *marking("model.png", truth["a/0.png"]), "-o", "out"]) == 0
    assert len(rows_of(tmp_path)) == 6
    assert load_dataset("out").names.tolist()[:2] == ["a/1.png", "a/2.png"]


def test_a_fixed_crop_keeps_pixels_classes_groups_and_split_under_any_names(tmp_path):
    labels = ["../up", "../up", "a/b", "a/b", "a:b", "a:b", ".hid", ".hid", "=1", "x", "X", ""]
    names = [f"{n // 2}/{'img' if n % 4 else 'IMG'}.{'png' if n % 2 else 'tif'}" for n in range(12)]
    rng = np.random.default_rng(0)
    for name in names:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 65535, (20, 30), np.uint16)).save(tmp_path / "in" / name)
    rows = [f"{names[n]},{labels[n]},g{n // 3},{'test' if n > 8 else 'train'}" for n in range(12)]
    (tmp_path / "in/t.csv").write_text("\n".join(["file,label,group,split", *rows]))
    assert main(["align", str(tmp_path / "in"), *CROP, "-o", str(tmp_path / "out")]) == 0

    source, data = load_dataset(tmp_path / "in"), load_dataset(tmp_path / "out")
    source_of = {row["file"].lstrip("'"): row["source"] for row in rows_of(tmp_path)}
    order = [source.names.tolist().index(source_of[name]) for name in data.names]
    assert len({name.casefold() for name in data.names}) == 12
    assert {name.count("/") for name in data.names} == {1}
    for column in "labels", "groups", "split":
        assert getattr(data, column).tolist() == getattr(source, column)[order].tolist()
    assert np.array_equal(data.images, source.images[order, 6:16, 4:24])


def test_landmarks_are_cut_and_no_labels_are_made_up(tmp_path, capsys):
    for number, (x, y) in enumerate([(20, 30), (35, 22), (28, 40)]):
        photo = np.zeros((80, 90), np.uint8)
        photo[y - 1 : y + 2, x - 1 : x + 2] = photo[y - 1 : y + 2, x + 17 : x + 20] = 255
        Image.fromarray(photo).save(tmp_path / f"{number}.png")
    rows = "file,left_x,left_y,right_x,right_y\n0.png,20,30,38,30\n1.png,35,22,53,22\n2.png,,,,"
    (tmp_path / "marks.csv").write_text(rows)
    out = tmp_path.with_name(f"{tmp_path.name}-out")
    assert main(["align", str(tmp_path), "--height", "20", "--width", "40", "-o", str(out)]) == 0
    data = load_dataset(out)
    assert (data.labels.tolist(), data.shape) == (["", ""], (20, 40))
    assert np.array_equal(*data.images)
    assert data.images[0, 9:11, 10:12].min() > 0.9
    assert "Skipped 2.png: has no box" in capsys.readouterr().err


def test_a_second_run_replaces_the_first_and_damage_is_reported(tmp_path, truth, capsys):
    assert main(["align", "photos", *CROP, "-o", "out"]) == 0
    shutil.move("photos/a", "photos/c")
    (tmp_path / "photos" / BLANK).write_bytes(b"damaged")
    (tmp_path / "out/README.txt").write_text("mine")
    assert main(["align", "photos", *CROP, "-o", "out"]) == 0
    assert f"Skipped {BLANK}: " in capsys.readouterr().err
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "README.txt",
        "b",
        "boxes.csv",
        "c",
    ]
    assert [row["file"] for row in rows_of(tmp_path)] == [
        f"{c}/{n}.png" for c in "bc" for n in range(3)
    ]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("photos --box 4,6,20,10 -o photos", "among the originals"),
        ("photos --box 4,6,20,10 -o photos/new", "among the originals"),
        ("photos --box 4,6,20,10 -o .", "among the originals"),
        ("photos --box 4,6,20,10 -o link/new", "among the originals"),
        ("photos/a --box 4,6,20,10 -o photos/b", "already holds"),
        ("photos --box 4,6,20,10 -o mine", "no table of earlier crops"),
        ("photos --box 4,6,20,10 -o mine/boxes.csv", "is a file"),
        ("photos -o out", "Nothing says where to cut"),
        ("photos --reference a/0.png -o out", "one --box for each"),
        ("photos --reference 0.png --box 4,6,20,10 -o out", "could mean"),
        ("photos --reference no.png --box 4,6,20,10 -o out", "is no file"),
        ("photos --reference a/0.png --box 400,6,20,10 -o out", "a/0.png cannot be a reference"),
        ("photos --box 4,6,20,10 --height 5 -o out", "together"),
    ],
)
def test_what_is_refused_changes_nothing(tmp_path, truth, capsys, words, complaint):
    (tmp_path / "link").symlink_to("photos")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/boxes.csv").write_text("my,own")
    before = contents(tmp_path)
    assert main(["align", *words.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line
    assert contents(tmp_path) == before
