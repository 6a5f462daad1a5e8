"""Stored values become grey or RGB pixels, by the options `channels` and `value_range`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats
from patchlens.core.base.pictures import ValueRange
from patchlens.core.data.options import (
    SCALED_BY_TYPE,
    UNSCALED,
    Reading,
    parse_ranges,
    pixel_options,
)
from patchlens.core.data.pictures.levels import USUAL_WHITES, Levels, robust_range
from patchlens.core.errors import AmbiguousSourceError, InputError

OVERSHOOT = 0.1  # of a usual range, as resampling or noise leaves it in floats
WIDE_RANGE = 100  # in which all of 0..1 is one shade
SET_THE_RANGE = "set value_range (--value-range=LOW,HIGH) to the values of black and white"

Survey = Callable[[bool], Iterable[NDArray[Any]]]


def has_own_range(dtype: np.dtype[Any]) -> bool:
    """Whether the type itself says what black and white are: 1, 8 or 16 bits without a sign."""
    return dtype.kind in "bu" and dtype.itemsize <= 2


@dataclass(eq=False)
class Converter:
    """Converts all pictures of one source alike, and records what it had to guess for that.

    survey : gives the source's stacks that share a range with floats (True) or with integers.
        It is called only if a range must be guessed.
    layout : the options that were resolved in arranging an array's axes
    """

    reading: Reading
    survey: Survey = lambda _: ()
    layout: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._channels = self.reading.channels
        self._guessed: dict[bool, Levels] = {}  # for floats, and for integers
        self._has_16_bits = False
        self._has_faint = False  # a picture that a single given range would refuse as scaled

    def convert(self, values: NDArray[Any]) -> NDArray[Any]:
        """One picture, (H, W) or (H, W, C), as (H, W) or (H, W, 3): uint8, or float32 in 0..1."""
        return self._mixed(self._scaled(self._chosen(values)))

    def convert_shrunk(self, values: Floats, ends: NDArray[Any]) -> Floats | None:
        """What shrinking the result of `convert` would give, or None if only the original tells.

        values : (H, W), shrunk from a grey picture
        ends : that picture's lowest and highest value, in its type
        """
        if self.reading.value_range in (UNSCALED, SCALED_BY_TYPE):
            return None
        levels, (low, high) = self._levels(ends), ends.tolist()
        is_plain = levels.black <= low and high <= levels.white and not _is_faint(low, high, levels)
        return levels.apply(values) if is_plain else None

    def resolved(self) -> dict[str, Any]:
        """The options under which any picture is read as those converted so far were."""
        kept = pixel_options(vars(self.reading))
        if kept["annotations"] != "none":  # other pictures may be marked in another format
            kept["annotations"] = "auto"
        ranges = [str(levels) for _, levels in sorted(self._guessed.items())]
        if self.reading.value_range != "auto":
            ranges = [self.reading.value_range]
        elif not ranges:
            ranges = ["16-bit" if self._has_16_bits else "8-bit"]
        elif self._has_16_bits or self._has_faint:  # which a single range would read otherwise
            ranges = [ranges[0], ranges[-1]]
        else:
            ranges = list(dict.fromkeys(ranges))
        return kept | self.layout | {"value_range": ";".join(ranges), "channels": self._channels}

    def value_range(self) -> ValueRange | None:
        """What became 0 and 1. Where that differs between pictures, it counts as set by types."""
        option = self.resolved()["value_range"]
        if option in (UNSCALED, SCALED_BY_TYPE):
            return None
        if "," in option:
            return ValueRange(*parse_ranges(option)[0], is_of_type=";" in option)
        return ValueRange(0, 65535 if self._has_16_bits else 255, is_of_type=True)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _chosen(self, values: NDArray[Any]) -> NDArray[Any]:
        """The channels that `channels` asks for."""
        count = values.shape[2] if values.ndim == 3 else 1
        if count == 1:
            return values.reshape(values.shape[:2])
        if indices := self._indices():
            if max(indices) >= count:
                raise InputError(f"has {count} channels, but channels is {self._channels}")
            return values[..., indices if indices[1:] else indices[0]]
        if count > {"mean": count, "rgba": 4}.get(self._channels, 3):
            raise _channels_question(count)
        return values

    def _indices(self) -> list[int]:
        numbers = self._channels.split(",") if self._channels[0].isdigit() else []
        return [int(number) - 1 for number in numbers]

    def settle_alpha(self, sample: NDArray[Any]) -> None:
        """Take the fourth channel of (N, H, W, 4) for opacity if it is mostly all or nothing."""
        if self._channels == "auto" and sample.shape[3:] == (4,):
            last = sample[..., 3]
            if last.max() in USUAL_WHITES and np.isin(last, (0, last.max())).mean() > 0.5:
                self._channels = "rgba"

    def _mixed(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Grey or RGB, from the chosen and scaled channels."""
        if pixels.ndim == 2 or (pixels.shape[2] == 3 and self._channels != "mean"):
            return pixels
        if self._channels == "mean":
            return as_floats(pixels).mean(axis=2)
        if pixels.shape[2] == 4:
            return on_white(as_floats(pixels[..., :3]), as_floats(pixels[..., 3]))
        return np.dstack([pixels, np.zeros_like(pixels[..., 0])])

    def _scaled(self, values: NDArray[Any]) -> NDArray[Any]:
        """uint8 as it is, and all else as float32 in 0..1. Masked values become black."""
        option = self.reading.value_range
        if values.dtype == np.uint8 and option != UNSCALED:
            return values
        if isinstance(values, np.ma.MaskedArray):
            pixels = np.zeros(values.shape, np.float32)
            if values.count():
                pixels[~np.ma.getmaskarray(values)] = self._scaled(values.compressed())
            return pixels
        low, high = float(values.min()), float(values.max())
        if not (isfinite(low) and isfinite(high)):
            raise InputError("holds NaN or infinity")
        if option == UNSCALED or (option == SCALED_BY_TYPE and not has_own_range(values.dtype)):
            return values.astype(np.float32)
        levels = self._levels(values)
        if has_own_range(values.dtype) and levels == (0, 65535):
            return np.divide(values, 65535, dtype=np.float32)
        if _is_faint(low, high, levels) and (values % 1).any():
            if "," in option and ";" not in option:
                raise InputError(
                    f"{_its_values(values)} are too faint for {levels}; {SET_THE_RANGE}"
                )
            self._has_faint = True
        pixels = levels.apply(values)
        # Clipping may take most of a picture, as a window on a CT slice does, but not all of it.
        if (low < levels.black or high > levels.white) and (pixels % 1 > 0).mean() < 0.01:
            black, white = np.array(levels, float)
            if ((values < black) | (values > white)).mean() > 0.5:
                raise InputError(f"{_its_values(values)} lie outside {levels}; {SET_THE_RANGE}")
        return pixels

    def _levels(self, values: NDArray[Any]) -> Levels:
        option, is_float = self.reading.value_range, values.dtype.kind == "f"
        given = parse_ranges(option) if "," in option else []
        if values.dtype.kind == "b":
            return Levels(0, 1)
        if has_own_range(values.dtype):
            self._has_16_bits = True
            if len(given) == 1 and given[0][1] > 255:
                return Levels(*given[0])
            return Levels(0, 255 if option == "8-bit" and values.max() <= 255 else 65535)
        if given:
            return Levels(*given[-1 if is_float else 0])
        if option != "auto":
            return _usual(values, option)
        if is_float not in self._guessed:
            self._guessed[is_float] = self._guess(is_float)
        return self._guessed[is_float]

    def _guess(self, is_float: bool) -> Levels:
        stacks = self.survey(is_float)
        if indices := self._indices():
            stacks = (
                stack[..., indices] if stack.shape[3:] > (max(indices),) else stack
                for stack in stacks
            )
        levels, has_outliers = robust_range(stacks)
        if has_outliers or levels not in ((0, 1), (0, 255)):
            clipped = ", and a few outliers are clipped (value_range)" if has_outliers else ""
            self.note(f"Values from {levels.black:g} to {levels.white:g} become 0 to 1{clipped}.")
        return levels


