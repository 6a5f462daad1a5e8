import numpy as np
import pytest
from PyQt6.QtCore import Qt

from tests.pictures import patterned, write_folder


@pytest.fixture
def page(user, folder):
    page = user.open(folder)
    user.click_tile(page.gallery, 0)
    return page


def model_of(page):
    return page.regions.estimator


def prototype_rows(page):
    return page.regions.prototype_rows.tolist()


def test_it_opens_trained_with_every_prototype_under_its_class(page):
    assert page.gallery.headings == {0: "class 00", 10: "class 01", 20: "class 02"}
    assert len(page.gallery.keys) == 30
    assert "on 54 pictures" in page.window().status.text()


def test_clicking_a_prototype_enlarges_it_with_its_regions(user, page):
    user.click_tile(page.gallery, 12)
    panel = page.prototype_view.panel
    assert panel.title.startswith("class 01, prototype 3")
    assert [list(each[:4]) for each in panel.outlines] == model_of(page).regions_[12].tolist()
    np.testing.assert_array_equal(panel.values, model_of(page).prototypes_[12])


def test_arrows_walk_the_gallery_across_its_headings(user, page):
    def walk(key):
        seen = []
        while page.gallery.current not in seen:
            seen.append(page.gallery.current)
            user.press(key, on=page.gallery)
        assert page.match.prototype == seen[-1]
        return seen

    down = walk(Qt.Key.Key_Down)
    assert {0, 10, 20} <= set(down)
    assert {each // 10 for each in walk(Qt.Key.Key_Up)} == {0, 1, 2}
    assert walk(Qt.Key.Key_Right)[-1] == 29


def test_the_arrows_step_as_soon_as_a_source_is_open(user):
    page = user.open("demo:faces")
    user.press(Qt.Key.Key_Right)
    assert (user.window.page, page.step) == (page, 1)


def test_clicking_a_region_selects_it(user, page):
    row, col, height, width = model_of(page).regions_[0][2]
    user.click(page.prototype_view, page.prototype_view.point_of(row + 3, col + 3).toPoint())
    for _ in range(len(model_of(page).regions_[0])):
        if page.step != 2:
            user.click_pixel(page.prototype_view, row + height // 2, col + width // 2)
    assert page.step_label.text().startswith("Region 3 of")
    assert [each.bold for each in page.compared_view.panel.outlines].index(True) == 2


def test_arrows_buttons_and_the_chart_step_through_the_regions(user, page):
    user.click_tab(page.tabs, "Selection")
    detail = page.detail
    user.press(Qt.Key.Key_Right, on=page)
    user.click(page.forth)
    assert (page.step, detail.criterion.chart.cursor) == (2, 3)
    assert detail.distributions.chart.title == "Similarity over 3 regions"
    for _ in range(4):
        user.press(Qt.Key.Key_Left, on=page)
    assert page.step == 0
    user.click_chart(detail.criterion, 2, 0.1)
    assert page.step == 1


def test_the_best_match_is_the_best_and_opens_beside_the_prototype(user, page):
    study, (top, left, height, width) = user.session.study, model_of(page).regions_[0][0]
    patches = study.data.images[:, top : top + height, left : left + width]
    own = prototype_rows(page)[0]
    matches = np.corrcoef(patches.reshape(len(patches), -1))[own]
    best = max(set(study.split.train.tolist()) - {own}, key=matches.__getitem__)
    user.click_tab(page.tabs, "Selection")
    strip = page.detail.best
    assert strip.keys[0] == best
    user.click_tile(strip, best)
    assert user.session.selection == best
    assert page.compared_view.panel.outlines[0].text == f"match {matches[best]:.2f}"


def test_only_the_chosen_region_is_lit_and_numbered(user, page):
    user.click(page.forth)
    panel, (top, left, height, width) = page.prototype_view.panel, model_of(page).regions_[0][1]
    assert [each.text for each in panel.outlines if each.text or each.bold] == ["2"]
    is_clear = panel.overlay[..., 3] == 0
    assert is_clear[top : top + height, left : left + width].all()
    assert is_clear.sum() == height * width


def test_a_mistake_opens_at_the_prototype_and_region_that_caused_it(user, with_own_split):
    page = user.open(with_own_split(noise=2.5))
    study, model = user.session.study, model_of(page)
    images, labels, test = study.data.images, study.data.labels, study.split.test
    wrong = test[model.predict(images[test]) != labels[test]].tolist()
    assert page.lists.strip.keys.tolist() == wrong
    user.click_tile(page.lists.strip, row := wrong[-1])
    [predicted], true = model.predict(images[[row]]), labels[row]
    probability = page.assessment.model.predict_proba(images[[row]]).max()
    assert page.verdict.text() == (
        f"Wrong: it is {true}, but is taken for {predicted}, "
        f"with a probability of {probability:.0%}."
    )
    assert page.detail.heading.text() == f"Why {predicted} rather than {true}"
    codes = np.searchsorted(model.classes_, [predicted, true])
    usual = [each.mean() for each in model.mean_matches_]
    totals = np.subtract(*model.coef_[codes]) * (model.transform(images[[row]])[0] - usual)
    np.testing.assert_allclose(page.match.totals, totals, atol=1e-3)
    assert page.match.prototype == page.detail.prototypes.keys[0] == totals.argmax()
    assert page.step == page.match.contributions[totals.argmax()].argmax()
    is_like = model.transform(images[[row]])[0] > usual
    for each in page.detail.prototypes.keys:
        assert ("unlike" not in page.detail.prototypes.caption_of(each)) == is_like[each]
    user.click_tile(page.detail.prototypes, totals.argmin())
    assert (page.match.prototype, page.match.verdict.example.row) == (totals.argmin(), row)


def test_a_dot_opens_its_picture(user, page):
    user.click_tab(page.tabs, "Space")
    scatter = page.detail.scatter
    dots = scatter.chart.series[0]
    user.click_chart(scatter, dots.x[3], dots.y[3])
    assert page.match.verdict.example.row == dots.keys[3]


def test_stability_maps_hold_all_regions_of_the_class(user, page):
    user.click_tab(page.tabs, "Stability")
    detail = page.detail
    assert detail.in_model.panel.values.sum() == 36 * sum(map(len, model_of(page).regions_[:10]))
    assert detail.in_fresh_pools.panel.values.sum() > 0


def test_a_picture_becomes_a_prototype_is_dropped_and_undo_brings_it_back(user, with_own_split):
    page = user.open(with_own_split())
    before = prototype_rows(page)
    user.click_tab(page.lists.tabs, "Held out (18)")
    user.click_tile(page.lists.strip, int(user.session.study.split.test[0]))
    user.click_tab(page.tabs, "Prototypes")
    assert not page.promote.isEnabled()
    new = int(np.setdiff1d(user.session.study.split.train, before)[-1])
    user.click_tab(page.lists.tabs, "Training (36)")
    user.click_tile(page.lists.strip, new)
    user.click(page.promote)
    assert sorted(prototype_rows(page)) == sorted([*before, new])
    assert prototype_rows(page)[page.match.prototype] == new
    user.click(page.drop)
    assert sorted(prototype_rows(page)) == sorted(before)
    user.undo()
    assert new in prototype_rows(page)


def test_settings_retrain_and_a_bad_one_can_be_put_right(user, page):
    user.click(page.bar.unfold)
    editors = page.bar.form.editors
    user.type(editors["n_prototypes"], "2")
    assert len(model_of(page).regions_) == 6
    user.type(editors["region_size"], "13")
    assert not page.is_revealed
    assert "13" in page.message.text()
    user.type(editors["region_size"], "4")
    user.type(editors["pool_size"], "all")
    assert (model_of(page).regions_[0][0, 2], model_of(page).pool_size) == (4, None)


def test_one_click_switches_both_methods_to_edges(user, page):
    user.click(page.bar.features.buttons["edges"])
    assert model_of(page).features == "edges"
    assert user.go_to("Smoothing").discriminant.panel.strokes


def test_the_sentence_under_the_pictures_follows_the_region(user, folder):
    page = user.open(folder)
    user.click_tile(page.gallery, int(np.argmax([*map(len, model_of(page).regions_)])))
    prototype, picture = page.prototype_view.panel.values, page.compared_view.panel.values
    matches = []
    for row, col, height, width in model_of(page).regions_[page.match.prototype]:
        box = np.s_[row : row + height, col : col + width]
        matches.append(np.corrcoef(prototype[box].ravel(), picture[box].ravel())[0, 1])
        said = f"Its match is {matches[-1]:z.2f} here".replace("-", "−")
        assert page.region_text.text().startswith(said)
        user.click(page.forth)
    assert len(matches) > 1
    assert page.match_text.text().endswith(f"here {np.mean(matches):z.2f}.")


def test_a_model_that_ignores_the_pictures_colour_says_so(user, folder, tmp_path):
    page = user.open(folder)
    assert page.bar.features.buttons["color"].isHidden()
    assert not page.bar.note.text()
    images, labels = patterned(2, 4, noise=0.3)
    tinted = images[..., None] * [1, 0.7, 0.4]
    np.savez(tmp_path / "tinted.npz", images=tinted, labels=labels)
    user.open(tmp_path / "tinted.npz")
    assert "ignores colour" in page.bar.note.text()
    user.click(page.bar.features.buttons["color"])
    assert not page.bar.note.text()


def test_two_pictures_per_class_train_and_the_page_says_that_the_error_is_rough(user, tmp_path):
    page = user.open(write_folder(tmp_path / "few", *patterned(2, 2, noise=0.3)))
    assert len(model_of(page).regions_) == 4
    assert "could be anywhere from" in page.status
    for tab in "Why this class", "Space", "Stability":
        user.click_tab(page.tabs, tab)
    assert user.go_to("Smoothing").discriminant.panel.caption == "γ = 1"
