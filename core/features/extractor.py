"""What every kind of feature provides. No method, page or figure asks for a feature's name."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from threading import Lock
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats, Shape, overlaps, unmasked
from patchlens.core.base.pictures import unchanged

# A stack keeps its latest feature maps for other folds and pages, if they take no more than this.
KEPT_BYTES = 300_000_000

_lock = Lock()


class Channel(NamedTuple):
    """What one channel of the feature maps holds."""

    name: str
    angle: float | None = None  # of the gradient in radians, x right and y down
    signed: bool = False  # whether dark-to-light differs from light-to-dark


@dataclass(frozen=True)
class Extractor(ABC):
    """Turns pictures into (N, C, h, w) feature maps on a grid of its own."""

    title: ClassVar[str]  # within a sentence
    label: ClassVar[str]  # on a button
    help: ClassVar[str]
    # Weights are drawn as an image for each channel, as strokes at each channel's angle, or, where
    # channels mean nothing to the eye, by what each cell contributes.
    drawn_as: ClassVar[Literal["image", "strokes", "contributions"]] = "image"
    uses_colour: ClassVar[bool] = False
    sees_brightness: ClassVar[bool] = True  # whether scaling a picture's values changes its maps
    is_computed: ClassVar[bool] = False  # the maps are float32, and worth keeping
    is_embedding: ClassVar[bool] = False  # a network's: each cell describes a region by itself
    region_step: ClassVar[int] = 1  # the similarity compares every so many cells

    @property
    @abstractmethod
    def channels(self) -> tuple[Channel, ...]: ...

    @abstractmethod
    def extract(self, pictures: Floats, mask: Bools | None) -> Floats:
        """(N, C, h, w) from grey or colour pictures, zero in the cells of `mask_on_grid`.

        mask : (H, W), true at the pixels that must affect no cell
        """

    def grid(self, shape: Shape) -> Shape:
        """(h, w) for pictures of this shape."""
        return shape

    def learn(self, pictures: Floats, mask: Bools | None) -> dict[str, Any]:
        """The fields that follow from the training pictures. An estimator keeps them."""
        return {}

    def prepare(self, pictures: Floats, mask: Bools | None) -> None:  # noqa: B027
        """Do slow work for a whole stack, with one progress report, before it is cut in batches."""

    def mirrored(self, maps: Floats) -> Floats:
        """The (..., C, h, w) maps of the same pictures with left and right exchanged."""
        return maps[..., ::-1]

    def maps(self, pictures: Floats, mask: Bools | None = None) -> Floats:
        """`extract`, done once for each row of a `Pictures`. Do not write to the result."""
        shape = len(self.channels), *self.grid((pictures.shape[1], pictures.shape[2]))
        known = unchanged(pictures) if self.is_computed else None
        if not known or 4 * len(known[0].checksums) * prod(shape) > KEPT_BYTES:
            return self.extract(pictures, mask)
        provenance, rows = known
        key, count = (self, None if mask is None else mask.tobytes()), len(provenance.checksums)
        with _lock:
            kept = provenance.feature_maps
            if key not in kept:
                for other in [each for each in kept if each[0] == self]:  # of another mask
                    del kept[other]
                kept[key] = np.empty((count, *shape), np.float32), np.zeros(count, bool)
            maps, is_done = kept[key]
        if len(missing := np.flatnonzero(~is_done[rows])):
            maps[rows[missing]] = self.extract(pictures[missing], mask)
            is_done[rows[missing]] = True
        return maps[rows]

    def mask_on_grid(self, mask: Bools | None) -> Bools | None:
        """(h, w): the cells that are wholly masked."""
        if mask is None or self.grid(mask.shape) == mask.shape:
            return mask
        down, across = map(overlaps, mask.shape, self.grid(mask.shape))
        return down.T @ ~mask @ across == 0

    def to_pixels(self, evidence: Floats, shape: Shape, mask: Bools | None) -> Floats:
        """(H, W) with the sum of `evidence`, (h, w): each cell's is spread over its seen pixels."""
        if evidence.shape == shape:
            return evidence
        down, across = map(overlaps, shape, evidence.shape)
        seen = unmasked(mask, shape)
        areas = down.T @ seen @ across
        return seen * (down @ (evidence / np.where(areas > 0, areas, 1)) @ across.T)


@lru_cache(maxsize=4)
def numbered_channels(count: int) -> tuple[Channel, ...]:
    """For channels that mean nothing to the eye."""
    return tuple(Channel(f"channel {number + 1}") for number in range(count))
