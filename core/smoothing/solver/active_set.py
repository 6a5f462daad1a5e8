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

# A warm start usually takes 1 to 5 steps and a cold one 10 to 30. Far more mean a cycle.
WARM_STEPS, COLD_STEPS = 20, 50
# Against a kernel whose diagonal is about 1. A start from low frequencies is already close.
COLD_RIDGE, COARSE_RIDGE = 0.1, 0.015
# The free set may grow by three quarters in a step, and a small one by this many. More overshoot.
ADDED = 16

# With fewer values in a picture, a step costs no more than its overhead, coarse or not.
COARSE_FROM = 2000
COARSE_TOLERANCE = 1e-2  # the coarse kernel is itself no closer to the true one
# With fewer pictures, the linear systems take the time, and shrinking leaves those as they are.
SHRINK_FROM = 2000
# In `Duals.state`. Between neighbouring stops of γ, hardly any picture moves farther.
NEAR_MARGIN = 0.035


def solve(kernel: Kernel, signs: Floats, box: Floats, start: Floats | None, double: bool) -> Duals:
    """Always ends. The result's `solved` says which problems converged.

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
        ridge = np.maximum(ridge, tolerance / 1000)  # too slight to show in the duality gap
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
        violation = np.abs(residual) * movable
        added = _largest(violation, ADDED + 3 * size[:, 0] // 4, tolerance)
        excess = now.alpha - clipped
        # A picture that falls to zero upsets the others less than one that outgrows its box.
        changes = (added + (excess != 0) * np.where(clipped == 0, 0.5, 1)).sum(1, keepdims=True)
        faded = ridge * np.sqrt(np.minimum(changes / (size + 1), 1))
        # A violation moves α by up to violation / ridge. The free pictures take up those moves,
        # partly cancelling, and must stay within about one box, or the next guess is no better.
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
    if isinstance(kernel, LazyKernel) and start.shape[1] > SHRINK_FROM:
        _solve_shrunk(kernel, now, start, tolerance)
        duals.store(now[now.solved])
        now = now.unsolved()
    if len(now.problems):
        duals.store(*_active_set(kernel, now, now.inside(now.alpha), 0, WARM_STEPS, tolerance))
    _from_zero(kernel, duals, tolerance)


def _solve_shrunk(kernel: LazyKernel, now: Duals, start: Floats, tolerance: float) -> None:
    """Shrinking: improve `now` on the pictures near the margin, then check it on all in one pass.

    Those far on the wrong side all pull with their whole box, so each side's mean stands for them.
    """
    for problem, near in enumerate((start > -NEAR_MARGIN) & (start < 1 + NEAR_MARGIN)):
        alpha = now.alpha[problem]
        far = np.where([alpha > 0, alpha < 0] & ~near, alpha, 0)
        pulls = far.sum(axis=1)
        signs = np.append(now.signs[problem, near], [1, -1])
        small = Duals.of(signs[None], np.append((now.high - now.low)[problem, near], abs(pulls)))
        small.alpha[0] = np.append(alpha[near], pulls)
        among = kernel.shrunk(near, far / np.where(pulls, pulls, 1)[:, None])
        for found in _active_set(among, small, small.inside(small.alpha), 0, WARM_STEPS, tolerance):
            alpha[near], now.offset[problem] = found.clip(found.alpha)[0, :-2], found.offset[0]
    now.fitted = kernel.times(now.problems, now.alpha)
    now.solved = now.optimal(tolerance)
