"""A Python user's own feature extractor: any callable from pictures to feature maps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Bools, Floats, Shape
from patchlens.core.base.batch import Batch
from patchlens.core.errors import InputError
from patchlens.core.features.extractor import Channel, Extractor, numbered_channels
from patchlens.core.progress import track

BATCH = 32

Function = Callable[[Floats], ArrayLike]


@dataclass(frozen=True)
class Backbone(Extractor):
    """function : gets (N, H, W) or (N, H, W, 3), zero where masked, and gives (N, C, h, w)

    map_shape : (C, h, w), learned from a first call
    """

    title = "a custom backbone"
    drawn_as = "contributions"
    uses_colour = True
    is_computed = True
    is_embedding = True

    function: Function = field(hash=False)
    map_shape: tuple[int, ...] = ()

    @property
    def channels(self) -> tuple[Channel, ...]:
        return numbered_channels(self.map_shape[0])

    def grid(self, shape: Shape) -> Shape:
        return self.map_shape[1], self.map_shape[2]

    def learn(self, pictures: Batch, mask: Bools | None) -> dict[str, Any]:
        return {"map_shape": self._called(pictures[:2], mask).shape[1:]}

    def extract(self, pictures: Batch, mask: Bools | None) -> Floats:
        maps = np.empty((len(pictures), *self.map_shape), np.float32)
        for start in track(range(0, len(pictures), BATCH), "Running the backbone"):
            maps[start : start + BATCH] = self._called(pictures[start : start + BATCH], mask)
        if (masked := self.mask_on_grid(mask)) is not None:
            maps[..., masked] = 0
        return maps

    def _called(self, pictures: Batch, mask: Bools | None) -> Floats:
        blanked = np.array(pictures)  # a copy, which the function may write to
        if mask is not None:
            blanked[:, mask] = 0
        maps = np.asarray(self.function(blanked), np.float32)
        wanted = len(pictures), *(self.map_shape or maps.shape[1:])
        if maps.ndim != 4 or maps.shape != wanted or not maps.size:
            raise InputError(
                f"The backbone gave an array of shape {maps.shape} for {len(pictures)} pictures. "
                "It must give (N, C, h, w), with the same C, h and w every time."
            )
        if not np.isfinite(maps).all():
            raise InputError("The backbone gave NaN or infinity.")
        return maps
