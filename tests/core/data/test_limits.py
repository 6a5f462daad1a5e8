"""Each limit from both sides. Those too large to reach in a test are lowered for it."""

import struct
import subprocess
import sys
import zipfile
from zlib import crc32

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from scipy.io import savemat

from patchlens.core.data import limits
from patchlens.core.data.arrays.files import read_variables
from patchlens.core.data.folders.tree import file_at
from patchlens.core.data.loading import list_source, load_dataset
from patchlens.core.errors import InputError
from tests.core.data.annotated import FORMATS
from tests.core.data.files import put, save_idx, save_matlab_73, save_workbook, zip_up


def check_limit(monkeypatch, limit, value, source, **options):
    monkeypatch.setattr(limits, limit, value)
    assert len(load_dataset(source, **options)) > 0
    monkeypatch.setattr(limits, limit, value - 1)
    with pytest.raises(InputError, match="limit"):
        load_dataset(source, **options)


def claim_size(path, width, height):
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", crc32(content[12:29]))
    path.write_bytes(content)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_size_of_a_picture(tmp_path):
    path = put(tmp_path, "1.png") / "1.png"
    claim_size(path, 15_000, 10_000)
    assert list_source(path).entries[0].picture.shape() == (10_000, 15_000)
    for height in (10_001, 2**30):
        claim_size(path, 15_000, height)
        with pytest.raises(InputError, match="limit of 150 megapixels"):
            load_dataset(path)


def test_the_working_size(tmp_path):
    put(tmp_path, "1.png")
    assert load_dataset(tmp_path, (1024, 1)).shape == (1024, 1)
    for shape in [(1025, 1), (0, 5), (2.5, 5), 5, "ab"]:
        with pytest.raises(InputError, match="working size"):
            load_dataset(tmp_path, shape)


@pytest.mark.parametrize("source", ["set", "set.zip", "set.npy", "set.tif", "imagej.tif"])
def test_the_number_of_pictures(tmp_path, monkeypatch, source):
    zip_up(put(tmp_path / "set", *(f"{n}.png" for n in range(5))), tmp_path / "set.zip")
    np.save(tmp_path / "set.npy", np.zeros((5, 4, 4)))
    tifffile.imwrite(tmp_path / "set.tif", np.zeros((5, 6, 6), "u1"))
    hyperstack = {"imagej": True, "truncate": True, "metadata": {"axes": "TCYX"}}
    tifffile.imwrite(tmp_path / "imagej.tif", np.zeros((5, 2, 6, 6), "u1"), **hyperstack)
    check_limit(monkeypatch, "PICTURES", 5, tmp_path / source)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("tif", tifffile.imwrite),
        ("npy", np.save),
        ("png", lambda path, values: path.write_bytes(imagecodecs.png_encode(values))),
        ("heic", lambda path, _: pillow_heif.from_bytes("RGB", (6, 8), bytes(144)).save(path)),
    ],
)
def test_the_size_of_a_picture_in_each_format(tmp_path, monkeypatch, name, save):
    for number in range(2):
        save(tmp_path / f"{number}.{name}", np.zeros((8, 6, 3), np.uint16))
    check_limit(monkeypatch, "PICTURE_PIXELS", 48, tmp_path)


