"""What earlier releases stored, brought to today's form before anything else reads it.

Each format has one module, with a tuple `STEPS`. Step n edits the JSON of format n in place so that
it becomes format n + 1, and today's format is the one after the last step. A step names only keys
and values, never today's classes or defaults, so it stays right when those change.
"""

from collections.abc import Callable, Sequence
from typing import Any

from patchlens.core.storage.codec import Json, MismatchError

Step = Callable[..., None]


def upgrade(data: Json, version: int, steps: Sequence[Step], *extras: Any) -> None:
    """Bring `data` from format `version` to the latest. Each step also gets `extras`."""
    try:
        for step in steps[version - 1 :]:
            step(data, *extras)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # So the steps can assume a file as its release wrote it.
        raise MismatchError(f"it does not have the parts of format {version}") from error
