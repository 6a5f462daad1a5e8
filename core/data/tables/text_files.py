"""Bytes to text, and text to rows of cells."""

import csv
import locale
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, module_from_spec
from typing import Any, NamedTuple

from patchlens.core.data import limits
from patchlens.core.data.entries import Listing
from patchlens.core.data.folders.tree import File
from patchlens.core.errors import InputError

# A few labels are too little text to tell these from Windows-1252, so the user is offered them.
OTHER_ENCODINGS = ("cp932", "gbk", "big5", "cp949", "cp1251", "cp1250")
ADVICE = "Set encoding (--encoding) to its own, such as cp932 or gbk, or save it as UTF-8."


class DecodedText(NamedTuple):
    text: str
    encoding: str


def decoded(content: bytes, file: File, encoding: str) -> DecodedText:
    """encoding : the reading option"""
    from charset_normalizer import from_bytes

    usual = ["utf_8", "utf_16", "cp1252", locale.getencoding()]
    if encoding != "auto":
        try:
            return DecodedText(content.decode(encoding).removeprefix("\ufeff"), encoding)
        except UnicodeError as error:
            raise InputError(f"{file.name} is not in {encoding}. {ADVICE}") from error
    best = from_bytes(content, cp_isolation=usual, threshold=1).best()
    if best is None:
        raise InputError(f"{file.name} is in an unknown encoding. {ADVICE}")
    return DecodedText(str(best), best.encoding)


def note_encoding(found: DecodedText, file: File, listing: Listing) -> None:
    """Say which encoding was chosen where it is a guess, and what others would make of the text."""
    if found.encoding.startswith("utf") or found.text.isascii():
        return
    line = next(line for line in found.text.split("\n") if not line.isascii()).strip()
    listing.notes.append(f"{file.name} was read as {found.encoding}, as in: {line[:40]}")
    stored = found.text[:10_000].rpartition("\n")[0].encode(found.encoding, "ignore")
    for other in OTHER_ENCODINGS:
        with suppress(UnicodeError):
            stored.decode(other)
            if (text := line.encode(found.encoding).decode(other)) != line:
                listing.offer("encoding", other, f"the text reads {text[:40]}")


def csv_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """As `csv.reader`, but a cell may be as long as a table."""
    parser = _parser()
    try:
        yield from parser.reader(lines, delimiter=separator, skipinitialspace=True)
    except parser.Error as error:
        raise csv.Error(error) from error


@cache
def _parser() -> Any:
    """A copy of the csv module's core. Its limit on a cell's length is otherwise the host's too."""
    spec = find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    parser = module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(limits.TABLE_BYTES)
    return parser
