"""Read MATLAB files of version 4 to 7, a variable at a time, so that an odd one spoils no other.

scipy trusts the type codes and sizes in the file, and a damaged one can crash the whole process.
So the framing of each variable is checked first.
"""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from math import prod
from typing import Any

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
CHUNK = 1 << 14  # which unpacks to 16 MB at most

Stored = tuple[str, NDArray[Any] | str]  # a name, with its array or with why that is not read


def read_matlab(content: bytes, name: str) -> Iterator[Stored]:
    """Raises ValueError for damage, and InputError for a file that unpacks to too much."""
    from scipy.io import loadmat

    if 0 in content[:4]:  # version 4, which scipy reads in plain Python
        for key, value in loadmat(BytesIO(content)).items():
            yield from _fields(key, value)
        return
    if content[HEADER - 2 : HEADER] not in (b"IM", b"MI"):
        kind = "in Octave's own format" if b"Octave" in content[:HEADER] else "no binary MAT-file"
        raise InputError(f"{name} is {kind}. Save it in MATLAB or Octave with save -v7.")
    order = "<" if content[HEADER - 2 : HEADER] == b"IM" else ">"
    for matrix in _matrices(memoryview(content)[HEADER:], order, name):
        parts = list(_elements(matrix, order))
        is_object = bool(parts) and struct.unpack_from(order + "I", parts[0][1])[0] & 0xFF == OPAQUE
        # An object has no dimensions before its name. What objects hold is under no name at all.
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
        unpacked = bytearray()
        unpacker = zlib.decompressobj()
        for start in range(0, len(body) if kind == COMPRESSED else 0, CHUNK):
            checkpoint()
            unpacked += unpacker.decompress(body[start : start + CHUNK])
            limits.check_unpacked(total + len(unpacked), name)
            if not start and unpacked:
                limits.check_stack(_stated_shape(unpacked, order), name)
        inside = _elements(memoryview(unpacked), order) if kind == COMPRESSED else [(kind, body)]
        limits.check_unpacked(total := total + (len(unpacked) or len(body)), name)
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


def _stated_shape(start: bytearray, order: str) -> tuple[int, ...]:
    """From the first bytes of a matrix: its tag, its flags and then its dimensions."""
    (size,) = struct.unpack_from(order + "I", start, 28)
    is_numbers = struct.unpack_from(order + "I", start, 16)[0] & 0xFF in range(SPARSE + 1, FUNCTION)
    return struct.unpack_from(f"{order}{size // 4}I", start, 32) if is_numbers else ()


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
        is_complex = bool(flags & IS_COMPLEX) and kind != CHAR
        _require(not inner and plain == (6 if kind == SPARSE else 4) + is_complex)
    for body in inner:
        _check_matrix(body, order)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("it is damaged")
