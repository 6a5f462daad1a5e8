"""An active-set method for a batch of SVMs.

Once it is known which pictures lie on the margin, the solution is one linear system. So guess that
set, solve, let go of the pictures whose α left its box, take in those on the wrong side of the
margin, and repeat. A ridge on the step keeps a poor guess from running wild, and fades as the set
settles. This is quick but may cycle on degenerate data, which goes to a slower method that cannot.
"""

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.smoothing.duals import Duals
from patchlens.core.smoothing.kernels import Kernel
from patchlens.core.smoothing.lagrangian import descend
from patchlens.core.smoothing.newton import newton_step

WARM_STEPS = 15
COLD_STEPS = 50
FIRST_GUESSES = 32
WARM_RIDGE = 0.0
COLD_RIDGE = 1.0
PACE = 1.0
REL = 0.5
GROWTH = 1.0


def solve(kernel: Kernel, signs: Floats, box: Floats, start: Floats | None, noise: float) -> Duals:
    """signs, box, start : (problems, N); `start` is a guess at `gα`, if there is one
    noise : the error in a score that rounding may cause
    """
    duals = Duals.of(signs, box)
    if start is not None:
        now = duals[~duals.solved]
        now.alpha = signs * start
        _pivot(kernel, duals, now, now.inside(now.alpha), WARM_RIDGE, WARM_STEPS, noise)
    if not duals.solved.all():
        now = duals[~duals.solved]
        _pivot(kernel, duals, now, _first_guess(now), COLD_RIDGE, COLD_STEPS, noise)
    if not duals.solved.all():
        descend(kernel, duals, noise)
    duals.centre_offsets(noise)
    return duals


def _pivot(
    kernel: Kernel, duals: Duals, now: Duals, free: Bools, damping: float, steps: int, noise: float
) -> None:
    """Improve `now`, and store into `duals` what gets solved."""
    ridge = damping * np.maximum(1, 3 / (now.high - now.low).max(axis=1, keepdims=True))
    clipped = now.clip(now.alpha)
    now.fitted = kernel.times(now.problems, clipped, free)
    for _ in range(steps):
        ridge = np.maximum(ridge, noise / 1000)
        total = -clipped.sum(axis=1, keepdims=True)
        step, shift = newton_step(kernel, now.problems, free, now.residual(noise), total, ridge)
        now.alpha, now.offset = clipped + step, now.offset + shift
        now.fitted = kernel.times(now.problems, now.alpha)
        now.solved = now.optimal(noise)
        if now.solved.any():
            duals.store(now[now.solved])
            if now.solved.all():
                return
            now, free, ridge = now[~now.solved], free[~now.solved], ridge[~now.solved]

        clipped, residual = now.clip(now.alpha), now.residual(noise)
        size = free.sum(axis=1, keepdims=True)
        movable = ~free & np.where(residual > 0, clipped < now.high, clipped > now.low)
        entering = _strongest(
            np.abs(residual) * movable, 16 + (GROWTH * size[:, 0]).astype(int), noise
        )
        overshoot = now.signs * (now.alpha - clipped)
        unrest = ((entering | (overshoot > 0)) + REL * (overshoot < 0)).sum(axis=1, keepdims=True)
        ridge *= np.minimum(np.sqrt((unrest + 0.001) / (PACE * (size + 1))), 2)
        free = now.inside(now.alpha) | entering
        now.fitted += kernel.times(now.problems, clipped - now.alpha, free)


def _first_guess(now: Duals) -> Bools:
    """Some pictures from each side, evenly spaced, are taken to be on the margin."""
    chosen = np.zeros(now.signs.shape, bool)
    for side in (now.low < 0, now.high > 0):
        rank = side.cumsum(axis=1)
        chosen |= side & (rank * FIRST_GUESSES % rank[:, -1:] < FIRST_GUESSES)
    return chosen


def _strongest(pull: Floats, counts: Ints, least: float) -> Bools:
    """In each row, the largest values over `least`, about `counts` of them at most."""
    chosen = pull > least
    crowded = np.flatnonzero(chosen.sum(axis=1) > counts)
    if len(crowded):
        cut = np.sort(pull[crowded], axis=1)[np.arange(len(crowded)), -counts[crowded]]
        chosen[crowded] = pull[crowded] >= cut[:, None]
    return chosen
