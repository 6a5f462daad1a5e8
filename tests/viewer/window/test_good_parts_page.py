"""Regions for a model of good parts, on plates whose dents lie at known places."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import Qt

from patchlens.core.storage.models import save_model
from patchlens.core.study.project import Project
from patchlens.viewer.cli.main import main
from patchlens.viewer.figures.recipe import read_recipe
from patchlens.viewer.figures.topics.part_panels import HOT_SPOT, TRUE_MASK
from patchlens.viewer.window.data.labelling.questions import Questions
from patchlens.viewer.window.export.dialog import ExportDialog
from tests.plates import DENTS, HEIGHT, WIDTH, plate, write_plates
from tests.viewer.window.test_export import save

Key = Qt.Key


def open_plates(user, folder, **changes):
    project = Project(str(folder)).with_settings("anomaly", features="pixels", n_prototypes=4)
    user.window.opener.open_project(replace(project, **changes), is_reviewed=True)
    user.wait()
    return user.window.page


@pytest.fixture
def plates(tmp_path):
    return write_plates(tmp_path / "plates")


@pytest.fixture
def page(user, plates):
    return open_plates(user, plates)


def choose(user, page, name):
    user.click_tile(page.lists.strip, user.session.study.row_of(name))


def outlined(page, colour):
    """The top, left, bottom and right of the outline in this colour, if there is one."""
    for strokes in page.part_view.panel.strokes:
        if strokes.colour == colour:
            points = strokes.ends.reshape(-1, 2)[:, ::-1]
            return np.r_[points.min(axis=0), points.max(axis=0)]
    return None


def test_it_opens_at_the_most_suspicious_part_with_its_hot_spot_on_the_dent(user, page, plates):
    data, keys = user.session.study.data, page.lists.strip.keys
    scores = page.parts.estimator.decision_function(data.batch[keys[:7]])
    assert set(data.split[keys[:7]]) == {"test"}
    assert scores.tolist() == sorted(scores, reverse=True)
    name = page.part_view.panel.title
    assert name == data.names[keys[0]]
    original = np.asarray(Image.open(plates / name))
    np.testing.assert_array_equal(page.part_view.panel.pixels[..., 0], original)
    y, x = DENTS[name.removeprefix("test/")]
    assert outlined(page, TRUE_MASK) == pytest.approx([y - 4, x - 4, y + 5, x + 5], abs=1)
    assert outlined(page, HOT_SPOT) == pytest.approx([y - 4, x - 4, y + 5, x + 5], abs=4)
    assert page.verdict.text().startswith("Rightly flagged: it is labelled dent")
    assert page.basis.text().endswith("The model did not train on this picture.")


def test_a_folder_without_labels_is_taken_as_good_parts_by_one_click(user, plates):
    data_page = user.open((plates / "train/good").rename(plates / "monday"))
    user.click(data_page.labelling.questions.all_good)
    assert user.window.page.parts.estimator.classes_.tolist() == ["good", "defective"]
    assert user.window.page.part_view.panel.title in user.session.study.data.names


def test_a_set_with_labels_is_not_offered_as_all_good(user, folder, no_weights, monkeypatch):
    monkeypatch.setattr(Questions, "update_from", lambda *_: None)  # as while it is still working
    data_page = user.open(folder, "Data")
    user.click_tab(data_page.parts, "Questions")
    assert data_page.labelling.questions.isVisible()
    assert not data_page.labelling.questions.all_good.isVisible()


def test_a_good_part_looks_calm_on_the_same_scale(user, page):
    dented = page.part_view.panel
    user.click_tile(page.lists.strip, page.lists.strip.keys[6])
    good = page.part_view.panel
    assert page.verdict.text().startswith("Rightly passed")
    assert good.scale is dented.scale
    assert not good.strokes
    assert good.overlay[..., 3].max() < dented.overlay[..., 3].max() / 3


def test_a_click_and_the_arrows_show_the_best_match_for_a_place(user, page, plates):
    choose(user, page, "test/dent/0.png")
    found = page.parts.estimator.compare(page.part.example.batch)
    rows, columns = found.heat.shape
    user.click_pixel(page.part_view, 22, 60)
    row, col = int(22.5 * rows / HEIGHT), int(60.5 * columns / WIDTH)
    for key, square in (None, (row, col)), (Key.Key_Up, (row - 1, col)):
        if key:
            user.press(key)
        assert f"from good parts by {found.heat[square]:.2f}" in page.match_text.text()
        assert page.gallery.current == found.prototypes[square]
        prototype = page.prototype_view.panel
        [marked] = prototype.outlines
        assert marked.row == pytest.approx(found.rows[square] * HEIGHT / rows)
        assert marked.col == pytest.approx(found.columns[square] * WIDTH / columns)
        original = np.asarray(Image.open(plates / prototype.details[0]))
        np.testing.assert_array_equal(prototype.pixels[..., 0], original)
    user.click_pixel(page.part_view, *DENTS["dent/0.png"])
    assert (
        page.place_view.panel.pixels[140, 140, 0] < 40 < page.match_view.panel.pixels[140, 140, 0]
    )
    for _ in range(rows):
        user.press(Key.Key_Up)
    assert page.square[0] == 0


def test_page_down_steps_to_the_next_part(user, page):
    user.press(Key.Key_PageDown, on=page.part_view)
    assert page.part.example.row == page.lists.strip.keys[1]


def test_a_prototype_says_that_it_trained_the_model_and_does_not_match_itself(user, page):
    user.click_tile(page.gallery, 2)
    assert "This picture trained the model as prototype 3" in page.basis.text()
    assert "optimistic" in page.basis.text()
    assert 2 not in page.part.comparison.prototypes
    assert page.part.comparison.heat.min() > 0


def test_a_defect_among_the_good_parts_comes_first_and_can_be_taken_out(user, tmp_path):
    folder = write_plates(tmp_path / "plates", train=10, test=0)
    Image.fromarray(plate(np.random.default_rng(1), (20, 30))[0]).save(folder / "train/good/x.png")
    page = open_plates(user, folder / "train" / "good")
    user.click_tile(page.lists.strip, page.lists.strip.keys[0])
    assert page.part.example.name == "x.png"
    assert page.basis.text().startswith("Held out of training, it scores +")
    assert "This picture trained the model" in page.basis.text()
    assert not page.lists.tabs.isTabVisible(2)  # nothing is known of misses
    assert not page.good_class.isVisible()
    user.click(page.lists.exclude)
    assert page.parts.estimator.counts_ == (10, 0)
    assert page.verdict.text() == "Flagged."
    assert "did not train on this picture" in page.basis.text()
    user.undo()
    user.choose(page.lists.relabel, "defective")
    assert page.parts.estimator.counts_ == (10, 1)


def test_pictures_without_labels_are_not_said_to_have_one(user, plates):
    open_plates(user, (plates / "train" / "good").rename(plates / "photos"))
    user.choose(user.window.header.name, "Anomaly")
    page = user.go_to("Regions")
    assert page.verdict.text() in ("Flagged.", "Passed.")
    assert not page.lists.relabel.isVisible()


def test_painting_out_the_dent_hides_it_from_the_model(user, page):
    name = page.part.example.name
    y, x = DENTS[name.removeprefix("test/")]
    user.click(user.window.header.pin)
    user.click(page.bar.brush.toggle)
    user.drag_pixels(page.part_view, *((y + dy, x + dx) for dy in (-4, 0, 4) for dx in (-5, 5)))
    user.click(page.bar.brush.toggle)
    mask, (height, width) = page.parts.estimator.mask, user.session.study.data.shape
    middle = np.argwhere(mask).mean(axis=0) + 0.5
    assert middle == pytest.approx([y * height / HEIGHT, x * width / WIDTH], abs=1.5)
    assert page.part.example.name == name
    assert page.part.score < 0.5
    assert "says defective" in page.pinned_text.text()
    user.click_pixel(page.part_view, y, x)
    assert "painted out" in page.match_text.text()
    assert page.match_view.panel is None
    user.undo()
    assert page.part.score > 1


def test_the_person_says_which_class_is_good(user, folder):
    user.open(folder)
    user.session.current.follow("anomaly")
    user.wait()
    page = user.window.page
    assert "No class is known to be good" in page.message.text()
    user.click(page.bar.features.buttons["pixels"])
    user.press(Key.Key_Down, on=page.good_class.box)
    assert page.is_revealed
    assert page.parts.estimator.classes_[0] == "class 00"
    user.press(Key.Key_Down, on=page.good_class.box)
    assert page.parts.estimator.classes_[0] == "class 01"
    user.choose(user.window.header.name, "Smoothed SVM")
    assert user.window.page is user.window.pages["Smoothing"]
    assert user.go_to("Regions").regions


def test_the_page_and_its_place_are_exported_and_drawn_again(user, page, tmp_path):
    user.click_pixel(page.part_view, 5, 75)
    user.click(user.window.export_button)
    dialog = user.window.findChild(ExportDialog)
    save(user, dialog, tmp_path / "part.png")
    recipe = read_recipe(tmp_path / "part.png")
    assert recipe.choices["picture"] == page.part.example.name
    assert recipe.choices["place"] == "{},{}".format(*np.add(page.square, 1))
    assert (
        main(["figure", "--redo", str(tmp_path / "part.png"), "-o", str(tmp_path / "b.png")]) == 0
    )
    np.testing.assert_array_equal(Image.open(tmp_path / "part.png"), Image.open(tmp_path / "b.png"))


def test_smoothing_says_that_it_does_not_apply(user, page):
    smoothing = user.go_to("Smoothing")
    assert not smoothing.is_revealed
    assert "Regions" in smoothing.message.text()
    assert user.go_to("Regions") is page
    assert page.is_revealed


def test_a_saved_model_compares_the_part_that_is_chosen_on_predict(user, page, plates, tmp_path):
    save_model(page.assessment.model, tmp_path / "plates.plm")
    page = user.open(tmp_path / "plates.plm")
    assert len(page.gallery.keys) == 4
    assert not page.lists.isVisible()
    assert not page.good_class.isVisible()
    user.click(page.to_predict)
    user.drop(plates / "test" / "dent")
    user.press(Key.Key_Down, on=user.window.page.decisions.table)
    user.go_to("Regions")
    assert page.verdict.text().startswith("Flagged")
    y, x = DENTS[f"dent/{page.part.example.name}"]
    assert outlined(page, HOT_SPOT) == pytest.approx([y - 4, x - 4, y + 5, x + 5], abs=4)
    assert page.match_view.panel


def test_the_demo_opens_without_the_network(user, no_weights):
    page = user.open("demo:defects")
    assert page.verdict.text().startswith("Rightly flagged")
    assert outlined(page, TRUE_MASK) is not None
