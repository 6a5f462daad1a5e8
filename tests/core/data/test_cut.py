import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.prepare.crop import cut
from tests.core.data.files import pixels_of

PHOTO = pixels_of("photo", (20, 30, 3)).astype(np.float32) / 255


def test_whole_pixels_are_copied_and_the_border_continues():
    assert np.array_equal(cut(PHOTO, Box(3, 2, 6, 8), (8, 6)), PHOTO[2:10, 3:9])
    padded = np.pad(PHOTO, ((2, 0), (3, 0), (0, 0)), mode="edge")
    assert np.allclose(cut(PHOTO, Box(-3, -2, 6, 8), (8, 6)), padded[:8, :6])


def test_a_clockwise_box_is_turned_back():
    assert np.allclose(
        cut(PHOTO, Box(3, 2, 6, 6, 90), (6, 6)), np.rot90(PHOTO[2:8, 3:9]), atol=1e-6
    )


@given(st.floats(-180, 180), st.floats(5, 120), st.floats(5, 120))
def test_a_ramp_is_sampled_where_geometry_says(angle, width, height):
    y, x = np.indices((300, 300)) + 0.5
    turn = np.exp(1j * np.radians(angle))
    down, along = (np.indices((8, 8)) + 0.5) / 8 - 0.5
    places = 150 + 140j + (along * width + 1j * down * height) * turn
    box = Box(150 - width / 2, 140 - height / 2, width, height, angle)
    sampled = cut(x, box, (8, 8)) + 1j * cut(y, box, (8, 8))
    assert np.allclose(sampled[1:-1, 1:-1], places[1:-1, 1:-1], atol=0.15)


def test_fine_stripes_do_not_alias():
    stripes = np.tile([0.0, 1.0], (300, 150))
    assert np.allclose(cut(stripes, Box(50, 50, 200, 200, 10), (10, 10)), 0.5, atol=0.05)


@pytest.mark.parametrize(
    "box", [Box(40, 0, 5, 5), Box(0, 0, 0, 5), Box(np.nan, 0, 5, 5), Box(0, 0, 1e12, 5)]
)
def test_an_impossible_box_is_refused(box):
    with pytest.raises(InputError, match="its box"):
        cut(PHOTO, box, (4, 4))
