import csv

import numpy as np
import pytest
from openpyxl import load_workbook
from PIL import Image

from patchlens.core.data.loading import list_source, load_dataset
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.prepare.box import Box
from patchlens.core.storage.tables import save_table
from tests.core.data.files import as_bytes, column, pixels_of, put, save_workbook

LABELS = {"x/1.png": "café", "x/a b.png": "dog", "y/1.png": "dog", "y/ü.png": "café"}
CLEAN = "file,label\n" + "".join(f"{name},{label}\n" for name, label in LABELS.items())
SAVED_AS = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode("cp1252"),
    "byte-order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac lines": CLEAN.replace("\n", "\r").encode(),
    "title and gaps": ("My labels, by file\nName:,Ann\n\n" + CLEAN.replace("\n", "\n,\n")).encode(),
    "spaces": CLEAN.replace(",", " , ").replace("a b", "a\xa0b").encode(),
    "backslashes": CLEAN.replace("/", "\\").encode(),
    "another computer": CLEAN.replace("\nx", "\nC:\\set\\x").replace("\ny", "\n/set/y").encode(),
    "upper case": CLEAN.upper().replace("CAFÉ", "café").replace("DOG", "dog").encode(),
    "accents apart": CLEAN.replace("ü", "u\u0308").encode(),
    "no suffixes": CLEAN.replace(".png", "").replace("file,label", "Image ID,Class").encode(),
    "converted": CLEAN.replace(".png", ".jpg").encode(),
    "no header": CLEAN.partition("\n")[2].encode(),
    "unusual file column": CLEAN.replace("file", "Aufnahme").encode(),
    "row numbers": "".join(
        f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())
    ).encode(),
    "title and no header": CLEAN.replace("file,label", "Spring").encode(),
    "row names of R": "".join(
        f"{n},{line}\n".removeprefix("0,") for n, line in enumerate(CLEAN.splitlines())
    ).encode(),
    "pasted twice": (CLEAN + CLEAN).encode(),
}


@pytest.fixture
def folder(tmp_path):
    return put(tmp_path / "set", *LABELS)


def loaded(folder, text, **options):
    (folder / "labels.csv").write_text(text, encoding="utf-8")
    return load_dataset(folder, **options)


@pytest.mark.parametrize("opened", ["", "labels.csv"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_alike_however_it_was_saved(folder, form, opened):
    (folder / "labels.csv").write_bytes(SAVED_AS[form])
    data = load_dataset(folder / opened)
    assert column(data, "labels") == LABELS
    assert data.skipped == ()


def test_a_workbook_is_read_from_the_sheets_that_name_pictures(folder):
    header = [["Survey"], [], [None, "File name", "Class"]]
    save_workbook(
        folder / "labels.xlsx",
        About=[["Made in spring"]],
        Train=[*header, [None, "x/1.png", 1.0], [None, "x/a b.png", 2], [None, "y/1.png", "2"]],
        Test=[*header, [None, "y/ü.png", 1]],
    )
    data = load_dataset(folder)
    assert data.labels.tolist() == ["1", "2", "2", "1"]
    assert data.split.tolist() == ["train", "train", "train", "test"]


def test_rows_without_a_file_and_files_without_a_row_are_reported(folder):
    data = loaded(folder, CLEAN.replace("x/1.png", "z/1.png"))
    assert {each.name for each in data.skipped} == {"z/1.png", "x/1.png"}
    assert len(data) == 3


def test_a_table_of_a_few_corrections_keeps_the_other_labels(folder):
    data = loaded(folder, "file,label\nx/1.png,y\n")
    assert data.labels.tolist() == ["y", "x", "y", "y"]
    assert any("without a row" in note for note in data.notes)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.png,cat", "could mean x/1.png, y/1.png"),
        ("x/1.png,cat", "differ in their label"),
        ("x/1.png,café,big", "more cells"),
    ],
)
def test_a_doubtful_row_is_reported_with_its_cause(folder, row, cause):
    (skipped,) = loaded(folder, f"{CLEAN}{row}\n").skipped
    assert cause in skipped.reason


def test_an_unclosed_quote_does_not_swallow_the_rest(folder):
    with pytest.raises(InputError, match="row 3 opens a quote"):
        loaded(folder, CLEAN.replace(",dog", ',"dog', 1))


