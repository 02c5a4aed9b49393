"""Finds which of a table's columns holds which quantity, and turns it to SI. Signs are kept."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mfjax.errors import InputError, joined, keyword, message_of
from mfjax.measurements import units
from mfjax.measurements.container import Origin
from mfjax.measurements.design.slopes import DRIVEN, response
from mfjax.measurements.reader import cells, names, tread, unit_checks
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import AS_STATED, STATED_UNIT, STATED_VALUE, Column, Run, Table
from mfjax.measurements.units import FRICTIONS, amount
from mfjax.models.quantities import CONDITIONS, CORE_CONDITIONS, FORCE_OF, SLIPS

_FRICTION_OF = {"fx": "mu_x", "fy": "mu_y"}
Texts = dict[str, dict[int, str]]
"""By quantity and row: the cells that hold text."""


@dataclass(frozen=True)
class Match:
    column: Column
    unit: str
    """The unit that the header states."""
    weak: bool = False
    sign: str = ""


def matches_in(
    table: Table, options: ReadOptions, *, friction: bool = False
) -> dict[str, list[Match]]:
    """Match columns to quantities.

    The headers that the user names come first. Where a file lacks one, its own headers decide.
    A column of friction counts if the user names it, or with `friction` if no force is there.
    """
    mapped: dict[str, list[Match]] = {}
    known: dict[str, list[Match]] = {}
    unclear = []
    for column in table.columns:
        wanted = _wanted(column, options)
        for name, sign in wanted.items():
            candidate = Match(column, names.unit_in(column.name or column.header, name), sign=sign)
            mapped.setdefault(name, []).append(candidate)
        meanings = [] if wanted else _meanings(column, options)
        if len(meanings) > 1:
            unclear.append(column)
        elif meanings:
            candidate = Match(column, meanings[0].unit, meanings[0].weak)
            known.setdefault(meanings[0].quantity, []).append(candidate)
    ignored = set(filter(options.ignores, options.columns))
    forces = ({*known} - ignored | {*mapped}) & {"fx", "fy"}
    if not friction or forces or mapped.keys() & set(FRICTIONS):
        known = {name: own for name, own in known.items() if name not in FRICTIONS}
    elif known.keys() & set(_FRICTION_OF.values()):
        known.pop("mu", None)
    matches = known | mapped
    for column in unclear:
        if slip := _which_slip(column, matches):
            matches[slip] = [Match(column, "")]
    return {name: own for name, own in matches.items() if name in mapped or name not in ignored}


def _wanted(column: Column, options: ReadOptions) -> dict[str, str]:
    """The quantities that the user gave a column, with their signs.

    To name a column of friction as a force tells its direction.
    """
    wanted = options.mapped(column.header)
    if column.name in CONDITIONS:
        return {name: sign for name, sign in wanted.items() if name == column.name}
    known = (meaning.quantity for meaning in names.meanings(column.name or column.header))
    if {*wanted, *known} & set(FRICTIONS) and wanted.keys() & _FRICTION_OF.keys():
        return {_FRICTION_OF[name]: x for name, x in wanted.items() if name in _FRICTION_OF}
    return wanted


def _meanings(column: Column, options: ReadOptions) -> list[names.Meaning]:
    meanings = list(names.meanings(column.name or column.header, options.vocabulary))
    if not meanings or not meanings[0].weak:
        return meanings
    unit = (column.unit or meanings[0].unit).strip("[]() ")
    if units.plain(unit):
        return [m for m in meanings if units.is_unit_of(m.quantity, unit)]
    # Without a unit, T is a time. A dash is the unit of a ratio.
    meanings = [m for m in meanings if m.quantity != "temperature"]
    return (
        meanings[:1] if unit else [m for m in meanings if m.quantity in options.units] or meanings
    )


def _which_slip(column: Column, matches: dict[str, list[Match]]) -> str | None:
    """The quantity that a bare 'slip' means: the slip that the table lacks, or that of its only
    force.
    """
    lacking = [name for name in SLIPS if name not in matches]
    if len(lacking) == 2:
        lacking = [
            s for s, force in FORCE_OF.items() if matches.keys() & {force, _FRICTION_OF[force]}
        ]
        if len(lacking) != 1:
            raise InputError(
                f"the column {column.header} may be a slip ratio or a slip angle; say which with "
                + joined(" or ", (keyword("columns", {slip: column.header}) for slip in SLIPS))
            )
    return next(iter(lacking), None)


@dataclass(frozen=True)
class Quantity:
    values: np.ndarray
    origin: Origin
    texts: dict[int, str]
    weak: bool


def run_of(path: Path, table: Table, options: ReadOptions, *, friction: bool) -> tuple[Run, Texts]:
    """A plain table or one curve of a chart. `friction` lets friction stand in for a force."""
    rows = len(table.columns[0].cells)
    total = rows + table.dropped.total()
    axes = options.axes or table.axes
    run = Run(path, table.format, total, axes, table.about, table.dropped, table.notes)
    run.title = table.title
    if axes:
        run.axes_reason = AS_STATED if options.axes else "as its format prescribes"
    texts: Texts = {}
    # The slip ratio comes last, since Fx helps to choose it.
    for name, matches in sorted(
        matches_in(table, options, friction=friction).items(), key=lambda x: x[0] == "kappa"
    ):
        if name == "temperature":
            chosen = _temperature(matches, table, options)
        else:
            candidates = converted(name, matches, table, options)
            chosen = _slip_ratio(candidates, run) if name == "kappa" else only(name, candidates)
        if chosen:
            run.columns[name], run.origins[name] = chosen.values, chosen.origin
            texts[name] = chosen.texts
        elif name in CORE_CONDITIONS and name != "fz":
            _require_one_level(name, matches)
    for name, value in options.conditions.items():
        if name in run.columns:
            run.notes.append(
                f"kept the file's own {name}, since "
                + keyword("conditions")
                + " only fills in for a column"
            )
        else:
            run.columns[name] = np.full(rows, amount(name, value))
            unit = units.unit_of_amount(value) if name == "fz" else ""
            run.origins[name] = Origin(units.shown(name, amount(name, value)), unit, STATED_VALUE)
    run.labelled = {c.name for c in table.columns if c.name in CONDITIONS} & texts.keys()
    used = {origin.header for origin in run.origins.values()}
    if "temperature" in run.origins:
        used.update(run.origins["temperature"].header.removeprefix(tread.MEAN).split(", "))
    run.ignored = [column.header for column in table.columns if column.header not in used]
    if not run.has_fixed_names():
        ignored = (column for column in table.columns if column.header not in used)
        run.unknown = {x.header: x for x in ignored if not names.meanings(x.header)}
    return run, texts


def _require_one_level(name: str, matches: list[Match]) -> None:
    """Refuse a condition whose levels are words, such as 'low' and 'high'."""
    for column in (x.column for x in matches if not x.weak and x.column.cells.dtype.kind == "O"):
        words = {str(cell).strip() for cell in column.cells.tolist()} - {column.header, column.unit}
        if len(levels := sorted(word for word in words if not cells.is_missing(word))) > 1:
            raise InputError(
                f"the column {column.header} holds text, such as {levels[0][:40]!r} and "
                f"{levels[-1][:40]!r}; write numbers, or ignore it with "
                + keyword("columns", {name: "none"})
            )


def converted(
    name: str, matches: list[Match], table: Table, options: ReadOptions
) -> list[Quantity]:
    return [quantity for match in matches if (quantity := _convert(name, match, table, options))]


def _convert(name: str, match: Match, table: Table, options: ReadOptions) -> Quantity | None:
    """The column in SI, or None if it turns out to hold something else."""
    column = match.column
    parsed = cells.numbers(name, column.cells, table.decimal, options.decimal)
    count = np.count_nonzero(np.isfinite(parsed.values))
    if len(parsed.texts) > count and name in ("time", "sweep", "run"):
        parsed = cells.labels(name, column.cells)
    elif len(parsed.texts) > count + 2 or not count:
        held = f"text, such as {min(parsed.texts.items())[1][:40]!r}" if parsed.texts else "nothing"
        table.notes.append(f"the column {column.header} holds {held}, and is left out")
        return None
    values = parsed.values
    if name == "time" and not _is_clock(values, match.weak):
        return None
    if name in ("pressure", "vx", "temperature") and not np.any((values > 0) | (values < 0)):
        table.notes.append(f"the column {column.header} is zero throughout, and is left out")
        return None
    stated = [unit for unit in (parsed.unit, column.unit, match.unit) if units.plain(unit)]
    origin = _origin(name, match, stated, values, options, table)
    _require_same_header(name, parsed.texts, origin, stated, options)
    values = units.to_si(name, origin.unit, -values if match.sign == "-" else values)
    return Quantity(values, origin, parsed.texts, match.weak)


def _is_clock(values: np.ndarray, weak: bool) -> bool:
    """Whether a column holds a time. One that is named T may be a temperature."""
    wanders = weak and np.count_nonzero(values[1:] < values[:-1]) > 0.1 * len(values)
    return bool(np.isfinite(values).any()) and not wanders


def _origin(
    name: str,
    match: Match,
    stated: list[str],
    values: np.ndarray,
    options: ReadOptions,
    table: Table,
) -> Origin:
    """Where a column's unit comes from.

    The file's own unit holds unless it cannot be true, so that one option suits a mix of files.
    """
    header, given = match.column.header, options.units.get(name)
    known = [unit for unit in stated if units.is_unit_of(name, unit)]
    sizes = {units.to_si(name, unit, 1.0) for unit in known}
    if given is None:
        if len(sizes) > 1:
            raise InputError(
                f"the column {header} is given in both {' and '.join(known)}; "
                "settle it with " + joined(" or ", (keyword("units", {name: x}) for x in known))
            )
        unit = next(iter(known or stated), "")
        return Origin(header, unit, "file" if unit else "none", match.sign)
    if len(sizes) == 1 and sizes != {units.to_si(name, given, 1.0)}:
        own = units.to_si(name, known[0], values)
        enlarged = unit_checks.is_tiny(name, own) and units.factor(name, given) == 1
        if unit_checks.likely_unit(name, own) is None and not enlarged:
            table.notes.append(f"kept the file's own unit for {name}, {known[0]}, and not {given}")
            return Origin(header, known[0], "file", match.sign)
        table.notes.append(f"read {name} in {given}, though the file says {known[0]}")
    return Origin(header, given, STATED_UNIT, match.sign)


def _require_same_header(
    name: str, texts: dict[int, str], origin: Origin, stated: list[str], options: ReadOptions
) -> None:
    """Refuse files that were pasted together but differ in their columns or units."""
    own = units.to_si(name, origin.unit, 1.0)
    for text in list(dict.fromkeys(texts.values()))[:100]:
        if text == origin.header or text in stated:
            continue
        meanings = options.quantities(text)
        unit = names.unit_in(text, name) if meanings or names.meanings(text) else text
        other_unit = units.is_unit_of(name, unit) and units.to_si(name, unit, 1.0) != own
        if other_unit or (meanings and name not in meanings and not names.is_weak(text)):
            raise InputError(
                f"a second header has {text!r} in the column of {origin.header}; "
                "save each table in its own file"
            )


def only(name: str, candidates: list[Quantity]) -> Quantity | None:
    """The one column of a quantity, or None if none holds numbers."""
    best = [candidate for candidate in candidates if not candidate.weak] or candidates
    for other in best[1:]:
        size = np.nanmax(np.abs(best[0].values))
        if not np.allclose(other.values, best[0].values, 0, 1e-3 * size, equal_nan=True):
            headers = best[0].origin.header, other.origin.header
            remedy = (
                "pick one with " + joined(" or ", (keyword("columns", {name: x}) for x in headers))
                if len(set(headers)) > 1
                else "rename one"
            )
            raise InputError(f"several columns hold {name}: {' and '.join(headers)}; " + remedy)
    return next(iter(best), None)


def _temperature(matches: list[Match], table: Table, options: ReadOptions) -> Quantity | None:
    """The tread's temperature. Few fits need it, so a fault is noted unless it was named."""
    across = [m for m in matches if names.squeezed(m.column.header)[:4] in tread.SENSORS]
    try:
        found = converted("temperature", across or matches, table, options)
        if not (chosen := found[0] if len(across) > 1 and found else only("temperature", found)):
            return None
        sensors = found if len(across) > 1 else [chosen]
        values, origin = tread.mean([(x.values, x.origin) for x in sensors], table.notes)
    except InputError as error:
        if "temperature" in {*options.columns, *options.units}:
            raise
        table.notes.append("the temperature is left out: " + message_of(error))
        return None
    return replace(chosen, values=values, origin=origin)


