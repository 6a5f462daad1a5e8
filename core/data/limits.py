"""How large a source may be. Each limit is checked before the memory is taken."""

from collections.abc import Sequence

from patchlens.core.errors import InputError

PICTURE_PIXELS = 150_000_000
WORKING_SIDE = 1024
PICTURES = 500_000  # and files, in a folder or an archive
UNPACKED_BYTES = 32 * 10**9
MEMORY_BYTES = 8 * 10**9
TABLE_BYTES = 200 * 10**6  # and an annotation file
PIXEL_TABLE_BYTES = 10**9


class LimitError(InputError):
    """A file or a source is over a limit."""


def check_picture(width: float, height: float) -> None:
    if width * height > PICTURE_PIXELS:
        raise LimitError(
            f"{width:.0f}×{height:.0f} pixels is over the limit of "
            f"{PICTURE_PIXELS / 1e6:g} megapixels; shrink it"
        )


def check_samples(count: int) -> None:
    """A picture may have as many values as the largest one with colour and opacity."""
    if count > 4 * PICTURE_PIXELS:
        raise LimitError(
            f"its {count:,} values are over the limit of {4 * PICTURE_PIXELS:,}; shrink it"
        )


def check_count(count: int, source: str) -> None:
    if count > PICTURES:
        raise LimitError(
            f"{source} is over the limit of {PICTURES:,} files or pictures. Open a part of it."
        )


def check_stack(shape: Sequence[int], source: str) -> None:
    """Count an array's pictures from its header. In a matrix, a long row may be one picture."""
    if sum(side > 1 for side in shape) > 1:  # a vector holds none
        check_count(max(shape if len(shape) > 2 else shape[:-1]), source)


def check_bytes(size: int, limit: int, what: str, advice: str) -> None:
    if size > limit:
        raise LimitError(
            f"{what} would take {size / 1e9:.3g} GB, over the limit of {limit / 1e9:g} GB. {advice}"
        )


def check_unpacked(size: int, name: str) -> None:
    check_bytes(size, MEMORY_BYTES, f"Unpacked, {name}", "Save a part of it.")
