"""Trained prototypes, ready to be matched with new pictures."""

from math import prod

import numpy as np

from patchlens.core.arrays import Floats, Ints, batches
from patchlens.core.base.batch import Batch
from patchlens.core.similarity.correlation import (
    MovingPatches,
    inverse_norms,
    magnitudes,
    standardise,
)
from patchlens.core.similarity.regions import PatchReader, RegionGrid, paint


def read_templates(prototypes: Batch, regions: list[Ints], grid: RegionGrid) -> list[Floats]:
    """For each prototype, (regions, D): its standardised patch in each of its regions."""
    templates = []
    for part in batches(len(prototypes), 4 * len(grid.extractor.channels) * prod(grid.shape)):
        planes = grid.planes(prototypes[part])
        planes = planes / magnitudes(planes)[:, None]
        pairs = zip(planes, regions[part], strict=True)
        templates += [standardise(values[grid.index(own)]) for values, own in pairs]
    return templates


class Matcher:
    """Matches pictures with the regions of all prototypes. A shared region is read only once.

    templates, regions : for each prototype, (regions, D) and (regions, 4)
    """

    def __init__(self, templates: list[Floats], regions: list[Ints], grid: RegionGrid) -> None:
        self._grid, self.counts = grid, np.array([len(each) for each in regions])
        self.starts = self.counts.cumsum() - self.counts
        self._regions = every = np.concatenate(regions)
        corners = every[:, 0] * grid.shape[1] + every[:, 1]
        # Regions that may match anywhere all read the same windows.
        if grid.max_shift is None:
            corners[:] = 0
        _, firsts, self._distinct = np.unique(corners, return_index=True, return_inverse=True)
        self._reader = PatchReader(every[firsts], grid)
        # The prototypes that share a region take its slots in turn.
        order = np.argsort(self._distinct, kind="stable")
        self._slots = np.empty_like(order)
        ordered = self._distinct[order]
        self._slots[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
        stacked = np.concatenate(templates)
        shape = len(firsts), self._slots.max() + 1, stacked.shape[1]
        self._templates = np.zeros(shape, stacked.dtype)
        self._templates[self._distinct, self._slots] = stacked

    def matches(self, pictures: Batch) -> Floats:
        """(regions of all prototypes in turn, N): the local matches of one batch."""
        matches = self._reader.read(pictures).correlate(self._templates)
        return matches[self._slots, self._distinct]

    def matched_regions(self, picture: Batch) -> Ints:
        """(regions of all prototypes in turn, 4): where each lies in one picture."""
        if not self._reader.moves:
            return self._regions
        return self._grid.admissible[self._window_matches(picture).argmax(axis=1)]

    def spread(self, picture: Batch, weights: Floats, usual: Floats) -> Floats:
        """(H, W): each region's `weights` × (match − `usual`), laid where that region matches.

        A moving region's amount goes to every window that beats its usual match, by how far it
        does: without the best, the next would take its place. If none does, the part is absent,
        which is true of all windows in reach alike.
        """
        grid, windows, templates = self._grid, self._regions, self._own_templates()
        amounts = weights * (self.matches(picture)[:, 0] - usual)
        # How the amount in each window changes with the values that lie there.
        slopes = weights[:, None] * templates
        if self._reader.moves:
            matches = self._window_matches(picture)
            excess = np.maximum(matches - usual[:, None], 0)
            claims = np.where(excess.any(axis=1, keepdims=True), excess, np.isfinite(matches))
            rates = amounts / claims.sum(axis=1)
            windows, amounts = grid.admissible, rates @ claims
            slopes = (rates[:, None] * (excess > 0)).T @ templates
        painted = paint(windows, amounts / windows[:, 2:].prod(axis=1), grid.shape)
        evidence = grid.extractor.to_pixels(painted, grid.picture_shape, grid.mask)
        if grid.extractor.is_embedding:
            evidence += self._within_cells(picture, windows, slopes)
        return evidence

    def match_maps(self, picture: Batch) -> list[Floats]:
        """For each moving region, (H, W): its match at every place, and 0 where it cannot go."""
        pairs = zip(self._window_matches(picture), self._own_templates(), strict=True)
        return [self._match_map(picture, *pair) for pair in pairs]

    def _match_map(self, picture: Batch, matches: Floats, template: Floats) -> Floats:
        """A window's match lies at its middle. On embeddings it is the mean over the window's
        pixels, among which each token has its own part.
        """
        grid, windows = self._grid, self._grid.admissible
        windows, matches = windows[np.isfinite(matches)], matches[np.isfinite(matches)]
        if not grid.extractor.is_embedding:
            step = grid.extractor.region_step
            middles = windows[:, :2] + np.maximum(windows[:, 2:] - step + 1, 0) // 2
            return paint(np.hstack([middles, np.full_like(middles, step)]), matches, grid.shape)
        spread, unit = (
            grid.extractor.to_pixels(each, grid.picture_shape, grid.mask)
            for each in (paint(windows, matches, grid.shape), np.ones(grid.shape))
        )
        slopes = np.tile(template, (len(windows), 1))
        return (spread + self._within_cells(picture, windows, slopes)) / np.where(unit, unit, 1)

    def _within_cells(self, picture: Batch, windows: Ints, slopes: Floats) -> Floats | float:
        """slopes : (windows, C), for the standardised embedding in each one-cell window"""
        grid = self._grid
        cells = grid.planes(picture).reshape(-1, *grid.shape)
        weights = np.zeros(cells.shape)
        np.add.at(np.moveaxis(weights, 0, 2), (windows[:, 0], windows[:, 1]), slopes)
        weights *= inverse_norms(len(cells) * cells.var(axis=0), len(cells))
        return grid.extractor.within_cells(weights, picture, grid.mask)

    def _own_templates(self) -> Floats:
        """(regions of all prototypes in turn, D)"""
        return self._templates[self._distinct, self._slots]

    def _window_matches(self, picture: Batch) -> Floats:
        patches = self._reader.read(picture)
        assert isinstance(patches, MovingPatches)
        return patches.window_matches(self._own_templates(), self._distinct)

    def similarities(self, matches: Floats) -> Floats:
        """(N, prototypes): S_mean (Paclík et al., eq. 2), from `matches`."""
        return np.add.reduceat(matches, self.starts, dtype=np.float64).T / self.counts

    def batches(self, count: int) -> list[slice]:
        """Slices over `count` pictures whose matches fit in memory together."""
        regions, slots, _ = self._templates.shape
        values = len(self._grid.extractor.channels) * prod(self._grid.shape)
        each = max(4 * prod(self._grid.picture_shape), values // 8, regions * slots // 4)
        return batches(count, each)

    def operations(self) -> int:
        """Additions and multiplications for the similarities of one picture."""
        regions, _, size = self._templates.shape
        if not self._reader.moves:
            return correlation_operations(size, regions, len(self._distinct))
        windows, reach = len(self._grid.admissible), self._grid.within_reach(self._regions)
        matches = sum(map(len, reach)) if reach else windows * len(self._distinct)
        return correlation_operations(size, windows, matches)


def correlation_operations(size: int, patches: int, matches: int) -> int:
    """A patch of `size` values needs its mean and norm once, then a product for each match."""
    return patches * 4 * size + matches * (2 * size + 1)
