"""A part is compared on a fine grid and on a coarse one, and the two departures are multiplied.

Harmless marks, such as a glint or a grain of dust, seldom stand out on both grids.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, Shape, blanked, resized_mask, unmasked
from patchlens.core.base.batch import Batch
from patchlens.core.features.extractor import Extractor
from patchlens.core.features.squares import as_read
from patchlens.core.similarity.one_class.matching import Matches
from patchlens.core.similarity.one_class.reference import Reference
from patchlens.core.similarity.one_class.synthetic import damaged

CHANGED_SHARE = 0.05  # of a picture's squares hold its synthetic defects


@dataclass(frozen=True, eq=False)
class Scale:
    """One grid of squares over pictures whose working size is `shape`."""

    extractor: Extractor
    mask: Bools | None
    shape: Shape

    @property
    def seen(self) -> Bools:
        """(h, w), false at the squares that are painted out."""
        return unmasked(self.extractor.mask_on_grid(self.mask), self.extractor.grid(self.shape))

    def squares(self, pictures: Batch, rows: Ints | slice = slice(None)) -> Floats:
        """(N, h, w, C)"""
        maps = self.extractor.maps(pictures[rows], self.mask)
        return np.ascontiguousarray(np.moveaxis(maps, 1, 3), np.float32)

    def damage(self, good: Batch) -> Floats:
        """(C,): the mean change in the squares that synthetic defects change most."""
        changes = []
        for row in range(len(good)):
            # What is painted out must not be pasted into view.
            picture = blanked(as_read(self.extractor, good, row)[None], self.mask)[0]
            shown = picture
            if self.mask is not None:
                shown = picture[resized_mask(~self.mask, picture.shape[:2])]
            pixels = damaged(picture, (shown.min(), shown.max()), seed=row)[None]
            copy = replace(good.with_pixels(pixels), has_full_detail=True)
            changes.append((self.squares(copy) - self.squares(good[row]))[0, self.seen])
        change = np.concatenate(changes)
        sizes = np.vecdot(change, change)
        return change[sizes >= np.quantile(sizes, 1 - CHANGED_SHARE)].mean(axis=0)


def departures(
    scales: Sequence[Scale], references: Sequence[Reference], pictures: Batch
) -> tuple[Floats, Matches]:
    """(N, h, w): the geometric mean of the departures, on the first grid; and its matches."""
    product, matches = references[0].compare(scales[0].squares(pictures))
    for scale, reference in zip(scales[1:], references[1:], strict=True):
        coarse = reference.compare(scale.squares(pictures))[0]
        down, across = map(_interpolation, product.shape[1:], coarse.shape[1:])
        # Squares that are painted out have no departure, so they count in no mean.
        weights = np.maximum(down @ reference.seen @ across.T, 1e-9)
        product = product * (down @ coarse @ across.T / weights)
    return product ** (1 / len(scales)), matches


def _interpolation(fine: int, coarse: int) -> Floats:
    """(fine, coarse): the weights of linear interpolation between the middles of squares."""
    places = (np.arange(fine) + 0.5) * coarse / fine - 0.5
    return np.maximum(1 - abs(places[:, None] - np.arange(coarse)), 0)
