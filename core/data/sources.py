"""Tell what kind of source a path is, and list its pictures."""

import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from patchlens.core.data.arrays.files import is_array_file
from patchlens.core.data.arrays.listing import are_picture_files, keep_array_names, list_arrays
from patchlens.core.data.demos import sets as demos
from patchlens.core.data.entries import Listing, reason_for
from patchlens.core.data.folders.listing import (
    SIDE_SUFFIXES,
    TABLE_SUFFIXES,
    SortedFiles,
    list_pictures,
    note_unread,
    sort_files,
)
from patchlens.core.data.folders.tree import (
    PICTURE_SUFFIXES,
    File,
    file_at,
    files_in_folder,
    files_in_zip,
    folders_above,
    paths_of,
    printable,
)
from patchlens.core.data.groups.clues import Clue
from patchlens.core.data.groups.source import assign_groups
from patchlens.core.data.options import Reading
from patchlens.core.data.pictures.files import FilePicture
from patchlens.core.data.pictures.unread import UNKNOWN_FORMAT, reason_by_name, refuse_channel_files
from patchlens.core.data.tables.finder import Finder
from patchlens.core.data.tables.opened import list_table
from patchlens.core.data.tables.pixels import (
    FIGURES_BESIDE_PIXELS,
    find_pixel_tables,
    list_pixel_tables,
)
from patchlens.core.errors import InputError
from patchlens.core.text import cause_of, some_of

Source = str | os.PathLike[str]

PATTERN_OPTIONS = {"include", "exclude"}
AXIS_OPTIONS = {"picture_axis", "channel_axis", "stored_height", "stored_width", "pixel_order"}
TABLE_OPTIONS = {"table", "label_column", "encoding"}
PAIRED = re.compile(r"images?|labels?|idx\d|(?<![a-z])[xy](?![a-z])", re.IGNORECASE)


def list_source(source: Source, reading: Reading | None = None) -> Listing:
    """The pictures of a source, and all that it says about them. No picture file is decoded."""
    reading, text = reading or Reading(), os.fspath(source)
    listing = demos.list_demo(text) if text.startswith(demos.PREFIX) else _list_path(text, reading)
    if not listing.entries:
        raise no_pictures(listing)
    if text.startswith(demos.PREFIX) and reading.groups_from != "auto":
        assign_groups(listing, reading.groups_from)
    _group_by_patient(listing)
    listing.options |= {each.option for each in listing.alternatives}
    if any(entry.box for entry in listing.entries):
        listing.options.add("crop")
    if any(entry.is_annotated for entry in listing.entries):
        listing.options.add("drawn_on")
    unlabelled = [entry.name for entry in listing.entries if not entry.label]
    if 0 < len(unlabelled) < len(listing.entries):
        listing.notes.append(f"These have no label: {some_of(unlabelled)}.")
    elif unlabelled and reading.labels_from != "none":
        listing.notes.append(
            "No labels were found. Classes need a folder each, or a table of labels. "
            "Good parts alone need none."
        )
    return listing


def options_that_apply(listing: Listing, reading: Reading, has_colour: bool) -> set[str]:
    """The reading options that can change a source that has been loaded, and any that are set."""
    default, converter = Reading(), listing.entries[0].picture.converter
    options = {name for name, value in vars(reading).items() if value != getattr(default, name)}
    if has_colour:
        options.add("channels")
    if converter.resolved()["value_range"] != "8-bit":
        options.add("value_range")
    if converter.layout:  # the pictures were arranged from an array or a table of pixels
        options |= AXIS_OPTIONS
    return options | listing.options | converter.options


def picture_folders(source: Source, reading: Reading) -> Counter[str]:
    """How many picture files lie in or below each folder of a folder or archive, by its path."""
    path, scratch = Path(os.path.expanduser(source)), Listing("")  # noqa: PTH111
    files = []
    with suppress(InputError, OSError):  # `list_source` says what is wrong
        if path.is_dir():
            files = files_in_folder(path, scratch)
        elif path.suffix.lower() == ".zip":
            files = files_in_zip(path, reading.encoding, scratch)
    pictures = (file.name for file in files if file.suffix in PICTURE_SUFFIXES)
    return Counter(folder for name in pictures for folder in folders_above(name))


def no_pictures(listing: Listing) -> InputError:
    if not listing.skipped:
        return InputError(
            f"{listing.title} holds no pictures. Open a folder with a folder of pictures per class."
        )
    # The most frequent reason says more than the first, which may concern a stray file.
    cause = Counter(cause_of(each.reason) for each in listing.skipped).most_common(1)[0][0]
    name, reason = next(each for each in listing.skipped if cause_of(each.reason) == cause)
    more = f" (and {len(listing.skipped) - 1:,} more)" if listing.skipped[1:] else ""
    start = "" if name == listing.title else f"{listing.title} holds no picture that can be used. "
    return InputError(" ".join(f"{start}{name}: {reason}{more}.".splitlines()))


def _group_by_patient(listing: Listing) -> None:
    """The patients of DICOM files become the most trusted groups, under numbers of our own."""
    pictures = [entry.picture for entry in listing.entries]
    numbers = [each.patient if isinstance(each, FilePicture) else 0 for each in pictures]
    if any(numbers) and listing.clues.search == "all":
        patients = [f"patient {number}" if number else "" for number in numbers]
        clue = Clue(("dicom",), "stated", patients, "the DICOM patients")
        listing.clues = replace(listing.clues, found=(clue, *listing.clues.found))


