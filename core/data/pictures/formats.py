"""Decode one picture by what its file holds, whatever the name says: upright and unscaled."""

from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from patchlens.core.arrays import Shape
from patchlens.core.data import limits
from patchlens.core.data.pictures import unread
from patchlens.core.errors import InputError

DRAFT_MARGIN = 2  # a JPEG is decoded at no less than this many times the working size
# The TIFF and EXIF orientations that swap height and width, and those that then mirror the picture.
SIDEWAYS, TOP_TO_BOTTOM, LEFT_TO_RIGHT = (5, 6, 7, 8), (3, 4, 7, 8), (2, 3, 6, 7)


class StoredPicture(NamedTuple):
    """A picture as it is stored, but upright.

    values : (H, W) or (H, W, C), masked where the file declares that there is no data
    alpha : (H, W) in 0..1
    """

    values: NDArray[Any]
    alpha: NDArray[Any] | None = None
    is_rgb: bool = False  # the first three channels are red, green and blue
    bits: int = 16  # how many bits of a uint16 sample the file declares to be in use
    is_inverted: bool = False  # the low end of the range is white


def upright(values: NDArray[Any], orientation: Any) -> NDArray[Any]:
    """(H, W, ...) values turned as a TIFF or EXIF orientation says."""
    values = values.swapaxes(0, 1) if orientation in SIDEWAYS else values
    values = values[::-1] if orientation in TOP_TO_BOTTOM else values
    return values[:, ::-1] if orientation in LEFT_TO_RIGHT else values


def open_image(stream: IO[bytes]) -> Image.Image:
    """A picture with only its header read."""
    try:
        image: Image.Image = Image.open(stream)
        if image.format == "EPS":  # decoding it would start Ghostscript
            raise UnidentifiedImageError
    except UnidentifiedImageError:
        image = _open_heif(stream)
    except Image.DecompressionBombError as error:
        # Pillow refuses at twice its setting, which lies above our limit unless it is lowered.
        limit = min(limits.PICTURE_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or 0))
        raise InputError(f"over the limit of {limit / 1e6:g} megapixels; shrink it") from error
    limits.check_picture(*image.size)
    return image


def upright_shape(image: Image.Image) -> Shape:
    return image.size if _orientation(image) in SIDEWAYS else image.size[::-1]


def decode_image(image: Image.Image, least: Shape | None) -> Image.Image | StoredPicture:
    """A Pillow image if the picture has 8 bits per sample, and else its stored samples.

    least : the working size, if a large JPEG may be decoded at a reduced size
    """
    if samples := _deep_colour(image):
        return samples
    if least:
        image.draft(None, (max(least) * DRAFT_MARGIN,) * 2)
    image.load()
    # Pillow opens a deep PGM as 32-bit integers, but scaled to 16 bits.
    dtype = np.uint16 if image.format == "PPM" and image.mode == "I" else None
    if _orientation(image) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode[0] not in "IF":
        return image
    values = np.asarray(image, dtype)
    key = image.info.get("transparency")
    return StoredPicture(values, None if key is None else (values != key).astype(np.float32))


def opaque(image: Image.Image) -> Image.Image:
    """In mode L or RGB: on white where it is transparent, or on black if white would hide it."""
    if not image.has_transparency_data:
        is_plain = image.mode in ("L", "RGB")
        return image if is_plain else image.convert("L" if image.mode == "1" else "RGB")
    image = image.convert("RGBA")
    for colour in ("white", "black"):
        ground = Image.new("RGB", image.size, colour)
        ground.paste(image, mask=image)
        if np.min(ground.getextrema()) < 255:
            break
    return ground


def _open_heif(stream: IO[bytes]) -> Image.Image:
    # The plugin is not registered with Pillow, as that would change what the host program opens.
    from pillow_heif import HeifImageFile, is_supported

    stream.seek(0)
    start = stream.read(unread.START)
    if not is_supported(start):
        raise InputError(unread.reason_by_content(start))
    stream.seek(0)
    return HeifImageFile(stream)


def _orientation(image: Image.Image) -> int:
    # Pillow turns a TIFF upright by itself, and gives it no "exif".
    return image.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in image.info else 1


def _deep_colour(image: Any) -> StoredPicture | None:
    """The samples of a PNG or PPM that Pillow would cut from 16 bits to 8."""
    if image.format not in ("PNG", "PPM") or image.mode not in ("RGB", "RGBA"):
        return None
    decoder, _, offset, arguments = image.tile[0]
    # Pillow gives the raw mode alone, or in a tuple for an interlaced file.
    if image.format == "PNG" and ";16B" in str(arguments):
        from imagecodecs import png_decode

        image.fp.seek(0)
        values = png_decode(image.fp.read())
    elif decoder == "ppm" and (white := arguments[-1]) > 255:
        image.fp.seek(offset)
        stored = np.frombuffer(image.fp.read(6 * image.width * image.height), ">u2")
        values = (stored.clip(0, white) * (65535 / white)).round().astype(np.uint16)
        values = values.reshape(image.height, image.width, 3)
    else:
        return None
    values = upright(values, _orientation(image))
    if values.shape[2] == 3:
        return StoredPicture(values, is_rgb=True)
    return StoredPicture(
        values[..., :-1], np.divide(values[..., -1], 65535, dtype=np.float32), True
    )
