"""What every kind of feature provides. No method, page or figure asks for a feature's name."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Floats, Shape, batches, overlaps, resized_mask, unmasked
from patchlens.core.base.batch import Batch
from patchlens.core.progress import track

# A batch carries feature maps up to this size. Larger ones are made part by part when needed.
CARRIED_BYTES = 300_000_000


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
    def extract(self, pictures: Batch, mask: Bools | None) -> Floats:
        """(N, C, h, w) from grey or colour pictures, zero in the cells of `mask_on_grid`.

        mask : (H, W), true at the pixels that must affect no cell
        """

    def grid(self, shape: Shape) -> Shape:
        """(h, w) for pictures of this shape."""
        return shape

    def learn(self, pictures: Batch, mask: Bools | None) -> dict[str, Any]:
        """The fields that follow from the training pictures. An estimator keeps them."""
        return {}

    def fill_cache(self, pictures: Batch, mask: Bools | None) -> None:  # noqa: B027
        """Do slow work for a whole batch, with one progress report, before it is cut in parts."""

    def mirrored(self, maps: Floats) -> Floats:
        """The (..., C, h, w) maps of the same pictures with left and right exchanged."""
        return maps[..., ::-1]

    def maps(self, pictures: Batch | Floats, mask: Bools | None = None) -> Floats:
        """`extract`, unless the batch carries the result already. Do not write to it."""
        batch = pictures if isinstance(pictures, Batch) else Batch(pictures)
        carried = batch.features.get(self._key(mask))
        return self.extract(batch, mask) if carried is None else carried

    def prepared(self, pictures: Batch, mask: Bools | None) -> Batch:
        """The same batch, carrying its features so that folds and workers share them."""
        key = self._key(mask)
        if not self.is_computed or key in pictures.features:
            return pictures
        row_type = self._row_type((pictures.shape[1], pictures.shape[2]))
        if len(pictures) * row_type.itemsize > CARRIED_BYTES:
            self.fill_cache(pictures, mask)
            return pictures
        features = np.empty(len(pictures), row_type)
        self._fill(features, pictures, mask)
        return replace(pictures, features={**pictures.features, key: features})

    def _key(self, mask: Bools | None) -> Hashable:
        return self, None if mask is None else np.asarray(mask).tobytes()

    def _row_type(self, shape: Shape) -> np.dtype[Any]:
        """What a batch carries for each picture of this shape."""
        return np.dtype((np.float32, (len(self.channels), *self.grid(shape))))

    def _fill(self, features: NDArray[Any], pictures: Batch, mask: Bools | None) -> None:
        parts = list(batches(len(pictures), prod(features.shape[1:])))
        for rows in track(parts, "Extracting features"):
            features[rows] = self.extract(pictures[rows], mask)

    def mask_on_grid(self, mask: Bools | None) -> Bools | None:
        """(h, w): the cells that are wholly masked."""
        if mask is None or self.grid(mask.shape) == mask.shape:
            return mask
        return ~resized_mask(~mask, self.grid(mask.shape))

    def to_pixels(self, evidence: Floats, shape: Shape, mask: Bools | None) -> Floats:
        """(H, W) with the sum of `evidence`, (h, w): each cell's is spread over its seen pixels."""
        if evidence.shape == shape:
            return evidence
        down, across = map(overlaps, shape, evidence.shape)
        seen = unmasked(mask, shape)
        areas = down.T @ seen @ across
        return seen * (down @ (evidence / np.where(areas > 0, areas, 1)) @ across.T)

    def within_cells(self, weights: Floats, picture: Batch, mask: Bools | None) -> Floats | float:
        """(H, W), summing to zero: how the product of `weights` and the maps varies inside cells.

        Added to `to_pixels` of each cell's evidence, it gives that of the cell's finer parts.

        weights : (C, h, w)
        """
        return 0.0


@lru_cache(maxsize=4)
def numbered_channels(count: int) -> tuple[Channel, ...]:
    """For channels that mean nothing to the eye."""
    return tuple(Channel(f"channel {number + 1}") for number in range(count))
