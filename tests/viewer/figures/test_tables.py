import csv
from xml.etree import ElementTree

import pytest

from patchlens.core.base.table import Table
from patchlens.core.results.methods import Methods, finished
from patchlens.viewer.cli.main import main
from patchlens.viewer.figures.tables import as_html, as_latex, as_markdown, as_tabs
from tests.viewer.figures.paper import study_of

TABLE = Table(("class", "error"), [("=a|b_c\n<i>", "5% ± 1"), ("[x] \\input{y} & γ", None)])


def test_markdown_keeps_its_columns_and_shows_text_as_typed():
    assert as_markdown(TABLE, "A *note*").splitlines() == [
        "| class | error |",
        "| --- | ---: |",
        r"| =a\|b\_c \<i\> | 5% ± 1 |",
        r"| \[x\] \\input{y} \& γ |  |",
        "",
        r"A \*note\*",
    ]


def test_latex_runs_no_command_of_a_cell():
    lines = as_latex(TABLE).splitlines()
    assert r"\begin{tabular}{lr}" in lines
    assert r"=a\textbar{}b\_c \textless{}i\textgreater{} & 5\% $\pm$ 1 \\" in lines
    assert r"{[}x{]} \textbackslash{}input\{y\} \& $\gamma$ &  \\" in lines
    assert r"\caption{100\%}" in as_latex(TABLE, "100%")


def test_a_spreadsheet_takes_a_copied_table_as_text():
    cells = [cell.text for cell in ElementTree.fromstring(as_html(TABLE)).iter("td")]
    assert cells[2:4] == as_tabs(TABLE).splitlines()[1].split("\t") == ["'=a|b_c <i>", "5% ± 1"]


def test_the_comparison_is_written_in_each_form_with_its_measured_errors(tmp_path):
    study = study_of(tmp_path, ["a", "b", "c"], each=12)
    got = finished(Methods.of(study, ["pca"], "auto").compare()).result.outcomes["pca"].measurement
    for form in "csv", "md", "tex":
        words = ["comparison", study.project.source, "--methods", "pca"]
        assert main(["figure", *words, "-o", str(tmp_path / f"t.{form}")]) == 0
    [row] = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert float(row["balanced_error"]) == pytest.approx(got.balanced_error)
    assert f"| {got.balanced_error:.1%} |" in (tmp_path / "t.md").read_text("utf-8")
    assert f"{100 * got.balanced_error:.1f}\\%" in (tmp_path / "t.tex").read_text("utf-8")
