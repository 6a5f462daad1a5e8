"""Find which axis of an array is which, and turn it into upright pictures."""

from dataclasses import replace
from enum import IntEnum
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Shape
from patchlens.core.data import limits
from patchlens.core.data.options import Reading
from patchlens.core.errors import AmbiguousSourceError, InputError

USUAL_CHANNELS = (1, 3, 4)
MOST_CHANNELS = 16  # a longer last axis is not guessed to be channels
SMALLEST_ROW = 16  # values; a shorter row is not guessed to be a picture
SAMPLE = 64  # pictures or rows that a guess looks at

Layout = dict[str, Any]  # reading options, with the values that were found for them


class Fit(IntEnum):
    NONE = 0
    PROPORTIONS = 1
    SIZE = 2


def as_upright_stack(
    values: NDArray[Any], count: int | None, from_matlab: bool, reading: Reading, name: str
) -> tuple[NDArray[Any], Layout]:
    """(N, H, W) or (N, H, W, C), as a view where possible.

    count : the number of labels, if there are any
    """
    is_turned = reading.pixel_order == ("rows" if from_matlab else "columns")
    axis = _picture_axis(values, count, from_matlab, is_turned, reading, name)
    stack = _counted_along(values, axis)
    layout: Layout = {}
    if stack.ndim == 2:
        by_columns = from_matlab != is_turned
        stack, layout = _from_rows(stack, by_columns, reading, name)
    else:
        # The short channel axis can be found again in any array, so it is not recorded.
        if stack.ndim == 4 and _has_planes(stack.shape[1:], reading):
            stack = np.moveaxis(stack, 1, 3)
        stack = stack.swapaxes(1, 2) if is_turned else stack
    stored = {"stored_height": stack.shape[1], "stored_width": stack.shape[2]}
    return stack, layout | stored | {"picture_axis": axis}


def as_one_picture(values: NDArray[Any] | None, reading: Reading) -> tuple[NDArray[Any], Layout]:
    """(H, W) or (H, W, C), from the array of a file that holds one picture."""
    if values is None:
        raise InputError("a pickle, which is never loaded; save it as numbers")
    values = values[0] if values.ndim == 4 and len(values) == 1 else values
    if values.ndim not in (2, 3) or values.dtype.kind not in "buif" or not values.size:
        raise InputError(f"holds {values.dtype.name} of shape {values.shape}, which is no picture")
    if values.ndim == 3 and _has_planes(values.shape, reading):
        values = np.moveaxis(values, 0, 2)
    limits.check_picture(*values.shape[1::-1])
    limits.check_samples(values.size)
    upright = values.swapaxes(0, 1) if reading.pixel_order == "columns" else values
    height, width = upright.shape[:2]
    return upright, {"picture_axis": "none", "stored_height": height, "stored_width": width}


def is_one_picture(values: NDArray[Any], reading: Reading, is_likely: bool) -> bool:
    """Whether an array without labels is one picture, and not several.

    is_likely : its file is one of many, which suggests a file for each picture
    """
    if not 2 <= values.ndim <= 3 or values.dtype.kind not in "buif" or min(values.shape[:2]) < 1:
        return False
    is_turned = reading.pixel_order == "columns"
    return _picture_axis(values, None, False, is_turned, reading, "", is_likely) == "none"


def is_stored_row(length: int, reading: Reading) -> bool:
    """Whether `length` values are one grey or colour picture of the stored size."""
    height, width = reading.stored_height, reading.stored_width
    is_given = isinstance(height, int) and isinstance(width, int)
    return is_given and length / (int(height) * int(width)) in (1, 3)


def _counted_along(values: NDArray[Any], axis: str) -> NDArray[Any]:
    return {"none": values[None], "first": values, "last": np.moveaxis(values, -1, 0)}[axis]


