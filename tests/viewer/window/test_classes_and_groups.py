"""Renaming and merging classes, and setting groups by hand, on the Data page."""

import numpy as np
import pytest
from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QInputDialog

from patchlens.core.data.loading import load_dataset
from patchlens.core.study.project_files import load_project
from patchlens.core.study.study import open_study
from tests.viewer.window.user import CONTROL


@pytest.fixture
def page(user, folder):
    user.window.show_page("Data")
    return user.open(folder)


def will_enter(user, text):
    """Type into the next input dialog, which in a list picks the entry that starts so."""
    dialog = QApplication.activeModalWidget()
    if not isinstance(dialog, QInputDialog):
        QTimer.singleShot(5, lambda: will_enter(user, text))
        return
    QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Backspace)
    QTest.keyClicks(dialog.focusWidget(), text)
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    QTimer.singleShot(0, user.window.activateWindow)


def edit_class(user, page, name, button, text):
    classes = page.classes
    index = classes.model.index([each.name for each in classes.model.classes].index(name))
    user.click(classes.list.viewport(), classes.list.visualRect(index).center())
    will_enter(user, text)
    user.click(button)


def saved_and_exported(user, page, folder):
    user.will_answer(folder / "work.plp")
    assert user.window.document.save()
    user.will_answer(folder / "labels.csv")
    user.click(page.bar.export)
    return open_study(load_project(folder / "work.plp")).data, load_dataset(folder / "labels.csv")


def test_classes_are_renamed_and_merged_saved_exported_and_undone(user, page, tmp_path):
    assert not page.classes.rename.isEnabled()
    user.click_tile(page.grid, 53)
    user.type(page.pictures.label, "class 00")
    edit_class(user, page, "class 00", page.classes.rename, "<b>zebra & co")
    edit_class(user, page, "class 01", page.classes.merge, "<b>")
    labels = ["<b>zebra & co"] * 36 + ["class 02"] * 17 + ["<b>zebra & co"]
    for data in user.session.study.data, *saved_and_exported(user, page, tmp_path):
        assert data.labels.tolist() == labels
    user.session.undo()
    user.wait()
    assert user.session.study.data.classes.tolist() == ["<b>zebra & co", "class 01", "class 02"]


def test_pictures_grouped_by_hand_stay_on_one_side(user, page, tmp_path):
    found, rows = user.session.study.data.groups, [0, 12, 53]
    for row in rows:
        user.click_tile(page.grid, row, CONTROL if row != rows[0] else Qt.KeyboardModifier(0))
    will_enter(user, "Ann")
    user.press(Qt.Key.Key_G, on=page.grid)
    assert {np.isin(rows, fold.test).sum() for fold in user.session.study.split.folds} == {0, 3}
    for data in user.session.study.data, *saved_and_exported(user, page, tmp_path):
        assert np.flatnonzero(data.groups == data.groups[rows[0]]).tolist() == sorted(rows)
    will_enter(user, "")
    user.click(page.pictures.group)
    assert user.session.study.data.groups.tolist() == found.tolist()
    user.session.undo()
    user.wait()
    assert set(user.session.study.data.groups[rows]) == {"Ann"}
