import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.core.similarity import prototypes
from patchlens.core.similarity.classifier import TrainableSimilarity
from tests.core.similarity import plain_loops
from tests.pictures import patterned


def test_k_centres_equals_the_plain_loops():
    images, _ = patterned(4, 10, noise=0.3)
    chosen = prototypes.k_centres(prototypes.whole_pictures(images, None), 12)
    assert chosen.tolist() == plain_loops.k_centres(images.astype(float), 12)


def test_no_exchange_improves_the_medoids():
    images = np.random.default_rng(0).random((30, 3, 3))
    chosen = prototypes.k_medoids(prototypes.whole_pictures(images, None), 4).tolist()
    distances = 1 - np.corrcoef(images.reshape(30, -1))
    exchanges = [[*chosen[:k], row, *chosen[k + 1 :]] for k in range(4) for row in range(30)]
    best = min(distances[rows].min(axis=0).sum() for rows in exchanges)
    assert distances[chosen].min(axis=0).sum() == pytest.approx(best)


def test_medoids_from_a_sample_find_every_cluster(monkeypatch):
    monkeypatch.setattr(prototypes, "MEDOID_SAMPLE", 12)
    images, _ = patterned(3, 40)
    assert sorted(prototypes.k_medoids(prototypes.whole_pictures(images, None), 3) // 40) == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize("choice", prototypes.CHOICES)
def test_a_small_class_gives_all_its_pictures_even_copies(choice):
    images, labels = patterned()
    images[13] = images[12]
    model = TrainableSimilarity(5, prototype_choice=choice).fit(images[:15], labels[:15])
    assert model.prototype_codes_.tolist() == [0] * 5 + [1] * 3
    assert sorted(model.prototype_indices_[5:]) == [12, 13, 14]


def test_given_prototypes_are_ordered_by_class_and_keep_their_regions():
    images, labels = patterned(3)
    every = TrainableSimilarity(12, pool_size=20).fit(images, labels)
    model = TrainableSimilarity(pool_size=20, prototypes=[20, 5, 2]).fit(images, labels)
    assert model.prototype_indices_.tolist() == [5, 2, 20]
    np.testing.assert_array_equal(model.prototypes_, images[[5, 2, 20]])
    place = every.prototype_indices_.tolist().index(20)
    np.testing.assert_array_equal(model.regions_[2], every.regions_[place])
    assert not model.region_counts("class 02", 2).any()


@pytest.mark.parametrize("rows", [[], [24], [-1], [1, 1], [0.5], [[1]], [[1], 2], "all", 3, [True]])
def test_bad_prototypes_are_refused(rows):
    with pytest.raises(InputError, match="rows from 0 to 23"):
        TrainableSimilarity(prototypes=rows).fit(*patterned())


def test_a_blank_picture_is_never_a_prototype():
    images, labels = patterned()
    images[3] = 0.5
    assert 3 not in TrainableSimilarity(12).fit(images, labels).prototype_indices_
    with pytest.raises(InputError, match="picture 3 is blank"):
        TrainableSimilarity(prototypes=[3, 20]).fit(images, labels)
    images[:12] = 0.5
    with pytest.raises(InputError, match="'class 00' are blank"):
        TrainableSimilarity().fit(images, labels)
