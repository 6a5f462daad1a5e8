from dataclasses import replace

import numpy as np
import pytest

from patchlens.core.base.batch import Batch
from patchlens.core.data import decoding
from patchlens.core.decisions import deciding
from patchlens.core.decisions.deciding import decide_sources, source_of
from patchlens.core.decisions.model import Model, Rejection
from patchlens.core.errors import InputError
from patchlens.core.results import predictions, spool
from patchlens.core.smoothing.svm import SmoothSVM
from tests.pictures import patterned, write_folder


def decisions_on(model, source, share=0.05):
    return [each for batch in decide_sources(model, source, share) for each in batch.decisions]


def test_judging_again_equals_deciding_again(tmp_path, monkeypatch):
    images, labels = patterned(2, 12, noise=0.6)
    model, folder = (
        Model.of(SmoothSVM().fit(images[::2], labels[::2])),
        write_folder(tmp_path, images, labels),
    )
    monkeypatch.setattr(decoding, "BATCH_VALUES", 16 * 12 * 5)
    monkeypatch.setattr(deciding, "FEWEST_AT_ONCE", 1)
    monkeypatch.setattr(predictions, "SECONDS_BETWEEN", -1)
    every = list(predictions.collect_predictions(model, decide_sources(model, folder)))
    assert [len(each) for each in every] == [5, 10, 15, 20, 24, 24]
    assert [each.is_complete for each in every] == [False] * 5 + [True]
    judged = every[-1]
    for threshold, share in (0.7, 0.5), (-0.7, 0), (0, 0.05):
        moved = model.at_threshold(threshold)
        judged = judged.judged(replace(moved, rejection=Rejection(share)))
        assert list(map(judged.decision, range(24))) == decisions_on(moved, folder, share)


def test_a_spool_gives_back_exactly_what_it_was_given():
    rng, pictures = np.random.default_rng(0), spool.Spool()
    batches = [
        rng.integers(0, 256, (3, 4, 5)).astype(np.float32) / np.float32(255),
        np.empty((0, 4, 5), np.float32),
        rng.normal(size=(2, 4, 5, 3)).astype(np.float32),
        np.ones((1, 4, 5), np.float32),
    ]
    for batch in batches:
        pictures.add(Batch(batch))
    for place, picture in reversed(list(enumerate(each for batch in batches for each in batch))):
        assert np.array_equal(pictures[place].pixels[0], picture)


def test_a_full_disk_is_said_plainly(monkeypatch):
    def full():
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(spool, "TemporaryFile", full)
    with pytest.raises(InputError, match="No space left"):
        spool.Spool().add(Batch(np.ones((1, 2, 2))))


def test_every_name_among_several_sources_leads_back_to_its_picture(tmp_path):
    images, labels = patterned(2, 2)
    model, folder = SmoothSVM().fit(images, labels), write_folder(tmp_path / "set", images, labels)
    np.save(tmp_path / "stack.npy", images)
    sources = [folder / "class 00" / "1.png", folder / "class 01", tmp_path / "stack.npy"]
    decisions = decisions_on(model, sources)
    assert len(decisions) == 7
    for each in decisions:
        source, name = source_of(each.name, sources)
        [alone] = [one for one in decisions_on(model, source) if one.name == name]
        assert alone.score == pytest.approx(each.score, abs=1e-4)
