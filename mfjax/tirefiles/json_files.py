"""Tires of any model as versioned JSON."""

import json
from typing import Any

import numpy as np

from mfjax.errors import InputError
from mfjax.models.tire import Tire
from mfjax.tirefiles import records

_FIELDS = ("format", "version", "model", "axes", "combining", "units", "info", "coefficients")


def write(tire: Tire) -> bytes:
    record = records.heading_of(tire) | {
        "info": tire.info,
        "coefficients": records.coefficients_of(tire),
    }
    return f"{dumps(record)}\n".encode(errors="backslashreplace")


def dumps(value: Any, *, ensure_ascii: bool = False) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        raise TypeError(f"a {type(item).__name__} has no form in JSON")

    try:
        return json.dumps(
            value, indent=1, ensure_ascii=ensure_ascii, allow_nan=False, default=plain
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"the tire's info cannot be saved: {error}") from None


def read(text: str, name: str) -> Tire:
    record = loads(text)
    if not isinstance(record, dict) or "coefficients" not in record:
        raise InputError('not a tire: expected {"model": ..., "coefficients": {...}}')
    if record.get("format", records.FORMAT) != records.FORMAT:
        raise InputError(f"its format is {repr(record['format'])[:60]}, not {records.FORMAT!r}")
    records.require_version(record)
    if unknown := [key for key in record if key not in _FIELDS]:
        raise InputError(f"unknown field {unknown[0][:60]!r}; a tire has {', '.join(_FIELDS)}")
    return records.tire_from(record, record["coefficients"], record.get("info") or {}, name)


def loads(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_int=_whole)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError("not a tire: it is nested too deeply") from None


def _whole(text: str) -> int | float:
    return int(text) if len(text) < 18 else float(text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if record.setdefault(key, value) is not value and record[key] != value:
            raise InputError(f"{key[:60]} is given twice, with different values")
    return record
