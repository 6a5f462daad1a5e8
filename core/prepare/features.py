"""The channels that a method sees in place of the raw picture."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from patchlens.core.arrays import Bools, Floats, Shape, to_grey
from patchlens.core.prepare.edges import ANGLES, edge_channels
from patchlens.core.settings import Setting, words

FEATURES = Setting(
    "Features",
    "What the method sees: grey pixels, red, green and blue, or edges by their direction.",
    words=words("pixels", "color", "edges"),
)


class Channel(NamedTuple):
    """What a channel holds. One without an angle is an image, and is drawn as one."""

    name: str
    angle: float | None = None  # of the gradient in radians, x right and y down
    signed: bool = False  # whether dark-to-light differs from light-to-dark


def describe_channels(features: str) -> tuple[Channel, ...]:
    """One entry for each channel that `channels` gives, in its order."""
    if features == "pixels":
        return (Channel("grey"),)
    if features == "color":
        return Channel("red"), Channel("green"), Channel("blue")
    return tuple(
        Channel(f"lighter towards {(hour + 2) % 12 + 1} o'clock", angle, signed=True)
        for hour, angle in enumerate(ANGLES.tolist())
    )


def channels(pictures: Floats, features: str, mask: Bools | None = None) -> Floats:
    """(N, C, H, W) from grey or colour pictures. It may be a view of them: do not write to it.

    mask : (H, W), true at the pixels that are zero in every channel and affect none
    """
    if features == "edges":
        grey = to_grey(pictures)
        if len(grey) != 1:
            return edge_channels(grey, mask)
        masked = None if mask is None else mask.tobytes()
        return _edges_of_one(grey.tobytes(), grey.dtype, grey.shape[1:], masked)
    if features == "pixels":
        planes = to_grey(pictures)[:, None]
    elif pictures.ndim == 3:
        planes = np.repeat(pictures[:, None], 3, axis=1)
    else:
        planes = np.ascontiguousarray(np.moveaxis(pictures, 3, 1))
    return planes if mask is None else np.where(mask, 0, planes)


@lru_cache(maxsize=2)
def _edges_of_one(grey: bytes, dtype: np.dtype[Any], shape: Shape, mask: bytes | None) -> Floats:
    """The picture on screen is scored and explained anew at every move of the slider."""
    masked = None if mask is None else np.frombuffer(mask, bool).reshape(shape)
    planes = edge_channels(np.frombuffer(grey, dtype).reshape(1, *shape), masked)
    planes.flags.writeable = False
    return planes


def mirrored(planes: Floats, features: str) -> Floats:
    """The (..., C, H, W) channels of the same pictures with left and right exchanged."""
    if features == "edges":
        planes = planes[..., (len(ANGLES) // 2 - np.arange(len(ANGLES))) % len(ANGLES), :, :]
    return planes[..., ::-1]
