"""An active-set method for a batch of SVMs.

Once it is known which pictures lie on the margin, the solution is one linear system. So guess that
set, solve, let go of the pictures whose α left its box, take in those on the wrong side of the
margin, and repeat. A ridge on the step keeps a poor guess from running wild, and fades as the set
settles. This is quick but may cycle on degenerate data, which goes to a slower method that cannot.
"""

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.smoothing.alone import try_alone
from patchlens.core.smoothing.duals import ROUGH_NOISE, Duals, rounding_noise
from patchlens.core.smoothing.kernels import Kernel, LazyKernel, StoredKernel
from patchlens.core.smoothing.lagrangian import descend
from patchlens.core.smoothing.newton import newton_step

WARM_STEPS = 20
COLD_STEPS = 50
COLD_RIDGE = 0.1
# With more values in a picture, a cold start is first solved roughly, on the lower frequencies.
MANY_VALUES = 2000
ROUGH_RIDGE = 0.015
SAMPLED = 1400  # pictures from each side
# Above this many pictures, a warm start is first improved on those near the margin alone.
MANY = 2000
NEAR = 0.035


def solve(kernel: Kernel, signs: Floats, box: Floats, start: Floats | None, exact: bool) -> Duals:
    """Always ends. The result's `solved` says which problems converged.

    signs, box : (problems, N)
    start : the `Duals.state` of similar problems, if there is one
    exact : whether the kernel has double precision, without which the slow method is not tried
    """
    count = signs.shape[1]
    noise = rounding_noise(count, exact)
    duals = _from_cold(kernel, signs, box, noise) if start is None else Duals.of(signs, box)
    if start is not None:
        # The more pictures, the more of them cross the margin between two γ.
        ridge = (count / 1.5e6) ** 2
        now = duals[~duals.solved]
        now.alpha = now.alpha_at(start)
        if count > MANY and isinstance(kernel, LazyKernel):
            _improve_near_margin(kernel, now, start, ridge, noise)
            now.fitted = kernel.times(now.problems, now.alpha)
            now.solved = now.optimal(noise)
            duals.store(now[now.solved])
            now = now[~now.solved]
        if len(now.problems):
            _pivot(kernel, duals, now, now.inside(now.alpha), ridge, WARM_STEPS, noise)
        _start_afresh(kernel, duals, noise)
    if exact and not duals.solved.all():
        descend(kernel, duals, noise)
    duals.centre_offsets(noise)
    return duals


def _from_cold(kernel: Kernel, signs: Floats, box: Floats, noise: float) -> Duals:
    duals = Duals.of(signs, box)
    if isinstance(kernel, StoredKernel) and len(signs) == 1:
        tried = try_alone(kernel.matrices[0], duals, duals.sample(), noise)
        tried.solved = tried.optimal(noise)
        if tried.solved[0]:
            return tried
    elif isinstance(kernel, LazyKernel) and kernel.spectra[0].size > MANY_VALUES:
        now = _roughly(kernel, signs, box, _contenders(kernel, signs, box))
        _pivot(kernel, duals, now, now.inside(now.alpha), ROUGH_RIDGE, COLD_STEPS, noise)
    _start_afresh(kernel, duals, noise)
    return duals


def _roughly(kernel: LazyKernel, signs: Floats, box: Floats, rows: Ints | slice) -> Duals:
    """Solve on these pictures alone, and only on their lower frequencies."""
    some = _from_cold(kernel.coarse(len(signs), rows), signs[:, rows], box[:, rows], ROUGH_NOISE)
    now = Duals.of(signs, box)
    now.alpha[:, rows], now.offset = some.clip(some.alpha), some.offset
    return now


def _contenders(kernel: LazyKernel, signs: Floats, box: Floats) -> Ints | slice:
    """The pictures that may reach the margin. In one large problem, a sample rules most out."""
    if len(signs) > 1 or signs.size < 8 * SAMPLED:
        return slice(None)
    now = _roughly(kernel, signs, box, np.flatnonzero(Duals.of(signs, box).sample(SAMPLED)))
    now.fitted = kernel.times(now.problems, now.alpha)
    return np.flatnonzero((now.alpha != 0) | (signs * now.residual() > -1))


