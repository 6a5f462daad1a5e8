"""Pictures written as PNG files, in a folder per class."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patchlens.core.data.entries import Entry, reason_for
from patchlens.core.data.folders.tree import CLUTTER, split_name
from patchlens.core.data.vocabulary import folded
from patchlens.core.errors import InputError

NO_CLASS = "unlabelled"
LONGEST_NAME = 200  # bytes
FORBIDDEN = re.compile(r'[\x00-\x1f<>:"/\\|?*#]|[. ]$|^ ')  # on some system, or in a table
DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def png_names(entries: Sequence[Entry]) -> list[str]:
    """`<class>/<name>.png` for each entry. The names differ by more than letter case."""
    taken: Counter[str] = Counter()
    labels = dict.fromkeys(entry.label for entry in entries)
    folders = {label: _distinct(_safe(label or NO_CLASS), taken) for label in labels}
    stems = Counter((entry.label, _stem(entry.name)) for entry in entries)
    names = []
    for entry in entries:
        stem = _stem(entry.name)
        if stems[entry.label, stem] > 1:  # for example, the frames of each sequence start at 1
            inner = [part for part in entry.name.split("/")[:-1] if part not in (entry.label, "..")]
            stem = "_".join([*inner, stem])
        names.append(_distinct(f"{folders[entry.label]}/{_safe(stem)}", taken) + ".png")
    return names


def png_path(name: str, taken: Counter[str]) -> str:
    """A relative path like a picture's name, which is not among those `taken` and joins them."""
    folders = [_safe(part) for part in name.split("/")[:-1] if part not in ("", ".", "..")]
    return _distinct("/".join([*folders, _safe(_stem(name))]), taken) + ".png"


def save_png(pixels: NDArray[Any], path: Path) -> None:
    """Write a new file. A picture of more than 8 bits is written with 16."""
    from imagecodecs import png_encode  # Pillow cannot write colour of 16 bits

    if pixels.dtype != np.uint8:
        pixels = (pixels.clip(0, 1) * 65535 + 0.5).astype(np.uint16)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(png_encode(np.ascontiguousarray(pixels)))
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {reason_for(error)}. Choose another place."
        ) from error


def _distinct(start: str, taken: Counter[str]) -> str:
    name = start
    while taken[folded(name)]:
        taken[folded(start)] += 1
        name = f"{start}-{taken[folded(start)]}"
    taken[folded(name)] = 1
    return name


def _stem(name: str) -> str:
    _, stem, suffix = split_name(name)
    return "_".join([stem, *suffix.split("#")[1:]])


def _safe(name: str) -> str:
    name = FORBIDDEN.sub("_", name.encode()[:LONGEST_NAME].decode(errors="ignore"))
    return f"_{name}" if CLUTTER.match(name) or DEVICE.match(name) else name
