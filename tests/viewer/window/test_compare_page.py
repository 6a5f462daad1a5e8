import csv
import json
from threading import Event

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from patchlens.core import load_model
from patchlens.core.baselines.adaboost import HaarAdaBoost
from patchlens.core.evaluation import learning_curves
from patchlens.core.progress import checkpoint
from patchlens.viewer.cli.main import main
from patchlens.viewer.figures.registry import KINDS
from tests.pictures import patterned
from tests.viewer.window.user import CONTROL

Key = Qt.Key


@pytest.fixture
def source(tmp_path):
    """With a split of its own, so that each method trains only once."""
    images, labels = patterned(3, 20, noise=1.2)
    split = np.where(np.arange(60) % 20 < 8, "train", "test")
    np.savez(tmp_path / "set.npz", images=images, labels=labels, split=split)
    return tmp_path / "set.npz"


@pytest.fixture
def page(user, source):
    return user.open(source, "Compare")


def texts(page, col):
    return [page.table.item(row, col).text() for row in range(page.table.rowCount())]


def counts(page):
    return page.confusion.matrix_view.matrix.counts.tolist()


def click_method(user, page, row):
    user.click(page.table.viewport(), page.table.visualItemRect(page.table.item(row, 0)).center())


def click_cell(user, page, row, col):
    view = page.confusion.matrix_view
    user.click(view, view.cell_rect(row, col).center().toPoint())


def hold(monkeypatch, holder, name, after=0):
    """Make a function wait, from its call number `after` on, until the returned event is set."""
    released, calls, original = Event(), [], getattr(holder, name)

    def held(*arguments):
        calls.append(None)
        while len(calls) > after and not released.wait(0.002):
            checkpoint()
        return original(*arguments)

    monkeypatch.setattr(holder, name, held)
    return released


def assert_the_command_agrees(offer, source, *flags):
    kind, path = KINDS[offer.kind], source.with_name("numbers.csv")
    assert main(["figure", offer.kind, str(source), "-o", str(path), *flags]) == 0
    shown = kind.sheet(offer.result, kind.choose(offer.choices)).table.rows
    written = list(csv.reader(path.read_text("utf-8-sig").splitlines()))[1:]
    assert written == [["" if cell is None else str(cell) for cell in row] for row in shown]


def test_the_table_has_the_numbers_of_the_command(user, page, source, capsys):
    assert main(["evaluate", str(source), "--json"]) == 0
    numbers = json.loads(capsys.readouterr().out)
    methods = list(numbers["methods"].values())
    assert [text.split("%")[0] for text in texts(page, 1)] == [
        f"{100 * each['balanced_error']:.1f}" for each in methods
    ]
    assert texts(page, 3) == [f"{each['auc']:.3f}" for each in methods]
    assert texts(page, 4)[list(numbers["methods"]).index(numbers["best"])] == "lowest error"
    assert "on 36 pictures that the model was not trained on" in page.status
    click_method(user, page, 3)
    assert counts(page) == methods[3]["confusion"]
    user.press(Key.Key_Down)
    assert counts(page) == methods[4]["confusion"]
    assert (
        page.table.rowViewportPosition(6) + page.table.rowHeight(6)
        <= page.table.viewport().height()
    )


def test_the_threshold_follows_the_mouse_and_the_keys(user, page, source):
    own, chart = counts(page), page.roc.chart_view
    user.drag(chart.plot.viewport(), chart.point_of(30, 50), chart.point_of(101, 101))
    assert counts(page) == [[12, 0, 0]] * 3
    assert "optimistic" in page.confusion.caption.text()
    ring = chart.chart.series[-1]
    assert (ring.x[0], ring.y[0]) == (100, 100)
    for given in 35, 34, 33:
        user.press(Key.Key_Left)
        assert sum(row[0] for row in counts(page)) == given
    for offer in page.offers()[:2]:
        flags = "--method", "similarity", f"--threshold={page.roc.threshold}"
        assert_the_command_agrees(offer, source, *flags, "--methods", "all" * (offer.kind == "roc"))
    user.click(page.roc.reset)
    assert counts(page) == own
    user.press(Key.Key_Down, on=page.roc.classes)
    assert "class 01" in chart.chart.title
    user.press(Key.Key_Home, on=page.roc.slider)
    assert [row[1] for row in counts(page)] == [0, 0, 0]
    click_method(user, page, 1)
    assert "optimistic" not in page.confusion.caption.text()


def test_a_cell_opens_its_pictures_and_the_selection_is_shared(user, page):
    study, strip = user.session.study, page.confusion.pictures
    test = study.split.test
    truth, given = (
        study.data.labels[test],
        study.train("similarity").predict(study.data.images[test]),
    )
    assert strip.keys.tolist() == test[truth != given].tolist()
    click_cell(user, page, 1, 1)
    right = test[(truth == "class 01") & (given == "class 01")].tolist()
    assert strip.keys.tolist() == right
    user.click_tile(strip, right[0])
    assert user.session.selection == right[0]
    user.press(Key.Key_Right, on=page.confusion.matrix_view)
    assert strip.keys.tolist() == test[(truth == "class 01") & (given == "class 02")].tolist()
    assert page.confusion.pictures_title.text().endswith("of 12 “class 01” taken for “class 02”")
    user.click(page.confusion.mistakes)
    assert strip.keys.tolist() == test[truth != given].tolist()
    user.go_to("Smoothing")
    user.go_to("Compare")
    assert (page.confusion.cell, strip.current) == ((1, 1), right[0])


