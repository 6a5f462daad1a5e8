"""Labels from the names of folders and files."""

import re
from collections import Counter
from collections.abc import Callable
from posixpath import basename

from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.folders.layout import ASIDE, CONTAINERS, SET_FOLDERS, FolderRole
from patchlens.core.data.folders.patterns import pattern_of
from patchlens.core.data.folders.tree import NUMBER, folder_of, stem_of
from patchlens.core.data.options import Reading
from patchlens.core.data.vocabulary import is_good_name, plain, split_of, usual_spellings
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.text import Routine, counted, some_of

# What cameras and programs put before a number.
CAMERA_PREFIX = re.compile(
    r"(img|image|dsc[nf]?|pxl|dji|gopr|mvimg|pict?|picture|photo|frame|scan|screen ?shot|untitled"
    r"|whatsapp image|\d{6,})$",
    re.IGNORECASE,
)
# Numbered folders that are no classes. Subjects are not listed: in face recognition they are.
BATCH = re.compile(r"(fold|batch|patient|case|slide|session)[ _\-]?\d+", re.IGNORECASE)
SEPARATORS = " _-.(#"
WORD_END = re.compile(r"[ _\-.(#]")
BEFORE_NUMBER = re.compile(r"(\D+)[ _\-.(#](?=[^ _\-.(#]*\d)|\D*")
NUMBERED_CLASS = re.compile(r"((class|label|category|subject|digit)[ _\-]\d+)[ _\-.(#]", re.I)
AFTER_NUMBER = re.compile(r".*\d[ _\-.]+([^\W\d_]\D+)")
TRACK_NUMBER = re.compile(r"\d{4,5}")
RUNS, RUN = 40, 10  # the sample of names from which other readings are offered


def _prefix(stem: str) -> str:
    """The words before the first one that has a digit: `great_dane_a12`, and `N` of `N0012`."""
    found = NUMBERED_CLASS.match(stem) or BEFORE_NUMBER.match(stem)
    return (found[1] or found[0]).strip(SEPARATORS) if found else ""


def _first_word(stem: str) -> str:
    return WORD_END.split(stem.lstrip(SEPARATORS), 1)[0]


def _suffix(stem: str) -> str:
    found = AFTER_NUMBER.fullmatch(stem)
    return found[1] if found else ""


NAME_RULES: dict[str, Callable[[str], str]] = {
    "names": _prefix,
    "first-word": _first_word,
    "last-words": _suffix,
}
DESCRIPTIONS = {
    "folders": "the folders' names",
    "subfolders": "the innermost folders' names",
    "names": "the start of the file names",
    "first-word": "the first word of the file names",
    "last-words": "the end of the file names",
}


def label_by_layout(listing: Listing, reading: Reading) -> str | None:
    """Label the entries as `labels_from` says. Returns a note."""
    choice = reading.labels_from
    lone = _lone_folder(listing)
    if lone and (choice == "folders" or (choice == "auto" and is_good_name(lone))):
        for entry in listing.entries:
            entry.label = "" if entry.role == ASIDE else lone
        return f"All pictures are of one class, {lone}, as their folder is named."
    rule = _choose(listing, reading.extras == "auto") if choice == "auto" else choice
    if choice == "auto" and rule == "folders":
        _ask_which_set(listing)
    if rule not in DESCRIPTIONS:
        return None
    for entry in listing.entries:
        entry.label = _label(entry, rule)
    if rule in NAME_RULES:
        _unlabel_strays(listing.entries)
    if not any(entry.label for entry in listing.entries):
        raise InputError(f"{listing.title} has no labels in {DESCRIPTIONS[rule]} (labels_from).")
    return Routine(f"Labels come from {DESCRIPTIONS[rule]}.")


def _class_roles(listing: Listing) -> set[FolderRole]:
    """The roles of the folders that lie in a class."""
    return {role for role in {entry.role for entry in listing.entries} if role.label}


def _lone_folder(listing: Listing) -> str:
    """The name of the one folder that holds the set, if no folders sort it. Otherwise ""."""
    if _class_roles(listing):
        return ""
    names = set()
    for folder in {entry.folder for entry in listing.entries if entry.role != ASIDE}:
        parts = [listing.title.removesuffix(".zip"), *folder.split("/")]
        telling = [part for part in parts if part and plain(part) not in CONTAINERS]
        names.add(next((part for part in reversed(telling) if not split_of(part)), ""))
    return names.pop() if len(names) == 1 else ""


