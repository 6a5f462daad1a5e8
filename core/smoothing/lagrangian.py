"""An augmented Lagrangian on the primal: the slow and sure way to solve a batch of SVMs.

With multipliers `λ` and a penalty `σ`, the hinge becomes a smooth function whose slope is
`clip(λ + σ · residual)`. Newton steps with a line search minimise it; then `λ` takes that slope,
and `σ` grows.
"""

import numpy as np

from patchlens.core.arrays import Floats
from patchlens.core.smoothing.duals import Duals
from patchlens.core.smoothing.kernels import Kernel
from patchlens.core.smoothing.newton import newton_step

STEPS = 400
GROWTH = 4
HALVINGS = 40


def descend(kernel: Kernel, duals: Duals, noise: float) -> None:
    """Work on the unsolved problems of `duals`, and store how far each gets."""
    now = duals[~duals.solved]
    multipliers = np.zeros(now.alpha.shape)
    box = (now.high - now.low).max(axis=1, keepdims=True)
    sigma, steepest = np.minimum(box, 10) / 2, np.maximum(box, 1) / noise**0.75
    for _ in range(STEPS):
        wish = multipliers + sigma * now.residual(noise)
        jump = now.clip(wish) - now.alpha
        moved = kernel.times(now.problems, jump)
        total = -now.clip(wish).sum(axis=1, keepdims=True)
        step, shift = newton_step(kernel, now.problems, now.inside(wish), -moved, total, 1 / sigma)
        step, moved = jump + step, moved + kernel.times(now.problems, step)
        length = _line_search(now, wish, sigma, step, moved, shift)
        now.alpha, now.offset = now.alpha + length * step, now.offset + length * shift
        now.fitted = kernel.times(now.problems, now.alpha)
        now.solved = now.optimal(noise)
        duals.store(now)
        if now.solved.all():
            return

        slope = now.clip(multipliers + sigma * now.residual(noise))
        error, progress, size = np.abs([slope - now.alpha, slope - multipliers, slope]).sum(axis=2)
        settled = error + np.abs(slope.sum(axis=1)) <= progress / 2 + noise * size
        multipliers[settled] = slope[settled]
        sigma[settled] = np.minimum(GROWTH * sigma, steepest)[settled]
        going = ~now.solved
        now, multipliers = now[going], multipliers[going]
        sigma, steepest = sigma[going], steepest[going]


def _line_search(
    now: Duals, wish: Floats, sigma: Floats, step: Floats, moved: Floats, shift: Floats
) -> Floats:
    """(problems, 1): how much of a step to take, by bisection on the rising slope along it."""
    change = moved + shift
    base, curvature = np.vecdot(now.alpha, moved), np.vecdot(step, moved)

    def slope(length: Floats) -> Floats:
        pull = now.clip(wish - sigma * length[:, None] * change)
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
