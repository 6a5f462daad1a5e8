"""No command replaces its input, and none that fails leaves less than it found."""

import csv
import os
import subprocess
import sys
from concurrent.futures import CancelledError
from contextlib import chdir
from pathlib import Path
from shutil import copytree

import numpy as np
import pytest
from PIL import Image

from patchlens.core.data.folders.own_files import is_result
from patchlens.core.data.loading import load_dataset
from patchlens.core.data.options import Reading
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.progress import listening
from patchlens.core.storage.crops import write_crops
from patchlens.core.storage.models import load_model
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import save_project
from patchlens.viewer.cli.main import main
from patchlens.viewer.figures.registry import KINDS
from tests.photos import contents
from tests.pictures import patterned, write_folder

ALIGN = "align set --box 1,1,8,8 -o crops"
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links and /dev/stdout")


def run(words):
    return main(words.split())


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("original")):
        images, labels = patterned(2, 6)
        write_folder(Path("set"), images, np.where(labels == labels[0], "a", "größer"))
        np.savez("data.npz", images=images, labels=labels)
        rows = [f"{file},{file.parent.name}," for file in sorted(Path("set").glob("*/*.png"))]
        Path("table.csv").write_text("\n".join(["file,label,exclude", rows[0] + "yes", *rows[1:]]))
        Path("set/notes.csv").write_text("my,notes")
        Path("set/a/5.png").rename("outside.png")
        Path("set/a/5.png").symlink_to("../../outside.png")
        Path("link.png").symlink_to("set/a/1.png")
        for name, source in ("folder", "set"), ("arrays", "data.npz"), ("table", "table.csv"):
            save_project(Project(source), f"{name}.plp")
        assert run("train set --method svm -o m.plm") == run("figure classes set -o f.png") == 0
        return Path.cwd()


@pytest.fixture(autouse=True)
def home(original, tmp_path, monkeypatch):
    monkeypatch.chdir(copytree(original, tmp_path / "home", symlinks=True))
    os.link("set/a/2.png", "hard.png")
    return Path.cwd()


@pytest.mark.parametrize("command", ["figure classes", "train --method svm", "predict m.plm"])
@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("data.npz", "data.npz"),
        ("set", "set/a/1.png"),
        ("set", "set/notes.csv"),
        ("set", "link.png"),
        ("set", "hard.png"),
        ("set", "outside.png"),
        ("table.csv", "table.csv"),
        ("table.csv", "set/a/1.png"),
        ("table.csv", "set/a/0.png"),  # which the table excludes
    ],
)
def test_no_output_replaces_a_file_of_the_source(home, capsys, command, source, output):
    before = contents(home)
    assert run(f"{command} {source} -o {output}") == 1
    assert "is part of the input" in capsys.readouterr().err
    assert contents(home) == before


@pytest.mark.parametrize(
    "words",
    [
        "figure classes arrays.plp -o data.npz",
        "figure classes table.plp -o set/a/1.png",
        "train folder.plp -o folder.plp",
        "train folder.plp -o arrays.plp",
        "train folder.plp -o set/a/1.png",
        "predict m.plm set -o m.plm",
        "figure --redo f.png -o f.png",
        "figure --redo f.png -o set/a/1.png",
        "figure decision set --model m.plm --input f.png -o f.png",
        # A model does not know its training set.
        "predict m.plm outside.png -o table.csv",
        "predict m.plm outside.png -o data.npz",
        "figure model m.plm -o data.npz",
        "figure model m.plm -o set/a/1.png",
        "train set -o data.npz",
        "train set -o f.png",
    ],
)
def test_no_output_replaces_what_is_read_on_the_way(home, capsys, words):
    before = contents(home)
    assert run(words) == 1
    assert "Write to another file" in capsys.readouterr().err
    assert contents(home) == before


@pytest.mark.parametrize(
    "words",
    [
        "train set --method svm -o set/m.plm",
        "predict m.plm set -o set/decisions.csv",
        "figure classes set -o set/classes.pdf",
        "figure classes set -o set/classes.csv",
        "figure classes table.csv -o set/notes.csv",
        "figure model m.plm -o numbers.npz",
        "figure model m.plm -o set/model.png",
        "figure decision set --model m.plm -o numbers.npz",
    ],
)
def test_earlier_results_and_unrelated_files_are_replaced(words):
    assert run(words) == run(words) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_the_numbers_of_every_figure_are_no_table_of_labels(kind):
    before = load_dataset("set")
    flags = {
        "gamma-error": "--draws 2 --gammas 0,1",
        "learning-curves": "--methods svm,pca --repeats 2",
        **dict.fromkeys(["comparison", "roc", "confusion"], "--methods svm,pca"),
        "pinned": "--pinned m.plm",
        "defects": "--normal a --features pixels",
    }.get(kind, "")
    if kind == "pinned":
        assert run("train set --method smooth -o m.plm") == 0
    assert run(f"figure {kind} set -o set/numbers.csv {flags}") == 0
    assert is_result(Path("set/numbers.csv"))
    assert load_dataset("set").fingerprint == before.fingerprint


