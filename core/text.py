"""Phrases for captions and messages."""

import re
from collections.abc import Sequence
from os.path import commonprefix

from patchlens.core.arrays import Labels

MOST_NAMES = 3
LONGEST_NAME = 160  # characters, so that a message fits on a screen


class Routine(str):
    """A note that only says how a source was read. Any other may mean that a result is wrong."""


class Reason(str):
    """Why something is skipped, with particulars such as a row. Similar ones share a `cause`."""

    cause: str

    @classmethod
    def of(cls, cause: str, text: str) -> "Reason":
        reason = cls(text)
        reason.cause = cause
        return reason

    def __str__(self) -> str:
        return self  # so that `str(error)` keeps the cause


def cause_of(reason: str) -> str:
    return reason.cause if isinstance(reason, Reason) else reason


def counted(count: int, noun: str) -> str:
    """Such as "1 picture" or "1,200 classes"."""
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}" + ("" if count == 1 else plural)


def with_and(phrases: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    *first, last = phrases
    return f"{', '.join(first)} and {last}" if first else last


def as_sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."


def listed(names: Labels) -> str:
    """A few class names in quotes, and how many more there are."""
    return some_of([repr(name) for name in names.tolist()])


def some_of(names: Sequence[str], shown: int = MOST_NAMES) -> str:
    """The first few names, for a message."""
    if len(names) == shown + 1:  # "and 1 more" would save nothing
        shown += 1
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    half = LONGEST_NAME // 2
    cut = (n if len(n) <= LONGEST_NAME else f"{n[:half]}…{n[-half:]}" for n in names[:shown])
    return ", ".join(cut) + rest


def shared_start(names: Sequence[str]) -> str:
    """The whole words that all `names` start with, and that leave something of each."""
    start = commonprefix([name[:-1] for name in names]) if names[1:] else ""  # noqa: RUF071
    return re.sub(r"[^\W_]+$", "", start)


def percent(probability: float) -> str:
    """Never 0% or 100%, which no model can vouch for."""
    if 0.005 <= probability < 0.995:
        return f"{probability:.0%}"
    return "under 1%" if probability < 0.5 else "over 99%"
