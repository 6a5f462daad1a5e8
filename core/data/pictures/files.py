"""Pictures in files, decoded on demand."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from math import prod
from posixpath import basename
from threading import RLock
from typing import IO, Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.lib.format import MAGIC_PREFIX
from numpy.typing import NDArray
from PIL import Image

from patchlens.core.arrays import Floats, Shape
from patchlens.core.context import set_within
from patchlens.core.data import limits
from patchlens.core.data.arrays.axes import as_one_picture
from patchlens.core.data.arrays.files import read_npy
from patchlens.core.data.entries import Entry, Listing, Picture, reason_for
from patchlens.core.data.folders.tree import PICTURE_SUFFIXES, File
from patchlens.core.data.options import UNSCALED, Reading
from patchlens.core.data.pictures import dicom, formats, tiff
from patchlens.core.data.pictures.conversion import Converter, as_floats, has_own_range, on_white
from patchlens.core.data.pictures.dicom import Dicom
from patchlens.core.data.pictures.formats import StoredPicture
from patchlens.core.data.pictures.tiff import Tiff
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.prepare.crop import cut
from patchlens.core.progress import checkpoint, track
from patchlens.core.text import Reason

SMALL_FILE = 1 << 16
SURVEY_CACHE_BYTES, LISTING_CACHE_BYTES = 1 << 28, 1 << 26
DIGESTED_CHUNKS = 1024  # only the first 64 MB of a file go into its checksum
# Files with these suffixes hold one picture, and are not opened while a source is listed.
SINGLE_SUFFIXES = {*PICTURE_SUFFIXES, "npy"} - {"tif", "tiff", "dcm", "dicom"}

_may_shrink_first = ContextVar("may_shrink_first", default=True)


def scaling_first() -> AbstractContextManager[None]:
    """Inside the block, pixels are rounded as they were for the recipes of 0.2.0 and before."""
    return set_within(_may_shrink_first, False)


class _Shrunk(NamedTuple):
    """Unscaled grey values at the working size, with the original's minimum and maximum."""

    values: Floats
    ends: NDArray[Any]


def add_files(files: Sequence[File], reading: Reading, listing: Listing) -> None:
    """Add an entry for each picture in `files`. They are all converted alike."""
    among = _Files(reading)
    converter = Converter(reading, among.survey)
    patients: dict[bytes, int] = {}  # only their numbers outlive the listing
    for file in track(files, "Listing files"):
        patient = among.add(file, converter)
        number = patients.setdefault(patient, len(patients) + 1) if patient else 0
        pages = among.pictures_in(file, converter, number)
        for page in pages:
            name = f"{file.name}#{page.index + 1}" if len(pages) > 1 else file.name
            listing.entries.append(Entry(name, page))
        limits.check_count(len(listing.entries), listing.title)


def first_picture(file: File) -> "FilePicture":
    """By itself, and read without any options."""
    among, converter = _Files(Reading()), Converter(Reading())
    among.add(file, converter)
    return among.pictures_in(file, converter)[0]


class _Files:
    """What a source's pictures share. It holds no picture, so there is no reference cycle."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.counts: dict[File, int] = {}  # of the pictures in a stack; 0 for another file
        self.stack = _OpenStack()
        # Whether DICOM files without a window are scaled by one range, and not by their bits.
        self.shares_range = "," in reading.value_range
        self.least: Shape | None = None  # the working size that was last asked for
        # What the survey has decoded, with its checksum, so that it is not decoded twice.
        self.surveyed: dict[tuple[File, int], tuple[StoredPicture | _Shrunk, int]] = {}
        # The same for small TIFFs, whose header takes longer to parse again than their pixels.
        self.listed: dict[File, tuple[Image.Image | StoredPicture, int]] = {}
        self._listed_bytes = 0

    def add(self, file: File, converter: Converter) -> bytes:
        """Count the pictures in a TIFF stack or a DICOM file. Returns its patient's key, or b""."""
        self.counts[file] = 0
        if file.suffix in SINGLE_SUFFIXES:
            return b""
        try:
            with file.open() as stream:
                stack = _open_stack(stream, file, self.reading)
                if isinstance(stack, Tiff) and not stack.is_stack:
                    self._keep_if_small(file, stack, stream)
            if isinstance(stack, Dicom):
                self.shares_range |= stack.needs_shared_range()
                self.counts[file] = len(stack)
                return stack.patient()
            if stack is not None and stack.is_stack:
                self.counts[file] = len(stack)
                if stack.has_extras:
                    converter.note(
                        "Pyramid levels and label images in TIFFs are left out (extras)."
                    )
                    converter.options.add("extras")
        except limits.LimitError as error:
            raise InputError(f"{file.name}: {error}") from error
        except Exception:  # the damage is reported when the picture is decoded
            checkpoint()
        return b""

    def _keep_if_small(self, file: File, single: Tiff, stream: IO[bytes]) -> None:
        with suppress(InputError):  # it is reported when the picture is decoded
            size = single.first_bytes
            if size < SMALL_FILE and self._listed_bytes < LISTING_CACHE_BYTES:
                stream.seek(0)
                if len(content := stream.read(SMALL_FILE)) < SMALL_FILE:
                    self.listed[file] = single.read(0)[0], crc32(content)
                    self._listed_bytes += size

    def pictures_in(
        self, file: File, converter: Converter, patient: int = 0
    ) -> list["FilePicture"]:
        count = self.counts[file]
        limits.check_count(count, file.name)
        return [FilePicture(file, converter, self, at, count, patient) for at in range(count or 1)]

    def survey(self, floats: bool) -> Iterator[NDArray[Any]]:
        """The float pictures, or else the integer ones without a range, each as a stack of one."""
        converter, room = Converter(self.reading), SURVEY_CACHE_BYTES
        pictures = (self.pictures_in(file, converter) for file in self.counts)
        for picture in chain.from_iterable(pictures):
            checkpoint()
            # A damaged picture is reported when it is decoded.
            with suppress(InputError):
                if isinstance(stored := picture.stored((1, 1)), StoredPicture):
                    dtype = stored.values.dtype
                    if not has_own_range(dtype) and (dtype.kind == "f") == floats:
                        room -= self._keep(picture, stored, room)
                        yield stored.values[None]

    def _keep(self, picture: "FilePicture", stored: StoredPicture, room: int) -> int:
        """Cache a surveyed picture if it fits in `room`. Returns the bytes that it needs."""
        # An array is read again, which is quick and records its layout.
        if room <= 0 or picture.file.suffix == "npy":
            return 0
        kept = _shrunk(stored, self.least) or stored
        if kept.values.nbytes < room:
            self.surveyed[picture.file, picture.index] = kept, picture.digest
        return kept.values.nbytes


