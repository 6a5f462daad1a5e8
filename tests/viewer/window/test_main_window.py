import sys
from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QFileDialog,
    QLabel,
    QMessageBox,
    QPushButton,
    QSlider,
    QSplitter,
    QTabBar,
    QWidget,
)

from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint
from patchlens.core.study.study import Study
from patchlens.viewer.window import jobs
from patchlens.viewer.window.app import show_unexpected
from patchlens.viewer.window.main_window import MainWindow
from patchlens.viewer.window.pages import PAGES
from patchlens.viewer.window.theme import apply_theme
from patchlens.viewer.window.widgets.controls import Choice
from patchlens.viewer.window.widgets.strip import Strip
from tests.pictures import patterned, write_folder
from tests.viewer.window.user import CONTROL, User

pytestmark = pytest.mark.usefixtures("few_stops")

Answer = QMessageBox.StandardButton


def paint(user):
    page = user.go_to("Regions")
    user.click(page.bar.brush.toggle)
    user.click_pixel(page.prototype_view, 0, 0)


def test_a_folder_opens_by_drop_by_menu_and_from_the_recent_list(user, folder):
    user.drop(folder)
    assert user.window.summary.text() == "patterns · 54 pictures · 16×12 · 3 classes"
    user.open("demo:faces")
    user.will_answer(folder)
    user.press(Qt.Key.Key_O, CONTROL)
    assert user.session.study.data.title == "patterns"
    user.open("demo:faces")
    recent = user.window.menus.recent
    recent.popup(user.window.pos())
    for key in Qt.Key.Key_Down, Qt.Key.Key_Return:
        QTest.keyClick(recent, key)
    user.wait()
    assert user.session.study.data.title == "patterns"
    assert not user.window.findChildren(QFileDialog)


def write_cracks(folder):
    """One class, whose name rules out that these are good parts."""
    images, _ = patterned(1)
    np.savez(folder, images=images, labels=["crack"] * len(images))
    return folder.with_suffix(".npz")


BAD_SOURCES = {
    "no pictures": lambda folder: folder.mkdir(),
    "two classes": write_cracks,
    "identical": lambda folder: write_folder(folder, np.zeros((4, 8, 8)), list("aabb")),
    "nan": lambda folder: np.savez(folder, images=np.full((4, 8, 8), np.nan), labels=list("aabb")),
}


@pytest.mark.parametrize("cause", BAD_SOURCES)
def test_bad_input_is_named_and_what_was_open_stays_open(user, folder, tmp_path, cause):
    page = user.open(folder)
    shown = page.match
    BAD_SOURCES[cause](tmp_path / "bad")
    user.open(next(tmp_path.glob("bad*")))
    assert user.window.banner.isVisible()
    assert cause in user.window.banner.text.text().lower()
    assert page.match is shown


def test_tiny_pictures_get_regions_that_fit(user, tmp_path):
    user.open(write_folder(tmp_path / "tiny", *patterned(shape=(4, 4))))
    assert user.session.study.data.shape == (4, 4)
    regions = user.session.current.ready.model.estimator.regions_
    assert 2 <= np.concatenate(regions)[:, 2:].max() <= 4


def test_one_class_can_be_opened_all_the_same(user, folder, tmp_path):
    user.open(folder)
    user.open(write_cracks(tmp_path / "lone"))
    user.click(user.window.banner.buttons[0])
    assert user.window.page is user.window.pages["Data"]
    assert "two classes" in user.go_to("Regions").message.text()


def test_a_bad_first_source_leaves_the_demo_and_the_message(user, tmp_path):
    page = user.open(tmp_path / "nowhere")
    assert page.is_revealed
    assert "nowhere" in user.window.banner.text.text()


def test_an_unreadable_file_is_named_and_the_rest_trains(user, folder):
    (folder / "class 00" / "broken.png").write_bytes(b"\x89PNG not really")
    assert user.open(folder).is_revealed
    assert "class 00/broken.png" in user.window.banner.text.text()


def test_training_can_be_cancelled_and_started_again(user, folder, monkeypatch):
    released, train = Event(), Study.train

    def held(*arguments):
        while not released.wait(0.001):
            checkpoint()
        return train(*arguments)

    monkeypatch.setattr(Study, "train", held)
    user.window.open(str(folder))
    user.wait_until(lambda: user.window.page and user.window.activity.isVisible())
    user.click(user.window.activity.cancel)
    page = user.window.page
    assert page.message.text() == "Cancelled."
    released.set()
    user.click(page.retry)
    assert page.is_revealed


def test_a_late_result_of_an_older_request_is_dropped(user):
    lane, started, released, results = user.session.jobs.lane(), Event(), Event(), []
    lane.replace("", lambda: started.set() or (released.wait() and "old"), results.append)
    started.wait()
    lane.replace("", lambda: "skipped", results.append)
    lane.replace("", lambda: "new", results.append)
    released.set()
    user.wait()
    assert results == ["new"]


@pytest.mark.parametrize(("pause", "patience", "runs"), [(600, 0.1, False), (0.01, 600, True)])
def test_workers_pause_for_the_window_but_not_for_ever(user, monkeypatch, pause, patience, runs):
    monkeypatch.setattr(jobs, "LONGEST_PAUSE", pause)
    ran = Event()
    with jobs.right_of_way():
        user.session.jobs.lane().replace("", ran.set, lambda _: None)
        assert ran.wait(patience) == runs
    assert ran.wait(60)


