import numpy as np
import pytest
from PIL import Image

from patchlens.core.arrays import to_bytes
from patchlens.core.data.loading import list_source, load_dataset
from tests.core.data.files import as_bytes, pixels_of, put

GREY, COLOUR = pixels_of("grey"), pixels_of("colour", (8, 6, 3))


def reloaded(path, image, **options):
    image.save(path, **options)
    return load_dataset(path).images[0]


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("1", "pbm"), ("L", "pgm"), ("P", "gif"), ("RGB", "bmp"), ("CMYK", "tif"), ("RGB", "tga")],
)
def test_modes_and_formats(tmp_path, mode, suffix):
    image = Image.fromarray(COLOUR).convert(mode)
    expected = image.convert("L" if mode in "1L" else "RGB")
    assert np.array_equal(as_bytes(reloaded(tmp_path / f"a.{suffix}", image)), expected)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_twelve_bits_in_sixteen_keep_their_precision_and_are_shown_bright(tmp_path, suffix):
    stored = np.linspace(1, 4095, 48).astype(np.uint16).reshape(8, 6)
    Image.fromarray(stored).save(tmp_path / f"a.{suffix}")
    data = load_dataset(tmp_path)
    assert np.array_equal((data.images[0] * 65535).round(), stored)
    assert np.allclose(to_bytes(data.images[0], data.white), stored / 4095 * 255, atol=0.51)


def test_floating_point_files_share_one_factor(tmp_path):
    for name, values in ("a", GREY), ("b", GREY / 500), ("c", GREY * np.nan):
        Image.fromarray(values.astype(np.float32)).save(tmp_path / f"{name}.tif")
    Image.fromarray(GREY.astype(np.int32) * 257).save(tmp_path / "whole.tif")
    data = load_dataset(tmp_path)
    assert np.allclose(data.images * 255, [GREY, GREY / 500, GREY])
    assert data.skipped == (("c.tif", "holds NaN or infinity"),)


@pytest.mark.parametrize(("ink", "ground"), [(0, 1), (255, 0)])
def test_a_drawing_on_transparency_stays_visible(tmp_path, ink, ground):
    is_ink = GREY > 128
    hidden = np.where(is_ink[..., None], ink, COLOUR)
    image = Image.fromarray(np.dstack([hidden, is_ink * 255]).astype(np.uint8))
    assert np.array_equal(reloaded(tmp_path / "a.png", image), np.where(is_ink, ink / 255, ground))


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, GREY[:, ::-1]), (3, GREY[::-1, ::-1]), (5, GREY.T), (6, np.rot90(GREY))],
)
def test_pictures_are_turned_upright(tmp_path, suffix, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = reloaded(tmp_path / f"a.{suffix}", Image.fromarray(stored), exif=exif, lossless=True)
    assert np.array_equal(as_bytes(image), GREY)


def test_a_large_jpeg_is_shrunk_faithfully(tmp_path):
    Image.fromarray(COLOUR.repeat(160, axis=0).repeat(160, axis=1)).save(tmp_path / "a.jpg")
    image = load_dataset(tmp_path).images[0]
    assert image.shape == (64, 48, 3)
    assert np.allclose(image[4::8, 4::8] * 255, COLOUR, atol=4)
    assert list_source(tmp_path).entries[0].original().shape == (1280, 960, 3)


def test_pages_are_pictures_and_each_file_is_a_group(tmp_path):
    pages = pixels_of("pages", (4, 3, 8, 6))
    for name, stack in zip(["a/x", "a/y", "b/x", "b/y"], pages, strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        first, *rest = map(Image.fromarray, stack)
        first.save(tmp_path / f"{name}.tif", save_all=True, append_images=rest)
    data = load_dataset(tmp_path)
    assert np.array_equal(as_bytes(data.images), pages.reshape(12, 8, 6))
    assert data.names[:4].tolist() == ["a/x.tif#1", "a/x.tif#2", "a/x.tif#3", "a/y.tif#1"]
    assert len(set(data.groups)) == 4
    assert len(set(data.digests)) == 12


def test_the_usual_size_wins_and_grey_joins_colour(tmp_path, monkeypatch):
    monkeypatch.setattr("patchlens.core.data.decoding.BATCH_VALUES", 48)  # a batch to a picture
    put(tmp_path, "1.png", "4.png")
    put(tmp_path, "2.png", shape=(8, 6, 3))
    put(tmp_path, "3.png", shape=(90, 30))
    images = as_bytes(load_dataset(tmp_path).images)
    assert np.array_equal(images[1], pixels_of("2.png", (8, 6, 3)))
    for row in (0, 3):
        assert np.array_equal(images[row], np.dstack([pixels_of(f"{row + 1}.png")] * 3))


def test_digests_follow_the_file_and_not_the_working_size(tmp_path):
    before = load_dataset(put(tmp_path, "1.png", "2.png", shape=(300, 300))).digests
    changed = pixels_of("2.png", (300, 300))
    changed[-1, -1] ^= 1
    Image.fromarray(changed).save(tmp_path / "2.png")
    assert (load_dataset(tmp_path, (4, 4)).digests == before).tolist() == [True, False]
