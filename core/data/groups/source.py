"""What a source's tables, folders and names say about groups, before any picture is read."""

import re
from collections import Counter
from collections.abc import Iterator
from posixpath import basename

from patchlens.core.base.scheme import GROUP_SOURCES, GroupSource
from patchlens.core.data import vocabulary
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.folders.labels import CAMERA_PREFIX
from patchlens.core.data.folders.layout import FolderRole
from patchlens.core.data.folders.tree import PAGE_OR_BOX, split_name
from patchlens.core.data.groups.clues import COPIES, NUMBER, SHARED, WORD, Clue, Clues, original_of
from patchlens.core.errors import InputError

# A track, the frame's number, and perhaps a word such as "crop".
TRACK = re.compile(
    r"(.+?)(?:[ _\-.(]+[^\W\d_]*|(?<=\d)(?:frame|f))\d+\)?(?:[ _\-.][^\W\d_]+)?", re.IGNORECASE
)
SUBJECT = re.compile(
    r"(?<![a-z])(patient|subject|subj|sub(?=-)|participant|person|volunteer|donor|case|pat|pt"
    r"|mouse|rat|animal|specimen|slide)[ _\-.#]?(?:id|no|nr)?[ _\-.#]?0*(\d+)"
)
# What augmentation adds to a name or a path, perhaps with an amount: flip_, _rot90, "Copy of".
AUGMENTED = re.compile(
    r"(?<![a-z])(aug(ment(ed|ation)?)?|orig(inal)?|copy( of)?|[hv]?flip(ped|lr|ud)?|mirror(ed)?"
    r"|rot(ated?|ation)?|bright(er|ness)?|darker|contrast|noisy|blur(red)?|zoom(ed)?|shift(ed)?)"
    r"\d*(?![a-z])"
)
COUNTERS = 2  # how many numbers a generator may append to a name, as in aug_cat7_0_3443
FEWEST_TRACKS = 5  # in a class: fewer prefixes may be cameras, which do not join the two sides
PEOPLE = vocabulary.PERSON + vocabulary.PATIENT
COLUMN = "pictures with one value in the table's column “{}”"
GUESSED: tuple[GroupSource, ...] = "folders", "names"


def assign_groups(listing: Listing, choice: str, roles: list[FolderRole] | None = None) -> None:
    """Give the listing the clues that `groups_from` allows. `find_groups` weighs them.

    roles : for picture files, where each entry lies
    """
    entries, names = listing.entries, [entry.name for entry in listing.entries]
    if choice in ("none", "copies"):
        listing.clues = Clues(search="nothing" if choice == "none" else "copies")
        return
    people, others = _stated(listing)
    guesses = [] if roles is None else _guesses(entries, roles, choice)
    if choice != "auto":
        chosen = people + others if choice == "table" else guesses
        if not chosen:
            where = next((GROUP_SOURCES[each] for each in GUESSED if each == choice), "a table")
            raise InputError(f"{listing.title} has no groups in {where}. Set groups_from to auto.")
        listing.clues = Clues(tuple(chosen), "nothing", names)
    elif listing.group_sources not in [("table",), ("file",)] and others and all(others[0].values):
        # A table that names other sources was written by patchlens, so its groups are final.
        listing.clues = Clues(tuple(others), "nothing", names)
    else:
        # People come first: where two clues conflict, the later one is dropped.
        found = (
            *people,
            *_subjects(entries),
            *others,
            *_photos(entries),
            *_augmented(entries),
            *guesses,
            *_other_columns(entries),
        )
        listing.clues = Clues(found, "all", names)


