import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.core.methods import CLASSIFIERS, paper_methods
from tests.pictures import patterned


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_method_learns_with_its_defaults(name):
    images, labels = patterned(3, each=24)
    model = CLASSIFIERS[name].build().fit(images[::2], labels[::2])
    assert model.score(images[1::2], labels[1::2]) > 0.8


def test_the_ordinary_svm_cannot_be_smoothed():
    svm = CLASSIFIERS["svm"]
    assert (svm.build(C=2.0).gamma, svm.build(C=2.0).C) == (0, 2)
    assert CLASSIFIERS["smooth"].settings.keys() - svm.settings.keys() == {"gamma"}
    with pytest.raises(InputError, match="always has gamma"):
        svm.build(gamma=1)


@pytest.mark.parametrize("settings", [{"gamma": -1}, {"colour": "red"}])
def test_a_bad_setting_is_named_before_any_training(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        CLASSIFIERS["smooth"].build(**settings)


def test_the_papers_methods_take_the_shared_settings_that_they_have():
    mask = np.zeros((4, 4), bool)
    methods = paper_methods(prototype_choice="k-medoids", mask=mask)
    changed = [name for name, each in methods.items() if "k-medoids" in repr(each)]
    assert changed == ["TrSim1", "TrSim10", "CrossCorr10"]
    assert all(each.mask is mask for each in methods.values())
    with pytest.raises(InputError, match="'gamma'"):
        paper_methods(gamma=1)
