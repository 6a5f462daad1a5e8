"""What the pictures say about a guess at their groups, and which of them look alike."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints
from patchlens.core.data.groups.copies import NEAR_COPY, Pairs
from patchlens.core.data.groups.likeness import Likeness
from patchlens.core.data.groups.partitions import crossed, random_mates
from patchlens.core.data.groups.registration import are_of_one_design

TRIALS = 300  # pairs of pictures on which a guess is checked
FEWEST_TRIALS = 16  # with fewer, even a perfect rate is within four standard errors of chance
CONFIRMED = 0.7  # how often a picture must be closer to its supposed mate than to a stranger
COMMON = 0.25  # where fewer pictures have a look-alike, those are only the tail of a clean set
MIXED = 0.15  # of the pictures; with two classes, chance gives up to a half
EXACT = 0.995  # correlation of detail, which a second exposure's own noise seldom allows
CLEARLY_ALIKE_Z = 5
NEIGHBOUR_Z = 2.5  # less is asked of pictures that are next to each other in a sequence

Links = tuple[Ints, Floats]  # pairs of rows (P, 2), and their z-scores


@dataclass(frozen=True, eq=False)
class Checks:
    """Questions to one set's pictures. All groups are partitions."""

    images: Floats
    likeness: Likeness

    @cached_property
    def pairs(self) -> Pairs:
        pairs = self._closest
        return pairs.take(pairs.identical | (pairs.detail > EXACT)) if self.is_by_pose else pairs

    @cached_property
    def is_by_pose(self) -> bool:
        """Whether pictures look alike only because parts of one design happen to lie alike.

        Then the closest match is often of another class, which a copy or a retake would not be.
        """
        pairs, codes = self._closest, self.likeness.codes
        alike = pairs.take(pairs.look_alikes | (pairs.detail > NEAR_COPY))
        if self.fraction_in(alike.rows) < COMMON:
            return False
        ends = alike.rows[np.argsort(-alike.detail, kind="stable")]
        _, firsts = np.unique(ends, return_index=True)  # each picture's closest pair
        is_mixed = np.mean(np.diff(codes[ends[firsts // 2]]) != 0) > MIXED
        return bool(is_mixed) and are_of_one_design(self.images, codes)

    @cached_property
    def _closest(self) -> Pairs:
        return Pairs.among(self.images, self.likeness)

    @cached_property
    def copies(self) -> Bools:
        """(P,) which of `pairs` are copies."""
        return self.pairs.copies(self.likeness)

    def within(self, conditions: Ints) -> Self:
        """Blind to what the pictures of each condition have in common."""
        return replace(self, likeness=self.likeness.within(conditions))

    def fraction_in(self, pairs: Ints) -> float:
        """Of the pictures, those in any of `pairs`."""
        return len(np.unique(pairs)) / len(self.images)

    def parted_copies(self, groups: Ints) -> Ints:
        """(P, 2) the copies that lie in different groups."""
        return self.pairs.rows[self._is_parted(groups) & self.copies]

    def parted_look_alikes(self, groups: Ints) -> Ints:
        """(P, 2) the clear look-alikes that lie in different groups."""
        return self.pairs.rows[self._is_parted(groups) & (self.pairs.z_score > CLEARLY_ALIKE_Z)]

    def look_alikes(self, groups: Ints, is_stated: Bools) -> Iterator[Links]:
        """Those that `groups` parts, if there are many. Two in stated groups do not count."""
        pairs = self.pairs
        alike = self._is_parted(groups) & pairs.look_alikes & ~is_stated[pairs.rows].all(axis=1)
        clear = self.fraction_in(pairs.rows[alike & (pairs.z_score > CLEARLY_ALIKE_Z)])
        if clear >= COMMON or self.fraction_in(pairs.rows[alike]) >= 2 * COMMON:
            yield pairs.rows[alike], pairs.z_score[alike]

    def neighbours(self, numbers: Floats, groups: Ints, is_known: Bools) -> Iterator[Links]:
        """The close ones of a class's neighbours, by number or by row, if neighbours are alike."""
        likeness, codes = self.likeness, self.likeness.codes
        by_number, by_row = np.lexsort((numbers, codes)), np.argsort(codes, kind="stable")
        for order in [by_row] if (by_number == by_row).all() else [by_number, by_row]:
            pairs = np.concatenate([np.column_stack([order[:-by], order[by:]]) for by in (1, 2)])
            first, second = pairs.T
            is_open = ~is_known[pairs].all(axis=1) & (groups[first] != groups[second])
            pairs = pairs[is_open & (codes[first] == codes[second])]
            if self._closer(pairs, random_mates(codes)[pairs[:, 1]]) >= CONFIRMED:
                z_scores = likeness.z_scores(pairs, likeness.compare(pairs, any_way=False)[0])
                yield pairs[z_scores > NEIGHBOUR_Z], z_scores[z_scores > NEIGHBOUR_Z]

    def agreement(self, guess: Ints, rest: Ints, groups: Ints) -> float:
        """How often a picture is closer to its mate in `guess` than to a stranger, or else 0.

        rest : the rest of the names. A stranger shares the mate's if possible, and so its camera.
        groups : mates that these hold together already are not tried
        """
        mates, codes = random_mates(guess), self.likeness.codes
        pairs = np.column_stack([np.arange(len(mates)), mates])[groups != groups[mates]]
        if not len(pairs):
            return 0
        matched = random_mates(crossed(rest, codes))
        strangers = np.where(guess[matched] != guess, matched, random_mates(codes))[pairs[:, 1]]
        is_strange = guess[strangers] != guess[pairs[:, 0]]
        return self._closer(pairs[is_strange], strangers[is_strange])

    def _closer(self, pairs: Ints, strangers: Ints) -> float:
        """How often a pair is closer than its first is to the stranger; 0 if that may be luck."""
        tried = np.random.default_rng(0).permutation(len(pairs))[:TRIALS]
        if len(tried) < FEWEST_TRIALS:
            return 0
        pairs, controls = pairs[tried], np.column_stack([pairs[tried, 0], strangers[tried]])
        likeness = self.likeness
        rate = max(
            np.mean(likeness.compare(pairs)[0] > likeness.compare(controls)[0]),
            np.mean(likeness.distance(pairs) < likeness.distance(controls)),
        )
        return float(rate) if rate - 0.5 >= 2 / np.sqrt(len(tried)) else 0  # four standard errors

    def _is_parted(self, groups: Ints) -> Bools:
        return groups[self.pairs.rows[:, 0]] != groups[self.pairs.rows[:, 1]]
