import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from patchlens.core import Promise, load_model
from patchlens.core.features import squares
from patchlens.core.study.project import ModelChoice, Project
from patchlens.core.study.project_files import load_project, save_project
from tests.core.similarity.test_one_class import parts, spotted
from tests.pictures import patterned
from tests.viewer.window.user import CONTROL


@pytest.fixture(autouse=True)
def few_squares(monkeypatch):
    monkeypatch.setattr(squares, "SQUARES", 48)


def write_set(path, images, labels):
    np.savez(path, images=images, labels=labels, groups=np.arange(len(labels)))
    return path


def saved_model(user, path):
    user.will_answer(path)
    user.press(Qt.Key.Key_M, CONTROL)
    return load_model(path)


def test_one_class_starts_on_edges_until_the_weights_are_there(user, tmp_path, downloads):
    page = user.open(write_set(tmp_path / "cells.npz", parts(6), ["cell"] * 6), "Predict")
    assert user.window.header.name.name == "Anomaly detection on edges"
    assert "nothing is known of misses" in page.threshold.counts.text()
    user.press(Qt.Key.Key_End, on=page.threshold.way)
    assert "there are none" in page.threshold.counts.text()
    assert "takes held-out pictures" in user.go_to("Compare").message.text()
    assert not downloads


def test_the_download_is_offered_and_then_used(user, tmp_path, downloads):
    user.open(write_set(tmp_path / "cells.npz", parts(4), ["cell"] * 4), "Predict")
    assert "found by edges" in user.window.banner.text.text()
    user.click(user.window.banner.buttons[0])
    assert user.session.current.ready.model.estimator.features == "dinov2"


def test_the_good_class_is_chosen_in_the_header_and_kept_in_the_project(user, tmp_path):
    images = np.concatenate([parts(10), spotted(6)[0]])
    labels = ["shiny"] * 10 + ["dent", "pit"] * 3
    page = user.open(write_set(tmp_path / "set.npz", images, labels), "Predict")
    user.window.header.choices.aboutToShow.emit()
    [action] = [
        each for each in user.window.header.good_classes.actions() if "shiny" in each.text()
    ]
    action.trigger()
    user.wait()
    assert "of 6 pictures of 'defective'" in page.threshold.counts.text()
    assert "It differs most at" in page.view.remarks.text()
    compare = user.go_to("Compare")
    assert (compare.evaluation.result.names, compare.roc.label) == (("anomaly",), "defective")
    user.will_answer(tmp_path / "p.plp")
    user.press(Qt.Key.Key_S, CONTROL)
    project = load_project(tmp_path / "p.plp")
    assert (project.normal, project.model.method) == ("shiny", "anomaly")


def test_a_promise_is_the_ring_and_is_saved_until_the_ring_is_moved(user, tmp_path):
    source = write_set(tmp_path / "two.npz", *patterned(2, 30, noise=2.5))
    save_project(Project(str(source), model=ModelChoice("pca")), tmp_path / "p.plp")
    control = user.open(tmp_path / "p.plp", "Predict").threshold
    user.press(Qt.Key.Key_End, on=control.way)
    user.type(control.share, "90")
    user.press(Qt.Key.Key_Up, on=control.defect)
    assert "Misses: 1 of 30 pictures of 'class 00'" in control.counts.text()
    model = saved_model(user, tmp_path / "m.plm")
    assert model.promise == user.session.project.model.promise == Promise(None, 0.9, "class 00")
    compare = user.go_to("Compare")
    assert compare.roc.threshold == pytest.approx(model.threshold_)
    user.click_chart(compare.roc.chart_view, 80, 100)
    user.go_to("Predict")
    assert control.way.currentText() == "Set the threshold by hand"
    assert user.session.current.ready.model.promise is None
    user.undo()
    assert "Misses: 1 of 30" in control.counts.text()


def test_a_class_named_good_brings_the_offer_to_find_defects(user, tmp_path, no_weights):
    images = np.concatenate([parts(6), spotted(3)[0]])
    user.open(write_set(tmp_path / "set.npz", images, ["good"] * 6 + ["bad"] * 3))
    QTest.mouseClick(user.window.banner.buttons[0], Qt.MouseButton.LeftButton)
    assert user.window.pages["Good parts"].good_class.box.currentText() == "good"  # at once
    user.wait()
    assert user.window.header.name.name == "Anomaly detection on edges"
    assert user.window.page is user.window.pages["Good parts"]