def _picture_axis(
    values: NDArray[Any],
    count: int | None,
    from_matlab: bool,
    is_turned: bool,
    reading: Reading,
    name: str,
    is_likely_one: bool = False,
) -> str:
    """The axis that counts pictures: by the labels, the stored size, the option or a guess."""
    shape = values.shape
    axes = ["last", "first"] if from_matlab and len(shape) > 2 else ["first", "last"]
    if len(shape) < 4:
        axes.append("none")
    if count is not None:
        axes = [axis for axis in axes if len(_counted_along(values, axis)) == count]
        if not axes:
            raise InputError(f"{name} has the shape {shape}, which does not fit {count} labels.")
    fits = {axis: _fit(_counted_along(values, axis).shape[1:], is_turned, reading) for axis in axes}
    best = max(fits.values())
    axes = [axis for axis in axes if fits[axis] == best]
    # A model's picture_axis does not apply to a matrix that does not fit its stored size.
    is_unlike = best == Fit.NONE and reading.stored_width != "auto" and len(shape) == 2
    if reading.picture_axis in axes and (reading.picture_axis == "none" or not is_unlike):
        return reading.picture_axis
    if count is not None or len(axes) == 1:
        return axes[0]
    guess = _guessed_axis(values, from_matlab, reading, is_likely_one)
    return guess if guess in axes else axes[0]


def _fit(shape: tuple[int, ...], is_turned: bool, reading: Reading) -> Fit:
    """Whether one picture's shape has the stored size, only its proportions, or neither."""
    height, width = reading.stored_height, reading.stored_width
    if not (isinstance(height, int) and isinstance(width, int)):
        if reading.shape is None or reading.picture_axis != "auto":
            return Fit.NONE
        # A model that was not trained on an array file knows only its working size.
        height, width = reading.shape
        sized = replace(reading, stored_height=height, stored_width=width)
        return Fit.SIZE if _fit(shape, is_turned, sized) == Fit.SIZE else Fit.NONE
    if len(shape) == 1:
        return Fit.SIZE if is_stored_row(shape[0], reading) else Fit.NONE
    if len(shape) == 3:
        has_planes = _has_planes(shape, reading)
        if shape[0 if has_planes else 2] > 4 and reading.channels in ("auto", "rgba"):
            return Fit.NONE
        shape = shape[1:] if has_planes else shape[:2]
    rows, columns = shape[::-1] if is_turned else shape
    if (rows, columns) == (height, width):
        return Fit.SIZE
    return Fit.PROPORTIONS if rows * width == columns * height else Fit.NONE


def _guessed_axis(
    values: NDArray[Any], from_matlab: bool, reading: Reading, is_likely: bool
) -> str:
    shape = values.shape
    if len(shape) == 2:
        return "first" if _holds_rows(values, reading, is_likely) else "none"
    if len(shape) == 3:
        first, middle, last = shape
        usual_channels = 0 if from_matlab else 4
        most = MOST_CHANNELS if is_likely else usual_channels
        has_planes = is_likely and first <= 4 < min(middle, last)
        if last == 3 or has_planes or (last <= most and last < min(first, middle)):
            return "none"
        if first != last and middle in (first, last):
            return "first" if middle == last else "last"  # square pictures
    elif shape[3] in USUAL_CHANNELS and shape[2] not in USUAL_CHANNELS:
        return "first"
    return "last" if from_matlab else "first"


