"""Which pictures train and which test, so that no figure is flattered by a leak."""

from dataclasses import replace

import numpy as np

from patchlens.core.arrays import Ints, Labels
from patchlens.core.data.dataset import SINGLE_PICTURES, Dataset
from patchlens.core.errors import InputError
from patchlens.core.folds import (
    Blocks,
    Split,
    TooFewGroupsError,
    folds_of_rows,
    groups_per_class,
    numbered,
)
from patchlens.core.text import counted, listed

EVALUATION_FOLDS = 5
HELD_OUT_ONE_IN = 3
FEWEST_TO_TRAIN = 2  # pictures of a class: one alone has no spread


def evaluation_splits(data: Dataset, seed: int = 0) -> list[Split]:
    """The user's own split, or else folds whose test parts are pooled. No group is ever cut."""
    if own := _own_split(data):
        return _with_leaks_said(data, [own])
    rows = _labelled(data)
    if len(data.classes) < 2:
        raise InputError("An evaluation needs labelled pictures of at least two classes.")
    labels, groups = data.labels[rows], numbered(data.groups[rows])
    try:
        splits = folds_of_rows(labels, groups, rows, EVALUATION_FOLDS, seed, rests_on(data))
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
