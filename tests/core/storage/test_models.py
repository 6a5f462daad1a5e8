import io
import re
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from patchlens.core.base.classifier import Classifier, learned_names, with_members
from patchlens.core.decisions.framing import Framer
from patchlens.core.decisions.model import Model, detector_of
from patchlens.core.errors import InputError
from patchlens.core.methods import CLASSIFIERS
from patchlens.core.prepare.box import Box
from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.storage.models import load_model, pictures_inside, save_model
from tests.core.storage.editing import DOCUMENT, edit, members_of
from tests.core.storage.examples import MASK, SHAPE, coloured, small_aligner, small_model
from tests.pictures import patterned

IMAGES, LABELS = patterned(each=6, shape=SHAPE)
NEW = patterned(each=3, shape=SHAPE, noise=0.3)[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.plm"


def assert_comes_back(model, path, new=NEW):
    save_model(model, path)
    loaded = load_model(path)
    assert type(loaded.estimator) is type(Model.of(model).estimator)
    assert np.array_equal(loaded.decision_function(new), model.decision_function(new))
    assert np.array_equal(loaded.predict(new), model.predict(new))
    assert np.array_equal(loaded.explain(new[0]).evidence, model.explain(new[0]).evidence)
    assert np.array_equal(detector_of(loaded).scores(new), detector_of(model).scores(new))
    assert detector_of(loaded).threshold(0.2) == detector_of(model).threshold(0.2)
    return loaded


@pytest.mark.parametrize("method", CLASSIFIERS)
@pytest.mark.parametrize(("classes", "mask"), [(2, None), (3, MASK)], ids=["two", "three masked"])
def test_every_method_comes_back_and_saves_again(method, classes, mask, path):
    model = small_model(method, *patterned(classes, 5, SHAPE), mask=mask)
    loaded = assert_comes_back(model, path)
    first = path.read_bytes()
    save_model(loaded, path)
    assert path.read_bytes() == first
    assert pictures_inside(loaded) == pictures_inside(model)
    for member in with_members(loaded.estimator):
        assert np.array_equal(member.mean_picture_, model.mean_picture_)


@pytest.mark.parametrize("method", ["smooth", "similarity"])
@pytest.mark.parametrize("features", ["pixels", "color", "edges"])
def test_every_feature_comes_back(method, features, path):
    model = small_model(method, coloured(IMAGES), LABELS, features=features)
    assert assert_comes_back(model, path, coloured(NEW)).get_params() == model.get_params()


@pytest.mark.parametrize("method", ["smooth", "similarity", "pca"])
@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_tiny_and_huge_values_come_back(method, scale, path):
    model = small_model(method, IMAGES.astype(float) * scale, LABELS)
    assert_comes_back(model, path, NEW.astype(float) * scale)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([-1, 1], np.int8),
        np.array([False, True]),
        np.array([0.5, 2.0]),
        np.array([b"a", b"b"]),
        np.array(["=Zoë", "猫"]),
        np.array(["a", "b"], object),
        np.array([1, 10**30], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_keep_their_type(classes, path):
    loaded = assert_comes_back(SmoothSVM().fit(IMAGES, classes.repeat(6)), path)
    assert (loaded.classes_.dtype, loaded.classes_.tolist()) == (classes.dtype, classes.tolist())


@pytest.mark.parametrize("prototypes", [[0, 7], np.array([0, 7]), range(5, 7)])
def test_settings_may_be_given_as_numpy_gives_them(prototypes, path):
    model = TrainableSimilarity(np.int64(2), 4, prototypes=prototypes, mask=MASK.tolist())
    loaded = assert_comes_back(model.fit(IMAGES, LABELS), path)
    assert list(loaded.prototypes) == list(prototypes)


def test_threshold_and_framing_come_back(path):
    model = SmoothSVM().fit(IMAGES, LABELS)
    model = Model(model, Framer(aligner=small_aligner(), crop=Box(1, 2, 3, 4))).at_threshold(0.25)
    loaded, photo = (
        assert_comes_back(model, path),
        patterned(each=1, shape=(32, 32), noise=0.2)[0][0],
    )
    assert (loaded.threshold_, loaded.framer.crop) == (0.25, Box(1, 2, 3, 4))
    assert loaded.framer.aligner.locate(photo) == model.framer.aligner.locate(photo)


def test_a_loaded_model_can_be_trained_afresh(path):
    loaded = assert_comes_back(SmoothSVM().fit(IMAGES, LABELS), path)
    images, labels = patterned(3, 4, (6, 6))
    assert assert_comes_back(loaded.fit(images, labels), path, images).mean_picture_.shape == (6, 6)


@pytest.mark.parametrize("method", CLASSIFIERS)
def test_the_file_holds_just_the_pictures_that_it_is_said_to(method, path):
    images, labels = patterned(each=25, shape=SHAPE)
    model = small_model(method, images, labels)
    save_model(model, path)
    arrays = [np.load(io.BytesIO(each)) for n, each in members_of(path).items() if n != DOCUMENT]
    stored = b"".join(each.astype("f4").tobytes() for each in arrays if each.dtype.kind == "f")
    inside = sum(image.tobytes() in stored for image in images)
    assert inside < len(images)
    said = f"contains {inside} prototype pictures" if inside else "contains the mean picture"
    assert said in pictures_inside(model)


def test_the_sentence_names_everything():
    model = small_model("similarity", IMAGES, LABELS)
    model = Model(model, Framer(aligner=small_aligner()))
    assert pictures_inside(model) == (
        "The model file contains 4 prototype pictures from training, the marked part of 1 "
        "reference photo with its surroundings, the mean picture and coarse descriptors of 12 "
        "training pictures."
    )


def test_what_cannot_be_saved_is_refused_before_writing(path):
    class Mine(SmoothSVM):
        pass

    dates = np.array([date(2020, 1, 1), date(2021, 1, 1)]).repeat(6)
    for model, reason in [
        (SmoothSVM(), "not trained yet"),
        (path, "trained patchlens estimator"),
        (Mine().fit(IMAGES, LABELS), "cannot hold a Mine"),
        (SmoothSVM().fit(IMAGES, dates), "text or numbers as labels"),
        (SmoothSVM().fit(IMAGES, LABELS).set_params(features="edges"), "do not fit together"),
    ]:
        with pytest.raises(InputError, match=reason):
            save_model(model, path)
    assert not path.exists()


@pytest.mark.parametrize(
    ("keys", "value", "reason"),
    [
        (["method"], "os.system", "unknown to this release"),
        (["learned", "predict"], 1, "'predict' is missing or unknown"),
        (["learned", "shape_"], [8, 10], "do not fit together"),
        (["learned", "classes_"], {"objects": ["a", "a"]}, "do not fit together"),
        (["settings", "gamma"], -1, "gamma must be"),
    ],
)
def test_a_file_that_contradicts_itself_is_damaged(keys, value, reason, path):
    save_model(SmoothSVM().fit(IMAGES, LABELS), path)
    with pytest.raises(InputError, match=f"is damaged: .*{reason}"):
        load_model(edit(path, ["content", "estimator", *keys], value))


@pytest.mark.parametrize("method", CLASSIFIERS)
def test_the_manual_lists_what_each_method_stores(method):
    manual = (Path(__file__).parents[3] / "docs" / "files.md").read_text(encoding="utf-8")
    (row,) = re.findall(rf"^\|[^|]*`{method}`[^|]*\| (`\w+_`.*)", manual, re.MULTILINE)
    common = learned_names(Classifier)
    listed = {*common, *re.findall(r"`(\w+_)`", row)}
    assert listed == set(learned_names(CLASSIFIERS[method].build()))
