"""Equal inputs give equal models, wherever they are trained."""

import pickle
import shutil

import numpy as np
import pytest
import tifffile
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_predict

from patchlens.core import InputError, SmoothSVM, TrainableSimilarity, load_dataset
from patchlens.core.evaluation.comparison import compare
from patchlens.core.features.edges import Edges
from patchlens.core.features.network.cache import CACHE
from patchlens.core.features.pixels import Pixels
from patchlens.core.features.registry import EXTRACTORS, network
from tests.pictures import detail, patterned, write_folder

IMAGES, LABELS = patterned(each=6, shape=(32, 24), noise=0.3)
SMALL = (8, 6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("set"), IMAGES, LABELS)


@given(st.lists(st.integers(0, 11), min_size=2, max_size=9))
def test_any_rows_find_their_way_back_to_the_source(folder, rows):
    small, large = load_dataset(folder, SMALL).batch, load_dataset(folder).images
    assert np.array_equal(detail(small[rows][::-1], (32, 24)), large[rows[::-1]])
    assert np.array_equal(small[rows][1].original(0), large[rows[1]])


@pytest.mark.parametrize("kind", ["folder", "zip", "tif", "npz"])
def test_a_pickled_batch_reaches_its_originals(folder, tmp_path, kind):
    tifffile.imwrite(tmp_path / "set.tif", IMAGES * 900 - 200)
    np.savez(tmp_path / "set.npz", images=IMAGES)
    shutil.make_archive(tmp_path / "set", "zip", folder)
    source = folder if kind == "folder" else tmp_path / f"set.{kind}"
    batch = pickle.loads(pickle.dumps(load_dataset(source, SMALL).batch[3:]))
    assert np.array_equal(detail(batch, None), load_dataset(source).images[3:])


def test_an_array_means_exactly_its_pixels(folder):
    data, svm = load_dataset(folder, SMALL), SmoothSVM(features="dinov2")
    assert type(data.images) is np.ndarray
    plain = svm.fit(data.images, data.labels).coef_
    assert np.array_equal(svm.fit(data.images.astype("f4"), data.labels).coef_, plain)
    assert not np.allclose(svm.fit(data).coef_, plain)


@pytest.mark.parametrize("is_replaced", [True, False])
@pytest.mark.parametrize("is_cached", [True, False])
def test_an_original_that_has_changed_or_gone_is_named(tmp_path, is_replaced, is_cached):
    data = load_dataset(write_folder(tmp_path, IMAGES, LABELS), SMALL)
    svm = SmoothSVM(features="dinov2").fit(data if is_cached else data.subset(slice(1, None)))
    (tmp_path / data.names[0]).unlink()
    if is_replaced:
        write_folder(tmp_path, IMAGES[-1:, :8, :6], LABELS[:1])
    with pytest.raises(InputError, match=r"class 00/0\.png has changed"):
        svm.predict(data)
    assert len(svm.predict(data.batch[1:])) == 11


def test_originals_follow_the_scale_of_training(tmp_path):
    values = (IMAGES * np.where(LABELS == "class 00", 300, 700)[:, None, None] - 100).astype("i2")
    np.savez(tmp_path / "all.npz", images=values, labels=LABELS)
    np.savez(tmp_path / "dim.npz", images=values[:6])
    whole, dim = (load_dataset(tmp_path / name, SMALL) for name in ("all.npz", "dim.npz"))
    rescaled = SmoothSVM().fit(whole).scaled(dim.batch)
    assert rescaled.original(2) == pytest.approx(whole.batch.original(2), abs=1e-5)


def test_feature_maps_are_made_once_for_all_folds_and_methods(folder, monkeypatch):
    counts, extract = [], Edges.extract
    monkeypatch.setattr(Edges, "extract", lambda s, p, m: counts.append(len(p)) or extract(s, p, m))
    methods = {str(gamma): SmoothSVM(gamma, features="edges") for gamma in (0, 1)}
    *_, result = compare(load_dataset(folder), methods)
    assert len(result.outcomes) == 2
    assert counts == [12] * 3  # once for all folds, and once for each method to time them


def test_pickling_trains_nothing(monkeypatch):
    model = TrainableSimilarity(2).fit(IMAGES, LABELS)
    monkeypatch.setattr(TrainableSimilarity, "_fit", None)
    assert pickle.loads(pickle.dumps(model)).predict_proba(IMAGES).shape == (12, 2)


def use_network(extractor):
    EXTRACTORS["dinov2"] = extractor


def test_compare_gives_the_same_scores_on_a_local_dask_cluster(folder):
    data, methods = load_dataset(folder, SMALL), {"svm": SmoothSVM(features="dinov2")}
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with Client(n_workers=1, threads_per_worker=1, **options) as client:
        client.run(use_network, network())
        *_, there = compare(data, methods, executor=client.get_executor())
    *_, here = compare(data, methods)
    scores = [each.outcomes["svm"].measurement.held_out.scores for each in (here, there)]
    np.testing.assert_allclose(*scores, atol=1e-5)


class OnTinyNetwork(SmoothSVM):
    """Takes the tests' network along to a worker process."""

    def __getstate__(self):
        return vars(self), network()

    def __setstate__(self, state):
        vars(self).update(state[0])
        use_network(state[1])


def test_scikit_learn_s_workers_see_the_originals(folder):
    data, svm = load_dataset(folder, SMALL), OnTinyNetwork(features="dinov2")
    options = {"cv": 2, "method": "decision_function"}
    CACHE.clear()
    there = cross_val_predict(svm, data.batch, data.labels, n_jobs=2, **options)
    here = cross_val_predict(svm, data.batch, data.labels, **options)
    np.testing.assert_allclose(there, here, atol=1e-5)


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
