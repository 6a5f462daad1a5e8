"""The files of a folder or a zip archive, seen in the same way."""

import os
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from heapq import merge
from pathlib import Path
from typing import IO, NamedTuple
from zlib import crc32

from patchlens.core.data import limits
from patchlens.core.data.entries import Listing, reason_for, refusing
from patchlens.core.data.vocabulary import word_list
from patchlens.core.errors import InputError
from patchlens.core.progress import track

CLUTTER = re.compile(
    r"\.|~\$|(__macosx|__pycache__|@eadir|\$recycle\.bin|thumbs\.db|desktop\.ini|icon\r)$",
    re.IGNORECASE,
)
PICTURE_SUFFIXES = word_list("png jpg jpeg pgm ppm pbm pnm bmp tif tiff gif webp avif heic heif")
PICTURE_SUFFIXES += ["dcm", "dicom"]
UNFINISHED = ".patchlens-unfinished"  # lies in a folder while its files are being replaced
NUMBER = re.compile(r"\d+")
PAGE_OR_BOX = re.compile(r"#\d+$")  # ends the name of one of several pictures in a file
RUN = 10_000  # names that are sorted at once
ZIP_NAME_IS_UTF8 = 0x800
ZIP_UNICODE_PATH = 0x7075  # the extra field of WinRAR, 7-Zip and Info-ZIP


class _Archive:
    """A zip file that can be pickled. It is opened when it is first used."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return _Archive, (self._path,)

    @cached_property
    def opened(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self._path)


class File(NamedTuple):
    name: str  # relative to the source, with "/"
    location: str | tuple[_Archive, zipfile.ZipInfo]

    def open(self) -> IO[bytes]:
        if isinstance(self.location, str):
            return open(self.location, "rb")  # noqa: PTH123
        archive, member = self.location
        return archive.opened.open(member)

    def size(self) -> int:
        if isinstance(self.location, str):
            return Path(self.location).stat().st_size
        return self.location[1].file_size

    @property
    def suffix(self) -> str:
        return split_name(self.name)[2].lower()


def split_name(name: str) -> tuple[str, str, str]:
    """Folder, stem and suffix without its dot. pathlib is too slow for 100,000 names."""
    folder, _, base = name.rpartition("/")
    stem, _, suffix = base.rpartition(".")
    return (folder, stem, suffix) if stem else (folder, base, "")


def folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def folders_above(name: str) -> Iterator[str]:
    """a/b/c gives a/b and a."""
    while name := folder_of(name):
        yield name


def stem_of(name: str) -> str:
    return split_name(name)[1]


def natural_key(name: str) -> str:
    """Sorts 2 before 10, in any letter case, and keeps a folder's content together."""
    padded = NUMBER.sub(lambda number: number[0].zfill(20), name.casefold())
    return padded.replace("/", "\1") + "\0" + name


def in_natural_order(files: Iterable[File]) -> list[File]:
    """Sort short runs and merge them, because one sort of 100,000 names blocks other threads."""
    keyed = [(natural_key(file.name), index, file) for index, file in enumerate(files)]
    runs = (sorted(keyed[start : start + RUN]) for start in range(0, len(keyed), RUN))
    return [file for _, _, file in merge(*runs)]


def file_at(path: str | Path, name: str) -> File:
    return File(printable(name), os.fspath(path))


def paths_of(files: Iterable[File]) -> list[str]:
    """Where they are on the disk. The members of an archive have no path of their own."""
    return [file.location for file in files if isinstance(file.location, str)]


def printable(name: str) -> str:
    """The name with any bytes that are not text as escapes, so that it can be shown and saved."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def files_in_folder(folder: Path, listing: Listing) -> list[File]:
    files = []
    for file in track(_walk(folder, listing), "Listing files"):
        files.append(file)
        limits.check_count(len(files), listing.title)
    return in_natural_order(files)


def _walk(root: Path, listing: Listing) -> Iterator[File]:
    # Links wait until the real folders are done, so that a folder is found under its own name.
    waiting = [(str(root), "")]
    seen = {os.path.realpath(above) for above in root.resolve().parents}
    while waiting:
        folder, prefix = waiting.pop()
        if (real := os.path.realpath(folder)) in seen:
            listing.skip(printable(prefix), "a link to a folder that is already being read")
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as scan:
                found = list(scan)
        except OSError as error:
            listing.skip(printable(prefix) or listing.title, f"cannot be read: {reason_for(error)}")
            continue
        if any(child.name == UNFINISHED for child in found):
            raise InputError(
                f"{printable(folder)} is incomplete, because the command that wrote it was "
                "stopped. Run that command again, or delete the folder."
            )
        children = [child for child in found if not CLUTTER.match(child.name)]
        limits.check_count(len(children), listing.title)
        if prefix and not children:
            listing.notes.append(f"The folder {printable(prefix)} is empty.")
        for child in children:
            name = prefix + child.name
            with suppress(OSError):
                if child.is_file():
                    yield file_at(child.path, name)
                    continue
                if child.is_dir():
                    index = 0 if child.is_symlink() else len(waiting)
                    waiting.insert(index, (child.path, name + "/"))
                    continue
            listing.skip(printable(name), "a broken link, or not an ordinary file")


def files_in_zip(path: Path, encoding: str, listing: Listing) -> list[File]:
    """Members are read in place: nothing is unpacked to the disk."""
    archive = _Archive(path)
    with refusing(listing.title, "Pack it again, or fetch a fresh copy."):
        members = archive.opened.infolist()
    size = sum(member.file_size for member in members)
    limits.check_bytes(size, limits.UNPACKED_BYTES, f"Unpacked, {listing.title}", "Open a part.")
    limits.check_count(len(members), listing.title)
    files: dict[str, File] = {}
    for member in track(members, "Listing files"):
        *folders, base = _member_name(member, encoding).replace("\\", "/").split("/")
        parts = [*(folder for folder in folders if folder not in ("", ".", "..")), base]
        if not base or any(map(CLUTTER.match, parts)):
            continue
        if (name := "/".join(parts)) in files:
            listing.skip(name, "the archive holds a later file of the same name")
        files[name] = File(name, (archive, member))
    return in_natural_order(files.values())


def _member_name(member: zipfile.ZipInfo, encoding: str) -> str:
    if member.flag_bits & ZIP_NAME_IS_UTF8:
        return member.filename
    with suppress(UnicodeError):
        stored, extra = member.orig_filename.encode("cp437"), member.extra
        # Python 3.11's zipfile ignores this field, and so garbles WinRAR's names in other scripts.
        while len(extra) >= 4:
            kind, size = struct.unpack_from("<HH", extra)
            if kind == ZIP_UNICODE_PATH and extra[4:9] == struct.pack("<BI", 1, crc32(stored)):
                return extra[9 : 4 + size].decode()
            extra = extra[4 + size :]
        # macOS and Info-ZIP write UTF-8 without setting the flag that says so.
        return stored.decode("utf-8" if encoding == "auto" else encoding)
    return member.filename
