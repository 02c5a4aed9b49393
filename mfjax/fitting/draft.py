"""A tire while it is being fitted: its coefficients so far, and the stages that add to them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mfjax.fitting import terms
from mfjax.fitting.conditions import Conditions
from mfjax.fitting.options import Options
from mfjax.fitting.stage import Equation, Solution, Stage
from mfjax.measurements.container import Measurements
from mfjax.measurements.levels import levels
from mfjax.models.ranges import RANGES
from mfjax.models.tire import Tire

_PROBE_SLIP = 0.5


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
        self.values = {**defaults, **_nominals(data, options.radius, inflatable), **options.nominal}
        self.frozen: dict[str, str] = {}
        self.stderr: dict[str, float] = {}
        self.on_bound: dict[str, bool] = {}
        self.start_costs: dict[str, np.ndarray] = {}
        self.ranges = {
            name: (float(column.min()), float(column.max()))
            for name, column in data.columns().items()
            if name in RANGES and (name != "pressure" or inflatable)
        }
        self._probes, self._checks = self._grid(5, 3, 2), self._grid(17, 7, 5)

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
        *,
        held: Mapping[str, str] | None = None,
        linear: bool = False,
    ) -> Stage:
        """Fit the channel that begins `name` on `rows`. Terms in `held` stay neutral."""
        p = self.values
        conditions = Conditions(rows, p["FNOMIN"], p.get("NOMPRES") or 1.0, p["LONGVL"])
        ranges, frozen = terms.resolve(families, conditions, equation.unknowns, self.options.bounds)
        frozen |= {term: why for term, why in (held or {}).items() if term in ranges}
        frozen = {term: why for term, why in frozen.items() if term not in self.stderr}
        self.frozen |= frozen
        target = getattr(rows, name[:2])
        return Stage(
            name,
            equation,
            free={term: span for term, span in ranges.items() if term not in frozen},
            values=self.values | {term: ranges[term].guess for term in frozen},
            settled=frozenset(self.stderr),
            rows=self.columns(rows, equation.columns),
            target=target,
            weight=np.ones(len(rows)) if rows.weight is None else rows.weight,
            sweep=np.zeros(len(rows)) if rows.sweep is None else np.nan_to_num(rows.sweep),
            order=conditions.order(target, by_alpha=name in ("fy", "mz", "mx")),
            probes=self._probes,
            checks=self._checks,
            linear=linear,
            robust=not self.options.squared,
        )

    def accept(self, stage: Stage, solution: Solution) -> None:
        self.values = {**stage.values, **solution.values}
        self.stderr |= solution.stderr
        self.start_costs.setdefault(stage.name, solution.start_costs)
        for name, value in solution.values.items():
            low, high = stage.free[name].low, stage.free[name].high
            self.on_bound[name] = min(value - low, high - value) < 1e-3 * (high - low)
            self.frozen.pop(name, None)

    def tire(self, info: Mapping[str, Any]) -> Tire:
        limits = {
            key: limit
            for name, limits in self.ranges.items()
            for key, limit in zip(RANGES[name], limits, strict=True)
        }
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
        return self._points(fz, slip, slip, gamma, pressure)


def _nominals(data: Measurements, radius: float | None, inflatable: bool) -> dict[str, float]:
    values = {"FNOMIN": _middle("fz", data.fz), "UNLOADED_RADIUS": radius or 0.0}
    if data.pressure is not None:
        values["INFLPRES"] = _middle("pressure", data.pressure)
        values |= {"NOMPRES": values["INFLPRES"]} if inflatable else {}
    if data.vx is not None:
        values["LONGVL"] = _middle("vx", data.vx)
    return values


def _middle(name: str, column: np.ndarray) -> float:
    return float(f"{np.median(levels(name, column).values):.3g}")
