"""Leaves out the rows that no steady-state fit can use, and says so."""

from collections.abc import Callable

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements import magnitudes
from mfjax.measurements.container import CONDITIONS, Measurements

_SLOWEST = 0.1
_LIGHTEST = 0.1
"""Of the heaviest load. Below it a rig's noise outweighs the force, so weights rise no further."""


def usable(data: Measurements, weights: str, note: Callable[[str], None]) -> Measurements:
    """The usable rows, with the weights that the option `weights` names."""
    keep = usable_rows(data, weights, note)
    data = data if keep.all() else data[keep]
    if weights == "own":
        return data
    columns = {name: x for name, x in data.columns().items() if name != "weight"}
    if weights == "load":
        columns["weight"] = np.maximum(data.fz / data.fz.max(), _LIGHTEST) ** -2
    return Measurements._of(columns, data.info)


def usable_rows(data: Measurements, weights: str, note: Callable[[str], None]) -> np.ndarray:
    if not isinstance(data, Measurements):
        raise InputError(f"expected Measurements, not {type(data).__name__}; see mfjax.read")
    if "fx" not in data.channels and "fy" not in data.channels:
        raise InputError("the data hold neither Fx nor Fy, so there is no force to fit")
    columns = data.columns()
    conditions = [name for name in CONDITIONS if name in columns]
    keep = np.all([np.isfinite(columns[name]) for name in conditions], axis=0)
    dropped = {"with NaN in a condition": np.sum(~keep)}
    if keep.any():
        if np.median(data.fz[keep]) < 0:
            raise InputError(
                "the load is negative, as in SAE axes; Measurements are in ISO axes, and "
                "mfjax.read converts to them"
            )
        # The reader has checked sizes against stated units, which a model tire's 10 N needs.
        for name in [] if "files" in data.info else conditions:
            magnitudes.require_si(name, columns[name])
        for reason, bad in _faults(data, keep, weights == "own").items():
            dropped[reason] = np.sum(keep & bad)
            keep &= ~bad
    counts = ", ".join(f"{count} {reason}" for reason, count in dropped.items() if count)
    if keep.sum() < 2:
        raise InputError(
            f"too few rows: {keep.sum()} can be used, and a curve needs one more than it has "
            "free coefficients" + (f" (left out: {counts})" if counts else "")
        )
    if counts:
        note(f"rows left out: {counts}")
    return keep


def _faults(data: Measurements, finite: np.ndarray, weighted: bool) -> dict[str, np.ndarray]:
    heavy, heaviest = np.quantile(data.fz[finite], [0.95, 0.995])
    measured = [np.isfinite(getattr(data, name)) for name in data.channels]
    faults = {
        "with NaN in every force": ~np.any(measured, axis=0),
        "without load": data.fz <= 0.005 * heavy,
        "with a wild load": data.fz > min(4 * heavy, 1.5 * heaviest),
        "with a wild angle": (np.abs(data.alpha) > 1.6) | (np.abs(data.gamma) > 1.2),
    }
    if data.pressure is not None:
        usual = np.median(data.pressure[finite])
        if usual <= 0:
            raise InputError(
                "the pressure is zero or negative; leave it out if it was not measured"
            )
        faults["with a wild pressure"] = (data.pressure < usual / 5) | (data.pressure > 5 * usual)
    if data.vx is not None:
        faults["at rest or in reverse"] = data.vx < _SLOWEST
    if weighted and data.weight is not None:
        if not np.all(np.isfinite(data.weight) & (data.weight >= 0)):
            raise InputError("weights must be finite and not negative")
        faults["of zero weight"] = data.weight == 0
    return faults
