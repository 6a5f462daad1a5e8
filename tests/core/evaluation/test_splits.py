import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchlens.core.base.folds import TooFewGroupsError, folds
from patchlens.core.base.scheme import Caveat, Scheme
from patchlens.core.data.dataset import Dataset
from patchlens.core.data.loading import load_dataset
from patchlens.core.errors import InputError
from patchlens.core.evaluation.splits import evaluation_splits, hold_out, whole_own_split
from patchlens.core.storage.codec import from_json, to_json


def dataset(labels, groups=None, split=None, images=None):
    """One letter per picture; "." is no label, and "r" and "e" stand for train and test."""
    images = np.random.default_rng(0).random((len(labels), 8, 8)) if images is None else images
    sides = split and [{"r": "train", "e": "test", ".": ""}[side] for side in split]
    return Dataset.of(images, [each.strip(".") for each in labels], groups and list(groups), sides)


layouts = st.lists(st.tuples(st.sampled_from("abc."), st.sampled_from("0123456")), min_size=8)


def assert_sound(data, split):
    assert not set(data.groups[split.train]) & set(data.groups[split.test])
    assert set(data.labels[split.train]) == set(data.classes)
    assert sorted([*split.train, *split.test]) == np.flatnonzero(data.labels != "").tolist()


@given(layouts, st.integers(0, 99))
def test_groups_stay_whole_and_every_class_trains_whatever_the_layout(layout, seed):
    data = dataset(*zip(*layout, strict=True))
    assert_sound(data, hold_out(data, seed))
    try:
        splits = evaluation_splits(data, seed)
    except InputError:
        return
    for split in splits:
        assert_sound(data, split)
    tested = np.concatenate([split.test for split in splits])
    assert len(set(tested)) == len(tested)
    assert ("too few groups" in splits[0].basis) == (len(tested) < (data.labels != "").sum())


def test_without_groups_folds_are_blocks_of_neighbours_in_each_class():
    splits = folds(list("aaaaaabbbbbb"), None, 3)
    assert [each.test.tolist() for each in splits] == [[0, 1, 6, 7], [2, 3, 8, 9], [4, 5, 10, 11]]


def test_groups_follow_the_rows_and_not_their_names():
    first = folds(list("aaaabbbb"), [9, 1, 8, 2, 19, 11, 18, 12], 2)[0]
    assert first.test.tolist() == [0, 1, 4, 5]


def test_the_seed_moves_the_blocks():
    data = dataset("a" * 12 + "b" * 12)
    assert len({tuple(hold_out(data, seed).test) for seed in (0, 1, 2, 0, 1, 2)}) == 3


def test_groups_that_hold_every_class_are_all_tested():
    splits = evaluation_splits(dataset("abcabcabc", "000111222"))
    assert [each.test.tolist() for each in splits] == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]


def test_one_huge_group_leaves_no_fold_empty():
    splits = folds(list("a" * 22 + "bbb"), [0] * 20 + [1, 2, 3, 4, 5], 3)
    assert [len(each.test) for each in splits] == [21, 2, 2]


def test_a_class_with_one_group_always_trains_and_is_named():
    data = dataset("aaaabbbbcc", "0011223344")
    for split in (*evaluation_splits(data), hold_out(data)):
        assert {8, 9} <= set(split.train)
        assert "'c'" in split.basis
        assert not split.optimistic


def test_too_few_groups_get_an_explanation_and_still_train():
    data = dataset("aaaabbbb", "00112222")
    with pytest.raises(TooFewGroupsError, match="'b' can only be learned from one group"):
        evaluation_splits(data)
    split = hold_out(data)
    assert (len(split.train), len(split.test)) == (8, 0)
    assert "'b' can only be learned from one group" in split.basis


def test_folds_for_choosing_settings_cut_a_lone_group_and_own_to_it():
    splits = folds(list("aaaabbbb"), list("00112222"), 2)
    assert [each.test.tolist() for each in splits] == [[0, 1, 4, 5], [2, 3, 6, 7]]
    assert all(each.optimistic and "optimistic" in each.basis for each in splits)
    with pytest.raises(TooFewGroupsError):
        folds(list("aab"), None, 2)