def _ask_which_set(listing: Listing) -> None:
    """In bottle/train/good and cable/train/good, bottle and cable are sets, and not classes."""
    roles = _class_roles(listing)
    nested = [role for role in roles if role.folders[1:]]
    if not nested:
        return
    paths: Counter[str] = Counter()  # the pictures of each folder that would be a class
    for entry in listing.entries:
        if label := entry.role.label:
            above = f"/{entry.name}".partition(f"/{label}/")[0]
            paths[f"{above}/{label}".lstrip("/")] += 1
    products = {role.label for role in nested if any(map(is_good_name, role.folders[1:]))}
    # Numbered folders without a split of their own are patients or batches.
    has_split = any(role.split or split_of(role.folders[1]) for role in nested)
    are_products = len(products) > 1 and (has_split or not any(map(NUMBER.search, products)))
    are_sets = any(plain(role.label) in SET_FOLDERS for role in nested) or (
        len({role.label for role in nested}) > 1
        and all(plain(basename(folder_of(path))) == "datasets" for path in paths)
    )
    is_inside_split = len(paths) > len({role.label for role in roles})
    if len(paths) > 1 and (are_products or are_sets) and not is_inside_split:
        raise AmbiguousSourceError(
            f"{listing.title} holds several {'products' if are_products else 'sets'}, and a model "
            "is for one (unless they are the classes: then set labels_from to folders).",
            "include",
            {pattern_of(path): counted(count, "picture") for path, count in paths.items()},
        )


def has_classes_in_layout(listing: Listing) -> bool:
    """Whether the folders or the names sort the entries into several classes."""
    stems = [stem_of(entry.name) for entry in listing.entries]
    return len({role.label for role in _class_roles(listing)}) > 1 or bool(_name_readings(stems))


