"""Pictures that are no examples: segmentation masks, and the figures of a set's documentation."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from patchlens.core.data.entries import Listing, Picture
from patchlens.core.data.folders.layout import ASIDE, STRAYS, FolderRole, read_folders
from patchlens.core.data.folders.tree import File, split_name
from patchlens.core.data.pictures.files import PictureSet
from patchlens.core.data.vocabulary import plain, split_of, words_in
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.text import counted

_MASK = (
    r"masks?|seg|segs|segm|segmap|segmentations?|gt|ground[ _\-]?truths?|labels?|annotations?"
    r"|anno|trimaps?|superpixels"
)
MASK_IN_STEM = re.compile(
    rf"(?:[ _\-.]|(?<=\d))({_MASK})(?:[ _\-]?\d{{1,2}})?$|^({_MASK})[ _\-.]", re.IGNORECASE
)
PHOTO_IN_STEM = re.compile(
    r"[ _\-.](image|img|rgb|raw|sat|jpe?g|png|tiff?|bmp)$|^(image|img)[ _\-.]", re.IGNORECASE
)
ENDING_START = re.compile(r"[ _\-.][^\W\d_]|(?<=[a-z\d])[A-Z]|(?<=\d)[a-z]")
MASK_WORD = re.compile(_MASK)
DOCUMENTATION = re.compile(
    r"(docs?|documentation|readme|assets|static|media|fig(ure)?s?|diagrams?|plots?|charts?"
    r"|screenshots?|examples?|samples?|previews?|results?|runs)(images|imgs?|pictures|files)?"
    r"|images|imgs?"
)
PAIRS_TO_INSPECT = 5
MASK_DETAIL = 0.15  # outlines and their soft edges take up to a tenth of a real mask
FEW = 5  # pictures; a folder such as docs/ with no more is small even beside a small class


def without_masks(files: list[File], listing: Listing) -> list[File]:
    """`files` without the masks, which go to `listing.skipped`."""
    masks = _masks(files)
    masks |= _masks_by_ending([file for file in files if file.name not in masks])
    names = [file.name for file in files if file.name in masks]
    _report(names, "mask", "a mask of another picture", listing)
    return [file for file in files if file.name not in masks]


def skip_figures(listing: Listing) -> None:
    """Leave out a folder such as docs/ that is too small to be a class, yet would pass for one."""
    folders = [entry.name.rpartition("/")[0] for entry in listing.entries]
    if left_out := _figure_folders(Counter(folders)):
        pairs = list(zip(listing.entries, folders, strict=True))
        listing.entries = [entry for entry, folder in pairs if folder not in left_out]
        names = [entry.name for entry, folder in pairs if folder in left_out]
        _report(names, "figure", "taken for a figure, in a small folder beside the set", listing)


def _report(names: list[str], noun: str, reason: str, listing: Listing) -> None:
    for name in names:
        listing.skip(name, reason)
    if names:
        listing.offer("extras", "keep", f"use the {counted(len(names), noun)} too")


def skip_strays(listing: Listing, roles: list[FolderRole]) -> list[FolderRole]:
    """Leave out the odd unlabelled picture beside a sorted set, and give the others' roles.

    A colour preview would otherwise make a grey set one of colour.
    """
    entries = listing.entries
    strays = [row for row, role in enumerate(roles) if role == ASIDE and not entries[row].label]
    if not strays or len(strays) > min(STRAYS, sum(bool(entry.label) for entry in entries) / 20):
        return roles
    for row in strays:
        listing.skip(entries[row].name, "lies outside the classes; set extras to keep to label it")
    listing.entries = [entry for row, entry in enumerate(entries) if row not in strays]
    return [role for row, role in enumerate(roles) if row not in strays]


def _masks(files: Sequence[File]) -> set[str]:
    """Names suggest which files are masks of which photos, and a few such pairs are looked at."""
    names = "\n".join(file.name for file in files).lower()
    if len({name[-4:] for name in names.split("\n")}) == 1 and not MASK_WORD.search(names):
        return set()
    photos: dict[tuple[str, str], list[File]] = defaultdict(list)
    marked: dict[tuple[str, str, str], list[tuple[str, str, File]]] = defaultdict(list)
    mark_of = cache(_folder_mark)
    for file in track(files, "Listing files"):
        folder, stem, suffix = split_name(file.name)
        if found := MASK_IN_STEM.search(stem):
            stem = stem[: found.start()] + stem[found.end() :]
        if found or mark_of(folder):
            word = (found[1] or found[2]) if found else ""
            marked[mark_of(folder), word, suffix].append((folder, stem, file))
        else:
            photos[folder, stem].append(file)

    masks: set[str] = set()
    twins = defaultdict(list)  # x.png beside x.jpg, by their suffixes
    for alike in photos.values():
        for mask in alike if alike[1:] else ():
            photo = next(file for file in alike if file is not mask)
            twins[mask.suffix, photo.suffix].append((mask, photo))
    for pairs in twins.values():
        if _look_like_masks(pairs, same_size=True):
            masks.update(mask.name for mask, _ in pairs)
    if not marked:
        return masks

    beside = {(folder, _bare(stem)): alike[0] for (folder, stem), alike in photos.items()}
    anywhere = {stem: file for (_, stem), file in beside.items()}
    for candidates in marked.values():
        near = {file.name for folder, stem, file in candidates if (folder, _bare(stem)) in beside}
        pairs = [(file, own) for _, stem, file in candidates if (own := anywhere.get(_bare(stem)))]
        # People with face masks are a class, so away from its photo a name alone is no proof.
        is_kind = 2 * len(pairs) >= len(candidates) and _look_like_masks(pairs)
        masks.update((file.name for _, _, file in candidates) if is_kind else near)
    return masks


def _masks_by_ending(files: Sequence[File]) -> set[str]:
    """Those named as a photo plus any one ending, as x_lesion is, if they are many and flat."""
    by_stem = {file.name.rpartition(".")[0]: file for file in files}
    pairs = defaultdict(list)
    for stem, file in by_stem.items():
        for start in ENDING_START.finditer(stem, stem.rfind("/") + 2):
            if photo := by_stem.get(stem[: start.start()]):
                pairs[stem[start.start() :]].append((file, photo))
    return {
        mask.name
        for alike in pairs.values()
        if 4 * len(alike) >= len(files) and _look_like_masks(alike, True)
        for mask, _ in alike
    }


def _folder_mark(folder: str) -> str:
    words = (word for part in folder.split("/") for word in (plain(part), *words_in(part)))
    return next(filter(MASK_WORD.fullmatch, words), "")


def _bare(stem: str) -> str:
    return PHOTO_IN_STEM.sub("", stem)


def _look_like_masks(pairs: Sequence[tuple[File, File]], same_size: bool = False) -> bool:
    """Whether in most of a few (mask, photo) pairs the first is flat and the second is not."""
    votes = []
    for pair in pairs[:: max(1, len(pairs) // PAIRS_TO_INSPECT)]:
        with suppress(InputError):
            mask, photo = (PictureSet().add(file)[0] for file in pair)
            fits = not same_size or mask.shape() == photo.shape()
            votes.append(
                fits and (flat := _detail(mask)) < MASK_DETAIL and 2 * flat < _detail(photo)
            )
    return 2 * sum(votes) > len(votes)


def _detail(picture: Picture) -> float:
    """Near 0 for a picture of even areas or of a few values, and near 1 for a photo."""
    values = picture.read(None, None)
    rows = np.atleast_3d(values[:: max(1, len(values) // 128)]).sum(axis=2, dtype=float)
    commonest = np.sort(np.unique(rows, return_counts=True)[1])[-4:]
    return min(np.count_nonzero(np.diff(rows)), rows.size - commonest.sum()) / rows.size


def _figure_folders(counts: Counter[str]) -> set[str]:
    """counts : how many pictures lie directly in each folder"""
    inside: dict[str, Counter[str]] = defaultdict(Counter)  # each folder's pictures, by sub-folder
    for folder, count in counts.items():
        parts = [*filter(None, folder.split("/")), ""]
        for depth, part in enumerate(parts):
            inside["".join(f"{each}/" for each in parts[:depth])][part] += count
    small = []
    for parent, children in inside.items():
        largest, most = children.most_common(1)[0]
        others = children.total() - most - children[""] * bool(largest)
        # Whatever their names, a few pictures beside one folder of folders are not a second class.
        is_wrapper = len(inside.get(f"{parent}{largest}/", {}).keys() - {""}) > 1
        is_top = children.total() == counts.total()
        are_few = is_top and is_wrapper and others <= min(STRAYS, most / 10)
        for child, count in children.items():
            is_small = count <= max(most / 10, min(FEW, most / 2))
            is_odd = are_few and not split_of(child)
            if child and is_small and (is_odd or DOCUMENTATION.fullmatch(plain(child))):
                small.append(f"{parent}{child}/")
    if not small:
        return set()
    roles, starts = read_folders(counts), tuple(small)
    return {each for each in counts if f"{each}/".startswith(starts) and roles[each] != ASIDE}
