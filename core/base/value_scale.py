"""Bring new pictures onto the scale that an estimator was trained on, or refuse them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Floats
from patchlens.core.base.batch import Batch, rescaled
from patchlens.core.base.pictures import ValueRange, range_of_type
from patchlens.core.errors import InputError

# Noise and standardising stay below this many times a range's top; 8-bit values lie far above.
HEADROOM = 8
MARGIN = 1 / HEADROOM  # values this little outside 0..1 are rounding, ringing or slight noise
NOISY_SHARE = 0.25  # even strong noise takes fewer of a picture's values beyond that margin
FRACTIONS = ValueRange(0, 1, is_of_type=True)  # of white, as pictures that are scaled already are


@dataclass(frozen=True)
class ValueScale:
    """What the values of the training pictures were.

    value_range : the stored values that became 0 and 1; None where they were used as given
    usual, peak : for values used as given, the median and the largest of the pictures' peaks
    is_signed : they were spread around zero, as in -1..1 or after standardising
    """

    value_range: ValueRange | None
    usual: float = 1.0
    peak: float = 1.0
    is_signed: bool = False

    @classmethod
    def of(cls, batch: Batch, mask: Bools | None) -> Self:
        if batch.value_range:
            return cls(batch.value_range)
        seen = _seen(batch.pixels, mask)
        peaks, lows = _peaks(seen), seen.min(axis=1)
        usual, usual_low = float(np.median(peaks)), float(np.median(lows))
        if lows.min() >= 0 and MARGIN < peaks.max() <= 1:
            return cls(FRACTIONS, usual)
        # Noise also goes below 0, but not far, and it leaves the mean above 0.
        is_signed = usual_low < -usual / 2 or seen.mean(dtype=float) < -usual_low / HEADROOM
        return cls(None, usual, max(float(peaks.max()), 1.0), bool(is_signed))

    def applied(self, stack: Batch | NDArray[Any], mask: Bools | None, is_strict: bool) -> Batch:
        """The pictures as the estimator is to see them. Each is scaled by itself alone.

        is_strict : refuse values that seem to be on another scale
        """
        batch = self._converted(stack)
        if is_strict and len(batch) and self._is_off(batch, _seen(batch.pixels, mask)):
            raise self._refusal(stack)
        return batch

    def _converted(self, stack: Batch | NDArray[Any]) -> Batch:
        """The same stored values become what they became in training, where that is known."""
        trained = self.value_range
        if not isinstance(stack, Batch):
            is_8_bit = trained is not None and (trained[:2] == (0, 255) or trained == FRACTIONS)
            if is_8_bit and stack.dtype == np.uint16:
                # As in files, 16 bits may hold the same numbers as 8 do.
                whites = np.where(_peaks(_seen(stack, None)) <= 255, 255, 65535)
                return Batch((stack.T / whites.astype(np.float32)).T, trained)
            if trained and stack.dtype.kind in "iu" and not range_of_type(stack.dtype):
                pixels = trained.apply(stack)
                return Batch(pixels if trained.is_of_type else pixels.clip(0, 1), trained)
        batch = Batch.of(stack)
        given = batch.value_range
        if trained is None:
            must_rescale = self.usual > HEADROOM
        else:
            must_rescale = bool(given and not (trained.is_of_type or given.is_of_type))
        if given is None or given == trained or not must_rescale:
            return batch
        pixels = rescaled(batch.pixels, given, trained)
        return replace(
            batch, pixels=pixels, value_range=trained, features={}, originals_range=given
        )

    def _is_off(self, batch: Batch, seen: Floats) -> bool:
        """seen : (N, values) outside the mask"""
        trained, given = self.value_range, batch.value_range
        low, high = float(seen.min()), float(seen.max())
        if trained is None:
            is_unit = low >= 0 and 0 < high <= 1
            if self.is_signed and (given or is_unit):
                return True
            is_scaled = is_unit and self.usual > HEADROOM and bool((seen % 1).any())
            return is_scaled or max(high, -low) / HEADROOM > self.peak
        if given:
            has_other_black = given.black < 0 and trained.is_of_type and not given.is_of_type
            return low < 0 or high > 1 or (has_other_black and trained != FRACTIONS)
        # A very dark picture of 8-bit values is told by its whole numbers.
        is_stored = high > HEADROOM or (high > 1 and not (seen % 1).any())
        # Noise crosses both ends of 0..1, while values in -1..1 cross only the lower one.
        is_signed = low < -MARGIN and (high <= 1 or trained.black < 0)
        if is_stored or is_signed or -MARGIN <= low <= high <= 1 + MARGIN:
            return is_stored or is_signed
        return bool((abs(seen - 0.5) > 0.5 + MARGIN).mean(axis=1).max() > NOISY_SHARE)

    def _refusal(self, stack: Batch | NDArray[Any]) -> InputError:
        values = np.asarray(stack)
        if isinstance(stack, Batch) and (given := stack.value_range) and not given.is_of_type:
            values = rescaled(values, given, None)
        if self.value_range:
            black, white, _ = self.value_range
            trained, advice = f"values of {black:g} to {white:g}", "Scale them alike."
            trained += "" if (black, white) == (0, 1) else ", scaled to 0..1"
        else:
            signed = "signed " if self.is_signed else ""
            trained = f"{signed}values of up to about {self.usual:.3g}, given as bare arrays"
            advice = "Bring them to that scale."
        return InputError(
            f"These pictures are {values.dtype} from {values.min():.4g} to {values.max():.4g}, but "
            f"the model was trained on {trained}. {advice}"
        )


def _seen(pictures: NDArray[Any], mask: Bools | None) -> NDArray[Any]:
    """(N, values): those outside the mask."""
    seen = pictures if mask is None else pictures[:, ~mask]
    return seen.reshape(len(seen), int(np.prod(seen.shape[1:])))


def _peaks(seen: NDArray[Any]) -> Floats:
    return np.maximum(seen.max(axis=1), -seen.min(axis=1).astype(float))
