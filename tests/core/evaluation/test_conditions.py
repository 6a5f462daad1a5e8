import numpy as np
import pytest

from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions, degrade, draw_rows


def test_a_draw_takes_so_many_of_each_class_from_the_given_rows():
    labels, rows = np.array(list("a" * 20 + "bbb")), np.arange(5, 22)
    first, again, other = (draw_rows(labels, rows, Conditions(4, draw)) for draw in (0, 0, 1))
    assert "".join(labels[first]) == "aaaabb"
    assert set(first) <= set(rows)
    assert first.tolist() == again.tolist() != other.tolist()
    assert np.array_equal(draw_rows(labels, rows, Conditions()), rows)


@pytest.mark.parametrize("white", [1.0, 1 / 16])
def test_noise_is_a_share_of_white_and_the_same_for_every_draw(white):
    grey = np.full((50, 10, 10), white / 2, np.float32)
    noisy = degrade(grey, Conditions(noise=0.1), white=white)
    assert noisy.std() == pytest.approx(0.1 * white, rel=0.05)
    assert np.array_equal(noisy, degrade(grey, Conditions(5, 7, noise=0.1), white=white))
    assert np.ptp(degrade(grey, Conditions(noise=1), white=white)) == white
    assert np.ptp(grey) == 0


@pytest.mark.parametrize("colour", [(), (3,)])
def test_shifts_reach_every_offset_and_bring_in_no_black(colour):
    images = np.full((300, 9, 7, *colour), 0.5, np.float32)
    images[:, 4, 3] = 1
    moved = degrade(images, Conditions(shift=2))
    places = {(row - 4, col - 3) for _, row, col, *_ in np.argwhere(moved == 1)}
    assert places == {(down, across) for down in range(-2, 3) for across in range(-2, 3)}
    assert moved.min() == 0.5


@pytest.mark.parametrize("bad", [{"per_class": 0}, {"noise": -1}, {"shift": 1.5}, {"draw": -1}])
def test_bad_conditions_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Conditions(**bad)
