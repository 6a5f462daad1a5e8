"""`run` in a folder of its own, where stand-ins record the programs that it would start."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]


def load(folder):
    script = ModuleType("run")
    script.__file__ = str(folder / "run")
    SourceFileLoader("run", script.__file__).exec_module(script)
    return script


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "a checkout"
    folder.mkdir()
    shutil.copy(ROOT / "run", folder)
    (folder / "pyproject.toml").write_text("one")
    return folder


@pytest.fixture
def machine(monkeypatch):
    """A Debian on which every command works, unless it holds a word of `failing`."""
    machine = SimpleNamespace(commands=[], failing=set(), packages="", user=0)

    def call(command, **_):
        words = [Path(command[0]).stem, *command[1:]]
        machine.commands.append(" ".join(words))
        return int(bool(machine.failing.intersection(words)))

    def run(command, **_):
        return SimpleNamespace(returncode=call(command), stdout=machine.packages)

    machine.ran = lambda words: [command for command in machine.commands if words in command]
    monkeypatch.setattr(subprocess, "call", call)
    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(os, "execv", lambda _, command: call(command))
    monkeypatch.setattr(os, "geteuid", lambda: machine.user, raising=False)
    return machine


def test_it_installs_only_when_something_new_is_needed(checkout, machine):
    run = load(checkout)
    for command in "info", "info", "test", "info", "test":
        run.main([command])
    (checkout / "pyproject.toml").write_text("two")
    run.main(["info"])
    assert [command.split()[-1] for command in machine.ran("pip install")] == [".", ".[dev]", "."]


def test_an_unfinished_install_is_done_again_even_if_the_change_is_undone(checkout, machine):
    run = load(checkout)
    run.main(["info"])
    (checkout / "pyproject.toml").write_text("two")
    machine.failing = {"pip"}
    with pytest.raises(SystemExit, match="installation failed"):
        run.main(["info"])
    (checkout / "pyproject.toml").write_text("one")
    machine.failing = set()
    run.main(["info"])
    assert len(machine.ran("pip install")) == 3


def test_a_moved_checkout_gets_a_new_environment(checkout, machine):
    load(checkout).main(["info"])
    (checkout / ".venv" / "stale").touch()
    moved = checkout.rename(checkout.with_name("moved"))
    load(moved).main(["info"])
    assert len(machine.ran("pip install")) == 2
    assert not (moved / ".venv" / "stale").exists()


@pytest.mark.parametrize(
    "tool", ["check", "format", "win32", "darwin", "lint-imports", "pytest", None]
)
def test_every_check_runs_and_any_one_can_fail_the_whole(checkout, machine, tool):
    machine.failing = {tool}
    assert load(checkout).main(["test", "-k", "box"]) == (1 if tool else 0)
    assert machine.commands[-1] == "pytest -n auto -k box"


def test_mypy_finds_an_error_in_any_module_without_links(checkout):
    (checkout / "tests").mkdir()
    for name in "pyproject.toml", "tests/mypy_plugin.py":
        shutil.copy(ROOT / name, checkout / name)
    (checkout / "run").write_text("")
    (checkout / "core").mkdir()
    (checkout / "core/__init__.py").write_text("")

    def mypy():
        command = [sys.executable, "-m", "mypy", "--platform", "win32"]
        return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout

    assert "Success" in mypy()
    (module := checkout / "core/new.py").write_text("from os import getuid\n")
    assert 'new.py:1: error: Module "os" has no attribute "getuid"' in mypy()
    module.unlink()
    assert "Success" in mypy()


@pytest.mark.parametrize("user", [0, 1000])
def test_root_installs_the_missing_libraries_and_others_are_told_how(
    checkout, machine, capsys, user
):
    run = load(checkout)
    others = set(run.QT_PACKAGES.split()) - {"libegl1", "libgl1", "libglib2.0-0"}
    lines = [f"installed {name} " for name in others]
    lines += ["config-files libegl1 ", "installed libglib2.0-0t64 libglib2.0-0 (= 2.84), more"]
    machine.packages, machine.user = "\n".join(lines), user
    run.main([])
    command = "apt-get install -y -qq --no-install-recommends libegl1 libgl1"
    assert any(each.endswith(command) for each in machine.commands) == (user == 0)
    assert (f"sudo {command}\n" in capsys.readouterr().err) == (user != 0)
    assert machine.commands[-1] == "patchlens"


@pytest.mark.parametrize(("first", "opens"), [("info", False), ("demo:faces", True), (".", True)])
def test_only_the_window_needs_the_libraries(checkout, machine, first, opens):
    load(checkout).main([first])
    assert bool(machine.ran("apt-get install")) == opens


@pytest.mark.parametrize(("first", "installs"), [("test", True), ("demo:faces", False)])
def test_only_the_tests_need_a_browser(checkout, machine, first, installs):
    load(checkout).main([first])
    assert bool(machine.ran("--no-install-recommends chromium")) == installs


def test_a_python_without_venv_is_told_which_package_it_lacks(checkout, machine):
    machine.failing = {"ensurepip"}
    with pytest.raises(SystemExit, match="apt-get install python3-venv"):
        load(checkout).main([])


def test_a_python_older_than_the_project_allows_is_refused(checkout, machine, monkeypatch):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    oldest = project["requires-python"].removeprefix(">=")
    run = load(checkout)
    old = SimpleNamespace(version_info=(3, 9, 2), version="3.9.2 (default)", exit=sys.exit)
    monkeypatch.setattr(run, "sys", old)
    with pytest.raises(SystemExit, match=f"needs Python {oldest} or later, not 3.9.2"):
        run.main([])
    assert not (checkout / ".venv").exists()


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for patchlens is a shell script")
def test_patchlens_gets_the_arguments_the_folder_and_the_last_word(checkout, machine, monkeypatch):
    load(checkout).install(".")
    monkeypatch.undo()
    stand_in = checkout / ".venv" / "bin" / "patchlens"
    stand_in.write_text('#!/bin/sh\npwd -P\nprintf "%s\\n" "$@"\nexit 7\n')
    stand_in.chmod(0o755)
    command = [checkout / "run", "info", "my faces"]
    done = subprocess.run(command, cwd=checkout.parent, capture_output=True, text=True)
    assert done.stdout.splitlines() == [str(checkout.parent.resolve()), "info", "my faces"]
    assert (done.returncode, done.stderr) == (7, "")
