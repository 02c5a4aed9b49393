"""Splits a chart into its curves, each a plain table with a column for every condition."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mfjax.errors import InputError, Message, first_few, joined, keyword
from mfjax.measurements import units
from mfjax.measurements.reader import cells, names, quantities
from mfjax.measurements.reader.charts import labels
from mfjax.measurements.reader.charts.headings import CURVES, Chart, Heading, is_unnamed
from mfjax.measurements.reader.charts.labels import ANGLE, NUMBER, Amount
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import Column, Table
from mfjax.models.quantities import CONDITIONS, FORCE_OF, SLIPS

HEADERS = "headers"
"""The header of a condition that the curves' headers state."""

_SLIPS = (*SLIPS, "slip")


def split(table: Table, chart: Chart, columns: Sequence[Column], options: ReadOptions) -> None:
    """Fill the table with the chart's curves. `columns` has one for each of its headings."""
    _require_one_table(columns)
    headings = chart.headings
    curves = _named({at: h for at, h in enumerate(headings) if h.is_curve and h.amounts}, options)
    columns = [
        column if curves.get(at, heading) is heading else replace(column, header=curves[at].header)
        for at, (column, heading) in enumerate(zip(columns, headings, strict=True))
    ]
    columns = _with_common_units(columns, headings, curves)
    stated = _conditions(chart, curves, options, table.notes)
    table.notes += [f"took no condition from the title {title[:80]!r}" for title in chart.unread]
    used: set[int] = set()
    for group in chart.groups:
        inputs = _inputs(group, chart)
        own = [at for at in group if at in curves]
        if own and not inputs:
            raise _no_slip(headings, curves)
        for first in (at for at in own if all(stated[x] != stated[at] for x in own if x < at)):
            members = [at for at in own if stated[at] == stated[first]]
            used.update(inputs, members)
            measured = [_measured(columns[at], curves[at], options) for at in members]
            swept = [_swept(columns[at], headings[at]) for at in inputs]
            if curve := _curve(swept, measured, stated[first], options, table):
                table.curves.append(curve)
    if not table.curves:
        raise InputError("no row holds numbers")
    unused = (h.written or h.header for at, h in enumerate(headings) if at not in used)
    table.unused = list(filter(None, unused))
    table.columns = [column for curve in table.curves for column in curve]


def _require_one_table(columns: Sequence[Column]) -> None:
    """Refuse a further label below the headers, since its rows would get the wrong conditions."""
    for column in (column for column in columns if column.cells.dtype.kind == "O"):
        texts = [cell for cell in column.cells.tolist() if isinstance(cell, str)]
        stating = [text for text in texts if labels.parsed(text).amounts.keys() - {NUMBER}]
        # Cells may carry their unit, but then most of them do.
        if stating and 2 * len(stating) < np.count_nonzero(_filled(column.cells)):
            raise InputError(
                f"the row {stating[0].strip()[:60]!r} states a condition for the rows near it; "
                "put the curves side by side, or give the condition a column of its own"
            )


def _named(curves: dict[int, Heading], options: ReadOptions) -> dict[int, Heading]:
    """The curves that are read. In 'Fy 2 kN, 4 kN' the first header names the second too."""
    named = {at: h for at, h in curves.items() if h.quantity in names.MEASURED}
    if not named:
        unnamed = {at: h for at, h in curves.items() if is_unnamed(h)}
        if not unnamed and not options.mapped(CURVES):
            headers = [*dict.fromkeys(h.header for h in curves.values())]
            # Several names at one condition are several tires or channels, of which one is read.
            are_apart = len({frozenset(h.amounts.items()) for h in curves.values()}) == len(curves)
            remedy = _naming(CURVES if headers[1:] and are_apart else headers[0])
            raise InputError(f"no known force among the curves {first_few(headers, 3)}; " + remedy)
        return unnamed or curves
    for at, heading in curves.items():
        left = [h for x, h in named.items() if x < at]
        if left and is_unnamed(heading) and all(h.amounts != heading.amounts for h in left):
            named[at] = replace(heading, header=left[-1].header, quantity=left[-1].quantity)
    return dict(sorted(named.items()))


def _naming(header: str = CURVES) -> Message:
    """The remedy that says what the curves hold."""
    remedies = [keyword("columns", {name: header}) for name in ("fy", "fx", "mz", "mu")]
    return "say what the curves hold, with " + joined(", ", remedies[:-1]) + " or " + remedies[-1]


