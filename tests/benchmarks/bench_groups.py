"""Finding groups: its time and growth, and how many planted copies it finds."""

import numpy as np
from PIL import Image, ImageEnhance

from patchlens.core.data.dataset import Dataset
from tests.benchmarks.bench_growth import rows
from tests.benchmarks.bench_wide import Case, generated
from tests.benchmarks.timing import Row, best_time

PHOTOS, COPIES = 60, 3
UNALIGNED = "cifar10", "neu_steel", "wbc_types", "elpv_solar", "deeppcb_defects"


def run(data):
    for name in "inria", "gtsrb":
        with np.load(data / "sets" / f"{name}.npz") as arrays:
            yield Row(f"{name}, no names", grouped(arrays["images"], arrays["labels"])[0])
    images, labels = generated(Case(45_000, (36, 18), 2))
    yield from rows("groups", lambda *part: Dataset.of(*part).groups, images, labels)
    for name in UNALIGNED:
        with np.load(data / "sets" / f"{name}.npz") as arrays:
            images, labels = arrays["images"], arrays["labels"]
        rng = np.random.default_rng(0)
        originals = rng.permutation(len(images))[:PHOTOS].repeat(COPIES)
        copies = [moved(rng, Image.fromarray(images[row])) for row in originals]
        order = rng.permutation(len(images) + len(copies))
        shuffled = np.concatenate([images, copies])[order], np.r_[labels, labels[originals]][order]
        groups = grouped(*shuffled)[1][np.argsort(order)]
        found = np.mean(groups[len(images) :] == groups[originals])
        yield Row(f"{name}: copies that join their original", 100 * found, unit="%")


def grouped(images, labels):
    """Seconds, and the groups."""
    data = Dataset.of(images, labels)
    return best_time(lambda: data.groups, 1)


def moved(rng, image):
    """Turned, shifted or cropped, and then perhaps mirrored, and lit differently."""
    left, top, right, bottom = rng.uniform(0, 0.1, 4) * image.width
    box = left, top, image.width - right, image.height - bottom
    image = [
        image.rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR),
        image.rotate(0, translate=(round(left), -round(top))),
        image.resize(image.size, box=box),
    ][rng.integers(3)]
    if rng.random() < 0.5:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return np.array(ImageEnhance.Brightness(image).enhance(rng.uniform(0.7, 1.35)))
