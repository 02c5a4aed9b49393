"""From a table's columns to named quantities in SI. Signs are untouched."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements import cells, magnitudes, matching, names, units
from mfjax.measurements.container import COLUMNS
from mfjax.measurements.hints import Hints, amount
from mfjax.measurements.matching import Match
from mfjax.measurements.run import Origin, Run
from mfjax.measurements.slopes import DRIVEN, response
from mfjax.measurements.table import Table

Texts = dict[str, dict[int, str]]
"""By quantity and row: the cells that hold text."""


@dataclass(frozen=True)
class _Quantity:
    values: np.ndarray
    origin: Origin
    texts: dict[int, str]
    weak: bool


def run_of(path: Path, table: Table, hints: Hints) -> tuple[Run, Texts]:
    rows = len(table.columns[0].cells)
    total = rows + table.dropped.total()
    run = Run(path, table.format, total, table.axes, table.about, table.dropped, table.notes)
    texts: Texts = {}
    # The slip ratio comes last, since Fx helps to choose it.
    for name, matches in sorted(
        matching.match(table, hints).items(), key=lambda x: x[0] == "kappa"
    ):
        options = [found for match in matches if (found := _convert(name, match, table, hints))]
        if chosen := _slip_ratio(options, run) if name == "kappa" else _only(name, options):
            run.columns[name], run.origins[name] = chosen.values, chosen.origin
            texts[name] = chosen.texts
    for name, value in hints.conditions.items():
        if name in run.columns:
            run.notes.append(f"kept the file's own {name}, since --set only fills in for a column")
        else:
            run.columns[name] = np.full(rows, amount(name, value))
            run.origins[name] = Origin(units.shown(name, amount(name, value)), "", "--set")
    run.origins = {name: run.origins[name] for name in COLUMNS if name in run.origins}
    used = {origin.header for origin in run.origins.values()}
    run.ignored = [column.header for column in table.columns if column.header not in used]
    return run, texts


def _convert(name: str, match: Match, table: Table, hints: Hints) -> _Quantity | None:
    """None if the column turns out to hold something else."""
    column = match.column
    found = cells.numbers(name, column.cells, table.decimal, hints.decimal)
    count = np.count_nonzero(np.isfinite(found.values))
    if len(found.texts) > count and name in ("time", "sweep"):
        found = cells.labels(name, column.cells)
    elif len(found.texts) > count + 2 or not count:
        held = f"text, such as {min(found.texts.items())[1][:40]!r}" if found.texts else "nothing"
        table.notes.append(f"the column {column.header} holds {held}, and is left out")
        return None
    values = found.values
    if name == "time" and not _is_clock(values, match.weak):
        return None
    if name in ("pressure", "vx") and not np.any((values > 0) | (values < 0)):
        table.notes.append(f"the column {column.header} is zero throughout, and is left out")
        return None
    stated = [unit for unit in (found.unit, column.unit, match.unit) if units.plain(unit)]
    origin = _origin(name, match, stated, values, hints, table)
    _require_same_header(name, found.texts, origin, stated, hints)
    scale = units.factor(name, origin.unit) * (-1 if match.sign == "-" else 1)
    return _Quantity(values * scale, origin, found.texts, match.weak)


def _is_clock(values: np.ndarray, weak: bool) -> bool:
    """A column T may be a temperature."""
    wanders = weak and np.count_nonzero(values[1:] < values[:-1]) > 0.1 * len(values)
    return bool(np.isfinite(values).any()) and not wanders


def _origin(
    name: str, match: Match, stated: list[str], values: np.ndarray, hints: Hints, table: Table
) -> Origin:
    """The file's own unit holds unless it cannot be true, so one --unit suits a mix of files."""
    header, flag = match.column.header, hints.units.get(name)
    known = [unit for unit in stated if units.is_unit_of(name, unit)]
    factors = {units.factor(name, unit) for unit in known}
    if flag is None:
        if len(factors) > 1:
            raise InputError(
                f"the column {header} is given in both {' and '.join(known)}; "
                f"settle it with --unit {name}=UNIT"
            )
        unit = next(iter(known or stated), "")
        return Origin(header, unit, "file" if unit else "none", match.sign)
    if len(factors) == 1 and factors != {units.factor(name, flag)}:
        own = values * factors.pop()
        enlarged = magnitudes.is_tiny(name, own) and units.factor(name, flag) == 1
        if magnitudes.likely_unit(name, own) is None and not enlarged:
            table.notes.append(f"kept the file's own unit for {name}, {known[0]}, and not {flag}")
            return Origin(header, known[0], "file", match.sign)
        table.notes.append(f"read {name} in {flag}, though the file says {known[0]}")
    return Origin(header, flag, "--unit", match.sign)


def _require_same_header(
    name: str, texts: dict[int, str], origin: Origin, stated: list[str], hints: Hints
) -> None:
    """Files that were pasted together must agree in their columns and units."""
    own = units.factor(name, origin.unit)
    for text in list(dict.fromkeys(texts.values()))[:100]:
        if text == origin.header or text in stated:
            continue
        meanings = hints.quantities(text)
        unit = names.unit_in(text, name) if meanings else text
        other_unit = units.is_unit_of(name, unit) and units.factor(name, unit) != own
        if other_unit or (meanings and name not in meanings and not names.is_weak(text)):
            raise InputError(
                f"a second header has {text!r} in the column of {origin.header}; "
                "save each table in its own file"
            )


def _only(name: str, options: list[_Quantity]) -> _Quantity | None:
    best = [option for option in options if not option.weak] or options
    for other in best[1:]:
        size = np.nanmax(np.abs(best[0].values))
        if not np.allclose(other.values, best[0].values, 0, 1e-3 * size, equal_nan=True):
            headers = best[0].origin.header, other.origin.header
            remedy = (
                f"pick one with --column {name}=NAME" if len(set(headers)) > 1 else "rename one"
            )
            raise InputError(f"several columns hold {name}: {' and '.join(headers)}; {remedy}")
    return next(iter(best), None)


def _slip_ratio(options: list[_Quantity], run: Run) -> _Quantity | None:
    """A rig's SR rests on the loaded radius, and reads -1 where the spin was not measured."""
    rigs = [o for o in options if o.weak and names.squeezed(o.origin.header).startswith("sr")]
    chosen = _only("kappa", [option for option in options if all(option is not r for r in rigs)])
    if not rigs or (chosen and np.any(np.abs(chosen.values) > 0)):
        return chosen
    rig, fx = rigs[0], run.columns.get("fx")
    fz = run.columns.get("fz", np.full(len(rig.values), 1e3))
    is_ttc = run.format.startswith("TTC") or bool(chosen)
    if fx is not None and abs(response(rig.values, fx, fz).size) > DRIVEN:
        if is_ttc:
            run.notes.append(
                "there is no SL, so the slip ratio is SR, which rests on the loaded radius: "
                "expect Fx to be shifted, more so at high load"
            )
        return rig
    if not is_ttc and abs(np.nanmedian(rig.values) + 1) > 0.5:
        return rig
    if not chosen:
        run.notes.append("Fx does not follow SR, so the tire is taken to roll freely")
    return chosen
