"""Shows the remedies in the library's messages as the flags and commands that apply them."""

import shlex
from collections.abc import Mapping
from typing import Any

from mfjax.errors import Remedy, legible, message_of

_FLAGS = {"units": "--unit", "columns": "--column", "conditions": "--set", "bounds": "--bound"}
_FLAGS |= {"target": "--for"}
"""The keywords whose flag has another name."""
_COMMANDS = {
    "mfjax.read": "mfjax inspect FILE -o clean.csv",
    "mfjax.Measurements": "--column",
    "data.select": "--select",
    "mfjax.convert": "mfjax convert",
    "mfjax.edit": "mfjax convert --set",
    "vehicle.identify": "mfjax identify",
    "tire.at_temperature": "mfjax convert --temperature",
    "tire.mirrored": "mfjax convert --mirror",
    "tire.with_combining": "mfjax convert --combining",
}
_ONLY_IN_CONFIG = ("plausible",)


def as_flags(problem: BaseException | str) -> str:
    """The text of an error, a remark or a message, for a user of the command line."""
    return "".join(_flag(x) if isinstance(x, Remedy) else x for x in message_of(problem).parts)


def throughout(figures: Any) -> Any:
    """Nested dicts and lists, with `as_flags` applied to every message in them."""
    if isinstance(figures, dict):
        return {key: throughout(value) for key, value in figures.items()}
    if isinstance(figures, list):
        return list(map(throughout, figures))
    return legible(as_flags(figures)) if isinstance(figures, str) else figures


def _flag(remedy: Remedy) -> str:
    name, value = remedy.name, remedy.value
    if name in _ONLY_IN_CONFIG:
        return f"{name} = {str(value).lower()} in a --config file"
    flag = _COMMANDS[name] if remedy.is_call else _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if value is None or value is True:
        return flag
    if isinstance(value, Mapping):
        value = [f"{key}={x}" for key, x in value.items()]
    texts = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {shlex.quote(text)}" for text in texts)
