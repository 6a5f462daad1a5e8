"""Independent tasks on an executor, with progress and cancelling on the caller's side."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from patchlens.core.base.threads import one_blas_thread
from patchlens.core.progress import Progress, checkpoint, listening, track

T = TypeVar("T")

# More threads would only wait for the GIL, each with a copy of its pictures.
THREADS = min(os.cpu_count() or 1, 4)
MOST_SUBMITTED = 64  # a cluster copies a task's pictures as soon as it is submitted
POLL_SECONDS = 0.01


class _Abandoned(BaseException):
    """Ends a task that nobody waits for. It passes through `except Exception`."""


@dataclass
class _Run:
    """Threads share this object and so see `abandoned`. Other processes get a copy."""

    abandoned: bool = False

    def perform(self, task: Callable[[], T]) -> T:
        with one_blas_thread(), listening(self._listen):
            return task()

    def _listen(self, _: Progress | None) -> None:
        if self.abandoned:
            raise _Abandoned


def results_in_order(
    tasks: Sequence[Callable[[], T]], stage: str, executor: Executor | None, threads: int = THREADS
) -> Generator[T, None, None]:
    """Yield each task's result. Cancelling, or closing the iterator, abandons the rest.

    Tasks must pickle. Each runs with one BLAS thread: more would compete with other workers, and
    would round differently from one executor to the next.

    threads : how many to start where there is no executor
    """
    run = _Run()
    pending: deque[Future[T]] = deque()
    with one_blas_thread(), ExitStack() as stack:
        if executor is None:
            executor = stack.enter_context(ThreadPoolExecutor(threads, "evaluation"))
        submitted = (executor.submit(run.perform, task) for task in tasks)
        try:
            for _ in track(tasks, stage):
                pending.extend(islice(submitted, MOST_SUBMITTED - len(pending)))
                while not wait([pending[0]], POLL_SECONDS).done:
                    checkpoint()
                yield pending.popleft().result()
        finally:
            # In this order, or a worker that gives up one task would start on the next.
            for future in pending:
                future.cancel()
            run.abandoned = True