def test_the_values_of_a_picture_with_many_channels(tmp_path, monkeypatch):
    values = np.zeros((8, 6, 6), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", values, imagej=True, metadata={"axes": "CYX"})
    check_limit(monkeypatch, "PICTURE_PIXELS", values.size // 4, tmp_path, channels="1")


def test_running_out_of_memory_is_no_damage(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", np.zeros((5, 6, 6)))
    monkeypatch.setattr(np, "load", lambda *_: np.empty(2**60, np.uint8))
    with pytest.raises(InputError, match=r"a\.npy does not fit in this computer's memory"):
        load_dataset(tmp_path)


def test_the_unpacked_size_of_an_archive(tmp_path, monkeypatch):
    path = zip_up(put(tmp_path / "set", "1.png"), tmp_path / "set.zip")
    check_limit(monkeypatch, "UNPACKED_BYTES", (tmp_path / "set/1.png").stat().st_size, path)


@pytest.mark.parametrize("channels", [1, 3])
def test_the_memory_of_a_set(tmp_path, monkeypatch, channels):
    put(tmp_path, "1.png", "2.png", shape=(8, 6, 3)[: 1 + channels])
    check_limit(monkeypatch, "MEMORY_BYTES", 2 * 48 * 4 * channels, tmp_path)


@pytest.mark.parametrize(
    ("name", "save", "size"),
    [
        ("a.npy", np.save, 144),
        ("a.npz", np.savez_compressed, 144 + 128),
        ("a-idx3-ubyte.gz", save_idx, 144),
        ("a.mat", lambda path, values: savemat(path, {"x": values}, do_compression=True), 208),
        ("b.mat", lambda path, values: save_matlab_73(path, {"x": values}), 144),
    ],
)
def test_the_unpacked_size_of_arrays(tmp_path, monkeypatch, name, save, size):
    save(tmp_path / name, np.zeros((4, 6, 6), np.uint8))
    check_limit(monkeypatch, "MEMORY_BYTES", size, tmp_path / name, shape=(1, 1))


def test_the_size_of_a_table(tmp_path, monkeypatch):
    size = (put(tmp_path, "1.png") / "a.csv").write_bytes(b"file,label\n1.png,a")
    check_limit(monkeypatch, "TABLE_BYTES", size, tmp_path)
    save_workbook(tmp_path / "a.xlsx", Sheet=[["file"], ["1.png"]])
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        unpacked = sum(member.file_size for member in book.infolist())
    check_limit(monkeypatch, "TABLE_BYTES", unpacked, tmp_path / "a.xlsx")


def test_importing_the_reader_leaves_pillow_as_it_was():
    script = (
        "from PIL import Image; limit = Image.MAX_IMAGE_PIXELS; import patchlens.core.data.loading;"
        "assert Image.MAX_IMAGE_PIXELS == limit"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("shape", [(500_001, 4, 4), (4, 4, 500_001), (500_001, 16)])
@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npy", np.save),
        ("a.npz", np.savez),
        ("a-idx3-ubyte", save_idx),
        ("a.mat", lambda path, values: savemat(path, {"x": values}, do_compression=True)),
        ("b.mat", lambda path, values: save_matlab_73(path, {"x": values})),
    ],
)
def test_an_array_of_too_many_pictures_is_refused(tmp_path, name, save, shape):
    save(tmp_path / name, np.zeros(shape, np.uint8))
    with pytest.raises(InputError, match="limit of 500,000"):
        read_variables(file_at(tmp_path / name, name))


@pytest.mark.parametrize("form", FORMATS)
def test_the_size_of_annotations_and_the_number_of_their_objects(tmp_path, monkeypatch, form):
    FORMATS[form](tmp_path, {"train/1.png": [("cat", x, 1, 4, 5) for x in range(20)]})
    with monkeypatch.context() as patched:
        check_limit(patched, "PICTURES", 20, tmp_path)
    size = max(path.stat().st_size for path in tmp_path.rglob("*.*") if path.suffix != ".png")
    check_limit(monkeypatch, "TABLE_BYTES", size, tmp_path)


def test_the_size_and_the_rows_of_a_table_of_pixels(tmp_path, monkeypatch):
    size = (tmp_path / "a.csv").write_bytes(b"label,pixels\n" + (b"a," + b"7 " * 16 + b"\n") * 5)
    with monkeypatch.context() as patched:
        check_limit(patched, "PICTURES", 5, tmp_path / "a.csv")
    check_limit(monkeypatch, "PIXEL_TABLE_BYTES", size, tmp_path / "a.csv")