def output_of(words, log):
    code = "import sys; from patchlens.viewer.cli.main import main; sys.exit(main())"
    with log.open("ab") as stream:
        environment = os.environ | {"PYTHONIOENCODING": "latin-1"}
        command = [sys.executable, "-c", code, *words.split()]
        subprocess.run(command, stdout=stream, env=environment, check=True)
    return log.read_bytes()


def test_standard_output_is_appended_to_in_utf8(home):
    (log := home / "set/log").write_text("earlier\n")
    assert run("predict m.plm set -o table") == 0
    assert "größer".encode() in (table := Path("table").read_bytes())
    assert output_of("predict m.plm set -o /dev/stdout", log) == b"earlier\n" + table
    assert output_of("predict m.plm set", log) == b"earlier\n" + 2 * table


def test_a_model_is_whole_in_a_stream_that_appends():
    with Path("new.plm").open("ab") as stream:
        assert run(f"train set --method svm -o /dev/fd/{stream.fileno()}") == 0
    assert load_model("new.plm").classes_.tolist() == ["a", "größer"]


@pytest.fixture
def crops(home):
    """An earlier result, whose table has been edited since."""
    assert run(ALIGN) == 0
    table = home / "crops/boxes.csv"
    table.write_text(table.read_text("utf-8").replace("no,no", "no,yes", 1), "utf-8")
    return contents(home / "crops")


def test_a_failed_align_leaves_the_earlier_result_and_no_new_folder(home, crops):
    before = sorted(home.rglob("*"))
    assert run("align set --box 100,1,8,8 -o crops") == 1
    assert run("align set --box 100,1,8,8 -o new/crops") == 1
    assert (contents(home / "crops"), sorted(home.rglob("*"))) == (crops, before)


def named_contents(folder):
    return {path.relative_to(folder): content for path, content in contents(folder).items()}


def test_after_a_kill_at_any_move_the_crops_are_whole_or_refused_and_a_rerun_mends_them(
    home, crops, monkeypatch
):
    Path("crops/mine.txt").write_text("my notes")
    old, rename, states = named_contents(home / "crops"), os.rename, []

    def record_then_rename(start, end):
        # A kill would leave the folder exactly as it is now.
        states.append(copytree("crops", home / f"killed{len(states)}"))
        rename(start, end)

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", record_then_rename)
        assert run("align set --box 2,2,6,6 -o crops") == 0
    new = named_contents(home / "crops")
    assert new[Path("boxes.csv.1.bak")] == old[Path("boxes.csv")]
    assert len(states) > 2 * 12

    for state in states[1:]:
        with pytest.raises(InputError, match="is incomplete"):
            load_dataset(state)
    for state in [*states[::5], states[-1]]:
        assert run(f"align set --box 2,2,6,6 -o {state.name}") == 0
        assert named_contents(state) == new


@pytest.mark.parametrize(("moves", "size"), [(0, 8), (5, 8), (20, 6)])
def test_ctrl_c_while_crops_are_moved_leaves_the_old_or_the_new_ones(
    home, crops, monkeypatch, moves, size
):
    rename, countdown = os.rename, iter(range(moves, -99, -1))

    def interrupted(start, end):
        rename(start, end)
        if next(countdown) == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "rename", interrupted)
    assert run("align set --box 2,2,6,6 -o crops") == 130
    assert [Image.open(each).width for each in Path("crops").rglob("*.png")] == [size] * 12
    assert crops[home / "crops/boxes.csv"] in contents(home / "crops").values()
    assert load_dataset("crops").shape == (size, size)


@pytest.mark.parametrize(
    ("encoding", "separator"),
    [("cp1252", ","), ("cp1252", ";"), ("utf-8-sig", ";"), ("utf-16", "\t")],
)
def test_a_table_that_a_spreadsheet_saved_does_not_stop_the_next_align(
    home, crops, encoding, separator
):
    table = home / "crops/boxes.csv"
    rows = [["my remark", *row] for row in csv.reader(table.read_text("utf-8").splitlines())]
    with table.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    saved = table.read_bytes()
    assert len(load_dataset("crops")) == 11
    assert run(ALIGN) == 0
    assert (len(load_dataset("crops")), Path(f"{table}.1.bak").read_bytes()) == (12, saved)


def test_a_cancel_while_crops_are_cut_leaves_the_earlier_result(home, crops):
    def cancel(progress):
        if progress and progress.stage == "Writing crops" and progress.done > 3:
            raise CancelledError

    with listening(cancel), pytest.raises(CancelledError):
        write_crops("set", Path("crops"), Reading(), crop=Box(2, 2, 6, 6))
    assert contents(home / "crops") == crops


def test_a_new_run_keeps_a_table_only_if_it_was_edited(home, crops, capsys):
    assert run(ALIGN) == run(ALIGN) == 0
    assert "boxes.csv.1.bak" in capsys.readouterr().err
    (backup,) = home.glob("crops/*.bak")
    assert backup.read_bytes() == crops[home / "crops/boxes.csv"]


def test_a_project_is_told_where_its_pictures_have_moved(capsys):
    Path("set").rename("moved")
    assert run("info folder.plp") == 1
    assert "--moved-to" in capsys.readouterr().err
    assert run("figure classes folder.plp --moved-to moved -o moved/a/1.png") == 1
    assert run("figure classes folder.plp --moved-to moved -o new.png") == 0
