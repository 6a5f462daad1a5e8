"""Write small sources for the readers' tests."""

import gzip
import struct
import zipfile
from zlib import crc32

import h5py
import numpy as np
from openpyxl import Workbook
from PIL import Image


def pixels_of(name, shape=(8, 6)):
    """The noise that `put` saves under `name`."""
    return np.random.default_rng(crc32(name.encode())).integers(0, 256, shape, np.uint8)


def put(folder, *names, shape=(8, 6)):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels_of(name, shape)).save(folder / name, "PNG")
    return folder


def column(data, what):
    return dict(zip(data.names.tolist(), getattr(data, what).tolist(), strict=True))


def as_bytes(images):
    return (images * 255).round().astype(np.uint8)


def zip_up(folder, path, prefix=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, prefix + file.relative_to(folder).as_posix())
    return path


def save_workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)


def save_idx(path, values):
    content = struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape)
    content += values.astype(np.uint8).tobytes()
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def save_matlab_73(path, variables):
    """As MATLAB does: HDF5 behind a text header, axes reversed, and cells as references."""
    with h5py.File(path, "w", userblock_size=512) as root:
        for name, values in variables.items():
            if values.dtype.kind != "O":
                root[name] = np.atleast_2d(values).T
                continue
            cells = root.create_dataset(name, (1, values.size), h5py.ref_dtype)
            for row, text in enumerate(values):
                codes = np.array([[ord(letter)] for letter in text], np.uint16)
                cell = root.create_dataset(f"#refs#/{name}{row}", data=codes)
                cell.attrs["MATLAB_class"] = np.bytes_("char")
                cells[0, row] = cell.ref
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def matlab_object(name, kind):
    """A variable as MATLAB saves a string or a categorical, to append to a file of `savemat`."""

    def element(code, body):
        return struct.pack("<II", code, len(body)) + body + bytes(-len(body) % 8)

    def flags(matrix_class):
        return element(6, struct.pack("<II", matrix_class, 0))

    handle = struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1)
    inner = flags(13) + element(5, struct.pack("<II", 6, 1)) + element(1, b"") + element(6, handle)
    texts = b"".join(element(1, text.encode()) for text in (name, "MCOS", kind))
    return element(14, flags(17) + texts + element(14, inner))
