"""Picks rows by condition and time."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements import units
from mfjax.measurements.design import sweeps
from mfjax.measurements.design.levels import Levels, is_near
from mfjax.measurements.sampling import Columns
from mfjax.measurements.units import amount, require_quantities
from mfjax.models.quantities import CONDITIONS, CORE_CONDITIONS


def levels_of(data: Columns, name: str) -> np.ndarray:
    require_quantities([name], CONDITIONS)
    held = _levels(data).get(name)
    return np.empty(0) if held is None else held.values


def rows(data: Columns, wanted: Mapping[str, Any]) -> np.ndarray:
    """A mask of the rows that meet every condition, as `Measurements.select` describes them."""
    require_quantities(wanted, (*CONDITIONS, "time", "sweep"))
    chosen = np.ones(len(data["fz"]), bool)
    by_level = any(not isinstance(wanted.get(name, ()), tuple) for name in CONDITIONS)
    held = _levels(data) if by_level else {}
    for name, value in wanted.items():
        column = data.get(name)
        if column is None:
            raise InputError(f"cannot select by {name}, which the data lack")
        if isinstance(value, tuple):
            chosen &= _within(name, column, value)
            continue
        values = [amount(name, x) for x in (value if np.ndim(value) else [value])]
        if name == "sweep":
            chosen &= np.isin(column, values)
        elif name in held:
            chosen &= np.isin(held[name].index, [_nearest(name, held[name], x) for x in values])
        else:
            raise InputError(f"{name} has no levels in these data; select a range, as in LOW:HIGH")
    if not chosen.any():
        raise InputError(f"no row meets the selection by {' and '.join(wanted)}")
    return chosen


def _levels(data: Columns) -> dict[str, Levels]:
    needed = (data[name] for name in CORE_CONDITIONS if name in data)
    if not len(data["fz"]) or not all(np.isfinite(column).all() for column in needed):
        raise InputError("levels need rows with a number in every condition")
    return sweeps.matrix(data).levels


def _within(name: str, column: np.ndarray, ends: tuple[Any, ...]) -> np.ndarray:
    if len(ends) != 2:
        raise InputError(f"a range of {name} is (low, high); give several levels as a list")
    low = -math.inf if ends[0] is None else amount(name, ends[0])
    high = math.inf if ends[1] is None else amount(name, ends[1])
    # An end that was converted from another unit may miss its own rows by rounding.
    return (column >= low - 1e-9 * abs(low)) & (column <= high + 1e-9 * abs(high))


def _nearest(name: str, held: Levels, value: float) -> int:
    index = int(np.abs(held.values - value).argmin())
    if not is_near(name, held.values[index], value):
        raise InputError(
            f"{name} has no level near {units.shown(name, value)}; "
            f"in ISO axes its levels are {units.shown(name, *held.values)}"
        )
    return index
