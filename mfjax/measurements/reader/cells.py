"""Turns cells into numbers, where a table's reader has left them as text."""

import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Number

import numpy as np

from mfjax.errors import InputError, joined, keyword
from mfjax.measurements import units

_LARGEST = 1e30
_MISSING = {"", "nan", "na", "n/a", "#n/a", "none", "null", "<na>", "nat", "-", "--", "---", "?"}
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_NUMBER = re.compile(
    r"""(?:'|=")?(?P<open>\()?(?P<sign>[+-]?)\ ?
    (?P<digits>[.,]?\d+(?:[.,' ]\d+)*[.,]?)(?P<power>[eEdD][+-]?\d+)?
    (?(open)\)|(?P<minus>-)?)\ *(?P<unit>[^\d\s".,][^"]*)?"?""",
    re.VERBOSE | re.ASCII,
)
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"\d*|\d{1,3}(?:([.,' ])\d{2,3})?(?:(?(1)\1|[.,' ])\d{3})+|\d{1,3}\D\d{3}")
_OTHER = {".": ",", ",": "."}


@dataclass
class Numbers:
    values: np.ndarray
    """The numbers, with NaN where a cell holds no finite one."""
    unit: str = ""
    """The unit that the cells themselves state, as in 5%."""
    texts: dict[int, str] = field(default_factory=dict)
    """The cells that hold something other than a number, by row."""


def is_missing(text: str) -> bool:
    return text.strip().casefold() in _MISSING


def is_number(text: str) -> bool:
    return _parsed(text) is not None


def decimal_marks(texts: Iterable[str]) -> Counter[str]:
    """How many cells prove the mark to be '.' and ','. '.?' counts those like 4.000."""
    return Counter(mark for match in map(_parsed, texts) if match and (mark := _mark(match)))


def settled(marks: Counter[str]) -> str | None:
    return max(".,", key=marks.__getitem__) if marks["."] or marks[","] else None


def numbers(name: str, cells: np.ndarray, decimal: str | None, stated: str | None) -> Numbers:
    """The column of the quantity `name`. `decimal` is the table's mark and `stated` the user's."""
    if cells.dtype.kind in "iuf":
        column = Numbers(cells.astype(np.float64, copy=False))
    else:
        column = _from_objects(name, cells, decimal, stated)
    if len(cells) and not -_LARGEST < column.values.min() <= column.values.max() < _LARGEST:
        column.values = np.where(np.abs(column.values) < _LARGEST, column.values, np.nan)
    return column


def labels(name: str, cells: np.ndarray) -> Numbers:
    """Named sweeps or runs as numbers, or times of day as seconds from the first."""
    import pandas as pd

    if name != "time":
        return Numbers(pd.factorize(pd.Series(cells).ffill().astype(str))[0].astype(float))
    texts = pd.Series(cells).astype(str).str.replace(",", ".")
    texts = texts.str.replace(r"^(\d\d?:\d\d\.\d+)$", r"00:\1", regex=True)  # minutes and seconds
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # pandas infers a format
        try:
            times = pd.to_timedelta(texts, errors="coerce")
            if times.isna().all():
                times = pd.to_datetime(texts, errors="coerce", format="mixed", utc=True)
            return Numbers((times - times.min()).dt.total_seconds().to_numpy(float), "s")
        except (ValueError, OverflowError):
            return Numbers(np.full(len(cells), np.nan))


def _from_objects(name: str, cells: np.ndarray, decimal: str | None, stated: str | None) -> Numbers:
    items = cells.tolist()
    column = Numbers(np.array([cell if type(cell) is float else math.nan for cell in items]))
    matches = {}
    for row in np.flatnonzero(np.isnan(column.values)).tolist():
        cell = items[row]
        if isinstance(cell, Number) and not isinstance(cell, bool | complex):
            column.values[row] = math.inf if abs(cell) > _LARGEST else cell  # type: ignore[arg-type]
        elif (match := _parsed(str(cell))) and _has_no_foreign_unit(name, match):
            matches[row] = match
        elif not is_missing(str(cell)):
            column.texts[row] = str(cell).strip()
    marks = {row: _mark(match) for row, match in matches.items()}
    usual = stated or settled(Counter(marks.values())) or decimal
    for row, match in matches.items():
        mark = marks[row] if marks[row] in _OTHER else usual
        if marks[row] and mark is None:
            raise ambiguous(match[0])
        column.values[row] = _value(match, mark or ".")
        if math.isnan(column.values[row]):
            column.texts[row] = match[0]
    if suffixes := {match["unit"] for match in matches.values()} - {None}:
        if len({units.to_si(name, unit, 1.0) for unit in suffixes}) > 1:
            raise InputError(f"the cells of {name} mix units: {', '.join(sorted(suffixes))}")
        column.unit = min(suffixes)
    return column


def ambiguous(text: str) -> InputError:
    return InputError(
        f"nothing tells whether {text.strip()!r} has a decimal mark or groups thousands; "
        "state the decimal mark with " + joined(" or ", (keyword("decimal", mark) for mark in ".,"))
    )


def _parsed(text: str) -> re.Match[str] | None:
    text = text.strip()
    if len(text) > 80:
        return None
    return _NUMBER.fullmatch(text if text.isascii() else _plain(text))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def _has_no_foreign_unit(name: str, match: re.Match[str]) -> bool:
    return match["unit"] is None or units.is_unit_of(name, match["unit"])


def _mark(match: re.Match[str]) -> str:
    digits = match["digits"]
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0:
        return ""
    mark = digits[last]
    if digits.count(mark) > 1:
        # A date such as 24.12.2020 proves nothing.
        return _OTHER[mark] if _GROUPED.fullmatch(digits) else ""
    return f"{mark}?" if not match["power"] and _EITHER_WAY.fullmatch(digits) else mark


def _value(match: re.Match[str], decimal: str) -> float:
    whole, _, fraction = match["digits"].partition(decimal)
    if not whole.isdigit():
        if not _GROUPED.fullmatch(whole):
            return math.nan
        whole = re.sub(r"\D", "", whole)
    if fraction and not fraction.isdigit():
        return math.nan
    negative = match["sign"] == "-" or match["open"] or match["minus"]
    return float(f"{'-' if negative else ''}{whole}.{fraction}e{(match['power'] or 'e0')[1:]}")
