"""What alignment compares: gradients divided by their local strength, to be robust to lighting.

Points and gradients are complex numbers, x + iy with y down, so that one product scales and turns.
"""

from cmath import phase, rect
from functools import lru_cache
from math import degrees, radians
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from patchlens.core.arrays import Bools, Floats, Shape, to_grey
from patchlens.core.base.pictures import as_pictures
from patchlens.core.prepare.box import Box

Field = NDArray[np.complexfloating[Any, Any]]

SMOOTHING = 0.8  # σ before the gradient, in samples
NEIGHBOURHOOD = 5  # side of the square whose strength divides a gradient, in samples
DAMPING = 0.15  # gradients weaker than this fraction of the usual stay weak: they are mostly noise
ROUNDING = 1e-5  # a gradient this small, in a photo scaled to 0..1, is no edge
MARGIN = 4  # samples around a patch that its gradients depend on


class Pose(NamedTuple):
    """Where a grid of samples lies in a photo."""

    centre: complex
    step: complex  # from one sample to its right neighbour

    @classmethod
    def of(cls, box: Box) -> "Pose":
        """The grid that has one sample for each pixel of `box`."""
        centre = complex(box.x + box.width / 2, box.y + box.height / 2)
        return cls(centre, rect(1, radians(box.angle)))

    def box(self, size: complex) -> Box:
        """The box that `size` (width + i height) samples cover."""
        size *= abs(self.step)
        corner = self.centre - size / 2
        return Box(corner.real, corner.imag, size.real, size.imag, degrees(phase(self.step)))


@lru_cache(maxsize=64)
def grid(shape: Shape) -> Field:
    """(H, W): each sample's offset from the centre."""
    rows, columns = (np.arange(side) - (side - 1) / 2 for side in shape)
    return (columns + 1j * rows[:, None]).astype(np.complex64)


def edges(pictures: Floats) -> Field:
    """(N, H, W): the locally normalised gradients of (N, H, W) pictures."""
    from scipy import ndimage

    smooth = ndimage.gaussian_filter(pictures, SMOOTHING, mode="nearest", radius=2, axes=(1, 2))
    field = np.zeros(pictures.shape, np.complex64)
    field.real[:, :, 1:-1] = smooth[:, :, 2:] - smooth[:, :, :-2]
    field.imag[:, 1:-1] = smooth[:, 2:] - smooth[:, :-2]
    strength = np.abs(field)
    usual = strength.mean(axis=(1, 2), keepdims=True)
    local = ndimage.uniform_filter(strength, NEIGHBOURHOOD, axes=(1, 2))
    field *= 1 / (local + DAMPING * usual + ROUNDING)
    return field


class Pyramid:
    """A grey picture, with the halved copies that let it be sampled coarsely without aliasing."""

    def __init__(self, grey: Floats) -> None:
        self.height, self.width = grey.shape
        self._levels = [np.ascontiguousarray(grey, np.float32)]

    @classmethod
    def of(cls, original: ArrayLike) -> "Pyramid":
        """From a grey or colour picture, stretched to 0..1 so that its exposure does not matter."""
        grey = to_grey(as_pictures(np.asarray(original)[None]))[0]
        low, high = grey.min(), grey.max()
        stretched = grey - low
        stretched /= (high - low) or 1
        return cls(stretched)

    def shrunk(self, pitch: float) -> Floats:
        """The photo at one sample every `pitch` pixels, from its top left corner."""
        level, factor = self._level(pitch / 1.5)
        size = max(1, int(self.width / pitch)), max(1, int(self.height / pitch))
        right, bottom = min(size[0] * pitch, self.width), min(size[1] * pitch, self.height)
        part = 0, 0, right / factor, bottom / factor
        return np.asarray(Image.fromarray(level).resize(size, Image.Resampling.BILINEAR, part))

    def edges_at(self, poses: list[Pose], shape: Shape) -> Field:
        """(poses, H, W): the edges on each pose's grid, in its own axes; zero outside the photo."""
        from scipy import ndimage

        offsets = grid((shape[0] + 2 * MARGIN, shape[1] + 2 * MARGIN))
        points = np.array([pose.centre + pose.step * offsets for pose in poses])
        patches = np.empty(points.shape, np.float32)
        for pose, at, patch in zip(poses, points, patches, strict=True):
            level, factor = self._level(abs(pose.step))
            indices = np.array([at.imag, at.real]) / factor - 0.5
            ndimage.map_coordinates(level, indices, patch, order=1, mode="nearest")
        return (edges(patches) * self.holds(points))[:, MARGIN:-MARGIN, MARGIN:-MARGIN]

    def holds(self, points: Field) -> Bools:
        x, y = points.real, points.imag
        return (x >= 0) & (x <= self.width) & (y >= 0) & (y <= self.height)

    def _level(self, pitch: float) -> tuple[Floats, int]:
        """The smallest copy whose pixels are no wider than `pitch`, and their width."""
        index = max(0, int(np.log2(pitch)))
        while len(self._levels) <= index:
            self._levels.append(np.asarray(Image.fromarray(self._levels[-1]).reduce(2)))
        return self._levels[index], 2**index
