import csv
import json

import numpy as np
import pytest

from patchlens.core.data.loading import load_dataset
from patchlens.viewer.cli.main import main
from tests.pictures import patterned, write_folder

IMAGES, TRUTH = patterned(3, 15)


@pytest.fixture
def source(tmp_path):
    """It writes a table with these labels into a flat folder of the pictures."""

    def write(labels):
        folder = write_folder(tmp_path / "cells", IMAGES, [""] * len(IMAGES))
        rows = "".join(f"{row}.png,{label}\n" for row, label in enumerate(labels))
        (folder / "labels.csv").write_text(f"file,label\n{rows}")
        return folder

    return write


def test_doubtful_labels_come_first_and_suggestions_are_no_labels(source, no_weights, capsys):
    given = TRUTH.copy()
    given[::3], given[1] = "", TRUTH[-1]
    table = (folder := source(given)) / "out.csv"
    for _ in range(2):  # its own table in the folder is not read, and may be replaced
        assert main(["labels", str(folder), "-o", str(table)]) == 0
        assert "15 suggestions and 1 doubtful label." in capsys.readouterr().out
    rows = list(csv.DictReader(table.read_text("utf-8").splitlines()))
    assert [row["status"] for row in rows] == ["doubtful"] + 15 * ["suggested"] + 29 * ["labelled"]
    for row in rows:
        number = int(row["file"].removesuffix(".png"))
        assert row["label"] == given[number]
        assert row["suggestion"] == ("" if row["status"] == "labelled" else TRUTH[number])
    assert load_dataset(folder).labels.tolist() == given.tolist()
    (folder / "labels.csv").unlink()
    taken = load_dataset(folder, table="out.csv", label_column="suggestion")
    assert taken.is_model_labelled.sum() == 16


@pytest.mark.parametrize("heading", ["label_origin", "Label Origin"])
def test_a_person_s_labels_stay_theirs_when_the_table_is_read_back(source, no_weights, heading):
    folder = source(np.where(np.arange(len(TRUTH)) % 3, TRUTH, ""))
    table = folder / "out.csv"
    assert main(["labels", str(folder), "-o", str(table)]) == 0
    table.write_text(table.read_text("utf-8").replace("label_origin", heading), "utf-8")
    (folder / "labels.csv").unlink()
    data = load_dataset(folder, table="out.csv")
    assert ((data.labels != "").sum(), data.is_model_labelled.sum()) == (30, 0)


def test_one_class_no_pictures_left_and_the_input_as_output_are_named(source, tmp_path, capsys):
    out = tmp_path / "out.csv"
    assert main(["labels", str(source(["cat"] + [""] * 44)), "-o", str(out)]) == 1
    assert "only 'cat' is named so far" in capsys.readouterr().err
    assert not out.exists()
    folder = source(TRUTH)
    assert main(["labels", str(folder), "-o", str(folder / "labels.csv")]) == 1
    assert "part of the input" in capsys.readouterr().err
    (mine := tmp_path / "mine.csv").write_text("file,label\ncells/1.png,cat\n")
    assert main(["labels", str(folder), "-o", str(mine)]) == 1
    assert mine.read_text().endswith("cat\n")
    assert main(["labels", str(folder), "-o", str(out), "--features", "edges"]) == 0
    assert "no pictures are left" in capsys.readouterr().err


def test_no_error_is_measured_on_a_table_of_decisions_that_is_read_back(source, tmp_path, capsys):
    folder, model = source(TRUTH), str(tmp_path / "m.plm")
    assert main(["train", str(folder), "-o", model, "--method", "pca"]) == 0
    is_known = np.arange(len(TRUTH)) % 3 > 0
    source(np.where(is_known, TRUTH, ""))
    assert main(["predict", model, str(folder), "-o", str(folder / "decided.csv")]) == 0
    capsys.readouterr()
    assert main(["evaluate", str(folder), "--table=decided.csv", "--method=pca", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["methods"]["pca"]["pictures"] == is_known.sum()
    assert "decided.csv are a model's" in err
    assert load_dataset(folder, table="decided.csv").is_model_labelled.sum() == (~is_known).sum()
