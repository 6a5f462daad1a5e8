"""Locally normalised gradients, spread over orientations at full resolution."""

import numpy as np

from patchlens.core.arrays import Bools, Floats, batches

SIGNED_ANGLES = tuple(2 * np.pi * step / 8 for step in range(8))
UNSIGNED_ANGLES = tuple(np.pi * step / 6 for step in range(6))


def edge_channels(grey: Floats, mask: Bools | None) -> Floats:
    """(N, C, H, W) in float32 from (N, H, W): the signed channels, then the unsigned ones."""
    count, height, width = grey.shape
    seen = np.ones((height, width), bool) if mask is None else ~mask
    out = np.empty((count, len(SIGNED_ANGLES + UNSIGNED_ANGLES), height, width), np.float32)
    for rows in batches(count, 32 * height * width):
        part = np.where(seen, grey[rows], 0)
        part = part - np.minimum(part.min(axis=(1, 2), keepdims=True), 0)
        top = part.max(axis=(1, 2), keepdims=True)
        root = np.sqrt(part / np.where(top > 0, top, 1)).astype(np.float32)
        dx, dy = np.zeros_like(root), np.zeros_like(root)
        dx[:, :, 1:-1] = (root[:, :, 2:] - root[:, :, :-2]) * (seen[:, 2:] & seen[:, :-2])
        dy[:, 1:-1] = (root[:, 2:] - root[:, :-2]) * (seen[2:] & seen[:-2])
        energy = (dx * dx + dy * dy) * seen
        strength = np.sqrt(energy / (_blur(height) @ energy @ _blur(width).T + 1e-4))
        angle = np.arctan2(dy, dx)
        for channel, centre in enumerate(SIGNED_ANGLES + UNSIGNED_ANGLES):
            bins, period = (8, 2 * np.pi) if channel < 8 else (6, np.pi)
            turns = (angle - centre) / period
            out[rows, channel] = strength * np.maximum(1 - bins * abs(turns - np.rint(turns)), 0)
    return out


def _blur(size: int) -> Floats:
    weights = np.exp(-(np.subtract.outer(np.arange(size), np.arange(size)) ** 2) / 8)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
