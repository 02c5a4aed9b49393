"""Refuses the binary files that no reader here takes, and names those that loggers write."""

import codecs
import re
from pathlib import Path

from mfjax.errors import InputError

_LOGS = {
    ".ld": ("MoTeC log", "i2"),
    **dict.fromkeys((".xrk", ".xrz", ".drk"), ("AiM log", "Race Studio")),
    ".vbb": ("VBOX log", "VBOX Test Suite"),
    **dict.fromkeys((".bag", ".db3", ".mcap"), ("ROS bag", "PlotJuggler")),
    ".blf": ("CAN log", "a program that decodes its signals"),
    ".ulg": ("PX4 ULog", "PlotJuggler"),
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_OPENING = 2**13
_MOST_CONTROL = 0.02
"""Text has hardly any control characters, and a tenth of random bytes are such."""


def require_no_log(path: Path) -> None:
    """Refuse a logger's own format by its suffix, so that a huge file is not read first."""
    if path.suffix.lower() in _LOGS and path.is_file():
        kind, program = _LOGS[path.suffix.lower()]
        raise InputError(f"{path}: a binary {kind}; export it as CSV with {program}")


def require_text(content: bytes, path: Path) -> None:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return
    opening = content[:_OPENING].rstrip(b"\0")
    if len(_CONTROL.findall(opening)) >= _MOST_CONTROL * len(opening):
        raise InputError(
            f"{path}: a binary file, or UTF-16 text without a byte-order mark; export it as CSV"
        )