def _list_path(text: str, reading: Reading) -> Listing:
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises for an unknown user)
    try:
        if not text or not (path.is_dir() or path.is_file()):
            raise InputError(f"There is no file or folder {printable(text)!r}. Check the path.")
    except OSError as error:
        raise InputError(f"{printable(text)} cannot be read: {reason_for(error)}.") from error
    listing = Listing(
        printable((path.name.strip(".") and path.name) or path.resolve().name or text)
    )
    path = path.absolute()  # pictures are read later, perhaps from another working directory
    file = file_at(path, path.name)
    listing.options.add("labels_from")
    if path.is_file():
        listing.files.append(str(path))
    if path.is_dir():
        _list_files(files_in_folder(path, listing), reading, listing, path)
    elif file.suffix == "zip":
        listing.options.add("encoding")
        _list_files(files_in_zip(path, reading.encoding, listing), reading, listing)
    elif is_array_file(file.name):
        _list_arrays(_with_partner(path), reading, listing)
    elif file.suffix in ("json", "xml", "yaml", "yml"):
        _list_annotated(path, reading, listing)
    elif file.suffix in (*TABLE_SUFFIXES, "txt", "jsonl"):
        listing.options |= TABLE_OPTIONS | PATTERN_OPTIONS
        list_table(path, reading, listing)
    elif reason := reason_by_name(file.name):
        listing.skip(file.name, reason)
    else:
        list_pictures(SortedFiles([file]), reading, listing)
    return listing


def _list_files(
    files: list[File], reading: Reading, listing: Listing, folder: Path | None = None
) -> None:
    found = sort_files(files, reading, listing)
    listing.options |= PATTERN_OPTIONS
    if found.tables:
        listing.options |= TABLE_OPTIONS
    if not found.arrays and len(found.pictures) <= FIGURES_BESIDE_PIXELS:
        finder = Finder((file.name for file in found.pictures), {})
        tables = find_pixel_tables(found.tables, lambda cell: finder.has("", cell), reading)
        if tables:
            for file in found.pictures:
                listing.skip(file.name, "lies beside a table of pixels, which is read instead")
            list_pixel_tables(tables, reading, listing)
            return
    # A figure or two beside an array file are not the set.
    is_beside_arrays = bool(found.arrays) and len(found.pictures) < 3
    if found.pictures and not is_beside_arrays:
        if reading.channels != "separate":
            refuse_channel_files(found.pictures)
        list_pictures(found, reading, listing)
        if unused := [file.name for file in found.arrays]:
            listing.notes.append(f"Array files beside pictures are not read: {some_of(unused)}.")
        return
    note_unread(found.others, listing)
    if found.arrays:
        for file in found.pictures:
            listing.skip(file.name, "lies beside array files, which are read instead")
        if are_picture_files(found.arrays, reading):
            listing.files += paths_of(found.arrays)
            list_pictures(replace(found, pictures=found.arrays, arrays=[]), reading, listing)
            keep_array_names(listing)
        else:
            _list_arrays(_without_packed_twins(found.arrays), reading, listing)
    elif folder and len(found.tables) == 1 and "/" not in found.tables[0].name:
        list_table(folder / found.tables[0].name, reading, listing)
    else:  # so that the refusal names the format
        for file in found.others:
            if file.suffix not in SIDE_SUFFIXES or reason_by_name(file.name):
                listing.skip(file.name, reason_by_name(file.name) or UNKNOWN_FORMAT)


def _list_arrays(files: list[File], reading: Reading, listing: Listing) -> None:
    listing.files += paths_of(files)
    listing.options |= {"picture_array", "label_column"}
    list_arrays(files, reading, listing)


def _list_annotated(path: Path, reading: Reading, listing: Listing) -> None:
    """The photos of an annotation file or a data.yaml, which lie in its folder or beside that."""
    listing.options |= PATTERN_OPTIONS | {"encoding"}
    for folder in path.parents[:2]:
        found = sort_files(files_in_folder(folder, listing), reading, listing)
        if found.pictures:
            break
    own = path.relative_to(folder).as_posix()
    if path.suffix.lower() in (".json", ".xml"):
        found.others, found.tables = [file for file in found.others if file.name == own], []
    else:  # the data.yaml that was opened counts, and not others near it
        found.others = [f for f in found.others if f.name == own or f.suffix not in ("yaml", "yml")]
    list_pictures(found, reading, listing)
    if not any(
        each.option == "annotations" and each.value == "none" for each in listing.alternatives
    ):
        raise InputError(
            f"{listing.title} marks no objects in the pictures near it, in Pascal VOC, COCO, CVAT, "
            "YOLO or LabelMe. Open the folder that holds both the pictures and their annotations."
        )


def _without_packed_twins(files: list[File]) -> list[File]:
    """Downloads of MNIST often keep each file both packed and unpacked."""
    names = {file.name for file in files}
    return [file for file in files if file.suffix != "gz" or file.name[:-3] not in names]


def _with_partner(path: Path) -> list[File]:
    """A file of one array, with its partner: x_train.npy is read with y_train.npy."""
    paths = [path]
    if path.suffix.lower() not in (".npz", ".mat", ".h5", ".hdf5"):
        with suppress(OSError):
            pattern = PAIRED.sub("*", path.name)
            paths = [
                other for other in path.parent.iterdir() if PAIRED.sub("*", other.name) == pattern
            ]
    return [file_at(each, each.name) for each in sorted(paths)]
