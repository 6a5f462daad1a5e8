"""The manual's Python examples and commands run as written, and what it names exists."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

import pytest

from patchlens.viewer.cli.arguments import RENAMED
from patchlens.viewer.cli.main import COMMANDS, main
from patchlens.viewer.figures.registry import KINDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAG = r"(?<![\w-])--\w[\w-]*"


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
            continue
        commands = re.findall(r"^\$ patchlens (.*)", text.replace("\\\n", " "), re.M)
        assert commands
        for command in commands:
            assert main(shlex.split(command, comments=True)) == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_of_the_tree_that_a_page_names_exist(page):
    for path in re.findall(r"`((?:core|viewer|tests)/[^`]*)`", page.read_text("utf-8")):
        assert any(ROOT.glob(path)), path


def test_the_flags_that_the_manual_names_exist(capsys):
    for command in [*([name] for name in COMMANDS), *(["figure", kind] for kind in KINDS)]:
        with suppress(SystemExit):
            main([*command, "--help"])
    known = set(re.findall(FLAG, capsys.readouterr().out))
    known |= {f"--{name}" for name in RENAMED}  # these work, but the help gives their new names
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        assert set(re.findall(FLAG, page.read_text("utf-8"))) <= known, page.name
