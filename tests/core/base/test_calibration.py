import pickle

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from patchlens.core import InputError, load_model, save_model
from patchlens.core.base.calibration import Calibration, calibration_error
from patchlens.core.methods import CLASSIFIERS
from tests.pictures import patterned


def drawn(classes, slope, count=6000):
    """Scores, and classes that were drawn with the probabilities softmax(slope × scores)."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(count, classes))
    return scores, (slope * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_slope_is_that_of_maximum_likelihood(classes, unit):
    scores, codes = drawn(classes, 2.5)
    rows = np.arange(len(codes))
    best = minimize_scalar(lambda slope: -log_softmax(slope * scores, 1)[rows, codes].mean()).x
    given = unit * (scores[:, 1] - scores[:, 0] if classes == 2 else scores)
    found = Calibration.of(given, codes)
    assert found.slope * unit == pytest.approx(best, rel=0.02)
    assert found.probabilities(given) == pytest.approx(softmax(best * scores, 1), abs=0.02)
    assert found.error < 0.03 < calibration_error(softmax(10 * scores, 1), codes)


def test_a_few_right_answers_prove_little_and_wrong_ones_nothing():
    scores, codes = np.array([-1.0, -1, 1, 1]), np.array([0, 0, 1, 1])
    assert Calibration.of(scores, codes).probabilities(99 * scores)[-1, 1] == pytest.approx(3 / 4)
    assert Calibration.of(-scores, codes).probabilities(scores) == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_few_groups_prove_little_however_many_pictures_they_hold(classes):
    codes = np.arange(600) % classes
    scores = np.eye(classes)[codes] if classes > 2 else 2.0 * codes - 1
    alone, grouped = (Calibration.of(scores, codes, each) for each in (None, np.arange(600) % 6))
    assert alone.probabilities(100 * scores).max() > 0.99
    probabilities = grouped.probabilities(100 * scores)
    assert probabilities.max() == pytest.approx(7 / 8)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(probabilities.argmax(axis=1), codes)


@pytest.mark.parametrize("method", CLASSIFIERS)
def test_no_method_is_sure_after_a_few_pictures(method):
    images, labels = patterned(each=24)
    model = CLASSIFIERS[method].build().fit(images[::6], labels[::6])
    assert model.predict_proba(images).max() < 0.9
    model.fit(images, labels, groups=np.arange(48) // 8)
    assert model.predict_proba(images).max() < 0.9


@pytest.mark.parametrize("method", CLASSIFIERS)
def test_every_method_is_about_as_sure_as_it_is_right(method, tmp_path):
    images, labels = patterned(classes=3, each=230, noise=1.6)
    trains = np.arange(len(labels)) % 230 < 30
    model = CLASSIFIERS[method].build().fit(images[trains], labels[trains])
    save_model(pickle.loads(pickle.dumps(model)), tmp_path / "m.plm")
    new, truth = images[~trains], labels[~trains]
    probabilities = model.predict_proba(new)
    assert load_model(tmp_path / "m.plm").predict_proba(new) == pytest.approx(probabilities)
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == model.predict(new).tolist()
    assert probabilities.max(axis=1).mean() == pytest.approx(model.score(new, truth), abs=0.15)


def test_without_held_out_pictures_there_are_no_probabilities():
    images, labels = patterned(each=1)
    with pytest.raises(InputError, match="no probabilities"):
        CLASSIFIERS["smooth"].build().fit(images, labels).predict_proba(images)


@pytest.mark.parametrize("prototype", [0, 5, 11])
def test_a_fold_without_the_only_prototype_leaves_the_others_to_calibrate(prototype):
    model = CLASSIFIERS["similarity"].build(prototypes=[prototype]).fit(*patterned(each=12))
    assert model.calibration().pictures == 16
