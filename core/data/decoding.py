"""Decode entries to pixels of the working size, one batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import BATCH_VALUES, Floats, Shape
from patchlens.core.data.dataset import Skipped
from patchlens.core.data.entries import Entry, Picture
from patchlens.core.data.pictures.conversion import as_floats
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.prepare.box import Box
from patchlens.core.prepare.crop import Cropper
from patchlens.core.progress import track

Locate = Callable[[str, Floats], Box]
LOCATED_AT_ONCE = 4  # locating is slow, and a person waits to see the first results


class Decoded(NamedTuple):
    entries: list[Entry]  # each with the box that was cut
    images: Floats  # (n, H, W), or (n, H, W, 3) if one of them has colour
    skipped: list[Skipped]


def decode(
    entries: Sequence[Entry], shape: Shape, locate: Locate | None = None
) -> Iterator[Decoded]:
    """Only one original is in memory at a time. A picture that fails is listed as skipped."""
    batch_size = LOCATED_AT_ONCE if locate else max(1, BATCH_VALUES // (shape[0] * shape[1]))
    kept: list[Entry] = []
    pictures, skipped = [], []
    # The boxes of one photo follow each other, and share its decoding.
    latest: tuple[Picture, Shape | None, Cropper] | None = None
    for done, entry in enumerate(track(entries, "Reading pictures"), 1):
        least = None if locate or entry.box else shape
        try:
            if latest is None or latest[0] is not entry.picture or latest[1] != least:
                latest = None  # frees the last photo first
                latest = entry.picture, least, Cropper(entry.picture.decoded(least))
            box = locate(entry.name, as_floats(latest[2].cut(None, None))) if locate else entry.box
            pictures.append(latest[2].cut(box, shape))
            kept.append(replace(entry, box=box) if locate else entry)
        except AmbiguousSourceError:
            raise
        except InputError as error:
            skipped.append(Skipped(entry.name, str(error)))
        if done % batch_size == 0 or done == len(entries):
            yield Decoded(kept, _stacked(pictures, shape), skipped)
            kept, pictures, skipped = [], [], []


def _stacked(pictures: list[NDArray[Any]], shape: Shape) -> Floats:
    channels = 3 if any(picture.ndim == 3 for picture in pictures) else 1
    images = np.empty((len(pictures), *shape, channels), np.float32)
    whites = np.ones((len(pictures), 1, 1, 1), np.float32)
    for row, picture in enumerate(pictures):
        images[row] = picture if picture.ndim == 3 else picture[..., None]
        if picture.dtype == np.uint8:
            whites[row] = 255
    images /= whites
    # Many grey pictures are saved as RGB.
    has_colour = any((images[..., 0] != images[..., other]).any() for other in range(1, channels))
    return images if has_colour else np.ascontiguousarray(images[..., 0])
