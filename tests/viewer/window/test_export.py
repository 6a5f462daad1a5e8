import csv
import gc
import threading
from time import sleep

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint
from patchlens.viewer.cli.main import main
from patchlens.viewer.figures.drawing import rendering
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.recipe import read_recipe
from patchlens.viewer.figures.sheet import Sheet
from patchlens.viewer.figures.writing import Draft
from patchlens.viewer.window.export.dialog import ExportDialog
from patchlens.viewer.window.export.lists import KEY
from patchlens.viewer.window.jobs import Lane
from tests.viewer.window.user import LEFT


def export(user, folder, page="Regions"):
    user.open(folder, page)
    user.click(user.window.export_button)
    return user.window.findChild(ExportDialog)


def save(user, dialog, path):
    user.will_answer(path)
    user.click(dialog.save_button)


def click_row(user, checklist, index):
    user.click(checklist.viewport(), checklist.visualItemRect(checklist.item(index)).center())


def type_in_cell(user, table, row, col, text):
    user.click(table.viewport(), table.visualItemRect(table.item(row, col)).center())
    user.type(table.viewport().focusWidget(), text)


def dots(image):
    image = image.convertToFormat(image.Format.Format_RGBA8888)
    flat = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
    return flat.reshape(image.height(), image.width(), 4)[..., :3]


@pytest.fixture
def held_save(user, folder, tmp_path, monkeypatch):
    """A dialog whose save goes on until `release` is called, with the error to end in, if any."""
    dialog, path = export(user, folder), tmp_path / "held.csv"
    go, errors, write = threading.Event(), [], Draft.write

    def held(*arguments):
        while not go.is_set():
            checkpoint()
            sleep(0.001)
        if errors:
            raise errors[0]
        return write(*arguments)

    def release(*error):
        errors.extend(error)
        go.set()
        user.wait()

    monkeypatch.setattr(Draft, "write", held)
    user.will_answer(path)
    QTest.mouseClick(dialog.save_button, LEFT)
    return dialog, path, release


def test_preview_file_clipboard_and_redo_are_one_picture(user, folder, tmp_path):
    dialog = export(user, folder, "Smoothing")
    user.type(dialog.options.forms[0].editors["gammas"], "0, 2.5")
    user.press(Qt.Key.Key_Home, on=dialog.options.formats)
    user.click_tab(dialog.options.tabs, "Look")
    user.click(dialog.options.columns["single"])
    user.type(dialog.options.size_form.editors["dpi"], "100")
    save(user, dialog, path := tmp_path / "d.png")
    written = np.asarray(Image.open(path))
    assert dialog.outcome.text() == f"Saved {path}."
    assert f"335 × {len(written)} dots at 100 dpi" in dialog.summary.text()
    assert np.array_equal(dots(dialog.preview.paper.image), written)
    user.click(dialog.copy_button)
    assert np.array_equal(dots(QApplication.clipboard().image()), written)
    assert read_recipe(path).choices["gammas"] == "0, 2.5"
    assert main(["figure", "--redo", str(path), "-o", str(tmp_path / "again.png")]) == 0
    assert np.array_equal(np.asarray(Image.open(tmp_path / "again.png")), written)


def test_every_offer_of_the_regions_page_is_previewed(user, folder):
    dialog, seen = export(user, folder), set()
    for _ in user.window.page.offers():
        assert dialog.preview.paper.isVisible()
        seen.add(dots(dialog.preview.paper.image).tobytes())
        user.press(Qt.Key.Key_Down, on=dialog.options.figures)
    assert len(seen) == 5


def test_the_sweep_plays_and_its_numbers_can_be_copied(user, folder):
    dialog = export(user, folder, "Smoothing")
    QTest.keyClicks(dialog.options.figures, "Sweep")
    user.type(dialog.options.forms[2].editors["gammas"], "0, 100")
    assert "2 frames" in dialog.summary.text()
    first = dots(dialog.preview.paper.image)
    user.wait_until(lambda: not np.array_equal(dots(dialog.preview.paper.image), first))
    user.press(Qt.Key.Key_N, on=dialog.options.formats)
    user.click(dialog.copy_button)
    shown = dialog.preview.numbers.toPlainText()
    assert shown.startswith("part,series,x,y,value")
    assert QApplication.clipboard().text().startswith(shown)


def test_bad_choices_are_explained_and_can_be_corrected(user, folder):
    dialog = export(user, folder)
    user.click_tab(dialog.options.tabs, "Look")
    user.type(dialog.options.size_form.editors["font_size"], "400")
    assert "Font size must be" in dialog.outcome.text()
    user.type(dialog.options.size_form.editors["height_mm"], "20")
    assert dialog.preview.message.isVisible()
    assert "needs a height of at least" in dialog.preview.message.text()
    user.click(dialog.options.reset_button)
    assert dialog.preview.paper.isVisible()


def test_classes_and_prototypes_are_chosen_by_clicking(user, folder, tmp_path):
    dialog = export(user, folder)
    click_row(user, dialog.options.classes, 0)
    offered = [int(dialog.options.prototypes.item(at).data(KEY)) for at in (0, 1)]
    click_row(user, dialog.options.prototypes, 0)
    save(user, dialog, path := tmp_path / "r.csv")
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert "class 00" not in {row["class"] for row in rows}
    assert min(int(row["prototype"]) for row in rows) == offered[1]


