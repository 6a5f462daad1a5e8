"""Whether a result may be written where it was asked for."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from patchlens.core.errors import InputError
from patchlens.core.storage.atomic import PathLike, check_writable


def check_destination(
    path: Path, inputs: Iterable[PathLike], is_earlier_result: Callable[[Path], bool]
) -> None:
    """Refuse a place that cannot be written, or whose file is part of the input.

    is_earlier_result : whether a file in an input folder may be replaced all the same
    """
    check_writable(path)
    if not path.is_file():
        return
    places = [path, *path.resolve().parents]
    # pathlib raises for an unknown user, and for a name that is too long.
    for source in filter(os.path.exists, map(os.path.expanduser, inputs)):
        if path.samefile(source) or (
            any(place.samefile(source) for place in places) and not is_earlier_result(path)
        ):
            raise InputError(f"{path} is part of the input. Write to another file.")
