"""Figures of models on a network's features, and of regions that move."""

from dataclasses import replace

import numpy as np
import pytest

from patchlens.core import SmoothSVM, load_model, save_model
from patchlens.core.study.assessment import Assessment
from patchlens.viewer.figures.registry import KINDS
from tests.viewer.figures.paper import study_of

NAMES = ["one", "two", "three"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    plain = study_of(tmp_path_factory.mktemp("set"), NAMES, each=9)
    project = plain.project.with_settings("auto", pretrained=True)
    project = project.with_settings("smooth", features="dinov2")
    project = project.with_settings("similarity", features="dinov2", n_prototypes=2)
    return replace(plain, project=project)


def sheet_of(name, subject, **values):
    choices = KINDS[name].choose(values)
    return KINDS[name].sheet(KINDS[name].result(subject, choices), choices)


def training_part(study):
    return study.data.images[study.split.train], study.data.labels[study.split.train]


@pytest.mark.parametrize("settings", [{}, {"gamma": 0, "focus": 1, "jitter": 1}])
@pytest.mark.parametrize("count", [2, 3])
def test_the_cells_sum_to_the_gap_between_the_classes_mean_scores(study, settings, count):
    images, labels = training_part(study)
    kept = np.flatnonzero(np.isin(labels, NAMES[:count]))[1:]  # so that the classes are unequal
    images, labels = images[kept], labels[kept]
    svm = SmoothSVM(features="dinov2", **settings).fit(images, labels, calibrate=False)
    for label in NAMES[:count]:
        scores = np.array([svm.explain(each, label).score for each in images])
        others = [scores[labels == each].mean() for each in NAMES[:count] if each != label]
        gap = scores[labels == label].mean() - np.mean(others)
        assert svm.gaps(label).sum() == pytest.approx(gap, rel=1e-3)


def test_a_saved_model_shows_its_gaps_without_data_or_weights(study, tmp_path, request):
    svm = study.train("smooth")
    save_model(svm, tmp_path / "m.plm")
    request.getfixturevalue("no_weights")
    panel = sheet_of("discriminant", Assessment(load_model(tmp_path / "m.plm"))).parts["weights"]
    assert panel.pixels.shape[:2] == study.data.shape
    expected = svm.extractor.to_pixels(svm.gaps("one"), svm.shape_, None)
    assert panel.values == pytest.approx(expected)


def test_the_patches_of_a_cell_are_those_with_the_most_evidence_there(study):
    parts = sheet_of("discriminant", study, label="two", cell=3 * 8 + 6, gammas="").parts
    svm, (images, _) = study.train("smooth"), training_part(study)
    weights = svm.coef_[svm.classes_.tolist().index("two"), :, 3, 5]
    evidence = (svm.extractor.maps(images) - svm.mean_)[..., 3, 5] @ weights
    names = study.data.names[study.split.train]
    (_, most_for), (_, most_against) = parts["patches"].groups
    assert most_for[0].key.endswith(names[evidence.argmax()])
    assert most_against[0].key.endswith(names[evidence.argmin()])
    [outline] = parts["weights"].outlines
    assert np.divide(outline[:2], outline[2:4]) == pytest.approx([3, 5])
