import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchlens.core import load_dataset
from patchlens.core.base.pictures import unchanged, with_provenance
from patchlens.core.features.edges import Edges
from patchlens.core.features.pixels import Pixels
from tests.pictures import detail, patterned, write_folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("set"), *patterned(each=4, shape=(32, 24)))


@given(st.lists(st.integers(0, 7), min_size=2, max_size=9))
def test_any_rows_find_their_way_back_to_the_source(folder, rows):
    small, large = load_dataset(folder, (8, 6)).images, load_dataset(folder).images
    assert np.array_equal(detail(small[rows][::-1].copy(), (32, 24)), large[rows[::-1]])
    assert np.array_equal(detail(small[rows][1][None], (32, 24)), large[rows[1:2]])


def test_changed_pixels_lose_their_provenance(folder):
    images = load_dataset(folder).images
    for other in (images * 2, images[:, ::-1], images[0][2], pickle.loads(pickle.dumps(images))):
        assert type(other) is np.ndarray
    assert isinstance(images.max(), np.float32)
    images[0] = images[0, :, ::-1]
    assert unchanged(images) is None
    assert unchanged(images[1:])


def test_feature_maps_are_computed_once_for_all_folds():
    counts = []

    class Counted(Edges):
        def extract(self, pictures, mask):
            counts.append(len(pictures))
            return super().extract(pictures, mask)

    plain, mask = patterned()[0], np.eye(16, 12, dtype=bool)
    images = with_provenance(plain)
    for rows, masked in (np.s_[:16], None), (np.s_[8:], None), (np.s_[::-2], None), ([3], mask):
        expected = Edges().extract(plain[rows], masked)
        assert Counted().maps(images[rows], masked) == pytest.approx(expected, abs=1e-5)
    assert counts == [16, 8, 1]


@given(st.integers(3, 20), st.integers(3, 20), st.integers(0, 99))
def test_evidence_on_a_coarser_grid_keeps_its_sum_and_spares_the_mask(height, width, seed):
    class Coarse(Pixels):
        def grid(self, shape):
            return 3, 4

    rng = np.random.default_rng(seed)
    mask = rng.random((height, width)) < 0.6
    evidence = rng.normal(size=(3, 4)) * ~Coarse().mask_on_grid(mask)
    spread = Coarse().to_pixels(evidence, (height, width), mask)
    assert spread.sum() == pytest.approx(evidence.sum())
    assert not spread[mask].any()
