import pytest

from patchlens.core import InputError
from patchlens.core.methods import CLASSIFIERS
from tests.pictures import patterned


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("factor", [10, 30, 255, 1e8])
def test_one_picture_on_another_scale_gives_a_sound_model_or_is_named(name, factor):
    images, labels = patterned(2, 30, noise=0.15)
    training = images[::2].astype(float)
    training[3] *= factor
    try:
        outcome = (
            CLASSIFIERS[name].build().fit(training, labels[::2]).score(images[1::2], labels[1::2])
        )
    except InputError as error:
        outcome = str(error)
    assert "picture 3 " in outcome if isinstance(outcome, str) else outcome > 0.7


def test_a_class_that_is_far_brighter_than_the_other_is_no_fault():
    images, labels = (each[:14] for each in patterned(2, 10))
    images[:10] /= 1000
    assert CLASSIFIERS["smooth"].build().fit(images, labels).score(images, labels) == 1
