import csv
import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from patchlens.core import load_model
from patchlens.core.features import squares
from patchlens.core.prepare.box import Box
from patchlens.core.prepare.crop import cut
from patchlens.viewer.cli.main import main
from tests.inspected import write_good, write_mvtec, write_spotted
from tests.photos import contents
from tests.pictures import patterned, write_folder
from tests.plates import write_plates

PLAIN = "--features", "pixels", "--groups-from", "none"


@pytest.fixture(autouse=True)
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(squares, "SQUARES", 192)
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0):
        assert main(list(map(str, words))) == code
        return capsys.readouterr()

    return run


def table(output):
    return list(csv.DictReader(io.StringIO(output.out)))


def defect_scores(rows):
    return [float(row["score"]) * (-1 if row["label"] == "good" else 1) for row in rows]


@pytest.mark.parametrize("features", ["dinov2", "edges"])
def test_good_parts_alone_claim_nothing_about_misses(run, tmp_path, features):
    write_good(tmp_path / "set/good", 6)
    said = run("train", "set", "-o", "m.plm", "--features", features, "--groups-from", "none").out
    assert "of 6 pictures of 'good'" in said
    assert "nothing is known of misses" in said
    assert "6 prototype pictures from training (good parts" in said
    numbers = json.loads(run("info", "m.plm", "--json").out)
    assert (numbers["method"], numbers["false_alarms"]["total"]) == ("anomaly", 6)
    assert numbers["balanced_error"] is numbers["misses"] is numbers["auc"] is None
    assert {row["probability"] for row in table(run("predict", "m.plm", "set"))} == {""}
    assert "there are none" in run("train", "set", "-o", "m.plm", "--catch", "95%", code=1).err


def test_figures_of_good_parts_take_their_method_and_give_no_balanced_error(run, tmp_path):
    write_good(tmp_path / "good", 4)
    figure = "figure", "comparison", "good", "--methods", "anomaly", "-o", "errors.csv"
    assert "and of defects" in run(*figure, *PLAIN, code=1).err
    run("figure", "decision", "good", "-o", "decision.png", *PLAIN)
    assert "invalid value" not in run("report", "good", "-o", "report.html", *PLAIN).err


def test_pictures_without_labels_are_good_only_if_the_method_is_named(run, tmp_path):
    write_good(tmp_path / "cells", 4)
    assert "method anomaly" in run("train", "cells", "-o", "m.plm", code=1).err
    run("train", "cells", "-o", "m.plm", "--method", "anomaly", *PLAIN)
    assert load_model("m.plm").counts_ == (4, 0)


def test_without_the_weights_good_parts_get_edges_and_no_download(run, tmp_path, downloads):
    assert "Edges are used" in run("train", write_good(tmp_path / "good", 3), "-o", "m.plm").err
    assert (load_model("m.plm").features, downloads) == ("edges", [])


def test_the_person_says_which_class_is_good(run, tmp_path):
    write_good(tmp_path / "set/shiny", 8)
    write_spotted(tmp_path / "set/dull", 6)
    assert "--normal" in run("train", "set", "-o", "m.plm", "--method", "anomaly", code=1).err
    assert "'matt'" in run("train", "set", "-o", "m.plm", "--normal", "matt", *PLAIN, code=1).err
    run("train", "set", "-o", "m.plm", "--normal", "shiny", *PLAIN)
    model = load_model("m.plm")
    assert model.classes_.tolist() == ["shiny", "dull"]
    assert (model.record.detection.misses.count, model.record.detection.auc) == (0, 1)
    worst = model.predict_proba(tmp_path / "set/dull")[:, 1].min()
    assert worst > 0.5 > model.predict_proba(tmp_path / "set/shiny")[:, 1].max()
    both = run("evaluate", "set", "--method", "anomaly,pca", "--normal", "shiny", "--json", *PLAIN)
    for found in json.loads(both.out)["methods"].values():
        assert found["classes"] == ["shiny", "dull"]
        assert found["confusion"][1][0] == found["misses"]["count"]


def test_defects_that_are_cut_out_are_never_taken_for_good_parts(run, tmp_path):
    write_good(tmp_path / "set/images", 6)
    (labels := tmp_path / "set/labels").mkdir()
    (tmp_path / "set/data.yaml").write_text("train: images\nnames: [pit]")
    for name, (x, y) in write_spotted(tmp_path / "set/images", 3).items():
        (labels / name).with_suffix(".txt").write_text(f"0 {x / 144} {y / 108} 0.1 0.1")
    assert "Anomaly" not in run("train", "set", "-o", "m.plm", "--groups-from", "none").out
    said = run("train", "set", "-o", "m.plm", "--method", "anomaly", *PLAIN).out
    assert load_model("m.plm").counts_ == (6, 3)
    assert "The peak lies on the defect in 3 of 3" in said


