"""One curve in `scipy.optimize.least_squares`, scaled and with a start read from the data."""

from typing import Any

import numpy as np
from scipy.optimize import least_squares

_LOWER, _UPPER = (0.01, 1, 0.1, -10, -1, -2), (1e4, 3, 10, 1, 1, 2)


def formula(x: Any, B: Any, C: Any, D: Any, E: Any) -> Any:
    z = B * x
    return D * np.sin(C * np.arctan(z - E * (z - np.arctan(z))))


def fit(x: np.ndarray, y: np.ndarray, shifts: bool, tuned: bool = True) -> float:
    """The RMSE, within mfjax's bounds.

    `tuned` gives it the exact Jacobian, and stops it at mfjax's relative change in cost.
    """
    peak, size = np.abs(y).max(), 6 if shifts else 4
    x, y = x / np.abs(x).max(), y / peak * np.sign(x @ y)

    def errors(p: np.ndarray) -> np.ndarray:
        return formula(x + p[4], *p[:4]) + p[5] - y if shifts else formula(x, *p) - y

    def jacobian(p: np.ndarray) -> np.ndarray:
        B, C, D, E = p[:4]
        u = x + p[4] if shifts else x
        z = B * u
        excess = z - np.arctan(z)
        inner = z - E * excess
        turn = np.arctan(inner)
        by_phase = D * np.cos(C * turn)
        by_inner = by_phase * C / (1 + inner**2)
        by_z = by_inner * (1 - E + E / (1 + z**2))
        columns = [by_z * u, by_phase * turn, np.sin(C * turn), -by_inner * excess]
        return np.column_stack([*columns, by_z * B, np.ones_like(x)] if shifts else columns)

    near = np.argsort(np.abs(x))[: len(x) // 8]
    slope = max(x[near] @ y[near] / (x[near] @ x[near]), 0.1)
    start = (slope / 1.5, 1.5, 1, -0.5, 0, 0)[:size]
    options = {"jac": jacobian, "ftol": 1e-4} if tuned else {}
    end = least_squares(errors, start, bounds=(_LOWER[:size], _UPPER[:size]), **options)
    return float(peak * np.sqrt(2 * end.cost / len(x)))