def offer_other_labels(listing: Listing, with_names: bool) -> None:
    """Offer each rule that gives plausible classes which differ from the present ones."""
    entries = [entry for entry in listing.entries if entry.role != ASIDE]
    # Sample runs of neighbours, so that labels repeat, from all over, so that all classes occur.
    step = max(RUN, len(entries) // RUNS)
    sample = [each for at in range(0, len(entries), step) for each in entries[at : at + RUN]]
    rules, roles = ["folders"], _class_roles(listing)
    if len({len(role.folders) for role in roles}) > 1 or _has_classes_inside(roles):
        rules.append("subfolders")
    if with_names:
        rules += _name_readings([stem_of(entry.name) for entry in sample])
    known = [[entry.label for entry in sample]]
    has_folders = any(entry.role.label for entry in sample)
    for rule in rules:
        labels = [_label(entry, rule) for entry in sample]
        classes = sorted(set(labels) - {""})
        if rule in NAME_RULES and has_folders and not _cut_across(labels, known[0]):
            continue
        if len(classes) > 1 and not any(_same_classes(labels, other) for other in known):
            known.append(labels)
            meaning = f"classes from {DESCRIPTIONS[rule]}: {some_of(classes)}"
            listing.offer("labels_from", rule, meaning)


def _has_classes_inside(roles: set[FolderRole]) -> bool:
    """Whether numbered folders hold the same few words, or 0 and 1, as in fold_2/cat."""
    paths = {role.folders for role in roles}
    inner = Counter(path[-1] for path in paths)
    is_words = inner.keys() == {"0", "1"} or not any(map(NUMBER.search, inner))
    are_numbered = all(path[1:] and NUMBER.search(path[0]) for path in paths)
    return are_numbered and is_words and len(inner) > 1 and min(inner.values()) > 1


def _repeats_classes(roles: set[FolderRole]) -> bool:
    """Whether some top folders only sort more pictures into the same classes.

    Such are more/cat and more/dog beside cat and dog, and augmented/cat beside raw/cat.
    """
    paths = {role.folders for role in roles}
    shallow = {path[0] for path in paths if not path[1:]}
    inner: dict[str, set[str]] = {}
    for path in paths:
        if path[0] not in shallow:
            inner.setdefault(path[0], set()).add(path[-1])
    if not inner or min(map(len, inner.values())) < 2:
        return False
    if shallow:
        return {path[-1] for path in paths} == shallow
    is_same = len(set(map(frozenset, inner.values()))) == 1
    return is_same and any("augment" in top.lower() for top in inner)


def _cut_across(labels: list[str], classes: list[str]) -> bool:
    """Whether `labels` are words that recur within several classes, or within the main one."""
    pairs = Counter(zip(labels, classes, strict=True))
    class_counts = Counter(label for (label, _), count in pairs.items() if count > 1)
    least = 1 if max(Counter(classes).values()) > 0.9 * len(classes) else 2
    words = {label for label, n in class_counts.items() if n >= least and not NUMBER.search(label)}
    return 2 * sum(label in words for label in labels) > len(labels)


def _same_classes(first: list[str], second: list[str]) -> bool:
    first, second = ([label.casefold() for label in labels] for labels in (first, second))
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


def _label(entry: Entry, rule: str) -> str:
    if rule in NAME_RULES:
        return NAME_RULES[rule](stem_of(entry.name))
    return entry.role.folders[-1] if rule == "subfolders" and entry.role.label else entry.role.label


def _unlabel_strays(entries: list[Entry]) -> None:
    """Make no class from the name of a picture beside the set, or of a lone preview.png."""
    counts = Counter(entry.label for entry in entries if entry.role != ASIDE)
    if max(counts.values(), default=0) < 2:
        return
    for entry in entries:
        is_unused = counts[entry.label] == 0
        is_lone_file = counts[entry.label] == 1 and entry.label == stem_of(entry.name)
        if is_unused or is_lone_file:
            entry.label = ""


def merge_spellings(listing: Listing) -> None:
    """`Cat` and `cat` are one class."""
    if spellings := usual_spellings(entry.label for entry in listing.entries):
        for entry in listing.entries:
            entry.label = spellings.get(entry.label, entry.label)
        merged = some_of([f"{rare} as {usual}" for rare, usual in spellings.items()])
        listing.notes.append(f"Labels that differ only in letter case are one class: {merged}.")


def _choose(listing: Listing, skips_batches: bool) -> str:
    """The rule that gives the labels.

    skips_batches : look through folders such as fold_1 or augmented, which are no classes
    """
    loose = [entry for entry in listing.entries if not entry.role.folders]
    roles = _class_roles(listing)
    by_folder = "folders" if roles else "none"
    if 2 * len(loose) <= len(listing.entries):
        are_batches = all(BATCH.fullmatch(role.label) for role in roles)
        is_inside = (are_batches and _has_classes_inside(roles)) or _repeats_classes(roles)
        return "subfolders" if skips_batches and is_inside else by_folder
    # Test pictures often have bare numbers for names.
    named = [entry for entry in loose if entry.split != "test"] or loose
    # Count a name once, even if both train/ and val/ have a file of that name.
    readings = _name_readings(list(dict.fromkeys(stem_of(entry.name) for entry in named)))
    if not readings:
        return by_folder
    choices = {rule: f"classes {some_of(sorted(set(found)))}" for rule, found in readings.items()}
    if by_folder == "folders":
        choices["folders"] = "the pictures outside the folders have no label"
    elif all(map(TRACK_NUMBER.fullmatch, readings.get("first-word", ["-"]))):
        choices["none"] = "no labels: the numbers name sequences"
    if len(choices) > 1:
        question = f"The classes of {listing.title} can be read in more than one way."
        raise AmbiguousSourceError(question, "labels_from", choices)
    return next(iter(choices))


def _name_readings(stems: list[str]) -> dict[str, list[str]]:
    """The rules under which these names look like classes, with the labels that each gives."""
    readings = {rule: [read(stem) for stem in stems] for rule, read in NAME_RULES.items()}
    readings = {rule: labels for rule, labels in readings.items() if _look_like_classes(labels)}
    if len(readings) > 1:
        readings.pop("last-words", None)
    if len(readings) == 2:
        # cat_left, cat_right, dog_left and dog_right may be two classes or four. If only some
        # classes divide, as with great_dane and great_pyrenees, the whole prefix is the class.
        pairs = set(zip(*readings.values(), strict=True))
        divides_all = (min(Counter(pair[side] for pair in pairs).values()) > 1 for side in (0, 1))
        if not any(divides_all):
            del readings["first-word"]
    return readings


def _look_like_classes(labels: list[str]) -> bool:
    counts = Counter(label.casefold() if len(label) > 1 else label for label in labels)
    classes = [name for name in counts if name and not CAMERA_PREFIX.match(name)]
    repeated = sum(counts[name] for name in classes if counts[name] > 1)
    return (
        len(classes) > 1
        and not all(map(split_of, classes))
        and sum(counts[name] for name in classes) >= 0.8 * len(labels)
        and repeated >= 2 / 3 * len(labels)
        # Random names share their first letters by chance, but many of them start with a digit.
        and counts[""] <= max(1, 0.05 * len(labels))
    )
