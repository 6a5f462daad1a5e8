"""Read DICOM files with pydicom, as a viewer shows them.

Headers hold patients' names and numbers. No value from a header goes into a message, and neither
does the text of pydicom's errors, which may quote one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from patchlens.core.arrays import Shape
from patchlens.core.data import limits
from patchlens.core.data.pictures.formats import StoredPicture
from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint

START = 132  # bytes: the preamble, and then "DICM"
WHITE = 65535
PATIENT_TAGS = ("PatientID", "PatientName", "StudyInstanceUID")  # the first with a value counts
PLACEHOLDERS = (b"", b"0", b"anon", b"anonymous", b"anonymized", b"anonymised", b"unknown", b"none")
GREY_TAGS = (
    *("ModalityLUTSequence", "RescaleSlope", "RescaleIntercept"),
    *("VOILUTSequence", "WindowCenter", "WindowWidth", "VOILUTFunction"),
)


def is_dicom(start: bytes, suffix: str) -> bool:
    """Old files have no preamble, and begin with a tag of group 2 or 8."""
    is_bare = suffix in ("", "dcm", "dicom") and start.startswith((b"\2\0", b"\x08\0"))
    return start[128:START] == b"DICM" or is_bare


class Dicom:
    """The frames of an open DICOM file. Only its header is read at first."""

    def __init__(self, stream: IO[bytes]) -> None:
        from pydicom import dcmread

        self._stream: Any = stream
        with _hiding_details():
            self._header = header = dcmread(self._stream, stop_before_pixels=True, force=True)
            self._shape = int(header.get("Rows") or 0), int(header.get("Columns") or 0)
            self._frames = max(int(header.get("NumberOfFrames") or 1), 1)
        if not all(self._shape):
            raise InputError("a DICOM file without a picture, such as a report or an index")

    def __len__(self) -> int:
        return self._frames

    def shape(self, index: int) -> Shape:
        limits.check_picture(*self._shape[::-1])
        return self._shape

    def patient(self) -> bytes:
        """A key that tells patients apart, or b"". It must never be shown or stored."""
        for tag in PATIENT_TAGS:
            # The raw bytes are used, because pydicom quotes an invalid value in a warning.
            element: Any = self._header.get_item(tag)
            value = bytes(element.value or b"").strip(b" \0^") if element else b""
            if value.lower() not in PLACEHOLDERS:
                return tag.encode() + value
        return b""

    def needs_shared_range(self) -> bool:
        """Whether it has no window, and its values are signed or rescaled, as in CT."""
        with _hiding_details():
            tags = self._grey_tags(0)
            return not (_has_window(tags) or self._bits_give_range(tags))

    def read(self, index: int, value_range: str, shares_range: bool) -> tuple[StoredPicture, int]:
        """A frame and its checksum.

        shares_range : without a window, grey values are left as numbers, such as Hounsfield units,
            to be scaled with the whole set
        """
        from pydicom.pixels.processing import apply_color_lut, apply_modality_lut

        self.shape(index)
        with _hiding_details():
            stored, header = self._frame(index), self._header
            checksum = crc32(stored.tobytes())
            if header.PhotometricInterpretation == "PALETTE COLOR":
                stored = apply_color_lut(stored, header)[..., :3]
                return StoredPicture(stored, is_rgb=True), checksum
            if stored.ndim == 3:
                return StoredPicture(stored, is_rgb=True, bits=header.BitsStored), checksum
            tags = self._grey_tags(index)
            values = apply_modality_lut(stored, tags)
            # One given range replaces the window of every file.
            if _has_window(tags) and value_range.count(",") != 1:
                values = _windowed(values, tags)
            elif not self._bits_give_range(tags) or (shares_range and header.BitsAllocated > 8):
                values = values.astype(np.float32)
            elif header.BitsStored == 8:
                values = stored.astype(np.uint8)
            else:
                values = _spanning(stored, header.BitsStored)
            is_inverted = header.PhotometricInterpretation == "MONOCHROME1"
        return StoredPicture(values, is_inverted=is_inverted), checksum

    def _bits_give_range(self, tags: Any) -> bool:
        rescale = tags.get("RescaleSlope", 1), tags.get("RescaleIntercept", 0)
        is_rescaled = rescale != (1, 0) or "ModalityLUTSequence" in tags
        is_unsigned = self._header.get("PixelRepresentation") == 0
        return is_unsigned and self._header.BitsAllocated <= 16 and not is_rescaled

    @cached_property
    def _whole(self) -> Any:
        from pydicom import dcmread, uid

        limits.check_unpacked(self._stream.seek(0, 2), "it")
        self._stream.seek(0)
        dataset = dcmread(self._stream, force=True)
        # A file without a preamble names no transfer syntax, and is little-endian.
        dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
        return dataset

    def _frame(self, index: int) -> NDArray[Any]:
        """(H, W) stored values, or (H, W, 3) in RGB."""
        from pydicom import uid
        from pydicom.encaps import get_frame
        from pydicom.pixels.utils import pixel_array

        dataset = self._whole
        syntax = dataset.file_meta.TransferSyntaxUID
        # pydicom needs further packages for these, which are usual in CT and X-ray archives.
        jpegs = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
        if dataset.SamplesPerPixel == 1 and syntax in (*jpegs, *uid.JPEGLSTransferSyntaxes):
            from imagecodecs import jpeg8_decode, jpegls_decode

            frame = get_frame(dataset.PixelData, index, number_of_frames=len(self))
            values = (jpeg8_decode if syntax in jpegs else jpegls_decode)(frame)
            unused = 8 * values.itemsize - dataset.BitsStored
            kind = "i" if dataset.PixelRepresentation else "u"
            # Shifting there and back extends the sign.
            return values.reshape(self._shape).view(f"{kind}{values.itemsize}") << unused >> unused
        try:
            return pixel_array(dataset, index=index)
        except RuntimeError:  # no decoder is installed, or each one failed
            name = syntax.name.partition(",")[0] if syntax.type else "a private compression"
            raise InputError(
                f"a DICOM file in {name}, which is not read or is damaged; "
                "decompress it, for example with gdcmconv --raw"
            ) from None

    def _grey_tags(self, index: int) -> Any:
        """A frame's rescale and window. An enhanced file has them in its functional groups."""
        from pydicom import Dataset

        header, tags = self._header, Dataset()
        groups = [
            *header.get("SharedFunctionalGroupsSequence", []),
            *header.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1],
        ]
        places = [header]
        for group in groups:
            places += group.get("PixelValueTransformationSequence", [])[:1]
            places += group.get("FrameVOILUTSequence", [])[:1]
        for place in places:
            for tag in GREY_TAGS:
                if tag in place and not place[tag].is_empty:
                    tags.add(place[tag])
        tags.set_original_encoding(*header.original_encoding)  # the byte order of lookup tables
        return tags


