"""List a set of picture files, with what their folders, names and tables say."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from PIL import Image

from patchlens.core.data import limits
from patchlens.core.data.annotations.finding import Annotated, find_annotations, note_unread_formats
from patchlens.core.data.annotations.objects import (
    apply_split,
    choose_annotations,
    cut_out_objects,
    skip_unmarked,
)
from patchlens.core.data.annotations.placing import Marks, place_annotations
from patchlens.core.data.arrays.files import is_array_file
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.folders.defects import label_by_marks, offer_labels_by_marks
from patchlens.core.data.folders.extras import skip_figures, skip_strays, without_masks
from patchlens.core.data.folders.labels import (
    has_classes_in_layout,
    label_by_layout,
    merge_spellings,
    offer_other_labels,
)
from patchlens.core.data.folders.layout import FolderRole, read_folders
from patchlens.core.data.folders.masks import find_masks, masks_of_photos
from patchlens.core.data.folders.patterns import matcher
from patchlens.core.data.folders.tree import PICTURE_SUFFIXES, File, paths_of, split_name
from patchlens.core.data.groups.source import assign_groups
from patchlens.core.data.options import Reading
from patchlens.core.data.pictures.files import PictureSet, is_picture
from patchlens.core.data.pictures.unread import PICKLES, reason_by_name
from patchlens.core.data.tables.finder import Finder
from patchlens.core.data.tables.lists import is_list
from patchlens.core.data.tables.merging import apply_tables, tables_to_read
from patchlens.core.data.vocabulary import word_list
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.progress import track
from patchlens.core.text import counted, some_of

TABLE_SUFFIXES = {"csv", "tsv", "xlsx", "xlsm"}
SIDE_SUFFIXES = word_list("txt xml json yaml yml md pdf html py ipynb m log ini plm eps ps")
SIDE_SUFFIXES += PICKLES
EXPECTED = ("readme", "license", "licence", "copying")
TRIED = 10  # after so many files of an unknown suffix were no pictures, the rest are not opened


@dataclass
class SortedFiles:
    pictures: list[File] = field(default_factory=list)
    tables: list[File] = field(default_factory=list)
    arrays: list[File] = field(default_factory=list)
    others: list[File] = field(default_factory=list)  # among which annotations are sought
    left_out: list[str] = field(default_factory=list)  # pictures that a pattern rules out


def sort_files(files: Sequence[File], reading: Reading, listing: Listing) -> SortedFiles:
    """Tell files apart by their suffix, and by their content where the suffix says nothing."""
    found, misses = SortedFiles(), Counter[str]()
    is_excluded = matcher(reading.exclude)
    pictured = {""}  # unknown suffixes whose files are always tried as pictures
    for file in track(files, "Listing files"):
        suffix = file.suffix
        if suffix in PICTURE_SUFFIXES:
            found.pictures.append(file)
        elif reading.exclude and is_excluded(file.name):
            continue
        elif suffix in TABLE_SUFFIXES or is_list(file):
            found.tables.append(file)
        elif is_array_file(file.name):
            found.arrays.append(file)
        elif suffix in SIDE_SUFFIXES:
            found.others.append(file)
        elif reason := reason_by_name(file.name):
            listing.skip(file.name, reason)
        elif (suffix in pictured or misses[suffix] < TRIED) and is_picture(file):
            found.pictures.append(file)
            pictured.add(suffix)
        elif f".{suffix}" in Image.registered_extensions():
            found.pictures.append(file)  # it is damaged, which is reported when it is decoded
        else:
            found.others.append(file)
            misses[suffix] += 1
    listing.files += paths_of(found.pictures)
    apply_patterns(found, reading, listing)
    return found


def apply_patterns(found: SortedFiles, reading: Reading, listing: Listing) -> None:
    """Keep the pictures and array files that `include` and `exclude` allow."""
    if not (reading.include or reading.exclude):
        return
    is_included, is_excluded = matcher(reading.include or ["*"]), matcher(reading.exclude)
    for files in (found.pictures, found.arrays):
        out = {f.name for f in files if is_excluded(f.name) or not is_included(f.name)}
        files[:] = [file for file in files if file.name not in out]
        found.left_out += sorted(out)
    if found.left_out and not (found.pictures or found.arrays):
        raise InputError(f"The patterns (include, exclude) leave no picture of {listing.title}.")
    listing.notes.append(f"The patterns leave out {counted(len(found.left_out), 'picture file')}.")


def note_unread(files: Sequence[File], listing: Listing) -> None:
    suffixes = Counter(
        f".{file.suffix}" if file.suffix else "without a suffix"
        for file in files
        if not split_name(file.name)[1].lower().startswith(EXPECTED)
    )
    if suffixes:
        kinds = some_of([f"{count:,} {kind}" for kind, count in suffixes.most_common()], 5)
        listing.notes.append(f"Files that are not pictures were passed over: {kinds}.")


def list_pictures(
    found: SortedFiles, reading: Reading, listing: Listing, aliases: Mapping[str, str] | None = None
) -> None:
    """Fill `listing`.

    aliases : given when a table is the source, with the names that its cells are known to mean
    """
    limits.check_count(len(found.pictures), listing.title)
    leaves_out_extras = reading.extras == "auto" and aliases is None
    masks = find_masks(found.pictures) if leaves_out_extras else {}
    mask_files = masks_of_photos(found.pictures, masks, found.left_out)
    paired = {file.name for each in mask_files.values() for file in each.files}
    _add_entries(without_masks(found.pictures, listing, masks, paired), reading, listing)
    annotated, marks = _annotations(found, reading, listing) if aliases is None else (None, {})
    for entry in listing.entries:
        entry.truth = mask_files.get(entry.name) or marks.get(entry.name)
    if reading.labels_from == "auto":
        offer_labels_by_marks(listing, annotated, mask_files)

    is_by_marks = reading.labels_from == "defects"
    has_own_labels = reading.labels_from == "auto" == reading.label_column
    uses_objects = not is_by_marks and (has_own_labels or reading.crop == "auto")
    if annotated and uses_objects:
        skip_unmarked(listing, annotated)
    elif leaves_out_extras:
        skip_figures(listing, found.others)
    used = {file.name for file in annotated.files} if annotated else set()
    note_unread([file for file in found.others if file.name not in used], listing)
    tables = [file for file in found.tables if file.name not in used]
    names = [entry.name for entry in listing.entries]
    # A table may also name the pictures that have been left out.
    skipped = {file.name for file in found.pictures}.difference(names) if listing.skipped else ()
    finder = Finder(names, aliases or {}, [*found.left_out, *skipped])

    if annotated or is_by_marks:
        labels_from = "none" if has_own_labels or is_by_marks else reading.labels_from
        _label(tables, finder, replace(reading, labels_from=labels_from, crop="none"), listing)
    else:
        _label(tables, finder, reading, listing, only_listed=aliases is not None)
    if annotated:
        apply_split(listing, annotated)
    if is_by_marks:
        label_by_marks(listing, annotated, mask_files)
    elif annotated and uses_objects:
        cut_out_objects(listing, marks, reading, has_own_labels)
        listing.notes.append(f"The objects come from {annotated.title} annotations.")
    merge_spellings(listing)
    roles = _roles(listing)
    if reading.extras == "auto":
        roles = skip_strays(listing, roles)
    if reading.labels_from == "auto":
        offer_other_labels(listing, roles, with_names=not annotated)
    assign_groups(listing, reading.groups_from, roles)


def _add_entries(files: Sequence[File], reading: Reading, listing: Listing) -> None:
    pictures = PictureSet(reading)
    for file in track(files, "Listing files"):
        pages = pictures.add(file)
        for number, page in enumerate(pages, 1):
            name = f"{file.name}#{number}" if len(pages) > 1 else file.name
            listing.entries.append(Entry(name, page))
        limits.check_count(len(listing.entries), listing.title)


def _annotations(
    found: SortedFiles, reading: Reading, listing: Listing
) -> tuple[Annotated | None, dict[str, Marks]]:
    """The annotations to read the source by, and where any annotations mark each photo."""
    # A table that the user names, or whose labels they ask for, says more than annotations.
    is_table_wanted = reading.table not in ("auto", "none") or reading.labels_from == "table"
    if reading.annotations == "none" or (reading.annotations == "auto" and is_table_wanted):
        return None, {}
    photos = [entry.name for entry in listing.entries]
    formats = find_annotations([*found.others, *found.tables], photos, found.left_out, reading)
    if not formats:
        note_unread_formats(found.others, listing)
    has_classes = bool(formats) and has_classes_in_layout(listing, _roles(listing))
    files = {file.name: file for file in found.pictures}
    if chosen := choose_annotations(formats, reading, listing, has_classes):
        return chosen, place_annotations(chosen.photos, files, reading.drawn_on, listing)
    if formats:
        with suppress(AmbiguousSourceError):  # annotations that are not used ask nothing
            return None, place_annotations(formats[0].photos, files, reading.drawn_on, listing)
    return None, {}


def _label(
    files: Sequence[File],
    finder: Finder,
    reading: Reading,
    listing: Listing,
    only_listed: bool = False,
) -> None:
    """Label and split the entries by their folders and names, and then by the tables in `files`."""
    tables = tables_to_read(files, finder, reading, listing)
    roles = _roles(listing)
    for entry, role in zip(listing.entries, roles, strict=True):
        entry.split = role.split
    try:
        note, question = label_by_layout(listing, roles, reading), None
    except AmbiguousSourceError as error:
        note, question = None, error  # a table may settle it
    if tables and apply_tables(listing, tables, finder, reading, only_listed):
        note = question = None
    elif reading.labels_from == "table" or (
        reading.labels_from == "auto" and reading.label_column != "auto"
    ):
        column = "labels" if reading.label_column == "auto" else reading.label_column
        raise InputError(
            f"{listing.title} has no table with a column of {column} (labels_from, label_column)."
        )
    if question:
        raise question
    if note:
        listing.notes.append(note)


def _roles(listing: Listing) -> list[FolderRole]:
    folders = [entry.name.rpartition("/")[0] for entry in listing.entries]
    meaning = read_folders(Counter(folders))
    return [meaning[folder] for folder in folders]
