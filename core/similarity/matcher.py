"""Trained prototypes, ready to be matched with new pictures."""

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, batches
from patchlens.core.features.extractor import Extractor
from patchlens.core.similarity.correlation import standardise
from patchlens.core.similarity.regions import PatchReader


class Matcher:
    """Matches pictures with the regions of all prototypes. A shared region is read only once.

    prototypes : their pictures
    regions : for each prototype, (regions, 4)
    """

    def __init__(
        self, prototypes: Floats, regions: list[Ints], extractor: Extractor, mask: Bools | None
    ) -> None:
        shape = prototypes.shape[1], prototypes.shape[2]
        self.counts = np.array([len(each) for each in regions])
        self.starts = self.counts.cumsum() - self.counts
        every = np.concatenate(regions)
        corners = every[:, 0] * shape[1] + every[:, 1]
        _, firsts, self._places = np.unique(corners, return_index=True, return_inverse=True)
        self._reader = PatchReader(every[firsts], shape, extractor, mask)
        # The prototypes that share a region take its slots in turn.
        order = np.argsort(self._places, kind="stable")
        self._slots = np.empty_like(order)
        ordered = self._places[order]
        self._slots[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
        patches = self._reader.read(prototypes)
        owners = np.repeat(np.arange(len(regions)), self.counts)
        shape_of_templates = len(firsts), self._slots.max() + 1, patches.index.shape[1]
        self._templates = np.zeros(shape_of_templates, patches.values.dtype)
        self._templates[self._places, self._slots] = standardise(
            patches.values[patches.index[self._places], owners[:, None]]
        )

    def matches(self, pictures: Floats) -> Floats:
        """(regions of all prototypes in turn, N): the local matches of one batch."""
        matches = self._reader.read(pictures).correlate(self._templates)
        return matches[self._slots, self._places]

    def similarities(self, matches: Floats) -> Floats:
        """(N, prototypes): S_mean (Paclík et al., eq. 2), from `matches`."""
        return np.add.reduceat(matches, self.starts, dtype=np.float64).T / self.counts

    def batches(self, count: int, pixels: int) -> list[slice]:
        """Slices over `count` pictures whose matches fit in memory together."""
        regions, slots, _ = self._templates.shape
        return list(batches(count, max(4 * pixels, regions * slots // 4)))

    def operations(self) -> int:
        """Additions and multiplications for the similarities of one picture."""
        regions, _, size = self._templates.shape
        return correlation_operations(size, regions, len(self._places))


def correlation_operations(size: int, patches: int, matches: int) -> int:
    """A patch of `size` values needs its mean and norm once, then a product for each match."""
    return patches * 4 * size + matches * (2 * size + 1)
