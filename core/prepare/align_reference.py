"""What is kept of a photo on which a person drew a box."""

from dataclasses import astuple, dataclass
from functools import cached_property
from math import ceil, sqrt

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Floats
from patchlens.core.errors import InputError
from patchlens.core.prepare.align_edges import MARGIN, Photo, Pose, grid
from patchlens.core.prepare.align_search import COARSE, FINE, Pattern
from patchlens.core.prepare.align_template import Found, pitch_for
from patchlens.core.prepare.box import Box

SMALLEST_SIDE = 8  # pixels
MOST_SLENDER = 20  # the longer side over the shorter
LEAST_CONTRAST = 1e-3  # as a share of the whole photo's


@dataclass(frozen=True, eq=False)
class Reference:
    """A small grey copy of a box and its surroundings."""

    picture: Floats  # (H, W) in 0..1
    box: Box  # in the pixels of `picture`
    pitch: float  # pixels of the original to one of `picture`
    photo_size: float  # the square root of the original's area

    def __post_init__(self) -> None:
        picture, box = self.picture, self.box
        is_picture = picture.ndim == 2 and picture.size and ((picture >= 0) & (picture <= 1)).all()
        # No part of a box that `of` made comes near these bounds.
        is_box = min(box.width, box.height) >= 1 and all(abs(v) < 1e3 for v in astuple(box))
        if not (is_picture and is_box and 1 <= self.pitch <= self.photo_size < 1e6):
            raise InputError("An alignment reference is damaged. Draw its box again.")

    @classmethod
    def of(cls, original: ArrayLike, box: Box) -> "Reference":
        photo = Photo.of(original)
        _check(box, photo)
        size = complex(box.width, box.height)
        pitch = max(1.0, pitch_for(size, 1.5 * FINE))
        reach = (abs(size) / 2 + (MARGIN + 1) * max(1, pitch_for(size, COARSE))) / pitch
        centre, heading = Pose.of(box)
        x, y = centre.real / pitch, centre.imag / pitch
        left, top = max(0, int(x - reach)), max(0, int(y - reach))
        picture = photo.shrunk(pitch)[top : ceil(y + reach), left : ceil(x + reach)].clip(0, 1)
        small = Pose(complex(x - left, y - top), heading).box(size / pitch)
        if _contrast(picture, small) < LEAST_CONTRAST:
            raise InputError("The box holds one flat shade. Draw it around something with edges.")
        return cls(picture, small, pitch, sqrt(photo.width * photo.height))

    def search(self, photo: Photo) -> list[tuple[float, Box]]:
        """The best place, which is always there, then its rivals by score, as (score, box)."""
        # A photo of another size shows the same view at another resolution, or more or less of
        # the view at the same resolution. Nothing says which.
        zoom = sqrt(photo.width * photo.height) / self.photo_size
        places = self._pattern.search(photo, [self.pitch * zoom, self.pitch])
        middle = Pose(complex(photo.width, photo.height) / 2, self.pitch * zoom)
        places = places or [Found(0.0, middle)]
        return [(score, pose.box(self._pattern.size)) for score, pose in places]

    @cached_property
    def _pattern(self) -> Pattern:
        size = complex(self.box.width, self.box.height)
        return Pattern(Photo(self.picture), Pose.of(self.box), size)


def _check(box: Box, photo: Photo) -> None:
    shorter, longer = sorted([box.width, box.height])
    if not np.isfinite(np.array(astuple(box), float)).all() or shorter <= 0:
        raise InputError("The box has no area. Give it a place, a width and a height.")
    sides = f"{box.width:g}×{box.height:g} pixels"
    if shorter < SMALLEST_SIDE:
        raise InputError(f"The box is only {sides}. Make it {SMALLEST_SIDE} or more each way.")
    if longer > MOST_SLENDER * shorter:
        raise InputError(f"The box of {sides} is too slender to find again. Draw a wider one.")
    centre, heading = Pose.of(box)
    shares = grid((16, 16)).astype(complex) / 16
    points = centre + heading * (shares.real * box.width + 1j * shares.imag * box.height)
    if photo.holds(points).mean() < 0.5:
        raise InputError(
            f"The box at {box.x:g},{box.y:g} of {sides} lies mostly outside the photo of "
            f"{photo.width}×{photo.height}. Give it as left, top, width and height in the photo."
        )


def _contrast(picture: Floats, box: Box) -> float:
    """The range of the pixels inside `box`."""
    height, width = picture.shape
    centre, heading = Pose.of(box)
    offsets = (grid((height, width)) + complex(width, height) / 2 - centre) / heading
    inside = (abs(offsets.real) < box.width / 2) & (abs(offsets.imag) < box.height / 2)
    return float(np.ptp(picture[inside])) if inside.any() else 0.0
