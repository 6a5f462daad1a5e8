"""What earlier releases wrote, with the results that they gave. If one fails, users' files fail."""

import csv
import json
import re

import numpy as np
import pytest
from PIL import Image

from patchlens.core import load_model, save_model
from patchlens.core.features.extractor import Extractor
from patchlens.core.features.network.extractor import Network
from patchlens.core.study.project_files import load_project, save_project
from patchlens.core.study.study import open_study
from patchlens.viewer.cli.main import main
from tests.core.storage.examples import SAMPLES

RESULTS = {
    file.parent: json.loads(file.read_text("utf-8"))
    for file in sorted(SAMPLES.glob("*/results.json"))
}
NEW = np.stack([Image.open(file) for file in sorted((SAMPLES / "new").iterdir())])


def each_of(part, suffix=""):
    cases = [
        pytest.param(folder / f"{name}{suffix}", then, id=f"{folder.name}/{name}")
        for folder, results in RESULTS.items()
        for name, then in results[part].items()
    ]
    return pytest.mark.parametrize(("path", "then"), cases)


def close_to(expected, path):
    """In int8, another processor's last bit can move a value to the next of its 256 levels."""
    tolerance = 1e-3
    if path.parent.name >= "0.3" and path.name.startswith("probe"):
        tolerance = 5e-2
    elif path.parent.name >= "0.3" and "dinov2" in path.name:
        tolerance = 1e-2
    return pytest.approx(np.array(expected, float), rel=tolerance, abs=tolerance)


@each_of("models", ".plm")
def test_a_model_decides_as_it_did(path, then, tmp_path, monkeypatch):
    if path.parent.name < "0.3":  # a network's evidence was for each cell, and not for each token
        monkeypatch.setattr(Network, "within_cells", Extractor.within_cells)
    output = tmp_path / "table.csv"
    assert main(["predict", str(path), str(path.parent / then["input"]), "-o", str(output)]) == 0
    rows = csv.DictReader(output.read_text("utf-8").splitlines())
    for row, old_row in zip(rows, then["table"], strict=True):
        for column, old in old_row.items():
            if column in ("score", "probability") and old:
                assert float(row[column]) == close_to(old, path), column
            else:
                assert row[column] == old, column

    if "scores" in then:
        save_model(load_model(path), again := tmp_path / "again.plm")
        model = load_model(again)
        assert model.decision_function(NEW) == close_to(then["scores"], path)
        evidence = model.explain(NEW[0], model.classes_[0]).evidence
        assert np.abs(evidence).sum() == close_to(then["evidence"], path)


@pytest.mark.parametrize("name", ["auto", "pooling", "similarity", "smooth"])
def test_a_model_from_before_token_merging_says_that_it_merges_none(name):
    assert not load_model(SAMPLES / "0.3.0" / f"{name}-dinov2.plm").estimator.merge_tokens


@pytest.mark.parametrize("method", ["probe", "similarity"])
def test_a_model_on_the_real_network_decides_as_it_did(method, real_network):
    model = load_model(path := SAMPLES / "0.2.0-dinov2" / f"{method}.plm")
    with np.load(path.with_suffix(".npz")) as then:
        assert model.decision_function(then["images"]) == close_to(then["scores"], path)


@each_of("projects", ".plp")
def test_a_project_gives_the_same_labels_split_and_scores(path, then, tmp_path):
    project = load_project(path)
    study = open_study(project)
    assert study.data.labels.tolist() == then["labels"]
    assert study.data.names[study.split.test].tolist() == then["held_out"]
    assert [fold.test.tolist() for fold in study.split.folds] == then.get("folds", [])
    scores = study.train(then["method"]).decision_function(study.data.images)
    assert scores == close_to(then["scores"], path)

    save_project(project, again := tmp_path / "again.plp")
    assert load_project(again) == project


@pytest.mark.parametrize("folder", RESULTS, ids=lambda folder: folder.name)
def test_a_project_keeps_what_the_person_decided(folder):
    project = load_project(folder / "edited.plp")
    assert project.labels == {"ash/1.png": "birch", "cedar/0.png": "Zoë"}
    assert project.prototypes == ("birch/2.png", "ash/0.png", "ash/8.png")
    assert project.settings["smooth"] == {"gamma": 0.1, "C": None}
    assert (project.model.method, project.model.threshold) == ("similarity", 0.5)
    assert (project.conditions.per_class, project.conditions.noise, project.seed) == (5, 0.25, 7)


def test_a_project_keeps_its_labelling():
    project = load_project(SAMPLES / "0.3.0" / "labelled.plp")
    assert project.origins == {"ash/1.png": "question", "ash/2.png": "model-labelled"}
    assert (project.kept, project.skipped) == ({"cedar/4.png"}, {"cedar/5.png"})
    assert project.spot_check == {"birch/0.png": "cedar"}
    assert project.class_keys == {"1": "cedar", "2": "ash", "7": "birch"}


def test_a_project_keeps_its_good_class_and_promise():
    project = load_project(SAMPLES / "0.3.0" / "inspected.plp")
    assert (project.model.method, project.normal) == ("anomaly", "birch")
    assert project.model.promise.false_alarms == 0.2


@each_of("figures")
def test_a_figure_is_redone_with_the_same_numbers(path, then, tmp_path):
    assert main(["figure", "--redo", str(path), "-o", str(tmp_path / "numbers.npz")]) == 0
    with np.load(tmp_path / "numbers.npz") as arrays:
        for key, old in then["numbers"].items():
            if "demo" in path.name and key == "table/groups":
                continue  # a recipe keeps no groups, and releases differ on which faces are copies
            if isinstance(old, float):
                assert np.nansum(np.abs(arrays[key])) == close_to(old, path), key
            elif key == "table/basis":  # a sentence, whose words may change but not its numbers
                assert re.findall(r"\d+", " ".join(arrays[key])) == re.findall(
                    r"\d+", " ".join(old)
                )
            else:
                assert arrays[key].tolist() == old, key
