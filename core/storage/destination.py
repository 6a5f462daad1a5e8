"""The guard that every command and dialog passes before it writes: no output replaces an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from patchlens.core.data.entries import Listing
from patchlens.core.data.folders.own_files import is_result
from patchlens.core.data.folders.tree import files_in_folder, paths_of
from patchlens.core.data.options import Reading
from patchlens.core.data.sources import list_source
from patchlens.core.errors import InputError
from patchlens.core.storage.atomic import PathLike, check_writable, descriptor_of


def check_destination(
    path: PathLike, inputs: Iterable[PathLike], reading: Reading | None = None
) -> None:
    """Refuse a place for a result that cannot be written, or holds a project or part of the input.

    inputs : the sources, projects, models and figures that the result is made from
    reading : how the sources are read
    """
    check_writable(path)
    check_not_input(path, inputs, reading)
    if Path(path).is_file() and Path(path).resolve().suffix.lower() == ".plp":
        raise InputError(f"{path} is a project. Write to another file.")


def check_not_input(path: PathLike, inputs: Iterable[PathLike], reading: Reading | None) -> None:
    """Refuse a file among `inputs`, in a folder among them, or named by their tables.

    Links and hard links count as the file itself. In a folder, patchlens's own earlier results may
    be replaced.
    """
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a name that is too long)
        return
    path = Path(path)
    reading, written = reading or Reading(), path.stat()
    # pathlib raises for an unknown user, and for a name that is too long.
    sources = [Path(each) for each in map(os.path.expanduser, inputs) if os.path.exists(each)]  # noqa: PTH110

    def is_among(files: Iterable[PathLike]) -> bool:
        for file in files:
            with suppress(OSError, ValueError):
                if os.path.samestat(written, os.stat(file)):  # noqa: PTH116
                    return True
        return False

    tables = [source / reading.table for source in sources if reading.table != "auto"]
    is_replaceable = descriptor_of(path) is not None or is_result(path)
    if is_among([*sources, *tables]) or (
        not is_replaceable and any(is_among(_files_of(source, reading)) for source in sources)
    ):
        raise InputError(f"{path} is part of the input. Write to another file.")


def _files_of(source: Path, reading: Reading) -> Iterator[PathLike]:
    """All that lies in a source, hidden or not, and all that it names elsewhere."""
    if source.is_dir():
        yield from (Path(folder, name) for folder, _, names in os.walk(source) for name in names)
        yield from paths_of(files_in_folder(source, Listing(source.name)))  # follows links
    try:
        listing = list_source(source, replace(reading, groups_from="none"))
    except InputError:
        return  # it is a model or a figure, or else reading it will fail before anything is written
    yield from listing.files
