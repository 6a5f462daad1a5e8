"""Find the segmentation masks among a source's pictures, and the photo of each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from posixpath import basename, dirname
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from patchlens.core.arrays import Bools, Shape
from patchlens.core.data.dataset import USED_MASK
from patchlens.core.data.entries import Listing, Picture, Truth
from patchlens.core.data.folders.pairing import Mention, PhotoIndex
from patchlens.core.data.folders.tree import File, split_name, stem_of
from patchlens.core.data.pictures.files import first_picture
from patchlens.core.data.vocabulary import part_in, plain, words_in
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
PAIRS_TO_INSPECT = 5
MASK_DETAIL = 0.15  # outlines and their soft edges take up to a tenth of a real mask
MOST_LEVELS = 16  # a mask with more values has soft edges, and one with fewer has several classes

Masks = dict[str, Mention]  # each mask's name, with its photo as the mask names it


@dataclass(frozen=True)
class MaskFiles(Truth):
    """The masks of one photo."""

    files: tuple[File, ...]

    def mask(self, shape: Shape) -> Bools:
        return np.asarray(np.any([_resized(file, shape) for file in self.files], axis=0))

    def is_empty(self) -> bool:
        return not any(_marked_pixels(file).any() for file in self.files)


def find_masks(files: Sequence[File]) -> Masks:
    masks = _masks_by_name(files)
    return masks | _masks_by_ending([file for file in files if file.name not in masks])


def skip_masks(
    files: list[File], left_out: Sequence[str], listing: Listing
) -> tuple[list[File], dict[str, MaskFiles]]:
    """The photos among `files`, and their masks by each photo's name.

    left_out : photos that are there, but are not to be read
    """
    if not (masks := find_masks(files)):
        return files, {}
    photos = [file for file in files if file.name not in masks]
    mask_files = [file for file in files if file.name in masks]
    index = PhotoIndex((file.name for file in photos), left_out)
    own: dict[str, list[File]] = defaultdict(list)
    mentions = [masks[file.name] for file in mask_files]
    for file, names in zip(mask_files, index.pair(mentions, notes=[]), strict=True):
        if len(names) > 1 and "groundtruth" in map(plain, file.name.split("/")):
            names = [name for name in names if part_in(name) == "test"]  # as in MVTec AD
        if len(names) == 1:
            own[names[0]].append(file)
        listing.skip(file.name, USED_MASK if len(names) == 1 else "a mask of another picture")
    listing.offer("extras", "keep", f"use the {counted(len(masks), 'mask')} as examples too")
    return photos, {name: MaskFiles(tuple(found)) for name, found in own.items()}


def _masks_by_name(files: Sequence[File]) -> Masks:
    """Names suggest which files are masks of which photos, and a few such pairs are looked at."""
    names = "\n".join(file.name for file in files).lower()
    if len({name[-4:] for name in names.split("\n")}) == 1 and not MASK_WORD.search(names):
        return {}
    photos: dict[tuple[str, str], list[File]] = defaultdict(list)
    # Files that are named as masks, by the way in which they are: (folder, photo's stem, file).
    named: dict[tuple[str, str, str], list[tuple[str, str, File]]] = defaultdict(list)
    word_in_folder = cache(_mask_word_in)
    for file in track(files, "Listing files"):
        folder, stem, suffix = split_name(file.name)
        if found := MASK_IN_STEM.search(stem):
            stem = stem[: found.start()] + stem[found.end() :]
        if found or word_in_folder(folder):
            word = (found[1] or found[2]) if found else ""
            named[word_in_folder(folder), word, suffix].append((folder, stem, file))
        else:
            photos[folder, stem].append(file)

    masks = _masks_by_suffix(list(photos.values()))
    beside = {(folder, _bare(stem)): alike[0] for (folder, stem), alike in photos.items()}
    anywhere = {stem: file for (_, stem), file in beside.items()}
    photo_folders = {basename(folder) for folder, _ in photos}
    for candidates in named.values():
        # MVTec LOCO keeps a photo's masks in a folder that is named after the photo.
        folders = {basename(folder) for folder, _, _ in candidates}
        if folders <= anywhere.keys() and not folders & photo_folders:
            candidates[:] = [(dirname(own), basename(own), file) for own, _, file in candidates]
        pairs = [(file, own) for _, stem, file in candidates if (own := anywhere.get(_bare(stem)))]
        # People with face masks are a class, so away from its photo a name alone is no proof.
        are_masks = 2 * len(pairs) >= len(candidates) and _look_like_masks(pairs)
        for folder, stem, file in candidates:
            if photo := beside.get((folder, _bare(stem))):
                masks[file.name] = Mention(*split_name(photo.name))
            elif are_masks:
                namesake = anywhere.get(_bare(stem))
                masks[file.name] = Mention(folder, stem_of(namesake.name) if namesake else "")
    return masks


def _masks_by_suffix(namesakes: Sequence[list[File]]) -> Masks:
    """x.png beside x.jpg. namesakes : the files of each folder and stem"""
    by_suffixes = defaultdict(list)
    for files in namesakes:
        for mask, photo in permutations(files, 2):
            by_suffixes[mask.suffix, photo.suffix].append((mask, photo))
    return _confirmed(by_suffixes.values())


def _masks_by_ending(files: Sequence[File]) -> Masks:
    """Those named as a photo plus any one ending, as x_lesion is, if they are many and flat."""
    by_stem = {file.name.rpartition(".")[0]: file for file in files}
    by_ending = defaultdict(list)
    for stem, file in by_stem.items():
        for start in ENDING_START.finditer(stem, stem.rfind("/") + 2):
            if photo := by_stem.get(stem[: start.start()]):
                by_ending[stem[start.start() :]].append((file, photo))
    return _confirmed(pairs for pairs in by_ending.values() if 4 * len(pairs) >= len(files))


def _confirmed(kinds: Iterable[list[tuple[File, File]]]) -> Masks:
    """The masks of those lists of (mask, photo) pairs that look like masks of their photos."""
    kept = (pairs for pairs in kinds if _look_like_masks(pairs, same_size=True))
    return {mask.name: Mention(*split_name(photo.name)) for pairs in kept for mask, photo in pairs}


def _mask_word_in(folder: str) -> str:
    words = (word for part in folder.split("/") for word in (plain(part), *words_in(part)))
    return next(filter(MASK_WORD.fullmatch, words), "")


def _bare(stem: str) -> str:
    return PHOTO_IN_STEM.sub("", stem)


def _look_like_masks(pairs: Sequence[tuple[File, File]], same_size: bool = False) -> bool:
    """Whether in most of a few (mask, photo) pairs the first is flat and the second is not."""
    votes = []
    for pair in pairs[:: max(1, len(pairs) // PAIRS_TO_INSPECT)]:
        with suppress(InputError):
            mask, photo = (first_picture(file) for file in pair)
            fits = not same_size or mask.shape() == photo.shape()
            votes.append(fits and _is_flatter(mask, photo))
    return 2 * sum(votes) > len(votes)


def _is_flatter(mask: Picture, photo: Picture) -> bool:
    detail = _detail(mask)
    return detail < MASK_DETAIL and 2 * detail < _detail(photo)


def _detail(picture: Picture) -> float:
    """Near 0 for a picture of even areas or of a few values, and near 1 for a photo."""
    values = picture.read(None, None)
    rows = np.atleast_3d(values[:: max(1, len(values) // 128)]).sum(axis=2, dtype=float)
    commonest = np.sort(np.unique(rows, return_counts=True)[1])[-4:]
    return min(np.count_nonzero(np.diff(rows)), rows.size - commonest.sum()) / rows.size


def _resized(file: File, shape: Shape) -> Bools:
    marked = _marked_pixels(file)
    if marked.shape == shape:
        return marked
    if marked.shape == shape[::-1]:
        raise InputError(f"The mask {file.name} lies on its side. Turn it like its photo.")
    return np.asarray(Image.fromarray(marked).resize(shape[::-1]))


def _marked_pixels(file: File) -> Bools:
    try:
        stored = first_picture(file).stored()
    except InputError as error:
        raise InputError(f"The mask {file.name}: {error}") from error
    values = _levels(stored) if isinstance(stored, Image.Image) else stored.values
    values = np.atleast_3d(values).max(axis=2)
    has_soft_edges = len(np.unique(values[values > 0])) > MOST_LEVELS
    return np.asarray(values > (values.max() / 2 if has_soft_edges else 0))


def _levels(image: Image.Image) -> NDArray[Any]:
    """0 for the background, which is transparent, the palette's first entry, or black."""
    alpha = np.asarray(image.convert("RGBA"))[..., 3] if image.has_transparency_data else None
    if alpha is not None and alpha.min() == 0:
        return alpha
    return np.asarray(image if image.mode in ("L", "P") else image.convert("RGB"))