def _holds_rows(matrix: NDArray[Any], reading: Reading, is_likely_one: bool) -> bool:
    """Whether each row is a picture. In one picture, neighbouring rows would be similar."""
    count, length = matrix.shape
    if count == length or length < SMALLEST_ROW:
        return False
    if count == 1 or (reading.stored_height != "auto" and reading.stored_width == "auto"):
        return True
    stacks = [matrix[:SAMPLE].reshape(-1, side, length // side) for side in _heights(length)]
    as_rows = min(map(_roughness, stacks), default=np.inf)
    return as_rows < (0.8 if is_likely_one else 1.2) * _roughness(matrix[None, :SAMPLE])


def _has_planes(shape: tuple[int, ...], reading: Reading) -> bool:
    """Whether one picture's channels come first."""
    first, _, last = shape
    size = {reading.stored_height, reading.stored_width}
    if (size == set(shape[1:])) != (size == set(shape[:2])):
        return size == set(shape[1:])
    if reading.channel_axis != "auto":
        return reading.channel_axis == "first"
    return last not in USUAL_CHANNELS and (first in USUAL_CHANNELS or first < last)


def _from_rows(
    rows: NDArray[Any], by_columns: bool, reading: Reading, name: str
) -> tuple[NDArray[Any], Layout]:
    length = rows.shape[1]

    def arranged(height: int, width: int, channel_axis: str = "") -> NDArray[Any]:
        lines = (width, height) if by_columns else (height, width)
        if channel_axis == "first":
            return np.moveaxis(rows.reshape(-1, 3, *lines), 1, 3)
        return rows.reshape(-1, *lines, 3) if channel_axis else rows.reshape(-1, *lines)

    def grey_roughness(height: int) -> float:
        return _roughness(arranged(height, length // height))

    def colour_axis(size: Shape) -> str:
        """Colour comes plane after plane (CIFAR, MATLAB) or pixel after pixel."""
        if reading.channel_axis != "auto":
            return reading.channel_axis
        return min("first", "last", key=lambda axis: _roughness(arranged(*size, axis)))

    size = _given_size(length, reading, name)
    if size is None and isqrt(length) ** 2 == length:
        size = isqrt(length), isqrt(length)
    if size is None:
        heights = sorted(_heights(length), key=grey_roughness)
        size = isqrt(length // 3), isqrt(length // 3)
        is_colour = 3 * size[0] ** 2 == length
        if is_colour and heights and reading.channel_axis == "auto":
            # 3,072 values may be 32×32 in colour or 48×64 in grey.
            colour = _roughness(arranged(*size, colour_axis(size)))
            is_colour = colour <= 1.2 * grey_roughness(heights[0])
        if not is_colour:
            height = _stored_height(length, heights, reading.shape, name)
            size = height, length // height
    axis = colour_axis(size) if size[0] * size[1] < length else ""
    stack = arranged(*size, axis)
    return stack.swapaxes(1, 2) if by_columns else stack, {"channel_axis": axis} if axis else {}


def _given_size(length: int, reading: Reading, name: str) -> Shape | None:
    """The size that the options give to a picture of `length` values."""
    height, width = reading.stored_height, reading.stored_width
    if isinstance(height, int) and isinstance(width, int):
        if is_stored_row(length, reading):
            return height, width
        if height == width:  # a model of square pictures also reads squares of another size
            return None
        raise InputError(
            f"The rows of {name} have {length} values, which is no picture of {height}×{width}. "
            "Set stored_height and stored_width."
        )
    pixels = length if reading.channel_axis == "auto" else length / 3
    for option, side in ("stored_height", height), ("stored_width", width):
        if isinstance(side, int):
            if pixels % side:
                raise InputError(f"{option} must divide the {pixels:g} pixels of a row of {name}.")
            other = int(pixels // side)
            return (side, other) if option == "stored_height" else (other, side)
    return None


def _heights(length: int) -> list[int]:
    """The possible heights of a grey picture of `length` pixels, up to proportions of 8 to 1."""
    sides = [
        side for side in range(2, isqrt(length) + 1) if length % side == 0 and length <= 8 * side**2
    ]
    return [*sides, *(length // side for side in sides)]


def _stored_height(length: int, likely: list[int], working: Shape | None, name: str) -> int:
    if working and working[0] * working[1] == length:
        return working[0]
    if not likely:
        raise InputError(
            f"The rows of {name} have {length} values, which is no usual size for a picture. "
            "Set stored_height, or save it as (pictures, height, width)."
        )
    choices = {str(height): f"{height} high and {length // height} wide" for height in likely[:4]}
    question = f"{name} holds one picture in each row, but not its size. The likeliest is first."
    raise AmbiguousSourceError(question, "stored_height", choices)


def _roughness(stack: NDArray[Any]) -> float:
    """The mean difference between neighbouring rows, which is lowest for the right layout."""
    with np.errstate(all="ignore"):
        steps = np.nan_to_num(abs(np.diff(stack[:SAMPLE].astype(float), axis=1)))
        return float(steps.sum() / max(steps.size, 1))