def _with_common_units(
    columns: Sequence[Column], headings: list[Heading], curves: dict[int, Heading]
) -> list[Column]:
    """A unit that only some columns of a quantity state holds for the others too."""
    kinds = {at: h for at, h in enumerate(headings) if h.quantity} | curves
    stated = {
        at: columns[at].unit or names.unit_in(labels.parsed(columns[at].header).rest, h.quantity)
        for at, h in kinds.items()
        if h.quantity in units.UNITS
    }
    result = list(columns)
    for at, heading in kinds.items():
        others = {
            stated.get(x, columns[x].unit) for x in kinds if kinds[x].quantity == heading.quantity
        }
        if not stated.get(at, columns[at].unit) and len(others := others - {""}) == 1:
            result[at] = replace(columns[at], unit=others.pop())
    return result


def _conditions(
    chart: Chart, curves: dict[int, Heading], options: ReadOptions, notes: list[str]
) -> dict[int, dict[str, Amount]]:
    """By curve: the conditions that its headers state."""
    stated = {at: dict(heading.amounts) for at, heading in curves.items()}
    for amount in (x for own in stated.values() for x in own.values() if x.has_dash):
        raise InputError(
            f"the dash before the angle {amount.number.lstrip('-')} in the headers may or may not "
            "be its sign; " + labels.EXAMPLE
        )
    for key in (ANGLE, NUMBER):
        if holders := [at for at in stated if key in stated[at]]:
            name, unit = _meant(key, chart, [curves[at] for at in holders], stated, options, notes)
            for own in (stated[at] for at in holders):
                amount = own.pop(key)
                own[name] = replace(amount, unit=amount.unit or unit)
    for name in {name for own in stated.values() for name in own}:
        written = {own[name].unit for own in stated.values() if name in own} - {""}
        if chart.caption and chart.caption[0] == name and chart.caption[1]:
            written = {chart.caption[1]}
        for at, own in stated.items():
            if name in own and not own[name].unit and len(written) == 1:
                own[name] = replace(own[name], unit=next(iter(written)))
            elif name not in own and name not in (*SLIPS, "gamma", *options.conditions):
                raise InputError(
                    f"the header {curves[at].written!r} states no {name}, unlike the others; "
                    "add it there, or state it with " + keyword("conditions", {name: "VALUE"})
                )
    return stated


def _meant(
    key: str,
    chart: Chart,
    holders: list[Heading],
    stated: dict[int, dict[str, Amount]],
    options: ReadOptions,
    notes: list[str],
) -> tuple[str, str]:
    """The condition and the unit of the angles, or of the bare numbers, that are not named."""
    kinds = ("gamma", "alpha") if key == ANGLE else CONDITIONS
    taken = {h.quantity for h in chart.headings} | {n for h in holders for n in h.amounts}
    if "slip" in taken and all(h.quantity in ("fy", "mz", "mu_y") for h in holders):
        taken.add("alpha")
    free = [name for name in kinds if name not in taken]
    elsewhere = {name for own in stated.values() for name in own}
    below = {h.unit for h in holders if labels.key_of(h.unit) == "fz"}
    for meant in (
        [name for name in options.mapped(HEADERS) if name in free],
        [chart.caption[0]] if chart.caption and chart.caption[0] in free else [],
        [name for name in free if name in elsewhere],
        [
            name
            for name in free
            if name in options.units and name not in (*SLIPS, *options.conditions)
        ],
    ):
        if len(meant) == 1:
            return meant[0], ""
    listing = first_few(
        [f"{h.amounts[key].number} {h.amounts[key].unit}".strip() for h in holders], 3
    )
    if key == ANGLE and free == ["gamma"]:
        notes.append(f"took the angles in the headers ({listing}) for inclinations")
        return "gamma", ""
    if key == NUMBER and len(below) == 1 and "fz" in free and "fz" not in options.conditions:
        notes.append(f"took the numbers in the headers ({listing}) for loads in {min(below)}")
        return "fz", min(below)
    if key == ANGLE:
        raise InputError(
            f"the angles in the headers ({listing}) may be inclinations or slip angles; say which "
            "with " + joined(" or ", (keyword("columns", {name: HEADERS}) for name in kinds))
        )
    name, unit = ("gamma" if taken & set(_SLIPS) else "alpha"), "deg"
    if "fz" in free and "fz" not in options.conditions:
        name, unit = "fz", "N"
    raise InputError(
        f"nothing says what the numbers in the headers ({listing}) are; give their quantity and "
        "their unit, as in "
        + keyword("columns", {name: HEADERS})
        + " with "
        + keyword("units", {name: unit})
        + f". If they only count the curves, {labels.EXAMPLE}"
    )


