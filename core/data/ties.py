"""Settle a set's groups: any evidence ties pictures, and each guess is checked against them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, Strings
from patchlens.core.data.clues import FEWEST_SUBJECTS, Clue, Clues, last_numbers, name_parts
from patchlens.core.data.copies import (
    Pairs,
    connected,
    first_rows,
    identical_pictures,
    largest_fraction,
)
from patchlens.core.data.likeness import Likeness
from patchlens.core.progress import track
from patchlens.core.scheme import GROUP_SOURCES, GroupSource, are_groups_known
from patchlens.core.text import some_of

TRIALS = 300  # pairs of pictures on which a guess is checked
# How often a picture must be closer to its supposed group mate than to a comparable stranger.
CONFIRMED, BEYOND_DOUBT = 0.7, 0.9
# Where fewer of the pictures have a look-alike, those are only the tail of a clean set.
COMMON = 0.25
CLEARLY_ALIKE_Z = 5
NEIGHBOUR_Z = 2.5  # less is asked of pictures that are next to each other in a sequence
FEW = 10  # groups in a class: conditions are seldom more
ONE_GROUP = 0.9  # of a class: with more in one group, too little is left to test on


@dataclass(frozen=True, eq=False)
class Grouping:
    groups: Strings  # (N,)
    given: Strings | None  # (N,) as the source alone gives them, whatever the pictures show
    copy_of: Ints  # (N,) a number that the copies of one picture share
    same_as: Ints  # (N,) the same, for copies that were at most saved again
    sources: tuple[GroupSource, ...]
    notes: tuple[str, ...] = ()

    def take(self, rows: Ints | slice) -> Self:
        given = None if self.given is None else self.given[rows]
        return replace(
            self,
            groups=self.groups[rows],
            given=given,
            copy_of=self.copy_of[rows],
            same_as=self.same_as[rows],
        )


def find_groups(
    images: Floats, names: Strings, labels: Strings, split: Strings, clues: Clues
) -> Grouping:
    """Join what the clues, the names and the pictures themselves tie together."""
    if not len(images):
        return Grouping(names, None, np.arange(0), np.arange(0), ("copies",))
    ties = _Ties(images, names.tolist(), labels, first_rows(f"{side}." for side in split.tolist()))
    for clue in clues.found:
        if clue.role != "guess":
            ties.trust(clue, clues.search == "all" and clue.may_be_condition)
    if clues.search == "nothing" or len(images) < 2:
        identical = identical_pictures(images)
        return ties.grouping(identical, identical, clues)
    if clues.search == "all":
        ties.check_guesses([clue for clue in clues.found if clue.role == "guess"])
    copy_of, pairs = ties.join_copies(), ties.pairs
    return ties.grouping(copy_of, connected(len(images), pairs.rows[pairs.same]), clues)


class _Part(NamedTuple):
    """A part of the names that may name groups. `value` and `rest` are as from `first_rows`."""

    source: GroupSource
    value: Ints
    rest: Ints  # the name without this part


@dataclass(eq=False)
class _Ties:
    """The groups so far. A partition is (N,): for each picture, the first row of its group."""

    images: Floats
    names: list[str]
    labels: Strings
    sides: Ints
    sources: list[GroupSource] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    naming: list[Clue] = field(default_factory=list)  # the clues in use, which name the groups
    photos: Ints | None = None  # the partition into photos, if pictures were cut out by boxes

    def __post_init__(self) -> None:
        self.rows: Ints = np.arange(len(self.names))
        self.groups: Ints = self.rows
        self.classes, self.codes = np.unique(self.labels, return_inverse=True)
        self.known: Bools = np.zeros(len(self.rows), bool)  # whose whole group is known
        self.stated = self.known.copy()  # and of those, whose is no guess

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness.of(self.images, self.codes)

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs.among(self.images, self.likeness)

    @cached_property
    def copies(self) -> Bools:
        return self.pairs.copies(self.likeness)

    def grouping(self, copy_of: Ints, same_as: Ints, clues: Clues) -> Grouping:
        names = self.names
        for clue in sorted(self.naming, key=lambda clue: clue.role == "photo")[::-1]:
            names = [value or name for value, name in zip(clue.values, names, strict=True)]
        firsts = np.unique(self.groups).tolist()
        if len({names[row] for row in firsts}) < len(firsts):  # two clues use one name
            names = [f"{name} ({row + 1})" for row, name in enumerate(names)]
        # Boxes that are each alone in their photo join nothing, and still are known to be apart.
        sources = self.sources or [source for clue in self.naming for source in clue.sources]
        sources = sources or ["copies"] * (clues.search != "nothing")
        ordered = tuple(source for source in GROUP_SOURCES if source in sources)
        groups = np.array(names)[self.groups]
        return Grouping(groups, self._given(clues), copy_of, same_as, ordered, tuple(self.notes))

    def _given(self, clues: Clues) -> Strings | None:
        """The plainest clue's groups. Figure recipes hold their digest, so this is a format."""
        for role in "stated", "guess", "photo":
            for clue in (each for each in clues.found if each.role == role):
                if role == "photo" and clue.sources != ("photos",):
                    continue
                if role != "guess" or not self._is_lone(first_rows(clue.values)):
                    pairs = zip(clue.values, self.names, strict=True)
                    return np.array([value or name for value, name in pairs])
        return np.array(self.names) if clues.search == "nothing" else None

    def _is_lone(self, partition: Ints) -> bool:
        """Whether the several pictures of some class are all one group."""
        is_whole = largest_fraction(self.codes, partition) == 1
        return bool((is_whole & (np.bincount(self.codes) > 1)).any())

    def trust(self, clue: Clue, is_checked: bool) -> None:
        """Use a clue, unless it would chain earlier ones, as visit 1 of every patient does."""
        partition = first_rows(clue.values)
        if self.naming and clue.role != "photo" and self._lost(self._with(partition)).any():
            self.notes.append(f"Not used for groups, as it would join nearly all: {clue.title}.")
            return
        if is_checked and not self.naming and self._cuts(partition):
            self.notes.append(
                f"Not used for groups, as it would part pictures that look alike: {clue.title}. "
                "Set groups_from to table to use it."
            )
            return
        if self._join(partition) or (clue.role != "photo" and not self.naming):
            self.sources += clue.sources
        self.naming.append(clue)
        if clue.sources == ("photos",):
            self.photos = partition
        self.stated |= (np.array(clue.values) != "") & (clue.role != "photo")
        self.known |= self.stated

    def check_guesses(self, guesses: list[Clue]) -> None:
        """Adopt what the pictures confirm, then the usual guesses that they do not refute."""
        bar = BEYOND_DOUBT if self.known.mean() > 0.5 else CONFIRMED
        parts = [
            _Part(source, first_rows(values), first_rows(rest))
            for source, values, rest in track(name_parts(self.names), "Checking groups")
        ]
        confirmed = [
            (rate, part, partition)
            for part in parts
            for partition in self._within_classes(part)
            if (rate := self._agreement(partition, part.rest)) >= bar
        ]
        confirmed.sort(key=lambda each: (-round(each[0], 1), -len(np.unique(each[2]))))
        # What looks alike in every class is a subject only if nothing else is.
        shared = [self._spans_classes(part) for _, part, _ in confirmed]
        for (_, part, partition), is_shared in zip(confirmed, shared, strict=True):
            if not is_shared:
                self._adopt(part, partition, bar)
        for guess in guesses:
            self._adopt_unless_refuted(guess)
        for (_, part, partition), is_shared in zip(confirmed, shared, strict=True):
            is_wanted = is_shared and self.known.mean() <= 0.5
            if is_wanted and len(np.unique(part.value)) >= FEWEST_SUBJECTS:
                self._adopt(part, partition, bar)
        for part in parts:
            narrow, *_ = self._within_classes(part)
            if (narrow != self.rows).any() and (self.groups[narrow] == self.groups).all():
                self._adopt(part, part.value, bar)

    def join_copies(self) -> Ints:
        """Join copies, and look-alikes where groups are unknown. Returns the copies' partition."""
        pairs, before = self.pairs, self.groups
        is_open = ~self.known[pairs.rows[:, 0]] | ~self.known[pairs.rows[:, 1]]
        likely = self.copies & is_open & self._fill_photos(pairs.rows, self.copies)
        copies = likely | (self.copies & pairs.sure_copies)
        sizes = np.bincount(self.codes)[self.codes]
        if are_groups_known(tuple(self.sources)):
            # A copy that cannot be joined without making a class untestable becomes a caveat.
            self._join_closest(pairs.rows[copies], pairs.detail[copies], sizes * 0.6)
        else:
            self._join(connected(len(self.rows), pairs.rows[copies]))
        if links := [*self._sequences(before), *self._look_alikes(before)]:
            # Weak links chain. A third of a class still leaves enough groups for folds.
            limits = np.minimum(sizes / 3, max(100, len(sizes) / 20))
            rows, z_scores = map(np.concatenate, zip(*links, strict=True))
            self._join_closest(rows, z_scores, limits)
        self.sources += ["copies"] * bool((self.groups != before).any())
        return connected(len(self.rows), pairs.rows[copies])

    def _within_classes(self, part: _Part) -> list[Ints]:
        """Its groups if numbers restart in each class and on each side, and only in each class."""
        wide = _crossed(part.value, self.codes)
        return [_crossed(wide, self.sides), wide] if self.sides.any() else [wide]

    def _spans_classes(self, part: _Part) -> bool:
        apart = self._within_classes(part)[-1]
        return self._agreement(part.value, part.rest, apart) >= CONFIRMED

    def _adopt(self, part: _Part, partition: Ints, bar: float) -> None:
        is_sound = self._lost(self._with(partition)).mean() < 0.5
        if is_sound and self._agreement(partition, part.rest) >= bar and not self._cuts(partition):
            self._join(partition)
            self.sources.append(part.source)
            self.known |= np.bincount(partition)[partition] > 1

    def _adopt_unless_refuted(self, guess: Clue) -> None:
        partition = first_rows(guess.values)
        if (self.groups[partition] == self.groups).all():
            self.naming += [guess] * bool(self.sources)
            return
        partition = np.where(self.stated[partition] & self.stated, self.rows, partition)
        if (partition == self.rows).all():
            return
        lost = self._lost(self._with(partition))
        advice = f"so they are not used. Set groups_from to {guess.sources[0]} to use them."
        if lost.any():
            if lost.mean() <= 0.5 and not self.known.any():
                short = some_of(self.classes[lost].tolist()) or "a class"
                self.notes.append(
                    f"The {guess.title} suggest groups, but {short} would have only one, {advice}"
                )
        elif self._cuts(partition) or self._hides_look_alikes(partition):
            self.notes.append(
                f"The {guess.title} suggest groups, but those would part pictures that look "
                f"alike, as exposures or cameras do, {advice}"
            )
        else:
            self._join(partition)
            self.sources += guess.sources
            self.naming.append(guess)
            self.known |= np.array(guess.values) != ""

    def _cuts(self, partition: Ints) -> bool:
        """Whether these would be conditions, which the same objects pass through, and no groups."""
        groups, pairs = self._with(partition), self.pairs
        is_cut = groups[pairs.rows[:, 0]] != groups[pairs.rows[:, 1]]
        alike, copies = (
            pairs.rows[is_cut & each] for each in (pairs.z_score > CLEARLY_ALIKE_Z, self.copies)
        )
        is_few = len(np.unique(groups)) <= FEW * len(self.classes)
        if self._fraction_in(alike) > 0.5:
            cut = alike
        elif is_few and self._fraction_in(copies) > 0.05:
            cut = copies
        else:
            return False
        # Groups that are merely too fine, such as one patient's visits, can be joined.
        return bool(self._lost(self._with(connected(len(groups), cut), groups)).mean() >= 0.5)

    def _hides_look_alikes(self, partition: Ints) -> bool:
        """Whether these are a few cameras, say, whose own looks mask the objects that they share.

        If so, pictures are compared without those looks from here on.
        """
        sizes = np.bincount(partition)[partition]
        if len(np.unique(partition)) > FEW * len(self.classes) or np.median(sizes) < 20:
            return False
        plain = self.likeness, self.pairs, self.copies
        self.likeness = self.likeness.within(partition)
        del self.pairs, self.copies
        if self._cuts(partition):
            return True
        self.likeness, self.pairs, self.copies = plain
        return False

    def _agreement(self, partition: Ints, rest: Ints, apart: Ints | None = None) -> float:
        """How often `partition` pairs a picture with a closer one than chance does, or else 0.

        Only pairs that `apart`, by default the groups so far, does not hold already are tried.
        """
        apart = self.groups if apart is None else apart
        mates = _following(partition)
        pairs = np.column_stack([self.rows, mates])[apart != apart[mates]]
        if not len(pairs):
            return 0
        # The stranger has the rest of the mate's name if possible, and so the same camera, say.
        strangers, matched = _following(self.codes), _following(_crossed(rest, self.codes))
        strangers = np.where(partition[matched] != partition, matched, strangers)[pairs[:, 1]]
        is_strange = partition[strangers] != partition[pairs[:, 0]]
        return self._closer(pairs[is_strange], strangers[is_strange])

    def _closer(self, pairs: Ints, strangers: Ints) -> float:
        """How often a pair is closer than its first is to the stranger; 0 if that may be luck."""
        tried = np.random.default_rng(0).permutation(len(pairs))[:TRIALS]
        if len(tried) < 16:
            return 0
        pairs, controls = pairs[tried], np.column_stack([pairs[tried, 0], strangers[tried]])
        likeness = self.likeness
        rate = max(
            np.mean(likeness.compare(pairs)[0] > likeness.compare(controls)[0]),
            np.mean(likeness.distance(pairs) < likeness.distance(controls)),
        )
        return float(rate) if rate - 0.5 >= 2 / np.sqrt(len(tried)) else 0  # four standard errors

    def _look_alikes(self, groups: Ints) -> Iterator[tuple[Ints, Floats]]:
        """The look-alikes that `groups` parts, with their z-score, if there are many."""
        pairs = self.pairs
        is_cut = groups[pairs.rows[:, 0]] != groups[pairs.rows[:, 1]]
        is_open = is_cut & ~self.stated[pairs.rows].all(axis=1)
        clear = self._fraction_in(pairs.rows[is_open & (pairs.z_score > CLEARLY_ALIKE_Z)])
        alike = is_open & pairs.look_alikes
        is_common = clear >= COMMON or self._fraction_in(pairs.rows[alike]) >= 2 * COMMON
        # Cut-out objects of one kind look alike in unrelated photos.
        if is_common and self.photos is None:
            yield pairs.rows[alike], pairs.z_score[alike]

    def _fill_photos(self, pairs: Ints, is_link: Bools) -> Bools:
        """(P,) whether most boxes of both photos are linked: one alike object makes no copy."""
        if self.photos is None:
            return is_link
        ends = self.photos[pairs]
        linked = np.isin(self.rows, pairs[is_link & (ends[:, 0] != ends[:, 1])])
        is_full = 2 * np.bincount(self.photos, linked) > np.bincount(self.photos)
        return is_link & is_full[ends].all(axis=1)

    def _sequences(self, groups: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Where neighbours in the names' numbering are alike, the close ones with their z-score."""
        if self.known.all():
            return
        order = np.lexsort((last_numbers(self.names), self.codes))
        by_row = np.argsort(self.codes, kind="stable")
        for each in [order] if (order == by_row).all() else [order, by_row]:
            pairs = np.concatenate([np.column_stack([each[:-by], each[by:]]) for by in (1, 2)])
            first, second = pairs.T
            is_open = ~self.known[pairs].all(axis=1) & (groups[first] != groups[second])
            pairs = pairs[is_open & (self.codes[first] == self.codes[second])]
            if self._closer(pairs, _following(self.codes)[pairs[:, 1]]) >= CONFIRMED:
                z_scores = self.likeness.z_scores(pairs, self.likeness.compare(pairs, False)[0])
                is_close = self._fill_photos(pairs, z_scores > NEIGHBOUR_Z)
                yield pairs[is_close], z_scores[is_close]

    def _with(self, partition: Ints, groups: Ints | None = None) -> Ints:
        """The groups so far, joined wherever `partition` ties them."""
        both = np.concatenate([self.groups if groups is None else groups, partition])
        return connected(len(self.rows), np.column_stack([np.tile(self.rows, 2), both]))

    def _join(self, partition: Ints) -> bool:
        before: Ints = self.groups
        self.groups = self._with(partition)
        return bool((before != self.groups).any())

    def _join_closest(self, pairs: Ints, closeness: Floats, limits: Floats) -> None:
        """Join the closest pairs first, while no group outgrows the `limits` of its pictures."""
        pairs = pairs[np.argsort(-closeness, kind="stable")]
        pairs = pairs[self.groups[pairs[:, 0]] != self.groups[pairs[:, 1]]]
        parent, size = self.groups.tolist(), np.bincount(self.groups).tolist()

        def root(row: int) -> int:
            while parent[row] != row:
                parent[row] = parent[parent[row]]
                row = parent[row]
            return row

        for (first, second), limit in zip(pairs.tolist(), limits[pairs].max(axis=1), strict=True):
            low, high = sorted((root(first), root(second)))
            if low != high and size[low] + size[high] <= limit:
                parent[high] = low
                size[low] += size[high]
        self._join(np.array(parent))

    def _lost(self, groups: Ints) -> Bools:
        """(classes,) which could be tested with the groups so far, and not with these."""
        now, then = (largest_fraction(self.codes, each) for each in (self.groups, groups))
        return (then > ONE_GROUP) & (now <= ONE_GROUP)

    def _fraction_in(self, pairs: Ints) -> float:
        return len(np.unique(pairs)) / len(self.rows)


def _crossed(first: Ints, second: Ints) -> Ints:
    """The partition whose groups agree in both."""
    _, rows, inverse = np.unique(
        first * len(first) + second, return_index=True, return_inverse=True
    )
    return rows[inverse]


def _following(partition: Ints) -> Ints:
    """(N,) for each row another of its group, at random, or itself if it is alone."""
    shuffled = np.random.default_rng(len(partition)).permutation(len(partition))
    order = shuffled[np.argsort(partition[shuffled], kind="stable")]
    starts = np.flatnonzero(np.diff(partition[order], prepend=-1))
    following = np.roll(order, -1)
    following[np.append(starts[1:], len(order)) - 1] = order[starts]
    return following[np.argsort(order)]
