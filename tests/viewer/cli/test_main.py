"""The frame around every command, and the command that opens the window."""

import io
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from PIL import Image

from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.viewer.cli import console, figure, window
from patchlens.viewer.cli.main import main

START = "import sys; from patchlens.viewer.cli.main import main; sys.exit(main())"


def launch(*words, code=START, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([sys.executable, "-c", code, *words], check=False, **options)


def test_help_imports_neither_qt_nor_matplotlib():
    ended = launch(
        "--help", code="import atexit, sys; atexit.register(lambda: print(*sys.modules));" + START
    )
    assert b"commands (each has its own --help)" in ended.stdout
    assert b"patchlens.viewer.cli.window" in ended.stdout
    assert b"PyQt6" not in ended.stdout
    assert b"matplotlib" not in ended.stdout


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out.startswith("patchlens 0.")


def test_a_console_without_gamma_still_gets_the_help(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    with pytest.raises(SystemExit, match="0"):
        main(["figure", "sweep", "--help"])
    assert "γ".encode() in written.getvalue()


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    buffered = {**os.environ, "PYTHONUNBUFFERED": ""}
    ended = launch("--version", stdout=writing, env=buffered)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (KeyboardInterrupt(), 130, "Interrupted."),
        (InputError("Cannot read a\nb\x1b."), 1, "Cannot read a\\nb\\x1b."),
        (MemoryError(), 1, "There is not enough memory."),
        (KeyError("fault"), 70, "Unexpected KeyError('fault')."),
    ],
)
def test_every_failure_is_one_line(error, status, line, monkeypatch, capsys):
    def fail(_):
        raise error

    monkeypatch.setattr(figure, "run", fail)
    assert main(["figure"]) == status
    [said] = capsys.readouterr().err.splitlines()
    assert said.startswith(f"patchlens: {line}")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_warnings_are_noted_once_and_progress_shows_on_a_terminal(is_terminal, monkeypatch, capsys):
    def work(_):
        for _ in track(range(3), "Solving"):
            warnings.warn("It did not converge.", stacklevel=1)

    monkeypatch.setattr(figure, "run", work)
    monkeypatch.setattr(console, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert main(["figure"]) == 0
    said = capsys.readouterr()
    assert said.err.count("Note: It did not converge.\n") == 1
    assert ("Solving" in said.err, said.out) == (is_terminal, "")


@pytest.fixture
def no_display(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "platform", "linux")
    for name in "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM":
        monkeypatch.delenv(name, raising=False)


def test_with_no_display_the_demo_is_written(no_display, capsys):
    assert main([]) == 0
    said = capsys.readouterr()
    paths = [Path(line) for line in said.out.splitlines()]
    assert paths == [Path("patchlens-figures", f"{name}.png") for name in window.DEMO_FIGURES]
    assert all(Image.open(path).width > 2000 for path in paths)
    assert "no display" in said.err


@pytest.mark.parametrize(
    ("source", "message"),
    [("demo:parts", "no display"), ("figur", "Did you mean figure?"), ("demo:x", "demo:faces")],
)
def test_a_source_that_cannot_be_shown_is_one_line(no_display, source, message, capsys):
    assert main([source]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(Path().iterdir())


def test_a_missing_library_is_named(monkeypatch, capsys):
    class Broken:
        def __getattr__(self, name):
            raise ImportError("libEGL.so.1: cannot open shared object file")

    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setitem(sys.modules, "patchlens.viewer.window.app", Broken())
    assert main([]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "libEGL.so.1" in line


def test_the_window_gets_a_name_or_a_project_with_its_reading_options(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setattr("patchlens.viewer.window.app.run_window", opened.append)
    monkeypatch.chdir(tmp_path)
    Path("m.plm").touch()
    for words in [], ["m.plm"], [".", "--shape", "9x7", "--labels-from", "names"]:
        assert main(words) == 0
    assert opened[:2] == ["demo:faces", str(tmp_path / "m.plm")]
    project = opened[2]
    assert (project.source, project.reading.shape) == (str(tmp_path), (9, 7))
    assert project.reading.labels_from == "names"
