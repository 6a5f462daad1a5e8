"""Bytes to text, and text to rows of cells."""

import codecs
import csv
import locale
from collections.abc import Iterable, Iterator
from threading import Lock
from typing import NamedTuple

from patchlens.core.data import limits
from patchlens.core.data.entries import Listing, refusing
from patchlens.core.data.folders.tree import File
from patchlens.core.errors import AmbiguousSourceError, InputError

ADVICE = "Set encoding (--encoding) to its own, such as cp932 or gbk, or save it as UTF-8."
# A few labels are too little text to tell these apart, so the user chooses among them.
ENCODINGS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp932": "Japanese",
    "gbk": "simplified Chinese",
    "big5": "traditional Chinese",
    "cp949": "Korean",
}
_CELL_LIMIT_LOCK = Lock()


class DecodedText(NamedTuple):
    text: str
    encoding: str
    is_guess: bool = False  # another encoding could fit as well


def read_bytes(file: File) -> bytes:
    check_size(file.size(), file)
    with file.open() as stream:
        return stream.read()


def check_size(size: int, file: File) -> None:
    advice = "Keep only what describes the pictures."
    limits.check_bytes(size, limits.TABLE_BYTES, file.name, advice)


def read_lines(file: File, encoding: str) -> list[str]:
    with refusing(f"The list {file.name}", "Save it again, or exclude it."):
        return decoded(read_bytes(file), file, encoding).text.strip().splitlines()


def decoded(content: bytes, file: File, encoding: str) -> DecodedText:
    """encoding : the reading option. It does not apply to a file that is marked as UTF-8."""
    from charset_normalizer import from_bytes

    if content.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    if encoding != "auto":
        try:
            return DecodedText(content.decode(encoding).removeprefix("\ufeff"), encoding)
        except UnicodeError as error:
            raise InputError(f"{file.name} is not in {encoding}. {ADVICE}") from error
    usual = ["utf_8", "utf_16", "cp1252", locale.getencoding()]
    fits = from_bytes(content, cp_isolation=usual, threshold=1)
    # For a short table in UTF-8, the library may rank Windows-1252 first.
    best = min(fits, key=lambda fit: "utf_8" not in fit.could_be_from_charset, default=None)
    if best is None:
        raise encoding_question(file.name)
    return DecodedText(str(best), best.encoding, not best.encoding.startswith(("utf", "ascii")))


def encoding_question(name: str) -> AmbiguousSourceError:
    return AmbiguousSourceError(f"The text of {name} is not UTF-8.", "encoding", ENCODINGS)


def note_encoding(found: DecodedText, file: File, listing: Listing) -> None:
    """Show what a guessed encoding makes of the text, and offer the others."""
    if found.is_guess:
        line = next((line for line in found.text.splitlines() if not line.isascii()), "")
        listing.notes.append(f"{file.name} was read as {found.encoding}, as in: {line[:40]}")
        for encoding, script in ENCODINGS.items():
            if encoding != found.encoding:
                listing.offer("encoding", encoding, f"{script} text")


def csv_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """As `csv.reader`, which by itself refuses a long cell, such as a mask or a whole picture."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    while True:
        with _CELL_LIMIT_LOCK:  # the limit belongs to the whole process, so it is put back
            usual = csv.field_size_limit(limits.TABLE_BYTES)
            try:
                row = next(reader, None)
            finally:
                csv.field_size_limit(usual)
        if row is None:
            return
        yield row
