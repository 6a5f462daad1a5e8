"""Read the named arrays of NumPy, MATLAB, HDF5 and IDX files. No pickle is ever loaded."""

import gzip
import pickle
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator
from math import prod
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from patchlens.core.data import limits
from patchlens.core.data.arrays.matlab import Stored, read_matlab, unread_object
from patchlens.core.data.entries import reason_for, refusing
from patchlens.core.data.folders.tree import File
from patchlens.core.data.pictures import unread
from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint, track

SUFFIX = re.compile(r"\.(npz|npy|mat|h5|hdf5)$|([-._]idx\d?([-._]\w+)?|[-._]ubyte)(\.gz)?$", re.I)
IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
PICKLE = (
    "stored as a pickle, which is never loaded; save it as numbers or text, as with astype(str)"
)


class Variable(NamedTuple):
    """A named array. A MATLAB cell array is a vector of arrays.

    problem : why the array is not read, and what to do. `values` is then empty.
    """

    name: str
    values: NDArray[Any]
    from_matlab: bool = False
    problem: str = ""

    def describe(self) -> str:
        return self.problem or "×".join(map(str, self.values.shape)) or "a single value"


def is_array_file(name: str) -> bool:
    return bool(SUFFIX.search(name))


def read_variables(file: File) -> list[Variable]:
    """The file's arrays. The only array of a .npy or IDX file has the name ""."""
    with refusing(file.name, "Save it again, or fetch a fresh copy."), file.open() as stream:
        start = stream.read(unread.START)
        stream.seek(0)
        if reason := unread.failed_download(start):
            raise InputError(f"{file.name} is {reason}.")
        from_matlab = file.suffix == "mat" or start.startswith(b"MATLAB")
        stored: Iterable[Stored]
        if file.suffix == "npy" or start.startswith(npy.MAGIC_PREFIX):
            stored = [_npy("", stream, file.name)]
        elif file.suffix == "npz":
            stored = _npz(stream, file.name)
        elif file.suffix in ("h5", "hdf5") or (from_matlab and _is_hdf5(stream)):
            stored = _hdf5(stream, file.name, from_matlab)
        elif from_matlab:
            limits.check_unpacked(file.size(), file.name)
            stored = read_matlab(stream, file.name)
        else:
            unpacked: Any = gzip.GzipFile(fileobj=stream) if file.suffix == "gz" else stream
            stored = [("", _idx(unpacked, file.name))]
        return [
            Variable(name, np.zeros(0), from_matlab, values)
            if isinstance(values, str)
            else Variable(name, values, from_matlab)
            for name, values in stored
        ]


def read_npy(stream: IO[bytes], name: str) -> NDArray[Any] | None:
    """The array, or None if it is pickled."""
    if stream.read(1) == pickle.PROTO:  # as written by pickle.dump and ndarray.dump
        return None
    stream.seek(0)
    # np.load would read or unpack gigabytes before an array over the limits could be refused.
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    limits.check_stack(shape, name)
    limits.check_unpacked(prod(shape) * dtype.itemsize, name)
    stream.seek(0)
    return None if dtype.hasobject else np.load(stream)


def _npz(stream: IO[bytes], name: str) -> Iterator[Stored]:
    archive = zipfile.ZipFile(stream)
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    limits.check_unpacked(sum(member.file_size for member in members), name)
    for member in track(members, "Reading arrays"):
        yield _npy(member.filename.removesuffix(".npy"), archive.open(member), name)


def _npy(key: str, stream: IO[bytes], name: str) -> Stored:
    values = read_npy(stream, name)
    return key, PICKLE if values is None else values


def _idx(stream: IO[bytes], name: str) -> NDArray[Any]:
    """MNIST's format, which none of the dependencies reads."""
    zeros, kind, dimensions = struct.unpack(">HBB", stream.read(4))
    if zeros or kind not in IDX_TYPES:
        raise InputError(f"{name} does not start as an IDX file does. Fetch a fresh copy.")
    shape = struct.unpack(f">{dimensions}I", stream.read(4 * dimensions))
    size = prod(shape) * np.dtype(IDX_TYPES[kind]).itemsize
    limits.check_stack(shape, name)
    limits.check_unpacked(size, name)
    # Asking for one byte more makes gzip reach the end, where it compares its checksum.
    content = stream.read(size + 1)[:size]
    if len(content) < size:
        raise InputError(f"{name} ends too early. Save it again, or fetch a fresh copy.")
    return np.frombuffer(content, IDX_TYPES[kind]).reshape(shape)


def _is_hdf5(stream: IO[bytes]) -> bool:
    """scipy trusts a MAT-file's header, and so misreads the HDF5 files of other programs."""
    import h5py

    try:
        h5py.File(stream, "r").close()
    except OSError:
        return False
    return True


def _hdf5(stream: IO[bytes], name: str, from_matlab: bool) -> Iterator[Stored]:
    import h5py

    datasets = {}
    total = 0

    def collect(path: str | bytes, item: Any) -> None:
        path = path if isinstance(path, str) else path.decode(errors="backslashreplace")
        if isinstance(item, h5py.Dataset) and item.shape and not path.startswith("#"):
            datasets[path] = item

    def read(dataset: Any, may_refer: bool = True) -> NDArray[Any]:
        nonlocal total
        checkpoint()
        limits.check_unpacked(total := total + dataset.nbytes, name)
        limits.check_stack(dataset.shape[:: -1 if from_matlab else 1], name)
        kind = dataset.attrs.get("MATLAB_class", b"")
        kind = kind.encode() if isinstance(kind, str) else bytes(kind)
        if dataset.external or dataset.is_virtual:
            raise _UnreadError("kept in other files, which are not opened; save it in this one")
        if "MATLAB_object_decode" in dataset.attrs or kind in (b"string", b"categorical"):
            raise _UnreadError(unread_object(kind))
        if "MATLAB_empty" in dataset.attrs:  # it then holds its dimensions
            return np.zeros(0)
        if h5py.check_string_dtype(dataset.dtype):
            return np.array(dataset.asstr("utf-8", "backslashreplace")[()], dtype=str)
        values = dataset[()].T if from_matlab else dataset[()]
        if h5py.check_ref_dtype(dataset.dtype) and may_refer:
            for index in np.ndindex(values.shape):
                values[index] = read(root[values[index]], may_refer=False)
        elif kind == b"char":
            return np.array(["".join(map(chr, row)).rstrip() for row in values])
        return values

    with h5py.File(stream, "r") as root:
        root.visititems(collect)
        for path, dataset in datasets.items():
            try:
                yield path, read(dataset)
            except (InputError, MemoryError):
                raise
            except _UnreadError as error:
                yield path, str(error)
            except Exception as error:
                checkpoint()  # a listener that has cancelled raises again here
                yield path, f"unreadable: {reason_for(error)}"


class _UnreadError(Exception):
    """An undamaged variable of a kind that is not read."""
