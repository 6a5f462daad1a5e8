"""How pictures are shown: detail, contrast, overlays, zoom, thumbnails and the size of text."""

from itertools import combinations

import numpy as np
import pytest
from PIL import ImageQt
from PyQt6.QtCore import QPoint, QPointF, Qt
from PyQt6.QtGui import QImage, QPainter, QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from patchlens.core.data.options import Reading
from patchlens.core.study.project import Project
from patchlens.viewer.figures.panel import Outline, Panel
from patchlens.viewer.window.guide import Guide
from patchlens.viewer.window.widgets.painting import tags
from patchlens.viewer.window.widgets.strip import Strip
from tests.pictures import patterned, write_folder
from tests.viewer.window.user import CONTROL, PLAIN

Key = Qt.Key


def seen(user, view, shape):
    """The grey levels on screen, at the middle of each of `shape` cells of the view's picture."""
    view.repaint()
    user.wait()  # for the original that the paint asked for
    screen = np.asarray(ImageQt.fromqpixmap(view.grab()).convert("L"))
    scale = np.divide(view.panel.pixels.shape[:2], shape)
    points = (view.point_of(*(np.add(cell, 0.5) * scale)) for cell in np.ndindex(shape))
    return np.reshape([screen[int(each.y()), int(each.x())] for each in points], shape) / 255


def switch(user, name):
    user.window.show_display_form()
    user.press(Key.Key_Space, on=user.window.display_form.boxes[name])
    user.window.display_form.close()


def test_the_original_is_drawn_and_the_working_copy_is_a_choice(user, tmp_path):
    images, labels = patterned(2, 6, shape=(32, 24), noise=1)
    folder = write_folder(tmp_path / "fine", images, labels)
    user.window.opener.open_project(Project(str(folder), Reading((16, 12))))
    user.wait()
    page = user.go_to("Smoothing")
    switch(user, "contrast")
    original = images[int(page.frame.verdict.example.name.split("/")[1].removesuffix(".png"))]
    np.testing.assert_allclose(seen(user, page.picture_view, (32, 24)), original, atol=0.01)
    switch(user, "detail")
    working = np.kron(page.picture_view.panel.values, np.ones((2, 2)))
    np.testing.assert_allclose(seen(user, page.picture_view, (32, 24)), working, atol=0.01)


def test_a_dark_picture_is_stretched_unless_that_is_switched_off(user, tmp_path):
    images, labels = patterned(2, 6)
    images[1:] *= 0.15
    view = user.open(write_folder(tmp_path / "dark", images, labels), "Smoothing").picture_view
    user.session.select(3)
    user.wait()
    assert np.ptp(seen(user, view, (16, 12))) > 0.9
    switch(user, "contrast")
    assert seen(user, view, (16, 12)).max() < 0.16


def test_overlays_fade_and_thumbnails_grow_and_both_are_remembered(user, folder):
    page, sliders = user.open(folder, "Smoothing"), user.window.display_form.sliders
    picture, height = seen(user, page.picture_view, (16, 12)), page.lists.strip.height()
    assert abs(seen(user, page.evidence_view, (16, 12)) - picture).max() > 0.2
    user.click(user.window.display_button)
    user.press(Key.Key_Home, on=sliders["opacity"])
    user.press(Key.Key_End, on=sliders["thumbnails"])
    user.window.display_form.close()
    np.testing.assert_allclose(seen(user, page.evidence_view, (16, 12)), picture, atol=0.01)
    user.wait_until(lambda: page.lists.strip.height() > 1.5 * height, 5)
    again = type(user.window.display)(user.window, user.session.jobs.lane())
    assert again.look == user.window.display.look


def test_the_wheel_zooms_about_the_pointer_a_drag_pans_and_the_neighbour_follows(user, folder):
    page = user.open(folder)
    view, other = page.prototype_view, page.compared_view
    pointer, whole = view.point_of(8, 6), view.point_of(16, 12)
    wheel = QPoint(), QPoint(0, 480), Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(view, QWheelEvent(pointer, pointer, *wheel, False))
    assert (view.point_of(8, 6) - pointer).manhattanLength() < 0.01
    assert (view.point_of(16, 12) - pointer).x() > 2 * (whole - pointer).x()
    user.drag(view, pointer.toPoint(), pointer.toPoint() + QPoint(30, -20))
    assert (view.point_of(8, 6) - pointer - QPointF(30, -20)).manhattanLength() < 0.01
    assert (other.zoom, page.step) == (view.zoom, 0)
    user.press(Key.Key_0, on=other)
    assert view.point_of(16, 12) == whole


