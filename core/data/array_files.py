"""Read the named arrays of NumPy, MATLAB, HDF5 and IDX files. No pickle is ever loaded."""

import gzip
import re
import struct
import zipfile
from collections.abc import Iterator
from math import prod
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patchlens.core.data import limits
from patchlens.core.data.entries import refusing
from patchlens.core.data.files import File
from patchlens.core.data.matlab_check import check_matlab
from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint

SUFFIX = re.compile(r"\.(npz|npy|mat|h5|hdf5)$|([-._]idx\d?([-._]\w+)?|[-._]ubyte)(\.gz)?$", re.I)
IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
CHUNK = 1 << 22


class Variable(NamedTuple):
    """values : None for a pickle. A MATLAB cell array is a vector of arrays."""

    name: str
    values: NDArray[Any] | None
    from_matlab: bool = False

    def describe(self) -> str:
        if self.values is None:
            return "a pickle, which is never loaded"
        return "×".join(map(str, self.values.shape)) or "a single value"


def is_array_file(name: str) -> bool:
    return bool(SUFFIX.search(name))


def read_variables(file: File) -> list[Variable]:
    """The file's arrays. The only array of a .npy or IDX file has the name ""."""
    with refusing(file.name, "Save it again, or fetch a fresh copy."), file.open() as stream:
        if file.suffix == "npz":
            return _npz(stream, file.name)
        if file.suffix == "npy":
            return [Variable("", _npy(stream, file.name))]
        if file.suffix == "mat" and not stream.read(10).startswith((b"MATLAB 7.3", b"\x89HDF")):
            return _matlab(stream, file.name, file.size())
        if file.suffix in ("mat", "h5", "hdf5"):
            return _hdf5(stream, file.name, from_matlab=file.suffix == "mat")
        unpacked: Any = gzip.GzipFile(fileobj=stream) if file.suffix == "gz" else stream
        return [Variable("", _idx(unpacked, file.name))]


def _npz(stream: IO[bytes], name: str) -> list[Variable]:
    archive = zipfile.ZipFile(stream)
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    limits.check_unpacked(sum(member.file_size for member in members), name)
    return [Variable(each.filename[:-4], _npy(archive.open(each), name)) for each in members]


def _npy(stream: IO[bytes], name: str) -> NDArray[Any] | None:
    # The header is read apart from the data so that the size is known before memory is taken.
    npy = np.lib.format
    is_old = npy.read_magic(stream) == (1, 0)
    header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
    shape, is_by_columns, dtype = header(stream)
    if dtype.hasobject:
        return None
    limits.check_stack(shape, name)
    return _array(stream, dtype, prod(shape), name).reshape(
        shape, order="F" if is_by_columns else "C"
    )


def _idx(stream: IO[bytes], name: str) -> NDArray[Any]:
    zeros, kind, dimensions = struct.unpack(">HBB", stream.read(4))
    if zeros or kind not in IDX_TYPES:
        raise InputError(f"{name} does not start as an IDX file does. Fetch a fresh copy.")
    shape = struct.unpack(f">{dimensions}I", stream.read(4 * dimensions))
    limits.check_stack(shape, name)
    return _array(stream, np.dtype(IDX_TYPES[kind]), prod(shape), name).reshape(shape)


def _array(stream: IO[bytes], dtype: np.dtype[Any], count: int, name: str) -> NDArray[Any]:
    """Memory grows with what the file really holds, whatever its header promised."""
    size = count * dtype.itemsize
    limits.check_unpacked(size, name)
    content = bytearray()
    while len(content) < size:
        checkpoint()
        if not (chunk := stream.read(min(CHUNK, size - len(content)))):
            raise InputError(f"{name} ends too early. Save it again, or fetch a fresh copy.")
        content += chunk
    stream.read(1)  # gzip compares its checksum only at the end
    return np.frombuffer(content, dtype)


def _matlab(stream: IO[bytes], name: str, size: int) -> list[Variable]:
    from scipy.io import loadmat

    stream.seek(0)
    limits.check_unpacked(size, name)
    check_matlab(stream.read(), name)
    stream.seek(0)
    stored = loadmat(stream).items()
    return [each for key, value in stored if key[:2] != "__" for each in _fields(key, value)]


def _fields(name: str, value: Any) -> Iterator[Variable]:
    """An array, or the arrays inside a struct."""
    if not isinstance(value, np.ndarray):
        return
    if not value.dtype.names:
        is_char_matrix = value.dtype.kind == "U"  # whose rows are padded with spaces
        yield Variable(name, np.char.rstrip(value) if is_char_matrix else value, from_matlab=True)
        return
    for field in value.dtype.names:
        inner = value[field].item() if value.size == 1 else value[field]
        yield from _fields(f"{name}/{field}", inner)


def _hdf5(stream: IO[bytes], name: str, from_matlab: bool) -> list[Variable]:
    import h5py

    datasets = {}
    total = 0

    def collect(path: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape and not path.startswith("#"):
            datasets[path] = item

    def read(dataset: Any, may_refer: bool = True) -> NDArray[Any]:
        nonlocal total
        checkpoint()
        limits.check_unpacked(total := total + dataset.nbytes, name)
        limits.check_stack(dataset.shape[:: -1 if from_matlab else 1], name)
        if dataset.external or dataset.is_virtual:
            raise InputError(f"{name} keeps its data in other files. Save it as one file.")
        if h5py.check_string_dtype(dataset.dtype):
            return np.array(dataset.asstr("utf-8")[()], dtype=str)
        values = dataset[()].T if from_matlab else dataset[()]
        if h5py.check_ref_dtype(dataset.dtype) and may_refer:
            for index in np.ndindex(values.shape):
                values[index] = read(root[values[index]], may_refer=False)
        elif dataset.attrs.get("MATLAB_class") == b"char":
            return np.array(["".join(map(chr, row)).rstrip() for row in values])
        return values

    with h5py.File(stream, "r") as root:
        root.visititems(collect)
        return [Variable(path, read(dataset), from_matlab) for path, dataset in datasets.items()]
