"""Settle a set's groups: any evidence ties pictures, and each guess is checked against them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, Strings
from patchlens.core.base.scheme import GROUP_SOURCES, GroupSource, are_groups_known
from patchlens.core.data.groups.checks import CONFIRMED, Checks, Links
from patchlens.core.data.groups.clues import FEWEST_SUBJECTS, Clue, Clues, last_numbers, name_parts
from patchlens.core.data.groups.copies import identical_pictures
from patchlens.core.data.groups.likeness import Likeness
from patchlens.core.data.groups.partitions import (
    connected,
    crossed,
    first_rows,
    joined,
    joined_closest_first,
    largest_fraction,
)
from patchlens.core.data.groups.registration import moved_copies
from patchlens.core.progress import track
from patchlens.core.text import some_of

BEYOND_DOUBT = 0.9  # the agreement that it takes to add to stated groups
COPY_Z = 100  # above that of any look-alike, so that copies join first
FEW = 10  # groups in a class: conditions are seldom more
MOST = 0.5  # of the pictures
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
        if clue.role not in ("guess", "column"):
            ties.trust(clue, clues.search == "all" and clue.may_be_condition)
    if clues.search == "nothing" or len(images) < 2:
        identical = identical_pictures(images)
        return ties.grouping(identical, identical, clues)
    if clues.search == "all":
        ties.check_guesses(clues.found)
    copy_of, pairs = ties.join_copies(), ties.checks.pairs
    return ties.grouping(copy_of, connected(len(images), pairs.rows[pairs.same]), clues)


class _Part(NamedTuple):
    """A part of the names, or a column, that may name groups. The arrays are partitions."""

    source: GroupSource
    value: Ints
    rest: Ints  # the name without this part


@dataclass(eq=False)
class _Ties:
    """The groups so far. They and every guess are partitions."""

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
    def checks(self) -> Checks:
        return Checks(self.images, Likeness.of(self.images, self.codes))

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
        if self.naming and clue.role != "photo" and self._collapses(self._with(partition)):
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

    def check_guesses(self, clues: Sequence[Clue]) -> None:
        """Adopt what the pictures confirm, then the usual guesses that they do not refute."""
        bar = BEYOND_DOUBT if self.known.mean() > 0.5 else CONFIRMED
        parts = [
            _Part(source, first_rows(values), first_rows(rest))
            for source, values, rest in track(name_parts(self.names), "Checking groups")
        ]
        parts += [
            _Part("table", first_rows(clue.values), np.zeros_like(self.rows))
            for clue in clues
            if clue.role == "column"
        ]
        confirmed = [
            (rate, part, partition)
            for part in parts
            for partition in self._within_classes(part)
            if (rate := self.checks.agreement(partition, part.rest, self.groups)) >= bar
        ]
        confirmed.sort(key=lambda each: (-round(each[0], 1), -len(np.unique(each[2]))))
        # What looks alike in every class is a subject only if nothing else is.
        shared = [self._spans_classes(part) for _, part, _ in confirmed]
        for (_, part, partition), is_shared in zip(confirmed, shared, strict=True):
            if not is_shared:
                self._adopt(part, partition, bar)
        for guess in (clue for clue in clues if clue.role == "guess"):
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
        checks, pairs, before = self.checks, self.checks.pairs, self.groups
        is_open = ~self.known[pairs.rows].all(axis=1)
        likely = is_open & self._fill_photos(pairs.rows, checks.copies)
        copies = likely | (checks.copies & pairs.sure_copies)
        copy_of = connected(len(before), pairs.rows[copies])
        sizes = np.bincount(self.codes)[self.codes]
        if are_groups_known(tuple(self.sources)):
            # A copy that cannot be joined without making a class untestable becomes a caveat.
            rows, closeness = pairs.rows[copies], pairs.detail[copies]
            self._join(joined_closest_first(before, rows, closeness, 0.6 * sizes))
        else:
            self._join(copy_of)
        self._join_look_alikes(before, sizes)
        self.sources += ["copies"] * bool((self.groups != before).any())
        # Groups that still part most pictures from their look-alikes flatter as copies do.
        parted = checks.parted_look_alikes(self.groups)
        if self.photos is None and checks.fraction_in(parted) > MOST:
            return joined(copy_of, connected(len(before), parted))
        return copy_of

    def _join_look_alikes(self, before: Ints, sizes: Ints) -> None:
        """Join neighbouring frames, look-alikes and moved copies, the closest first.

        before : the groups before any copies were joined
        sizes : (N,), of each picture's class
        """
        checks = self.checks
        links: list[Links] = []
        if not self.known.all():
            links += checks.neighbours(last_numbers(self.names), before, self.known)
        if self.photos is None:  # cut-out objects of one kind look alike in unrelated photos
            links += checks.look_alikes(before, self.stated)
        if self.photos is None and self.known.mean() <= MOST and not checks.is_by_pose:
            moved = moved_copies(self.images, self.codes, self.groups)
            links += [(rows, COPY_Z - residuals) for rows, residuals in moved]
        if links:
            rows, z_scores = map(np.concatenate, zip(*links, strict=True))
            kept = self._fill_photos(rows, np.ones(len(rows), bool))
            # Weak links chain. A third of a class still leaves enough groups for folds.
            limits = np.minimum(sizes / 3, max(100, len(sizes) / 20))
            self._join(joined_closest_first(self.groups, rows[kept], z_scores[kept], limits))

    def _within_classes(self, part: _Part) -> list[Ints]:
        """Its groups if numbers restart in each class and on each side, and only in each class."""
        wide = crossed(part.value, self.codes)
        return [crossed(wide, self.sides), wide] if self.sides.any() else [wide]

    def _spans_classes(self, part: _Part) -> bool:
        apart = self._within_classes(part)[-1]
        return self.checks.agreement(part.value, part.rest, apart) >= CONFIRMED

    def _adopt(self, part: _Part, partition: Ints, bar: float) -> None:
        if self.checks.agreement(partition, part.rest, self.groups) < bar:
            return
        if not self._collapses(self._with(partition)) and not self._cuts(partition):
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

    def _cuts(self, partition: Ints, checks: Checks | None = None) -> bool:
        """Whether these would be conditions, which the same objects pass through, and no groups."""
        groups, checks = self._with(partition), checks or self.checks
        parted = checks.parted_look_alikes(groups)
        if checks.fraction_in(parted) <= MOST:
            parted = checks.parted_copies(groups)
            if checks.fraction_in(parted) <= 0.05 or not self._are_few(groups):
                return False
        # Groups that are merely too fine, such as one patient's visits, can be joined.
        return self._collapses(joined(groups, connected(len(groups), parted)))

    def _hides_look_alikes(self, partition: Ints) -> bool:
        """Whether these are a few cameras, say, whose own looks mask the objects that they share.

        If so, pictures are compared without those looks from here on.
        """
        # The mean of a small group is no condition's look.
        if not self._are_few(partition) or np.median(np.bincount(partition)[partition]) < 20:
            return False
        if is_cut := self._cuts(partition, blind := self.checks.within(partition)):
            self.checks = blind
        return is_cut

    def _fill_photos(self, pairs: Ints, is_link: Bools) -> Bools:
        """(P,) whether most boxes of both photos are linked: one alike object makes no copy."""
        if self.photos is None:
            return is_link
        ends = self.photos[pairs]
        linked = np.isin(self.rows, pairs[is_link & (ends[:, 0] != ends[:, 1])])
        is_full = 2 * np.bincount(self.photos, linked) > np.bincount(self.photos)
        return is_link & is_full[ends].all(axis=1)

    def _with(self, partition: Ints) -> Ints:
        return joined(self.groups, partition)

    def _join(self, partition: Ints) -> bool:
        before: Ints = self.groups
        self.groups = self._with(partition)
        return bool((before != self.groups).any())

    def _lost(self, groups: Ints) -> Bools:
        """(classes,) which could be tested with the groups so far, and not with these."""
        now, then = (largest_fraction(self.codes, each) for each in (self.groups, groups))
        return (then > ONE_GROUP) & (now <= ONE_GROUP)

    def _collapses(self, groups: Ints) -> bool:
        return bool(self._lost(groups).mean() >= 0.5)

    def _are_few(self, groups: Ints) -> bool:
        return len(np.unique(groups)) <= FEW * len(self.classes)
