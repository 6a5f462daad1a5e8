from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from patchlens.core.data.dataset import Dataset
from patchlens.core.errors import InputError
from patchlens.core.evaluation.conditions import Conditions, degrade, draw_rows
from patchlens.core.evaluation.gamma_study import gamma_study
from patchlens.core.evaluation.splits import hold_out
from patchlens.core.smoothing.svm import SmoothSVM
from tests.pictures import patterned

DATA = Dataset.of(*patterned(each=24, noise=0.3), groups=np.arange(48) // 4)


def error(labels, decided):
    return 1 - balanced_accuracy_score(labels, decided)


def test_every_curve_equals_fitting_each_model_by_itself():
    conditions, gammas = Conditions(per_class=4, draw=3, noise=0.4, shift=1), [0, 2.0, 50.0]
    *_, study = gamma_study(DATA, SmoothSVM(C=0.5), conditions, 2, gammas[1:], seed=1)
    assert study.gammas == tuple(gammas)
    assert study.caption.endswith("4 per class, with noise of σ = 0.4 and shifts of up to 1 pixel")
    which = [(curve.protocol, curve.connectivity, curve.optimistic) for curve in study.curves]
    assert which == [
        ("paper", 4, True),
        ("paper", 8, True),
        ("grouped", 4, False),
        ("grouped", 8, False),
    ]
    images, labels, split = degrade(DATA.images, conditions, 1), DATA.labels, hold_out(DATA, 1)
    for curve in study.curves:
        grouped, tests, left_out = curve.protocol == "grouped", [], []
        models = [SmoothSVM(gamma, 0.5, curve.connectivity) for gamma in (*gammas, "auto")]
        for draw in (3, 4):
            pool = split.train if grouped else np.arange(48)
            train = draw_rows(labels, pool, replace(conditions, draw=draw))
            test = split.test if grouped else np.setdiff1d(pool, train)
            training = images[train], labels[train], DATA.groups[train] if grouped else None
            tests.append(
                [error(labels[test], m.fit(*training).predict(images[test])) for m in models]
            )
            if not grouped:
                guesses = [
                    cross_val_predict(m, *training[:2], cv=LeaveOneOut()) for m in models[:3]
                ]
                left_out.append([error(labels[train], each) for each in guesses])
        means = np.mean(tests, axis=0)
        assert [*curve.test_error, curve.auto_error] == pytest.approx(means)
        assert curve.auto_against_plain.value == pytest.approx(means[-1] - means[0])
        assert grouped or curve.leave_one_out_error == pytest.approx(np.mean(left_out, axis=0))


def test_labels_that_only_follow_the_sittings_fool_the_papers_protocol_alone():
    images, sittings = patterned(classes=24, each=10, noise=0.15)
    data = Dataset.of(images, np.arange(240) // 10 % 2, sittings)
    *_, study = gamma_study(data, conditions=Conditions(per_class=60), draws=2, gammas=[1])
    errors = {curve.protocol: curve.auto_error for curve in study.curves}
    assert errors["paper"] < 0.1
    assert errors["grouped"] > 0.25


def test_results_grow_and_do_not_depend_on_the_executor():
    data = Dataset.of(*patterned(3, noise=0.7))
    results = list(gamma_study(data, draws=3, gammas=[1]))
    assert [(r.curves[0].draws, r.is_complete) for r in results] == [
        (1, False),
        (2, False),
        (3, True),
    ]
    with ThreadPoolExecutor(3) as executor:
        *_, again = gamma_study(data, draws=3, gammas=[1], executor=executor)
    assert again.table() == results[-1].table()
    assert [row[3] for row in again.table().rows] == [0, 1, "auto"] * 4


def test_a_protocol_that_the_pictures_rule_out_is_explained():
    images, labels = patterned(each=6)
    *_, study = gamma_study(Dataset.of(images, labels, labels), draws=1, gammas=[1])
    assert {curve.protocol for curve in study.curves} == {"paper"}
    assert "Too few groups" in study.failures["grouped"]
    with pytest.raises(InputError, match="Draw fewer per class"):
        next(gamma_study(Dataset.of(*patterned(each=2))))


def test_a_bad_setting_is_an_error_and_not_an_empty_study():
    with pytest.raises(InputError, match="C must be"):
        next(gamma_study(DATA, SmoothSVM(C=-1)))
