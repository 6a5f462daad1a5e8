"""Which pictures belong together, such as the frames of one sequence."""

import re
from collections import Counter, defaultdict

from patchlens.core.data.dataset import NEAR_COPIES, SINGLE_PICTURES
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.files import split_name
from patchlens.core.data.folders import Place
from patchlens.core.data.labelling import CAMERA_PREFIX
from patchlens.core.errors import InputError
from patchlens.core.text import some_of

# A track, the frame's number, and perhaps a word such as "crop".
TRACK = re.compile(
    r"(.+?)(?:[ _\-.(]+[^\W\d_]*|(?<=\d)(?:frame|f))\d+\)?(?:[ _\-.][^\W\d_]+)?", re.IGNORECASE
)
GUESSES = {"folders": "sub-folders", "names": "file names"}


def assign_groups(
    listing: Listing, choice: str, places: list[Place] | None = None, given: str = "the table"
) -> None:
    """Settle the entries' groups as `groups_from` says. An entry without one stands alone.

    places : for picture files, where each entry lies
    given : what the groups that the entries already have came from
    """
    entries = listing.entries
    for entry in entries:
        entry.group = entry.ids[0][1] if entry.ids else entry.group
    if choice in ("auto", "table") and any(entry.group for entry in entries):
        listing.groups_from = given
        _note_leaks(listing)
        return
    for entry in entries:
        entry.group = ""
    listing.groups_from = SINGLE_PICTURES if choice == "none" else NEAR_COPIES
    for rule, phrase in GUESSES.items():
        if choice not in ("auto", rule) or places is None:
            continue
        groups = _by_folder(entries, places, choice) if rule == "folders" else _by_name(entries)
        if any(groups) and (choice == rule or _is_believable(listing, groups, rule)):
            _adopt(listing, groups, phrase)
            return
    if choice in ("table", *GUESSES):
        where = GUESSES.get(choice, "a table")
        raise InputError(f"{listing.title} has no groups in {where}. Set groups_from to auto.")
    # Whatever else is unknown, the boxes cut from one photo belong together.
    photos = [entry.name.rpartition("#")[0] if entry.box else "" for entry in entries]
    if choice == "auto" and any(photos):
        _adopt(listing, photos, "the photos")


def _adopt(listing: Listing, groups: list[str], phrase: str) -> None:
    for entry, group in zip(listing.entries, groups, strict=True):
        entry.group = group
    listing.groups_from = phrase


def _by_folder(entries: list[Entry], places: list[Place], choice: str) -> list[str]:
    """The path of the first folder inside the class's. Paths keep the classes' numbering apart."""
    pairs = list(zip(entries, places, strict=True))
    # If labels come from elsewhere, the top folders may be sessions that hold every class.
    labels_in = Counter(top for top, _ in {(place.label, entry.label) for entry, place in pairs})
    labels = {entry.label for entry in entries}
    is_session = {top for top, count in labels_in.items() if count > 1} - labels - {""}
    depth = 1 if is_session and (choice == "folders" or len(is_session) == len(labels_in)) else 2
    paths = {place: place.path(depth) for place in set(places)}
    return [paths[place] for place in places]


def _by_name(entries: list[Entry]) -> list[str]:
    """TRACK of `TRACK_FRAME`, with its folder. The pages of one file are a track too."""
    groups = []
    for entry in entries:
        folder, stem, suffix = split_name(entry.name)
        found = TRACK.fullmatch(stem)
        if "#" in suffix and not (entry.box and found):
            groups.append(entry.name.rpartition("#")[0])
        elif found and not (CAMERA_PREFIX.match(found[1]) and not found[1].isdigit()):
            groups.append(f"{folder}/{found[1]}".lstrip("/"))
        else:
            groups.append("")
    return groups


def _is_believable(listing: Listing, groups: list[str], rule: str) -> bool:
    sizes = Counter(filter(None, groups))
    together = sum(size for size in sizes.values() if size > 1)
    if together <= (len(groups) / 2 if rule == "names" else 0):
        return False
    in_class = defaultdict(list)
    for entry, group in zip(listing.entries, groups, strict=True):
        if entry.split != "test":
            in_class[entry.label].append(group or entry.name)
    single = [label for label, found in in_class.items() if len(set(found)) == 1 < len(found)]
    if single and 2 * len(single) <= len(in_class) and together > 2:
        listing.notes.append(
            f"The {GUESSES[rule]} suggest groups, but {some_of(single) or 'a class'} would have "
            f"only one, so they are not used. Set groups_from to {rule} to use them."
        )
    return not single


def _note_leaks(listing: Listing) -> None:
    train, test = (
        {entry.group for entry in listing.entries if entry.split == side}
        for side in ("train", "test")
    )
    if both := sorted((train & test) - {""}):
        listing.notes.append(f"The source's own split has groups on both sides: {some_of(both)}.")
