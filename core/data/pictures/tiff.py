"""Read TIFF files with tifffile: which pages are pictures, and what their samples mean."""

import re
from contextlib import suppress
from math import prod
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from patchlens.core.arrays import Shape
from patchlens.core.data import limits
from patchlens.core.data.options import Reading
from patchlens.core.data.pictures.formats import SIDEWAYS, StoredPicture, decode_image, upright
from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MINISWHITE, RGB, PALETTE, CMYK, YCBCR, CIELAB = 0, 2, 3, 5, 6, 8  # photometric interpretations
PREMULTIPLIED, STRAIGHT = 1, 2  # kinds of extra sample that are opacity
OLD_JPEG = 6
MOST_COMPARED_PAGES = 1000
PHOTOMETRIC, ORIENTATION, GDAL_NODATA = 262, 274, 42113
# What tifffile and Bio-Formats call the series that a slide scanner adds to its scan.
ASSOCIATED_IMAGE = re.compile(
    r"(.* - )?(slide )?(label|macro|thumbnail|overview|preview|map)([ _]?image)?", re.IGNORECASE
)
CUT_SHORT = "damaged: the file ends before this page"
CHANNELS_ELSEWHERE = (
    "part of an OME-TIFF whose channels lie in several files; export it as one file, "
    "or set channels to separate"
)


class _Planes(NamedTuple):
    """The pages that make one picture: one, or one for each channel."""

    pages: Any  # the file's pages, or one of its series
    indices: list[int]
    problem: str = ""  # why the picture cannot be read


