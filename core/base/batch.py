"""Pictures as one explicit value: their pixels, their scale and the way to their originals."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patchlens.core.arrays import Bools, Floats, Shape
from patchlens.core.base.pictures import (
    ValueRange,
    as_pictures,
    as_stack,
    range_of_type,
    stack_of_one,
)
from patchlens.core.errors import InputError


class Original(ABC):
    """A picture in its source. Each method raises InputError if it has changed or is gone."""

    @property
    @abstractmethod
    def size(self) -> tuple[float, float]:
        """Its height and width, or those of the box that was cut from it."""

    @abstractmethod
    def read(self, shape: Shape) -> Floats:
        """(H, W) or (H, W, 3)."""

    @abstractmethod
    def check(self) -> None:
        """Make sure, cheaply, that what was read from it earlier still holds."""

    @property
    def has_true_mask(self) -> bool:
        return False

    def true_mask(self, shape: Shape | None) -> Bools | None:
        """Where the source marks something in it. See `Dataset.true_mask`."""
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """Pictures of one size. Selecting rows gives a batch, and a single index gives a batch of one.

    pixels : (N, H, W) or (N, H, W, 3), finite
    value_range : the stored values that became 0 and 1; None where values are used as given
    originals : (N,) an `Original` for each row, if the pictures were read from a source
    reading : the reading options that gave these pixels, with each guess resolved
    features : (N, ...) arrays that `Extractor.prepared` has made, by extractor and mask
    originals_range : the range that the originals are read with, if the pixels were rescaled since
    has_full_detail : the pixels may stand in for originals that the batch does not have
    """

    pixels: Floats
    value_range: ValueRange | None = None
    originals: NDArray[np.object_] | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    features: Mapping[Hashable, NDArray[Any]] = field(default_factory=dict)
    originals_range: ValueRange | None = None
    has_full_detail: bool = False

    @classmethod
    def of(cls, images: "Images") -> "Batch":
        """A Dataset's batch, or exactly the pixels of an array, scaled if its type has a range."""
        stack = unscaled(images)
        if isinstance(stack, Batch):
            return stack
        return cls(as_pictures(stack), range_of_type(stack.dtype))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def __len__(self) -> int:
        return len(self.pixels)

    def __repr__(self) -> str:
        return f"<Batch {self.shape}{'' if self.originals is None else ' with originals'}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.pixels, dtype, copy=copy)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple):
            rows, _ = rows  # scikit-learn selects with [rows, ...]
        if isinstance(rows, int | np.integer):
            rows = [rows]
        return replace(
            self,
            pixels=self.pixels[rows],
            originals=None if self.originals is None else self.originals[rows],
            features={key: values[rows] for key, values in self.features.items()},
        )

    def followed_by(self, other: "Batch") -> Self:
        """These rows and then those of a batch that was made from this one."""
        originals = self.originals
        if originals is not None and other.originals is not None:
            originals = np.concatenate([originals, other.originals])
        features = {
            key: np.concatenate([self.features[key], other.features[key]])
            for key in self.features.keys() & other.features.keys()
        }
        pixels = np.concatenate([self.pixels, other.pixels])
        return replace(self, pixels=pixels, originals=originals, features=features)

    def with_pixels(self, pixels: Floats) -> "Batch":
        """Other pixels on the same scale, such as noisy or smaller ones. They have no originals."""
        return Batch(pixels, self.value_range, reading=self.reading)

    def original_size(self, row: int) -> tuple[float, float]:
        """The height and width of a row's original, or without one the working size."""
        if self.originals is None:
            return self.shape[1], self.shape[2]
        original: Original = self.originals[row]
        return original.size

    def original(self, row: int, shape: Shape | None = None) -> Floats:
        """A row's original on this batch's scale, resized to `shape` or else in full detail.

        A batch without originals gives the row's pixels as they are.
        """
        if self.originals is None:
            return self.pixels[row]
        height, width = self.original_size(row)
        picture: Floats = self.originals[row].read(shape or (round(height) or 1, round(width) or 1))
        if picture.ndim < self.pixels.ndim - 1:  # a grey file in a colour set
            picture = picture[..., None].repeat(3, axis=2)
        if self.originals_range:
            return rescaled(picture, self.originals_range, self.value_range)
        return picture

    def most_detailed(self, row: int, largest: Shape) -> Floats:
        """A row's original at no more than `largest`, or its pixels if those show as much."""
        shape = self._detailed_shape(row, largest)
        return self.original(row, shape) if shape else self.pixels[row]

    def has_more_detail(self, largest: Shape) -> bool:
        """Whether `most_detailed` reads the original of any row."""
        return any(self._detailed_shape(row, largest) for row in range(len(self)))

    def require_detail(self) -> None:
        """For a model that was trained on originals, refuse pictures that have lost theirs."""
        if self.originals is None and not self.has_full_detail:
            raise InputError(
                "The model was trained on its source's full detail, which these pictures of "
                f"{self.shape[1]}×{self.shape[2]} have lost. Give it a Dataset or rows of "
                "its batch, or train it on the images alone to use the working size."
            )

    def _detailed_shape(self, row: int, largest: Shape) -> Shape | None:
        height, width = np.clip(np.round(self.original_size(row)), 1, largest).astype(int).tolist()
        return (height, width) if height > self.shape[1] or width > self.shape[2] else None


class HasBatch(Protocol):
    """A Dataset, which the estimators cannot import."""

    @property
    def batch(self) -> Batch: ...


Images = ArrayLike | Batch | HasBatch


def unscaled(images: Any) -> Batch | NDArray[Any]:
    """A batch, or a checked stack in its own number type, which may be far smaller than floats."""
    images = getattr(images, "batch", images)
    return images if isinstance(images, Batch) else as_stack(images)


def one_picture(image: Any) -> Batch | NDArray[Any]:
    """`unscaled` for a single picture, or for a batch or Dataset of one."""
    image = getattr(image, "batch", image)
    if not isinstance(image, Batch):
        return stack_of_one(image)
    if len(image) != 1:
        raise InputError(f"Give one picture, such as data.batch[0], and not {len(image)}.")
    return image


def rescaled(pixels: Floats, old: ValueRange, new: ValueRange | None) -> Floats:
    """The same stored values in another range, clipped as files are; without one, as stored."""
    stored = old.black + pixels * np.float64(old.white - old.black)
    return stored if new is None else new.apply(stored).clip(0, 1)
