"""An error in plain words: how large it is, how far it can be trusted, and why.

The window, the commands, the captions and the report all take their words from here.
"""

from patchlens.core.base.scheme import LEAKS, Caveat, are_groups_known
from patchlens.core.decisions.model import ErrorEstimate
from patchlens.core.evaluation.intervals import range_text
from patchlens.core.text import as_sentence, counted

WIDE_INTERVAL = 0.15  # an error whose interval is wider than this is called rough
NEAR_GUESSING = 0.6  # of the error of guessing
OPTIMISTIC = LEAKS | {"threshold"}
SCOPE = {"untested", "untrainable", "noise", "shifts"}  # caveats that change what was measured
BALANCED = (
    "This is the balanced error: the mean of the classes' error rates. A small class counts as "
    "much as a large one, so it can differ from the share of pictures that are wrong."
)
BALANCED_IN_SHORT = "It is the balanced error, in which all classes count equally."
INTERVAL = (
    "A range is a 95% interval, from resampling whole groups. It allows that the next group "
    "could be all wrong, so it stays wide while groups are few, even with no mistakes."
)
UNKNOWN_SUBJECTS = (
    "The source does not say which pictures show the same subject. If many do, expect more "
    "mistakes on new subjects."
)


def in_brief(error: ErrorEstimate) -> str:
    """Such as "error about 3.3% (rough)", for a header. `sentence` gives the reason."""
    if error.scheme.caveat("questions"):
        return "no fair test"  # the error on the hardest pictures says little of the others
    text = f"error {_figure(error)}"
    if _flaw(error):
        text = f"optimistic {text}"
    if _is_near_guessing(error):
        return f"{text}, close to guessing"
    return f"{text} (rough)" if _is_rough(error) else text


def sentence(error: ErrorEstimate) -> str:
    """The error, how far it can be trusted, and why."""
    start, span = f"The error is {_figure(error)} on {tested(error)}", range_text(error.interval)
    if flaw := _flaw(error):
        return f"{start}, but that is {flaw.text()}."
    if _is_near_guessing(error):
        guessing = f"not clearly better than guessing ({_guessing(error):.0%})"
        return f"{start}, which is {guessing}: the true error could be anywhere from {span}."
    if not _is_rough(error):
        return f"{start}, so on new pictures of the same kind expect {span}."
    reason = f"{_few_groups(error)}, so" if _has_large_groups(error) else "with so few pictures"
    return f"{start}, but {reason} the true error could be anywhere from {span}."


def basis_sentence(error: ErrorEstimate) -> str:
    """The same without the figure, to follow other figures from the same test."""
    start = f"This was measured on {tested(error)}"
    if flaw := _flaw(error):
        return f"{start}, but it is {flaw.text()}."
    if _is_rough(error) and _has_large_groups(error):
        return f"{start}, but {_few_groups(error)}, so it is rough."
    return f"{start}."


def tested(error: ErrorEstimate) -> str:
    """The test pictures, in words that also hold for a model that was then trained on them."""
    pictures = counted(error.pictures, "picture")
    text = f"{pictures}, each tested by a model trained without it"
    if error.is_own:
        text = f"{pictures} that the model was not trained on"
    scope = [each.text() for each in error.scheme.caveats if each.kind in SCOPE]
    return f"{text} ({'; '.join(scope)})" if scope else text


def details(error: ErrorEstimate) -> list[str]:
    """What the figures of one test rest on, in short paragraphs."""
    scheme = error.scheme
    split = f"Split: {scheme.method_text}."
    if not error.is_own:
        split += (
            " Each part was tested by a model with the same settings, trained on the other "
            "pictures. The final model is trained on them all, so its own error can only be "
            "estimated."
        )
    groups = f"The test pictures are in {counted(error.groups, 'group')}. {scheme.group_text}"
    if error.groups == error.pictures:
        groups = "Each test picture is a group of its own, and counts as independent."
    if not are_groups_known(scheme.group_sources):
        groups += f" {UNKNOWN_SUBJECTS}"
    remarks = [as_sentence(each.text()) for each in scheme.caveats]
    return [split, groups, INTERVAL, *remarks]


def footnote(error: ErrorEstimate) -> str:
    """The details in short, for a figure or a terminal, where there is nothing to click on."""
    said = ["chance", flaw.kind] if (flaw := _flaw(error)) else ["chance"]
    text = f"Any range is a 95% interval. Split: {error.scheme.without(*said, *SCOPE)}."
    is_said = _is_rough(error) and _has_large_groups(error) and not flaw
    if is_said or error.groups == error.pictures:
        return text
    groups = counted(error.groups, "group")
    return f"{text} The test has {groups}, and a group holds {error.scheme.main_meaning}."


def _few_groups(error: ErrorEstimate) -> str:
    groups = counted(error.groups, "group")
    return f"they come from only {groups} (a group holds {error.scheme.main_meaning})"


def _figure(error: ErrorEstimate) -> str:
    return f"{'' if error.is_own else 'about '}{error.balanced_error:.1%}"


def _flaw(error: ErrorEstimate) -> Caveat | None:
    """A reason why the error may be wrong by more than its interval allows."""
    flaws = (each for each in error.scheme.caveats if each.kind in OPTIMISTIC)
    return error.scheme.caveat("questions") or next(flaws, None)


def _guessing(error: ErrorEstimate) -> float | None:
    """The error of guessing, if the interval reaches it."""
    return chance.value if (chance := error.scheme.caveat("chance")) else None


def _is_near_guessing(error: ErrorEstimate) -> bool:
    """With few groups, the interval of a low error reaches guessing too. That is only rough."""
    guessing = _guessing(error)
    return guessing is not None and error.balanced_error >= NEAR_GUESSING * guessing


def _is_rough(error: ErrorEstimate) -> bool:
    low, high = error.interval
    return high - low > WIDE_INTERVAL


def _has_large_groups(error: ErrorEstimate) -> bool:
    return 2 * error.groups <= error.pictures
