"""Advice on reading a log, for callers of the functions that read it on their behalf."""

from mfjax.errors import Message, Remedy, message_of

_KEYWORDS = ("units", "columns", "sheet", "decimal", "encoding")
"""Those that only `read_log` takes."""


class _OfReadLog(Remedy):
    def __str__(self) -> str:
        return f"log=vehicle.read_log(source, car, {super().__str__()})"


def through_read_log(problem: BaseException | str) -> Message:
    """The same message, with each keyword of `read_log` shown in a call to it. Flags stay."""
    return Message(
        *(
            _OfReadLog(x.name, x.value) if isinstance(x, Remedy) and x.name in _KEYWORDS else x
            for x in message_of(problem).parts
        )
    )
