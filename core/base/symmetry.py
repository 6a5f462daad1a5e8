"""Mirrored and turned copies of training pictures, for things that have no up or no left."""

from dataclasses import dataclass, replace
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Bools, Floats, Ints, Shape, resized_mask, unmasked
from patchlens.core.base.batch import Batch, Original
from patchlens.core.settings import Setting, words

SYMMETRY = Setting(
    "Symmetry",
    "Also train on copies: mirror exchanges left and right, and all turns the pictures too. All "
    "suits cells, surfaces and aerial scenes, and harms photos. At most 2,000 copies are made. "
    "Unless this is set, the automatic choice keeps copies where validation shows that they help.",
    words=words("none", "mirror", "all"),
)
MOST_COPIES = 2000  # on the network, each takes a pass
# A quarter turn of a more oblong picture would have to be stretched out of its proportions.
NEARLY_SQUARE = 1.125


@dataclass(frozen=True)
class View:
    """One of the eight ways to lay a square on itself."""

    quarter_turns: int
    is_mirrored: bool

    def of(self, picture: NDArray[Any]) -> NDArray[Any]:
        return np.rot90(picture[:, ::-1] if self.is_mirrored else picture, self.quarter_turns)

    def sides(self, height: Any, width: Any) -> tuple[Any, Any]:
        return (width, height) if self.quarter_turns % 2 else (height, width)


MIRROR = View(0, True)


def turned_views(shape: Shape) -> list[View]:
    """The views that do not leave the top of a picture at the top."""
    turns = (1, 2, 3) if max(shape) <= NEARLY_SQUARE * min(shape) else (2,)
    return [View(count, is_mirrored) for count in turns for is_mirrored in (False, True)]


def views_for(symmetry: str, shape: Shape) -> list[View]:
    return {"none": [], "mirror": [MIRROR], "all": [MIRROR, *turned_views(shape)]}[symmetry]


@dataclass(frozen=True, eq=False)
class Copies:
    """origins : (M,), the row that each of `pictures` is a copy of"""

    pictures: Batch
    origins: Ints

    @classmethod
    def of(
        cls, pictures: Batch, codes: Ints, views: list[View], mask: Bools | None, most: int
    ) -> Self:
        """Each picture in each view. If those are too many, each class gets as many as any other.

        Which are made depends on the pixels and not on the rows, so that fits on overlapping sets
        find each other's copies in the cache.
        """
        shape = pictures.shape[1], pictures.shape[2]
        is_seen = unmasked(mask, shape)
        checksums = np.array([crc32(each[is_seen].data) for each in pictures.pixels])
        origins, rounds = _first_in_each_class(codes, checksums, len(views), most)
        chosen = [views[index] for index in (checksums[origins] + rounds) % len(views)]
        copies = replace(pictures, features={})[origins]
        for pixels, view in zip(copies.pixels, chosen, strict=True):
            pixels[:] = _resampled(_copy(pixels, view, mask), shape)
        if copies.originals is not None:
            pairs = zip(copies.originals, chosen, strict=True)
            copies.originals[:] = [_CopiedOriginal(each, view, mask) for each, view in pairs]
        return cls(copies, origins)

    def subset(self, rows: Ints) -> Self:
        """The copies of these rows, with their origins as positions in `rows`."""
        positions, kept = np.nonzero(rows[:, None] == self.origins)
        return replace(self, pictures=self.pictures[kept], origins=positions)


def _first_in_each_class(codes: Ints, keys: Ints, rounds: int, most: int) -> tuple[Ints, Ints]:
    """Rows and round numbers, when each class goes through its rows in the order of their keys."""
    counts, order = np.bincount(codes), np.lexsort((keys, codes))
    ranks = np.argsort(order) - (counts.cumsum() - counts)[codes]
    waits = ranks[:, None] + counts[codes, None] * np.arange(rounds)
    first = np.lexsort((codes.repeat(rounds), waits.ravel()))[:most]
    return np.divmod(np.sort(first), rounds)


@dataclass(frozen=True, eq=False)
class _CopiedOriginal(Original):
    source: Original
    view: View
    mask: Bools | None

    @property
    def size(self) -> tuple[float, float]:
        return self.view.sides(*self.source.size)

    def read(self, shape: Shape) -> Floats:
        return _copy(self.source.read(self.view.sides(*shape)), self.view, self.mask)

    def check(self) -> None:
        self.source.check()


def _copy(picture: Floats, view: View, mask: Bools | None) -> Floats:
    """Masked pixels get the mean of the others first, since they may land outside the mask."""
    if mask is not None:
        is_masked = resized_mask(mask, (picture.shape[0], picture.shape[1]))
        seen, picture = picture[~is_masked], picture.copy()
        picture[is_masked] = seen.sum(axis=0) / max(len(seen), 1)
    return view.of(picture)


def _resampled(picture: Floats, shape: Shape) -> Floats:
    """At a slightly different shape, from the nearest pixels, which keeps it as sharp as it was."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(picture.shape[:2], shape, strict=True)
    )
    return picture[rows][:, columns]
