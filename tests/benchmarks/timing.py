"""What the benchmarks share. Each module has `run(data)`, which yields its rows."""

import csv
import os
import sys
import tracemalloc
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from time import process_time
from unittest.mock import patch

from patchlens.core.features.network.cache import CACHE, FOLDER_VARIABLE


@dataclass(frozen=True)
class Row:
    """One line of the table: our figure beside a peer's from the same run."""

    work: str
    ours: float
    peer: float | None = None
    against: str = ""
    unit: str = "s"
    target: str = ""


def processor_time():
    """Seconds of this process and its finished children. Other programs hardly disturb it."""
    times = os.times()
    return process_time() + times.children_user + times.children_system


def best_time(work, repeats=3, clock=processor_time):
    """The shortest of several runs in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = work()
        times.append(clock() - start)
    return min(times), result


def peak_megabytes(work):
    """The most memory that `work` holds at once."""
    tracemalloc.start()
    work()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / 1e6


@contextmanager
def empty_cache():
    """The network's cache in a new folder, for commands too."""
    with TemporaryDirectory() as folder, patch.dict(os.environ, {FOLDER_VARIABLE: folder}):
        CACHE.clear()
        yield
        CACHE.clear()


def print_csv(rows):
    """Dicts with the same keys, as a file for docs/measurements."""
    writer = csv.DictWriter(sys.stdout, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


def error_ratio(ours, peers):
    """The geometric mean of our errors over the peer's, in per cent with half a point added."""
    return geometric_mean((a + 0.5) / (b + 0.5) for a, b in zip(ours, peers, strict=True))