class _OpenStack:
    """Keeps the latest stack open, because opening it again for each picture is slow."""

    def __init__(self) -> None:
        self._latest: tuple[File, Tiff | Dicom] | None = None
        self._resources, self._lock = ExitStack(), RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds no open file, and so no DICOM header."""
        return _OpenStack, ()

    @contextmanager
    def opened(self, file: File, index: int, reading: Reading) -> Iterator[Tiff | Dicom]:
        with self._lock:
            if self._latest is None or self._latest[0] != file:
                self.close()
                opened = _open_stack(self._resources.enter_context(file.open()), file, reading)
                if opened is None:
                    raise InputError("has changed since it was listed; open the source again")
                self._latest = file, opened
            stack = self._latest[1]
            try:
                yield stack
            finally:
                if index == len(stack) - 1:
                    self.close()

    def close(self) -> None:
        self._latest = None
        self._resources.close()

    __del__ = close


@dataclass(slots=True, eq=False, repr=False)
class FilePicture(Picture):
    file: File
    converter: Converter
    among: _Files
    index: int = 0
    count: int = 0  # of the pictures in its file, if that is a TIFF stack or a DICOM file
    patient: int = 0  # the same number for the DICOM files of one patient, and 0 for other files
    digest: int = 0

    def shape(self) -> Shape:
        with self._opened() as content:
            if isinstance(content, Tiff | Dicom):
                return content.shape(self.index)
            if isinstance(content, np.ndarray):
                return content.shape[0], content.shape[1]
            return formats.upright_shape(content)

    def decoded(self, least: Shape | None) -> Image.Image | NDArray[Any]:
        self.among.least = least
        found: Image.Image | StoredPicture | _Shrunk
        if surveyed := self.among.surveyed.pop((self.file, self.index), None):
            found, self.digest = surveyed
        else:
            found = self.stored(least)
        small = found if isinstance(found, _Shrunk) else _shrunk(found, least)
        if small and small.values.shape == least:
            pixels = self.converter.convert_shrunk(*small)
            if pixels is not None:
                return pixels
        return self._converted(self.stored(least) if isinstance(found, _Shrunk) else found)

    def _converted(self, stored: Image.Image | StoredPicture) -> Image.Image | NDArray[Any]:
        converter = self.converter
        picks_channels = converter.reading.channels not in ("auto", "rgba", "separate")
        if isinstance(stored, Image.Image):
            if not picks_channels and converter.reading.value_range != UNSCALED:
                return formats.opaque(stored)
            is_numbered = converter.reading.channels[0].isdigit() and stored.mode == "RGBA"
            stored = StoredPicture(np.asarray(stored if is_numbered else formats.opaque(stored)))
        values, alpha, is_rgb, bits, is_inverted = stored
        if is_rgb and values.shape[2] > 3 and not picks_channels:
            converter.note("Channels beside red, green and blue are not used (channels).")
            values = values[..., :3]
        try:
            pixels = converter.convert(values, bits)
        except AmbiguousSourceError as error:
            paged = {"separate": "each page as a picture"} if self.count else {}
            question = f"{self.file.name}: {error.question}"
            raise AmbiguousSourceError(question, error.option, error.choices | paged) from error
        if is_inverted:
            pixels = 1 - as_floats(pixels)
        if alpha is None:
            return pixels
        if pixels.dtype != np.uint8:
            return on_white(as_floats(pixels), alpha)
        opacity = (alpha * 255).round().astype(np.uint8)
        return formats.opaque(Image.fromarray(np.dstack([pixels, opacity])))

    def stored(self, least: Shape | None = None) -> Image.Image | StoredPicture:
        """The picture before any conversion. This also finds its digest."""
        if listed := self.among.listed.pop(self.file, None):
            self.digest = listed[1]
            return listed[0]
        with self._opened(whole=True) as content:
            if isinstance(content, Image.Image):
                return formats.decode_image(content, least)
            if isinstance(content, np.ndarray):
                self.digest = crc32(content.tobytes())
                self.converter.settle_alpha(content[None])
                return StoredPicture(content)
            picture: Image.Image | StoredPicture
            if isinstance(content, Tiff):
                picture, checksum = content.read(self.index)
            else:
                value_range = self.among.reading.value_range
                picture, checksum = content.read(self.index, value_range, self.among.shares_range)
            if self.count > 1:
                self.digest = checksum
            return picture

    @contextmanager
    def _opened(self, whole: bool = False) -> Iterator[Image.Image | Tiff | Dicom | NDArray[Any]]:
        """The file's content, with only its header read. Any failure inside becomes an InputError.

        whole : the pixels will be read too
        """
        try:
            if self.count:
                if whole and self.count == 1:
                    with self.file.open() as stream:
                        self._digested(stream)
                with self.among.stack.opened(self.file, self.index, self.among.reading) as stack:
                    yield stack
                return
            with self.file.open() as opened:
                stream = self._digested(opened) if whole else opened
                yield self._content(stream)
        except InputError:
            raise
        except MemoryError as error:
            raise InputError("does not fit in this computer's memory; shrink it") from error
        except Exception as error:  # decoders fail with many kinds of error
            checkpoint()  # a listener that has cancelled raises again here
            reason = Reason.of(type(error).__name__, f"cannot be read: {reason_for(error)}")
            raise InputError(reason) from error

    def _content(self, stream: IO[bytes]) -> Image.Image | Tiff | Dicom | NDArray[Any]:
        stack = _open_stack(stream, self.file, self.among.reading)
        if isinstance(stack, Dicom) and self.file.suffix in SINGLE_SUFFIXES:
            # The listing has not opened it, and so knows neither its frames nor its patient.
            raise InputError("a DICOM file with the suffix of another format; rename it to .dcm")
        if stack is not None:
            return stack
        is_array = stream.read(len(MAGIC_PREFIX)) == MAGIC_PREFIX
        stream.seek(0)
        if not is_array:
            return formats.open_image(stream)
        values, layout = as_one_picture(read_npy(stream, "it"), self.converter.reading)
        self.converter.layout |= layout
        return values

    def _digested(self, stream: IO[bytes]) -> IO[bytes]:
        """Take the file's checksum. A small file is then decoded from memory, which is faster."""
        start = stream.read(SMALL_FILE)
        self.digest = crc32(start)
        if len(start) < SMALL_FILE:
            return BytesIO(start)
        # The same sum as zlib's, whose slowness would add a third to loading a large TIFF.
        from imagecodecs import deflate_crc32

        for _ in range(DIGESTED_CHUNKS):
            if not (chunk := stream.read(SMALL_FILE)):
                break
            self.digest = deflate_crc32(chunk, self.digest)
        stream.seek(0)
        return stream


