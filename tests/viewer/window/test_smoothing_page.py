from threading import Event

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest

from patchlens.core.data.demos.parts import MARK
from patchlens.core.evaluation.splits import evaluation_splits
from patchlens.core.progress import checkpoint
from patchlens.core.results import sweep
from patchlens.core.smoothing.gammas import STOPS
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.viewer.figures.colours import AGAINST, FOR
from patchlens.viewer.window import gamma_solver
from tests.pictures import patterned


@pytest.fixture
def page(user, folder):
    return user.open(folder, "Smoothing")


def solver(page):
    return page.session.current.solver


def cold_fit(page, gamma):
    study = solver(page).sweep.study
    return SmoothSVM(gamma).fit(
        *(each[study.split.train] for each in (study.data.images, study.data.labels))
    )


def assert_shows(page, gamma, output=0):
    weights = cold_fit(page, gamma).coef_[output, 0]
    np.testing.assert_allclose(
        page.discriminant.panel.values, weights, atol=0.03 * abs(weights).max()
    )
    assert page.discriminant.panel.caption == f"γ = {gamma:g}"
    assert page.control.box.text() == f"{gamma:g}"
    assert f"γ = {gamma:g} · error" in page.window().header.name.text()


def test_dragging_the_slider_to_its_ends_shows_those_gammas(user, page):
    slider = page.control.slider
    user.press(Qt.Key.Key_Home, on=slider)
    assert_shows(page, 0)
    middle = slider.height() // 2
    user.drag(slider, *(QPoint(x, middle) for x in range(4, slider.width() + 20, 9)))
    assert_shows(page, 1000)


def test_both_curves_cover_every_stop(user, page):
    user.click_tab(page.tabs, "Error against γ")
    for series in page.chart.chart.series:
        assert series.x.tolist() == list(STOPS)
    assert len(page.chart.chart.series) == 2


def test_a_typed_gamma_is_solved_and_a_bad_one_is_refused(user, page):
    user.type(page.control.box, "2.345")
    assert_shows(page, 2.345)
    user.type(page.control.box, "-1")
    assert "must be a number" in user.window.banner.text.text()
    assert_shows(page, 2.345)


def test_typing_auto_chooses_inside_the_training_part(user, page):
    user.type(page.control.box, "777")
    user.type(page.control.box, "auto")
    assert solver(page).gamma == cold_fit(page, "auto").gamma_


def test_a_fast_drag_before_the_path_is_solved_settles_on_the_last_gamma(user, folder):
    user.open(folder)
    user.window.show_page("Smoothing")
    page = user.window.page
    user.wait_until(lambda: page.is_revealed)
    for _ in range(17):
        QTest.keyClick(page.control.slider, Qt.Key.Key_Right)
    user.wait()
    assert_shows(page, STOPS[STOPS.index(1) + 17])


def test_cancelling_keeps_what_is_solved_and_the_slider_goes_on(user, folder):
    user.open(folder)
    user.window.show_page("Smoothing")
    page = user.window.page
    user.wait_until(lambda: page.is_revealed)
    user.press(Qt.Key.Key_Escape)
    assert not solver(page).sweep.is_complete
    assert_shows(page, 1)
    user.type(page.control.box, "7.5")
    assert_shows(page, 7.5)
    user.wait_until(lambda: solver(page).sweep.is_complete, 60)


def test_discriminants_that_were_dropped_for_memory_come_back(user, folder, monkeypatch):
    monkeypatch.setattr(sweep, "KEPT_BYTES", 1)
    page = user.open(folder, "Smoothing")
    gamma = next(stop for stop in STOPS if stop not in solver(page).sweep.estimators)
    user.type(page.control.box, str(gamma))
    assert_shows(page, gamma)


def test_the_shown_discriminant_is_never_dropped_for_memory(user, folder, monkeypatch):
    monkeypatch.setattr(sweep, "KEPT_BYTES", 1)
    page = user.open(folder, "Smoothing")
    user.type(page.control.box, "2.5")
    user.type(page.control.box, "3.5")
    held = []
    user.session.jobs.busy_changed.connect(
        lambda: held.append(page.assessment.model.estimator.gamma_ in solver(page).sweep.estimators)
    )
    solver(page).move_to(4.5)  # a solve that keeps 3.5 only
    solver(page).move_to(2.5)
    user.wait()
    assert set(held) == {True}
    assert_shows(page, 2.5)


def test_small_multiples_and_the_curve_move_the_slider(user, page):
    user.click_tile(page.control.multiples, 3)
    assert_shows(page, 10)
    user.click_tab(page.tabs, "Error against γ")
    assert page.chart.chart.cursor == 10
    user.click_chart(page.chart, 100, 1)
    assert_shows(page, 100)
    assert STOPS[page.control.slider.value()] == 100


@pytest.mark.usefixtures("few_stops")
def test_the_class_chooser_shows_that_class(user, page):
    user.press(Qt.Key.Key_Down, on=page.classes)
    assert_shows(page, 1, output=1)
    assert page.discriminant.panel.scale.ends[1] == "brighter speaks for class 01 ▶"


