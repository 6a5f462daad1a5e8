"""What the folders above a picture mean: a wrapper, a side of the split, a class or a sequence."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from patchlens.core.data.vocabulary import part_in, plain, split_of

CONTAINERS = {"images", "image", "img", "imgs", "pictures", "jpegimages", "data", "dataset"}
UNLABELLED = {"unlabeled", "unlabelled", "unsorted"}
STRAYS = 3
MOST = 0.8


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
ASIDE = Place("", ("",))  # masks and extras must not slip into training


def read_folders(counts: Mapping[str, int]) -> Places:
    """The meaning of each folder, by its path. counts : how many pictures lie directly in each."""
    places = {folder: Place("", tuple(filter(None, folder.split("/")))) for folder in counts}
    return _interpreted(places, counts)


def _interpreted(places: Places, counts: Mapping[str, int]) -> Places:
    while (unwrapped := _unwrapped(places)) != places:
        places = unwrapped
    if inside := _without_strays(places, counts) or _within_container(places, counts):
        return dict.fromkeys(places, ASIDE) | _interpreted(inside, counts)
    if all(place.split == "test" for place in places.values()):  # a wrapper that is called test
        places = {folder: Place("", place.folders) for folder, place in places.items()}
    if _is_split_at_top(places):
        # Beside train/, images/ is something else. Beside test/ or val/ alone, it is for training.
        has_train = any(part_in(place.label) == "train" for place in places.values())
        return {folder: _within_side(place, has_train) for folder, place in places.items()}
    if all(split_of(place.folders[1]) for place in places.values() if place.folders[1:]):
        return {folder: _without_split(place, 1) for folder, place in places.items()}
    return places


def _without_strays(places: Places, counts: Mapping[str, int]) -> Places:
    """The places in folders, if only a few pictures lie loose beside them."""
    inside = {folder: place for folder, place in places.items() if place.folders}
    loose, every = _count(places.keys() - inside.keys(), counts), _count(places, counts)
    return inside if 0 < loose <= max(STRAYS, every / 20) and 2 * loose < every else {}


def _count(folders: Iterable[str], counts: Mapping[str, int]) -> int:
    return sum(counts[folder] for folder in folders)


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


def _within_container(places: Places, counts: Mapping[str, int]) -> Places:
    """The places in a folder such as images/ that holds several folders, or nearly all pictures."""
    inside = {
        folder: place
        for folder, place in places.items()
        if place.folders and plain(place.folders[0]) in CONTAINERS
    }
    deep = {folder: place for folder, place in inside.items() if place.folders[1:]}
    if len({place.folders[1] for place in deep.values()}) > 1:
        inside = deep
    elif _count(inside, counts) < MOST * _count(places, counts):
        return {}
    is_single = len({place.folders[0] for place in inside.values()}) == 1
    return inside if is_single and inside != places and not _is_split_at_top(places) else {}


def _is_split_at_top(places: Places) -> bool:
    """A class may be called train. It is a side if it has a partner, or alone holds folders."""
    inner = [place.folders for place in places.values() if place.folders]
    tops = {folders[0] for folders in inner}
    sides = set(filter(split_of, tops))
    deep = {folders[0] for folders in inner if folders[1:]}
    has_partner = len(sides) > 1 or any(plain(top) in CONTAINERS for top in tops - deep)
    return bool(sides) and (has_partner or sides in (tops, deep))


def _within_side(place: Place, has_train: bool) -> Place:
    if place.folders and not split_of(place.folders[0]):
        is_rest = not has_train and not place.folders[1:] and plain(place.folders[0]) in CONTAINERS
        return Place("train", ()) if is_rest else ASIDE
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