class Tiff:
    """The pictures of an open TIFF file, without previews, pyramid levels, labels and masks."""

    def __init__(self, stream: IO[bytes], name: str, reading: Reading) -> None:
        import tifffile

        self._stream, self._reading = stream, reading
        # Without _multifile=False, OME metadata could make tifffile open any other file.
        file: Any = tifffile.TiffFile(stream, name=name, _multifile=False)
        if not file.pages:
            raise ValueError("it is damaged, and no page is found")
        self._file, first = file, file.pages.first
        self._ome = _ome_attributes(first)
        # A stack of ImageJ or tifffile may have a single header, with all its pages behind it.
        is_packed = first.is_imagej or "truncated" in first.description
        self.is_stack: bool = file.pages.is_multipage or is_packed or first.is_ome
        self.first_bytes: int = first.nbytes  # of the first page, unpacked
        self.has_extras = False  # whether pyramid levels or associated images were left out
        self._pictures = self._find_pictures() if self.is_stack else [_Planes(file.pages, [0])]

    def __len__(self) -> int:
        return len(self._pictures)

    def shape(self, index: int) -> Shape:
        page = self._header(index)
        shape = page.imagelength, page.imagewidth
        return shape[::-1] if page.tags.valueof(ORIENTATION) in SIDEWAYS else shape

    def read(self, index: int) -> tuple[Image.Image | StoredPicture, int]:
        """The picture, and its checksum if it is one of several."""
        page, (pages, indices, _) = self._header(index), self._pictures[index]
        if page.compression == OLD_JPEG or page.photometric in (CMYK, YCBCR, CIELAB):
            return self._read_with_pillow(pages[indices[0]].index)
        if page.photometric > PALETTE and page.samplesperpixel > 1:
            raise _unsupported(f"the colour space {getattr(page.photometric, 'name', 'unknown')}")
        if pages is self._file.pages:
            planes = [_channels_last(page.asarray(maxworkers=1), page)]
        else:
            planes = [_plane(pages, each, page) for each in indices]
        stored = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)
        stored = upright(stored, page.tags.valueof(ORIENTATION))
        # The palette of a channel only tints it on screen.
        is_joined = len(planes) > 1
        picture = StoredPicture(_masked(stored, page)) if is_joined else _interpreted(stored, page)
        # Programs often mark a fourth channel as opacity, so it can still be chosen by its number.
        is_numbered = self._reading.channels[0].isdigit()
        if is_numbered and picture.alpha is not None and stored.shape[2] > 3:
            picture = StoredPicture(stored)
        if stored.dtype.str[1:] == "u2":
            bits = min(page.bitspersample, int(self._ome.get("SignificantBits", 0)) or 16)
            picture = picture._replace(bits=bits)
        return picture, self._checksum(page, stored) if len(self) > 1 else 0

    def _read_with_pillow(self, number: int) -> tuple[Image.Image | StoredPicture, int]:
        """tifffile does not convert colour spaces such as CMYK to RGB."""
        try:
            image = Image.open(self._stream)
            image.seek(number)
        except (OSError, SyntaxError) as error:
            raise _unsupported("an unusual colour space") from error
        return decode_image(image, None), crc32(image.tobytes())

    def _checksum(self, page: Any, stored: NDArray[Any]) -> int:
        """Taken over the samples as Pillow lays them out, as stored projects hold that checksum."""
        kind = stored.dtype.str[1:]
        if page.photometric == RGB and kind == "u1":
            values, alpha = _interpreted(stored, page)[:2]
            opacity = [] if alpha is None else [(alpha * 255).round().astype(np.uint8)]
            stored = np.dstack([values[..., :3], *opacity])
        if page.photometric == MINISWHITE and kind in ("b1", "u1"):
            stored = _inverted(stored, page.bitspersample)
        if kind == "b1" and page.photometric != PALETTE:
            stored = np.packbits(stored, axis=1)
        elif kind == "u1" and page.photometric != PALETTE:
            stored = _full_range(stored, page.bitspersample)
        elif kind == "u2":
            grey = stored.astype(self._file.byteorder + kind)
            stored = (stored >> 8).astype("u1") if page.photometric == RGB else grey
        elif kind == "i2":
            stored = stored.astype("i4")
        return crc32(stored.tobytes())

    def _header(self, index: int) -> Any:
        """The page whose tags describe a picture, checked against the limits."""
        from tifffile import TIFF

        pages, indices, problem = self._pictures[index]
        if problem:
            raise InputError(problem)
        page = pages.get(indices[0]) if pages is self._file.pages else pages.keyframe
        limits.check_picture(page.imagewidth, page.imagelength)
        if not page.size:
            raise ValueError("it is damaged, and has no pixels")
        if page.dtype is None or page.dtype.kind == "c":
            raise _unsupported("complex or unusual numbers")
        if page.imagedepth > 1:
            raise _unsupported("a volume in one page")
        if page.compression != OLD_JPEG and page.compression not in TIFF.DECOMPRESSORS:
            raise _unsupported(f"the compression {getattr(page.compression, 'name', 'unknown')}")
        tile = page.tilewidth * page.tilelength * page.samplesperpixel
        limits.check_samples(max(page.size * len(indices), tile))
        return page

    def _find_pictures(self) -> list[_Planes]:
        file, joins_channels = self._file, self._reading.channels != "separate"
        with suppress(IndexError):  # this also ends a chain of pages that runs in a circle
            file.pages[limits.PICTURES]
            limits.check_count(limits.PICTURES + 1, "it")
        series = []
        # Without metadata, tifffile compares all pairs of pages, which takes minutes for many.
        if len(file.pages) <= MOST_COMPARED_PAGES or file.pages.first.description or file.is_lsm:
            with suppress(Exception):  # if the metadata do not fit, each page is a picture
                series = [each for each in file.series if _is_main(each)]
        extras = [] if self._reading.extras == "keep" else _extras(series)
        self.has_extras = any(map(_is_main, extras))
        series = [each for each in series if not any(each is extra for extra in extras)]
        has_channels = any("C" in each.axes for each in series)
        if joins_channels and not has_channels and self._needs_other_files():
            return [_Planes(file.pages, [], CHANNELS_ELSEWHERE)]
        if (joins_channels and has_channels) or any(each.is_truncated for each in series):
            return [picture for each in series for picture in _split(each, joins_channels)]
        return self._single_pages({page.offset for each in extras for page in each if page})

    def _needs_other_files(self) -> bool:
        """Whether OME metadata name more channels than a page has, or are in another file."""
        channels = int(self._ome.get("SizeC", 1))
        return "MetadataFile" in self._ome or channels > self._file.pages.first.samplesperpixel

    def _single_pages(self, left_out: set[int]) -> list[_Planes]:
        """A picture for each page in the file's order, which series do not keep.

        left_out : the offsets of pages that are no pictures
        """
        pages, pictures = self._file.pages, []
        for index in range(len(pages)):
            checkpoint()
            with suppress(Exception):  # a damaged page is kept, so that it is reported
                page = pages.get(index)
                if page.offset in left_out or not _is_main(page):
                    continue
            pictures.append(_Planes(pages, [index]))
        pictures = pictures or [_Planes(pages, [0])]
        # tifffile only logs that the last page points to a page that is missing.
        self._stream.seek(pages.next_page_offset)
        if any(self._stream.read(self._file.tiff.offsetsize)):
            pictures.append(_Planes(pages, [], CUT_SHORT))
        return pictures


def _ome_attributes(page: Any) -> dict[str, str]:
    """What OME metadata say about the first image, or about the file that holds them."""
    if page.is_ome:
        with suppress(ElementTree.ParseError):
            root = ElementTree.fromstring(page.description)
            for element in root.findall(".//{*}Pixels") + root.findall("{*}BinaryOnly"):
                return element.attrib
    return {}


def _is_main(page_or_series: Any) -> bool:
    return not (page_or_series.keyframe.is_reduced or page_or_series.keyframe.is_mask)


def _extras(series: list[Any]) -> list[Any]:
    """The lower levels of pyramids, and the label and overview images that come with a scan."""
    levels = [level for each in series for level in each.levels[1:]]
    associated = [each for each in series if ASSOCIATED_IMAGE.fullmatch(each.name)]
    return levels + associated if len(associated) < len(series) else levels


