"""What the folders above a picture mean: a wrapper, a side of the split, a class or a sequence."""

from collections.abc import Iterable
from typing import NamedTuple

from patchlens.core.data.vocabulary import plain, split_of

CONTAINERS = {"images", "image", "img", "imgs", "pictures", "jpegimages", "data"}
UNLABELLED = {"unlabeled", "unlabelled", "unsorted"}


class Place(NamedTuple):
    split: str
    folders: tuple[str, ...]  # the class, then its sub-folders

    @property
    def label(self) -> str:
        return self.folders[0] if self.folders and plain(self.folders[0]) not in UNLABELLED else ""


Places = dict[str, Place]


def read_folders(folders: Iterable[str]) -> Places:
    """The meaning of each folder that holds pictures, by its path."""
    places = {folder: Place("", tuple(filter(None, folder.split("/")))) for folder in folders}
    while (unwrapped := _unwrapped(places)) != places:
        places = unwrapped
    if all(place.split == "test" for place in places.values()):  # a wrapper that is called test
        places = {folder: Place("", place.folders) for folder, place in places.items()}
    if _is_split_at_top(places):
        return {folder: _within_side(place) for folder, place in places.items()}
    if all(split_of(place.folders[1]) for place in places.values() if place.folders[1:]):
        return {folder: _without_split(place, 1) for folder, place in places.items()}
    return places


def _unwrapped(places: Places) -> Places:
    """Look through a lone folder. Pictures beside it stop that only if it has no folders inside."""
    inner = [place.folders for place in places.values() if place.folders]
    if len({folders[0] for folders in inner}) != 1:
        return places
    if len(inner) < len(places) and any(len(folders) == 1 for folders in inner):
        return places
    side = split_of(inner[0][0])
    return {
        folder: Place(side or place.split, place.folders[1:]) if place.folders else place
        for folder, place in places.items()
    }


def _is_split_at_top(places: Places) -> bool:
    """A class may be called train, so other folders beside it need a test folder as well."""
    sides = {split_of(place.folders[0]) for place in places.values() if place.folders}
    return bool(sides) and ("" not in sides or len(sides) == 3)


def _within_side(place: Place) -> Place:
    if place.folders and not split_of(place.folders[0]):
        return Place("", ("unlabelled",))  # masks and extras must not slip into training
    # The sides often have a wrapper each, as in train/train/ and test/images/.
    return _without_container(_without_split(place, 0))


def _without_split(place: Place, depth: int) -> Place:
    folders = place.folders
    if len(folders) <= depth:
        return place
    return Place(split_of(folders[depth]), folders[:depth] + folders[depth + 1 :])


def _without_container(place: Place) -> Place:
    folders = place.folders
    is_repeat = len(folders) > 1 and split_of(folders[0]) == place.split
    if is_repeat or (folders and plain(folders[0]) in CONTAINERS):
        return _without_container(Place(place.split, folders[1:]))
    return place
