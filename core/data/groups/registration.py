"""Lay one picture exactly on another (Lucas and Kanade, affine), and compare their texture."""

import numpy as np

from patchlens.core.arrays import Floats, batches
from patchlens.core.data.groups.detail import (
    MIDDLE,
    SIDE,
    blurred,
    local_contrast,
    sampled,
    texture,
)
from patchlens.core.data.groups.keypoints import Proposals
from patchlens.core.progress import checkpoint

# (3, pixels) each pixel's offset from the middle, and a 1 for the shift of an affine map.
GRID = np.vstack([np.indices((SIDE, SIDE)).reshape(2, -1) - MIDDLE, np.ones(SIDE**2)], dtype="f4")
# The pixels that guide the registration: every second one of every second row, without corners.
GUIDES = np.flatnonzero((np.hypot(*GRID[:2]) < MIDDLE) & ((GRID[:2] + MIDDLE) % 2 == 0).all(axis=0))
AHEAD, BEHIND = (GUIDES + sign * np.array([[SIDE], [1]]) for sign in (1, -1))  # down, and across
SCHEDULE = (1.3, 3), (0.6, 2)  # the blur in pixels, and the steps that are taken at it
STEP_LENGTH = 1.3  # differences between pixels understate a slope, so plain steps fall short
LARGEST_ZOOM, LARGEST_STRETCH = 1.6, 1.3  # a stretch is of one direction against the other
WHITE = 0.99  # of a picture's range: lighter pixels may be overexposed


def registered(contrast: Floats, proposals: Proposals) -> Proposals:
    """The same pairs with exact warps, and how well their local `contrast` agrees, from 0 to 1.

    It is 0 if no change of view or crop can explain the warp.
    """
    pairs, warps = proposals.pairs, proposals.warps.copy()
    correlation = np.empty(len(pairs), np.float32)
    for part in batches(len(pairs), 8 * SIDE**2):
        checkpoint()
        first, second = contrast[pairs[part].T]
        warps[part], correlation[part] = _refined(first, second, warps[part])
    largest, smallest = np.linalg.svdvals(warps[..., :2]).T
    is_near = (largest < LARGEST_ZOOM) & (smallest > 1 / LARGEST_ZOOM)
    is_near &= largest < LARGEST_STRETCH * smallest
    return Proposals(pairs, warps, np.where(is_near, correlation, 0))


def _refined(first: Floats, second: Floats, warps: Floats) -> tuple[Floats, Floats]:
    """Better (P, 2, 3) `warps` between two (P, SIDE, SIDE) stacks, and the agreement at those."""
    count, grid = len(first), GRID.take(GUIDES, axis=1)
    # The Jacobian is a slope times a row of the grid. Summing over the factors saves forming it.
    moments = (grid[:, None] * grid).reshape(9, -1).T
    for sigma, steps in SCHEDULE:
        fixed, moving = blurred(first, sigma).reshape(count, -1), blurred(second, sigma)
        target, ahead, behind = (fixed.take(each, axis=1) for each in (GUIDES, AHEAD, BEHIND))
        slopes = (ahead - behind) / 2
        weighted = slopes * _window(_applied(warps, grid))[:, None]
        products = (weighted[:, :, None] * slopes[:, None]).reshape(-1, len(GUIDES))
        normal = (products @ moments).reshape(count, 2, 2, 3, 3).swapaxes(2, 3).reshape(count, 6, 6)
        solver = STEP_LENGTH * np.linalg.inv(normal + 0.01 * np.eye(6, dtype=np.float32))
        for _ in range(steps):
            residual = target - sampled(moving, _applied(warps, grid))
            gradient = _applied(weighted * residual[:, None], grid.T).reshape(count, 6, 1)
            warps = warps + warps[..., :2] @ (solver @ gradient).reshape(count, 2, 3)
    points = _applied(warps, grid)
    product, energies = _products(target, sampled(moving, points), _window(points))
    # Detail that an overexposed picture has lost is not held against the pair.
    return warps, (product / (energies.min(axis=0) + 1e-6)).clip(0, 1)


def compared(squares: Floats, exact: Proposals) -> Floats:
    """(2, P) the correlation of each pair's texture, and the fraction of the area that has any."""
    correlation, area = found = np.empty((2, len(exact.pairs)), np.float32)
    for part in batches(len(exact.pairs), 16 * SIDE**2):
        checkpoint()
        (first, second), points = exact.pairs[part].T, _applied(exact.warps[part], GRID)
        both = np.stack([squares[first].reshape(len(first), -1), sampled(squares[second], points)])
        # Both lose as much of their lightest area as the more overexposed one has lost.
        kept = (both < WHITE).sum(axis=2).clip(max=SIDE**2 - 1)
        white = np.sort(both, axis=2)[:, np.arange(len(first)), kept.min(axis=0), None]
        maps = np.minimum(both, white).reshape(-1, SIDE, SIDE)
        x, y = _mixed(texture(maps), local_contrast(maps)).reshape(both.shape)
        product, energies = _products(x, y, WINDOW * _window(points))
        correlation[part] = product / np.sqrt(energies.prod(axis=0) + 1e-6)
        lost = np.ptp(kept, axis=0) / SIDE**2  # most of this area is not held against the pair
        area[part] = energies.min(axis=0) / WINDOW.sum() / (1 - 0.7 * lost)
    return found


def textured_area(textures: Floats, contrast: Floats) -> Floats:
    """(N,) The area that `compared` finds for each picture with itself."""
    return _mixed(textures, contrast).reshape(len(contrast), -1) ** 2 @ WINDOW / WINDOW.sum()


def _products(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The (P,) weighted products of two sets of rows, and the (2, P) energies of those rows."""
    weighted = weights * x
    return np.vecdot(weighted, y), np.array([np.vecdot(weighted, x), np.vecdot(weights * y, y)])


def _mixed(textures: Floats, contrast: Floats) -> Floats:
    """Mostly texture, with some local contrast, which noise disturbs less."""
    return 0.92 * textures + 0.4 * contrast


def _applied(stack: Floats, matrix: Floats) -> Floats:
    """`stack @ matrix` as one large product, which is quicker than many small ones."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], -1)


def _window(points: Floats) -> Floats:
    """1 inside a picture, and 0 at its edge and in the corners, which turning leaves empty."""
    radius = np.sqrt(points[..., 0, :] ** 2 + points[..., 1, :] ** 2)
    return ((MIDDLE + 1 - radius) / 3).clip(0, 1)


WINDOW = _window(GRID)
