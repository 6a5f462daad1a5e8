"""Find the photo that an annotation or a mask belongs to.

The name must be the photo's, and the folders must agree: labels/day1 belongs to images/day1. So
when a photo is lost, its annotation does not pass to a photo of the same name in images/day2.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from patchlens.core.data.folders.tree import folder_of, folders_above, split_name
from patchlens.core.data.vocabulary import folded, part_of, word_list, words_in
from patchlens.core.progress import track

# These words say what kind of file a folder holds, and not which photos it is about.
KIND_WORDS = frozenset(
    word_list(
        "image images img imgs jpegimages pngimages picture pictures photo photos jpg jpeg png "
        "data dataset label labels annotation annotations ann anns anno annos annots xml xmls json "
        "jsons txt yolo voc coco labelme box boxes bbox bboxes mask masks gt ground truth "
        "groundtruth seg segmentation"
    )
)


class Mention(NamedTuple):
    """A photo as an annotation or a mask names it. Mentions of one origin and folder go together.

    folder : the folder of the annotation or mask, joined with any folder that it states
    suffix : that of the photo, or "" if none is stated
    origin : the file, if it annotates many photos
    """

    folder: str
    stem: str
    suffix: str = ""
    origin: str = ""


class Relation(IntEnum):
    """How a photo's folder stands to that of a mention, from the closest to the loosest."""

    PARALLEL = 0  # images/day1 for labels/day1
    DEEPER = 1  # images/day1 for labels
    SHALLOWER = 2  # images for labels/day1
    UNRELATED = 3  # frames for outputs


class _Home(NamedTuple):
    """The folders that hold the photos of mentions that go together."""

    relation: Relation
    missing: int  # how many parts of the mentions' folder these folders lack
    folders: set[str]


