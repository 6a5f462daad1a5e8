"""Read any number of pictures in constant memory, for prediction."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from patchlens.core.arrays import Floats, Shape
from patchlens.core.base.batch import Batch
from patchlens.core.data.dataset import Skipped
from patchlens.core.data.decoding import Locate, decode
from patchlens.core.data.folders.tree import printable
from patchlens.core.data.options import Reading
from patchlens.core.data.originals import from_source
from patchlens.core.data.sources import Source, list_source
from patchlens.core.errors import InputError


class Chunk(NamedTuple):
    names: tuple[str, ...]
    pictures: Batch  # in colour if one of them is; it may be empty
    skipped: tuple[Skipped, ...]
    boxed: int = 0  # how many have a box in the source's table

    @property
    def images(self) -> Floats:
        return self.pictures.pixels


def stream(
    sources: Source | Iterable[Source], shape: Shape, locate: Locate | None = None, **options: Any
) -> Iterator[Chunk]:
    """The pictures of `sources`, with the pixels that `load_dataset` gives. Labels are not read.

    Names are relative to their source. Among several sources they start with the source's path, and
    one that cannot be read is skipped like a damaged picture.

    locate : gives the box to crop, from a picture's name and its original
    options : other fields of `Reading`, as a model keeps them. Without a `value_range`, each
        picture is scaled by the usual range that holds it.
    """
    inputs = [sources] if isinstance(sources, str | PathLike) else list(sources)
    reading = Reading(shape, **{**options, "labels_from": "none", "groups_from": "none"})
    if reading.value_range == "auto":  # which would depend on the other pictures
        reading = replace(reading, value_range="per-picture")
    for source in inputs:
        path = printable(Path(fspath(source)).as_posix())
        try:
            listing = list_source(source, reading)
        except InputError as error:
            if len(inputs) == 1:
                raise
            yield _only_skipped([Skipped(path, str(error))], shape)
            continue
        if len(inputs) > 1:
            for entry in listing.entries:
                entry.name = _within(path, entry.name)
            listing.skipped = [Skipped(_within(path, name), why) for name, why in listing.skipped]
        if listing.skipped:
            yield _only_skipped(listing.skipped, shape)
        with_box = {entry.name for entry in listing.entries if entry.box}
        for entries, decoded, failed in decode(listing.entries, shape, locate):
            images = from_source(decoded, entries, is_final=True)
            boxed = sum(entry.name in with_box for entry in entries)
            yield Chunk(tuple(entry.name for entry in entries), images, tuple(failed), boxed)


def _within(path: str, name: str) -> str:
    """A picture that is a source by itself is named by its path alone."""
    folder, slash, base = path.rpartition("/")
    return folder + slash + name if name.partition("#")[0] == base else f"{path}/{name}"


def _only_skipped(skipped: list[Skipped], shape: Shape) -> Chunk:
    return Chunk((), Batch(np.empty((0, *shape), np.float32)), tuple(skipped))
