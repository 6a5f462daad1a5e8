import numpy as np
import pytest
from PyQt6.QtCore import QPoint

from patchlens.core.data.options import Reading
from patchlens.core.settings import declared
from patchlens.viewer.window.data.review import Review
from tests.core.data.annotated import FORMATS
from tests.pictures import patterned

SCENES = {
    f"{day}/{n}.png": [("cat", 1, 2, 12, 12), ("no", 20, 3, 12, 12)]
    for day in ("mon", "tue", "wed")
    for n in range(3)
}


@pytest.fixture
def review(user, tmp_path):
    FORMATS["labelme"](tmp_path / "set", SCENES)
    user.open(tmp_path / "set")
    return user.window.findChild(Review)


def tick(user, view, item):
    rect = view.visualItemRect(item)
    user.click(view.viewport(), QPoint(rect.left() + 9, rect.center().y()))


def classes_in(review):
    return [review.classes.item(n).text().split("\n") for n in range(review.classes.count())]


def test_a_folder_per_class_opens_at_once(user, folder):
    user.open(folder)
    assert user.session.is_open
    assert user.window.findChild(Review) is None


def test_nothing_opens_until_the_reading_is_accepted(user, review):
    assert not user.session.is_open
    assert classes_in(review) == [["cat", "9 pictures"], ["no", "9 pictures"]]
    user.click(review.use)
    assert user.session.study.data.classes.tolist() == ["cat", "no"]


def test_another_reading_is_one_click_away_and_one_back(user, review):
    for expected in (["mon", "tue", "wed"], ["cat", "no"], ["mon", "tue", "wed"]):
        tick(user, review.readings, review.readings.item(0))
        assert [name for name, _ in classes_in(review)] == expected
    user.click(review.use)
    assert len(user.session.study.data) == 9


def test_a_folder_can_be_unticked(user, review):
    for name in ("mon", "tue", "mon"):
        tick(user, review.folders, review.folders.items[name])
    assert review.heading.text() == "12 pictures in 2 classes"
    user.click(review.use)
    assert {name[:3] for name in user.session.study.data.names} == {"mon", "wed"}


def test_a_reading_that_fails_says_why_and_cannot_be_used(user, review):
    user.type(review.patterns.editors["include"], "*.gif")
    assert "leave no picture" in review.facts.toPlainText()
    assert not review.use.isEnabled()


def test_cancelling_leaves_a_demo_in_an_empty_window(user, review):
    user.click(review.cancel)
    assert user.session.project.source.startswith("demo:")


def test_a_question_shows_each_answer(user, tmp_path):
    images, labels = patterned(2, 6)
    np.savez(tmp_path / "two.npz", first=images, second=images[:, :8], labels=labels)
    user.open(tmp_path / "two.npz")
    review = user.window.findChild(Review)
    assert "More than one array" in review.message.text()
    tick(user, review.readings, review.readings.item(1))
    user.click(review.use)
    assert user.session.study.data.shape == (8, 12)


def shown_options(bar):
    return {name for name, form in bar.options.items() if form.isVisible()}


def test_an_array_file_has_the_options_of_arrays(user, tmp_path):
    images, labels = patterned(2, 6)
    np.savez(tmp_path / "set.npz", images=images.astype("f4"), labels=labels)
    bar = user.open(tmp_path / "set.npz", "Data").bar
    user.click(bar.unfold)
    assert shown_options(bar) >= {"picture_array", "pixel_order", "value_range"}
    assert not shown_options(bar) & {"table", "annotations", "crop", "include", "encoding"}


def test_the_reading_can_be_changed_later_and_undone(user, folder):
    bar = user.open(folder, "Data").bar
    user.click(bar.unfold)
    assert {"groups_from", *bar.options} == set(declared(Reading))
    assert shown_options(bar) == {"labels_from", "include", "exclude"}
    user.click(bar.review)
    review = user.window.findChild(Review)
    tick(user, review.folders, review.folders.items["class 01"])
    user.click(review.use)
    assert user.session.study.data.classes.tolist() == ["class 00", "class 02"]
    user.session.undo()
    user.wait()
    assert len(user.session.study.data.classes) == 3
