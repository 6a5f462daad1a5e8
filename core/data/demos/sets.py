"""Small sets that need no network."""

from collections.abc import Callable
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Strings
from patchlens.core.data.arrays.pictures import ArraySet
from patchlens.core.data.demos.boards import make_boards
from patchlens.core.data.demos.parts import make_parts
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.groups.clues import Clues
from patchlens.core.data.options import Reading
from patchlens.core.errors import InputError
from patchlens.core.text import Routine

PREFIX = "demo:"
FIRST_DEMO = "demo:faces"  # opens when no source is named
DEFECTS_DEMO = "demo:defects"


def _faces() -> Listing:
    # Found without importing scikit-image, which would delay the first window.
    package = find_spec("skimage")
    if not package or not package.origin:
        raise InputError("demo:faces comes with scikit-image. Install it, or open demo:clothes.")
    images = np.load(Path(package.origin).parent / "data" / "lfw_subset.npy")
    note = "Faces and backgrounds from Labeled Faces in the Wild, as scikit-image ships them."
    return _listing("faces", note, images, np.repeat(["face", "background"], 100))


def _clothes() -> Listing:
    with files("patchlens.assets").joinpath("clothes.npz").open("rb") as stream:
        stored = dict(np.load(stream))
    note = "A part of Fashion-MNIST (Zalando SE, MIT licence), with its own split."
    return _listing("clothes", note, stored["images"], stored["labels"], stored["split"])


def _parts() -> Listing:
    note = (
        "These pictures are synthetic. A stray mark gives the class away in the training pictures, "
        "but not in the test pictures."
    )
    listing = _listing("parts (synthetic)", note, *make_parts())
    listing.clues = Clues(search="nothing")  # each part is drawn anew
    return listing


def _textures() -> Listing:
    from skimage import data

    names, count = ("brick", "grass", "gravel"), 8
    photos = np.array([getattr(data, name)() for name in names])
    side = photos.shape[1] // count
    tiles = photos.reshape(-1, side, count, side).swapaxes(1, 2).reshape(-1, side, side)
    # Tiles from one photo are related, so the test tiles at least lie apart from the others.
    split = np.where(np.arange(len(tiles)) // count % count < 5, "train", "test")
    note = (
        "Tiles of scikit-image's brick, grass and gravel (CC0). Each class is one photo, with its "
        "lower part for testing, so other walls and lawns would be harder."
    )
    listing = _listing("textures", note, tiles, np.repeat(names, count**2), split)
    listing.clues = Clues(search="nothing")  # no two tiles overlap
    return listing


def _defects() -> Listing:
    note = (
        "These circuit boards are synthetic. All that train are good. Some of the test pictures "
        "have a defect, whose place is known."
    )
    images, labels, split, truths = make_boards()
    listing = _listing("boards (synthetic)", note, images, labels, split)
    listing.clues = Clues(search="nothing")  # each board is drawn anew
    for entry, truth in zip(listing.entries, truths, strict=True):
        entry.truth = truth
    return listing


DEMOS: dict[str, Callable[[], Listing]] = {
    "demo:faces": _faces,
    "demo:clothes": _clothes,
    "demo:parts": _parts,
    "demo:textures": _textures,
    DEFECTS_DEMO: _defects,
}


def list_demo(name: str) -> Listing:
    if name not in DEMOS:
        raise InputError(f"There is no {name}. Choose from {', '.join(DEMOS)}.")
    return DEMOS[name]()


def _listing(
    title: str, note: str, images: NDArray[Any], labels: Strings, split: Strings | None = None
) -> Listing:
    pictures = ArraySet(Reading(value_range="8-bit")).add(images, {})
    sides = [""] * len(images) if split is None else split.tolist()
    entries = [
        Entry(f"{label}/{row}", pictures[row], label, split=side)
        for row, (label, side) in enumerate(zip(labels.tolist(), sides, strict=True))
    ]
    return Listing(title, entries, notes=[Routine(note)])
