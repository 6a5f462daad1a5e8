"""Under the options that loading resolved, a picture has the same pixels alone or among others."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat
from scipy.ndimage import gaussian_filter

from patchlens.core.data.loading import load_dataset
from patchlens.core.data.originals import reread
from patchlens.core.data.streaming import stream
from patchlens.core.errors import AmbiguousSourceError, InputError
from tests.core.data.files import as_bytes, pixels_of

GREY = pixels_of("grey", (6, 24, 20))
COLOUR = gaussian_filter(pixels_of("colour", (6, 8, 8, 3)), (0, 2, 2, 0))
LABELS = np.arange(6) % 2


def save_each(folder, pictures, suffix="tif"):
    write = {"tif": tifffile.imwrite, "npy": np.save}[suffix]
    paths = [
        folder / "ab"[2 * row // len(pictures)] / f"{row}.{suffix}" for row in range(len(pictures))
    ]
    for path, picture in zip(paths, pictures, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, picture)
    return paths


def read_like(data, sources):
    """The pixels and the reasons for skipping, as a model trained on `data` reads `sources`."""
    batches = list(stream(sources, data.shape, **data.batch.reading))
    reasons = [reason for batch in batches for _, reason in batch.skipped]
    return np.concatenate([batch.images for batch in batches]), reasons


@pytest.mark.parametrize("suffix", ["tif", "npy"])
@pytest.mark.parametrize(
    ("dtypes", "offset"),
    [
        (["i2"], -100),
        (["i4"], 0),
        (["f4"], -0.3),
        (["f8"], 0),
        (["i4", "f4"], 0),
        (["u2", "f4"], 0),
    ],
)
def test_files_alone_and_by_folder(tmp_path, suffix, dtypes, offset):
    gains = [0.003, 0.5, 1, 1.1, 2, 2.2]
    kinds = dtypes * 6
    paths = save_each(
        tmp_path,
        [(GREY[n] * float(gain) + offset).astype(kinds[n]) for n, gain in enumerate(gains)],
        suffix,
    )
    data = load_dataset(tmp_path)
    assert len(data) == 6
    for sources in paths, [tmp_path / "a", tmp_path / "b"], tmp_path:
        assert np.array_equal(read_like(data, sources)[0], data.images)


@pytest.mark.parametrize(
    ("save", "arrange", "pictures"),
    [
        (savemat, lambda x: x, GREY),
        (savemat, lambda x: np.moveaxis(x, 0, 2), GREY),
        (savemat, lambda x: x.reshape(len(x), -1).T, GREY[:, :20]),
        (savemat, lambda x: x[..., :3], GREY),
        (np.savez, lambda x: np.moveaxis(x, 0, 2), GREY),
        (np.savez, lambda x: x * np.arange(1, len(x) + 1)[:, None, None] - 300.0, GREY),
        (np.savez, lambda x: np.moveaxis(x, 3, 1), COLOUR),
        (np.savez, lambda x: np.moveaxis(x, 3, 1).reshape(len(x), -1), COLOUR),
    ],
)
@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_a_part_of_an_array_without_its_labels(tmp_path, save, arrange, pictures, count):
    suffix = "mat" if save is savemat else "npz"
    for name, arrays in (
        ("old", {"X": arrange(pictures), "y": LABELS}),
        ("new", {"X": arrange(pictures[:count])}),
    ):
        path = tmp_path / f"{name}.{suffix}"
        savemat(path, arrays) if save is savemat else np.savez(path, **arrays)
    data = load_dataset(tmp_path / f"old.{suffix}")
    assert np.array_equal(read_like(data, tmp_path / f"new.{suffix}")[0], data.images[:count])


def test_an_array_of_another_layout_is_read_by_the_stored_size(tmp_path):
    np.savez(tmp_path / "old.npz", X=GREY, y=LABELS)
    savemat(tmp_path / "last.mat", {"X": np.moveaxis(GREY, 0, 2)})
    savemat(tmp_path / "rows.mat", {"X": GREY.swapaxes(1, 2).reshape(6, -1)})
    np.save(tmp_path / "stack.npy", GREY)
    save_each(tmp_path / "each", GREY, "npy")
    for old in "old.npz", "each":
        data = load_dataset(tmp_path / old)
        for new in "last.mat", "rows.mat", "stack.npy", "each":
            assert np.array_equal(as_bytes(read_like(data, tmp_path / new)[0]), GREY)


def test_after_8_bits_the_same_numbers_in_any_type_are_read_alike_and_others_refused(tmp_path):
    save_each(tmp_path / "old", GREY)
    data, one = load_dataset(tmp_path / "old"), GREY[0]
    alike = [one.astype(kind) for kind in ("u2", "i2", "i8", "f4")] + [one / 255]
    images, reasons = read_like(data, save_each(tmp_path / "new", [*alike, one - 99.0, one * 9.0]))
    assert np.array_equal(as_bytes(images), [one] * 5)
    assert ["--value-range" in reason for reason in reasons] == [True, True]


def test_a_picture_on_quite_another_scale_is_refused(tmp_path):
    save_each(tmp_path / "old", GREY / 255)
    _, (reason,) = read_like(
        load_dataset(tmp_path / "old"), save_each(tmp_path / "new", GREY[:1] * 1.0)
    )
    assert "lie outside 0,1" in reason


def test_without_a_kept_range_each_picture_is_scaled_by_itself(tmp_path):
    save_each(tmp_path, [GREY[0] / 255, GREY[0] * 1.0, GREY[0].astype("i4") * 257, GREY[0] - 99.0])
    (batch,) = stream(tmp_path, (24, 20))
    assert np.array_equal(as_bytes(batch.images), [GREY[0]] * 3)
    assert "--value-range" in batch.skipped[0].reason


@pytest.mark.parametrize("wild", [[1e30], [-9999], [5e4, 7e4], [-9999] * 400])
@pytest.mark.parametrize("suffix", ["tif", "npz"])
def test_wild_values_do_not_set_the_scale(tmp_path, wild, suffix):
    values = GREY / 255
    values[0].flat[: len(wild)] = wild
    save_each(tmp_path, values) if suffix == "tif" else np.savez(
        tmp_path / "a.npz", x=values, y=LABELS
    )
    data = load_dataset(tmp_path)
    assert np.array_equal(as_bytes(data.images[-5:]), GREY[1:])
    assert any("outliers are clipped" in note for note in data.notes)


def test_a_bright_picture_and_a_drawing_are_no_outliers(tmp_path):
    bright, drawings = GREY * 1.0, (GREY > 200) * 9000.0
    bright[0] *= 100
    for values in bright, drawings:
        np.savez(tmp_path / "a.npz", x=values, y=LABELS)
        assert np.allclose(load_dataset(tmp_path).images * 65535, values)


def test_a_given_range_is_a_window(tmp_path):
    save_each(tmp_path, GREY.astype("u2") * 16)
    images = load_dataset(tmp_path, value_range="1000,3000").images
    assert np.allclose(images, ((GREY * 16.0 - 1000) / 2000).clip(0, 1))
    for text in "3,1", "1", "0,inf", "a,b", "0,1;0,1;0,1":
        with pytest.raises(InputError, match="value_range must be"):
            load_dataset(tmp_path, value_range=text)


@pytest.mark.parametrize("shape", [(48, 64), (16, 16), (7, 13), (100, 196), (9, 6, 3), (9, 6, 1)])
@pytest.mark.parametrize("has_planes", [False, True])
def test_one_npy_for_each_picture(tmp_path, shape, has_planes):
    pictures = pixels_of("each", (4, *shape))
    save_each(
        tmp_path, np.moveaxis(pictures, 3, 1) if has_planes and shape[2:] else pictures, "npy"
    )
    data = load_dataset(tmp_path, shape[:2])
    assert np.array_equal(as_bytes(data.images), pictures.squeeze())
    assert data.labels.tolist() == list("aabb")


def test_npy_pictures_take_their_labels_from_a_table(tmp_path):
    for row, picture in enumerate(GREY):
        np.save(tmp_path / f"{row}.npy", picture)
    rows = "".join(f"{row}.npy,{'xy'[row % 2]}\n" for row in range(6))
    (tmp_path / "labels.csv").write_text("file,label\n" + rows)
    assert load_dataset(tmp_path).labels.tolist() == list("xyxyxy")


def test_an_array_of_many_channels_is_a_question(tmp_path):
    for count in 4, 6:
        values = pixels_of("bands", (6, 20, 24, count))
        np.savez(tmp_path / "a.npz", x=values, y=LABELS)
        with pytest.raises(AmbiguousSourceError, match=f"{count} channels"):
            load_dataset(tmp_path)
        data = load_dataset(tmp_path, channels="4")
        assert np.array_equal(as_bytes(data.images), values[..., 3])
        assert np.array_equal(read_like(data, tmp_path)[0], data.images)


def test_a_photo_with_many_boxes_is_decoded_once(tmp_path, monkeypatch):
    rows = [f"{name},{'ab'[x % 2]},{x},2,8,8" for x in range(5) for name in ("1.png", "2.png")]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label,x,y,width,height", *rows]))
    for number in 1, 2:
        Image.fromarray(GREY[number]).save(tmp_path / f"{number}.png")
    opened, open_image = [], Image.open
    monkeypatch.setattr(Image, "open", lambda *given: opened.append(1) or open_image(*given))
    data = load_dataset(tmp_path)
    assert (len(data), len(opened)) == (10, 2)
    order = np.random.default_rng(0).permutation(10)
    assert np.array_equal(reread(data.batch[order].originals, (8, 8)), data.images[order])
    assert len(opened) == 4
