"""A painted mask, kept as rows of text so that it is small, comparable and readable in a file."""

import numpy as np

from patchlens.core.arrays import Bools, Shape, resized_mask
from patchlens.core.errors import InputError

PAINTED, CLEAR = "#", "."


def mask_to_rows(mask: Bools) -> tuple[str, ...]:
    if not mask.any():
        return ()
    return tuple("".join(row) for row in np.where(mask, PAINTED, CLEAR))


def mask_from_rows(rows: tuple[str, ...], shape: Shape) -> Bools | None:
    """The mask at `shape`. At another size, each pixel that touches the paint is painted."""
    if not rows:
        return None
    if not rows[0] or any(len(row) != len(rows[0]) or row.strip(PAINTED + CLEAR) for row in rows):
        raise InputError(f"The mask must be rows of one length, made of {PAINTED} and {CLEAR}.")
    return resized_mask(np.array([list(row) for row in rows]) == PAINTED, shape)


def stroked(mask: Bools, start: tuple[float, float], end: tuple[float, float], width: int) -> Bools:
    """`mask` after a square brush has moved in a straight line between two (row, col) points."""
    painted = mask.copy()
    steps = int(np.abs(np.subtract(end, start)).max()) + 2
    corners = np.floor(np.linspace(start, end, steps) - (width - 1) / 2).astype(int)
    for top, left in corners:
        painted[max(top, 0) : max(top + width, 0), max(left, 0) : max(left + width, 0)] = True
    return painted
