"""Read TIFF files by their own tags: which pages are pictures, and what their samples mean."""

from contextlib import suppress
from math import prod
from typing import IO, Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Shape
from patchlens.core.data import limits
from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MINISWHITE, RGB, PALETTE, CMYK, YCBCR, CIELAB = 0, 2, 3, 5, 6, 8  # photometric interpretations
PREMULTIPLIED, STRAIGHT = 1, 2  # kinds of extra sample that are opacity
OLD_JPEG = 6
PHOTOMETRIC, ORIENTATION, GDAL_NODATA = 262, 274, 42113
SIDEWAYS = (5, 6, 7, 8)  # orientations, as in EXIF


class StoredPicture(NamedTuple):
    """A picture as it is stored, but upright.

    values : (H, W) or (H, W, C), masked where the file declares that there is no data
    alpha : (H, W) in 0..1
    """

    values: NDArray[Any]
    alpha: NDArray[Any] | None = None
    is_rgb: bool = False  # the first three channels are red, green and blue


class _Planes(NamedTuple):
    """The pages that make one picture: one, or one for each channel."""

    pages: Any  # the file's pages, or those of one of its series
    indices: list[int]


class Tiff:
    """The pictures of an open TIFF file. Previews, pyramid levels and masks are none.

    is_stack : it may have more than one page
    joins_channels : pages that are marked as channels make one picture
    """

    def __init__(self, stream: IO[bytes], is_stack: bool, joins_channels: bool = True) -> None:
        import tifffile

        self._stream = stream
        stream.seek(0)
        # Without _multifile, OME metadata could have other files opened.
        self._file: Any = tifffile.TiffFile(stream, name="", _multifile=False)
        if not self._file.pages:
            raise ValueError("it is damaged, and no page is found")
        # A stack of ImageJ or tifffile may have a single header, with all its pages behind it.
        is_packed = self._file.is_imagej or "truncated" in self._file.pages.first.description
        self.is_stack = is_stack and (self._file.pages.is_multipage or is_packed)
        first = [_Planes(self._file.pages, [0])]
        self._pictures = self._find_pictures(joins_channels) if self.is_stack else first

    def __len__(self) -> int:
        return len(self._pictures)

    def shape(self, index: int) -> Shape:
        page = self._header(index)
        shape = page.imagelength, page.imagewidth
        return shape[::-1] if page.tags.valueof(ORIENTATION) in SIDEWAYS else shape

    def is_for_pillow(self, index: int) -> bool:
        """Whether its colours are in another space, such as CMYK, which Pillow converts."""
        page = self._header(index)
        return page.compression == OLD_JPEG or page.photometric in (CMYK, YCBCR, CIELAB)

    def page_number(self, index: int) -> int:
        pages, indices = self._pictures[index]
        return pages[indices[0]].index

    def read(self, index: int) -> tuple[StoredPicture, NDArray[Any]]:
        """The picture, and its stored samples for `digest`."""
        page, (pages, indices) = self._header(index), self._pictures[index]
        if page.photometric > PALETTE and page.samplesperpixel > 1:
            raise unsupported(f"the colour space {getattr(page.photometric, 'name', 'unknown')}")
        planes = [_plane(pages, each, page) for each in indices]
        stored = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)
        stored = upright(stored, page.tags.valueof(ORIENTATION))
        if len(planes) > 1:  # whose palettes only tint them on screen
            return StoredPicture(_masked(stored, page)), stored
        return _interpreted(stored, page), stored

    def digest(self, index: int, stored: NDArray[Any]) -> int:
        """A page's checksum, over its samples as Pillow lays them out: projects hold such."""
        page, kind = self._header(index), stored.dtype.str[1:]
        if page.photometric == RGB and kind == "u1":
            values, alpha, _ = _interpreted(stored, page)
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
        pages, indices = self._pictures[index]
        if not indices:
            raise InputError("damaged: the file ends before this page")
        page = pages.keyframe if pages is not self._file.pages else pages[indices[0]].keyframe
        limits.check_picture(page.imagewidth, page.imagelength)
        if not page.size:
            raise ValueError("it is damaged, and has no pixels")
        if page.dtype is None or page.dtype.kind == "c":
            raise unsupported("complex or unusual numbers")
        if page.imagedepth > 1:
            raise unsupported("a volume in one page")
        if page.compression not in (OLD_JPEG, 1) and not _can_decompress(page.compression):
            raise unsupported(f"the compression {getattr(page.compression, 'name', 'unknown')}")
        tile = page.tilewidth * page.tilelength * page.samplesperpixel
        limits.check_samples(max(page.size * len(indices), tile))
        return page

    def _find_pictures(self, joins_channels: bool) -> list[_Planes]:
        file = self._file
        with suppress(IndexError):  # this also ends a chain of pages that runs in a circle
            file.pages[limits.PICTURES]
            limits.check_count(limits.PICTURES + 1, "it")
        if file.is_imagej or file.is_ome or file.is_lsm or file.is_svs or file.is_shaped:
            series = []
            with suppress(ValueError, LookupError, RuntimeError):  # metadata that do not fit
                series = file.series[: 1 if file.is_svs else None]  # then come label and overview
            if any(each.kind != "generic" and _has_own_axes(each) for each in series):
                whole = filter(_is_main, series)
                return [one for each in whole for one in _split(each, joins_channels)]
        pages, main = file.pages, []
        for index in range(len(pages)):
            checkpoint()
            try:
                main += [index] if _is_main(pages[index]) else []
            except Exception:  # a damaged page counts, so that it is reported
                main.append(index)
        pictures = [_Planes(pages, [index]) for index in main or [0]]
        self._stream.seek(pages.next_page_offset)
        is_cut_short = any(self._stream.read(file.tiff.offsetsize))
        return pictures + [_Planes(pages, [])] * is_cut_short


