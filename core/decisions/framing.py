"""How a model reads, crops and aligns new pictures, whatever form they come in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Floats, Shape
from patchlens.core.base.batch import Batch, Images, unscaled
from patchlens.core.base.classifier import Classifier
from patchlens.core.base.pictures import is_pillow, stack_of_one
from patchlens.core.base.value_scale import FRACTIONS, HEADROOM
from patchlens.core.data.arrays.pictures import ArrayPicture
from patchlens.core.data.decoding import decode
from patchlens.core.data.entries import Entry
from patchlens.core.data.loading import LONGER_SIDE
from patchlens.core.data.options import (
    SCALED_BY_TYPE,
    UNSCALED,
    Reading,
    pixel_options,
)
from patchlens.core.data.originals import concatenated, entries_of, from_source, recut
from patchlens.core.data.pictures.conversion import OVERSHOOT, Converter
from patchlens.core.data.sources import Source
from patchlens.core.data.streaming import Chunk, stream
from patchlens.core.errors import InputError
from patchlens.core.prepare.alignment import Aligner, Match
from patchlens.core.prepare.box import Box

# Files of 12 or 14 bits, read as 16, stay below this fraction of the training pictures' peak.
DIM_FRACTION = 1 / 3

Inputs = Images | Source | Iterable[Source]


@dataclass(frozen=True, eq=False)
class Framer:
    """Turns a photo into the picture that an estimator sees.

    reading : with only PIXEL_OPTIONS set, as they were resolved in training
    photo_shape : the usual size of the photos that were cropped or aligned in training
    """

    reading: Reading = Reading()  # noqa: RUF009 (it is frozen)
    aligner: Aligner | None = None
    crop: Box | None = None
    photo_shape: Shape | None = None

    @property
    def frames(self) -> bool:
        return bool(self.aligner or self.crop)

    def locate(self, photo: Floats, shape: Shape) -> tuple[Box, Match | None]:
        """The box to cut from a photo for the working size `shape`, and how well it was found."""
        if self.photo_shape and self._is_cut_out(photo.shape[:2], shape):
            return Box(0, 0, shape[1], shape[0]), None
        if self.aligner:
            match = self.aligner.locate(photo)
            return match.box, match
        assert self.crop
        return self.crop, None

    def stream(
        self,
        sources: Source | Iterable[Source],
        estimator: Classifier,
        matches: dict[str, Match],
        **options: Any,
    ) -> Iterator[Chunk]:
        """The framed pictures of `sources`. Each photo's match is added to `matches`, by name.

        options : fields of `Reading` that are to differ from those in training
        """
        shape, scale = estimator.shape_, estimator.scale_

        def locate(name: str, photo: Floats) -> Box:
            box, match = self.locate(photo, shape)
            if match:
                matches[name] = match
            return box

        trained = pixel_options(vars(self.reading))
        names_ranges = "," in self.reading.value_range
        is_bare = scale is not None and scale.value_range == FRACTIONS and not names_ranges
        if scale and (is_bare or scale.value_range is None):  # it took its values as given
            trained["value_range"] = UNSCALED if scale.usual > HEADROOM else SCALED_BY_TYPE
        for chunk in stream(sources, shape, locate if self.frames else None, **trained | options):
            if scale and is_bare and "value_range" not in options:
                _check_needs_no_range(chunk, scale.usual, estimator.sees_brightness)
            yield chunk

    def pictures(self, images: Any, estimator: Classifier) -> Batch | NDArray[Any]:
        """One stack from any of `Inputs`. An array that needs no framing is passed on as it is."""
        images = [images] if is_pillow(images) else images
        shape, is_list = estimator.shape_, isinstance(images, list | tuple) and len(images)
        if isinstance(images[0] if is_list else images, str | PathLike):
            return self._read(images, estimator)
        if is_list and (self.frames or any(_is_of_other_size(each, shape) for each in images)):
            return concatenated(self._from_memory(stack_of_one(each), estimator) for each in images)
        stack = unscaled(images)
        if not self.frames and stack.shape[1:3] == shape:
            return stack
        if isinstance(stack, Batch) and (entries := entries_of(stack)):
            return recut(stack, [self._framed(each, shape) for each in entries], shape)
        if not self.frames or self._is_cut_out(stack.shape[1:3], shape):
            return stack
        if self.photo_shape and max(stack.shape[1:3]) <= LONGER_SIDE < max(self.photo_shape):
            raise InputError(
                f"The model finds its box in whole photos of about {self.photo_shape}, and these "
                f"of {stack.shape[1:3]} seem shrunk. Give it the photos, or their folder's path."
            )
        return self._from_memory(np.asarray(stack), estimator)

    def _is_cut_out(self, size: tuple[int, ...], shape: Shape) -> bool:
        return size == shape != self.photo_shape

    def _framed(self, entry: Entry, shape: Shape) -> Entry:
        if not self.frames or self._is_cut_out(entry.picture.shape(), shape):
            return entry
        return replace(entry, box=self.locate(entry.original(), shape)[0])

    def _read(self, sources: Source | Iterable[Source], estimator: Classifier) -> Batch:
        stacks = []
        for batch in self.stream(sources, estimator, {}):
            for name, reason in batch.skipped:
                raise InputError(f"{name}: {reason}. `decide_sources` goes on past such files.")
            stacks.append(batch.pictures)
        return concatenated(stacks)

    def _from_memory(self, stack: NDArray[Any], estimator: Classifier) -> Batch:
        """Scaled, cut and resized as files are."""
        reading, shape = Reading(value_range=self.reading.value_range), estimator.shape_
        if stack.dtype.kind == "f":  # these may have been brought to 0..1 already
            scale, reading = estimator.scale_, Reading(value_range="0,1")
            stack = scale.applied(stack, None, estimator.sees_brightness).pixels if scale else stack
        elif reading.value_range == "auto":
            reading = Reading(value_range="per-picture")
        values, converter = np.asarray(stack), Converter(reading)
        entries = [
            self._framed(Entry(f"Picture {row}", ArrayPicture(values, row, converter)), shape)
            for row in range(len(values))
        ]
        parts = [Batch(np.empty((0, *shape), np.float32))]
        for decoded in decode(entries, shape):
            for name, reason in decoded.skipped:
                raise InputError(f"{name}: {reason}.")
            parts.append(from_source(decoded.images, decoded.entries, is_final=True))
        return concatenated(parts)


def _check_needs_no_range(chunk: Chunk, usual: float, sees_brightness: bool) -> None:
    """Bare arrays in 0..1 do not say how they were scaled, so files must be in 0..1 by their type.

    usual : the usual peak of those arrays
    """
    pixels = chunk.images
    if not pixels.size:
        return
    low, high = float(pixels.min()), float(pixels.max())
    originals = entries_of(chunk.pictures)[:1] if high < usual * DIM_FRACTION else []
    is_dim = any(each.picture.read(None, None).dtype != np.uint8 for each in originals)
    if low < -OVERSHOOT or (sees_brightness and (is_dim or high > 1 + OVERSHOOT)):
        raise InputError(
            "The model was fitted on bare arrays in 0..1, which do not say how to read files such "
            f"as {chunk.names[0]}, whose values come out as {low:.3g} to {high:.3g}. Fit it on the "
            "Dataset, or give value_range (--value-range=LOW,HIGH)."
        )


def _is_of_other_size(image: Any, shape: Shape) -> bool:
    """Whether it is one of Pillow's, and once upright has not the working size."""
    return is_pillow(image) and stack_of_one(image).shape[1:3] != shape
