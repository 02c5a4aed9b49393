"""The syntax of a .tir file: sections, keys and tables, with no meaning given to them."""

import math
import re
from dataclasses import dataclass, field

from mfjax.errors import InputError

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eEdD][+-]?\d+)?", re.ASCII)
_SECTION = re.compile(r"\[([^\[\]]*)\]\s*([$!#;].*)?")
_KEY = re.compile(r"""([^\s=$!'"]+)\s*=(.*)""")
_QUOTED = re.compile(r"""(['"])(.*?)\1\s*([$!#;].*)?""")
_COMMENT = re.compile(r"[$!]")


@dataclass(frozen=True)
class Entry:
    section: str
    key: str
    """The key as the file spells it."""
    value: float | str | None
    """None where nothing follows the equals sign."""
    line: int


@dataclass
class Table:
    section: str
    heading: str = ""
    rows: list[list[float]] = field(default_factory=list)


@dataclass
class Document:
    entries: list[Entry] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    """The `!` lines before the first coefficients, in which the file describes itself."""
    strays: list[tuple[int, str]] = field(default_factory=list)
    """Lines that are none of the above, with their numbers."""
    sections: list[str] = field(default_factory=list)


def number(text: str) -> float | None:
    """A finite decimal number, with a C or a Fortran exponent."""
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.lower().replace("d", "e"))
    return value if math.isfinite(value) else None


def parse(text: str) -> Document:
    document = Document()
    section, table = "", None
    # Not `splitlines`, which also breaks at characters that comments may hold.
    for line_number, raw in enumerate(re.split(r"\r\n|\n|\r", text), start=1):
        line = raw.strip().strip("\x1a\ufeff")
        if line.startswith("!") and section in ("", "MDI_HEADER"):
            document.comments.append(line[1:].strip())
        if not line or line[0] in "$!#;":
            continue
        if match := _SECTION.fullmatch(line):
            section, table = match[1].strip().upper(), None
            document.sections.append(section)
        elif match := _KEY.fullmatch(line):
            value = _value(match[2].strip(), line_number)
            # Without headings, a key may carry its section in front, as in Vertical.FNOMIN.
            prefix, _, key = ("", "", match[1]) if section else match[1].rpartition(".")
            entry = Entry(section or prefix.upper(), key or match[1], value, line_number)
            document.entries.append(entry)
        elif line.startswith("{"):
            table = Table(section, " ".join(_uncommented(line).strip("{}").split()))
            document.tables.append(table)
        elif row := _row(line):
            if table is None:
                table = Table(section)
                document.tables.append(table)
            table.rows.append(row)
        else:
            document.strays.append((line_number, line))
    return document


def _uncommented(text: str) -> str:
    return _COMMENT.split(text, maxsplit=1)[0].strip()


def _row(line: str) -> list[float]:
    cells = [number(cell) for cell in _uncommented(line).split()]
    return [] if None in cells else [cell for cell in cells if cell is not None]


def _value(text: str, line_number: int) -> float | str | None:
    if match := _QUOTED.fullmatch(text):
        return match[2]
    if text.startswith("'") and text.count("'") == 1:
        raise InputError(f"line {line_number}: a quote is never closed; is the file cut off?")
    bare = _uncommented(text)
    # Text may hold the comment marks of INI files and infofiles, but a number cannot.
    parsed = number(re.split("[#;]", bare, maxsplit=1)[0].strip())
    return (bare or None) if parsed is None else parsed
