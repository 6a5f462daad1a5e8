"""From a folder without labels to checked ones, by mouse and keys."""

import csv
from shutil import copy

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from patchlens.core.data.loading import load_dataset
from tests.photos import contents
from tests.pictures import patterned, write_folder
from tests.viewer.window.user import CONTROL

Key, SHIFT = Qt.Key, Qt.KeyboardModifier.ShiftModifier
IMAGES, TRUTH = patterned(3, 20)
TRUTH = np.char.replace(TRUTH, "class 0", "kind ")


@pytest.fixture
def unlabelled(tmp_path):
    return write_folder(tmp_path / "cells", IMAGES, [""] * len(IMAGES))


@pytest.fixture
def page(user, unlabelled, no_weights):
    return user.open(unlabelled)


def answer(user, page, label=None):
    """Name the highlighted picture, by its digit if it has one. Returns its row."""
    row = page.labelling.worklist.grid.current
    label = label or str(TRUTH[row])
    keys = {name: key for key, name in user.session.study.class_keys.items()}
    for letter in keys.get(label, label):
        QTest.keyClick(QApplication.focusWidget(), letter)
    if label not in keys:
        user.press(Key.Key_Return)
    user.wait()
    return row


def accept_all(user, page, answers=9):
    asked = [answer(user, page) for _ in range(answers)]
    user.click_tab(page.parts, "Suggested")
    user.press(Key.Key_A, CONTROL)
    user.press(Key.Key_Return)
    return asked


def places(grid):
    return [(key, grid.rect_of(index)) for index, key in enumerate(grid.keys.tolist())]


def test_a_folder_is_labelled_checked_and_exported(user, page, unlabelled, tmp_path):
    view, before = page.labelling, contents(unlabelled)
    assert view.questions.isVisible()
    assert not user.window.banner.isVisible()
    asked = accept_all(user, page)
    study = user.session.study
    assert study.labels.tolist() == TRUTH.tolist()
    assert np.flatnonzero(~study.data.is_model_labelled).tolist() == sorted(asked)
    assert set(user.session.current.ready.held_out.rows) <= set(asked)
    assert user.window.header.name.error == "no fair test"
    assert view.suggested.title.text() == "No pictures are left without a label"

    user.click(view.check)
    assert {view.worklist.grid.caption_at(index) for index in range(20)} == {"?"}
    first = view.worklist.grid.current
    checked = [answer(user, page, "kind 1" if TRUTH[first] == "kind 0" else "kind 0")]
    checked += [answer(user, page) for _ in range(18)]
    assert view.quality.text() == "Spot check: 19 of 20 pictures are answered."
    assert not any(map(view.spot_check.frame_of, checked))
    checked.append(answer(user, page))
    assert list(filter(view.spot_check.frame_of, checked)) == [first]
    # The exact interval for 19 of 20 is 75.1% to 99.9%.
    assert (
        "about 29 of its other 31 labels are right (95% interval: 23 to 31)" in view.quality.text()
    )
    user.press(Key.Key_F5)
    assert view.questions.title.text() == "No pictures are left to ask about"

    user.will_answer(tmp_path / "labels.csv")
    user.click(page.bar.export)
    rows = csv.DictReader((tmp_path / "labels.csv").read_text("utf-8").splitlines())
    expected = dict.fromkeys(asked, "question") | dict.fromkeys(checked, "")
    assert [row["label_origin"] for row in rows] == [
        expected.get(row, "model-labelled") for row in range(60)
    ]
    (tmp_path / "sorted").mkdir()
    user.will_answer(tmp_path / "sorted")
    user.click(page.bar.copy)
    assert "Copied 60 pictures" in user.window.banner.text.text()
    assert load_dataset(tmp_path / "sorted").is_model_labelled.sum() == 31
    assert contents(unlabelled) == before


def test_questions_are_answered_skipped_and_undone(user, page):
    view, grid = page.labelling, page.labelling.questions.grid
    first = answer(user, page, "<b>x & y")
    item = view.classes.list.topLevelItem(0)
    assert [item.text(column) for column in range(3)] == ["1", "<b>x & y", "1"]
    assert (grid.keys[0], grid.caption_at(0), grid.current) == (first, "✓ <b>x & y", grid.keys[1])
    user.undo()
    assert (grid.current, grid.caption_at(0), view.classes.labels) == (first, "?", [])
    answer(user, page, "one")
    second = grid.current
    item = view.classes.list.topLevelItem(0)
    user.click(view.classes.list.viewport(), view.classes.list.visualItemRect(item).center())
    assert user.session.study.labels[second] == "one"
    skipped = grid.current
    user.press(Key.Key_Space)
    user.click_tab(page.parts, "Suggested")
    assert "only 'one' is named so far" in view.suggested.hint.text()
    user.click_tab(page.parts, "Questions")
    page_one = grid.keys.tolist()
    assert not {first, second, skipped} & set(page_one)
    user.press(Key.Key_A, CONTROL)
    user.press(Key.Key_Delete)
    assert len(grid.keys) == 12
    assert not {skipped, *page_one} & set(grid.keys.tolist())
    user.undo()
    assert grid.current == page_one[0]


