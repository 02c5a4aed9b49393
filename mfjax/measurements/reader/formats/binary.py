"""Unpacks compressed files, and refuses the binary files that no reader here takes."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from mfjax.errors import InputError, keyword

_LOGS = {
    ".ld": ("MoTeC log", "i2"),
    **dict.fromkeys((".xrk", ".xrz", ".drk"), ("AiM log", "Race Studio")),
    ".vbb": ("VBOX log", "VBOX Test Suite"),
    **dict.fromkeys((".bag", ".db3", ".mcap"), ("ROS bag", "PlotJuggler")),
    ".blf": ("CAN log", "a program that decodes its signals"),
    ".ulg": ("PX4 ULog", "PlotJuggler"),
}
ZIP = b"PK\x03\x04"
_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, b"\xfd7zXZ": lzma.open}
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
            f"{path}: a binary file, or UTF-16 text without a byte-order mark; export it as CSV, "
            "or give " + keyword("encoding", "utf-16-le")
        )


def unpacked(content: bytes, limit: int) -> bytes:
    """The file inside a compressed one, or else the content as it is.

    pandas would unpack it too, but without a limit, and only once the layout is known.
    """
    try:
        if content.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            if sum(part.file_size for part in archive.infolist()) > limit:
                raise _too_large(limit)
            names = [x for x in archive.namelist() if not re.search("^__MACOSX/|/$", x)]
            if len(names) > 1 and "[Content_Types].xml" not in names:
                raise InputError(f"an archive of {len(names)} files, and no .xlsx; unpack it")
            stream = archive.open(names[0]) if len(names) == 1 else None
        else:
            openers = (own for start, own in _PACKED.items() if re.match(start, content))
            stream = next((opener(io.BytesIO(content)) for opener in openers), None)
        inner = stream.read(limit + 1) if stream else content
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"cannot unpack it: {error}") from None
    if len(inner) > limit:
        raise _too_large(limit)
    if not inner:
        raise InputError("the file is empty")
    return inner


def _too_large(limit: int) -> InputError:
    return InputError(f"unpacked, it is larger than the limit of {limit // 2**20} MiB")
