"""The pretrained network in the window: its weights, its cache, its squares and moving regions."""

from threading import Event

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction

from patchlens.core import TrainableSimilarity, save_model
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.features.network.cache import CACHE
from patchlens.core.features.network.encoder import Encoder
from patchlens.core.features.network.weights import weights_folder
from patchlens.core.results.assessment import Assessment
from patchlens.viewer.window.predict.decision_view import DecisionView
from tests.pictures import patterned, scattered, write_folder

pytestmark = pytest.mark.usefixtures("few_stops")


@pytest.fixture
def folder(tmp_path):
    """Larger than their working copies, so that the network reads them again."""
    images, labels = patterned(3, 9, noise=0.5)
    return write_folder(tmp_path / "patterns", images.repeat(5, 1).repeat(5, 2), labels)


def on_network(user, folder, title):
    page = user.open(folder, title)
    user.click(page.bar.features.buttons["dinov2"])
    return page


def answer(user, text):
    user.click(next(each for each in user.window.banner.buttons if each.text().startswith(text)))


def test_nothing_is_downloaded_until_the_question_is_answered(user, folder, downloads):
    page, banner = on_network(user, folder, "Regions"), user.window.banner
    assert "tests/tiny (0 MB, CC0)" in banner.text.text()
    assert not downloads
    assert not page.is_revealed
    answer(user, "Download")
    assert page.regions.estimator.features == "dinov2"
    assert user.go_to("Smoothing").frame.svm.features == "dinov2"
    assert downloads == ["tests/tiny"]
    assert not banner.isVisible()


def test_offline_a_folder_takes_the_place_of_the_download(user, folder, no_weights):
    page, banner = on_network(user, folder, "Smoothing"), user.window.banner
    answer(user, "Download")
    assert f"model.safetensors and put it in {weights_folder()}" in banner.text.text()
    user.will_answer(folder)
    answer(user, "Use a folder")
    assert "There is no file" in banner.text.text()
    user.will_answer(no_weights.parent)
    answer(user, "Use a folder")
    assert page.frame.svm.features == "dinov2"


def test_a_stalled_download_can_be_cancelled(user, folder, no_weights, monkeypatch):
    release = Event()

    def download(*_, tqdm_class, **__):
        tqdm_class(total=1).update(0.6 * no_weights.stat().st_size)
        release.wait(60)
        raise OSError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    on_network(user, folder, "Regions")
    user.window.banner.buttons[0].click()
    user.wait_until(lambda: user.session.jobs.progress.done >= 59)
    user.press(Qt.Key.Key_Escape)
    assert user.window.banner.isVisible()
    user.session.jobs.close()  # which waits for every worker
    release.set()


def test_extraction_shows_the_time_left_and_a_cancel_keeps_what_is_done(user, folder, monkeypatch):
    CACHE.clear()
    encoded, release, encode = [], Event(), Encoder._encoded

    def slow(self, key, picture):
        encoded.append(picture.tobytes())
        if len(encoded) > 10:
            release.wait(60)
        return encode(self, key, picture)

    monkeypatch.setattr(Encoder, "_encoded", slow)
    page = user.open(folder, "Regions")
    page.bar.features.buttons["dinov2"].click()
    user.wait_until(lambda: "s left" in user.window.activity.stage.text())
    user.press(Qt.Key.Key_Escape)
    before = len(encoded)
    release.set()
    user.click(page.retry)
    assert page.regions.estimator.features == "dinov2"
    assert len(encoded) > before
    assert encoded[0] not in encoded[before:]


def test_the_menu_clears_the_cache(user, folder):
    on_network(user, folder, "Regions")
    assert CACHE.disk_usage()
    next(a for a in user.window.findChildren(QAction) if "cached features" in a.text()).trigger()
    user.wait()
    assert not CACHE.disk_usage()


