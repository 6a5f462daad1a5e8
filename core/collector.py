"""Keeps Python's cycle collector from stopping the window while a large source is listed."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

MANY_OBJECTS = 20_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """Python's cycle collector stops every thread for 0.3 s at a time among 100,000 entries."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > MANY_OBJECTS:
            # This ages them all at once, without the two walks that would age them otherwise.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
