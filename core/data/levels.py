"""Bring numbers without a natural range to 0..1, in the same way for a whole set."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats, batches
from patchlens.core.errors import InputError

USUAL_WHITES = (1, 255, 65535)


class Levels(NamedTuple):
    """The stored values that become 0 and 1."""

    black: float
    white: float

    @classmethod
    def covering(cls, low: float, high: float) -> "Levels":
        """A usual range where one fits, so that later pictures of the kind are scaled alike."""
        if -1 <= low < -0.5 and high <= 1:
            return cls(-1, 1)
        if low < 0:
            return cls(low, max(high, 0))
        fitting = (white for white in USUAL_WHITES if white / 100 < high <= white)
        return cls(0, next(fitting, high or 1))

    def apply(self, values: NDArray[Any]) -> Floats:
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise InputError("holds NaN or infinity")
        # Halved, so that the widest range of doubles does not overflow.
        halves = np.multiply(values, 0.5, dtype=np.float64) - self.black / 2
        return (halves / (self.white / 2 - self.black / 2 or 1)).astype(np.float32)


def extremes(values: NDArray[Any]) -> tuple[float, float]:
    """The lowest and highest finite value, with 0 between them."""
    low = high = 0.0
    for rows in batches(len(values), max(1, values[:1].size)):
        part = values[rows]
        finite = part[np.isfinite(part)] if part.dtype.kind == "f" else part
        low, high = min(low, float(finite.min(initial=0))), max(high, float(finite.max(initial=0)))
    return low, high
