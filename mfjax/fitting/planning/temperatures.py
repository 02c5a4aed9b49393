"""The temperatures of a test: their reference, those that cannot be used, and what they inform."""

import numpy as np

from mfjax.errors import InputError, keyword
from mfjax.fitting.planning.options import Options
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import levels
from mfjax.measurements.design.row_sets import RowSets, row_sets
from mfjax.measurements.reader import tread, unit_checks
from mfjax.measurements.sampling import stratified
from mfjax.models.mf import thermal
from mfjax.units import ZEROS

_LEAST_CHANGE = 0.5
"""The least standard deviation [K] that a temperature must have of its own to inform a term."""
_SAMPLE = 4000


def reference(column: np.ndarray, options: Options) -> float:
    """TEMP_REF [K]: that of the initial tire, or else the median in whole degrees Celsius."""
    own = options.choices.values.get("TEMP_REF")
    if own:
        thermal.complete({"TEMP_REF": own})
    return own or round(float(np.nanmedian(column)) - ZEROS["°C"]) + ZEROS["°C"]


def completed(data: Measurements, options: Options) -> tuple[np.ndarray, list[str]]:
    """Each row's temperature for a fit that uses it, with NaN in the rows to leave out.

    Where no sweep of one kind has a temperature, those sweeps stand for the reference.
    """
    if data.temperature is None or not np.isfinite(data.temperature).any():
        if own := options.choices.values.get("TEMP_REF"):
            return np.full(len(data), own), []
        raise InputError(
            "the data have no temperature of the tread; name its column, as in "
            + keyword("columns", {"temperature": "NAME"})
        )
    unit_checks.require_si("temperature", data.temperature)
    column, remarks = np.where(tread.is_reading(data.temperature), data.temperature, np.nan), []
    sets, usual = row_sets(data.columns()), reference(column, options)
    for words, rows in (("slip-angle", sets.cornering), ("slip-ratio", sets.driven)):
        if np.isfinite(column[rows]).any():
            column[rows] = _without_spikes(column[rows])
        elif rows.any():
            column[rows] = usual
            remarks.append(f"the {words} sweeps have no temperature, and stand for the reference")
    return column, remarks


def _without_spikes(column: np.ndarray) -> np.ndarray:
    """A few wild readings would stretch the range over which the terms are trusted."""
    low, high = np.nanquantile(column, [0.02, 0.98])
    room = 0.5 * (high - low) + 1
    return np.where((column >= low - room) & (column <= high + room), column, np.nan)


def nominals(data: Measurements, sets: RowSets, options: Options) -> dict[str, float]:
    """The reference, and the range of each axis, which takes in that of an initial tire."""
    column, choices = data.columns()["temperature"], options.choices
    values = {"TEMP_REF": reference(column, options)}
    for force, rows in (("fx", sets.driven), ("fy", sets.lateral)):
        keys = thermal.SPANS[force[1].upper()]
        ends = [choices.values[key] for key in keys if choices.values.get(key)]
        is_free = options.asks_for(force) and set(thermal.terms_of(force)) - choices.held.keys()
        # Terms that are kept as they were must go on levelling off where they did.
        if rows.any() and (not ends or (is_free and not why_uninformative(data[rows]))):
            ends += [float(column[rows].min()), float(column[rows].max())]
        if ends:
            values |= dict(zip(keys, (min(ends), max(ends)), strict=True))
    return values


def why_uninformative(rows: Measurements) -> str | None:
    """Why these rows cannot show an effect of temperature, if they cannot.

    One temperature for each load would lend the load's effect to the temperature.
    """
    rows = rows[stratified(np.arange(len(rows)), _SAMPLE)]
    if rows.temperature is None or np.std(rows.temperature) < _LEAST_CHANGE:
        return "the data have only one temperature"
    held = (
        levels(n, x)
        for n in ("fz", "gamma", "pressure", "vx")
        if (x := getattr(rows, n)) is not None
    )
    design = np.hstack([np.eye(len(own.values))[own.index] for own in held])
    rest = rows.temperature - design @ np.linalg.lstsq(design, rows.temperature)[0]
    if np.std(rest) < max(_LEAST_CHANGE, 0.1 * np.std(rows.temperature)):
        return "the temperature changes only with the load, inclination, pressure or speed"
    return None
