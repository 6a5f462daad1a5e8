"""Settle a set's groups from what its source states, its names suggest and its pictures show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from patchlens.core.arrays import Bools, Floats, Ints, Strings
from patchlens.core.base.scheme import GROUP_SOURCES, GroupSource, are_groups_known
from patchlens.core.data.groups.clues import COPIES, SHARED, Clue, Clues, name_parts
from patchlens.core.data.groups.copies import ENOUGH, PLAIN_COPY, Ties, find_ties
from patchlens.core.data.groups.detail import local_contrast, thumbnails, unit_rows
from patchlens.core.data.groups.partitions import (
    connected,
    crossed,
    first_rows,
    identical_pictures,
    joined,
    joined_within_limits,
    largest_fraction,
    random_mates,
)
from patchlens.core.progress import track
from patchlens.core.text import some_of

# The `_agreement` that a part of the names needs to give groups, and to add to stated ones.
CONFIRMED, BEYOND_DOUBT = 0.7, 0.9
ENOUGH_ACROSS_SIDES = 0.2  # evidence to overrule the source's split into train and test
FEW = 10  # groups in a class: there are seldom more cameras or exposures
FEWEST_SUBJECTS = 5  # fewer values that recur in every class are conditions, such as cameras
MOST = 0.5  # of the pictures, or of the classes
TRIALS, FEWEST_TRIALS = 300, 16  # pairs that check a guess; with fewer, any rate may be luck
ONE_GROUP = 0.9  # of a class: with more in one group, too little is left to test on


@dataclass(frozen=True, eq=False)
class Grouping:
    groups: Strings  # (N,)
    given: Strings | None  # (N,) as the source alone gives them, whatever the pictures show
    copy_of: Ints  # (N,) a number that the pictures of one object share
    same_as: Ints  # (N,) the same, for plain copies alone
    sources: tuple[GroupSource, ...]
    notes: tuple[str, ...] = ()
    meanings: tuple[str, ...] = ()  # what a group is here, such as "boxes from one photo"

    def take(self, rows: Ints | slice) -> Self:
        given = None if self.given is None else self.given[rows]
        groups, copy_of, same_as = self.groups[rows], self.copy_of[rows], self.same_as[rows]
        return replace(self, groups=groups, given=given, copy_of=copy_of, same_as=same_as)


def find_groups(
    images: Floats, names: Strings, labels: Strings, split: Strings, clues: Clues
) -> Grouping:
    """Join what the clues, the names and the pictures themselves tie together."""
    if not len(images):
        return Grouping(names, None, np.arange(0), np.arange(0), ("copies",))
    groups = _Groups(images, names.tolist(), labels, split, clues)
    for clue in clues.found:
        if clue.role not in ("guess", "column"):
            groups.use_stated(clue)
    if clues.search == "nothing" or len(images) < 2:
        identical = identical_pictures(images)
        return groups.result(identical, identical)
    if clues.search == "all":
        groups.try_guesses(clues.found)
    return groups.result(*groups.join_ties())


class _Part(NamedTuple):
    """A part of the names, or a column, that may name groups. The arrays are partitions."""

    source: GroupSource
    meaning: str
    value: Ints
    rest: Ints  # the name without this part


class _Groups:
    """The groups so far, as a partition, and what they came from."""

    def __init__(
        self, images: Floats, names: list[str], labels: Strings, split: Strings, clues: Clues
    ) -> None:
        self.images, self.names, self.labels, self.clues = images, names, labels, clues
        self.classes, self.codes = np.unique(labels, return_inverse=True)
        self.sides = np.unique(split, return_inverse=True)[1]
        self.rows: Ints = np.arange(len(names))
        self.groups: Ints = self.rows
        self.is_stated = np.zeros(len(names), bool)  # whether the source gives the whole group
        self.is_known = self.is_stated.copy()  # the same, or an accepted guess gives it
        self.sources: list[GroupSource] = []
        self.meanings: list[str] = []
        self.notes: list[str] = []
        self.naming: list[Clue] = []  # the clues in use, whose values name the groups

    @cached_property
    def ties(self) -> Ties:
        return find_ties(self.images, self.labels, self.groups)

    def result(self, copy_of: Ints, same_as: Ints) -> Grouping:
        names = self.names
        for clue in sorted(self.naming, key=lambda clue: clue.role == "photo")[::-1]:
            names = [value or name for value, name in zip(clue.values, names, strict=True)]
        firsts = np.unique(self.groups).tolist()
        if len({names[row] for row in firsts}) < len(firsts):  # two clues use one name
            names = [f"{name} ({row + 1})" for row, name in enumerate(names)]
        # With one box in each photo nothing is joined, but the groups are still known.
        sources = self.sources or [source for clue in self.naming for source in clue.sources]
        if not sources and self.clues.search != "nothing":
            sources = ["copies"]
        return Grouping(
            np.array(names)[self.groups],
            self._given(),
            copy_of,
            same_as,
            tuple(source for source in GROUP_SOURCES if source in sources),
            tuple(self.notes),
            tuple(dict.fromkeys(self.meanings)),
        )

    def _given(self) -> Strings | None:
        """The first clue's own groups. Figure recipes hold their digest, so this is a format."""
        for role in "stated", "guess", "photo":
            for clue in (each for each in self.clues.found if each.role == role):
                if role == "photo" and clue.sources != ("photos",):
                    continue
                is_one_group = largest_fraction(self.codes, first_rows(clue.values)) == 1
                if role != "guess" or not is_one_group[np.bincount(self.codes) > 1].any():
                    pairs = zip(clue.values, self.names, strict=True)
                    return np.array([value or name for value, name in pairs])
        return np.array(self.names) if self.clues.search == "nothing" else None

    def use_stated(self, clue: Clue) -> None:
        """Use a clue, unless it names a condition, such as "visit 1" of every patient."""
        partition, is_whole = first_rows(clue.values), clue.role != "photo"
        is_checked = self.clues.search == "all" and clue.may_be_condition
        if self.naming and is_whole and self._merges_too_much(partition):
            self.notes.append(
                f"Not used for groups, as it would merge almost everything: {clue.title}."
            )
        elif is_checked and not self.naming and self._separates(partition, self.ties):
            self.notes.append(
                f"Not used for groups, as it would separate similar pictures: {clue.title}. "
                "Set groups_from to table to use it."
            )
        else:
            if self._adds_to_groups(partition) or (is_whole and not self.naming):
                self._join(partition, clue.sources, clue.meaning)
            self.naming.append(clue)
            if is_whole:
                self.is_stated |= np.array(clue.values) != ""
                self.is_known |= self.is_stated

    def try_guesses(self, clues: Sequence[Clue]) -> None:
        """Use the name parts that the pictures confirm, and usual guesses that they allow."""
        needed = BEYOND_DOUBT if self.is_known.mean() > MOST else CONFIRMED
        parts = [
            _Part(source, SHARED[source], first_rows(values), first_rows(rest))
            for source, values, rest in name_parts(self.names)
        ]
        parts += [
            _Part("table", clue.meaning, first_rows(clue.values), np.zeros_like(self.rows))
            for clue in clues
            if clue.role == "column"
        ]
        confirmed = [
            (rate, part, partition)
            for part in track(parts, "Checking groups")
            for partition in self._within_classes(part)
            if (rate := self._agreement(partition, part, self.groups)) >= needed
        ]
        confirmed.sort(key=lambda each: (-round(each[0], 1), -len(np.unique(each[2]))))
        spanning = []
        for _, part, partition in confirmed:
            if self._agreement(part.value, part, self._within_classes(part)[-1]) >= CONFIRMED:
                spanning.append((part, partition))
            else:
                self._use_if_confirmed(part, partition, needed)
        for guess in (clue for clue in clues if clue.role == "guess"):
            self._use_unless_refuted(guess)
        # A part that spans classes may be a camera, so it is used only as a last resort.
        for part, partition in spanning:
            if self.is_known.mean() <= MOST and len(np.unique(part.value)) >= FEWEST_SUBJECTS:
                self._use_if_confirmed(part, partition, needed)
        # A part that gives groups within each class may also hold across classes.
        for part in parts:
            narrow, *_ = self._within_classes(part)
            if (narrow != self.rows).any() and not self._adds_to_groups(narrow):
                self._use_if_confirmed(part, part.value, needed)

    def join_ties(self) -> tuple[Ints, Ints]:
        """Join the pictures of each object. Returns `copy_of` and `same_as` of a `Grouping`."""
        (pairs, correlation, evidence), count, before = self.ties, len(self.rows), self.groups
        is_kept = np.equal(*self.sides[pairs.T]) | (evidence > ENOUGH_ACROSS_SIDES)
        order = np.flatnonzero(is_kept)[np.argsort(-evidence[is_kept])]
        pairs, is_copy = pairs[order], correlation[order] > PLAIN_COPY
        if not are_groups_known(tuple(self.sources)):
            self.groups = joined(before, connected(count, pairs[is_copy]))
        # Only a plain copy overrules two known groups.
        is_open = is_copy | ~self.is_known[pairs].all(axis=1)
        is_weak = evidence[order[is_open]] < 2 * ENOUGH
        self.groups = joined_within_limits(self.groups, pairs[is_open], is_weak, self.codes)
        is_inside = self.groups[pairs[:, 0]] == self.groups[pairs[:, 1]]
        is_new = is_inside & (before[pairs[:, 0]] != before[pairs[:, 1]])
        if is_new.any():
            self.sources.append("copies")
            self.meanings.append(COPIES if is_copy[is_new].all() else "pictures of one object")
        # A mirrored or turned copy may rightly have another label, as with b and d.
        first, second = (thumbnails(self.images[rows]) for rows in pairs[is_copy].T)
        same_as = connected(count, pairs[is_copy][np.abs(first - second).mean(axis=(1, 2)) < 0.02])
        # Copies that stay apart make the error optimistic, as do ties between most pictures.
        if len(np.unique(pairs[~is_inside])) <= MOST * count:
            pairs = pairs[is_copy | is_new]
        return connected(count, pairs), same_as

    def _within_classes(self, part: _Part) -> list[Ints]:
        """Its groups if numbers restart in each class and on each side, and only in each class."""
        wide = crossed(part.value, self.codes)
        return [crossed(wide, self.sides), wide] if self.sides.any() else [wide]

    def _agreement(self, partition: Ints, part: _Part, groups: Ints) -> float:
        """How often a picture is closer to a mate in `partition` than to a stranger.

        It is 0 if that may be luck. Mates that `groups` joins already are not tried. A stranger
        shares the rest of the mate's name if it can, so that both come from one camera, say.
        """
        mates, matched = random_mates(partition), random_mates(crossed(part.rest, self.codes))
        strangers = np.where(partition[matched] != partition, matched, random_mates(self.codes))
        is_tried = (groups != groups[mates]) & (partition[strangers[mates]] != partition)
        rows = np.random.default_rng(0).permutation(self.rows[is_tried])[:TRIALS]
        if len(rows) < FEWEST_TRIALS:
            return 0
        pixels = self.images[np.r_[rows, mates[rows], strangers[mates[rows]]]]
        rate = 0.0
        # Pixels recognise a session by its light, and detail recognises an object in any light.
        for view in pixels, unit_rows(local_contrast(thumbnails(pixels))):
            own, *others = view.reshape(3, len(rows), -1)
            to_mate, to_stranger = (np.linalg.norm(own - each, axis=1) for each in others)
            rate = max(rate, float(np.mean(to_mate < to_stranger)))
        return rate if rate - 0.5 >= 2 / np.sqrt(len(rows)) else 0  # four standard errors

    def _use_if_confirmed(self, part: _Part, partition: Ints, needed: float) -> None:
        if self._agreement(partition, part, self.groups) < needed:
            return
        if not self._merges_too_much(partition) and not self._separates(partition, self.ties):
            self._join(partition, [part.source], part.meaning)
            self.is_known |= np.bincount(partition)[partition] > 1

    def _use_unless_refuted(self, guess: Clue) -> None:
        partition = first_rows(guess.values)
        if not self._adds_to_groups(partition):
            if self.sources:
                self.naming.append(guess)
            return
        partition = np.where(self.is_stated[partition] & self.is_stated, self.rows, partition)
        if (partition == self.rows).all():
            return
        lost = self._untestable_with(partition)
        advice = f"so they are not used. Set groups_from to {guess.sources[0]} to use them."
        if lost.any():
            if lost.mean() <= MOST and not self.is_known.any():
                short = some_of(self.classes[lost].tolist()) or "a class"
                self.notes.append(
                    f"The {guess.title} suggest groups, but {short} would have only one, {advice}"
                )
        elif self._separates(partition, self.ties) or self._hides_ties(partition):
            self.notes.append(
                f"The {guess.title} suggest groups, but those would separate similar pictures, "
                f"as exposures or cameras do, {advice}"
            )
        else:
            self._join(partition, guess.sources, guess.meaning)
            self.naming.append(guess)
            self.is_known |= np.array(guess.values) != ""

    def _separates(self, partition: Ints, ties: Ties) -> bool:
        """Whether the same objects recur throughout these groups, as they do under each camera."""
        groups = joined(self.groups, partition)
        is_cut = groups[ties.pairs[:, 0]] != groups[ties.pairs[:, 1]]
        if len(np.unique(ties.pairs[is_cut])) <= MOST * len(groups):
            is_cut &= ties.correlation > PLAIN_COPY
            has_copies = len(np.unique(ties.pairs[is_cut])) > 0.05 * len(groups)
            if not (has_copies and self._are_few(groups)):
                return False
        # Groups that are merely too fine, such as one patient's visits, can be joined instead.
        return self._merges_too_much(joined(groups, connected(len(groups), ties.pairs[is_cut])))

    def _hides_ties(self, partition: Ints) -> bool:
        """Whether these are a few cameras whose backgrounds hide the objects that they share.

        If so, the ties that appear without those backgrounds are used from here on.
        """
        # The mean of a small group holds its objects, and not only its background.
        if not self._are_few(partition) or np.median(np.bincount(partition)[partition]) < 20:
            return False
        objects = thumbnails(self.images)
        for group in np.unique(partition):
            objects[partition == group] -= objects[partition == group].mean(axis=0)
        ties = find_ties(objects, self.labels, partition)
        if hides := self._separates(partition, ties):
            self.ties = ties
        return hides

    def _adds_to_groups(self, partition: Ints) -> bool:
        return bool((self.groups[partition] != self.groups).any())

    def _join(self, partition: Ints, sources: Sequence[GroupSource], meaning: str) -> None:
        self.groups = joined(self.groups, partition)
        self.sources += sources
        self.meanings.append(meaning)

    def _untestable_with(self, partition: Ints) -> Bools:
        """(classes,) those that can be tested now, but not once `partition` is joined."""
        both = self.groups, joined(self.groups, partition)
        now, then = (largest_fraction(self.codes, each) for each in both)
        return (then > ONE_GROUP) & (now <= ONE_GROUP)

    def _merges_too_much(self, partition: Ints) -> bool:
        return bool(self._untestable_with(partition).mean() >= MOST)

    def _are_few(self, groups: Ints) -> bool:
        return len(np.unique(groups)) <= FEW * len(self.classes)
