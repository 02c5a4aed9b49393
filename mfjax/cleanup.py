"""Work that must be done at the end of a block, even if Ctrl-C ends the process inside it.

The command line ends at once on Ctrl-C and runs no `finally` clause; `cli/process.py` says why.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_pending: dict[object, Callable[[], object]] = {}


@contextmanager
def afterwards(action: Callable[[], object]) -> Iterator[None]:
    """Call `action` when the block ends in any way. It must be harmless to call it twice."""
    _pending[key := object()] = action
    try:
        yield
    finally:
        try:
            action()
        finally:
            del _pending[key]


def run_pending() -> None:
    """Call the actions of all open blocks, the innermost first. One that fails stops no other."""
    for action in reversed(list(_pending.values())):
        with suppress(Exception):
            action()
