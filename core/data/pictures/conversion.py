"""Convert stored values to grey or RGB pixels, by the options `channels` and `value_range`."""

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
from patchlens.core.text import Reason

OVERSHOOT = 0.1  # resampling or noise may take floats this fraction beyond a usual range
WIDE_RANGE = 100  # in a wider range, all values from 0 to 1 look alike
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
    options : further options that would change how these pictures are read
    """

    reading: Reading
    survey: Survey | None = None
    layout: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    options: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._channels = self.reading.channels
        self._guessed: dict[bool, Levels] = {}  # for floats, and for integers
        self._whites: set[int] = set()  # of the uint16 pictures so far, by their declared bits
        self._has_faint = False  # whether a picture within 0..1 was read with a much wider range

    def convert(self, values: NDArray[Any], bits: int = 16) -> NDArray[Any]:
        """One picture, (H, W) or (H, W, C), as (H, W) or (H, W, 3): uint8, or float32 in 0..1.

        bits : how many bits of a uint16 sample its file declares to be in use
        """
        return self._mixed(self._scaled(self._chosen(values), bits))

    def convert_shrunk(self, values: Floats, ends: NDArray[Any]) -> Floats | None:
        """Scale a picture that is already shrunk, or give None if its original is needed.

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
        value_range = self._resolved_range()
        return kept | self.layout | {"value_range": value_range, "channels": self._channels}

    def _resolved_range(self) -> str:
        if self.reading.value_range != "auto":
            return self.reading.value_range
        guessed = [str(levels) for _, levels in sorted(self._guessed.items())]
        if guessed and (self._whites or self._has_faint):
            # A single range would also apply to uint16 pictures, and would refuse faint ones.
            return f"{guessed[0]};{guessed[-1]}"
        if guessed:
            return ";".join(dict.fromkeys(guessed))
        if len(self._whites) > 1:
            return "per-picture"
        white = max(self._whites, default=0)
        return {0: "8-bit", 65535: "16-bit"}.get(white, f"0,{white}")

    def value_range(self) -> ValueRange | None:
        """The values that became 0 and 1. If they vary by picture, they count as set by type."""
        option = self.resolved()["value_range"]
        if option in (UNSCALED, SCALED_BY_TYPE):
            return None
        if "," in option:
            return ValueRange(*parse_ranges(option)[0], is_of_type=";" in option)
        return ValueRange(0, 65535 if self._whites else 255, is_of_type=True)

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
        """Use the fourth channel of (N, H, W, 4) as opacity if it is mostly 0 or white."""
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

    def _scaled(self, values: NDArray[Any], bits: int) -> NDArray[Any]:
        """uint8 as it is, and all else as float32 in 0..1. Masked values become black."""
        option = self.reading.value_range
        if values.dtype == np.uint8 and option != UNSCALED:
            return values
        if isinstance(values, np.ma.MaskedArray):
            pixels = np.zeros(values.shape, np.float32)
            if values.count():
                pixels[~np.ma.getmaskarray(values)] = self._scaled(values.compressed(), bits)
            return pixels
        low, high = float(values.min()), float(values.max())
        if not (isfinite(low) and isfinite(high)):
            raise InputError("holds NaN or infinity")
        if option == UNSCALED or (option == SCALED_BY_TYPE and not has_own_range(values.dtype)):
            return values.astype(np.float32)
        levels = self._levels(values, bits)
        if has_own_range(values.dtype) and levels == (0, 65535):
            return np.divide(values, 65535, dtype=np.float32)
        if _is_faint(low, high, levels) and (values % 1).any():
            if "," in option and ";" not in option:
                raise _range_error(values, f"are too faint for {levels}")
            self._has_faint = True
        pixels = levels.apply(values)
        # Clipping may take most of a picture, as a window on a CT slice does, but not all of it.
        if (low < levels.black or high > levels.white) and (pixels % 1 > 0).mean() < 0.01:
            black, white = np.array(levels, float)
            if ((values < black) | (values > white)).mean() > 0.5:
                raise _range_error(values, f"lie outside {levels}")
        return pixels

    def _levels(self, values: NDArray[Any], bits: int = 16) -> Levels:
        option, is_float = self.reading.value_range, values.dtype.kind == "f"
        given = parse_ranges(option) if "," in option else []
        if values.dtype.kind == "b":
            return Levels(0, 1)
        if has_own_range(values.dtype):
            white, high = 2**bits - 1, values.max()
            if option in ("16-bit", SCALED_BY_TYPE) or high > white:
                white = 65535
            self._whites.add(white)
            if len(given) == 1 and given[0][1] > 255:
                return Levels(*given[0])
            is_8_bit = option == "8-bit" and white == 65535 and high <= 255
            return Levels(0, 255 if is_8_bit else white)
        if given:
            return Levels(*given[-1 if is_float else 0])
        if option != "auto":
            return _usual(values, option)
        if is_float not in self._guessed:
            self._guessed[is_float] = self._guess(is_float)
        return self._guessed[is_float]

    def _guess(self, is_float: bool) -> Levels:
        stacks = self.survey(is_float) if self.survey else ()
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
        # The margin below 0 does not grow with the range, or signed pictures would fit.
        if -margin <= low and high <= white * (1 + margin):
            return Levels(0, white)
    kind = "a usual range" if option == "per-picture" else f"{option} pictures"
    raise _range_error(values, f"do not fit {kind}")


def _is_faint(low: float, high: float, levels: Levels) -> bool:
    """Whether a picture seems to be scaled to 0..1, and would be black under these levels."""
    return low >= 0 and 0.25 < high <= 1 and levels.white - levels.black > WIDE_RANGE


def _range_error(values: NDArray[Any], fault: str) -> InputError:
    found = f"its {values.dtype.name} values from {values.min():g} to {values.max():g}"
    return InputError(Reason.of(fault, f"{found} {fault}; {SET_THE_RANGE}"))


def _channels_question(count: int) -> AmbiguousSourceError:
    choices = {"1,2,3": "the first three as red, green and blue", "mean": "the mean of all"}
    choices |= {str(number): f"only channel {number}" for number in range(1, min(count, 5) + 1)}
    choices |= {"rgba": "the fourth as opacity"} if count == 4 else {}
    question = f"A picture has {count} channels, of which up to three can be used."
    return AmbiguousSourceError(question, "channels", choices)
