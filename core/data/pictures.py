"""Decode picture files: upright, opaque, and with their precision kept."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from threading import Lock
from typing import IO, Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from patchlens.core.arrays import Shape
from patchlens.core.data import limits
from patchlens.core.data.entries import reason_for
from patchlens.core.data.files import File
from patchlens.core.data.levels import Levels, extremes
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.prepare.crop import cut_image
from patchlens.core.progress import checkpoint

SMALL_FILE = 1 << 16
DIGESTED_CHUNKS = 1024  # the first 64 MB tell files apart well enough
SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations
DRAFT_MARGIN = 2  # a JPEG is decoded at no less than this many times the working size


@dataclass
class PictureSet:
    """The picture files of one source. Those without a natural range share one scale."""

    # Not the pictures themselves, which point here: without a cycle they are freed at once.
    files: list[tuple[File, "Stack | None", int]] = field(default_factory=list)

    def add(self, file: File) -> list["FilePicture"]:
        """A picture for each page of `file`."""
        count = _page_count(file)
        stack = Stack(file, count) if count > 1 else None
        self.files.append((file, stack, count))
        return self._pages(file, stack, count)

    def _pages(self, file: File, stack: "Stack | None", count: int) -> list["FilePicture"]:
        return [FilePicture(file, self, stack, page) for page in range(count)]

    @cached_property
    def levels(self) -> dict[str, Levels]:
        """By Pillow's mode: whole and floating-point numbers are seldom on the same scale."""
        ranges = {"I": (0.0, 0.0), "F": (0.0, 0.0)}
        for picture in (page for stored in self.files for page in self._pages(*stored)):
            checkpoint()
            # A damaged picture is reported when its own turn comes.
            with suppress(InputError), picture.opened() as image:
                if _has_no_range(image):
                    least, most = extremes(np.asarray(image))
                    low, high = ranges[image.mode]
                    ranges[image.mode] = min(low, least), max(high, most)
        return {mode: Levels.covering(*ends) for mode, ends in ranges.items()}


class Stack:
    """A file of many pages. It stays open until its last page, as finding a page anew is slow."""

    def __init__(self, file: File, count: int) -> None:
        self._file, self._count = file, count
        self._image: Image.Image | None = None
        self._resources, self._lock = ExitStack(), Lock()

    @contextmanager
    def at(self, page: int) -> Iterator[Image.Image]:
        with self._lock:
            try:
                if self._image is None:
                    self._image = Image.open(self._resources.enter_context(self._file.open()))
                self._image.seek(page)
                yield self._image
            finally:
                if page == self._count - 1:
                    self._image = None
                    self._resources.close()

    def __del__(self) -> None:
        self._resources.close()


@dataclass(slots=True, eq=False, repr=False)
class FilePicture:
    file: File
    among: PictureSet
    stack: Stack | None
    page: int
    digest: int = 0

    @contextmanager
    def opened(self, whole: bool = False) -> Iterator[Image.Image]:
        """The picture with only its header read. Any failure inside becomes an InputError.

        whole : the pixels will be read too
        """
        try:
            with self.stack.at(self.page) if self.stack else self.file.open() as opened:
                if isinstance(opened, Image.Image):
                    image = opened
                else:
                    image = Image.open(self._digested(opened) if whole else opened)
                if image.format == "EPS":  # decoding it would start Ghostscript
                    raise UnidentifiedImageError
                limits.check_picture(*image.size)
                yield image
        except InputError:
            raise
        except UnidentifiedImageError as error:
            raise InputError("damaged, or not in a format that can be read") from error
        except Image.DecompressionBombError as error:
            # Pillow refuses at twice its setting, which lies above our limit unless it is lowered.
            limit = min(limits.PICTURE_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or 0))
            raise InputError(f"over the limit of {limit / 1e6:g} megapixels; shrink it") from error
        except Exception as error:  # decoders fail with many kinds of error
            raise InputError(f"cannot be read: {reason_for(error)}") from error

    def _digested(self, stream: IO[bytes]) -> IO[bytes]:
        """Take the file's checksum. A small file is then decoded from memory, which is faster."""
        start = stream.read(SMALL_FILE)
        self.digest = crc32(start)
        if len(start) < SMALL_FILE:
            return BytesIO(start)
        for _ in range(DIGESTED_CHUNKS):
            if not (chunk := stream.read(SMALL_FILE)):
                break
            self.digest = crc32(chunk, self.digest)
        stream.seek(0)
        return stream

    def shape(self) -> Shape:
        with self.opened() as image:
            width, height = image.size
            return (width, height) if _orientation(image) in SIDEWAYS else (height, width)

    def read(self, box: Box | None, shape: Shape | None) -> NDArray[Any]:
        with self.opened(whole=True) as image:
            if shape and not box:
                image.draft(None, (max(shape) * DRAFT_MARGIN,) * 2)
            image.load()
            if self.stack:
                self.digest = crc32(image.tobytes())
            needs_levels = _has_no_range(image)
            if _orientation(image) != 1:
                image = ImageOps.exif_transpose(image)
            if not needs_levels:
                return _fitted(_plain(image), box, shape)
            values, mode = np.asarray(image), image.mode  # finding the levels turns a stack's page
        return _fitted(Image.fromarray(self.among.levels[mode].apply(values)), box, shape)


def _fitted(image: Image.Image, box: Box | None, shape: Shape | None) -> NDArray[Any]:
    return cut_image(image, box, shape) if shape else np.asarray(image)


def _orientation(image: Image.Image) -> int:
    # Pillow turns a TIFF upright by itself, and gives it no "exif".
    return image.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in image.info else 1


def _has_no_range(image: Image.Image) -> bool:
    # Pillow opens a deep PGM as 32-bit integers, but scaled to 16 bits.
    return image.mode == "F" or (image.mode == "I" and image.format != "PPM")


def _plain(image: Image.Image) -> Image.Image:
    """The picture in mode L, RGB, or F with values in 0..1."""
    if image.mode.startswith("I"):
        stored = np.asarray(image)
        grey = np.divide(stored, 65535, dtype=np.float32)
        if "transparency" in image.info:
            grey[stored == image.info["transparency"]] = 1
        return Image.fromarray(grey)
    if image.has_transparency_data:
        return _opaque(image.convert("RGBA"))
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _opaque(image: Image.Image) -> Image.Image:
    """On white, or on black if white would hide all of it."""
    for colour in ("white", "black"):
        ground = Image.new("RGB", image.size, colour)
        ground.paste(image, mask=image)
        if np.min(ground.getextrema()) < 255:
            break
    return ground


def _page_count(file: File) -> int:
    if file.suffix not in ("tif", "tiff"):
        return 1
    count = 1
    with suppress(Exception), file.open() as stream:
        # Pillow is slow to open a TIFF, so see first whether its first page points to another.
        start = stream.read(8)
        order = "<" if start.startswith(b"II") else ">"
        version, first_page = struct.unpack(order + "2xHI", start)
        if version == 42:
            stream.seek(first_page)
            (tags,) = struct.unpack(order + "H", stream.read(2))
            if stream.read(12 * tags + 4).endswith(bytes(4)):
                return 1
        stream.seek(0)
        image = Image.open(stream)
        while count <= limits.PICTURES:
            try:
                count += 1  # a damaged page counts, so that it is reported
                image.seek(count - 1)
            except EOFError:
                return count - 1
    return count


def is_picture(file: File) -> bool:
    """Whether the content is a picture, whatever the name says."""
    try:
        FilePicture(file, PictureSet(), None, 0).shape()
    except InputError:
        return False
    return True
