"""Find, in every photo, the thing that a box marks on a reference photo."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from statistics import fmean

from numpy.typing import ArrayLike

from patchlens.core.data.entries import Entry
from patchlens.core.errors import InputError
from patchlens.core.prepare.align_edges import Photo
from patchlens.core.prepare.align_reference import Reference
from patchlens.core.prepare.box import Box
from patchlens.core.progress import track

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


Searches = dict[tuple[str, Box], dict[str, Match]]  # by reference, then by the photo's name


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

    @classmethod
    def among(cls, entries: Sequence[Entry], references: Iterable[tuple[str, Box]]) -> "Aligner":
        """From (name, box) pairs that mark some of `entries`."""
        by_name = {entry.name: entry for entry in entries}
        made = []
        for name, box in references:
            if name not in by_name:
                raise InputError(f"The reference {name} is not among the pictures. Choose another.")
            try:
                made.append(Reference.of(by_name[name].original(), box))
            except InputError as error:
                raise InputError(f"{name} cannot be a reference: {error}") from error
        return cls(tuple(made))

    def locate(self, original: ArrayLike, prefer: Collection[int] = ()) -> Match:
        """The best match of any reference.

        prefer : references to try first. The others are tried only if these match poorly.
        """
        photo = Photo.of(original)
        return _best(lambda index: _match(self, photo, index), len(self.references), prefer)


def align(
    entries: Sequence[Entry],
    references: Sequence[tuple[str, Box]],
    searches: Searches | None = None,
) -> Iterator[tuple[Entry, Match | str]]:
    """Each entry with its match, or with the reason why it could not be read.

    references : (name of an entry, box). Bad ones are refused at the call, before any search.
    searches : those done so far on these photos. They are not repeated, and new ones are added.
    """
    aligner = Aligner.among(entries, references)
    drawn = {name: Match(box, 1.0, False, index) for index, (name, box) in enumerate(references)}
    label_of = {entry.name: entry.label for entry in entries}
    known = {} if searches is None else searches

    def outcome(entry: Entry) -> Match | str:
        if entry.name in drawn:
            return drawn[entry.name]
        photo = cache(lambda: Photo.of(entry.original()))

        def match(index: int) -> Match:
            found = known.setdefault(references[index], {})
            if entry.name not in found:
                found[entry.name] = _match(aligner, photo(), index)
            return replace(found[entry.name], reference=index)

        own = [index for index, (name, _) in enumerate(references) if label_of[name] == entry.label]
        try:
            return _best(match, len(references), own if entry.label else ())
        except InputError as error:
            return str(error)

    return ((entry, outcome(entry)) for entry in track(entries, "Aligning"))


def _best(match: Callable[[int], Match], count: int, prefer: Collection[int]) -> Match:
    matches = [match(index) for index in prefer]
    if all(each.poor for each in matches):
        matches += [match(index) for index in range(count) if index not in prefer]
    return max(matches, key=lambda each: (not each.poor, each.score))


def _match(aligner: Aligner, photo: Photo, index: int) -> Match:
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
