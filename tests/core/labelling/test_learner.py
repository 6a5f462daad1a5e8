import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from patchlens.core import ActiveLearner, Dataset, InputError
from patchlens.core.labelling import embedding
from patchlens.core.labelling.posterior import Posterior
from tests.pictures import patterned


def unlabelled(count):
    return np.full(count, "", "U12")


def answered(learner, truth, rounds, count):
    labels = unlabelled(len(truth))
    for _ in range(rounds):
        rows = learner.query(labels, count)
        assert len(set(rows.tolist())) == count
        assert (labels[rows] == "").all()
        labels[rows] = truth[rows]
    return labels


@pytest.fixture(scope="module")
def four():
    images, truth = patterned(classes=4, each=30, noise=0.15)
    return ActiveLearner(images), truth


@settings(max_examples=15, derandomize=True, deadline=None)
@given(count=st.integers(4, 30), size=st.integers(1, 20), seed=st.integers(0, 99))
def test_scores_are_ridge_regression_with_and_without_each_label(count, size, seed):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(40, size)).astype(np.float32)
    rows, codes = rng.permutation(40)[:count], np.arange(count) % 3
    precisions, targets = rng.uniform(0.5, 5, count), np.eye(3)[codes] - 1 / 3
    posterior = Posterior(vectors, rows, codes, precisions)

    def oracle(kept):
        ridge = Ridge(1, fit_intercept=False)
        return ridge.fit(vectors[rows[kept]], targets[kept], precisions[kept]).predict(vectors)

    each = np.arange(count)
    assert posterior.scores == pytest.approx(oracle(each), abs=2e-3)
    expected = np.array([oracle(each != index)[rows[index]] for index in each])
    assert posterior.left_out_scores(each) == pytest.approx(expected, abs=2e-2)


def test_the_first_questions_show_every_class(four):
    learner, truth = four
    assert set(truth[learner.query(unlabelled(120), 5)]) == set(truth)


@pytest.mark.parametrize("features", ["edges", "dinov2", lambda x: x[:, None]])
def test_a_few_answers_label_the_rest(features):
    images, truth = patterned(classes=3, each=15, noise=0.05)
    learner = ActiveLearner(Dataset.of(images, unlabelled(45)), features=features)
    labels = answered(learner, truth, rounds=3, count=3)
    assert (learner.predict(labels) == truth).all()
    probabilities = learner.predict_proba(labels)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (np.unique(truth)[probabilities.argmax(axis=1)] == truth).all()


