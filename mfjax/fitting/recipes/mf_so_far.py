"""What an MF tire gives with the coefficients fitted so far, for the stages that follow."""

from collections.abc import Collection, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from mfjax.analysis.dense import sampled
from mfjax.fitting.planning.ordinary import LARGEST_RADIUS
from mfjax.fitting.recipes import mf_equations
from mfjax.fitting.search.expectations import Points
from mfjax.models.backend.maths import NUMPY
from mfjax.models.combining import OWN, WEIGHTING, usual_weight
from mfjax.models.mf import forces, model, thermal
from mfjax.models.mf.point import Point, increments
from mfjax.models.quantities import OTHER_FORCE, SLIP_OF

_PURE = {"fx": forces.longitudinal, "fy": forces.lateral}
_DRIVING_SLIP = {"fx": 1.0, "fy": 0.5}


class TireSoFar:
    def __init__(self, values: Mapping[str, float], v6: bool, rule: str) -> None:
        self._p, self._v6, self._rule = SimpleNamespace(**values), v6, rule

    def columns(self, points: Points, wanted: Collection[str]) -> dict[str, np.ndarray]:
        """The columns of the equations: the operating points, and the `wanted` forces there."""
        p, columns = self._p, self._point_columns(points)
        s = mf_equations.point(SimpleNamespace(**columns), self._v6)
        if "muy" in wanted:
            curve = forces.lateral(p, s, NUMPY)
            columns |= {"pure_fy": curve.force, "muy": curve.mu}
        elif "fy" in wanted and "fx" not in wanted and self._rule == OWN:
            curve = forces.lateral(p, s, NUMPY)
            columns["fy"] = forces.combined_lateral(p, s, curve.force, curve.mu, NUMPY).force
        elif "fx" in wanted or "fy" in wanted:
            columns |= vars(model.tangential(p, s, NUMPY, self._rule))
            columns |= {"cos_a": np.cos(s.a), "vx": points.get("vx", p.LONGVL)}
        return columns

    def forces(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """Fx in combined slip and the pure Fy [N]."""
        s = self._point(points)
        return model.tangential(self._p, s, NUMPY).fx, forces.lateral(self._p, s, NUMPY).force

    def peaks(self, fz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The greatest pure Fx and Fy [N] at these loads, upright and at the slips of driving."""
        return self._peak("fx", fz), self._peak("fy", fz)

    def usual_weight_terms(self, channel: str, loads: tuple[float, float]) -> dict[str, float]:
        """One force's terms for combined slip, such that the two fitted curves make an ellipse.

        They are those of the rule "weighting", made steeper where sharp peaks would bulge it.
        """
        fz, slip = np.linspace(*loads, 3)[:, None, None], np.geomspace(0.5, 10, 16)
        shapes = {name: self._pure(name, {"fz": fz[1, 0, 0]}).shape for name in _PURE}
        BC = {name: abs(shape.B * shape.C) for name, shape in shapes.items()}
        grid = {"fz": fz, "kappa": slip[:, None] / BC["fx"], "alpha": slip / BC["fy"]}
        fx, fy = (self._pure(name, grid).force / self._peak(name, fz) for name in _PURE)
        for steeper in np.geomspace(1, 4, 15):
            weight = usual_weight(steeper * slip[:, None], (steeper * slip) ** 2, NUMPY)
            if np.hypot(weight * fx, weight.T * fy).max() <= LARGEST_RADIUS:
                break
        axis, rate = channel[1].upper(), steeper * WEIGHTING
        other, own = rate * BC[OTHER_FORCE[channel]], rate * BC[channel]
        return {f"RB{axis}1": other, f"RB{axis}2": own, f"RC{axis}1": 1.0}

    def _peak(self, channel: str, fz: np.ndarray) -> np.ndarray:
        def force(slip: np.ndarray) -> np.ndarray:
            return self._pure(channel, {"fz": fz[..., None, None], SLIP_OF[channel]: slip}).force

        last = _DRIVING_SLIP[channel]
        return sampled(force, 1e-3 * last, last, 100).peak.max(axis=-1)

    def _pure(self, channel: str, points: Points) -> Any:
        return _PURE[channel](self._p, self._point(points), NUMPY)

    def _point(self, points: Points) -> Point:
        return mf_equations.point(SimpleNamespace(**self._point_columns(points)), self._v6)

    def _point_columns(self, points: Points) -> dict[str, Any]:
        p, fz = self._p, points["fz"]
        df, dp = increments(p, fz, points.get("pressure", p.INFLPRES or p.NOMPRES), NUMPY)
        k, a, g = (points.get(name, 0.0) for name in ("kappa", "alpha", "gamma"))
        temperature = points.get("temperature") if p.TEMP_REF else None
        dTx, dTy = (thermal.increment(p, temperature, axis, NUMPY) for axis in "XY")
        warmth = {} if temperature is None else {"dTx": dTx, "dTy": dTy}
        return {"Fz": fz, "df": df, "dp": dp, "k": k, "a": a, "g": g, **warmth}
