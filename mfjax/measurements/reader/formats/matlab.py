"""MATLAB files: those of the Tire Test Consortium, plain vectors, tables and struct arrays."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mfjax import matlab
from mfjax.errors import InputError, keyword
from mfjax.measurements.reader import names
from mfjax.measurements.reader.formats import grid
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import MOST_CELLS, Column, NoTable, Table

_NUMBER = int | float | np.number


def read(path: Path, content: bytes, options: ReadOptions) -> Table:
    variables = matlab.variables(path, content, MOST_CELLS)
    holders = dict(_holders(variables, "", options))
    if not holders:
        raise NoTable(
            f"no known vector among its variables {names.listing(_paths(variables))}; "
            "save one table or one struct of vectors, or name them, as in " + options.naming
        )
    # A struct of settings may name a load too, but no force beside it.
    usable = [x for x in holders if grid.measures(_fields(holders[x]), options)] or [*holders]
    chosen = [x for x in holders if x.casefold() == str(options.sheet).casefold()] or usable
    if chosen[0] and not all(x.startswith(f"{chosen[0]}.") for x in chosen[1:]):
        raise InputError(
            f"it holds several tables, {names.listing(chosen)}; pick one with "
            + keyword("sheet", chosen[0])
        )
    holder = holders[chosen[0]]
    # A condition may stand beside the table, and a channel may be a matrix.
    beside = [name for x in holders if x not in usable for name in _fields(holders[x])]
    if grid.is_frame(holder):
        table = _of_table(holder, options)
    else:
        table = (_of_vectors if isinstance(holder, dict) else _of_structs)(holder, options)
        beside = _fields(holder) + beside
    taken = {*options.conditions}.union(*(options.quantities(x.header) for x in table.columns))
    if lost := [name for name in beside if {*options.quantities(name)} - taken]:
        table.notes.append(f"left out {names.listing(lost)}, which is no vector of its table")
    return table


def _fields(value: Any) -> list[str]:
    """The names in a struct, a struct array or a table. Any other value has none."""
    if isinstance(value, list) and value and all(isinstance(x, dict) for x in value):
        return list(value[0])
    if grid.is_frame(value):
        return [*value.columns, *filter(None, value.index.names)]
    return list(value) if isinstance(value, dict) else []


def _holders(value: Any, place: str, options: ReadOptions) -> Iterator[tuple[str, Any]]:
    """Whatever has a field of a known name, with its place such as 'test.data'. Outer ones lead."""
    inner = {k: x for k, x in value.items() if _fields(x)} if isinstance(value, dict) else {}
    if any(options.quantities(name) for name in _fields(value) if name not in inner):
        yield place, value
    for name, field in inner.items():
        yield from _holders(field, f"{place}.{name}".lstrip("."), options)


def _paths(struct: dict[str, Any]) -> list[str]:
    return [f"{x} ({', '.join(own)})" if (own := _fields(struct[x])) else x for x in struct]


def _of_table(frame: Any, options: ReadOptions) -> Table:
    """A table or a timetable, with the units that its properties state."""
    units = frame.attrs.get("VariableUnits") or frame.attrs.get("varUnits") or []
    if any(units) and len(units) != frame.shape[1]:
        raise InputError("its table has units and a variable of several columns; use splitvars")
    for name in frame.columns[frame.dtypes == "O"]:
        frame[name] = frame[name].map(matlab.simplified)  # each text is in an array of its own
    if any(units):
        frame.columns = [frame.columns, units]
    return grid.read_frame(frame, options, "MATLAB table")


def _of_structs(structs: list[dict[str, Any]], options: ReadOptions) -> Table:
    """A struct array. Each of its members is one row, or one sweep with vectors."""
    parts = [_vectors(struct, options) for struct in structs]
    rows = [max(map(len, part.values()), default=0) for part in parts]
    cells = {
        name: np.concatenate(
            [part.get(name, np.full(n, np.nan)) for part, n in zip(parts, rows, strict=True)]
        )
        for name in dict.fromkeys(name for part in parts for name in part)
    }
    return _table("MATLAB struct array", cells, {}, options)


def _of_vectors(variables: dict[str, Any], options: ReadOptions) -> Table:
    listed = variables.get("channel")
    ttc = isinstance(listed, dict) and {"name", "units"} <= listed.keys()
    cells, units = _vectors(variables, options), _units(listed) if ttc else {}
    by_name = {name: units.get(name.casefold(), "") for name in cells}
    table = _table("TTC .mat" if ttc else "MATLAB vectors", cells, by_name, options)
    table.axes = "sae" if ttc else None
    for key, name in (("tire", "tireid"), ("test", "testid")):
        if isinstance(variables.get(name), str):
            table.about[key] = variables[name]
    return table


def _vectors(struct: dict[str, Any], options: ReadOptions) -> dict[str, np.ndarray]:
    """The fields that have a number, or a tire's id, for each row. A constant holds for all."""
    vectors = {
        name: np.atleast_1d(x)
        for name, x in struct.items()
        if isinstance(x, _NUMBER)
        or (isinstance(x, np.ndarray) and x.ndim == 1 and x.size and x.dtype.kind in "iuf")
    }
    lengths = {name: len(x) for name, x in vectors.items() if options.quantities(name)}
    rows = max(lengths.values(), default=0)
    if set(lengths.values()) - {1, rows}:
        sizes = ", ".join(f"{name} {length}" for name, length in lengths.items())
        raise InputError(f"its channels differ in length: {sizes}")
    for name in filter(options.is_id, struct.keys() - vectors.keys()):
        vectors[name] = np.asarray(struct[name], object).reshape(-1)
    return {name: np.broadcast_to(x, rows) for name, x in vectors.items() if len(x) in (1, rows)}


def _table(
    format: str, cells: dict[str, np.ndarray], units: dict[str, str], options: ReadOptions
) -> Table:
    if not any(options.quantities(name) and len(x) for name, x in cells.items()):
        raise NoTable("none of its variables of a known name is a vector of numbers")
    columns = [Column(name, x, units.get(name, "")) for name, x in cells.items()]
    return Table(format, columns, ids=[x for x in columns if options.is_id(x.header)])


def _units(channel: Any) -> dict[str, str]:
    names, units = (np.atleast_1d(np.asarray(channel[key], object)) for key in ("name", "units"))
    if names.shape != units.shape:
        raise InputError("its `channel` does not list one unit for each name")
    pairs = zip(names.flat, units.flat, strict=True)
    return {str(name).strip().casefold(): unit for name, unit in pairs if isinstance(unit, str)}
