"""Which pictures train and which test, so that no figure is flattered by a leak."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from patchlens.core.arrays import Ints, Labels
from patchlens.core.data.dataset import SINGLE_PICTURES, Dataset
from patchlens.core.errors import InputError
from patchlens.core.evaluation.blocks import NEVER, Blocks, groups_per_class, numbered
from patchlens.core.evaluation.report import counted, listed

EVALUATION_FOLDS = 5
HELD_OUT_ONE_IN = 3
FEWEST_TO_TRAIN = 2  # pictures of a class: one alone has no spread


class TooFewGroupsError(InputError):
    """Fewer than two classes can be tested without a leak."""


@dataclass(frozen=True, eq=False)
class Split:
    train: Ints  # rows, ascending
    test: Ints
    basis: str  # what the split rests on, and all that a reader of its figures must know
    optimistic: bool = False  # test pictures have relatives among the training pictures


def folds(labels: ArrayLike, groups: ArrayLike | None, count: int, seed: int = 0) -> list[Split]:
    """At most `count` folds for choosing settings: whole groups, in blocks of neighbouring rows.

    Every training part has every class. The only group of a class is cut into blocks, which makes
    the folds `optimistic`, and the only picture of a class always trains. The seed moves the
    blocks' borders. Raises TooFewGroupsError unless two classes have two pictures each.
    """
    classes, codes = np.unique(np.ravel(labels), return_inverse=True)
    rows = np.arange(len(codes))
    units = rows if groups is None else numbered(np.ravel(groups))
    lone = (groups_per_class(codes, units) == 1) & (np.bincount(codes) > 1)
    units = numbered(np.where(lone[codes], len(rows) + rows, units))
    basis = "neighbouring pictures" if groups is None else "whole groups"
    if lone.any():
        basis += f"; optimistic, because the only group of {listed(classes[lone])} is cut up"
    splits = _folds(classes[codes], units, rows, count, seed, basis)
    return [replace(each, optimistic=bool(lone.any())) for each in splits]


def evaluation_splits(data: Dataset, seed: int = 0) -> list[Split]:
    """The user's own split, or else folds whose test parts are pooled. No group is ever cut."""
    if own := _own_split(data):
        return _with_leaks_said(data, [own])
    rows = _labelled(data)
    if len(data.classes) < 2:
        raise InputError("An evaluation needs labelled pictures of at least two classes.")
    labels, groups = data.labels[rows], numbered(data.groups[rows])
    try:
        splits = _folds(labels, groups, rows, EVALUATION_FOLDS, seed, rests_on(data))
    except TooFewGroupsError:
        raise TooFewGroupsError(_too_few_groups(data)) from None
    return _with_leaks_said(data, splits)


def hold_out(data: Dataset, seed: int = 0) -> Split:
    """The user's own split, or else about a third of each class held out in whole groups.

    Where nothing can be held out honestly, all labelled pictures train, `test` is empty and `basis`
    gives the reason.
    """
    if own := _own_split(data):
        return _with_leaks_said(data, [own])[0]
    rows = _labelled(data)
    classes, codes = np.unique(data.labels[rows], return_inverse=True)
    if len(classes) < 2:
        return Split(rows, rows[:0], "Nothing is held out: label pictures of two classes first.")
    blocks = Blocks.of(codes, numbered(data.groups[rows]), HELD_OUT_ONE_IN, seed)
    tested = blocks.one_each(FEWEST_TO_TRAIN)
    untested = np.delete(classes, codes[tested])
    if len(classes) - len(untested) < 2:
        return Split(rows, rows[:0], _too_few_groups(data, untested))
    basis = rests_on(data)
    if len(untested):
        basis += f"; too few groups or pictures to test {listed(untested)}"
    return _with_leaks_said(data, [Split(rows[~tested], rows[tested], basis)])[0]


