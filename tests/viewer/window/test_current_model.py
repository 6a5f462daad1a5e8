"""One model follows the person from page to page, into Predict and into its file."""

import numpy as np
import pytest
from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtWidgets import QApplication

from patchlens.core import (
    AutoClassifier,
    SmoothSVM,
    TrainableSimilarity,
    load_dataset,
    load_model,
    save_model,
)
from patchlens.core.evaluation.comparison import compare
from patchlens.core.methods import CLASSIFIERS
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import load_project, save_project
from patchlens.core.study.study import Study
from patchlens.core.text import percent
from patchlens.viewer.window.advice import LOOKS_AHEAD
from patchlens.viewer.window.widgets.controls import Note
from tests.core.data.group_layouts import retaken, write_layout
from tests.pictures import patterned, write_folder
from tests.viewer.window.test_compare_page import hold
from tests.viewer.window.user import CONTROL

pytestmark = pytest.mark.usefixtures("few_stops")


def header(user):
    return user.window.header.name.text()


def current(user):
    return user.session.current.assessment.model


def save(user, way, path):
    user.will_answer(path)
    user.choose(user.window.header.save_button, way)
    return load_model(path)


def test_the_model_that_was_inspected_is_named_used_and_saved(user, folder, tmp_path):
    page = user.open(folder)
    data = user.session.study.data
    assert header(user).startswith("Similarity on grey pixels · error ")
    page = user.go_to("Smoothing")
    user.click(page.bar.brush.toggle)
    user.click_pixel(page.discriminant, 0, 0)
    user.type(page.control.box, "30")
    weights = page.discriminant.panel.values
    predict = user.go_to("Predict")
    user.will_answer(tmp_path / "m.plm")
    user.click(user.window.header.save_button)
    saved = load_model(tmp_path / "m.plm")
    np.testing.assert_array_equal(saved.coef_[0, 0], weights)
    predicted = saved.predict(data.images)
    *_, compared = compare(data, {"svm": SmoothSVM(30, mask=saved.mask)})
    error = compared.outcomes["svm"].measurement.balanced_error
    assert header(user).startswith(f"SVM on grey pixels, γ = 30, masked · error about {error:.1%}")
    assert saved.record.pictures == "Trained on all 54 labelled pictures."
    assert saved.record.error.balanced_error == pytest.approx(error)
    listed = predict.decisions.predictions
    assert [listed.decision(each).label for each in range(len(listed))] == predicted.tolist()


def test_a_model_is_shown_before_its_error_and_is_never_saved_without_it(
    user, folder, tmp_path, monkeypatch
):
    released = hold(monkeypatch, Study, "measure")
    user.window.open(str(folder))
    user.wait_until(lambda: user.window.page and user.window.page.is_revealed)
    user.press(Qt.Key.Key_Escape)
    assert header(user) == "Similarity on grey pixels · error not measured yet"
    released.set()
    user.will_answer(tmp_path / "m.plm")
    user.click(user.window.header.save_button)
    assert load_model(tmp_path / "m.plm").record.error.pictures == 54


def test_the_header_warns_of_guessing_and_a_click_gives_the_details(user, tmp_path):
    write_layout(tmp_path / "set", "{label}/patient{id}_{shot}.png", retaken, objects=12)
    user.open(tmp_path / "set", "Smoothing")
    assert header(user).endswith("%, close to guessing")
    user.click(user.window.details)
    note = user.window.findChild(Note)
    assert "A group holds pictures of one subject." in note.text.text()
    note.close()


def test_a_refitted_model_has_the_same_settings_and_all_pictures(user, folder, tmp_path):
    save_project(Project(str(folder), spares_third=True), tmp_path / "old.plp")
    user.type(user.open(tmp_path / "old.plp", "Smoothing").control.box, "30")
    saved, data = save(user, "Refitted on all 54", tmp_path / "m.plm"), load_dataset(folder)
    expected = SmoothSVM(30).fit(data.images, data.labels).coef_
    np.testing.assert_allclose(saved.coef_, expected, atol=0.03 * abs(expected).max())
    np.testing.assert_array_equal(user.window.page.discriminant.panel.values, saved.coef_[0, 0])
    assert header(user).startswith("Refitted: SVM on grey pixels, γ = 30 · error about")


def test_a_project_records_the_method_and_opens_on_its_page(user, folder, tmp_path):
    user.open(folder, "Smoothing")
    user.will_answer(tmp_path / "p.plp")
    user.press(Qt.Key.Key_S, CONTROL)
    assert load_project(tmp_path / "p.plp").model.method == "smooth"
    user.go_to("Regions")
    assert user.open(tmp_path / "p.plp") is user.window.pages["Smoothing"]
    user.choose(user.window.header.name, "Automatic")
    user.press(Qt.Key.Key_S, CONTROL)
    user.open("demo:faces")
    assert not header(user).startswith("Automatic")
    user.open(tmp_path / "p.plp")
    assert header(user).startswith("Automatic")


