"""What a solve hands to the estimator."""

from typing import NamedTuple

from patchlens.core.arrays import Floats


class Rule(NamedTuple):
    """A picture's scores are `coef · (channels − mean) + offset`."""

    gamma: float
    coef: Floats  # (outputs, C, H, W)
    mean: Floats  # (C, H, W)
    offset: Floats  # (outputs,)
    alpha: Floats  # (outputs, N), or N for each of the shifted copies too
    converged: bool
