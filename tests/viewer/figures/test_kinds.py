"""What each kind shows, by the numbers that it writes."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.viewer.figures.choices import classes_named, numbers_named
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.registry import KINDS
from patchlens.viewer.figures.writing import Draft
from tests.viewer.figures.paper import ODD_NAMES, study_of


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return study_of(tmp_path_factory.mktemp("set"), ODD_NAMES, each=12)


def write(study, name, path, **values):
    kind = KINDS[name]
    choices = kind.choose(values)
    Draft(study, kind, choices).write(path, choices, Layout())
    if path.suffix == ".npz":
        return dict(np.load(path))
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def fitted_svm(study, gamma):
    rows = study.split.train
    return SmoothSVM(gamma).fit(study.data.images[rows], study.data.labels[rows])


def test_regions_lists_the_chosen_prototypes_safely_for_a_spreadsheet(study, tmp_path):
    rows = write(study, "regions", tmp_path / "r.csv", classes=ODD_NAMES[2], prototypes="2")
    model = study.train("similarity")
    second = np.flatnonzero(model.classes_[model.prototype_codes_] == ODD_NAMES[2])[1]
    assert {row["class"] for row in rows} == {"'" + ODD_NAMES[2]}
    found = [[int(row[part]) for part in ("row", "column", "height", "width")] for row in rows]
    assert found == model.regions_[second].tolist()


def test_discriminant_holds_the_weights_at_each_gamma_that_was_asked_for(study, tmp_path):
    label = ODD_NAMES[1]
    arrays = write(study, "discriminant", tmp_path / "d.npz", label=label, gamma=7.5, gammas="0.33")
    for key, gamma in ("γ = 7.5/values", 7.5), (f"{label}: γ = 0.33/values", 0.33):
        svm = fitted_svm(study, gamma)
        weights = svm.coef_[svm.classes_.tolist().index(label), 0]
        assert arrays[key] == pytest.approx(weights, abs=1e-3 * np.abs(weights).max())
    assert 7.5 in arrays["Error against γ/held out, with 95% interval/x"]


def test_a_table_and_arrays_hold_the_same_numbers(study, tmp_path):
    arrays = write(study, "prototype", tmp_path / "p.npz", prototype=2)
    rows = write(study, "prototype", tmp_path / "p.csv", prototype=2)
    criteria = [float(row["y"]) for row in rows if row["part"] == "Fisher's criterion"]
    assert criteria == pytest.approx(study.train("similarity").criteria_[1])
    assert criteria == pytest.approx(arrays["Fisher's criterion/criterion/y"])


def test_mistakes_says_what_each_picture_gets(study, tmp_path):
    rows = write(study, "mistakes", tmp_path / "m.csv", gamma=100.0)
    held_out = [row["gets"].lstrip("'") for row in rows if row["role"] == "held out"]
    data, expected = study.data, study.labels.copy()
    for fold in study.split.folds:
        expected[fold.test] = (
            SmoothSVM(100).fit(*data.part(fold.train)).predict(data.batch[fold.test])
        )
    assert held_out == expected.tolist()


def test_a_class_name_makes_no_path_inside_an_npz(tmp_path):
    arrays = write(study_of(tmp_path, ["../up", "/root"]), "regions", tmp_path / "r.npz")
    assert not [key for key in arrays if key.count("/") != 1 or ".." in key]
    assert set(arrays["table/class"]) == {"../up", "/root"}


def test_a_draft_computes_again_only_for_choices_that_need_it(study):
    kind, asked = KINDS["discriminant"], []
    counting = replace(kind, compute=lambda _, choices: asked.append(choices.gamma) or "computed")
    draft = Draft(study, counting, kind.choose({}), "offered")
    assert draft.result(kind.choose({"gammas": "5"})) == "offered"
    assert draft.result(kind.choose({"gamma": 2.0})) == "computed"
    assert draft.result(kind.choose({"gamma": 2.0, "channel": 1})) == "computed"
    assert asked == [2.0]


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("regions", {"classes": "nobody"}, "no class 'nobody'"),
        ("regions", {"prototypes": "99"}, "lower numbers"),
        ("regions", {"prototypes": "3-1"}, "no number or range"),
        ("prototype", {"prototype": 999}, "no prototype 999"),
        ("prototype", {"region": 999}, "no region 999"),
        ("explanation", {"picture": "gone.png"}, "no picture 'gone.png'"),
        ("discriminant", {"gammas": "1, -2"}, "must be a number"),
        ("discriminant", {"channel": 2}, "no channel 2"),
        ("sweep", {"gammas": ""}, "needs values"),
    ],
)
def test_a_choice_that_does_not_exist_is_named(study, tmp_path, name, values, message):
    with pytest.raises(InputError, match=message):
        write(study, name, tmp_path / "none.csv", **values)
    assert not list(tmp_path.iterdir())


def test_lists():
    assert numbers_named("5, 1-2, 4-999999999", 6) == [0, 1, 3, 4, 5]
    assert classes_named('c, "a, b"', ["a, b", "c", "d"]) == ["c", "a, b"]
    assert classes_named("a, b", ["a", "a, b", "b"]) == ["a, b"]
