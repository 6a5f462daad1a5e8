"""The linear system that puts the free pictures, those strictly inside their box, on the margin."""

from collections.abc import Iterator

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.progress import checkpoint
from patchlens.core.smoothing.solver.kernels import Kernel, LazyKernel, flat

# Small systems are solved together, as many as keep their entries in the processor's cache.
BATCH_ENTRIES = 1 << 16
LEAST_RIDGE = 1e-14  # times the diagonal: two copies of a picture must not make a system singular
# Woodbury's identity loses accuracy when the ridge is small. Smaller systems are quick without it.
WOODBURY_FROM = 500


def newton_step(
    kernel: Kernel, problems: Ints, free: Bools, right: Floats, total: Floats, ridge: Floats
) -> tuple[Floats, Floats]:
    """`x` and `b` such that `(K + ridge) x + b = right` on the free pictures, and `Σx = total`.

    With nothing free the sum cannot be met, so the offset moves by 1 in order to free something.

    free, right, x : (problems, N); x is zero where `free` is false
    total, ridge, b : (problems, 1)
    """
    step, shift = np.zeros(free.shape), np.zeros(total.shape)
    for part in _similar_sizes(free):
        checkpoint()
        if len(part) == 1:
            [one] = part
            [rows] = free[one].nonzero()
            sides = np.concatenate([right[one, rows], total[one]])
            solution = _solve_one(kernel, problems[part], rows, sides, ridge.item(one))
            step[one, rows], shift[one] = solution[:-1], solution[-1]
        else:
            rows = np.argsort(~free[part], axis=1, kind="stable")[:, : free[part[0]].sum()]
            real = free[part[:, None], rows]
            padded = np.where(real, right[part[:, None], rows], 0)
            sides = np.concatenate([padded, total[part]], axis=1)
            blocks = kernel.block(problems[part], np.where(real, rows, rows[:, :1]))
            solution = _solve_many(blocks, real, sides, ridge[part])
            step[part[:, None], rows] = np.where(real, solution[:, :-1], 0)
            shift[part] = solution[:, -1:]
    return step, shift


def _similar_sizes(free: Bools) -> Iterator[Ints]:
    """Batches of problems with systems of similar size, the largest first."""
    counts = free.sum(axis=1)
    waiting = (-counts).argsort()
    while len(waiting):
        together = max(1, BATCH_ENTRIES // (counts.item(waiting[0]) + 1) ** 2)
        yield waiting[:together]
        waiting = waiting[together:]


def _solve_one(kernel: Kernel, problem: Ints, rows: Ints, sides: Floats, ridge: float) -> Floats:
    size = len(rows)
    if not size:
        return -np.sign(sides)
    if isinstance(kernel, LazyKernel) and size > max(kernel.spectra[0].size, WOODBURY_FROM):
        return _solve_in_feature_space(kernel, rows, sides, ridge)
    system = np.ones((size + 1, size + 1))
    system[:-1, :-1], system[-1, -1] = kernel.block(problem, rows[None])[0], 0
    diagonal = system.ravel()[: -1 : size + 2]
    diagonal += ridge + LEAST_RIDGE * diagonal
    return np.linalg.solve(system, sides)


def _solve_many(blocks: Floats, real: Bools, sides: Floats, ridge: Floats) -> Floats:
    """The systems are padded to one size with rows that are not `real`."""
    count, size = sides.shape
    system = np.empty((count, size, size))
    system[:, :-1, :-1] = blocks
    system[:, :-1][~real] = 0
    system[:, -1, :-1] = system[:, :-1, -1] = real
    # With no free picture, this corner makes the offset move by 1.
    system[:, -1, -1] = np.where(real.any(axis=1), 0, -np.abs(sides[:, -1]) - 1e-300)
    diagonal = system.reshape(count, -1)[:, : -1 : size + 1]
    diagonal += np.where(real, ridge + LEAST_RIDGE * diagonal, 1)
    return np.linalg.solve(system, sides[:, :, None])[:, :, 0]


def _solve_in_feature_space(kernel: LazyKernel, rows: Ints, sides: Floats, ridge: float) -> Floats:
    """With more free pictures than values, Woodbury's identity gives a smaller system.

    Centring the pictures takes care of the offset and the total.
    """
    pictures = flat(kernel.spectra)[rows]
    mean = pictures.mean(axis=0)
    pictures -= mean

    def weights(vector: Floats) -> Floats:
        return kernel.smooth(vector.astype(mean.dtype) @ pictures)[0]

    right, total = sides[:-1], float(sides[-1])
    from_total = kernel.smooth(total * mean)[0]
    left = right - right.mean() - pictures @ from_total
    system = kernel.smooth(pictures.T @ pictures).T + ridge * np.eye(mean.size)
    step = (left - pictures @ np.linalg.solve(system, weights(left))) / ridge
    step -= step.mean()
    shift = right.mean() - mean @ (weights(step) + from_total) - ridge * total / len(rows)
    return np.append(step + total / len(rows), shift)
