"""Find, in every photo, the thing that a box marks on a reference photo."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import astuple, dataclass
from functools import cached_property
from math import ceil, sqrt
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Floats
from patchlens.core.errors import InputError
from patchlens.core.prepare.align_edges import MARGIN, Pose, Pyramid, grid
from patchlens.core.prepare.align_search import COARSE, FINE, Pattern
from patchlens.core.prepare.align_template import Location, pitch_for
from patchlens.core.prepare.box import Box, rounded

SMALLEST_SIDE = 8  # pixels
MAX_ASPECT_RATIO = 20  # the longer side over the shorter
MIN_CONTRAST = 1e-3  # as a fraction of the whole photo's
MIN_SCORE = 0.47
RUNNERS_UP = 5  # candidates elsewhere in the photo whose mean score is taken for chance
MIN_MARGIN = 0.18  # over chance, as a fraction of the way from there to a perfect score
TIE = 0.8  # a runner-up with this fraction of the best margin is as likely to be the object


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
        photo = Pyramid.of(original)
        _check(box, photo)
        size = complex(box.width, box.height)
        pitch = max(1.0, pitch_for(size, 1.5 * FINE))
        reach = (abs(size) / 2 + (MARGIN + 1) * max(1, pitch_for(size, COARSE))) / pitch
        centre, rotation = Pose.of(box)
        x, y = centre.real / pitch, centre.imag / pitch
        left, top = max(0, int(x - reach)), max(0, int(y - reach))
        picture = photo.shrunk(pitch)[top : ceil(y + reach), left : ceil(x + reach)].clip(0, 1)
        small = Pose(complex(x - left, y - top), rotation).box(size / pitch)
        if _contrast(picture, small) < MIN_CONTRAST:
            raise InputError("The box holds one flat shade. Draw it around something with edges.")
        return cls(picture, small, pitch, sqrt(photo.width * photo.height))

    def search(self, photo: Pyramid) -> list[tuple[float, Box]]:
        """(score, box) of the best candidate, which is always there, then of the runners-up."""
        # A photo of another size shows the same view at another resolution, or more or less of
        # the view at the same resolution. Nothing says which.
        zoom = sqrt(photo.width * photo.height) / self.photo_size
        candidates = self._pattern.search(photo, [self.pitch * zoom, self.pitch])
        middle = Pose(complex(photo.width, photo.height) / 2, self.pitch * zoom)
        candidates = candidates or [Location(0.0, middle)]
        return [(score, pose.box(self._pattern.size)) for score, pose in candidates]

    @cached_property
    def _pattern(self) -> Pattern:
        size = complex(self.box.width, self.box.height)
        return Pattern(Pyramid(self.picture), Pose.of(self.box), size)


def _check(box: Box, photo: Pyramid) -> None:
    shorter, longer = sorted([box.width, box.height])
    if not np.isfinite(np.array(astuple(box), float)).all() or shorter <= 0:
        raise InputError("The box has no area. Give it a position, a width and a height.")
    sides = f"{box.width:g}×{box.height:g} pixels"
    if shorter < SMALLEST_SIDE:
        raise InputError(f"The box is only {sides}. Make it {SMALLEST_SIDE} or more each way.")
    if longer > MAX_ASPECT_RATIO * shorter:
        raise InputError(f"The box of {sides} is too slender to find again. Draw a wider one.")
    centre, rotation = Pose.of(box)
    fractions = grid((16, 16)).astype(complex) / 16
    points = centre + rotation * (fractions.real * box.width + 1j * fractions.imag * box.height)
    if photo.holds(points).mean() < 0.5:
        raise InputError(
            f"The box at {box.x:g},{box.y:g} of {sides} lies mostly outside the photo of "
            f"{photo.width}×{photo.height}. Give it as left, top, width and height in the photo."
        )


def _contrast(picture: Floats, box: Box) -> float:
    """The range of the pixels inside `box`."""
    height, width = picture.shape
    centre, rotation = Pose.of(box)
    offsets = (grid((height, width)) + complex(width, height) / 2 - centre) / rotation
    inside = (abs(offsets.real) < box.width / 2) & (abs(offsets.imag) < box.height / 2)
    return float(np.ptp(picture[inside])) if inside.any() else 0.0


@dataclass(frozen=True)
class Match:
    """The best location in a photo. A poor match is a guess, to be looked at before it is used."""

    box: Box
    score: float  # how well the edges agree: about 0.4 by chance, 1 for the same picture
    poor: bool
    reference: int  # which of the aligner's references was found


@dataclass(frozen=True, eq=False)
class Aligner:
    """Finds the objects that boxes mark. It keeps a small grey copy of each, not the photos."""

    references: tuple[Reference, ...]

    def __post_init__(self) -> None:
        if not self.references:
            raise InputError("Alignment needs a reference. Draw a box on one photo.")

    @classmethod
    def of(cls, references: Iterable[tuple[ArrayLike, Box]]) -> "Aligner":
        """From (original, box) pairs. Originals are (H, W) or (H, W, 3)."""
        return cls(tuple(Reference.of(original, box) for original, box in references))

    def locate(self, original: ArrayLike, prefer: Collection[int] = ()) -> Match:
        """The best match of any reference.

        prefer : references to try first. The others are tried only if these match poorly.
        """
        photo = Pyramid.of(original)
        return best_match(lambda index: self.match(photo, index), len(self.references), prefer)

    def match(self, photo: Pyramid, index: int) -> Match:
        """The best location of one reference."""
        (score, box), *runners_up = self.references[index].search(photo)
        is_poor = _is_poor(score, [other for other, _ in runners_up])
        return Match(rounded(box), score, is_poor, index)


def best_match(match: Callable[[int], Match], count: int, prefer: Collection[int]) -> Match:
    """The best `match` of the preferred references, or if all are poor, of all `count`."""
    matches = [match(index) for index in prefer]
    if all(each.poor for each in matches):
        matches += [match(index) for index in range(count) if index not in prefer]
    return max(matches, key=lambda each: (not each.poor, each.score))


def _is_poor(score: float, runners_up: list[float]) -> bool:
    # A chance match's score depends on the box and the clutter, so it is estimated for each photo.
    runners_up = runners_up[:RUNNERS_UP] or [0]
    chance = fmean(runners_up)
    margin = score - chance
    return (
        score < MIN_SCORE
        or margin < MIN_MARGIN * (1 - chance)
        or runners_up[0] - chance >= TIE * margin
    )
