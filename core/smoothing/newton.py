"""The linear system that puts the free pictures, those strictly inside their box, on the margin."""

from collections.abc import Callable

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.progress import checkpoint
from patchlens.core.smoothing.kernels import Kernel, LazyKernel, flat

LARGEST_FACTORED = 2000
BATCH_ENTRIES = 1 << 16
GRADIENT_STEPS = 300
STRONG_FREQUENCIES = 600

Operator = Callable[[Floats], Floats]


def newton_step(
    kernel: Kernel, problems: Ints, free: Bools, right: Floats, total: Floats, ridge: Floats
) -> tuple[Floats, Floats]:
    """`x` and `b` such that `(K + ridge) x + b = right` on the free pictures, and `Σx = total`.

    free, right, x : (problems, N); x is zero where `free` is false
    total, ridge, b : (problems, 1)
    """
    counts = free.sum(axis=1)
    step, shift = np.zeros(free.shape), np.zeros(total.shape)
    # Systems of like size are solved together, padded to the largest.
    waiting = np.argsort(-counts)
    while len(waiting):
        checkpoint()
        size = counts[waiting[0]]
        together = max(1, BATCH_ENTRIES // (size + 1) ** 2)
        part, waiting = waiting[:together], waiting[together:]
        rows = np.argsort(~free[part], axis=1, kind="stable")[:, :size]
        real = np.arange(size) < counts[part, None]
        sides = np.concatenate([right[part[:, None], rows] * real, total[part]], axis=1)
        if (
            isinstance(kernel, LazyKernel)
            and len(part) == 1
            and size > min(kernel.spectra[0].size, LARGEST_FACTORED)
        ):
            solution = _without_block(kernel, rows[0], sides[0], ridge[part].item())[None]
        else:
            solution = _factor(kernel.block(problems[part], rows), real, sides, ridge[part])
        step[part[:, None], rows], shift[part] = solution[:, :-1], solution[:, -1:]
    return step, shift


def _factor(blocks: Floats, real: Bools, sides: Floats, ridge: Floats) -> Floats:
    count, size = sides.shape
    system = np.empty((count, size, size))
    system[:, :-1, :-1] = blocks
    system[:, :-1][~real] = 0
    system[:, -1, :-1] = system[:, :-1, -1] = real
    # With nothing free the sum cannot be met, so the offset moves by 1 in order to free something.
    system[:, -1, -1] = (-np.abs(sides[:, -1]) - 1e-300) * ~real.any(axis=1)
    diagonal = system.reshape(count, -1)[:, : -1 : size + 1]
    diagonal += np.where(real, ridge + 1e-14 * diagonal, 1)
    return np.linalg.solve(system, sides[:, :, None])[:, :, 0] * np.column_stack(
        [real, [1] * count]
    )


def _without_block(kernel: LazyKernel, rows: Ints, sides: Floats, ridge: float) -> Floats:
    """For many free pictures. Centring them takes care of the offset and the total."""
    pictures = flat(kernel.spectra)[rows]
    mean = pictures.mean(axis=0)
    pictures -= mean

    def weights(vector: Floats) -> Floats:
        return kernel.smooth(vector.astype(mean.dtype) @ pictures)[0]

    right, total = sides[:-1], float(sides[-1])
    from_total = kernel.smooth(total * mean)[0]
    left = right - right.mean() - pictures @ from_total
    if mean.size <= LARGEST_FACTORED:  # Woodbury's identity
        system = kernel.smooth(pictures.T @ pictures).T + ridge * np.eye(mean.size)
        step = (left - pictures @ np.linalg.solve(system, weights(left))) / ridge
    else:
        # An error in a score makes one in α that is up to 1 / ridge times as large.
        size = np.linalg.norm(left)
        enough = np.clip(0.03 * ridge * np.sqrt(len(left)), 1e-6 * size, 1e-2 * size)
        rough = _preconditioner(pictures, kernel.gains(), ridge)
        step = _conjugate_gradients(
            lambda x: pictures @ weights(x) + ridge * x, rough, left, enough
        )
    step -= step.mean()
    shift = right.mean() - mean @ (weights(step) + from_total) - ridge * total / len(rows)
    return np.append(step + total / len(rows), shift)


def _preconditioner(pictures: Floats, gains: Floats, ridge: float) -> Operator:
    """The system's inverse, if all but the strongest frequencies only added to the ridge."""
    energies = np.einsum("nv,nv->v", pictures, pictures) * gains
    weak, strong = np.split(np.argsort(energies), [-STRONG_FREQUENCIES])
    whitened = pictures.take(strong, axis=1) * np.sqrt(gains[strong])
    ridge += energies[weak].sum() / len(pictures)
    inverse = np.linalg.inv(whitened.T @ whitened + ridge * np.eye(len(strong)))
    return lambda x: (x - whitened @ (inverse @ (x @ whitened))) / ridge


def _conjugate_gradients(times: Operator, rough: Operator, left: Floats, enough: float) -> Floats:
    solution, direction = np.zeros(len(left)), rough(left)
    error = left @ direction
    for _ in range(GRADIENT_STEPS):
        checkpoint()
        if np.linalg.norm(left) <= enough or error <= 0:
            break
        moved = times(direction)
        length = error / (direction @ moved)
        solution, left = solution + length * direction, left - length * moved
        correction = rough(left)
        error, before = left @ correction, error
        direction = correction + error / before * direction
    return solution
