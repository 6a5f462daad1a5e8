from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from patchlens.core.baselines.pca import PCAFisher
from patchlens.core.data.dataset import Dataset
from patchlens.core.errors import InputError
from patchlens.core.evaluation.learning_curves import learning_curves, rows_of_random_groups
from patchlens.core.evaluation.splits import hold_out
from patchlens.core.evaluation.trials import Samples
from patchlens.core.methods import paper_methods
from patchlens.core.similarity.classifier import TrainableSimilarity
from tests.pictures import patterned

DATA = Dataset.of(*patterned(each=45, noise=1.0), groups=np.arange(90) // 3)


@pytest.mark.parametrize("groups", [np.arange(54) // 3, np.arange(54) % 9, np.arange(54) // 4])
def test_training_sets_are_whole_groups_nested_and_never_lack_a_class(groups):
    data = Dataset.of(*patterned(3, each=18), groups=groups)
    split = hold_out(data)
    samples = Samples.of(data, split)
    for repeat in range(4):
        sets = [rows_of_random_groups(samples, split, 0, repeat, size) for size in (1, 4, 6)]
        assert set(sets[0]) <= set(sets[1]) < set(sets[2]) <= set(split.train)
        assert len(set(groups[sets[2]])) == 6
        for rows in sets:
            assert np.isin(groups, groups[rows]).sum() == len(rows)
            assert len(set(data.labels[rows])) == 3


def test_a_point_is_the_mean_of_its_repeats_each_with_its_own_pool():
    method = TrainableSimilarity(2, pool_size=20, random_state=5)
    *_, result = learning_curves(DATA, {"similarity": method}, [24], repeats=3)
    split = hold_out(DATA)
    aucs, models = [], []
    for repeat in range(3):
        rows = rows_of_random_groups(Samples.of(DATA, split), split, 0, repeat, 8)
        model = TrainableSimilarity(2, pool_size=20, random_state=5 + repeat)
        models.append(model.fit(DATA.images[rows], DATA.labels[rows]))
        scores = model.decision_function(DATA.images[split.test])
        aucs.append(roc_auc_score(DATA.labels[split.test], scores))
    [point] = result.curves["similarity"]
    assert (point.groups, point.pictures, point.repeats) == (8, 24, 3)
    assert (point.auc, point.auc_sd) == pytest.approx((np.mean(aucs), np.std(aucs, ddof=1)))
    assert point.operations == pytest.approx(np.mean([each.operations() for each in models]))
    regions = [len(each) for model in models for each in model.regions_]
    assert (point.regions, point.most_regions) == pytest.approx((np.mean(regions), max(regions)))
    assert result.caption.startswith("3 repeats, tested on 30 held-out pictures in 10 groups")


def test_curves_fill_in_rise_and_do_not_depend_on_the_executor():
    results = list(learning_curves(DATA, {"pca": PCAFisher()}, repeats=4, seed=1))
    curve = results[-1].curves["pca"]
    assert [len(each.curves["pca"]) for each in results[:3]] == [1, 2, 3]
    assert [each.is_complete for each in results[-2:]] == [False, True]
    assert (curve[0].groups, curve[-1].pictures) == (2, 60)
    assert curve[-1].auc > curve[0].auc + 0.1
    with ThreadPoolExecutor(3) as executor:
        *_, again = learning_curves(DATA, {"pca": PCAFisher()}, None, 4, 1, executor)
    assert again.table() == results[-1].table()


def test_the_papers_methods_all_run_beside_one_that_cannot():
    methods = paper_methods() | {"too large": TrainableSimilarity(region_size=-1)}
    *_, result = learning_curves(DATA, methods, [12], repeats=1)
    points = result.table().records()
    assert [point["method"] for point in points] == list(paper_methods())
    assert all(point["operations"] > 0 for point in points)
    assert [point["method"] for point in points if point["stumps"]] == ["AdaBoost", "AdaBoost50"]
    assert result.failures["too large"].startswith("1 of 1 fits failed: region_size must be")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (Dataset.of(*patterned(each=2)), {}, "Too few pictures"),
        (DATA, {"repeats": 0}, "repeats must be"),
        (DATA, {"pictures": []}, "pictures must be"),
    ],
)
def test_what_cannot_be_done_is_explained(data, options, message):
    with pytest.raises(InputError, match=message):
        next(learning_curves(data, {"pca": PCAFisher()}, **options))
