"""For the long run: PATCHLENS_ACTIONS=5000 ./run test -n0 -sk random_actions"""

import gc
import os
import threading

import numpy as np
import pytest
from PyQt6.QtWidgets import QApplication

from patchlens.core.study.study import Study
from tests.pictures import patterned, write_folder
from tests.viewer.window.monkey import Monkey

ACTIONS = int(os.environ.get("PATCHLENS_ACTIONS", 300))


def assert_nothing_stale(user):
    study, pages, page = user.session.study, user.window.pages, user.window.page
    assert study.project == user.session.project
    if not page.is_revealed:
        assert page.message.text() != "Working…"
    elif page is pages.get("Regions"):
        regions, prototype = page.focus.matches.regions, page.focus.matches.prototype
        assert page.inputs(regions.study) == page.inputs(study)
        picture = study.data.images[regions.prototype_rows[prototype]]
        np.testing.assert_array_equal(page.prototype_view.panel.values, picture)
        assert user.session.selection in (None, page.focus.row)
    elif page is pages.get("Smoothing") and not page.control.play.isChecked():
        shown = page.sweep.study
        assert (shown.loaded, shown.project.mask) == (study.loaded, study.project.mask)
        assert shown.project.conditions == study.project.conditions
        assert page.discriminant.panel.caption == f"γ = {page.control.wanted:g}"


def live_objects():
    gc.collect()
    return len(gc.get_objects()), sum(isinstance(each, Study) for each in gc.get_objects())


@pytest.mark.timeout(180 + ACTIONS)
def test_random_actions_leave_no_error_stale_picture_thread_or_garbage(user, folder, tmp_path):
    other = write_folder(tmp_path / "other", *patterned(2, 7, shape=(10, 20), noise=0.4))
    lone = write_folder(tmp_path / "lone", *patterned(1, 4))
    threads = threading.active_count()
    user.open(folder)
    sources = [folder, other, lone, tmp_path / "missing"]
    monkey = Monkey(user, sources, tmp_path, int(os.environ.get("PATCHLENS_SEED", 0)))
    for count in range(1, ACTIONS + 1):
        monkey.act()
        if count % 20 == 0:
            monkey.wait()
            assert_nothing_stale(user)
        if count % (ACTIONS // 5) == 0:
            objects, studies = live_objects()
            print(f"{count} actions: {objects} objects, {len(QApplication.allWidgets())} widgets")
            assert studies < 20
    if dialog := monkey.dialog():
        monkey.wait()
        dialog.close()
    user.window.open("demo:clothes")
    user.wait_until(lambda: True)
    while not user.window.close():
        user.wait_until(lambda: True)
    monkey.answering.stop()
    assert threading.active_count() == threads
