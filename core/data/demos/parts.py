"""Generated pictures of machined flanges, with a flaw in how they were collected.

A faulty flange has a chipped rim. Whoever sorted the training pictures left a chalk mark beside
every faulty one. Among the test pictures the mark falls on both classes alike.
"""

import numpy as np

from patchlens.core.arrays import Bools, Floats, Strings

SIDE = 40
MARK = (1, 1, 7, 7)  # row, column, height and width of the area that the mark stays within
TRAIN_EACH, TEST_EACH = 60, 60


def make_parts() -> tuple[Floats, Strings, Strings]:
    """Images (N, 40, 40), labels and split."""
    rng = np.random.default_rng(0)
    each = TRAIN_EACH + TEST_EACH
    is_faulty = np.repeat([True, False], each)
    is_test = np.tile(np.arange(each) >= TRAIN_EACH, 2)
    is_marked = np.where(is_test, np.arange(2 * each) % 2 == 0, is_faulty)
    images = _flanges(is_faulty, rng)
    row, column, height, width = MARK
    area = images[:, row : row + height, column : column + width]
    area += (0.97 - area) * _crosses(len(images), rng) * is_marked[:, None, None]
    images += 0.025 * rng.standard_normal(images.shape, dtype=np.float32)
    labels, split = np.where(is_faulty, "faulty", "sound"), np.where(is_test, "test", "train")
    return images.clip(0, 1), labels, split


def _flanges(is_faulty: Bools, rng: np.random.Generator) -> Floats:
    def vary(low: float, high: float) -> Floats:
        return rng.uniform(low, high, (len(is_faulty), 1, 1)).astype(np.float32)

    steps = np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2
    y, x = steps[:, None] - vary(-0.7, 0.7), steps - vary(-0.7, 0.7)
    radius, angle = np.hypot(x, y), np.arctan2(y, x)

    def disc(distance: Floats | float, towards: Floats, size: Floats | float) -> Floats:
        return _inside(
            np.hypot(x - distance * np.cos(towards), y - distance * np.sin(towards)), size
        )

    # Turned metal shines in two opposite sectors, and keeps the rings of the tool.
    metal = vary(0.5, 0.62) + 0.13 * np.cos(2 * (angle - vary(0.3, 1.3)))
    metal += 0.025 * np.sin(2.4 * radius + vary(0, 6.3))
    rim = vary(15.7, 16.3)
    bevels = _inside(abs(radius - rim + 0.6), 0.7) + _inside(abs(radius - 7.5), 0.7)
    metal += 0.1 * _inside(radius, 7.5) - 0.2 * bevels * np.cos(angle - np.pi / 4)

    solid = _inside(radius, rim) - _inside(radius, 4.2)
    turn = vary(-0.08, 0.08)
    for bolt in range(6):
        solid *= 1 - disc(11.6, turn + bolt * np.pi / 3, 1.9)
    solid *= 1 - disc(rim, vary(0.42, 0.62), vary(2.0, 3.2)) * is_faulty[:, None, None]

    bench = vary(0.14, 0.24) + vary(-0.003, 0.003) * x + vary(-0.003, 0.003) * y
    bench *= 1 - 0.5 * _inside(np.hypot(x - 1, y - 1) / 2, rim / 2)
    return (bench + (metal - bench) * solid).astype(np.float32)


def _crosses(count: int, rng: np.random.Generator) -> Floats:
    """(count, 7, 7) How much chalk covers each pixel."""
    steps = np.arange(MARK[2]) - (MARK[2] - 1) / 2
    down, along = rng.uniform(-0.25, 0.25, (2, count, 1, 1))
    y, x = steps[:, None] - down, steps - along
    return _inside(np.minimum(abs(x - y), abs(x + y)), 1.1) * _inside(np.hypot(x, y), 3.8)


def _inside(distance: Floats, size: Floats | float) -> Floats:
    """1 within `size` and 0 beyond it, with an edge one pixel wide."""
    return np.clip(size - distance + 0.5, 0, 1)
