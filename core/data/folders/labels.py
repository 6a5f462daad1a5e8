"""Labels from the names of folders and files."""

import re
from collections import Counter
from collections.abc import Callable

from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.folders.layout import ASIDE, CONTAINERS, SET_FOLDERS, FolderRole
from patchlens.core.data.folders.patterns import pattern_of
from patchlens.core.data.folders.tree import split_name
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


def stem_of(entry: Entry) -> str:
    return split_name(entry.name)[1]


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


def label_by_layout(listing: Listing, roles: list[FolderRole], reading: Reading) -> str | None:
    """Label the entries as `labels_from` says, given their folders' `roles`. Returns a note."""
    choice = reading.labels_from
    lone = _lone_folder(listing, roles)
    if lone and (choice == "folders" or (choice == "auto" and is_good_name(lone))):
        for entry, role in zip(listing.entries, roles, strict=True):
            entry.label = "" if role == ASIDE else lone
        return f"All pictures are of one class, {lone}, as their folder is named."
    rule = _choose(listing, roles, reading.extras == "auto") if choice == "auto" else choice
    if choice == "auto" and rule == "folders":
        _ask_which_set(listing, roles)
    if rule not in DESCRIPTIONS:
        return None
    for entry, role in zip(listing.entries, roles, strict=True):
        entry.label = _label(entry, role, rule)
    if rule in NAME_RULES:
        _unlabel_strays(listing.entries, roles)
    if not any(entry.label for entry in listing.entries):
        raise InputError(f"{listing.title} has no labels in {DESCRIPTIONS[rule]} (labels_from).")
    return Routine(f"Labels come from {DESCRIPTIONS[rule]}.")


def _lone_folder(listing: Listing, roles: list[FolderRole]) -> str:
    """The name of the one folder that holds the set, if no folders sort it. Otherwise ""."""
    if any(role.label for role in set(roles)):
        return ""
    pairs = zip(listing.entries, roles, strict=True)
    names = set()
    for folder in {split_name(entry.name)[0] for entry, role in pairs if role != ASIDE}:
        parts = [listing.title.removesuffix(".zip"), *folder.split("/")]
        telling = [part for part in parts if part and plain(part) not in CONTAINERS]
        names.add(next((part for part in reversed(telling) if not split_of(part)), ""))
    return names.pop() if len(names) == 1 else ""


def _ask_which_set(listing: Listing, roles: list[FolderRole]) -> None:
    """In bottle/train/good and cable/train/good, bottle and cable are sets, and not classes."""
    nested = [role for role in set(roles) if role.label and role.folders[1:]]
    if not nested:
        return
    paths: Counter[str] = Counter()  # the pictures of each folder that would be a class
    for entry, role in zip(listing.entries, roles, strict=True):
        if role.label:
            above = f"/{entry.name}".partition(f"/{role.label}/")[0]
            paths[f"{above}/{role.label}".lstrip("/")] += 1
    products = {role.label for role in nested if any(map(is_good_name, role.folders[1:]))}
    # Numbered folders without a split of their own are patients or batches.
    is_numbered = any(re.search(r"\d", name) for name in products)
    has_split = any(role.split or split_of(role.folders[1]) for role in nested)
    are_products = len(products) > 1 and (has_split or not is_numbered)
    are_sets = any(plain(role.label) in SET_FOLDERS for role in nested) or (
        len({role.label for role in nested}) > 1
        and all(plain(split_name(path)[0].rpartition("/")[2]) == "datasets" for path in paths)
    )
    is_inside_split = len(paths) > len({role.label for role in set(roles) if role.label})
    if len(paths) > 1 and (are_products or are_sets) and not is_inside_split:
        raise AmbiguousSourceError(
            f"{listing.title} holds several {'products' if are_products else 'sets'}, and a model "
            "is for one (unless they are the classes: then set labels_from to folders).",
            "include",
            {pattern_of(path): counted(count, "picture") for path, count in paths.items()},
        )


def has_classes_in_layout(listing: Listing, roles: list[FolderRole]) -> bool:
    """Whether the folders or the names sort the entries into several classes."""
    stems = [stem_of(entry) for entry in listing.entries]
    return len({role.label for role in roles} - {""}) > 1 or bool(_name_readings(stems))


