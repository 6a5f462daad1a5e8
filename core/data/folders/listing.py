"""List a set of picture files, with what their folders, names and tables say."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from PIL import Image

from patchlens.core.data import limits
from patchlens.core.data.annotations.finding import Annotated, find_annotations, note_unread_formats
from patchlens.core.data.annotations.objects import apply_split, choose_annotations, cut_out_objects
from patchlens.core.data.annotations.placing import Marks, place_annotations
from patchlens.core.data.arrays.files import is_array_file
from patchlens.core.data.entries import Listing
from patchlens.core.data.folders.defects import label_by_marks, offer_labels_by_marks
from patchlens.core.data.folders.extras import skip_figures, skip_strays
from patchlens.core.data.folders.labels import label_by_layout, merge_spellings, offer_other_labels
from patchlens.core.data.folders.layout import read_folders
from patchlens.core.data.folders.masks import MaskFiles, skip_masks
from patchlens.core.data.folders.patterns import matcher
from patchlens.core.data.folders.tree import PICTURE_SUFFIXES, File, paths_of, stem_of
from patchlens.core.data.groups.source import assign_groups
from patchlens.core.data.options import Reading
from patchlens.core.data.pictures.files import add_files, is_picture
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
        if not stem_of(file.name).lower().startswith(EXPECTED)
    )
    if suffixes:
        kinds = some_of([f"{count:,} {kind}" for kind, count in suffixes.most_common()], 5)
        listing.notes.append(f"Files that are not pictures were passed over: {kinds}.")


def list_pictures(found: SortedFiles, reading: Reading, listing: Listing) -> None:
    """Fill `listing` from all that the files say."""
    limits.check_count(len(found.pictures), listing.title)
    photos, masks = found.pictures, dict[str, MaskFiles]()
    if reading.extras == "auto":
        photos, masks = skip_masks(photos, found.left_out, listing)
    add_files(photos, reading, listing)
    annotated, marks = _annotations(found, reading, listing)
    for entry in listing.entries:
        entry.truth = masks.get(entry.name) or marks.get(entry.name)
    if reading.labels_from == "auto":
        offer_labels_by_marks(listing, annotated, masks)

    is_by_marks = reading.labels_from == "defects"
    has_own_labels = reading.labels_from == "auto" == reading.label_column
    uses_objects = not is_by_marks and (has_own_labels or reading.crop == "auto")
    if annotated and uses_objects:
        unmarked = {entry.name for entry in listing.entries} - annotated.marked
        listing.leave_out(unmarked, f"has no object in the {annotated.title} annotations")
    elif reading.extras == "auto":
        skip_figures(listing, found.others)
    used = set(annotated.files if annotated else ())
    note_unread([file for file in found.others if file not in used], listing)
    tables = [file for file in found.tables if file not in used]
    names = [entry.name for entry in listing.entries]
    # A table may also name the pictures that have been left out.
    skipped = {file.name for file in found.pictures}.difference(names) if listing.skipped else ()
    finder = Finder(names, {}, [*found.left_out, *skipped])

    if annotated or is_by_marks:
        labels_from = "none" if has_own_labels or is_by_marks else reading.labels_from
        label(tables, finder, replace(reading, labels_from=labels_from, crop="none"), listing)
    else:
        label(tables, finder, reading, listing)
    if annotated:
        apply_split(listing, annotated)
    if is_by_marks:
        label_by_marks(listing, annotated, masks)
    elif annotated and uses_objects:
        cut_out_objects(listing, marks, reading, has_own_labels)
        listing.notes.append(f"The objects come from {annotated.title} annotations.")
    finish(listing, reading, with_names=not annotated)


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
    if formats:
        _assign_roles(listing)
    else:
        note_unread_formats(found.others, listing)
    if chosen := choose_annotations(formats, reading, listing):
        return chosen, place_annotations(chosen.photos, reading.drawn_on, listing)
    if formats:
        with suppress(AmbiguousSourceError):  # annotations that are not used ask nothing
            return None, place_annotations(formats[0].photos, reading.drawn_on, listing)
    return None, {}


def label(
    files: Sequence[File],
    finder: Finder,
    reading: Reading,
    listing: Listing,
    only_listed: bool = False,
) -> None:
    """Label and split the entries by their folders and names, and then by the tables in `files`."""
    tables = tables_to_read(files, finder, reading, listing)
    _assign_roles(listing)
    for entry in listing.entries:
        entry.split = entry.role.split
    try:
        note, question = label_by_layout(listing, reading), None
    except AmbiguousSourceError as error:
        note, question = None, error  # a table may settle it
    if tables and apply_tables(listing, tables, finder, reading, only_listed):
        return
    has_column = reading.label_column != "auto"
    if reading.labels_from == "table" or (reading.labels_from == "auto" and has_column):
        column = reading.label_column if has_column else "labels"
        raise InputError(
            f"{listing.title} has no table with a column of {column} (labels_from, label_column)."
        )
    if question:
        raise question
    if note:
        listing.notes.append(note)


def finish(listing: Listing, reading: Reading, with_names: bool = True) -> None:
    """What is left to do once the entries have their labels."""
    merge_spellings(listing)
    _assign_roles(listing)
    if reading.extras == "auto":
        skip_strays(listing)
    if reading.labels_from == "auto":
        offer_other_labels(listing, with_names)
    assign_groups(listing, reading.groups_from, [entry.role for entry in listing.entries])


def _assign_roles(listing: Listing) -> None:
    """What a folder means depends on the other pictures, so it changes when some are left out."""
    roles = read_folders(Counter(entry.folder for entry in listing.entries))
    for entry in listing.entries:
        entry.role = roles[entry.folder]
