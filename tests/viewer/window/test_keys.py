"""The keys of the Data page's grid."""

import pytest
from PyQt6.QtCore import Qt

from tests.viewer.window.user import CONTROL


@pytest.mark.parametrize("key", [Qt.Key.Key_Delete, Qt.Key.Key_Backspace])
def test_either_delete_key_excludes(user, folder, key):
    page = user.open(folder, "Data")
    user.click_tile(page.grid, 2)
    user.press(key, on=page.grid)
    assert user.session.project.excluded == {user.session.study.data.names[2]}


def test_digits_mean_the_same_classes_after_the_project_is_reopened(user, folder, tmp_path):
    page = user.open(folder, "Data")
    user.click_tile(page.grid, 0)
    user.type(page.pictures.label, "a new class")  # which sorts before the others
    user.will_answer(tmp_path / "p.plp")
    user.press(Qt.Key.Key_S, CONTROL)
    user.open("demo:parts")
    user.open(tmp_path / "p.plp", "Data")
    user.click_tile(page.grid, 40)
    user.press("4", on=page.grid)
    user.press("1", on=page.grid)
    assert user.session.study.labels[40:42].tolist() == ["a new class", "class 00"]
