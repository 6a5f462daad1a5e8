"""Decode one picture by what its file holds, whatever the name says: upright and unscaled."""

import re
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from patchlens.core.arrays import Shape
from patchlens.core.data import limits
from patchlens.core.data.pictures.tiff import SIDEWAYS, StoredPicture, upright
from patchlens.core.errors import InputError

DRAFT_MARGIN = 2  # a JPEG is decoded at no less than this many times the working size
HEIF = re.compile(rb"....ftyp(he[iv][cxms]|m[is]f1(?!.{0,24}avif))", re.DOTALL)
CONVERT = "which is not read; convert it to PNG or TIFF"
FETCH = "not a picture; fetch the picture itself"
# What a file that Pillow does not know is, by its first bytes.
SIGNATURES = {
    rb"\Z": "an empty file",
    rb".{128}DICM": f"a DICOM file, {CONVERT}",
    rb".{344}n[+i]1\0": f"a NIfTI file, {CONVERT}",
    rb"\xff\x0a|\0\0\0\x0cJXL ": f"a JPEG XL file, {CONVERT}",
    rb"v/1\x01": f"an OpenEXR file, {CONVERT}",
    rb"#\?(RADIANCE|RGBE)": f"a Radiance HDR file, {CONVERT}",
    rb"P7\s": f"a PAM file, {CONVERT}",
    rb"PF\s": f"a colour PFM file, {CONVERT}",
    rb"II\xbc": f"a JPEG XR file, {CONVERT}",
    rb"%PDF": f"a PDF document, {CONVERT}",
    rb"%!PS|\xc5\xd0\xd3\xc6": f"a PostScript file, {CONVERT}",
    rb"\xff\xd8.*\xff[\xc1\xc3]\0[\x0b\x11][\x09-\x10]": f"a JPEG of over 8 bits, {CONVERT}",
    rb"....ftyp(avif|avis)": f"an AVIF file that is damaged or of a kind {CONVERT}",
    rb"....ftyp(?!he|m[is]f1)": "a video; save its frames as pictures",
    rb"(?i:\s*<(!doctype )?html)": f"a web page, {FETCH}",
    rb"\s*<.*<svg|\s*<svg": f"an SVG drawing, {CONVERT}",
    rb"version https://git-lfs": f"a Git LFS pointer, {FETCH} with git lfs pull",
    rb"PK\x03\x04|\x1f\x8b": "an archive; unpack it",
    rb"\x89PNG|\xff\xd8|GIF8|BM|RIFF|P[1-6]\s|....ftyp": "damaged; fetch a fresh copy",
}


def open_image(stream: IO[bytes]) -> Image.Image:
    """A picture with only its header read."""
    try:
        image: Image.Image = Image.open(stream)
        if image.format == "EPS":  # decoding it would start Ghostscript
            raise UnidentifiedImageError
    except UnidentifiedImageError:
        stream.seek(0)
        image = _open_other(stream, stream.read(1 << 16))
    except Image.DecompressionBombError as error:
        # Pillow refuses at twice its setting, which lies above our limit unless it is lowered.
        limit = min(limits.PICTURE_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or 0))
        raise InputError(f"over the limit of {limit / 1e6:g} megapixels; shrink it") from error
    limits.check_picture(*image.size)
    return image


def upright_shape(image: Image.Image) -> Shape:
    return image.size if _orientation(image) in SIDEWAYS else image.size[::-1]


def decode_image(image: Image.Image, least: Shape | None) -> Image.Image | StoredPicture:
    """An image of 8 bits, or else the samples.

    least : the size that it is wanted at, if that may be less than its own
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


def _open_other(stream: IO[bytes], start: bytes) -> Image.Image:
    if HEIF.match(start):
        # Not registered with Pillow, which would change what the host program opens.
        from pillow_heif.as_plugin import HeifImageFile

        stream.seek(0)
        return HeifImageFile(stream)
    known = (what for pattern, what in SIGNATURES.items() if re.match(pattern, start, re.DOTALL))
    raise InputError(next(known, "in no picture format that is read; save it as PNG or TIFF"))


def _orientation(image: Image.Image) -> int:
    # Pillow turns a TIFF upright by itself, and gives it no "exif".
    return image.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in image.info else 1


def _deep_colour(image: Any) -> StoredPicture | None:
    """The samples of a PNG or PPM that Pillow would cut from 16 bits to 8."""
    if image.format not in ("PNG", "PPM") or image.mode not in ("RGB", "RGBA"):
        return None
    decoder, _, offset, arguments = image.tile[0]
    if image.format == "PNG" and arguments.endswith(";16B"):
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
