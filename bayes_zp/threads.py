"""Keeps BLAS to one thread, so that a seed always gives the same draws.

BLAS rounds differently with each number of threads, and executors such as Dask set that number.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock, _limit, _users = Lock(), ExitStack(), 0


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes longer than most of the work that is done under the limit."""
    import_module("scipy.linalg")  # it has a BLAS of its own
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so among concurrent fits the first sets it and the last lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