def test_groups_that_span_classes_stay_one_group(folder):
    rows = zip(LABELS, ["p1", "P2", "p1", "P2"], ["Train", "TEST", "val", "test"], strict=True)
    data = loaded(folder, "path,patient_id,set\n" + "\n".join(map(",".join, rows)))
    assert data.labels.tolist() == ["x", "x", "y", "y"]
    assert data.groups.tolist() == ["p1", "P2", "p1", "P2"]
    assert data.split.tolist() == ["train", "test", "train", "test"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_merged_cell_gives_its_group_to_every_row_that_it_covers(folder, suffix):
    rows = [("file", "patient"), *zip(LABELS, ["p1", "", "p2", ""], strict=True)]
    if suffix == "csv":
        (folder / "a.csv").write_text("\n".join(map(",".join, rows)), encoding="utf-8")
    else:
        save_workbook(folder / "a.xlsx", Sheet=rows)
        book = load_workbook(folder / "a.xlsx")
        for cells in "B2:B3", "B4:B5":
            book.active.merge_cells(cells)
        book.save(folder / "a.xlsx")
    groups = [dict(entry.ids)["patient"] for entry in list_source(folder).entries]
    assert groups == ["p1", "p1", "p2", "p2"]


def test_rows_of_one_picture_that_differ_in_their_group_are_reported(folder):
    rows = "".join(f"{name},p1\n" for name in LABELS)
    (skipped,) = loaded(folder, f"file,patient\n{rows}x/1.png,p2\n").skipped
    assert skipped == ("x/1.png", "its rows in labels.csv differ in their group: p1, p2")


def test_tables_in_class_folders_crop_their_own_pictures(tmp_path):
    put(tmp_path, "00/1.png", "01/1.png", "01/2.png")
    header = "Filename;Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2;ClassId\n"
    (tmp_path / "00/gt.csv").write_text(header + "1.png;6;8;1;2;5;7;0\n2.png;6;8;1;2;5;7;0")
    (tmp_path / "01/gt.csv").write_text(header + "1.png;6;8;0;0;4;5;1\n2.png;6;8;2;3;6;8;1")
    data = load_dataset(tmp_path)
    assert column(data, "labels") == {"00/1.png": "0", "01/1.png": "1", "01/2.png": "1"}
    assert np.array_equal(as_bytes(data.images[0]), pixels_of("00/1.png")[2:7, 1:5])
    assert [each.name for each in data.skipped] == ["2.png"]
    assert load_dataset(tmp_path, crop="none").shape == (8, 6)
    given = load_dataset(tmp_path, boxes={"00/1.png": Box(0, 1, 4, 5)})
    assert np.array_equal(as_bytes(given.images[0]), pixels_of("00/1.png")[1:6, :4])


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("x;y;w;h", "1,5;2;3;4"),
        ("Left (px);Top (px);Right (px);Bottom (px)", "1.5;2;4.5;6"),
        ("width;height;bbox_x;bbox_y;bbox_width;bbox_height", "6;8;1.5;2;3;4"),
        ("x_center;y_center;width;height", "0.5;0.5;0.5;0.5"),
    ],
)
def test_boxes_under_their_usual_names(tmp_path, names, values):
    (put(tmp_path, "1.png") / "boxes.csv").write_text(f"file;{names}\n1.png;{values}\n")
    assert list_source(tmp_path).entries[0].box == Box(1.5, 2, 3, 4)


@pytest.mark.parametrize(("x", "cause"), [("1,000", "two meanings"), ("?", "not a number")])
def test_a_doubtful_number_is_never_guessed(tmp_path, x, cause):
    (put(tmp_path, "1.png") / "boxes.csv").write_text(f"file;x;y;w;h\n1.png;{x};1;3;4\n")
    with pytest.raises(InputError, match=f"row 2.*{cause}"):
        load_dataset(tmp_path)


def test_several_boxes_in_a_photo_are_one_group(tmp_path):
    rows = "filename,class,xmin,ymin,xmax,ymax\n1.png,a,0,0,3,3\n1.png,b,2,2,5,5\n2.png,a,0,0,3,3"
    data = loaded(put(tmp_path, "1.png", "2.png"), rows)
    assert column(data, "labels") == {"1.png#1": "a", "1.png#2": "b", "2.png": "a"}
    assert data.groups.tolist() == ["1.png", "1.png", "2.png"]


