"""Checks that every command and dialog makes before it writes, so no output replaces an input."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from patchlens.core.data.entries import Listing
from patchlens.core.data.folders.own_files import is_result
from patchlens.core.data.folders.tree import files_in_folder, paths_of
from patchlens.core.data.options import Reading
from patchlens.core.data.sources import list_source
from patchlens.core.errors import InputError
from patchlens.core.storage.atomic import PathLike, check_writable, descriptor_of
from patchlens.core.storage.models import is_model_file


def check_destination(
    path: PathLike, inputs: Sequence[PathLike], reading: Reading | None = None
) -> None:
    """Refuse an output path that cannot be written, or that is a project or part of the input.

    inputs : the sources, projects, models and figures that the result is made from
    reading : how the sources are read
    """
    check_writable(path)
    check_not_input(path, inputs, reading)
    if Path(path).is_file() and Path(path).resolve().suffix.lower() == ".plp":
        raise InputError(f"{path} is a project. Write to another file.")
    # A model does not record where its training set is, so any source could be that set.
    if any(is_model_file(os.fspath(each)) for each in inputs) and _is_source(Path(path)):
        raise InputError(f"{path} holds or lists pictures, so it is kept. Write to another file.")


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


def holds_other_content(path: Path) -> bool:
    """Whether a file is there, is not empty, and is no earlier result of patchlens."""
    is_filled = path.is_file() and path.stat().st_size > 0 and descriptor_of(path) is None
    return is_filled and not is_result(path)


def _is_source(path: Path) -> bool:
    """Whether a file opens as a source, and is not an earlier result."""
    if not holds_other_content(path):
        return False
    with suppress(OSError, BadZipFile), ZipFile(path) as archive:
        if path.suffix.lower() == ".npz" and all("/" in name for name in archive.namelist()):
            return False  # a figure's numbers, whose keys are "part/array"
    try:
        return bool(list_source(path, Reading(groups_from="none")).entries)
    except InputError:
        return False


def _files_of(source: Path, reading: Reading) -> Iterator[PathLike]:
    """Every file in a source, including hidden ones, and every file elsewhere that it names."""
    if source.is_dir():
        yield from (Path(folder, name) for folder, _, names in os.walk(source) for name in names)
        yield from paths_of(files_in_folder(source, Listing(source.name)))  # follows links
    try:
        listing = list_source(source, replace(reading, groups_from="none"))
    except InputError:
        return  # it is a model or a figure, or else reading it will fail before anything is written
    yield from listing.files
