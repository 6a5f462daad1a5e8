import csv
import threading

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtWidgets import QMessageBox

from patchlens.core import SmoothSVM, load_dataset, load_model, save_model
from patchlens.core.decisions import deciding, framing
from patchlens.core.methods import CLASSIFIERS
from patchlens.core.results.assessment import Example
from patchlens.core.study.project import Framing, ModelChoice, Project
from patchlens.core.study.project_files import save_project
from patchlens.core.text import percent
from patchlens.viewer.cli.main import main
from patchlens.viewer.figures.layout import Layout
from patchlens.viewer.figures.registry import KINDS
from patchlens.viewer.figures.writing import Draft
from patchlens.viewer.window.verdicts import sentence
from tests.pictures import patterned, write_folder
from tests.placed import BOX, write_photos
from tests.viewer.figures.paper import assert_tidy

NAME, CLASS, PROBABILITY, REMARK = range(4)


def opened(user, project, tmp_path):
    save_project(project, tmp_path / "p.plp")
    return user.open(tmp_path / "p.plp", "Predict")


@pytest.fixture
def page(user, tmp_path):
    """Two classes, with the SVM as the model."""
    folder = write_folder(tmp_path / "two", *patterned(2, 12, noise=0.3))
    return opened(user, Project(str(folder), model=ModelChoice("smooth")), tmp_path)


@pytest.fixture
def new(tmp_path):
    """Two known pictures, a stranger and a broken file."""
    (folder := tmp_path / "new").mkdir()
    images = (patterned(3, 1, noise=0.2)[0] * 255).astype(np.uint8)
    for name, image in zip(["=1+1.png", "<b>größer.png", "stranger.png"], images, strict=True):
        Image.fromarray(image).save(folder / name)
    (folder / "broken.png").write_bytes(b"no picture")
    return folder


def cells(page, column):
    rows = page.decisions.table.model()
    return [rows.index(row, column).data() for row in range(rows.rowCount())]


def by_name(page, column):
    return dict(zip(cells(page, NAME), cells(page, column), strict=True))


def click_row(user, page, name):
    table = page.decisions.table
    index = table.model().index(cells(page, NAME).index(name), 0)
    table.scrollTo(index)
    user.click(table.viewport(), table.visualRect(index).center())


def save(user, button, path):
    user.will_answer(path)
    user.click(button)
    return path


def save_current(user, path):
    user.will_answer(path)
    user.click(user.window.header.save_button)
    return path


def test_it_opens_on_held_out_pictures_with_their_probabilities(user, with_own_split):
    page, study = user.open(with_own_split(), "Predict"), user.session.study
    assert "The model file contains" in page.card.facts.text()
    assert page.decisions.heading.text() == "Held-out pictures"
    rows = list(map(study.row_of, cells(page, NAME)))
    assert sorted(rows) == study.split.test.tolist()
    probabilities = page.assessment.model.predict_proba(study.data.images[rows])
    assert cells(page, PROBABILITY)[:3] == [f"{each:.0%}" for each in probabilities.max(axis=1)[:3]]
    bars = {name.text(): bar.value() / bar.maximum() for name, bar, _ in page.view.bars[:3]}
    assert bars == pytest.approx(
        dict(zip(study.data.classes, probabilities[0], strict=True)), abs=1e-3
    )
    assert f"a probability of {cells(page, PROBABILITY)[0]}" in page.view.verdict.text()
    assert not page.threshold.form.isVisible()


def test_the_selection_is_shared_and_follows_the_keys(user, page):
    names = cells(page, NAME)
    click_row(user, page, names[2])
    user.press(Qt.Key.Key_Down)
    assert user.session.study.data.names[user.session.selection] == names[3]
    assert page.view.case.decision.name == names[3]
    user.session.select(user.session.study.row_of(names[-1]))
    user.wait()
    assert page.view.case.decision.name == names[-1]


