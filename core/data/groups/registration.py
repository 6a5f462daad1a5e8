"""Lay one picture exactly on another (Lucas and Kanade, affine), and compare their texture."""

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches
from patchlens.core.data.groups.detail import (
    MIDDLE,
    SIDE,
    blurred,
    local_contrast,
    sampled,
    texture,
)
from patchlens.core.progress import checkpoint

# (3, pixels) each pixel's offset from the middle, and a 1 for the shift of an affine map.
GRID = np.vstack([np.indices((SIDE, SIDE)).reshape(2, -1) - MIDDLE, np.ones(SIDE**2)], dtype="f4")
# The pixels that guide the registration: every second one of every second row, without corners.
GUIDES = np.flatnonzero((np.hypot(*GRID[:2]) < MIDDLE) & ((GRID[:2] + MIDDLE) % 2 == 0).all(axis=0))
SCHEDULE = (1.3, 3), (0.6, 2)  # the blur in pixels, and the steps that are taken at it
STEP_LENGTH = 1.3  # differences between pixels understate a slope, so plain steps fall short
LARGEST_ZOOM, LARGEST_STRETCH = 1.6, 1.3  # a stretch is of one direction against the other
WHITE = 0.99  # of a picture's range: lighter pixels may be overexposed


def refined(first: Floats, second: Floats, warps: Floats) -> Floats:
    """(P, 2, 3) the `warps` from places in `first` to places in `second`, improved.

    first, second : (P, SIDE, SIDE) local contrast
    """
    count, grid = len(first), GRID[:, GUIDES]
    for sigma, steps in SCHEDULE:
        fixed, moving = blurred(first, sigma).reshape(count, -1), blurred(second, sigma)
        slopes = np.stack([fixed[:, GUIDES + by] - fixed[:, GUIDES - by] for by in (SIDE, 1)], 1)
        jacobian = (slopes[:, :, None] * (grid / 2)).reshape(count, 6, -1)
        weighted = jacobian * _window(warps @ grid)[:, None]
        normal = weighted @ jacobian.mT + 0.01 * np.eye(6, dtype=np.float32)
        solver, target = STEP_LENGTH * np.linalg.inv(normal) @ weighted, fixed[:, GUIDES]
        for _ in range(steps):
            residual = target - sampled(moving, warps @ grid)
            warps = warps + warps[..., :2] @ (solver @ residual[..., None]).reshape(count, 2, 3)
    return warps


def compared(squares: Floats, contrast: Floats, pairs: Ints, warps: Floats) -> Floats:
    """(2, P) the correlation of each pair's texture, and the fraction of the area that has any."""
    correlation, area = found = np.empty((2, len(pairs)), np.float32)
    for part in batches(len(pairs), 16 * SIDE**2):
        checkpoint()
        first, second = pairs[part].T
        exact = refined(contrast[first], contrast[second], warps[part])
        points = exact @ GRID
        both = np.stack([squares[first].reshape(len(first), -1), sampled(squares[second], points)])
        # Both lose as much of their lightest area as the more overexposed one has lost.
        kept = (both < WHITE).sum(axis=2).clip(max=SIDE**2 - 1)
        white = np.sort(both, axis=2)[:, np.arange(len(first)), kept.min(axis=0), None]
        maps = np.minimum(both, white).reshape(-1, SIDE, SIDE)
        # Mostly texture, with some local contrast, which noise disturbs less.
        x, y = (0.92 * texture(maps) + 0.4 * local_contrast(maps)).reshape(both.shape)
        weights = _window(GRID) * _window(points)
        energies = np.vecdot(weights * x, x), np.vecdot(weights * y, y)
        correlation[part] = np.vecdot(weights * x, y) / np.sqrt(energies[0] * energies[1] + 1e-6)
        lost = np.ptp(kept, axis=0) / SIDE**2  # most of this area is not held against the pair
        textured = np.minimum(*energies) / _window(GRID).sum() / (1 - 0.7 * lost)
        # A pair has no area in common if no change of view or crop can explain its warp.
        largest, smallest = np.linalg.svdvals(exact[..., :2]).T
        is_near = (largest < LARGEST_ZOOM) & (smallest > 1 / LARGEST_ZOOM)
        area[part] = np.where(is_near & (largest < LARGEST_STRETCH * smallest), textured, 0)
    return found


def _window(points: Floats) -> Floats:
    """1 inside a picture, and 0 at its edge and in the corners, which turning leaves empty."""
    radius = np.sqrt(points[..., 0, :] ** 2 + points[..., 1, :] ** 2)
    return ((MIDDLE + 1 - radius) / 3).clip(0, 1)