def test_a_correction_changes_other_suggestions_and_moves_none(user, page):
    view, grid = page.labelling, page.labelling.suggested.grid
    user.click_tab(page.parts, "All")
    for row in 0, 20:
        user.click_tile(page.grid, row)
        user.type(page.pictures.label, str(TRUTH[row]))
    user.window.activateWindow()  # the completer's list has had the keys
    user.click_tab(page.parts, "Suggested")
    assert [text.split("?")[0] for text in grid.headings.values()] == ["kind 0", "kind 1"]
    user.click_tile(grid, 5)
    assert view.alike.keys.tolist() == [0, 20]
    user.click_tile(grid, 45)
    before = places(grid)
    answer(user, page)
    assert [key for key, _ in places(grid)] == [key for key, _ in before]
    assert [place for _, place in places(grid)] == [place for _, place in before]
    assert grid.caption_at(grid.index_of(45)) == "✓ kind 2"
    assert grid.caption_at(grid.index_of(50)) == "kind 2?"

    # The changed suggestions stand among those of the first class, and are not accepted with them.
    user.click_tile(grid, grid.keys[list(grid.headings)[1] - 1])
    user.press(Key.Key_Return, SHIFT)
    assert np.flatnonzero(user.session.study.data.is_model_labelled).tolist() == [*range(1, 20)]
    assert grid.caption_at(grid.index_of(5)) == "≈ kind 0"
    user.press(Key.Key_F5)
    assert list(grid.headings.values()) == ["kind 1? 19, surest first", "kind 2? 19, surest first"]
    user.click_tile(grid, grid.keys[22])
    user.click(view.suggested.buttons["Shift+Enter"])
    accepted = np.flatnonzero(user.session.study.data.is_model_labelled)[19:]
    assert set(accepted) == set(grid.keys[19:23])
    user.undo()
    user.undo()
    assert len(grid.keys) == 57


def test_doubtful_labels_stay_put_while_they_are_accepted_or_kept(user, tmp_path, no_weights):
    given = TRUTH.copy()
    given[[3, 25, 47]] = "kind 1", "kind 2", "kind 0"
    page = user.open(write_folder(tmp_path / "cells", IMAGES, given), "Data")
    assert page.grid.isVisible()
    user.click_tab(page.parts, "Doubtful")
    grid, names = page.labelling.doubtful.grid, user.session.study.data.names
    rows, before = grid.keys.tolist(), places(grid)
    files = [int(names[row].split("/")[1].removesuffix(".png")) for row in rows]
    assert sorted(files) == [3, 25, 47]
    assert grid.caption_at(0) == f"{given[files[0]]}\n→ {TRUTH[files[0]]}?"
    user.press(Key.Key_Return)
    user.press(Key.Key_Space)
    answer(user, page, TRUTH[files[2]])
    assert places(grid) == before
    data = user.session.study.data
    assert data.labels[rows].tolist() == [TRUTH[files[0]], given[files[1]], TRUTH[files[2]]]
    assert data.origins[rows].tolist() == ["model-labelled", "", ""]
    user.press(Key.Key_F5)
    assert page.labelling.doubtful.title.text() == "No label is doubtful"


def test_the_work_goes_on_from_a_saved_project(user, page, unlabelled, tmp_path):
    user.press(Key.Key_Space)
    accept_all(user, page)
    user.click(page.labelling.check)
    answer(user, page)
    saved = user.session.project
    user.will_answer(tmp_path / "cells.plp")
    user.press(Key.Key_S, CONTROL)
    copy(unlabelled / "0.png", unlabelled / "new.png")
    user.open(tmp_path / "cells.plp")
    for part in "labels", "origins", "skipped", "spot_check":
        assert getattr(user.session.project, part) == getattr(saved, part)
    assert page.labelling.spot_check.isVisible()
    assert page.labelling.quality.text() == "Spot check: 1 of 20 pictures are answered."


def test_the_network_is_offered_and_then_used(user, downloads, page):
    learning = page.labelling.learning
    assert "edges and colour" in learning.note.text()
    user.click(learning.download)
    assert not downloads
    user.click(user.window.banner.buttons[0])
    assert "pretrained network" in learning.note.text()
    assert not learning.download.isVisible()
    assert len(page.labelling.questions.grid.keys) == 12
    assert user.session.current.method == "pooling"


def test_the_next_questions_stay_for_a_person_who_reads_ahead(user, page):
    grid = page.labelling.questions.grid
    for index in range(7):
        seen = grid.keys[index : index + 5].tolist()
        answer(user, page)
        assert grid.keys[index : index + 5].tolist() == seen
