"""The values that γ takes, and how validation chooses one."""

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Ints
from patchlens.core.base.metrics import balanced_weights, soft_errors
from patchlens.core.errors import InputError
from patchlens.core.settings import Setting, words
from patchlens.core.smoothing.validation import Validation

LARGEST = 1e6
GAMMA = Setting(
    "Smoothing γ",
    "How strongly neighbouring weights are drawn together. 0 is the ordinary SVM.",
    float,
    high=LARGEST,
    words=words("auto"),
)

# The slider's stops. Three decades have 12 steps each, and the two most used have 13.
_POWERS = np.interp(np.arange(63), [0, 12, 24, 37, 50, 62], [-2, -1, 0, 1, 2, 3])
STOPS: tuple[float, ...] = (0.0, *(float(f"{10**power:.3g}") for power in _POWERS))
# Half decades: the error changes little within one.
CANDIDATES = (0.0, 0.1, 0.316, 1.0, 3.16, 10.0, 31.6, 100.0)
USUAL_GAMMA = 1.0


def as_gammas(gammas: ArrayLike) -> list[float]:
    values = np.ravel(gammas)
    if values.dtype.kind not in "uif" or not np.all((values >= 0) & (values <= LARGEST)):
        raise InputError(f"Each of gammas must be a number from 0 to {LARGEST:.10g}.")
    return [float(value) for value in values]


def best_gamma(validation: Validation, codes: Ints) -> float:
    """The usual γ, unless another of CANDIDATES beats it by more than one standard error."""
    if not validation.tested.any():
        return USUAL_GAMMA
    codes = codes[validation.tested]
    weights = balanced_weights(codes)
    losses = np.array([soft_errors(each[validation.tested], codes) for each in validation.scores])
    gains = losses[CANDIDATES.index(USUAL_GAMMA)] - losses
    gain = gains @ weights
    standard_error = np.sqrt((gains - gain[:, None]) ** 2 @ weights**2)
    best = np.argmax(gain - standard_error)
    return CANDIDATES[best] if gain[best] > standard_error[best] else USUAL_GAMMA
