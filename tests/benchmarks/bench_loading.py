"""Loading against a bare Pillow loop, and the memory of streaming."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from patchlens.core.data.loading import load_dataset
from patchlens.core.data.streaming import stream
from tests.benchmarks.timing import Row, best_time, peak_megabytes

SUFFIXES = {".png", ".jpg", ".pgm", ".ppm", ".tif"}


def pillow_loop(folder, shape):
    pictures = []
    for path in sorted(folder.rglob("*")):
        if path.suffix in SUFFIXES:
            with Image.open(path) as image:
                pictures.append(np.asarray(image.resize(shape[::-1], Image.Resampling.BILINEAR)))
    return np.stack(pictures).astype(np.float32) / 255


def write(folder, images, suffix):
    for row, image in enumerate(images):
        (folder / str(row % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / str(row % 2) / f"{row}{suffix}")
    return folder


def against_pillow(work, folder, repeats=5):
    ours, loaded = best_time(partial(load_dataset, folder), repeats)
    peer, _ = best_time(partial(pillow_loop, folder, loaded.shape), repeats)
    return Row(f"load {work}", ours, peer, "a bare Pillow loop", target="at least 0.67×")


def run(data: Path):
    for name in (
        "folders/bioid",
        "folders/orl",
        "folders/gtsrb",
        "folders/daimler",
        "photos/bioid",
    ):
        yield against_pillow(name, data / name)

    crops = np.load(data / "sets/inria.npz")["images"][:4500]
    rng = np.random.default_rng(0)
    many = (np.tile(crops, (10, 1, 1)) * 0.9 + rng.integers(0, 25, (45_000, 36, 18))).astype("u1")
    photo = np.asarray(Image.fromarray(np.dstack(crops[:3])).resize((3024, 4032)))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        yield against_pillow("4,500 PNG crops", write(scratch / "png", crops, ".png"), 3)
        yield against_pillow("1,000 TIFF crops", write(scratch / "tif", crops[:1000], ".tif"), 3)
        deep = crops[:1000].astype(np.float32) / 255
        yield against_pillow("1,000 float TIFF crops", write(scratch / "float", deep, ".tif"), 3)
        for white in 1, 300:
            frames = white * rng.random((300, 512, 512), np.float32)
            folder = write(scratch / f"frames{white}", frames, ".tif")
            yield against_pillow(f"300 float TIFFs of 512×512, up to {white}", folder, 3)
        yield against_pillow("6 phone JPEGs", write(scratch / "jpg", [photo] * 6, ".jpg"), 2)
        large = write(scratch / "large", many, ".png")
        yield against_pillow("45,000 PNG crops", large, 1)
        peak = peak_megabytes(lambda: sum(len(batch.names) for batch in stream(large, (36, 18))))
        yield Row("stream 45,000 PNG crops, peak allocation", peak, unit="MB")
