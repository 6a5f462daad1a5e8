"""Phrases for captions and messages."""

import re
from collections.abc import Sequence
from os.path import commonprefix

from patchlens.core.arrays import Labels

MOST_NAMES = 3


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Labels) -> str:
    """A few class names in quotes, and how many more there are."""
    shown = ", ".join(repr(name) for name in names[:MOST_NAMES].tolist())
    return shown + (f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else "")


def some_of(names: Sequence[str], shown: int = 3) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def shared_start(names: Sequence[str]) -> str:
    """The whole words that all `names` start with, and that leave something of each."""
    start = commonprefix([name[:-1] for name in names]) if names[1:] else ""  # noqa: RUF071
    return re.sub(r"[^\W_]+$", "", start)


def percent(probability: float) -> str:
    """Never 0% or 100%, which no model can vouch for."""
    if 0.005 <= probability < 0.995:
        return f"{probability:.0%}"
    return "under 1%" if probability < 0.5 else "over 99%"
