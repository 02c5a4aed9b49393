"""Keeps NumPy's linear algebra to one thread while mfjax works.

Its matrices are too small to gain from more. After each call the other threads would spin, and so
take their cores from XLA, which can double the time of a fit.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_libraries = functools.cache(ThreadpoolController)
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit holds for the whole process, so the last thread to leave restores the user's."""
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
