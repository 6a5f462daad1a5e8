"""Stacks of pictures: their check, and an array type that remembers where its rows came from."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patchlens.core.arrays import Floats, Ints, Shape
from patchlens.core.errors import InputError

# Pillow's modes whose pixel values are no grey levels or colours.
INDIRECT_MODES = {"P", "PA", "LA", "RGBA", "CMYK", "YCbCr", "HSV", "LAB"}


class ValueRange(NamedTuple):
    """The stored values that become 0 and 1.

    is_of_type : the number type sets them, as uint8 does. Otherwise the values themselves did.
    """

    black: float
    white: float
    is_of_type: bool = False


@dataclass(eq=False)
class Provenance:
    """What is known about a whole stack. Every selection of its rows shares it.

    options : the reading options that gave these pixels, with each guess resolved
    feature_maps : those computed so far, by extractor and mask
    """

    checksums: Ints
    value_range: ValueRange | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    feature_maps: dict[tuple[Hashable, bytes | None], Any] = field(default_factory=dict)

    def stored_shapes(self, rows: Ints) -> Floats | None:
        """(rows, 2): each picture's height and width in its source, if there is one."""
        return None

    def read(self, rows: Ints, shape: Shape) -> Floats | None:
        """These pictures from their source again, if there is one, at another size."""
        return None


class Pictures(np.ndarray[Any, np.dtype[np.floating[Any]]]):
    """An ordinary (N, H, W) or (N, H, W, 3) array, whose rows keep their provenance.

    That lets `fit(data.images[rows])` keep the set's scale, reach the originals' detail, and reuse
    feature maps across folds. Arithmetic, slicing within a picture and pickling give plain arrays.
    """

    provenance: Provenance | None = None
    rows: Ints  # of the whole stack; without an axis in a single picture

    @classmethod
    def of(
        cls, values: Floats, provenance: Provenance | None = None, rows: Ints | None = None
    ) -> Self:
        """`values` as a whole stack, or as these `rows` of one, without a copy."""
        provenance = provenance or Provenance(checksums(values))
        return _derived(values, provenance, np.arange(len(values)) if rows is None else rows, cls)

    def __getitem__(self, index: Any) -> Any:
        picked = self.view(np.ndarray)[index]
        if isinstance(index, tuple) and len(index) == 2 and index[1] is ...:
            index = index[0]  # as scikit-learn picks rows
        if self.provenance is None or isinstance(index, tuple) or np.ndim(index) > 1:
            return picked
        is_stack = np.ndim(self.rows) == 1
        # A stack gives rows, and a single picture becomes a stack again by `[None]`.
        keeps_rows = is_stack == (index is not None)
        return _derived(picked, self.provenance, self.rows[index]) if keeps_rows else picked

    def copy(self, order: Any = "C") -> Any:
        values = self.view(np.ndarray).copy(order)
        return _derived(values, self.provenance, self.rows) if self.provenance else values

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.view(np.ndarray).__reduce_ex__(protocol)


def _derived(values: Floats, provenance: Provenance, rows: Ints, kind: Any = Pictures) -> Any:
    pictures = values.view(kind)
    pictures.provenance, pictures.rows = provenance, rows
    return pictures


def checksums(stack: NDArray[Any]) -> Ints:
    """(N,): of each picture's values."""
    return np.array([crc32(each.data) for each in np.ascontiguousarray(stack)], np.uint32)


def provenance_of(stack: NDArray[Any]) -> Provenance | None:
    return stack.provenance if isinstance(stack, Pictures) else None


def unchanged(stack: NDArray[Any]) -> tuple[Provenance, Ints] | None:
    """A stack's provenance and rows, unless it has none or its pixels were written to since."""
    if not isinstance(stack, Pictures) or stack.provenance is None or np.ndim(stack.rows) != 1:
        return None
    is_intact = np.array_equal(checksums(stack), stack.provenance.checksums[stack.rows])
    return (stack.provenance, stack.rows) if is_intact else None


def with_provenance(stack: Floats) -> Floats:
    """The stack, with a provenance of its own if it has none, so that folds share feature maps."""
    return stack if unchanged(stack) else Pictures.of(np.asarray(stack))


def as_own_source(stack: Floats) -> Floats:
    """The stack as pictures whose source has no more detail, so that any estimator takes them."""
    values = np.asarray(stack)
    return Pictures.of(values, _OwnSource(checksums(values), shape=values.shape[1:3]))


@dataclass(eq=False)
class _OwnSource(Provenance):
    shape: tuple[int, ...] = ()

    def stored_shapes(self, rows: Ints) -> Floats:
        return np.full((len(rows), 2), self.shape, float)


def as_stack(images: ArrayLike) -> NDArray[Any]:
    """`images` as numbers of shape (N, H, W) or (N, H, W, 3), without a copy."""
    expected = "Give pictures of one size, as numbers of shape (N, H, W) or (N, H, W, 3)."
    if is_pillow(images):
        images = _as_colours([images])
    elif isinstance(images, list | tuple):
        images = _as_colours(images)
    try:
        stack = images if isinstance(images, Pictures) else np.asarray(images)
    except ValueError as error:
        raise InputError(f"The pictures differ in size. {expected}") from error
    if stack.ndim == 4 and stack.shape[3] == 1:
        stack = stack[..., 0]
    is_stack = stack.ndim == 3 or (stack.ndim == 4 and stack.shape[3] == 3)
    if not is_stack or stack.dtype.kind not in "buif" or 0 in stack.shape[1:]:
        raise InputError(f"The pictures are {stack.dtype} of shape {stack.shape}. {expected}")
    return stack


def stack_of_one(image: ArrayLike) -> NDArray[Any]:
    """(1, H, W) or (1, H, W, 3)."""
    return as_stack(image[None] if isinstance(image, np.ndarray) else _as_colours([image]))


def is_pillow(image: object) -> bool:
    return hasattr(image, "getexif")


def _as_colours(images: Any) -> Any:
    """A list in which Pillow's images are upright, and hold colours and not palette indices."""
    if any(map(is_pillow, images)):
        from PIL.ImageOps import exif_transpose

        images = [exif_transpose(each) if is_pillow(each) else each for each in images]
    if not any(getattr(each, "mode", "") in INDIRECT_MODES for each in images):
        return images
    if any(getattr(each, "has_transparency_data", True) for each in images):
        raise InputError(
            "These Pillow images have transparency, or lie among arrays. Convert them to mode L or "
            "RGB, or read their files with load_dataset."
        )
    return [each.convert("RGB") for each in images]


def as_pictures(images: ArrayLike) -> Floats:
    """Finite floating-point pictures: uint8 and uint16 scaled to 0..1, other types as given."""
    stack = as_stack(images)
    if stack.dtype.kind == "u" and stack.dtype.itemsize <= 2:
        return np.divide(stack, np.iinfo(stack.dtype).max, dtype=np.float32)
    pictures = stack if stack.dtype in (np.float32, np.float64) else stack.astype(np.float64)
    if pictures.size and not np.isfinite([pictures.min(), pictures.max()]).all():
        raise InputError("A picture holds NaN or infinity. Repair it or leave it out.")
    return pictures
