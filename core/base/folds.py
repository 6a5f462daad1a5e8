"""Folds for cross-validation: whole groups, assigned to blocks in the order of the rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Bools, Ints, Labels
from patchlens.core.base.scheme import Caveat, Scheme
from patchlens.core.errors import InputError

NEVER = -1  # the fold of a picture that always trains
FEWEST_TO_CHOOSE = 10  # groups; with fewer, one of them moves the error by over ten points
GOLDEN = 0.6180339887  # the golden ratio's fraction, so that successive seeds start far apart


def numbered(values: Labels) -> Ints:
    """Each value's number, counted in the order of first appearance."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def groups_per_class(codes: Ints, groups: Ints) -> Ints:
    """(classes,): how many groups hold a picture of each class."""
    stride = groups.max() + 1
    return np.bincount(np.unique(codes * stride + groups) // stride)


@dataclass(frozen=True, eq=False)
class Blocks:
    """Each class's groups, cut into runs of about equal numbers of pictures.

    A group that spans classes goes with the class of fewest groups. The only group of a class is in
    no block, because that class could not be learned without it. Seed 0 starts the first block at
    the first row; other seeds start further on, and wrap round.
    """

    codes: Ints  # (N,)
    groups: Ints  # (N,), from `numbered`
    runs: list[list[Ints]]  # per class, per block, the groups

    @classmethod
    def of(cls, codes: Ints, groups: Ints, count: int, seed: int) -> Self:
        counts, sizes = groups_per_class(codes, groups), np.bincount(groups)
        assigned = np.zeros(len(sizes), dtype=bool)
        assigned[groups[counts[codes] == 1]] = True
        runs = []
        for code in np.argsort(counts, kind="stable"):
            own = np.unique(groups[(codes == code) & ~assigned[groups]])
            if len(own):
                assigned[own] = True
                own = np.roll(own, int(seed * GOLDEN % 1 * len(own)))
                runs.append(np.split(own, _cuts(sizes[own], min(count, len(own)))))
        return cls(codes, groups, runs)

    def folds(self, count: int) -> Ints:
        """(N,): the fold in which each picture is tested, or NEVER."""
        fold = np.full(self.groups.max() + 1, NEVER)
        spare = 0
        for blocks in self.runs:
            # Classes with too few blocks take turns, so that the folds come out alike in size.
            start = 0 if len(blocks) == count else spare
            spare += len(blocks)
            for index, block in enumerate(blocks):
                fold[block] = (start + index) % count
        tested_in = fold[self.groups]
        for each in range(count):
            tested = tested_in == each
            tested_in[tested & ~self._without_needed(1, tested)] = NEVER
        return tested_in

    def one_each(self, keep: int) -> Bools:
        """(N,): a block of every class that can spare one and still keep `keep` pictures."""
        tested = np.zeros(self.groups.max() + 1, dtype=bool)
        for blocks in self.runs:
            sizes = [np.isin(self.groups, block).sum() for block in blocks]
            spared = [
                block
                for block, size in zip(blocks, sizes, strict=True)
                if 2 * size <= sum(sizes) or size == min(sizes)
            ]
            tested[spared[-1]] = True
        return self._without_needed(keep, tested[self.groups])

    def every_third(self, keep: int) -> Bools:
        """(N,): every third block of each class, as far as it keeps `keep` pictures."""
        tested = np.zeros(self.groups.max() + 1, dtype=bool)
        for blocks in self.runs:
            for block in blocks[1::3]:
                tested[block] = True
        return self._without_needed(keep, tested[self.groups])

    def _without_needed(self, keep: int, tested: Bools) -> Bools:
        """`tested`, less the groups that a class needs to have `keep` pictures to train on."""
        for code in range(self.codes.max() + 1):
            own = self.codes == code
            while (own & ~tested).sum() < keep and (own & tested).any():
                tested = tested & (self.groups != self.groups[own & tested][0])
        return tested


def _cuts(sizes: Ints, count: int) -> Ints:
    """Where to cut a row of groups into `count` runs, none of them empty."""
    steps = np.arange(1, count)
    cuts = np.searchsorted(np.cumsum(sizes) - sizes / 2, sizes.sum() * steps / count)
    return np.maximum.accumulate(np.clip(cuts - steps, 0, len(sizes) - count)) + steps


class TooFewGroupsError(InputError):
    """Fewer than two classes can be tested without a leak."""


@dataclass(frozen=True, eq=False)
class Split:
    """folds : where nothing is spared for `test`, the splits that cross-validate the model"""

    train: Ints  # rows, ascending
    test: Ints
    scheme: Scheme
    folds: tuple["Split", ...] = ()

    @property
    def tested(self) -> Ints:
        """The rows that get a held-out score, ascending."""
        return np.sort(np.concatenate([self.test, *(fold.test for fold in self.folds)]))

    @property
    def basis(self) -> str:
        """What the split rests on, and all that a reader of its figures must know."""
        return str(self.scheme)

    @property
    def optimistic(self) -> bool:
        return self.scheme.optimistic


def folds(
    labels: ArrayLike, groups: ArrayLike | None, count: int, seed: int = 0, fewest: int = 2
) -> list[Split]:
    """At most `count` folds for choosing settings: whole groups, in blocks of neighbouring rows.

    Every training part has every class. The only group of a class is cut into blocks, which makes
    the folds `optimistic`, and the only picture of a class always trains. The seed moves the
    blocks' borders. Raises TooFewGroupsError unless `fewest` classes have two pictures each.
    """
    classes, codes = np.unique(np.ravel(labels), return_inverse=True)
    units, caveat = units_to_leave_out(classes, codes, groups)
    scheme = Scheme("folds", () if groups is None else ("given",)).with_caveats(caveat)
    rows = np.arange(len(codes))
    return folds_of_rows(classes[codes], numbered(units), rows, count, seed, scheme, fewest)


def units_to_leave_out(
    classes: Labels, codes: Ints, groups: ArrayLike | None
) -> tuple[Ints, Caveat | None]:
    """(N,) the groups as numbers, with the only group of a class cut into single pictures."""
    rows = np.arange(len(codes))
    units = rows if groups is None else numbered(np.ravel(groups))
    is_cut = (groups_per_class(codes, units) == 1) & (np.bincount(codes) > 1)
    caveat = Caveat.about("cut_group", classes[is_cut]) if is_cut.any() else None
    return np.where(is_cut[codes], len(rows) + rows, units), caveat


def folds_of_rows(
    labels: Labels, groups: Ints, rows: Ints, count: int, seed: int, scheme: Scheme, fewest: int
) -> list[Split]:
    """Folds of `rows`, which have these labels and groups. `scheme` gains what the folds add."""
    classes, codes = np.unique(labels, return_inverse=True)
    count = min(count, int(groups_per_class(codes, groups).max()))
    tested_in = Blocks.of(codes, groups, count, seed).folds(count)
    tested = tested_in != NEVER
    if len(np.unique(codes[tested])) < fewest:
        raise TooFewGroupsError("Too few pictures to hold any out. Give two or more of each class.")
    used = np.unique(tested_in[tested])
    scheme = replace(scheme, kind="folds", folds=len(used))
    if len(untested := codes[~tested]):
        names = classes[np.unique(untested)]
        scheme = scheme.with_caveats(Caveat.about("untested", names, len(untested)))
    return [Split(rows[tested_in != each], rows[tested_in == each], scheme) for each in used]


def gamma_caveat(labels: Labels, groups: Labels) -> Caveat | None:
    """A caveat if these training pictures are in too few groups to choose γ by validation."""
    codes, units = numbered(labels), numbered(groups)
    count = int(units.max()) + 1
    # With two groups in a class, each fold learns that class from a single one.
    is_enough = count >= FEWEST_TO_CHOOSE and np.median(groups_per_class(codes, units)) > 2
    return None if is_enough else Caveat("few_groups_for_gamma", count)