def _inputs(group: list[int], chart: Chart) -> list[int]:
    """The group's own columns of inputs, and those that it shares with the other groups."""
    headings = chart.headings

    def kind(at: int) -> str:
        return "slip" if headings[at].quantity in _SLIPS else headings[at].quantity

    inputs = [at for at, h in enumerate(headings) if h.quantity and not h.is_curve]
    own = [at for at in inputs if at in group]
    # Inputs without any curve of their own, as at the end of a row, hold for every curve.
    free = [at for other in chart.groups if set(other) <= set(inputs) for at in other]
    shared = [at for at in inputs if at in chart.groups[0] and kind(at) not in map(kind, own)]
    return sorted({*own, *free, *shared})


def _no_slip(headings: list[Heading], curves: dict[int, Heading]) -> InputError:
    others = (h.written for at, h in enumerate(headings) if at not in curves and h.written)
    header = next(others, None)
    if header is None:
        return InputError("no header names the slip; write one such as 'Slip angle [deg]'")
    return InputError(
        "no known slip beside the curves; name its column with "
        + joined(" or ", (keyword("columns", {name: header}) for name in ("alpha", "kappa")))
    )


def _swept(column: Column, heading: Heading) -> Column:
    if heading.quantity != "slip":
        return column
    return replace(column, unit=column.unit or names.unit_in(column.header, "alpha"), name="slip")


def _measured(column: Column, heading: Heading, options: ReadOptions) -> Column:
    if not heading.quantity:
        return replace(column, header=CURVES, name=next(iter(options.mapped(CURVES)), ""))
    if (label := labels.parsed(column.header)).amounts:
        # The user picked it by its whole header, whose last unit is not its own.
        return replace(column, name=label.rest or heading.quantity)
    return column


def _curve(
    swept: list[Column],
    measured: list[Column],
    stated: dict[str, Amount],
    options: ReadOptions,
    table: Table,
) -> list[Column]:
    """The columns of one curve, without the blank rows below a short one."""
    rows = np.any([_filled(column.cells) for column in measured], axis=0)
    if not rows.any():
        return []
    held = [
        Column(HEADERS, np.full(rows.sum(), _number(name, x, table, options)), x.unit, name)
        for name, x in stated.items()
    ]
    swept, measured = ([replace(c, cells=c.cells[rows]) for c in x] for x in (swept, measured))
    if any(column.header == CURVES and not column.name for column in measured):
        measured = list(_told_by_the_slip(swept, held, measured, options))
        name = measured[0].name
        others = (keyword("columns", {x: CURVES}) for x in ("mz", "mu") if x != name)
        note = f"took the unnamed curves for {name}; otherwise give " + joined(" or ", others)
        table.notes += [note] * (note not in table.notes)
    return swept + held + measured


def _number(name: str, amount: Amount, table: Table, options: ReadOptions) -> float:
    text = np.array([amount.number], object)
    return float(cells.numbers(name, text, table.decimal, options.decimal).values[0])


def _told_by_the_slip(
    swept: list[Column], held: list[Column], measured: list[Column], options: ReadOptions
) -> Iterator[Column]:
    """Name the curves after the force of the one slip that is swept, or else after their unit."""
    slips = [name for name in quantities.matches_in(Table("", swept), options) if name in SLIPS]
    slips = slips or [column.name for column in held if column.name in SLIPS]
    if len(slips) != 1:
        raise InputError("the headers name no force, and no single slip tells it; " + _naming())
    for column in measured:
        if slips == ["alpha"] and units.is_unit_of("mz", column.unit):
            yield replace(column, name="mz")
        elif units.is_unit_of("mu", column.unit) or re.fullmatch(r"[\[(]\W[\])]", column.unit):
            # A dash without brackets may only mean that no unit is stated.
            yield replace(column, name="mu")
        else:
            yield replace(column, name=FORCE_OF[slips[0]])


def _filled(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "O":
        return ~np.isnan(values)
    return np.array([not cells.is_missing(str(cell)) for cell in values.tolist()], bool)
