"""All that is known of one fit before its first stage. No stage changes it."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from mfjax.fitting.planning import estimates, temperatures
from mfjax.fitting.planning.options import Options
from mfjax.fitting.planning.task import Task
from mfjax.fitting.search.expectations import Points
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import levels
from mfjax.measurements.design.memory import remembered
from mfjax.measurements.design.row_sets import RowSets, row_sets
from mfjax.measurements.sampling import median, thinned
from mfjax.models.mf import thermal
from mfjax.models.quantities import HELD_CONDITIONS, INPUTS, SLIPS, SLOPE, TESTED, ZERO_IF_ABSENT

_PROBE_SLIP = 0.5
_COARSE, _FINE = ({"fz": 5, "gamma": 3}, 2), ({"fz": 17, "gamma": 7}, 5)
"""The points of a grid along the load and the inclination, and along any other condition."""


@dataclass(frozen=True, eq=False)
class Setup:
    task: Task
    """Its data are the usable rows."""
    sets: RowSets
    values: Mapping[str, float]
    """The coefficients to begin with, the nominal conditions included."""
    ranges: Mapping[str, tuple[float, float]]
    """The least and the greatest value of each input whose range the tire will state."""
    spans: Mapping[str, tuple[float, float]]
    """The least and the greatest level of each held condition among those."""
    probes: Points
    checks: Points
    """A coarse and a fine grid over the ranges, on which the tire must be plausible."""

    @classmethod
    def of(cls, task: Task, values: Mapping[str, float], conditions: Collection[str]) -> "Setup":
        """The setup for a model with these first `values`, and with terms for these conditions."""
        data, sets = task.data, row_sets(task.data.columns())
        conditions = [n for n in conditions if n != "temperature" or task.options.temperature]
        ranges = {
            name: (float(column.min()), float(column.max()))
            for name, column in data.columns().items()
            if name in TESTED and (name in conditions or name in ZERO_IF_ABSENT)
        }
        spans = {
            name: tuple(levels(name, thinned(getattr(data, name))).values[[0, -1]])
            for name in HELD_CONDITIONS
            if name in ranges
        }
        probes, checks = (
            {name: x[: None if task.options.plausible else 0] for name, x in grid.items()}
            for grid in (_grid(ranges, *_COARSE), _grid(ranges, *_FINE))
        )
        values = {**values, **_nominals(task, "pressure" in conditions)}
        if "temperature" in ranges and task.warm_start:
            values |= {key: task.warm_start.values[key] for key in thermal.NOMINALS}
        elif "temperature" in ranges:
            values |= temperatures.nominals(data, sets, task.options)
        return cls(task, sets, values, ranges, spans, probes, checks)

    @property
    def data(self) -> Measurements:
        return self.task.data

    @property
    def options(self) -> Options:
        return self.task.options

    @property
    def radius(self) -> float:
        """The unloaded radius [m], or zero if it is not known."""
        return self.values.get("UNLOADED_RADIUS", 0.0)

    @functools.cached_property
    def angle_per_slip_ratio(self) -> float:
        """The slip angle [rad] that asks as much of the tire as a slip ratio of 1."""
        data, slips = self.data, {}
        for name, sign in SLOPE.items():
            force = getattr(data, name)
            if force is None or estimates.response(name, data).sign != sign:
                return 1.0
            slips[name] = estimates.of_force(name, data[np.isfinite(force)]).saturation_slip
        return slips["fy"] / slips["fx"]


def held_in(ranges: Collection[str]) -> list[str]:
    """The held conditions that the points of a fit have. An optional one needs a range."""
    return [name for name in HELD_CONDITIONS if name in ranges or not INPUTS[name].optional]


@remembered
def _grid(ranges: Mapping[str, tuple[float, float]], counts: dict[str, int], others: int) -> Points:
    """Points over the measured ranges, on both sides of zero slip."""
    held = {n: np.linspace(*ranges.get(n, (0, 0)), counts.get(n, others)) for n in held_in(ranges)}
    gamma = held["gamma"]
    if gamma[0] < -0.2 * gamma[-1] and gamma[-1] > -0.2 * gamma[0]:
        gamma[1 + np.abs(gamma[1:-1]).argmin()] = 0  # Terms in |γ| have their corner here.
    axes = {"fz": held["fz"], "slip": np.array([-_PROBE_SLIP, _PROBE_SLIP])} | held
    grid = dict(zip(axes, (x.ravel() for x in np.meshgrid(*axes.values())), strict=True))
    return {name: grid["slip" if name in SLIPS else name] for name in ranges}


def _nominals(task: Task, has_pressure_terms: bool) -> dict[str, float]:
    """The radius and the nominal conditions, apart from those that an initial tire has."""
    data, options = task.data, task.options
    pressure = None if data.pressure is None else _middle("pressure", data.pressure)
    nominals = {
        "FNOMIN": options.nominal_load or _middle("fz", data.fz),
        "UNLOADED_RADIUS": options.radius,
        "INFLPRES": pressure or options.nominal_pressure,
        "NOMPRES": has_pressure_terms and (options.nominal_pressure or pressure),
        "LONGVL": task.nominal_speed or (data.vx is not None and _middle("vx", data.vx)),
    }
    given = options.choices.values
    return {name: float(x) for name, x in nominals.items() if x and not given.get(name)}


def _middle(name: str, column: np.ndarray) -> float:
    return float(f"{median(levels(name, column).values):.3g}")
