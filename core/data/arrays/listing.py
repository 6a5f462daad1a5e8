"""List the pictures in one array file, or in several that make a set together."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from posixpath import basename

from patchlens.core.data import limits, vocabulary
from patchlens.core.data.arrays import roles
from patchlens.core.data.arrays.axes import as_upright_stack, is_one_picture
from patchlens.core.data.arrays.files import SUFFIX, Variable, read_variables
from patchlens.core.data.arrays.pictures import ArrayPicture, ArraySet
from patchlens.core.data.entries import Entry, Listing, refusing
from patchlens.core.data.folders.tree import File, folder_of, split_name
from patchlens.core.data.groups.source import assign_groups
from patchlens.core.data.options import Reading
from patchlens.core.data.pictures.files import FilePicture
from patchlens.core.data.vocabulary import split_of
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.progress import track
from patchlens.core.text import Routine, some_of

FEW_FILES = 10  # enough for the pictures and labels of each part of a split
LARGE_FILE = 10**7  # bytes; if one stack is this large, the other files are not examined


def are_picture_files(files: Sequence[File], reading: Reading) -> bool:
    """Whether these are .npy files of one picture each. Three of them are examined."""
    parts = [split_name(file.name) for file in files]
    stems = {roles.role_of(stem) for _, stem, _ in parts} if len(files) < FEW_FILES else ()
    has_labels = any(vocabulary.rank(stem, roles.LABELS[:2]) is not None for stem in stems)
    if len(files) < 2 or has_labels or any(file.suffix != "npy" for file in files):
        return False
    # A file that holds a whole class is named by a word, or is alone in its folder.
    numbered = Counter(folder for folder, stem, _ in parts if folder or not stem.isalpha())
    is_likely = max(numbered.values(), default=0) > 1
    votes = 0
    for index in 0, len(files) // 2, -1:
        with suppress(InputError):
            if is_one_picture(read_variables(files[index])[0].values, reading, is_likely):
                votes += 1
            elif files[index].size() > LARGE_FILE:
                return False
    return votes > 1


def keep_array_names(listing: Listing) -> None:
    """Name a square or RGB picture in `a/1.npy` as the first of its array: `a/1/0`.

    Projects hold their edits of such pictures under these names.
    """
    for entry in listing.entries[:1]:
        with suppress(InputError):
            assert isinstance(entry.picture, FilePicture)
            shape = read_variables(entry.picture.file)[0].values.shape
            if shape[2:] == (3,) or shape == shape[:1] * 2:
                for each in listing.entries:
                    each.name = SUFFIX.sub("/0", each.name)


def list_arrays(files: Sequence[File], reading: Reading, listing: Listing) -> None:
    variables = []
    for file in track(files, "Reading arrays"):
        stem = SUFFIX.sub("", file.name)
        for each in read_variables(file):
            name = f"{stem}/{each.name}".rstrip("/") if len(files) > 1 else each.name or stem
            variables.append(each._replace(name=name))
        limits.check_unpacked(sum(each.values.nbytes for each in variables), listing.title)
    reader = _ArrayReader(variables, reading, listing)
    try:
        with refusing("an array", "Save the pictures as (pictures, height, width)."):
            reader.add_entries()
    except AmbiguousSourceError as error:
        question = f"{listing.title}: {error.question}"
        raise AmbiguousSourceError(question, error.option, error.choices) from error
    except InputError as error:
        raise InputError(f"{listing.title}: {error}") from error
    listing.notes.append(Routine(f"The pictures come from {some_of(reader.read)}."))
    if unused := [
        f"{each.name} ({each.problem})" if each.problem else each.name
        for each in variables
        if each.name not in reader.used
    ]:
        listing.notes.append(f"Arrays that are not used: {some_of(unused, 6)}.")
    listing.group_sources = ("file",)
    assign_groups(listing, reading.groups_from)


class _ArrayReader:
    def __init__(self, variables: list[Variable], reading: Reading, listing: Listing) -> None:
        self._variables, self._reading, self._listing = variables, reading, listing
        self._pictures = ArraySet(reading)
        self.used: set[str] = set()
        self.read: list[str] = []
        self._has_labels = False

    def add_entries(self) -> None:
        for part, variables in roles.by_part(self._variables).items():
            self._add_part(part, variables)
        if not self.read:
            name = self._reading.picture_array
            asked = "" if name == "auto" else f" under the name {name} (picture_array)"
            held = [f"{each.name} ({each.describe()})" for each in self._variables]
            raise InputError(
                f"none of its arrays holds pictures{asked}. It has "
                f"{some_of(held, 6) or 'no arrays'}. Save numbers as (pictures, height, width)."
            )
        wanted = self._reading.label_column
        if wanted != "auto" and not self._has_labels:
            raise InputError(f"it has no array called {wanted} (label_column).")

    def _add_part(self, part: str, variables: list[Variable]) -> None:
        found = roles.picture_arrays(variables, self._reading)
        names = {each.name for each in found}
        others = [each for each in variables if each.name not in names]
        if not found:
            return
        if len(found) == 1:
            home = folder_of(found[0].name)
            beside = [each for each in others if folder_of(each.name) == home]
            self._add(found[0], beside or others, part, f"{part}/" if part else "")
            return
        has_labels = roles.named(others, roles.LABELS) or roles.each_has_a_vector(found, others)
        if has_labels or roles.named(found, roles.PICTURES):
            shapes = {each.name: each.describe() for each in found}
            question = "More than one array could hold the pictures."
            raise AmbiguousSourceError(question, "picture_array", shapes)
        # Without labels, the classes are the arrays' folders, or else the arrays themselves.
        folders = [basename(folder_of(each.name)) for each in found]
        has_class_folders = len(set(folders)) > 1
        for each, folder in zip(found, folders, strict=True):
            entries = self._add(each, [], part, f"{each.name}/")
            own = roles.role_of(each.name) if part else basename(each.name)
            label = folder if has_class_folders else own if entries[1:] else ""
            for entry in entries:
                entry.label = label
        self._has_labels = True

    def _add(
        self, pictures: Variable, others: list[Variable], part: str, prefix: str
    ) -> list[Entry]:
        """Add the pictures of one array, with what the `others` say about them."""
        name, values, from_matlab, _ = pictures
        is_cells = values.dtype.kind == "O"
        sizes = (values.size,) if is_cells else (values.shape[0], values.shape[-1])
        labels = self._labels(others, sizes)
        classes = self._named_classes(roles.texts(labels, sizes), labels) if labels else None
        count = None if classes is None else len(classes)
        if is_cells and count not in (None, values.size):
            raise InputError(f"{name} holds {values.size} pictures, but there are {count} labels.")
        stack, layout = (
            (list(values.ravel(order="F")), {})
            if is_cells
            else as_upright_stack(values, count, from_matlab, self._reading, name)
        )
        limits.check_count(len(self._listing.entries) + len(stack), name)
        limits.check_picture(*stack[0].shape[1::-1])
        limits.check_samples(stack[0].size)
        self.used |= {name, labels.name} if labels else {name}
        self.read.append(f"{name} (labelled by {labels.name})" if labels else name)
        self._has_labels |= bool(classes)
        entries = self._entries(self._pictures.add(stack, layout), others, part, prefix)
        for entry, label in zip(entries, classes or (), strict=False):
            entry.label = label
        self._listing.entries += entries
        return entries

    def _entries(
        self, pictures: list[ArrayPicture], others: list[Variable], part: str, prefix: str
    ) -> list[Entry]:
        count, notes = len(pictures), self._listing.notes
        groups = self._column(roles.GROUPS, others, count)
        sides = self._column(vocabulary.SPLIT, others, count)
        names = self._column(roles.NAMES, others, count)
        if len(set(names) - {""}) < count:
            names = list(map(str, range(count)))
        if unknown := sorted(side for side in set(sides) if side and not split_of(side)):
            notes.append(f"The split {some_of(unknown)} is none of train, val and test.")
        return [
            Entry(prefix + name, picture, group=group, split=split_of(part or side))
            for name, picture, group, side in zip(names, pictures, groups, sides, strict=True)
        ]

    def _column(self, usual: list[str], others: list[Variable], count: int) -> list[str]:
        """A text for each of `count` pictures, from the unused array with one of these names."""
        unused = [each for each in others if each.name not in self.used]
        fitting = [each for each in unused if each.problem or each.values.size == count]
        for each in roles.named(fitting, usual)[:1]:
            # Unreadable groups or splits are an error, but a `dataset` may be only a title.
            if usual is roles.GROUPS or roles.role_of(each.name) == "split" or not each.problem:
                self.used.add(each.name)
                return roles.texts(each)
        return [""] * count

    def _labels(self, others: list[Variable], sizes: tuple[int, ...]) -> Variable | None:
        if self._reading.labels_from != "none":
            return roles.label_array(others, sizes, self._reading.label_column)
        # Labels that are not wanted still tell which axis counts the pictures.
        usual = roles.named(others, roles.LABELS)
        return next((each for each in usual if each.values.size in sizes), None)

    def _named_classes(self, labels: list[str], source: Variable) -> list[str]:
        """Numbered classes get their names from a list of names, if the file has one."""
        if self._reading.labels_from == "none":
            return [""] * len(labels)
        others = (each for each in self._variables if each is not source)
        lists = [each for each in others if each.values.dtype.kind in "USO"]
        for each in roles.named(lists, roles.CLASS_NAMES)[:1]:
            first = 1 if source.from_matlab and "0" not in labels else 0
            names = {str(code): name for code, name in enumerate(roles.texts(each), first)}
            if names.keys() >= set(labels) and len(set(names.values())) == len(names):
                self.used.add(each.name)
                return [names[label] for label in labels]
        return labels
