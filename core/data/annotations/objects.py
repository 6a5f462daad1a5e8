"""Choose among a source's annotations, and make a picture of each object that they mark."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from patchlens.core.data.annotations.document import Instance
from patchlens.core.data.annotations.finding import FORMATS, Annotated
from patchlens.core.data.annotations.placing import Marks, Placed
from patchlens.core.data.entries import Entry, Listing
from patchlens.core.data.folders.labels import has_classes_in_layout
from patchlens.core.data.folders.tree import folder_of, paths_of
from patchlens.core.data.options import Reading
from patchlens.core.data.vocabulary import part_in, split_of
from patchlens.core.errors import InputError
from patchlens.core.progress import track
from patchlens.core.text import counted


def choose_annotations(
    found: Sequence[Annotated], reading: Reading, listing: Listing
) -> Annotated | None:
    """The annotations to read, if any."""
    usable = [each for each in found if each.marked]
    if not usable and reading.annotations in FORMATS:
        title = FORMATS[reading.annotations].title
        raise InputError(f"{listing.title} has no {title} annotations of its pictures.")
    chosen = usable[0] if usable else None
    is_asked_for = reading.annotations != "auto" or reading.labels_from == "defects"
    if chosen and not is_asked_for and has_classes_in_layout(listing):
        # Somebody may have tried a labelling tool on a few pictures of a sorted set.
        folders = {folder_of(name) for name in chosen.photos}
        beside = sum(entry.folder in folders for entry in listing.entries)
        if 2 * len(chosen.photos) < beside:
            chosen = None
    for each in usable:
        if each is not chosen:
            meaning = f"the objects that {each.title} marks in {counted(len(each.marked), 'photo')}"
            listing.offer("annotations", each.key, meaning)
    if chosen:
        listing.offer("annotations", "none", "the pictures without their annotations")
        listing.files += paths_of(chosen.files)
    # Where no format is usable, the reports of all say why.
    for each in found:
        if each is chosen or not usable:
            listing.skipped += each.report.skipped
            listing.notes += dict.fromkeys(each.report.notes)
    return chosen


def apply_split(listing: Listing, annotated: Annotated) -> None:
    """A data.yaml counts first, then tables and folders, and then the annotation files' names."""
    for photo in listing.entries:
        stated = {each.split for each in annotated.photos.get(photo.name, ())} - {""}
        by_file = "train" if "train" in stated else next(iter(stated), "")
        by_folder = split_of(part_in(photo.folder))
        photo.split = annotated.splits.get(photo.name) or photo.split or by_file or by_folder
    if all(photo.split == "test" for photo in listing.entries):  # one side alone is no split
        for photo in listing.entries:
            photo.split = ""


def cut_out_objects(
    listing: Listing, marks: Mapping[str, Marks], reading: Reading, has_own_labels: bool
) -> None:
    """Replace each marked photo among the entries by its objects, named photo.jpg#1 and so on.

    has_own_labels : objects take their labels from the annotations, and not from their photo
    """
    photos, listing.entries = listing.entries, []
    for photo in track(photos, "Reading annotations"):
        if photo.name not in marks:
            listing.entries.append(photo)
            continue
        objects = list(_objects(photo, marks[photo.name], listing))
        if not has_own_labels:
            objects = [replace(each, label=photo.label) for each in objects]
        if reading.crop == "auto":
            listing.entries += objects
        else:  # the whole photo has a label only if all its objects share one
            labels = {each.label for each in objects}
            listing.entries.append(replace(photo, label=labels.pop() if len(labels) == 1 else ""))


def _objects(photo: Entry, marks: Marks, listing: Listing) -> Iterator[Entry]:
    instances, seen = list(_instances(marks)), set()
    for number, (layer, instance) in enumerate(instances, 1):
        name = f"{photo.name}#{number}" if len(instances) > 1 else photo.name
        try:
            box = layer.box(instance, marks.shape)
            if (box, instance.label) in seen:
                raise InputError("repeats another object of its photo")
        except InputError as error:
            listing.skip(name, str(error))
        else:
            seen.add((box, instance.label))
            yield replace(photo, name=name, label=instance.label, box=box, is_annotated=bool(box))


def _instances(marks: Marks) -> Iterator[tuple[Placed, Instance]]:
    """Each object once. A file of keypoints repeats the objects of the file of instances."""
    earlier: set[tuple[object, ...]] = set()
    for layer in marks.layers:
        keys = [(each.label, *each.points) for each in layer.instances]
        for key, instance in zip(keys, layer.instances, strict=True):
            if key not in earlier:
                yield layer, instance
        earlier.update(keys)