def offer_other_labels(listing: Listing, roles: list[FolderRole], with_names: bool) -> None:
    """Offer each rule that gives plausible classes which differ from the present ones."""
    pairs = [pair for pair in zip(listing.entries, roles, strict=True) if pair[1] != ASIDE]
    # Sample runs of neighbours, so that labels repeat, from all over, so that all classes occur.
    step = max(RUN, len(pairs) // RUNS)
    sample = [pair for start in range(0, len(pairs), step) for pair in pairs[start : start + RUN]]
    rules = ["folders"]
    depths = {len(role.folders) for role in set(roles) if role.label}
    if len(depths) > 1 or _has_classes_inside(roles):
        rules.append("subfolders")
    if with_names:
        rules += _name_readings([stem_of(entry) for entry, _ in sample])
    known = [[entry.label for entry, _ in sample]]
    for rule in rules:
        labels = [_label(entry, role, rule) for entry, role in sample]
        classes = sorted(set(labels) - {""})
        has_folders = any(role.label for _, role in sample)
        if rule in NAME_RULES and has_folders and not _cut_across(labels, known[0]):
            continue
        if len(classes) > 1 and not any(_same_classes(labels, other) for other in known):
            known.append(labels)
            meaning = f"classes from {DESCRIPTIONS[rule]}: {some_of(classes)}"
            listing.offer("labels_from", rule, meaning)


def _has_classes_inside(roles: list[FolderRole]) -> bool:
    """Whether numbered folders hold the same few words, or 0 and 1, as in fold_2/cat."""
    paths = {role.folders for role in set(roles) if role.label}
    inner = Counter(path[-1] for path in paths)
    is_words = inner.keys() == {"0", "1"} or not any(re.search(r"\d", name) for name in inner)
    are_numbered = all(path[1:] and re.search(r"\d", path[0]) for path in paths)
    return are_numbered and is_words and len(inner) > 1 and min(inner.values()) > 1


def _repeats_classes(roles: list[FolderRole]) -> bool:
    """Whether some top folders only sort more pictures into the same classes.

    Such are more/cat and more/dog beside cat and dog, and augmented/cat beside raw/cat.
    """
    paths = {role.folders for role in set(roles) if role.label}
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
    words = {
        label for label, n in class_counts.items() if n >= least and not re.search(r"\d", label)
    }
    return 2 * sum(label in words for label in labels) > len(labels)


def _same_classes(first: list[str], second: list[str]) -> bool:
    first, second = ([label.casefold() for label in labels] for labels in (first, second))
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


def _label(entry: Entry, role: FolderRole, rule: str) -> str:
    if rule in NAME_RULES:
        return NAME_RULES[rule](stem_of(entry))
    return role.folders[-1] if rule == "subfolders" and role.label else role.label


def _unlabel_strays(entries: list[Entry], roles: list[FolderRole]) -> None:
    """Make no class from the name of a picture beside the set, or of a lone preview.png."""
    counts = Counter(e.label for e, role in zip(entries, roles, strict=True) if role != ASIDE)
    if max(counts.values(), default=0) < 2:
        return
    for entry in entries:
        is_unused = counts[entry.label] == 0
        is_lone_file = counts[entry.label] == 1 and entry.label == stem_of(entry)
        if is_unused or is_lone_file:
            entry.label = ""


def merge_spellings(listing: Listing) -> None:
    """`Cat` and `cat` are one class."""
    if spellings := usual_spellings(entry.label for entry in listing.entries):
        for entry in listing.entries:
            entry.label = spellings.get(entry.label, entry.label)
        merged = some_of([f"{rare} as {usual}" for rare, usual in spellings.items()])
        listing.notes.append(f"Labels that differ only in letter case are one class: {merged}.")


def _choose(listing: Listing, roles: list[FolderRole], skips_batches: bool) -> str:
    """The rule that gives the labels.

    skips_batches : look through folders such as fold_1 or augmented, which are no classes
    """
    loose = [entry for entry, role in zip(listing.entries, roles, strict=True) if not role.folders]
    by_folder = "folders" if any(role.label for role in set(roles)) else "none"
    if 2 * len(loose) <= len(roles):
        are_batches = all(BATCH.fullmatch(role.label) for role in set(roles) if role.label)
        is_inside = (are_batches and _has_classes_inside(roles)) or _repeats_classes(roles)
        return "subfolders" if skips_batches and is_inside else by_folder
    # Test pictures often have bare numbers for names.
    stems = [stem_of(entry) for entry in loose if entry.split != "test"]
    # Count a name once, even if both train/ and val/ have a file of that name.
    readings = _name_readings(list(dict.fromkeys(stems or map(stem_of, loose))))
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
