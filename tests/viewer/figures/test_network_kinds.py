"""Figures of models on a network's features, and of regions that move."""

import numpy as np
import pytest

from patchlens.core import SmoothSVM, load_model, save_model
from patchlens.core.data.options import Reading
from patchlens.core.results.assessment import Assessment
from patchlens.core.study.project import Project
from patchlens.core.study.study import open_study
from patchlens.viewer.figures.colours import TINT_RAMP
from patchlens.viewer.figures.drawing.panels import composed
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.registry import KINDS
from patchlens.viewer.figures.topics.pictures import map_panel
from tests.pictures import patterned
from tests.viewer.figures.paper import drawn

NAMES = ["one", "two", "three"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Its source has more detail than its working copies, which the network then refuses."""
    images, labels = patterned(3, 9, noise=0.9)
    file, codes = (
        tmp_path_factory.mktemp("set") / "set.npz",
        np.unique(labels, return_inverse=True)[1],
    )
    np.savez(file, images=images.repeat(2, 1).repeat(2, 2), labels=np.array(NAMES)[codes])
    project = Project(str(file), Reading(shape=images.shape[1:])).with_settings(
        "auto", pretrained=True, symmetry="none"
    )
    project = project.with_settings("smooth", features="dinov2")
    project = project.with_settings("similarity", features="dinov2", n_prototypes=2)
    return open_study(project)


def sheet_of(name, subject, **values):
    choices = KINDS[name].choose(values)
    return KINDS[name].sheet(KINDS[name].result(subject, choices), choices)


def training_part(study):
    return study.data.images[study.split.train], study.data.labels[study.split.train]


@pytest.mark.parametrize("settings", [{}, {"gamma": 0, "focus": 1, "jitter": 1}])
@pytest.mark.parametrize("count", [2, 3])
def test_the_squares_sum_to_the_gap_between_the_classes_mean_scores(study, settings, count):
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


def test_the_patches_of_a_square_are_those_with_the_most_evidence_there(study):
    parts = sheet_of("discriminant", study, label="two", cell=3 * 8 + 6, gammas="").parts
    svm, images = study.train("smooth"), study.data.batch[study.split.train]
    weights = svm.coef_[svm.classes_.tolist().index("two"), :, 3, 5]
    evidence = (svm.extractor.maps(images) - svm.mean_)[..., 3, 5] @ weights
    names = study.data.names[study.split.train]
    (_, most_for), (_, most_against) = parts["patches"].groups
    assert most_for[0].key.endswith(names[evidence.argmax()])
    assert most_against[0].key.endswith(names[evidence.argmin()])
    [outline] = parts["weights"].outlines
    assert np.divide(outline[:2], outline[2:4]) == pytest.approx([3, 5])


def test_the_figure_leads_with_typical_pictures_under_their_evidence(study):
    parts = sheet_of("discriminant", study, label="two", gamma=10, gammas="").parts
    assert list(parts)[:2] == ["typical", "weights"]
    data, svm = study.data, SmoothSVM(gamma=10, features="dinov2")
    svm.fit(*data.part(study.split.train), calibrate=False)
    [(_, panels)] = parts["typical"].groups
    rows = [study.row_of(each.title) for each in panels]
    assert data.labels[rows].tolist() == ["two"] * 4
    for row, panel in zip(rows, panels, strict=True):
        assert panel.values == pytest.approx(svm.explain(data.batch[row], "two").evidence, abs=1e-4)


@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_evidence_has_its_bars_hue_on_any_picture_and_leaves_it_visible(level):
    values, layout = np.linspace(-1, 1, len(TINT_RAMP))[None], Layout(contrast="shared")
    bar, shown, inverse = (
        composed(map_panel(values, 1, np.full(values.shape, each)), 99, layout).astype(int)
        for each in (0.64, level, 1 - level)
    )
    assert np.abs(np.diff(shown) - np.diff(bar)).max() <= 2
    assert np.abs(shown - inverse).min() >= 0.4 * 255 * abs(1 - 2 * level)


@pytest.fixture(scope="module")
def files(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for method in "similarity", "smooth", "auto":
        save_model(Assessment.train(study, method).model, folder / f"{method}.plm")
    return folder


@pytest.mark.parametrize("name", [each for each in KINDS if each != "defects"])
def test_every_kind_is_drawn_from_a_source(study, files, name):
    quick = {"repeats": 2, "draws": 2, "per_class": 2, "methods": "similarity,smooth"}
    values = {"pinned": str(files / "smooth.plm")} | (
        {"gammas": "0, 10"} if name == "sweep" else quick
    )
    assert drawn(sheet_of(name, study, **values), Layout()).axes


@pytest.mark.parametrize(
    "name", ["regions", "prototype", "stability", "discriminant", "model", "decision", "pinned"]
)
def test_every_kind_that_needs_no_data_is_drawn_from_a_model_file(study, files, name):
    own = KINDS[name].methods
    for method in own if len(own) == 1 else ("similarity", "smooth", "auto"):
        model = Assessment.load(files / f"{method}.plm")
        values = {"pinned": str(files / "smooth.plm"), "input": study.project.source}
        assert drawn(sheet_of(name, model, **values), Layout()).axes


def test_a_mask_covers_the_gaps_and_the_patches(study):
    mask = np.zeros(study.data.shape, bool)
    mask[:5, :7] = True
    svm = SmoothSVM(features="dinov2", mask=mask).fit(*training_part(study), calibrate=False)
    sheet = sheet_of("discriminant", Assessment.of(study, svm), cell=3 * 8 + 4)
    panel = sheet.parts["weights"]
    assert np.array_equal(panel.mask, mask)
    assert not panel.values[mask].any()
    assert panel.values.sum() == pytest.approx(svm.gaps("one").sum(), rel=1e-4)
    assert sheet.parts["patches"].groups[0][1][0].mask.any()
    assert drawn(sheet, Layout()).axes


@pytest.mark.parametrize("name", ["regions", "model", "decision"])
def test_no_caption_gives_a_region_size_that_the_network_does_not_use(files, study, name):
    values = {"input": study.project.source} if name == "decision" else {}
    note = sheet_of(name, Assessment.load(files / "similarity.plm"), **values).note.lower()
    assert "dinov2" in note
    assert "region size" not in note
