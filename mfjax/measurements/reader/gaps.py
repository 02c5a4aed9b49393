"""Leaves out the rows of a table that lack a number, each for a stated reason."""

import re
from functools import reduce

import numpy as np

from mfjax.errors import InputError, keyword
from mfjax.measurements.reader import names
from mfjax.measurements.reader.quantities import Texts
from mfjax.measurements.reader.run import ASSUMED, Run
from mfjax.measurements.sampling import thinned
from mfjax.models.quantities import CHANNELS, CORE_CONDITIONS

BLANK = "that are blank"
_STATEMENT = re.compile(r"\W*([^=:\d]+?)[\s=:]+[-+]?\d")


def leave_out_text_rows(run: Run, texts: Texts) -> None:
    """Leave out the rows without any number, such as blank rows, headers and comments."""
    numberless = np.ones(len(run), bool)
    for name in texts.keys() - {"sweep"}:
        if numberless.any():
            numberless &= np.isnan(run.columns[name])
    worded = np.zeros(len(run), bool)
    worded[[row for cells in texts.values() for row in cells]] = True
    assumed = {name for name, origin in run.origins.items() if origin.source == ASSUMED}
    lacking = set(CORE_CONDITIONS) - run.columns.keys() | assumed
    for text in {text for cells in texts.values() for text in cells.values()}:
        stated = names.meanings(match[1]) if (match := _STATEMENT.match(text[:200])) else ()
        if stated and stated[0].quantity in lacking:
            raise InputError(
                f"the row {text[:60]!r} states a condition for the rows near it; "
                f"give {stated[0].quantity} a column of its own"
            )
    for name, cells in texts.items():
        if among := [text for row, text in cells.items() if not numberless[row]]:
            run.notes.append(f"{name} has text in {len(among)} cell(s), such as {among[0][:40]!r}")
    run.drop(**{BLANK: numberless & ~worded, "of text, such as a repeated header": numberless})


def leave_out_incomplete(run: Run) -> None:
    """Leave out the rows that lack a condition, or have no force at all."""
    total = len(run)
    gaps = {
        name: np.isnan(run.columns[name])
        for name in (*CORE_CONDITIONS, "weight")
        if name in run.columns
    }
    for name, rows in gaps.items():
        if np.count_nonzero(rows) > total / 2:
            remedy = (
                "" if name == "fz" else ", or ignore it with " + keyword("columns", {name: "none"})
            )
            raise InputError(
                f"{run.origins[name].header} has no number in {rows.sum()} of {total} rows; "
                "fill it in" + remedy
            )
    channels = {name: np.isnan(run.columns[name]) for name in CHANNELS if name in run.columns}
    unmeasured = reduce(np.logical_and, channels.values())
    reasons = {f"without a number in {name}": rows for name, rows in gaps.items()}
    run.drop(**reasons, **{"without any force or moment": unmeasured})
    if not len(run):
        raise InputError("no row has a number in every condition and in a force")
    for name, rows in channels.items():
        if rows.any() and (count := np.count_nonzero(np.isnan(run.columns[name]))):
            run.notes.append(f"{count} row(s) lack {name}, and count for the other channels only")


def leave_out_impossible(run: Run) -> None:
    """Leave out rows that cannot be true in ISO axes, as when a logger writes -999."""
    fz = run.columns["fz"]
    heavy = np.quantile(thinned(fz), 0.9)
    reasons = {"with a load far below zero": fz < -0.2 * abs(heavy)}
    for name in run.columns.keys() & {"alpha", "gamma"}:
        if max(run.columns[name].max(), -run.columns[name].min()) > np.pi:
            reasons[f"with {name} beyond 180°"] = np.abs(run.columns[name]) > np.pi
    run.drop(**reasons)
