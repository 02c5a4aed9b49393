"""Reading and writing whole files, with failures turned into messages."""

import csv
import difflib
import io
import itertools
import os
import re
import shutil
import signal
import tempfile
import threading
import tomllib
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from mfjax import replacing
from mfjax.errors import InputError, Message, keyword, message_of

PathLike = str | os.PathLike[str]
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")

# Only Unicode and the Western code pages are tried, as one degree sign fits many others too.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_ACCENTED = "À-ÖØ-öø-ÿŒœŠšŽž"
_WESTERN = re.compile(
    rf"""(?<=[a-zA-Z])[{_ACCENTED}]{{1,2}}(?![^\0-\x7f\xa0°’])
    | [{_ACCENTED}]{{1,2}}(?=[a-z]|[A-Z]{{2}})
    | (?<![^\0-\x7f\xa0])[°ºµ¹²³·±×§¼½¾€®©™‘’—…‰àéèØøß](?![^\0-\x7f\xa0])
    | [\xa0°–”„«»] | “(?=.*”) | (?<=\w)“""",
    re.VERBOSE,
)
"""Where Western text has its accents and signs: in a word of plain letters, or alone."""
_BEYOND_WESTERN = re.compile(r"[^\0-\xffŒœŠšŸŽžƒˆ˜\u2013-\u203a€™]")
_MISTAKEN = re.compile(r"(?<![a-zA-Z])[\u0300-\u036f]|[\u0460-\u052f\ufffd]")
"""The rare characters of a code page that happens to be valid UTF-8, and the mark of a lost one."""
ENCODING_ADVICE = Message(
    "state the file's encoding, as in ",
    keyword("encoding", "gbk"),
    " for simplified Chinese, big5 for traditional Chinese, cp932 for Japanese or cp1252 for "
    "Western text",
)


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put a file's name before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: " + message_of(error)) from None


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of a file that is neither empty nor larger than `limit` bytes."""
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            content = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if too_large or len(content) > limit:
        raise InputError(f"{path}: the file is larger than the limit of {limit // 2**20} MiB")
    if not content or content.isspace():
        raise InputError(f"{path}: the file is empty")
    return content


def decode(content: bytes, path: Path, encoding: str | None = None) -> str:
    """A file's text. `encoding` is for a file that is not plainly Unicode, so one suits a mix."""
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10, enable_fallback=False)
    if not matches:
        raise InputError(f"{path}: not a text file")
    # Valid UTF-8 is no accident, though the library may find its minus signs untidy.
    best = min(matches, key=lambda match: match.encoding != "utf_8")
    text = str(best)
    if encoding is None:
        return text
    # A few Chinese letters may pass for UTF-8, but then for letters of these ranges.
    is_utf_8 = best.encoding == "utf_8" and not re.search("[\u0100-\u036f\u0400-\u07ff]", text)
    if best.bom or (is_utf_8 and not text.isascii()):
        return text
    try:
        return content.decode(encoding)
    except LookupError:
        raise InputError(f"{encoding!r} is no encoding; " + ENCODING_ADVICE) from None
    except ValueError as error:
        raise InputError(f"{path}: its encoding is not {encoding}: {error}") from None


def is_unicode(text: str, content: bytes) -> bool:
    """Whether a text is plainly Unicode. A Western code page has one byte for each letter."""
    return len(text) < len(content) and not _MISTAKEN.search(text, 0, 2**16)


def is_garbled(text: str) -> bool:
    """Whether a text was decoded in the wrong way. No program can tell the right one from it."""
    if _BEYOND_WESTERN.search(text):
        return bool(_MISTAKEN.search(text))
    return not _WESTERN.sub("", text).isascii()


def read_toml(path: Path, keys: Collection[str], encoding: str | None = None) -> dict[str, Any]:
    """A table that has none but these keys."""
    text = decode(read_bytes(path, 2**20), path, encoding)
    try:
        stated = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "; write paths with / or in 'single quotes'" * ("\\" in text)
        hint += "; it has a no-break space, which must be a plain one" * ("\xa0" in text)
        raise InputError(f"{path}: not TOML: {error}{hint}") from None
    for key in stated:
        if key not in keys:
            near = difflib.get_close_matches(key[:40].lower(), keys, 1) or keys
            raise InputError(f"{path}: unknown key {key!r}; try {', '.join(near)}")
    return stated


def require_writable(path: Path) -> None:
    """Fail before long work rather than after it. A command must be allowed to replace the file."""
    if os.path.isdir(path):
        raise InputError(f"{path}: is a folder; name a file")
    if not os.path.isdir(path.parent):
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the folder {path.parent} is not writable")
    replacing.require_allowed(path)


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be a folder for the results: {error.strerror}") from None


def write_atomically(path: Path, content: bytes) -> None:
    """Leave either the old file or the whole new one, whatever happens."""
    require_writable(path)
    target = path.resolve()
    partial_file = target.with_name(f".{uuid.uuid4().hex}.part")
    with _uninterrupted():
        try:
            partial_file.write_bytes(content)
            if target.exists():
                shutil.copymode(target, partial_file)
            partial_file.replace(target)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        finally:
            with suppress(OSError):
                partial_file.unlink()
        replacing.record(target, content)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """An empty folder for brief work, which Ctrl-C does not leave behind."""
    with _uninterrupted(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Where Ctrl-C would end the process at once, as in a command, let this block finish first."""
    is_abrupt = signal.getsignal(signal.SIGINT) is signal.SIG_DFL
    if not is_abrupt or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def require_plot(path: Path) -> None:
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(_PLOT_SUFFIXES)}")
    require_writable(path)


def as_csv(table: Any) -> str:
    """Columns or rows with every digit. pandas alone would write out a repeated number anew."""
    import numpy as np

    def cells(column: Any) -> Any:
        if column.dtype.kind != "f":
            return column.astype(object).where(column.notna(), "")
        distinct, codes = np.unique(np.asarray(column) + 0, return_inverse=True)  # -0.0 + 0 is 0.0.
        values = distinct.tolist() if distinct.dtype == float else distinct
        return np.array([str(x) if x == x else "" for x in values], object)[codes]

    columns = table.values() if isinstance(table, dict) else [None]
    if not all(isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.ndim for x in columns):
        import pandas as pd  # It takes a tenth of a short command.

        table = pd.DataFrame(table)
    text, rows = io.StringIO(), zip(*(cells(column) for _, column in table.items()), strict=True)
    csv.writer(text, lineterminator="\n").writerows(itertools.chain([table.keys()], rows))
    return text.getvalue()


def inert(cell: object) -> object:
    """Quote text that begins like a formula, which a spreadsheet would otherwise run."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