@pytest.mark.parametrize(
    ("estimator", "title"), [(TrainableSimilarity(3), "Regions"), (SmoothSVM(7), "Smoothing")]
)
def test_a_saved_model_opens_as_it_is_with_no_data(user, tmp_path, estimator, title):
    images, codes = patterned(3, 8)[0], np.repeat([7, 8, 9], 8)
    save_model(estimator.fit(images, codes), tmp_path / "best.plm")
    page = user.open(tmp_path / "best.plm")
    assert (page, user.session.is_open) == (user.window.pages[title], False)
    assert user.window.windowTitle().startswith("best.plm")
    if title == "Regions":
        user.click_tile(page.gallery, 4)
        shown = page.prototype_view.panel
        assert [list(each[:4]) for each in shown.outlines] == estimator.regions_[4].tolist()
    else:
        np.testing.assert_array_equal(page.discriminant.panel.values, estimator.coef_[0, 0])
    user.press(Qt.Key.Key_1, CONTROL)
    assert user.window.page is page
    user.go_to("Predict")
    user.drop(write_folder(tmp_path / "new", images[-1:], ["unknown"]))
    user.click(user.window.page.view.why)
    assert user.window.page is page
    assert page.verdict.text().startswith("It is taken for class 9, with a probability of")


def test_a_model_that_cannot_be_read_is_named_and_no_demo_opens(user, tmp_path):
    (tmp_path / "bad.plm").write_bytes(b"no model")
    user.open(tmp_path / "bad.plm")
    assert "bad.plm" in user.window.banner.text.text()
    assert not user.session.is_open


