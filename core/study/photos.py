"""The original photos from which a project's pictures are read."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from patchlens.core.arrays import Floats, Shape
from patchlens.core.base.pictures import as_pictures
from patchlens.core.data.aligning import Searches
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.loading import list_source, read_listing
from patchlens.core.data.options import Reading
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box

SHOWN_SIDE = 900

# By a picture's name and a column: what a table's cell held before an export, and after it.
WrittenCells = dict[tuple[str, str], tuple[str, str]]


class ShownPhoto(NamedTuple):
    name: str
    pixels: Floats  # (h, w) or (h, w, 3), shrunk to fit a screen
    shape: Shape  # of the original, in whose pixels every box is measured
    box: Box | None  # the source's own


@dataclass(frozen=True, eq=False)
class Photos:
    """A source's listing, with the alignment searches and exports that were made from it."""

    source: str
    reading: Reading
    searches: Searches = field(default_factory=dict)
    exported: dict[str, WrittenCells] = field(default_factory=dict)  # by the table's real path

    @cached_property
    def listing(self) -> Listing:
        return list_source(self.source, self.reading)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {entry.name: entry for entry in self.listing.entries}

    @cached_property
    def uncropped(self) -> Dataset:
        """The pictures as the source gives them, at their usual size. Crops keep their groups."""
        return read_listing(self.listing, replace(self.reading, shape=None))

    def read_as(self, reading: Reading) -> "Photos":
        """The same source with other options. Searches are kept if the photos stay the same."""
        if reading == self.reading:
            return self
        # These options do not change the photos.
        ignored = dict.fromkeys(["shape", "groups_from", "labels_from", "label_column"])
        is_same = vars(reading) | ignored == vars(self.reading) | ignored
        return replace(self, reading=reading, searches=self.searches if is_same else {})

    def entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise InputError(f"{name} is no longer in {self.source}. Open the source again.")
        return self.entries[name]

    def shown(self, name: str) -> ShownPhoto:
        entry = self.entry(name)
        try:
            height, width = entry.picture.shape()
            scale = min(1, SHOWN_SIDE / max(height, width))
            shape = round(height * scale) or 1, round(width * scale) or 1
            pixels = entry.picture.read(None, shape)
        except InputError as error:
            raise InputError(f"{name}: {error}.") from error
        return ShownPhoto(name, as_pictures(pixels[None])[0], (height, width), entry.box)
