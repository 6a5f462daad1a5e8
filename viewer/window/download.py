"""A download that reports its progress and can be cancelled, which the hub's own call cannot."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, wait
from io import StringIO
from pathlib import Path
from threading import Event, Thread
from typing import Any

from patchlens.core.features.network.weights import Checkpoint
from patchlens.core.progress import checkpoint, track_slow

STEPS = 100
POLL_SECONDS = 0.05


def download_with_progress(weights: Checkpoint) -> Path:
    """`weights.download`, on a thread that a stalled connection cannot make anyone wait for."""
    from tqdm import tqdm

    bars: list[Any] = []
    outcome: Future[Path] = Future()
    is_abandoned = Event()

    class Bar(tqdm):
        monitor_interval = 0  # or tqdm would leave a thread of its own behind

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": StringIO(), "disable": False})
            bars.append(self)

        def update(self, count: float = 1) -> None:
            if is_abandoned.is_set():
                raise CancelledError
            super().update(count)

    def run() -> None:
        try:
            outcome.set_result(weights.download(Bar))
        except Exception as error:
            outcome.set_exception(error)

    def steps() -> Iterator[int]:
        for step in range(1, STEPS + 1):
            while not (outcome.done() or any(STEPS * e.n > step * weights.size for e in bars)):
                wait([outcome], POLL_SECONDS)
                checkpoint()
            yield step

    Thread(target=run, daemon=True).start()
    try:
        for _ in track_slow(steps(), "Downloading", STEPS):
            pass
    finally:
        is_abandoned.set()
    return outcome.result()
