from dataclasses import replace
from threading import Event

import pytest
from PyQt6.QtCore import Qt

from patchlens.core.progress import track
from patchlens.core.storage.models import save_model
from tests.viewer.window.user import CONTROL

pytestmark = pytest.mark.usefixtures("few_stops")


def exported(user, path):
    user.will_answer(path)
    user.press(Qt.Key.Key_R, CONTROL)
    return path.read_text("utf-8")


def test_the_report_is_of_the_current_model_with_the_comparison_that_still_holds(
    user, folder, tmp_path
):
    user.open(folder, "Compare")
    page = user.go_to("Smoothing")
    user.press(Qt.Key.Key_End, on=page.control.slider)
    html = exported(user, tmp_path / "one.html")
    assert "<title>patterns: SVM on grey pixels, γ = 1000</title>" in html
    assert html.count("This section shows another model") == 1
    assert 'id="comparison"' in html
    project = replace(user.session.project, excluded=frozenset({"class 00/0.png"}))
    user.session.edit("Exclude", project)
    user.wait()
    assert 'id="comparison"' not in exported(user, tmp_path / "two.html")


def test_an_opened_model_is_reported_without_the_pictures_that_are_open(user, folder, tmp_path):
    user.open(folder)
    save_model(user.session.current.ready.model, tmp_path / "m.plm")
    user.open(tmp_path / "m.plm")
    html = exported(user, tmp_path / "model.html")
    assert 'id="prototypes"' in html
    assert ".png" not in html


def test_the_status_bar_names_the_file_being_written_before_later_work(user):
    jobs, started, release = user.session.jobs, Event(), Event()

    def work():
        for _ in track(range(3), "Smoothing"):
            started.set()
            release.wait()

    jobs.lane(saves=True).replace("Writing the report", work, lambda _: None)
    started.wait()
    jobs.lane().replace("Matching", release.wait, lambda _: None)
    shown = jobs.progress
    release.set()
    user.wait()
    assert (shown.stage, shown.total) == ("Writing the report", 3)
