"""Remembers what was worked out from a test's columns, so that one design is planned only once.

A campaign's data sets, and a bootstrap's samples, often hold the very same conditions.
"""

import dataclasses
import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

_MOST_ROWS, _ENTRIES = 2**15, 16


class _TooLong(Exception):
    """Keeping a copy of this column would take too much memory."""


class _Bytes(bytes):
    def __hash__(self) -> int:
        """A sample tells most columns apart, and `==` then compares all of them."""
        return hash(self[:: len(self) // 1024 * 8 + 7])


@dataclasses.dataclass(frozen=True)
class _Call:
    contents: Hashable
    arguments: list[Any] = dataclasses.field(compare=False)


def remembered(function: F) -> F:
    """A pure function that keeps its latest results by its arguments' contents.

    The results are shared, so their arrays become read-only. They must hold no view of an argument.
    """

    @functools.lru_cache(_ENTRIES)
    def cached(call: _Call) -> Any:
        result = function(*call.arguments)
        call.arguments.clear()
        _protect(result)
        return result

    @functools.wraps(function)
    def recalled(*arguments: Any) -> Any:
        try:
            contents = _contents(arguments)
        except _TooLong:
            return function(*arguments)
        return cached(_Call(contents, list(arguments)))

    return cast(F, recalled)


def _contents(x: Any) -> Hashable:
    if isinstance(x, np.ndarray):
        if x.size > _MOST_ROWS:
            raise _TooLong
        return x.shape, x.dtype, _Bytes(x.tobytes())
    if isinstance(x, dict):
        return tuple(x), _contents(tuple(x.values()))
    return tuple(map(_contents, x)) if isinstance(x, tuple | list) else x


def _protect(x: Any) -> None:
    if isinstance(x, np.ndarray):
        x.setflags(write=False)
    elif isinstance(x, dict | tuple):
        for part in x.values() if isinstance(x, dict) else x:
            _protect(part)
    elif hasattr(x, "__dict__"):
        _protect(vars(x))