def _stated(listing: Listing) -> tuple[list[Clue], list[Clue]]:
    """A clue for each group column or array: those that name people, and the others."""
    entries, sources = listing.entries, listing.group_sources
    columns: dict[str, Clue] = {}
    cells: dict[str, list[str]] = {}
    headings = {column for entry in entries for column, _ in entry.ids}
    for heading in sorted(headings, key=lambda name: (_rank(name), name)):
        values = cells.setdefault(key := vocabulary.plain(heading), [""] * len(entries))
        is_vague = _rank(key) >= len(PEOPLE) and not key.startswith("gr")  # group, Gruppe, grupo
        title = f"the column {heading}"
        columns[key] = Clue(sources, "stated", values, COLUMN.format(heading), title, is_vague)
        for row, entry in enumerate(entries):
            values[row] = dict(entry.ids).get(heading, values[row])
    people = [clue for key, clue in columns.items() if _rank(key) < len(PEOPLE)]
    others = [clue for key, clue in columns.items() if _rank(key) >= len(PEOPLE)]
    if any(groups := [entry.group for entry in entries]):
        others.append(Clue(sources, "stated", groups, title="the given groups"))
    return people, others


def _other_columns(entries: list[Entry]) -> Iterator[Clue]:
    for heading in sorted({column for entry in entries for column, _ in entry.other_ids}):
        values = [dict(entry.other_ids).get(heading, "") for entry in entries]
        yield Clue(("table",), "column", values, COLUMN.format(heading))


def _rank(column: str) -> int:
    return vocabulary.rank(column, PEOPLE + vocabulary.GROUP) or 0


def _subjects(entries: list[Entry]) -> Iterator[Clue]:
    """Names such as patient04 give groups across classes, unless each class is one subject."""
    subjects = [_subject_of(entry.name, entry.label) for entry in entries]
    named = {(entry.label, each) for entry, each in zip(entries, subjects, strict=True) if each}
    is_shared = len(set(subjects) - {""}) < sum(map(bool, subjects))
    if is_shared and len(named) > len({label for label, _ in named}):
        title = "the subjects in the names"
        yield Clue(("names",), "subject", subjects, "pictures of one subject", title)


def _photos(entries: list[Entry]) -> Iterator[Clue]:
    """The boxes cut from one photo, and the variants that Roboflow made of one."""
    if any(photos := [PAGE_OR_BOX.sub("", entry.name) if entry.box else "" for entry in entries]):
        yield Clue(("photos",), "photo", photos, "boxes from one photo")
    originals = [original_of(entry.name) for entry in entries]
    if any(originals):
        # Numbers restart in each class, but one photo's boxes are of any class.
        scoped = [
            f"{entry.label}/{original}" if original and not entry.box else original
            for entry, original in zip(entries, originals, strict=True)
        ]
        yield Clue(("names",), "photo", scoped, COPIES)


def _augmented(entries: list[Entry]) -> Iterator[Clue]:
    """Names that differ only by a word such as flip or rot90."""
    paths = [entry.name.lower() for entry in entries]
    if not AUGMENTED.search("\n".join(paths)):
        return
    originals = [
        (entry.label, *WORD.findall(AUGMENTED.sub("", path.rpartition(".")[0])))
        for entry, path in zip(entries, paths, strict=True)
    ]
    marked = {key for key, path in zip(originals, paths, strict=True) if AUGMENTED.search(path)}
    by_path = [key if key in marked else () for key in originals]
    for keys in by_path, _numbered_variants(entries, paths):
        counts = Counter(keys)
        pairs = zip(entries, keys, strict=True)
        values = ["_".join(key) if counts[key] > 1 and not each.box else "" for each, key in pairs]
        if any(values):
            yield Clue(("names",), "photo", values, COPIES)


def _numbered_variants(entries: list[Entry], paths: list[str]) -> list[tuple[str, ...]]:
    """For augmented files in any folder, and their originals: the words of the original's name."""
    stems = [AUGMENTED.sub("", split_name(path)[1]) for path in paths]
    keys = [(entry.label, *WORD.findall(stem)) for entry, stem in zip(entries, stems, strict=True)]
    is_variant = [bool(AUGMENTED.search(path.replace("orig", ""))) for path in paths]
    originals = Counter(key for key, variant in zip(keys, is_variant, strict=True) if not variant)

    def original(key: tuple[str, ...]) -> tuple[str, ...]:
        for end in range(len(key), max(1, len(key) - COUNTERS - 1), -1):
            if originals[key[:end]] and all(map(str.isdigit, key[end:])):
                return key[:end] if originals[key[:end]] == 1 else ()
        return ()

    return [original(key) for key in keys]


