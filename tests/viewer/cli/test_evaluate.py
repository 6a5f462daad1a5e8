import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, roc_auc_score

from patchlens.core.methods import CLASSIFIERS
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import save_project
from patchlens.viewer.cli.main import main
from tests.pictures import patterned

IMAGES, LABELS = patterned(3, 20, noise=0.9)
TESTED = np.arange(60) % 20 >= 12
TWO = LABELS != "class 02"


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    split, groups = np.where(TESTED, "test", "train"), np.arange(60) // 2
    np.savez("set.npz", images=IMAGES, labels=LABELS, groups=groups, split=split)


@pytest.fixture
def evaluated(capsys):
    def run(*words):
        capsys.readouterr()
        assert main(["evaluate", *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def table(kind, *words):
    assert main(["figure", kind, *words, "-o", "numbers.csv"]) == 0
    return list(csv.DictReader(Path("numbers.csv").read_text("utf-8-sig").splitlines()))


def test_every_method_is_compared_and_says_what_it_rests_on(evaluated):
    numbers = evaluated("set.npz")
    assert set(numbers["methods"]) == CLASSIFIERS.keys() - {"probe", "maxpool", "pooling"}
    assert {(each["pictures"], each["groups"]) for each in numbers["methods"].values()} == {
        (24, 12)
    }
    assert numbers["methods"]["pca"]["operations"] == 2 * 3 * 16 * 12
    assert len(numbers["differences"]) == 21


def test_the_numbers_and_figures_are_those_of_a_model_trained_by_hand(evaluated):
    words = "set.npz", "--method", "smooth", "--gamma", "3", "--only", "class 00,class 01"
    model = SmoothSVM(3).fit(IMAGES[TWO & ~TESTED], LABELS[TWO & ~TESTED])
    truth, scores = LABELS[TWO & TESTED], model.decision_function(IMAGES[TWO & TESTED])
    got = evaluated(*words)["methods"]["smooth"]
    given = model.predict(IMAGES[TWO & TESTED])
    assert got["balanced_error"] == pytest.approx(1 - balanced_accuracy_score(truth, given))
    assert got["auc"] == pytest.approx(roc_auc_score(truth, scores))
    assert got["set_beforehand"] == "gamma = 3"
    rates = np.array([(r["false_rate"], r["true_rate"]) for r in table("roc", *words)], float)
    assert np.trapezoid(rates[:, 1], rates[:, 0]) == pytest.approx(got["auc"])
    strict = model.classes_[(scores > 0.3).astype(int)]
    assert (strict != given).any()
    rows = table("confusion", *words, "--threshold", "0.3")
    counts = [[int(row[name]) for name in model.classes_] for row in rows]
    assert counts == confusion_matrix(truth, strict).tolist()


def test_a_gamma_saved_in_a_project_is_not_used(evaluated):
    project = Project(str(Path("set.npz").resolve())).with_settings("smooth", gamma=1000.0)
    save_project(project, Path("dragged.plp"))
    auto, saved, typed = (
        (*words, "--method", "smooth")
        for words in (["set.npz"], ["dragged.plp"], ["set.npz", "--gamma", "1000"])
    )
    assert table("roc", *saved) == table("roc", *auto) != table("roc", *typed)
    assert (
        evaluated(*saved)["methods"]["smooth"]["auc"]
        == evaluated(*auto)["methods"]["smooth"]["auc"]
    )


def test_a_method_that_fails_is_a_note_and_the_others_go_on(capsys):
    words = ["evaluate", "set.npz", "--method", "similarity", "--region-size", "40"]
    assert main([*words, "--method", "PCA"]) == 0
    said = capsys.readouterr()
    assert said.err.startswith("similarity failed: ")
    failed, pca = said.out.splitlines()[1:3]
    assert failed.endswith("failed")
    assert "lowest error" in pca
    assert pca.endswith("1,152")
    assert "24 held-out pictures in 12 groups" in said.out
    assert main(words) == 1


def test_the_first_papers_table_has_six_methods_at_each_size():
    rows = table(
        "learning-curves", "set.npz", "--methods", "paper", "--sizes", "12,36", "--repeats", "2"
    )
    assert [(row["method"], float(row["pictures"]), row["repeats"]) for row in rows[:3]] == [
        ("TrSim1", 12, "2"),
        ("TrSim1", 36, "2"),
        ("TrSim10", 12, "2"),
    ]
    assert len(rows) == 12
    assert all(float(row["operations"]) and "24 held-out" in row["basis"] for row in rows)


def test_the_second_papers_table_follows_its_flags():
    flags = "--draws 2 --per-class 3 --noise 0.1 --shift 1 --protocol grouped --connectivity 8"
    rows = table("gamma-error", "set.npz", "--gammas", "10", *flags.split())
    assert [row["gamma"] for row in rows] == ["0.0", "10.0", "auto"]
    assert {(r["protocol"], r["connectivity"], r["draws"]) for r in rows} == {("grouped", "8", "2")}
    assert "3 per class, with noise of σ = 0.1 and shifts of up to 1 pixel" in rows[0]["basis"]
    change = float(rows[2]["test_error"]) - float(rows[0]["test_error"])
    assert float(rows[2]["against_gamma_0"]) == pytest.approx(change)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate set.npz --method forest", "no method 'forest'"),
        ("evaluate set.npz --method svm --gamma 2", "--gamma is no setting of svm"),
        ("evaluate set.npz --method paper --rounds 9", "their own --rounds"),
        ("evaluate set.npz --only nobody", "no class 'nobody'"),
        ("figure roc set.npz --method svm,pca -o x.png", "Name one method"),
        ("figure roc set.npz --method svm --label nobody -o x.png", "no class 'nobody'"),
        ("figure confusion set.npz --method similarity --region-size 40 -o x.png", "failed"),
        ("figure learning-curves set.npz --sizes 9,many -o x.png", "Each size must be"),
        ("figure gamma-error set.npz --protocol paper --per-class 20 -o x.png", "Draw fewer"),
    ],
)
def test_bad_input_is_one_line(words, message, capsys):
    assert main(words.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
