"""An active-set method for a batch of SVMs.

Once the free pictures are known, those whose α lies strictly inside its box, the solution is one
linear system. So guess that set, solve, drop the pictures whose α left its box, add those on the
wrong side of the margin, and repeat. This is quick but may cycle on degenerate data, which then
goes to a slower method that cannot.
"""

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.smoothing.solver.duals import Duals, score_tolerance
from patchlens.core.smoothing.solver.kernels import Kernel, LazyKernel
from patchlens.core.smoothing.solver.lagrangian import descend
from patchlens.core.smoothing.solver.newton import newton_step

# A warm start usually takes 1 to 5 steps and a cold one 10 to 30. Far more indicate a cycle.
WARM_STEPS, COLD_STEPS = 20, 50
# The first ridge, for a kernel whose diagonal is about 1. A start from low frequencies is already
# close to the solution, and needs less.
COLD_RIDGE, COARSE_RIDGE = 0.1, 0.015
# A step may enlarge the free set by three quarters, plus this many. Larger steps overshoot.
ADDED = 16

# A coarse start saves time only for pictures with more values than this.
COARSE_FROM = 2000
COARSE_TOLERANCE = 1e-2  # about the error of the coarse kernel itself


def solve(kernel: Kernel, signs: Floats, box: Floats, start: Floats | None, double: bool) -> Duals:
    """Solve within a limited number of steps. `solved` says which problems converged.

    signs, box : (problems, N)
    start : (problems, N), the `Duals.state` of similar problems, if there is one
    double : whether the kernel has double precision, without which the slow method is not tried
    """
    duals, tolerance = Duals.of(signs, box), score_tolerance(signs.shape[1], double)
    if start is None:
        _from_cold(kernel, duals, tolerance)
    else:
        _from_warm(kernel, duals, start, tolerance)
    if double and not duals.solved.all():
        descend(kernel, duals, tolerance)
    duals.centre_offsets(tolerance)
    return duals


def _active_set(
    kernel: Kernel, now: Duals, free: Bools, damping: float, steps: int, tolerance: float
) -> list[Duals]:
    """The parts of `now` that get solved within `steps`.

    now : its α lies in its box
    free : (problems, N), the first guess
    damping : the first ridge. A ridge keeps a step from a poor guess short, as in
        Levenberg-Marquardt, and fades as the free set settles.
    """
    solved: list[Duals] = []
    ridge = _ridge(now, damping)
    now.fitted = kernel.times(now.problems, now.alpha, free)
    for _ in range(steps):
        ridge = np.maximum(ridge, tolerance / 1000)  # too small to affect the duality gap
        total = -now.alpha.sum(axis=1, keepdims=True)
        step, shift = newton_step(kernel, now.problems, free, now.residual(tolerance), total, ridge)
        now.alpha, now.offset = now.alpha + step, now.offset + shift
        now.fitted = kernel.times(now.problems, now.alpha)
        now.solved = now.optimal(tolerance)
        if now.solved.all():
            return [*solved, now]
        if now.solved.any():
            solved.append(now[now.solved])
            now, free, ridge = now[~now.solved], free[~now.solved], ridge[~now.solved]

        clipped, residual = now.clip(now.alpha), now.residual(tolerance)
        size = free.sum(axis=1, keepdims=True)
        movable = ~free & np.where(residual > 0, clipped < now.high, clipped > now.low)
        violation = np.where(movable, np.abs(residual), 0)
        added = _largest(violation, ADDED + 3 * size[:, 0] // 4, tolerance)
        excess = now.alpha - clipped
        # A picture whose α falls to zero affects the others less than one whose α exceeds its box.
        dropped = np.where(excess == 0, 0, np.where(clipped == 0, 0.5, 1))
        changes = added.sum(axis=1, keepdims=True) + dropped.sum(axis=1, keepdims=True)
        faded = ridge * np.sqrt(np.minimum(changes / (size + 1), 1))
        # A violation moves α by up to violation / ridge. The free pictures compensate for those
        # moves. Each must move less than about one box, or the next guess is no better.
        needed = np.vecdot(violation, added)[:, None] / np.sqrt(size + 1) / now.largest_box()
        ridge = np.maximum(faded, np.minimum(needed, _ridge(now, COLD_RIDGE)))
        free = now.inside(now.alpha) | added
        if excess.any():
            now.alpha, now.fitted = clipped, now.fitted - kernel.times(now.problems, excess, free)
    return solved


def _ridge(now: Duals, damping: float) -> Floats:
    """(problems, 1). A box much smaller than the default one needs shorter steps."""
    return damping * np.maximum(1, 3 / now.largest_box())


def _largest(values: Floats, counts: Ints, least: float) -> Bools:
    """In each row, the largest values over `least`, about `counts` of them at most."""
    chosen = values > least
    [crowded] = (chosen.sum(axis=1) > counts).nonzero()
    if len(crowded):
        cut = np.sort(values[crowded], axis=1)[np.arange(len(crowded)), -counts[crowded]]
        chosen[crowded] = values[crowded] >= cut[:, None]
    return chosen


def _from_cold(kernel: Kernel, duals: Duals, tolerance: float) -> None:
    if isinstance(kernel, LazyKernel) and kernel.spectra[0].size > COARSE_FROM:
        now = duals.unsolved()
        _from_cold(kernel.coarse(), now, COARSE_TOLERANCE)
        now.alpha = now.clip(now.alpha)
        free = now.inside(now.alpha)
        duals.store(*_active_set(kernel, now, free, COARSE_RIDGE, COLD_STEPS, tolerance))
    _from_zero(kernel, duals, tolerance)


def _from_zero(kernel: Kernel, duals: Duals, tolerance: float) -> None:
    if not duals.solved.all():
        now = duals.unsolved()
        duals.store(*_active_set(kernel, now, now.sample(ADDED), COLD_RIDGE, COLD_STEPS, tolerance))


def _from_warm(kernel: Kernel, duals: Duals, start: Floats, tolerance: float) -> None:
    now = duals.unsolved()
    now.alpha = now.alpha_at(start)
    duals.store(*_active_set(kernel, now, now.inside(now.alpha), 0, WARM_STEPS, tolerance))
    _from_zero(kernel, duals, tolerance)
