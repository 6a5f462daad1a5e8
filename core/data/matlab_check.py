"""Check the framing of a MATLAB file of version 5 to 7 before scipy reads it.

scipy trusts the type codes and sizes in the file, and a damaged one can crash the whole process.
"""

import struct
import zlib
from collections.abc import Iterator
from math import prod

from patchlens.core.data import limits
from patchlens.core.progress import checkpoint

HEADER = 128
MATRIX, COMPRESSED = 14, 15
NUMBERS = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
CELL, STRUCT, OBJECT, CHAR, SPARSE = 1, 2, 3, 4, 5
FUNCTION, OPAQUE = 16, 17
IS_COMPLEX = 0x800
CHUNK = 1 << 14  # which unpacks to 16 MB at most


def check_matlab(content: bytes, name: str) -> None:
    """Raises ValueError for damage, and InputError for a file that unpacks to too much."""
    if 0 in content[:4]:  # version 4, which scipy reads in plain Python
        return
    order = "<" if content[HEADER - 2 : HEADER] == b"IM" else ">"
    total = 0
    for kind, body in _elements(memoryview(content)[HEADER:], order):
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
            _check_matrix(matrix, order)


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
        raise ValueError("it is damaged, or not a MATLAB file")