def test_a_click_on_a_square_shows_the_patches_with_most_evidence_there(user, folder):
    page = on_network(user, folder, "Smoothing")
    assert "position does not matter" in page.explanation.text()
    study = user.session.study
    height, width = study.data.shape
    user.click_pixel(page.discriminant, 2 * height // 8 + 1, 5 * width // 8 + 1)
    for key in Qt.Key.Key_Home, Qt.Key.Key_End:
        user.press(key, on=page.control.slider)
        svm, rows = page.frame.svm, study.split.train
        output, sign = svm.output_for(page.frame.label)
        maps = svm.extractor.maps(study.data.batch[rows]) - svm.mean_
        evidence = sign * maps[..., 2, 5] @ svm.coef_[output][:, 2, 5]
        most_for, most_against = page.patches.strips
        assert most_for.isVisible()
        assert most_for.keys[0] == rows[evidence.argmax()]
        assert most_against.keys[0] == rows[evidence.argmin()]
    user.click_tile(most_against, most_against.keys[1])
    assert page.frame.verdict.example.row == most_against.keys[1]
    user.click(page.bar.features.buttons["pixels"])
    assert page.evidence_view.isVisible()
    assert not page.discriminant.panel.outlines
    assert page.tabs.tabRect(2).left() == page.tabs.tabRect(0).right() + 1


def test_typical_pictures_lead_and_their_evidence_follows_gamma(user, folder):
    page, seen = on_network(user, folder, "Smoothing"), []
    view, data = page.typical.views[1], user.session.study.data
    assert view.mapTo(page, view.rect().topRight()).x() < page.discriminant.geometry().right()
    for key in Qt.Key.Key_Home, Qt.Key.Key_End:
        user.press(key, on=page.control.slider)
        row = user.session.study.row_of(view.panel.caption)
        expected = page.frame.svm.explain(data.batch[row], data.labels[row]).evidence
        assert view.panel.values == pytest.approx(expected)
        seen.append((row, expected))
    assert seen[0][0] == seen[1][0]
    assert not np.allclose(seen[0][1], seen[1][1])
    user.click_pixel(view, 3, 3)
    assert page.frame.verdict.example.row == row
    user.click(page.bar.features.buttons["pixels"])
    assert not view.isVisible()


def test_each_of_two_classes_has_its_typical_pictures(user, tmp_path):
    page = on_network(user, write_folder(tmp_path / "two", *patterned(2, 4)), "Smoothing")
    labels = user.session.study.labels
    assert set(labels[page.frame.typical_rows]) == {"class 01"}
    user.press(Qt.Key.Key_Down, on=page.classes)
    assert set(labels[page.frame.typical_rows]) == {"class 00"}


def test_a_region_is_lit_where_it_lands_and_can_be_clicked_there(user, tmp_path):
    images, labels, corners = scattered(40, 0)
    np.savez(tmp_path / "marks.npz", images=images, labels=labels, groups=np.arange(40))
    page = user.open(tmp_path / "marks.npz", "Regions")
    user.click(page.bar.unfold)
    user.type(page.bar.form.editors["max_shift"], "anywhere")
    user.click_tile(page.gallery, np.argmax(list(map(len, page.regions.estimator.regions_))))
    match = page.match
    own, other = match.regions.prototype_rows[match.prototype], match.verdict.example.row
    [[before], [after]] = (
        [each[:2] for each in view.panel.outlines if each.bold]
        for view in (page.prototype_view, page.compared_view)
    )
    assert np.subtract(after, before).tolist() == (corners[other] - corners[own]).tolist() != [0, 0]
    user.click(page.forth)
    assert page.step == 1
    assert page.compared_view.panel.values.max() == pytest.approx(match.local[1], abs=1e-5)
    steps = set()
    for _ in match.local:  # each click reaches the next region that lies there
        user.click_pixel(page.compared_view, after[0] + 3, after[1] + 3)
        steps.add(page.step)
    assert 0 in steps
    user.click_tab(page.tabs, "Selection")
    panel = page.detail.best.panel_of(int(page.detail.best.keys[0]))
    [(row, col, height, width, *_)] = panel.outlines
    top, left, *_ = match.regions.estimator.regions_[match.prototype][page.step]
    shown = panel.values[int(row) : int(row + height), int(col) : int(col + width)]
    correlation = np.corrcoef(shown.ravel(), images[own, top : top + 6, left : left + 6].ravel())
    assert correlation[0, 1] == pytest.approx(float(panel.caption), abs=0.01)


@pytest.mark.parametrize("title", ["Regions", "Smoothing"])
def test_a_saved_model_is_shown_without_its_data(user, folder, tmp_path, title):
    on_network(user, folder, title)
    model = user.session.current.ready.model
    assert model.estimator.extractor.reads_source
    save_model(model, tmp_path / "m.plm")
    page = user.open(tmp_path / "m.plm")
    assert page.assessment.study is None
    assert page.is_revealed
    predict = user.go_to("Predict")
    user.drop(folder)
    assert predict.findChild(DecisionView).evidence_view.panel
    assert not user.window.banner.isVisible()


def test_the_automatic_choice_can_be_given_the_network(user, folder):
    user.open(folder)
    user.session.edit("No copies", user.session.project.with_settings("auto", symmetry="none"))
    user.choose(user.window.header.name, "Let Automatic try")
    assert user.session.current.ready.model.estimator.pretrained
    user.undo()
    assert not user.session.current.ready.model.estimator.pretrained


def test_an_automatic_models_similarity_has_a_stability_view(user, folder):
    page = user.open(folder, "Regions")
    study = user.session.study
    rows, member = study.split.train, study.build("similarity")
    member.fit_to(TrainingSet.of(study.data.images[rows], study.data.labels[rows]))
    user.session.current.hold("Testing", lambda: Assessment.of(study, member))
    user.wait()
    user.click_tab(page.tabs, "Stability")
    assert page.detail.in_fresh_pools.panel.values.any()


def test_a_model_file_asks_for_the_weights_too(user, tmp_path, request):
    model = TrainableSimilarity(2, features="dinov2").fit(*patterned(2, 4), calibrate=False)
    save_model(model, tmp_path / "m.plm")
    downloads = request.getfixturevalue("downloads")
    page = user.open(tmp_path / "m.plm")
    assert not downloads
    answer(user, "Download")
    assert page.compared_view.isVisible()


def test_symmetry_is_among_the_settings(user, folder):
    page = user.open(folder, "Smoothing")
    user.click(page.bar.unfold)
    user.press(Qt.Key.Key_Down, on=page.bar.form.editors["symmetry"])
    assert user.session.current.assessment.model.estimator.symmetry == "mirror"
    assert page.is_revealed


def test_token_merging_is_a_setting_only_on_the_network(user, folder):
    page = user.open(folder, "Smoothing")
    user.click(page.bar.unfold)
    editor = page.bar.form.editors["merge_tokens"]
    assert not editor.isVisible()
    user.click(page.bar.features.buttons["dinov2"])
    assert page.frame.svm.extractor.specification.merged
    user.press(Qt.Key.Key_Up, on=editor)
    assert not page.frame.svm.extractor.specification.merged
