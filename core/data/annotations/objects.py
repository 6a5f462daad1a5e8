"""Each annotated object becomes a picture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from patchlens.core.data.annotations.document import FRACTIONS, Annotation
from patchlens.core.data.annotations.finding import FORMATS, Annotated
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.folders.tree import paths_of, split_name
from patchlens.core.data.options import Reading
from patchlens.core.data.vocabulary import part_in, split_of
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.text import counted, some_of

SAME_PROPORTIONS = 0.02  # a resized photo's sides are rounded


def choose_annotations(
    found: Sequence[Annotated], reading: Reading, listing: Listing, has_classes: bool
) -> Annotated | None:
    """The annotations to read, if any. Pictures that they do not mark leave `listing`."""
    usable = [each for each in found if any(photo.instances for photo in each.photos.values())]
    if not usable and reading.annotations in FORMATS:
        title = FORMATS[reading.annotations].title
        raise InputError(f"{listing.title} has no {title} annotations of its pictures.")
    chosen = usable[0] if usable else None
    if chosen and reading.annotations == "auto" and has_classes:
        # Somebody has tried a labelling tool on a few pictures of a set that is sorted already.
        folders = {split_name(name)[0] for name in chosen.photos}
        beside = sum(split_name(entry.name)[0] in folders for entry in listing.entries)
        chosen = chosen if 2 * len(chosen.photos) >= beside else None
    for each in usable:
        if each is not chosen:
            meaning = f"the objects that {each.title} marks in {counted(len(each.photos), 'photo')}"
            listing.offer("annotations", each.key, meaning)
    if chosen:
        listing.offer("annotations", "none", "the pictures without their annotations")
    # Where no format is usable, the reports of all say why.
    reported = [each for each in found if each is chosen or not usable]
    for each in reported:
        listing.skipped += each.report.skipped
        listing.notes += dict.fromkeys(each.report.notes)
    if chosen:
        listing.files += paths_of(chosen.files)
        marked = {name for name, photo in chosen.photos.items() if photo.instances}
        for entry in listing.entries:
            if entry.name not in marked:
                listing.skip(entry.name, f"has no object in the {chosen.title} annotations")
        listing.entries = [entry for entry in listing.entries if entry.name in marked]
    return chosen


def cut_out_objects(
    listing: Listing, annotated: Annotated, reading: Reading, has_own_labels: bool
) -> None:
    """Replace each photo among the entries by its objects, named photo.jpg#1 and so on.

    has_own_labels : objects take their labels from the annotations, and not from their photo
    """
    photos, listing.entries = listing.entries, []
    resized: list[str] = []
    mismatched: list[str] = []
    for photo in track(photos, "Reading annotations"):
        annotation = annotated.photos[photo.name]
        folder_split = split_of(part_in(split_name(photo.name)[0]))
        photo.split = photo.split or annotation.split or folder_split
        try:
            scale = _scale(photo, annotation, resized, mismatched)
        except InputError as error:
            listing.skip(photo.name, str(error))
            continue
        objects = list(_objects(photo, annotation, scale, listing))
        for each in () if has_own_labels else objects:
            each.label = photo.label
        listing.entries += objects if reading.crop == "auto" else _whole(photo, objects)
    if all(entry.split == "test" for entry in listing.entries):  # one side alone is no split
        for entry in listing.entries:
            entry.split = ""
    listing.notes.append(f"The objects come from {annotated.title} annotations.")
    if resized:
        listing.notes.append(f"Boxes were scaled to these resized photos: {some_of(resized)}.")
    if mismatched:
        listing.notes.append(
            f"Check the boxes of {some_of(mismatched)}: the annotations state other proportions."
        )


def _scale(
    photo: Entry, annotation: Annotation, resized: list[str], mismatched: list[str]
) -> tuple[float, float]:
    """Pixels of the photo to a unit of the annotation, across and down."""
    shape = photo.picture.shape()
    stated = annotation.size or shape
    down, across = shape[0] / stated[0], shape[1] / stated[1]
    if stated in (shape, FRACTIONS):
        return across, down
    is_resized = abs(across / down - 1) < SAME_PROPORTIONS
    stated_suffix, suffix = (split_name(name)[2].lower() for name in (annotation.photo, photo.name))
    is_renamed = stated_suffix not in ("", suffix)
    if is_renamed and not is_resized and stated != shape[::-1]:
        raise InputError("its annotation is of a photo with another suffix and other proportions")
    (resized if is_resized else mismatched).append(photo.name)
    return (across, down) if is_resized else (1, 1)


def _objects(
    photo: Entry, annotation: Annotation, scale: tuple[float, float], listing: Listing
) -> Iterator[Entry]:
    seen = set()
    for number, instance in enumerate(annotation.instances, 1):
        name = f"{photo.name}#{number}" if annotation.instances[1:2] else photo.name
        try:
            box = instance.box(*scale)
            if (box, instance.label) in seen:
                raise InputError("repeats another object of its photo")
        except InputError as error:
            listing.skip(name, str(error))
        else:
            seen.add((box, instance.label))
            yield replace(photo, name=name, label=instance.label, box=box, is_annotated=bool(box))


def _whole(photo: Entry, objects: list[Entry]) -> list[Entry]:
    """The uncropped photo, which has a label only if all its objects share one."""
    labels = {each.label for each in objects}
    return [replace(photo, label=labels.pop() if len(labels) == 1 else "")]
