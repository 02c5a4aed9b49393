"""`read`: from measurement files to one set of `Measurements`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mfjax import blas
from mfjax.errors import InputError, first_few, joined, keyword, legible, remark
from mfjax.files import blaming
from mfjax.measurements import tire_size, units
from mfjax.measurements.container import Measurements, Reading
from mfjax.measurements.design import sweeps
from mfjax.measurements.reader import axes as conventions
from mfjax.measurements.reader import formats, gaps, ids, joining, preparation, unit_checks, unknown
from mfjax.measurements.reader.charts import friction, labels
from mfjax.measurements.reader.gaps import BLANK
from mfjax.measurements.reader.names import listing
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.preparation import REASONS, VERTICAL_TEST
from mfjax.measurements.reader.quantities import Texts, run_of
from mfjax.measurements.reader.run import ASSUMED, Columns, Run, Table
from mfjax.models.quantities import (
    CHANNELS,
    CONDITIONS,
    CORE_CONDITIONS,
    INPUTS,
    SLIP_OF,
    ZERO_IF_ABSENT,
)

_LEAST_CURVE = 0.2
"""A force that varies by this share of the load has been driven by a slip."""
_MOST_NAMES = 12


def read(
    sources: Any,
    *,
    axes: str | None = None,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    conditions: Mapping[str, float | str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    keep_all: bool = False,
) -> Measurements:
    """Read the measurements of one tire, converted to SI units and ISO axes.

    Each column of the result has the shape (rows,). Whatever is assumed or left out is told in a
    `Remark` and recorded in `.info["files"]`.

    Args:
        sources: One or a list of: TTC .dat and .mat, TYDEX, CSV, .xlsx, MATLAB and Parquet
            files, folders of them, and pandas DataFrames. Text may be compressed. A table may be a
            chart, with a column for each load.
        axes: "iso", "sae", "adapted-sae" or "adapted-iso", where the signs should not decide.
        units: Units by quantity, such as `{"alpha": "deg"}`, for columns that state none.
        columns: Headers by quantity, such as `{"fy": "SideForce"}`, for names that are not known.
            "-NAME" reverses a column's sign, and "none" ignores the quantity.
            `{"tire": "none"}` pools the rows of several tires.
        conditions: Values for files that lack the column, such as `{"fz": "4000N"}`.
        sheet: The one sheet of a workbook, or table of a MATLAB file, to read. By default, all
            sheets that hold measurements are read.
        decimal: "." or ",", for a table whose numbers could be read either way.
        encoding: The code page of text files that are neither Unicode nor Western, such as "gbk",
            "big5" or "cp932".
        keep_all: Keep the standstill, waiting, warm-up and conditioning of a raw run.

    Returns:
        The rows of all sources, as one `Measurements`.

    Raises:
        InputError: A source cannot be read, or a column such as `tire_id` names several tires.
            `fit_many` takes such a table.
    """
    stated = (units or {}, columns or {}, conditions or {})
    options = ReadOptions(axes, *stated, sheet, decimal, keep_all, encoding=encoding)
    return measurements(sources, options)


def measurements(sources: Any, options: ReadOptions, *, quiet: bool = False) -> Measurements:
    """Like `read`. If it is `quiet`, the remarks on the files are only kept in `info`."""
    tables = ids.of_one_tire(formats.tables(sources, options), options)
    return _of_tables(tables, options, quiet=quiet)


def of_member(member: ids.Member, options: ReadOptions) -> Measurements:
    """One tire of a table of many, as if its rows stood alone. Its remarks are only in `info`."""
    return _of_tables(member.tables(options), options, quiet=True)


@blas.one_thread()
def _of_tables(
    tables: Iterable[tuple[Path, Table]], options: ReadOptions, *, quiet: bool
) -> Measurements:
    every = list(_runs(tables, options, is_test=True))
    for run in every:
        preparation.leave_out_impossible_radii(run)
    runs = [run for run in every if not preparation.is_vertical_test(run)] or every
    for run in every:
        with blaming(run.path):
            if run not in runs:
                unit_checks.require_plausible(run, forces=False)
                preparation.set_aside(run)
                continue
            _require_force(run)
            gaps.leave_out_incomplete(run)
            _require_slip(run)
            unit_checks.require_plausible(run)
    conventions.convert(runs)
    for run in runs:
        with blaming(run.path):
            gaps.leave_out_impossible(run)
            _find_sweeps(run, options.keep_all)
    unknown.require_named(runs, options)
    return _with_all_that_was_read(joining.columns_of(runs), runs, every, quiet)


def _with_all_that_was_read(
    columns: Columns, runs: list[Run], every: list[Run], quiet: bool = False
) -> Measurements:
    """The columns of these `runs`. `every` run includes those that show only the spring."""
    data = Measurements._of(columns)
    data.info = {
        "sources": [legible(run.path.name) for run in every],
        "files": [run.record() for run in every],
        "remarks": _tell(every, quiet),
    }
    data.units_checked = True
    data.assumed_load = any(run.origins["fz"].source == ASSUMED for run in runs)
    labels = {
        key: "; ".join(dict.fromkeys(filter(None, (run.about.get(heading) for run in every))))
        for key, heading in (("name", "tire"), ("rim", "rim"))
    }
    sizes = dict.fromkeys(run.about.get("size") or run.about.get("tire", "") for run in every)
    data._reading = Reading(
        axes=tuple(dict.fromkeys(run.axes or "iso" for run in runs)),
        origins=runs[0].origins,
        labels={key: text for key, text in labels.items() if text},
        size=tire_size.mentioned(" ; ".join(map(str, sizes))),
        runs={
            float(x.columns["sweep"].min()): legible(x.path.name)
            for x in runs
            if "sweep" in x.columns
        },
        spring_rows=preparation.spring_rows(every),
    )
    return data


def log(source: Any, options: ReadOptions) -> Measurements:
    """One timed record, in which a row with gaps keeps its place."""
    run, *others = _runs(formats.tables(source, options), options)
    with blaming(run.path):
        if others:
            raise InputError(
                "a log is one table; name one file, or one sheet with " + keyword("sheet")
            )
        _require_force(run)
        # Units and axes are judged by the complete rows.
        columns = {name: x.copy() for name, x in run.columns.items()}
        complete = replace(run, columns=columns, dropped=Counter())
        gaps.leave_out_incomplete(complete)
        unit_checks.require_plausible(complete)
    conventions.convert([complete])
    run.axes, run.axes_reason = complete.axes, complete.axes_reason
    conventions.to_iso(run)
    return _with_all_that_was_read(run.columns, [run], [run])


def operating_points(sources: Any, options: ReadOptions) -> Columns:
    """Every row's conditions. They are in ISO axes unless the user or the format says otherwise."""
    runs = list(_runs(formats.tables(sources, options), options))
    for run in runs:
        with blaming(run.path):
            measured = run.columns.keys() & set(CHANNELS)
            run.columns = {name: x for name, x in run.columns.items() if name in CONDITIONS}
            run.origins = {name: run.origins[name] for name in run.columns}
            for name in filter(run.columns.__contains__, CORE_CONDITIONS):
                if len(rows := np.flatnonzero(np.isnan(run.columns[name]))):
                    raise InputError(f"{name} is not a number in data row {rows[0] + 1}")
            unit_checks.require_plausible(run, forces=False)
            conventions.convert_points(run, measured=bool(measured))
    columns = joining.columns_of(runs)
    _tell(runs)
    return {name: columns[name] for name in CONDITIONS if name in columns}


