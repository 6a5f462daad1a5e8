"""Which pictures train and which test, so that no leak makes an error optimistic."""

from dataclasses import replace

import numpy as np

from patchlens.core.arrays import Bools, Ints, Labels
from patchlens.core.base.folds import (
    Blocks,
    Split,
    TooFewGroupsError,
    folds_of_rows,
    groups_per_class,
    numbered,
)
from patchlens.core.base.scheme import LEAKS, Caveat, Scheme
from patchlens.core.data.dataset import QUESTION, Dataset
from patchlens.core.errors import InputError

EVALUATION_FOLDS = 5
HELD_OUT_ONE_IN = 3
SPREAD_BLOCKS = 15  # of each class, so that a held-out third comes from all along the file order
# With more pictures and more groups than these, a third measures as closely as is useful, in a
# sixth of the time that five folds take.
MANY_PICTURES, MANY_GROUPS = 5000, 500
FEWEST_TO_TRAIN = 2  # pictures of a class: one alone has no variance
FEWEST_TO_TEST = 5  # pictures of a class that must be left of a split that leaks
# Questions are no selection once a person has labelled all pictures but this share, such as a few
# that are excluded. Those could lower the error by that share of itself at most.
FEW_UNASKED = 0.05


def evaluation_splits(data: Dataset, seed: int = 0) -> list[Split]:
    """The user's own split less what leaks, or else folds whose test parts are pooled."""
    own, scheme = _own_split_or_scheme(data)
    if own:
        return [own]
    rows = _labelled(data)
    if not data.normal:
        check_has_classes(data)
    labels, groups = data.labels[rows], numbered(data.groups[rows])
    try:
        fewest = 1 if data.normal else 2  # good parts alone still show the false alarms
        splits = folds_of_rows(labels, groups, rows, EVALUATION_FOLDS, seed, scheme, fewest)
    except TooFewGroupsError:
        raise TooFewGroupsError(_nothing_held_out(data).basis) from None
    return _with_caveats(data, splits)


def model_split(data: Dataset, seed: int = 0) -> Split:
    """What one model trains on and is measured by.

    That is the user's own split, or else every labelled picture, with the folds of an evaluation.
    """
    third, rows = hold_out(data, seed, is_spread=True), _labelled(data)
    if third.scheme.kind == "own" or (len(data.person_classes) < 2 and not data.normal):
        return third
    is_large = len(rows) > MANY_PICTURES and len(np.unique(data.groups[rows])) > MANY_GROUPS
    try:
        folds = [third] if is_large and len(third.test) else evaluation_splits(data, seed)
    except TooFewGroupsError:
        return _nothing_held_out(data)
    return Split(rows, rows[:0], folds[0].scheme, tuple(folds))


def hold_out(
    data: Dataset, seed: int = 0, saved: Bools | None = None, is_spread: bool = False
) -> Split:
    """The user's own split less what leaks, or else a third of each class in whole groups.

    Where nothing can be held out honestly, all labelled pictures train, `test` is empty and `basis`
    gives the reason.

    saved : (N,) the pictures that a project held out. They are kept, with their groups, for as
        long as every class is left to train on.
    is_spread : the third comes from several places in the file order, and is not one block
    """
    own, scheme = _own_split_or_scheme(data)
    if own:
        return own
    rows = _labelled(data)
    classes, codes = np.unique(data.labels[rows], return_inverse=True)
    if len(classes) < 2:
        return Split(rows, rows[:0], Scheme("none", caveats=(Caveat("one_class"),)))
    count = SPREAD_BLOCKS if is_spread else HELD_OUT_ONE_IN
    blocks = Blocks.of(codes, numbered(data.groups[rows]), count, seed)
    tested = blocks.every_third(FEWEST_TO_TRAIN) if is_spread else blocks.one_each(FEWEST_TO_TRAIN)
    if saved is not None:
        kept = np.isin(data.groups[rows], data.groups[saved])
        trains_all = len(np.unique(codes[~kept])) == len(classes)
        if trains_all and kept.any() and (kept != tested).any():
            tested, scheme = kept, replace(scheme, kind="saved")
    untested = np.delete(classes, codes[tested])
    if len(classes) - len(untested) < 2 and scheme.kind != "saved":
        return _nothing_held_out(data, untested)
    if len(untested):
        count = np.isin(data.labels, untested).sum()
        scheme = scheme.with_caveats(Caveat.about("untested", untested, count))
    return _with_caveats(data, [Split(rows[~tested], rows[tested], scheme)])[0]


