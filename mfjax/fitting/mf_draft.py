"""An MF 5.2 or 6.x tire while it is being fitted."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from mfjax.fitting import mf_equations
from mfjax.fitting.draft import Draft
from mfjax.fitting.estimates import SLOPE
from mfjax.fitting.expectations import Place
from mfjax.fitting.options import Options
from mfjax.fitting.ordinary import LARGEST_RADIUS
from mfjax.measurements.container import Measurements
from mfjax.models import mf, mf_forces
from mfjax.models.combining import WEIGHTING, usual_weight
from mfjax.models.elementwise import NUMPY
from mfjax.models.mf_point import Point, increments

_PURE = (mf_forces.longitudinal, mf_forces.lateral)


class MfDraft(Draft):
    def __init__(self, data: Measurements, options: Options) -> None:
        self.v6 = options.model != "mf52"
        super().__init__(data, options, mf_equations.DEFAULTS, inflatable=self.v6)
        self.general = mf_equations.needs_general(self.v6, self.values, options.choices.asked)

    def columns(self, rows: Measurements, wanted: Iterable[str]) -> dict[str, np.ndarray]:
        p = SimpleNamespace(**self.values)
        found = self._points(rows.fz, rows.kappa, rows.alpha, rows.gamma, rows.pressure)
        s = mf_equations.point(SimpleNamespace(**found), self.v6)
        if "muy" in wanted:
            curve = mf_forces.lateral(p, s, NUMPY)
            found |= {"pure_fy": curve.force, "muy": curve.mu}
        elif "fx" in wanted or "fy" in wanted:
            found |= vars(mf.tangential(p, s, NUMPY, self.options.structure().combining))
            found["cos_a"] = np.cos(rows.alpha)
            found["vx"] = np.full(len(rows), p.LONGVL) if rows.vx is None else rows.vx
        return found

    def forces(self, places: Place) -> tuple[np.ndarray, np.ndarray]:
        """Fx and the pure Fy, as fitted so far."""
        p, s = SimpleNamespace(**self.values), self._point(places)
        return mf.tangential(p, s, NUMPY).fx, mf_forces.lateral(p, s, NUMPY).force

    def peaks(self, fz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The greatest pure Fx and Fy at these loads, upright and within the slips of driving."""
        p, slip = SimpleNamespace(**self.values), np.geomspace(1e-3, 1, 100) * [[-1], [1]]
        s = self._point(Place(fz[..., None, None], slip, 0.5 * slip, 0.0, None))
        fx, fy = (curve(p, s, NUMPY).force for curve in _PURE)
        return np.abs(fx).max(axis=(-1, -2)), np.abs(fy).max(axis=(-1, -2))

    def usual_weight(self, channel: str) -> dict[str, float]:
        """One force's terms for combined slip, such that the two fitted curves make an ellipse.

        They are those of the rule "weighting", made steeper where sharp peaks would bulge it.
        """
        p, fz = SimpleNamespace(**self.values), np.linspace(*self.ranges["fz"], 3)[:, None, None]
        middle = self._point(Place(fz[1, 0, 0], 0.0, 0.0, 0.0, None))
        pace_x, pace_y = (abs(curve(p, middle, NUMPY).BC) for curve in _PURE)
        slip = np.geomspace(0.5, 10, 16)
        s = self._point(Place(fz, slip[:, None] / pace_x, slip / pace_y, 0.0, None))
        fx, fy = (c(p, s, NUMPY).force / x for c, x in zip(_PURE, self.peaks(fz), strict=True))
        for steeper in np.geomspace(1, 4, 15):
            weight = usual_weight(steeper * slip[:, None], steeper * slip)
            if np.hypot(weight * fx, weight.T * fy).max() <= LARGEST_RADIUS:
                break
        axis, (other, own) = channel[1].upper(), (pace_y, pace_x)[:: SLOPE[channel]]
        rate = steeper * WEIGHTING
        return {f"RB{axis}1": rate * other, f"RB{axis}2": rate * own, f"RC{axis}1": 1.0}

    def _point(self, places: Place) -> Point:
        return mf_equations.point(SimpleNamespace(**self._points(*places)), self.v6)

    def _points(self, fz: Any, kappa: Any, alpha: Any, gamma: Any, pressure: Any) -> dict[str, Any]:
        p = SimpleNamespace(**self.values)
        pressure = 0 * fz + (p.INFLPRES or p.NOMPRES) if pressure is None else pressure
        df, dp = increments(p, fz, pressure, NUMPY)
        return {"Fz": fz, "df": df, "dp": dp, "k": kappa, "a": alpha, "g": gamma}
