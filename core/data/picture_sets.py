"""List a set of picture files, with what their folders, names and tables say."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from PIL import Image

from patchlens.core.data import limits
from patchlens.core.data.annotating import annotate, tables_to_read
from patchlens.core.data.array_files import is_array_file
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.files import PICTURE_SUFFIXES, File, split_name
from patchlens.core.data.finder import Finder
from patchlens.core.data.folders import Place, read_folders
from patchlens.core.data.grouping import assign_groups
from patchlens.core.data.labelling import label_by_layout, merge_spellings
from patchlens.core.data.pictures import PictureSet, is_picture
from patchlens.core.data.reading import Reading
from patchlens.core.data.vocabulary import listed, split_of
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.progress import track
from patchlens.core.text import some_of

TABLE_SUFFIXES = {"csv", "tsv", "xlsx", "xlsm"}
SIDE_SUFFIXES = listed("txt xml json yaml yml md pdf html py ipynb m log ini plm eps ps")
EXPECTED = ("readme", "license", "licence", "copying")
TRIED = 10  # files of one odd suffix that are no pictures, before the rest go unopened
CONVERT = {
    "a picture format that cannot be read; convert it to PNG, JPEG or TIFF": (
        "heic heif jxl dcm dicom nii svg exr cr2 cr3 nef arw orf raf rw2 czi nd2"
    ),
    "a video; save its frames as pictures": "mp4 mov avi mkv webm mpg mpeg",
    "an archive; unpack it, or open a zip by itself": "zip tar tgz rar 7z",
    "a table format that cannot be read; save it as CSV or xlsx": "xls ods numbers parquet",
}
UNREADABLE = {suffix: reason for reason, suffixes in CONVERT.items() for suffix in suffixes.split()}


@dataclass
class SortedFiles:
    pictures: list[File] = field(default_factory=list)
    tables: list[File] = field(default_factory=list)
    arrays: list[File] = field(default_factory=list)


def sort_files(files: Sequence[File], listing: Listing) -> SortedFiles:
    """Tell files apart by their suffix, and by their content where the suffix says nothing."""
    found, others = SortedFiles(), Counter[str]()
    pictured = {""}  # the odd suffixes that may be pictures
    for file in track(files, "Listing files"):
        suffix = file.suffix
        if suffix in PICTURE_SUFFIXES:
            found.pictures.append(file)
        elif suffix in TABLE_SUFFIXES or (suffix == "txt" and _is_list(file)):
            found.tables.append(file)
        elif is_array_file(file.name):
            found.arrays.append(file)
        elif suffix in UNREADABLE:
            listing.skip(file.name, UNREADABLE[suffix])
        elif (
            suffix not in SIDE_SUFFIXES
            and (suffix in pictured or others[f".{suffix}"] < TRIED)
            and is_picture(file)
        ):
            found.pictures.append(file)
            pictured.add(suffix)
        elif suffix not in SIDE_SUFFIXES and f".{suffix}" in Image.registered_extensions():
            found.pictures.append(file)  # damaged, and so to be reported
        elif split_name(file.name)[1].lower() not in EXPECTED:
            others[f".{suffix}" if suffix else "without a suffix"] += 1
    if others:
        kinds = some_of([f"{count:,} {kind}" for kind, count in others.most_common()], 5)
        listing.notes.append(f"Files that are not pictures were passed over: {kinds}.")
    return found


def _is_list(file: File) -> bool:
    stem = split_name(file.name)[1]
    return "label" in stem.lower() or bool(split_of(stem) and not stem[-1].isdigit())


def list_pictures(
    found: SortedFiles, reading: Reading, listing: Listing, aliases: Mapping[str, str] | None = None
) -> None:
    """Fill `listing`.

    aliases : given when a table is the source, with the names that its cells are known to mean
    """
    limits.check_count(len(found.pictures), listing.title)
    pictures = PictureSet()
    for file in track(found.pictures, "Listing files"):
        pages = pictures.add(file)
        for number, page in enumerate(pages, 1):
            name = f"{file.name}#{number}" if len(pages) > 1 else file.name
            listing.entries.append(Entry(name, page))
        limits.check_count(len(listing.entries), listing.title)
    finder = Finder((entry.name for entry in listing.entries), aliases or {})
    tables = tables_to_read(found.tables, finder, reading, listing)

    places = _places(listing)
    for entry, place in zip(listing.entries, places, strict=True):
        entry.split = place.split
    try:
        note, doubt = label_by_layout(listing, places, reading.labels_from), None
    except AmbiguousSourceError as error:
        note, doubt = None, error  # a table may settle it
    if tables and annotate(listing, tables, finder, reading, only_listed=aliases is not None):
        note = doubt = None
    elif reading.labels_from == "table" or (
        reading.labels_from == "auto" and reading.label_column != "auto"
    ):
        column = "labels" if reading.label_column == "auto" else reading.label_column
        raise InputError(
            f"{listing.title} has no table with a column of {column} (labels_from, label_column)."
        )
    if doubt:
        raise doubt
    listing.notes += [note] if note else []
    merge_spellings(listing)
    assign_groups(listing, reading.groups_from, _places(listing) if tables else places)


def _places(listing: Listing) -> list[Place]:
    folders = [entry.name.rpartition("/")[0] for entry in listing.entries]
    meaning = read_folders(set(folders))
    return [meaning[folder] for folder in folders]
