from dataclasses import replace

import numpy as np
import pytest

from patchlens.core import SmoothSVM, load_dataset, load_model, save_model
from patchlens.core.decisions.deciding import decide_sources
from patchlens.core.decisions.description import description, error_text, facts
from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import compare
from patchlens.core.prepare.box import Box
from patchlens.core.results.assessment import as_refitted
from patchlens.core.results.deciding import sample_of
from patchlens.core.study.models import train_model
from patchlens.core.study.project import Framing, ModelChoice, Project
from patchlens.core.study.study import open_study
from tests.pictures import patterned, write_folder


@pytest.fixture
def project(tmp_path):
    folder = write_folder(tmp_path / "set", *patterned(2, 12, noise=0.5))
    return Project(str(folder), model=ModelChoice("smooth"))


def test_all_labelled_pictures_train_and_the_settings_are_measured_on_held_out_groups(project):
    study = open_study(replace(project, excluded=frozenset({"class 00/0.png"})))
    model, data = train_model(study), load_dataset(project.source)
    assert model.coef_ == pytest.approx(SmoothSVM().fit(data.images[1:], data.labels[1:]).coef_)
    assert "Trained on 23 of 24 labelled pictures (left out: 1)." in facts(model)
    *_, compared = compare(study.data, {"svm": SmoothSVM()})
    assert model.record.error.balanced_error == compared.outcomes["svm"].measurement.balanced_error
    assert "each tested by a model trained without it" in error_text(model)
    assert sample_of(as_refitted(study)).title.startswith("Training pictures")


def test_the_sources_own_test_part_is_spared_and_measures_this_model(tmp_path):
    images, labels = patterned(2, 12, noise=0.2)
    is_test = np.arange(24) % 3 == 0
    write_folder(tmp_path / "train", images[~is_test], labels[~is_test])
    write_folder(tmp_path / "test", images[is_test], labels[is_test])
    study = open_study(Project(str(tmp_path), model=ModelChoice("smooth")))
    model = train_model(study)
    assert len(model.descriptors_.codes) == 16
    assert "error is 0.0%" in error_text(model)
    assert "on 8 pictures that the model was not trained on" in error_text(model)
    assert "error is 50.0%" in error_text(model.at_threshold(99))
    assert model.threshold_ == 0
    rows, title = sample_of(study)
    assert (title, set(study.data.split[rows])) == ("Held-out pictures", {"test"})


def test_unlabelled_pictures_are_the_first_to_be_decided(project):
    labels = {"class 00/0.png": "", "class 00/1.png": ""}
    study = open_study(replace(project, labels=labels, excluded=frozenset({"class 00/0.png"})))
    rows, title = sample_of(study)
    assert (title, rows.tolist()) == ("Unlabelled pictures", [1])


def test_the_file_keeps_mask_prototypes_crop_and_description(project, tmp_path):
    project = replace(
        project,
        model=ModelChoice("similarity", 0.25),
        framing=Framing(crop=Box(1, 2, 10, 12)),
        mask=("#" * 10, *["." * 10] * 11),
        prototypes=("class 00/3.png", "class 01/20.png"),
    )
    study = open_study(project)
    model = train_model(study)
    save_model(model, tmp_path / "m.plm")
    opened = load_model(tmp_path / "m.plm")
    assert description(opened) == description(model)
    assert np.array_equal(opened.prototypes_, study.data.images[[3, 20]])
    assert (opened.threshold_, opened.mask.sum()) == (0.25, 10)
    [batch] = decide_sources(opened, project.source)
    assert np.array_equal(batch.images, study.data.images)


def test_a_set_without_labels_is_refused(project):
    study = open_study(replace(project, source=f"{project.source}/class 00"))
    with pytest.raises(InputError, match=r"has a label|two classes"):
        train_model(study)
