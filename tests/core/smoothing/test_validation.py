import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from patchlens.core.base.calibration import Calibration
from patchlens.core.base.folds import folds
from patchlens.core.base.metrics import decide
from patchlens.core.errors import InputError
from patchlens.core.smoothing.svm import SmoothSVM
from tests.pictures import patterned


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("C", [None, 0.5])
@pytest.mark.parametrize("grouped", [False, True])
def test_leaving_out_equals_refitting(classes, C, grouped):
    images, labels = patterned(classes, 6, (6, 5), noise=0.5)
    units = np.arange(len(labels)) // (2 if grouped else 1)
    found = SmoothSVM(C=C).leave_one_out(images, labels, [0, 30], units if grouped else None)
    assert f"{units.max() + 1} {'groups' if grouped else 'pictures'}" in found.description
    assert not found.optimistic
    for gamma, error, scores in zip(found.gammas, found.errors, found.scores, strict=True):
        for out in units == np.unique(units)[:, None]:
            refit = SmoothSVM(gamma, C).fit(images[~out], labels[~out], calibrate=False)
            assert scores[out] == pytest.approx(refit.decision_function(images[out]), abs=1e-3)
        right = balanced_accuracy_score(labels, np.unique(labels)[decide(scores)])
        assert error == pytest.approx(1 - right)


@pytest.mark.parametrize(("focus", "each"), [(0, 700), (1, 40)])
def test_a_large_or_focused_set_is_validated_fold_by_fold(focus, each):
    images, labels = patterned(3, each, (6, 5), noise=0.5)
    path = SmoothSVM(focus=focus).gamma_path(images, labels)
    assert [path.advance_validation([0, 3]) for _ in range(6)] == [True] * 4 + [False] * 2
    scores = path.validate([0, 3]).scores[1]
    for split in folds(labels, None, 5):
        refit = SmoothSVM(3, focus=focus)
        refit.fit(images[split.train], labels[split.train], calibrate=False)
        expected = refit.decision_function(images[split.test])
        assert scores[split.test] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("classes", "each", "focus"), [(2, 12, 0), (3, 200, 0), (3, 12, 1)])
def test_probabilities_are_calibrated_as_by_refitting_each_fold(classes, each, focus):
    images, labels = patterned(classes, each, (6, 5), noise=0.5)
    svm, codes = SmoothSVM(3, focus=focus), np.unique(labels, return_inverse=True)[1]
    splits = folds(labels, None, 3)[: 2 if each == 200 else 3]  # 300 pictures are enough
    scores = [
        svm.fit(images[s.train], labels[s.train]).decision_function(images[s.test]) for s in splits
    ]
    expected = Calibration.of(
        np.concatenate(scores), np.concatenate([codes[s.test] for s in splits])
    )
    found = svm.fit(images, labels).calibration()
    assert found.pictures == expected.pictures
    assert found.slope == pytest.approx(expected.slope, rel=1e-3)
    with pytest.raises(InputError, match="use fit"):
        svm.path(images, labels, 3)[0].predict_proba(images)


def test_many_pictures_get_folds_and_say_so():
    images, labels = patterned(each=60)
    found = SmoothSVM().leave_one_out(images, labels, [1])
    assert found.description.startswith("5-fold cross-validation")
    assert found.tested.all()
    assert found.errors == [0]


@pytest.mark.parametrize("each", [5, 120])
def test_a_class_with_one_group_makes_it_optimistic(each):
    images, labels = patterned(each=each)
    groups = np.where(labels == labels[0], -1, np.arange(2 * each))
    found = SmoothSVM().leave_one_out(images, labels, [1], groups)
    assert found.optimistic
    assert "optimistic" in found.description
    assert found.tested.all()


def test_the_only_picture_of_a_class_always_trains():
    images, labels = patterned(3, 4)
    found = SmoothSVM().leave_one_out(images[3:], labels[3:], [1], np.arange(9) // 2)
    assert found.tested.tolist() == [False] + [True] * 8
    assert found.errors == [0]


def test_with_nothing_to_leave_out_there_is_no_claim_and_auto_takes_the_usual_gamma():
    images, labels = patterned(each=1)
    found = SmoothSVM().leave_one_out(images, labels, [0, 1])
    assert not found.tested.any()
    assert found.errors.tolist() == [0.5, 0.5]
    model = SmoothSVM("auto").fit(images, labels)
    assert (model.gamma, model.gamma_) == ("auto", 1)


def test_tossed_labels_give_chance_when_copies_leave_together():
    rng = np.random.default_rng(0)
    groups = np.arange(80).repeat(3)
    images = rng.random((80, 8, 8))[groups] + rng.normal(0, 0.01, (240, 8, 8))
    labels = rng.integers(2, size=80)[groups]
    assert SmoothSVM().leave_one_out(images, labels, [0, 10], groups).errors.min() > 0.35


def signal_in_noise(signal, noise, copies=1):
    labels = np.arange(40) % 2
    images = np.tile(labels[:, None, None] * signal + noise, (copies, 1, 1))
    return images, np.tile(labels, copies)


@pytest.mark.parametrize("copies", [1, 4])
def test_auto_smooths_a_broad_pattern_under_fine_noise_however_often_it_is_copied(copies):
    noise = np.random.default_rng(0).normal(size=(40, 24, 24))
    broad = 0.25 * np.cos(np.linspace(0, np.pi, 24))
    assert SmoothSVM("auto").fit(*signal_in_noise(broad, noise, copies)).gamma_ > 1


def test_auto_keeps_a_fine_pattern_sharp():
    noise = np.random.default_rng(0).normal(size=(40, 24, 24))
    chequered = 0.3 * (-1.0) ** np.add.outer(np.arange(24), np.arange(24))
    assert SmoothSVM("auto").fit(*signal_in_noise(chequered, noise)).gamma_ == 0