class PhotoIndex:
    def __init__(self, names: Iterable[str], left_out: Collection[str] = ()) -> None:
        """left_out : photos that are not to be read, whose annotations are no fault"""
        self._left_out = set(left_out)
        self._by_stem: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.folders: set[str] = set()
        for name in (*names, *left_out):
            folder, stem, _ = split_name(name)
            self._by_stem[folded(stem)][folder].append(name)
            self.folders.add(folder)
        self._places: dict[tuple[str, ...], list[str]] = {}
        for folder in sorted(self.folders):
            self._places.setdefault(_place(folder), []).append(folder)
        self._parts = {part for place in self._places for part in place}

    def has(self, stem: str) -> bool:
        return folded(stem) in self._by_stem

    def folder_named_in(self, stem: str) -> str:
        """The folder of photos that a file's name mentions, as instances_day1 does, or ""."""
        words = _words(stem)
        runs = ("".join(words[a:b]) for b in range(len(words) + 1) for a in range(b))
        return max(filter(self._parts.__contains__, runs), key=len, default="")

    def pair(self, mentions: Sequence[Mention], notes: list[str]) -> list[list[str]]:
        """For each mention, its photo. There are none if it is lost, and several if in doubt.

        notes : is told of folders that only the names of their files connect
        """
        homes = self._homes(mentions)
        for (origin, folder), home in homes.items():
            if home.relation == Relation.UNRELATED and home.folders:
                notes.append(paired_by_name(origin or folder, min(home.folders)))
                break
        found = []
        closest: dict[str, Relation] = {}  # the relation by which a photo or a folder is claimed
        for mention in track(mentions, "Reading annotations"):
            relation, _, folders = homes[mention.origin, mention.folder]
            by_folder = self._by_stem.get(folded(mention.stem), {})
            names = [name for folder in by_folder.keys() & folders for name in by_folder[folder]]
            for key in (*names, *map(folder_of, names)):
                closest[key] = min(closest.get(key, relation), relation)
            found.append((mention, relation, sorted(names)))

        listed = {(m.origin, m.folder, m.stem, m.suffix.lower()) for m in mentions if m.origin}
        photos = []
        for mention, relation, names in found:
            # A folder of photos belongs to the mentions that are closest to it. But train.json
            # and val.json may share out the photos of one folder, even if it is train/.
            shares = mention.origin and relation == Relation.DEEPER
            own = [
                each for each in names if closest[each if shares else folder_of(each)] == relation
            ]
            best = self._best(mention, own)
            photos.append([name for name in best if not _is_listed_apart(name, mention, listed)])
        return photos

    def _homes(self, mentions: Sequence[Mention]) -> dict[tuple[str, str], _Home]:
        """By the mentions' origin and folder."""
        stems = defaultdict(set)
        for mention in mentions:
            stems[mention.origin, mention.folder].add(folded(mention.stem))
        homes = {key: self._home(key[1], stems[key]) for key in track(stems, "Reading annotations")}
        # An unrelated folder is the last resort, for annotations of which none has a closer one.
        closest: dict[str, str] = {}  # by origin, the folder of mentions with the closest photos
        for (origin, folder), home in sorted(homes.items(), key=lambda item: item[1][:2]):
            if not home.folders:
                continue
            first = closest.setdefault(origin, folder)
            best = homes[origin, first]
            # outputs/redo holds more of the annotations in outputs, and shares their photos.
            is_part = best.relation == Relation.UNRELATED and first in folders_above(folder)
            if home.relation == Relation.UNRELATED and best[:2] < home[:2] and not is_part:
                home.folders.clear()
        return homes

    def _home(self, folder: str, stems: set[str]) -> _Home:
        """The closest folders with any of these photos. The others are sought no further away."""
        homes = [self._by_stem[stem] for stem in stems if stem in self._by_stem]
        parallel = self._places.get(_place(folder), ())
        counts = Counter(each for own in homes for each in parallel if each in own)
        counts = counts or Counter(each for own in homes for each in own)
        ranks = {each: rank for each in counts if (rank := self._relate(folder, each))}
        best = min(ranks.values(), default=(Relation.UNRELATED, 0))
        closest = {each for each in ranks if ranks[each] == best}
        if best[0] == Relation.PARALLEL:
            # Both images/ and photos/ are parallel to labels/. The one with more photos counts.
            merit = {each: (counts[each], each == folder) for each in closest}
            closest = {each for each in closest if merit[each] == max(merit.values())}
        return _Home(*best, closest)

    def _relate(self, folder: str, photo_folder: str) -> tuple[Relation, int] | None:
        """The relation, and how many parts of `folder` are missing from `photo_folder`.

        None if what lies in `folder` cannot be about the photos in `photo_folder`.
        """
        own, other = _place(folder), _place(photo_folder)
        missing = [part for part in own if part not in other]
        extra = [part for part in other if part not in own]
        if not extra:  # labels_v2 is one more folder of labels for the same photos
            variants = {_place(each) for each in folder.split("/") if _names_a_kind(each)}
            missing = [part for part in missing if part in self._parts or (part,) not in variants]
        if not missing:
            return Relation.DEEPER if extra else Relation.PARALLEL, 0
        if own in self._places or any(_are_siblings(a, b) for a in missing for b in extra):
            return None
        if len(missing) == len(extra) == 1 and _are_laid_out_alike(folder, photo_folder):
            return None
        return Relation.UNRELATED if extra else Relation.SHALLOWER, len(missing)

    def _best(self, mention: Mention, names: list[str]) -> list[str]:
        def merit(name: str) -> tuple[bool, bool, bool]:
            _, stem, suffix = split_name(name)
            has_suffix = suffix.lower() == mention.suffix.lower()
            return has_suffix, stem == mention.stem, name not in self._left_out

        if len(names) < 2:
            return names
        best = max(map(merit, names))
        return [name for name in names if merit(name) == best]


def paired_by_name(named: str, folder: str) -> str:
    """A caution, because a folder that has been renamed looks just like one that is lost."""
    return (
        f"Only their file names connect {named} with the pictures in {folder or '.'}. "
        "That is wrong if its own pictures are missing."
    )


def _is_listed_apart(name: str, mention: Mention, listed: set[tuple[str, str, str, str]]) -> bool:
    """If a file lists both x.jpg and x.png, the one that is left does not stand for the other."""
    suffix = split_name(name)[2].lower()
    is_other = suffix != mention.suffix.lower()
    return is_other and (mention.origin, mention.folder, mention.stem, suffix) in listed


@lru_cache(maxsize=4096)
def _place(folder: str) -> tuple[str, ...]:
    """What tells a folder's photos from others: Labels/Day_1/valid gives day1 and val."""
    parts = (
        "".join(word for word in _words(part) if word not in KIND_WORDS)
        for part in folder.split("/")
    )
    return tuple(filter(None, parts))


def _words(name: str) -> list[str]:
    return [part_of(word) or folded(word) for word in words_in(name)]


def _names_a_kind(name: str) -> bool:
    return not KIND_WORDS.isdisjoint(words_in(name))


def _are_laid_out_alike(first: str, second: str) -> bool:
    """Whether two paths name a kind of file at the same depth, as labels/x and images/y do."""
    kinds, others = ([not _place(part) for part in path.split("/")] for path in (first, second))
    return kinds == others and any(kinds)


def _are_siblings(first: str, second: str) -> bool:
    """Whether two folders are of one series, as day1 and day2 are, or train and test."""
    first, second = (re.sub(r"\d+", "", name) for name in (first, second))
    return first == second or bool(part_of(first) and part_of(second))
