"""All that is known of one fit before its first stage, and what the rows of one stage cover."""

import functools
import statistics
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mfjax.analysis.checks.survey import conditions_of_use
from mfjax.fitting.planning import estimates, temperatures
from mfjax.fitting.planning.estimates import (
    Estimate,
    is_bracketed,
    offset_shown,
    swept_range,
)
from mfjax.fitting.planning.options import Options, Task
from mfjax.fitting.search.expectations import Points
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import Levels, all_levels, levels
from mfjax.measurements.design.row_sets import RowSets, row_sets
from mfjax.measurements.quantiles import quantile
from mfjax.models.mf import thermal
from mfjax.models.quantities import (
    HELD_CONDITIONS,
    INPUTS,
    SLIP_OF,
    SLIPS,
    SLOPE,
    TESTED,
    ZERO_IF_ABSENT,
)
from mfjax.models.ranges import is_one_sided
from mfjax.units import rounded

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
    levels: Mapping[str, Levels]
    """The levels of the speed, and of the held conditions that the fit uses."""
    probes: Points
    checks: Points
    """A coarse and a fine grid over the ranges, on which the tire must be plausible."""
    stops: Mapping[str, float] = field(default_factory=dict)
    """By channel: the size at which its sensor is clipped."""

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
        held = {
            n: all_levels(n, x) for n, x in data.columns().items() if n in {*held_in(ranges), "vx"}
        }
        probes, checks = (
            {name: x[: None if task.options.plausible else 0] for name, x in grid.items()}
            for grid in (_grid(ranges, *_COARSE), _grid(ranges, *_FINE))
        )
        values = {**values, **_nominals(task, held, "pressure" in conditions)}
        if "temperature" in ranges and task.warm_start:
            values |= {key: task.warm_start.values[key] for key in thermal.NOMINALS}
        elif "temperature" in ranges:
            values |= temperatures.nominals(data, sets, task.options)
        return cls(task, sets, values, ranges, held, probes, checks)

    @property
    def data(self) -> Measurements:
        return self.task.data

    @property
    def options(self) -> Options:
        return self.task.options

    def levels_in(self, rows: Measurements) -> Mapping[str, Levels]:
        """`levels` for some of the rows."""
        if len(rows) == len(self.data):
            return self.levels
        return {name: all_levels(name, getattr(rows, name)) for name in self.levels}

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


def _grid(ranges: Mapping[str, tuple[float, float]], counts: dict[str, int], others: int) -> Points:
    """Points over the measured ranges, on both sides of zero slip."""
    held = {n: np.linspace(*ranges.get(n, (0, 0)), counts.get(n, others)) for n in held_in(ranges)}
    gamma = held["gamma"]
    if gamma[0] < -0.2 * gamma[-1] and gamma[-1] > -0.2 * gamma[0]:
        gamma[1 + np.abs(gamma[1:-1]).argmin()] = 0  # Terms in |γ| have their corner here.
    axes = {"fz": held["fz"], "slip": np.array([-_PROBE_SLIP, _PROBE_SLIP])} | held
    grid = combinations(axes)
    return {name: grid["slip" if name in SLIPS else name] for name in ranges}


def combinations(axes: Mapping[str, np.ndarray]) -> Points:
    """Every combination of the values along these axes."""
    places = np.indices([len(x) for x in axes.values()]).reshape(len(axes), -1)
    return {name: x[own] for (name, x), own in zip(axes.items(), places, strict=True)}


def _nominals(task: Task, held: Mapping[str, Levels], has_pressure_terms: bool) -> dict[str, float]:
    """The radius and the nominal conditions, apart from those that an initial tire has."""
    data, options = task.data, task.options

    def middle(name: str) -> float:
        """Rows that lie between the levels, or are few, do not count."""
        own = held[name] if held[name].held else levels(name, getattr(data, name))
        return rounded(statistics.median(own.values.tolist()), 3)

    pressure = None if data.pressure is None else middle("pressure")
    nominals = {
        "FNOMIN": options.nominal_load or middle("fz"),
        "UNLOADED_RADIUS": options.radius,
        "INFLPRES": pressure or options.nominal_pressure,
        "NOMPRES": has_pressure_terms and (options.nominal_pressure or pressure),
        "LONGVL": task.nominal_speed or (data.vx is not None and middle("vx")),
    }
    given = options.choices.values
    return {name: float(x) for name, x in nominals.items() if x and not given.get(name)}