@pytest.mark.parametrize("names", ["left_eye_x,left_eye_y,right_eye_x,right_eye_y", "RX,RY,LX,LY"])
def test_two_landmarks_land_on_the_same_pixels(tmp_path, names):
    rows = [f"file,{names}"]
    for number, (x1, y1, x2, y2) in enumerate(
        [(30, 40, 48, 40), (20, 30, 44, 45), (8, 30, 36, 12)]
    ):
        photo = np.zeros((80, 80), np.uint8)
        photo[y1 - 1 : y1 + 2, x1 - 1 : x1 + 2], photo[y2 - 1 : y2 + 2, x2 - 1 : x2 + 2] = 255, 128
        Image.fromarray(photo).save(tmp_path / f"{number}.png")
        rows.append(f"{number}.png,{x1},{y1},{x2},{y2}")
    for image in loaded(tmp_path, "\n".join(rows), shape=(50, 40)).images:
        for half, x in ((image[:, :20], 11), (image[:, 20:], 9)):
            centre = (np.indices(half.shape) + 0.5).reshape(2, -1) @ half.ravel() / half.sum()
            assert centre == pytest.approx([19, x], abs=0.15)
        assert image[:, :20].sum() > 1.5 * image[:, 20:].sum()


def test_an_exported_table_reads_back_from_another_folder(folder, tmp_path):
    header = ["file", "label", "group", "split", "x", "y", "width", "height", "angle", "exclude"]
    rows = [
        ["../set/x/1.png", "=1+1", "g1", "train", 1, 2, 4, 5, -7.5, ""],
        ["../set/x/a b.png", "", "g1", "", "", "", "", "", "", ""],
        ["../set/y/1.png", "b", "g2", "test", "", "", "", "", "", "yes"],
    ]
    (tmp_path / "out").mkdir()
    save_table(tmp_path / "out/labels.csv", header, rows)
    listing = list_source(tmp_path / "out/labels.csv")
    assert [(e.name, e.label, dict(e.ids)["group"], e.split, e.box) for e in listing.entries] == [
        ("../set/x/1.png", "=1+1", "g1", "train", Box(1, 2, 4, 5, -7.5)),
        ("../set/x/a b.png", "", "g1", "", None),
    ]
    assert listing.skipped == [("../set/y/1.png", "row 4 of labels.csv: excluded")]


def test_the_boxes_of_aligned_crops_refer_to_other_photos(folder):
    header = "file,label,group,split,source,source_x,source_y,source_width,source_height,"
    rows = [f"{name},{label},,,p.jpg,1,1,3,3,5,0.9,no" for name, label in LABELS.items()]
    data = loaded(folder, "\n".join([header + "source_angle,score,poor", *rows]))
    assert np.array_equal(as_bytes(data.images), [pixels_of(name) for name in LABELS])
    assert column(data, "labels") == LABELS


def test_corrected_labels_do_not_turn_class_folders_into_groups(folder):
    text = "file,label\n" + "".join(map("{},{}\n".format, LABELS, "xyxy"))
    assert not loaded(folder, text).has_known_groups


def test_saved_predictions_do_not_relabel_a_folder(folder):
    text = "name,label,score,unfamiliar\n" + "".join(f"{name},z,1,no\n" for name in LABELS)
    data = loaded(folder, text)
    assert data.classes.tolist() == ["x", "y"]
    assert any("results" in note for note in data.notes)
    assert load_dataset(folder, table="labels.csv").classes.tolist() == ["z"]


@pytest.mark.parametrize("in_table", [False, True])
def test_predictions_add_to_the_labels_that_a_person_gave(tmp_path, in_table):
    own = ["1.png", "2.png"] if in_table else ["cat/1.png", "dog/2.png"]
    put(tmp_path, *own, "3.png", "4.png")
    rows = "3.png,cat,1,false\n4.png,dog,1,false\n"
    if in_table:
        (tmp_path / "own.csv").write_text("file,label\n1.png,cat\n2.png,dog\n3.png,\n")
        rows += "1.png,dog,1,false\n"
    data = loaded(tmp_path, f"name,label,score,unfamiliar\n{rows}", table="labels.csv")
    expected = zip([*own, "3.png", "4.png"], ["cat", "dog"] * 2, strict=True)
    assert column(data, "labels") == dict(expected)


