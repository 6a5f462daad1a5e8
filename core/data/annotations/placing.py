"""Lay an annotation on its photo, which may have been resized since, or turned by its EXIF tag."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from patchlens.core.arrays import Bools, Shape
from patchlens.core.data.annotations.document import FRACTIONS, Annotation, Instance
from patchlens.core.data.annotations.regions import Point, box_around
from patchlens.core.data.entries import Listing, Truth, refusing
from patchlens.core.data.folders.tree import File, split_name
from patchlens.core.data.pictures.files import FilePicture
from patchlens.core.data.pictures.formats import LEFT_TO_RIGHT, SIDEWAYS, TOP_TO_BOTTOM, upright
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.prepare.box import Box
from patchlens.core.progress import track
from patchlens.core.text import some_of

SAME_PROPORTIONS = 0.02  # a resized photo's sides are rounded
OVERHANG = 0.03  # of a side: how far a box may stick out of the picture that it was drawn on
NO_TURN = 1  # as an EXIF orientation
TURNED = "Boxes were turned upright with these photos: {}."
SCALED = "Boxes were scaled to these resized photos: {}."
STRETCHED = (
    "Boxes were stretched to fit {}, as the annotations state other proportions. "
    "That is wrong if the photos were cropped or padded."
)


class Placed(NamedTuple):
    """Objects, with the height and width in which they are measured, and an EXIF orientation."""

    instances: Sequence[Instance]
    size: Shape
    turn: int = NO_TURN

    def box(self, instance: Instance, shape: Shape) -> Box | None:
        """In the upright photo, which has `shape`. None stands for the whole photo."""
        if instance.problem:
            raise InputError(instance.problem)
        if not instance.points:
            return None
        box = box_around([self._upright(point, shape) for point in instance.points])
        if min(box.width, box.height) <= 0:
            raise InputError("its box has no area")
        return box

    def mask(self, shape: Shape) -> Bools:
        height, width = shape[::-1] if self.turn in SIDEWAYS else shape
        canvas = Image.new("L", (width, height))
        for instance in self.instances:
            for region in instance.regions:
                region.draw(canvas, width / self.size[1], height / self.size[0])
        return upright(np.asarray(canvas) > 0, self.turn)

    def _upright(self, point: Point, shape: Shape) -> Point:
        x, y = point[::-1] if self.turn in SIDEWAYS else point
        height, width = self.size[::-1] if self.turn in SIDEWAYS else self.size
        x = width - x if self.turn in LEFT_TO_RIGHT else x
        y = height - y if self.turn in TOP_TO_BOTTOM else y
        return x * (shape[1] / width), y * (shape[0] / height)


@dataclass(frozen=True)
class Marks(Truth):
    """All annotations of one photo. shape : that of the upright photo"""

    layers: list[Placed]
    shape: Shape

    def mask(self, shape: Shape) -> Bools:
        with refusing("A mask in the annotations", "Export them again."):
            return np.asarray(np.any([layer.mask(shape) for layer in self.layers], axis=0))


def place_annotations(
    photos: Mapping[str, list[Annotation]], drawn_on: str, listing: Listing
) -> dict[str, Marks]:
    """The marks of each entry that `photos` annotates. Where they cannot be placed, it is skipped.

    drawn_on : the reading option
    """
    views = []
    for entry in track(listing.entries, "Reading annotations"):
        picture = entry.picture
        assert isinstance(picture, FilePicture)
        with suppress(InputError):  # a damaged photo is reported when it is decoded
            for annotation in photos.get(entry.name, ()):
                views.append(_View(entry.name, picture.shape(), annotation, picture.file))
    # One tool has drawn all the boxes, so what some photos show holds for the others.
    evidence = [view.evidence() if drawn_on == "auto" else drawn_on for view in views]
    shown = set(evidence) & {"stored", "upright"}
    if "either" in evidence and len(shown) != 1:
        names = [v.name for v, e in zip(views, evidence, strict=True) if e == "either"]
        choices = {
            "stored": "they were drawn on the photo lying on its side",
            "upright": "they were drawn on the photo as viewers show it",
        }
        turned_by_tag = f"The EXIF tag turns {some_of(names, 2)}."
        question = f"{turned_by_tag} The boxes fit before and after the turn."
        raise AmbiguousSourceError(question, "drawn_on", choices)
    usual = shown.pop() if len(shown) == 1 else "upright"

    marks: dict[str, Marks] = {}
    changed = defaultdict(list)  # the photos that each note names
    for view, found in zip(views, evidence, strict=True):
        placed = view.placed("stored" in (found, usual), may_stretch=drawn_on != "upright")
        marks.setdefault(view.name, Marks([], view.shape)).layers.append(placed)
        if placed.turn != NO_TURN:
            changed[TURNED].append(view.name)
        frame = view.shape[::-1] if placed.turn in SIDEWAYS else view.shape
        if placed.size not in (FRACTIONS, frame):
            changed[SCALED if _is_like(placed.size, frame) else STRETCHED].append(view.name)
    listing.notes += [note.format(some_of(names)) for note, names in changed.items()]
    if drawn_on == "auto" and changed.keys() - {SCALED}:
        listing.offer("drawn_on", "upright", "the boxes without turning or stretching them")
    return marks


class _View(NamedTuple):
    """An annotation beside its photo. shape : that of the upright photo"""

    name: str
    shape: Shape
    annotation: Annotation
    file: File

    def evidence(self) -> str:
        """What the boxes were drawn on: "stored", "upright", "either", or "" if nothing tells."""
        stated, sideways = self.annotation.size, self.shape[::-1]
        if stated is None:
            fits_only_stored = self._fits(sideways) and not self._fits(self.shape)
            return "stored" if fits_only_stored and self._turn() in SIDEWAYS else ""
        if stated in (self.shape, FRACTIONS) or not self._is_sideways(stated):
            return ""
        has_boxes = any(each.points for each in self.annotation.instances)
        if not has_boxes or self._turn() not in SIDEWAYS:
            return ""
        fits_stored, fits_upright = self._fits(stated), self._fits(stated[::-1])
        if fits_stored == fits_upright:
            return "either"
        return "stored" if fits_stored else "upright"

    def placed(self, is_stored: bool, may_stretch: bool) -> Placed:
        instances, stated = self.annotation.instances, self.annotation.size
        turn = self._turn() if is_stored else NO_TURN
        if turn in SIDEWAYS and stated and self._is_sideways(stated[::-1]):
            turn = NO_TURN  # it states the upright size
        frame = self.shape[::-1] if turn in SIDEWAYS else self.shape
        if stated is None or stated == FRACTIONS or _is_like(stated, frame):
            return Placed(instances, stated or frame, turn)
        if self._is_sideways(stated):
            if self._fits(stated[::-1]) or self._turn() in SIDEWAYS:
                return Placed(instances, stated[::-1], turn)
            return self._refused("its annotation was drawn before the photo was turned")
        stated_suffix = split_name(self.annotation.photo)[2].lower()
        if stated_suffix not in ("", self.file.suffix):
            return self._refused("its annotation states another suffix and other proportions")
        # The photo was stretched, unless the boxes show that the stated size is wrong.
        return Placed(instances, stated if may_stretch and self._fits(stated) else frame, turn)

    def _refused(self, problem: str) -> Placed:
        refused = [Instance(each.label, problem=problem) for each in self.annotation.instances]
        return Placed(refused, self.shape)

    def _is_sideways(self, size: Shape) -> bool:
        """Whether `size` has the proportions of the photo on its side. A square never has."""
        sideways = self.shape[::-1]
        return _is_like(size, sideways) and not _is_like(self.shape, sideways)

    def _fits(self, size: Shape) -> bool:
        bottom, right = (side * (1 + OVERHANG) for side in size)
        points = (point for each in self.annotation.instances for point in each.points)
        return all(x <= right and y <= bottom for x, y in points)

    def _turn(self) -> int:
        with suppress(OSError, ValueError), self.file.open() as stream:
            orientation = Image.open(stream).getexif().get(ExifTags.Base.Orientation, NO_TURN)
            return orientation if orientation in range(1, 9) else NO_TURN
        return NO_TURN


def _is_like(first: Shape, second: Shape) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) < SAME_PROPORTIONS