def test_the_mistakes_are_the_models_and_open_with_their_evidence(user, with_own_split):
    page = user.open(with_own_split(), "Smoothing")
    user.press(Qt.Key.Key_End, on=page.control)
    study, model = solver(page).sweep.study, solver(page).sweep.estimators[1000]
    images, test = study.data.images, study.split.test
    wrong = test[model.predict(images[test]) != study.data.labels[test]].tolist()
    assert wrong
    assert page.lists.strip.keys.tolist() == wrong
    user.click_tile(page.lists.strip, wrong[-1])
    picture, true = images[wrong[-1]], study.data.labels[wrong[-1]]
    evidence = model.explain(picture).evidence - model.explain(picture, true).evidence
    np.testing.assert_allclose(page.evidence_view.panel.values, evidence)
    assert page.verdict.text().startswith("Wrong")
    assert page.classes.currentText() == model.predict(picture[None])[0]
    assert user.go_to("Regions").match.verdict.example.row == wrong[-1]


def test_without_a_test_part_the_mistakes_are_those_of_the_folds(user, page):
    user.press(Qt.Key.Key_End, on=page.control)
    data, wrong = user.session.study.data, []
    for fold in evaluation_splits(data):
        predicted = SmoothSVM(1000).fit(*data.part(fold.train)).predict(data.images[fold.test])
        wrong += fold.test[predicted != data.labels[fold.test]].tolist()
    assert page.lists.strip.keys.tolist() == sorted(wrong)
    user.click_tile(page.lists.strip, wrong[0])
    assert page.verdict.text().startswith("Wrong: it is")


def test_each_of_two_classes_keeps_its_colour_on_every_view(user):
    regions = user.open("demo:parts", "Regions")
    for prototype in 0, 19:
        user.click_tab(regions.tabs, "Prototypes")
        user.click_tile(regions.gallery, prototype)
        user.click_tab(regions.tabs, "Selection")
        series = regions.detail.distributions.chart.series
        assert {each.name: each.colour for each in series} == {"faulty": AGAINST, "sound": FOR}
    page = user.go_to("Smoothing")
    user.click_tab(page.lists.tabs, page.lists.tabs.tabText(3))
    for row in page.lists.strip.keys[[0, -1]]:
        user.click_tile(page.lists.strip, row)
        assert page.evidence_view.panel.scale.ends == ("◀ faulty", "sound ▶")
    assert page.discriminant.panel.scale.high == "brighter speaks for sound"


def test_a_pinned_gamma_stays_while_the_sweep_plays(user, page):
    user.click(user.window.header.pin)
    user.click(page.control.play)
    user.wait_until(lambda: 0 < solver(page).gamma < 1)
    assert page.pinned_view.isVisible()
    assert page.pinned_view.panel.caption == "γ = 1"
    user.press(Qt.Key.Key_End, on=page.control)
    user.wait_until(lambda: not page.control.play.isChecked())


def test_undo_takes_gamma_back(user, page):
    user.press(Qt.Key.Key_End, on=page.control)
    user.wait_until(lambda: user.session.study.settings("smooth")["gamma"] == 1000)
    user.undo()
    assert_shows(page, 1)


@pytest.mark.usefixtures("few_stops")
def test_conditions_change_the_svm_alone_and_its_drawn_pictures_can_be_seen(user, page):
    clean = user.session.study.data.images
    user.click(page.experiment)
    user.type(page.conditions.form.editors["per_class"], "3")
    first = solver(page).sweep.study.split.train
    user.click_tab(page.lists.tabs, "Training (9)")
    assert page.lists.strip.keys.tolist() == first.tolist()
    user.click(page.conditions.draw)
    assert len(first) == len(solver(page).sweep.study.split.train) == 9
    assert first.tolist() != solver(page).sweep.study.split.train.tolist()
    user.type(page.conditions.form.editors["noise"], "0.2")
    user.type(page.conditions.form.editors["shift"], "1")
    assert not np.allclose(solver(page).sweep.study.data.images, clean)
    assert "noise of σ = 0.2 added; with shifts of up to 1 pixel" in page.status
    assert user.go_to("Regions").regions.study.data.images is clean


@pytest.mark.usefixtures("few_stops")
def test_a_single_edge_channel_is_shown_on_request(user, page):
    user.click(page.bar.features.buttons["edges"])
    user.press(Qt.Key.Key_Down, on=page.channels)
    np.testing.assert_array_equal(
        page.discriminant.panel.values, solver(page).sweep.estimators[1].coef_[0, 0]
    )


@pytest.mark.usefixtures("few_stops")
def test_hovering_reads_out_the_pixel(user, page):
    QTest.mouseMove(page.discriminant, page.discriminant.point_of(3.5, 7.5).toPoint())
    expected = f"row 3, column 7: {page.discriminant.panel.values[3, 7]:.4g}"
    user.wait_until(lambda: user.window.readout.text() == expected, seconds=5)


