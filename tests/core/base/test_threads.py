from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from patchlens.core import SmoothSVM
from patchlens.core.progress import listening
from tests.pictures import patterned


def threads():
    """The fewest that any BLAS has."""
    return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.fixture(autouse=True)
def three_threads():
    """As if the process had started with them."""
    limits = threadpool_limits(3, "blas")
    with threadpool_limits():  # leaving a block lets other threads set limits again
        pass
    yield
    limits.restore_original_limits()


def fit(midway):
    """Train, and call `midway` once while the solver runs."""
    calls = [midway]

    def listen(progress):
        if progress and progress.stage == "Smoothing" and calls:
            calls.pop()()

    with listening(listen):
        SmoothSVM().fit(*patterned())
    assert not calls


class PausedFit:
    """A fit on a worker, which stays in the solver until `finish`."""

    def __init__(self, workers):
        paused, self._go = Event(), Event()
        self._fit = workers.submit(fit, lambda: (paused.set(), self._go.wait(30)))
        assert paused.wait(30)

    def finish(self):
        self._go.set()
        self._fit.result()


@pytest.mark.parametrize("order", [1, -1])
def test_overlapping_fits_leave_the_threads_and_the_hosts_limits_working(order):
    with ThreadPoolExecutor(2) as workers:
        fits = [PausedFit(workers), PausedFit(workers)]
        assert threads() == 1
        for each in fits[::order]:
            each.finish()
        assert threads() == 3
        with threadpool_limits(2):
            assert threads() == 2
        assert threads() == 3


def test_a_worker_that_outlasts_the_hosts_own_fit_leaves_the_hosts_limit():
    with ThreadPoolExecutor(1) as workers, threadpool_limits(2):
        others = []
        fit(lambda: others.append(PausedFit(workers)))
        others[0].finish()
        assert threads() == 2
    assert threads() == 3


def test_a_cancelled_fit_restores_the_threads():
    def cancel():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        fit(cancel)
    assert threads() == 3
