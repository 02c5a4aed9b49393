"""Leaves out the rows that no steady-state fit can use, and says so."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mfjax.errors import InputError
from mfjax.fitting.carcass.lag import Lag
from mfjax.fitting.planning import temperatures
from mfjax.fitting.planning.options import Options
from mfjax.measurements.container import UNITS_CHECKED, Measurements
from mfjax.measurements.reader import unit_checks
from mfjax.models.quantities import CORE_CONDITIONS

_SLOWEST = 0.1
_LIGHTEST = 0.1
"""Below this share of the heaviest load, weights rise no further, as noise outweighs the force."""


class Usable(NamedTuple):
    rows: Measurements
    kept: np.ndarray
    """For each row of the given data, whether it is among `rows`."""
    remarks: tuple[str, ...]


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
        data = Measurements._of(data.columns() | {"temperature": column}, data.info)[known]
    if counts := _counted(dropped):
        remarks.insert(0, f"rows left out: {counts}")
    if weights != "own":
        columns = {name: x for name, x in data.columns().items() if name != "weight"}
        if weights == "load":
            columns["weight"] = np.maximum(data.fz / data.fz.max(), _LIGHTEST) ** -2
        data = Measurements._of(columns, data.info)
    for lag in lags:
        data = lag.applied(data)
    return Usable(data, kept, tuple(remarks))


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
        if np.median(data.fz[keep]) < 0:
            raise InputError(
                "the load is negative, as in SAE axes; Measurements are in ISO axes, and "
                "mfjax.read converts to them"
            )
        # Where units were stated, even the 10 N of a scale model's tire is taken as it is.
        stated = ("fz", "kappa", "vx") if data.info.get(UNITS_CHECKED) else ()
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
    heavy, heaviest = (np.quantile(data.fz[finite], share) for share in (0.95, 0.995))
    measured = [np.isfinite(getattr(data, name)) for name in data.channels]
    faults = {
        "with NaN in every force": ~np.any(measured, axis=0),
        "without load": data.fz <= 0.005 * heavy,
        "with an implausible load": data.fz > min(4 * heavy, 1.5 * heaviest),
        "with an implausible angle": (np.abs(data.alpha) > 1.6) | (np.abs(data.gamma) > 1.2),
    }
    if data.pressure is not None:
        usual = np.median(data.pressure[finite])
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
    return faults