def _shrunk(stored: Image.Image | StoredPicture, least: Shape | None) -> _Shrunk | None:
    """Shrink a large grey picture before its range is known. Gives None for any other picture."""
    if least is None or not isinstance(stored, StoredPicture) or stored.alpha is not None:
        return None
    values = stored.values
    is_plain = values.dtype.str[1:] in ("f4", "i2") and not np.ma.isMaskedArray(values)
    is_large_and_grey = values.size == prod(values.shape[:2]) > prod(least)
    if not (is_plain and is_large_and_grey) or stored.is_inverted or not _may_shrink_first.get():
        return None
    ends = np.array([values.min(), values.max()])
    plane = values.reshape(values.shape[:2])
    return _Shrunk(cut(plane, None, least), ends) if np.isfinite(ends).all() else None


def is_picture(file: File) -> bool:
    """Whether the content is a picture, whatever the name says."""
    try:
        with FilePicture(file, Converter(Reading()), _Files(Reading()))._opened():
            return True
    except InputError:
        return False


def _open_stack(stream: IO[bytes], file: File, reading: Reading) -> Tiff | Dicom | None:
    """The file as one of the formats that can hold several pictures, or None."""
    start = stream.read(dicom.START)
    stream.seek(0)
    if dicom.is_dicom(start, file.suffix):  # first, because its preamble may be a TIFF header
        return Dicom(stream)
    return Tiff(stream, basename(file.name), reading) if start.startswith(tiff.SIGNATURES) else None
