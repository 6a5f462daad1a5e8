"""What a model keeps about its training pictures, so that new ones are read in the same way."""

from dataclasses import dataclass
from typing import Any

from patchlens.core.classifier import Classifier
from patchlens.core.data.reading import Reading

# The reading options that change pixels. The others name parts of one particular source.
PIXEL_OPTIONS = ("crop", "stored_height", "pixel_order")


@dataclass(frozen=True)
class Origin:
    """A model's `origin_`. It holds no name and no path.

    pictures : a sentence on what the model was trained on
    reading : with only PIXEL_OPTIONS set
    needs_boxes : its pictures were cut out by boxes that the model cannot find by itself
    """

    pictures: str = ""
    reading: Reading = Reading()  # noqa: RUF009 (it is frozen)
    needs_boxes: bool = False


def origin_of(model: Classifier) -> Origin:
    return getattr(model, "origin_", Origin())


def pixel_options(reading: Reading) -> dict[str, Any]:
    return {name: getattr(reading, name) for name in PIXEL_OPTIONS}
