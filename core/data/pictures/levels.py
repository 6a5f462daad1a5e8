"""The value range of a set: which stored values become black and white."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats, batches

USUAL_WHITES = (1, 255, 65535)
OUTLIER_SPANS = 10  # a value is an outlier this many times the typical range beyond that range
TYPICAL = 0.9  # the fraction of the pictures whose values make the typical range
SAMPLE = 250  # the number of values that are sampled from each picture
JOINED = 1 << 16  # values
SIGNS = np.array([[-1.0], [1.0]])
FEWEST_TO_COMPARE = 4  # among fewer pictures, none can be called untypical


class Levels(NamedTuple):
    """The stored values that become 0 and 1."""

    black: float
    white: float

    @classmethod
    def covering(cls, low: float, high: float) -> "Levels":
        """A usual range where one fits, so that later pictures of the kind fit it too."""
        if -1 <= low < -0.5 and high <= 1:
            return cls(-1, 1)
        if low < 0:
            return cls(low, max(high, 0))
        fitting = (white for white in USUAL_WHITES if white / 100 < high <= white)
        return cls(0, next(fitting, high or 1))

    def __str__(self) -> str:
        """The exact text for the option `value_range`."""
        return ",".join(repr(float(end)).removesuffix(".0") for end in self)

    def apply(self, values: NDArray[Any]) -> Floats:
        """float32 in 0..1. Values beyond the range are clipped."""
        is_single = 1e-30 < self.white < 1e30 and float(np.float32(self.white)) == self.white
        if values.dtype == np.float32 and self.black == 0 and is_single:
            pixels = values.clip(0, self.white)  # the same result, in a third of the time
            return np.divide(pixels, self.white, out=pixels)
        # Halved, so that the widest range of doubles does not overflow.
        halves = np.multiply(values, 0.5, dtype=np.float64)
        np.clip(halves, self.black / 2, self.white / 2, out=halves)
        halves -= self.black / 2
        halves /= self.white / 2 - self.black / 2 or 1
        return halves.astype(np.float32)


def robust_range(stacks: Iterable[NDArray[Any]]) -> tuple[Levels, bool]:
    """The range of (N, ...) stacks of pictures, and whether it leaves out outliers.

    An outlier may be a hot pixel, or -9999 for "no data". Masked values do not count.
    """
    summaries: list[Floats] = [np.zeros((0, 2, 3))]
    for stack in _joined(stacks):
        summaries += [_summary(stack[rows]) for rows in batches(len(stack), stack[0].size)]
    extreme, inner, bulk = np.concatenate(summaries).T  # each (2, N): downwards and upwards
    if not extreme.size:
        return Levels(0, 1), False
    quantile = TYPICAL if extreme.shape[1] >= FEWEST_TO_COMPARE else 1
    typical = np.quantile(inner, quantile, axis=1, method="lower", keepdims=True)
    with np.errstate(over="ignore"):
        fence = typical + OUTLIER_SPANS * (typical.sum() or np.inf)
    # A picture that lies beyond the fence as a whole is bright, and has no outlier.
    keeps_extreme = (extreme <= fence) | (bulk > fence)
    kept = np.where(keeps_extreme, extreme, np.where(inner <= fence, inner, 0))
    below, above = kept.max(axis=1).tolist()
    return Levels.covering(-below, above), bool((kept < extreme).any())


def _joined(stacks: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """Small stacks of one kind as one, because a summary of many takes hardly longer."""
    for (shape, _), alike in groupby(stacks, lambda stack: (stack.shape, stack.dtype)):
        while run := [np.ma.filled(each, 0) for each in islice(alike, 1 + JOINED // prod(shape))]:
            yield np.concatenate(run) if run[1:] else run[0]


def _summary(stack: NDArray[Any]) -> Floats:
    """(N, 2, 3): how far each picture reaches below and above 0.

    The three numbers are its most extreme value, its second most extreme value and its median.
    """
    values = stack.reshape(len(stack), -1)
    with np.errstate(invalid="ignore"):  # a signalling NaN
        ends = np.array([values.min(axis=1), values.max(axis=1)], float)
        if not np.isfinite(ends).all():
            return _summary(np.where(np.isfinite(values), values, 0))
    extreme = np.maximum(ends * SIGNS, 0)
    sample = np.sort(values[:, :: 1 + values.shape[1] // SAMPLE].astype(float))
    median = sample[:, sample.shape[1] // 2] * SIGNS
    inner = _next_values(sample, extreme)
    # A sample that comes near the extreme shows that it is no outlier.
    if (doubtful := (inner < extreme / 2).any(axis=0)).any():
        exact = _next_values(values[doubtful].astype(float), extreme[:, doubtful])
        # In a picture of two levels, such as a drawing, the extreme is all that there is.
        is_flat = exact <= ends[::-1, doubtful] * SIGNS
        inner[:, doubtful] = np.where(is_flat, extreme[:, doubtful], exact)
    return np.array([extreme, inner, np.where(median < extreme, median, 0)]).T


def _next_values(values: Floats, extreme: Floats) -> Floats:
    """(2, N): how far (N, M) values reach below and above 0 without their (2, N) extremes."""
    sides = values * SIGNS[..., None]
    return np.maximum(np.where(sides < extreme[..., None], sides, 0).max(axis=2), 0)
