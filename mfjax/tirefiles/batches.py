"""A batch of tires as a record with an array for each coefficient, for JSON and MATLAB files."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mfjax.errors import InputError
from mfjax.files import blaming
from mfjax.models import marks, registry
from mfjax.models.tire import Tire, as_stored
from mfjax.tirefiles import migration, records

FORMAT = "mfjax batch"
MOST_TIRES = 100_000
_FIELDS = ("format", "version", "model", "axes", "combining", "shape", "info")
_ARRAYS = ("coefficients", "marks")
_MOST_AXES = 30


def record_of(batch: Tire) -> dict[str, Any]:
    """A value that all tires share is given once, and a mark that none has is left out."""
    _require_shape(batch.shape)
    values = np.asarray(batch._values, np.float64)
    _require_tires(Tire(batch._structure, values))
    rows = values.reshape(-1, values.shape[-1]) if values.size else np.zeros((1, values.shape[-1]))
    bits = np.ascontiguousarray(rows).view(np.int64)  # they tell 0.0 from -0.0
    varies = (bits != bits[0]).any(axis=0)

    def column(place: int) -> Any:
        return values[..., place] if varies[place] else float(rows[0, place])

    return records.heading_of(batch) | {
        "format": FORMAT,
        "shape": list(batch.shape),
        "info": batch.info,
        "coefficients": {n: column(at) for n, at in registry.positions(batch._structure).items()},
        "marks": {name: column(at) for name, at in marks.PLACES.items() if bits[:, at].any()},
    }


def write_json(batch: Tire) -> bytes:
    """Each array takes one line."""
    record = record_of(batch)
    parts = [records.dumps({key: record[key] for key in _FIELDS}).removesuffix("\n}")]
    for key in _ARRAYS:
        lines = (f'\n  "{n}": {json.dumps(np.asarray(x).tolist())}' for n, x in record[key].items())
        parts.append(f' "{key}": {{{",".join(lines)}\n }}')
    return (",\n".join(parts) + "\n}\n").encode(errors="backslashreplace")


def batch_from(record: Mapping[str, Any], info: Any, name: str) -> Tire:
    records.require_version(record)
    records.require_info(info)
    if unknown := [key for key in record if key not in _FIELDS + _ARRAYS]:
        known = ", ".join(_FIELDS + _ARRAYS)
        raise InputError(f"unknown field {unknown[0][:60]!r}; a batch has {known}")
    texts = [record.get(key) for key in ("model", "axes", "combining")]
    coefficients, marked = record.get("coefficients"), record.get("marks", {})
    if not all(isinstance(text, str) for text in texts):
        raise InputError("a batch needs its model, axes and combining as text")
    if not isinstance(coefficients, dict) or not isinstance(marked, dict):
        raise InputError("a batch needs its coefficients and its marks by name")
    shape = _require_shape(_numbers("shape", record.get("shape")).ravel().tolist())
    model, axes, rule = map(str, texts)
    _, loads = registry.model_type(model).expand(dict.fromkeys(coefficients, 0.0))
    structure = registry.structure_of(model, axes, rule, loads)
    defaults = [x.default for x in registry.definition(structure).coefficients.values()]
    values = np.tile(defaults + [0.0] * len(marks.NAMES), (*shape, 1))
    for given, places in ((coefficients, registry.positions(structure)), (marked, marks.PLACES)):
        for key, cells in given.items():
            if key not in places:
                raise InputError(f"a batch of {model} tires has no {key[:60]!r}")
            own = _numbers(key, cells)
            # MATLAB keeps no axis of length 1.
            if own.ndim and own.squeeze().shape != tuple(n for n in shape if n != 1):
                raise InputError(f"{key} has the shape {own.shape}, and the batch {shape}")
            values[..., places[key]] = own.reshape(shape) if own.ndim else own
    values.setflags(write=False)
    batch = Tire(structure, values, {"source": name} | info)
    _require_tires(batch)
    return migration.as_its_mode_asks(batch)


def _numbers(name: str, cells: Any) -> np.ndarray:
    try:
        numbers = np.asarray(cells)
    except ValueError:  # its rows differ in length
        numbers = np.asarray(None)
    if numbers.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a number or an array of numbers")
    return numbers.astype(np.float64)


def _require_shape(lengths: Any) -> tuple[int, ...]:
    if not 0 < len(lengths) <= _MOST_AXES or not all(n >= 0 and n % 1 == 0 for n in lengths):
        raise InputError("the shape of a batch is a list of whole numbers, as in [100]")
    if math.prod(max(n, 1) for n in lengths) > MOST_TIRES:
        raise InputError(f"a file holds at most {MOST_TIRES:,} tires; save the batch in parts")
    return tuple(map(int, lengths))


def _require_tires(batch: Tire) -> None:
    """Require of each tire what a file of one tire must meet."""
    names = list(registry.positions(batch._structure))
    for index in np.ndindex(batch.shape):
        with blaming(f"tire {list(index)}"):
            values = batch._values[index]
            coefficients = dict(zip(names, values.tolist(), strict=False))
            as_stored(batch.model, coefficients, batch.axes, batch.combining)
            if not np.isfinite(values).all():
                raise InputError("its marks must be finite")
