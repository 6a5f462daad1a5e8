import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV

from patchlens.core.errors import InputError
from patchlens.core.progress import listening
from patchlens.core.similarity import training
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.similarity.discriminant import SHRINKAGE_SAMPLES
from patchlens.core.similarity.regions import paint
from tests.pictures import patterned


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("searched", [20, 1000])
def test_the_discriminant_equals_scikit_learns_on_all_pictures(classes, searched, monkeypatch):
    monkeypatch.setattr(training, "SEARCH_PICTURES", searched)
    images, labels = (each[15:] for each in patterned(classes, 30, noise=0.5))
    model = TrainableSimilarity(3).fit(images, labels)
    space = model.transform(images)
    freedom = classes**2 / (1 / 15 + (classes - 1) / 30) - classes
    sphere = SHRINKAGE_SAMPLES * space.shape[1] ** 0.5
    oracle = LinearDiscriminantAnalysis(
        "lsqr", sphere / (sphere + freedom), [1 / classes] * classes
    )
    expected = oracle.fit(space, labels).decision_function(space)
    if classes > 2:
        expected -= expected.mean(axis=1, keepdims=True)
    scores = model.decision_function(images)
    np.testing.assert_allclose(scores.ravel(), (space @ model.coef_.T + model.intercept_).ravel())
    if classes > 2:
        scores -= scores.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(scores, expected, atol=0.02)


def test_forty_classes_from_two_pictures_each():
    images, labels = patterned(40, 5)
    is_training = np.arange(200) % 5 < 2
    model = TrainableSimilarity().fit(images[is_training], labels[is_training])
    assert model.coef_.shape == (40, 80)
    assert model.score(images[~is_training], labels[~is_training]) > 0.95


@pytest.mark.parametrize("features", ["pixels", "color", "edges"])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_shares_of_the_regions_sum_to_the_score(features, classes):
    images, labels = patterned(classes)
    model = TrainableSimilarity(2, features=features).fit(images, labels)
    shares, explanation = model.shares(images[1], "class 00"), model.explain(images[1], "class 00")
    assert list(map(len, shares)) == list(map(len, model.regions_))
    assert np.concatenate(shares).sum() + explanation.base == pytest.approx(explanation.score)
    of_all = [np.concatenate(model.shares(image, "class 00")) for image in images]
    np.testing.assert_allclose(np.mean(of_all, axis=0), 0, atol=1e-3)


@pytest.mark.parametrize("features", ["pixels", "edges"])
def test_no_region_touches_the_mask(features):
    mask = np.zeros((16, 12), dtype=bool)
    mask[7, 5] = True
    model = TrainableSimilarity(region_size=5, features=features, mask=mask).fit(*patterned())
    with pytest.raises(InputError, match="does not keep"):
        model.region_counts("class 01", 3)
    counts = model.region_counts("class 01", 3, patterned()[0])
    assert counts.any()
    assert not counts[mask].any()


def test_region_counts_show_where_the_classes_differ():
    images, labels = patterned(2, 30, (20, 20))
    images[:, 8:] = np.random.default_rng(1).random(images[:, 8:].shape)
    model = TrainableSimilarity(3, pool_size=60).fit(images, labels)
    own = np.concatenate(model.regions_[3:])
    alone, counts = model.region_counts("class 01"), model.region_counts("class 01", 4)
    np.testing.assert_array_equal(alone, paint(own, np.ones(len(own)), (20, 20)))
    assert counts.sum() > 3 * alone.sum()
    assert not np.array_equal(counts, 5 * alone)
    assert counts[:8].mean() > 5 * counts[8:].mean()


def test_operations_count_a_shared_region_once():
    model = TrainableSimilarity(3, pool_size=1).fit(*patterned())
    assert model.operations() == 4 * 36 + 6 * (2 * 36 + 1) + 2 * 6


def test_the_seed_decides_the_pool_and_a_refit_forgets_the_old_regions():
    images, labels = patterned()
    model = TrainableSimilarity(pool_size=10).fit(images, labels)
    first = model.transform(images)
    assert not np.allclose(
        model.set_params(random_state=1).fit(images, labels).transform(images), first
    )
    model.set_params(random_state=0).fit(images, labels)
    np.testing.assert_array_equal(model.transform(images), first)


def test_grid_search_works():
    grid = {"region_size": [3, 6], "search": ["forward", "individual"]}
    assert GridSearchCV(TrainableSimilarity(2), grid, cv=2).fit(*patterned()).best_score_ == 1


def test_training_reports_each_prototype():
    heard = []
    with listening(heard.append):
        TrainableSimilarity(2).fit(*patterned())
    assert ("Selecting regions", 3, 4) in [each[:3] for each in heard if each]


def test_regions_must_fit():
    with pytest.raises(InputError, match="smaller than a region"):
        TrainableSimilarity(region_size=13).fit(*patterned())
    with pytest.raises(InputError, match="no room for a region"):
        TrainableSimilarity(mask=np.indices((16, 12))[0] % 5 == 0).fit(*patterned())


def test_hundreds_of_classes_are_searched_against_a_sample_of_the_others():
    images, labels = patterned(classes=230, each=4)
    trains = np.arange(len(labels)) % 4 > 0
    model = TrainableSimilarity(1, pool_size=30).fit(images[trains], labels[trains])
    assert model.prototype_codes_.tolist() == list(range(230))
    assert model.score(images[~trains], labels[~trains]) > 0.9


@pytest.mark.parametrize(
    ("shape", "size"), [((32, 32), 6), ((36, 18), 6), ((8, 8), 4), ((128, 128), 24), ((200, 12), 6)]
)
def test_the_default_region_follows_the_size_of_the_pictures(shape, size):
    model = TrainableSimilarity(1, pool_size=20).fit(*patterned(2, 3, shape), calibrate=False)
    assert (np.concatenate(model.regions_)[:, 2:] == size).all()
