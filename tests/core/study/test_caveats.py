"""Groups and caveats reach every result, and survive saving, editing and exporting."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from patchlens.core.data.loading import load_dataset
from patchlens.core.decisions.description import error_text
from patchlens.core.evaluation.splits import hold_out
from patchlens.core.prepare.box import Box
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.storage.models import load_model
from patchlens.core.study.label_table import export_labels
from patchlens.core.study.project import Framing, Project
from patchlens.core.study.project_files import load_project, save_project
from patchlens.core.study.study import open_study, revise
from patchlens.viewer.cli.main import main
from tests.core.data.group_layouts import copied, retaken, write_layout


def error_on_whole_split(data):
    train, test = (data.subset(data.split == side) for side in ("train", "test"))
    predicted = SmoothSVM(gamma=1).fit(train.images, train.labels).predict(test.images)
    return 1 - balanced_accuracy_score(test.labels, predicted)


@pytest.fixture(params=["tied_left_out", "own_split_leaks"])
def leaking(request, tmp_path):
    """A source whose own split leaks in part or throughout, with the caveat that this gets."""
    folder = tmp_path / "set"
    truth = write_layout(folder, "{side}/{label}/patient{id}_{shot}.png", retaken)
    if request.param == "own_split_leaks":
        for name in (name for name, patient in truth.items() if patient >= 30):
            (folder / name).unlink()
    return folder, request.param


def test_evaluate_gives_the_sound_figure_first_and_names_the_other(leaking, capsys):
    folder, kind = leaking
    words = ["evaluate", str(folder), "--method", "smooth", "--gamma", "1"]
    main([*words, "--json"])
    found = json.loads(capsys.readouterr().out)
    result, whole = found["methods"]["smooth"], error_on_whole_split(load_dataset(folder))
    assert not found["optimistic"]
    assert [caveat["kind"] for caveat in result["caveats"]] == [kind, "chance", "whole_split"]
    assert result["pictures"] == {"tied_left_out": 40, "own_split_leaks": 120}[kind]
    assert result["whole_split"]["balanced_error"] == pytest.approx(whole)
    main(words)
    text = capsys.readouterr().out
    assert f"optimistic errors on all test pictures: smooth {whole:.1%}" in text
    assert "not clearly better than guessing" in text


def test_a_model_keeps_both_figures_and_never_trains_on_the_test_part(leaking, tmp_path):
    folder, kind = leaking
    main(
        ["train", str(folder), "--method", "smooth", "--gamma", "1", "-o", str(tmp_path / "m.plm")]
    )
    model, data = load_model(tmp_path / "m.plm"), load_dataset(folder)
    test, whole = data.subset(data.split == "test"), error_on_whole_split(data)
    assert model.record.error.scheme.caveat(kind)
    assert f"the error is an optimistic {whole:.1%}" in error_text(model)
    assert balanced_accuracy_score(test.labels, model.predict(test.images)) == pytest.approx(
        1 - whole
    )


@pytest.mark.parametrize(("objects", "is_said"), [(8, True), (40, False)])
def test_too_few_groups_to_choose_gamma_are_said(tmp_path, capsys, objects, is_said):
    write_layout(tmp_path, "{label}/clip{id}_{shot}.png", retaken, objects)
    main(["evaluate", str(tmp_path), "--method", "smooth"])
    assert ("too few groups to choose γ" in capsys.readouterr().out) == is_said


def test_a_reopened_project_is_still_optimistic_after_an_exclusion(tmp_path):
    images = np.random.default_rng(0).random((24, 8, 8))
    images[6], images[18] = images[0], images[12]
    np.savez(
        tmp_path / "set.npz", images=images, labels=np.arange(24) // 12, groups=np.arange(24) // 6
    )
    study = open_study(Project(str(tmp_path / "set.npz"), spares_third=True))
    held_out = frozenset(study.data.names[study.split.train].tolist())
    save_project(replace(study.snapshot(study.project), held_out=held_out), tmp_path / "p.plp")
    study = open_study(load_project(tmp_path / "p.plp"))
    study = revise(
        study, replace(study.project, excluded=frozenset(study.data.names[1:2].tolist()))
    )
    assert (study.split.scheme.kind, study.split.optimistic) == ("saved", True)


@pytest.mark.parametrize("crop", [None, Box(2, 2, 9, 9)])
def test_exported_labels_and_crops_keep_unknown_groups_unknown(tmp_path, crop):
    write_layout(tmp_path / "set", "{label}/{hash}.png", copied, objects=12, shots=2)
    whole = load_dataset(tmp_path / "set")
    study = open_study(Project(str(tmp_path / "set"), framing=Framing(crop)))
    export_labels(study, tmp_path / "labels.csv")
    main(["align", str(tmp_path / "set"), "--box", "2,2,9,9", "-o", str(tmp_path / "crops")])
    for data in study.data, *map(load_dataset, (tmp_path / "labels.csv", tmp_path / "crops")):
        assert data.groups.tolist() == whole.groups.tolist()
        assert "blocks in file order" in hold_out(data).basis
