"""Pictures that are no examples: strays, and those of a repository's documentation and code."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from patchlens.core.data.entries import Listing
from patchlens.core.data.folders.layout import (
    ASIDE,
    CONTAINERS,
    SET_FOLDERS,
    STRAYS,
    read_folders,
)
from patchlens.core.data.folders.tree import File, folder_of
from patchlens.core.data.vocabulary import plain, split_of, word_list
from patchlens.core.text import counted

# A class may have such a name too, so the folder must also be small, or lie beside the set's.
DOCUMENTATION = re.compile(
    r"(docs?|documentation|readme|assets|static|media|fig(ure)?s?|diagrams?|plots?|charts?"
    r"|screenshots?|examples?|samples?|previews?|results?|runs)(images|imgs?|pictures|files)?"
    r"|images|imgs?"
)
CODE_OR_CLASS = word_list("notebook model models app tools output log resources paper report demo")
# Beside code, these are never classes.
REPOSITORY = word_list(
    "notebooks tests unittests src scripts utils doc docs assets static templates runs results "
    "outputs logs checkpoints weights configs examples figures plots screenshots venv nodemodules"
)
CODE_SUFFIXES = word_list("py ipynb toml cfg sh m r js cpp")
FEW = 5  # pictures; a folder such as docs/ with no more is small even beside a small class


def skip_figures(listing: Listing, other_files: Sequence[File]) -> None:
    """Leave out the folders such as docs/ and tests/, which would pass for classes."""
    with_code = {folder_of(file.name) for file in other_files if file.suffix in CODE_SUFFIXES}
    left_out = _figure_folders(Counter(entry.folder for entry in listing.entries), with_code)
    if names := {entry.name for entry in listing.entries if entry.folder in left_out}:
        listing.leave_out(names, "taken for a figure, in a folder beside the set")
        listing.offer("extras", "keep", f"use the {counted(len(names), 'figure')} as examples too")


def skip_strays(listing: Listing) -> None:
    """Leave out the odd unlabelled picture beside a sorted set.

    A colour preview would otherwise make a grey set one of colour.
    """
    strays = {entry.name for entry in listing.entries if entry.role == ASIDE and not entry.label}
    labelled = sum(bool(entry.label) for entry in listing.entries)
    if len(strays) <= min(STRAYS, labelled / 20):
        listing.leave_out(strays, "lies outside the classes; set extras to keep to label it")


def _figure_folders(counts: Counter[str], with_code: set[str]) -> set[str]:
    """counts : how many pictures lie directly in each folder

    with_code : the folders in which source code lies
    """
    # Each folder's pictures by sub-folder, and under "" those that lie directly in it.
    inside: dict[str, Counter[str]] = defaultdict(Counter)
    for folder, count in counts.items():
        parts = [*filter(None, folder.split("/")), ""]
        for depth, part in enumerate(parts):
            inside["".join(f"{each}/" for each in parts[:depth])][part] += count
    code, small = [], []
    for parent, children in inside.items():
        code += [f"{parent}{child}/" for child in _of_repository(parent, inside, with_code)]
        largest = children.most_common(1)[0][0]
        is_top = children.total() == counts.total()
        is_wrapper = is_top and len(inside.get(f"{parent}{largest}/", {}).keys() - {""}) > 1
        small += [f"{parent}{child}/" for child in _too_small(children, is_wrapper)]
    left_out = {each for each in counts if f"{each}/".startswith(tuple(code))}
    if small:
        roles = read_folders({each: counts[each] for each in counts.keys() - left_out})
        in_small = (each for each in roles if f"{each}/".startswith(tuple(small)))
        left_out.update(each for each in in_small if roles[each] != ASIDE)
    return left_out


def _of_repository(parent: str, inside: dict[str, Counter[str]], with_code: set[str]) -> set[str]:
    """Those of a folder's sub-folders that belong to a repository, and not to its set."""
    children = inside[parent]
    names = {child: plain(child) for child in children if child}
    certain = {child for child, name in names.items() if name in REPOSITORY}
    possible = {child for child, name in names.items() if name in CODE_OR_CLASS}
    coded = {child for child in names if parent + child in with_code}
    others = names.keys() - certain - possible
    with_classes = {child for child in others if _has_classes(f"{parent}{child}/", inside)}
    largest = max(names, key=children.__getitem__, default="")
    stands_out = list(children.values()).count(children[largest]) == 1
    holders = with_classes | {largest} if stands_out else with_classes
    # A class's folder may hold a script too, so only a small folder is taken for a package.
    packages = {child for child in coded if 2 * children[child] < children[largest]}
    if any(names.get(child) in SET_FOLDERS for child in holders):
        documents = {child for child, name in names.items() if _is_about_set(name)}
        return (certain | possible | documents | packages) - (holders & others)
    is_repository = len(certain) > 1 or parent.rstrip("/") in with_code
    if len(with_classes) == 1 and (certain or is_repository):
        return (certain | possible | packages) - with_classes
    own = (certain | possible) & coded
    if own or is_repository:
        own |= certain
    # If nothing else is left, the set lies in one of them, as in src/data.
    return own - {largest} if own == names.keys() else own


def _has_classes(folder: str, inside: dict[str, Counter[str]]) -> bool:
    """Whether pictures are sorted into several folders in `folder`, or further down."""
    children = inside[folder].keys() - {""}
    if len(children) == 1:
        return _has_classes(f"{folder}{children.pop()}/", inside)
    return len(children) > 1


def _is_about_set(name: str) -> bool:
    return name not in CONTAINERS and DOCUMENTATION.fullmatch(name) is not None


def _too_small(children: Counter[str], is_wrapper: bool) -> Iterator[str]:
    """The sub-folders that hold too few pictures to be classes, given their names.

    is_wrapper : the largest of them holds the whole set's folders
    """
    largest, most = children.most_common(1)[0]
    in_others = sum(count for child, count in children.items() if child not in ("", largest))
    # Whatever their names, a few pictures beside one folder of folders are not a second class.
    are_strays = is_wrapper and in_others <= min(STRAYS, most / 10)
    for child, count in children.items():
        is_small = count <= max(most / 10, min(FEW, most / 2))
        is_named = DOCUMENTATION.fullmatch(plain(child)) or plain(child) in REPOSITORY
        if child and is_small and (is_named or (are_strays and not split_of(child))):
            yield child
