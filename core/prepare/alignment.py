"""Find, in every photo, the thing that a box marks on a reference photo."""

from cmath import phase, rect
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import ceil, degrees, radians, sqrt

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Floats, as_pictures, to_grey
from patchlens.core.prepare.align_edges import MARGIN, Photo, Pose
from patchlens.core.prepare.align_search import COARSE, FINE, Found, Pattern, pitch_for
from patchlens.core.prepare.box import Box

SMALLEST_SIDE = 8
LEAST_SCORE = 0.35
RIVAL_RATIO = 0.85


@dataclass(frozen=True)
class Match:
    """The best place in a photo. A poor match is a guess, to be looked at before it is used."""

    box: Box
    score: float  # the correlation of the edges: 0 for nothing in common, 1 for the same picture
    poor: bool
    reference: int  # which of the aligner's references was found


@dataclass(frozen=True, eq=False)
class Reference:
    """A small grey copy of a box and its surroundings."""

    picture: Floats
    box: Box  # in the pixels of `picture`
    pitch: float  # pixels of the original to one of `picture`
    photo_size: float  # the square root of the original's area

    @classmethod
    def of(cls, original: ArrayLike, box: Box) -> "Reference":
        photo = _as_photo(original)
        pose, size = _pose_of(box), complex(box.width, box.height)
        pitch = max(1.0, pitch_for(size, 2 * FINE))
        reach = (abs(size) / 2 + (MARGIN + 1) * max(1, pitch_for(size, COARSE))) / pitch
        x, y = pose.centre.real / pitch, pose.centre.imag / pitch
        left, top = max(0, int(x - reach)), max(0, int(y - reach))
        picture = photo.shrunk(pitch)[top : ceil(y + reach), left : ceil(x + reach)].copy()
        small = Box(
            box.x / pitch - left,
            box.y / pitch - top,
            box.width / pitch,
            box.height / pitch,
            box.angle,
        )
        return cls(picture, small, pitch, sqrt(photo.width * photo.height))

    @cached_property
    def pattern(self) -> Pattern:
        size = complex(self.box.width, self.box.height)
        return Pattern(Photo(self.picture), _pose_of(self.box), size)

    def search(self, photo: Photo) -> list[Found]:
        zoom = sqrt(photo.width * photo.height) / self.photo_size
        return self.pattern.search(photo, [self.pitch, self.pitch * zoom])


@dataclass(frozen=True, eq=False)
class Aligner:
    references: tuple[Reference, ...]

    @classmethod
    def of(cls, references: Iterable[tuple[ArrayLike, Box]]) -> "Aligner":
        return cls(tuple(Reference.of(original, box) for original, box in references))

    def locate(self, original: ArrayLike) -> Match:
        photo = _as_photo(original)
        matches = []
        for index, reference in enumerate(self.references):
            best, *rivals = reference.search(photo) or [
                Found(0, Pose(complex(photo.width, photo.height) / 2, reference.pitch))
            ]
            rival = max((r.score for r in rivals), default=0)
            poor = best.score < LEAST_SCORE or 1 - best.score > RIVAL_RATIO * (1 - rival)
            matches.append(
                Match(_box_at(best.pose, reference.pattern.size), best.score, poor, index)
            )
        return max(matches, key=lambda match: (not match.poor, match.score))


def _as_photo(original: ArrayLike) -> Photo:
    grey = to_grey(as_pictures(np.asarray(original)[None]))[0]
    low, high = grey.min(), grey.max()
    return Photo((grey - low) / ((high - low) or 1))


def _pose_of(box: Box) -> Pose:
    return Pose(complex(box.x + box.width / 2, box.y + box.height / 2), rect(1, radians(box.angle)))


def _box_at(pose: Pose, size: complex) -> Box:
    size *= abs(pose.step)
    corner = pose.centre - size / 2
    return Box(corner.real, corner.imag, size.real, size.imag, degrees(phase(pose.step)))
