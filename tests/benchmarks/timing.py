"""What the benchmarks share. Each module has `run(data)`, which yields its rows."""

import tracemalloc
from dataclasses import dataclass
from statistics import geometric_mean
from time import perf_counter


@dataclass(frozen=True)
class Row:
    """One line of the table: our figure beside a peer's from the same run."""

    work: str
    ours: float
    peer: float | None = None
    against: str = ""
    unit: str = "s"
    target: str = ""


def best_time(work, repeats=3):
    """The shortest of several runs in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        result = work()
        times.append(perf_counter() - start)
    return min(times), result


def peak_megabytes(work):
    """The most memory that `work` holds at once."""
    tracemalloc.start()
    work()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / 1e6


def error_ratio(ours, peers):
    """The geometric mean of our errors over the peer's, in per cent with half a point added."""
    return geometric_mean((a + 0.5) / (b + 0.5) for a, b in zip(ours, peers, strict=True))
