"""Find, in every photo, the thing that a box marks on a reference photo."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from patchlens.core.data.entries import Entry
from patchlens.core.errors import InputError
from patchlens.core.prepare.align_edges import Photo
from patchlens.core.prepare.align_reference import Reference
from patchlens.core.prepare.box import Box
from patchlens.core.progress import track

LEAST_SCORE = 0.35
MISMATCH_RATIO = 0.85


@dataclass(frozen=True)
class Match:
    """The best place in a photo. A poor match is a guess, to be looked at before it is used."""

    box: Box
    score: float  # the correlation of the edges: 0 for nothing in common, 1 for the same picture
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
        matches = [self._match(photo, index) for index in prefer]
        if all(match.poor for match in matches):
            others = (index for index in range(len(self.references)) if index not in prefer)
            matches += [self._match(photo, index) for index in others]
        return max(matches, key=lambda match: (not match.poor, match.score))

    def _match(self, photo: Photo, index: int) -> Match:
        (score, box), *rivals = self.references[index].search(photo)
        # What chance scores depends on the box and on the clutter, and the runner-up measures it.
        # So a match must also leave clearly less unexplained than the best place elsewhere.
        chance = rivals[0][0] if rivals else 0
        poor = score < LEAST_SCORE or 1 - score >= MISMATCH_RATIO * (1 - chance)
        return Match(box, score, poor, index)


def align(
    entries: Sequence[Entry], references: Sequence[tuple[str, Box]]
) -> Iterator[tuple[Entry, Match | str]]:
    """Each entry with its match, or with the reason why it could not be read.

    references : (name of an entry, box). Bad ones are refused at the call, before any search.
    """
    aligner = Aligner.among(entries, references)
    drawn = {name: Match(box, 1.0, False, index) for index, (name, box) in enumerate(references)}
    label_of = {entry.name: entry.label for entry in entries}

    def outcome(entry: Entry) -> Match | str:
        if entry.name in drawn:
            return drawn[entry.name]
        own = [index for index, (name, _) in enumerate(references) if label_of[name] == entry.label]
        try:
            return aligner.locate(entry.original(), own if entry.label else ())
        except InputError as error:
            return str(error)

    return ((entry, outcome(entry)) for entry in track(entries, "Aligning"))
