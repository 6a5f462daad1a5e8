import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict

from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.groups.clues import Clues
from patchlens.core.errors import InputError
from patchlens.core.evaluation.comparison import compare
from patchlens.core.evaluation.splits import evaluation_splits
from patchlens.core.methods import CLASSIFIERS
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from tests.pictures import patterned


@dataclass(eq=False)
class Broken(PCAFisher):
    error: Exception | None = None

    def _fit(self, training):
        raise self.error


@dataclass(eq=False)
class Backwards(PCAFisher):
    def _scores(self, pictures):
        return -super()._scores(pictures)


def tossed(copies, originals=80):
    """Unrelated pictures with labels tossed by a coin, and their noisy copies strewn among them."""
    rng = np.random.default_rng(copies)
    which = rng.permutation(np.repeat(np.arange(originals), copies))
    images = rng.random((originals, 12, 12))[which] + rng.normal(0, 0.02, (len(which), 12, 12))
    return images.clip(0, 1), rng.choice(["heads", "tails"], originals)[which]


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("name", [*CLASSIFIERS, "automatic γ"])
def test_labels_tossed_by_a_coin_give_chance(name, copies):
    method = CLASSIFIERS[name].build() if name in CLASSIFIERS else SmoothSVM(gamma="auto")
    *_, result = compare(Dataset.of(*tossed(copies)), {name: method})
    got = result.outcomes[name].measurement
    assert (got.pictures, got.groups) == (80 * copies, 80)
    # Three standard deviations of the share of heads in 80 tosses.
    assert got.balanced_error == pytest.approx(0.5, abs=0.17)
    assert got.auc == pytest.approx(0.5, abs=0.2)


def test_the_same_copies_would_flatter_a_split_that_ignored_them():
    data = replace(Dataset.of(*tossed(3)), clues=Clues(search="nothing"))
    *_, result = compare(data, {"svm": SmoothSVM(0)})
    assert result.outcomes["svm"].measurement.balanced_error < 0.15


@pytest.mark.parametrize("classes", [2, 3])
def test_pooled_folds_equal_scikit_learns_and_skip_unlabelled_rows(classes):
    images, labels = patterned(classes, each=16, noise=1.0)
    labels[[0, 20]] = ""
    data, method = Dataset.of(images, labels, np.arange(len(labels)) // 2), PCAFisher()
    rows = np.flatnonzero(labels != "")
    places = [map(rows.searchsorted, (s.train, s.test)) for s in evaluation_splits(data, seed=2)]
    expected = cross_val_predict(method, images[rows], labels[rows], cv=list(map(tuple, places)))
    *_, result = compare(data, {"pca": method}, seed=2)
    got = result.outcomes["pca"].measurement
    assert (
        0 < got.balanced_error == pytest.approx(1 - balanced_accuracy_score(labels[rows], expected))
    )
    assert got.mistakes.tolist() == rows[expected != labels[rows]].tolist()
    assert not hasattr(method, "classes_")


def test_test_pictures_have_no_say_in_training():
    images, labels = patterned(each=12, noise=0.8)
    split = np.where(np.arange(24) % 3 == 0, "test", "train")
    method = SmoothSVM(gamma="auto")
    *_, result = compare(Dataset.of(images, labels, np.arange(24), split), {"smooth": method})
    method.fit(images[split == "train"], labels[split == "train"], np.arange(16))
    scores = result.outcomes["smooth"].measurement.held_out.scores
    assert np.allclose(scores, method.decision_function(images[split == "test"]))


def test_results_grow_and_a_failure_stops_nothing_else():
    methods = {
        "refuses": Broken(error=InputError("Too dark.")),
        "good": PCAFisher(),
        "crashes": Broken(error=MemoryError()),
        "as good": SmoothSVM(),
        "bad": Backwards(),
    }
    results = list(compare(Dataset.of(*patterned()), methods))
    assert [len(each.outcomes) + len(each.failures) for each in results] == list(range(6))
    assert [each.is_complete for each in results] == [False] * 5 + [True]
    assert set(map(results[0].verdict, results[0].names)) == {"waiting"}
    last = results[-1]
    assert last.caption.startswith("24 held-out pictures in 24 groups: 5-fold cross-validation")
    assert last.failures == {"refuses": "Too dark.", "crashes": "MemoryError()"}
    verdicts = [last.verdict(name).split(":")[0].split(" by ")[0] for name in last.names]
    assert verdicts == ["failed", "lowest error", "failed", "no clear difference", "worse"]
    numbers = json.loads(json.dumps(last.numbers(), allow_nan=False))
    assert numbers["methods"]["bad"]["balanced_error"] == 1
    assert [each["difference"] for each in numbers["differences"]] == [0, -1, -1]


def test_two_pictures_of_each_class_can_be_evaluated():
    *_, result = compare(Dataset.of(*patterned(each=2)), {"smooth": SmoothSVM()})
    got = result.outcomes["smooth"].measurement
    assert (got.pictures, got.balanced_error) == (4, 0)
    assert got.interval[1] > 0.5


def test_other_processes_give_the_same_scores():
    data = Dataset.of(*patterned(3, noise=0.5))
    methods = {"similarity": TrainableSimilarity(2, pool_size=20), "smooth": SmoothSVM()}
    *_, here = compare(data, methods, seed=1)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        *_, there = compare(data, methods, seed=1, executor=executor)
    for name in methods:
        ours, theirs = (each.outcomes[name].measurement for each in (here, there))
        assert np.array_equal(ours.held_out.scores, theirs.held_out.scores)
        assert ours.numbers() == theirs.numbers()