def _start_afresh(kernel: Kernel, duals: Duals, noise: float) -> None:
    if not duals.solved.all():
        now = duals[~duals.solved]
        _pivot(kernel, duals, now, now.sample(), COLD_RIDGE, COLD_STEPS, noise)


def _pivot(
    kernel: Kernel, duals: Duals, now: Duals, free: Bools, damping: float, steps: int, noise: float
) -> None:
    """Improve `now`, whose α is in its box, and store into `duals` whatever gets solved."""
    ridge = damping * np.maximum(1, 3 / (now.high - now.low).max(axis=1, keepdims=True))
    now.fitted = kernel.times(now.problems, now.alpha, free)
    before = np.full(len(duals.problems), np.inf)
    for _ in range(steps):
        ridge = np.maximum(ridge, noise / 1000)
        total = -now.alpha.sum(axis=1, keepdims=True)
        step, shift = newton_step(kernel, now.problems, free, now.residual(noise), total, ridge)
        now.alpha, now.offset = now.alpha + step, now.offset + shift
        now.fitted = kernel.times(now.problems, now.alpha)
        now.solved = now.optimal(noise)
        if now.solved.any():
            duals.store(now[now.solved])
            if now.solved.all():
                return
            now, free, ridge = now[~now.solved], free[~now.solved], ridge[~now.solved]

        clipped, residual, size = now.clip(now.alpha), now.residual(noise), free.sum(axis=1)
        movable = ~free & np.where(residual > 0, clipped < now.high, clipped > now.low)
        entering = _strongest(np.abs(residual) * movable, 16 + 3 * size // 4, noise)
        excess = now.alpha - clipped
        # A picture that falls to zero upsets the others less than one that outgrows its box.
        changes = (entering + (excess != 0) * np.where(clipped == 0, 0.5, 1)).sum(axis=1)
        unrest = np.sqrt(changes / (size + 1))
        # Once the ridge is slight, changes that stop falling mean that it has faded too fast.
        relapse = (changes / (before[now.problems] + 4)) ** 2 * (ridge[:, 0] < 0.01)
        ridge *= np.minimum(np.maximum(unrest, relapse), 2)[:, None]
        before[now.problems] = changes
        free = now.inside(now.alpha) | entering
        now.alpha, now.fitted = clipped, now.fitted - kernel.times(now.problems, excess, free)


def _improve_near_margin(
    kernel: LazyKernel, now: Duals, start: Floats, ridge: float, noise: float
) -> None:
    """Solve without the pictures that are far from the margin, to spare passes over them.

    Those far on the wrong side all pull with their whole box, so each side's mean stands for them.
    """
    near = (start > -NEAR) & (start < 1 + NEAR)
    for problem, rows in enumerate(near):
        alpha = now.alpha[problem]
        far = np.where([alpha > 0, alpha < 0] & ~rows, alpha, 0)
        pulls = far.sum(axis=1)
        means = kernel.sums(far) / np.where(pulls, pulls, 1).reshape(2, 1, 1, 1)
        signs = np.append(now.signs[problem, rows], [1, -1])[None]
        box = np.append((now.high - now.low)[problem, rows], np.abs(pulls))[None]
        small = Duals.of(signs, box)
        small.alpha[0] = np.append(alpha[rows], pulls)
        among = kernel.over(
            np.concatenate([kernel.spectra[rows], means], dtype=kernel.spectra.dtype)
        )
        guess = small[~small.solved]
        _pivot(among, small, guess, guess.inside(guess.alpha), ridge, WARM_STEPS, noise)
        alpha[rows], now.offset[problem] = small.clip(small.alpha)[0, :-2], small.offset[0]


def _strongest(pull: Floats, counts: Ints, least: float) -> Bools:
    """In each row, the largest values over `least`, about `counts` of them at most."""
    chosen = pull > least
    [crowded] = (chosen.sum(axis=1) > counts).nonzero()
    if len(crowded):
        cut = np.sort(pull[crowded], axis=1)[np.arange(len(crowded)), -counts[crowded]]
        chosen[crowded] = pull[crowded] >= cut[:, None]
    return chosen
