"""Ask before reading TIFF files whose names say that each holds one channel of a picture."""

import re
from collections import defaultdict
from collections.abc import Iterable

from patchlens.core.data.folders.tree import File, split_name
from patchlens.core.errors import AmbiguousSourceError

# As Leica, Opera, MetaMorph and Fiji number channels, or the name of a common dye.
CHANNEL = re.compile(
    r"(?<![a-z])(ch(annel)?_?\d+|dapi|hoechst|e?gfp|rfp|fitc|tritc|mcherry|cy[357])(?![a-z]{3})"
    r"|_w\d(?=[a-z]|$).*|^c\d-",
    re.IGNORECASE,
)


def refuse_channel_files(files: Iterable[File]) -> None:
    """Read one by one, the channels of a specimen would count as independent examples."""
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