def test_tables_that_disagree_are_a_question(folder):
    (folder / "old.csv").write_text(CLEAN.replace("dog", "fox"), encoding="utf-8")
    with pytest.raises(AmbiguousSourceError) as asked:
        loaded(folder, CLEAN)
    assert (asked.value.option, list(asked.value.choices)) == ("table", ["labels.csv", "old.csv"])
    assert "fox" in load_dataset(folder, table="old.csv").classes
    assert load_dataset(folder, table="none").classes.tolist() == ["x", "y"]


def test_label_columns_of_unusual_names_are_a_question(tmp_path):
    put(tmp_path, "1.png", "2.png", "3.png")
    with pytest.raises(AmbiguousSourceError, match=r"label_column.*mood.*age"):
        loaded(tmp_path, "id,mood,age\n1,glad,7\n2,sad,7\n3,sad,9\n")
    assert load_dataset(tmp_path, label_column="Mood").labels.tolist() == ["glad", "sad", "sad"]
    with pytest.raises(InputError, match="colour"):
        load_dataset(tmp_path, label_column="colour")


def test_a_column_to_a_class(tmp_path):
    data = loaded(put(tmp_path, "1.png", "2.png"), "file,cat,dog\n1.png,0.0,1.0\n2.png,1.0,0.0")
    assert data.labels.tolist() == ["dog", "cat"]


def test_lists_named_after_a_side_find_their_own_pictures(tmp_path):
    put(tmp_path, "train/1.png", "train/2.png", "test/1.png")
    (tmp_path / "train.txt").write_text("1.png 0\n2.png 1\n")
    (tmp_path / "test.txt").write_text("1.png 1\n")
    expected = {"test/1.png": "1", "train/1.png": "0", "train/2.png": "1"}
    assert column(load_dataset(tmp_path), "labels") == expected


def test_a_list_of_classes_is_no_list_of_pictures(tmp_path):
    put(tmp_path, "a/0.png", "a/2.png", "b/1.png", "b/3.png", "b/4.png")
    assert loaded(tmp_path, "0,stop\n1,go\n").classes.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("1.0 2.0 1.0 NaN", "1,2,1,"),
        ("cat Cat ｃａｔ cat", "cat,cat,cat,cat"),
        ("Na NA <NA> K", "Na,,,K"),
        ("a A a A", "a,A,a,A"),
    ],
)
def test_labels_that_read_the_same_are_one_class(folder, typed, expected):
    text = "file,label\n" + "".join(map("{},{}\n".format, LABELS, typed.split()))
    assert loaded(folder, text).labels.tolist() == expected.split(",")


def test_a_blank_label_column_is_no_reason_to_take_another(tmp_path):
    data = loaded(put(tmp_path, "1.png", "2.png"), "file,label,poor\n1.png,,no\n2.png,,yes")
    assert data.labels.tolist() == ["", ""]


@pytest.mark.parametrize("listed", [1, 2, 3])
def test_pictures_without_a_row_are_skipped_however_many_they_are(folder, listed):
    data = loaded(folder, "\n".join(CLEAN.splitlines()[: 1 + listed]))
    assert column(data, "labels") == dict(list(LABELS.items())[:listed])
    assert [each.name for each in data.skipped] == list(LABELS)[listed:]


@pytest.mark.parametrize("moved", [1, 2, 3])
def test_a_table_of_corrections_keeps_the_other_pictures(folder, moved):
    rows = [f"{name},{'y' if name[0] == 'x' else 'x'}" for name in list(LABELS)[:moved]]
    data = loaded(folder, "\n".join(["file,label", *rows]))
    assert "".join(data.labels) == "yyxx"[:moved] + "xxyy"[moved:]


def test_a_table_of_one_side_keeps_the_other_side(tmp_path):
    put(tmp_path, "train/1.png", "train/2.png", "train/3.png", "test/a/4.png")
    data = loaded(tmp_path, "file,label\ntrain/1.png,a\ntrain/2.png,b")
    assert column(data, "labels") == {"test/a/4.png": "a", "train/1.png": "a", "train/2.png": "b"}


