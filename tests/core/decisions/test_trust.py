"""The one sentence on an error, for each kind of evidence behind it."""

import numpy as np
import pytest
from scipy.stats import binomtest

from patchlens.core.base.scheme import Caveat, Scheme
from patchlens.core.decisions import trust
from patchlens.core.decisions.model import ErrorEstimate
from patchlens.core.evaluation.measurement import measure

PHOTOS = Scheme("folds", ("photos",), 3, group_meanings=("boxes from one photo",))


def error_with(mistakes, pictures, groups, scheme=PHOTOS, is_own=False):
    codes = np.arange(pictures) % 2
    scores = np.where(np.arange(pictures) < mistakes, -1.0, 1.0) * (2 * codes - 1)
    units = np.arange(pictures) % groups
    return ErrorEstimate.of(measure(np.array(["a", "b"]), codes, scores, units, scheme), is_own)


def test_a_low_error_on_few_groups_is_rough_and_says_what_a_group_is():
    error = error_with(3, 90, 4)
    assert trust.in_brief(error) == "error about 3.3% (rough)"
    assert "only 4 groups (a group holds boxes from one photo)" in trust.sentence(error)
    assert error.scheme.caveat("chance")
    assert "guessing" not in trust.sentence(error)


def test_many_independent_pictures_give_the_exact_binomial_range():
    error, (low, high) = error_with(40, 1000, 1000), binomtest(40, 1000).proportion_ci()
    assert trust.in_brief(error) == "error about 4.0%"
    assert trust.sentence(error).endswith(f"expect {low:.1%} to {high:.1%}.")


@pytest.mark.parametrize(
    ("error", "brief", "reason"),
    [
        (error_with(0, 10, 10, is_own=True), "error 0.0% (rough)", "so few"),
        (error_with(48, 100, 100), "error about 48.0%, close to guessing", "guessing (50%)"),
        (
            error_with(2, 200, 200, PHOTOS.with_caveats(Caveat("copies", 7))),
            "optimistic error about 1.0%",
            "a copy of 7 test pictures",
        ),
        (
            error_with(20, 200, 200, PHOTOS.with_caveats(Caveat("questions", 200))),
            "no fair test",
            "chosen for being hard",
        ),
    ],
)
def test_one_sentence_gives_the_reason_for_doubt(error, brief, reason):
    assert trust.in_brief(error) == brief
    assert reason in trust.sentence(error)
    assert ". " not in trust.sentence(error)


def test_no_caveat_is_lost_and_a_refitted_model_claims_no_held_out_pictures():
    caveat = Caveat.about("untested", ["c"], 4)
    error = error_with(2, 200, 198, Scheme("folds", ("copies",), 5, (caveat,)))
    caption = f"{trust.sentence(error)} {trust.footnote(error)}"
    for text in caption, " ".join(trust.details(error)):
        assert caveat.text() in text.lower()
        assert "198 groups" in text
        assert "held" not in text
        assert "no groups" not in text


def test_one_fold_is_not_called_cross_validation():
    assert str(Scheme("folds", ("given",), folds=1)) == "a single split on whole groups"
