"""An MF 5.2 or 6.x tire while it is being fitted."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from mfjax.fitting import mf_equations
from mfjax.fitting.draft import Draft
from mfjax.fitting.options import Options
from mfjax.measurements.container import Measurements
from mfjax.models import mf, mf_forces
from mfjax.models.elementwise import NUMPY
from mfjax.models.mf_point import increments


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

    def _points(self, fz: Any, kappa: Any, alpha: Any, gamma: Any, pressure: Any) -> dict[str, Any]:
        p = SimpleNamespace(**self.values)
        pressure = 0 * fz + (p.INFLPRES or p.NOMPRES) if pressure is None else pressure
        df, dp = increments(p, fz, pressure, NUMPY)
        return {"Fz": fz, "df": df, "dp": dp, "k": kappa, "a": alpha, "g": gamma}
