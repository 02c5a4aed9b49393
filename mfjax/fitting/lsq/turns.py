"""Lets threads take turns on the host, each while the others wait for the device.

NumPy hands Python's lock over at nearly every operation. Two threads that both compute would spend
much of their time on those handovers.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_own = threading.local()


@contextmanager
def taking(turn: Any) -> Iterator[None]:
    """Hold the lock `turn`, except while this thread is `waiting`."""
    with turn:
        _own.turn = turn
        try:
            yield
        finally:
            _own.turn = None


@contextmanager
def waiting() -> Iterator[None]:
    """Give up this thread's turn for a while, if it has one."""
    if (turn := getattr(_own, "turn", None)) is not None:
        turn.release()
    try:
        yield
    finally:
        if turn is not None:
            turn.acquire()
