"""Bring new pictures onto the scale that an estimator was trained on, or refuse them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Floats
from patchlens.core.base.pictures import ValueRange, as_pictures, provenance_of
from patchlens.core.errors import InputError

# Noise and standardising stay below this many times a range's top; 8-bit values lie far above.
HEADROOM = 8
FRACTIONS = ValueRange(0, 1, is_of_type=True)  # of white, as pictures that are scaled already are


@dataclass(frozen=True)
class ValueScale:
    """What the values of the training pictures were.

    value_range : the stored values that became 0 and 1; None where they were used as given
    usual, peak : the median and the largest of the pictures' largest values, once scaled
    """

    value_range: ValueRange | None
    usual: float = 1.0
    peak: float = 1.0

    @classmethod
    def of(cls, pictures: Floats, value_range: ValueRange | None, mask: Bools | None) -> Self:
        if value_range:
            return cls(value_range)
        peaks = _peaks(seen := _seen(pictures, mask))
        if seen.min() >= 0 and 1 / HEADROOM < peaks.max() <= 1:
            return cls(FRACTIONS)
        return cls(None, float(np.median(peaks)), max(float(peaks.max()), 1.0))

    def applied(self, stack: NDArray[Any], mask: Bools | None, is_strict: bool) -> Floats:
        """The pictures as the estimator is to see them. Each is scaled by itself alone.

        is_strict : refuse values that seem to be on another scale
        """
        trained, given = self.value_range, range_of(stack)
        if trained is None and self.usual > HEADROOM and given:
            stored = _stored(stack, given)
            if is_strict and stack.size and _peaks(stored).max() / HEADROOM > self.peak:
                raise self._refusal(stack)
            return stored
        is_8_bit = trained is not None and (trained[:2] == (0, 255) or trained == FRACTIONS)
        if is_8_bit and stack.dtype == np.uint16:
            # As in files, 16 bits may hold the same numbers as 8 do.
            whites = np.where(_peaks(stack) <= 255, 255, 65535).astype(np.float32)
            return (stack.T / whites).T
        if trained and given and not given.is_of_type and trained[:2] != given[:2]:
            if not trained.is_of_type:
                return _scaled(_stored(stack, given), trained).clip(0, 1)  # as files are read
            if is_strict and given.black < 0 and trained != FRACTIONS:
                raise self._refusal(_stored(stack, given))
        if trained and not given and stack.dtype.kind in "iu":
            pictures = _scaled(stack, trained)
            seen = _seen(pictures, mask)
            is_inside = not seen.size or 0 <= seen.min() <= seen.max() <= 1
            if is_strict and trained.is_of_type and not is_inside:
                raise self._refusal(stack)
            return pictures.clip(0, 1) if not trained.is_of_type else pictures
        pictures = as_pictures(stack)
        if is_strict and not given and stack.size and self._is_off(_seen(pictures, mask)):
            raise self._refusal(stack)
        return pictures

    def _is_off(self, pictures: Floats) -> bool:
        peak = float(_peaks(pictures).max())
        if self.value_range is None:
            is_unit = 0 < peak <= 1 and (pictures % 1).any()
            return peak / HEADROOM > self.peak or bool(is_unit and self.usual > HEADROOM)
        # A very dark picture of 8-bit values is told by its whole numbers.
        is_stored = peak > HEADROOM or (peak > 1 and not (pictures % 1).any())
        is_signed = self.value_range.black < 0 and pictures.min() < -1 / HEADROOM
        # Noise also goes below 0, but does not take a picture's mean there.
        is_centred = pictures.reshape(len(pictures), -1).mean(axis=1).min() < -1 / HEADROOM
        return bool(is_stored or is_signed or is_centred)

    def _refusal(self, stack: NDArray[Any]) -> InputError:
        if self.value_range:
            black, white, _ = self.value_range
            trained, advice = f"{black:g} to {white:g}", "Scale them alike."
            trained += "" if (black, white) == (0, 1) else ", scaled to 0..1"
        else:
            trained, advice = f"up to about {self.usual:.3g}", "Bring them to that scale."
        return InputError(
            f"These pictures are {stack.dtype} from {stack.min():.4g} to {stack.max():.4g}, but "
            f"the model was trained on values of {trained}. {advice}"
        )


def range_of(stack: NDArray[Any]) -> ValueRange | None:
    """The stored values that `as_pictures` gives as 0 and 1, if the stack says so."""
    if provenance := provenance_of(stack):
        return provenance.value_range
    is_ranged = stack.dtype.kind == "u" and stack.dtype.itemsize <= 2
    return ValueRange(0, np.iinfo(stack.dtype).max, is_of_type=True) if is_ranged else None


def _seen(pictures: Floats, mask: Bools | None) -> Floats:
    return pictures if mask is None else pictures[:, ~mask]


def _peaks(stack: NDArray[Any]) -> Floats:
    within = tuple(range(1, stack.ndim))
    return np.maximum(stack.max(axis=within), -stack.min(axis=within).astype(float))


def _stored(stack: NDArray[Any], given: ValueRange) -> Floats:
    if stack.dtype.kind == "u":
        return stack.astype(np.float64)
    return given.black + as_pictures(stack) * np.float64(given.white - given.black)


def _scaled(stored: NDArray[Any], trained: ValueRange) -> Floats:
    black, white, _ = trained
    return ((stored - np.float64(black)) / (white - black)).astype(np.float32)
