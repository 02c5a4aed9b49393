"""Refuses a column of unknown name that is a condition which the test varied.

Without that column, the curves of its levels would be pooled into one. It counts as a condition if
the table lacks one with its unit, and if it explains the forces where the known ones do not. A name
that cannot be read at all may be garbled, so there the unit of a missing column is enough.
"""

import re
from collections.abc import Sequence

import numpy as np

from mfjax.errors import InputError, joined, keyword
from mfjax.measurements import units
from mfjax.measurements.design import slopes
from mfjax.measurements.design.levels import levels
from mfjax.measurements.reader import cells, names
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import Column, Run
from mfjax.measurements.sampling import Columns, loaded_sample, stratified
from mfjax.models.quantities import SLIPS, ZERO_IF_ABSENT

_CONDITIONS = ("gamma", "pressure", "vx", "kappa", "alpha", "fz")
"""In the order in which an unknown column is likely to be one of them."""
_LABEL = re.compile(
    r"(?<![a-z])(run|test|repeat|rep|trial|date|day|serial|id|no|nr|number|index|block|segment|"
    r"sample|batch|lap|cycle|step|versuch|messung|nummer|datum)(?![a-z])"
    r"|[序编編][号號]|番号|次[数數]|回数|日期|日付",
    re.IGNORECASE,
)
"""Words for a bare column that numbers repeats of a test, which are meant to be pooled."""
_UNREADABLE = re.compile(r"[^\0-\x7f]{2}|\?\?")
_WANTED = ("fy", "fx", "mz", "gamma", "pressure")
_FEWEST_ROWS, _MOST_ROWS, _MOST_LEVELS = 6, 2000, 12
_LEAST_SHARE, _LEAST_SHARE_IF_DRIFTING = 0.1, 0.3
"""The share of the force's scatter that a column must explain. The warming and wear of a measured
tire let any column that rises from row to row explain up to a fifth."""


def require_named(runs: Sequence[Run], options: ReadOptions) -> None:
    """The runs are judged together, since each file may hold one level."""
    for header in dict.fromkeys(header for run in runs for header in run.unknown):
        own = [run for run in runs if header in run.unknown]
        unit = _unit(own[0].unknown[header])
        _require_readable(header, unit, own[0], options)
        possible = [
            name
            for name in _CONDITIONS
            if not any(run.has_column(name) for run in own)
            and (not unit or units.is_unit_of(name, unit))
        ]
        if not possible or options.ignores(possible[0]) or (not unit and _LABEL.search(header)):
            continue
        rows = _sample(own, header, possible[0] if unit else "kappa")
        if len(rows["fz"]) < _FEWEST_ROWS or not np.ptp(rows["unknown"]):
            continue
        likely = [name for name in possible if _varies_as(name, unit, rows)]
        drifts = _follows_the_rows(rows["unknown"]) and not (unit and _is_set(rows["unknown"]))
        least = _LEAST_SHARE_IF_DRIFTING if drifts else _LEAST_SHARE
        if likely and any(
            slopes.explained(rows, force, rows["unknown"]) > least
            for force in rows.keys() & {"fx", "fy"}
        ):
            raise InputError(
                f"{own[0].path}: the forces change with the column {header}, whose name is not "
                "known, so its curves would be pooled; say what it is with "
                + joined(" or ", (keyword("columns", {name: header}) for name in likely))
                + ", or ignore it with "
                + keyword("columns", {possible[0]: "none"})
            )


def _require_readable(header: str, unit: str, run: Run, options: ReadOptions) -> None:
    lacking = (x for x in _WANTED if not run.has_column(x) and x not in options.conditions)
    name = next((x for x in lacking if units.is_unit_of(x, unit)), None)
    if name and not options.ignores(name) and _UNREADABLE.search(header.replace(unit, "")):
        raise InputError(
            f"{run.path}: the name {header} is unknown or garbled, and by its unit the column may "
            f"be the missing {name}; give another "
            + keyword("encoding")
            + ", say what it is with "
            + keyword("columns", {name: header})
            + ", or ignore it with "
            + keyword("columns", {name: "none"})
        )


def _unit(column: Column) -> str:
    """The column's unit, if it is that of any quantity."""
    first = column.cells[0] if len(column.cells) else ""
    in_cells = units.unit_of_amount(first.strip()) if isinstance(first, str) else ""
    stated = (
        (name, unit)
        for name in units.UNITS
        for unit in (column.unit, names.unit_in(column.header, name), in_cells)
    )
    return next((unit for name, unit in stated if units.is_unit_of(name, unit)), "")


def _sample(runs: Sequence[Run], header: str, like: str) -> Columns:
    """Some loaded rows of the runs' conditions and forces, with the column as "unknown".

    Its cells may carry a unit of the quantity `like`.
    """
    wanted = {*_CONDITIONS, "fx", "fy"}
    shared = wanted.intersection(*({*run.columns, *ZERO_IF_ABSENT} for run in runs))
    parts = []
    for run in runs:
        rows = stratified(np.arange(len(run)), max(_MOST_ROWS // len(runs), 100))
        part = {name: x[rows] for name, x in run.columns.items() if name in shared}
        part["unknown"] = cells.numbers(like, run.unknown[header].cells[rows], ".", None).values
        parts.append(loaded_sample(part))
    pooled = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return {name: x[np.isfinite(pooled["unknown"])] for name, x in pooled.items()}


def _varies_as(name: str, unit: str, rows: Columns) -> bool:
    """Whether the column varies as a test would vary this condition."""
    values = units.to_si(name, unit, rows["unknown"])
    if not unit:
        is_counter = values.min() >= 1 and np.all(np.diff(np.unique(values)) == 1)
        is_only_slip = name in SLIPS and not any(rows[slip].any() for slip in SLIPS)
        return not is_counter and (_is_set(values) or is_only_slip)
    if name == "kappa":  # unlike a humidity, a slip comes near zero
        return bool(np.abs(values).min() < 0.25 * np.abs(values).max())
    # A force that varies freely is more likely measured than set.
    return len(levels(name, values).values) > 1 and (name != "fz" or _is_set(values))


def _is_set(values: np.ndarray) -> bool:
    """Whether the values keep to a few levels. A slip's are found by its span, in any unit."""
    found = levels("alpha", values)
    return found.held and len(found.values) <= min(_MOST_LEVELS, len(values) / 3)


def _follows_the_rows(values: np.ndarray) -> bool:
    return bool(abs(np.corrcoef(values, np.arange(len(values)))[0, 1]) > 0.8)
