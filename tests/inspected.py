"""Folders of plates, some of them with a spot at a known place."""

import numpy as np
from PIL import Image

from tests.core.similarity.test_one_class import parts, spotted

SCALE = 3  # so that the files hold more than the working size


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = (picture.clip(0, 1) * 255).round().astype(np.uint8)
    Image.fromarray(pixels.repeat(SCALE, axis=0).repeat(SCALE, axis=1)).save(path)


def write_good(folder, count, seed=0):
    for row, picture in enumerate(parts(count, seed)):
        save(picture, folder / f"plate{seed}{row:03}.png")
    return folder


def write_spotted(folder, count, seed=1, masks=None, change=-0.35):
    """Gives each file's name with its spot's x and y."""
    pictures, places = spotted(count, seed, change)
    for row, (picture, (y, x)) in enumerate(zip(pictures, places.astype(int), strict=True)):
        save(picture, folder / f"{row}.png")
        if masks:
            mask = np.zeros(picture.shape)
            mask[y - 1 : y + 2, x - 1 : x + 2] = 1
            save(mask, masks / f"{row}_mask.png")
    return {f"{row}.png": SCALE * place[::-1] for row, place in enumerate(places)}


def write_mvtec(folder):
    write_good(folder / "train/good", 8)
    write_good(folder / "test/good", 6, seed=5)
    write_spotted(folder / "test/dent", 3, masks=folder / "ground_truth/dent")
    write_spotted(folder / "test/glint", 3, 2, folder / "ground_truth/glint", change=0.35)
    return folder
