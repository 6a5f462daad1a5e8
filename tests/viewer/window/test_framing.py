from dataclasses import astuple

import pytest
from PIL import Image
from PyQt6.QtCore import Qt

from patchlens.core.prepare.box import Box
from tests.photos import BLANK, write_photos
from tests.scenes import centre, miss
from tests.viewer.window.user import CONTROL, PLAIN

Key, SHIFT = Qt.Key, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def truth(tmp_path):
    return write_photos(tmp_path / "photos")


def framing_of(user, source):
    user.window.show_page("Data")
    page = user.open(source)
    user.click_tab(page.parts, "All")
    user.click_tab(page.tabs, "Framing")
    return page.framing


@pytest.fixture
def pane(user, tmp_path, truth):
    return framing_of(user, tmp_path / "photos")


def drag(user, pane, *points):
    user.drag(pane.view, *(pane.view.screen_point(point).toPoint() for point in points))


def draw(user, pane, box):
    drag(user, pane, complex(box.x, box.y), complex(box.x + box.width, box.y + box.height))


def assert_box(pane, *numbers):
    assert astuple(pane.view.box) == pytest.approx(numbers, abs=0.6)


def test_a_box_is_drawn_moved_resized_and_turned_with_the_mouse(user, pane):
    drag(user, pane, 40 + 50j, 20 + 20j)
    assert_box(pane, 20, 20, 20, 30, 0)
    drag(user, pane, 30 + 30j, 40 + 25j)
    assert_box(pane, 30, 15, 20, 30, 0)
    drag(user, pane, 50 + 45j, 60 + 55j)
    assert_box(pane, 30, 15, 30, 40, 0)
    drag(user, pane, 45 + 15j, 65 + 15j)
    assert_box(pane, 30, 15, 30, 40, 45)
    drag(user, pane, 5 + 5j, 5.2 + 5j)
    assert_box(pane, 30, 15, 30, 40, 45)
    drag(user, pane, 45 + 35j, 400 + 35j)
    assert centre(pane.view.box).real == pytest.approx(84, abs=0.01)
    assert not user.session.project.has_handwork
    assert "not used yet" in pane.state.text()


def test_a_box_is_set_and_reset_with_the_keyboard(user, pane):
    user.press(Key.Key_Left, on=pane.view)
    assert pane.view.box == Box(24, 18, 36, 36)
    for key, held in (Key.Key_Left, CONTROL), (Key.Key_Down, PLAIN), (Key.Key_Right, SHIFT):
        user.press(key, held)
    user.press(Key.Key_R)
    user.press(Key.Key_Return)
    assert user.session.project.framing.boxes == {"a/0.png": Box(13.5, 19, 37, 36, 1)}
    assert pane.view.hasFocus()
    user.press(Key.Key_PageDown)
    assert (pane.photo.name, pane.view.box) == ("a/1.png", None)
    user.press(Key.Key_PageUp)
    user.click(pane.reset)
    assert (pane.view.box, user.session.project.has_handwork) == (None, False)


def test_a_reference_for_each_class_leaves_only_the_blank_photo_to_accept(user, pane, truth):
    page, banner = user.window.page, user.window.banner
    draw(user, pane, truth["a/0.png"])
    user.click(pane.search)
    user.session.select(3)
    user.wait()
    pane.view.set_box(None)
    draw(user, pane, truth["b/0.png"])
    user.click(pane.search)
    study = user.session.study
    assert max(miss(study.loaded.boxes[name], box) for name, box in truth.items()) < 0.03
    assert study.data.names[page.grid.keys[0]] == BLANK
    assert page.grid.panel_of(6).outlines[0].text == "poor"
    assert "1 matched poorly" in banner.text.text()

    user.wait_until(banner.buttons[0].isVisible)
    user.click(banner.buttons[0])
    assert (pane.photo.name, pane.use.text()) == (BLANK, "Accept")
    user.press(Key.Key_Return)
    assert user.session.study.data.labels[6] == "b"
    user.press(Key.Key_Home, on=pane.in_use)
    assert pane.photo.name == "a/0.png"
    user.session.select(3)
    user.wait()
    user.click(pane.remove)
    assert list(user.session.project.framing.references) == ["a/0.png"]


def test_accepting_a_poor_match_leads_to_the_next(user, pane, truth):
    draw(user, pane, truth["a/0.png"])
    user.click(pane.search)
    grid = user.window.page.grid
    user.click(user.window.banner.buttons[0])
    poor = user.session.study.data.names[grid.keys].tolist()
    assert len(poor) > 2
    user.press(Key.Key_Return)
    user.press(Key.Key_Return)
    assert list(user.session.project.framing.boxes) == poor[:2]
    assert pane.photo.name == poor[2]


def test_a_fixed_crop_is_measured_in_the_pixels_of_a_large_original(user, tmp_path):
    Image.linear_gradient("L").resize((3000, 2000)).save(tmp_path / "large.jpg")
    pane = framing_of(user, tmp_path / "large.jpg")
    assert pane.view.panel.pixels.shape[:2] == (600, 900)
    draw(user, pane, Box(600, 1000, 1000, 1000))
    user.click(pane.crop)
    assert astuple(user.session.project.framing.crop) == pytest.approx(
        (600, 1000, 1000, 1000, 0), abs=9
    )
    assert user.session.study.data.images.mean() == pytest.approx(0.75, abs=0.01)
    user.click(pane.remove)
    assert user.session.project.framing.crop is None


def test_a_box_that_cannot_be_searched_for_is_refused_and_stays_to_be_corrected(user, pane):
    draw(user, pane, Box(10, 10, 5, 30))
    user.click(pane.search)
    assert "a/0.png cannot be a reference" in user.window.banner.text.text()
    assert not user.session.project.has_handwork
    assert_box(pane, 10, 10, 5, 30, 0)