@pytest.mark.usefixtures("few_stops")
def test_one_list_chooses_the_classes_of_the_discriminant_image(user, folder, tmp_path):
    dialog = export(user, folder, "Smoothing")
    options = dialog.options
    assert "label" not in options.forms[0].editors
    shown = options.request.choices.label
    rows = [options.classes.item(at).data(KEY) for at in range(options.classes.count())]
    other = next(each for each in rows if each != shown)
    for label in other, shown:
        click_row(user, options.classes, rows.index(label))
    save(user, dialog, path := tmp_path / "d.svg")
    assert f"Discriminant image of {other}" in path.read_text("utf-8")


def test_one_panel_with_its_own_words_and_limits_is_remembered(user, folder, tmp_path):
    dialog = export(user, folder, "Smoothing")
    for index in 2, 0:
        click_row(user, dialog.options.panels, index)
    user.click_tab(dialog.options.tabs, "Labels")
    user.type(dialog.options.title, "My <title>")
    type_in_cell(user, dialog.options.panel_texts, 1, 0, "Errors, mine")
    type_in_cell(user, dialog.options.panel_texts, 1, 2, "0:77")
    type_in_cell(user, dialog.options.class_names, 0, 0, "cats")
    user.click(dialog.close_button)
    user.wait_until(lambda: user.wait() or not user.window.findChild(ExportDialog))
    user.click(user.window.export_button)
    save(user, user.window.findChild(ExportDialog), path := tmp_path / "e.svg")
    assert all(f">{text}<" in path.read_text() for text in ("My &lt;title&gt;", "Errors, mine"))
    layout = read_recipe(path).layout
    assert (layout.panels, layout.y_limits) == ("errors", "errors=0:77")
    assert layout.class_names == "class 00=cats"


@pytest.mark.parametrize(("method", "page"), [("similarity", "Regions"), ("smooth", "Smoothing")])
@pytest.mark.usefixtures("few_stops")
def test_a_model_file_is_exported_without_data_and_can_be_redone(
    user, folder, tmp_path, method, page
):
    assert main(["train", str(folder), "--method", method, "-o", str(tmp_path / "m.plm")]) == 0
    dialog = export(user, tmp_path / "m.plm", page)
    save(user, dialog, first := tmp_path / "first.svg")
    assert main(["figure", "--redo", str(first), "-o", str(again := tmp_path / "again.svg")]) == 0
    assert again.read_bytes() == first.read_bytes()
    for _ in user.window.page.offers():
        assert dialog.preview.paper.isVisible(), dialog.preview.message.text()
        user.press(Qt.Key.Key_Down, on=dialog.options.figures)


def test_closing_leaves_nothing_behind_and_the_size_is_remembered(user, folder):
    user.open(folder)
    lanes = len(user.session.jobs.findChildren(Lane))
    user.click(user.window.export_button)
    dialog = user.window.findChild(ExportDialog)
    QTest.mouseClick(dialog.options.columns["single"], LEFT)
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    user.wait_until(lambda: user.wait() or not user.window.findChild(ExportDialog))
    assert len(user.session.jobs.findChildren(Lane)) == lanes
    user.click(user.window.export_button)
    assert user.window.findChild(ExportDialog).options.columns["single"].isChecked()


@pytest.mark.parametrize("closes_window", [False, True])
def test_closing_during_a_save_waits_for_the_file(user, held_save, closes_window):
    dialog, path, release = held_save
    closed = user.window if closes_window else dialog
    closed.close()
    assert dialog.isVisible()
    assert user.window.isVisible()
    release()
    user.wait_until(lambda: user.wait() or not user.window.findChild(ExportDialog))
    assert path.read_text().startswith("class,prototype")
    assert user.window.isVisible() != closes_window


def test_a_save_that_fails_keeps_the_dialog_open_with_the_reason(user, held_save):
    dialog, _, release = held_save
    QTest.mouseClick(dialog.close_button, LEFT)
    release(InputError("The disk is full."))
    assert dialog.isVisible()
    assert dialog.outcome.text() == "Not saved. The disk is full."
    assert dialog.save_button.isEnabled()


def test_a_save_can_be_cancelled(user, held_save):
    dialog, path, _ = held_save
    user.wait_until(dialog.activity.cancel.isVisible)
    user.click(dialog.activity.cancel)
    assert dialog.outcome.text() == "Saving was cancelled."
    assert not path.exists()


def test_a_drawn_figure_leaves_few_cycles_for_the_garbage_collector():
    panels = [Panel(np.zeros((4, 4, 3), np.uint8), title=str(each)) for each in range(12)]
    page = rendering.page_of(Sheet("", {each.title: each for each in panels}), Layout())
    gc.collect()
    gc.disable()
    try:
        rendering.figure_of(page)
        left_alone = gc.collect()
        with rendering.drawn(page) as figure:
            assert len(figure.axes) == len(panels)
        assert gc.collect() < left_alone / 5
    finally:
        gc.enable()
