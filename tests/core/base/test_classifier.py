"""What every method inherits, tried on the simplest classifier that could be written."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestCentroid

from patchlens.core import arrays
from patchlens.core.arrays import Floats
from patchlens.core.base.classifier import Classifier, learned, learned_names, with_members
from patchlens.core.errors import InputError
from patchlens.core.settings import Setting
from tests.pictures import patterned


@dataclass(eq=False)
class NearestMean(Classifier):
    sign: float = Setting("Sign", "−1 makes it always wrong.", float, -1, 1).field(1.0)
    coef_: Floats = learned()
    intercept_: Floats = learned()

    def _fit(self, training):
        codes = range(len(training.classes))
        coef = np.array(
            [training.pictures.pixels[training.codes == code].mean(0) for code in codes]
        )
        intercept = -0.5 * (coef**2).sum(axis=(1, 2))
        if len(codes) == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        self.coef_, self.intercept_ = self.sign * coef, self.sign * intercept

    def _scores(self, pictures):
        return np.einsum("nhw,ohw->no", pictures, self.coef_) + self.intercept_

    def _evidence(self, picture, output):
        return picture.pixels[0] * self.coef_[output], self.intercept_[output]


@pytest.mark.parametrize("classes", [2, 4])
def test_predictions_match_scikit_learn_in_any_batches(classes, monkeypatch):
    images, labels = patterned(classes, noise=2)
    flat = images.reshape(len(images), -1)
    monkeypatch.setattr(arrays, "BATCH_VALUES", 8000)
    expected = NearestCentroid().fit(flat[::2], labels[::2]).predict(flat)
    model = NearestMean().fit(images[::2], labels[::2])
    assert model.predict(images).tolist() == expected.tolist()
    assert model.score(images, labels) == np.mean(expected == labels)
    assert model.predict(images[:0]).shape == (0,)


@pytest.mark.parametrize("classes", [2, 3])
def test_an_explanation_sums_to_the_score_of_its_class(classes):
    images, labels = patterned(classes)
    model = NearestMean().fit(images, labels)
    (scores,) = model.decision_function(images[:1])
    explained = [model.explain(images[0], label).score for label in model.classes_]
    assert explained == pytest.approx([-scores, scores] if classes == 2 else scores, abs=1e-4)
    assert model.explain(images[0]).label == labels[0]


def test_scikit_learn_can_clone_and_search():
    images, labels = patterned()
    search = GridSearchCV(NearestMean(), {"sign": [-1.0, 1.0]}, cv=2).fit(images, labels)
    assert search.best_estimator_.get_params() == {"mask": None, "sign": 1.0}
    assert not hasattr(clone(search.best_estimator_), "coef_")


def test_learned_fields_are_declared_and_members_are_found():
    @dataclass(eq=False)
    class Team(NearestMean):
        members_: list[Classifier] = learned()

    team, member = Team().fit(*patterned()), NearestMean().fit(*patterned())
    team.members_ = [member]
    assert learned_names(member)[-2:] == ["coef_", "intercept_"]
    assert list(with_members(team)) == [team, member]


def test_the_mean_picture_hides_the_mask_and_follows_a_new_fit():
    images, labels = patterned()
    mask = np.eye(16, 12, dtype=bool)
    model = NearestMean(mask=mask).fit(images, labels)
    assert model.mean_picture_ == pytest.approx(images.mean(axis=0) * ~mask, abs=1e-6)
    assert model.fit(images / 2, labels).mean_picture_.max() < 0.5


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        (lambda x, y: NearestMean().predict(x), "not trained yet"),
        (lambda x, y: NearestMean().fit(x, y).predict(x[:, 1:]), r"shape=\(16, 12\)"),
        (lambda x, y: NearestMean().fit(x, y).predict(x * np.nan), "NaN"),
        (lambda x, y: NearestMean().fit(x, y).explain(x[0], "cat"), "not one of"),
        (lambda x, y: NearestMean().fit(x, y).score(x, y[:1]), "one of the labels for each"),
        (lambda x, y: NearestMean().fit(x, y).score(x[:0], y[:0]), "no pictures"),
        (lambda x, y: NearestMean().fit(x, [np.nan, *y[1:]]), "labels is NaN"),
        (lambda x, y: NearestMean().fit(x[:3], np.array([1, 2, np.nan], object)), "labels is NaN"),
        (lambda x, y: NearestMean().fit(x, pd.array([pd.NA, *y[1:]])), "labels is NaN"),
        (lambda x, y: NearestMean().fit(x, y, [None, *y[1:]]), "groups is NaN or None"),
        (lambda x, y: NearestMean().fit(x[[0, 1, 1, 0, 0]], [0, 0, 1, 1, 1]), "same pictures"),
        (lambda x, y: NearestMean().set_params(size=1), "no setting 'size'"),
        (lambda x, y: NearestMean(sign=2).fit(x, y), "sign must be"),
        (lambda x, y: NearestMean(mask=np.ones((16, 12), bool)).fit(x, y), "whole picture"),
        (lambda x, y: NearestMean(mask=np.zeros((2, 2), bool)).fit(x, y), "mask must be"),
    ],
)
def test_misuse_gets_a_clear_error(act, reason):
    with pytest.raises(InputError, match=reason):
        act(*patterned())


def test_a_fit_that_fails_leaves_no_model(monkeypatch):
    images, labels = patterned()
    model = NearestMean().fit(images, labels)
    monkeypatch.setattr(NearestMean, "_fit", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.fit(images, labels)
    with pytest.raises(InputError, match="not trained yet"):
        model.predict(images)
