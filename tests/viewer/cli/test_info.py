import json
import shutil
import subprocess
import sys

import pytest

from patchlens.core.study.project import Project
from patchlens.core.study.project_files import save_project
from patchlens.viewer.cli.main import main
from tests.core.data.annotated import FORMATS, SCENES
from tests.pictures import patterned, write_folder


@pytest.fixture
def folder(tmp_path):
    folder = write_folder(tmp_path / "set", *patterned(2, 6, noise=0.9))
    shutil.copy(folder / "class 00/0.png", folder / "class 01/copy.png")
    (folder / "class 00/broken.png").write_bytes(b"no picture")
    return folder


def test_json_holds_the_facts(folder, capsys):
    assert main(["info", str(folder), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [found[key] for key in ("images", "groups", "height", "width")] == [13, 12, 16, 12]
    assert found["classes"] == {"class 00": 6, "class 01": 7}
    assert found["conflicts"] == [["class 00/0.png", "class 01/copy.png"]]
    assert found["split"]["train"] + found["split"]["test"] == 13
    (skipped,) = found["skipped"]
    assert (skipped["name"], "format" in skipped["reason"]) == ("class 00/broken.png", True)


def test_text_holds_the_same(folder, capsys):
    assert main(["info", str(folder), "--shape", "8x6"]) == 0
    text = capsys.readouterr().out
    for fact in (
        "13 pictures · 8×6",
        "class 01  7 pictures",
        "12 groups from near copies",
        "class 00/0.png (class 00), class 01/copy.png (class 01)",
        "Labels come from the folders' names",
        "class 00/broken.png: in no picture format",
    ):
        assert fact in text


def test_a_projects_edits_count_and_its_names_cannot_steer_the_terminal(folder, tmp_path, capsys):
    labels, excluded = {"class 00/1.png": "\x1b[2J"}, frozenset({"class 01/copy.png"})
    save_project(Project(str(folder), labels=labels, excluded=excluded), tmp_path / "a.plp")
    assert main(["info", str(tmp_path / "a.plp")]) == 0
    text = capsys.readouterr().out
    assert "Excluded: 1" in text
    assert "Copies" not in text
    assert r"\x1b[2J" in text


def test_neither_qt_nor_matplotlib_is_imported(folder):
    code = (
        "import sys; from patchlens.viewer.cli.main import main; "
        "sys.exit(main(sys.argv[1:]) or not {'PyQt6', 'matplotlib'}.isdisjoint(sys.modules))"
    )
    subprocess.run([sys.executable, "-c", code, "info", folder], check=True, capture_output=True)


def test_many_skips_are_one_line_and_other_readings_are_named_by_their_flag(tmp_path, capsys):
    FORMATS["voc"](tmp_path, SCENES | {f"train/empty{n}.png": [] for n in range(30)})
    assert main(["info", str(tmp_path)]) == 0
    text = capsys.readouterr().out
    assert text.count("has no object") == 1
    assert "--annotations none" in text
    assert main(["info", str(tmp_path), "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["skipped"]) == 30


def test_a_pattern_flag_may_be_repeated(folder, capsys):
    assert main(["info", str(folder), "--json", "--exclude", "copy.*", "--exclude", "0.png"]) == 0
    assert json.loads(capsys.readouterr().out)["images"] == 11


def test_a_model_file_gives_the_error_that_evaluate_gives_its_settings(tmp_path, capsys):
    folder = str(write_folder(tmp_path / "set", *patterned(2, 20, noise=2)))
    model, flags = str(tmp_path / "m.plm"), ["--method", "smooth", "--gamma", "3"]
    assert main(["evaluate", folder, *flags, "--json"]) == 0
    expected = json.loads(capsys.readouterr().out)["methods"]["smooth"]
    assert main(["train", folder, *flags, "-o", model]) == 0
    shutil.rmtree(folder)
    capsys.readouterr()
    assert main(["info", model, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert expected["balanced_error"] > 0
    for key in ("balanced_error", "interval", "pictures", "groups", "basis"):
        assert found[key] == expected[key]
    assert main(["info", model]) == 0
    assert f"The error is about {expected['balanced_error']:.1%}" in capsys.readouterr().out
