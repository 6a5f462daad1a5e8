import shutil

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, Qt, QTimer
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QMessageBox

from patchlens.core.data.loading import load_dataset
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import save_project
from tests.photos import contents
from tests.pictures import patterned
from tests.viewer.window.user import CONTROL, PLAIN

Key, SHIFT = Qt.Key, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def page(user, folder):
    user.window.show_page("Data")
    return user.open(folder)


def click_tile(user, page, place, modifier=PLAIN):
    user.click(page.grid.canvas, page.grid.rect_of(place).center(), modifier)


def choose(user, box, start):
    """Pick from a drop-down list with the arrow keys."""
    user.press(Key.Key_Home, on=box)
    for _ in range(box.count()):
        if box.currentText().startswith(start):
            return
        user.press(Key.Key_Down, on=box)
    pytest.fail(f"{start} is not offered")


def test_the_page_tells_of_classes_groups_split_copies_and_skipped_files(user, folder):
    shutil.copy(folder / "class 00/3.png", folder / "class 01/<b>copy.png")
    (folder / "class 02/broken.png").write_bytes(b"no picture")
    page = user.open(folder, "Data")
    assert (
        page.classes.model.index(1).data().startswith("class 01 · key 2\n19 pictures in 19 groups")
    )
    text = page.facts.text.toPlainText()
    for fact in (
        "54 groups from near copies",
        "blocks in file order",
        "<b>copy.png",
        "folders' names",
    ):
        assert fact in text
    user.click_tab(page.facts.tabs, "Skipped (1)")
    assert "class 02/broken.png\nin no picture format" in page.facts.text.toPlainText()
    choose(user, page.pictures.state_filter, "Copies with different labels (2)")
    assert page.grid.keys.tolist() == [3, 36]
    click_tile(user, page, 1)
    user.press(Key.Key_X)
    assert not len(page.grid.keys)


def test_filters_combine(user, with_own_split):
    page = user.open(with_own_split(), "Data")
    labels = user.session.study.labels
    choose(user, page.pictures.state_filter, "Held out")
    choose(user, page.pictures.class_filter, "class 01")
    assert page.grid.keys.tolist() == [
        row for row in user.session.study.split.test if labels[row] == "class 01"
    ]
    user.press(Key.Key_End, on=page.classes.list)
    user.press(Key.Key_Return)
    assert page.grid.keys.tolist() == np.flatnonzero(labels == "class 02").tolist()


def test_the_selection_is_shared_with_the_other_pages(user, page):
    click_tile(user, page, 4)
    assert user.session.selection == 4
    assert np.array_equal(page.picture_view.panel.values, user.session.study.data.images[4])
    user.window.resize(900, 450)
    user.session.select(53)
    assert page.grid.selected.tolist() == [53]
    assert page.grid.canvas.rect().contains(page.grid.rect_of(53))


def test_several_pictures_are_selected_by_mouse_and_by_keyboard(user, page):
    grid = page.grid
    click_tile(user, page, 1)
    click_tile(user, page, 3, SHIFT)
    click_tile(user, page, 9, CONTROL)
    click_tile(user, page, 2, CONTROL)
    assert grid.selected.tolist() == [1, 3, 9]
    user.drag(grid.canvas, grid.rect_of(10).center(), grid.rect_of(12).center())
    assert grid.selected.tolist() == [10, 11, 12]
    for key, held in (Key.Key_Home, PLAIN), (Key.Key_Right, SHIFT), (Key.Key_End, CONTROL):
        user.press(key, held)
    user.press(Key.Key_Space)
    assert grid.selected.tolist() == [0, 1, 53]
    user.press(Key.Key_A, CONTROL)
    assert page.pictures.count.text() == "54 of 54 pictures selected"


def test_labels_and_exclusions_are_undone_and_leave_the_files_alone(user, page, folder):
    before, pictures = contents(folder), page.pictures
    user.drag(page.grid.canvas, page.grid.rect_of(0).center(), page.grid.rect_of(2).center())
    user.press(Key.Key_Return)
    user.type(pictures.label, "_cost $5 & $6")
    assert user.session.study.labels[:4].tolist() == ["_cost $5 & $6"] * 3 + ["class 00"]
    assert page.grid.hasFocus()
    assert page.classes.model.index(0).data().startswith("_cost $5 & $6 · key 4\n3 pictures")
    user.click(pictures.exclude)
    assert user.session.study.data.labels[:3].tolist() == [""] * 3
    assert "Excluded: 3" in page.status
    click_tile(user, page, 1)
    user.click(pictures.include)
    assert user.session.project.excluded == {"class 00/0.png", "class 00/2.png"}
    user.click(pictures.unlabel)
    assert page.grid.panel_of(1).caption == "–"
    for _ in range(4):
        user.undo()
    assert not user.session.project.has_handwork
    assert contents(folder) == before


def test_a_known_label_is_completed(user, page):
    page.pictures.label.setFocus()
    QTest.keyClicks(page.pictures.label, "CL")
    for key in Key.Key_Down, Key.Key_Down, Key.Key_Down, Key.Key_Return:
        QTest.keyClick(QApplication.activePopupWidget(), key)
    user.wait()
    assert user.session.project.labels == {"class 00/0.png": "class 02"}


