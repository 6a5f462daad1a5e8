"""Array types, and the one check that pictures pass before any method sees them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patchlens.core.errors import InputError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Strings = NDArray[np.str_]
Labels = NDArray[Any]
Shape = tuple[int, int]

LUMA = (0.299, 0.587, 0.114)
BATCH_VALUES = 1 << 20


def as_stack(images: ArrayLike) -> NDArray[Any]:
    """`images` as numbers of shape (N, H, W) or (N, H, W, 3), without a copy."""
    expected = "Give pictures of one size, as numbers of shape (N, H, W) or (N, H, W, 3)."
    try:
        stack = np.asarray(images)
    except ValueError as error:
        raise InputError(f"The pictures differ in size. {expected}") from error
    if stack.ndim == 4 and stack.shape[3] == 1:
        stack = stack[..., 0]
    is_stack = stack.ndim == 3 or (stack.ndim == 4 and stack.shape[3] == 3)
    if not is_stack or stack.dtype.kind not in "buif" or 0 in stack.shape[1:]:
        raise InputError(f"The pictures are {stack.dtype} of shape {stack.shape}. {expected}")
    return stack


def as_pictures(images: ArrayLike) -> Floats:
    """Finite floating-point pictures: uint8 and uint16 scaled to 0..1, other types as given."""
    stack = as_stack(images)
    if stack.dtype.kind == "u" and stack.dtype.itemsize <= 2:
        return np.divide(stack, np.iinfo(stack.dtype).max, dtype=np.float32)
    pictures = stack if stack.dtype in (np.float32, np.float64) else stack.astype(np.float64)
    if pictures.size and not np.isfinite([pictures.min(), pictures.max()]).all():
        raise InputError("A picture holds NaN or infinity. Repair it or leave it out.")
    return pictures


def to_grey(pictures: Floats) -> Floats:
    """(N, H, W) from grey or colour pictures."""
    return pictures if pictures.ndim == 3 else pictures @ np.array(LUMA, dtype=pictures.dtype)


def batches(count: int, values_each: int) -> Iterator[slice]:
    """Slices over `count` rows, each small enough to keep memory level."""
    step = max(1, BATCH_VALUES // values_each)
    return (slice(start, start + step) for start in range(0, count, step))
