"""Pictures in files, decoded on demand."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from io import BytesIO
from math import prod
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
from patchlens.core.data.entries import Picture, reason_for
from patchlens.core.data.folders.tree import File
from patchlens.core.data.options import UNSCALED, Reading
from patchlens.core.data.pictures import tiff
from patchlens.core.data.pictures.conversion import Converter, as_floats, has_own_range, on_white
from patchlens.core.data.pictures.formats import decode_image, opaque, open_image, upright_shape
from patchlens.core.data.pictures.tiff import StoredPicture, Tiff
from patchlens.core.errors import AmbiguousSourceError, InputError
from patchlens.core.prepare.crop import cut
from patchlens.core.progress import checkpoint

SMALL_FILE = 1 << 16
SURVEY_CACHE_BYTES = 1 << 28
DIGESTED_CHUNKS = 1024  # the first 64 MB tell files apart well enough

_may_shrink_first = ContextVar("may_shrink_first", default=True)


def scaling_first() -> AbstractContextManager[None]:
    """Inside the block, pixels are rounded as they were for the recipes of 0.2.0 and before."""
    return set_within(_may_shrink_first, False)


class _Shrunk(NamedTuple):
    """Grey values at the working size, not yet scaled, and their original's two extremes."""

    values: Floats
    ends: NDArray[Any]


class PictureSet:
    """The picture files of one source, which are all converted alike."""

    def __init__(self, reading: Reading | None = None) -> None:
        reading = reading or Reading()
        self._files = _Files(reading)
        self._converter = Converter(reading, self._files.survey)

    def add(self, file: File) -> list["FilePicture"]:
        """The pictures in `file`: one, or those of a TIFF stack."""
        count = _stack_size(file, self._files.stack.joins_channels)
        self._files.counts[file] = count
        return self._files.pictures_in(file, self._converter)


