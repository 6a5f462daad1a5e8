"""For the long run: PATCHLENS_ACTIONS=5000 PATCHLENS_SEED=1 ./run test -n0 -sk random_actions"""

import gc
import os

import numpy as np
import pytest
from PyQt6.QtCore import QSettings
from PyQt6.QtWidgets import QApplication

from patchlens.core import SmoothSVM, save_model
from patchlens.core.study.study import Study
from patchlens.viewer.window import jobs
from patchlens.viewer.window.main_window import MainWindow
from tests.pictures import patterned, write_folder
from tests.viewer.window.monkey import HeldThread, Monkey

ACTIONS = int(os.environ.get("PATCHLENS_ACTIONS", 350))
SEED = int(os.environ.get("PATCHLENS_SEED", 0))


def assert_nothing_stale(window):
    study, pages, page = window.session.study, window.pages, window.page
    assert study.project == window.session.project
    current = window.session.current
    assert not current.is_busy
    if (shown := current.assessment) and shown.study:
        assert (shown.study.data.labels == study.data.labels).all()
        assert (shown.study.loaded, shown.study.project.mask) == (study.loaded, study.project.mask)
        assert not current.is_following or shown.method in (current.method, "svm")
    if not page.is_revealed:
        assert page.message.text() not in ("Working…", "Training…", "")
    elif page is pages.get("Regions"):
        assert page.match.regions.assessment is shown
        picture = page.regions.estimator.prototypes_[page.match.prototype]
        np.testing.assert_array_equal(page.prototype_view.panel.values, picture)
        if shown.study:
            assert window.session.selection in (None, page.match.verdict.example.row)
    elif page is pages.get("Smoothing"):
        assert page.frame.assessment is shown
        if page.bar.is_own:
            assert shown.study.project.conditions == study.project.conditions
            assert page.discriminant.panel.caption == f"γ = {current.solver.gamma:g}"
    elif page is pages.get("Predict") and page.decisions.predictions is not None:
        assert page.decisions.predictions.model is shown.model


def live_objects():
    gc.collect()
    return len(gc.get_objects()), sum(isinstance(each, Study) for each in gc.get_objects())


@pytest.fixture
def new_monkey(settings, folder, tmp_path, monkeypatch):
    """Makes a monkey at a fresh window, with `folder` open."""
    monkeypatch.setattr(jobs, "ThreadPoolExecutor", HeldThread)
    other = write_folder(tmp_path / "other", *patterned(2, 7, shape=(10, 20), noise=0.4))
    lone = write_folder(tmp_path / "lone", *patterned(1, 4))
    save_model(SmoothSVM().fit(*patterned()), tmp_path / "m.plm")
    sources, made = [folder, other, lone, tmp_path / "missing", tmp_path / "m.plm"], []

    def make(seed):
        for earlier in made:
            earlier.leave()
        QSettings().clear()
        (scratch := tmp_path / f"scratch{len(made)}").mkdir()
        made.append(monkey := Monkey(MainWindow(), sources, scratch, seed))
        monkey.window.show()
        monkey.window.open(str(folder))
        monkey.wait()
        return monkey

    yield make
    for each in made:
        each.leave()
        each.window.deleteLater()


@pytest.mark.timeout(180 + ACTIONS)
def test_random_actions_leave_no_error_stale_picture_or_garbage(new_monkey):
    monkey = new_monkey(SEED)
    for count in range(1, ACTIONS + 1):
        monkey.act()
        if count % 25 == 0:
            monkey.wait()
            assert_nothing_stale(monkey.window)
        if count % (ACTIONS // 5) == 0:
            objects, studies = live_objects()
            print(f"{count} actions: {objects} objects, {len(QApplication.allWidgets())} widgets")
            assert studies < 30


@pytest.mark.usefixtures("few_stops")
def test_a_seed_replays_its_random_actions(new_monkey):
    def run(seed):
        monkey = new_monkey(seed)
        for _ in range(60):
            monkey.act()
        return monkey.log, monkey.window.session.history

    assert run(SEED) == run(SEED) != run(SEED + 1)
