import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from patchlens.core.data.loading import load_dataset
from patchlens.core.data.options import Reading
from patchlens.core.data.pictures.files import scaling_first
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import save_project
from patchlens.viewer.cli.main import main
from patchlens.viewer.figures.recipe import read_recipe
from patchlens.viewer.figures.registry import KINDS
from tests.pictures import patterned, write_folder


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return write_folder(Path("set"), *patterned(3, 6, noise=0.5))


def figure(words, *more):
    return main(["figure", *words.split(), *more])


def test_flags_reach_the_figure_and_its_name_is_the_result(pictures, capsys):
    (pictures / "class 00" / "broken.png").write_text("no picture")
    words = "discriminant set -o d.png --gamma 3 --connectivity 8 --noise 0.1 --seed 4 --shape 8x6"
    assert figure(words + " --width-mm single --dpi 100", "--only", "class 00,class 02") == 0
    said, recipe = capsys.readouterr(), read_recipe(Path("d.png"))
    assert said.out == "d.png\n"
    assert said.err.startswith("Skipped class 00/broken.png: ")
    project = recipe.project
    assert project.settings == {"smooth": {"gamma": 3, "connectivity": 8}}
    assert (project.conditions.noise, project.seed, project.reading.shape) == (0.1, 4, (8, 6))
    assert (project.excluded_classes, recipe.choices["gamma"]) == ({"class 01"}, 3)
    assert Image.open("d.png").width == 335


def test_a_project_brings_its_settings():
    save_project(Project("set").with_settings("smooth", gamma=25.0), "p.plp")
    assert figure("mistakes p.plp -o m.svg") == 0
    assert "Mistakes at γ = 25" in Path("m.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "form"),
    [
        ("regions set --n-prototypes 2 --pool-size 9 --seed 5", "pdf"),
        ("discriminant set --gamma auto --features edges --gammas 0,7 --per-class 3", "svg"),
        ("explanation set --dpi 70 --font-size 6", "png"),
    ],
)
def test_redo_gives_the_same_bytes_after_the_whole_folder_has_moved(words, form, monkeypatch):
    assert figure(f"{words} -o first.{form}") == 0
    monkeypatch.chdir("..")
    shutil.move("work", "moved")
    assert figure(f"--redo moved/first.{form} -o moved/second.{form}") == 0
    assert Path(f"moved/second.{form}").read_bytes() == Path(f"moved/first.{form}").read_bytes()


def test_redo_says_when_the_data_has_changed_or_moved(pictures, capsys):
    assert figure("similarity-space set -o s.svg") == 0
    pictures.rename("other")
    assert figure("--redo s.svg -o new.svg") == 1
    assert "--moved-to" in capsys.readouterr().err
    assert figure("--redo s.svg -o wide.svg --moved-to other --width-mm 200") == 0
    assert read_recipe(Path("wide.svg")).layout.width_mm == 200
    Image.fromarray(np.eye(16, 12, dtype=np.uint8) * 255).save("other/class 00/0.png")
    assert figure("--redo s.svg -o new.svg --moved-to other") == 1
    assert "data has changed" in capsys.readouterr().err
    assert not Path("new.svg").exists()
    assert figure("--redo s.svg -o new.svg --moved-to other --anyway") == 0


def test_a_recipe_of_0_2_0_knows_its_float_frames_though_they_now_round_otherwise(monkeypatch):
    images, labels = patterned(2, 6, shape=(32, 24))
    for row, image in enumerate(images):
        (folder := Path("frames", labels[row])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.float32(200 * image.clip(0, 1))).save(folder / f"{row:02}.tif")
    with scaling_first(), monkeypatch.context() as then:
        then.setattr("patchlens.viewer.figures.recipe.release", lambda: "0.2.0")
        assert figure("similarity-space frames --shape 16x12 -o old.svg") == 0
        first = load_dataset("frames", (16, 12))
    scaled = np.asarray(Image.open(Path("frames", first.names[0]))) / np.float32(255)
    assert np.array_equal(first.images[0], Image.fromarray(scaled).resize((12, 16), 2))
    assert figure("--redo old.svg -o new.svg") == 0
    assert read_recipe(Path("new.svg")).fingerprint != read_recipe(Path("old.svg")).fingerprint
    assert figure("--redo new.svg -o newer.svg") == 0
    Image.fromarray(100 * scaled).save(Path("frames", first.names[0]))
    assert figure("--redo old.svg -o changed.svg") == 1


