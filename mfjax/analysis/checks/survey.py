"""One survey of a tire over its conditions: where it is sound, and where it collapses.

The limits of a fit, the ranges of use and `check` all take their conditions and shares from here.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mfjax.analysis.findings import Finding, warning
from mfjax.measurements.units import shown
from mfjax.models import evaluation, ranges
from mfjax.models.backend.maths import Value
from mfjax.models.interface import AS_FITTED
from mfjax.models.quantities import HELD_CONDITIONS, SLOPE, Inputs
from mfjax.models.tire import Tire

Span = tuple[float, float]

_IN_USE = {"fz": (0.5, 1.5), "pressure": (0.85, 1.15), "temperature": (0.95, 1.05)}
_FURTHEST = {"fz": (0.02, 2.0), "pressure": (0.6, 1.4), "temperature": (0.9, 1.1)}
"""How far any vehicle takes a tire, and how far the survey does, over the ends of its test."""
_CAMBER_IN_USE, _FURTHEST_CAMBER = 0.1, math.radians(8)
"""The same for the inclination, as angles beyond the largest tested one."""

STEADY = 0.515, 1.45
"""Beyond the test, friction and stiffness are steady within these shares of those at its edge."""
STEADY_WITH_LOAD = 0.52, 1.44
"""The same for the stiffness at the least and the greatest load of use, if nothing else changes."""
_LEAST_SHARE = 0.4

_USUAL_CAMBER, _CAMBER_STEP = math.radians(6), math.radians(2.5)
_STEPS = {"fz": (2, 8), "gamma": (0, 4), "pressure": (4, 4), "temperature": (2, 2)}
"""The numbers of steps below and above the tested range."""
_REFINEMENTS = 4
"""How often the step with a collapse is divided by 100. Some files state vast ranges."""
_FIGURES = "friction", "stiffness"


def conditions_of_use(name: str, low: float, high: float) -> Span:
    """How far any vehicle takes a condition that was tested from `low` to `high`."""
    if name != "gamma":
        return _IN_USE[name][0] * low, _IN_USE[name][1] * high
    lean = max(-low, high) + min(0.5 * max(-low, high), _CAMBER_IN_USE)
    return -lean, lean


def working_loads(tire: Tire) -> np.ndarray:
    """Nine loads [N] from 0.5 to 1.5 times the nominal one, within the tested range."""
    nominal = ranges.nominal_load(tire)
    low, high = ranges.within(tire, "fz", 0.5 * nominal, 1.5 * nominal)
    return np.linspace(max(low, 0.25 * high), high, 9)


def is_sound(share: np.ndarray) -> np.ndarray:
    """Whether a friction or a stiffness with this share of its nominal size has not collapsed."""
    return ~(share < _LEAST_SHARE)


def place(conditions: Mapping[str, float]) -> str:
    return ", ".join(shown(name, float(f"{x:.3g}")) for name, x in conditions.items())


class _Axis(NamedTuple):
    values: list[float]
    """The rising values of one condition. Those of the inclination are its sizes."""
    middle: int
    """The index of the nominal value, or of the tested one that is nearest to that."""
    edges: list[int]
    """For each value, the index of the nearest tested one."""


def _axis(name: str, low: float, high: float, nominal: float) -> _Axis:
    def steps(start: float, end: float, count: int) -> list[float]:
        # Round values make round ranges of use.
        return [float(f"{start + (end - start) * (i + 1) / count:.3g}") for i in range(count)]

    if name == "gamma":
        low, high = 0.0, max(-low, high)
        least, most, count = low, high + _FURTHEST_CAMBER, min(math.ceil(high / _CAMBER_STEP), 24)
    else:
        least, most, count = _FURTHEST[name][0] * low, _FURTHEST[name][1] * high, 2
    if name == "fz":
        # Any wheel may all but lift, whatever the test did. A lifted one has no friction.
        low = low if low > 0 else 1e-3 * min(nominal, high)
        least = min(_FURTHEST[name][0] * nominal, low)
    middle = min(max(nominal, low), high)
    inside = steps(middle, low, count)[:-1] + steps(middle, high, count)[:-1]
    beyond = steps(low, least, _STEPS[name][0]) + steps(high, most, _STEPS[name][1])
    values = sorted({low, middle, high, *(x for x in inside if low < x < high), *beyond})
    edges = [values.index(min(max(x, low), high)) for x in values]
    return _Axis(values, values.index(middle), edges)


class Survey:
    """A tire's friction, stiffness and E on one grid of conditions, to far beyond its test.

    The arrays of figures are by force, by figure, and then by each condition. In every model,
    friction and stiffness are the same at both signs of the inclination.

    By default the tested ranges are those that the tire states. Where it states none, they are its
    working loads, a car's inclinations, and its nominal pressure and temperature.
    """

    def __init__(self, tire: Tire, tested: Mapping[str, Span] | None = None) -> None:
        nominal = {"fz": ranges.nominal_load(tire), "gamma": 0.0}
        nominal["pressure"] = ranges.nominal_pressure(tire) or 0.0
        nominal["temperature"] = ranges.nominal_temperature(tire) or 0.0
        if tested is None:
            usual = {name: (x, x) for name, x in nominal.items() if x}
            usual["fz"] = 0.5 * nominal["fz"], 1.5 * nominal["fz"]
            usual["gamma"] = -_USUAL_CAMBER, _USUAL_CAMBER
            # Files give a range of load or pressure that nobody set as 0 to 0.
            stated = {name: own for name in usual if (own := ranges.tested(tire, name))}
            tested = usual | {name: x for name, x in stated.items() if any(x) or name == "gamma"}
        self.tire, self.tested = tire, tested
        self.forces = [name for name in SLOPE if name in tire.channels]
        self.axes = {n: _axis(n, *tested[n], nominal[n]) for n in HELD_CONDITIONS if n in tested}
        self.middle = {name: axis.values[axis.middle] for name, axis in self.axes.items()}
        columns = np.ix_(*(axis.values for axis in self.axes.values()))
        self.grid = dict(zip(self.axes, columns, strict=True))
        self.figures = self._figures(self.grid)
        middle = tuple(axis.middle for axis in self.axes.values())
        self.usual = self.figures[np.s_[:, :] + middle]
        self.sound = is_sound(self._shares(self.figures, self.grid["fz"]))

    def _figures(self, at: Mapping[str, Value]) -> np.ndarray:
        figures = np.empty((len(self.forces), len(_FIGURES), *np.broadcast(*at.values()).shape))
        for own, force in zip(figures, self.forces, strict=True):
            curve = evaluation.shape_on_host(self.tire, Inputs(**at), force, AS_FITTED)
            own[0], own[1] = curve.D / at["fz"], curve.stiffness
        return figures

    def _shares(self, figures: np.ndarray, fz: Value) -> np.ndarray:
        """Below the nominal load, a stiffness is expected to fall with the load."""
        shares = figures / self.usual[..., *[None] * (figures.ndim - 2)]
        shares[:, 1] /= np.minimum(fz / self.middle["fz"], 1)
        return shares

    def shares_at(self, conditions: Mapping[str, Value]) -> np.ndarray:
        """The figures over their nominal sizes, at any conditions. The others are nominal."""
        at = {**self.middle, **conditions}
        return self._shares(self._figures(at), at["fz"])

    def curvatures(self) -> Iterator[tuple[str, float, str]]:
        """For each curve: its name, its largest E within the test, and where that is."""
        axes = {name: axis.values for name, axis in self.axes.items()}
        axes["gamma"] = axes["gamma"] + [-x for x in axes["gamma"]]
        tested = (np.unique(np.clip(x, *self.tested[name])) for name, x in axes.items())
        *columns, slip = map(np.ravel, np.meshgrid(*tested, (-0.3, 0.3)))
        at = dict(zip(axes, columns, strict=True))
        inputs = Inputs(**at, kappa=slip, alpha=slip)
        for name, E in evaluation.curvatures_on_host(self.tire, inputs).items():
            worst = np.argmax(E + 0 * slip)
            yield name, np.max(E), place({condition: x[worst] for condition, x in at.items()})

    def sound_ranges(self) -> dict[str, Span]:
        """The box around nominal conditions in which the tire is sound and steady throughout."""
        edge = self.figures
        for at, axis in enumerate(self.axes.values(), 2):
            edge = edge.take(axis.edges, at)
        # A stiffness may follow the load or stay level.
        growth = self.grid["fz"] / self.grid["fz"].take(self.axes["fz"].edges, axis=0)
        follows = np.array([np.ones_like(growth), growth])
        least, most = STEADY[0] * np.minimum(follows, 1), STEADY[1] * np.maximum(follows, 1)
        share = self.figures / edge
        steady = (share >= least) & (share <= most) | (self.figures == edge)
        box = {name: [axis.values[0], axis.values[-1]] for name, axis in self.axes.items()}
        for name, side, point in self._first(~(steady & self.sound).all(axis=(0, 1))):
            box[name][side > 0] = self.axes[name].values[point[name] - side]
        box["gamma"][0] = -box["gamma"][1]
        return {name: (low, high) for name, (low, high) in box.items()}

    def _first(self, faults: np.ndarray) -> Iterator[tuple[str, int, dict[str, int]]]:
        """The faults that bound a box without any, each with its condition, side and indices.

        Those of one condition by itself come first, and then the nearest of the remaining ones.
        """
        if not faults.any():
            return
        points, axes = np.argwhere(faults), self.axes.values()
        edges = np.array([np.take(axis.edges, x) for axis, x in zip(axes, points.T, strict=True)]).T
        steps = points - [axis.middle for axis in axes]
        counts = [_STEPS[name][1] for name in self.axes]
        # Any share of the way beyond the test counts for more than all the steps within it.
        distances = np.abs(steps) + 1e3 * np.abs(points - edges) / counts
        is_corner = np.count_nonzero(steps, axis=1) > 1
        order = np.lexsort((distances.sum(axis=1), distances.max(axis=1), is_corner))
        while len(order):
            first, at = order[0], distances[order[0]].argmax()
            side = 1 if steps[first, at] > 0 else -1
            yield list(self.axes)[at], side, dict(zip(self.axes, points[first], strict=True))
            order = order[side * steps[order, at] < side * steps[first, at]]

    def collapses(self, force: str) -> Iterator[tuple[str, str, bool]]:
        """Where a force first collapses in each direction, or else in a corner of its test.

        Yields:
            Words such as "above 112 kPa", the figure that collapses, and whether that was tested.
        """
        own = self.forces.index(force)
        for name, side, point in self._first(~self.sound[own].all(axis=0)):
            axis, at = self.axes[name], {n: self.axes[n].values[i] for n, i in point.items()}
            is_tested = all(self.axes[n].edges[i] == i for n, i in point.items())
            is_corner = at != self.middle | {name: at[name]}
            if is_corner and not is_tested:
                return
            before, value = axis.values[point[name] - side], at[name]
            for _ in range(_REFINEMENTS):
                values = np.linspace(before, value, 100)
                fallen = ~is_sound(self.shares_at(at | {name: values[1:]})[own])
                first, figure = np.argwhere(fallen.T)[0]
                before, value = values[first : first + 2]
            where = f"{'above' if side > 0 else 'below'} {place({name: value})}"
            if name == "gamma":
                where = f"beyond {math.degrees(value):.1f}° of camber"
            if is_corner:
                where += f" at {place({n: x for n, x in at.items() if n != name})}"
            yield where, _FIGURES[figure], is_tested

    def findings(self) -> Iterator[Finding]:
        """One finding for each force that collapses anywhere."""
        for force in self.forces:
            if collapses := list(self.collapses(force)):
                places, figures, tested = zip(*collapses, strict=True)
                unless = " unless its test showed that" if any(tested) else ""
                yield warning(
                    "collapse" if any(tested) else "beyond",
                    force,
                    f"{force.capitalize()} collapses {' and '.join(places)}, where its "
                    f"{' or '.join(sorted(set(figures)))} falls below {100 * _LEAST_SHARE:.0f} % "
                    f"of the usual size. Do not use the tire there{unless}",
                )

    def faults_at(self, conditions: Mapping[str, np.ndarray]) -> Iterator[str]:
        """What collapses in these rows, by default at the tire's own pressure."""
        shares = self.shares_at({"pressure": None, **conditions})
        shares = np.where(conditions.get("fz", 1.0) > 0, shares, 1.0)
        for force, figure in np.argwhere(~is_sound(shares).all(axis=-1)):
            share = shares[force, figure, worst := np.nanargmin(shares[force, figure])]
            where = place({name: values[worst] for name, values in conditions.items()})
            size = "is gone" if share < 0 else f"is {share:.0%} of its usual size"
            name = self.forces[force].capitalize()
            yield f"the {_FIGURES[figure]} of {name} collapses: at {where} it {size}"
