import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from patchlens.core import AutoClassifier, SmoothSVM, TrainableSimilarity, load_dataset
from patchlens.core.base import training_set
from patchlens.core.base.training_set import TrainingSet
from patchlens.core.baselines.probe import PoolingProbe
from patchlens.core.errors import InputError
from patchlens.core.storage.models import load_model, save_model
from patchlens.viewer.cli.main import main
from tests.pictures import patterned

ELL, TEE = np.zeros((2, 16, 16))
ELL[2:14, 3:5] = ELL[12:14, 3:9] = TEE[2:14, 3:5] = TEE[7:9, 3:9] = 0.6


def all_views(picture):
    return [np.rot90(each, turns) for each in (picture, picture[:, ::-1]) for turns in range(4)]


def drawn(shapes, each, views=(0,), seed=0):
    """Noisy pictures of each shape, each in one of these views at random, and their labels."""
    rng = np.random.default_rng(seed)
    clean = [all_views(shape)[view] for shape in shapes for view in rng.choice(views, each)]
    labels = np.repeat(np.arange(len(shapes)), each)
    return clean + rng.uniform(0, 0.4, np.shape(clean)), labels


@pytest.mark.parametrize(
    ("symmetry", "shape", "views"),
    [("mirror", (8, 8), [0, 4]), ("all", (8, 8), range(8)), ("all", (12, 6), [0, 2, 4, 6])],
)
def test_the_svm_is_the_one_of_the_pictures_and_their_copies(symmetry, shape, views):
    images, labels = patterned(3, 4, shape=shape)
    copies = [all_views(image)[view] for image in images for view in views]
    expected = SmoothSVM().fit(copies, labels.repeat(len(views)))
    model = SmoothSVM(symmetry=symmetry).fit(images, labels)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=0.01 * abs(model.coef_).max())
    assert max(map(max, model.support_)) < len(images)
    assert model.gamma_path(images, labels).training_scores([1]).shape == (1, len(images), 3)


@pytest.mark.parametrize(
    "model",
    [
        SmoothSVM(features="edges", jitter=1),
        TrainableSimilarity(max_shift=None),
        PoolingProbe(),
        AutoClassifier(),
    ],
)
def test_upright_examples_teach_every_view(model, tmp_path):
    cross = np.maximum(TEE, TEE[:, ::-1]).T * (np.arange(16) % 4 > 0)
    images, labels = drawn([ELL, cross], 4)
    turned, truth = drawn([ELL, cross], 20, range(1, 8), seed=1)
    save_model(replace(model, symmetry="all").fit(images, labels), tmp_path / "model.plm")
    assert load_model(tmp_path / "model.plm").score(turned, truth) >= 0.9


def test_prototypes_are_real_pictures():
    images, labels = drawn([ELL, TEE], 3)
    model = TrainableSimilarity(symmetry="all").fit(images, labels)
    assert sorted(model.prototype_indices_) == list(range(6))
    np.testing.assert_array_equal(model.prototypes_, images[model.prototype_indices_])
    assert model.region_counts(0, pools=1).any()


def test_copies_are_left_out_with_their_original():
    # Each picture equals its mirror image, so a copy in training would give its label away.
    halves = np.random.default_rng(0).random((60, 12, 6))
    images, labels = np.concatenate([halves, halves[..., ::-1]], axis=2), np.arange(60) % 2
    model = SmoothSVM(0, symmetry="mirror")
    assert model.leave_one_out(images, labels, [0], np.arange(60)).errors[0] > 0.3
    assert model.fit(images, labels).predict_proba(images).max() < 0.9


@settings(max_examples=25)
@given(st.lists(st.integers(1, 9), min_size=2, max_size=4), st.integers(1, 200), st.randoms())
def test_copies_are_bounded_distinct_even_among_classes_and_blind_to_order(counts, most, random):
    labels = np.repeat(np.arange(len(counts)), counts)
    images = np.random.default_rng(0).random((len(labels), 3, 3))
    order = random.sample(range(len(labels)), len(labels))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training_set, "MOST_COPIES", most)
        found, shuffled = (
            TrainingSet.of(images[rows], labels[rows]).with_copies("all", None)
            for rows in (slice(None), order)
        )
    copies, made = found.copies, {each.tobytes() for each in found.copies.pictures.pixels}
    assert len(made) == len(copies.origins) == min(most, 7 * len(labels))
    for copy, origin in zip(copies.pictures.pixels, copies.origins, strict=True):
        assert any((copy == view).all() for view in all_views(images[origin])[1:])
    per_class = np.bincount(labels[copies.origins], minlength=len(counts))
    assert (per_class >= np.minimum(7 * np.array(counts), per_class.max() - 1)).all()
    assert made == {each.tobytes() for each in shuffled.copies.pictures.pixels}


@pytest.mark.parametrize("features", ["pixels", "dinov2"])
def test_masked_pixels_reach_no_copy(features):
    images, labels = drawn([ELL, TEE], 3)
    mask = np.zeros((16, 16), bool)
    mask[:5, 9:] = True
    model = SmoothSVM(features=features, symmetry="all", mask=mask)
    marked = np.where(mask, labels[:, None, None], images)
    expected = model.fit(images, labels).coef_
    np.testing.assert_array_equal(model.fit(marked, labels).coef_, expected)


def test_the_network_sees_turned_originals(tmp_path):
    photos = np.random.default_rng(0).integers(0, 256, (2, 40, 28), np.uint8)
    for name, photo in zip("ab", photos, strict=True):
        (tmp_path / name).mkdir()
        Image.fromarray(photo).save(tmp_path / name / "1.png")
    training = TrainingSet.of(load_dataset(tmp_path, (17, 16))).with_copies("all", None)
    pictures = pickle.loads(pickle.dumps(training.augmented().pictures))
    seen = [np.rint(255 * pictures.original(row)).tolist() for row in range(len(pictures))]
    assert sorted(seen) == sorted(view.tolist() for photo in photos for view in all_views(photo))


@pytest.mark.parametrize("pretrained", [False, True])
@pytest.mark.parametrize(
    ("shapes", "views", "expected"),
    [
        ([ELL, TEE], range(8), {"all"}),
        ([ELL, ELL[::-1]], [0, 4], {"none", "mirror"}),
        ([ELL, ELL[:, ::-1]], [0], {"none"}),
    ],
)
def test_the_automatic_choice_keeps_only_copies_that_help(pretrained, shapes, views, expected):
    images, labels = drawn(shapes, 9, views)
    model = AutoClassifier(pretrained=pretrained).fit(images, labels, np.arange(18))
    judged = [each for each in model.members_ if each.extractor.is_embedding == pretrained]
    assert {each.symmetry for each in judged} <= expected
    assert ("turned copies" in model.summary_) == (expected == {"all"})
    assert model.score(*drawn(shapes, 20, views, seed=1)) >= 0.9


def test_the_flag_sets_it_and_an_unknown_one_is_refused(tmp_path):
    images, labels = drawn([ELL, TEE], 6)
    np.savez(source := tmp_path / "set.npz", images=images, labels=labels)
    flags = ["--method", "smooth", "--symmetry", "mirror", "-o", str(tmp_path / "m.plm")]
    assert main(["train", str(source), *flags]) == 0
    assert load_model(tmp_path / "m.plm").estimator.symmetry == "mirror"
    with pytest.raises(InputError, match="none or mirror or all"):
        SmoothSVM(symmetry="auto").fit(images, labels)