def _split(series: Any, joins_channels: bool) -> list[_Planes]:
    """A picture for each time, depth and so on. The pages of its channels stay together."""
    count = series.size // series.keyframe.size
    axes = next(end for end in range(series.ndim + 1) if prod(series.shape[:end]) >= count)
    is_grey = series.keyframe.photometric != RGB
    channel = series.axes.find("C", 0, axes) if is_grey and joins_channels else -1
    channels = series.shape[channel] if channel >= 0 else 1
    limits.check_count(max(count // channels, channels), "it")
    limits.check_bytes(series.nbytes, limits.UNPACKED_BYTES, "Unpacked, it", "Save a part of it")
    numbers = np.arange(count).reshape(series.shape[:axes])
    numbers = np.moveaxis(numbers, channel, -1) if channel >= 0 else numbers
    return [_Planes(series, row) for row in numbers.reshape(-1, channels).tolist()]


def _plane(series: Any, index: int, header: Any) -> NDArray[Any]:
    """(H, W, samples) of one page of a series."""
    if series.is_truncated:  # tifffile would read the whole stack for one of its pages
        file = header.parent
        file.filehandle.seek(header.dataoffsets[0] + index * header.nbytes)
        values = file.filehandle.read_array(file.byteorder + header.dtype.char, header.size)
    elif (page := series[index]) is None:
        raise InputError(CHANNELS_ELSEWHERE)
    else:
        values = page.asarray(maxworkers=1)
    return _channels_last(values, header)


def _channels_last(values: NDArray[Any], header: Any) -> NDArray[Any]:
    planes, _, height, width, samples = header.shaped
    values = values.reshape(planes, height, width, samples)
    return values[0] if planes == 1 else np.moveaxis(values[..., 0], 0, 2)


def _interpreted(stored: NDArray[Any], page: Any) -> StoredPicture:
    bits, extra = page.bitspersample, page.extrasamples
    values, alpha = stored, None
    if isinstance(bits, tuple):  # tifffile unpacks samples of 5, 6 and 5 bits to 8 bits
        bits = 8
    is_opacity = [kind in (PREMULTIPLIED, STRAIGHT) for kind in extra]
    if page.photometric == RGB and not extra and stored.shape[2] == 4:
        is_opacity = [True]  # programs older than the ExtraSamples tag mean opacity
    if any(is_opacity) and len(is_opacity) < stored.shape[2]:
        index = stored.shape[2] - len(is_opacity) + is_opacity.index(True)
        values, alpha = np.delete(stored, index, axis=2), stored[..., index].astype(np.float32)
        alpha = np.nan_to_num(alpha / (1 if stored.dtype.kind == "f" else 2**bits - 1)).clip(0, 1)
        if PREMULTIPLIED in extra:
            straight = values / np.maximum(alpha, 1e-6)[..., None]
            values = straight if stored.dtype.kind == "f" else straight.clip(0, 2**bits - 1)
            values = values.astype(stored.dtype)
    if page.photometric == PALETTE:
        # Palettes have 16 bits by the standard, but 8 in some programs.
        palette = page.colormap >> (8 if page.colormap.max() > 255 else 0)
        return StoredPicture(palette.T.astype(np.uint8)[values[..., 0].astype(int)], alpha, True)
    values = _masked(values, page)
    # Without the tag, tifffile assumes that 0 is white. That is true only of a fax.
    if page.photometric == MINISWHITE and (PHOTOMETRIC in page.tags or bits == 1):
        if values.dtype.kind not in "bu" or bits > 8:  # the range is not known yet
            return StoredPicture(values, alpha, is_inverted=True)
        values = _inverted(values, bits)
    return StoredPicture(_full_range(values, bits), alpha, page.photometric == RGB)


def _masked(values: NDArray[Any], page: Any) -> NDArray[Any]:
    if values.dtype.itemsize == 1 or (text := page.tags.valueof(GDAL_NODATA)) is None:
        return values
    with suppress(ValueError), np.errstate(over="ignore"):
        nodata = float(str(text).replace(",", "."))
        if values.dtype.kind != "f":
            return np.ma.masked_array(values, values == nodata)
        # Programs write the lowest float32 with as few as six digits.
        return np.ma.masked_array(values, np.isclose(values, nodata, 1e-5, 0, equal_nan=True))
    return values


def _inverted(values: NDArray[Any], bits: int) -> NDArray[Any]:
    return values.dtype.type(2**bits - 1) - values if values.dtype.kind == "u" else ~values


def _full_range(values: NDArray[Any], bits: Any) -> NDArray[Any]:
    """Samples of under 8 bits as uint8."""
    if values.dtype.kind not in "bu" or not isinstance(bits, int) or bits >= 8:
        return values
    return (values.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8)


def _unsupported(what: str) -> InputError:
    return InputError(f"a TIFF file with {what}, which is not read; save it as a plain TIFF")
