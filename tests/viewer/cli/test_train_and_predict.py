import csv
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from patchlens.core import SmoothSVM, load_dataset, load_model
from patchlens.core.methods import CLASSIFIERS
from patchlens.core.prepare.box import Box
from patchlens.core.study.project import ModelChoice, Project
from patchlens.core.study.project_files import save_project
from patchlens.viewer.cli import train
from patchlens.viewer.cli.main import main
from tests.core.data.annotated import FORMATS
from tests.pictures import patterned, write_folder
from tests.placed import write_photos


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "set", *patterned(2, 12, noise=0.3))


@pytest.fixture
def run(capsys):
    def run(*words, code=0):
        assert main(list(map(str, words))) == code
        return capsys.readouterr()

    return run


@pytest.fixture
def trained(run, tmp_path):
    def trained(source, *flags):
        run("train", source, "-o", tmp_path / "m.plm", "--method", "smooth", *flags)
        return tmp_path / "m.plm"

    return trained


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def assert_agrees(text, model, data):
    """The command's table is what the model gives in Python."""
    rows = rows_of(text)
    assert [row["name"] for row in rows] == data.names.tolist()
    assert [row["label"] for row in rows] == model.predict(data.images).tolist()
    scores = [model.explain(image).score for image in data.images]
    assert [float(row["score"]) for row in rows] == pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize("method", CLASSIFIERS)
def test_every_method_trains_and_predicts(method, folder, run, tmp_path):
    flags = {"auto": [], "adaboost": ["--method", method, "--rounds", 5]}
    said = run("train", folder, "-o", tmp_path / "m", *flags.get(method, ["--method", method])).out
    assert f": {CLASSIFIERS[method].title}, trained on set." in said
    assert "Trained on all 24 labelled pictures" in said
    assert "The model file contains" in said
    out, err = run("predict", tmp_path / "m", folder)
    assert out.startswith("name,label,score,unfamiliar,probability\n")
    assert_agrees(out, load_model(tmp_path / "m"), load_dataset(folder))
    assert err.startswith("24 pictures, ")


def test_flags_reach_the_saved_model(folder, trained):
    model, data = (
        load_model(trained(folder, "--gamma", 3, "--threshold=-0.25")),
        load_dataset(folder),
    )
    assert model.threshold_ == -0.25
    assert model.coef_ == pytest.approx(SmoothSVM(3).fit(data.images, data.labels).coef_)


def test_a_projects_method_and_threshold_hold_unless_another_method_is_typed(folder, run, tmp_path):
    save_project(Project(str(folder), model=ModelChoice("pca", 0.5)), project := tmp_path / "p.plp")
    assert "PCA" in run("train", project, "-o", tmp_path / "m.plm").out
    assert load_model(tmp_path / "m.plm").threshold_ == 0.5
    run("train", project, "-o", tmp_path / "m.plm", "--method", "svm")
    assert load_model(tmp_path / "m.plm").threshold_ == 0


def test_flags_that_would_have_no_effect_are_refused(run, tmp_path):
    folder, model = write_folder(tmp_path / "three", *patterned(3, 3)), tmp_path / "m.plm"
    assert "two classes" in run("train", folder, "-o", model, "--threshold", 1, code=1).err
    assert "--gamma is no setting" in run("train", folder, "-o", model, "--gamma", 1, code=1).err
    assert not model.exists()


def test_a_bad_destination_is_refused_before_training(folder, run, tmp_path, monkeypatch):
    monkeypatch.setattr(train, "train_model", None)
    save_project(Project(str(folder)), project := tmp_path / "p.plp")
    picture = folder / "class 00" / "0.png"
    before = project.read_bytes(), picture.read_bytes()
    for output in tmp_path / "nowhere" / "m.plm", tmp_path:
        assert "Cannot write" in run("train", folder, "-o", output, code=1).err
    for output in project, picture:
        assert "part of the input" in run("train", project, "-o", output, code=1).err
    assert (project.read_bytes(), picture.read_bytes()) == before


