import csv
import io

import numpy as np
import pytest
from PIL import Image

from patchlens.core.data import decoding
from patchlens.core.data.loading import load_dataset
from patchlens.core.decisions import deciding
from patchlens.core.decisions.deciding import COLUMNS, decide_sources, table_rows
from patchlens.core.decisions.framing import Framer
from patchlens.core.decisions.model import Model
from patchlens.core.prepare.alignment import Aligner
from patchlens.core.prepare.box import Box
from patchlens.core.results.predictions import collect_predictions
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.storage.models import load_model, save_model
from patchlens.core.storage.tables import write_table
from tests.pictures import patterned, write_folder
from tests.placed import photo_of


def save(picture, path):
    Image.fromarray((picture * 255).round().astype(np.uint8)).save(path)


def decisions_on(model, source, **options):
    return [each for batch in decide_sources(model, source, **options) for each in batch.decisions]


def predictions_of(model, source):
    return list(collect_predictions(Model.of(model), decide_sources(model, source)))[-1]


def table(decisions, **options):
    write_table(stream := io.StringIO(), COLUMNS, table_rows(decisions, **options))
    return list(csv.reader(io.StringIO(stream.getvalue())))


@pytest.mark.parametrize("classes", [2, 3])
def test_decisions_are_the_models_own_in_any_batches(classes, tmp_path, monkeypatch):
    data = load_dataset(write_folder(tmp_path, *patterned(classes, 7, noise=0.3)))
    model = SmoothSVM().fit(data.images[::2], data.labels[::2])
    monkeypatch.setattr(decoding, "BATCH_VALUES", 16 * 12 * 4)
    monkeypatch.setattr(deciding, "FEWEST_AT_ONCE", 4)
    assert max(len(batch.images) for batch in decide_sources(model, tmp_path)) == 4
    decisions = decisions_on(model, tmp_path)
    assert [each.name for each in decisions] == data.names.tolist()
    assert [each.label for each in decisions] == model.predict(data.images).tolist()
    explained = [model.explain(image).score for image in data.images]
    assert [each.score for each in decisions] == pytest.approx(explained, abs=1e-4)
    order = np.argsort(model.predict_proba(data.images).max(axis=1))
    assert predictions_of(model, tmp_path).least_sure_first.tolist() == order.tolist()


def test_the_models_threshold_decides(tmp_path):
    images, labels = patterned()
    model = SmoothSVM().fit(images, labels)
    model.threshold_ = 100.0
    decisions = decisions_on(model, write_folder(tmp_path, images, labels))
    assert {each.label for each in decisions} == {"class 00"}
    assert min(each.margin for each in decisions) > 90


def test_a_stranger_is_flagged_but_labelled_unless_rejection_is_asked_for(tmp_path):
    images, labels = patterned(classes=3)
    model = SmoothSVM().fit(images[:24], labels[:24])
    save(images[0], tmp_path / "=1+1.png")
    save(images[-1], tmp_path / "stranger.png")
    decisions = decisions_on(model, tmp_path)
    header, known, stranger = table(decisions)
    assert header == ["name", "label", "score", "unfamiliar", "probability"]
    first = decisions[0]
    assert known == ["'=1+1.png", "class 00", repr(first.score), "false", repr(first.probability)]
    assert stranger[1::2] == [model.predict(images[-1:])[0], "true"]
    assert [row[1] for row in table(decisions, reject=True)] == ["label", "class 00", ""]
    assert not any(each.unfamiliar for each in decisions_on(model, tmp_path, share=0))


@pytest.mark.parametrize("classes", [2, 3])
def test_unreadable_files_do_not_stop_the_rest(classes, tmp_path):
    images, labels = patterned(classes)
    (tmp_path / "broken.png").write_bytes(b"no picture")
    save(images[0], tmp_path / "good.png")
    sources = [tmp_path / name for name in ("broken.png", "missing.png", "good.png")]
    batches = list(decide_sources(SmoothSVM().fit(images, labels), sources))
    skipped = [each.name for batch in batches for each in batch.skipped]
    assert skipped == [source.as_posix() for source in sources[:2]]
    assert [each.label for batch in batches for each in batch.decisions] == ["class 00"]


def test_a_saved_model_aligns_photos_and_flags_a_poor_match(tmp_path):
    images, labels = patterned(noise=0.03)
    model = SmoothSVM().fit(images, labels)
    aligner = Aligner.of((photo_of(images[n], 30, 30), Box(30, 30, 24, 32)) for n in (0, 12))
    model = Model(model, Framer(aligner=aligner))
    save_model(model, tmp_path / "model.plm")
    (photos := tmp_path / "photos").mkdir()
    save(photo_of(images[1], 10, 50), photos / "1.png")
    save(photo_of(images[13], 60, 8), photos / "2.png")
    save(np.random.default_rng(0).random((96, 96)), photos / "3.png")
    decisions = decisions_on(load_model(tmp_path / "model.plm"), photos, share=0)
    assert [each.label for each in decisions[:2]] == ["class 00", "class 01"]
    assert [each.match.box.x for each in decisions[:2]] == pytest.approx([10, 60], abs=1.5)
    assert [each.is_poor_match for each in decisions] == [False, False, True]
    assert [each.unfamiliar for each in decisions] == [False, False, True]
    assert predictions_of(model, photos).least_sure_first[0] == 2


def test_a_fixed_crop_is_applied(tmp_path):
    images, labels = patterned()
    model = SmoothSVM().fit(images, labels)
    model = Model(model, Framer(crop=Box(5, 3, 12, 16)))
    save(np.pad(images[0], ((3, 20), (5, 20))), tmp_path / "photo.png")
    (batch,) = decide_sources(model, tmp_path)
    assert batch.images[0] == pytest.approx(images[0], abs=1 / 255)
