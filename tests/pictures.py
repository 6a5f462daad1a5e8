"""Small generated sets that tests share."""

import numpy as np
from PIL import Image


def patterned(classes=2, each=12, shape=(16, 12), noise=0.1, seed=0):
    """(images, labels): each class is a blocky pattern of its own, under noise."""
    rng = np.random.default_rng(seed)
    coarse = rng.uniform(0.2, 0.8, (classes, -(-shape[0] // 2), -(-shape[1] // 2)))
    patterns = coarse.repeat(2, axis=1).repeat(2, axis=2)[:, : shape[0], : shape[1]]
    images = patterns.repeat(each, axis=0) + rng.normal(0, noise, (classes * each, *shape))
    labels = np.repeat([f"class {code:02}" for code in range(classes)], each)
    return images.clip(0, 1).astype(np.float32), labels


def write_folder(folder, images, labels):
    """Save pictures as PNG files, in a folder per class."""
    for row, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray((image * 255).round().astype(np.uint8)).save(folder / label / f"{row}.png")
    return folder


def scattered(count, seed):
    """A ring or a cross, anywhere on noise. Also gives each one's corner."""
    rng = np.random.default_rng(seed)
    marks = np.zeros((2, 6, 6))
    marks[0, [0, -1]] = marks[0, :, [0, -1]] = marks[1, 2:4] = marks[1, :, 2:4] = 0.7
    images, labels = 0.3 * rng.random((count, 20, 24)), np.arange(count) % 2
    corners = rng.integers(0, (15, 19), (count, 2))
    for image, label, (row, col) in zip(images, labels, corners, strict=True):
        image[row : row + 6, col : col + 6] += marks[label]
    return images.astype(np.float32), labels, corners


def detail(batch, shape):
    """The same pictures read from their source at `shape`."""
    return np.array([batch.original(row, shape) for row in range(len(batch))])
