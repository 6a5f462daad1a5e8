"""The container of model and project files: a zip of one JSON document and its arrays."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from patchlens.core.errors import InputError
from patchlens.core.storage.atomic import PathLike, atomic_write, descriptor_of
from patchlens.core.storage.codec import Json, MismatchError

Arrays = dict[str, bytes]  # the `.npy` members, by name

DOCUMENT = "patchlens.json"
# Both count unpacked bytes, and are checked before anything is unpacked.
DOCUMENT_LIMIT = 32 << 20
ARRAYS_LIMIT = 512 << 20

# What zipfile, json and numpy raise on bytes that they cannot read.
UNREADABLE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    suffix: str = ""


def check_replaceable(path: PathLike, form: Format) -> None:
    """Refuse a path at which saving would destroy anything but a file of the same format."""
    file = Path(path)
    # pathlib raises for a name that is too long.
    has_content = os.path.isfile(file) and file.stat().st_size > 0  # noqa: PTH113
    if has_content and descriptor_of(file) is None and not _is_of_format(file, form):
        raise InputError(
            f"{path} exists and is not a patchlens {form.name}, so it is kept. "
            "Write to another file, or delete it first."
        )


def _is_of_format(path: Path, form: Format) -> bool:
    with suppress(*UNREADABLE, LookupError, TypeError), ZipFile(path) as archive:
        info = archive.getinfo(DOCUMENT)
        if info.file_size <= DOCUMENT_LIMIT:
            return json.loads(_member(archive, info))["format"] == f"patchlens {form.name}"
    # A damaged file may be made again. It still begins with the name of its first member.
    with suppress(OSError), path.open("rb") as file:
        return path.suffix.lower() == form.suffix and DOCUMENT.encode() in file.read(64)
    return False


def write_archive(
    path: PathLike, form: Format, content: Json, arrays: Arrays | None = None
) -> None:
    """The same content gives the same bytes, because members carry no date."""
    arrays = arrays or {}
    document = {"format": f"patchlens {form.name}", "version": form.version, "content": content}
    text = json.dumps(document, indent=1, allow_nan=False).encode()
    if excess := _excess(len(text), sum(map(len, arrays.values()))):
        raise InputError(f"Cannot write {path}: {excess}. Save a smaller {form.name}.")
    with atomic_write(path) as file, ZipFile(file, "w") as archive:
        for name, member in {DOCUMENT: text, **arrays}.items():
            info = ZipInfo(name)
            info.external_attr = 0o644 << 16
            archive.writestr(info, member, ZIP_DEFLATED, compresslevel=1)


@contextmanager
def reading_archive(path: PathLike, form: Format) -> Iterator[tuple[Json, int, Arrays]]:
    """A file's content, version and arrays. A `MismatchError` in the block counts as damage."""
    try:
        yield _read(Path(path), form)
    except (MismatchError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged: {error}. Use a backup, or make the {form.name} again."
        ) from error


def _read(path: Path, form: Format) -> tuple[Json, int, Arrays]:
    try:
        archive = ZipFile(path)
    except OSError as error:
        raise InputError(
            f"Cannot open {path}: {error.strerror}. Choose a patchlens {form.name} file."
        ) from error
    except UNREADABLE as error:
        raise InputError(
            f"{path} is not a patchlens {form.name}, or it is damaged. Choose a file that "
            "patchlens saved, or use a backup."
        ) from error
    try:
        with archive:
            return _unpacked(archive, path, form)
    except InputError:
        raise
    except UNREADABLE as error:
        raise MismatchError("some of its bytes have changed") from error


def _unpacked(archive: ZipFile, path: Path, form: Format) -> tuple[Json, int, Arrays]:
    members = {info.filename: info for info in archive.infolist()}
    if not (document := members.pop(DOCUMENT, None)):
        raise InputError(f"{path} is not a patchlens {form.name}. Choose one that patchlens saved.")
    if excess := _excess(document.file_size, sum(info.file_size for info in members.values())):
        raise InputError(f"Cannot open {path}: {excess}. Use a smaller {form.name}.")
    content, version = _content(json.loads(_member(archive, document)), path, form)
    return content, version, {name: _member(archive, info) for name, info in members.items()}


def _member(archive: ZipFile, info: ZipInfo) -> bytes:
    # A small file must not fill the memory. zipfile limits what it unpacks only for these two
    # methods, and only when it is told how much to read.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise BadZipFile("unknown compression")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)


def _content(document: Json, path: Path, form: Format) -> tuple[Json, int]:
    match document:
        case {"format": name, "version": int(version)} if name == f"patchlens {form.name}":
            if version > form.version:
                raise InputError(
                    f"{path} was saved by a newer patchlens (format {version}; this one reads up "
                    f"to {form.version}). Upgrade patchlens to open it."
                )
            if version >= 1 and "content" in document:
                return document["content"], version
        case {"format": "patchlens model" | "patchlens project" as name, "version": int()}:
            raise InputError(f"{path} is a {name}, not a {form.name}. Choose a {form.name} file.")
    raise MismatchError("it does not say which format it has")


def _excess(document_bytes: int, array_bytes: int) -> str:
    if document_bytes > DOCUMENT_LIMIT:
        return f"its JSON is over the limit of {DOCUMENT_LIMIT >> 20} MB"
    if array_bytes > ARRAYS_LIMIT:
        return f"its arrays are over the limit of {ARRAYS_LIMIT >> 20} MB"
    return ""