def _runs(
    sources: Iterable[tuple[Path, Table]], options: ReadOptions, *, is_test: bool = False
) -> Iterator[Run]:
    """One run for each table. Only in a tire's test may friction stand in for force and load."""
    unmatched = {name for name in options.columns if not options.ignores(name)}
    tables = []
    for path, table in sources:
        unmatched -= {name for column in table.columns for name in options.mapped(column.header)}
        with blaming(path):
            tables.append([run_of(path, x, options, friction=is_test) for x in table.parts()])
        tables[-1][0][0].ignored += table.unused
    for name in sorted(unmatched):
        with blaming((first := tables[0][0][0]).path):
            raise _lacking(
                first, f"{options.columns[name]!r} for {name}", "see " + keyword("columns")
            )
    for parts in tables:
        with blaming(parts[0][0].path):
            for run, texts in parts:
                _complete(run, texts, is_test)
            run = joining.stacked([run for run, _ in parts])
            if not len(run):
                raise InputError("no row holds numbers")
        yield run


def _complete(run: Run, texts: Texts, is_test: bool) -> None:
    """Require a load, leave out the rows of text, and turn friction and magnitudes into forces."""
    if is_test:
        friction.assume_load(run)
        if not run.columns.keys() & {"fz", "loaded_radius"}:
            _require_force(run)
    if "fz" not in run.columns:
        remedy = "name it with " + keyword("columns", {"fz": "NAME"})
        remedy += ", or state it, as in " + keyword("conditions", {"fz": "4000N"})
        raise _lacking(run, "load", remedy)
    gaps.leave_out_text_rows(run, texts)
    friction.to_forces(run)
    if run.labelled or run.frictions:
        friction.unfold(run)
        friction.tell_braking(run)


