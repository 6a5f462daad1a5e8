import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from patchlens.core.automatic import candidates, validation
from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.automatic.weighing import Posterior
from patchlens.core.base.metrics import class_scores
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.data.loading import load_dataset
from patchlens.core.storage.models import load_model, save_model
from tests.pictures import patterned


def tinted(each, seed, noise=0.05):
    """One pattern in two colours of the same brightness."""
    images, _ = patterned(1, 1, noise=0)
    tints = np.repeat([[0.9, 0.4, 0.5], [0.313, 0.699, 0.5]], each, axis=0)
    pictures = images[..., None] * tints[:, None, None]
    grain = np.random.default_rng(seed).normal(0, noise, pictures.shape)
    return pictures + grain, np.repeat(["red", "green"], each)


@pytest.fixture(scope="module", params=[2, 3])
def mixed(request):
    """A model with several members, and its training set."""
    images, labels = patterned(request.param, 6, noise=0.02)
    model = AutoClassifier().fit(images, labels)
    assert len(model.members_) > 1
    return model, images, labels


def test_it_learns_under_cross_validation():
    assert cross_val_score(AutoClassifier(), *patterned(4, noise=0.25), cv=3).mean() > 0.9


def test_the_score_is_the_weighted_sum_of_members_that_their_settings_retrain(mixed):
    model, images, labels = mixed
    again = [clone(each).fit(images, labels).decision_function(images) for each in model.members_]
    expected = np.tensordot(model.weights_, again, 1)
    np.testing.assert_allclose(model.decision_function(images), expected, atol=1e-5)


def test_evidence_sums_to_the_score(mixed):
    model, images, _ = mixed
    explained = [model.explain(images[5], label).score for label in model.classes_]
    np.testing.assert_allclose(
        explained, class_scores(model.decision_function(images))[5], atol=1e-4
    )


def test_a_saved_model_scores_alike(mixed, tmp_path):
    model, images, _ = mixed
    save_model(model, tmp_path / "model.plm")
    loaded = load_model(tmp_path / "model.plm")
    np.testing.assert_array_equal(loaded.decision_function(images), model.decision_function(images))


def test_the_summary_names_each_share_and_the_grounds(mixed):
    model, images, labels = mixed
    assert model.shares_.tolist() == sorted(model.shares_, reverse=True)
    assert all(f"with {share:.0%} of the vote" in model.summary_ for share in model.shares_)
    assert f"validation on {len(labels)} pictures (3-fold" in model.summary_
    assert "optimistic" in clone(model).fit(images, labels, groups=labels).summary_


@pytest.mark.parametrize("each", [1, 2, 3, 10])
@pytest.mark.parametrize("one_group_each", [False, True])
def test_colour_decides_where_only_colour_differs(each, one_group_each):
    images, labels = tinted(each, seed=0)
    model = AutoClassifier().fit(images, labels, labels if one_group_each else None)
    assert model.score(*tinted(100, seed=1)) > (0.9 if each == 1 else 0.99)


def test_edges_decide_under_changing_light():
    images, labels = patterned(3, 30, noise=0.03)
    light = np.random.default_rng(0).uniform(0.1, 1, (90, 1, 1))
    light[::5] = np.repeat([0.2, 0.5, 1], 6)[:, None, None]
    model = AutoClassifier().fit((images * light)[::5], labels[::5], groups=labels[::5])
    assert model.members_[0].features == "edges"
    assert model.score(images * light, labels) > 0.95


def test_pictures_without_edges_go_by_their_brightness():
    images = np.linspace(0.1, 0.9, 12)[:, None, None] * np.ones((12, 8, 8))
    model = AutoClassifier().fit(images, np.repeat([0, 1], 6))
    assert [each.features for each in model.members_] == ["pixels"]
    assert model.predict(images).tolist() == [0] * 6 + [1] * 6


@pytest.mark.parametrize("each", [1, 2])
def test_very_few_pictures_are_enough(each):
    images, labels = patterned(4, 12)
    model = AutoClassifier().fit(images[:: 12 // each], labels[:: 12 // each])
    assert model.score(images, labels) > 0.95
    assert ("too few" in model.summary_) == (each == 1)


@pytest.mark.parametrize("few", [1, 3])
def test_a_rare_class_is_found(few):
    images, labels = patterned(2, 200, noise=0.05)
    model = AutoClassifier().fit(images[: 200 + few], labels[: 200 + few])
    assert model.score(images[300:], labels[300:]) > 0.9


def test_coin_tossed_labels_give_chance():
    images, _ = patterned(1, 660, noise=0.3)
    labels = np.random.default_rng(0).integers(2, size=660)
    model = AutoClassifier().fit(images[:60], labels[:60])
    assert model.score(images[60:], labels[60:]) == pytest.approx(0.5, abs=0.07)
    assert 0.15 < model.predict(images[60:]).mean() < 0.85


def test_masked_pixels_change_nothing():
    images, labels = patterned(3, 6, noise=0.02)
    mask = np.zeros((16, 12), bool)
    mask[3:7, 2:6] = True
    marked = np.where(mask, np.random.default_rng(1).uniform(0, 99, images.shape), images)
    first, second = (AutoClassifier(mask=mask).fit(x, labels) for x in (images, marked.astype("f")))
    np.testing.assert_array_equal(first.decision_function(images), second.decision_function(images))
    assert not first.explain(marked[0]).evidence[mask].any()


@pytest.mark.parametrize("scale", [np.float32(1e-35), np.float32(1e37), *np.array([1e-200, 1e200])])
def test_huge_and_tiny_values(scale):
    images, labels = patterned()
    assert AutoClassifier().fit(images * scale, labels).score(images * scale, labels) == 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 20), (20, 1), (3, 3)])