def test_cancelling_keeps_what_has_arrived_and_can_be_continued(user, source, monkeypatch):
    user.open(source)
    released = hold(monkeypatch, HaarAdaBoost, "_fit")
    user.window.show_page("Compare")
    page = user.window.page
    user.wait_until(lambda: page.evaluation and len(page.evaluation.result.outcomes) == 3)
    assert texts(page, 4)[3:] == ["waiting"] * 4
    user.press(Key.Key_Escape)
    arrived = dict(page.evaluation.result.outcomes)
    assert texts(page, 4)[3:] == ["cancelled"] * 4
    assert len(page.roc.chart_view.chart.series) == 3 + 1
    assert page.offers()[0].choices["methods"] == "similarity,crosscorr,pca"
    click_method(user, page, 3)
    assert page.confusion.matrix_view.matrix is None
    released.set()
    user.click(page.resume)
    assert all(texts(page, 1))
    assert not page.resume.isVisible()
    assert all(page.evaluation.result.outcomes[name] is each for name, each in arrived.items())
    assert (
        counts(page) == page.evaluation.result.outcomes["adaboost"].measurement.confusion.tolist()
    )


def test_a_dragged_gamma_changes_nothing_and_other_settings_are_starred(user, page):
    before, smoothing = page.evaluation, user.go_to("Smoothing")
    user.press(Key.Key_End, on=smoothing.control.slider)
    user.wait_until(lambda: user.session.study.settings("smooth")["gamma"] == 1000)
    assert user.go_to("Compare").evaluation is before
    user.go_to("Smoothing")
    user.click(smoothing.bar.features.buttons["edges"])
    user.go_to("Compare")
    assert [text for text in texts(page, 0) if "*" in text] == [
        "Trainable similarity *",
        "Ordinary SVM *",
        "Smoothed SVM *",
    ]
    assert "optimistic" in page.basis.text()
    user.undo()
    assert not any("*" in text for text in texts(page, 0))


@pytest.mark.parametrize(
    ("title", "count"), [("Learning curves", "repeats"), ("Error against γ", "draws")]
)
def test_an_experiment_starts_on_request_and_equals_its_figure(user, page, source, title, count):
    experiment = page.experiments[title]
    user.click_tab(page.tabs, title)
    user.type(experiment.form.editors[count], "1")
    assert experiment.evaluation is None
    user.click(experiment.start)
    assert [view.isVisible() for view in experiment.chart_views] == [True, True]
    assert "36 held-out pictures" in experiment.note.text()
    assert_the_command_agrees(page.offers()[0], source, f"--{count}", "1")
    user.type(experiment.form.editors[count], "2")
    assert not any(view.isVisible() for view in experiment.chart_views)


def test_cancelled_learning_curves_keep_their_points(user, page, monkeypatch):
    hold(monkeypatch, learning_curves, "rows_of_random_groups", after=8)
    experiment = page.experiments["Learning curves"]
    user.click_tab(page.tabs, "Learning curves")
    QTest.mouseClick(experiment.start, Qt.MouseButton.LeftButton)
    user.wait_until(lambda: experiment.evaluation)
    user.press(Key.Key_Escape)
    assert len(experiment.chart_views[0].chart.series) == 6
    assert "of 20 repeats" in experiment.note.text()
    assert page.offers()[0].result is None


def test_too_few_groups_are_explained_in_place_of_the_last_results(user, page, tmp_path):
    images, labels = patterned()
    np.savez(tmp_path / "lone.npz", images=images, labels=labels, groups=labels)
    user.open(tmp_path / "lone.npz", "Compare")
    assert page.message.isVisible()
    assert page.message.text().startswith("Too few groups")
    assert not page.offers()


def test_the_ring_predict_and_the_saved_model_share_one_threshold(user, tmp_path):
    images, labels = patterned(2, 20, noise=2.5)
    split = np.where(np.arange(40) % 20 < 6, "train", "test")
    np.savez(tmp_path / "two.npz", images=images, labels=labels, split=split)
    user.open(tmp_path / "two.npz", "Predict").threshold.form.changed.emit("threshold", 0.25)
    page = user.go_to("Compare")
    assert page.roc.threshold == 0.25
    click_method(user, page, page.evaluation.result.names.index("pca"))
    user.click_chart(page.roc.chart_view, 80, 100)
    ring, shown = page.roc.threshold, counts(page)
    user.press(Key.Key_Up, on=page.roc.classes)  # the other class's curve has the same point
    assert (page.roc.threshold, counts(page)) == (-ring, shown)
    user.will_answer(tmp_path / "m.plm")
    user.press(Key.Key_M, CONTROL)
    saved = load_model(tmp_path / "m.plm")
    assert saved.threshold_ == ring != 0
    predicted, true = saved.predict(images[split == "test"]), np.array(labels)[split == "test"]
    classes = saved.classes_
    assert [[np.sum((true == a) & (predicted == b)) for b in classes] for a in classes] == shown
    user.undo()
    assert page.roc.threshold == 0


def test_the_probes_are_added_and_one_becomes_the_model(user, page):
    user.click(page.probes)
    assert texts(page, 0)[7:] == ["Linear probe", "Max-pooling probe", "Pooling probe"]
    assert all(text.endswith("%") for text in texts(page, 1))
    click_method(user, page, 9)
    user.click(page.use)
    assert user.session.current.ready.method == "pooling"


def test_probes_without_the_weights_ask_for_them_and_leave_the_table(user, downloads, page):
    user.click(page.probes)
    assert user.window.banner.buttons[0].text() == "Download"
    assert (page.is_revealed, page.table.rowCount(), downloads) == (True, 7, [])
