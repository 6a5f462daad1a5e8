"""What holds for every method, whatever the caller does with it."""

import pickle
from copy import deepcopy

import numpy as np
import pytest

from patchlens.core.decisions.model import detector_of
from patchlens.core.methods import CLASSIFIERS
from tests.pictures import patterned


@pytest.mark.parametrize("method", CLASSIFIERS)
def test_a_model_and_its_copies_owe_nothing_to_the_callers_arrays(method):
    (images, labels), mask = patterned(each=6, noise=0.3), np.eye(16, 12, dtype=bool)
    untouched = images.copy()
    expected = CLASSIFIERS[method].build(mask=mask.copy()).fit(untouched, labels)
    model = CLASSIFIERS[method].build(mask=mask).fit(images, labels)
    assert np.array_equal(images, untouched)
    images[:], mask[:8], labels[:] = 0, True, "other"
    for each in (deepcopy(model), pickle.loads(pickle.dumps(model)), model):
        for ask in (
            lambda one: one.decision_function(untouched),
            lambda one: one.mean_picture_,
            lambda one: detector_of(one).scores(untouched),
        ):
            np.testing.assert_allclose(ask(each), ask(expected), atol=1e-5)