def mixture(images, labels, shape=None):
    """An automatic model with a member for each page, whose members see pictures of `shape`."""
    model, seen = AutoClassifier().fit(images, labels), images
    if shape:
        seen = images.reshape(len(images), shape[0], -1, shape[1], images.shape[2] // shape[1])
        seen = seen.mean(axis=(2, 4))
    members = SmoothSVM(3), TrainableSimilarity(2), SmoothSVM(features="edges")
    weights = np.array([0.5, 0.3, 0.2])
    fitted = tuple(each.fit(seen, labels) for each in members)
    return model.with_learned(members_=fitted, weights_=weights, shares_=weights)


@pytest.mark.parametrize("shape", [None, (16, 12)])
def test_each_member_of_an_automatic_model_opens_on_its_page(user, tmp_path, shape):
    model = mixture(*patterned(2, 8, shape=(32, 24)), shape)
    save_model(model, tmp_path / "auto.plm")
    page, (pixels, similarity, edges) = user.open(tmp_path / "auto.plm"), model.members_
    np.testing.assert_array_equal(page.discriminant.panel.values, pixels.coef_[0, 0])
    user.press(Qt.Key.Key_Down, on=page.members)
    assert page.discriminant.panel.strokes
    assert "with 20% of the vote" in page.bar.note.text()
    page = user.go_to("Regions")
    user.click_tile(page.gallery, 1)
    np.testing.assert_array_equal(page.prototype_view.panel.values, similarity.prototypes_[1])
    assert header(user).startswith("auto.plm: Automatic")
    user.choose(user.window.header.name, "Its member alone: SVM on edges")
    assert user.window.page is user.window.pages["Smoothing"]
    np.testing.assert_array_equal(current(user).coef_, edges.coef_)


def test_a_page_without_the_model_says_where_it_is_and_offers_its_own(user, folder):
    compare = user.open(folder, "Compare")
    user.window.header.choices.aboutToShow.emit()
    listed = " ".join(each.text() for each in user.window.header.choices.actions())
    assert [name for name, each in CLASSIFIERS.items() if each.title in listed] == [
        *("similarity", "smooth", "auto")
    ]
    cell = compare.table.item(compare.evaluation.result.names.index("pca"), 0)
    user.click(compare.table.viewport(), compare.table.visualItemRect(cell).center())
    user.click(compare.use)
    page = user.go_to("Regions")
    assert "Predict page" in page.message.text()
    assert header(user).startswith("PCA")
    user.click(page.train_button)
    assert page.is_revealed
    assert header(user).startswith("Similarity")


@pytest.mark.parametrize(("method", "title"), [("similarity", "Regions"), ("smooth", "Smoothing")])
def test_a_mistake_on_compare_opens_with_the_model_that_made_it(user, tmp_path, method, title):
    page = user.open(write_folder(tmp_path / "hard", *patterned(2, 10, noise=3)), "Compare")
    result = page.evaluation.result
    cell = page.table.visualItemRect(page.table.item(result.names.index(method), 0))
    user.click(page.table.viewport(), cell.center())
    strip, found = page.confusion.pictures, result.outcomes[method].measurement.held_out
    row = next(each for each in strip.keys if each in user.session.study.split.train)
    user.click_tile(strip, row)
    user.click(page.confusion.why)
    assert user.window.page is user.window.pages[title]
    assert user.window.page.verdict.text().startswith("Wrong")
    assert header(user).startswith("Fold ")
    score = current(user).decision_function(user.session.study.data.images[[row]])
    assert score == pytest.approx(found.scores[found.rows == row], abs=1e-5)
    user.click(user.window.page.lists.exclude)
    assert "Fold" not in header(user)


def test_the_compare_table_is_copied(user, tmp_path):
    page = user.open(write_folder(tmp_path / "few", *patterned(2, 5)), "Compare")
    user.press(Qt.Key.Key_C, CONTROL, on=page.table)
    lines = QApplication.clipboard().text().splitlines()
    assert lines[1].split("\t")[:2] == [page.table.item(0, col).text() for col in (0, 1)]
    assert len(lines) == page.table.rowCount() + 1


@pytest.mark.parametrize("title", ["Regions", "Smoothing"])
def test_a_mistake_is_relabelled_and_excluded_where_it_is_seen(user, tmp_path, title):
    page = user.open(write_folder(tmp_path / "hard", *patterned(2, 18, noise=3)), title)
    row = page.lists.strip.keys[0]
    name, label = (each[row] for each in (user.session.study.data.names, user.session.study.labels))
    other = ({"class 00", "class 01"} - {label}).pop()
    user.click_tile(page.lists.strip, row)
    user.choose(page.lists.relabel, f"{other} (as predicted)")
    assert user.session.project.labels == {name: other}
    assert f"it is {other}" in page.verdict.text()
    user.click(page.lists.exclude)
    assert user.session.project.excluded == {name}
    assert "35 of 36 pictures" in user.window.summary.text()
    user.click(page.lists.exclude)
    assert not user.session.project.excluded


def test_a_pinned_model_stays_beside_any_other_and_is_exported(user, folder):
    page = user.open(folder, "Smoothing")
    before, name = page.discriminant.panel.values, header(user)
    said = percent(page.frame.verdict.held_out.probability)
    user.press(Qt.Key.Key_P, CONTROL)
    user.click(page.bar.features.buttons["edges"])
    assert page.discriminant.panel.strokes
    np.testing.assert_array_equal(page.pinned_view.panel.values, before)
    assert page.pinned_text.text().startswith(f"Pinned: {name}")
    assert page.pinned_text.text().endswith(f", with a probability of {said}.")
    page = user.go_to("Regions")
    assert page.pinned_view.isVisible()
    pinned, shown = page.offers()[0].result
    assert (type(pinned.model.estimator), shown.model) == (SmoothSVM, current(user))
    user.click(user.window.header.pin)
    assert not page.pinned_view.isVisible()


def stripes(count):
    """Lying and standing stripes at random phases, which no template of pixels can tell apart."""
    rng, wave = np.random.default_rng(0), np.mgrid[:16, :16][np.arange(count) % 2]
    phases = rng.uniform(0, 2 * np.pi, (count, 1, 1))
    images = 0.5 + 0.3 * np.sin(wave + phases) + rng.normal(0, 0.08, wave.shape)
    return images.clip(0, 1), np.array(["lying", "standing"])[np.arange(count) % 2]


@pytest.mark.parametrize("is_better", [True, False])
def test_the_automatic_choice_is_offered_only_if_it_is_clearly_better(user, tmp_path, is_better):
    QSettings().setValue(LOOKS_AHEAD, True)
    images, labels = stripes(120) if is_better else patterned(2, 12, noise=0.2)
    np.savez(tmp_path / "set.npz", images=images, labels=labels, groups=np.arange(len(labels)))
    page = user.open(tmp_path / "set.npz", "Smoothing")
    user.wait_until(lambda: user.session.current.known("auto"), 20)
    assert page.bar.better.isVisible() == is_better
    if is_better:
        before, offer = current(user).record.error.balanced_error, page.bar.better.text()
        user.click(page.bar.better)
        assert header(user).startswith("Automatic")
        gain = before - current(user).record.error.balanced_error
        assert offer.endswith(f"{100 * gain:.1f} points lower")


@pytest.mark.parametrize(("shape", "is_offered"), [((240, 330), True), ((60, 40), False)])
def test_alignment_is_offered_for_whole_photos(user, tmp_path, shape, is_offered):
    page = user.open(write_folder(tmp_path / "photos", *patterned(2, 3, shape=shape)))
    user.wait_until(lambda: user.session.advice._surveying.progress is None)
    assert page.bar.align.isVisible() == is_offered
    if is_offered:
        user.click(page.bar.features.buttons["dinov2"])
        assert not page.bar.align.isVisible()
        user.undo()
        user.click(page.bar.align)
        assert user.window.page.framing.isVisible()
