import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from patchlens.core.evaluation.running import MOST_SUBMITTED, results_in_order
from patchlens.core.progress import checkpoint, listening


class CancelledError(Exception):
    pass


def endless(started):
    started.set()
    while True:
        checkpoint()


def test_results_keep_their_order_and_progress_counts_them():
    count, seen = 2 * MOST_SUBMITTED, set()
    with listening(seen.add):
        squares = list(results_in_order([partial(pow, n, 2) for n in range(count)], "Work", None))
    assert squares == [n * n for n in range(count)]
    assert {each[:3] for each in seen} == {("Work", done, count) for done in range(count)}


@pytest.mark.timeout(20)
def test_cancelling_stops_running_tasks_and_leaves_no_thread():
    started, before = threading.Event(), set(threading.enumerate())

    def cancel_once_started(_):
        if started.is_set():
            raise CancelledError

    with listening(cancel_once_started), pytest.raises(CancelledError):
        list(results_in_order([partial(endless, started)] * 9, "Work", None))
    assert set(threading.enumerate()) <= before


@pytest.mark.timeout(20)
def test_closing_frees_the_callers_executor_and_leaves_it_open():
    started, ran = threading.Event(), []
    tasks = [lambda: "first", partial(endless, started), partial(ran.append, "third")]
    with ThreadPoolExecutor(1) as executor:
        results = results_in_order(tasks, "Work", executor)
        assert next(results) == "first"
        started.wait()
        results.close()
        assert executor.submit(len, ran).result() == 0
