"""A person's work outlasts other windows, moved pictures and crashes."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QLabel

from patchlens.core.study.project import Project
from patchlens.core.study.project_files import load_project
from patchlens.viewer.window import app
from patchlens.viewer.window.export.dialog import ExportDialog
from patchlens.viewer.window.main_window import MainWindow
from patchlens.viewer.window.recovery import RecoveryFile, Work, recovery_folder
from patchlens.viewer.window.widgets.file_dialogs import Answer
from tests.core.storage.examples import SAMPLES
from tests.photos import tag
from tests.viewer.window.user import CONTROL, User

pytestmark = pytest.mark.usefixtures("few_stops")

FIRST, SECOND = "class 00/1.png", "class 00/2.png"
DEMO = "demo:faces"


def label(user, name, text):
    user.window.activateWindow()
    page = user.go_to("Data")
    user.click_tile(page.grid, user.session.study.row_of(name))
    user.type(page.pictures.label, text)


def label_of(user, name):
    return user.session.study.labels[user.session.study.row_of(name)]


def save(user, *answers):
    user.window.activateWindow()
    QTest.qWaitForWindowActive(user.window)
    user.will_answer(*answers)
    user.press(Qt.Key.Key_S, CONTROL)


def take_offer(user, start):
    (offer,) = [each for each in user.window.banner.buttons if each.text().startswith(start)]
    user.click(offer)


@pytest.fixture
def start(settings):
    """Start another window on a demo, and give these answers to its first questions."""
    users = []

    def started(*answers):
        window = MainWindow()
        window.show_page("Data")
        users.append(other := User(window))
        other.will_answer(*answers)
        window.show()
        QApplication.processEvents()
        app.open_first(window, DEMO)
        other.wait()
        return other

    yield started
    for each in users:
        each.leave()


@pytest.fixture
def project(user, folder, tmp_path):
    """A saved project with one label of its own, open in the window."""
    user.window.show_page("Data")
    user.open(folder)
    label(user, FIRST, "mine")
    save(user, tmp_path / "work.plp")
    return tmp_path / "work.plp"


def test_a_second_window_asks_before_it_overwrites_the_first(user, project, start):
    (second := start()).open(project)
    label(user, SECOND, "first window")
    save(user)
    label(second, SECOND, "second window")
    save(second, Answer.Cancel)
    assert second.window.isWindowModified()
    save(second, Answer.Save, copy := project.with_name("copy.plp"))
    assert load_project(project).labels[SECOND] == "first window"
    assert load_project(copy).labels[SECOND] == "second window"


def test_overwriting_is_asked_about_once_and_also_on_quitting(user, project):
    project.write_bytes(b"changed by another program")
    label(user, SECOND, "later")
    user.will_answer(Answer.Save, Answer.Cancel)
    assert not user.window.close()
    save(user, Answer.Discard)
    label(user, SECOND, "latest")
    save(user)
    assert load_project(project).labels == {FIRST: "mine", SECOND: "latest"}


def test_a_label_follows_its_picture(user, folder, project):
    tag(folder / FIRST)
    (folder / FIRST).rename(folder / "class 01/new.png")
    user.open(project)
    assert label_of(user, "class 01/new.png") == "mine"
    assert "moved or renamed: 'class 01/new.png'" in user.window.banner.text.text()


def test_the_label_of_a_retouched_picture_is_kept_and_offered(user, folder, project):
    Image.open(folder / FIRST).rotate(180).save(folder / FIRST)
    user.open(project)
    save(user)
    user.open(project)
    assert label_of(user, FIRST) == "class 00"
    take_offer(user, "Apply the edits")
    assert label_of(user, FIRST) == "mine"


@pytest.mark.parametrize("kind", ["folder", "file"])
def test_a_moved_source_is_relinked(user, folder, project, tmp_path, kind):
    moved = folder.rename(tmp_path / "elsewhere")
    if kind == "file":
        moved = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "elsewhere")
    user.open(project)
    assert f"no longer at {folder}" in user.window.banner.text.text()
    user.will_answer(moved)
    take_offer(user, f"Locate the {kind}")
    assert user.window.isWindowModified()
    save(user)
    again = load_project(project)
    name = f"elsewhere/{FIRST}" if kind == "file" else FIRST
    assert (again.source, again.labels) == (str(moved), {name: "mine"})


def export_figure(user):
    user.window.export()
    user.wait()
    (dialog := user.window.findChild(ExportDialog)).save()
    user.wait()
    return " ".join(each.text() for each in dialog.findChildren(QLabel))


def on_predict(user, act):
    page = user.go_to("Predict")
    home = Path(user.session.project.source).parent
    user.drop(home / "new", shutil.copy(SAMPLES / "0.2.1/svm.plm", home))
    act(page)


SAVES = {
    "project": lambda user: user.window.document.save_as(),
    "labels": lambda user: user.click(user.window.page.bar.export),
    "figure": export_figure,
    "model": lambda user: on_predict(user, lambda _: user.window.header.save()),
    "decisions": lambda user: on_predict(user, lambda page: page.decisions.export()),
}


@pytest.mark.parametrize(
    ("what", "place"),
    [*((what, "patterns") for what in SAVES), ("model", "new"), ("decisions", "new")],
)
def test_no_dialog_saves_over_a_picture(user, folder, what, place):
    picture = shutil.copytree(folder, folder.with_name("new")).with_name(place) / SECOND
    before = picture.read_bytes()
    user.open(folder, "Data")
    user.will_answer(picture, Answer.Yes)
    said = SAVES[what](user)
    user.wait()
    assert "part of the input" in (said or user.window.banner.text.text())
    assert picture.read_bytes() == before


def label_and_crash(settings, source):
    """Run in a process of its own, which is killed."""
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings)
    app.set_up(application := QApplication([]))
    user = User(MainWindow())
    user.window.show_page("Data")
    user.window.show()
    user.open(source)
    label(user, SECOND, "unsaved")
    os.kill(application.applicationPid(), signal.SIGKILL)


def crash(source):
    code = "import sys, tests.viewer.window.test_document as t; t.label_and_crash(*sys.argv[1:])"
    command = [sys.executable, "-c", code, recovery_folder().parents[1], source]
    assert subprocess.run(command, cwd=Path(__file__).parents[3]).returncode == -signal.SIGKILL


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_labels_survive_a_crash_until_they_are_saved(user, folder, project, start):
    crash(project)
    (folder / SECOND).rename(folder / "class 00/renamed.png")
    assert start(Answer.Cancel).session.project.source == DEMO
    restored = start(Answer.Yes)
    assert (label_of(restored, FIRST), label_of(restored, "class 00/renamed.png")) == (
        "mine",
        "unsaved",
    )
    assert restored.window.isWindowModified()
    assert len(list(recovery_folder().glob("*.recovery"))) == 1
    save(restored)
    assert load_project(project).labels["class 00/renamed.png"] == "unsaved"
    assert not list(recovery_folder().iterdir())


def test_work_that_is_not_restored_is_offered_by_the_next_window(folder, start, monkeypatch):
    for label in "ab":
        copy = RecoveryFile(recovery_folder() / f"{label}.recovery")
        copy.write(Work(Project(str(folder), labels={FIRST: label})))
        copy.unlock()
    kept, lock = [], RecoveryFile.lock  # as they are kept until the garbage collector runs
    monkeypatch.setattr(RecoveryFile, "lock", lambda file: kept.append(file) or lock(file))
    assert start(Answer.Cancel, Answer.Cancel).session.project.source == DEMO
    assert {label_of(start(Answer.Yes), FIRST) for _ in "ab"} == {"a", "b"}


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_recovered_work_can_be_discarded(folder, start):
    crash(folder)
    assert list(recovery_folder().iterdir())
    start(Answer.Discard)
    assert not list(recovery_folder().iterdir())


def test_a_running_window_is_no_crash_and_quitting_leaves_no_copy(user, project, start):
    label(user, SECOND, "unsaved")
    assert start().session.project.source == DEMO  # a question would block
    assert len(list(recovery_folder().glob("*.recovery"))) == 1
    user.will_answer(Answer.Discard)
    assert user.window.close()
    assert not list(recovery_folder().iterdir())
