"""Which digit key gives which class. A key keeps its class, also in a saved project."""

from collections.abc import Collection, Mapping

from patchlens.core.data.folders.tree import natural_key

DIGITS = "1234567890"


def class_keys(labels: Collection[str], assigned: Mapping[str, str]) -> dict[str, str]:
    """The `assigned` classes by digit, and a free digit for each other one, while digits last.

    A class that is called by a free digit gets that one.
    """
    waiting = set(labels) - set(assigned.values()) - {""}
    keys = {digit: digit for digit in DIGITS if digit in waiting} | dict(assigned)
    free = (digit for digit in DIGITS[:-1] if digit not in keys)
    others = sorted(waiting - set(keys.values()), key=natural_key)
    return dict(sorted([*keys.items(), *zip(free, others, strict=False)]))
