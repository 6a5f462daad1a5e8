"""Each square of a picture takes its best match among the squares of the prototypes."""

from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.progress import checkpoint


class Matches(NamedTuple):
    """All are (N, h, w)."""

    distances: Floats  # squared
    prototypes: Ints
    rows: Ints  # of the matching square in its prototype
    columns: Ints


def best_matches(squares: Floats, templates: Floats, seen: Bools, max_shift: int | None) -> Matches:
    """The nearest template to each square, at most `max_shift` rows and columns away.

    squares : (N, h, w, C)
    templates : (prototypes, h, w, C)
    seen : (h, w), false at the squares that nothing may match
    """
    count, height, width, channels = squares.shape
    reach = max(height, width) if max_shift is None else max_shift
    # Row by row, so that the templates within reach of a row of squares lie together.
    by_row = np.ascontiguousarray(templates.swapaxes(0, 1), np.float32)
    halves = np.vecdot(by_row, by_row) / 2 + np.where(seen, 0, np.inf).astype(np.float32)[:, None]
    apart = abs(np.subtract.outer(np.arange(width), np.arange(width)))
    too_far = np.where(apart > reach, np.inf, 0).astype(np.float32)[:, None, None]
    best = np.empty((3, count, height, width), np.intp)
    for row in range(height):
        checkpoint()
        near = slice(max(row - reach, 0), row + reach + 1)
        products = np.dot(
            squares[:, row].reshape(-1, channels), by_row[near].reshape(-1, channels).T
        )
        products = products.reshape(count, width, *halves[near].shape)
        products -= halves[near] + too_far
        found = products.reshape(count, width, -1).argmax(axis=2)
        best[:, :, row] = np.unravel_index(found, halves[near].shape)
        best[0, :, row] += near.start
    rows, prototypes, columns = best
    # The products above lose the digits of a close match, so its distance is taken afresh.
    differences = squares - by_row[rows, prototypes, columns]
    return Matches(np.vecdot(differences, differences), prototypes, rows, columns)
