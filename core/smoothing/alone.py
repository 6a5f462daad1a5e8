"""A first try at one small SVM, where a step takes less time than a batch's bookkeeping.

The steps are those of `solver.py` without its safeguards, so the caller checks the outcome.
"""

from dataclasses import replace

import numpy as np

from patchlens.core.arrays import Bools, Floats
from patchlens.core.smoothing.duals import Duals
from patchlens.core.smoothing.newton import LEAST_RIDGE

STEPS = 25
COLD_RIDGE, WARM_RIDGE = 0.3, 0.03
FADING = 0.5


def try_alone(matrix: Floats, now: Duals, free: Bools, noise: float) -> Duals:
    """`now`, a batch of one, nearer its optimum. matrix : (N, N); free : (1, N), a guess"""
    count = len(matrix)
    # The offset is one more unknown, always free, whose equation is Σα = 0.
    system = np.ones((count + 1, count + 1))
    system[:-1, :-1], system[-1, -1] = matrix, 0
    wanted, low, high, unknowns = np.zeros((4, count + 1))
    wanted[:-1], low[:-1], high[:-1] = now.signs[0] * (1 + noise), now.low[0], now.high[0]
    low[-1], high[-1] = -np.inf, np.inf
    unknowns[:-1], free = now.alpha[0], np.append(free, True)
    first = WARM_RIDGE if unknowns.any() else COLD_RIDGE
    ridge, least = first, noise / 100 + LEAST_RIDGE * float(matrix.diagonal().max())
    for step in range(1, STEPS):
        [rows] = free.nonzero()
        if len(rows) == 1:
            break
        lines = system.take(rows, axis=0)
        block = lines.take(rows, axis=1)
        block.ravel()[: -1 : len(rows) + 1] += ridge
        unknowns[rows] += np.linalg.solve(block, wanted[rows] - lines @ unknowns)
        # The slightest push tells which way a picture at its bound wants to go.
        pushed = np.where(free, unknowns, unknowns + 1e-6 * (wanted - system @ unknowns))
        unknowns = np.minimum(np.maximum(unknowns, low), high)
        free, before = (low < pushed) & (pushed < high), free
        settled = free.tobytes() == before.tobytes()
        if settled and ridge <= max(least, noise):
            break
        ridge = least if settled else least + first * FADING**step
    fitted = system[None, :-1, :-1] @ unknowns[:-1]
    return replace(now, alpha=unknowns[None, :-1], fitted=fitted, offset=unknowns[None, -1:])
