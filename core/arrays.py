"""Array types, and small operations on arrays that several parts share."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Strings = NDArray[np.str_]
Labels = NDArray[Any]
Shape = tuple[int, int]

LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601, as Pillow has it
BATCH_VALUES = 1 << 20  # a few megabytes, which stay in the processor's cache
DIM = 0.25  # 14 bits stored in 16 never get brighter than this


def to_grey(pictures: Floats) -> Floats:
    """(N, H, W) from grey or colour pictures."""
    return pictures if pictures.ndim == 3 else pictures @ np.array(LUMA, dtype=pictures.dtype)


def white_level(images: Floats) -> float:
    """1, or the brightest value of a set that uses only the dark end of its range."""
    if images[:1].max(initial=0) > DIM:  # nearly always, and then one picture is enough to tell
        return 1.0
    brightest = float(images.max(initial=0))
    return brightest if 0 < brightest <= DIM else 1.0


def to_bytes(images: Floats, white: float = 1.0) -> NDArray[np.uint8]:
    """Pictures of any shape as levels from 0 to 255, with `white` at 255."""
    return (np.clip(images / white, 0, 1) * 255 + 0.5).astype(np.uint8, order="C")


def unmasked(mask: Bools | None, shape: Shape) -> Bools:
    """(H, W): the pixels that a mask, if there is one, leaves to be seen."""
    return np.ones(shape, bool) if mask is None else np.logical_not(mask)


def batches(count: int, values_each: int) -> list[slice]:
    """Slices over `count` rows, each small enough to keep memory level."""
    step = max(1, BATCH_VALUES // values_each)
    return [slice(start, start + step) for start in range(0, count, step)]


def evenly(rows: NDArray[Any], count: int) -> NDArray[Any]:
    """At most `count` of `rows`, evenly spaced, so that every sequence of frames has its share."""
    return rows if len(rows) <= count else rows[np.arange(count) * len(rows) // count]


@lru_cache(maxsize=32)
def gaussian(targets: int, sources: int, sigma: float) -> Floats:
    """(targets, sources): a blur between two lines of points that share their middle."""
    distances = np.subtract.outer(np.arange(targets), np.arange(sources)) + (sources - targets) / 2
    weights = np.exp(-((distances / sigma) ** 2) / 2) * (np.abs(distances) < 4 * sigma)
    return np.asfortranarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


@lru_cache(maxsize=16)
def overlaps(pixels: int, cells: int) -> Floats:
    """(pixels, cells): the fraction of each pixel of a line that lies in each cell."""
    pixel, cell = np.ogrid[:pixels, :cells]
    ends = np.minimum((pixel + 1) * cells, (cell + 1) * pixels)
    return np.maximum(ends - np.maximum(pixel * cells, cell * pixels), 0) / cells


def area_means(planes: Floats, shape: Shape) -> Floats:
    """(..., *shape) from (..., H, W): each value is the mean of the area it covers."""
    dtype = np.result_type(planes, np.float32)
    down, across = (
        (overlaps(old, new) * new / old).astype(dtype)
        for old, new in zip(planes.shape[-2:], shape, strict=True)
    )
    return down.T @ np.ascontiguousarray(planes, dtype) @ across


def resized(pictures: Floats, shape: Shape) -> Floats:
    """`area_means` for a stack of grey or colour pictures."""
    if pictures.ndim == 3:
        return area_means(pictures, shape)
    return np.moveaxis(area_means(np.moveaxis(pictures, 3, 1), shape), 1, 3)


def blanked(pictures: Floats, mask: Bools | None) -> Floats:
    """A stack that is black under the mask, which is stretched over its pictures."""
    if mask is None:
        return pictures
    pictures = pictures.copy()
    pictures[:, resized_mask(mask, pictures.shape[1:3])] = 0
    return pictures


def resized_mask(mask: Bools, shape: Shape) -> Bools:
    """The mask at `shape`, true at each pixel that it touches."""
    down, across = map(overlaps, shape, mask.shape)
    return down @ mask @ across.T > 0


@lru_cache(maxsize=16)
def dct_matrix(length: int) -> Floats:
    """The orthonormal DCT-II as a matrix: (frequencies, pixels)."""
    steps = np.arange(length)
    basis = np.sqrt(2 / length) * np.cos(np.pi * np.outer(steps, steps + 0.5) / length)
    basis[0] /= np.sqrt(2)
    return basis