def _require_force(run: Run) -> None:
    if not run.columns.keys() & set(CHANNELS):
        remedy = "name one with " + keyword("columns", {"fy": "NAME"})
        remedy += ", or a friction coefficient with " + keyword("columns", {"mu": "NAME"})
        if len(run.ignored) > 1 and "fz" not in run.columns:
            remedy += f". In a chart, {labels.EXAMPLE}"
        raise _lacking(run, "Fx, Fy, Mz, Mx or My", remedy)


def _require_slip(run: Run) -> None:
    """Refuse a force that varies with nothing known, as its slip must be in an unknown column."""
    if not run.ignored or run.columns.keys() & set(ZERO_IF_ABSENT):
        return
    load = np.abs(run.columns["fz"]).max()
    for force in sorted(run.columns.keys() & {"fx", "fy"}):
        values = run.columns[force][np.isfinite(run.columns[force])]
        if len(values) and np.ptp(values) > _LEAST_CURVE * load:
            header = run.ignored[0] if len(run.ignored) == 1 else "NAME"
            remedy = "name it with " + keyword("columns", {SLIP_OF[force]: header})
            remedy += ", or state it with " + keyword("conditions", {SLIP_OF[force]: "VALUE"})
            raise _lacking(run, INPUTS[SLIP_OF[force]].title.lower(), remedy)


def _lacking(run: Run, what: str, remedy: str) -> InputError:
    own = (origin.header for name, origin in run.origins.items() if run.has_column(name))
    headers = dict.fromkeys([*own, *run.ignored])
    notes = joined("", (" (" + note + ")" for note in run.notes[:2]))
    return InputError(f"no {what} among the columns {listing(headers)}" + notes + "; " + remedy)


def _find_sweeps(run: Run, keep_all: bool) -> None:
    if not keep_all:
        preparation.leave_out_standstill(run)
    if "sweep" in run.columns:  # labelled sweeps hold no preparation
        return
    data = run.view()
    plan = sweeps.matrix(data.columns())
    if not keep_all:
        data, plan = preparation.leave_out(run, data, plan)
    run.columns["sweep"] = sweeps.labels(data.columns(), plan.condition)


def _tell(runs: Sequence[Run], quiet: bool = False) -> list[str]:
    """Tell what the reader chose, assumed and left out, in few lines for many files."""
    told: dict[str, list[Run]] = {}
    for run in runs:
        for line in _remarks_on(run):
            told.setdefault(line, []).append(run)
    if losing := [run for run in runs if +(run.dropped - Counter({BLANK: run.dropped[BLANK]}))]:
        counts = sum((run.dropped for run in losing), Counter())
        lost = ", ".join(f"{count:,} {why}" for why, count in counts.items() if why != BLANK)
        remedy = "; see " + keyword("keep_all", True) if counts.keys() & REASONS else ""
        told[f"rows left out: {lost}" + remedy] = losing
    for line, which in () if quiet else told.items():
        names = [run.path.name for run in which]
        remark(f"{first_few(names, 1 if names[2:] else 2)}: " + line)
    return list(told)


def _remarks_on(run: Run) -> Iterator[str]:
    if VERTICAL_TEST in run.dropped:
        yield from run.notes
        return
    if run.axes:
        yield conventions.describe(run.axes, run.axes_reason)
    assumed = []
    unlabelled = [name for name, origin in run.origins.items() if origin.source == "none"]
    if bare := [name for name in unlabelled if name not in ("sweep", "weight")]:
        assumed.append(f"no unit for {', '.join(f'{n} ({units.SI[n]})' for n in bare)}, so took SI")
    if absent := [name for name in ZERO_IF_ABSENT if name not in run.origins]:
        assumed.append(f"no {' or '.join(absent)}, so took zero")
    if "weight" in run.origins:
        assumed.append(f"{run.origins['weight'].header} weights each row in a fit")
    if run.ignored and not run.has_fixed_names():
        more = " and others" if run.ignored[_MOST_NAMES:] else ""
        first = ", ".join(header[:40] for header in run.ignored[:_MOST_NAMES])
        assumed.append(f"ignored the columns {first}{more}")
    if assumed:
        yield "; ".join(assumed)
    yield from run.notes
