"""A tire while it is being fitted: its coefficients so far, and the stages that add to them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mfjax.fitting import offsets, terms
from mfjax.fitting.conditions import Conditions
from mfjax.fitting.estimates import Estimate, is_one_sided, swept_range
from mfjax.fitting.expectations import Expectation, Pairs, Place, in_pairs
from mfjax.fitting.options import Options
from mfjax.fitting.ordinary import PRIORS, STATED_SLIDING, Scope
from mfjax.fitting.stage import Columns, Equation, Solution, Stage
from mfjax.fitting.uncertainty import Covariance
from mfjax.measurements.container import Measurements
from mfjax.measurements.levels import levels
from mfjax.measurements.slopes import thinned
from mfjax.models.interface import SLIP_OF
from mfjax.models.ranges import RANGES, stated
from mfjax.models.tire import Tire

Expect = Callable[[Scope], Iterable[Expectation]]

_PROBE_SLIP = 0.5
_STIFF = 40.0
"""Over the load. A row counts as near zero slip only if it would be so on a tire as stiff."""


class Draft(ABC):
    def __init__(
        self,
        data: Measurements,
        options: Options,
        defaults: Mapping[str, float],
        *,
        inflatable: bool,
    ) -> None:
        """`inflatable` tells whether the model has pressure terms."""
        self.options = options
        self.values = {**defaults, **options.choices.values, **_nominals(data, options, inflatable)}
        self.frozen: dict[str, str] = {}
        self.solved: set[str] = set()
        """Those that some stage has searched for."""
        self.covariances: list[Covariance] = []
        self.wild_from: dict[str, float] = {}
        self.on_bound: dict[str, bool] = {}
        self.start_costs: dict[str, np.ndarray] = {}
        self.estimates: dict[str, Estimate] = {}
        self.scopes: dict[str, Scope] = {}
        """By stage: what its rows cover."""
        self.solutions: dict[str, Solution] = {}
        """By stage: its latest."""
        self.ranges = {
            name: (float(column.min()), float(column.max()))
            for name, column in data.columns().items()
            if name in RANGES and (name != "pressure" or inflatable)
        }
        self._spans: dict[str, Any] = {
            name: tuple(levels(name, thinned(getattr(data, name))).values[[0, -1]])
            for name in ("fz", "gamma", "pressure")
            if name in self.ranges
        }
        self._probes, self._checks = (
            {name: column[: None if options.plausible else 0] for name, column in grid.items()}
            for grid in (self._grid(5, 3, 2), self._grid(17, 7, 5))
        )

    @abstractmethod
    def columns(self, rows: Measurements, wanted: Iterable[str]) -> dict[str, np.ndarray]:
        """The operating points, and what the forces fitted so far give there."""

    @abstractmethod
    def _points(self, fz: Any, kappa: Any, alpha: Any, gamma: Any, pressure: Any) -> dict[str, Any]:
        """Operating points as the equations take them."""

    def stage(
        self,
        name: str,
        equation: Equation,
        rows: Measurements,
        families: Sequence[terms.Family],
        *expect: Expect,
        held: Mapping[str, str] | None = None,
        linear: bool = False,
    ) -> Stage:
        """Fit the channel that begins `name` on `rows`. Terms in `held` stay neutral."""
        p = self.values
        conditions = Conditions(
            rows, p["FNOMIN"] * p.get("LFZO", 1), p.get("NOMPRES", 0), p["LONGVL"]
        )
        ranges, frozen = terms.resolve(
            families, conditions, equation.unknowns, self.options.choices
        )
        frozen = {term: why for term, why in (held or {}).items() if term in ranges} | frozen
        earlier = self.options._earlier
        starts = {}
        if earlier is not None and self.options.model != "per-load":
            frozen |= {term: earlier.frozen[term] for term in ranges if term in earlier.frozen}
            starts = earlier.tire.coefficients(ranges.keys() - frozen.keys() - self.solved)
        frozen = {term: why for term, why in frozen.items() if term not in self.solved}
        free = {term: span for term, span in ranges.items() if term not in frozen}
        frozen |= terms.beyond_the_rows(free, len(rows), self.options.choices.asked | self.solved)
        self.frozen |= frozen
        target = getattr(rows, name[:2])
        scope = self.scope(name[:2], rows, conditions.levels)
        self.scopes.setdefault(name, scope)
        swept = "fy" if name in ("fy", "mz", "mx") else "fx"
        stage = Stage(
            name,
            equation,
            free={term: span for term, span in ranges.items() if term not in frozen},
            values=self.values | {term: ranges[term].guess for term in frozen} | starts,
            settled=frozenset(self.solved | starts.keys()),
            rows=self.columns(rows, equation.columns),
            target=target,
            weight=np.ones(len(rows)) if rows.weight is None else rows.weight,
            sweep=np.zeros(len(rows)) if rows.sweep is None else np.nan_to_num(rows.sweep),
            order=conditions.order(target, by_alpha=swept == "fy"),
            probes=self._probes,
            checks=self._checks,
            steepness=rows.fz / (1 + (getattr(rows, SLIP_OF[swept]) / scope.knee(swept)) ** 2),
            expected=Pairs.none(len(equation.columns)),
            relaxed={} if self.options.plausible else {PRIORS: 0.0},
            linear=linear,
            refit=earlier is not None and self.options.model != "per-load",
        )
        if earlier is not None and name in earlier._record.solutions:
            stage = replace(stage, relaxed=earlier._record.solutions[name].relaxed)
        return self.expecting(
            stage, [e for part in expect for e in part(scope)], self._at(equation.columns)
        )

    def scope(self, channel: str, rows: Measurements, found: Columns) -> Scope:
        held = {name: found[name] for name in ("fz", "gamma", "pressure")}
        if "pressure" not in self.ranges or not held["pressure"].any():
            held["pressure"] = np.array([self.values.get("NOMPRES", 0.0)])
        slips = {name: swept_range(getattr(rows, name)) for name in ("kappa", "alpha")}
        scope = Scope(channel, held, self._spans, slips, self.estimates, self.options.sliding_ratio)
        force = self.estimates.get("fx" if channel == "fx" else "fy")
        if channel in ("mx", "my") or force is None:
            return scope
        if force.shows_stiffness and not is_one_sided(getattr(rows, SLIP_OF[channel])):
            return scope
        if channel != "mz" and offsets.is_bracketed(channel, rows, force.friction):
            return scope
        peak, knee = force.friction, force.knee
        if not force.shows_stiffness:
            knee = min(knee, peak / _STIFF)
        if channel == "mz":
            # Mz reaches its peak at about half the slip of Fy.
            lever = np.abs(rows.columns()["mz"]) / rows.fz
            peak, knee = np.quantile(lever, 0.9) or lever.max(), knee / 2
        return replace(scope, peak=peak, offset=offsets.shown(channel, rows, knee, peak))

    def expecting(
        self, stage: Stage, expected: list[Expectation], columns: Callable[[Place], Columns]
    ) -> Stage:
        """The stage with these expectations. `columns` gives those of its equation at places."""
        if not self.options.plausible:
            expected = [e for e in expected if e.topic == STATED_SLIDING]
        if not expected:
            return stage
        guessed = functools.partial(stage.figures, stage.vector("guess"))
        pairs = in_pairs(expected, lambda places: stage.grid(columns(places)), guessed)
        if self.options._draw is not None:
            seed = (*self.options._draw, len(self.solved))
            pairs = pairs.perturbed(np.random.default_rng(seed))
        return replace(stage, expected=pairs)

    def _at(self, wanted: Iterable[str]) -> Callable[[Place], Columns]:
        return lambda places: self.columns(Measurements._of(places._asdict(), {}), wanted)

    def accept(self, stage: Stage, solution: Solution) -> None:
        self.values = {**stage.values, **solution.values}
        self.record(stage, solution)

    def record(self, stage: Stage, solution: Solution, suffix: str = "") -> None:
        """What is known of the solved coefficients, whose full names end in `suffix`."""
        names = [name + suffix for name in solution.values]
        own = solution.covariance
        self.covariances = [block.without(names) for block in self.covariances]
        self.covariances.append(replace(own, names=tuple(name + suffix for name in own.names)))
        self.solved.update(names)
        self.start_costs.setdefault(stage.name, solution.start_costs)
        self.wild_from[stage.name] = max(solution.wild_from, self.wild_from.get(stage.name, 0))
        self.solutions[stage.name] = solution
        for name, value in solution.values.items():
            low, high = stage.free[name].low, stage.free[name].high
            near = min(value - low, high - value) < 1e-3 * (high - low)
            self.on_bound[name + suffix] = near and name not in solution.frozen
            self.frozen.pop(name + suffix, None)
        self.frozen |= {name + suffix: why for name, why in solution.frozen.items()}

    def last_solutions(self) -> dict[str, Solution]:
        """By stage, without that of pure Fx where a later one fitted its terms again."""
        again = "fx_combined" in self.solutions
        return {name: x for name, x in self.solutions.items() if name != "fx" or not again}

    def tire(self, info: Mapping[str, Any]) -> Tire:
        initial = self.options.initial
        limits: dict[str, float] = {}
        # With only some coefficients free, the rest still stand for the initial tire's test.
        for name, (low, high) in {} if self.options.free else self.ranges.items():
            least, most = (initial is not None and stated(initial, name)) or (low, high)
            limits |= dict(zip(RANGES[name], (min(low, least), max(high, most)), strict=True))
        model, axes, rule, _ = self.options.structure()
        values = self._coefficients() | limits
        return Tire.from_coefficients(model, values, axes=axes, combining=rule, info=info)

    def _coefficients(self) -> dict[str, float]:
        return self.values

    def _grid(self, loads: int, cambers: int, pressures: int) -> dict[str, np.ndarray]:
        """Points over the measured ranges, on both sides of zero slip."""
        gamma = np.linspace(*self.ranges["gamma"], cambers)
        if gamma[0] < -0.2 * gamma[-1] and gamma[-1] > -0.2 * gamma[0]:
            gamma[1 + np.abs(gamma[1:-1]).argmin()] = 0  # terms in |γ| have their corner here
        axes = (
            np.linspace(*self.ranges["fz"], loads),
            np.array([-_PROBE_SLIP, _PROBE_SLIP]),
            gamma,
            np.linspace(*self.ranges.get("pressure", (0, 0)), pressures),
        )
        fz, slip, gamma, pressure = (x.ravel() for x in np.meshgrid(*axes))
        return self._points(fz, slip, slip, gamma, pressure if "pressure" in self.ranges else None)


def _nominals(data: Measurements, options: Options, inflatable: bool) -> dict[str, float]:
    """Those that an initial tire has stay as they are."""
    pressure = None if data.pressure is None else _middle("pressure", data.pressure)
    found = {
        "FNOMIN": options.nominal_load or _middle("fz", data.fz),
        "UNLOADED_RADIUS": options.radius,
        "INFLPRES": pressure or options.nominal_pressure,
        "NOMPRES": inflatable and (options.nominal_pressure or pressure),
        "LONGVL": options._nominal_speed or (data.vx is not None and _middle("vx", data.vx)),
    }
    given = options.choices.values
    return {name: float(value) for name, value in found.items() if value and not given.get(name)}


def _middle(name: str, column: np.ndarray) -> float:
    return float(f"{np.median(levels(name, column).values):.3g}")
