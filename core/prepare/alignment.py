"""Find, in every photo, the thing that a box marks on a reference photo."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import astuple, dataclass
from statistics import fmean

from numpy.typing import ArrayLike

from patchlens.core.errors import InputError
from patchlens.core.prepare.align_edges import Photo
from patchlens.core.prepare.align_reference import Reference
from patchlens.core.prepare.box import Box

LEAST_SCORE = 0.47
RIVALS = 5  # places elsewhere in the photo whose mean score is taken for chance
LEAST_LEAD = 0.18  # over chance, as a share of the way from there to a perfect score
TIE = 0.8  # a rival with this share of the best place's lead is as likely to be the thing


@dataclass(frozen=True)
class Match:
    """The best place in a photo. A poor match is a guess, to be looked at before it is used."""

    box: Box
    score: float  # how well the edges agree: about 0.4 by chance, 1 for the same picture
    poor: bool
    reference: int  # which of the aligner's references was found


@dataclass(frozen=True, eq=False)
class Aligner:
    """Finds the things that boxes mark. It keeps a small grey copy of each, not the photos."""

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
        photo = Photo.of(original)
        return best_match(
            lambda index: match_reference(self, photo, index), len(self.references), prefer
        )


def best_match(match: Callable[[int], Match], count: int, prefer: Collection[int]) -> Match:
    matches = [match(index) for index in prefer]
    if all(each.poor for each in matches):
        matches += [match(index) for index in range(count) if index not in prefer]
    return max(matches, key=lambda each: (not each.poor, each.score))


def match_reference(aligner: Aligner, photo: Photo, index: int) -> Match:
    (score, box), *rivals = aligner.references[index].search(photo)
    return Match(rounded(box), score, _is_poor(score, [other for other, _ in rivals]), index)


def _is_poor(score: float, rivals: list[float]) -> bool:
    # What chance scores depends on the box and on the clutter, so each photo measures its own.
    rivals = rivals[:RIVALS] or [0]
    chance = fmean(rivals)
    lead = score - chance
    return (
        score < LEAST_SCORE or lead < LEAST_LEAD * (1 - chance) or rivals[0] - chance >= TIE * lead
    )


def rounded(box: Box) -> Box:
    """To a hundredth of a pixel and of a degree, which is finer than any search or hand."""
    return Box(*(round(float(number), 2) for number in astuple(box)))