def test_mvtec_keeps_its_split_and_its_figures_are_those_of_the_saved_model(run, tmp_path):
    write_mvtec(tmp_path / "set")
    # One mask is moved far from its spot.
    mask = tmp_path / "set/ground_truth/dent/0_mask.png"
    Image.fromarray(np.roll(np.array(Image.open(mask)), 54, axis=0)).save(mask)
    found = json.loads(run("evaluate", "set", "--json", *PLAIN).out)["methods"]["anomaly"]
    assert found["basis"].startswith("the data set's own split")
    assert (found["peaks"]["count"], found["peaks"]["total"]) == (5, 6)
    run("train", "set", "-o", "m.plm", *PLAIN)
    assert load_model("m.plm").counts_ == (8, 0)
    rows = table(run("predict", "m.plm", "set/test"))
    is_defect = np.array([not row["name"].startswith("good") for row in rows])
    is_flagged = np.array([row["label"] == "defective" for row in rows])
    assert found["auc"] == pytest.approx(roc_auc_score(is_defect, defect_scores(rows)))
    assert found["false_alarms"]["count"] == (is_flagged & ~is_defect).sum()
    assert found["misses"]["count"] == (~is_flagged & is_defect).sum()


@pytest.mark.parametrize("crop", [(), ("--box", "12,30,126,72")])
def test_the_peak_is_in_the_original_and_a_defect_is_never_rejected(run, tmp_path, crop):
    run("train", write_good(tmp_path / "good", 8), "-o", "m.plm", *PLAIN, *crop)
    places = write_spotted(tmp_path / "new", 4)
    rows = table(run("predict", "m.plm", "new", "--share", 1, "--reject"))
    assert {(row["label"], row["unfamiliar"]) for row in rows} == {("defective", "true")}
    for row in rows:
        peak = float(row["peak_x"]), float(row["peak_y"])
        assert np.hypot(*(peak - places[row["name"]])) < 12


@pytest.mark.parametrize("angle", [0, 25, -70, 180])
def test_a_place_in_a_turned_box_is_where_its_pixel_was_cut_from(angle):
    box, (y, x) = Box(30, 25, 40, 20, angle), np.indices((80, 100)) + 0.5
    expected = [cut(values, box, (20, 40))[4, 31] for values in (x, y)]
    assert box.point_at(31.5 / 40, 4.5 / 20) == pytest.approx(expected, abs=0.1)


def test_maps_share_one_scale_and_replace_nothing_but_maps(run, tmp_path):
    run("train", write_good(tmp_path / "good", 8), "-o", "m.plm", *PLAIN)
    x, y = write_spotted(tmp_path / "new/a", 1)["0.png"]
    (tmp_path / "new/b").mkdir()
    shutil.copy(tmp_path / "good/plate0000.png", tmp_path / "new/b/0.png")
    before = contents(tmp_path / "new")
    for _ in range(2):
        run("predict", "m.plm", "new", "--maps", "maps")
    hot, calm = (np.ptp(np.array(Image.open(f"maps/{name}/0.png")), axis=2) for name in "ab")
    assert hot[round(2 * y), round(2 * x)] > 80
    assert not calm.any()
    for source, folder in ("new", "new"), ("new", "new/m"), ("new/a/0.png", "new/a"):
        assert "another folder" in run("predict", "m.plm", source, "--maps", folder, code=1).err
    assert "another folder" in run("predict", "m.plm", "new/a", "--maps", "new/b", code=1).err
    assert contents(tmp_path / "new") == before


def test_any_model_of_two_classes_takes_a_promise(run, tmp_path):
    write_folder(tmp_path / "set", *patterned(2, 30, noise=2))
    train = "train", "set", "-o", "m.plm", "--method", "pca"
    assert "--defect" in run(*train, "--catch", "90%", code=1).err
    with pytest.raises(SystemExit):
        run(*train, "--catch", "90")
    run(*train, "--catch", "90%", "--defect", "class 00")
    detection = load_model("m.plm").record.detection
    assert (detection.defect, detection.misses.count, detection.misses.total) == ("class 00", 1, 30)
    said = run(*train, "--false-alarms", "2%", "--defect", "class 00").out
    assert "it takes 49 held-out pictures of 'class 01', and there are 30" in said
    assert "False alarms: 0 of 30" in run("info", "m.plm").out
    assert "--maps" in run("predict", "m.plm", "set", "--maps", "maps", code=1).err


def test_good_parts_beside_the_test_folder_train_and_their_masks_alarm_nobody(tmp_path, capsys):
    source = write_plates(tmp_path / "plates")
    (source / "train/good").rename(source / "good")
    report = tmp_path / "report.html"
    assert main(["train", str(source), "--features", "edges", "-o", str(tmp_path / "m.plm")]) == 0
    assert load_model(tmp_path / "m.plm").estimator.counts_[0] >= 6
    assert "Skipped" not in capsys.readouterr().err
    assert main(["report", str(source), "--features", "edges", "-o", str(report)]) == 0
    assert "chosen by a person" not in report.read_text(encoding="utf-8")
