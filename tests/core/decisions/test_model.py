"""A picture gets one score, whatever form it comes in and whatever lies beside it."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from PIL import Image

from patchlens.core import (
    Dataset,
    InputError,
    Model,
    SmoothSVM,
    load_dataset,
    load_model,
    save_model,
)
from patchlens.core.decisions.deciding import decide_sources
from patchlens.core.methods import METHODS
from patchlens.core.prepare.box import Box
from patchlens.core.study.models import train_model
from patchlens.core.study.project import Framing, ModelChoice, Project
from patchlens.core.study.study import open_study
from tests.pictures import patterned, write_folder

IMAGES, LABELS = patterned(each=8, noise=0.3)
BYTES = (IMAGES.clip(0, 1) * 255).astype(np.uint8)
BOX = Box(40, 6, 24, 32)


def by_command(model, source):
    decisions = [each for batch in decide_sources(model, source) for each in batch.decisions]
    return np.array([each.score * (1 if each.label == "class 01" else -1) for each in decisions])


@pytest.fixture(params=["crop", "reference"])
def framed(request, tmp_path):
    """A folder of photos, and the saved model that finds the picture in each."""
    photos = np.full((4, 80, 90), 0.5)
    photos[:, 6:38, 40:64] = BYTES[::4].repeat(2, axis=1).repeat(2, axis=2) / 255
    folder = write_folder(tmp_path / "photos", photos, LABELS[::4])
    names = load_dataset(folder).names.tolist()
    references = {names[0]: BOX, names[-1]: BOX}
    framing = Framing(BOX) if request.param == "crop" else Framing(references=references)
    study = open_study(Project(str(folder), framing=framing, model=ModelChoice("smooth")))
    save_model(train_model(study), tmp_path / "model.plm")
    return folder, load_model(tmp_path / "model.plm")


def test_a_model_frames_photos_in_python_as_the_command_does(framed):
    folder, model = framed
    expected, shrunk = by_command(model, folder), load_dataset(folder)
    files = [folder / name for name in shrunk.names]
    photos = [Image.open(file).copy() for file in files]
    for given in (folder, files, shrunk, shrunk.batch, photos, np.stack(photos)):
        assert model.decision_function(given) == pytest.approx(expected, abs=1e-5)
    assert model.decision_function(np.stack(photos) / 255) == pytest.approx(expected, abs=0.02)
    assert abs(model.explain(shrunk.batch[3]).score) == pytest.approx(abs(expected[3]), abs=1e-4)
    assert model.score(shrunk) == np.mean((expected > 0) == (shrunk.labels == "class 01"))


def test_framed_pictures_are_not_framed_again_and_shrunk_photos_are_refused(framed):
    folder, model = framed
    crops = np.array(model.pictures(folder))
    assert model.decision_function(crops) == pytest.approx(by_command(model, folder), abs=1e-5)
    with pytest.raises(InputError, match="seem shrunk"):
        model.predict(np.array(load_dataset(folder).images))


@pytest.mark.parametrize("method", ["smooth", "pca", "adaboost", "similarity", "auto"])
def test_the_same_numbers_in_another_type_score_the_same_or_are_refused(method):
    model = METHODS[method].build().fit(BYTES, LABELS)
    expected = pytest.approx(model.decision_function(BYTES), abs=1e-3)
    for same in (BYTES.astype(int), BYTES.astype(np.int16), BYTES / 255, BYTES.astype("u2") * 257):
        assert model.decision_function(same) == expected
    if model.sees_brightness:
        for other in (BYTES.astype(float), BYTES.astype(int) * 2, BYTES // 64 * 1.0):
            with pytest.raises(InputError, match="trained on values of 0 to 255"):
                model.predict(other)
    else:
        assert model.decision_function(BYTES.astype(float)) == expected


@pytest.mark.parametrize("kind", [int, float])
def test_a_model_of_unscaled_numbers_reads_bytes_and_files_as_those_numbers(kind, tmp_path):
    model = SmoothSVM().fit(BYTES.astype(kind), LABELS)
    expected = pytest.approx(model.decision_function(BYTES.astype(kind)), abs=1e-4)
    assert model.decision_function(BYTES) == expected
    assert by_command(model, write_folder(tmp_path, BYTES / 255, LABELS)) == expected
    with pytest.raises(InputError, match="trained on values of up to about"):
        model.predict(BYTES / 255)


def test_a_model_of_fractions_reads_other_types_alike_and_refuses_signed_values(tmp_path):
    model = SmoothSVM().fit(BYTES / 255, LABELS)
    expected = pytest.approx(model.decision_function(BYTES / 255), abs=1e-4)
    for same in (BYTES, BYTES.astype("u2"), BYTES.astype("u2") * 257):
        assert model.decision_function(same) == expected
    assert by_command(model, write_folder(tmp_path, BYTES / 255, LABELS)) == expected
    for other in (BYTES / 255 - 0.75, BYTES.astype(float), BYTES.astype(int)):
        with pytest.raises(InputError, match=r"trained on values of 0 to 1\."):
            model.predict(other)


def test_a_model_of_a_signed_sets_plain_arrays_takes_the_set_itself(tmp_path):
    np.savez(tmp_path / "signed.npz", images=BYTES - 100.0, labels=LABELS)
    data = load_dataset(tmp_path / "signed.npz")
    model = SmoothSVM().fit(np.array(data.images), data.labels)
    expected = model.decision_function(np.array(data.images))
    assert model.decision_function(data) == pytest.approx(expected)


def test_palette_images_are_read_as_their_colours():
    model = SmoothSVM().fit(BYTES, LABELS)
    inverted = [Image.fromarray(255 - each).convert("P") for each in BYTES]
    for image in inverted:
        image.putpalette(np.arange(255, -1, -1).repeat(3).tolist())
    expected = model.decision_function(BYTES)
    assert model.decision_function(inverted) == pytest.approx(expected, abs=1e-4)
    assert abs(model.explain(inverted[0]).score) == pytest.approx(abs(expected[0]), abs=1e-4)
    with pytest.raises(InputError, match="transparency"):
        model.predict([image.convert("RGBA") for image in inverted])


def test_signed_sets_that_were_loaded_apart_are_scored_on_the_training_scale(tmp_path):
    values = (IMAGES * np.where(LABELS == "class 00", 300, 700)[:, None, None] - 100).astype("i2")
    np.savez(tmp_path / "all.npz", images=values, labels=LABELS)
    np.savez(tmp_path / "dim.npz", images=values[:8])
    data = load_dataset(tmp_path / "all.npz")
    model = SmoothSVM().fit(data)
    save_model(model, tmp_path / "model.plm")
    expected = pytest.approx(model.decision_function(data)[:8], abs=1e-4)
    assert model.decision_function(load_dataset(tmp_path / "dim.npz")) == expected
    assert model.decision_function(values[:8]) == expected
    assert by_command(load_model(tmp_path / "model.plm"), tmp_path / "dim.npz") == expected


@pytest.mark.parametrize("method", ["smooth", "similarity", "pca"])
def test_an_estimator_lets_go_of_its_training_set(method, tmp_path):
    images, labels = patterned(each=600, shape=(28, 28))
    model, size = METHODS[method].build().fit(images, labels), images.nbytes
    alive = weakref.ref(images)
    del images
    gc.collect()
    assert alive() is None
    pickled = pickle.dumps(model)
    assert len(pickled) < size / 10
    save_model(pickle.loads(pickled), tmp_path / "model.plm")
    assert load_model(tmp_path / "model.plm").detector.unfamiliar(np.eye(28)[None]).all()


@pytest.mark.parametrize("method", ["svm", "anomaly"])
def test_no_score_counts_model_labelled_pictures(method):
    settings = {"normal": "class 00", "features": "pixels"} if method == "anomaly" else {}
    estimator = METHODS[method].build(**settings).fit(IMAGES, LABELS)
    # The person agrees with the model on one picture in four, and the rest are the model's own.
    decided = estimator.predict(IMAGES)
    labels = decided.copy()
    labels[:3] = np.where(decided[:3] == "class 00", "class 01", "class 00")
    data = Dataset.of(IMAGES, labels).relabelled(labels, [""] * 4 + ["model-labelled"] * 12)
    assert estimator.score(data) == Model.of(estimator).score(data) == 1 / 4


def test_labels_of_another_type_are_refused_and_not_counted_as_wrong():
    codes = np.arange(16) // 8
    for trained, given in (codes, codes.astype(str)), (codes.astype(str), codes):
        model = Model.of(SmoothSVM().fit(IMAGES, trained))
        assert model.score(IMAGES, trained) == 1
        with pytest.raises(InputError, match="both as text, or both as numbers"):
            model.score(IMAGES, given)
