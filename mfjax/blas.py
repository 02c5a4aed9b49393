"""Keeps NumPy's linear algebra to one thread while mfjax works, and its memory at hand.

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


@functools.cache
def _keep_memory() -> None:
    """Once glibc has had a block of this size back, it keeps twice as much for further use.

    Until then the system clears new pages for most arrays, which adds a twentieth to a fit.
    """
    bytes(30 * 2**20)


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit holds for the whole process, so the last thread to leave restores the user's."""
    global _users
    with _lock:
        if not _users:
            _keep_memory()
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
