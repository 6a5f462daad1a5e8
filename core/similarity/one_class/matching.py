"""Each square of a picture takes its best match among the squares of the prototypes."""

from typing import NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.progress import checkpoint

EXCLUDED = 1e30  # is taken off the merit of a template that must not match


class Matches(NamedTuple):
    """All are (N, h, w)."""

    distances: Floats  # squared
    prototypes: Ints
    rows: Ints  # of the matching square in its prototype
    columns: Ints


def best_matches(
    squares: Floats, templates: Floats, seen: Bools, max_shift: int | None, searched: int
) -> Matches:
    """The nearest template to each square, at most `max_shift` rows and columns away.

    squares : (N, h, w, C)
    templates : (prototypes, h, w, C)
    seen : (h, w), false at the squares that nothing may match
    searched : so many leading channels choose the match, and all of them give its distance
    """
    count, height, width, _ = squares.shape
    reach = max(height, width) if max_shift is None else max_shift
    # Row by row, so that the templates within reach of a row of squares lie together.
    by_row = templates[..., :searched].swapaxes(0, 1).astype(np.float32, order="C")
    # The nearest template t to x has the largest x·t − t·t / 2, which one more channel gives.
    halves = np.vecdot(by_row, by_row) / 2 + np.where(seen, 0, EXCLUDED)[:, None]
    by_row = np.concatenate([by_row, halves[..., None]], axis=3, dtype=np.float32)
    minus_ones = np.full((count, height, width, 1), -1, np.float32)
    asked = np.concatenate([squares[..., :searched], minus_ones], axis=3, dtype=np.float32)
    apart = abs(np.subtract.outer(np.arange(width), np.arange(width)))
    too_far = np.where(apart > reach, EXCLUDED, 0).astype(np.float32)[:, None, None]
    best = np.empty((3, count, height, width), np.intp)
    for row in range(height):
        checkpoint()
        first = max(row - reach, 0)
        near = by_row[first : row + reach + 1]
        products = np.dot(
            asked[:, row].reshape(count * width, -1), near.reshape(-1, near.shape[3]).T
        )
        products = products.reshape(count, width, *near.shape[:3])
        if too_far.any():
            products -= too_far
        found = products.reshape(count, width, -1).argmax(axis=2)
        best[:, :, row] = np.unravel_index(found, near.shape[:3])
        best[0, :, row] += first
    rows, prototypes, columns = best
    differences = squares - templates[prototypes, rows, columns].astype(np.float32)
    return Matches(np.vecdot(differences, differences), prototypes, rows, columns)
