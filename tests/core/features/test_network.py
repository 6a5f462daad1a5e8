import csv
import pickle
from dataclasses import replace
from itertools import groupby
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image
from sklearn.model_selection import cross_val_score

from patchlens.core.automatic.classifier import AutoClassifier
from patchlens.core.base.batch import Batch
from patchlens.core.base.metrics import class_scores
from patchlens.core.baselines.probe import LinearProbe, MaxPoolProbe, PoolingProbe
from patchlens.core.data.loading import load_dataset
from patchlens.core.data.originals import SourceOriginal
from patchlens.core.errors import InputError
from patchlens.core.features.network.cache import CACHE
from patchlens.core.features.network.extractor import WORTH_REPORTING
from patchlens.core.features.network.vit import VisionTransformer
from patchlens.core.features.registry import EXTRACTORS, network
from patchlens.core.progress import listening, track
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.storage.models import load_model, save_model
from patchlens.viewer.cli.main import main
from tests.pictures import patterned

ESTIMATORS = {
    "svm": SmoothSVM(features="dinov2"),
    "probe": LinearProbe(),
    "maxpool": MaxPoolProbe(),
    "pooling": PoolingProbe(),
    "auto": AutoClassifier(pretrained=True),
}


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return replace(ESTIMATORS[request.param])


