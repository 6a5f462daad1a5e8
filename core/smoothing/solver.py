"""Solve a batch of SVMs in the dual: minimise `½ αᵀKα − gᵀα` with `Σα = 0`, `0 ≤ gⱼαⱼ ≤ boxⱼ`.

Once it is known which pictures lie on the margin ("free": strictly inside their box), the solution
is one linear system. `_pivot` guesses that set and corrects the guess, which takes a few steps from
a good start but may cycle. Whatever it leaves goes to `_descend`, which is slower and cannot.
The kernel is scaled so that a picture's square is about 1.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.progress import checkpoint
from patchlens.core.smoothing.kernels import Kernel

PIVOTS = 40
DESCENTS = 300
LARGEST_SYSTEM = 2500
BATCHED_SYSTEM = 64


@dataclass
class Duals:
    """The state of a batch. Each array has a row for each problem."""

    problems: Ints  # the rows' places in the whole batch
    signs: Floats  # g: ±1
    low: Floats  # the bounds of α: one is zero, and both for a picture that is left out
    high: Floats
    alpha: Floats
    fitted: Floats  # Kα
    offset: Floats  # b: (problems, 1)

    def __getitem__(self, rows: Bools | Ints) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))

    def store(self, part: Self, rows: Bools) -> None:
        places = part.problems[rows]
        self.alpha[places] = part.alpha[rows]
        self.fitted[places] = part.fitted[rows]
        self.offset[places] = part.offset[rows]

    @property
    def residual(self) -> Floats:
        """How far each score is from its margin. Its sign is the way that α wants to move."""
        return self.signs - self.fitted - self.offset


def solve(
    kernel: Kernel, signs: Floats, box: Floats, start: Floats, noise: float
) -> tuple[Duals, Bools]:
    """The solutions, and which of them converged.

    signs, box, start : (problems, N); `start` is a guess at `gα`
    noise : the error in a score that rounding may cause
    """
    low, high = np.minimum(signs * box, 0), np.maximum(signs * box, 0)
    problems, alpha = np.arange(len(signs)), np.clip(signs * start, low, high)
    fitted, offset = kernel.times(problems, alpha), np.zeros((len(signs), 1))
    # Aiming just past the margin keeps rounding from costing slack, which a large C would magnify.
    duals = Duals(problems, signs * (1 + noise), low, high, alpha, fitted, offset)
    converged = _pivot(kernel, duals, noise)
    if not converged.all():
        converged |= _descend(kernel, duals, ~converged, noise)
    _centre_offsets(duals)
    return duals, converged


def _pivot(kernel: Kernel, duals: Duals, noise: float) -> Bools:
    """A primal-dual active-set method. It changes only the problems that it solves."""
    solved = np.zeros(len(duals.problems), bool)
    now = duals[~solved]
    free = (now.low < now.alpha) & (now.alpha < now.high)
    for _ in range(PIVOTS):
        checkpoint()
        inside = np.clip(now.alpha, now.low, now.high)
        if (inside != now.alpha).any():
            now.alpha, now.fitted = (
                inside,
                now.fitted + kernel.times(now.problems, inside - now.alpha),
            )
        step, shift = _newton(
            kernel, now.problems, free, now.residual, -inside.sum(axis=1), noise / 100
        )
        now.alpha, now.offset = inside + step, now.offset + shift
        now.fitted = now.fitted + kernel.times(now.problems, step)

        residual = now.residual
        pull = np.abs(residual) * np.where(residual > 0, now.alpha < now.high, now.alpha > now.low)
        outside = (now.alpha < now.low) | (now.alpha > now.high)
        done = ~(outside | (pull > noise)).any(axis=1)
        done &= np.abs(now.alpha.sum(axis=1)) <= noise * np.abs(now.alpha).sum(axis=1)
        duals.store(now, done)
        solved[now.problems[done]] = True

        free = (now.low < now.alpha) & (now.alpha < now.high)
        free |= _strongest(pull * ~(free | outside), 8 + free.sum(axis=1) // 2, noise)
        going = ~done & (free.sum(axis=1) <= LARGEST_SYSTEM)
        if not going.any():
            break
        if not going.all():
            now, free = now[going], free[going]
    return solved


def _strongest(pull: Floats, counts: Ints, least: float) -> Bools:
    """In each row, the largest values over `least`, about `counts` of them at most."""
    chosen = pull > least
    crowded = np.flatnonzero(chosen.sum(axis=1) > counts)
    if len(crowded):
        cut = np.sort(pull[crowded], axis=1)[np.arange(len(crowded)), -counts[crowded]]
        chosen[crowded] = pull[crowded] >= cut[:, None]
    return chosen


def _descend(kernel: Kernel, duals: Duals, pending: Bools, noise: float) -> Bools:
    """An augmented Lagrangian on the primal, minimised by semismooth Newton steps."""
    solved = np.zeros(len(duals.problems), bool)
    now = duals[pending]
    now.alpha[:] = 0
    now.fitted[:] = 0
    anchor = now.alpha.copy()
    box = (now.high - now.low).max(axis=1, keepdims=True)
    sigma = np.minimum(box, 10.0) / 2
    for _ in range(DESCENTS):
        checkpoint()
        wish = anchor + sigma * now.residual
        target = np.clip(wish, now.low, now.high)
        free = (now.low < wish) & (wish < now.high)
        jump = target - now.alpha
        moved = kernel.times(now.problems, jump)
        step, shift = _newton(kernel, now.problems, free, -moved, -target.sum(axis=1), 1 / sigma)
        step, moved = jump + step, moved + kernel.times(now.problems, step)
        length = _line_search(now, wish, sigma, step, moved, shift)
        now.alpha += length * step
        now.fitted += length * moved
        now.offset += length * shift

        wish = anchor + sigma * now.residual
        target = np.clip(wish, now.low, now.high)
        error = np.abs(target - now.alpha).sum(axis=1)
        settled = error <= 0.5 * np.abs(target - anchor).sum(axis=1) + noise * np.abs(target).sum(
            axis=1
        )
        done = (error <= noise * np.abs(target).sum(axis=1)) & (_gap(now) < 100 * noise)
        anchor[settled] = target[settled]
        sigma[settled] = np.minimum(sigma[settled] * 5, 1 / noise)
        solved[now.problems[done]] = True
        duals.store(now, np.ones_like(done))
        if done.all():
            break
        now, anchor, sigma = now[~done], anchor[~done], sigma[~done]
    return solved


def _gap(now: Duals) -> Floats:
    """The duality gap as a share of the objective."""
    residual = now.residual
    slack = np.maximum(now.low * residual, now.high * residual).sum(axis=1)
    return (slack - (now.alpha * residual).sum(axis=1)) / (
        slack + (now.alpha * now.fitted).sum(axis=1) / 2
    )


def _line_search(
    now: Duals, wish: Floats, sigma: Floats, step: Floats, moved: Floats, shift: Floats
) -> Floats:
    """(problems, 1): how much of a step to take. The slope is rising and piecewise linear."""
    change = moved + shift
    base, curvature = np.vecdot(now.alpha, moved), np.vecdot(step, moved)

    def slope(length: Floats) -> Floats:
        target = np.clip(wish - sigma * length[:, None] * change, now.low, now.high)
        return base + length * curvature - np.vecdot(target, change)

    short, long = np.zeros(len(step)), np.ones(len(step))
    enough = -1e-2 * slope(short)
    length = long
    for _ in range(30):
        rise = slope(length)
        found = (np.abs(rise) <= enough) | ((length == 1) & (rise <= 0)) | (enough <= 0)
        if found.all():
            break
        short, long = np.where(rise < 0, length, short), np.where(rise < 0, long, length)
        length = np.where(found, length, (short + long) / 2)
    return length[:, None]


def _newton(
    kernel: Kernel, problems: Ints, free: Bools, right: Floats, total: Floats, ridge: Floats | float
) -> tuple[Floats, Floats]:
    """Solve `(K + ridge) x + b = right` on the free pictures with `Σx = total`: x and b."""
    counts = free.sum(axis=1)
    ridge = np.broadcast_to(ridge, (len(free), 1))
    step, shift = np.zeros(free.shape), np.zeros((len(free), 1))
    parts = (
        [np.arange(len(free))] if counts.max() <= BATCHED_SYSTEM else np.arange(len(free))[:, None]
    )
    for part in parts:
        size = counts[part].max()
        rows = np.argsort(~free[part], axis=1, kind="stable")[:, :size]
        real = np.arange(size) < counts[part, None]
        system = np.empty((len(part), size + 1, size + 1))
        system[:, :-1, :-1] = kernel.block(problems[part], rows) * (
            real[:, :, None] & real[:, None]
        )
        system[:, -1, :-1] = system[:, :-1, -1] = real
        system[:, -1, -1] = -1.0 * (counts[part] == 0)
        np.einsum("pii->pi", system)[:, :-1] += ridge[part]
        sides = np.column_stack([right[part[:, None], rows] * real, total[part]])
        solution = np.linalg.solve(system, sides[:, :, None])[:, :, 0]
        step[part[:, None], rows], shift[part] = solution[:, :-1], solution[:, -1:]
    return step, shift


def _centre_offsets(duals: Duals) -> None:
    """With no picture on the margin a range of offsets is optimal. Its middle favours no class."""
    room, wanted = 1e-6 * np.abs(duals.alpha).max(axis=1, keepdims=True), duals.signs - duals.fitted
    least = np.where(duals.alpha < duals.high - room, wanted, -np.inf).max(axis=1)
    most = np.where(duals.alpha > duals.low + room, wanted, np.inf).min(axis=1)
    loose = (least < most) & np.isfinite(most - least)
    duals.offset[loose, 0] = (least[loose] + most[loose]) / 2
