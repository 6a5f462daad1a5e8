"""Long work runs on worker threads, and only the newest request's results reach the window."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Event
from time import monotonic, sleep
from typing import Any, TypeVar

from PyQt6.QtCore import QObject, Qt, pyqtSignal

from patchlens.core.errors import InputError
from patchlens.core.features.network.weights import MissingWeightsError, no_downloads
from patchlens.core.progress import Progress, listening

T = TypeVar("T")
OnFailure = Callable[[InputError], None]

LONGEST_PAUSE = 0.05  # seconds; the window may itself be waiting for a lock that a worker holds
IDLE_AFTER = 0.3  # seconds since the window last painted
NO_WEIGHTS = (
    "This needs the pretrained network, which is not on this machine yet. "
    "Get it by File ▸ Pretrained network ▸ Weights."
)

_window_is_done = Event()
_paused_until = 0.0


@contextmanager
def right_of_way() -> Iterator[None]:
    """Workers pause at their next checkpoint until the block ends.

    Building or painting a page lets go of the GIL hundreds of times, and would queue for it anew.
    """
    global _paused_until
    _paused_until = monotonic() + LONGEST_PAUSE
    _window_is_done.clear()
    try:
        yield
    finally:
        _window_is_done.set()


@dataclass(eq=False)
class _Job:
    title: str
    idle: bool
    cancelled: bool = False
    progress: Progress | None = None
    rests_until: float = 0.0

    def listen(self, progress: Progress | None) -> None:
        while not self.cancelled and monotonic() < self.rests_until:
            sleep(LONGEST_PAUSE / 5)
        _window_is_done.wait(_paused_until - monotonic())
        while self.idle and not self.cancelled and monotonic() < _paused_until + IDLE_AFTER:
            sleep(LONGEST_PAUSE)
        if self.cancelled:
            raise CancelledError
        self.progress = progress


class Lane(QObject):
    """One thread, one job at a time. A new request cancels the one before it."""

    busy_changed = pyqtSignal()
    cancelled = pyqtSignal()  # by the person, not by a newer request
    failed = pyqtSignal(InputError)  # where the request named no handler of its own
    weights_missing = pyqtSignal()  # after the job has failed for that reason
    _arrived = pyqtSignal(object, object)

    def __init__(self, parent: QObject, saves: bool = False, idle: bool = False) -> None:
        """saves : its jobs write files, so they take turns, and the window waits for them
        idle : nobody asked for its jobs, so they run only while the window is still, and unseen
        """
        super().__init__(parent)
        self.saves, self.idle, self.asked_at = saves, idle, 0.0
        self._next: Callable[[], None] | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="patchlens")
        self._job: _Job | None = None
        self._closed = False
        self._inputs: object = None
        self._arrived.connect(self._on_arrived, Qt.ConnectionType.QueuedConnection)

    @property
    def progress(self) -> Progress | None:
        """How far the job is, or None when there is no job."""
        job = self._job
        if job and job.progress and self.saves and job.progress.seconds_left is None:
            return job.progress._replace(stage=job.title)  # the person is waiting for the file
        return (job.progress or Progress(job.title, 0, 0)) if job else None

    def is_new(self, *inputs: object) -> bool:
        """Whether these differ from the last that were given, or the lane has stopped since."""
        before, self._inputs = self._inputs, inputs
        return before != inputs

    def replace(
        self,
        title: str,
        work: Callable[[], T],
        then: Callable[[T], None],
        failed: OnFailure | None = None,
    ) -> None:
        """Run `work`, and hand its result to `then` on the window's thread."""
        self.stream(title, lambda: [work()], then, failed)

    def queue(self, title: str, work: Callable[[], T], then: Callable[[T], None]) -> None:
        """Like `replace`, but a running job may finish: a fast drag must not starve its frames."""
        if self._job:
            self._next = partial(self.replace, title, work, then)
        else:
            self.replace(title, work, then)

    def stream(
        self,
        title: str,
        work: Callable[[], Iterable[T]],
        each: Callable[[T], None],
        failed: OnFailure | None = None,
    ) -> None:
        """Run `work`, and hand each result that it yields to `each` on the window's thread."""
        if self._closed:
            return
        if self._job and not self.saves:
            self._job.cancelled = True
        self._job, self.asked_at = _Job(title, self.idle), monotonic()
        self._next = None
        self._thread.submit(self._run, self._job, work, each, failed or self.failed.emit)
        self.busy_changed.emit()

    def rest(self, seconds: float) -> None:
        """The job, if there is one, waits at its next checkpoint until this long from now."""
        if self._job:
            self._job.rests_until = monotonic() + seconds

    def stop(self) -> None:
        """Drop the job, if there is one."""
        self._next = self._inputs = None
        if self._job:
            self._job.cancelled = True
            self._end(self._job)

    def cancel(self) -> None:
        """Drop the job because the person asked."""
        if self._job:
            self.stop()
            self.cancelled.emit()

    def close(self) -> None:
        """Drop the job and wait for the thread."""
        self._closed = True
        self.stop()
        self._thread.shutdown(cancel_futures=True)

    def _run(
        self,
        job: _Job,
        work: Callable[[], Iterable[Any]],
        each: Callable[[Any], None],
        failed: OnFailure,
    ) -> None:
        deliver = partial(self._arrived.emit, job)
        try:
            # A project file may name the network, so only an answered question downloads it.
            with listening(job.listen), no_downloads():
                job.listen(None)
                for result in work():
                    job.listen(job.progress)
                    deliver(partial(each, result))
        except MissingWeightsError:
            deliver(partial(self._ask_for_weights, failed))
        except InputError as error:
            deliver(partial(failed, error))
        except Exception as error:
            deliver(partial(_raise, error))
        deliver(partial(self._end, job))

    def _ask_for_weights(self, failed: OnFailure) -> None:
        failed(InputError(NO_WEIGHTS))
        if not self.idle:
            self.weights_missing.emit()

    def _on_arrived(self, job: _Job, act: Callable[[], None]) -> None:
        if not job.cancelled:
            with right_of_way():
                act()

    def _end(self, job: _Job) -> None:
        if job is self._job:
            self._job = None
            if self._next:
                self._next()
            self.busy_changed.emit()


def _raise(error: Exception) -> None:
    """An unexpected error goes the way of any other on the window's thread."""
    raise error


class Jobs(QObject):
    """All lanes of one window."""

    busy_changed = pyqtSignal()
    failed = pyqtSignal(InputError)
    cancelled = pyqtSignal()
    weights_missing = pyqtSignal()

    def lane(self, saves: bool = False, idle: bool = False) -> Lane:
        lane = Lane(self, saves, idle)
        lane.busy_changed.connect(self.busy_changed)
        lane.failed.connect(self.failed)
        lane.weights_missing.connect(self.weights_missing)
        return lane

    @property
    def progress(self) -> Progress | None:
        """That of a job that saves, or else of the one asked for last. None if there is none."""
        lanes = sorted(self.findChildren(Lane), key=lambda lane: (-lane.saves, -lane.asked_at))
        return next((now for lane in lanes if not lane.idle and (now := lane.progress)), None)

    @property
    def is_saving(self) -> bool:
        return any(lane.saves and lane.progress for lane in self.findChildren(Lane))

    def cancel(self) -> None:
        for lane in self.findChildren(Lane):
            lane.cancel()
        self.cancelled.emit()

    def close(self) -> None:
        lanes = self.findChildren(Lane)
        for lane in lanes:
            lane.stop()
        for lane in lanes:
            lane.close()
