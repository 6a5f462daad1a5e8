import subprocess
import sys

import numpy as np
import pytest

from patchlens.core.data.dataset import Dataset
from patchlens.core.data.demos.parts import MARK
from patchlens.core.data.loading import load_dataset
from patchlens.core.data.summary import summarise
from patchlens.core.errors import InputError
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from tests.pictures import patterned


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


def test_missing_labels_and_groups_are_none():
    data = Dataset.of(
        np.random.default_rng(0).random((3, 8, 8)), ["a", None, np.nan], [None, None, 7]
    )
    assert (data.labels.tolist(), data.groups.tolist()) == (["a", "", ""], ["0", "1", "7"])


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
    assert [(each.pictures, each.groups) for each in summary.classes] == [(4, 2), (3, 2)]
    assert np.allclose(summary.classes[1].mean, images[4:7].mean(axis=0))
    assert (summary.pictures, summary.groups) == (8, 4)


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
