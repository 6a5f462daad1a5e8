"""The rectangle features of Viola and Jones. A feature is (kind, row, col, height, width)."""

import numpy as np

from patchlens.core.arrays import Floats, Ints, Shape, batches
from patchlens.core.errors import InputError

# The sign of each of the equal cells that a feature is cut into.
KINDS = ([[-1, 1]], [[-1], [1]], [[-1, 1, -1]], [[-1, 1], [1, -1]])
CELLS = np.array([np.shape(signs) for signs in KINDS])


def _corners(signs: list[list[int]]) -> Ints:
    """(3, 9): the row, column and weight of the cells' corners in the integral picture."""
    weights = np.diff(np.diff(np.pad(signs, 1), axis=0), axis=1)
    table = np.vstack([np.indices(weights.shape).reshape(2, -1), weights.ravel()])
    return np.pad(table, ((0, 0), (0, 9 - weights.size)))


CORNERS = np.array([_corners(signs) for signs in KINDS])


def draw_features(shape: Shape, count: int, rng: np.random.Generator) -> Ints:
    """(count, 5): features of random kind, size and position."""
    fitting = np.flatnonzero((shape >= CELLS).all(axis=1))
    if not len(fitting):
        raise InputError("Rectangle features need more than one pixel. Load larger pictures.")
    kinds = rng.choice(fitting, count)
    sizes = CELLS[kinds] * rng.integers(1, shape // CELLS[kinds], endpoint=True)
    return np.column_stack([kinds, rng.integers(0, shape - sizes, endpoint=True), sizes])


def feature_values(grey: Floats, features: Ints) -> Floats:
    """(features, N): the signed sums of pixels, for one batch of pictures (N, H, W)."""
    count, height, width = grey.shape
    integral = np.zeros((height + 1, width + 1, count))
    integral[1:, 1:] = grey.transpose(1, 2, 0)
    for lines in (integral, integral.swapaxes(0, 1)):
        for line in range(1, len(lines)):  # several times faster than cumsum on an outer axis
            lines[line] += lines[line - 1]
    kinds = features[:, 0]
    cells = features[:, 3:] // CELLS[kinds]
    corners = features[:, 1:3, None] + cells[:, :, None] * CORNERS[kinds, :2]
    weights = CORNERS[kinds, 2:].astype(np.float64)
    values = np.empty((len(features), count))
    for part in batches(len(features), 100 * count):
        values[part] = (weights[part] @ integral[corners[part, 0], corners[part, 1]])[:, 0]
    return values


def feature_operations(features: Ints, shape: Shape) -> int:
    """Two additions a pixel for the integral picture, and one operation for each corner."""
    return 2 * shape[0] * shape[1] + int(np.count_nonzero(CORNERS[features[:, 0], 2]))
