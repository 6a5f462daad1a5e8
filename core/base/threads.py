"""The solver makes many small products, for which more BLAS threads only wait for each other."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread inside the block, and then put back what was there.

    OpenBLAS has one limit for the whole process, and threadpoolctl lets only the thread that set
    it change it. So the thread that lowers the limit raises it again, and one that finds it at 1
    leaves it alone.
    """
    with ExitStack() as stack:
        with _lock:
            paths = [each.filepath for each in _blas().lib_controllers if each.num_threads != 1]
            if paths:
                stack.enter_context(_blas().select(filepath=paths).limit(limits=1))
        yield