@pytest.fixture(scope="module")
def hatched(tmp_path_factory):
    """Photos of two sizes, whose classes differ by lines too fine for the working size."""
    folder, rng = tmp_path_factory.mktemp("hatched"), np.random.default_rng(0)
    for label in "across", "down":
        (folder / label).mkdir()
        for number in range(10):
            side = (224, 448)[number % 3 == 0]
            lines = np.tile(np.arange(side) * 112 // side % 2, (side, 1))
            blotches = Image.fromarray(rng.integers(70, 85, (8, 8), np.uint8)).resize(lines.shape)
            photo = np.asarray(blotches) + 80 * (lines if label == "down" else lines.T)
            Image.fromarray(photo.astype(np.uint8)).save(folder / label / f"{label}{number}.png")
    return folder


@pytest.fixture
def passes(monkeypatch):
    """A list that grows with each picture that the network is run on, from an empty cache."""
    CACHE.clear()
    seen, tokens = [], VisionTransformer.tokens

    def counted(self, picture, *settings):
        seen.append(picture)
        return tokens(self, picture, *settings)

    monkeypatch.setattr(VisionTransformer, "tokens", counted)
    return seen


def test_it_sees_detail_that_the_working_size_has_lost(estimator, hatched):
    data = load_dataset(hatched, (14, 14))
    assert cross_val_score(estimator, data.batch, data.labels, cv=2).mean() == 1
    assert cross_val_score(estimator, data.images, data.labels, cv=2).mean() < 0.9


def test_a_model_decides_alike_everywhere(estimator, hatched, tmp_path):
    data = load_dataset(hatched, (14, 14))
    expected = estimator.fit(data.subset(slice(0, None, 2))).decision_function(data)
    save_model(estimator, tmp_path / "model.plm")
    CACHE.clear()
    model, files = load_model(tmp_path / "model.plm"), [hatched / name for name in data.names]
    for pictures in hatched, data, [Image.open(file) for file in files]:
        np.testing.assert_allclose(model.decision_function(pictures), expected, atol=1e-4)
    assert model.decision_function(files[4]) == pytest.approx(expected[4], abs=1e-4)
    assert model.explain(data.batch[4], "down").score == pytest.approx(expected[4], abs=1e-4)
    main(["predict", str(tmp_path / "model.plm"), str(hatched), "-o", str(tmp_path / "out.csv")])
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [float(row["score"]) for row in rows] == pytest.approx(abs(expected), abs=1e-3)


def test_most_new_files_are_read_once_and_a_cached_one_among_them_is_not_run(hatched, passes):
    data, sharp = load_dataset(hatched, (14, 14)), replace(network(), reads_source=True)
    last = sharp.extract(load_dataset(hatched, (14, 14)).batch[-1:], None)
    read = SourceOriginal.read
    with patch.object(SourceOriginal, "read", autospec=True, side_effect=read) as reads:
        maps = sharp.extract(data.batch, None)
    assert reads.call_count == len(data) + WORTH_REPORTING
    assert len(passes) == len(data)
    np.testing.assert_array_equal(maps[-1:], last)


def test_working_copies_are_refused_by_a_model_that_was_trained_on_detail(hatched):
    data = load_dataset(hatched, (14, 14))
    model = SmoothSVM(features="dinov2").fit(data)
    with pytest.raises(InputError, match="full detail"):
        model.predict(data.images)


def test_a_model_that_was_trained_on_working_copies_takes_no_detail(hatched):
    data = load_dataset(hatched, (14, 14))
    model = SmoothSVM(features="dinov2").fit(data.images, data.labels)
    expected = model.decision_function(data.images)
    np.testing.assert_array_equal(model.decision_function(data), expected)


@pytest.mark.parametrize("merge", [False, True])
def test_every_part_of_a_model_merges_tokens_as_it_was_told_in_training(estimator, merge, passes):
    images, labels = patterned(2, 4)
    estimator.set_params(merge_tokens=merge, symmetry="none").prepared(Batch.of(images))
    scores = estimator.fit(images, labels).decision_function(images)
    assert len(passes) == len(images)
    encoded = replace(network(), **network().learn(Batch.of(images), None))
    assert encoded.are_cached(Batch.of(images), None).all() == merge
    estimator.merge_tokens = not merge
    np.testing.assert_array_equal(estimator.decision_function(images), scores)


def test_a_file_names_the_weights_and_takes_no_others(tmp_path, monkeypatch):
    images, labels = patterned(2, 4)
    save_model(LinearProbe().fit(images, labels), tmp_path / "model.plm")
    model, checkpoint = load_model(tmp_path / "model.plm"), network().checkpoint
    assert checkpoint.sha256 in model.extractor.specification.weights
    assert (tmp_path / "model.plm").stat().st_size < checkpoint.size / 10
    other = replace(network(), checkpoint=replace(checkpoint, sha256="0"))
    monkeypatch.setitem(EXTRACTORS, "dinov2", other)
    with pytest.raises(InputError, match="trained with the weights"):
        model.predict(images)


@pytest.mark.parametrize("classes", [2, 3])
def test_masked_pixels_change_nothing_and_evidence_sums_to_the_score(estimator, classes):
    images, labels = patterned(classes, 5)
    estimator.mask = np.zeros((16, 12), bool)
    estimator.mask[3:9, 2:7] = True
    marked = np.where(estimator.mask, np.random.default_rng(0).uniform(0, 9, images.shape), images)
    scores = estimator.fit(images, labels).decision_function(images)
    estimator.fit(marked.astype(images.dtype), labels)
    np.testing.assert_allclose(estimator.decision_function(images), scores, atol=1e-5)
    why = estimator.explain(images[7], estimator.classes_[0])
    assert why.score == pytest.approx(class_scores(scores)[7, 0], abs=1e-4)
    assert not why.evidence[estimator.mask].any()


def test_the_svm_s_evidence_is_each_token_s_product_with_the_weights_of_its_cell():
    images, labels = patterned(2, 5, shape=(16, 16))
    model = SmoothSVM(features="dinov2").fit(images, labels)
    tokens = model.extractor.token_maps(Batch.of(images[:1]), None)[-1]
    weights, mean = (np.kron(each, np.ones((2, 2))) for each in (model.coef_[0], model.mean_))
    expected = np.sum(weights * (tokens - mean), axis=0) / 4
    evidence = model.explain(images[0], model.classes_[1]).evidence
    np.testing.assert_allclose(evidence, expected, atol=0.01 * abs(expected).max())


@pytest.mark.parametrize(
    "model",
    [
        SmoothSVM(features="dinov2"),
        TrainableSimilarity(features="dinov2"),
        LinearProbe(),
        MaxPoolProbe(),
        PoolingProbe(),
    ],
)
def test_the_evidence_peaks_on_the_one_token_that_holds_a_spot(model):
    images, labels = np.random.default_rng(0).normal(0.3, 0.02, (12, 32, 32)), np.arange(12) % 2
    images[1::2, 22:24, 8:10] = 0.9
    why = model.fit(images, labels).explain(images[1])
    assert divmod(why.evidence.argmax(), 32) == (22, 8)
    assert why.evidence[22, 8] > 2 * why.evidence[20, 10]  # another token of the same cell
    assert why.score == pytest.approx(model.decision_function(images)[1], rel=1e-4)


def test_a_mask_blanks_the_source_too(hatched, passes):
    data, mask = load_dataset(hatched, (14, 14)), np.zeros((14, 14), bool)
    mask[:, :7] = True
    SmoothSVM(features="dinov2", mask=mask).fit(data)
    assert np.ptp(np.array(passes)[:, :, :108]) < 1e-6
    assert all(np.ptp(each[:, 116:]) > 0.2 for each in passes)


@pytest.mark.parametrize(("scale", "shift"), [(255, 0), (1 / 16, 0), (8, -4)])
def test_values_on_any_scale_fill_the_network_s_range(scale, shift, passes):
    images, labels = patterned(2, 4)
    LinearProbe().fit(images.clip(0, 1) * scale + shift, labels)
    assert np.std(passes) > images.std() / 2
    assert np.isin(passes, [0, 1]).mean() < 0.05


def test_each_picture_is_encoded_once_and_a_cancel_keeps_what_is_done(passes):
    images, labels = patterned(2, 20)
    reports = []

    def cancel_halfway(progress):
        reports.append(progress)
        if progress and progress.seconds_left is not None and progress.done == 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), listening(cancel_halfway):
        AutoClassifier(pretrained=True).fit(images, labels)
    assert reports[-1].total == 40
    assert 20 <= len(passes) < 40
    AutoClassifier(pretrained=True).fit(images[::-1].copy(), labels[::-1]).predict(images)
    assert len({each.tobytes() for each in passes}) == len(passes) <= 4 * 40


