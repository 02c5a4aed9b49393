"""Leaves out the rows that no steady-state fit can use, and says so."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mfjax.errors import InputError
from mfjax.fitting.carcass.lag import Lag
from mfjax.fitting.planning import temperatures
from mfjax.fitting.planning.estimates import swept_range
from mfjax.fitting.planning.options import Options
from mfjax.fitting.planning.stages import LIGHTEST
from mfjax.measurements.container import Measurements
from mfjax.measurements.design import clipping, slip_noise
from mfjax.measurements.design.levels import without_lone_rows
from mfjax.measurements.quantiles import median, quantile
from mfjax.measurements.reader import unit_checks
from mfjax.models.quantities import CORE_CONDITIONS, HELD_CONDITIONS, INPUTS, SLIP_OF, SLOPE

_SLOWEST = 0.1
_CHANCE_COPIES = 0.1
"""Up to this share of the rows may equal others by chance, as where sweeps cross."""
_LEAST_SLIDING = 0.5
"""No sliding tire keeps less than this share of its grip."""


class Usable(NamedTuple):
    rows: Measurements
    kept: np.ndarray
    """For each row of the given data, whether it is among `rows`."""
    remarks: tuple[str, ...]
    stops: Mapping[str, float]
    """By channel: the size at which its sensor is clipped. It is NaN in those `rows`."""


def usable(data: Measurements, options: Options, lags: Iterable[Lag] = ()) -> Usable:
    """The usable rows, with the weights that the options name and with lagged slips."""
    weights = options.weights
    kept, dropped = _screened(data, weights)
    data = data if kept.all() else data[kept]
    remarks: list[str] = []
    if options.temperature:
        column, remarks = temperatures.completed(data, options)
        known = np.isfinite(column)
        dropped["with a temperature that is missing or far from the rest"] = np.sum(~known)
        kept[kept] = known
        data = data._with(data.columns() | {"temperature": column})[known]
    if counts := _counted(dropped):
        remarks.insert(0, f"rows left out: {counts}")
    if weights != "own":
        columns = {name: x for name, x in data.columns().items() if name != "weight"}
        if weights == "load":
            columns["weight"] = np.maximum(data.fz / data.fz.max(), LIGHTEST) ** -2
        data = data._with(columns)
    columns, stops = data.columns(), {}
    if data.sweep is not None and not np.isfinite(data.sweep).all():
        columns["sweep"] = np.nan_to_num(data.sweep)
    for channel in data.channels:
        clipped = clipping.is_clipped(columns[channel], columns[SLIP_OF[channel]], data.fz)
        if clipped.any():
            stops[channel] = float(quantile(np.abs(columns[channel][clipped]), 0.75))
            columns[channel] = np.where(clipped, np.nan, columns[channel])
    for force in (name for name in SLOPE if name in data.channels):
        slip, measured = SLIP_OF[force], np.nan_to_num(getattr(data, force))
        if (smooth := slip_noise.without_noise(columns[slip], measured, data.fz)) is not None:
            columns[slip] = smooth
            remarks.append(
                f"the {INPUTS[slip].title.lower()} is noisy, and {force.capitalize()} does not "
                "follow that noise, so the fit and its errors take it smoothed along the rows"
            )
    data = data._with(columns)
    for lag in lags:
        data = lag.applied(data)
    return Usable(data, kept, tuple(remarks), stops)


def _screened(data: Measurements, weights: str) -> tuple[np.ndarray, dict[str, Any]]:
    if not isinstance(data, Measurements):
        raise InputError(f"expected Measurements, not {type(data).__name__}; see mfjax.read")
    if "fx" not in data.channels and "fy" not in data.channels:
        raise InputError("the data hold neither Fx nor Fy, so there is no force to fit")
    columns = data.columns()
    conditions = [name for name in CORE_CONDITIONS if name in columns]
    keep = np.all([np.isfinite(columns[name]) for name in conditions], axis=0)
    dropped = {"with NaN in a condition": np.sum(~keep)}
    if keep.any():
        if median(data.fz[keep]) < 0:
            raise InputError(
                "the load is negative, as in SAE axes; Measurements are in ISO axes, and "
                "mfjax.read converts to them"
            )
        # Where units were stated, even the 10 N of a scale model's tire is taken as it is.
        stated = ("fz", "kappa", "vx") if data.units_checked else ()
        for name in (name for name in conditions if name not in stated):
            unit_checks.require_si(name, columns[name])
        for reason, bad in _faults(data, keep, weights == "own").items():
            dropped[reason] = np.sum(keep & bad)
            keep &= ~bad
    if keep.sum() < 2:
        counts = _counted(dropped)
        raise InputError(
            f"too few rows: {keep.sum()} can be used, and a curve needs one more than it has "
            "free coefficients" + (f" (left out: {counts})" if counts else "")
        )
    return keep, dropped


def _counted(dropped: dict[str, Any]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in dropped.items() if count)


def _faults(data: Measurements, finite: np.ndarray, weighted: bool) -> dict[str, np.ndarray]:
    measured = np.isfinite(sizes := np.abs([getattr(data, name) for name in data.channels]))
    faults = {
        "with NaN in every force": ~np.any(measured, axis=0),
        "with a force or moment beyond 1e12": np.any(measured & (sizes > 1e12), axis=0),
        "without load": data.fz <= 0.005 * quantile(data.fz[finite], 0.95),
        "with an implausible angle": (np.abs(data.alpha) > 1.6) | (np.abs(data.gamma) > 1.2),
    }
    if data.pressure is not None:
        usual = median(data.pressure[finite])
        if usual <= 0:
            raise InputError(
                "the pressure is zero or negative; leave it out if it was not measured"
            )
        faults["with an implausible pressure"] = (data.pressure < usual / 5) | (
            data.pressure > 5 * usual
        )
    if data.vx is not None:
        faults["at rest or in reverse"] = data.vx < _SLOWEST
    if weighted and data.weight is not None:
        if not np.all(np.isfinite(data.weight) & (data.weight >= 0)):
            raise InputError("weights must be finite and not negative")
        faults["of zero weight"] = data.weight == 0
    if (others := finite & ~np.any(list(faults.values()), axis=0)).any():
        faults["far from all others"] = _strays(data, others)
    faults["that repeat earlier ones exactly"] = _copies(data)
    return faults


def _copies(data: Measurements) -> np.ndarray:
    """The rows of a run that was given twice, which would pass for further evidence."""
    columns = [x for name, x in data.columns().items() if name not in ("time", "sweep")]
    key = np.nansum(np.sqrt(np.pi + np.arange(len(columns)))[:, None] * columns, axis=0)
    if np.sum(np.diff(np.sort(key)) == 0) <= _CHANCE_COPIES * len(data):
        return np.zeros(len(data), bool)
    copies = np.ones(len(data), bool)
    copies[np.unique(key, return_index=True)[1]] = False
    if data.time is not None:
        copies[1:] &= np.diff(key) != 0  # A held signal shows how long it was held.
    return copies & (copies.mean() > _CHANCE_COPIES)


def _strays(data: Measurements, usable: np.ndarray) -> np.ndarray:
    """The rows that lie alone, which a curve would bend to meet, as no other row contradicts them.

    One at a far slip is kept if its force is that of a sliding tire, as a locked wheel's is.
    """
    strays = np.zeros(len(data), bool)
    for name in (name for name in HELD_CONDITIONS if name in CORE_CONDITIONS):
        if (column := getattr(data, name)) is not None:
            low, high = without_lone_rows(name, column[usable])
            strays |= (column < low) | (column > high)
    for force in (name for name in SLOPE if name in data.channels):
        slip = getattr(data, SLIP_OF[force])
        low, high = swept_range(slip[usable])
        if (lone := usable & ((slip < low) | (slip > high))).any():
            grip = np.nan_to_num(SLOPE[force] * np.sign(slip) * getattr(data, force) / data.fz)
            strays |= lone & (grip < _LEAST_SLIDING * quantile(grip[usable & ~lone], 0.9))
    return strays
