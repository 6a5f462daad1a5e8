"""From training to prediction: a picture's score depends on neither its form nor its neighbours."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from patchlens.core import SmoothSVM, load_dataset, load_model, save_model
from patchlens.core.decisions.deciding import decide_sources
from patchlens.core.errors import InputError

LABELS = np.repeat(["a", "b"], 8)
PICTURES = np.random.default_rng(0).random((16, 16, 12)) * 0.4
PICTURES[8:, 4:9] += 0.6
KINDS = {
    "uint8": (PICTURES * 255).astype("u1"),
    "12 bits": (PICTURES * 4095).astype("u2"),
    "signed": (PICTURES * 900 - 200).astype("i2"),
    "int32": (PICTURES * 500).astype("i4"),
    "unit floats": PICTURES.astype("f4"),
    "floats to 255": PICTURES * 255,
    "standardised": (PICTURES - 0.3) / 0.25,
}


def save_forms(folder, values):
    """Each way to give the pictures without their labels."""
    files = {}
    for suffix, save in ("tif", tifffile.imwrite), ("npy", np.save):
        files[suffix] = [folder / suffix / LABELS[row] / f"{row}.{suffix}" for row in range(16)]
        for path, picture in zip(files[suffix], values, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            save(path, picture)
    np.save(folder / "stack.npy", values)
    np.savez(folder / "last.npz", images=np.moveaxis(values, 0, 2))
    savemat(folder / "first.mat", {"X": values})
    wholes = [folder / name for name in ("tif", "npy", "stack.npy", "last.npz", "first.mat")]
    return [*wholes, *files.values(), [folder / "tif/a", folder / "tif/b"]]


def saved(estimator, folder):
    save_model(estimator, folder / "model.plm")
    return load_model(folder / "model.plm")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("trained_on", ["tif", "npy", "set.mat", "arrays"])
def test_every_form_gives_the_scores_of_training(tmp_path, kind, trained_on):
    forms = save_forms(tmp_path, images := KINDS[kind])
    savemat(tmp_path / "set.mat", {"X": images, "y": LABELS})
    if trained_on != "arrays":
        images = load_dataset(tmp_path / trained_on).images
    estimator = SmoothSVM().fit(images, LABELS)
    expected, model = estimator.decision_function(images), saved(estimator, tmp_path)
    for form in forms:
        assert model.decision_function(form) == pytest.approx(expected, abs=1e-4), form
    flags = [
        each.unfamiliar for batch in decide_sources(model, forms[0]) for each in batch.decisions
    ]
    assert sum(flags) < 4


def test_a_model_of_floats_reads_8_bit_files_on_its_own_scale(tmp_path):
    Image.fromarray(KINDS["uint8"][0]).save(tmp_path / "a.png")
    for images in KINDS["uint8"] / 255, KINDS["uint8"] * 1.0:
        model = saved(SmoothSVM().fit(images, LABELS), tmp_path)
        expected = model.decision_function(images[:1])
        assert model.decision_function(tmp_path / "a.png") == pytest.approx(expected, abs=1e-4)


def test_a_model_of_8_bits_refuses_signed_files_until_it_is_told_their_range(tmp_path):
    model = saved(SmoothSVM().fit(KINDS["uint8"], LABELS), tmp_path)
    source = save_forms(tmp_path, KINDS["signed"])[0]
    with pytest.raises(InputError, match="value_range"):
        model.predict(source)
    batches = decide_sources(model, source, value_range="-200,700")
    assert [each.label for batch in batches for each in batch.decisions] == LABELS.tolist()
