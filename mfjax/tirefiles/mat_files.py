"""Tires as MATLAB structs, with one field for each coefficient."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mfjax import matlab
from mfjax.errors import InputError
from mfjax.models.tire import Tire
from mfjax.tirefiles import batches, records, tir_reader, tir_writer
from mfjax.tirefiles.tir_syntax import Document, Entry

_PROVENANCE = ("name", "rim", "source", "side")
_HEADING = (*records.HEADING, "fittyp", *_PROVENANCE)
_MARKS = ("MODEL", "FITTYP", "PROPERTY_FILE_FORMAT")
_MOST_NUMBERS = 2**22


def write(tire: Tire) -> bytes:
    from scipy.io import savemat

    record = batches.record_of(tire) if tire.shape else records.record_of(tire)
    fields: dict[str, Any] = record | {"version": float(records.VERSION)}
    # As JSON in ASCII, since a field's name cannot hold all that a .tir key can.
    fields["info"] = records.dumps(record["info"], ensure_ascii=True)
    if not tire.shape and tire.model in tir_writer.FITTYP:
        fields["FITTYP"] = float(tir_writer.FITTYP[tire.model])
    if tire.shape and not fields["marks"]:
        del fields["marks"]  # an empty struct does not come back as one
    file = io.BytesIO()
    if not tire.shape:
        fields |= fields.pop("coefficients")
    savemat(file, {"tire": fields})
    return file.getvalue()


def read(path: Path, content: bytes, name: str) -> Tire:
    variables = matlab.variables(path, content, _MOST_NUMBERS)
    structs = {key: value for key, value in variables.items() if isinstance(value, dict)}
    tires = [key for key, fields in structs.items() if _is_tire(fields)]
    if len(tires) > 1:
        raise InputError(f"it holds several tires, {', '.join(tires)}; save one in each file")
    fields = structs[tires[0]] if tires else variables
    if not _is_tire(fields):
        raise InputError(
            "no struct in it names a model; add a field FITTYP = 61 or model = 'pac89'. "
            f"Its variables are {', '.join(variables)[:200]}"
        )
    fields = {key.lower() if key.lower() in _HEADING else key: x for key, x in fields.items()}
    if not isinstance(fields.get("model"), str):
        entries = [Entry(section, key, value, 0) for section, key, value in _flat(fields)]
        return tir_reader.from_document(Document(entries, sections=[""]), name)
    coefficients = {key: value for key, value in fields.items() if key not in _HEADING}
    heading = {key: x.tolist() if isinstance(x, np.ndarray) else x for key, x in fields.items()}
    info = heading.get("info") or {}
    info = records.loads(info) if isinstance(info, str) else info
    if heading.get("format") == batches.FORMAT:
        return batches.batch_from(heading, info, name)
    if isinstance(info, dict):
        info |= {key: heading[key] for key in _PROVENANCE if key in heading}
    return records.tire_from(heading, coefficients, info, name)


def _is_tire(fields: dict[str, Any]) -> bool:
    return any(key.upper() in _MARKS for _, key, _ in _flat(fields))


def _flat(
    fields: dict[str, Any], section: str = ""
) -> Iterator[tuple[str, str, float | str | None]]:
    """Some programs keep a struct for each section of a .tir file, or for each parameter."""
    for key, value in fields.items():
        value = value.get("Value", value) if isinstance(value, dict) else value
        if isinstance(value, dict):
            yield from _flat(value, key.upper())
        elif isinstance(value, int | float | np.number) and not isinstance(value, complex):
            yield section, key, float(value) if np.isfinite(value) else str(value)
        elif isinstance(value, str):
            yield section, key, value
        elif isinstance(value, np.ndarray):
            yield section, key, f"{value.size} values" if value.size else None
