"""Find which axis of an array is which, and turn it into upright pictures."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Shape
from patchlens.core.data.reading import Reading
from patchlens.core.errors import AmbiguousSourceError, InputError

CHANNELS = (1, 3, 4)
SAMPLE = 64


def as_upright_stack(
    values: NDArray[Any], count: int | None, from_matlab: bool, reading: Reading, name: str
) -> NDArray[Any]:
    """(N, H, W) or (N, H, W, 3), as a view where possible.

    count : the number of labels, if there are any
    """
    is_grey = values.ndim == 2 and values.shape[0] == values.shape[1]
    if count is None and (is_grey or values.shape[2:] == (3,)):
        return values[None]  # a single picture
    stack = np.moveaxis(values, _count_axis(values.shape, count, from_matlab, name), 0)
    if stack.ndim == 2:
        by_columns = reading.pixel_order == "columns" or (
            from_matlab and reading.pixel_order == "auto"
        )
        return _from_rows(stack, by_columns, reading, name)
    if stack.ndim == 4:
        if stack.shape[3] not in CHANNELS:
            stack = np.moveaxis(stack, 1, 3)
        if stack.shape[3] not in CHANNELS:
            raise InputError(
                f"{name} has the shape {values.shape}, in which no axis is 1, 3 or 4 colour "
                "channels. Save it as (pictures, height, width)."
            )
        stack = stack[..., 0] if stack.shape[3] == 1 else stack
    is_turned = reading.pixel_order == ("rows" if from_matlab else "columns")
    return stack.swapaxes(1, 2) if is_turned else stack


def _count_axis(shape: tuple[int, ...], count: int | None, from_matlab: bool, name: str) -> int:
    ends = [-1, 0] if from_matlab and len(shape) > 2 else [0, -1]
    if count is not None:
        ends = [axis for axis in ends if shape[axis] == count]
        if not ends:
            raise InputError(f"{name} has the shape {shape}, which does not fit {count} labels.")
    elif len(shape) == 3 and shape[0] != shape[2] and shape[1] in (shape[0], shape[2]):
        return 0 if shape[1] == shape[2] else -1  # square pictures
    elif len(shape) == 4 and shape[3] in CHANNELS and shape[2] not in CHANNELS:
        return 0
    return ends[0]


def _from_rows(rows: NDArray[Any], by_columns: bool, reading: Reading, name: str) -> NDArray[Any]:
    length = rows.shape[1]

    def grey(height: int) -> NDArray[Any]:
        return (
            rows.reshape(-1, length // height, height)
            if by_columns
            else rows.reshape(-1, height, length // height)
        )

    if isinstance(reading.stored_height, int):
        if length % reading.stored_height:
            raise InputError(f"stored_height must divide the {length} values of a row of {name}.")
        stack = grey(reading.stored_height)
    elif isqrt(length) ** 2 == length:
        stack = grey(isqrt(length))
    else:
        sides = [
            side
            for side in range(2, isqrt(length) + 1)
            if length % side == 0 and length <= 8 * side**2
        ]
        heights = sorted(
            [*sides, *(length // side for side in sides)],
            key=lambda height: _roughness(grey(height)),
        )
        colour = _square_colour(rows)
        # 3,072 values may be 32×32 in colour or 48×64 in grey.
        if colour is None or (heights and _roughness(colour) > 1.2 * _roughness(grey(heights[0]))):
            stack = grey(_stored_height(length, heights, reading.shape, name))
        else:
            stack = colour
    return stack.swapaxes(1, 2) if by_columns else stack


def _square_colour(rows: NDArray[Any]) -> NDArray[Any] | None:
    """Colour comes plane after plane (CIFAR, MATLAB) or pixel after pixel."""
    side = isqrt(rows.shape[1] // 3)
    if 3 * side**2 != rows.shape[1]:
        return None
    planes = np.moveaxis(rows.reshape(-1, 3, side, side), 1, 3)
    return min(planes, rows.reshape(-1, side, side, 3), key=_roughness)


def _stored_height(length: int, likely: list[int], working: Shape | None, name: str) -> int:
    if working and working[0] * working[1] == length:
        return working[0]
    if not likely:
        raise InputError(
            f"The rows of {name} have {length} values, which is no usual size for a picture. "
            "Set stored_height, or save it as (pictures, height, width)."
        )
    choices = {str(height): f"{height} high and {length // height} wide" for height in likely[:4]}
    question = f"{name} holds a picture to a row, and does not say its size. The first fits best."
    raise AmbiguousSourceError(question, "stored_height", choices)


def _roughness(stack: NDArray[Any]) -> float:
    """How much neighbouring lines differ: least when the pixels are arranged as they were."""
    with np.errstate(all="ignore"):
        steps = np.nan_to_num(abs(np.diff(stack[:SAMPLE].astype(float), axis=1)))
        return float(steps.sum() / max(steps.size, 1))
