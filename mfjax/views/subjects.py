"""What a plot of tires shows: which tires, at which conditions, and which measured rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import is_near, levels, nearest
from mfjax.measurements.sampling import evenly
from mfjax.models import estimated, ranges
from mfjax.models.arguments import as_input
from mfjax.models.quantities import HELD_CONDITIONS, INPUTS
from mfjax.models.tire import Tire, require_single
from mfjax.units import rounded

Tires = Tire | Sequence[Tire] | Mapping[str, Tire]

_MOST_TIRES, _MOST_VALUES = 6, 12
FEW_POINTS = 60
"""Up to this many points of a curve are drawn large, and over its line."""
ELLIPSE_SLIPS = np.sinh(np.linspace(-4, 4, 401)) / np.sinh(4)
"""The slip ratios of a friction ellipse, which lie closest near zero."""


def named(tires: Tires) -> dict[str, Tire]:
    listed: Any = [tires] if not isinstance(tires, Mapping | list | tuple) else tires
    if not 1 <= len(listed) <= _MOST_TIRES:
        raise InputError(f"a plot shows 1 to {_MOST_TIRES} tires, not {len(listed)}")
    for tire in listed.values() if isinstance(listed, Mapping) else listed:
        require_single(tire, "a plot")
    if isinstance(listed, Mapping):
        return {str(name): tire for name, tire in listed.items()}
    names = [str(tire.info.get("name") or tire.model) for tire in listed]
    unique = len(set(names)) == len(names)
    pairs = enumerate(zip(names, listed, strict=True), 1)
    return {name if unique else f"{number}: {name}": tire for number, (name, tire) in pairs}


def positive(name: str, values: Any) -> np.ndarray:
    """A few values of a condition as an array. They are checked."""
    array = np.ravel(np.asarray(values, float))
    if not 1 <= len(array) <= _MOST_VALUES or not np.isfinite(array).all():
        raise InputError(f"a plot takes 1 to {_MOST_VALUES} finite values of {name}")
    if not INPUTS[name].signed and array.min() <= 0:
        raise InputError(f"{name} must be above zero")
    return as_input(name, array)


def family(tire: Tire, over: str, data: Measurements | None) -> np.ndarray:
    """The measured levels of a condition, or some round values that suit the tire."""
    if data is not None and len(column := _measured(data, over)):
        measured = levels(over, column).values
        return measured[evenly(len(measured), _MOST_VALUES)]
    if over == "gamma":
        high = ranges.within(tire, over, 0.0, np.radians(6))[1]
        return np.radians(np.unique(np.linspace(0, np.degrees(high), 4).round(1)))
    if over == "temperature":
        if not (reference := ranges.nominal_temperature(tire)):
            raise InputError("this tire does not depend on temperature")
        return np.unique(np.linspace(*ranges.tested(tire, over) or (reference, reference), 4))
    nominal = ranges.nominal_load(tire) if over == "fz" else ranges.nominal_pressure(tire)
    if nominal is None:
        raise InputError("this tire does not depend on pressure")
    shares = (0.5, 2.0, 4) if over == "fz" else (0.8, 1.2, 3)
    span = ranges.within(tire, over, shares[0] * nominal, shares[1] * nominal)
    return np.unique([rounded(value, 2) for value in np.linspace(*span, shares[2])])


def held(
    tire: Tire, over: str, given: Mapping[str, float | None], data: Measurements | None
) -> dict[str, float]:
    """The other conditions: as given, or else nominal or at the nearest measured level."""
    if not isinstance(data, Measurements | None):
        raise InputError(f"data takes Measurements, not {type(data).__name__}; see mfjax.read")
    # A tire without a pressure has zero in its place.
    usual = {
        name: value if value or INPUTS[name].signed else None
        for name, value in ranges.nominal_inputs(tire).items()
    }
    if estimated.has(tire, "INFLPRES"):
        usual["pressure"] = None
    conditions = {}
    for name in HELD_CONDITIONS:
        value = given.get(name)
        if name == over and value is not None:
            raise InputError(f"the plot is over {name}, so give its values, and not one {name}")
        if value is not None and np.size(value) > 1:
            raise InputError(
                f"{name} takes one value here; for several, see curves(over=, values=)"
            )
        if value is None and name not in usual:
            continue
        if value is None and data is not None and len(column := _measured(data, name)):
            values = levels(name, column).values
            wanted = np.median(values) if usual[name] is None else usual[name]
            value = values[np.abs(values - wanted).argmin()]
        value = usual.get(name) if value is None else positive(name, value)[0]
        if name != over and value is not None:
            conditions[name] = float(value)
    return conditions


def rows_at(data: Measurements, conditions: Mapping[str, float]) -> np.ndarray:
    """The rows at the level of each condition. A value far from every level has none."""
    rows = np.ones(len(data), bool)
    for name, value in conditions.items():
        if len(_measured(data, name)):
            column = getattr(data, name)
            steps = levels(name, _measured(data, name))
            index = nearest(steps.values, np.array([value]))[0]
            near = is_near(name, steps.values[index], value) or not steps.held
            rows &= (nearest(steps.values, column) == index) & np.isfinite(column) & near
    return rows


def _measured(data: Measurements, name: str) -> np.ndarray:
    """The values of a condition in the rows that have one."""
    column = data.columns().get(name, np.empty(0))
    return column[np.isfinite(column)]


def slip_angles(data: Measurements | None) -> np.ndarray:
    """The sizes of the slip angles [rad] at which a friction ellipse is drawn."""
    measured = np.empty(0) if data is None else np.abs(data.levels("alpha"))
    measured = np.where(measured < np.radians(0.25), 0.0, measured)
    return np.unique(measured.round(3)) if measured.any() else np.radians([1, 2, 4, 8, 15])
