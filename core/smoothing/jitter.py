"""Shifted copies of the training pictures, which teach a model that alignment is never exact."""

import numpy as np

from patchlens.core.arrays import Bools, Floats
from patchlens.core.settings import Setting

JITTER = Setting(
    "Jitter",
    "Also train on copies moved this many pixels up, down, left and right. It helps most with a "
    "few pictures of each of many classes, and takes five times the memory.",
    int,
    high=64,
)
MOVES = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))


def with_copies(planes: Floats, distance: int, mask: Bools | None) -> Floats:
    """(5 N, C, H, W): the N pictures, then all of them again for each move.

    The border is repeated, and nothing moves into or out of the mask.
    """
    count, depth, height, width = planes.shape
    places = np.arange(height * width).reshape(height, width)
    copies = np.empty((len(MOVES), count, depth, height, width), planes.dtype)
    for copy, (down, across) in zip(copies, MOVES, strict=True):
        rows = np.clip(np.arange(height) + down * distance, 0, height - 1)
        sources = places[rows][:, np.clip(np.arange(width) + across * distance, 0, width - 1)]
        if mask is not None:
            sources = np.where(mask | np.take(mask, sources), places, sources)
        planes.reshape(count, depth, -1).take(sources, axis=2, out=copy, mode="clip")
    return copies.reshape(-1, depth, height, width)
