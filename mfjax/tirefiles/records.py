"""A tire as plain values, which is what .mat files hold, and as versioned JSON."""

import hashlib
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mfjax.errors import InputError
from mfjax.models import ranges
from mfjax.models.mf import factors, thermal
from mfjax.models.quantities import TESTED
from mfjax.models.tire import Tire, as_stored
from mfjax.tirefiles import migration, other_keys, tir_syntax

FORMAT, VERSION = "mfjax tire", 1
_TEXTS = ("name", "rim", "source", "side", "borrowed", "verdict", "unsound", "sample_of")
BANDS = "MFJAX_BANDS"
HEADING = ("format", "version", "model", "axes", "combining", "units", "info")
_FIELDS = (*HEADING, "coefficients")


def coefficients_of(tire: Tire) -> dict[str, float]:
    """The coefficients as floats. Raises `InputError` for a tire that `load` would refuse."""
    values = {name: float(value) for name, value in tire.coefficients().items()}
    if broken := [name for name, value in values.items() if not math.isfinite(value)]:
        raise InputError(f"{', '.join(broken[:5])} must be finite; nothing was written")
    as_stored(tire.model, values, axes=tire.axes, combining=tire.combining)
    unstated = {
        key for keys in TESTED.values() for key in keys if abs(values[key]) > ranges.NO_LIMIT / 2
    }
    for keys in (thermal.NOMINALS + thermal.TERMS, thermal.HEATING):
        if not any(map(values.get, keys)):
            unstated.update(keys)
    unstated.update(factors.idle(values))
    return {name: value for name, value in values.items() if name not in unstated}


def checksum(tire: Tire) -> str:
    """A short text that changes with any coefficient, and is the same after saving and loading."""
    values = [value + 0.0 for value in coefficients_of(tire).values()]
    return hashlib.sha256(repr((heading_of(tire), values)).encode()).hexdigest()[:16]


def bands_of(tire: Tire) -> dict[str, Any]:
    """The keys in which a fit has left its bands, unless the tire has changed since."""
    keys = tire.info.get("keys", {}).get(BANDS, {})
    return keys if keys and keys.get("CHECKSUM") == checksum(tire) else {}


def info_of_samples(tire: Tire) -> dict[str, Any]:
    """The `info` of the files that hold a bootstrap of this very tire."""
    source = f"{tire.info.get('source')}, as a bootstrap sample"
    return tire.info | {"source": source, "sample_of": checksum(tire)}


def heading_of(tire: Tire) -> dict[str, Any]:
    structure = {"model": tire.model, "axes": tire.axes, "combining": tire.combining}
    return {"format": FORMAT, "version": VERSION, **structure}


def require_version(record: Mapping[str, Any]) -> None:
    """Refuse any other version of the format. Like any number, it may be written as text."""
    written = record.get("version", VERSION)
    version = tir_syntax.number(str(written).strip())
    if version is not None and version > VERSION:
        raise InputError(
            f"its format version is {version:g}, and this mfjax reads {VERSION}; upgrade mfjax"
        )
    if version != VERSION:
        raise InputError(
            f"its format version is {repr(written)[:60]}, which no mfjax writes; "
            f"make it {VERSION}, or leave it out"
        )


def tire_from(record: Mapping[str, Any], coefficients: Any, info: Any, name: str) -> Tire:
    require_version(record)
    texts = {key: record.get(key) for key in ("model", "axes", "combining")}
    if not texts["model"]:
        raise InputError('it names no model; add a field such as "model": "pac89"')
    for key, text in texts.items():
        if not isinstance(text, str | None):
            raise InputError(f"{key} must be text, not {repr(text)[:60]}")
    require_info(info)
    model, units = texts.pop("model"), record.get("units")
    if not isinstance(units, Mapping | None):
        raise InputError('units must be by slip, as in {"alpha": "deg"}')
    info = {"source": name} | info
    if isinstance(coefficients, Mapping):
        coefficients, info = other_keys.split(coefficients, info)
    build: Any = as_stored if record.get("format") == FORMAT else Tire.from_coefficients
    tire = build(str(model).lower(), coefficients, **texts, units=units, info=info)
    return migration.migrated(tire)


def require_info(info: Any) -> None:
    """Require the structure that the writers rely on."""

    def holds(items: Any, container: type, kind: Any) -> bool:
        values = items.values() if isinstance(items, dict) else items
        return isinstance(items, container) and all(isinstance(item, kind) for item in values)

    sound = (
        isinstance(info, dict)
        and holds([info.get(key, "") for key in _TEXTS], list, str | int | float)
        and holds(info.get("comments", []), list, str)
        and holds(info.get("spellings", {}), dict, str)
        and holds(info.get("estimated", {}), dict, int | float)
        and holds(info.get("keys", {}), dict, dict)
        and all(
            holds(keys, dict, str | int | float | None) for keys in info.get("keys", {}).values()
        )
        and holds(info.get("tables", []), list, dict)
        and all(table.keys() >= {"section", "heading", "rows"} for table in info.get("tables", []))
    )
    if not sound:
        raise InputError("its info is damaged: name, rim and source are text, and comments a list")


def record_of(tire: Tire) -> dict[str, Any]:
    contents = {"info": migration.saved_info(tire), "coefficients": coefficients_of(tire)}
    return heading_of(tire) | contents


def write_json(tire: Tire) -> bytes:
    return f"{dumps(record_of(tire))}\n".encode(errors="backslashreplace")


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


def from_json(record: Any, name: str) -> Tire:
    if not isinstance(record, dict) or "coefficients" not in record:
        raise InputError('not a tire: expected {"model": ..., "coefficients": {...}}')
    if record.get("format", FORMAT) != FORMAT:
        raise InputError(f"its format is {repr(record['format'])[:60]}, not {FORMAT!r}")
    require_version(record)
    if unknown := [key for key in record if key not in _FIELDS]:
        raise InputError(f"unknown field {unknown[0][:60]!r}; a tire has {', '.join(_FIELDS)}")
    return tire_from(record, record["coefficients"], record.get("info") or {}, name)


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