def test_only_an_earlier_result_is_replaced_among_the_input(folder, run):
    model, table, labels = folder / "m.plm", folder / "out.csv", folder / "notes.csv"
    for _ in range(2):
        run("train", folder, "-o", model, "--method", "pca")
    for _ in range(2):
        assert run("predict", model, folder, "-o", table).out == ""
        assert len(rows_of(table.read_text())) == 24
    labels.write_text("file,label\n")
    for output in model, labels:
        assert "part of the input" in run("predict", model, folder, "-o", output, code=1).err


def test_strangers_unreadable_files_and_formulas(folder, trained, run, tmp_path):
    model, images = trained(folder), patterned(3, 12)[0]
    new = write_folder(tmp_path, images[[0, -1]], ["new", "new"]) / "new"
    (new / "0.png").rename(new / "=1+1.png")
    (new / "broken.png").write_bytes(b"no picture")
    out, err = run("predict", model, new)
    rows = {row["name"]: (row["label"], row["unfamiliar"]) for row in rows_of(out)}
    assert rows["'=1+1.png"] == ("class 00", "false")
    assert rows["1.png"] in {("class 00", "true"), ("class 01", "true")}
    assert err.startswith("Skipped broken.png: ")
    assert err.endswith("2 pictures, 1 unfamiliar; 1 file skipped.\n")
    rejected = rows_of(run("predict", model, new, "--reject").out)
    assert {row["name"]: row["label"] for row in rejected} == {"'=1+1.png": "class 00", "1.png": ""}
    assert "true" not in run("predict", model, new, "--share", 0).out


def test_nothing_readable_is_an_error_and_keeps_the_old_table(folder, trained, run, tmp_path):
    (broken := tmp_path / "broken.png").write_bytes(b"no picture")
    (table := tmp_path / "old.csv").write_text("old")
    model = trained(folder)
    assert run("predict", model, broken, code=1).out == ""
    run("predict", model, broken, tmp_path / "missing", "-o", table, code=1)
    assert table.read_text() == "old"


@pytest.mark.parametrize("crop", ["auto", "none"])
def test_a_tables_boxes_are_used_as_they_were_in_training(crop, folder, trained, run):
    names = load_dataset(folder).names
    lines = [f"{name},{row % 3},2,8,12" for row, name in enumerate(names)]
    (folder / "boxes.csv").write_text("\n".join(["file,x,y,width,height", *lines]))
    model, data = trained(folder, "--crop", crop), load_dataset(folder, crop=crop)
    assert data.shape == {"auto": (12, 8), "none": (16, 12)}[crop]
    assert_agrees(run("predict", model, folder).out, load_model(model), data)
    alone = run("predict", model, folder / names[0])
    assert ("cut out by boxes" in alone.err) == (crop == "auto")


def test_a_trace_of_colour_in_training_brings_no_caution_about_grey(trained, run, tmp_path):
    images, labels = patterned(2, 12)
    scans = np.stack([images] * 3, axis=3)
    scans[::3, :, :, 0] = (scans[::3, :, :, 0] + 0.02).clip(0, 1)
    folder = write_folder(tmp_path / "set", scans, labels)
    assert load_dataset(folder).images.ndim == 4
    assert "colour" not in run("predict", trained(folder, "--features", "color"), folder).err


def test_colour_and_grey_files_named_one_by_one(trained, run, tmp_path):
    images, labels = patterned(2, 6)
    colours = np.stack([images, images[:, ::-1], 1 - images], axis=3)
    model = trained(write_folder(tmp_path / "set", colours, labels), "--features", "color")
    new = write_folder(tmp_path, [images[0], colours[1]], ["new", "new"]) / "new"
    out, err = run("predict", model, new / "0.png", new / "1.png")
    assert_agrees(out.replace(f"{new.as_posix()}/", ""), load_model(model), load_dataset(new))
    assert "uses colour, but 1 of these" in err
    assert "colour" not in run("predict", model, tmp_path / "set").err