_USUAL_SATURATION_SLIP = 0.06
_HIGH_STIFFNESS = 40.0
"""If no row shows the stiffness over the load, it is taken to be at least this."""


@dataclass(frozen=True)
class Scope:
    channel: str
    levels: Mapping[str, np.ndarray]
    """For each held condition: the stage's levels, in rising order."""
    spans: Mapping[str, tuple[float, float]]
    """The least and the greatest level of each in all the data."""
    slips: Mapping[str, tuple[float, float]]
    """The range of each slip in the stage's rows."""
    estimates: Mapping[str, Estimate]
    sliding_ratio: float | None = None
    offset: tuple[float, float] | None = None
    """What `offset_shown` gives. It is None if rows on both sides of zero slip fix the offset."""
    peak: float = 0.0
    """The curve's largest size over the load, if there is an `offset`."""

    @classmethod
    def of(
        cls,
        setup: Setup,
        estimates: Mapping[str, Estimate],
        channel: str,
        rows: Measurements,
        levels: Mapping[str, np.ndarray],
    ) -> "Scope":
        held = {name: levels.get(name, np.zeros(1)) for name in held_in(setup.ranges)}
        if "pressure" not in setup.ranges or not held["pressure"].any():
            held["pressure"] = np.array([setup.values.get("NOMPRES", 0.0)])
        slips = {name: swept_range(getattr(rows, name)) for name in SLIPS}
        spans = {name: tuple(x.values[[0, -1]]) for name, x in setup.levels.items()}
        scope = cls(channel, held, spans, slips, estimates, setup.options.sliding_ratio)
        force = estimates.get("fx" if channel == "fx" else "fy")
        if channel in ("mx", "my") or force is None:
            return scope
        if force.shows_stiffness and not is_one_sided(*slips[SLIP_OF[channel]]):
            return scope
        if channel != "mz" and is_bracketed(channel, rows, force.friction):
            return scope
        peak, slip = force.friction, force.saturation_slip
        if not force.shows_stiffness:
            slip = min(slip, peak / _HIGH_STIFFNESS)
        if channel == "mz":
            # Mz reaches its peak at about half the slip at which Fy does.
            lever = np.abs(rows.columns()["mz"]) / rows.fz
            peak, slip = quantile(lever, 0.9) or lever.max(), slip / 2
        return replace(scope, peak=peak, offset=offset_shown(channel, rows, slip, peak))

    def middle(self, **others: Any) -> Points:
        """The point without slip or camber at the middle levels, apart from the `others`."""
        return self._middle | others

    @functools.cached_property
    def _middle(self) -> Points:
        held = {name: x[len(x) // 2] for name, x in self.levels.items()}
        return held | dict.fromkeys((*SLIPS, "gamma"), 0.0)

    def along(self, slip: Any, **others: Any) -> Points:
        """Like `middle`, at these values of the channel's own slip."""
        return self.middle(**{SLIP_OF[self.channel]: slip}, **others)

    def tested(self, name: str) -> np.ndarray:
        """The least and the greatest level of a condition, and its value in `middle`."""
        levels = self.levels[name]
        return levels if len(levels) <= 3 else levels.take((0, len(levels) // 2, -1))

    def in_use(self, name: str) -> np.ndarray:
        """The `tested` values and, if the condition was varied, the furthest that a car goes."""
        if len(self.levels[name]) == 1:
            return self.tested(name)
        ends = conditions_of_use(name, *self.spans[name])
        return np.array(sorted({*self.tested(name).tolist(), *ends}))

    def saturation_slip(self, force: str) -> float:
        estimate = self.estimates.get(force)
        return estimate.saturation_slip if estimate else _USUAL_SATURATION_SLIP
