"""Label whole photos as good or defective, by whether anything is marked in them."""

from collections.abc import Mapping
from contextlib import suppress

from patchlens.core.data.annotations.finding import Annotated
from patchlens.core.data.entries import Listing
from patchlens.core.data.folders.layout import ASIDE
from patchlens.core.data.folders.masks import MaskFiles
from patchlens.core.data.folders.tree import folder_of
from patchlens.core.data.vocabulary import DEFECTIVE, GOOD, is_good_name
from patchlens.core.errors import InputError
from patchlens.core.progress import track

MEANING = f"whole photos, {GOOD} where nothing is marked and {DEFECTIVE} otherwise"


def label_by_marks(
    listing: Listing, annotated: Annotated | None, masks: Mapping[str, MaskFiles]
) -> None:
    if annotated:
        labels = _labels_by_annotations(listing, annotated)
    elif masks:
        stated = {
            name: GOOD if own.is_empty() else DEFECTIVE
            for name, own in track(list(masks.items()), "Reading masks")
        }
        labels = _with_unmarked(listing, stated, omits_good=GOOD not in stated.values())
        # A figure such as overview.jpg beside overview.png only looks like a photo with its mask.
        if any(entry.role == ASIDE and not entry.folder for entry in listing.entries):
            labels = {name: label for name, label in labels.items() if "/" in name}
    else:
        raise InputError(
            f"{listing.title} has no annotations or masks that mark defects. "
            "Set labels_from to auto."
        )
    for entry in listing.entries:
        entry.label = labels.get(entry.name, "")
    listing.notes.append(f"The pictures are {MEANING}.")


def offer_labels_by_marks(
    listing: Listing, annotated: Annotated | None, masks: Mapping[str, MaskFiles]
) -> None:
    """Offer this reading if it would give both classes."""
    has_both = False
    if annotated:
        has_both = {GOOD, DEFECTIVE} <= set(_labels_by_annotations(listing, annotated).values())
    elif masks:
        # An empty mask makes a small file, so a few from small to large are enough to tell.
        by_size = sorted(masks.values(), key=lambda own: sum(file.size() for file in own.files))
        with suppress(InputError):
            sample = by_size[:: max(1, len(by_size) // 8)] + by_size[-1:]
            has_both = len({own.is_empty() for own in sample}) == 2
    if has_both:
        listing.offer("labels_from", "defects", MEANING)


def _labels_by_annotations(listing: Listing, annotated: Annotated) -> dict[str, str]:
    stated = dict.fromkeys(annotated.doubtful, "")
    for name, annotations in annotated.photos.items():
        marks = [each for own in annotations for each in own.instances]
        defects = [each for each in marks if not is_good_name(each.label)]
        if defects:
            is_readable = any(each.regions or not each.problem for each in defects)
            stated[name] = DEFECTIVE if is_readable else ""
        else:
            stated.setdefault(name, GOOD)
    # YOLO's own rule is that a photo without a file has no objects.
    omits_good = annotated.key == "yolo" or GOOD not in stated.values()
    return _with_unmarked(listing, stated, omits_good)


def _with_unmarked(listing: Listing, stated: dict[str, str], omits_good: bool) -> dict[str, str]:
    """Add the good photos that have no annotation. Any others may just not have been looked at.

    omits_good : in a folder that has been annotated, the good photos got no annotation
    """
    annotated = {folder_of(name) for name in stated} if omits_good else set()
    folders = {entry.folder for entry in listing.entries}
    good = annotated | {each for each in folders if any(map(is_good_name, each.split("/")))}
    return {entry.name: GOOD for entry in listing.entries if entry.folder in good} | stated
