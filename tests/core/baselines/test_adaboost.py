import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier

from patchlens.core.baselines.adaboost import HaarAdaBoost
from patchlens.core.baselines.boosting import SampledStumpSearch, StumpSearch, boost, stump_search
from patchlens.core.baselines.haar import draw_features, feature_values
from tests.core.baselines import peers
from tests.pictures import patterned


class PlainStump(ClassifierMixin, BaseEstimator):
    """The stump of least weighted error. scikit-learn's trees minimise impurity instead."""

    def fit(self, values, labels, sample_weight):
        self.classes_, self.error_ = np.array([False, True]), np.inf
        for feature, column in enumerate(values.T):
            levels = np.unique(column)
            for threshold in (levels[1:] + levels[:-1]) / 2:
                for is_flipped in (False, True):
                    error = sample_weight @ (((column > threshold) ^ is_flipped) != labels)
                    if error < self.error_ - 1e-11:
                        self.error_, self.rule_ = error, (feature, threshold, is_flipped)
        return self

    def predict(self, values):
        feature, threshold, is_flipped = self.rule_
        return (values[:, feature] > threshold) ^ is_flipped


@pytest.mark.parametrize(("shape", "kinds"), [((16, 12), 4), ((1, 5), 2), ((4, 1), 1)])
def test_features_equal_scikit_images(shape, kinds):
    rng = np.random.default_rng(0)
    images, features = rng.random((3, *shape)), draw_features(shape, 200, rng)
    assert len(set(features[:, 0])) == kinds
    np.testing.assert_allclose(
        feature_values(images, features).T, peers.haar_values(images, features)
    )


@given(st.integers(0, 1000), st.integers(8, 150), st.sampled_from([2, 5, 1000]))
def test_the_search_finds_the_best_stump_among_tied_values(seed, count, levels):
    rng = np.random.default_rng(seed)
    values, labels = rng.integers(0, levels, (12, count)) * 1.0, rng.random(count) < 0.4
    weights = rng.dirichlet(np.full(count, 0.5))
    feature, threshold, edge = StumpSearch(values).best(np.where(labels, weights, -weights))
    oracle = PlainStump().fit(values.T, labels, weights)
    error = weights @ (((values[feature] > threshold) ^ (edge < 0)) != labels)
    assert error == pytest.approx(oracle.error_, abs=1e-9)
    assert error == pytest.approx((1 - abs(edge)) / 2)


def test_on_many_pictures_sampled_stumps_are_exact_for_their_feature_and_boost_as_well():
    rng = np.random.default_rng(0)
    labels = np.arange(22_000) % 3 == 0
    values = (rng.normal(size=(60, len(labels))) + rng.random((60, 1)) ** 4 * labels).round(1)
    train, known = values[:, :11_000], labels[:11_000]
    sampled = stump_search(train, rng)
    assert isinstance(sampled, SampledStumpSearch)
    signed = np.where(known, 1, -0.5) * rng.dirichlet(np.ones(len(known))) * 1.5
    feature, threshold, edge = sampled.best(signed)
    assert edge == pytest.approx(signed @ np.where(train[feature] > threshold, 1, -1))
    assert edge == pytest.approx(StumpSearch(train).best(signed)[2])

    def held_out_error(search):
        stumps = boost(search, known, 60)
        votes = sum(np.where(values[f] > cut, vote, -vote) for f, cut, vote in stumps)
        return np.mean(((votes > 0) != labels)[11_000:])

    assert held_out_error(sampled) < held_out_error(StumpSearch(train)) + 0.01 < 0.25


def test_boosting_equals_scikit_learns_and_stops_at_the_first_round_without_mistakes():
    images, labels = patterned(2, 30, noise=1)
    labels = labels == "class 01"
    model = HaarAdaBoost(n_features=25).fit(images, labels)
    values = peers.haar_values(images, draw_features((16, 12), 25, np.random.default_rng(0)))
    oracle = AdaBoostClassifier(PlainStump(), n_estimators=len(model.votes_)).fit(values, labels)
    np.testing.assert_allclose(2 * np.abs(model.votes_), oracle.estimator_weights_)
    np.testing.assert_allclose(
        2 * model.decision_function(images), oracle.decision_function(values)
    )
    *earlier, last = oracle.staged_score(values, labels)
    assert max(earlier) < last == 1


def test_fewer_rounds_give_the_first_stumps_of_each_class():
    images, labels = patterned(3, 40, noise=1)
    full, short = (HaarAdaBoost(rounds).fit(images, labels) for rounds in (500, 4))
    first = np.concatenate([full.votes_[full.outputs_ == output][:4] for output in range(3)])
    np.testing.assert_array_equal(short.votes_, first)
    assert len(short.votes_) == 12 < len(full.votes_)
    assert short.operations() < full.operations()


def test_operations_of_a_single_stump():
    images = np.array([[[0.0, 1.0]], [[1.0, 0.0]]])
    assert HaarAdaBoost().fit(images, [0, 1]).operations() == 2 * 2 + 6 + 2
