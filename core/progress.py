"""Long work reports to whoever listens, and a listener cancels it by raising.

The listener belongs to the calling context, so `fit` keeps scikit-learn's signature and no function
passes a callback along.
"""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from time import monotonic
from typing import NamedTuple, TypeVar

from patchlens.core.context import set_within

T = TypeVar("T")


class Progress(NamedTuple):
    stage: str
    done: int
    total: int  # 0 when unknown
    seconds_left: float | None = None


Listener = Callable[[Progress | None], None]


@dataclass
class _Watch:
    listener: Listener
    current: Progress | None = None


_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


def listening(listener: Listener) -> AbstractContextManager[None]:
    """Call `listener` at every checkpoint inside the block. It is called often: keep it cheap."""
    return set_within(_watch, _Watch(listener))


def checkpoint() -> None:
    """A place where the work may be cancelled."""
    if watch := _watch.get():
        watch.listener(watch.current)


def track(items: Iterable[T], stage: str, total: int = 0) -> Iterator[T]:
    """Yield `items` with a checkpoint before each.

    Of nested loops, the outermost with several items is reported: a bar for one item never moves.
    """
    watch = _watch.get()
    if isinstance(items, Sized):
        total = len(items)
    reporter = watch if watch and (watch.current is None or watch.current.total == 1) else None
    outer = watch.current if watch else None
    try:
        if reporter:
            reporter.current = Progress(stage, 0, total)
        for done, item in enumerate(items):
            if reporter:
                reporter.current = Progress(stage, done, total)
            checkpoint()
            yield item
    finally:
        if reporter:
            reporter.current = outer


def track_slow(items: Iterable[T], stage: str, total: int) -> Iterator[T]:
    """`track` for items that take minutes: reported inside other loops too, with the time left."""
    watch = _watch.get()
    if not watch:
        yield from items
        return
    # A watch of its own keeps the loops inside `items`, and those outside, from reporting instead.
    own, start = _Watch(watch.listener, Progress(stage, 0, total)), monotonic()
    context, remaining = copy_context(), iter(items)
    context.run(_watch.set, own)
    own.listener(own.current)
    for done in range(1, total + 1):
        yield context.run(next, remaining)
        own.current = Progress(stage, done, total, (monotonic() - start) * (total - done) / done)
        own.listener(own.current)