@pytest.mark.parametrize(
    ("labels", "train", "test"), [("aabb", 4, 0), ("aaabbb", 4, 2), ("aaa", 3, 0), ("...", 0, 0)]
)
def test_holding_out_leaves_two_pictures_of_each_class(labels, train, test):
    split = hold_out(dataset(labels))
    assert (len(split.train), len(split.test)) == (train, test)


def test_every_class_is_held_out_even_with_fewer_groups_than_the_others():
    data = dataset("aaaaaabbbbccccdddd", "001122334455667788")
    for seed in range(4):
        assert set(data.labels[hold_out(data, seed).test]) == set("abcd")


def test_the_users_split_is_used_as_it_is():
    data = dataset("abab.ab", split="rreeerr")
    [split] = evaluation_splits(data, seed=3)
    assert (split.train.tolist(), split.test.tolist()) == ([0, 1, 5, 6], [2, 3])
    assert (split.basis, split.optimistic) == ("the data set's own split", False)
    assert hold_out(data).test.tolist() == [2, 3]


def test_what_the_users_split_leaves_open_is_said():
    split = hold_out(dataset("ababac", split="rree.e"))
    assert (split.train.tolist(), split.test.tolist()) == ([0, 1, 4], [2, 3])
    assert "1 unmarked picture added" in split.basis
    assert "1 test picture of 'c'" in split.basis
    assert (
        "the data set's own split is not used" in hold_out(dataset("aaabbb", split="rrreee")).basis
    )


def test_test_pictures_with_a_group_mate_in_training_are_left_out_of_the_users_split():
    data = dataset("ababab", "010234", "rreeee")
    for split in hold_out(data), *evaluation_splits(data):
        assert (split.train.tolist(), split.test.tolist()) == ([0, 1], [3, 4, 5])
        assert split.scheme.caveats == (Caveat("tied_left_out", 1),)
        assert not split.optimistic
    whole = whole_own_split(data)
    assert whole.test.tolist() == [2, 3, 4, 5]
    assert "optimistic, because training holds the group of 1 test picture" in whole.basis


def test_a_split_that_leaks_throughout_gives_way_to_grouped_folds():
    data = dataset("aaabbb" * 2, "012345" * 2, "r" * 6 + "e" * 6)
    for split in hold_out(data), *evaluation_splits(data):
        assert_sound(data, split)
        assert split.scheme.caveats == (Caveat("own_split_leaks", 6),)


def test_a_saved_hold_out_keeps_its_groups_whole_and_names_what_it_cannot_test():
    data = dataset("aaaabbbbcccc", "001122334455")
    split = hold_out(data, saved=np.isin(np.arange(12), [0, 4]))
    assert split.test.tolist() == [0, 1, 4, 5]
    assert (split.scheme.kind, split.scheme.group_sources) == ("saved", ("given",))
    assert split.scheme.caveats == (Caveat("untested", 4, ("c",)),)


def test_a_scheme_can_be_stored():
    scheme = evaluation_splits(dataset("aaaabbbbcc", "0011223344"))[0].scheme
    assert scheme.caveats
    assert from_json(Scheme, json.loads(json.dumps(to_json(scheme)))) == scheme
    with pytest.raises(InputError, match="no caveat 'odd'"):
        from_json(Caveat, {"kind": "odd"})


def test_near_copies_stay_together_however_far_apart_their_files_are():
    rng = np.random.default_rng(0)
    original = np.arange(36) % 12
    images = rng.random((12, 8, 8))[original] + rng.normal(0, 0.01, (36, 8, 8))
    splits = evaluation_splits(dataset("ab" * 18, images=images))
    assert len(splits) == 5
    assert "similar pictures kept together" in splits[0].basis
    assert not any(set(original[each.train]) & set(original[each.test]) for each in splits)


def test_pictures_that_are_declared_independent_are_not_called_groups():
    basis = hold_out(load_dataset("demo:faces", groups_from="none")).basis
    assert basis.endswith("blocks in file order, with every picture counted as independent")
