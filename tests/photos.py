"""A folder of small photos in which the place of a thing is known."""

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from scipy import ndimage

from patchlens.core.prepare.box import Box

BLANK = "b/9.png"


def write_photos(folder, each=3, has_blank=True):
    """The true box by name. Classes a and b have a thing each, and one photo of b shows nothing."""
    rng, boxes = np.random.default_rng(0), {}
    for label in "ab":
        (folder / label).mkdir(parents=True)
        thing = ndimage.gaussian_filter(
            (rng.random((6, 5)) > 0.5).repeat(6, 0).repeat(6, 1) * 200.0, 1
        )
        for number in range(each):
            photo = rng.normal(100, 2, (72, 84))
            x, y = rng.integers(8, 44), rng.integers(6, 28)
            photo[y : y + 36, x : x + 30] = thing + 20
            Image.fromarray(photo.astype(np.uint8)).save(folder / label / f"{number}.png")
            boxes[f"{label}/{number}.png"] = Box(float(x), float(y), 30.0, 36.0)
    if has_blank:
        Image.fromarray(rng.normal(100, 2, (72, 84)).astype(np.uint8)).save(folder / BLANK)
    return boxes


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def tag(file):
    """Change a PNG file's metadata, and none of its pixels."""
    info = PngInfo()
    info.add_text("Rating", "5")
    Image.open(file).copy().save(file, pnginfo=info)
