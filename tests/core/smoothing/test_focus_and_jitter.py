import numpy as np
import pytest

from patchlens.core.smoothing.spectra import with_shifted_copies
from patchlens.core.smoothing.svm import SmoothSVM
from tests.pictures import patterned


def cluttered(each, seed):
    """The classes differ in the top rows. Strong noise fills the rest."""
    images, labels = patterned(6, each, (24, 12), noise=0)
    rng = np.random.default_rng(seed)
    images += rng.normal(0, 0.05, images.shape)
    images[:, 6:] = rng.normal(0.5, 0.7, images[:, 6:].shape)
    return images, labels


def test_focus_looks_past_clutter():
    plain, focused = (
        SmoothSVM(0, focus=focus).fit(*cluttered(4, 0)).score(*cluttered(30, 1)) for focus in (0, 2)
    )
    assert plain < 0.5
    assert focused > 0.9


def test_focus_keeps_classes_that_are_each_others_mirror_image():
    images, _ = patterned(1, 40, noise=0.3)
    images[::2] = images[::2, :, ::-1]
    labels = np.arange(40) % 2
    assert SmoothSVM(focus=2).fit(images[:8], labels[:8]).score(images[8:], labels[8:]) == 1


@pytest.mark.parametrize("features", ["pixels", "edges"])
def test_the_weights_apply_to_plain_channels(features):
    images, labels = patterned(3, 5, noise=0.3)
    mask = np.zeros((16, 12), bool)
    mask[2:6, 1:4] = True
    path = SmoothSVM(features=features, focus=1.5, jitter=1, mask=mask).gamma_path(images, labels)
    [model] = path.solve(1)
    np.testing.assert_allclose(
        model.decision_function(images), path.scorer(images)(1)[0], atol=1e-3
    )


def test_jitter_is_training_on_shifted_copies():
    images, labels = patterned(3, 4, noise=0.3)
    padded = np.pad(images, ((0, 0), (2, 2), (2, 2)), mode="edge")
    corners = (2, 2), (0, 2), (4, 2), (2, 0), (2, 4)
    copies = np.concatenate([padded[:, row : row + 16, col : col + 12] for row, col in corners])
    expected = SmoothSVM().fit(copies, np.tile(labels, 5))
    model = SmoothSVM(jitter=2).fit(images, labels)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-4)
    for rows, among_copies in zip(model.support_, expected.support_, strict=True):
        np.testing.assert_array_equal(rows, np.unique(among_copies % 12))


def test_jitter_moves_nothing_across_the_mask():
    mask = np.zeros((6, 6), bool)
    mask[2:4, 2:4] = True
    planes = np.where(mask, 0.0, 1.0)[None, None]
    np.testing.assert_array_equal(with_shifted_copies(planes, 1, mask), planes.repeat(5, axis=0))


@pytest.mark.parametrize("setting", [{"focus": 4}, {"jitter": 1}])
def test_validation_never_sees_the_labels_that_it_leaves_out(setting):
    images, _ = patterned(1, 60, noise=0.3)
    errors = [
        SmoothSVM(**setting).leave_one_out(images, rng.permutation(60) % 2, [1]).errors[0]
        for rng in np.random.default_rng(0).spawn(6)
    ]
    assert 0.42 < np.mean(errors) < 0.62
