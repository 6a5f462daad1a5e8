import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from patchlens.core import load_model, save_model
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.decisions import novelty
from patchlens.core.decisions.model import detector_of
from patchlens.core.decisions.novelty import KnownPictures, NoveltyDetector
from patchlens.core.errors import InputError
from patchlens.core.features.descriptors import Describer, DescriptorSample
from patchlens.core.smoothing.svm import SmoothSVM
from tests.pictures import patterned


def detector(images, labels, groups=None, mask=None, colour=False):
    training = TrainingSet.of(images, labels, groups)
    describer = Describer(training.shape, mask, colour)
    return NoveltyDetector.of(DescriptorSample.of(training, describer, novelty.MOST_HELD_OUT))


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_the_asked_share_of_known_pictures_is_flagged_and_other_kinds_are_caught(share):
    images, labels = patterned(classes=5, each=600)
    known, first = labels < "class 03", np.arange(len(labels)) % 600 < 200
    found = detector(images[known & first], labels[known & first])
    assert found.unfamiliar(images[known & ~first], share).mean() == pytest.approx(share, rel=0.35)
    assert found.unfamiliar(images[~known], share).all()
    assert found.unfamiliar(np.full((1, 16, 12), 0.5), share).all()


@pytest.mark.parametrize("has_groups", [True, False])
def test_frames_of_one_sequence_do_not_vouch_for_each_other(has_groups):
    scenes, labels = patterned(each=260)
    first = np.arange(len(labels)) % 260 < 60
    rng = np.random.default_rng(1)
    groups = rng.permutation(np.flatnonzero(first).repeat(4))
    frames = scenes[groups] + rng.normal(0, 0.005, (len(groups), 16, 12))
    found = detector(frames, labels[groups], groups if has_groups else None)
    assert 0.005 < found.unfamiliar(scenes[~first]).mean() < 0.12


def test_deviations_are_the_whitened_cosine_and_length():
    rng = np.random.default_rng(0)
    descriptors, new, codes = (
        rng.random((12, 30)),
        rng.random((5, 30)),
        np.repeat([0, 1, 2], [2, 4, 6]),
    )
    means = np.array([descriptors[codes == code].mean(axis=0) for code in range(3)])
    scatter = (descriptors - means[codes]).T @ (descriptors - means[codes])
    metric = np.linalg.inv(np.eye(30) + scatter / (novelty.SHRINKAGE * scatter.trace() / 30))
    known, seen = (
        (x - means.mean(axis=0)) @ np.linalg.cholesky(metric) for x in (descriptors, new)
    )
    expected = [cdist(seen, known, "cosine").min(axis=1), np.linalg.norm(seen, axis=1)]
    assert (
        pytest.approx(np.array(expected)) == KnownPictures.of(descriptors, codes).deviations(new).T
    )


@given(st.integers(2, 60), st.integers(2, 60), st.booleans(), st.integers(0, 99))
def test_masked_pixels_have_no_effect(height, width, colour, seed):
    rng = np.random.default_rng(seed)
    images, mask = rng.random((6, height, width, 3)), rng.random((height, width)) < 0.2
    mask[0] = False
    painted = np.where(mask[..., None], rng.normal(0, 1e6, images.shape), images)
    labels = [0, 0, 1, 1] if seed % 2 else [0, 1, 2, 3]
    one, other = (detector(x[:4], labels, mask=mask, colour=colour) for x in (images, painted))
    assert np.array_equal(one.scores(images), other.scores(painted))
    assert one.threshold() == other.threshold()


@pytest.mark.parametrize("scale", [1e-200, 0.3, 1e200])
def test_descriptors_ignore_the_unit_of_brightness(scale):
    images = np.random.default_rng(0).random((3, 40, 30, 3))
    describer = Describer((40, 30), None, colour=True)
    assert describer.describe(images * scale) == pytest.approx(describer.describe(images), abs=2e-3)


def test_a_flat_picture_has_no_descriptor_even_beside_a_mask():
    mask = np.tri(40, 30, dtype=bool)
    assert not Describer((40, 30), mask, colour=True).describe(np.full((1, 40, 30, 3), 0.7)).any()


def test_colour_counts_only_for_a_model_that_sees_it():
    grey, labels = patterned(each=30)
    red, blue = grey[..., None] * [1, 0.3, 0.3], grey[..., None] * [0.3, 0.3, 1]
    assert detector_of(SmoothSVM(features="color").fit(red, labels)).unfamiliar(blue).all()
    assert detector_of(SmoothSVM().fit(red, labels)).unfamiliar(blue).mean() < 0.2


@pytest.mark.parametrize(
    ("rows", "labels"),
    [([0, 12], [0, 1]), ([0, 0, 12, 12], [0, 0, 1, 1]), ([0, 0, 12], [0, 1, 1])],
    ids=["one each", "copies", "copies with opposite labels"],
)
def test_degenerate_training_still_tells_its_own_pictures_from_others(rows, labels):
    images = patterned(classes=3)[0]
    found = detector(images[rows], labels)
    assert not found.unfamiliar(images[rows]).any()
    assert np.isfinite(found.scores(images)).all()
    assert found.scores(images[24:]).min() > found.scores(images[rows]).max()


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (8, 8)])
def test_constant_pictures_of_any_size_are_familiar_to_a_model_of_them(shape):
    images = np.linspace(0, 1, 6)[:, None, None] * np.ones(shape)
    assert not detector(images, [0, 0, 0, 1, 1, 1]).unfamiliar(images).any()


def test_a_large_set_keeps_a_bounded_sample_with_its_rare_class():
    images, labels = patterned(each=4200)
    found = detector(images[:4205], labels[:4205])
    assert len(found.known.exemplars) == 1024
    assert len(found.held_out) <= 4096
    assert (found.known.deviations(found.describer.describe(images[4200:4205]))[:, 0] < 0.1).all()


def test_shares_run_from_none_to_all():
    images, labels = patterned(classes=3)
    found = detector(images[:24], labels[:24])
    assert not found.unfamiliar(images, 0).any()
    assert found.unfamiliar(images, 1).all()
    for share in (-0.01, 1.01, float("nan")):
        with pytest.raises(InputError, match="from 0 to 1"):
            found.threshold(share)


def tones(pictures):
    """A backbone that sees how light a picture is, which edges do not."""
    return np.stack([pictures, 1 - pictures, pictures**2], axis=1)[..., ::4, ::4]


def test_a_model_on_a_backbone_flags_by_what_it_sees():
    images, labels = patterned(each=20)
    on_edges, on_tones = (
        detector_of(SmoothSVM(features=each).fit(images[::2], labels[::2]))
        for each in ("edges", tones)
    )
    assert on_edges.unfamiliar(images[1::2] / 2).mean() < 0.3
    assert on_tones.unfamiliar(images[1::2] / 2).all()
    assert on_tones.unfamiliar(images[1::2]).mean() < 0.3


@pytest.mark.parametrize("each", [1, 8])
def test_a_saved_model_on_the_network_keeps_its_novelty_scores(tmp_path, each):
    estimator = SmoothSVM(features="dinov2").fit(*patterned(each=each))
    save_model(estimator, tmp_path / "model.plm")
    detector, new = load_model(tmp_path / "model.plm").detector, patterned(seed=1)[0]
    assert detector.known.centre.shape == (len(estimator.extractor.channels),)
    assert detector.scores(new) == pytest.approx(detector_of(estimator).scores(new), abs=1e-3)