def _guesses(entries: list[Entry], roles: list[FolderRole], choice: str) -> list[Clue]:
    """The groups that sub-folders and TRACK_FRAME names suggest. Chosen ones are trusted."""
    clues = []
    for source in (each for each in GUESSED if choice in ("auto", each)):
        is_folder = source == "folders"
        values = _by_folder(entries, roles, choice) if is_folder else _by_name(entries, choice)
        together = sum(size for size in Counter(filter(None, values)).values() if size > 1)
        if choice == source and any(values):
            clues.append(Clue((source,), "stated", values, SHARED[source]))
        elif together > (0 if is_folder else len(values) / 2):
            clues.append(Clue((source,), "guess", values, SHARED[source], GROUP_SOURCES[source]))
    return clues


def _subject_of(name: str, label: str) -> str:
    """Such as "patient4" for `benign/Patient_04/1.png`, or ""."""
    found = SUBJECT.search(name.lower())
    # mouse/mouse_12.png is the twelfth picture of its class.
    if not found or (found[1] in label.lower() and not NUMBER.search(name, found.end())):
        return ""
    return found[1] + found[2]


def _by_name(entries: list[Entry], choice: str) -> list[str]:
    """TRACK of `TRACK_FRAME`, with its folder. The pages of one file are a track too."""
    parts = [split_name(entry.name) for entry in entries]
    found = [TRACK.fullmatch(original_of(e.name) or split_name(e.name)[1]) for e in entries]
    prefixes = {
        ((part[0], entry.label), each[1])
        for entry, part, each in zip(entries, parts, found, strict=True)
        if each
    }
    # A word that starts every name of a class, as in cat_12 or BloodImage_7, is not a track.
    is_word = choice == "auto" and len(prefixes) == len(dict(prefixes))
    is_word = is_word and not any(NUMBER.search(prefix) for _, prefix in prefixes)
    tracks = []
    for entry, (folder, _, suffix), each in zip(entries, parts, found, strict=True):
        track = each[1] if each and not is_word else ""
        if CAMERA_PREFIX.match(track) and not track.isdigit():
            track = ""
        if "#" in suffix and not (entry.box and each):
            tracks.append(PAGE_OR_BOX.sub("", entry.name))
        else:
            tracks.append(track and f"{folder}/{track}".lstrip("/"))
    # IMG_5 belongs with IMG_5 (1) and IMG_5 (2).
    named, stems = set(tracks), (f"{folder}/{stem}".lstrip("/") for folder, stem, _ in parts)
    tracks = [stem if stem in named else track for stem, track in zip(stems, tracks, strict=True)]
    return _across_sides(entries, tracks) if any(e.split == "test" for e in entries) else tracks


def _across_sides(entries: list[Entry], tracks: list[str]) -> list[str]:
    """Join a track's train and test frames, unless file names recur, so numbers restart."""
    files = {(entry.label, basename(entry.name)) for entry in entries}
    keys = [(entry.label, basename(track)) for entry, track in zip(entries, tracks, strict=True)]
    if len(files) < len(entries) or len(set(keys)) < FEWEST_TRACKS * len(dict(keys)):
        return tracks
    first = dict(zip(keys[::-1], tracks[::-1], strict=True))
    return [first[key] for key in keys]


def _by_folder(entries: list[Entry], roles: list[FolderRole], choice: str) -> list[str]:
    """The path of the first folder inside the class's. Paths keep the classes' numbering apart."""
    pairs = list(zip(entries, roles, strict=True))
    # If labels come from elsewhere, the top folders may be sessions that hold every class.
    labels_in = Counter(top for top, _ in {(role.label, entry.label) for entry, role in pairs})
    labels = {entry.label for entry in entries}
    is_session = {top for top, count in labels_in.items() if count > 1} - labels - {""}
    depth = 1 if is_session and (choice == "folders" or len(is_session) == len(labels_in)) else 2
    paths = {role: role.path(depth) for role in set(roles)}
    return [paths[role] for role in roles]