@pytest.mark.parametrize("fails", [False, True])
def test_quitting_waits_for_every_save_and_stays_if_one_fails(user, folder, fails):
    def save(name):
        released.wait()
        checkpoint()
        if fails:
            raise InputError("The disk is full.")
        return name

    user.open(folder)
    lane, released, saved = user.session.jobs.lane(saves=True), Event(), []
    for name in "first", "second":
        lane.replace("Saving", partial(save, name), saved.append)
    assert not user.window.close()
    released.set()
    user.wait()
    assert (saved, user.window.isVisible()) == (
        ([], True) if fails else (["first", "second"], False)
    )


def test_a_refused_edit_is_rolled_back(user, folder):
    user.open(folder)
    before = user.session.project
    user.session.edit("Paint", replace(before, mask=("#", "##")))
    user.wait()
    assert user.session.project == before
    assert not user.session.history.undo_text


def test_unsaved_work_is_asked_about_saved_and_opens_again(user, folder, tmp_path):
    user.open(folder)
    paint(user)
    mask = user.session.study.mask
    user.will_answer(Answer.Cancel)
    assert not user.window.close()
    user.will_answer(Answer.Cancel)
    user.open("demo:faces")
    assert user.session.study.data.title == "patterns"
    user.will_answer(Answer.Save, tmp_path / "work")
    user.open("demo:faces")
    assert user.session.study.mask is None
    user.open(tmp_path / "work.plp")
    np.testing.assert_array_equal(user.session.study.mask, mask)
    assert not user.window.isWindowModified()


def test_a_changed_file_is_reported_when_the_project_opens(user, folder, tmp_path):
    user.open(folder)
    user.will_answer(tmp_path / "work.plp")
    user.press(Qt.Key.Key_S, CONTROL)
    Image.new("L", (12, 16)).save(folder / "class 00" / "3.png")
    user.open(tmp_path / "work.plp")
    assert "class 00/3.png" in user.window.banner.text.text()


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_shows_a_dialog_and_loses_nothing(user, folder, monkeypatch):
    user.open(folder)
    paint(user)
    monkeypatch.setattr(sys, "excepthook", partial(show_unexpected, user.window))
    user.session.jobs.lane().replace("", lambda: 1 / 0, print)
    user.wait()
    dialog = user.window.findChild(QMessageBox)
    assert "ZeroDivisionError" in dialog.text()
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    assert user.session.study.mask.any()


def test_the_layout_is_remembered(user, folder):
    splitter = user.open(folder).findChild(QSplitter, "regions/sides")
    handle = splitter.handle(1)
    user.drag(
        handle, handle.rect().center(), handle.rect().center() * 0.5 + handle.rect().topRight() * 9
    )
    share = splitter.sizes()[0] / splitter.width()
    user.window.close()
    again = User(MainWindow())
    again.window.show()
    restored = again.open(folder).findChild(QSplitter, "regions/sides")
    again.window.resize(user.window.size())
    again.wait()
    assert restored.sizes()[0] / restored.width() == pytest.approx(share, abs=0.01)
    again.window.close()


def test_every_page_fits_1280_by_720_has_tooltips_and_keeps_names_as_text(user, tmp_path):
    images, labels = patterned(2, 9, noise=0.5)
    names = np.where(labels == labels[0], "_cost $5 & $6 " + "long " * 30, "<b>größer")
    np.savez(tmp_path / "<i>.npz", images=images, labels=names)
    user.open(tmp_path / "<i>.npz")
    for place, title in enumerate(PAGES):
        user.press(str(place + 1), CONTROL)
        page = user.window.page
        assert page is user.window.pages[title]
        if hasattr(page, "bar") and hasattr(page.bar, "unfold"):
            user.click(page.bar.unfold)
        needed = user.window.minimumSizeHint()
        assert needed.width() <= 1280
        assert needed.height() <= 720
        shown = [
            each for each in page.findChildren(QAbstractButton) if each.isVisible() and each.text()
        ]
        assert [each.text() for each in shown if not each.toolTip()] == []
    for label in user.window.findChildren(QLabel):
        assert "<" not in label.text() or label.textFormat() == Qt.TextFormat.PlainText


@pytest.mark.parametrize("title", PAGES)
def test_tab_reaches_every_control(user, folder, title):
    page, reached = user.open(folder, title), set()
    for _ in range(80):
        user.press(Qt.Key.Key_Tab)
        reached.add(QApplication.focusWidget())
    controls = [
        each
        for each in page.findChildren(QWidget)
        if isinstance(each, QPushButton | QComboBox | QSlider | QTabBar | Strip)
        and each.isVisible()
        and each.isEnabled()
        and not isinstance(each.parent(), Choice)  # one stop, and then the arrows
    ]
    assert controls
    assert [each.toolTip() for each in controls if each not in reached] == []


def test_the_dark_theme_reaches_the_charts(user, folder):
    page = user.open(folder)
    user.click_tab(page.tabs, "Selection")
    plot = page.detail.criterion.plot
    apply_theme("dark")
    user.wait()
    dark = plot.grab().toImage().pixelColor(1, 1).lightnessF()
    apply_theme("light")
    user.wait()
    assert dark < 0.3 < 0.9 < plot.grab().toImage().pixelColor(1, 1).lightnessF()
