"""Synthetic defects: scratches, stains and pasted patches, drawn on a copy of a good picture.

They show which ways of differing look like damage, before any real defect has been seen.
"""

import numpy as np

from patchlens.core.arrays import Floats, Shape

EACH_KIND = 3  # defects in a picture
# Sizes are in squares of a grid with this many along the side.
SIDE = 30


def damaged(picture: Floats, seen_range: tuple[float, float], seed: int) -> Floats:
    """A copy of an (H, W) or (H, W, 3) picture. A seed gives the same defects at any size.

    seen_range : the values that dark and bright defects tend towards
    """
    rng, (dark, bright) = np.random.default_rng(seed), seen_range
    source = np.atleast_3d(picture)
    result, shape = source.astype(np.float32), (source.shape[0], source.shape[1])
    for _ in range(EACH_KIND):
        scratch = _stroke(shape, rng, rng.uniform(2, 6), rng.uniform(0.04, 0.15), bend=0.25)
        stain, patch = (_stroke(shape, rng, 1.5, rng.uniform(0.2, 1), bend=1) for _ in range(2))
        for cover in scratch, stain:
            # The end of the range that shows against the picture there.
            is_light = np.sum(cover * (source - (dark + bright) / 2)) > 0
            result += cover * rng.uniform(0.25, 0.8) * ((dark if is_light else bright) - result)
        offset = (rng.uniform(0.05, 0.5, 2) * shape).astype(int)
        result += patch * (np.roll(source, offset, (0, 1)) - result)
    return result.reshape(picture.shape)


def _stroke(
    shape: Shape, rng: np.random.Generator, length: float, radius: float, bend: float
) -> Floats:
    """(H, W, 1): how far a round brush covers each pixel, along a random walk.

    length, radius : in squares
    bend : the standard deviation of each step's turn, in radians
    """
    steps, square = 16, (shape[0] * shape[1]) ** 0.5 / SIDE
    angles = rng.uniform(0, 2 * np.pi) + rng.normal(0, bend, steps).cumsum()
    angles = angles.repeat(8)  # so that the brush leaves no gaps
    path = np.stack([np.sin(angles), np.cos(angles)], axis=1).cumsum(axis=0)
    path = (path - path.mean(axis=0)) * length * square / len(angles)
    path += rng.uniform(0.1, 0.9, 2) * shape
    reach = radius * square + 0.5
    top, left = (path.min(axis=0) - reach).clip(0).astype(int)
    bottom, right = np.minimum(path.max(axis=0) + reach + 1, shape).astype(int)
    rows, columns = np.ogrid[top:bottom, left:right]
    distances = np.hypot(rows[..., None] - path[:, 0], columns[..., None] - path[:, 1]).min(axis=2)
    cover = np.zeros((*shape, 1), np.float32)
    cover[top:bottom, left:right, 0] = (reach - distances).clip(0, 1)
    return cover