def test_model_trains_the_method_that_is_named(capsys):
    assert figure("model set --method auto -o auto.svg") == 0
    assert figure("model set --method smooth --gamma 7 -o m.svg") == 0
    assert "γ = 7" in Path("m.svg").read_text("utf-8")
    assert read_recipe(Path("auto.svg")).choices["method"] == "auto"
    assert figure("model set --method pca --gamma 7 -o m.svg") == 1
    assert "--gamma" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("method", "kinds"),
    [("similarity", "regions prototype stability model"), ("smooth", "discriminant model")],
)
def test_a_model_file_is_drawn_and_redone_without_its_data(pictures, method, kinds, capsys):
    assert main(["train", "set", "--method", method, "-o", "m.plm"]) == 0
    assert figure("decision m.plm --input set -o d.svg") == 0
    assert figure("pinned set --method svm --pinned m.plm -o p.svg") == 0
    shutil.rmtree(pictures)
    for kind in kinds.split():
        assert figure(f"{kind} m.plm -o {kind}.svg") == 0
        assert figure(f"--redo {kind}.svg -o again.svg") == 0
        assert Path("again.svg").read_bytes() == Path(f"{kind}.svg").read_bytes()
    refused = {
        "roc m.plm": "needs pictures",
        "decision m.plm": "--input",
        "model m.plm --seed 3": "Omit --seed",
        "discriminant m.plm --gamma 3": "Omit --gamma",
        "regions m.plm" if method == "smooth" else "discriminant m.plm": "has no",
    }
    for words, message in refused.items():
        assert figure(f"{words} -o no.svg") == 1
        assert message in capsys.readouterr().err.splitlines()[-1]


def test_a_sweep_is_an_animation():
    assert figure("sweep set -o s.gif --gammas 0,1,100 --dpi 60") == 0
    assert Image.open("s.gif").n_frames == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "either --redo"),
        ("regions set", "with -o"),
        ("regions set -o r.gif", ".png, .svg, .pdf, .csv, .npz"),
        ("regions set -o nowhere/r.png", "no folder nowhere"),
        ("regions absent -o r.png", "absent"),
        ("regions set -o r.png --region-size 50", "50"),
        ("regions set -o r.png --height-mm 20", "height of at least"),
    ],
)
def test_bad_input_is_one_line_and_leaves_an_older_file_alone(words, message, capsys):
    Path("r.png").write_text("older")
    assert figure(words) == 1
    said = capsys.readouterr()
    [line] = said.err.splitlines()
    assert message in line
    assert (said.out, Path("r.png").read_text()) == ("", "older")


@pytest.mark.parametrize("words", ["nothing set", "regions set --gamma 1", "sweep set --gamma -1"])
def test_a_bad_argument_is_one_line(words, capsys):
    with pytest.raises(SystemExit, match="2"):
        figure(words)
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_its_help(kind, capsys):
    with pytest.raises(SystemExit, match="0"):
        figure(f"{kind} --help")
    assert f"usage: patchlens figure {kind} SOURCE" in capsys.readouterr().out


@pytest.mark.parametrize(
    "words",
    [
        "roc set --methods pca --gamma 3",
        "confusion set --method smooth --region-size 4",
        "learning-curves set --methods TrSim1 --n-prototypes 4",
    ],
)
def test_a_setting_of_no_method_that_is_drawn_is_refused(words, capsys):
    assert figure(words + " -o f.png") == 1
    assert words.split()[-2] in capsys.readouterr().err


def test_a_reading_flag_cannot_move_a_projects_labels_to_other_pictures(capsys):
    images, labels = patterned()
    np.savez("two.npz", first=images, second=images[::-1], labels=labels)
    reading = Reading(picture_array="first")
    save_project(Project("two.npz", reading, labels={"0": "class 01"}), "p.plp")
    assert figure("classes p.plp --picture-array second -o f.svg") == 0
    assert read_recipe(Path("f.svg")).project.labels == {}
    assert "edits no longer apply" in capsys.readouterr().err


def test_a_decision_owns_that_its_model_trained_on_every_picture(tmp_path):
    folder, figure = write_folder(tmp_path / "all", *patterned()), tmp_path / "decision.svg"
    words = ["decision", str(folder), "--method", "svm", "--picture", "class 01/23.png"]
    assert main(["figure", *words, "-o", str(figure)]) == 0
    assert "has trained on it" in " ".join(re.findall(r">([^<]*)</text>", figure.read_text()))
