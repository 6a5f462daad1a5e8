"""A small set in MVTec's layout: striped plates, some with a dark dent at a known place."""

import numpy as np
from PIL import Image

HEIGHT, WIDTH = 32, 80  # wider than the working size, so that the originals have more detail
DENTS = {"dent/0.png": (12, 20), "dent/1.png": (21, 62), "dent/2.png": (16, 40)}  # their middles


def plate(rng, dent=None):
    """Its pixels, and its mask."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    pixels = 150 + 40 * np.sin(x / 3 + rng.normal(0, 0.1)) + y + rng.normal(0, 3, y.shape)
    mask = np.hypot(y - dent[0], x - dent[1]) < 5 if dent else y < 0
    return np.where(mask, 20, pixels).clip(0, 255).astype(np.uint8), mask


def write_plates(folder, train=6, test=4):
    rng = np.random.default_rng(0)
    files = {f"train/good/{each}.png": plate(rng)[0] for each in range(train)}
    files |= {f"test/good/{each}.png": plate(rng)[0] for each in range(test)}
    for name, middle in DENTS.items() if test else ():
        files[f"test/{name}"], mask = plate(rng, middle)
        files[f"ground_truth/{name.replace('.', '_mask.')}"] = 255 * mask.astype(np.uint8)
    for name, pixels in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name)
    return folder
