"""What the reader has to say of a source reaches whoever trains on it."""

import pytest

from patchlens.viewer.cli.main import main
from tests.pictures import patterned, write_folder


@pytest.mark.parametrize(
    "command",
    [
        "train set -o m.plm --method pca",
        "evaluate set --method pca",
        "figure training set -o f.csv",
        "report set -o r.html --method pca --no-slider",
    ],
)
def test_each_command_gives_the_notes(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "set", *patterned(2, 6, noise=0.3))
    (tmp_path / "set" / "a third class").mkdir()
    assert main(command.split()) == 0
    assert "a third class" in capsys.readouterr().err