def test_an_unlabelled_folder_is_labelled_by_keys_faster_than_they_are_applied(user, folder):
    page = user.open(folder / "class 00")
    choose(user, page.pictures.state_filter, "Unlabelled (18)")
    user.press(Key.Key_Home, on=page.grid)
    for label in "cat", "dog":
        user.press(Key.Key_Return)
        user.type(page.pictures.label, label)
    QTest.keyClicks(page.grid, "2112")
    user.wait()
    assert user.session.study.labels[:7].tolist() == ["cat", "dog", "dog", "cat", "cat", "dog", ""]
    assert page.grid.keys[0] == page.grid.current == 6


def test_a_digit_keeps_its_class_when_a_new_one_sorts_before_it(user, folder):
    page = user.open(folder, "Data")
    user.type(page.pictures.label, "a new class")
    user.press("1", on=page.grid)
    assert user.session.study.labels[0] == "class 00"
    assert page.pictures.keys.text().endswith("4: a new class")


def test_a_class_that_is_called_by_a_digit_has_that_key(user, tmp_path):
    images, _ = patterned(2, 4, noise=0.9)
    np.savez(tmp_path / "set.npz", images=images, labels=[10, 10, 0, 0, 1, 1, 9, 9])
    page = user.open(tmp_path / "set.npz", "Data")
    QTest.keyClicks(page.grid, "0129u")
    user.wait()
    assert user.session.study.labels[:5].tolist() == ["0", "1", "10", "9", ""]


def test_a_class_takes_part_while_it_is_ticked(user, page):
    view = page.classes.list
    tile = view.visualRect(page.classes.model.index(1))
    user.click(view.viewport(), QPoint(tile.left() + 9, tile.center().y()))
    assert user.session.study.data.classes.tolist() == ["class 00", "class 02"]
    assert page.classes.model.index(1).data().endswith("18 pictures in 18 groups\ntakes no part")
    user.click(page.classes.none)
    user.press(Key.Key_End, on=view)
    user.press(Key.Key_Space)
    assert user.session.study.data.classes.tolist() == ["class 02"]
    user.click(page.classes.all)
    assert len(user.session.study.data.classes) == 3


def test_the_working_size_is_shown_and_changed(user, page):
    height = page.bar.working_size.editors["height"]
    assert not height.isVisible()
    user.click(page.bar.unfold)
    click_tile(user, page, 5)
    user.type(height, "8")
    assert page.picture_view.panel.pixels.shape == (8, 12, 3)
    assert page.grid.selected.tolist() == [5]
    user.click(page.bar.usual)
    assert height.value() == user.session.study.data.shape[0] == 16


def test_groups_are_overruled_where_the_source_allows_it(user, page):
    box = page.bar.groups.editors["groups_from"]
    user.click(page.bar.unfold)
    user.press(Key.Key_End, on=box)
    assert "each picture counts as independent" in page.facts.text.toPlainText()
    user.press(Key.Key_T, on=box)
    assert "has no groups in a table" in user.window.banner.text.text()
    assert box.currentText() == "none"
    assert page.grid.isEnabled()


def test_a_new_seed_replaces_a_saved_split(user, page, tmp_path):
    held_out = frozenset(user.session.study.data.names[::3].tolist())
    save_project(Project(user.session.project.source, held_out=held_out), tmp_path / "saved.plp")
    user.open(tmp_path / "saved.plp")
    before = user.session.study.split.test
    user.click(page.bar.unfold)
    user.click(page.bar.new_split)
    assert not user.session.project.held_out
    assert not np.array_equal(user.session.study.split.test, before)
    user.window.document.save()
    user.open("demo:parts")
    assert page.bar.new_split.isHidden()


def test_a_label_never_moves_to_a_picture_of_another_array(user, tmp_path):
    images, labels = patterned(2, 6, noise=0.9)
    np.savez(tmp_path / "set.npz", images=images, others=images[::-1], labels=labels)
    page = user.open(tmp_path / "set.npz", "Data")
    user.press(Key.Key_2, on=page.grid)
    user.click(page.bar.unfold)
    editor = page.bar.options["picture_array"].editors["picture_array"]
    editor.setFocus()
    editor.selectAll()
    QTest.keyClicks(editor, "others")
    QTest.keyClick(editor, Key.Key_Return)
    assert not page.grid.isEnabled()
    user.wait()
    assert user.session.project.reading.picture_array == "others"
    assert not user.session.project.labels
    assert "dropped" in user.window.banner.text.text()
    user.session.undo()
    assert user.session.project.labels == {"0": "class 01"}


def test_labels_are_exported(user, page, tmp_path):
    user.press(Key.Key_3, on=page.grid)
    user.will_answer(tmp_path / "new")
    user.click(page.bar.export)
    assert load_dataset(tmp_path / "new.csv").labels[:2].tolist() == ["class 02", "class 00"]
    assert "54 pictures" in user.window.banner.text.text()


def test_a_table_is_not_overwritten_unasked(user, page, tmp_path):
    table, questions, timer = tmp_path / "mine.csv", [], QTimer()
    table.write_text("my own")

    def decline():
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, QMessageBox):
            questions.append(dialog.text())
            dialog.button(QMessageBox.StandardButton.No).click()
        elif dialog and questions:
            dialog.reject()

    timer.timeout.connect(decline)
    timer.start(5)
    user.will_answer(tmp_path / "mine")
    user.click(page.bar.export)
    timer.stop()
    assert "mine.csv" in questions[0]
    assert table.read_text() == "my own"


def test_the_figure_of_the_classes_is_offered(page):
    (offer,) = page.offers()
    assert (offer.kind, offer.result) == ("classes", page.overview)