@pytest.mark.usefixtures("few_stops")
def test_the_readout_follows_a_pixel_that_changes_under_a_still_pointer(user, page):
    view, readout = page.discriminant, user.window.readout
    user.click(page.bar.brush.toggle)
    QTest.mouseMove(view, view.point_of(5.5, 4.5).toPoint())
    user.wait_until(lambda: readout.text().startswith("row 5, column 4: "), seconds=5)
    assert float(readout.text().partition(": ")[2]) != 0
    user.click_pixel(view, 5, 4)
    assert float(readout.text().partition(": ")[2]) == 0
    user.undo()
    assert readout.text() == f"row 5, column 4: {view.panel.values[5, 4]:.4g}"
    assert view.panel.values[5, 4] != 0


@pytest.mark.usefixtures("few_stops")
def test_painting_by_keyboard(user, page):
    user.click(page.bar.brush.toggle)
    user.type(page.bar.brush.width_box, "1")
    for key in Qt.Key.Key_Down, Qt.Key.Key_Right, Qt.Key.Key_Right, Qt.Key.Key_Space:
        user.press(key, on=page.discriminant)
    assert np.argwhere(user.session.study.mask).tolist() == [[1, 2]]
    user.click(page.bar.brush.clear)
    assert solver(page).sweep.estimators[1].mask is None


@pytest.mark.usefixtures("few_stops")
def test_the_eraser_takes_paint_away_and_nothing_moves_under_the_pointer(user, page):
    brush = page.bar.brush
    pointer = brush.toggle.mapToGlobal(brush.toggle.rect().center())
    user.click(brush.toggle)
    user.click_pixel(page.discriminant, 5, 5)
    assert user.window.childAt(user.window.mapFromGlobal(pointer)) is brush.toggle
    user.click(brush.tool.buttons["eraser"])
    user.type(brush.width_box, "3")
    user.click_pixel(page.picture_view, 5, 5)
    ring = np.zeros((16, 12), bool)
    ring[3:8, 3:8], ring[4:7, 4:7] = True, False
    np.testing.assert_array_equal(user.session.study.mask, ring)


@pytest.mark.usefixtures("few_stops")
def test_painting_out_the_stray_mark_mends_both_methods_and_undo_takes_it_back(user):
    def errors():
        regions = user.go_to("Regions").regions
        steps = solver(user.go_to("Smoothing")).sweep.steps
        return np.array(
            [regions.assessment.measurement.balanced_error, steps[1].measurement.balanced_error]
        )

    user.open("demo:parts")
    before, page = errors(), user.window.page
    top, left, height, width = MARK
    user.click(page.bar.brush.toggle)
    zigzag = [(row, col) for row in range(top, top + height) for col in (left, left + width - 1)]
    user.drag_pixels(page.discriminant, *zigzag)
    assert not page.discriminant.panel.values[top : top + height, left : left + width].any()
    assert (errors() < before / 2).all()
    user.undo()
    np.testing.assert_allclose(errors(), before)


def test_a_picture_that_swamps_the_rest_is_reported_and_no_model_is_shown(user, tmp_path):
    images, labels = patterned(2, 15, noise=0.15)
    images[1:] /= 1e4
    split = np.where(np.arange(30) % 3 == 2, "test", "train")
    np.savez(tmp_path / "scales.npz", images=images, labels=labels, split=split)
    page = user.open(tmp_path / "scales.npz", "Smoothing")
    assert not page.is_revealed
    assert "Bring all pictures to one scale" in page.message.text()


def test_the_note_under_the_errors_is_shown_whole(user, page):
    user.click_tab(page.tabs, "Error against γ")
    note = page.chart.note
    assert "leaving out" in note.text()
    assert note.wordWrap()
    assert note.height() >= note.heightForWidth(note.width())


def test_other_stops_wait_while_the_slider_is_on_a_solved_one(user, folder, monkeypatch):
    started, go, passed, advance = Event(), Event(), Event(), sweep.Sweeper.advance

    def held(sweeper, wanted):
        started.set()
        go.wait(60)
        checkpoint()
        passed.set()
        return advance(sweeper, wanted)

    user.open(folder)
    monkeypatch.setattr(sweep.Sweeper, "advance", held)
    monkeypatch.setattr(gamma_solver, "REST", 100)
    user.window.show_page("Smoothing")
    page = user.window.page
    user.wait_until(lambda: page.is_revealed and started.is_set())
    solver(page).move_to(1.0)
    go.set()
    assert not passed.wait(0.2)
    page.control.box.selectAll()
    QTest.keyClicks(page.control.box, "7.5\r")  # a γ that is asked for does not wait
    user.wait_until(lambda: page.frame.svm.gamma_ == 7.5 and page.assessment.is_measured, 50)
    assert_shows(page, 7.5)


def test_the_project_has_each_gamma_at_once_and_one_undo_takes_back_a_run_of_them(user, page):
    start = STOPS.index(1)
    for step in (1, 2, 3):
        QTest.keyClick(page.control.slider, Qt.Key.Key_Right)
        assert user.session.project.settings["smooth"]["gamma"] == STOPS[start + step]
    user.undo()
    assert_shows(page, 1)
    assert page.control.slider.value() == start