def test_twelve_bits_in_sixteen_agree_and_another_depth_is_noticed(folder, trained, run, tmp_path):
    data, deep = load_dataset(folder), tmp_path / "deep"
    for name, image in zip(data.names, data.images, strict=True):
        (deep / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((image * 4095).astype(np.uint16)).save(deep / name)
    model = trained(deep)
    out, err = run("predict", model, deep)
    assert_agrees(out, load_model(model), load_dataset(deep))
    assert "times" not in err
    assert "16 times brighter" in run("predict", model, folder).err


def test_a_model_aligns_new_photos_and_names_poor_matches(run, tmp_path):
    photos = write_photos(tmp_path / "photos")
    Image.new("L", (96, 96)).save(photos / "class 00" / "blank.png")
    model, box = tmp_path / "m.plm", ["--box", "30,30,24,32"]
    marks = ["--reference", photos / "class 00/0.png", *box, "--reference", "class 01/3.png", *box]
    out, err = run("train", photos, "-o", model, "--method", "svm", *marks)
    assert "Trained on 6 of 7 labelled" in out
    assert "Poor match in class 00/blank.png" in err
    (photos / "class 00" / "blank.png").rename(photos / "blank.png")
    out, err = run("predict", model, photos, "--share", 0)
    rows = rows_of(out)
    assert [row["name"] for row in rows if row["unfamiliar"] == "true"] == ["blank.png"]
    assert all(row["name"].startswith(row["label"]) for row in rows if "/" in row["name"])
    assert "Poor match in blank.png" in err


def test_a_box_alone_is_a_fixed_crop(folder, trained, run):
    model, names = trained(folder, "--box", "1,2,8,12"), load_dataset(folder).names
    data = load_dataset(folder, boxes=dict.fromkeys(names, Box(1, 2, 8, 12)))
    assert_agrees(run("predict", model, folder).out, load_model(model), data)


def test_a_closed_pipe_ends_quietly(folder, trained, tmp_path):
    np.save(many := tmp_path / "many.npy", patterned(2, 3000)[0])
    command = "import sys; from patchlens.viewer.cli.main import main; sys.exit(main())"
    words = [sys.executable, "-c", command, "predict", trained(folder), many]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"name,")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_predict_without_standard_output_asks_for_a_file(folder, tmp_path, run, monkeypatch):
    run("train", folder, "-o", tmp_path / "m.plm", "--method", "pca")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        assert "-o" in run("predict", tmp_path / "m.plm", folder, code=1).err


def test_wildcards_that_the_shell_left_are_expanded(run, tmp_path):
    folder = write_folder(tmp_path / "set [1]", *patterned(2, 6, noise=0.3))
    model = tmp_path / "m.plm"
    run("train", tmp_path / "se? [1]", "-o", model, "--method", "svm")
    expanded = run("predict", model, *folder.glob("*/*.png")).out.splitlines()
    assert len(expanded) == 13
    assert sorted(run("predict", model, folder / "*/*.png").out.splitlines()) == sorted(expanded)
    assert "*.jpg" in run("predict", model, folder / "*.jpg", code=1).err
    assert "--include" in run("info", folder / "*/*.png", code=1).err


def test_one_kind_of_mark_trains_on_whole_photos_and_predicts_them(run, trained, tmp_path):
    scenes = {f"{n}.png": [("cat", 1, 2, 9, 9), ("cat", 20, 2, 9, 9)][: n % 3] for n in range(12)}
    FORMATS["yolo"](tmp_path / "parts", scenes)
    model = trained(tmp_path / "parts")
    assert load_model(model).classes_.tolist() == ["defective", "good"]
    rows = run("predict", model, tmp_path / "parts").out.splitlines()[1:]
    assert [row.split(",")[0] for row in rows] == list(scenes)