@pytest.mark.parametrize("seed", range(5))
def test_numbers_never_collide_and_the_chosen_one_is_always_drawn(app, seed):
    corners = np.random.default_rng(seed).integers(0, 19, (20, 2)).tolist()
    outlines = [Outline(*at, 6, 6, "#FFFFFF", str(n), bold=n == 13) for n, at in enumerate(corners)]
    image = QImage(9, 9, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        placed = tags(painter, Panel(np.zeros((25, 25, 3), np.uint8), outlines=outlines), zoom=6)
    assert "13" in [outline.text for outline, _ in placed]
    assert not any(one.intersects(other) for (_, one), (_, other) in combinations(placed, 2))


def test_text_grows_for_a_lecture_and_the_window_fills_the_screen(user, folder):
    page = user.open(folder)
    parts = page.verdict, page.gallery, user.window.header.name, user.window.summary
    before = np.array([each.font().pointSizeF() for each in parts])
    try:
        for _ in range(2):
            user.press(Key.Key_Equal, CONTROL)
        assert [each.font().pointSizeF() for each in parts] == pytest.approx(1.4 * before)
        assert user.window.minimumSizeHint().width() <= 1280
    finally:
        user.press(Key.Key_0, CONTROL)
    assert [each.font().pointSizeF() for each in parts] == pytest.approx(before)
    user.press(Key.Key_F11)
    assert user.window.isFullScreen()


def test_the_guide_names_every_shortcut_of_the_menus(user, folder):
    user.open(folder)
    user.press(Key.Key_F1)
    text = user.window.findChild(Guide).text.toPlainText().replace("−", "-")
    menus = [each.menu() for each in user.window.menus.actions()]
    keys = {action.shortcut().toString() for menu in menus for action in menu.actions()}
    assert {each for each in keys if each not in text} <= {"Ctrl+2", "Ctrl+3", "Ctrl+4", "Ctrl+Y"}


def test_thumbnails_are_captioned_with_what_tells_long_class_names_apart(user, tmp_path):
    images, _ = patterned(2, 6)
    labels = np.repeat(["Potato___Early_blight", "Potato___Late_blight"], 6)
    user.open(write_folder(tmp_path / "leaves", images, labels), "Data")
    grid = user.window.page.grid
    assert {grid.caption_at(index) for index in range(12)} == {"Early_blight", "Late_blight"}


def test_large_thumbnails_are_made_a_few_in_each_paint_until_all_are_there(user, folder):
    user.open(folder)
    made, red = [], np.full((256, 256, 3), (255, 0, 0), np.uint8)
    strip = Strip("", side=20, wrap=True, letters=1)
    strip.setParent(user.window)
    strip.resize(400, 300)
    strip.set_tiles(range(30), lambda key: made.append(key) or Panel(red), (256, 256))
    strip.show()
    strip.grab()
    assert 0 < len(made) < 10
    user.wait_until(lambda: len(made) == 30, 10)
    screen = strip.canvas.grab().toImage()
    corners = (strip.rect_of(index).topLeft() + QPoint(14, 14) for index in range(30))
    assert {screen.pixelColor(each).name() for each in corners} == {"#ff0000"}


def test_rows_of_thumbnails_keep_their_captions_when_the_window_grows(user, folder, few_stops):
    page = user.open(folder, "Smoothing")
    strips = [each for each in page.findChildren(Strip) if each.isVisible()]
    before = [each.rect_of(0).height() for each in strips]
    user.window.resize(1920, 1050)
    QTest.qWait(50)
    assert len(strips) > 1  # one of them has no scroll bar
    for strip, height in zip(strips, before, strict=True):
        assert strip.canvas.height() >= strip.rect_of(0).height() > height


def test_long_strips_stand_one_above_the_other(user, tmp_path, folder):
    page = user.open(write_folder(tmp_path / "strips", *patterned(2, 6, shape=(12, 60))))
    first, second = page.prototype_view, page.compared_view
    assert first.x() == second.x()
    assert first.y() < second.y()
    user.open(folder)
    assert first.x() < second.x()
    assert first.y() == second.y()
