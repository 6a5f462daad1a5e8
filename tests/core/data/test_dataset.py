import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from patchlens.core.data.copies import near_copy_groups
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.loading import load_dataset
from patchlens.core.data.parts import MARK
from patchlens.core.data.summary import summarise
from patchlens.core.errors import InputError
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from tests.pictures import patterned


def with_copies(originals, noise):
    rng = np.random.default_rng(0)
    images = rng.random((originals, 10, 10)).repeat(3, axis=0)
    return rng.permutation(images + rng.normal(0, noise, images.shape))


def oracle_groups(images):
    _, groups = connected_components(np.corrcoef(images.reshape(len(images), -1)) > 0.97)
    return np.unique(groups, return_index=True)[1][groups]


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_near_copies_are_the_chains_of_high_correlation(scale):
    images = with_copies(100, noise=0.05)  # about half of the pairs pass
    assert np.array_equal(near_copy_groups(images * scale), oracle_groups(images))


def test_a_large_set_misses_few_near_copies():
    images = with_copies(800, noise=0.04)
    assert (near_copy_groups(images) == oracle_groups(images)).mean() > 0.99


def test_blank_pictures_are_copies_of_each_other_only():
    images = np.concatenate([np.full((1500, 6, 6), 0.3), np.eye(6)[None]])
    assert near_copy_groups(images).tolist() == [0] * 1500 + [1500]


@pytest.mark.parametrize(("pictures", "copies"), [(1, 2000), (3, 700), (8, 300)])
@pytest.mark.parametrize("ties_keep_their_order", [False, True])
def test_a_picture_repeated_hundreds_of_times_is_one_group(
    monkeypatch, pictures, copies, ties_keep_their_order
):
    if ties_keep_their_order:  # numpy's order among ties depends on the processor
        monkeypatch.setattr(np, "argpartition", lambda keys, _: np.argsort(keys, kind="stable"))
    images = np.random.default_rng(0).random((pictures, 8, 8)).repeat(copies, axis=0)
    assert np.array_equal(near_copy_groups(images), np.arange(pictures).repeat(copies) * copies)


def test_derived_sets_keep_the_groups_of_the_whole():
    images, labels = patterned(each=2, noise=0)
    data = Dataset.of(images, labels)
    assert data.subset([3, 1]).groups.tolist() == ["2", "0"]
    assert data.with_images(images * 0).relabelled(["a", "b", "c", ""]).groups.tolist() == list(
        "0022"
    )
    assert data.relabelled(["b", "", "a", "b"]).classes.tolist() == ["a", "b"]
    assert len(data.subset([])) == 0
    with pytest.raises(InputError, match="labels for each of the 4"):
        data.relabelled(["a"])


def test_the_fingerprint_follows_the_content():
    images, labels = patterned()
    data = Dataset.of(images, labels)
    others = [data.relabelled(labels[::-1]), data.with_images(images / 2), data.subset(slice(1, 9))]
    assert len({each.fingerprint for each in [data, *others]}) == 4
    assert Dataset.of(images.copy(), labels.astype("U40")).fingerprint == data.fingerprint


def test_the_summary_counts_and_finds_copies_under_other_labels():
    images, labels = patterned(each=4, noise=0.2)
    images[6], images[2], labels[7] = images[0] * 0.9, images[1], ""
    summary = summarise(Dataset.of(images, labels, list("aabbccdd"), ["train", "test"] * 4))
    assert [rows.tolist() for rows in summary.conflicts] == [[0, 6]]
    assert [each[1:5] for each in summary.classes] == [(4, 2, 2, 2), (3, 2, 2, 1)]
    assert np.allclose(summary.classes[1].mean, images[4:7].mean(axis=0))
    assert (summary.unlabelled, summary.groups) == (1, 4)


def test_the_first_demo_imports_nothing_heavy():
    script = (
        "import sys; from patchlens.core.data.loading import load_dataset;"
        "print(load_dataset('demo:faces').images.shape,"
        "{'skimage', 'scipy', 'h5py', 'openpyxl'} & sys.modules.keys())"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.strip() == "(200, 25, 25) set()"


def test_the_clothes_demo_has_its_own_split():
    data = load_dataset("demo:clothes")
    assert data.classes.tolist() == ["coat", "pullover", "sandal", "sneaker"]
    assert (data.images.shape, (data.split == "test").sum()) == ((1200, 28, 28), 400)
    assert not set(data.groups[data.split == "train"]) & set(data.groups[data.split == "test"])


@pytest.mark.parametrize("method", [SmoothSVM, TrainableSimilarity])
def test_the_mark_fools_both_methods_until_it_is_masked(method):
    data = load_dataset("demo:parts")
    assert "synthetic" in data.title
    train, test = (data.subset(data.split == side) for side in ("train", "test"))
    row, column, height, width = MARK
    mask = np.zeros(data.shape, bool)
    mask[row : row + height, column : column + width] = True
    fooled, fixed = (method(mask=each).fit(train.images, train.labels) for each in (None, mask))
    assert fooled.score(test.images, test.labels) < 0.65
    assert fixed.score(test.images, test.labels) > 0.9
