"""What every reader of annotations is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import atan2, degrees, dist, isfinite
from typing import Any, NamedTuple

from patchlens.core.arrays import Shape
from patchlens.core.data import limits
from patchlens.core.data.folders.tree import File
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box

Point = tuple[float, float]
FRACTIONS = (1, 1)  # as a size: points are fractions of the photo
SKEW = 0.1  # how far, as a fraction of its diagonal, a turned box may be from a rectangle


class Instance(NamedTuple):
    """One marked object. Without points, its label is that of the whole photo."""

    label: str
    points: Sequence[Point] = ()  # two opposite corners, or an outline
    problem: str = ""  # why it cannot be used

    def box(self, scale_x: float, scale_y: float) -> Box | None:
        """The turned box that four corners make, or else the upright box around the points."""
        if self.problem:
            raise InputError(self.problem)
        points = list(dict.fromkeys((x * scale_x, y * scale_y) for x, y in self.points))
        if not points:
            return None
        xs, ys = zip(*points, strict=True)
        if not all(map(isfinite, xs + ys)) or len(set(xs)) == 1 or len(set(ys)) == 1:
            raise InputError("its box has no area")
        upright = Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
        return (len(points) == 4 and _turned_box(*points)) or upright


class Annotation(NamedTuple):
    """What a file says of one photo."""

    photo: str  # its path as the file gives it, or ""
    instances: list[Instance]
    size: Shape | None = None  # the height and width in which points are measured
    split: str = ""


@dataclass
class Context:
    """What a reader may consult: the source's other files, and their encoding."""

    files: Sequence[File]
    encoding: str
    used: list[File] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cache: dict[str, Any] = field(default_factory=dict)  # the reader's own

    def content(self, file: File) -> bytes:
        what = f"The annotation file {file.name}"
        limits.check_bytes(file.size(), limits.TABLE_BYTES, what, "Save a part of it.")
        with file.open() as stream:
            return stream.read()

    def text(self, content: bytes) -> str | bytes:
        """XML and JSON state their own encoding, unless the user names one."""
        return content if self.encoding == "auto" else content.decode(self.encoding)


class AnnotationFormat(NamedTuple):
    title: str
    suffix: str
    is_per_photo: bool  # a file for each photo, named after it
    recognises: Callable[[bytes], object]  # from a file's content, even if it is damaged
    read: Callable[[File, bytes, Context], list[Annotation]]  # may fail with any error


def instance(label: object, points: Callable[[], Iterable[Sequence[Any]]]) -> Instance:
    """An object whose faulty numbers cost only itself."""
    name = str(label).strip() if isinstance(label, str | int) else ""
    try:
        return Instance(name, [(float(x), float(y)) for x, y in points()])
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return Instance(name, problem="its coordinates are missing or are not numbers")


def pairs(numbers: Sequence[Any]) -> Iterable[Sequence[Any]]:
    return zip(numbers[::2], numbers[1::2], strict=True)


def stated_size(height: Any, width: Any) -> Shape | None:
    """None where a tool has left the size out, or has written 0."""
    try:
        size = int(float(height)), int(float(width))
    except (TypeError, ValueError, ArithmeticError):
        return None
    return size if min(size) > 0 else None


def _turned_box(a: Point, b: Point, c: Point, d: Point) -> Box | None:
    """The rectangle with these corners, turned by at most 45°, or None if they make none."""
    diagonal = dist(a, c)
    off_centre = dist((a[0] + c[0], a[1] + c[1]), (b[0] + d[0], b[1] + d[1]))
    if max(off_centre, abs(diagonal - dist(b, d))) > SKEW * diagonal:
        return None
    width, height = (dist(a, b) + dist(d, c)) / 2, (dist(b, c) + dist(a, d)) / 2
    angle = degrees(atan2(b[1] - a[1] + c[1] - d[1], b[0] - a[0] + c[0] - d[0]))
    if (quarters := round(angle / 90)) % 2:
        width, height = height, width
    x, y = (sum(values) / 4 for values in zip(a, b, c, d, strict=True))
    return Box(x - width / 2, y - height / 2, width, height, angle - 90 * quarters)