def as_floats(pixels: NDArray[Any]) -> Floats:
    """float32 in 0..1, from that or from uint8."""
    return np.divide(pixels, 255, dtype=np.float32) if pixels.dtype == np.uint8 else pixels


def on_white(pixels: Floats, alpha: Floats) -> Floats:
    """Transparent pixels laid on white, or on black if white would hide all of them."""
    alpha = alpha if pixels.ndim == 2 else alpha[..., None]
    laid = pixels * alpha + (1 - alpha)
    return laid if laid.min() < 1 - 1e-6 else pixels * alpha


def _usual(values: NDArray[Any], option: str) -> Levels:
    """The usual range that holds this one picture, among those that `option` allows."""
    whites = {"8-bit": [255], "16-bit": [65535]}.get(option, [255, 65535])
    is_float = values.dtype.kind == "f"
    margin = OVERSHOOT if is_float else 0
    low, high = float(values.min()), float(values.max())
    for white in [1, *whites] if is_float or option == "per-picture" else whites:
        # Only the first range gives way below 0: a wider one would take in signed pictures.
        if -margin <= low and high <= white * (1 + margin):
            return Levels(0, white)
    kind = "a usual range" if option == "per-picture" else f"{option} pictures"
    raise InputError(f"{_its_values(values)} do not fit {kind}; {SET_THE_RANGE}")


def _is_faint(low: float, high: float, levels: Levels) -> bool:
    """Whether a picture fills much of 0..1, all of which these levels make one shade."""
    return low >= 0 and 0.25 < high <= 1 and levels.white - levels.black > WIDE_RANGE


def _its_values(values: NDArray[Any]) -> str:
    return f"its {values.dtype.name} values from {values.min():g} to {values.max():g}"


def _channels_question(count: int) -> AmbiguousSourceError:
    choices = {"1,2,3": "the first three as red, green and blue", "mean": "the mean of all"}
    choices |= {str(number): f"only channel {number}" for number in range(1, min(count, 5) + 1)}
    choices |= {"rgba": "the fourth as opacity"} if count == 4 else {}
    question = f"A picture has {count} channels, of which up to three can be used."
    return AmbiguousSourceError(question, "channels", choices)
