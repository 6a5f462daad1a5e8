"""The values that γ takes."""

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.errors import InputError
from patchlens.core.settings import Setting, words

LARGEST = 1e6
GAMMA = Setting(
    "Smoothing γ",
    "How strongly neighbouring weights are drawn together. 0 is the ordinary SVM.",
    float,
    high=LARGEST,
    words=words("auto"),
)

# 62 steps do not divide into five decades, so the two in most use get one more.
_POWERS = np.interp(np.arange(63), [0, 12, 24, 37, 50, 62], [-2, -1, 0, 1, 2, 3])
STOPS: tuple[float, ...] = (0.0, *(float(f"{10**power:.3g}") for power in _POWERS))


def as_gammas(gammas: ArrayLike) -> list[float]:
    values = np.ravel(gammas)
    if values.dtype.kind not in "uif" or not np.all((values >= 0) & (values <= LARGEST)):
        raise InputError(f"Each of gammas must be a number from 0 to {LARGEST:.10g}.")
    return [float(value) for value in values]