def _folds(
    labels: Labels, groups: Ints, rows: Ints, count: int, seed: int, basis: str
) -> list[Split]:
    classes, codes = np.unique(labels, return_inverse=True)
    count = min(count, int(groups_per_class(codes, groups).max()))
    tested_in = Blocks.of(codes, groups, count, seed).folds(count)
    tested = tested_in != NEVER
    if len(np.unique(codes[tested])) < 2:
        raise TooFewGroupsError("Too few pictures to hold any out. Give two or more of each class.")
    used = np.unique(tested_in[tested])
    basis = f"{counted(len(used), 'fold')} of {basis}"
    if not tested.all():
        basis += (
            f"; too few groups to test {counted(int((~tested).sum()), 'picture')} "
            f"of {listed(classes[np.unique(codes[~tested])])}"
        )
    return [Split(rows[tested_in != each], rows[tested_in == each], basis) for each in used]


def _labelled(data: Dataset) -> Ints:
    return np.flatnonzero(data.labels != "")


def _own_split(data: Dataset) -> Split | None:
    """The source's split, if it leaves two classes to train on and something to test."""
    rows = _labelled(data)
    train, test = rows[data.split[rows] != "test"], rows[data.split[rows] == "test"]
    learnable = np.isin(data.labels[test], np.unique(data.labels[train]))
    if len(np.unique(data.labels[train])) < 2 or not learnable.any():
        return None
    basis = "your own split"
    if unmarked := int((data.split[train] == "").sum()):
        basis += f", with {counted(unmarked, 'unmarked picture')} added to training"
    if not learnable.all():
        strangers = data.labels[test[~learnable]]
        basis += (
            f"; left out: {counted(len(strangers), 'test picture')} of "
            f"{listed(np.unique(strangers))}, with nothing to train on"
        )
    return Split(train, test[learnable], basis)


def rests_on(data: Dataset) -> str:
    if data.groups_from == SINGLE_PICTURES:
        basis = "blocks in file order, with every picture counted as independent"
    elif data.has_known_groups:
        basis = f"whole groups from {data.groups_from}"
    else:
        basis = "blocks in file order with near copies kept together, as no groups are known"
    if (data.split[_labelled(data)] == "test").any():
        basis += "; your own split is not used, as it does not train two classes and test one"
    return basis


def _too_few_groups(data: Dataset, short: Labels | None = None) -> str:
    rows = _labelled(data)
    classes, codes = np.unique(data.labels[rows], return_inverse=True)
    lone = classes[groups_per_class(codes, numbered(data.groups[rows])) == 1]
    if not len(lone):
        names = listed(classes if short is None else short)
        return f"Too few pictures or groups of {names} to spare any for a test. Add more."
    if data.has_known_groups:
        return (
            f"Too few groups to test on: {listed(lone)} can only be learned from one group (from "
            f"{data.groups_from}), and a group is never split. Add pictures from another group."
        )
    return (
        f"Too few groups to test on: {listed(lone)} can only be learned from one picture and its "
        "near copies. Add different pictures, or give each picture's group in a table."
    )


def _with_leaks_said(data: Dataset, splits: list[Split]) -> list[Split]:
    """The same splits, marked if a test picture has a copy or a group mate in training."""
    contents = np.array([hash(image.tobytes()) for image in data.images])
    groups = numbered(data.groups)
    copies = mates = 0
    for split in splits:
        copied = np.isin(contents[split.test], contents[split.train])
        copies += int(copied.sum())
        mates += int((np.isin(groups[split.test], groups[split.train]) & ~copied).sum())
    kin = "a group mate" if data.has_known_groups else "a near copy"
    leaks = [
        f"{what} of {counted(count, 'test picture')}"
        for count, what in [(copies, "an exact copy"), (mates, kin)]
        if count
    ]
    if not leaks:
        return splits
    note = f"; optimistic, because training holds {' and '.join(leaks)}"
    return [replace(each, basis=each.basis + note, optimistic=True) for each in splits]