def _has_window(tags: Any) -> bool:
    has_width = np.ravel(tags.get("WindowWidth", 0))[0] > 0
    return "VOILUTSequence" in tags or ("WindowCenter" in tags and bool(has_width))


def _windowed(values: NDArray[Any], tags: Any) -> NDArray[Any]:
    """Rescaled values as uint16, through the first lookup table or window."""
    from pydicom.pixels.processing import apply_voi_lut

    if "VOILUTSequence" in tags:
        bits = tags.VOILUTSequence[0].LUTDescriptor[2]
        return _spanning(apply_voi_lut(np.rint(values).astype(np.int32), tags), bits)
    # pydicom maps the window to the range that the other tags imply, so these imply uint16.
    for tag in "ModalityLUTSequence", "RescaleSlope":
        tags.pop(tag, None)
    tags.PhotometricInterpretation, tags.PixelRepresentation, tags.BitsStored = "MONOCHROME2", 0, 16
    with np.errstate(over="ignore"):  # far outside a sigmoid window
        return _spanning(apply_voi_lut(values, tags), 16)


def _spanning(values: NDArray[Any], bits: int) -> NDArray[Any]:
    """Unsigned values of `bits` bits, stretched over all of uint16."""
    return np.rint(values * (WHITE / (2**bits - 1))).clip(0, WHITE).astype(np.uint16)


@contextmanager
def _hiding_details() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception:
        checkpoint()  # a listener that has cancelled raises again here
        raise InputError("a DICOM file that is damaged or incomplete; export it again") from None
