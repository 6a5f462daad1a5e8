"""The keys of the Data page's grid."""

import pytest
from PyQt6.QtCore import Qt


@pytest.mark.parametrize("key", [Qt.Key.Key_Delete, Qt.Key.Key_Backspace])
def test_either_delete_key_excludes(user, folder, key):
    page = user.open(folder, "Data")
    user.click_tile(page.grid, 2)
    user.press(key, on=page.grid)
    assert user.session.project.excluded == {user.session.study.data.names[2]}