def test_suggestions_are_on_average_about_as_sure_as_they_are_right():
    gaps = []
    for classes, noise in (2, 1.2), (5, 0.5), (5, 1.0), (10, 0.3), (10, 0.5), (20, 0.2):
        images, truth = patterned(classes, each=160 // classes, noise=noise)
        learner = ActiveLearner(images)
        for rounds in 2, 5, 10:
            labels = answered(learner, truth, rounds, count=5)
            gap = (learner.predict(labels) == truth) - learner.predict_proba(labels).max(axis=1)
            gaps.append(gap[labels == ""].mean())
    assert abs(np.mean(gaps)) < 0.08


def test_labels_that_mean_nothing_give_no_sure_suggestions(four):
    learner, truth = four
    labels = answered(learner, np.random.default_rng(0).permutation(truth), rounds=8, count=10)
    assert learner.predict_proba(labels).max(axis=1)[labels == ""].mean() < 0.4


def test_two_labels_prove_little(four):
    learner, truth = four
    labels = np.where(np.isin(np.arange(120), [0, 30]), truth, "")
    assert learner.predict_proba(labels)[labels == ""].max() <= 0.75


def test_a_large_class_is_not_lost_to_the_small_ones():
    images, truth = patterned(classes=3, each=100, noise=0.25)
    rows = np.r_[:100, 100:108, 200:208]
    learner = ActiveLearner(images[rows])
    labels = answered(learner, truth[rows], rounds=4, count=4)
    assert (learner.predict(labels) == truth[rows]).mean() > 0.97


def test_a_rare_class_turns_up_early():
    images, truth = patterned(classes=4, each=400, shape=(12, 12), noise=0.15)
    rows = np.r_[:1200, 1200:1203]
    assert "class 03" in answered(ActiveLearner(images[rows]), truth[rows], rounds=3, count=4)


def test_colour_alone_tells_classes_apart():
    rng = np.random.default_rng(0)
    # Both tints are equally bright.
    tints = np.array([[0.7, 0.4, 0.5], [0.3, 0.6, 0.52]])[np.arange(40) % 2]
    images = (tints[:, None, None] + rng.normal(0, 0.05, (40, 12, 12, 1))).clip(0, 1)
    truth, learner = np.array(["red", "green"] * 20), ActiveLearner(images)
    assert (learner.predict(answered(learner, truth, rounds=2, count=3)) == truth).all()


def test_planted_errors_lead_the_doubts_with_their_true_classes(four):
    learner, truth = four
    labels, planted = truth.copy(), [3, 40, 41, 77, 118]
    labels[planted] = truth[[40, 3, 100, 3, 77]]
    labels[[0, 60]] = ""
    doubts = learner.doubts(labels)
    assert sorted(doubts.rows) == planted
    assert (doubts.labels[planted] == truth[planted]).all()
    scores = learner.label_error_scores(labels)
    assert sorted(np.argsort(-scores)[:5]) == planted
    assert (scores[[0, 60]] == 0).all()
    assert (learner.predict(labels)[planted] == labels[planted]).all()


def test_the_only_picture_of_a_class_is_not_doubted(four):
    learner, truth = four
    labels = np.where(np.arange(120) <= 90, truth, "")
    assert not len(learner.doubts(labels).rows)


def test_results_depend_only_on_the_labels_given(four):
    learner, truth = four
    labels = answered(learner, truth, rounds=2, count=4)
    first = learner.query(labels, 6)
    learner.predict(truth)
    assert (learner.query(labels.tolist(), 6) == first).all()
    with_gaps = [each or None for each in labels.tolist()]
    assert (learner.query(with_gaps, 6) == first).all()
    assert first[0] not in learner.query(labels, 6, skip=first[:1])
    assert (learner.query(labels, 6, skip=np.arange(120) >= 20) < 20).all()


def test_the_most_alike_are_of_the_same_class(four):
    learner, truth = four
    alike = learner.most_alike(35, np.arange(0, 120, 5), 3)
    assert 35 not in alike
    assert (truth[alike] == truth[35]).all()


def test_pictures_beyond_the_sample_are_embedded_like_those_in_it(monkeypatch):
    monkeypatch.setattr(embedding, "SAMPLE", 10)
    images, _ = patterned(each=5)
    vectors = ActiveLearner(images.repeat(2, axis=0)).vectors
    assert vectors[1::2] == pytest.approx(vectors[::2], abs=1e-4)


def test_painted_out_pixels_have_no_effect():
    images, _ = patterned(shape=(40, 40))
    mask = np.zeros((40, 40), bool)
    mask[5:17, 9:30] = True
    scribbled = np.where(mask, np.random.default_rng(1).random(images.shape, "f4"), images)
    expected = ActiveLearner(images, mask=mask).vectors
    assert np.array_equal(ActiveLearner(scribbled, mask=mask).vectors, expected)


@pytest.mark.parametrize(("dtype", "factor"), [(float, 1), (int, 1), (np.uint16, 16)])
def test_the_scale_of_the_values_changes_no_suggestion(dtype, factor):
    images, truth = patterned(classes=3, noise=0.3)
    images = (255 * images.clip(0, 1)).astype(np.uint8)
    labels = np.where(np.arange(len(truth)) % 5 == 0, truth, "")
    found = ActiveLearner(images.astype(dtype) * factor).predict_proba(labels)
    assert found == pytest.approx(ActiveLearner(images).predict_proba(labels), abs=1e-3)


@pytest.mark.parametrize("count", [1, 5])
def test_identical_pictures_can_still_be_asked_about(count):
    learner = ActiveLearner(np.zeros((count, 8, 8), np.uint8))
    assert sorted(learner.query([""] * count, 10)) == list(range(count))


def test_what_cannot_be_answered_is_said(four):
    learner, truth = four
    one_class = np.where(np.arange(120) < 3, truth, "")
    assert len(learner.query(one_class, 4)) == 4
    with pytest.raises(InputError, match="only 'class 00' is named"):
        learner.predict(one_class)
    with pytest.raises(InputError, match="no pictures are left"):
        learner.query(truth, 1)
    with pytest.raises(InputError, match=r"each of the 120 pictures.*not 119 labels"):
        learner.label_error_scores(truth[1:])
    with pytest.raises(InputError, match="1 or more"):
        learner.query(one_class, 0)
    with pytest.raises(InputError, match=r"boolean array of shape \(8, 8\)"):
        ActiveLearner(np.zeros((2, 8, 8)), mask=np.zeros((3, 3), bool))
    with pytest.raises(InputError, match="no pictures to label"):
        ActiveLearner(np.zeros((0, 8, 8)))
