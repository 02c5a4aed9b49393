"""The one error and the one warning that users are meant to see, and the remedies in them."""

import inspect
import itertools
import re
import traceback
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Remedy:
    """An argument that would mend a fault, such as `units={'alpha': 'deg'}` for `mfjax.read`."""

    name: str
    """A keyword, or the name of a function if `is_call` is true."""
    value: Any = None
    """None leaves the value to the user."""
    is_call: bool = False

    def __str__(self) -> str:
        if self.is_call:
            return self.name if self.value is None else f"{self.name}({self.value!r})"
        return f"{self.name}={'' if self.value is None else repr(self.value)}"


class Message(str):
    """Text that names its remedies as Python does, and keeps them for other callers to reword.

    Join it to other text with `+` or `joined`. An f-string would keep only Python's wording.
    """

    parts: tuple[str | Remedy, ...]

    def __new__(cls, *pieces: str | Remedy) -> "Message":
        message = super().__new__(cls, "".join(map(str, pieces)))
        message.parts = tuple(part for x in pieces for part in getattr(x, "parts", [x]))
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)


def keyword(name: str, value: Any = None) -> Message:
    """A keyword argument as a remedy. The command line shows the flag that sets it."""
    return Message(Remedy(name, value))


def call(function: str, argument: Any = None) -> Message:
    """A function as a remedy. The command line shows the command that does the same."""
    return Message(Remedy(function, argument, is_call=True))


def joined(separator: str, texts: Iterable[str]) -> Message:
    """Like `separator.join(texts)`, but it keeps their remedies."""
    return Message(*[piece for text in texts for piece in (separator, text)][1:])


def message_of(problem: BaseException | str) -> Message:
    """The text of an error or a warning, with its remedies."""
    text = problem if isinstance(problem, str) else next(iter(problem.args), None)
    return text if isinstance(text, Message) else Message(str(problem))


class InputError(ValueError):
    """A file, a table or an argument cannot be used. The message names the cause and remedy."""

    @property
    def remedies(self) -> tuple[Remedy, ...]:
        """The arguments that the message suggests, each with a `.name` and a `.value`."""
        return tuple(part for part in message_of(self).parts if isinstance(part, Remedy))


class Remark(UserWarning):
    """Something was assumed, left out or looks doubtful, and the work went on."""


def remark(message: str) -> None:
    """Warn at the line of the user's own code that led here."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    ours = itertools.takewhile(
        lambda x: x.f_globals.get("__name__", "").startswith("mfjax."), frames
    )
    warnings.warn(Remark(message), stacklevel=1 + len(list(ours)))


def first_few(names: Sequence[str], most: int) -> str:
    """A list such as "a, b and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def legible(text: str) -> str:
    """Text that can be encoded and drawn, even if it holds a file name that is not UTF-8.

    Python keeps each odd byte of such a name as a lone surrogate. It is shown here as in `%E9`.
    """
    return re.sub("[\ud800-\udfff]", lambda odd: f"%{ord(odd[0]) & 0xFF:02X}", text)