def upright(values: NDArray[Any], orientation: Any) -> NDArray[Any]:
    """(H, W, ...) values turned as a TIFF or EXIF orientation says."""
    values = values.swapaxes(0, 1) if orientation in SIDEWAYS else values
    values = values[::-1] if orientation in (3, 4, 7, 8) else values
    return values[:, ::-1] if orientation in (2, 3, 6, 7) else values


def _can_decompress(compression: int) -> bool:
    from tifffile import TIFF

    return compression in TIFF.DECOMPRESSORS


def _is_main(part: Any) -> bool:
    return not (part.keyframe.is_reduced or part.keyframe.is_mask)


def _has_own_axes(series: Any) -> bool:
    """Whether a series says more than its pages do."""
    return "C" in series.axes or series.is_truncated or series.kind in ("svs", "lsm")


def _split(series: Any, joins_channels: bool) -> list[_Planes]:
    """A picture for each place along the axes of time, depth and the like, but not of channels."""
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


def _plane(pages: Any, index: int, header: Any) -> NDArray[Any]:
    """(H, W, samples) of one page."""
    if getattr(pages, "is_truncated", False):
        file, start = header.parent, header.dataoffsets[0] + index * header.nbytes
        file.filehandle.seek(start)
        values = file.filehandle.read_array(file.byteorder + header.dtype.char, header.size)
    elif (page := pages[index]) is None:
        raise InputError("an OME-TIFF file whose channels lie in other files; export it as one")
    else:
        values = page.asarray(maxworkers=1)
    planes, _, height, width, samples = header.shaped
    values = values.reshape(planes, height, width, samples)
    return values[0] if planes == 1 else np.moveaxis(values[..., 0], 0, 2)


def _interpreted(stored: NDArray[Any], page: Any) -> StoredPicture:
    bits, extra = page.bitspersample, page.extrasamples
    values, alpha = stored, None
    if isinstance(bits, tuple):  # such as 5, 6, 5, which come unpacked to 8
        bits = 8
    is_opacity = [kind in (PREMULTIPLIED, STRAIGHT) for kind in extra]
    if page.photometric == RGB and not extra and stored.shape[2] == 4:
        is_opacity = [True]  # as programs that predate the tag mean it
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
    # Without the tag, only a fax is meant as white on 0.
    if page.photometric == MINISWHITE and (PHOTOMETRIC in page.tags or bits == 1):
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
    if values.dtype.kind == "f":
        return 1 - values
    return values.dtype.type(2**bits - 1) - values if values.dtype.kind == "u" else ~values


def _full_range(values: NDArray[Any], bits: Any) -> NDArray[Any]:
    """Samples of under 8 bits as uint8."""
    if values.dtype.kind not in "bu" or not isinstance(bits, int) or bits >= 8:
        return values
    return (values.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8)


def unsupported(what: str) -> InputError:
    return InputError(f"a TIFF file with {what}, which is not read; save it as a plain TIFF")
