"""Gradients binned by direction and normalised by the local contrast, at full resolution.

A gradient belongs to a corner where four pixels meet. Pooling carries it back onto the pixels.

1. Divide the picture by twice its mean, and take the square root.
2. Take the slopes along both diagonals of each 2×2 block, over the root of the energy nearby.
3. Each gradient votes in every channel within `REACH` of its direction.
4. Blur the votes onto the pixels, take the square root, and subtract part of each channel's mean.

A block that touches the mask has no gradient, so the mask's border is no edge.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Floats, batches, gaussian, to_grey, unmasked
from patchlens.core.base.batch import Batch
from patchlens.core.features.extractor import Channel, Extractor

ANGLES = np.arange(12) * np.pi / 6
# A gradient counts in a channel up to this far from its direction.
REACH = np.radians(28)
# Keeps the square root from magnifying the noise of black pixels.
BLACK_LEVEL = 0.02
CONTRAST_SIGMA = 2.5
# Contrast below this is not normalised, which would turn noise into edges.
ENERGY_FLOOR = 0.015
POOLING_SIGMA = 1.1
# This part of each channel's mean is subtracted, so that position matters more than edge count.
CENTRING = 0.5

# A gradient's vote is |g| (cos θ − cos REACH), where positive, at an angle θ to the channel. That
# is linear in its two slopes and its length, so one product replaces the arctangent and the bins.
_TUNING = np.array(
    [(np.cos(angle - np.pi / 4), np.cos(angle + np.pi / 4), -np.cos(REACH)) for angle in ANGLES],
    np.float32,
) / np.float32(1 - np.cos(REACH))


class Edges(Extractor):
    title = "edges"
    label = "Edges"
    help = "Train on edges by their direction. On aligned pictures this is often the most accurate."
    channels = tuple(
        Channel(f"lighter towards {(hour + 2) % 12 + 1} o'clock", angle, signed=True)
        for hour, angle in enumerate(ANGLES.tolist())
    )
    drawn_as = "strokes"
    sees_brightness = False
    is_computed = True
    region_step = 2  # the channels are blurred, so every second pixel is enough

    def extract(self, pictures: Batch, mask: Bools | None) -> Floats:
        return edge_channels(to_grey(np.asarray(pictures)), mask)

    def mirrored(self, maps: Floats) -> Floats:
        opposite = (len(ANGLES) // 2 - np.arange(len(ANGLES))) % len(ANGLES)
        return maps[..., opposite, :, ::-1]


def edge_channels(grey: Floats, mask: Bools | None) -> Floats:
    """(N, 12, H, W) in float32 from (N, H, W). Scaling a picture's values changes nothing."""
    count, height, width = grey.shape
    seen = unmasked(mask, (height, width))
    fractions = (seen / seen.sum()).astype(np.float32).ravel()
    around = _thickened(seen)
    whole = around[:-1, :-1] & around[:-1, 1:] & around[1:, :-1] & around[1:, 1:]
    planes = np.empty((count, len(ANGLES), height, width), np.float32)
    # Batches this small stay in the processor's cache.
    for rows in batches(count, 4 * len(ANGLES) * height * width):
        part = planes[rows]
        levels = _levels(grey[rows] if mask is None else np.where(seen, grey[rows], 0), fractions)
        gradients = _gradients(_thickened(levels), None if mask is None else whole)
        votes = _TUNING @ gradients.reshape(len(part), 3, -1)
        votes.clip(0, np.inf, out=votes)  # several times faster than np.maximum
        _pool(votes.reshape(*part.shape[:2], *whole.shape), out=part)
        np.sqrt(part, out=part)
        flat = part.reshape(-1, height * width)
        flat -= CENTRING * (flat @ fractions)[:, None]
        if mask is not None:
            part *= seen
    return planes


def _levels(grey: Floats, fractions: Floats) -> Floats:
    """(N, H, W): the square root of the brightness, with each picture's mean as mid-grey."""
    values = grey.reshape(len(grey), -1)
    lowest = np.minimum(values.min(axis=1, keepdims=True), 0)
    peak = np.maximum(values.max(axis=1, keepdims=True), -lowest)
    peak[peak == 0] = 1
    levels = (values / peak - lowest / peak).astype(np.float32, copy=False)
    levels /= np.maximum(2 * levels @ fractions, 1e-6)[:, None]
    levels += BLACK_LEVEL
    return np.sqrt(levels, out=levels).reshape(grey.shape)


def _gradients(levels: Floats, whole: Bools | None) -> Floats:
    """(N, 3, H − 1, W − 1): the slopes along the falling and rising diagonals, and their length.

    whole : the corners whose four pixels are all seen. No other has a gradient.
    """
    count, height, width = levels.shape
    gradients = np.empty((count, 3, height - 1, width - 1), np.float32)
    falling, rising, length = gradients.swapaxes(0, 1)
    np.subtract(levels[:, 1:, 1:], levels[:, :-1, :-1], out=falling)
    np.subtract(levels[:, :-1, 1:], levels[:, 1:, :-1], out=rising)
    if whole is not None:
        gradients[:, :2] *= whole
    energy = falling * falling + rising * rising
    np.sqrt(energy, out=length)
    nearby = _surroundings(height - 1) @ energy @ _surroundings(width - 1).T
    gradients /= np.sqrt(nearby + ENERGY_FLOOR)[:, None]
    return gradients


def _thickened(planes: NDArray[Any]) -> NDArray[Any]:
    """A single row or column has no corners, so it is doubled."""
    for axis in (-2, -1):
        if planes.shape[axis] == 1:
            planes = planes.repeat(2, axis)
    return planes


def _pool(votes: Floats, out: Floats) -> None:
    """Blur (N, C, H − 1, W − 1) onto (N, C, H, W)."""
    height, width = out.shape[2:]
    lines = np.empty((*votes.shape[:3], width), np.float32)
    for targets, sources, weights in _stripes(width, 32):
        corners = votes.reshape(-1, votes.shape[3])[:, sources]
        np.matmul(corners, weights.T, out=lines.reshape(-1, width)[:, targets])
    for targets, sources, weights in _stripes(height, 12):
        np.matmul(weights, lines[:, :, sources], out=out[:, :, targets])


@lru_cache(maxsize=32)
def _stripes(length: int, size: int) -> list[tuple[slice, slice, Floats]]:
    """The pooling of a line, for `size` pixels at a time, without corners out of their reach."""
    weights, stripes = gaussian(length, max(length - 1, 1), POOLING_SIGMA), []
    for start in range(0, length, size):
        targets = slice(start, start + size)
        reached = np.flatnonzero(weights[targets].any(axis=0))
        sources = slice(reached[0], reached[-1] + 1)
        stripes.append((targets, sources, np.asfortranarray(weights[targets, sources])))
    return stripes


def _surroundings(length: int) -> Floats:
    return gaussian(length, length, CONTRAST_SIGMA)
