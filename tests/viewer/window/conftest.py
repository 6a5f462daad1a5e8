"""A real window, driven by real mouse and key events."""

import threading

import numpy as np
import pytest
from PyQt6.QtCore import QSettings
from PyQt6.QtTest import QTest

from patchlens.core.results.sweep import LANDMARKS, Sweeper
from patchlens.viewer.window import gamma_solver
from patchlens.viewer.window.advice import LOOKS_AHEAD
from patchlens.viewer.window.app import set_up
from patchlens.viewer.window.main_window import MainWindow
from tests.pictures import patterned, write_folder
from tests.viewer.window.user import User


@pytest.fixture(scope="session")
def app(qapp):
    set_up(qapp)
    return qapp


@pytest.fixture
def settings(app, qtbot, tmp_path, monkeypatch):
    """Each test has remembered settings of its own."""
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "ini"))
    QSettings().setValue(LOOKS_AHEAD, False)  # it would train a second model in every test
    monkeypatch.setattr(gamma_solver, "REST", 0)  # or each move of the slider would be sat out


@pytest.fixture
def few_stops(monkeypatch):
    """Unasked, only the landmarks of γ are solved. All 64 stops take longer than most tests."""
    monkeypatch.setattr(Sweeper.__init__, "__defaults__", (LANDMARKS,))


@pytest.fixture
def user(settings):
    """A person at a window in which nothing is open yet."""
    window = MainWindow()
    window.show()
    window.activateWindow()
    QTest.qWaitForWindowActive(window)
    yield (person := User(window))
    person.leave()
    assert not [each for each in threading.enumerate() if each.name.startswith("patchlens")]


@pytest.fixture
def with_own_split(tmp_path):
    """Writes three classes of 18 pictures, of which the source sets 6 aside for the test."""

    def write(noise=0.9):
        images, labels = patterned(3, 18, noise=noise)
        is_test = np.arange(54) % 18 >= 12
        for part, rows in ("train", ~is_test), ("test", is_test):
            write_folder(tmp_path / "parts" / part, images[rows], labels[rows])
        return tmp_path / "parts"

    return write


@pytest.fixture
def folder(tmp_path):
    """Three classes of 18 pictures of 16×12, noisy enough for some mistakes."""
    return write_folder(tmp_path / "patterns", *patterned(3, 18, noise=0.9))
