"""*Show why* leads to the reasons for that very picture."""

import numpy as np
import pytest

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.results.assessment import Assessment
from tests.pictures import patterned, write_folder

pytestmark = pytest.mark.usefixtures("few_stops")


def choose_decision(user, index):
    page = user.go_to("Predict")
    table = page.decisions.table
    user.click(table.viewport(), table.visualRect(table.model().index(index, 1)).center())
    return page.view


def hold_automatic(user, method):
    """Its first member is of `method`, whichever validation would have chosen."""
    study = user.session.study
    member = study.train(method)
    model = AutoClassifier(symmetry="none").fit(*study.data.part(study.split.train))
    model = model.with_learned(members_=(member,), weights_=np.ones(1), shares_=np.ones(1))
    user.session.current.hold("Testing", lambda: Assessment.of(study, model))
    user.wait()


@pytest.fixture
def new_pictures(tmp_path):
    images, labels = patterned(3, 18, noise=0.9)
    return write_folder(tmp_path / "new", images[[20, 40]] * 0.98, labels[[20, 40]])


@pytest.mark.parametrize("is_automatic", [False, True])
def test_smoothing_turns_to_the_pictures_class_and_evidence(
    user, folder, new_pictures, is_automatic
):
    page = user.open(folder, "Smoothing")
    user.click(page.bar.features.buttons["dinov2"])
    if is_automatic:
        hold_automatic(user, "smooth")
    user.go_to("Predict")
    user.drop(new_pictures)
    for index in 0, 1:
        user.click_tab(user.go_to("Smoothing").tabs, "Patches")
        view = choose_decision(user, index)
        decision, evidence = view.case.decision, view.evidence_view.panel.values
        user.click(view.why)
        assert page.evidence_view.isVisible()
        assert page.frame.verdict.example.name == decision.name
        assert page.frame.label == decision.label
        assert page.evidence_view.panel.values == pytest.approx(evidence)


@pytest.mark.parametrize("is_automatic", [False, True])
def test_regions_opens_the_prototype_that_decides(user, folder, new_pictures, is_automatic):
    page = user.open(folder, "Regions")
    if is_automatic:
        hold_automatic(user, "similarity")
    user.go_to("Predict")
    user.drop(new_pictures)
    for index in 0, 1:
        user.click_tab(user.go_to("Regions").tabs, "Space")
        view = choose_decision(user, index)
        decision, evidence = view.case.decision, view.evidence_view.panel.values
        user.click(view.why)
        assert page.match.verdict.example.name == decision.name
        assert page.match.prototype == page.match.totals.argmax()
        assert page.detail.evidence.panel.values == pytest.approx(evidence)


def test_a_method_without_a_page_says_that_its_evidence_is_all(user, folder):
    user.open(folder)
    user.session.current.follow("pca")
    view = choose_decision(user, 0)
    assert view.evidence_view.isVisible()
    assert not view.why.isVisible()
    assert "no other page can say more" in view.remarks.text()


def test_both_sides_of_a_decision_fit_a_small_screen(user, folder):
    page = user.open(folder, "Regions")
    user.click_tab(page.tabs, "Why this class")
    assert len(page.detail.prototypes.headings) == 2
    assert page.detail.prototypes.bar.maximum() == 0


@pytest.mark.parametrize("title", ["Regions", "Smoothing"])
def test_a_cross_validated_mistake_opens_with_the_model_that_made_it(user, tmp_path, title):
    page = user.open(write_folder(tmp_path / "hard", *patterned(3, 12, noise=2)), title)
    final, lists = user.session.current.ready, page.lists
    row = int(final.measurement.mistakes[-1])
    user.click_tile(lists.strip, row)
    assert not lists.final.isVisible()
    user.click(lists.why)
    fold = page.assessment
    assert row not in fold.study.split.train
    assert lists.strip.current == row
    scores = fold.model.estimator.decision_function(fold.study.data.batch[row])
    assert scores == pytest.approx(final.held_out.scores[final.held_out.rows == row], abs=1e-3)
    assert not lists.why.isVisible()
    user.click(lists.final)
    assert user.window.header.name.name == final.name
    assert lists.strip.current == row
