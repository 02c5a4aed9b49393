"""Lets many fits share each call of the device.

A fit is written as plain sequential code that yields whenever it needs the device.
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

Request = TypeVar("Request")
Answer = TypeVar("Answer")
Result = TypeVar("Result")


def run(
    generators: Sequence[Generator[Request, Answer, Result]],
    rank: Callable[[Request], Any],
    answer: Callable[[list[Request]], Sequence[Answer]],
) -> list[Result]:
    """What each generator returns.

    Requests of equal `rank` are answered together. The lowest rank goes first, so that generators
    which are behind catch up with the others.
    """
    waiting: dict[int, Request] = {}
    results: dict[int, Result] = {}

    def resume(index: int, reply: Any) -> None:
        try:
            waiting[index] = generators[index].send(reply)
        except StopIteration as end:
            results[index] = end.value

    for index in range(len(generators)):
        resume(index, None)
    while waiting:
        ranks = {index: rank(request) for index, request in sorted(waiting.items())}
        lowest = min(ranks.values())
        batch = [index for index in ranks if ranks[index] == lowest]
        replies = answer([waiting.pop(index) for index in batch])
        for index, reply in zip(batch, replies, strict=True):
            resume(index, reply)
    return [results[index] for index in range(len(generators))]
