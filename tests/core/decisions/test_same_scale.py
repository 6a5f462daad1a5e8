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


@pytest.fixture(scope="module", params=KINDS)
def written(request, tmp_path_factory):
    """The values of one kind, their folder, and each of their forms in it."""
    values, folder = KINDS[request.param], tmp_path_factory.mktemp("forms")
    savemat(folder / "set.mat", {"X": values, "y": LABELS})
    return values, folder, save_forms(folder, values)


@pytest.mark.parametrize("trained_on", ["tif", "npy", "set.mat", "arrays"])
def test_every_form_gives_the_scores_of_training(tmp_path, written, trained_on):
    images, folder, forms = written
    if trained_on != "arrays":
        images = load_dataset(folder / trained_on)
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


def test_a_model_of_floats_to_255_refuses_files_in_0_to_1_but_not_dark_ones(tmp_path):
    data = load_dataset(save_forms(tmp_path, KINDS["floats to 255"])[0])
    model = saved(SmoothSVM().fit(data, LABELS), tmp_path)
    tifffile.imwrite(tmp_path / "unit.tif", PICTURES[-1])
    tifffile.imwrite(tmp_path / "dark.tif", PICTURES[-1] * 3)
    with pytest.raises(InputError, match="too faint for 0,255"):
        model.predict(tmp_path / "unit.tif")
    assert model.pictures(tmp_path / "dark.tif").pixels[0] == pytest.approx(PICTURES[-1] * 3 / 255)


@pytest.mark.parametrize("zoom", [1, 8])
def test_pillows_images_are_turned_upright_as_their_files_are(tmp_path, zoom):
    (exif := Image.Exif())[274] = 6
    paths = [tmp_path / f"{label}_{row:02}.png" for row, label in enumerate(LABELS)]
    for path, picture in zip(paths, KINDS["uint8"], strict=True):
        Image.fromarray(np.rot90(picture).repeat(zoom, 0).repeat(zoom, 1)).save(path, exif=exif)
    model = saved(SmoothSVM().fit(KINDS["uint8"], LABELS), tmp_path)
    expected, images = model.decision_function(paths), [Image.open(path) for path in paths]
    assert model.decision_function(images) == pytest.approx(expected, abs=1e-5)
    assert model.decision_function(images[3]) == pytest.approx(expected[3:4], abs=1e-5)


def test_other_types_of_array_are_read_right_or_refused():
    values = KINDS["uint8"]
    estimator = SmoothSVM().fit(values, LABELS)
    expected, wide = estimator.decision_function(values), values.astype("u2")
    for same in wide, wide * 257:
        assert estimator.decision_function(same) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match="0 to 255"):
        estimator.predict(values / 127.5 - 1)
    with pytest.raises(InputError, match="uint16"):
        SmoothSVM().fit(values.astype(int), LABELS).predict(wide * 257)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("signed", {}), ("floats to 255", {}), ("12 bits", {"value_range": "0,4095"})],
)
def test_a_model_of_bare_arrays_says_so_when_files_need_a_range(tmp_path, kind, options):
    source = save_forms(tmp_path, KINDS[kind])[0]
    data = load_dataset(source, **options)
    model = saved(SmoothSVM().fit(data.images, LABELS), tmp_path)
    with pytest.raises(InputError, match=r"bare arrays.*value_range"):
        model.predict(source)
    batches = decide_sources(model, source, value_range=data.batch.reading["value_range"])
    assert [each.label for batch in batches for each in batch.decisions] == LABELS.tolist()


@pytest.mark.parametrize("lightness", [0.2, 1, 5])
def test_fractions_and_signed_values_are_never_taken_for_each_other(lightness):
    unit = PICTURES ** (1 / lightness)
    unit[:, 0, 0] = 0
    for signed in 2 * unit - 1, (unit - unit.mean()) / unit.std():
        for trained, given in (unit, signed), (signed, unit), (signed, KINDS["uint8"]):
            estimator = SmoothSVM().fit(trained, LABELS)
            assert estimator.score(trained, LABELS) == 1
            with pytest.raises(InputError, match="trained on"):
                estimator.predict(given)


def test_noise_beyond_black_and_white_is_no_other_scale():
    noisy = PICTURES + np.random.default_rng(1).normal(0, 0.15, PICTURES.shape)
    for trained, given in (PICTURES, noisy), (noisy, PICTURES):
        assert SmoothSVM().fit(trained, LABELS).score(given, LABELS) == 1
