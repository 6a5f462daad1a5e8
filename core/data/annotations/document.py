"""What every reader of annotations is given, and what it gives back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from patchlens.core.arrays import Shape
from patchlens.core.data.annotations.regions import Point, Region, bounds, pairs
from patchlens.core.data.entries import Listing
from patchlens.core.data.folders.tree import File

FRACTIONS = (1, 1)  # as a size: points are fractions of the photo
NO_AREA = "a point or a line, which has no area"


class Instance(NamedTuple):
    """One marked object. Without points, its label is that of the whole photo."""

    label: str
    points: Sequence[Point] = ()  # two opposite corners, or an outline
    regions: Sequence[Region] = ()  # the pixels that it covers
    problem: str = ""  # why it cannot be cut out


class Annotation(NamedTuple):
    """What a file says of one photo."""

    photo: str  # its path as the file gives it, or ""
    instances: list[Instance]
    size: Shape | None = None  # the height and width in which points are measured
    split: str = ""


class Reader:
    """Reads the files of one format in one source."""

    title: str
    suffix: str
    is_per_photo: bool  # there is a file for each photo, named after it

    def __init__(self, files: Sequence[File], encoding: str) -> None:
        """files : all that it may consult"""
        self.files, self.encoding = files, encoding
        self.used: list[File] = []
        self.report = Listing("")  # its skips and notes, which count only if the format is chosen

    def text(self, content: bytes) -> str | bytes:
        """XML and JSON state their own encoding, unless the user names one."""
        return content if self.encoding == "auto" else content.decode(self.encoding)

    def recognises(self, content: bytes) -> bool:
        """Whether a file is in this format, even if it is damaged."""
        raise NotImplementedError

    def read(self, file: File, content: bytes) -> list[Annotation]:
        """It may fail with any error if the file is damaged."""
        raise NotImplementedError

    def splits(self, photos: Sequence[str]) -> dict[str, str]:
        """The side of the split for each photo that a file beside the annotations assigns."""
        return {}


def instance(label: object, regions: Callable[[], Sequence[Region]]) -> Instance:
    """An object that covers `regions`. Faulty numbers in them cost only this object."""
    name = str(label).strip() if isinstance(label, str | int) else ""
    try:
        found = tuple(regions())
        points = [point for region in found for point in region.points]
        if len(found) > 1:  # the corners of two boxes must not pass for those of a turned box
            points = pairs(bounds(points))
    except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError):
        return Instance(name, problem="its coordinates are missing or are not numbers")
    return Instance(name, tuple(points), found, "" if points or not found else "its mask is empty")


def joined(shapes: Iterable[tuple[object, Instance]]) -> list[Instance]:
    """One object for all shapes that share a label and a group. A group of None is no group."""
    objects = defaultdict(list)
    for index, (group, shape) in enumerate(shapes):
        objects[index if group is None else (group, shape.label)].append(shape)
    return [_union(parts) for parts in objects.values()]


def _union(parts: list[Instance]) -> Instance:
    """Keypoints are often grouped with their object's box, and do not change it."""
    areas = [part for part in parts if part.problem != NO_AREA] or parts[:1]
    if len(areas) == 1 or any(part.problem for part in areas):
        return max(areas, key=lambda part: bool(part.problem))
    return instance(areas[0].label, lambda: [region for part in areas for region in part.regions])


def stated_size(height: Any, width: Any) -> Shape | None:
    """None where a tool has left the size out, or has written 0."""
    try:
        size = int(float(height)), int(float(width))
    except (TypeError, ValueError, ArithmeticError):
        return None
    return size if min(size) > 0 else None
