"""`patchlens align`: crop the same thing out of every photo."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from math import isfinite

from patchlens.core.data.options import Reading
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.settings import declared
from patchlens.core.storage.crops import TABLE, write_crops
from patchlens.core.text import counted
from patchlens.viewer.cli.arguments import add_output, add_reading, given
from patchlens.viewer.cli.console import note, one_line, show

MOST_POOR = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="FOLDER", help="The photos: a folder, zip or table.")
    add_marks(parser)
    parser.add_argument("--height", type=int, metavar="H", help="Of the crops, in pixels.")
    parser.add_argument(
        "--width", type=int, metavar="W", help="By default the crops have the box's size, up to 64."
    )
    add_output(
        parser,
        "OUT",
        f"The folder for <class>/<name>.png and {TABLE}. Earlier crops in it are replaced.",
    )
    add_reading(parser)


def run(arguments: Namespace) -> None:
    folder, (references, crop) = arguments.output, marks_from(arguments)
    reading = _reading(arguments)
    crops, skipped, backup = write_crops(arguments.source, folder, reading, references, crop)

    for name, reason in skipped:
        note(f"Skipped {name}: {reason}")
    poor = [(each.entry.name, each.match.score) for each in crops if each.match and each.is_poor]
    for name, score in poor[:MOST_POOR]:
        note(f"Poor match: {name} (score {score:.2f})")
    if poor:
        note(
            f"{len(poor):,} of {len(crops):,} matched poorly. {TABLE} lists these first, and they "
            "are left out until you set their exclude to no. A further reference may find them."
        )
    if backup:
        note(f"The earlier {TABLE} had been edited, and is kept as {backup}.")
    show(one_line(f"Wrote {counted(len(crops), 'crop')} and {TABLE} to {folder}."))


def add_marks(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--reference",
        action="append",
        default=[],
        metavar="PICTURE",
        help="A photo that shows the thing: a path, or a name within the source. May be repeated.",
    )
    parser.add_argument(
        "--box",
        action="append",
        default=[],
        type=_box,
        metavar="X,Y,W,H",
        help="Where the thing is in each reference: left, top, width, height and optionally a "
        "clockwise angle. With no reference, the same crop for every photo. With no box at all, "
        "the boxes or landmarks of the source's table are cut.",
    )


def marks_from(arguments: Namespace) -> tuple[list[tuple[str, Box]], Box | None]:
    """The references as they were typed, and the fixed crop."""
    pictures, boxes = arguments.reference, arguments.box
    if len(boxes) != len(pictures) and (pictures or len(boxes) > 1):
        raise InputError("Give one --box for each --reference, or one --box alone as a fixed crop.")
    return list(zip(pictures, boxes, strict=False)), boxes[0] if boxes and not pictures else None


def _reading(arguments: Namespace) -> Reading:
    options = given(arguments, ["shape", *declared(Reading)])
    sides = arguments.height, arguments.width
    if sides != (None, None):
        if None in sides or "shape" in options:
            raise InputError("Give --height and --width together, and no --shape beside them.")
        options["shape"] = sides
    return Reading(**options)


def _box(text: str) -> Box:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in (4, 5) or not all(map(isfinite, numbers)) or min(numbers[2:4]) <= 0:
        raise ArgumentTypeError(
            f"give left, top, width and height, as in 40,30,80,120, not {text!r}"
        )
    return Box(*numbers)
