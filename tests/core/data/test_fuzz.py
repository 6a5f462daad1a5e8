"""A mutated file loads or gets a clear error, in bounded memory, and nothing is written.

Set FUZZ_ROUNDS for a longer run.
"""

import io
import os
import random
import zipfile

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from patchlens.core.data import limits
from patchlens.core.data.loading import load_dataset
from patchlens.core.errors import InputError
from tests.core.data.annotated import FORMATS, SCENES
from tests.core.data.files import pixels_of, put, save_idx, save_matlab_73, save_workbook, zip_up

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
ARRAYS = {"images": pixels_of("set", (4, 6, 6)), "labels": np.array([1, 1, 2, 2])}
MATLAB = {"fea": ARRAYS["images"].reshape(4, -1) / 255, "gnd": np.array(list("aabb"), object)}
DEEP = pixels_of("deep", (6, 6, 3)).astype(np.uint16) * 16
ROWS = [["file", "label", "group", "split", "x", "y", "w", "h", "angle"]]
ROWS += [[f"a/{n}.png", "ab"[n % 2], n, "train", 1, 1.5, 4, 5, 10 * n] for n in range(3)]
TOKENS = [b"\0", b"\xff" * 4, b"\x7f\xff\xff\xff", b'"', b",", b";", b"\n", b"-", b"9e99", b"../"]


def save_csv(path):
    path.write_text("\n".join(",".join(map(str, row)) for row in ROWS))


def save_pixels(path, between):
    names = ",".join(f"pixel{n}" for n in range(36)) if between == "," else "pixels"
    rows = [f"{n % 2}," + between.join(map(str, ARRAYS["images"][n].ravel())) for n in range(4)]
    path.write_text("\n".join([f"label,{names}", *rows]))


def save_zip(path):
    save_csv(put(path.parent / "inside", "a/0.png", "a/1.png", "a/2.png") / "labels.csv")
    zip_up(path.parent / "inside", path)


def save_pages(path):
    first, *rest = map(Image.fromarray, ARRAYS["images"].astype(np.float32))
    first.save(path, save_all=True, append_images=rest)


def save_channels(path, **options):
    planes = pixels_of("channels", (3, 2, 6, 6)).astype(np.int16)
    tifffile.imwrite(path, planes, metadata={"axes": "TCYX", "UUID": "0"}, **options)


WRITERS = {
    "labels.csv": save_csv,
    "labels.xlsx": lambda path: save_workbook(path, Sheet=ROWS),
    "set.zip": save_zip,
    "set.npz": lambda path: np.savez(path, **ARRAYS, groups=list("wxyz")),
    "set.npy": lambda path: np.save(path, ARRAYS["images"] / 7),
    "set.mat": lambda path: savemat(path, MATLAB),
    "packed.mat": lambda path: savemat(path, MATLAB, do_compression=True),
    "hdf5.mat": lambda path: save_matlab_73(path, MATLAB),
    "images-idx3-ubyte": lambda path: save_idx(path, ARRAYS["images"]),
    "images-idx3-ubyte.gz": lambda path: save_idx(path, ARRAYS["images"]),
    "pages.tif": save_pages,
    "pixels.csv": lambda path: save_pixels(path, ","),
    "cells.csv": lambda path: save_pixels(path, " "),
    "imagej.tif": lambda path: save_channels(path, imagej=True),
    "set.ome.tif": lambda path: save_channels(path, compression="lzw", tile=(16, 16)),
    "colour.tif": lambda path: tifffile.imwrite(path, DEEP, photometric="rgb", compression="zlib"),
    "colour.png": lambda path: path.write_bytes(imagecodecs.png_encode(DEEP)),
    "colour.ppm": lambda path: path.write_bytes(b"P6 6 6 4095\n" + DEEP.byteswap().tobytes()),
    "photo.heic": lambda path: pillow_heif.from_bytes("RGB", (6, 6), bytes(108)).save(path),
}


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        new = rng.choice([rng.randbytes(1), rng.choice(TOKENS), b""])
        replaced = rng.choice([len(new)] * 6 + [0, 8, len(content)])
        content[start : start + replaced] = new
    return bytes(content)


def mutated_inside(content, rng):
    """With sound checksums, so that the damage reaches the reader behind the archive."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        victim = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, mutated(old.read(name), rng) if name == victim else old.read(name))
    return result.getvalue()


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_a_mutated_file_loads_or_is_refused_clearly(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MEMORY_BYTES", 10**8)
    monkeypatch.setattr(limits, "PICTURE_PIXELS", 10**6)
    monkeypatch.chdir(put(tmp_path, "a/0.png", "a/1.png", "a/2.png"))
    WRITERS[name](path := tmp_path / name)
    assert not load_dataset(path).skipped
    sound, files, messages = path.read_bytes(), set(tmp_path.rglob("*")), []
    for seed in range(ROUNDS):
        mutate = mutated_inside if sound.startswith(b"PK") and seed % 2 else mutated
        path.write_bytes(mutate(sound, random.Random(seed)))
        try:
            images = load_dataset(path).images
        except InputError as error:
            messages.append(str(error))
        else:
            assert 0 <= images.min() <= images.max() <= 1, seed
    for message in messages:
        assert "\n" not in message
        assert name in message or "labels.csv" in message
    assert set(tmp_path.rglob("*")) == files


@pytest.mark.parametrize("form", FORMATS)
def test_mutated_annotations_load_or_are_refused_clearly(tmp_path, form):
    FORMATS[form](tmp_path, SCENES)
    files = sorted(path for path in tmp_path.rglob("*.*") if path.suffix != ".png")
    messages = []
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        sound = (path := rng.choice(files)).read_bytes()
        path.write_bytes(mutated(sound, rng))
        try:
            images = load_dataset(tmp_path).images
        except InputError as error:
            messages.append(str(error))
        else:
            assert 0 <= images.min() <= images.max() <= 1, seed
        path.write_bytes(sound)
    assert not any("\n" in message for message in messages)
