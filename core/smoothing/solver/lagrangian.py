"""An augmented Lagrangian on the primal: a slow method for SVMs that cannot cycle.

With multipliers `λ` and a penalty `σ`, the hinge becomes a smooth function whose slope is
`clip(λ + σ · residual)`. Newton steps with a line search minimise it; then `λ` takes that slope,
and `σ` grows.
"""

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.smoothing.solver.duals import Duals
from patchlens.core.smoothing.solver.kernels import Kernel
from patchlens.core.smoothing.solver.newton import newton_step

STEPS = 400  # hard problems take 50 to 150; after that, only rounding keeps the gap open
GROWTH = 4  # of σ. Faster growth costs more Newton steps than it saves updates of λ.
HALVINGS = 40  # gives a step length that is exact to 12 digits


def descend(kernel: Kernel, duals: Duals, tolerance: float) -> None:
    """Work on the unsolved problems of `duals`, and store the progress of each."""
    now = duals.unsolved()
    multipliers = np.zeros(now.alpha.shape)
    box = now.largest_box()
    # A larger σ than `steepest` would magnify the rounding of the residual into the slope.
    sigma, steepest = np.minimum(box, 10) / 2, np.maximum(box, 1) / tolerance**0.75
    for _ in range(STEPS):
        unclipped = multipliers + sigma * now.residual(tolerance)
        jump = now.clip(unclipped) - now.alpha
        moved = kernel.times(now.problems, jump)
        total = -now.clip(unclipped).sum(axis=1, keepdims=True)
        step, shift = newton_step(
            kernel, now.problems, now.inside(unclipped), -moved, total, 1 / sigma
        )
        step, moved = jump + step, moved + kernel.times(now.problems, step)
        length = _line_search(now, unclipped, sigma, step, moved, shift)
        now.alpha, now.offset = now.alpha + length * step, now.offset + length * shift
        now.fitted = kernel.times(now.problems, now.alpha)
        now.solved = now.optimal(tolerance)
        duals.store(now)
        if now.solved.all():
            return

        slope = now.clip(multipliers + sigma * now.residual(tolerance))
        error, progress, size = np.abs([slope - now.alpha, slope - multipliers, slope]).sum(axis=2)
        settled = error + np.abs(slope.sum(axis=1)) <= progress / 2 + tolerance * size
        multipliers[settled] = slope[settled]
        sigma[settled] = np.minimum(GROWTH * sigma, steepest)[settled]
        going = ~now.solved
        now, multipliers = now[going], multipliers[going]
        sigma, steepest = sigma[going], steepest[going]


def _line_search(
    now: Duals, unclipped: Floats, sigma: Floats, step: Floats, moved: Floats, shift: Floats
) -> Floats:
    """(problems, 1): how much of a step to take, by bisection on the rising slope along it."""
    change = moved + shift
    base, curvature = np.vecdot(now.alpha, moved), np.vecdot(step, moved)

    def slope(length: Floats) -> Floats:
        pull = now.clip(unclipped - sigma * length[:, None] * change)
        return base + length * curvature - np.vecdot(pull, change)

    short, long = np.zeros(len(step)), np.ones(len(step))
    length, enough = long, -0.01 * slope(short)
    for _ in range(HALVINGS):
        rise = slope(length)
        found = (np.abs(rise) <= enough) | ((length == 1) & (rise <= 0)) | (enough <= 0)
        if found.all():
            break
        short, long = np.where(rise < 0, length, short), np.where(rise < 0, long, length)
        length = np.where(found, length, (short + long) / 2)
    return length[:, None]
