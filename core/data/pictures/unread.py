"""Name the formats that are not read, and say what to do with each."""

import re
from collections import defaultdict
from collections.abc import Iterable
from posixpath import splitext

from patchlens.core.data.folders.tree import File, split_name
from patchlens.core.errors import AmbiguousSourceError

START = 8192  # bytes at the start of a file that are enough to tell its format
FETCH = "not the file itself; fetch that"
UNKNOWN_FORMAT = "in no picture format that is read; save it as PNG or TIFF"

# What to do, and the formats for which that is the advice, with their suffixes.
ADVICE = {
    "convert it to PNG or TIFF": {
        "a JPEG XL file": "jxl",
        "a JPEG XR file": "jxr wdp",
        "an OpenEXR file": "exr",
        "a Radiance picture or the header of a volume": "hdr",
        "a PAM file": "pam",
        "a GIMP file": "xcf",
        "an SVG drawing": "svg",
        "a PDF document": "pdf",
        "a PostScript file": "ps eps",
        "a camera raw file": "cr2 cr3 crw nef nrw arw orf raf rw2 dng pef srw 3fr iiq x3f raw",
    },
    "export it as OME-TIFF, for example with Fiji": {
        "a Zeiss CZI or ZVI file": "czi zvi",
        "a Nikon ND2 file": "nd2",
        "a Leica LIF file": "lif lof",
        "an Olympus file": "oib oif oir vsi",
        "an Imaris file": "ims",
        "a MIRAX slide": "mrxs",
        "an electron microscope's file": "mrc dm3 dm4",
    },
    "save its slices as PNG or TIFF": {
        "a NIfTI file": "nii",
        "an NRRD or MetaImage volume": "nrrd nhdr mha mhd",
    },
    "save its frames as pictures": {"a video": "mp4 m4v mov avi mkv webm mpg mpeg wmv flv 3gp"},
    "unpack it first": {
        "a tar archive": "tar tgz",
        "a RAR archive": "rar",
        "a 7z archive": "7z",
        "a compressed file": "gz bz2 xz zst",
    },
    "unpack it, or open it by itself": {"a zip archive among other files": "zip"},
    "save it as CSV or xlsx": {"a spreadsheet in another format": "xls ods numbers"},
    "save its pictures as files and its labels as CSV": {
        "a Parquet table": "parquet",
        "an Arrow table": "arrow feather",
        "a TFRecord file": "tfrecord tfrecords tfrec",
        "an LMDB or Access database": "mdb",
    },
}
REASONS = {
    suffix: f"{name}, which is not read; {advice}"
    for advice, formats in ADVICE.items()
    for name, suffixes in formats.items()
    for suffix in suffixes.split()
}
# As Leica, Opera, MetaMorph and Fiji number channels, or the name of a common dye.
CHANNEL = re.compile(
    r"(?<![a-z])(ch(annel)?_?\d+|dapi|hoechst|e?gfp|rfp|fitc|tritc|mcherry|cy[357])(?![a-z]{3})"
    r"|_w\d(?=[a-z]|$).*|^c\d-",
    re.IGNORECASE,
)
PICKLES = ("pkl", "pickle", "p", "pt", "pth", "joblib")
REASONS |= dict.fromkeys(PICKLES, "a pickle, which is never loaded; save it with numpy.savez")


def reason_by_name(name: str) -> str:
    """Why a file with this name is not read, or "". For `a.nii.gz`, the inner suffix decides."""
    stem, suffix = splitext(name.lower())
    inner = splitext(stem)[1] if suffix in (".gz", ".bz2", ".xz", ".zst") else ""
    return REASONS.get(inner[1:]) or REASONS.get(suffix[1:], "")


def failed_download(start: bytes) -> str:
    """What a download left in place of the file that begins with `start`, or ""."""
    if not start:
        return "an empty file"
    if start.startswith(b"version https://git-lfs"):
        return f"a Git LFS pointer, {FETCH} with git lfs pull"
    if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return f"a web page, {FETCH} again"
    return ""


def reason_by_content(start: bytes) -> str:
    """Why a file that begins with `start`, and that no decoder accepts, is not read."""
    from filetype import guess_extension, is_image

    if reason := failed_download(start) or REASONS.get(guess_extension(start)):
        return reason
    if guess_extension(start) == "jpg":
        return "damaged, or a JPEG of over 8 bits; fetch a fresh copy, or convert it to PNG or TIFF"
    if is_image(start):
        return "damaged; fetch a fresh copy"
    return UNKNOWN_FORMAT


def refuse_channel_files(files: Iterable[File]) -> None:
    """Ask about TIFFs that are named as channels, which would count as independent examples."""
    by_picture = defaultdict(list)
    for file in files:
        folder, stem, suffix = split_name(file.name)
        if suffix.lower() in ("tif", "tiff"):
            by_picture[folder, CHANNEL.sub("/", stem)].append(file.name)
    several = [names for (_, stem), names in by_picture.items() if "/" in stem and len(names) > 1]
    if 2 * len(several) > len(by_picture):
        raise AmbiguousSourceError(
            f"{several[0][0]} and {several[0][1]} seem to be channels of one picture in several "
            "files, which are not joined. Merge them into one TIFF, or include only one channel.",
            "channels",
            {"separate": "each file as a picture"},
        )
