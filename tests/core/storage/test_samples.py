"""Files saved by earlier releases. If one of these fails, users' files fail too."""

from dataclasses import replace

import numpy as np
import pytest

from patchlens.core.decisions.model import detector_of
from patchlens.core.methods import METHODS
from patchlens.core.storage.models import load_model
from patchlens.core.study.project_files import load_project
from tests.core.storage.make_samples import SAMPLES, first_project, full_project

MODELS = sorted(SAMPLES.rglob("*.plm"))


def test_every_method_has_a_sample():
    assert {path.stem.split("-")[1] for path in MODELS} >= set(METHODS)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_an_old_model_decides_as_it_did(path, request):
    if path.parent.name == "network":
        request.getfixturevalue("real_network")
    model = load_model(path)
    with np.load(path.with_suffix(".npz")) as then:
        images, detector = then["images"], detector_of(model)
        assert model.decision_function(images) == pytest.approx(then["scores"], 1e-3, 1e-3)
        assert model.predict(images).tolist() == then["labels"].tolist()
        assert detector.scores(images) == pytest.approx(then["distances"], abs=0.01)
        assert detector.threshold() == pytest.approx(then["threshold"], abs=1e-4)


def test_an_old_project_opens():
    then = first_project(SAMPLES)
    reading = replace(then.reading, extras="keep", annotations="none")  # the pictures that it had
    assert load_project(SAMPLES / "v1.plp") == replace(then, reading=reading)
    assert load_project(SAMPLES / "v2.plp") == full_project(SAMPLES)
