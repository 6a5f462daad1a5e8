"""What the folders above a picture mean: a wrapper, a side of the split, a class or a sequence."""

from collections.abc import Iterable
from typing import NamedTuple

from patchlens.core.data.vocabulary import plain, split_of

CONTAINERS = {"images", "image", "img", "imgs", "pictures", "jpegimages", "data", "dataset"}
UNLABELLED = {"unlabeled", "unlabelled", "unsorted"}


class Place(NamedTuple):
    split: str
    folders: tuple[str, ...]  # the class, then its sub-folders

    @property
    def label(self) -> str:
        return self.folders[0] if self.folders and plain(self.folders[0]) not in UNLABELLED else ""

    def path(self, depth: int) -> str:
        """Of the first `depth` folders, or "" if it has fewer. cat/images/ is as deep as cat/."""
        inner = (folder for folder in self.folders[1:] if plain(folder) not in CONTAINERS)
        folders = [*self.folders[:1], *inner][:depth]
        return "/".join(filter(None, (self.split, *folders))) if len(folders) == depth else ""


Places = dict[str, Place]
ASIDE = Place("", ("unlabelled",))  # masks and extras must not slip into training


def read_folders(folders: Iterable[str]) -> Places:
    """The meaning of each folder that holds pictures, by its path."""
    places = {folder: Place("", tuple(filter(None, folder.split("/")))) for folder in folders}
    return _interpreted(places)


def _interpreted(places: Places) -> Places:
    while (unwrapped := _unwrapped(places)) != places:
        places = unwrapped
    if inside := _within_container(places):
        return dict.fromkeys(places, ASIDE) | _interpreted(inside)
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


def _within_container(places: Places) -> Places:
    """The places in a folder such as images/ that holds several folders, beside masks/ or docs/."""
    inside = {
        folder: place
        for folder, place in places.items()
        if place.folders[1:] and plain(place.folders[0]) in CONTAINERS
    }
    tops = {place.folders[0] for place in inside.values()}
    is_divided = len({place.folders[1] for place in inside.values()}) > 1
    return inside if len(tops) == 1 and is_divided and not _is_split_at_top(places) else {}


def _is_split_at_top(places: Places) -> bool:
    """A class may be called train. It is a side if it has a partner, or alone holds folders."""
    inner = [place.folders for place in places.values() if place.folders]
    tops = {folders[0] for folders in inner}
    sides = set(filter(split_of, tops))
    deep = {folders[0] for folders in inner if folders[1:]}
    return bool(sides) and (len(sides) > 1 or sides in (tops, deep))


def _within_side(place: Place) -> Place:
    if place.folders and not split_of(place.folders[0]):
        return ASIDE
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
