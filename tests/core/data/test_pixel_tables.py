import numpy as np
import pytest

from patchlens.core.data.loading import load_dataset
from patchlens.core.data.streaming import stream
from patchlens.core.errors import AmbiguousSourceError
from tests.core.data.files import as_bytes, pixels_of, put, zip_up

IMAGES = pixels_of("set", (4, 6, 6)) // 8 + 200
LABELS = ["3", "5", "3", "7"]
NAMES = [f"pixel{n}" for n in range(36)]


def table(header, row, separator=",", between=None, images=IMAGES):
    """row : has {label} and {pixels}"""
    rows = [
        row.format(label=label, pixels=(between or separator).join(map(str, image.ravel())))
        for label, image in zip(LABELS, images, strict=True)
    ]
    return "\n".join([separator.join(header), *rows]).strip("\n") + "\n"


FORMS = {
    "label first": table(["label", *NAMES], "{label},{pixels}"),
    "label last": table(["", "id", *NAMES, "digit"], "0,x,{pixels},{label}"),
    "by row and column": table(
        ["label", *(f"{r}x{c}" for r in range(6) for c in range(6))], "{label},{pixels}"
    ),
    "numbered by pandas": table([*map(str, range(36)), "class"], "{pixels},{label}"),
    "all numbered": table([*map(str, range(37))], "{label},{pixels}"),
    "numbered by R": table(["", *(f"V{n + 1}" for n in range(37))], "9,{label},{pixels}"),
    "no header": table([], "{label},{pixels}"),
    "no header, label last": table([], "{pixels} {label}", " "),
    "semicolons and a title": "Digits\n\n" + table(["label", *NAMES], "{label};{pixels}", ";"),
    "one cell": table(["emotion", "pixels"], "{label},{pixels}", between=" "),
    "a list in one cell": table(["image", "label"], '"[{pixels}]",{label}', between=", "),
    "one cell, no header": table([], "{label},{pixels}", between=" "),
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_the_forms_of_a_table_of_pixels(tmp_path, form, encoding):
    (path := tmp_path / "digits.csv").write_text(FORMS[form], encoding=encoding)
    data = load_dataset(path)
    assert (data.labels.tolist(), data.skipped) == (LABELS, ())
    assert np.array_equal(as_bytes(data.images), IMAGES)
    assert np.array_equal(next(stream(path, (6, 6))).images, data.images)


def test_columns_count_by_their_numbers_and_not_by_their_order(tmp_path):
    order = np.argsort(NAMES)
    text = table(
        ["label", *sorted(NAMES)], "{label},{pixels}", images=IMAGES.reshape(4, -1)[:, order]
    )
    (tmp_path / "a.csv").write_text(text)
    assert np.array_equal(as_bytes(load_dataset(tmp_path).images), IMAGES)


def test_other_columns_give_the_split_and_groups(tmp_path):
    text = table(
        ["emotion", "pixels", "Usage", "patient"], "{label},{pixels},Training,p{label}", between=" "
    )
    (tmp_path / "fer.csv").write_text(text.replace("Training,p7", "PublicTest,p7"))
    data = load_dataset(tmp_path)
    assert data.split.tolist() == ["train", "train", "train", "test"]
    assert len(set(data.groups)) == 3


def test_a_table_for_each_side_with_a_figure_beside_them(tmp_path):
    folder = put(tmp_path / "set", "alphabet.png")
    (folder / "signs_train.csv").write_text(FORMS["label first"])
    (folder / "signs_test.csv").write_text(table(NAMES, "{pixels}"))
    data = load_dataset(zip_up(folder, tmp_path / "set.zip"))
    assert data.labels.tolist() == [""] * 4 + LABELS
    assert data.split.tolist() == ["test"] * 4 + ["train"] * 4


def test_unrelated_tables_and_an_unknown_size_are_questions(tmp_path):
    (tmp_path / "a.csv").write_text(FORMS["label first"])
    (tmp_path / "b.csv").write_text(
        table(["label", *NAMES[:24]], "{label},{pixels}", images=IMAGES[:, :4])
    )
    for options, asked in ({}, "table"), ({"table": "b.csv"}, "stored_height"):
        with pytest.raises(AmbiguousSourceError, match=asked):
            load_dataset(tmp_path, **options)
    data = load_dataset(tmp_path, table="b.csv", stored_height=4)
    assert np.array_equal(as_bytes(data.images), IMAGES[:, :4])


@pytest.mark.parametrize("fault", ["9,1,2", "9," + "x," * 35 + "x", "9" + ",1" * 37])
def test_a_faulty_row_is_reported_and_moves_no_name(tmp_path, fault):
    header, *rows = FORMS["label first"].splitlines()
    (tmp_path / "a.csv").write_text("\n".join([header, rows[0], fault, *rows[2:]]))
    data = load_dataset(tmp_path)
    assert data.names.tolist() == ["0", "2", "3"]
    assert [each.name for each in data.skipped] == ["row 3 of a.csv"]


@pytest.mark.parametrize("opened", ["", "features.csv"])
@pytest.mark.parametrize("form", ["images/{}.png", "{}", "C:\\leaves\\{}.png"])
def test_measurements_of_photos_are_no_pixels(tmp_path, form, opened):
    names = [f"images/{number}.png" for number in range(1, 5)]
    text = table(["label", *NAMES, "id"], "{label},{pixels},@").replace("@", form)
    (put(tmp_path, *names) / "features.csv").write_text(text.format(1, 2, 3, 4))
    data = load_dataset(tmp_path / opened)
    assert (data.names.tolist(), data.labels.tolist()) == (names, LABELS)


def test_a_figure_for_each_class_does_not_hide_a_table_of_pixels(tmp_path):
    (put(tmp_path, "3.png", "5.png", "7.png") / "digits.csv").write_text(FORMS["label last"])
    assert np.array_equal(as_bytes(load_dataset(tmp_path).images), IMAGES)


@pytest.mark.parametrize("title", ["Total", "Summe", ""])
def test_a_row_of_totals_is_no_picture(tmp_path, title):
    totals = ",".join([title, *map(str, IMAGES.sum(axis=0).ravel())])
    (path := tmp_path / "digits.csv").write_text(FORMS["label first"] + totals)
    data = load_dataset(path)
    assert np.array_equal(as_bytes(data.images), IMAGES)
    assert [name for name, _ in data.skipped] == ["row 6 of digits.csv"]
