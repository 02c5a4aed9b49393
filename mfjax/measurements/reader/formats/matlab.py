"""MATLAB files: those of the Tire Test Consortium and Calspan, or plain vectors."""

from typing import Any

import numpy as np

from mfjax import files
from mfjax.errors import InputError
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import MOST_CELLS, Column, NoTable, Table


def read(content: bytes, options: ReadOptions) -> Table:
    variables = files.matlab_variables(content, MOST_CELLS)
    structs = [value for value in variables.values() if isinstance(value, dict)]
    if len(structs) == 1 and not any(map(options.quantities, variables)):
        variables = structs[0]
    listed = variables.get("channel")
    ttc = isinstance(listed, dict) and {"name", "units"} <= listed.keys()
    units = _units(listed) if ttc else {}
    vectors = {
        name: np.atleast_1d(value)
        for name, value in variables.items()
        if isinstance(value, int | float | np.number)
        or (isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "iuf")
    }
    lengths = {name: len(x) for name, x in vectors.items() if options.quantities(name)}
    if not lengths:
        raise NoTable(
            f"no known vector among its variables {', '.join(variables)[:200]}; "
            "name them, as in " + options.naming
        )
    rows = max(lengths.values())
    if set(lengths.values()) - {1, rows}:
        sizes = ", ".join(f"{name} {length}" for name, length in lengths.items())
        raise InputError(f"its channels differ in length: {sizes}")
    columns = [
        Column(name, np.broadcast_to(x, rows), units.get(name.casefold(), ""))
        for name, x in vectors.items()
        if len(x) in (1, rows)
    ]
    table = Table("TTC .mat" if ttc else "MATLAB vectors", columns, axes="sae" if ttc else None)
    for name, x in variables.items():
        if options.is_id(name) and isinstance(x, np.ndarray) and x.shape == (rows,):
            table.ids.append(Column(name, x))
    for key, name in (("tire", "tireid"), ("test", "testid")):
        if isinstance(variables.get(name), str):
            table.about[key] = variables[name]
    return table


def _units(channel: Any) -> dict[str, str]:
    names, units = (np.atleast_1d(np.asarray(channel[key], object)) for key in ("name", "units"))
    if names.shape != units.shape:
        raise InputError("its `channel` does not list one unit for each name")
    pairs = zip(names.flat, units.flat, strict=True)
    return {str(name).strip().casefold(): unit for name, unit in pairs if isinstance(unit, str)}