def check_has_classes(data: Dataset) -> None:
    if len(data.person_classes) < 2:
        why = " Model-labelled pictures do not count." if data.is_model_labelled.any() else ""
        raise InputError(f"An evaluation needs labelled pictures of at least two classes.{why}")


def origin_caveats(data: Dataset, tested: Ints) -> list[Caveat]:
    """What a figure on these rows must say of model-labelled pictures and of hard questions."""
    is_selection = np.mean(data.person_labels == "") > FEW_UNASKED
    counts = {
        "model_labelled": int(data.is_model_labelled.sum()),
        "questions": int((data.origins[tested] == QUESTION).sum()) if is_selection else 0,
    }
    return [Caveat(kind, count) for kind, count in counts.items() if count]


def whole_own_split(data: Dataset) -> Split | None:
    """The source's split with any leaks, if it has two classes to train on and one to test.

    An inspected set needs only good parts to train on.
    """
    rows = _labelled(data)
    train, test = rows[data.split[rows] != "test"], rows[data.split[rows] == "test"]
    trained = np.unique(data.labels[train])
    learnable = np.isin(data.labels[test], data.classes if data.normal else trained)
    can_train = data.normal in trained if data.normal else len(trained) >= 2
    if not (can_train and learnable.any()):
        return None
    scheme = Scheme("own", data.group_sources, group_meanings=data.grouping.meanings)
    if unmarked := int((data.split[train] == "").sum()):
        scheme = scheme.with_caveats(Caveat("unmarked", unmarked))
    if len(unknown := data.labels[test[~learnable]]):
        scheme = scheme.with_caveats(Caveat.about("untrainable", np.unique(unknown), len(unknown)))
    return _with_caveats(data, [Split(train, test[learnable], scheme)])[0]


def _own_split_or_scheme(data: Dataset) -> tuple[Split | None, Scheme]:
    """The leak-free part of the source's split, if that is enough; and the scheme to use if not."""
    scheme = Scheme("hold-out", data.group_sources, group_meanings=data.grouping.meanings)
    whole = whole_own_split(data)
    if whole is None:
        has_test = (data.split[_labelled(data)] == "test").any()
        return None, scheme.with_caveats(Caveat("own_split_unused") if has_test else None)
    if not whole.optimistic:
        return whole, scheme
    tied = np.logical_or(*_ties(data, whole))
    _, codes, sizes = np.unique(data.labels[whole.test], return_inverse=True, return_counts=True)
    left = np.bincount(codes, ~tied)
    if (left < np.minimum(FEWEST_TO_TEST, sizes / 2)).any():
        return None, scheme.with_caveats(Caveat("own_split_leaks", int(tied.sum())))
    sound = whole.scheme.without(*LEAKS).with_caveats(Caveat("tied_left_out", int(tied.sum())))
    return Split(whole.train, whole.test[~tied], sound), scheme


def _labelled(data: Dataset) -> Ints:
    """Model-labelled rows do not even train: the test pictures' labels have shaped theirs."""
    return np.flatnonzero(data.person_labels != "")


def _nothing_held_out(data: Dataset, short: Labels | None = None) -> Split:
    """All labelled pictures train. `short` are the classes that could spare no picture."""
    rows = _labelled(data)
    classes, codes = np.unique(data.labels[rows], return_inverse=True)
    lone = classes[groups_per_class(codes, numbered(data.groups[rows])) == 1]
    if len(lone):
        reason = Caveat.about("one_group" if data.has_known_groups else "one_picture", lone)
    else:
        reason = Caveat.about("few_pictures", classes if short is None else short)
    return Split(rows, rows[:0], Scheme("none", data.group_sources, caveats=(reason,)))


def _ties(data: Dataset, split: Split) -> tuple[Bools, Bools]:
    """For each test picture, whether training holds a copy of it, and whether a group mate."""
    copied, mated = (
        np.isin(column[split.test], column[split.train])
        for column in (data.grouping.copy_of, data.groups)
    )
    # Without known groups, a group is a picture and its near copies.
    copied |= mated & (not data.has_known_groups)
    return copied, mated & ~copied


def _with_caveats(data: Dataset, splits: list[Split]) -> list[Split]:
    """The same splits, with caveats on the labels' origins and on relatives in training."""
    counts = sum(np.sum(_ties(data, split), axis=1) for split in splits)
    kinds = zip(("copies", "group_mates"), np.ravel(counts).tolist(), strict=True)
    caveats = [Caveat(kind, count) for kind, count in kinds if count]
    caveats += origin_caveats(data, np.concatenate([split.test for split in splits]))
    return [Split(each.train, each.test, each.scheme.with_caveats(*caveats)) for each in splits]