class _Files:
    """What a source's pictures share. It does not point to them, so they are freed at once."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.counts: dict[File, int] = {}  # of the pictures in a stack; 0 for another file
        self.stack = _OpenStack(joins_channels=reading.channels != "separate")
        self.least: Shape | None = None  # as last asked for, and so likely to be asked for next
        # What the survey has decoded, with its digest, until the picture's own turn comes.
        self.surveyed: dict[tuple[File, int], tuple[StoredPicture | _Shrunk, int]] = {}

    def pictures_in(self, file: File, converter: Converter) -> list["FilePicture"]:
        count = self.counts[file]
        return [FilePicture(file, converter, self, index, count) for index in range(count or 1)]

    def survey(self, floats: bool) -> Iterator[NDArray[Any]]:
        """The pictures of floats, or else of integers without a range, each as a stack of one."""
        converter, room = Converter(self._reading), SURVEY_CACHE_BYTES
        for picture in (each for file in self.counts for each in self.pictures_in(file, converter)):
            checkpoint()
            # A damaged picture is reported when its own turn comes.
            with suppress(InputError):
                if isinstance(stored := picture.stored((1, 1)), StoredPicture):
                    dtype = stored.values.dtype
                    if not has_own_range(dtype) and (dtype.kind == "f") == floats:
                        room -= self._keep(picture, stored, room)
                        yield stored.values[None]

    def _keep(self, picture: "FilePicture", stored: StoredPicture, room: int) -> int:
        """Hold it for its own turn if it fits in `room`. Returns the bytes that it needs."""
        # An array is read again, which is quick and records its layout.
        if room <= 0 or picture.file.suffix == "npy":
            return 0
        kept = _shrunk(stored, self.least) or stored
        if kept.values.nbytes < room:
            self.surveyed[picture.file, picture.index] = kept, picture.digest
        return kept.values.nbytes


class _OpenStack:
    """Keeps the latest TIFF stack open, as finding a page anew is slow. Only one is ever open."""

    def __init__(self, joins_channels: bool) -> None:
        self.joins_channels = joins_channels
        self._latest: tuple[File, Tiff] | None = None
        self._resources, self._lock = ExitStack(), RLock()

    @contextmanager
    def opened(self, file: File, index: int) -> Iterator[Tiff]:
        with self._lock:
            if self._latest is None or self._latest[0] != file:
                self.close()
                stream = self._resources.enter_context(file.open())
                self._latest = file, Tiff(stream, True, self.joins_channels)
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
    count: int = 0  # of the pictures in its file, if that is a TIFF of several pages
    checksum: int = 0

    @property
    def digest(self) -> int:
        return self.checksum

    def shape(self) -> Shape:
        with self._opened() as content:
            if isinstance(content, Tiff):
                return content.shape(self.index)
            if isinstance(content, np.ndarray):
                return content.shape[0], content.shape[1]
            return upright_shape(content)

    def decoded(self, least: Shape | None) -> Image.Image | NDArray[Any]:
        self.among.least = least
        found: Image.Image | StoredPicture | _Shrunk
        if surveyed := self.among.surveyed.pop((self.file, self.index), None):
            found, self.checksum = surveyed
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
                return opaque(stored)
            is_numbered = converter.reading.channels[0].isdigit() and stored.mode == "RGBA"
            stored = StoredPicture(np.asarray(stored if is_numbered else opaque(stored)))
        values, alpha, is_rgb = stored
        if is_rgb and values.shape[2] > 3 and not picks_channels:
            converter.note("Channels beside red, green and blue are not used (channels).")
            values = values[..., :3]
        try:
            pixels = converter.convert(values)
        except AmbiguousSourceError as error:
            paged = {"separate": "each page as a picture"} if self.count else {}
            question = f"{self.file.name}: {error.question}"
            raise AmbiguousSourceError(question, error.option, error.choices | paged) from error
        if alpha is None:
            return pixels
        if pixels.dtype != np.uint8:
            return on_white(as_floats(pixels), alpha)
        return opaque(Image.fromarray(np.dstack([pixels, (alpha * 255).round().astype(np.uint8)])))

    def stored(self, least: Shape | None = None) -> Image.Image | StoredPicture:
        """The picture before any conversion. This also finds its digest."""
        with self._opened(whole=True) as content:
            if isinstance(content, Image.Image):
                return decode_image(content, least)
            if isinstance(content, np.ndarray):
                self.checksum = crc32(content.tobytes())
                self.converter.settle_alpha(content[None])
                return StoredPicture(content)
            if content.is_for_pillow(self.index):
                return self._from_pillow(content)
            samples, planes = content.read(self.index)
            if self.count > 1:
                self.checksum = content.digest(self.index, planes)
            # Programs mark a fourth channel as opacity unasked, so it can still be chosen.
            is_numbered = self.converter.reading.channels[0].isdigit()
            has_fourth = samples.alpha is not None and planes.shape[2] > 3
            return StoredPicture(planes) if is_numbered and has_fourth else samples

    def _from_pillow(self, content: Tiff) -> Image.Image | StoredPicture:
        with self.file.open() as stream:
            try:
                image = Image.open(stream)
                image.seek(content.page_number(self.index))
            except (OSError, SyntaxError) as error:
                raise tiff.unsupported("an unusual colour space") from error
            decoded = decode_image(image, None)
        if self.count > 1:
            self.checksum = crc32(image.tobytes())
        return decoded

    @contextmanager
    def _opened(self, whole: bool = False) -> Iterator[Image.Image | Tiff | NDArray[Any]]:
        """The file's content, with only its header read. Any failure inside becomes an InputError.

        whole : the pixels will be read too
        """
        try:
            if self.count:
                if whole and self.count == 1:
                    with self.file.open() as stream:
                        self._digested(stream)
                with self.among.stack.opened(self.file, self.index) as stack:
                    yield stack
                return
            with self.file.open() as opened:
                stream = self._digested(opened) if whole else opened
                start = stream.read(len(MAGIC_PREFIX))
                stream.seek(0)
                if start.startswith(tiff.SIGNATURES):
                    yield Tiff(stream, is_stack=False)
                elif start == MAGIC_PREFIX:
                    yield self._array(stream)
                else:
                    yield open_image(stream)
        except InputError:
            raise
        except MemoryError as error:
            raise InputError("does not fit in this computer's memory; shrink it") from error
        except Exception as error:  # decoders fail with many kinds of error
            checkpoint()  # a listener that has cancelled raises again here
            raise InputError(f"cannot be read: {reason_for(error)}") from error

    def _array(self, stream: IO[bytes]) -> NDArray[Any]:
        limits.check_unpacked(self.file.size(), "it")
        values, layout = as_one_picture(read_npy(stream), self.converter.reading)
        self.converter.layout |= layout
        return values

    def _digested(self, stream: IO[bytes]) -> IO[bytes]:
        """Take the file's checksum. A small file is then decoded from memory, which is faster."""
        start = stream.read(SMALL_FILE)
        self.checksum = crc32(start)
        if len(start) < SMALL_FILE:
            return BytesIO(start)
        for _ in range(DIGESTED_CHUNKS):
            if not (chunk := stream.read(SMALL_FILE)):
                break
            self.checksum = crc32(chunk, self.checksum)
        stream.seek(0)
        return stream


def _shrunk(stored: Image.Image | StoredPicture, least: Shape | None) -> _Shrunk | None:
    """For a large grey picture whose range may have to be surveyed, and can be applied later."""
    if least is None or not isinstance(stored, StoredPicture) or stored.alpha is not None:
        return None
    values, pixels = stored.values, prod(stored.values.shape[:2])
    is_plain = values.dtype.str[1:] in ("f4", "i2") and not np.ma.isMaskedArray(values)
    if not is_plain or values.size > pixels or pixels <= prod(least) or not _may_shrink_first.get():
        return None
    ends = np.array([values.min(), values.max()])
    plane = values.reshape(values.shape[:2])
    return _Shrunk(cut(plane, None, least), ends) if np.isfinite(ends).all() else None


def is_picture(file: File) -> bool:
    """Whether the content is a picture, whatever the name says."""
    try:
        FilePicture(file, Converter(Reading()), _Files(Reading())).shape()
    except InputError:
        return False
    return True


def _stack_size(file: File, joins_channels: bool) -> int:
    """How many pictures a TIFF of several pages holds, and 0 for any other file."""
    if file.suffix not in ("tif", "tiff", "btf", "lsm", "svs"):
        return 0
    try:
        with file.open() as stream:
            stack = Tiff(stream, True, joins_channels)
            return len(stack) if stack.is_stack else 0
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from error
    except Exception:  # the damage is reported when the file's own turn comes
        checkpoint()
        return 0
