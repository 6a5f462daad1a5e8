import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from patchlens.core.prepare.mask import mask_from_rows, mask_to_rows, stroked

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=9)


@given(arrays(bool, SHAPES).filter(np.any), SHAPES)
def test_at_any_size_a_pixel_is_painted_exactly_if_it_touches_the_paint(mask, shape):
    fine = mask.repeat(shape[0], axis=0).repeat(shape[1], axis=1)
    touched = fine.reshape(shape[0], mask.shape[0], shape[1], mask.shape[1]).any(axis=(1, 3))
    np.testing.assert_array_equal(mask_from_rows(mask_to_rows(mask), shape), touched)


@given(st.floats(-30, 0), st.floats(20, 50))
def test_a_fast_stroke_leaves_no_gap_and_does_not_wrap_round(start, end):
    painted = stroked(np.zeros((9, 20), bool), (0.5, start), (0.5, end), 3)
    assert painted[:2].all()
    assert not painted[2:].any()