def test_folds_and_candidates_share_one_bounded_set_of_copies(passes, monkeypatch):
    monkeypatch.setattr("patchlens.core.base.training_set.MOST_COPIES", 10)
    images, labels = patterned(2, 6)
    AutoClassifier(pretrained=True, symmetry="all").fit(images, labels)
    SmoothSVM("auto", features="dinov2", symmetry="all").fit(images, labels)
    assert len(passes) == 12 + 10


def test_progress_stays_on_the_network_while_sources_are_read(hatched, passes):
    data, reports = load_dataset(hatched, (14, 14)), []
    with listening(reports.append):
        for _ in track([0, 1], "An outer loop"):
            LinearProbe().fit(data)
    stages = [stage for stage, _ in groupby(each.stage for each in reports)]
    assert stages == ["An outer loop", "Running DINOv2", "An outer loop"]


def quarters(pictures):
    count, height, width = pictures.shape
    blocks = pictures.reshape(count, height // 2, 2, width // 2, 2)
    return blocks.transpose(0, 2, 4, 1, 3).reshape(count, 4, height // 2, width // 2)


def test_a_callable_is_a_backbone(tmp_path):
    images, labels = patterned(3, 6)
    model = pickle.loads(pickle.dumps(SmoothSVM(0, 1, features=quarters).fit(images, labels)))
    # Without smoothing, a rearrangement of the pixels changes no score.
    expected = SmoothSVM(0, 1).fit(images, labels).decision_function(images)
    np.testing.assert_allclose(model.decision_function(images), expected, atol=0.01)
    assert model.coef_.shape == (3, 4, 8, 6)
    assert model.explain(images[0]).score == pytest.approx(expected[0].max(), abs=0.01)
    with pytest.raises(InputError, match="cannot hold a function"):
        save_model(model, tmp_path / "model.plm")


@pytest.mark.parametrize(
    "backbone", [lambda x: x, lambda x: x[:1, None], lambda x: x[:, None] * np.nan]
)
def test_a_backbone_that_gives_no_feature_maps_is_refused(backbone):
    with pytest.raises(InputError, match="The backbone gave"):
        SmoothSVM(features=backbone).fit(*patterned())
