"""Which side of each SVM a picture belongs on, and what it costs inside the margin."""

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.smoothing.penalty import Smoother

# The default C / 2, times the total variance of the whitened pictures. Separable classes get a hard
# margin with it, and where classes overlap, single outliers do not decide the boundary.
DEFAULT_BOX = 10.0


class Costs:
    """The signs and costs for each output and each set of training pictures.

    members : (sets, N), the pictures that each set trains on, some of every class
    unit : what the pictures were divided by
    """

    def __init__(self, codes: Ints, members: Bools, C: float | None, unit: float = 1.0) -> None:
        self._cost = None if C is None else C / 2 * unit**2
        self.classes = np.arange(codes.max() + 1)[:, None] == codes
        own = self.classes[1:] if len(self.classes) == 2 else self.classes
        self.outputs = len(own)
        self.signs = np.tile(np.where(own, 1.0, -1.0), (len(members), 1))  # (sets × outputs, N)
        equal = members[:, None].repeat(len(own), axis=1)
        self._weights = _balanced(members, self.classes, own) if C is None else equal

    def boxes(self, variances: Floats) -> Floats:
        """(gammas × sets × outputs, N): how large α may grow, from the (gammas, sets) `variances`.

        The kernel of each γ is to be divided by its largest variance.
        """
        scales = variances.max(axis=1, keepdims=True)
        sizes = scales * (DEFAULT_BOX / variances if self._cost is None else self._cost)
        return (sizes[:, :, None, None] * self._weights).reshape(-1, self.signs.shape[1])


def total_variances(by_frequency: Floats, smoothers: list[Smoother]) -> Floats:
    """(gammas, sets): the total variance of the whitened pictures, from (sets, H·W).

    Smoothing never shrinks the constant component, which would dominate the total at a large γ.
    It only sets a floor, for pictures that differ in nothing else.
    """
    gains = np.array([smooth.gains.ravel()[1:] for smooth in smoothers])
    variances = np.maximum(gains @ by_frequency[:, 1:].T, 1e-4 * by_frequency[:, 0])
    return np.maximum(variances, 1e-6 * variances.max(axis=1, keepdims=True) + 1e-100)


def _balanced(members: Bools, classes: Bools, own: Bools) -> Floats:
    """(sets, outputs, N): weights of mean 1, half for an output's class and half for the others."""
    counts = members.astype(float) @ classes.T
    weights = members * members.sum(axis=1, keepdims=True) / (2 * counts @ classes)
    return weights[:, None] * np.where(own, 1, 1 / (len(classes) - 1))
