"""Read MATLAB files of version 4 to 7, one variable at a time, so that others survive a bad one.

scipy trusts the type codes and sizes in the file: one damaged byte can end the whole process with
a segmentation fault. The structure of each variable is therefore checked before scipy reads it.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from math import prod
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.data import limits
from patchlens.core.data.entries import reason_for
from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint

HEADER = 128
MATRIX, COMPRESSED = 14, 15
NUMBERS = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
CELL, STRUCT, OBJECT, CHAR, SPARSE = 1, 2, 3, 4, 5
FUNCTION, OPAQUE = 16, 17
IS_COMPLEX = 0x800

Stored = tuple[str, NDArray[Any] | str]  # a name, with its array or with why that is not read


def read_matlab(stream: IO[bytes], name: str) -> Iterator[Stored]:
    """Raises ValueError for damage, and InputError for a file that unpacks to too much."""
    from scipy.io import loadmat, whosmat

    stream.seek(0)
    content = stream.read()
    if 0 in content[:4]:  # version 4, which scipy reads in plain Python
        for key, value in loadmat(BytesIO(content)).items():
            yield from _fields(key, value)
        return
    if content[HEADER - 2 : HEADER] not in (b"IM", b"MI"):
        kind = "in Octave's own format" if b"Octave" in content[:HEADER] else "no binary MAT-file"
        raise InputError(f"{name} is {kind}. Save it in MATLAB or Octave with save -v7.")
    with suppress(TypeError):  # scipy cannot list a file that holds an object, such as a string
        for _, shape, kind in whosmat(BytesIO(content)):
            if kind != "sparse":
                limits.check_stack(shape, name)
    order = "<" if content[HEADER - 2 : HEADER] == b"IM" else ">"
    for matrix in _matrices(memoryview(content)[HEADER:], order, name):
        parts = list(_elements(matrix, order))
        is_object = bool(parts) and struct.unpack_from(order + "I", parts[0][1])[0] & 0xFF == OPAQUE
        # An object has no dimensions before its name. The objects' contents have no name.
        if not parts or not (key := bytes(parts[1 if is_object else 2][1]).decode("latin-1")):
            continue
        if is_object:
            yield key, unread_object(bytes(parts[3][1]))
            continue
        try:
            _check_matrix(matrix, order)
            tag = struct.pack(order + "II", MATRIX, len(matrix))
            value = loadmat(BytesIO(b"".join([content[:HEADER], tag, matrix])))[key]
            yield from _fields(key, value)
        except MemoryError:
            raise
        except Exception as error:
            checkpoint()  # a listener that has cancelled raises again here
            yield key, f"unreadable: {reason_for(error)}"


def unread_object(kind: bytes) -> str:
    """Why a variable of the class `kind` is not read, and what to do."""
    name = kind.decode("latin-1")
    how = "with cellstr()" if name in ("string", "categorical") else "as plain arrays"
    return f"a MATLAB {name}, which is not read; save it {how}"


def _matrices(content: memoryview, order: str, name: str) -> Iterator[memoryview]:
    """Each variable, unpacked within the limits."""
    total = 0
    for kind, body in _elements(content, order):
        checkpoint()
        inside: Iterable[tuple[int, memoryview]] = [(kind, body)]
        if kind == COMPRESSED:
            room = limits.MEMORY_BYTES - total
            body = memoryview(zlib.decompressobj().decompress(body, room + 1))
            inside = _elements(body, order)
        total += len(body)
        limits.check_unpacked(total, name)
        for inner_kind, matrix in inside:
            _require(inner_kind == MATRIX)
            yield matrix


def _fields(name: str, value: Any) -> Iterator[Stored]:
    """An array, or the arrays inside a struct."""
    from scipy.io.matlab import MatlabOpaque
    from scipy.sparse import issparse

    if issparse(value):
        yield name, "a sparse matrix, which is not read; save it with full()"
    if not isinstance(value, np.ndarray):
        return
    first = value.flat[0] if value.dtype.kind == "O" and value.size else value
    if isinstance(first, MatlabOpaque):
        kind = first.item()[-2]
        yield name, unread_object(kind if isinstance(kind, bytes) else kind.encode())
    elif not value.dtype.names:
        is_char_matrix = value.dtype.kind == "U" and value.size  # its rows are padded with spaces
        yield name, np.char.rstrip(value) if is_char_matrix else value
    else:
        for field in value.dtype.names:
            inner = value[field].item() if value.size == 1 else value[field]
            yield from _fields(f"{name}/{field}", inner)


def _elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    position = 0
    while position < len(content):
        kind, size = struct.unpack_from(order + "II", content, position)
        start, end = position + 8, position + 8 + size + (0 if kind == COMPRESSED else -size % 8)
        if kind >> 16:  # up to four bytes of data share the eight of their tag
            kind, size, start, end = kind & 0xFFFF, kind >> 16, position + 4, position + 8
        _require(start + size <= min(end, len(content)))
        yield kind, content[start : start + size]
        position = end


def _check_matrix(matrix: memoryview, order: str) -> None:
    """A matrix is its flags, dimensions and name, and then numbers or further matrices."""
    checkpoint()
    parts = list(_elements(matrix, order))
    if not parts:
        return
    flags, _ = struct.unpack(order + "II", parts[0][1])
    inner = [body for kind, body in parts if kind == MATRIX]
    kind, plain = flags & 0xFF, len(parts) - len(inner)
    _require(all(code in NUMBERS for code, _ in parts[:plain]) and plain >= 3)
    _require(kind == OPAQUE or len(parts[1][1]) >= 8)  # at least two dimensions
    if kind in (CELL, STRUCT, OBJECT):
        sides = struct.unpack(f"{order}{len(parts[1][1]) // 4}I", parts[1][1])
        _require(plain == {CELL: 3, STRUCT: 5, OBJECT: 6}[kind] and prod(sides) <= len(inner) + 1)
    elif kind not in (FUNCTION, OPAQUE):
        imaginary_parts = 1 if flags & IS_COMPLEX and kind != CHAR else 0
        _require(not inner and plain == (6 if kind == SPARSE else 4) + imaginary_parts)
    for body in inner:
        _check_matrix(body, order)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("it is damaged")
