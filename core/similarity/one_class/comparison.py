"""One part, compared square by square with the good prototypes."""

from dataclasses import dataclass

import numpy as np

from patchlens.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Comparison:
    """Arrays are (h, w), with a value for each square of the part.

    score : as `decision_function` gives it
    heat : 0 for a perfect match or a square that is painted out, and above 1 at a likely defect
    prototypes, rows, columns : the square that matches best, and the prototype that it is in
    """

    score: float
    heat: Floats
    prototypes: Ints
    rows: Ints
    columns: Ints

    def peak(self, size: tuple[float, float]) -> tuple[float, float]:
        """The y and x of the hottest square's middle, in a picture of this height and width."""
        square = np.unravel_index(self.heat.argmax(), self.heat.shape)
        y, x = ((np.add(square, 0.5) / self.heat.shape) * size).tolist()
        return y, x