def _slip_ratio(candidates: list[Quantity], run: Run) -> Quantity | None:
    """Choose among a rig's columns of slip ratio.

    Its SR rests on the loaded radius, and reads -1 where the spin was not measured.
    """
    rigs = [o for o in candidates if o.weak and names.squeezed(o.origin.header).startswith("sr")]
    chosen = only(
        "kappa", [candidate for candidate in candidates if all(candidate is not r for r in rigs)]
    )
    if not rigs or (chosen and np.any(np.abs(chosen.values) > 0)):
        return chosen
    rig, fx = rigs[0], run.columns.get("fx")
    fz = run.columns.get("fz", np.full(len(rig.values), 1e3))
    is_ttc = run.format.startswith("TTC") or bool(chosen)
    if fx is not None and abs(response(rig.values, fx, fz).size) > DRIVEN:
        if is_ttc:
            raise InputError(
                "there is no SL, and SR rests on the loaded radius, which shifts Fx, more so at "
                "high load; to take it as the slip ratio all the same, give "
                + keyword("columns", {"kappa": rig.origin.header})
            )
        return rig
    if not is_ttc and abs(np.nanmedian(rig.values) + 1) > 0.5:
        return rig
    if not chosen:
        run.notes.append("Fx does not follow SR, so the tire is taken to roll freely")
    return chosen