def test_a_long_cell_is_read_and_the_csv_module_is_left_as_it_was(folder):
    limit = csv.field_size_limit()
    text = CLEAN.replace("label", "label,mask").replace("dog", "dog," + "12 3 " * limit, 1)
    assert column(loaded(folder, text), "labels") == LABELS
    assert csv.field_size_limit() == limit


def save_labels(folder, labels, encoding):
    put(folder, *(f"{row}.png" for row in range(len(labels))))
    rows = "".join(f"{row}.png,{label}\n" for row, label in enumerate(labels))
    (folder / "a.csv").write_text(f"file,label\n{rows}", encoding=encoding)


@pytest.mark.parametrize(("encoding", "label"), [("cp932", "良品"), ("gbk", "合格")])
def test_a_guessed_encoding_is_named_and_the_right_one_is_offered(tmp_path, encoding, label):
    save_labels(tmp_path, [label, "b"], encoding)
    data = load_dataset(tmp_path)
    assert any("read as cp1252" in note for note in data.notes)
    assert ("encoding", encoding) in [each[:2] for each in data.alternatives]
    assert load_dataset(tmp_path, encoding=encoding).labels.tolist() == [label, "b"]


@pytest.mark.parametrize(
    ("encoding", "labels"), [("cp932", "ウエオカテトナニ"), ("gbk", "猫悒"), ("cp932", "傷あ")]
)
def test_an_encoding_that_would_merge_classes_or_is_unknown_is_a_question(
    tmp_path, encoding, labels
):
    save_labels(tmp_path, labels, encoding)
    with pytest.raises(AmbiguousSourceError, match=f"--encoding.*{encoding}"):
        load_dataset(tmp_path)
    assert load_dataset(tmp_path, encoding=encoding).labels.tolist() == list(labels)


@pytest.mark.parametrize("encoding", ["ascii", "rot13", "no such"])
def test_an_encoding_that_does_not_fit_is_refused(folder, encoding):
    with pytest.raises(InputError, match="encoding"):
        loaded(folder, CLEAN, encoding=encoding)


@pytest.mark.parametrize("text", ["file,label\nelse.png,a\n", "file,label\n", "a,b\n1x,2\n"])
def test_a_named_table_that_matches_no_picture_is_an_error(folder, text):
    with pytest.raises(InputError, match=r"labels\.csv"):
        loaded(folder, text, table="labels.csv")


def test_a_table_of_bare_numbers_belongs_to_the_folder_that_it_is_named_after(tmp_path):
    put(tmp_path, "Day 1/01.png", "Day 1/02.png", "Day 2/01.png", "Day 2/02.png")
    (tmp_path / "Labels of day 1.csv").write_text("image ID,class\n1,a\n2,b")
    (tmp_path / "Labels of day 2.csv").write_text("image ID,class\n1,c\n2,a")
    assert "".join(load_dataset(tmp_path).labels) == "abca"
    assert "".join(load_dataset(tmp_path, table="Labels of day 2.csv").labels) == "ca"


def test_a_folder_beside_those_of_a_table_is_no_class(tmp_path):
    put(tmp_path, "src/set/1.png", "src/set/2.png", "misc/1.png")
    (tmp_path / "src/set/labels.csv").write_text("file,label\n1.png,a\n2.png,b")
    data = load_dataset(tmp_path)
    assert (data.labels.tolist(), [name for name, _ in data.skipped]) == (
        ["a", "b"],
        ["misc/1.png"],
    )


def test_another_column_of_repeated_words_is_offered(folder):
    rows = map("{},{},{}\n".format, LABELS, "aabb", ["dim", "lit"] * 2)
    data = loaded(folder, "file,label,light\n" + "".join(rows))
    assert [each[:2] for each in data.alternatives] == [("label_column", "light")]


def test_a_patients_id_may_be_the_name_of_the_picture(tmp_path):
    folder = put(tmp_path / "set", "images/P-1.png", "images/P-2a.png", "images/P-2b.png")
    table = "patientid,finding,view\nP-2b,clear,AP\nP-1,fluid,\nP-2a,clear,PA\n"
    with pytest.raises(AmbiguousSourceError, match=r"finding \(clear, fluid\) or view \(AP, PA\)"):
        loaded(folder, table)
    data = loaded(folder, table, label_column="finding")
    assert data.labels.tolist() == ["fluid", "clear", "clear"]
