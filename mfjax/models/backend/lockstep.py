"""Runs the plain sequential code of many fits in lockstep, so that their work is done in batches.

Each fit is a greenlet. It stops where it needs an answer, and goes on once all the others have
stopped too. Only one runs at any time, so none needs a lock, and none may stop while it holds one.
"""

import contextvars
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

Answer = TypeVar("Answer")
Result = TypeVar("Result")


class _Work(greenlet):
    """The code of one fit."""


def run(
    works: Sequence[Callable[[], Result]],
    rank: Callable[[Any], Any],
    answer: Callable[[list[Any]], Sequence[Any]],
) -> list[Result]:
    """What each work returns.

    What they `ask` is answered together if it is of equal `rank`. The lowest rank goes first, so
    that works which are behind catch up with the others.
    """
    running, results = list(map(_Work, works)), dict[_Work, Result]()
    shared: dict[Hashable, dict[_Work, Any]] = defaultdict(dict)
    asked: dict[Any, dict[_Work, Any]] = defaultdict(dict)

    def resume(work: _Work, *reply: Any) -> None:
        outcome = work.switch(*reply)
        if work.dead:
            results[work] = outcome
        else:
            call, request = outcome
            (shared[call] if call else asked[rank(request)])[work] = request

    try:
        for work in running:
            work.gr_context = contextvars.copy_context()
            resume(work)
        while shared or asked:
            call: Any = next(iter(shared), None)
            batch = shared.pop(call) if call else asked.pop(min(asked))
            function, *common = call or [answer]
            for work, reply in zip(batch, function(*common, list(batch.values())), strict=True):
                resume(work, reply)
    finally:
        for work in filter(None, running):
            work.throw()
    return [results[work] for work in running]


def ask(request: Any) -> Any:
    """Wait for the answer of the `run` that this work is part of."""
    return getcurrent().parent.switch((None, request))


def together(function: Callable[..., Sequence[Answer]], *common: Hashable, own: Any) -> Answer:
    """This work's part of `function(*common, [own, ...])`, with the others that call it so too.

    Outside a `run`, the list has one member. The function must not fail for the fault of one.
    """
    if not isinstance(getcurrent(), _Work):
        return function(*common, [own])[0]
    return getcurrent().parent.switch(((function, *common), own))