def test_dropped_pictures_are_decided_flagged_and_explained(user, page, new):
    user.drop(new)
    assert user.session.study.data.title == "two"
    assert by_name(page, REMARK) == {
        "=1+1.png": "",
        "<b>größer.png": "",
        "stranger.png": "unfamiliar",
    }
    click_row(user, page, "<b>größer.png")
    picture = load_dataset(new / "<b>größer.png").images[0]
    assert np.array_equal(page.view.picture_view.panel.values, picture)
    evidence = page.assessment.model.explain(picture, "class 01").evidence
    assert page.view.evidence_view.panel.values == pytest.approx(evidence)
    user.click_tab(page.decisions.tabs, "Unfamiliar (1)")
    assert cells(page, NAME) == ["stranger.png"]
    user.click_tab(page.decisions.tabs, "Unreadable (1)")
    assert "no picture format" in by_name(page, 1)["broken.png"]


def test_share_rejection_and_the_table_are_the_commands(user, page, new, tmp_path, capsys):
    user.will_answer(new)
    user.click(page.folder_button)
    user.type(page.decisions.share, "0")
    assert set(cells(page, REMARK)) == {""}
    user.type(page.decisions.share, "10")
    user.click(page.decisions.reject, QPoint(8, page.decisions.reject.height() // 2))
    assert by_name(page, CLASS)["stranger.png"] == "(rejected)"
    model = save_current(user, tmp_path / "m.plm")
    assert "The model file contains" in user.window.banner.text.text()
    table = save(user, page.decisions.export_button, tmp_path / "t.csv").read_text("utf-8")
    assert main(["predict", str(model), str(new)]) == 0
    assert table == capsys.readouterr().out
    rows = {row["name"]: row for row in csv.DictReader(table.splitlines())}
    assert sum(row["label"] == "" for row in rows.values()) == cells(page, CLASS).count(
        "(rejected)"
    )
    probability = float(rows["stranger.png"]["probability"])
    assert percent(probability) == by_name(page, PROBABILITY)["stranger.png"]
    assert main(["predict", str(model), str(new), "--no-reject"]) == 0
    assert all(row["label"] for row in csv.DictReader(capsys.readouterr().out.splitlines()))
    user.undo()
    assert (page.decisions.share.value(), page.decisions.reject.isChecked()) == (5, False)
    user.drop(model)
    assert (page.decisions.share.value(), page.decisions.reject.isChecked()) == (10, True)
    assert ["'=1+1.png", "class 00"] in [row[:2] for row in csv.reader(table.splitlines())]


def test_the_threshold_decides_is_saved_and_is_undone(user, page, tmp_path):
    user.type(page.threshold.form.editors["threshold"], "99")
    assert set(cells(page, CLASS)) == {"class 00"}
    assert page.view.case.decision.label == "class 00"
    assert load_model(save_current(user, tmp_path / "m.plm")).threshold_ == 99
    user.session.undo()
    user.wait()
    assert set(cells(page, CLASS)) == {"class 00", "class 01"}
    assert page.threshold.form.editors["threshold"].text() == "0"


def test_a_class_that_only_the_threshold_gives_is_said_to_be_so(user, page):
    user.type(page.threshold.form.editors["threshold"], "99")
    assessment = user.session.current.assessment
    row = np.flatnonzero(assessment.study.data.labels == "class 01")[0]
    verdict = assessment.judge(Example.of(assessment.study, row))
    assert verdict.probability < 0.5
    assert "class 00, because of the threshold" in sentence(verdict)


def test_another_method_decides_again_on_the_same_pictures(user, page, new):
    user.will_answer(new / "stranger.png")
    user.click(page.files_button)
    user.choose(user.window.header.name, "Trainable similarity")
    model = user.session.study.train("similarity")
    score = model.explain(load_dataset(new / "stranger.png").images[0]).score
    assert cells(page, NAME) == ["stranger.png"]
    assert page.view.case.decision.score == pytest.approx(score, abs=1e-4)


@pytest.mark.parametrize("method", CLASSIFIERS)
def test_a_model_file_is_shown_and_used_by_itself(method, user, page, new, tmp_path):
    model = CLASSIFIERS[method].build(**{"rounds": 5} if method == "adaboost" else {})
    images, codes = patterned(3, 8, shape=(12, 14))[0], np.repeat([7, 8, 9], 8)
    save_model(model.fit(images, codes), tmp_path / "other.plm")
    user.drop(tmp_path / "other.plm")
    assert user.window.header.name.text().startswith("other.plm: ")
    assert "3 classes (7, 8, 9) at 12×14" in page.card.facts.text()
    assert page.card.strip.panel_of(0).pixels.shape == (12, 14, 3)
    assert cells(page, NAME) == []
    user.drop(new)
    data = load_dataset(new, (12, 14))
    labels = map(str, model.predict(data.images))
    assert by_name(page, CLASS) == dict(zip(data.names, labels, strict=True))


def test_an_opened_model_has_its_own_threshold_until_a_method_is_chosen(user, page, tmp_path):
    save_model(SmoothSVM().fit(*patterned()), tmp_path / "other.plm")
    user.will_answer(tmp_path / "other.plm")
    user.choose(user.window.header.name, "Open a model")
    user.type(page.threshold.form.editors["threshold"], "0.5")
    user.will_answer(tmp_path / "other.plm", QMessageBox.StandardButton.Yes)
    user.click(user.window.header.save_button)
    assert load_model(tmp_path / "other.plm").threshold_ == 0.5
    assert user.session.project.model.threshold == 0
    user.choose(user.window.header.name, "Smoothed SVM")
    assert page.threshold.form.editors["threshold"].text() == "0"


def test_bad_drops_leave_the_page_as_it_was_and_a_project_opens(user, page, folder, tmp_path):
    name_before = user.window.header.name.text()
    (tmp_path / "bad.plm").write_bytes(b"no model")
    (tmp_path / "empty").mkdir()
    for name in "bad.plm", "empty":
        user.drop(tmp_path / name)
        assert name in user.window.banner.text.text()
        assert (user.window.header.name.text(), len(cells(page, NAME))) == (name_before, 24)
    save_project(Project(str(folder), model=ModelChoice("pca")), tmp_path / "q.plp")
    user.drop(tmp_path / "q.plp")
    assert user.window.header.name.text().startswith("PCA and Fisher · error")


def test_a_cancelled_run_says_that_it_stopped_early(user, page, new, monkeypatch):
    gate, stream = threading.Event(), framing.stream

    def held(*arguments, **options):
        yield from stream(*arguments, **options)
        gate.wait(30)

    monkeypatch.setattr(framing, "stream", held)
    monkeypatch.setattr(deciding, "FEWEST_AT_ONCE", 1)
    page.take_drop([new])
    user.wait_until(lambda: cells(page, NAME))
    assert not page.decisions.export_button.isEnabled()
    user.session.jobs.cancel()
    gate.set()
    assert page.decisions.heading.text() == "Stopped early: Decisions on new"
    assert page.decisions.export_button.isEnabled()


def test_poor_matches_come_first(user, tmp_path):
    photos = write_photos(tmp_path / "photos")
    aligned = Framing(references={"class 00/0.png": BOX, "class 01/3.png": BOX})
    page = opened(user, Project(str(photos), framing=aligned, model=ModelChoice("svm")), tmp_path)
    Image.new("L", (96, 96)).save(photos / "z.png")
    user.drop(photos)
    assert (cells(page, NAME)[0], cells(page, REMARK)[0]) == ("z.png", "poor match")
    assert "1 photo matched the references poorly" in page.decisions.cautions.text()


def test_both_figures_are_redone_as_they_were_offered(user, page, new, tmp_path):
    user.drop(save_current(user, tmp_path / "m.plm"))
    user.drop(new / "stranger.png", new / "=1+1.png")
    user.type(page.threshold.form.editors["threshold"], "0.25")
    assert [offer.kind for offer in page.offers()] == ["decision", "model"]
    first, second = tmp_path / "first.png", tmp_path / "second.png"
    for offer in page.offers():
        kind, layout = KINDS[offer.kind], Layout(85, dpi=72)
        choices = kind.choose(offer.choices)
        draft = Draft(offer.subject, kind, choices, offer.result)
        assert_tidy(draft.sheet(choices), layout)
        draft.write(first, choices, layout)
        assert main(["figure", "--redo", str(first), "-o", str(second)]) == 0
        assert first.read_bytes() == second.read_bytes()


def test_an_ambiguous_array_file_is_asked_about(user, page, tmp_path):
    np.save(tmp_path / "flat.npy", np.random.default_rng(0).random((5, 240)))
    user.drop(tmp_path / "flat.npy")
    assert len(cells(page, NAME)) == 24
    user.click(user.window.banner.buttons[0])
    assert len(cells(page, NAME)) == 5
    assert [offer.kind for offer in page.offers()] == ["model"]