def test_tiny_pictures(shape):
    images, labels = patterned(shape=shape, noise=0.01)
    assert AutoClassifier().fit(images, labels).score(images, labels) == 1


def test_a_few_copies_with_opposite_labels_do_little_harm():
    images, labels = patterned(2, 40)
    rows = np.r_[0:12, 40:52]
    model = AutoClassifier().fit(images[[*rows, 0, 40]], labels[[*rows, 40, 0]])
    assert model.score(images, labels) > 0.95


def test_a_large_set_is_validated_on_a_sample_and_trained_on_whole():
    images, labels = patterned(2, 900, shape=(4, 4), noise=0.1)
    model = AutoClassifier().fit(images, labels, np.arange(1800))
    assert "validation on 1,500 pictures" in model.summary_
    assert all(np.allclose(each.mean_picture_, images.mean(axis=0)) for each in model.members_)


@pytest.mark.parametrize("colour", [False, True])
def test_large_pictures_are_shrunk_and_still_masked_explained_and_saved(colour, tmp_path):
    small, labels = tinted(5, seed=0) if colour else patterned(2, 5)
    images, mask = small.repeat(11, axis=1).repeat(11, axis=2), np.zeros((176, 132), bool)
    mask[11:40, 21:50] = True
    model = AutoClassifier(mask=mask).fit(images, labels)
    assert {each.shape_ for each in model.members_} == {(88, 66)}
    assert model.score(images, labels) == 1
    save_model(model, tmp_path / "model.plm")
    marked = images.copy()
    marked[:, mask] = 1
    scores = load_model(tmp_path / "model.plm").decision_function(marked)
    np.testing.assert_allclose(scores, model.decision_function(images), atol=1e-6)
    why = model.explain(images[0], model.classes_[1])
    assert why.score == pytest.approx(scores[0], abs=1e-4)
    assert why.evidence.shape == mask.shape
    assert not why.evidence[mask].any()


def test_beside_the_network_a_large_set_is_shrunk_for_the_other_candidates(monkeypatch):
    monkeypatch.setattr(candidates, "MOST_PIXELS", 1000)
    images, labels = patterned(2, 6, shape=(64, 64))
    training = TrainingSet.of(images, labels)
    for beside_network, shape in (False, (64, 64)), (True, (45, 45)):
        found = candidates.plain_candidates(training, None, 0, beside_network)
        assert {each.training.shape for each in found} == {shape}
    mask = np.zeros((64, 64), bool)
    mask[10:31, 7:20] = True
    model = AutoClassifier(pretrained=True, mask=mask).fit(images, labels)
    assert (45, 45) in {each.shape_ for each in model.members_}
    why = model.explain(np.where(mask, 1, images[0]), model.classes_[1])
    assert why.score == pytest.approx(model.decision_function(images[:1])[0], abs=1e-3)
    assert not why.evidence[mask].any()


def test_very_many_classes_are_validated_in_fewer_folds(monkeypatch):
    monkeypatch.setattr(validation, "VALIDATED_PICTURES", 30)
    images, labels = patterned(20, 5)
    model = AutoClassifier().fit(images, labels, np.arange(100))
    assert "validation on 20 pictures (a single split" in model.summary_
    assert model.score(images, labels) == 1
    assert model.predict_proba(images).max(axis=1).mean() > 0.8


def test_near_chance_it_says_so_and_names_the_switch(mixed):
    images, labels = patterned(1, 60, noise=0.3)[0], np.arange(60) % 3
    assert "near chance" not in mixed[0].summary_
    for pretrained in False, True:
        summary = AutoClassifier(pretrained=pretrained).fit(images, labels).summary_
        assert "near chance" in summary
        assert ("pretrained=True" in summary) != pretrained


def test_probabilities_are_about_as_often_right_as_they_say():
    images, labels = patterned(2, 500, noise=0.9)
    model = AutoClassifier().fit(images[::5], labels[::5], np.arange(200))
    unseen = np.arange(1000) % 5 > 0
    right = model.score(images[unseen], labels[unseen])
    assert 0.6 < right < 0.97
    assert model.predict_proba(images[unseen]).max(axis=1).mean() == pytest.approx(right, abs=0.07)


def test_the_real_network_tells_textures_apart_from_three_tiles_each(real_network):
    data = load_dataset("demo:textures")
    train, test = (np.flatnonzero(data.split == side) for side in ("train", "test"))
    train, test = train.reshape(3, -1)[:, ::14].ravel(), test[::5]
    model = AutoClassifier(pretrained=True).fit(data.images[train], data.labels[train])
    assert model.members_[0].extractor.title == "DINOv2"
    assert model.score(data.images[test], data.labels[test]) == 1


def test_the_same_lead_overrules_the_prior_only_with_many_groups():
    codes = np.arange(100) % 2
    right = 2.0 * codes - 1
    scores = np.array([np.where(np.arange(100) < 10, -right, right), right])
    assert Posterior.of(codes, np.arange(100)).best(scores, [0, 15]) == 1
    assert Posterior.of(codes, codes).best(scores, [0, 15]) == 0
